//! Validates a counterexample or witness by replaying it on the reference evaluator, as far as one trace can show a
//! verdict.

use std::collections::VecDeque;

use hashbrown::HashSet;

use super::{
    Answer, Branch, Claim, Constraint, Evaluator, ExprId, Goal, Lasso, Model, Scope, State, StepId, StepSet, Trace,
};
use crate::budget::{Budget, Stop};

/// A trace cannot show that a target is unreachable, so the replay searches about this many states for a path to it.
const MAX_RECOVERY_STATES: usize = 200;
/// A trace of this size is worth finishing even after the memory limit was reached.
const SHORT_TRACE_BYTES: usize = 1 << 22;

/// The reason why a replay did not confirm an answer.
#[derive(Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The answer contradicts the reference semantics, in the way described. From an engine, that is a bug.
    Wrong(String),
    /// The trace is too long for what is left of the budget.
    Stopped(Stop),
}

type Replayed = Result<(), Rejection>;

fn ensure(condition: bool, otherwise: &str) -> Replayed {
    if condition { Ok(()) } else { Err(Rejection::Wrong(otherwise.to_owned())) }
}

/// A fault that a trace runs into at its end.
pub struct ReachedFault {
    /// The step that would go wrong next, or `None` for a fault check.
    pub step: Option<StepId>,
    /// The index in [`Model::faults`].
    pub fault: usize,
    /// The fault's message, filled in from the state.
    pub what: String,
}

/// Checks that the answer has a trace exactly if its verdict needs one, that the trace is a path of the model whose
/// loop is fair, and that it demonstrates the verdict.
pub fn replay(model: &Model, claim: &Claim, answer: &Answer, budget: &Budget) -> Replayed {
    let needs_trace = answer.holds == matches!(claim.goal, Goal::Reachable(_));
    let Some(trace) = &answer.trace else {
        return ensure(!needs_trace, "the verdict has no trace");
    };
    ensure(needs_trace, "the trace contradicts the verdict")?;
    let evaluator = Evaluator::new(model);
    evaluator.follows(trace, budget)?;
    // Loops and the arguments for a formula are judged on whole states.
    let expanded_bytes = trace.states.expanded_bytes();
    if (trace.loop_start.is_some() || answer.argument.is_some()) && expanded_bytes > SHORT_TRACE_BYTES {
        budget.reserve(expanded_bytes).map_err(Rejection::Stopped)?;
    }
    if trace.loop_start.is_some() {
        ensure(
            claim.fairness.iter().all(|constraint| evaluator.loop_meets(trace, constraint)),
            "the loop is not fair",
        )?;
    }
    let last = trace.last();
    let shows_verdict = match &claim.goal {
        Goal::NoFault => evaluator.fault_at_end(trace).is_some(),
        Goal::FairPathsExist => true,
        Goal::SettlesWhereExcluded { .. } | Goal::Delay { .. } | Goal::Unsupported(_) => false,
        Goal::NoDeadlock { resting } => {
            !evaluator.holds(*resting, last) && evaluator.moves(last).iter().all(|(_, to)| to == last)
        }
        Goal::Invariant(_) | Goal::Reachable(_) => evaluator.is_decided_in(&claim.goal, last),
        Goal::StepInvariant { .. } => (trace.steps.len().checked_sub(1)).is_some_and(|before| {
            evaluator.is_broken_by(&claim.goal, trace.steps[before], trace.states.at(before), last)
        }),
        Goal::Recoverable { target, using } => !evaluator.finds_path(last, *target, using),
        Goal::Settles { using, restless } => trace.loop_start.is_some_and(|start| {
            trace.steps[start..].iter().all(|&step| using[step])
                && restless.iter().all(|constraint| evaluator.loop_meets(trace, constraint))
        }),
        Goal::Ctl(formula) | Goal::Modal(formula) => answer.argument.as_ref().is_some_and(|argument| {
            std::ptr::eq(&*argument.formula, &**formula)
                && !argument.truth
                && argument.at == 0
                && evaluator.accepts(trace, argument)
        }),
        Goal::Ltl(formula) => Lasso::new(evaluator, trace).is_some_and(|mut lasso| !lasso.holds(formula, 0)),
    };
    ensure(shows_verdict, "the trace does not show the verdict")
}

