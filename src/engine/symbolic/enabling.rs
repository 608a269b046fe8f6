//! Finds moves that every cycle has to include, from which relations can enable which.
//!
//! A relation that cannot be taken twice in a row is on a cycle only together with another that changes a digit which
//! it touches. In a ring whose parts each wait for a neighbour, every part therefore has to move. Such an obligation
//! lets closures do what trimming would do a layer at a time. Likewise, some writer of a digit is needed if pruning
//! leaves no other cycle.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::diagram::Relation;
use super::fairness::{FairnessObligation, MoveSet};
use super::product::{Moves, Product, Region};
use crate::budget::Stop;

/// The analysis is at least quadratic in the relations, and is left out for more than this many.
const MAX_RELATIONS: usize = 256;

impl Product<'_, '_> {
    /// Returns obligations that every cycle of the relations inside `core` meets, each by a move of a part of them.
    pub fn implied_obligations(
        &mut self,
        relations: &[Relation],
        core: &Region,
    ) -> Result<Vec<FairnessObligation>, Stop> {
        if relations.len() > MAX_RELATIONS {
            return Ok(Vec::new());
        }
        let forest = self.forest();
        let anywhere = forest.constant(true);
        let footprints = Vec::from_iter(relations.iter().map(|&relation| forest.footprint(relation)));
        let all = 0..relations.len();
        // For each relation, the others that can enable it again, or `None` if it needs none.
        let mut enablers = Vec::new();
        for (index, &relation) in relations.iter().enumerate() {
            let events = forest.events([relation])?;
            let once = forest.image(&anywhere, events, &anywhere)?;
            let is_one_shot = forest.image(&once, events, &anywhere)?.is_empty();
            let enables =
                |&other: &usize| other != index && !footprints[other].changed.is_disjoint(&footprints[index].touched);
            enablers.push(is_one_shot.then(|| Vec::from_iter(all.clone().filter(enables))));
        }
        let digits = BTreeSet::from_iter(footprints.iter().flat_map(|footprint| &footprint.changed));
        let writers_of = |digit| Vec::from_iter(all.clone().filter(|&index| footprints[index].changed.contains(digit)));
        let mut groups = Vec::from_iter(IndexSet::<Vec<usize>>::from_iter(digits.into_iter().map(writers_of)));
        groups.retain(|writers| 2 * writers.len() <= relations.len());
        groups.sort_by_key(Vec::len);
        let of = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| relations[index]));
        let mut obligations = Vec::new();
        let mut has_strict = false;
        for writers in groups {
            let mut others = of(&survivors(&enablers, &writers));
            let is_in_ring = !self.can_change(&others)?;
            if !is_in_ring {
                // Each costs a closure in every round, and one does most of what they all would.
                if has_strict {
                    continue;
                }
                self.forest().prune(&mut others, core)?;
                if self.can_change(&others)? {
                    continue;
                }
                has_strict = true;
            }
            let needed = [of(&writers), others].concat();
            let moves = Moves::new(self.forest(), &needed)?;
            let mut obligation = self.visit(self.constant(false));
            obligation.met_by.push(MoveSet { steps: Vec::new(), moves, from: anywhere.clone(), to: anywhere.clone() });
            if is_in_ring {
                // Weak fairness asks less than is known, but its closures start from larger sets and end far sooner.
                let enabled = self.system.sources(needed, &anywhere)?;
                let disabled = self.forest().not(&enabled)?;
                obligation.met_in = self.spread(&disabled);
            }
            obligations.push(obligation);
        }
        Ok(obligations)
    }

    /// Returns whether one of the relations has a move that is no self-loop.
    pub fn can_change(&mut self, relations: &[Relation]) -> Result<bool, Stop> {
        let forest = self.forest();
        relations.iter().try_fold(false, |found, &relation| Ok(found || forest.changing(relation)? != Relation::EMPTY))
    }
}

/// Returns the relations that can be on a cycle which has none of those in `excluded`.
fn survivors(enablers: &[Option<Vec<usize>>], excluded: &[usize]) -> Vec<usize> {
    let mut is_alive = vec![true; enablers.len()];
    let mut dying = excluded.to_vec();
    while !dying.is_empty() {
        dying.iter().for_each(|&index| is_alive[index] = false);
        let is_starved = |others: &Vec<usize>| others.iter().all(|&other| !is_alive[other]);
        dying =
            (0..enablers.len()).filter(|&it| is_alive[it] && enablers[it].as_ref().is_some_and(is_starved)).collect();
    }
    (0..enablers.len()).filter(|&index| is_alive[index]).collect()
}
