//! Chooses which of the conjectures of local searches to work on next.

use hashbrown::{HashMap, HashSet};

use crate::engine::board::Constancy;

/// A conjecture's first turn is this many times the first turn of a claim, since it gets no other for a while.
const FIRST_TURN_FACTOR: u64 = 4;

/// A turn at a conjecture.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// Each conjecture is first held against the state equation, which is soon over.
    Linear,
    /// IC3 gets this many times the first turn of a claim.
    Ic3(u64),
}

/// How far the work on each conjecture has come.
#[derive(Default)]
pub struct Agenda {
    next_turns: HashMap<Constancy, Turn>,
    /// The conjectures that are proved or refuted.
    pub settled: HashSet<Constancy>,
}

impl Agenda {
    /// Returns the conjecture whose turn is shortest for what its proof is worth, and doubles its next one.
    pub fn next(&mut self, conjectures: Vec<(Constancy, usize)>) -> Option<(Constancy, Turn)> {
        let turn_of = |constancy| self.next_turns.get(&constancy).copied().unwrap_or(Turn::Linear);
        let cost = |&(constancy, others): &(Constancy, usize)| match turn_of(constancy) {
            Turn::Linear => (Turn::Linear, others),
            Turn::Ic3(length) => (Turn::Ic3(length.saturating_mul(others as u64)), 0),
        };
        let unsettled = conjectures.into_iter().filter(|(constancy, _)| !self.settled.contains(constancy));
        let (constancy, _) = unsettled.min_by_key(cost)?;
        let turn = turn_of(constancy);
        let next = if let Turn::Ic3(length) = turn { length.saturating_mul(2) } else { FIRST_TURN_FACTOR };
        self.next_turns.insert(constancy, Turn::Ic3(next));
        Some((constancy, turn))
    }
}
