//! Tracks run-time errors, such as an index out of bounds, as symbolic *fault conditions*.
//!
//! Evaluating an expression raises the conditions under which it goes wrong. A construct that evaluates an operand only
//! sometimes captures the operand's faults, and raises them again under its own condition.

use std::rc::Rc;

use super::encoding::Misfits;
use super::layout::Layout;
use super::values::Symbolic;
use super::{Lowered, Lowerer};
use crate::model::{ExprId, Fault, Phrase};
use crate::source::Span;

impl Lowerer<'_> {
    /// Raises a fault that violates `in_range` where `condition` holds. `what` builds its message.
    pub(super) fn raise(&mut self, condition: ExprId, span: Span, what: impl FnOnce(&mut Self) -> Phrase) {
        self.raise_for("in_range", condition, span, what);
    }

    /// Raises a fault that violates the built-in claim `claim` where `condition` holds.
    pub(super) fn raise_for(
        &mut self,
        claim: &'static str,
        condition: ExprId,
        span: Span,
        what: impl FnOnce(&mut Self) -> Phrase,
    ) {
        if condition != ExprId::FALSE {
            let what = what(self);
            // The marker identifies this fault within a larger condition, so that a counterexample can name it.
            let marker = self.exprs.fault(self.faults.len());
            self.faults.push(Fault { span, what, claim });
            self.raise_if(condition, marker);
        }
    }

    /// Raises an existing fault condition, restricted to where `condition` holds.
    pub(super) fn raise_if(&mut self, condition: ExprId, fault: ExprId) {
        match self.exprs.and([condition, fault]) {
            ExprId::FALSE => {}
            raised => self.raised.push(raised),
        }
    }

    /// Runs `work`, and returns its result and its fault condition. The faults are not raised.
    pub(super) fn capture_faults<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(T, ExprId)> {
        let raised_before = self.raised.len();
        let result = work(self)?;
        let fault = if self.raised.len() == raised_before {
            ExprId::FALSE
        } else {
            self.exprs.or(self.raised.drain(raised_before..))
        };
        Ok((result, fault))
    }

    /// Runs `work`, and raises its faults only where `condition` holds.
    pub(super) fn only_if<T>(&mut self, condition: ExprId, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (result, fault) = self.capture_faults(work)?;
        self.raise_if(condition, fault);
        Ok(result)
    }

    /// Raises the faults of operands that are evaluated from the left with short-circuiting. Each pair holds the
    /// condition under which evaluation continues past an operand, and that operand's fault condition.
    pub(super) fn raise_short_circuit(&mut self, operands: &[(ExprId, ExprId)]) {
        let fault = self.short_circuit_fault(operands);
        self.raise_if(ExprId::TRUE, fault);
    }

    /// Combines the operands' faults by divide and conquer, so that the term's depth is logarithmic in their number.
    fn short_circuit_fault(&mut self, operands: &[(ExprId, ExprId)]) -> ExprId {
        match operands {
            _ if operands.iter().all(|&(_, fault)| fault == ExprId::FALSE) => ExprId::FALSE,
            [(_, fault)] => *fault,
            _ => {
                let (front, back) = operands.split_at(operands.len() / 2);
                let early = self.short_circuit_fault(front);
                let late = self.short_circuit_fault(back);
                let late = self.exprs.and(front.iter().map(|&(continues, _)| continues).chain([late]));
                self.exprs.or([early, late])
            }
        }
    }

    /// Raises a fault where `value` is outside a domain, and returns the value fitted to the domain. The fault's
    /// message is `lead`, then the value, then the domain.
    pub(super) fn range_checked(
        &mut self,
        value: &Symbolic,
        layout: &Rc<Layout>,
        span: Span,
        lead: impl FnOnce(&mut Self) -> Phrase,
    ) -> Symbolic {
        let mut misfits = Misfits::default();
        let fitted = self.conform(layout, value, ExprId::TRUE, &mut misfits);
        self.raise_misfits(misfits.all(), (value, layout), span, lead);
        fitted
    }

    /// Raises the fault of [`Self::range_checked`] where one of the conditions holds.
    pub(super) fn raise_misfits(
        &mut self,
        conditions: Vec<ExprId>,
        (value, layout): (&Symbolic, &Layout),
        span: Span,
        lead: impl FnOnce(&mut Self) -> Phrase,
    ) {
        if !conditions.is_empty() {
            let is_outside = self.exprs.or(conditions);
            self.raise(is_outside, span, |this| {
                let lead = lead(this);
                this.misfit_message(lead, value, layout)
            });
        }
    }

    pub(super) fn misfit_message(&self, lead: Phrase, value: &Symbolic, layout: &Layout) -> Phrase {
        self.with_hole(lead, value, &layout.ty).text(format!(", which is outside {}", self.spelled(layout)))
    }
}
