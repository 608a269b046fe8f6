//! Vacuity detection by antecedent failure (Beatty and Bryant, 1994): collects the left sides of a claim's
//! implications and the binders of its `all`s, and builds the checks that tell whether each is ever true.

use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::Lowerer;
use crate::language::syntax::ast::{Operator, Quantifier};
use crate::language::typing::tree::{DeclarationKind, Expr, ExprKind};
use crate::model::{Ctl, Formula, Goal, Ltl, Shape};
use crate::source::Span;

/// Says in which states a subformula of a claim is evaluated.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Coverage {
    /// In the initial states only: it is under no temporal operator.
    #[default]
    Initial,
    /// In some states: it is only under temporal operators other than `AG` and `always`.
    Some,
    /// In all reachable states: it is in an invariant, or under `AG` or `always`.
    All,
}

/// The left side of one implication in the source.
#[derive(Default)]
struct Antecedent {
    /// Its instances: one for each value of the quantifiers and parameters around it.
    instances: Vec<Arc<Formula>>,
    /// Whether some instances were skipped, so that it cannot be shown never to be true.
    is_partial: bool,
}

/// The antecedents that have been found in one claim.
#[derive(Default)]
pub struct Antecedents {
    found: IndexMap<(Span, Coverage), Antecedent>,
    /// The expressions that have already been searched for implications to mark as partial.
    skipped: HashSet<Span>,
}

impl Antecedents {
    /// Records one instance of the antecedent that is written at `span`.
    pub fn add(&mut self, span: Span, coverage: Coverage, left: &Arc<Formula>) {
        self.found.entry((span, coverage)).or_default().instances.push(left.clone());
    }
}

impl Lowerer<'_> {
    /// Marks every antecedent in `expr` as partial, because `expr` is too large to be decomposed.
    pub(super) fn skip_antecedents(&self, expr: &Expr, antecedents: &mut Antecedents) {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            if !antecedents.skipped.insert(expr.span) {
                continue;
            }
            match &expr.kind {
                ExprKind::Not(inner) | ExprKind::Quantified(Quantifier::Some, _, inner) => pending.push(inner),
                ExprKind::Quantified(Quantifier::All, binder, inner) => {
                    if binder.may_be_empty() {
                        antecedents.found.entry((binder.span, Coverage::All)).or_default().is_partial = true;
                    }
                    pending.push(inner);
                }
                ExprKind::And(parts) | ExprKind::Or(parts) => pending.extend(parts),
                ExprKind::Binary(Operator::Iff, left, right) => pending.extend([&**left, right]),
                ExprKind::Binary(Operator::Implies, left, right) => {
                    antecedents.found.entry((left.span, Coverage::All)).or_default().is_partial = true;
                    pending.extend([&**left, right]);
                }
                ExprKind::Use(place) => {
                    if let DeclarationKind::Def { body, .. } = &self.declaration(place.declaration).kind {
                        pending.push(body);
                    }
                }
                _ => {}
            }
        }
    }

    /// Returns the span, note and goal of a vacuity check for each antecedent. A partial one has no note.
    pub(super) fn antecedent_checks(
        &mut self,
        antecedents: Antecedents,
        goal: &Goal,
    ) -> Vec<(Span, Option<String>, Goal)> {
        let vacuity_check = |((span, coverage), Antecedent { instances, is_partial })| {
            let left = self.text(span);
            if coverage == Coverage::Initial {
                let always = if matches!(goal, Goal::Ltl(_)) { "always" } else { "AG" };
                let note =
                    format!("`{left}` is false at the start, and without `{always} (…)` no other state is checked");
                return (span, Some(note), Goal::Ctl(none_of(instances)));
            }
            let note = format!("`{left}` is never true, so what it implies is never checked");
            (span, (!is_partial).then_some(note), self.never(instances, goal))
        };
        antecedents.found.into_iter().map(vacuity_check).collect()
    }

    /// Builds the goal that none of the formulas is ever true in the states or steps that `goal` examines.
    fn never(&mut self, formulas: Vec<Arc<Formula>>, goal: &Goal) -> Goal {
        if let Some(conditions) = formulas.iter().map(|formula| formula.state).collect::<Option<Vec<_>>>() {
            let some = self.exprs.or(conditions);
            let condition = self.exprs.not(some);
            return match goal {
                Goal::StepInvariant { steps, .. } => Goal::StepInvariant { steps: steps.clone(), condition },
                _ => Goal::Invariant(condition),
            };
        }
        match goal {
            Goal::Ltl(_) => Goal::Ltl(Formula::unworded(None, Shape::Ltl(Ltl::Always, vec![none_of(formulas)]))),
            _ => Goal::Ctl(Formula::unworded(None, Shape::Ctl(Ctl::AG, vec![none_of(formulas)]))),
        }
    }
}

fn none_of(formulas: Vec<Arc<Formula>>) -> Arc<Formula> {
    Formula::unworded(None, Shape::Not(Formula::unworded(None, Shape::Or(formulas))))
}
