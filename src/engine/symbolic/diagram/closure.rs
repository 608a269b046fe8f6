//! Closures, by whichever of two methods gets there first.
//!
//! Saturation wins by orders of magnitude where steps are local. It loses by as much where like parts share a queue or
//! a count, since it treats them unevenly, and the layers of a breadth-first search stay symmetric and small.

use super::forest::{Forest, Set};
use super::{Events, Relation};
use crate::budget::Stop;

/// The method that won last gets this many times the work of the other.
const WINNERS_SHARE: u64 = 3;

impl Forest<'_> {
    /// The states that the events lead to from those of `set`, in any number of moves, all in `within`.
    pub fn closure(&mut self, set: &Set, events: Events, within: &Set) -> Result<Set, Stop> {
        let (meter, seed) = (self.meter, self.and(set, within)?);
        let (mut reached, mut front, mut allowance) = (seed.clone(), seed.clone(), meter.tuning.first_closure);
        loop {
            for saturates in [self.saturation_won, !self.saturation_won] {
                let share = if saturates == self.saturation_won { allowance } else { allowance / WINNERS_SHARE };
                let closed = meter.within(share, || {
                    if saturates {
                        return self.saturated(&seed, Relation::IDENTITY, events, within);
                    }
                    while !front.is_empty() {
                        let next = self.image(&front, events, within)?;
                        (front, reached) = (self.minus(&next, &reached)?, self.or(&reached, &next)?);
                    }
                    Ok(reached.clone())
                })?;
                if let Some(closed) = closed {
                    self.saturation_won = saturates;
                    return Ok(closed);
                }
            }
            allowance = allowance.saturating_mul(2);
        }
    }
}
