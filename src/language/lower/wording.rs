//! Lowers the conditions of claims to formulas that keep the structure and text of their source, so that a
//! counterexample can be explained subformula by subformula.

use std::sync::Arc;

use hashbrown::HashMap;

use super::antecedents::{Antecedents, Coverage};
use super::binders::Operand;
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::{Operator, Temporal};
use crate::language::typing::tree::{DeclarationKind, Expr, ExprKind, Iteration, Place};
use crate::model::{Ctl, ExprId, FaultCheck, Formula, Ltl, Phrase, Scope, Shape};
use crate::source::Span;

/// Past this many nested definitions, a condition is explained as a whole. Its meaning is not affected.
const MAX_UNFOLDING_DEPTH: usize = 12;
/// Once explaining a claim has cost this many terms, its remaining conditions are explained as a whole.
const MAX_EXPLANATION_TERMS: usize = 500_000;

/// The state of the translation of one claim into a formula.
#[derive(Default)]
pub struct Wording {
    pub antecedents: Antecedents,
    /// The states in which the current subformula is evaluated.
    coverage: Coverage,
    /// The text of each subformula, which all of its instances share.
    texts: HashMap<Span, Arc<str>>,
    /// How many definitions are being unfolded, one inside another.
    unfolding_depth: usize,
    /// The terms that explanations have cost so far.
    spent: usize,
}

impl Wording {
    /// Starts a claim that is evaluated in every reachable state if `everywhere`, and otherwise in the initial states.
    pub fn new(everywhere: bool) -> Self {
        Wording { coverage: if everywhere { Coverage::All } else { Coverage::Initial }, ..Wording::default() }
    }

    /// Records the condition under which the binder of an `all` takes one value, if the `all` may hold only because it
    /// takes none.
    fn add_binder(&mut self, binder: &Iteration, body: &Expr, condition: &Arc<Formula>) {
        let may_lack_always = self.coverage == Coverage::Initial && body.is_temporal();
        if binder.may_be_empty() && (self.coverage == Coverage::All || may_lack_always) {
            self.antecedents.add(binder.span, self.coverage, condition);
        }
    }
}

