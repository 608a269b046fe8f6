//! The work on one target, which induction, bounded model checking and IC3 share.

use super::circuit::Lit;
use super::frames::Orbit;
use super::ic3::Ic3;
use super::start::Start;
use super::system::System;
use super::unrolling::{BoundedSearch, Induction};
use super::{Meter, Outcome};
use crate::budget::Stop;

/// Induction and the bounded search each get one part in this many of IC3's work.
const UNROLLING_SHARE: u64 = 8;
/// Up to this much work, induction gets as much as IC3, since it is soon over either way.
const MAX_INDUCTION_TURN: u64 = 16_000_000;

/// The three methods on one target, each paused where its last turn ended. Each is set up when it first gets a turn.
pub struct Attempt<'a> {
    system: &'a System<'a>,
    is_hit: Lit,
    bounded: Option<BoundedSearch<'a>>,
    induction: Option<Induction<'a>>,
    may_be_inductive: bool,
    ic3: Option<Ic3<'a>>,
}

impl<'a> Attempt<'a> {
    pub fn new(system: &'a System, is_hit: Lit) -> Self {
        Attempt { system, is_hit, bounded: None, induction: None, may_be_inductive: true, ic3: None }
    }

    /// Returns about how many variables the solvers have.
    pub fn size(&self) -> usize {
        self.bounded.as_ref().map_or(0, BoundedSearch::size) + self.system.circuit.len()
    }

    /// Gives induction and the bounded search a turn.
    fn unroll(&mut self, allowance: u64, start: &Start, meter: &Meter) -> Result<Option<Outcome>, Stop> {
        let bounded = self.bounded.get_or_insert_with(|| BoundedSearch::new(self.system, &start.fixed, self.is_hit));
        // The base case of the induction is the first depth of the bounded search.
        if let Some(run) = meter.within(allowance, || bounded.search_up_to(0, meter))?.flatten() {
            return Ok(Some(Outcome::Hit(run)));
        }
        if self.may_be_inductive && bounded.depth > 0 {
            let induction = self.induction.get_or_insert_with(|| Induction::new(self.system, self.is_hit));
            let share = allowance.min(MAX_INDUCTION_TURN).max(allowance / UNROLLING_SHARE);
            match meter.within(share, || induction.holds(meter))? {
                Some(true) => return Ok(Some(Outcome::Excluded(Vec::new()))),
                Some(false) => (self.induction, self.may_be_inductive) = (None, false),
                None => {}
            }
        }
        let run = meter.within(allowance / UNROLLING_SHARE, || bounded.search_up_to(usize::MAX, meter))?;
        Ok(run.flatten().map(Outcome::Hit))
    }

    /// Gives IC3 a turn, and the other methods too if `may_unroll` is set. `known` has cubes that are unreachable, and
    /// only ever grows.
    pub fn advance(
        &mut self,
        allowance: u64,
        may_unroll: bool,
        start: &mut Start,
        known: &[Orbit],
        meter: &Meter,
    ) -> Result<Option<Outcome>, Stop> {
        if may_unroll && let Some(outcome) = self.unroll(allowance, start, meter)? {
            return Ok(Some(outcome));
        }
        let ic3 = self.ic3.get_or_insert_with(|| Ic3::new(self.system, self.is_hit));
        ic3.assume(known);
        let outcome = meter.within(allowance, || ic3.run(start, meter))?;
        if let Some(Outcome::Excluded(orbits)) = &outcome
            && !self.is_proved_by(orbits, known, start, meter)?
        {
            return Err(Stop::Beyond("an invariant of IC3 did not pass its check, which is a bug in downbeat"));
        }
        Ok(outcome)
    }

    /// Checks with a fresh solver that the states outside the cubes are an inductive invariant that misses the target.
    /// It assumes the `known` one, and tests only the first cube of an orbit. That shows it of the states whose
    /// images are all outside the cubes, which is enough since the moves and the start are symmetric.
    fn is_proved_by(&self, orbits: &[Orbit], known: &[Orbit], start: &mut Start, meter: &Meter) -> Result<bool, Stop> {
        let system = self.system;
        let mut queries = system.solver();
        orbits.iter().chain(known).flatten().for_each(|cube| queries.exclude(&system.circuit, cube));
        for cube in orbits.iter().map(|orbit| &orbit[0]) {
            let entered = Vec::from_iter(cube.iter().map(|&lit| system.next(lit)));
            if start.state_in(cube, meter)?.is_some() || queries.solve(&system.circuit, &entered, None, meter)? {
                return Ok(false);
            }
        }
        Ok(!queries.solve(&system.circuit, &[self.is_hit], None, meter)?)
    }
}
