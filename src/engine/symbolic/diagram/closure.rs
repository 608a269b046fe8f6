//! Reachability fixpoints, by a race between saturation and breadth-first search.
//!
//! Saturation wins by orders of magnitude where steps are local. It loses by as much where identical components share a
//! queue or a counter, since it treats them unevenly, while the layers of a breadth-first search stay symmetric and
//! small.

use super::forest::{Forest, Set};
use super::{Events, Relation};
use crate::budget::Stop;

/// The method that won last gets this many times the work of the other.
const WINNERS_SHARE: u64 = 3;

/// A closure in the making, which outlives a pause.
pub struct Search {
    /// The states that the breadth-first search has found.
    pub reached: Set,
    /// Those of them whose successors it has yet to find.
    pub frontier: Set,
    /// The work that the leading method gets in this round.
    allowance: u64,
}

impl Forest<'_> {
    /// Returns the states that the events reach from `set` in any number of moves, on paths that lie wholly in
    /// `within`.
    pub fn closure(&mut self, set: &Set, events: Events, within: &Set) -> Result<Set, Stop> {
        let seed = self.and(set, within)?;
        self.resume(&mut self.search_from(&seed), &seed, events, within)
    }

    /// Returns a search that has found only `seed`.
    pub fn search_from(&self, seed: &Set) -> Search {
        Search { reached: seed.clone(), frontier: seed.clone(), allowance: self.meter.tuning.first_closure }
    }

    /// Goes on with the closure of `seed`, which has to be a subset of `within`.
    pub fn resume(&mut self, search: &mut Search, seed: &Set, events: Events, within: &Set) -> Result<Set, Stop> {
        let meter = self.meter;
        let Search { reached, frontier, allowance } = search;
        // The methods take turns, with allowances that double. The search resumes from its frontier, and saturation
        // starts again but finds its earlier results in the cache.
        loop {
            for saturates in [self.saturation_won, !self.saturation_won] {
                let share = if saturates == self.saturation_won { *allowance } else { *allowance / WINNERS_SHARE };
                let closed = meter.within(share, || {
                    if saturates {
                        return self.saturated(seed, Relation::IDENTITY, events, within);
                    }
                    while !frontier.is_empty() {
                        let next = self.image(frontier, events, within)?;
                        (*frontier, *reached) = (self.minus(&next, reached)?, self.or(reached, &next)?);
                    }
                    Ok(reached.clone())
                })?;
                if let Some(closed) = closed {
                    self.saturation_won = saturates;
                    return Ok(closed);
                }
            }
            *allowance = allowance.saturating_mul(2);
        }
    }
}
