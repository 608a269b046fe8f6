//! The left sides of a claim's implications, and the probes that tell whether each is ever true.

use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::Lowerer;
use crate::formats::orch::syntax::ast::{Operator, Quantifier};
use crate::formats::orch::typing::tree::{Expr, ExprKind, Meaning};
use crate::model::{Ctl, Formula, Goal, Ltl, Shape};
use crate::source::Span;

/// In which states a part of a claim is claimed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Reach {
    #[default]
    Initial,
    /// Under a temporal operator other than `AG` and `always`.
    Some,
    All,
}

#[derive(Default)]
struct Premise {
    /// One for each element.
    lefts: Vec<Arc<Formula>>,
    /// Some elements were not taken apart.
    is_partial: bool,
}

#[derive(Default)]
pub struct Premises {
    found: IndexMap<(Span, Reach), Premise>,
    skipped: HashSet<Span>,
}

impl Premises {
    pub fn add(&mut self, span: Span, reach: Reach, left: &Arc<Formula>) {
        self.found.entry((span, reach)).or_default().lefts.push(left.clone());
    }
}

impl Lowerer<'_> {
    /// Marks the implications in a condition that is too large to take apart.
    pub(super) fn skip_premises(&self, expr: &Expr, premises: &mut Premises) {
        let mut open = vec![expr];
        while let Some(expr) = open.pop() {
            if !premises.skipped.insert(expr.span) {
                continue;
            }
            match &expr.kind {
                ExprKind::Not(inner) | ExprKind::Quantified(Quantifier::All | Quantifier::Some, _, inner) => {
                    open.push(inner)
                }
                ExprKind::And(parts) | ExprKind::Or(parts) => open.extend(parts),
                ExprKind::Binary(Operator::Iff, left, right) => open.extend([&**left, right]),
                ExprKind::Binary(Operator::Implies, left, right) => {
                    premises.found.entry((left.span, Reach::All)).or_default().is_partial = true;
                    open.extend([&**left, right]);
                }
                ExprKind::Use(place) => {
                    if let Meaning::Def { body, .. } = &self.declaration(place.declaration).meaning {
                        open.push(body);
                    }
                }
                _ => {}
            }
        }
    }

    /// Each with its place, and its note if it has one.
    pub(super) fn premise_probes(&mut self, premises: Premises, goal: &Goal) -> Vec<(Span, Option<String>, Goal)> {
        let probe = |((span, reach), Premise { lefts, is_partial })| {
            let left = self.text(span);
            if reach == Reach::Initial {
                let always = if matches!(goal, Goal::Ltl(_)) { "always" } else { "AG" };
                let note =
                    format!("`{left}` is false at the start, and without `{always} (…)` no other state is checked");
                return (span, Some(note), Goal::Ctl(none_of(lefts)));
            }
            let note = format!("`{left}` is never true, so what it implies is never checked");
            (span, (!is_partial).then_some(note), self.never(lefts, goal))
        };
        premises.found.into_iter().map(probe).collect()
    }

    /// The goal that none of these is ever true where `goal` looks.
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
