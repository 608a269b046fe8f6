//! Lowers a system's claims, and adds its built-in claims and its vacuity checks.
//!
//! A vacuity check is a hidden claim. If it comes out as expected, the report gets a note that a pass may mean less
//! than it seems to, for example because an action is never taken.

use std::sync::Arc;

use super::fairness::Fairnesses;
use super::instances::ROOT;
use super::steps::Steps;
use super::store::Moment;
use super::wording::Wording;
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{self, ActionId, ClaimKind, Expr, Place, SettleTarget, System, VarRole};
use crate::model::{Claim, Constraint, ExprId, Formula, Goal, Phrase, Role, Scope, Shape, StepKind, StepSet};
use crate::source::Span;

/// Below this size, sets of steps are not worth asking the budget about.
const LARGE_SETS_BYTES: usize = 1 << 20;

/// The context that all claims of one system share.
pub struct Subject<'s> {
    pub system: &'s System,
    pub steps: &'s Steps,
    pub fairness: Fairnesses,
}

impl Subject<'_> {
    pub fn claim(&self, name: &str, span: Span, role: Role, goal: Goal) -> Claim {
        Claim::new(name, span, role, goal, self.fairness.all.clone())
    }

    /// Builds a vacuity check. `about` names the claim that its note concerns, if there is one.
    pub fn vacuity_check(&self, note: impl Into<Option<String>>, about: Option<&str>, span: Span, goal: Goal) -> Claim {
        self.claim("", span, Role::VacuityCheck { note: note.into(), about: about.map(str::to_owned) }, goal)
    }
}

