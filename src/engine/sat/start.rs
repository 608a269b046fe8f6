//! The initial states of a circuit, and the test of whether a cube has one.

use super::Meter;
use super::circuit::Lit;
use super::queries::CircuitSolver;
use super::system::System;
use crate::budget::Stop;
use crate::engine::CANNOT_START;

/// A solver that is constrained to the initial states.
pub struct Start<'a> {
    system: &'a System<'a>,
    queries: CircuitSolver,
    /// The literals that are true in every initial state, sorted.
    pub fixed: Vec<Lit>,
}

impl<'a> Start<'a> {
    /// Makes sure that there is an initial state and no fault on the way to one, and finds the bits that are fixed.
    pub fn new(system: &'a System, meter: &Meter) -> Result<Self, Stop> {
        let circuit = &system.circuit;
        let mut queries = CircuitSolver::new(circuit);
        if queries.solve(circuit, &[system.starts_badly], None, meter)? {
            return Err(CANNOT_START);
        }
        queries.constrain(circuit, &[system.is_initial]);
        queries.pin(&system.signals.all);
        if !queries.solve(circuit, &[], None, meter)? {
            return Err(CANNOT_START);
        }
        // Each initial state that differs from the first rules out some of that one's literals.
        let mut fixed =
            Vec::from_iter(system.signals.all.iter().map(|&signal| signal.being(queries.solver.holds(signal))));
        while queries.solve(circuit, &[], Some(&Vec::from_iter(fixed.iter().map(|&lit| !lit))), meter)? {
            fixed.retain(|&lit| queries.solver.holds(lit));
        }
        Ok(Start { system, queries, fixed })
    }

    /// Returns a literal of the cube that no initial state has, if there is one.
    pub fn excluding(&self, cube: &[Lit]) -> Option<Lit> {
        cube.iter().copied().find(|&lit| self.fixed.binary_search(&!lit).is_ok())
    }

    /// Returns whether the cube has an initial state.
    pub fn meets(&mut self, cube: &[Lit], meter: &Meter) -> Result<bool, Stop> {
        if self.excluding(cube).is_some() {
            return Ok(false);
        }
        // Every initial state has the fixed literals, and some initial state has any one other.
        let open = cube.iter().filter(|lit| self.fixed.binary_search(lit).is_err());
        Ok(open.count() <= 1 || self.queries.solve(&self.system.circuit, cube, None, meter)?)
    }

    /// Returns the true bits of an initial state of the cube, if it has one.
    pub fn state_in(&mut self, cube: &[Lit], meter: &Meter) -> Result<Option<Vec<Lit>>, Stop> {
        let is_met = self.excluding(cube).is_none() && self.queries.solve(&self.system.circuit, cube, None, meter)?;
        Ok(is_met.then(|| self.system.state_bits().filter(|&bit| self.queries.solver.holds(bit)).collect()))
    }
}