impl Lowerer<'_> {
    /// Lowers a condition to a formula. `bindings` tell the reader which instance it is, as in `p = 1`.
    ///
    /// The faults of what is evaluated in the current state are raised. Those under a temporal operator become checks
    /// on all reachable states.
    pub(super) fn formula(
        &mut self,
        expr: &Expr,
        bindings: Vec<Phrase>,
        wording: &mut Wording,
    ) -> Lowered<Arc<Formula>> {
        let text = self.shared_text(expr.span, wording);
        let (state, shape) = if expr.is_temporal() {
            (None, crate::stack::grow(|| self.shape(expr, wording))?)
        } else {
            (Some(self.term(expr)?), self.explanation(expr, wording))
        };
        Ok(Arc::new(Formula { text, bindings, state, shape }))
    }

    /// Decomposes a state predicate that has already been lowered, only in order to explain it. This work is not
    /// charged to the spec, raises no fault, and cannot cause an error.
    fn explanation(&mut self, expr: &Expr, wording: &mut Wording) -> Shape {
        let terms = self.terms;
        let raised = self.raised.len();
        let shape = (wording.spent < MAX_EXPLANATION_TERMS)
            .then(|| crate::stack::grow(|| self.shape(expr, wording)).ok())
            .flatten();
        wording.spent += std::mem::replace(&mut self.terms, terms) - terms;
        if shape.is_none() {
            self.leave_whole(expr, wording);
        }
        self.raised.truncate(raised);
        shape.unwrap_or(Shape::Atom(Vec::new()))
    }

    /// Records that `expr` is not decomposed, so that the antecedents in it are not wrongly reported as never true.
    fn leave_whole(&self, expr: &Expr, wording: &mut Wording) {
        if wording.coverage == Coverage::All {
            self.skip_antecedents(expr, &mut wording.antecedents);
        }
    }

    /// Lowers the top operator of a condition, with a formula for each of its operands.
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
                let may_lack_always =
                    wording.coverage == Coverage::Initial && left.state.is_some() && right.is_temporal();
                if wording.coverage == Coverage::All || may_lack_always {
                    wording.antecedents.add(left_side.span, wording.coverage, &left);
                }
                let right = match left.state.unwrap_or(ExprId::TRUE) {
                    ExprId::FALSE => Formula::constant(true),
                    condition => self.only_if(condition, |this| this.formula(right, Vec::new(), wording))?,
                };
                Shape::Implies(left, right)
            }
            ExprKind::Temporal(operator, operands) => self.temporal(*operator, operands, wording)?,
            ExprKind::Use(place) => match self.unfold_definition(place, wording)? {
                Some(body) => Shape::And(vec![body]),
                None => Shape::Atom(self.readings(expr)?),
            },
            _ => Shape::Atom(self.readings(expr)?),
        })
    }

    /// Lowers the operands of the conjunction or disjunction `whole`, with short-circuit semantics for their faults.
    fn parts(
        &mut self,
        whole: &Expr,
        is_and: bool,
        operands: &[Operand],
        wording: &mut Wording,
    ) -> Lowered<Vec<Arc<Formula>>> {
        let mut parts = Vec::new();
        let mut operand_faults = Vec::new();
        if is_and && let ExprKind::Quantified(_, binder, body) = &whole.kind {
            // The binder may have no value at all, and is then never true either.
            wording.add_binder(binder, body, &Formula::constant(false));
        }
        for operand in operands {
            let (part, fault) = self.capture_faults(|this| {
                this.for_operand(operand, |this, counts| this.part(operand, is_and, counts, wording))
            })?;
            let Some(part) = part else {
                operand_faults.push((ExprId::TRUE, fault));
                continue;
            };
            let continues = part.state.map_or(ExprId::TRUE, |value| if is_and { value } else { self.exprs.not(value) });
            parts.push(part);
            operand_faults.push((continues, fault));
            if continues == ExprId::FALSE {
                break;
            }
        }
        self.raise_short_circuit(&operand_faults);
        Ok(parts)
    }

    /// Lowers one operand, which counts only where `counts` holds. Returns `None` if it never does.
    fn part(
        &mut self,
        operand: &Operand,
        is_and: bool,
        counts: ExprId,
        wording: &mut Wording,
    ) -> Lowered<Option<Arc<Formula>>> {
        let Some((binder, value, _)) = &operand.element else {
            return self.formula(operand.expr, Vec::new(), wording).map(Some);
        };
        if counts == ExprId::FALSE {
            return Ok(None);
        }
        let bindings = vec![self.binding(&binder.name, value, &binder.ty)];
        let text = self.shared_text(binder.span, wording);
        let filter =
            Arc::new(Formula { text, bindings: Vec::new(), state: Some(counts), shape: Shape::Atom(Vec::new()) });
        if is_and {
            wording.add_binder(binder, operand.expr, &filter);
        }
        if counts == ExprId::TRUE {
            return self.formula(operand.expr, bindings, wording).map(Some);
        }
        let body = self.only_if(counts, |this| this.formula(operand.expr, Vec::new(), wording))?;
        let state = body.state.map(|body| self.counted(is_and, counts, body));
        let shape = if is_and { Shape::Implies(filter, body) } else { Shape::And(vec![filter, body]) };
        let text = self.shared_text(binder.span.to(operand.expr.span), wording);
        Ok(Some(Arc::new(Formula { text, bindings, state, shape })))
    }

    /// Returns the source at `span`, which all instances of a subformula share.
    fn shared_text(&self, span: Span, wording: &mut Wording) -> Arc<str> {
        wording.texts.entry(span).or_insert_with(|| self.text(span).into()).clone()
    }

    /// Lowers a temporal operator. Its operands may be evaluated in any reachable state, so their faults are checked in
    /// all of them.
    fn temporal(&mut self, operator: Temporal, operands: &[Expr], wording: &mut Wording) -> Lowered<Shape> {
        let outer_coverage = wording.coverage;
        let is_always = matches!(operator, Temporal::Ctl(Ctl::AG) | Temporal::Ltl(Ltl::Always));
        wording.coverage = if is_always || outer_coverage == Coverage::All { Coverage::All } else { Coverage::Some };
        let (operands, fault) = self.capture_faults(|this| {
            operands.iter().map(|operand| this.formula(operand, Vec::new(), wording)).collect()
        })?;
        wording.coverage = outer_coverage;
        self.add_fault_check(fault, Scope::Reachable);
        Ok(match operator {
            Temporal::Ctl(operator) => Shape::Ctl(operator, operands),
            Temporal::Ltl(operator) => Shape::Ltl(operator, operands),
        })
    }

    /// Makes `in_range` fail if the fault condition holds anywhere in `scope`.
    pub(super) fn add_fault_check(&mut self, fault: ExprId, scope: Scope) {
        if fault != ExprId::FALSE {
            self.fault_checks.push(FaultCheck { scope, condition: fault });
        }
    }

    /// Unfolds a use of a definition to the formula of its body. Returns `None` if `place` is not a definition, is
    /// nested too deeply, or is in an instance that depends on the state.
    fn unfold_definition(&mut self, place: &Place, wording: &mut Wording) -> Lowered<Option<Arc<Formula>>> {
        let declaration = self.declaration(place.declaration);
        let DeclarationKind::Def { body, .. } = &declaration.kind else { return Ok(None) };
        let accesses = if wording.unfolding_depth < MAX_UNFOLDING_DEPTH { self.accesses(place)? } else { Vec::new() };
        let Ok([access]) = <[_; 1]>::try_from(accesses) else {
            self.leave_whole(body, wording);
            return Ok(None);
        };
        let named = declaration.binders.iter().zip(&access.indices).filter(|(binder, _)| !binder.name.is_empty());
        let bindings = named.map(|(binder, value)| self.binding(&binder.name, value, &binder.domain.ty)).collect();
        wording.unfolding_depth += 1;
        let body = self.inside(access.instance, access.indices, |this| this.formula(body, bindings, wording));
        wording.unfolding_depth -= 1;
        body.map(Some)
    }
}
