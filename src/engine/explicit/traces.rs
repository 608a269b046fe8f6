//! Reconstructs traces from the search. To save memory it stores no parent pointers, so a state's parent is found by
//! expanding again the batch that discovered it.

use super::StateId;
use super::expand::{Expander, Outcome};
use super::lanes::{LANES, Lanes, lanes_of};
use super::lasso::Moves;
use super::monitors::Detection;
use super::search::Search;
use crate::budget::Stop;
use crate::model::{StepId, Trace};

impl<'a> Search<'a> {
    /// Returns a shortest path from an initial state to `state`. It works even after a limit has stopped the search.
    pub fn path_to(&self, state: StateId) -> Result<(StateId, Moves), Stop> {
        self.pool.with(|expander| expander.without_limits(|expander| self.walk_back(expander, state)))
    }

    /// Follows parents from `state` back to an initial state.
    fn walk_back(&self, expander: &mut Expander<'a>, mut state: StateId) -> Result<(StateId, Moves), Stop> {
        let width = self.pool.compiled.packing.width;
        let mut path = Vec::new();
        let mut stored = Vec::new();
        while state as usize >= self.initial {
            self.pool.compiled.budget.poll_trace(path.len(), 0)?;
            let first = self.origins[self.origins.partition_point(|&(_, found)| found <= state) - 1].0;
            // This may reach into the next level, whose states come after the parent.
            let batch = first as usize..(state as usize).min(first as usize + LANES);
            let mut parent = (LANES, 0);
            let search = expander.expand(self.table.states(batch), |_: &mut Lanes, step: StepId, outcome: Outcome| {
                if let Outcome::Moves(moving, next) = outcome {
                    stored.clear();
                    stored.extend_from_slice(next);
                    self.pool.compiled.represent(&mut stored);
                    let mut moves = lanes_of(moving).zip(stored.chunks_exact(width));
                    if let Some((lane, _)) = moves.find(|(_, next)| *next == self.table.state(state)) {
                        parent = parent.min((lane, step));
                    }
                }
                Ok(())
            });
            assert!(search.is_ok() && parent.0 < LANES, "a state has a parent in the batch that found it");
            path.push((parent.1, state));
            state = first + parent.0 as StateId;
        }
        path.reverse();
        Ok((state, path))
    }

    /// Unpacks a path of stored states into a [`Trace`].
    pub fn trace(&self, start: StateId, moves: &[(StepId, StateId)]) -> Result<Trace, Stop> {
        let compiled = self.pool.compiled;
        let unpacked = |state: StateId| compiled.packing.unpack(self.table.state(state));
        let mut trace = Trace::at(unpacked(start));
        for &(step, state) in moves {
            compiled.budget.poll_trace(trace.steps.len(), size_of_val(&trace.last()[..]))?;
            trace.push(step, unpacked(state));
        }
        Ok(trace)
    }

    /// Returns a shortest trace that ends in the detected state or move.
    pub fn trace_of(&self, detection: &Detection) -> Result<Trace, Stop> {
        let (start, moves) = self.path_to(detection.state)?;
        let mut trace = self.trace(start, &moves)?;
        if let Some((step, next)) = &detection.by {
            trace.push(*step, self.pool.compiled.packing.unpack(next));
        }
        Ok(trace)
    }
}
