//! Collects a system's fairness constraints: those of its actions, its `fair` groups, its clock and its assumptions.

use std::sync::Arc;

use hashbrown::HashMap;

use super::enabling::Outcomes;
use super::steps::{StepInstance, Steps};
use super::time::Clock;
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{Expr, Group, Iteration, System};
use crate::model::{Constraint, ExprId, Fairness, StepId, StepKind};
use crate::source::Span;

/// The constraints under which a system's claims are checked.
#[derive(Default)]
pub struct Fairnesses {
    pub all: Arc<Fairness>,
    /// The same, but a step that is cut at a bound is owed no turn.
    pub within_bounds: Arc<Fairness>,
    /// Only those of the steps within the bounds: nothing of the clock, and no assumption.
    pub of_steps: Fairness,
    /// Whether a step that is owed its turn can be cut at a bound.
    pub has_cut_obligation: bool,
    pub clock: Option<Clock>,
}

/// Some steps of which one has to be taken if they stay enabled, or if `is_strong`, are enabled again and again.
struct Obligation {
    is_strong: bool,
    steps: Vec<StepId>,
}

impl Lowerer<'_> {
    /// Collects the fairness constraints, and makes the events that are in a group urgent.
    pub(super) fn fairness(&mut self, system: &System, steps: &mut Steps) -> Lowered<Fairnesses> {
        let obligations = self.obligations(system, steps)?;
        let span = system.name.span;
        let mut all = Vec::new();
        let mut within_bounds = Vec::new();
        let mut has_cut_obligation = false;
        for obligation in &obligations {
            let own_cuts = Vec::from_iter(obligation.steps.iter().filter_map(|step| steps.cuts.get(step).copied()));
            let constraint = self.constraint(obligation, &[], steps, span)?;
            all.push(if own_cuts.is_empty() {
                constraint.clone()
            } else {
                self.constraint(obligation, &own_cuts, steps, span)?
            });
            within_bounds.push(constraint);
            has_cut_obligation |= !own_cuts.is_empty();
        }
        let of_steps = within_bounds.clone();
        let clock = self.clock(steps)?;
        if let Some(clock) = &clock {
            all.push(Constraint::TakenOr(steps.set_of(steps.tick), clock.is_at_rest));
            within_bounds.push(Constraint::TakenOr(steps.set_of(steps.tick), clock.is_excused));
        }
        for assumption in &system.assumptions {
            let conditions = |this: &mut Self| this.checked_in_all_states(|this| this.assumed(&assumption.part));
            let assumed = self.in_each_instance(assumption.instance, conditions)?.concat();
            all.extend(assumed.iter().copied().map(Constraint::Often));
            within_bounds.extend(assumed.into_iter().map(Constraint::Often));
        }
        let all = Arc::new(all);
        let within_bounds = if has_cut_obligation { Arc::new(within_bounds) } else { all.clone() };
        Ok(Fairnesses { all, within_bounds, of_steps, has_cut_obligation, clock })
    }

    /// Lists an obligation for each action and reaction that is in no group, and then one for each group.
    fn obligations(&mut self, system: &System, steps: &mut Steps) -> Lowered<Vec<Obligation>> {
        let mut groups = Vec::new();
        if !system.groups.is_empty() && self.errors.is_empty() {
            let ids: HashMap<&StepInstance, StepId> = steps.origins.iter().zip(0..).collect();
            for group in &system.groups {
                self.in_each_instance(group.instance, |this| this.add_groups(&group.part, &ids, &mut groups))?;
            }
        }
        let grouped = steps.set_of(groups.iter().flat_map(|group| group.steps.iter().copied()));
        let alone = |step: StepId| {
            let is_strong =
                steps.origins.get(step).is_some_and(|it| system.steps[it.action].strength == Strength::Strong);
            (steps.all[step].kind == StepKind::Urgent && !grouped[step])
                .then(|| Obligation { is_strong, steps: vec![step] })
        };
        let obligations = (0..steps.all.len()).filter_map(alone).chain(groups).collect();
        grouped.ones().for_each(|step| steps.all[step].kind = StepKind::Urgent);
        Ok(obligations)
    }

    /// Adds what a `fair` declaration stands for in the current instance: a group for each machine and each value.
    fn add_groups(
        &mut self,
        group: &Group,
        ids: &HashMap<&StepInstance, StepId>,
        groups: &mut Vec<Obligation>,
    ) -> Lowered<()> {
        let mut add = |this: &mut Self| -> Lowered<()> {
            let mut steps = Vec::new();
            for reference in &group.steps {
                steps.extend(this.constantly(|this| this.named_instances(reference))?.iter().map(|(it, _)| ids[it]));
            }
            steps.sort_unstable();
            steps.dedup();
            groups.push(Obligation { is_strong: group.is_strong, steps });
            Ok(())
        };
        for indices in self.index_tuples(&group.machine_binders)? {
            self.with_locals(indices, |this| match &group.each {
                Some(binder) => {
                    this.constant_elements(binder)?.into_iter().try_for_each(|it| this.with_value(it, &mut add))
                }
                None => add(this),
            })?;
        }
        Ok(())
    }

    /// Builds the constraint for an obligation whose steps also count as enabled where one of `cuts` holds.
    fn constraint(
        &mut self,
        obligation: &Obligation,
        cuts: &[ExprId],
        steps: &Steps,
        span: Span,
    ) -> Lowered<Constraint> {
        if let (&[only], []) = (&obligation.steps[..], cuts) {
            return Ok(if obligation.is_strong { Constraint::Strong(only) } else { Constraint::Weak(only) });
        }
        // Each such constraint has a bit for every step.
        self.spend(steps.all.len() / usize::BITS as usize, span)?;
        let mut cases = cuts.to_vec();
        for &step in &obligation.steps {
            cases.push(self.has_branch(&steps.all[step].command, Outcomes::moves_where(ExprId::TRUE), span)?);
        }
        let is_enabled = self.exprs.or(cases);
        let set = steps.set_of(obligation.steps.iter().copied());
        Ok(if obligation.is_strong {
            Constraint::TakenIf(set, is_enabled)
        } else {
            Constraint::TakenOr(set, self.exprs.not(is_enabled))
        })
    }

    /// Returns the conditions of one `assume often`. With a binder there is one for each value, which is also met where
    /// the binder does not take that value.
    fn assumed(&mut self, (each, condition): &(Option<Iteration>, Expr)) -> Lowered<Vec<ExprId>> {
        let Some(binder) = each else { return Ok(vec![self.term(condition)?]) };
        let elements = self.rigid_elements(binder)?;
        let cases = self.for_each_of(binder, elements, |this| this.term(condition))?;
        Ok(cases.into_iter().map(|(holds, counts)| self.counted(true, counts, holds)).collect())
    }
}
