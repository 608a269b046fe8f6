//! Lowers time: the step `tick`, the constraint that time goes on, and the checks for a clock that can stop.

use std::sync::Arc;

use super::claims::Subject;
use super::steps::Steps;
use super::{Lowered, Lowerer};
use crate::model::{Claim, Constraint, ExprId, Goal};
use crate::spec::limits;

/// The conditions that the progress of time depends on, in a system in which something takes no time.
pub struct Clock {
    /// Nothing that takes no time is enabled.
    pub is_calm: ExprId,
    /// That is so, and all timers have run out. Time then passes with no step.
    pub is_at_rest: ExprId,
    /// The clock is at rest, or a prompt action is cut at a bound, which holds it up for no reason that the real system
    /// has.
    pub is_excused: ExprId,
}

impl Lowerer<'_> {
    /// Advances each timer that has not run out. Blocks if something prompt is enabled, or if all timers have run out.
    pub(super) fn tick(&mut self) -> Lowered<()> {
        for is_due in self.prompt_conditions()? {
            let is_not_due = self.exprs.not(is_due);
            self.require(is_not_due);
        }
        let running = self.running_timers();
        for (var, &is_running) in self.store.timers.clone().into_iter().zip(&running) {
            let value = self.read(var);
            let advanced = self.exprs.sum([value, is_running]);
            self.store.write(var, self.exprs.clamp(advanced, self.store.variables[var].domain));
        }
        let some_runs = self.exprs.or(running);
        self.require(some_runs);
        Ok(())
    }

    /// Returns for each timer the condition that it has not run out.
    fn running_timers(&mut self) -> Vec<ExprId> {
        let timers = self.store.timers.clone();
        let is_running = |var| {
            let value = self.read(var);
            let has_run_out = self.exprs.eq_constant(value, self.store.variables[var].domain.high);
            self.exprs.not(has_run_out)
        };
        timers.into_iter().map(is_running).collect()
    }

    /// Returns for each prompt action, and for each reaction of a node, the condition that it is enabled.
    fn prompt_conditions(&mut self) -> Lowered<Vec<ExprId>> {
        let mut conditions = Vec::new();
        let steps = self.steps;
        for action in steps.ids().filter(|&action| steps[action].is_prompt) {
            let instances = self.step_instances(action, limits::INSTANCES)?.into_iter();
            let cases = instances.map(|instance| self.instance_enabled(instance, steps[action].name.span));
            let cases = cases.collect::<Lowered<Vec<ExprId>>>()?;
            conditions.push(self.exprs.or(cases));
        }
        conditions.extend(self.due_reactions());
        Ok(conditions)
    }

    /// Returns the system's clock, unless it has no timer or nothing ever holds up time.
    pub(super) fn clock(&mut self, steps: &Steps) -> Lowered<Option<Clock>> {
        let conditions = if steps.tick.is_some() { self.prompt_conditions()? } else { Vec::new() };
        let is_busy = self.exprs.or(conditions);
        if is_busy == ExprId::FALSE {
            return Ok(None);
        }
        let running = self.running_timers();
        let has_work = self.exprs.or(running.into_iter().chain([is_busy]));
        let prompt_cuts = steps.cuts.iter().filter(|(step, _)| self.steps[steps.origins[**step].action].is_prompt);
        let is_at_bound = self.exprs.or(prompt_cuts.map(|(_, &is_cut)| is_cut));
        let is_calm = self.exprs.not(is_busy);
        let is_at_rest = self.exprs.not(has_work);
        Ok(Some(Clock { is_calm, is_at_rest, is_excused: self.exprs.or([is_at_rest, is_at_bound]) }))
    }

    /// Builds the check that actions can always bring the prompt ones to an end. From a state where they cannot, no
    /// path is fair, so the check overrules a pass of the claim.
    pub(super) fn stopped_clock_check(&mut self, claim: &Claim, subject: &Subject) -> Option<Claim> {
        let clock = subject.fairness.clock.as_ref()?;
        let goal = Goal::Recoverable { target: clock.is_calm, using: self.steps_despite(&[], subject.steps) };
        let note = "the clock can stop: from a reachable state, some prompt action is always enabled".to_owned();
        let check = subject.vacuity_check(note, Some(&claim.name), claim.span, goal);
        Some(Claim { expect_failure: true, overrules: true, ..check })
    }

    /// Builds the check for a loop of actions that takes no time (a Zeno path). No claim sees such a path, though it
    /// would be fair if the system had no timer.
    pub(super) fn timeless_loop_check(&mut self, subject: &Subject) -> Option<Claim> {
        let clock = subject.fairness.clock.as_ref()?;
        let tick = subject.steps.tick?;
        let mut using = self.steps_despite(&[], subject.steps);
        using.remove(tick);
        // Nothing answers this response constraint, so the loop avoids the states in which time need not tick.
        let never_rests = Constraint::Response([clock.is_excused, ExprId::FALSE]);
        let fairness = subject.fairness.of_steps.iter().cloned().chain([never_rests]).collect();
        let note = "the clock can stop: prompt actions can go on for ever, and no claim counts such a path".to_owned();
        let check =
            subject.vacuity_check(note, None, subject.steps.all[tick].span?, Goal::Settles { using, restless: None });
        Some(Claim { expect_failure: true, fairness: Arc::new(fairness), ..check })
    }
}
