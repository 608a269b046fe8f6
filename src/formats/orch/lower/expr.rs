//! Expressions with no temporal operator.

use super::store::Moment;
use super::{Lowered, Lowerer, refuse};
use crate::formats::limits;
use crate::formats::orch::syntax::ast::{Operator, Quantifier};
use crate::formats::orch::typing::tree::{Binder, Expr, ExprKind, Meaning, Place};
use crate::model::{ExprId, Phrase};
use crate::source::{Code, Span};

/// The operands of `and`, `or`, `all` and `some`: each an expression, and perhaps the element that it is about.
pub type Operands<'e> = Vec<(&'e Expr, Option<i64>)>;

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Lowered<ExprId> {
        self.spend(1, expr.span)?;
        let value = crate::stack::grow(|| self.value_by_kind(expr))?;
        if self.exprs.take_overflow() {
            return refuse(Code::Limit, expr.span, "this value may not fit in 64 bits");
        }
        if self.exprs.depth(value) > limits::TERM_DEPTH {
            return refuse(
                Code::Limit,
                expr.span,
                format!("this takes more than {} operations in a row", limits::TERM_DEPTH),
            );
        }
        Ok(value)
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Lowered<Vec<ExprId>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn value_by_kind(&mut self, expr: &Expr) -> Lowered<ExprId> {
        if let Some((is_and, operands)) = self.junction_of(expr)? {
            return self.junction(is_and, &operands);
        }
        Ok(match &expr.kind {
            ExprKind::Value(value) => self.exprs.constant(*value),
            ExprKind::Local(slot) => self.locals[*slot],
            ExprKind::Use(place) => self.place_value(place)?,
            ExprKind::Len(place) => {
                let indices = self.indices(place)?;
                self.read_at(place.declaration, &indices, 0)
            }
            ExprKind::Enabled(operation) => self.is_enabled(operation)?,
            ExprKind::StepEnabled(step, arguments) => self.step_enabled(step, arguments, expr.span)?,
            ExprKind::Up(node) => self.is_up(node.as_ref(), expr.span)?,
            ExprKind::Faulty(node) => self.is_faulty(node.as_ref(), expr.span)?,
            ExprKind::Before(inner) => self.at_moment(Moment::Now, |this| this.value(inner))?,
            ExprKind::Not(inner) => self.value(inner).map(|inner| self.exprs.not(inner))?,
            ExprKind::Neg(inner) => self.value(inner).map(|inner| self.exprs.neg(inner))?,
            ExprKind::Abs(inner) => {
                let inner = self.value(inner)?;
                let negated = self.exprs.neg(inner);
                self.exprs.max(&[inner, negated, ExprId::FALSE])
            }
            ExprKind::Min(operands) => self.values(operands).map(|operands| self.exprs.min(&operands))?,
            ExprKind::Max(operands) => self.values(operands).map(|operands| self.exprs.max(&operands))?,
            ExprKind::Binary(Operator::Implies, left, right) => {
                let condition = self.value(left)?;
                let right = self.value_if(condition, right)?;
                self.exprs.implies(condition, right)
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(*operator, left, right, expr.span)
            }
            ExprKind::In(subject, members) => {
                let subject = self.value(subject)?;
                let cases: Vec<ExprId> =
                    self.values(members)?.into_iter().map(|member| self.exprs.eq(subject, member)).collect();
                self.exprs.or(cases)
            }
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.value(condition)?;
                let unless = self.exprs.not(condition);
                let (then, otherwise) = (self.value_if(condition, then)?, self.value_if(unless, otherwise)?);
                self.exprs.ite(condition, then, otherwise)
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                let terms = self.for_each(binder, body)?;
                match quantifier {
                    Quantifier::Min => self.exprs.min(&terms),
                    Quantifier::Max => self.exprs.max(&terms),
                    _ => self.exprs.sum(terms),
                }
            }
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Any | ExprKind::List(_) | ExprKind::Temporal(..) => {
                unreachable!("handled above, or kept out by typing")
            }
        })
    }

    /// Where `condition` is false, the value is arbitrary.
    pub(super) fn value_if(&mut self, condition: ExprId, expr: &Expr) -> Lowered<ExprId> {
        if condition == ExprId::FALSE { Ok(ExprId::FALSE) } else { self.only_if(condition, |this| this.value(expr)) }
    }

    pub(super) fn for_each(&mut self, binder: &Binder, body: &Expr) -> Lowered<Vec<ExprId>> {
        self.expanded(binder)?.values().map(|value| self.with_value(value, |this| this.value(body))).collect()
    }

    /// Whether this is a conjunction (true) or a disjunction, and of what.
    pub(super) fn junction_of<'e>(&mut self, expr: &'e Expr) -> Lowered<Option<(bool, Operands<'e>)>> {
        Ok(match &expr.kind {
            ExprKind::And(parts) | ExprKind::Or(parts) => {
                Some((matches!(expr.kind, ExprKind::And(_)), parts.iter().map(|part| (part, None)).collect()))
            }
            ExprKind::Quantified(quantifier @ (Quantifier::All | Quantifier::Some), binder, body) => {
                let operands = self.expanded(binder)?.values().map(|value| (&**body, Some(value))).collect();
                Some((*quantifier == Quantifier::All, operands))
            }
            _ => None,
        })
    }

    pub(super) fn for_operand<T>(&mut self, element: Option<i64>, work: impl FnOnce(&mut Self) -> T) -> T {
        match element {
            Some(value) => self.with_value(value, work),
            None => work(self),
        }
    }

    fn junction(&mut self, is_and: bool, operands: &Operands) -> Lowered<ExprId> {
        let (mut values, mut turns) = (Vec::new(), Vec::new());
        for &(operand, element) in operands {
            let (value, fault) = self.for_operand(element, |this| this.capture(|this| this.value(operand)))?;
            let goes_on = if is_and { value } else { self.exprs.not(value) };
            values.push(value);
            turns.push((goes_on, fault));
            if goes_on == ExprId::FALSE {
                break;
            }
        }
        self.raise_in_turn(&turns);
        Ok(if is_and { self.exprs.and(values) } else { self.exprs.or(values) })
    }

    fn binary(&mut self, operator: Operator, left: ExprId, right: ExprId, span: Span) -> ExprId {
        if matches!(operator, Operator::Div | Operator::Mod) {
            let by_zero = self.exprs.eq_constant(right, 0);
            self.raise(by_zero, span, |_| Phrase::new("a value is divided by zero"));
        }
        let exprs = &mut self.exprs;
        match operator {
            Operator::Implies => exprs.implies(left, right),
            Operator::Iff | Operator::Eq => exprs.eq(left, right),
            Operator::Ne => {
                let equal = exprs.eq(left, right);
                exprs.not(equal)
            }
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
        }
    }

    fn place_value(&mut self, place: &Place) -> Lowered<ExprId> {
        let (id, indices) = (place.declaration, self.indices(place)?);
        match &self.declaration(id).meaning {
            Meaning::Const(_) => {
                let table = self.table(id)?;
                Ok(self.pick(&indices, 0, &mut |this, position| this.exprs.constant(table[position])))
            }
            Meaning::Def { body, reads_state } => {
                let arguments: Vec<ExprId> = indices.iter().map(|&(argument, _)| argument).collect();
                let key = (id, arguments.clone(), if *reads_state { self.store.version() } else { 0 });
                let (value, fault) = match self.calls.get(&key) {
                    Some(&known) => known,
                    None => self.with_locals(arguments, |this| this.capture(|this| this.value(body)))?,
                };
                self.calls.insert(key, (value, fault));
                self.raise_if(ExprId::TRUE, fault);
                Ok(value)
            }
            _ => Ok(self.read_at(id, &indices, 0)),
        }
    }
}
