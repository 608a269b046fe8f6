//! A greatest simulation, with the round in which each other pair fell and the move that felled it.

use std::collections::VecDeque;

use super::POLL_INTERVAL;
use super::pairing::Pairing;
use crate::budget::{Budget, Stop};

const NEVER: u32 = u32::MAX;

/// What may answer a wanted operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answering {
    /// The operation of the same name (Def. 4.3).
    Namesake,
    /// Any word (Def. 4.8).
    Word,
}

#[derive(Clone, Copy, Debug)]
struct Fall {
    /// Incompatible pairs fall in round 0, and have no cause.
    round: u32,
    cause: u32,
}

/// Which offered states simulate which wanted ones.
#[derive(Clone, Debug)]
pub struct Relation {
    answering: Answering,
    width: usize,
    initial: (usize, usize),
    falls: Vec<Fall>,
}

impl Relation {
    pub fn answering(&self) -> Answering {
        self.answering
    }

    pub fn contains(&self, want: usize, have: usize) -> bool {
        self.fall(want, have).round == NEVER
    }

    /// Whether the one protocol simulates the other.
    pub fn relates_initial_states(&self) -> bool {
        self.contains(self.initial.0, self.initial.1)
    }

    /// By wanted state, and then by offered state.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let related = self.falls.iter().enumerate().filter(|(_, fall)| fall.round == NEVER);
        related.map(|(pair, _)| (pair / self.width, pair % self.width))
    }

    pub(super) fn survives(&self, want: usize, have: usize, round: u32) -> bool {
        self.fall(want, have).round > round
    }

    pub(super) fn round(&self, want: usize, have: usize) -> u32 {
        self.fall(want, have).round
    }

    /// The move that a compatible pair outside the relation could not answer.
    pub(super) fn cause(&self, want: usize, have: usize) -> usize {
        self.fall(want, have).cause as usize
    }

    /// The last round in which a pair fell.
    pub(super) fn last_round(&self) -> u32 {
        self.falls.iter().map(|fall| fall.round).filter(|&round| round != NEVER).max().unwrap_or(0)
    }

    fn fall(&self, want: usize, have: usize) -> Fall {
        self.falls[want * self.width + have]
    }
}

/// A relation on its way down. Fallen pairs come back oldest first, which makes the rounds those of Algorithm 1.
pub(super) struct Refinement<'a> {
    relation: Relation,
    fallen: VecDeque<(u32, u32)>,
    /// The round in which `remove` makes a pair fall.
    round: u32,
    handled: usize,
    budget: &'a Budget,
}

impl<'a> Refinement<'a> {
    /// Starts from all pairs, of which the incompatible ones have just fallen.
    pub fn new(pairing: &Pairing, answering: Answering, budget: &'a Budget) -> Result<Self, Stop> {
        let width = pairing.have.states.len();
        let pairs = pairing.want.states.len().saturating_mul(width);
        if pairs >= NEVER as usize {
            return Err(Stop::Beyond("the protocols have 2^32 pairs of states or more"));
        }
        budget.reserve(pairs * (size_of::<Fall>() + size_of::<(u32, u32)>()))?;
        let initial = (pairing.want.initial, pairing.have.initial);
        let relation = Relation { answering, width, initial, falls: Vec::with_capacity(pairs) };
        let mut refinement =
            Refinement { relation, fallen: VecDeque::with_capacity(pairs), round: 0, handled: 0, budget };
        for (want, compatible) in pairing.compatible.iter().enumerate() {
            budget.poll()?;
            refinement.relation.falls.resize((want + 1) * width, Fall { round: NEVER, cause: 0 });
            compatible.zeroes().for_each(|have| refinement.remove(want, have, 0));
        }
        refinement.round = 1;
        Ok(refinement)
    }

    pub fn remove(&mut self, want: usize, have: usize, cause: usize) {
        let fall = &mut self.relation.falls[want * self.relation.width + have];
        if fall.round == NEVER {
            *fall = Fall { round: self.round, cause: cause as u32 };
            self.fallen.push_back((want as u32, have as u32));
        }
    }

    /// The next pair whose fall has yet to be passed on. What is removed because of it falls one round later.
    pub fn next_fallen(&mut self) -> Result<Option<(usize, usize)>, Stop> {
        self.handled += 1;
        if self.handled.is_multiple_of(POLL_INTERVAL) {
            self.budget.poll()?;
        }
        let next = self.fallen.pop_front().map(|(want, have)| (want as usize, have as usize));
        if let Some((want, have)) = next {
            self.round = self.relation.fall(want, have).round + 1;
        }
        Ok(next)
    }

    pub fn finish(self) -> Relation {
        self.relation
    }
}
