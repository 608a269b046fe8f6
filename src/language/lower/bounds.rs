//! Lowers the cuts of `bounded var`, and keeps claims from holding only because bounds or a stopped clock leave no path.

use std::sync::Arc;

use super::claims::Subject;
use super::enabling::Outcomes;
use super::showing::SQUARE;
use super::{Lowered, Lowerer};
use crate::language::typing::tree::{Declaration, System, VarRole};
use crate::model::{Claim, Command, ExprId, Goal, weakening};
use crate::source::Span;

impl Lowerer<'_> {
    /// Ends the current path where `is_past_bound` holds. Unlike a blocked path, it then counts as enabled.
    pub(super) fn cut(&mut self, is_past_bound: ExprId) {
        self.flush_faults();
        let position = self.draft.clauses.len();
        let is_within = self.exprs.not(is_past_bound);
        self.require(is_within);
        self.draft.cuts.extend((position < self.draft.clauses.len()).then_some(position));
    }

    /// Returns the condition that one of these clauses cuts a branch of the command.
    pub(super) fn is_cut(&mut self, command: &Command, cuts: &[usize], span: Span) -> Lowered<ExprId> {
        let happens = self.some_branch(command, Outcomes { cuts, ..Outcomes::moves_where(ExprId::FALSE) }, span)?;
        self.in_current_store(happens, span)
    }

    /// Returns the condition that a command has a transition.
    pub(super) fn can_move(&mut self, command: &Command, span: Span) -> Lowered<ExprId> {
        let can_move = self.some_branch(command, Outcomes::moves_where(ExprId::TRUE), span)?;
        self.in_current_store(can_move, span)
    }

    /// Words what the verdicts of a system with bounded variables leave out.
    pub(super) fn bounds_proviso(&self, system: &System) -> Option<String> {
        let declarations = system.declarations.iter().map(|&id| self.declaration(id));
        let name = |variable: &Declaration| {
            let own = self.member_name(variable.machine, &variable.name.text, &variable.binders, &[], SQUARE);
            format!("`{}{}`", self.common_prefix(variable.instance), self.filled(&own))
        };
        let names = Vec::from_iter(declarations.filter(|it| it.role() == Some(VarRole::Bounded)).map(name));
        (!names.is_empty()).then(|| format!("within the bounds of {}", names.join(", ")))
    }

    /// Builds the check that actions can always lead away from a bound at which a fair step is cut.
    pub(super) fn lasting_bound_check(&mut self, subject: &Subject) -> Option<Claim> {
        let target = self.exprs.not(subject.fairness.is_at_bound?);
        let goal = Goal::Recoverable { target, using: self.steps_despite(&[], subject.steps) };
        let note =
            "actions can stay at a bound for good, and claims about paths say nothing of the runs that do".to_owned();
        Some(Claim { expect_failure: true, ..subject.vacuity_check(note, None, subject.system.name.span, goal) })
    }

    /// Where a bound or a stopped clock can leave a state with no fair path, this frees a safety claim from fairness, and
    /// returns for any other claim about paths the checks that overrule a pass.
    pub(super) fn guard_against_lost_paths(&mut self, claim: &mut Claim, subject: &Subject) -> Vec<Claim> {
        let has_bound = subject.fairness.is_at_bound.is_some();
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
        checks.extend(self.stopped_clock_check(Some(claim), subject));
        checks
    }
}
