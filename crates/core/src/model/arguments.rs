//! Holds the explanation of a false formula against the trace that it speaks of.

use std::sync::Arc;

use super::{Alternative, Argument, Ctl, Evaluator, Formula, Lasso, Modality, Shape, State, Trace};
use crate::budget::Budget;

impl Evaluator<'_> {
    /// Returns whether the explanation of a formula is consistent with the trace. What is true of all paths from a
    /// state cannot be seen on one trace, and is taken on trust from the engine.
    pub(super) fn accepts(&self, trace: &Trace, argument: &Argument) -> bool {
        let Argument { formula, truth, at: position, path_end, forever, because, .. } = argument;
        let truth = *truth;
        let position = *position;
        let end = trace.steps.len();
        if position > end || path_end.is_some_and(|path_end| path_end < position || path_end > end) {
            return false;
        }
        if let Some(condition) = formula.state {
            return self.holds(condition, trace.states.at(position)) == truth;
        }
        let argued = |part: &Formula, truth: bool, position: usize| {
            because.iter().any(|a| std::ptr::eq(&*a.formula, part) && a.truth == truth && a.at == position)
        };
        let throughout = |part: &Formula, truth: bool, states: &[State]| {
            part.state.is_none_or(|condition| states.iter().all(|state| self.holds(condition, state) == truth))
        };
        let follows = match &formula.shape {
            Shape::Atom(_) | Shape::Ltl(..) => false,
            Shape::Modal(modality, operands) => return self.accepts_modal(trace, argument, modality, &operands[0]),
            Shape::Not(inner) => argued(inner, !truth, position),
            Shape::And(parts) if truth => parts.iter().all(|part| argued(part, true, position)),
            Shape::Or(parts) if !truth => parts.iter().all(|part| argued(part, false, position)),
            Shape::And(parts) | Shape::Or(parts) => parts.iter().any(|part| argued(part, truth, position)),
            Shape::Implies(left, right) if truth => argued(left, false, position) || argued(right, true, position),
            Shape::Implies(left, right) => argued(left, true, position) && argued(right, false, position),
            Shape::Iff(left, right) => {
                [true, false].iter().any(|&side| argued(left, side, position) && argued(right, side == truth, position))
            }
            Shape::Ctl(operator, parts) => {
                let last = &parts[parts.len() - 1];
                match (operator, *path_end) {
                    // No path is shown, so there is nothing to check.
                    (_, None) => true,
                    // One path can only prove an existential operator, or refute a universal one.
                    _ if operator.is_existential() != truth => false,
                    (Ctl::EG | Ctl::AF | Ctl::AU, Some(_)) if *forever => {
                        trace.loop_start.is_some_and(|start| start >= position)
                            && throughout(last, truth, &trace.states[position..])
                    }
                    (Ctl::EG | Ctl::AF, Some(_)) => false,
                    (Ctl::EX | Ctl::AX, Some(to)) => to == position + 1 && argued(last, truth, to),
                    (Ctl::EF | Ctl::AG, Some(to)) => argued(last, truth, to),
                    (Ctl::EU, Some(to)) => {
                        argued(last, true, to) && throughout(&parts[0], true, &trace.states[position..to])
                    }
                    (Ctl::AU, Some(to)) => {
                        argued(&parts[0], false, to)
                            && argued(last, false, to)
                            && throughout(last, false, &trace.states[position..to])
                    }
                }
            }
        };
        follows && because.iter().all(|part| self.accepts(trace, part))
    }

    /// Does the same for a modal operator. Only a lack of knowledge, and a path that a quantifier speaks of, can be
    /// shown.
    fn accepts_modal(&self, trace: &Trace, argument: &Argument, modality: &Modality, operand: &Arc<Formula>) -> bool {
        let Argument { truth, at: position, because, alternatives, labels, .. } = argument;
        match (modality, &because[..], alternatives.last()) {
            (_, [], None) => true,
            (Modality::Knowledge { observers, is_common }, [reason], Some(last)) => {
                let mut state = trace.states.at(*position);
                let is_link = |alternative: &'_ Alternative, state: &State| {
                    observers.contains(&alternative.observer)
                        && alternative.at <= alternative.trace.steps.len()
                        && self.follows(&alternative.trace, &Budget::default()).is_ok()
                        && self
                            .model
                            .view_of(&alternative.observer)
                            .iter()
                            .all(|&var| state[var] == alternative.state()[var])
                };
                for alternative in alternatives {
                    if !is_link(alternative, state) {
                        return false;
                    }
                    state = alternative.state();
                }
                !truth
                    && (*is_common || alternatives.len() == 1)
                    && Arc::ptr_eq(&reason.formula, operand)
                    && !reason.truth
                    && reason.at == last.at
                    && self.accepts(&last.trace, reason)
            }
            (Modality::AllPaths | Modality::SomePath, [reason], None) => {
                let is_given = |part| labels.iter().any(|(labelled, _)| Arc::ptr_eq(labelled, part));
                let lasso = Lasso::new(*self, trace).and_then(|lasso| lasso.given(labels));
                *truth == (*modality == Modality::SomePath)
                    && operand.modal_subformulas().into_iter().all(is_given)
                    && lasso.is_some_and(|mut lasso| lasso.holds(operand, *position) == *truth)
                    && self.accepts_leaves(trace, reason)
            }
            _ => false,
        }
    }

    /// Returns whether the explanations of the modal subformulas in that of a path formula are consistent.
    fn accepts_leaves(&self, trace: &Trace, argument: &Argument) -> bool {
        match argument.formula.shape {
            Shape::Modal(..) => self.accepts(trace, argument),
            _ => argument.because.iter().all(|part| self.accepts_leaves(trace, part)),
        }
    }
}