impl Lowerer<'_> {
    /// Returns the model's claims in this order: the built-in ones, the user's, and the vacuity checks.
    pub(super) fn claims(&mut self, system: &System, steps: &mut Steps) -> Vec<Claim> {
        let fairness = self.recording_errors(|this| this.fairness(system, steps)).unwrap_or_default();
        let subject = Subject { system, steps, fairness };
        let mut claims = Vec::new();
        let mut vacuity_checks = Vec::new();
        if !system.is_topology() {
            claims = self.recording_errors(|this| this.built_in(&subject)).unwrap_or_default();
            vacuity_checks = self.coverage_checks(&subject);
        }
        for claim in system.claims.iter().filter(|claim| !matches!(claim.kind, ClaimKind::BuiltIn)) {
            let stated = |this: &mut Self| this.stated(claim, &subject, &mut vacuity_checks);
            claims.extend(
                self.recording_errors(|this| this.in_each_instance(claim.instance, stated)).unwrap_or_default(),
            );
        }
        // A topology needs `in_range` only if evaluating one of its claims can raise a fault.
        if system.is_topology() && !self.fault_checks.is_empty() {
            claims.insert(0, subject.claim("in_range", system.name.span, Role::Premise, Goal::NoFault));
        }
        for written in system.claims.iter().filter(|claim| matches!(claim.kind, ClaimKind::BuiltIn)) {
            let expect_failure = self.recording_errors(|this| this.expectation(written.expect.as_ref()));
            if let Some(claim) = claims.iter_mut().find(|claim| claim.name == written.name.text) {
                (claim.expect_failure, claim.span) = (expect_failure.unwrap_or(false), written.name.span);
            }
        }
        claims.extend(vacuity_checks);
        claims.extend(self.lost_move_checks(&subject));
        claims
    }

    /// Runs `work`, and has the faults of what it evaluates checked in every reachable state.
    pub(super) fn checked_in_all_states<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (result, fault) = self.capture_faults(work)?;
        self.add_fault_check(fault, Scope::Reachable);
        Ok(result)
    }

    /// Returns the name of a claim in the current instance.
    pub(super) fn claim_name(&self, claim: &tree::Claim) -> String {
        format!("{}{}", self.prefix(self.instance), claim.name.text)
    }

    /// Builds the claims that every system gets without stating them.
    fn built_in(&mut self, subject: &Subject) -> Lowered<Vec<Claim>> {
        let system = subject.system;
        let span = subject.system.name.span;
        let mut claims = vec![subject.claim("in_range", span, Role::Premise, Goal::NoFault)];
        if system.topology.is_some() {
            claims.push(subject.claim(super::calls::CALLS_ENABLED, span, Role::Premise, Goal::NoFault));
        }
        if !system.assumptions.is_empty() {
            let fairness = subject.fairness.within_bounds.clone();
            claims.push(Claim::new("assumptions_possible", span, Role::Premise, Goal::FairPathsExist, fairness));
        }
        let mut finals = Vec::new();
        for condition in &system.finals {
            let formula = |this: &mut Self| this.formula(&condition.part, Vec::new(), &mut Wording::default());
            finals.extend(self.in_each_instance(condition.instance, |this| this.checked_in_all_states(formula))?);
        }
        // A step that is cut at a bound counts as enabled.
        let cuts = subject.steps.cuts.values().copied();
        let resting = self.exprs.or(finals.iter().filter_map(|condition| condition.state).chain(cuts));
        let wording = Some(Formula::unworded(Some(resting), Shape::Or(finals)));
        claims
            .push(Claim { wording, ..subject.claim("no_deadlock", span, Role::BuiltIn, Goal::NoDeadlock { resting }) });
        Ok(claims)
    }

    /// Builds the vacuity checks for steps that are never taken, a clock that can stop, and machine states that are
    /// never reached.
    fn coverage_checks(&mut self, subject: &Subject) -> Vec<Claim> {
        let mut vacuity_checks = Vec::new();
        // Each action's check has a bit for every step, which is a lot where there are tens of thousands of both.
        let set_bytes = subject.system.steps.len() * subject.steps.all.len() / 8;
        if set_bytes > LARGE_SETS_BYTES
            && let Err(stop) = self.settings.budget.reserve(set_bytes)
        {
            self.errors.push(stop.into());
            return vacuity_checks;
        }
        for action in subject.system.steps.ids() {
            let step = &subject.system.steps[action];
            // "False holds after this step" is true exactly if the step is never taken.
            let goal = Goal::StepInvariant { steps: self.steps_of(&[action], subject.steps), condition: ExprId::FALSE };
            let kind = if step.strength == Strength::Event { "event" } else { "action" };
            vacuity_checks.push(subject.vacuity_check(
                format!("the {kind} `{}` is never taken", self.step_name(step)),
                None,
                step.name.span,
                goal,
            ));
        }
        vacuity_checks.extend(self.timeless_loop_check(subject));
        for &id in &subject.system.declarations {
            let machine = self.declaration(id);
            if machine.role() != Some(VarRole::Machine) {
                continue;
            }
            let states = self.recording_errors(|this| this.elements_in_all_instances(id)).unwrap_or_default();
            let states = Vec::from_iter(states.into_iter().map(|var| self.read(var)));
            let machine_name = self.common_name(machine.instance, None, &machine.name.text);
            for (value, name) in (0..).zip(machine.values.iter()) {
                let in_state: Vec<ExprId> = states.iter().map(|&state| self.exprs.eq_constant(state, value)).collect();
                let reached = self.exprs.or(in_state);
                let note = format!("`{machine_name}` never reaches the state `{name}`");
                vacuity_checks.push(subject.vacuity_check(
                    note,
                    None,
                    machine.name.span,
                    Goal::Invariant(self.exprs.not(reached)),
                ));
            }
        }
        vacuity_checks
    }

    /// Builds the vacuity checks for assignments that a transition overwrites. They come last, and their terms are not
    /// charged, so that they cannot push the system over its limit.
    fn lost_move_checks(&mut self, subject: &Subject) -> Vec<Claim> {
        let terms_before = self.terms;
        let mut vacuity_checks = Vec::new();
        for step in subject.system.steps.ids() {
            if !self.errors.is_empty() {
                break;
            }
            for lost in self.recording_errors(|this| this.lost_moves(step)).unwrap_or_default() {
                let never_lost = Goal::Invariant(self.exprs.not(lost.condition));
                vacuity_checks.push(Claim {
                    expect_failure: true,
                    ..subject.vacuity_check(lost.note, None, lost.span, never_lost)
                });
            }
        }
        self.terms = terms_before;
        vacuity_checks
    }

    /// Words the system's `assume often` conditions as a proviso to a verdict, if it has any.
    fn assumptions_proviso(&self, system: &System) -> Option<String> {
        let written = |(each, condition): &(Option<tree::Iteration>, Expr)| {
            let condition = self.text(condition.span);
            match each {
                Some(binder) => format!("`{condition}` for each `{}`", binder.name),
                None => format!("`{condition}`"),
            }
        };
        let assumptions: Vec<String> = system.assumptions.iter().map(|assumption| written(&assumption.part)).collect();
        (!assumptions.is_empty()).then(|| format!("assuming often {}", assumptions.join(", ")))
    }

    /// Lowers a claim that the user wrote, and adds its vacuity checks to `vacuity_checks`.
    fn stated(&mut self, claim: &tree::Claim, subject: &Subject, vacuity_checks: &mut Vec<Claim>) -> Lowered<Claim> {
        let name = &self.claim_name(claim);
        let span = claim.name.span;
        let mut wording = Wording::new(matches!(claim.kind, ClaimKind::Invariant { .. } | ClaimKind::Settles { .. }));
        // Lowers a condition to a term and to the formula that explains it. Its faults are checked in `scope`.
        let mut condition = |this: &mut Self, expr: &Expr, scope: Scope| -> Lowered<(ExprId, Option<Arc<Formula>>)> {
            let (formula, fault) = this.capture_faults(|this| this.formula(expr, Vec::new(), &mut wording))?;
            this.add_fault_check(fault, scope);
            Ok((formula.state.unwrap_or(ExprId::TRUE), Some(formula)))
        };
        let mut proviso = None;
        let mut causes = Vec::new();
        let (goal, worded) = match &claim.kind {
            ClaimKind::BuiltIn => unreachable!("built-in claims are not stated"),
            ClaimKind::Invariant { on, condition: expr } if on.is_empty() => {
                condition(self, expr, Scope::Reachable).map(|(value, worded)| (Goal::Invariant(value), worded))?
            }
            ClaimKind::Invariant { on, condition: expr } => {
                // The condition reads the state after the step, except under `before`.
                let steps = self.steps_of(on, subject.steps);
                let (condition, worded) =
                    self.at_moment(Moment::Next, |this| condition(this, expr, Scope::Moves(steps.clone())))?;
                (Goal::StepInvariant { steps, condition }, worded)
            }
            ClaimKind::Reachable(target) => {
                condition(self, target, Scope::Reachable).map(|(value, worded)| (Goal::Reachable(value), worded))?
            }
            ClaimKind::Recoverable { target, despite } => {
                let (target, worded) = condition(self, target, Scope::Reachable)?;
                (Goal::Recoverable { target, using: self.steps_despite(despite, subject.steps) }, worded)
            }
            ClaimKind::Settles { target, despite } => {
                // A counterexample is a fair path on which this constraint is met infinitely often.
                let (restless, worded) = match target {
                    SettleTarget::In(expr) => condition(self, expr, Scope::Reachable)
                        .map(|(value, worded)| (Constraint::Often(self.exprs.not(value)), worded))?,
                    SettleTarget::Unchanged { values, places } => (
                        Constraint::Changes(self.checked_in_all_states(|this| this.watched(values, places))?),
                        Some(self.watched_readings(values)?),
                    ),
                    SettleTarget::Never(named) => (Constraint::Taken(self.steps_of(named, subject.steps)), None),
                };
                proviso = self.settles_checks_and_proviso(claim, target, &restless, despite, subject, vacuity_checks);
                (Goal::Settles { using: self.steps_despite(despite, subject.steps), restless: Some(restless) }, worded)
            }
            ClaimKind::Property { formula, is_ltl } => {
                let formula = condition(self, formula, Scope::Initial)?.1.expect("a condition has a formula");
                proviso = match formula.state {
                    Some(_) => Some("in the initial states only".to_owned()),
                    None => self.assumptions_proviso(subject.system).filter(|_| formula.may_rest_on_fairness()),
                };
                (if *is_ltl { Goal::Ltl(formula) } else { Goal::Ctl(formula) }, None)
            }
            ClaimKind::Refines { target, mappings } => {
                let refinement = self.refinement(target, mappings, subject.steps, span)?;
                let on_all_steps =
                    |condition| Goal::StepInvariant { steps: subject.steps.set_where(|_| true), condition };
                let note = format!("no step changes anything in `{}`", target.name.text);
                vacuity_checks.push(subject.vacuity_check(note, Some(name), span, on_all_steps(refinement.stutters)));
                causes = refinement.causes;
                (on_all_steps(refinement.holds), None)
            }
        };
        for (span, note, goal) in self.antecedent_checks(wording.antecedents, &goal) {
            vacuity_checks.push(subject.vacuity_check(note, Some(name), span, goal));
        }
        let mut stated = Claim {
            wording: worded,
            proviso,
            causes,
            severity: claim.severity,
            expect_failure: self.expectation(claim.expect.as_ref())?,
            ..subject.claim(name, span, Role::Stated, goal)
        };
        vacuity_checks.extend(self.guard_against_lost_paths(&mut stated, subject));
        vacuity_checks.extend(self.reached_bound_checks(&stated, subject));
        Ok(stated)
    }

    /// Adds the vacuity checks of a `settles` claim, and returns the proviso that says what the claim assumes.
    fn settles_checks_and_proviso(
        &self,
        claim: &tree::Claim,
        target: &SettleTarget,
        restless: &Constraint,
        despite: &[ActionId],
        subject: &Subject,
        vacuity_checks: &mut Vec<Claim>,
    ) -> Option<String> {
        let steps = &subject.system.steps;
        let using = self.steps_despite(despite, subject.steps);
        let stops = |&step: &ActionId| subject.steps.of_action[step].iter().any(|&instance| !using[instance]);
        let name = self.claim_name(claim);
        let vacuity_check = |note: String, goal: Goal| subject.vacuity_check(note, Some(&name), claim.name.span, goal);
        let assuming = self.assumptions_proviso(subject.system);
        // Assumptions can leave no fair path at all, or can exclude just the states in which the claim fails.
        if let Some(assuming) = &assuming {
            let note = "no fair path is left once the events stop, so this speaks of no path".to_owned();
            vacuity_checks.push(vacuity_check(note, Goal::Settles { using: using.clone(), restless: None }));
            let note =
                format!("{assuming} excludes a state in which the events could stop, and there this claim fails");
            let goal = Goal::SettlesWhereExcluded { using: using.clone(), restless: restless.clone() };
            vacuity_checks.push(Claim { expect_failure: true, ..vacuity_check(note, goal) });
        }
        // `never e` holds trivially if `e` is an event that is assumed to stop, so this note is unconditional.
        if let SettleTarget::Never(named) = target {
            for step in named.iter().filter(|step| stops(step)) {
                let note = format!(
                    "`{}` is an event, and is taken to stop unless it follows `despite`",
                    self.step_name(&steps[*step])
                );
                vacuity_checks.push(vacuity_check(note, Goal::Invariant(ExprId::TRUE)));
            }
        }
        // The proviso names the events that stop, the assumptions, and what `unchanged` leaves out of a machine.
        let stopped: Vec<String> = steps.ids().filter(stops).map(|step| self.step_name(&steps[step])).collect();
        let mut provisos = Vec::from_iter((!stopped.is_empty()).then(|| {
            format!(
                "once {}",
                if subject.system.is_topology() {
                    "the other operations stop".into()
                } else {
                    format!("these events stop: {}", stopped.join(", "))
                }
            )
        }));
        provisos.extend(assuming);
        if let SettleTarget::Unchanged { places, .. } = target {
            let members = subject.system.declarations.iter().map(|&id| self.declaration(id));
            let variables = members.filter(|member| member.role().is_some());
            let has_variables = |id| variables.clone().any(|variable| variable.machine == Some(id));
            for machine in places.iter().map(|place| place.declaration).filter(|&id| has_variables(id)) {
                provisos
                    .push(format!("of the state of `{}`, not of its variables", self.declaration(machine).name.text));
            }
        }
        (!provisos.is_empty()).then(|| provisos.join("; "))
    }

    /// Builds the formula that shows the values of the expressions under `unchanged` in a counterexample.
    fn watched_readings(&mut self, values: &[Expr]) -> Lowered<Arc<Formula>> {
        let read = |this: &mut Self| {
            values.iter().map(|value| this.reading(Phrase::new(this.text(value.span)), value)).collect()
        };
        Ok(Formula::unworded(None, Shape::Atom(self.capture_faults(read)?.0)))
    }

    /// Returns the terms that `unchanged` watches: each of `values`, and every variable under each of `places`.
    fn watched(&mut self, values: &[Expr], places: &[Place]) -> Lowered<Vec<ExprId>> {
        let mut watched = Vec::new();
        for value in self.values(values)? {
            watched.extend(self.fingerprint(&value, ExprId::TRUE));
        }
        for place in places {
            // The cells themselves are simpler terms, but differ between the instances that a place may be in.
            if let [access] = &self.accesses(place)?[..] {
                watched.extend(self.read_cells(access, self.layout_at(access).width)?);
            } else {
                let value = self.value_at(place, Self::accessed_value)?;
                watched.extend(self.fingerprint(&value, ExprId::TRUE));
            }
        }
        Ok(watched)
    }

    /// Returns the instances of these actions and events that the current code can name: those inside its own instance
    /// of a module, and `tick`.
    fn steps_of(&self, named: &[ActionId], steps: &Steps) -> StepSet {
        let is_visible = |&step: &usize| {
            self.instance == ROOT
                || steps.tick == Some(step)
                || self.ancestry(steps.origins[step].instance).any(|outer| outer == self.instance)
        };
        let mut set = StepSet::with_capacity(steps.all.len());
        set.extend(named.iter().flat_map(|&action| steps.of_action[action].iter().copied()).filter(is_visible));
        set
    }

    /// Returns the steps that remain once all events but `events` have stopped.
    pub(super) fn steps_despite(&self, events: &[ActionId], steps: &Steps) -> StepSet {
        let mut set = steps.set_where(|step| step.kind != StepKind::Optional);
        set.union_with(&self.steps_of(events, steps));
        set
    }
}
