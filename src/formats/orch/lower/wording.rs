//! Claims' conditions as formulas that keep the shape of their text.

use std::sync::Arc;

use hashbrown::HashMap;

use super::expr::Operands;
use super::premises::{Premises, Reach};
use super::{Lowered, Lowerer};
use crate::formats::orch::syntax::ast::{Operator, Temporal};
use crate::formats::orch::typing::tree::{Expr, ExprKind, Meaning, Place};
use crate::model::{Ctl, ExprId, FaultCheck, Formula, Ltl, Phrase, Scope, Shape};
use crate::source::Span;

/// Past either limit, a condition is explained as a whole. Its meaning does not depend on them.
const DEFINITIONS_OPENED: usize = 12;
const TERMS_FOR_EXPLAINING: usize = 500_000;

/// What is gathered while one claim is worded.
#[derive(Default)]
pub struct Wording {
    pub premises: Premises,
    reach: Reach,
    texts: HashMap<Span, Arc<str>>,
    opened: usize,
    spent: usize,
}

impl Wording {
    pub fn new(everywhere: bool) -> Self {
        Wording { reach: if everywhere { Reach::All } else { Reach::Initial }, ..Wording::default() }
    }
}

impl Lowerer<'_> {
    /// Raises the faults of what is evaluated in the state at hand. Those under a temporal operator become checks.
    pub(super) fn formula(
        &mut self,
        expr: &Expr,
        bindings: Vec<Phrase>,
        wording: &mut Wording,
    ) -> Lowered<Arc<Formula>> {
        let text = wording.texts.entry(expr.span).or_insert_with(|| self.text(expr.span).into()).clone();
        let (state, shape) = if expr.is_temporal() {
            (None, crate::stack::grow(|| self.shape(expr, wording))?)
        } else {
            (Some(self.value(expr)?), self.explanation(expr, wording))
        };
        Ok(Arc::new(Formula { text, bindings, state, shape }))
    }

    /// The shape of a condition whose meaning is known already. It is not charged to the spec, and cannot fail it.
    fn explanation(&mut self, expr: &Expr, wording: &mut Wording) -> Shape {
        let (terms, raised) = (self.terms, self.raised.len());
        let shape = (wording.spent < TERMS_FOR_EXPLAINING)
            .then(|| crate::stack::grow(|| self.shape(expr, wording)).ok())
            .flatten();
        wording.spent += std::mem::replace(&mut self.terms, terms) - terms;
        if shape.is_none() {
            self.leave_whole(expr, wording);
        }
        self.raised.truncate(raised);
        shape.unwrap_or(Shape::Atom(Vec::new()))
    }

    fn leave_whole(&self, expr: &Expr, wording: &mut Wording) {
        if wording.reach == Reach::All {
            self.skip_premises(expr, &mut wording.premises);
        }
    }

    fn shape(&mut self, expr: &Expr, wording: &mut Wording) -> Lowered<Shape> {
        if let Some((is_and, operands)) = self.junction_of(expr)? {
            let parts = self.parts(expr, is_and, &operands, wording)?;
            return Ok(if is_and { Shape::And(parts) } else { Shape::Or(parts) });
        }
        Ok(match &expr.kind {
            ExprKind::Not(inner) => Shape::Not(self.formula(inner, Vec::new(), wording)?),
            ExprKind::Binary(Operator::Iff, left, right) => {
                Shape::Iff(self.formula(left, Vec::new(), wording)?, self.formula(right, Vec::new(), wording)?)
            }
            ExprKind::Binary(Operator::Implies, left_side, right) => {
                let left = self.formula(left_side, Vec::new(), wording)?;
                // The commonest slip in temporal logic is `p -> AF q` for `AG (p -> AF q)`.
                let may_lack_always = wording.reach == Reach::Initial && left.state.is_some() && right.is_temporal();
                if wording.reach == Reach::All || may_lack_always {
                    wording.premises.add(left_side.span, wording.reach, &left);
                }
                let right = match left.state.unwrap_or(ExprId::TRUE) {
                    ExprId::FALSE => Formula::unworded(Some(ExprId::TRUE), Shape::Atom(Vec::new())),
                    condition => self.only_if(condition, |this| this.formula(right, Vec::new(), wording))?,
                };
                Shape::Implies(left, right)
            }
            ExprKind::Temporal(operator, operands) => self.temporal(*operator, operands, wording)?,
            ExprKind::Use(place) => match self.opened(place, wording)? {
                Some(body) => Shape::And(vec![body]),
                None => Shape::Atom(self.readings(expr)?),
            },
            _ => Shape::Atom(self.readings(expr)?),
        })
    }

    fn parts(
        &mut self,
        whole: &Expr,
        is_and: bool,
        operands: &Operands,
        wording: &mut Wording,
    ) -> Lowered<Vec<Arc<Formula>>> {
        let (mut parts, mut turns) = (Vec::new(), Vec::new());
        for &(operand, element) in operands {
            let mut bindings = Vec::new();
            if let (ExprKind::Quantified(_, binder, _), Some(value)) = (&whole.kind, element) {
                bindings.push(Phrase::new(format!("{} = {}", binder.name, self.sort(binder.domain.ty).value(value))));
            }
            let (part, fault) =
                self.for_operand(element, |this| this.capture(|this| this.formula(operand, bindings, wording)))?;
            let goes_on = part.state.map_or(ExprId::TRUE, |value| if is_and { value } else { self.exprs.not(value) });
            parts.push(part);
            turns.push((goes_on, fault));
            if goes_on == ExprId::FALSE {
                break;
            }
        }
        self.raise_in_turn(&turns);
        Ok(parts)
    }

    fn temporal(&mut self, operator: Temporal, operands: &[Expr], wording: &mut Wording) -> Lowered<Shape> {
        let outside = wording.reach;
        let is_always = matches!(operator, Temporal::Ctl(Ctl::AG) | Temporal::Ltl(Ltl::Always));
        wording.reach = if is_always || outside == Reach::All { Reach::All } else { Reach::Some };
        let (operands, fault) =
            self.capture(|this| operands.iter().map(|operand| this.formula(operand, Vec::new(), wording)).collect())?;
        wording.reach = outside;
        self.check_for(fault, Scope::Reachable);
        Ok(match operator {
            Temporal::Ctl(operator) => Shape::Ctl(operator, operands),
            Temporal::Ltl(operator) => Shape::Ltl(operator, operands),
        })
    }

    pub(super) fn check_for(&mut self, fault: ExprId, scope: Scope) {
        if fault != ExprId::FALSE {
            self.fault_checks.push(FaultCheck { scope, condition: fault });
        }
    }

    /// The body of a definition, with its arguments.
    fn opened(&mut self, place: &Place, wording: &mut Wording) -> Lowered<Option<Arc<Formula>>> {
        let declaration = self.declaration(place.declaration);
        let Meaning::Def { body, .. } = &declaration.meaning else { return Ok(None) };
        if wording.opened == DEFINITIONS_OPENED {
            self.leave_whole(body, wording);
            return Ok(None);
        }
        let arguments: Vec<ExprId> = self.indices(place)?.into_iter().map(|(argument, _)| argument).collect();
        let named = declaration.binders.iter().zip(&arguments).filter(|(binder, _)| !binder.name.is_empty());
        let bindings = named.map(|(binder, &value)| {
            Phrase::new(format!("{} = ", binder.name)).value(value, self.sort(binder.domain.ty))
        });
        let bindings = bindings.collect();
        wording.opened += 1;
        let body = self.with_locals(arguments, |this| this.formula(body, bindings, wording));
        wording.opened -= 1;
        body.map(Some)
    }
}
