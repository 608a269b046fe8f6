//! Lowers the cuts of `bounded var`, and keeps claims from holding only because bounds or a stopped clock leave no
//! path.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Lowerer;
use super::claims::Subject;
use crate::language::typing::tree::{ActionId, Declaration, System, VarRole};
use crate::model::{Claim, ExprId, Goal, weakening};

impl Lowerer<'_> {
    /// Ends the current path where `is_past_bound` holds. Unlike a blocked path, it then counts as enabled.
    pub(super) fn cut(&mut self, is_past_bound: ExprId) {
        self.flush_faults();
        let position = self.draft.clauses.len();
        let is_within = self.exprs.not(is_past_bound);
        self.require(is_within);
        self.draft.cuts.extend((position < self.draft.clauses.len()).then_some(position));
    }

    /// Words what the verdicts of a system with bounded variables leave out.
    pub(super) fn bounds_proviso(&self, system: &System) -> Option<String> {
        let declarations = system.declarations.iter().map(|&id| self.declaration(id));
        let name = |variable: &Declaration| {
            format!("`{}`", self.common_name(variable.instance, variable.machine, &variable.name.text))
        };
        let names = Vec::from_iter(declarations.filter(|it| it.role() == Some(VarRole::Bounded)).map(name));
        (!names.is_empty()).then(|| format!("within the bounds of {}", names.join(", ")))
    }

    /// Builds a check for each step on whose runs a claim about paths would be silent, because it can pass a bound.
    pub(super) fn reached_bound_checks(&mut self, claim: &Claim, subject: &Subject) -> Vec<Claim> {
        let using = match &claim.goal {
            Goal::Settles { using, .. } => Some(using),
            Goal::Ctl(formula) | Goal::Ltl(formula) if formula.may_rest_on_fairness() => None,
            _ => return Vec::new(),
        };
        let mut cuts = IndexMap::<ActionId, Vec<ExprId>>::new();
        for (&step, &is_cut) in subject.steps.cuts.iter().filter(|(step, _)| using.is_none_or(|using| using[**step])) {
            cuts.entry(subject.steps.origins[step].action).or_default().push(is_cut);
        }
        let check = |(action, cases): (ActionId, Vec<ExprId>)| {
            let is_cut = self.exprs.or(cases);
            let step = self.step_name(&subject.system.steps[action]);
            let note = format!("`{step}` can pass a bound, and this says nothing of the runs on which it does");
            let goal = Goal::Invariant(self.exprs.not(is_cut));
            Claim { expect_failure: true, ..subject.vacuity_check(note, Some(&claim.name), claim.span, goal) }
        };
        cuts.into_iter().map(check).collect()
    }

    /// Where a bound or a stopped clock can leave a state with no fair path, this frees a safety claim from fairness,
    /// and returns for any other claim about paths the checks that overrule a pass.
    pub(super) fn guard_against_lost_paths(&mut self, claim: &mut Claim, subject: &Subject) -> Vec<Claim> {
        let has_bound = subject.fairness.has_cut_obligation;
        let overruling = |note: &str, goal: Goal| Claim {
            overrules: true,
            ..subject.vacuity_check(note.to_owned(), Some(&claim.name), claim.span, goal)
        };
        let no_fair_path =
            |using| overruling("no fair path stays within the bounds", Goal::Settles { using, restless: None });
        let mut checks = Vec::new();
        match &claim.goal {
            _ if !has_bound && subject.fairness.clock.is_none() => return checks,
            Goal::Settles { using, .. } => checks.extend(has_bound.then(|| no_fair_path(using.clone()))),
            Goal::Ctl(formula) | Goal::Ltl(formula) if weakening::ignores_fairness(formula) => {
                claim.fairness = Arc::default();
                return checks;
            }
            Goal::Ctl(formula) | Goal::Ltl(formula) if has_bound => {
                checks.push(no_fair_path(subject.steps.set_where(|_| true)));
                let logic = if matches!(claim.goal, Goal::Ltl(_)) { Goal::Ltl } else { Goal::Ctl };
                checks.extend(weakening::safety_part(formula).map(|safety| Claim {
                    expect_failure: true,
                    fairness: Arc::default(),
                    ..overruling("it holds on the fair paths, but not on the way to a bound", logic(safety))
                }));
            }
            Goal::Ctl(_) | Goal::Ltl(_) => {}
            _ => return checks,
        }
        checks.extend(self.stopped_clock_check(claim, subject));
        checks
    }
}
