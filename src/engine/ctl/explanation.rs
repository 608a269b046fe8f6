//! Builds the counterexample of a false CTL formula, with an [`Argument`] that follows the formula down to the cause.

use std::sync::Arc;

use crate::budget::Stop;
use crate::model::{Answer, Argument, Ctl, Formula, Modality, Shape, State, Trace};

/// The truth values that refuted a formula, and a position among the states.
///
/// The position is the end of the counterexample so far. Until the first path is found it may be a set of initial
/// states, any of which will do.
pub trait Labelling {
    /// Narrows the position to where the formula is known to have this truth value, and returns true. If there is no
    /// such state, it changes nothing and returns false.
    fn narrow(&mut self, formula: &Formula, truth: bool) -> Result<bool, Stop>;
    /// Returns the witness of an existential operator or the counterexample of a universal one, and moves to its end.
    /// Where a finite path would do as well as a lasso, the finite one is preferred.
    fn follow(&mut self, formula: &Formula, operator: Ctl, operands: &[Arc<Formula>]) -> Result<Trace, Stop>;
    /// Adds what can be shown to the bare argument for a modal operator. With `may_extend` it may return a lasso from
    /// the position, with which the trace ends. A labelling that takes no such operators adds nothing.
    fn explain_modal(&mut self, _argument: &mut Argument, _may_extend: bool) -> Result<Option<Trace>, Stop> {
        Ok(None)
    }
    /// Returns a state of the position.
    fn state(&self) -> State;
}

/// Returns the answer for a formula that is false at the labelling's position.
pub fn refutation(labelling: &mut impl Labelling, formula: &Arc<Formula>) -> Result<Answer, Stop> {
    let (argument, trace) = explained(labelling, formula, false, None)?;
    Ok(Answer { argument: Some(argument), ..Answer::shown(false, trace) })
}

/// Explains a truth value at the end of `trace`, which is at the labelling's position, and extends it as needed. With no
/// trace, one starts at that position.
pub(super) fn explained(
    labelling: &mut impl Labelling,
    formula: &Arc<Formula>,
    truth: bool,
    trace: Option<Trace>,
) -> Result<(Argument, Trace), Stop> {
    let position = trace.as_ref().map_or(0, |trace| trace.steps.len());
    let mut explainer = Explainer { labelling, trace };
    let argument = explainer.explain(formula, truth, position, true)?;
    Ok((argument, explainer.trace.unwrap_or_else(|| Trace::at(explainer.labelling.state()))))
}

/// A counterexample in the making.
struct Explainer<'a, L> {
    labelling: &'a mut L,
    trace: Option<Trace>,
}

impl<L: Labelling> Explainer<'_, L> {
    /// Explains why the formula has this truth value in the current state, which is at `trace_position` of the
    /// trace.
    ///
    /// A trace is a single path, so only one subformula may extend it, and that one is explained last.
    fn explain(
        &mut self,
        formula: &Arc<Formula>,
        truth: bool,
        trace_position: usize,
        may_extend: bool,
    ) -> Result<Argument, Stop> {
        let mut argument = Argument::bare(formula, truth, trace_position);
        // Choose the subformulas that account for the value. One is enough for a false `and` or a true `or`.
        let parts: Vec<(&Arc<Formula>, bool)> = match &formula.shape {
            _ if formula.state.is_some() => Vec::new(),
            Shape::Not(inner) => vec![(inner, !truth)],
            Shape::And(parts) | Shape::Or(parts) => {
                let parts = parts.iter().map(|part| (part, truth)).collect();
                if truth == matches!(formula.shape, Shape::And(_)) { parts } else { self.first_possible(parts)? }
            }
            Shape::Implies(left, right) if truth => self.first_possible(vec![(left, false), (right, true)])?,
            Shape::Implies(left, right) => vec![(left, true), (right, false)],
            Shape::Iff(left, right) => {
                let side = self.labelling.narrow(left, true)?;
                vec![(left, side), (right, side == truth)]
            }
            Shape::Ctl(operator, operands) if may_extend && operator.is_existential() == truth => {
                self.extend_trace(&mut argument, *operator, operands)?
            }
            // A goal that no path reaches is false in this state too, and the reason for that is worth showing.
            Shape::Ctl(Ctl::EF | Ctl::EU, operands) if !truth => vec![(&operands[operands.len() - 1], false)],
            Shape::Modal(..) => {
                let lasso = self.labelling.explain_modal(&mut argument, may_extend)?;
                lasso.into_iter().for_each(|lasso| self.append(lasso));
                Vec::new()
            }
            _ => Vec::new(),
        };
        // They are explained where the operator's path ends, or where its loop starts.
        let parts_at =
            if argument.forever { self.trace.as_ref().and_then(|trace| trace.loop_start) } else { argument.path_end }
                .unwrap_or(trace_position);
        // Nothing can be appended to a lasso.
        let extender =
            parts.iter().position(|&(part, truth)| has_path(part, truth)).filter(|_| may_extend && !argument.forever);
        for position in (0..parts.len()).filter(|&position| Some(position) != extender).chain(extender) {
            let (part, truth) = parts[position];
            argument
                .because
                .push(crate::stack::grow(|| self.explain(part, truth, parts_at, Some(position) == extender))?);
        }
        Ok(argument)
    }

    /// Returns the first part that has its truth value in a current state, and narrows those states to match.
    fn first_possible<'f>(
        &mut self,
        parts: Vec<(&'f Arc<Formula>, bool)>,
    ) -> Result<Vec<(&'f Arc<Formula>, bool)>, Stop> {
        for (part, truth) in parts {
            if self.labelling.narrow(part, truth)? {
                return Ok(vec![(part, truth)]);
            }
        }
        Ok(Vec::new())
    }

    fn append(&mut self, path: Trace) {
        match &mut self.trace {
            Some(trace) => trace.append(path),
            None => self.trace = Some(path),
        }
    }

    /// Extends the trace by the operator's witness or counterexample. Returns the operands that are to be explained at
    /// its end, with their truth values.
    fn extend_trace<'f>(
        &mut self,
        argument: &mut Argument,
        operator: Ctl,
        operands: &'f [Arc<Formula>],
    ) -> Result<Vec<(&'f Arc<Formula>, bool)>, Stop> {
        let path = self.labelling.follow(&argument.formula, operator, operands)?;
        argument.forever = path.loop_start.is_some();
        argument.path_end = Some(argument.at + path.steps.len());
        self.append(path);
        let shown = if operator == Ctl::AU && !argument.forever { operands } else { &operands[operands.len() - 1..] };
        Ok(shown.iter().map(|operand| (operand, argument.truth)).collect())
    }
}

/// Returns whether explaining this truth value of the formula may need a path.
fn has_path(formula: &Formula, truth: bool) -> bool {
    match &formula.shape {
        _ if formula.state.is_some() => false,
        Shape::Not(inner) => has_path(inner, !truth),
        Shape::And(parts) | Shape::Or(parts) => parts.iter().any(|part| has_path(part, truth)),
        Shape::Implies(left, right) => has_path(left, !truth) || has_path(right, truth),
        Shape::Ctl(Ctl::EF | Ctl::EU, operands) if !truth => has_path(&operands[operands.len() - 1], false),
        Shape::Ctl(operator, _) => operator.is_existential() == truth,
        Shape::Modal(modality, _) => *modality == if truth { Modality::SomePath } else { Modality::AllPaths },
        Shape::Iff(..) | Shape::Atom(_) | Shape::Ltl(..) => true,
    }
}
