//! Turns a path of representatives into a path of the model, by undoing the permutations that were applied on the way.

use super::representatives::{Representatives, Scratch};
use super::scalarset::Permutation;
use crate::budget::{Budget, Stop};
use crate::model::{Branch, Command, Evaluator, Goal, Model, State, StepId, Trace};

/// The reason for a trace that cannot be unfolded, which would mean that a permutation is no symmetry.
const NO_SUCH_PATH: Stop =
    Stop::Beyond("a path of representatives is no path of the model, which is a bug in downbeat");

impl Representatives {
    /// Returns a path of the model whose states are in the same orbits as those of a finite trace, and whose last step
    /// bears on the goal as that one's does. The last state of the trace need not be a representative.
    pub fn unfold(&self, model: &Model, goal: &Goal, trace: &Trace, budget: &Budget) -> Result<Trace, Stop> {
        let evaluator = Evaluator::new(model);
        // These take the current representative to the current state of the result.
        let mut undo = Vec::from_iter(self.scalarsets.iter().map(|scalarset| Vec::from_iter(0..scalarset.size)));
        let first = [&evaluator.origin()[..], trace.states.at(0)];
        let start = self.follow(evaluator, &model.initial, first, false, &mut undo, budget)?;
        let mut unfolded = Trace::at(start);
        trace.states.try_for_each_move(|position, before, after| {
            let taken = trace.steps[position];
            // A claim about moves can tell the last move from another into the same orbit.
            let is_exact =
                position + 1 == trace.steps.len() && evaluator.inputs_of_move(taken, before, after).is_some();
            let next =
                self.follow(evaluator, &model.steps[taken].command, [before, after], is_exact, &mut undo, budget)?;
            let state = unfolded.last();
            let is_decisive = |step: StepId| {
                evaluator.is_broken_by(goal, step, state, &next) || evaluator.fails_check_by(step, state, &next)
            };
            let steps = (0..model.steps.len()).filter(|&step| evaluator.inputs_of_move(step, state, &next).is_some());
            // Where several steps make the move, one that is declared with the trace's own reads best.
            let is_alike = |step: StepId| model.steps[step].span == model.steps[taken].span;
            let step = steps.min_by_key(|&step| (!is_decisive(step), !is_alike(step))).ok_or(NO_SUCH_PATH)?;
            unfolded.push(step, next);
            Ok::<(), Stop>(())
        })?;
        Ok(unfolded)
    }

    /// Finds a move of the command from `from` to a state that is `target` or, unless `is_exact`, is represented by it.
    /// Returns the image of that state under `undo`, and then changes `undo` so that it takes `target` there.
    fn follow(
        &self,
        evaluator: Evaluator,
        command: &Command,
        [from, target]: [&[i64]; 2],
        is_exact: bool,
        undo: &mut [Permutation],
        budget: &Budget,
    ) -> Result<State, Stop> {
        let mut scratch = Scratch::default();
        let mut tried = 0;
        let found = evaluator.find(command, from, None, |branch| {
            let Branch::Move { to, .. } = branch else { return None };
            tried += 1;
            if let Err(stop) = budget.poll_trace(tried, 0) {
                return Some(Err(stop));
            }
            let mut representative = to.clone();
            self.represent(&mut representative, &mut scratch);
            (to == target || !is_exact && representative == target).then_some(Ok(to))
        });
        let mut state = found.ok_or(NO_SUCH_PATH)??;
        let is_target = state == target;
        for ((scalarset, undo), applied) in self.scalarsets.iter().zip(undo).zip(&scratch.permutations) {
            scalarset.permute(undo, &state.clone(), &mut state);
            if !is_target {
                let before = undo.clone();
                applied.iter().zip(before).for_each(|(&place, origin)| undo[place] = origin);
            }
        }
        Ok(state)
    }
}
