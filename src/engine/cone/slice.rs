//! A model in which all variables outside a cone keep their lowest values.
//!
//! Those variables block no step and change nothing in the cone. So the slice is bisimilar to the model, step for step,
//! and a path of the slice is one of the model once their values are filled in.

use hashbrown::HashMap;

use super::influence::{Cone, INITIAL, Influences};
use crate::budget::{Budget, Stop};
use crate::engine::definitions::Purpose;
use crate::model::{Answer, Argument, Branch, Clause, Evaluator, Model, State, Trace};

/// A loop is repeated for at most this many steps, until the variables outside the cone come round too.
const MAX_UNROLLED_STEPS: usize = 4096;
const NO_LOOP: Stop = Stop::Beyond("the loop of a counterexample does not close outside its cone of influence");
const NO_SUCH_MOVE: Stop = Stop::Beyond("a trace is no path of its slice, which is a bug in downbeat");

/// The part of a model that lies in a cone. It numbers variables, steps and expressions as the model does.
pub struct Slice<'a> {
    pub model: Model,
    whole: &'a Influences<'a>,
    cone: &'a Cone,
}

impl<'a> Slice<'a> {
    pub fn new(whole: &'a Influences<'a>, cone: &'a Cone) -> Self {
        let mut model = whole.model.clone();
        let commands = [&mut model.initial].into_iter().chain(model.steps.iter_mut().map(|step| &mut step.command));
        for ((command, definitions), inputs) in commands.zip(&whole.commands).zip(&cone.inputs) {
            let mut purposes = definitions.purposes.iter();
            let mut chosen = 0..;
            command.clauses.retain_mut(|clause| match (clause, purposes.next()) {
                (Clause::Choose(choice), _) => {
                    if chosen.next().is_some_and(|input| !inputs[input]) {
                        choice.domain.high = choice.domain.low;
                    }
                    true
                }
                (_, Some(&Purpose::Defines(input))) => inputs[input],
                (_, purpose) => purpose == Some(&Purpose::Essential),
            });
            command.updates.retain(|&(var, _)| cone.variables[var]);
        }
        for var in cone.variables.zeroes() {
            model.initial.updates.push((var, model.exprs.constant(model.variables[var].domain.low)));
        }
        Slice { model, whole, cone }
    }

    /// Turns an answer about the slice into one about the model.
    pub fn unsliced(&self, mut answer: Answer, budget: &Budget) -> Result<Answer, Stop> {
        if let Some(trace) = &mut answer.trace {
            *trace = self.filled_in(trace, budget)?;
            answer.argument.iter_mut().for_each(|argument| end_loops_at(argument, trace.steps.len()));
        }
        Ok(answer)
    }

    /// Returns a path of the model that agrees with `trace` on the cone.
    fn filled_in(&self, trace: &Trace, budget: &Budget) -> Result<Trace, Stop> {
        let origin = Evaluator::new(&self.model).origin();
        let mut filled = Trace::at(self.matching_move(INITIAL, &origin, trace.states.at(0), &origin)?);
        let take = |filled: &mut Trace, position: usize| {
            budget.poll_trace(filled.steps.len(), size_of_val(&origin[..]))?;
            let step = trace.steps[position];
            let [from, to] = [position, position + 1].map(|position| trace.states.at(position));
            filled.push(step, self.matching_move(INITIAL + 1 + step, from, to, filled.last())?);
            Ok::<(), Stop>(())
        };
        let stem = trace.loop_start.unwrap_or(trace.steps.len());
        (0..stem).try_for_each(|position| take(&mut filled, position))?;
        // The position at which each round of the loop started, by the state there.
        let mut rounds = HashMap::new();
        while trace.loop_start.is_some() && filled.loop_start.is_none() {
            if filled.steps.len() > trace.steps.len() + MAX_UNROLLED_STEPS {
                return Err(NO_LOOP);
            }
            rounds.insert(filled.last().clone(), filled.steps.len());
            (stem..trace.steps.len()).try_for_each(|position| take(&mut filled, position))?;
            filled.loop_start = rounds.get(filled.last()).copied();
        }
        Ok(Trace { may_be_long: trace.may_be_long || rounds.len() > 1, ..filled })
    }

    /// Returns a successor of `state` by a command, which makes the same move in the cone as from `from` to `to`.
    fn matching_move(&self, command: usize, from: &State, to: &State, state: &State) -> Result<State, Stop> {
        let sliced =
            command.checked_sub(INITIAL + 1).map_or(&self.model.initial, |step| &self.model.steps[step].command);
        let inputs = Evaluator::new(&self.model).find(sliced, from, Some(to), |branch| match branch {
            Branch::Move { inputs, to: reached } if reached == *to => Some(inputs),
            _ => None,
        });
        let is_chosen = |input: usize| self.cone.inputs[command][input];
        Ok(self.whole.commands[command].successor(self.whole.model, state, inputs.ok_or(NO_SUCH_MOVE)?, is_chosen))
    }
}

/// Makes the infinite paths of an argument end where the trace does.
fn end_loops_at(argument: &mut Argument, end: usize) {
    if argument.forever {
        argument.path_end = Some(end);
    }
    argument.because.iter_mut().for_each(|part| crate::stack::grow(|| end_loops_at(part, end)));
}
