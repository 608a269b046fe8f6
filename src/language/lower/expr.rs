//! Lowers expressions that have no temporal operator, by symbolic evaluation in the current store.

use super::algebra::Cases;
use super::binders::Operand;
use super::store::Moment;
use super::values::Symbolic;
use super::{Lowered, Lowerer, refuse};
use crate::language::syntax::ast::{Operator, Quantifier};
use crate::language::typing::tree::{Expr, ExprKind, Iteration, Type};
use crate::model::{ExprId, Phrase};
use crate::source::{Code, Span};
use crate::spec::limits;

impl Lowerer<'_> {
    /// Lowers an expression to its value, and raises the faults that evaluating it can cause.
    pub(super) fn value(&mut self, expr: &Expr) -> Lowered<Symbolic> {
        self.spend(1, expr.span)?;
        let value = crate::stack::grow(|| self.value_by_kind(expr))?;
        self.check_limits(value.term(), expr.span)?;
        Ok(value)
    }

    /// Refuses a term that is too deep, and any that was just built and may overflow.
    pub(super) fn check_limits(&mut self, term: ExprId, span: Span) -> Lowered<()> {
        if self.exprs.take_overflow() {
            return refuse(Code::Limit, span, "this value may not fit in 64 bits");
        }
        if self.exprs.depth(term) > limits::TERM_DEPTH {
            return refuse(
                Code::Limit,
                span,
                format!("this takes more than {} operations in a row", limits::TERM_DEPTH),
            );
        }
        Ok(())
    }

    /// Lowers each expression, from left to right.
    pub(super) fn values(&mut self, exprs: &[Expr]) -> Lowered<Vec<Symbolic>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// Lowers a bool, an integer or a value of an enum with no fields to a term. For a variant, that is its tag.
    pub(super) fn term(&mut self, expr: &Expr) -> Lowered<ExprId> {
        self.present(expr).map(|value| value.term())
    }

    fn terms_of(&mut self, exprs: &[Expr]) -> Lowered<Vec<ExprId>> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    fn value_by_kind(&mut self, expr: &Expr) -> Lowered<Symbolic> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Local(slot) => Ok(self.locals[*slot].clone()),
            ExprKind::Use(place) => self.value_at(place, Self::accessed_value),
            ExprKind::Len(place) => {
                self.value_at(place, |this, access| Ok(Symbolic::Scalar(this.read_cells(access, 1)?[0])))
            }
            ExprKind::Before(inner) => self.at_moment(Moment::Now, |this| this.value(inner)),
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.term(condition)?;
                let negated_condition = self.exprs.not(condition);
                let then = self.value_if(condition, then)?;
                let otherwise = self.value_if(negated_condition, otherwise)?;
                self.check_same_shape(&then, &otherwise, span)?;
                Ok(self.merge(condition, &then, &otherwise))
            }
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            ExprKind::None => Ok(Symbolic::none()),
            ExprKind::Collection(kind, members) => {
                let values = self.values(members)?.into_iter().map(|value| (value, ExprId::TRUE)).collect();
                self.collect(*kind, values, span)
            }
            ExprKind::Comprehension(kind, binder, image) => {
                let values = self.for_each(binder, |this| this.value(image))?;
                self.collect(*kind, values, span)
            }
            ExprKind::Construct(variant, fields) => self.construct(&expr.ty, *variant, fields),
            ExprKind::Field(whole, name) => self.field(whole, &name.text, span),
            ExprKind::Item(whole, index) => self.item(whole, index),
            ExprKind::Tail(list) => self.tail(list),
            ExprKind::Prefix(list, count) => self.prefix_of(list, count),
            _ => self.term_by_kind(expr).map(Symbolic::Scalar),
        }
    }

    /// Lowers an expression of a form that always gives a scalar.
    fn term_by_kind(&mut self, expr: &Expr) -> Lowered<ExprId> {
        if let Some((is_and, operands)) = self.junction_of(expr)? {
            return self.junction(is_and, &operands);
        }
        let is_optional = |ty: &Type| matches!(ty, Type::Optional(_));
        Ok(match &expr.kind {
            ExprKind::Value(value) => self.exprs.constant(*value),
            ExprKind::Enabled(operation) => self.operation_enabled(operation)?,
            ExprKind::StepEnabled(step) => self.step_enabled(step)?,
            ExprKind::Up(node) => self.is_up(node.as_ref(), expr.span)?,
            ExprKind::Faulty(node) => self.is_faulty(node.as_ref(), expr.span)?,
            ExprKind::Not(inner) => self.term(inner).map(|inner| self.exprs.not(inner))?,
            ExprKind::Neg(inner) => self.term(inner).map(|inner| self.exprs.neg(inner))?,
            ExprKind::Abs(inner) => {
                let inner = self.term(inner)?;
                let negated = self.exprs.neg(inner);
                // The zero tells the interval analysis that the result is not negative.
                self.exprs.max(&[inner, negated, ExprId::ZERO])
            }
            ExprKind::Min(operands) => self.terms_of(operands).map(|operands| self.exprs.min(&operands))?,
            ExprKind::Max(operands) => self.terms_of(operands).map(|operands| self.exprs.max(&operands))?,
            ExprKind::Is(subject, variants) => {
                self.term(subject).map(|tag| self.is_among(tag, variants.iter().copied()))?
            }
            ExprKind::In(subject, members) => {
                let subject = self.sought(subject, members.iter().any(|member| is_optional(&member.ty)))?;
                let cases = Vec::from_iter(self.values(members)?.iter().map(|member| self.equal(&subject, member)));
                self.exprs.or(cases)
            }
            ExprKind::Contains(subject, collection) => {
                let subject = self.sought(subject, is_optional(collection.ty.element()))?;
                let collection = self.present(collection)?;
                self.contains(&collection, &subject, expr.span)?
            }
            ExprKind::Size(collection) => self.present(collection).map(|collection| self.size(&collection))?,
            ExprKind::Quantified(quantifier, binder, body) => self.aggregate(*quantifier, binder, body, expr.span)?,
            _ => unreachable!("handled above, or kept out by typing"),
        })
    }

    /// Lowers an expression that is evaluated only under `condition`. Elsewhere its value is arbitrary, and it raises
    /// no fault.
    fn value_if(&mut self, condition: ExprId, expr: &Expr) -> Lowered<Symbolic> {
        if condition == ExprId::FALSE {
            Ok(Symbolic::Undefined)
        } else {
            self.only_if(condition, |this| this.value(expr))
        }
    }

    /// Does the same as [`Self::value_if`] for a term.
    pub(super) fn term_if(&mut self, condition: ExprId, expr: &Expr) -> Lowered<ExprId> {
        if condition == ExprId::FALSE { Ok(ExprId::FALSE) } else { self.only_if(condition, |this| this.term(expr)) }
    }

    /// Lowers `count`, `sum`, `min` or `max` over a binder.
    fn aggregate(&mut self, quantifier: Quantifier, binder: &Iteration, body: &Expr, span: Span) -> Lowered<ExprId> {
        if !matches!(quantifier, Quantifier::Min | Quantifier::Max) {
            let cases = self.for_each(binder, |this| this.term(body))?;
            // Booleans are 0 and 1, so `count` is a sum.
            let addend = |(term, counts)| match quantifier {
                Quantifier::Count => self.counted(false, counts, term),
                _ => self.exprs.ite(counts, term, ExprId::ZERO),
            };
            let addends = Vec::from_iter(cases.into_iter().map(addend));
            return Ok(self.exprs.sum(addends));
        }
        let cases = self.for_all_binders(binder, body)?;
        let has_any = self.exprs.or(cases.iter().map(|&(_, counts)| counts));
        let has_none = self.exprs.not(has_any);
        self.raise(has_none, span, |this| Phrase::new(format!("`{}` ranges over nothing", this.text(span))));
        Ok(self.extreme(quantifier == Quantifier::Min, &cases))
    }

    /// Lowers the body of `min` or `max` for all values of its binders together, since a later binder may have none for
    /// some values of an earlier one.
    fn for_all_binders(&mut self, binder: &Iteration, body: &Expr) -> Lowered<Cases<ExprId>> {
        let Some((next, innermost)) = body.as_further_binder() else {
            return self.for_each(binder, |this| this.term(body));
        };
        let nested = self.for_each(binder, |this| crate::stack::grow(|| this.for_all_binders(next, innermost)))?;
        let cases = nested
            .into_iter()
            .flat_map(|(inner, outer_counts)| inner.into_iter().map(move |case| (case, outer_counts)));
        Ok(cases.map(|((term, counts), outer_counts)| (term, self.exprs.and([outer_counts, counts]))).collect())
    }

    /// Builds the least or the greatest of the terms whose conditions hold. It is arbitrary where none does.
    pub(super) fn extreme(&mut self, is_min: bool, cases: &[(ExprId, ExprId)]) -> ExprId {
        // A term that does not count is replaced by a bound on all of them, which cannot change the result.
        let bounds = cases.iter().map(|&(term, _)| self.exprs.bounds(term));
        let neutral = if is_min { bounds.map(|it| it.high).max() } else { bounds.map(|it| it.low).min() };
        let Some(neutral) = neutral.map(|bound| self.exprs.constant(bound)) else { return ExprId::ZERO };
        let terms = Vec::from_iter(cases.iter().map(|&(term, counts)| self.exprs.ite(counts, term, neutral)));
        if is_min { self.exprs.min(&terms) } else { self.exprs.max(&terms) }
    }

    /// Lowers a conjunction or disjunction with short-circuit semantics: an operand can raise a fault only if those
    /// before it have not decided the result.
    fn junction(&mut self, is_and: bool, operands: &[Operand]) -> Lowered<ExprId> {
        let mut values = Vec::new();
        let mut operand_faults = Vec::new();
        for operand in operands {
            let (value, fault) = self.capture_faults(|this| {
                this.for_operand(operand, |this, counts| {
                    this.term_if(counts, operand.expr).map(|value| this.counted(is_and, counts, value))
                })
            })?;
            let continues = if is_and { value } else { self.exprs.not(value) };
            values.push(value);
            operand_faults.push((continues, fault));
            if continues == ExprId::FALSE {
                break;
            }
        }
        self.raise_short_circuit(&operand_faults);
        Ok(if is_and { self.exprs.and(values) } else { self.exprs.or(values) })
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr, span: Span) -> Lowered<Symbolic> {
        if operator == Operator::Implies {
            let condition = self.term(left)?;
            let right = self.term_if(condition, right)?;
            return Ok(Symbolic::Scalar(self.exprs.implies(condition, right)));
        }
        if matches!(operator, Operator::Eq | Operator::Ne) {
            let left = self.value(left)?;
            let right = self.value(right)?;
            self.check_same_shape(&left, &right, span)?;
            let is_same = self.equal(&left, &right);
            return Ok(Symbolic::Scalar(if operator == Operator::Eq { is_same } else { self.exprs.not(is_same) }));
        }
        let ty = left.ty.present();
        let left = self.present(left)?;
        let right = self.present(right)?;
        match ty {
            Type::Set(_) => Ok(self.set_operation(operator, &left, &right)),
            Type::List(_) => self.joined(&left, &right, span),
            _ => Ok(Symbolic::Scalar(self.arithmetic(operator, left.term(), right.term(), span))),
        }
    }

    fn arithmetic(&mut self, operator: Operator, left: ExprId, right: ExprId, span: Span) -> ExprId {
        if matches!(operator, Operator::Div | Operator::Mod) {
            let by_zero = self.exprs.eq_constant(right, 0);
            self.raise(by_zero, span, |_| Phrase::new("a value is divided by zero"));
        }
        let exprs = &mut self.exprs;
        match operator {
            Operator::Iff => exprs.eq(left, right),
            Operator::Lt => exprs.lt(left, right),
            Operator::Le => exprs.le(left, right),
            Operator::Gt => exprs.lt(right, left),
            Operator::Ge => exprs.le(right, left),
            Operator::Add => exprs.sum([left, right]),
            Operator::Sub => {
                let negated = exprs.neg(right);
                exprs.sum([left, negated])
            }
            Operator::Mul => exprs.mul(left, right),
            Operator::Div => exprs.div(left, right),
            Operator::Mod => exprs.modulo(left, right),
            Operator::Implies | Operator::Eq | Operator::Ne => unreachable!("these do not take two terms"),
        }
    }
}
