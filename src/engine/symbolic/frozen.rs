//! Rules out cycles by cases on a digit that no move changes, such as the goal of a controller once edits have stopped.
//!
//! A cycle keeps such a digit's value. With one value, and with only the moves that states of the core really have,
//! pruning often finds that every other digit can only go one way.

use std::collections::BTreeSet;

use super::diagram::{Digit, Moment, Relation};
use super::product::{Moves, Product, Region, is_empty};
use crate::budget::Stop;

/// The most cases that are examined at a time.
const MAX_CASES: usize = 8;

impl Product<'_, '_> {
    /// Returns a subset of `core` that has all its cycles. Of each case in which no cycle changes a state, only states
    /// with a self-loop are left.
    pub fn without_settling_cases(&mut self, core: &Region, relations: &[Relation]) -> Result<Region, Stop> {
        let mut core = core.clone();
        let mut cases = vec![self.forest().constant(true)];
        for digit in self.frozen_digits(relations) {
            let forest = self.forest();
            if cases.len() + forest.arity(digit) <= MAX_CASES {
                cases
                    .extend((0..forest.arity(digit)).map(|value| forest.literal(digit, Moment::Now, |it| it == value)));
            }
        }
        for case in cases {
            let part = self.and(&core, &self.spread(&case))?;
            if is_empty(&part) || part == core && case != self.forest().constant(true) {
                continue;
            }
            let mut kept = self.forest().used_parts(relations, &part)?;
            self.forest().prune(&mut kept, &part)?;
            if !self.can_change(&kept)? {
                let moves = Moves::new(self.forest(), &kept)?;
                let looping = self.trim(part.clone(), moves, 1)?;
                let settling = self.minus(&part, &looping)?;
                core = self.minus(&core, &settling)?;
            }
        }
        Ok(core)
    }

    /// Returns the digits that some relation which changes a state depends on, and that none changes.
    fn frozen_digits(&mut self, relations: &[Relation]) -> Vec<Digit> {
        let mut touched = BTreeSet::new();
        let mut changed = BTreeSet::new();
        for &relation in relations {
            let footprint = self.forest().footprint(relation);
            if !footprint.changed.is_empty() {
                touched.extend(footprint.touched);
                changed.extend(footprint.changed);
            }
        }
        touched.difference(&changed).copied().collect()
    }
}
