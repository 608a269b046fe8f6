//! Fault conditions. Evaluation raises them, and whatever evaluates only sometimes puts its condition in front.

use super::{Lowered, Lowerer};
use crate::model::{Domain, ExprId, Fault, Phrase, Sort};
use crate::source::Span;

impl Lowerer<'_> {
    pub(super) fn raise(&mut self, condition: ExprId, span: Span, what: impl FnOnce(&mut Self) -> Phrase) {
        self.raise_for("in_range", condition, span, what);
    }

    pub(super) fn raise_for(
        &mut self,
        claim: &'static str,
        condition: ExprId,
        span: Span,
        what: impl FnOnce(&mut Self) -> Phrase,
    ) {
        if condition != ExprId::FALSE {
            let what = what(self);
            let marker = self.exprs.fault(self.faults.len());
            self.faults.push(Fault { span, what, claim });
            self.raise_if(condition, marker);
        }
    }

    pub(super) fn raise_if(&mut self, condition: ExprId, fault: ExprId) {
        match self.exprs.and([condition, fault]) {
            ExprId::FALSE => {}
            raised => self.raised.push(raised),
        }
    }

    /// What `work` gives, and the condition under which it is a fault, which is not raised.
    pub(super) fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(T, ExprId)> {
        let outside = self.raised.len();
        let done = work(self)?;
        let fault =
            if self.raised.len() == outside { ExprId::FALSE } else { self.exprs.or(self.raised.drain(outside..)) };
        Ok((done, fault))
    }

    /// Evaluates something that is needed only under `condition`.
    pub(super) fn only_if<T>(&mut self, condition: ExprId, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (done, fault) = self.capture(work)?;
        self.raise_if(condition, fault);
        Ok(done)
    }

    /// Raises the faults of operands that are evaluated from the left. Each is the condition under which evaluation
    /// goes on past it, and its own fault.
    pub(super) fn raise_in_turn(&mut self, operands: &[(ExprId, ExprId)]) {
        let fault = self.fault_in_turn(operands);
        self.raise_if(ExprId::TRUE, fault);
    }

    /// By halves, so that a quantifier over a thousand elements does not nest a thousand deep.
    fn fault_in_turn(&mut self, operands: &[(ExprId, ExprId)]) -> ExprId {
        match operands {
            _ if operands.iter().all(|&(_, fault)| fault == ExprId::FALSE) => ExprId::FALSE,
            [(_, fault)] => *fault,
            _ => {
                let (front, back) = operands.split_at(operands.len() / 2);
                let (early, late) = (self.fault_in_turn(front), self.fault_in_turn(back));
                let late = self.exprs.and(front.iter().map(|&(goes_on, _)| goes_on).chain([late]));
                self.exprs.or([early, late])
            }
        }
    }

    /// Raises a fault where `value` is outside `domain`, and gives a value that never is. The message is `lead`, the
    /// value, and the domain.
    pub(super) fn within(
        &mut self,
        value: ExprId,
        domain: Domain,
        span: Span,
        lead: impl FnOnce(&mut Self) -> Phrase,
    ) -> ExprId {
        let bounds = self.exprs.bounds(value);
        if domain.contains(bounds.low) && domain.contains(bounds.high) {
            return value;
        }
        let outside = self.exprs.outside(value, domain);
        self.raise(outside, span, |this| {
            lead(this).value(value, Sort::Int).text(format!(", which is outside {domain}"))
        });
        self.exprs.clamp(value, domain)
    }
}
