//! Unrolls binders: lists the values that one may take, each with the condition under which it does.

use super::algebra::Cases;
use super::values::Symbolic;
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::Quantifier;
use crate::language::typing::tree::{Expr, ExprKind, Iteration, Source};
use crate::model::{Domain, ExprId};

/// An operand of `and`, `or`, `all` or `some`. That of a quantifier is its body, with a value for its variable.
pub struct Operand<'e> {
    pub expr: &'e Expr,
    /// The binder, the value, and the condition under which the binder's source has that value.
    pub element: Option<(&'e Iteration, Symbolic, ExprId)>,
}

impl Lowerer<'_> {
    /// Lists the values of a binder's source in order, without applying its filter.
    pub(super) fn elements(&mut self, binder: &Iteration) -> Lowered<Cases<Symbolic>> {
        match &binder.source {
            Source::Domain(domain) => {
                let layout = self.layout(domain)?;
                Ok(self.unrolled(&layout, domain.span)?.into_iter().map(|value| (value, ExprId::TRUE)).collect())
            }
            Source::Range { low, high, is_constant } => {
                let span = low.span.to(high.span);
                let [low, high] = if *is_constant {
                    let range = self.constant_range(low, high, span)?;
                    [range.low, range.high].map(|end| self.exprs.constant(end))
                } else {
                    [self.term(low)?, self.term(high)?]
                };
                let hull = Domain { low: self.exprs.bounds(low).low, high: self.exprs.bounds(high).high };
                self.spend(if hull.low > hull.high { 0 } else { hull.size() as usize }, span)?;
                let element = |value| {
                    let value = self.exprs.constant(value);
                    let sides = [self.exprs.le(low, value), self.exprs.le(value, high)];
                    (Symbolic::Scalar(value), self.exprs.and(sides))
                };
                Ok(hull.values().map(element).collect())
            }
            Source::Collection(collection) => {
                let collection = self.present(collection)?;
                let elements = self.elements_of(&collection);
                self.spend(elements.len(), binder.span).map(|()| elements)
            }
        }
    }

    /// Lists the members of a set, or the items of a list.
    pub(super) fn elements_of(&mut self, collection: &Symbolic) -> Cases<Symbolic> {
        let Symbolic::List(list) = collection else {
            return collection.members().iter().map(|(member, &is_member)| (self.lift(member), is_member)).collect();
        };
        list.items
            .iter()
            .enumerate()
            .map(|(position, item)| (item.clone(), self.covers(list.length, position)))
            .collect()
    }

    /// Lists the values of a binder as constants, so that they mean the same in every state.
    pub(super) fn rigid_elements(&mut self, binder: &Iteration) -> Lowered<Cases<Symbolic>> {
        let elements = self.elements(binder)?;
        let set = self.set_of(&elements, binder.span)?;
        Ok(self.elements_of(&set))
    }

    /// Lists the values of a binder whose source and filter are constant.
    pub(super) fn constant_elements(&mut self, binder: &Iteration) -> Lowered<Vec<Symbolic>> {
        let kept =
            self.constantly(|this| this.for_each(binder, |this| Ok(this.locals[this.locals.len() - 1].clone())))?;
        Ok(kept.into_iter().map(|(value, _)| value).collect())
    }

    /// Returns the condition that the binder takes the value of the last local. `is_member` says where its source has
    /// that value.
    pub(super) fn qualifies(&mut self, binder: &Iteration, is_member: ExprId) -> Lowered<ExprId> {
        let Some(filter) = &binder.filter else { return Ok(is_member) };
        let passes = self.term_if(is_member, filter)?;
        Ok(self.exprs.and([is_member, passes]))
    }

    /// Runs `work` for each value that the binder may take, and returns each result with the condition that it does.
    pub(super) fn for_each<T>(
        &mut self,
        binder: &Iteration,
        work: impl FnMut(&mut Self) -> Lowered<T>,
    ) -> Lowered<Cases<T>> {
        let elements = self.elements(binder)?;
        self.for_each_of(binder, elements, work)
    }

    /// Does the same as [`Self::for_each`] with elements that have been listed already.
    pub(super) fn for_each_of<T>(
        &mut self,
        binder: &Iteration,
        elements: Cases<Symbolic>,
        mut work: impl FnMut(&mut Self) -> Lowered<T>,
    ) -> Lowered<Cases<T>> {
        let mut results = Vec::new();
        for (value, is_member) in elements {
            self.with_value(value, |this| -> Lowered<()> {
                let qualifies = this.qualifies(binder, is_member)?;
                if qualifies != ExprId::FALSE {
                    results.push((this.only_if(qualifies, &mut work)?, qualifies));
                }
                Ok(())
            })?;
        }
        Ok(results)
    }

    /// Splits a conjunction or disjunction, quantified or not, into its operands. The flag is true for a conjunction.
    /// Returns `None` for any other expression.
    pub(super) fn junction_of<'e>(&mut self, expr: &'e Expr) -> Lowered<Option<(bool, Vec<Operand<'e>>)>> {
        Ok(match &expr.kind {
            ExprKind::And(parts) | ExprKind::Or(parts) => {
                let operands = parts.iter().map(|expr| Operand { expr, element: None });
                Some((matches!(expr.kind, ExprKind::And(_)), operands.collect()))
            }
            ExprKind::Quantified(quantifier @ (Quantifier::All | Quantifier::Some), binder, body) => {
                let elements = if body.is_temporal() { self.rigid_elements(binder) } else { self.elements(binder) }?;
                let operand = |(value, is_member)| Operand { expr: body, element: Some((binder, value, is_member)) };
                Some((*quantifier == Quantifier::All, elements.into_iter().map(operand).collect()))
            }
            _ => None,
        })
    }

    /// Runs `work` with the operand's variable bound, if it has one. `work` gets the condition under which the operand
    /// counts.
    pub(super) fn for_operand<T>(
        &mut self,
        operand: &Operand,
        work: impl FnOnce(&mut Self, ExprId) -> Lowered<T>,
    ) -> Lowered<T> {
        let Some((binder, value, is_member)) = &operand.element else { return work(self, ExprId::TRUE) };
        self.with_value(value.clone(), |this| this.qualifies(binder, *is_member).and_then(|counts| work(this, counts)))
    }

    /// Returns what an operand adds to a conjunction or disjunction, given the condition under which it counts.
    pub(super) fn counted(&mut self, is_and: bool, counts: ExprId, value: ExprId) -> ExprId {
        match counts {
            ExprId::TRUE => value,
            _ if is_and => self.exprs.implies(counts, value),
            _ => self.exprs.and([counts, value]),
        }
    }
}
