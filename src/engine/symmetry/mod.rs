//! Finds the symmetries of a model, with no annotation: the permutations of like pods, nodes or values that map its
//! moves to its moves.
//!
//! The explicit engine then stores one state for each orbit, and IC3 learns each lemma for all the elements at once.

mod candidates;
mod claims;
mod normal;
mod representatives;
mod scalarset;
mod unfolding;
mod verifier;

use std::cell::Cell;

use self::candidates::{Candidate, Families, Use};
pub use self::claims::ReducedClaim;
pub use self::representatives::{Representatives, Scratch};
pub use self::scalarset::Scalarset;
use self::verifier::{Part, Verifier};
use super::symbolic::Rules;
use crate::budget::{Budget, Stop};
use crate::model::Model;

/// The most work that goes into finding symmetries, and again into using them for some claims. The unit is one operand
/// of an expression, and this many take about half a second.
const MAX_WORK: usize = 3_000_000;
const WORK_PER_POLL: usize = 1 << 12;
/// One unit takes as long as this many moves of the explicit search.
const EXCHANGE_RATE: u64 = 14;
const TOO_MUCH_WORK: Stop = Stop::Beyond("the model is too large to find its symmetries");

/// A callback that is told of work, in moves of the explicit search, and can stop it.
pub type Charge<'a> = &'a dyn Fn(u64) -> Result<(), Stop>;

/// The work so far, and who pays for it.
struct Allowance<'a> {
    charge: Charge<'a>,
    spent: Cell<usize>,
}

impl Allowance<'_> {
    fn spend(&self, work: usize) -> Result<(), Stop> {
        let before = self.spent.replace(self.spent.get() + work);
        if self.spent.get() > MAX_WORK {
            return Err(TOO_MUCH_WORK);
        }
        match self.spent.get() / WORK_PER_POLL - before / WORK_PER_POLL {
            0 => Ok(()),
            polls => (self.charge)((polls * WORK_PER_POLL) as u64 * EXCHANGE_RATE),
        }
    }
}

/// Returns the result of some work, or `None` if it was too much.
fn if_affordable<T>(result: Result<T, Stop>) -> Result<Option<T>, Stop> {
    if matches!(result, Err(TOO_MUCH_WORK)) { Ok(None) } else { result.map(Some) }
}

/// The scalarsets of a model, each of which permutes other indices and values than the rest.
pub struct Symmetries<'a> {
    model: &'a Model,
    verifier: Verifier,
    found: Vec<Scalarset>,
    allowance: Allowance<'a>,
}

impl<'a> Symmetries<'a> {
    /// Returns the symmetries of the model's moves that can be found within a fixed amount of work, or
    /// `None` if there are none. They need not keep the initial states.
    pub fn find(model: &'a Model, budget: &Budget, charge: Charge<'a>) -> Result<Option<Self>, Stop> {
        let allowance = Allowance { charge, spent: Cell::new(0) };
        let has_arrays = model.views.iter().any(|view| view.name.contains('['));
        // The rules cannot be built in parts, so they are paid for in advance.
        if !has_arrays || if_affordable(allowance.spend(2 * model.exprs.ids().len()))?.is_none() {
            return Ok(None);
        }
        let families = Families::of(model);
        let rules = Rules::new(model, None, budget)?;
        let Some(candidates) = if_affordable(families.candidates(model, &rules, &allowance))? else { return Ok(None) };
        let mut symmetries = Symmetries { model, verifier: Verifier::new(model, rules), found: Vec::new(), allowance };
        // What was found before the work ran out is still good.
        if_affordable(candidates.into_iter().try_for_each(|candidate| symmetries.try_uses(&families, candidate)))?;
        symmetries.allowance.spent.set(0);
        Ok((!symmetries.found.is_empty()).then_some(symmetries))
    }

    /// Tries the subsets of a candidate's uses, the smallest first, since two scalarsets with the same indices give
    /// more apart than together.
    fn try_uses(&mut self, families: &Families, Candidate { size, uses }: Candidate) -> Result<(), Stop> {
        let mut subsets = Vec::from_iter(1..1u32 << uses.len());
        subsets.sort_by_key(|subset| subset.count_ones());
        let moves = self.verifier.all_moves.clone();
        let mut taken = 0;
        for subset in subsets {
            let chosen = Vec::from_iter((0..uses.len()).filter(|it| subset >> it & 1 == 1).map(|it| &uses[it]));
            // Values alone get a candidate of their own.
            let lacks_indices = uses.len() > 1 && chosen.iter().all(|it| matches!(it, Use::Values(..)));
            let is_free = subset & taken == 0 && !lacks_indices;
            let Some(mut scalarset) = is_free.then(|| families.scalarset(size, &chosen)).flatten() else { continue };
            let is_held = |var| self.found.iter().any(|other| other.holders.binary_search(var).is_ok());
            if scalarset.holders.iter().any(is_held) {
                continue;
            }
            let mut keeps = |elements: &[usize]| {
                self.verifier.keeps(&scalarset, &scalarset.rotation(elements), &moves, &self.allowance)
            };
            // An element that is special, such as a leader, tends to be at one end.
            if keeps(&[size - 2, size - 1])? || size > 2 && keeps(&[0, 1])? {
                scalarset.classes = split(&Vec::from_iter(0..size), &mut keeps)?;
                self.found.push(scalarset);
                taken |= subset;
            }
        }
        Ok(())
    }

    /// Returns the scalarsets with their classes split so that each permutation keeps these parts too.
    fn keeping(&mut self, parts: &[Part]) -> Result<Vec<Scalarset>, Stop> {
        let mut refined = Vec::new();
        for scalarset in &self.found {
            let mut keeps = |elements: &[usize]| {
                self.verifier.keeps(scalarset, &scalarset.rotation(elements), parts, &self.allowance)
            };
            let classes = scalarset.classes.iter().map(|class| split(class, &mut keeps));
            let classes = classes.collect::<Result<Vec<_>, _>>()?.concat();
            refined.push(Scalarset { classes, ..scalarset.clone() });
        }
        Ok(refined)
    }

    /// Returns the scalarsets whose permutations also keep the initial states.
    pub fn keeping_start(mut self) -> Result<Vec<Scalarset>, Stop> {
        let mut scalarsets = if_affordable(self.keeping(&[Part::Start]))?.unwrap_or_default();
        scalarsets.retain(|scalarset| !scalarset.classes.is_empty());
        Ok(scalarsets)
    }
}

/// Splits elements into classes within which every permutation is good, and leaves out the classes of one. `keeps`
/// tells whether the rotation of some elements is good.
fn split(elements: &[usize], keeps: &mut impl FnMut(&[usize]) -> Result<bool, Stop>) -> Result<Vec<Vec<usize>>, Stop> {
    // One swap and the rotation of all generate every permutation.
    if keeps(&elements[..2])? && (elements.len() == 2 || keeps(elements)?) {
        return Ok(vec![elements.to_vec()]);
    }
    // So do the swaps of one element with each of the others.
    let mut classes: Vec<Vec<usize>> = Vec::new();
    'elements: for &element in elements {
        for class in classes.iter_mut().rev() {
            if keeps(&[class[0], element])? {
                class.push(element);
                continue 'elements;
            }
        }
        classes.push(vec![element]);
    }
    classes.retain(|class| class.len() > 1);
    Ok(classes)
}