impl<'a> Evaluator<'a> {
    /// Checks that the trace is a path of the model from an initial state, and that its loop closes if it has one.
    pub fn follows(&self, trace: &Trace, budget: &Budget) -> Replayed {
        ensure(trace.states.move_count() == trace.steps.len(), "the trace is malformed")?;
        ensure(self.is_initial(trace.states.at(0)), "the trace does not start in an initial state")?;
        let mut closes = false;
        trace.states.try_for_each_move(|position, before, after| {
            budget.poll_trace(position, 0).map_err(Rejection::Stopped)?;
            closes |= trace.loop_start == Some(position) && before == trace.last();
            match self.can_change(trace.steps[position], before, after, trace.states.changes(position)) {
                true => Ok(()),
                false => Err(Rejection::Wrong(format!("step {} of the trace is not possible", position + 1))),
            }
        })?;
        ensure(trace.loop_start.is_none() || closes, "the loop does not close")
    }

    /// Returns whether the trace has a loop that satisfies the fairness constraint.
    pub fn loop_meets(&self, trace: &Trace, constraint: &Constraint) -> bool {
        let Some(start) = trace.loop_start else { return false };
        let states = &trace.states[start + 1..];
        let steps = &trace.steps[start..];
        match constraint {
            Constraint::Weak(step) => steps.contains(step) || states.iter().any(|s| !self.is_enabled(*step, s)),
            Constraint::Strong(step) => steps.contains(step) || states.iter().all(|s| !self.is_enabled(*step, s)),
            Constraint::Often(condition) => states.iter().any(|state| self.holds(*condition, state)),
            Constraint::Response(pair) => {
                pair.map(|side| states.iter().any(|state| self.holds(side, state))) != [true, false]
            }
            Constraint::Taken(wanted) => steps.iter().any(|&step| wanted[step]),
            Constraint::TakenOr(wanted, excuse) => {
                steps.iter().any(|&step| wanted[step]) || states.iter().any(|state| self.holds(*excuse, state))
            }
            Constraint::TakenIf(wanted, trigger) => {
                steps.iter().any(|&step| wanted[step]) || !states.iter().any(|state| self.holds(*trigger, state))
            }
            Constraint::Changes(values) => values.iter().any(|&value| {
                let first = self.frame(&states[0]).value(value);
                states.iter().any(|state| self.frame(state).value(value) != first)
            }),
        }
    }

    /// Returns a frame with both states of the trace's last transition, if that is by one of `steps`.
    pub fn on_last_move<'s>(&self, trace: &'s Trace, steps: &StepSet) -> Option<super::Frame<'s>>
    where
        'a: 's,
    {
        let before = trace.steps.len().checked_sub(1).filter(|&before| steps[trace.steps[before]])?;
        Some(self.frame(trace.states.at(before)).with_next(trace.last()))
    }

    /// Returns the first fault at the end of the trace: from a fault check, or else from a step out of the last state.
    pub fn fault_at_end(&self, trace: &Trace) -> Option<ReachedFault> {
        let describe = |step: Option<StepId>, mut frame: super::Frame, condition: ExprId| {
            let fault = frame.fault(condition)?;
            Some(ReachedFault { step, fault, what: self.model.faults[fault].what.fill(&mut frame) })
        };
        let last = trace.last();
        let in_check = self.model.fault_checks.iter().find_map(|check| {
            let frame = match &check.scope {
                Scope::Initial => self.is_initial(last).then(|| self.frame(last))?,
                Scope::Reachable => self.frame(last),
                Scope::Moves(steps) => self.on_last_move(trace, steps)?,
            };
            describe(None, frame, check.condition)
        });
        in_check.or_else(|| {
            let may_fault = |&step: &StepId| {
                self.model.steps[step].command.clauses.iter().any(|clause| matches!(clause, super::Clause::Forbid(_)))
            };
            (0..self.model.steps.len()).filter(may_fault).find_map(|step| {
                self.find_in_step(step, last, None, |branch| match branch {
                    Branch::Fault { inputs, condition } => {
                        describe(Some(step), self.frame(last).with_inputs(&inputs), condition)
                    }
                    Branch::Move { .. } => None,
                })
            })
        })
    }

    /// Searches breadth-first for a path to `target`. The search is bounded, so `false` is not a proof.
    fn finds_path(&self, from: &State, target: ExprId, using: &StepSet) -> bool {
        let mut seen: HashSet<State> = [from.clone()].into_iter().collect();
        let mut queue = VecDeque::from([from.clone()]);
        while let Some(state) = queue.pop_front() {
            if self.holds(target, &state) {
                return true;
            }
            if seen.len() < MAX_RECOVERY_STATES {
                let onward =
                    self.moves(&state).into_iter().filter(|(step, to)| using[*step] && seen.insert(to.clone()));
                queue.extend(onward.map(|(_, to)| to));
            }
        }
        false
    }
}
