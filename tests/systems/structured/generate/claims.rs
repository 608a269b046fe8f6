//! Random claims, assumptions, and systems to refine.

use super::places::Path;
use super::{COUNTER, COUNTER_DOMAIN, Generator, KnownStep};
use crate::structured::tree::*;
use crate::structured::values::{Domain, Value};

/// A claim's name is one of these with a number.
pub const CLAIM_KINDS: [&str; 10] =
    ["safe", "after", "found", "recovers", "rests", "steady", "quiet", "possible", "ctl_response", "ltl_response"];

impl Generator {
    pub fn add_claims(&mut self, body: &mut Body, count: usize) {
        body.resting = self.chance(25).then(|| self.without_risk(|own| own.condition(1)));
        // The manual does not say whether a state in which all paths are cut or stopped makes assumptions impossible.
        if !self.has_bounds && !self.has_time && self.chance(20) {
            body.assumptions.push(self.binder_and_condition());
        }
        for number in 0..count {
            let kind = self.pick(&CLAIM_KINDS);
            body.claims.push((format!("{kind}{number}"), self.claim(kind)));
        }
    }

    fn without_risk<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let risk = std::mem::take(&mut self.risk);
        // A definition or a module's argument may have taken a risk already.
        let outer = self.visible.clone();
        self.visible.routines.retain(|_| risk == 0);
        self.visible.values.retain(|value| risk == 0 || value.name != "is_on");
        let made = make(self);
        self.visible = outer;
        self.risk = risk;
        made
    }

    /// The condition cannot go wrong, since the manual leaves open for which values `in_range` covers it.
    fn binder_and_condition(&mut self) -> (Binder, Expr) {
        self.without_risk(|own| (own.binder(1), own.condition(1)))
    }

    fn claim(&mut self, kind: &str) -> Claim {
        let known = self.visible.steps.clone();
        let steps = self.pick(&known).steps;
        let event = self.pick_where(&known, |step| step.kind == StepKind::Event).filter(|_| self.chance(40));
        let despite = event.into_iter().map(|event| event.steps).collect();
        let path = self.path(|path| path.is_value() && path.root.kind.is_some()).unwrap();
        match kind {
            "safe" => Claim::Invariant(self.goal(&known)),
            "after" => Claim::After(steps, self.change(&path)),
            "found" => Claim::Reachable(self.goal(&known)),
            "recovers" => Claim::Recoverable(self.goal(&known), despite),
            "rests" => Claim::Settles(Calm::True(self.goal(&known)), despite),
            "steady" => Claim::Settles(Calm::Unchanged(self.read(&path, 0)), despite),
            "quiet" => Claim::Settles(Calm::Never(steps), despite),
            "possible" => Claim::AlwaysPossible(self.goal(&known)),
            _ => {
                let (binder, goal) = self.binder_and_condition();
                Claim::Response { is_ltl: kind == "ltl_response", binder, goal }
            }
        }
    }

    fn goal(&mut self, known: &[KnownStep]) -> Expr {
        match self.pick_where(known, |step| !step.steps.name.ends_with(".lose")) {
            Some(step) if self.chance(12) => Expr::Enabled(step.steps.into()),
            _ => self.condition(3),
        }
    }

    /// A condition on a value before and after a step.
    fn change(&mut self, path: &Path) -> Expr {
        let value = self.read(path, 1);
        let earlier = Expr::Function("before", vec![value.clone()]);
        let change = value.binary(self.pick(&["==", "!="]), earlier);
        if self.chance(50) { change } else { change.binary("or", Expr::Function("before", vec![self.condition(2)])) }
    }

    pub fn add_refinement(&mut self, system: &mut Body) {
        let (other, mapping) = match self.rng.u8(..10) {
            0..3 if system.used.is_none() => self.near_copy(system),
            3 | 4 => self.abstraction(),
            _ => return,
        };
        system.claims.push(("refining".into(), Claim::Refines(other.into(), mapping)));
    }

    /// The same system with one step or one initial value changed, so that the verdict rests on every step.
    fn near_copy(&mut self, system: &Body) -> (Body, Vec<Expr>) {
        let mut other = Body { claims: Vec::new(), assumptions: Vec::new(), ..system.clone() };
        let step = self.rng.usize(..other.steps.len());
        match self.rng.u8(..5) {
            0 => other.steps[step].guard = Expr::Literal(Value::Bool(true)),
            1 => other.steps[step].guard = self.without_risk(|own| own.condition(1)),
            2 => other.steps[step].body.push(Statement::Require(self.without_risk(|own| own.condition(1)))),
            3 => other.steps[step]
                .body
                .push(Statement::Assign(Expr::name(COUNTER), Expr::name(COUNTER).binary("*", Expr::int(2)))),
            _ => other.variables[1].initial = self.initial(other.variables[1].kind, &other.variables[1].domain),
        }
        let mapping = other.variables.iter().map(|variable| Expr::name(&variable.name)).collect();
        (other, mapping)
    }

    /// A system that can do nearly anything, with variables that are computed from those of this one.
    fn abstraction(&mut self) -> (Body, Vec<Expr>) {
        let path = self.path(|path| path.is_value() && path.root.kind.is_some() && path.domain.count() <= 16).unwrap();
        let mapping = vec![self.fitting(&COUNTER_DOMAIN, 1), self.fitting(&path.domain, 2)];
        let (other, _) = self.at_top(|own| {
            let mut other = Body::default();
            own.add_variable(&mut other, COUNTER, VariableKind::Plain, COUNTER_DOMAIN);
            own.add_variable(&mut other, "image", VariableKind::Plain, path.domain.clone());
            other.variables.iter_mut().for_each(|variable| variable.initial = Initial::Any);
            let mut body = vec![Statement::AssignAny(Expr::name(COUNTER))];
            body.push(match path.domain {
                Domain::Array(..) => Statement::Assign(Expr::name("image"), own.fitting(&path.domain, 1)),
                _ => Statement::AssignAny(Expr::name("image")),
            });
            body.push(Statement::Require(own.condition(2)));
            let guard = own.condition(1);
            other.steps.push(Step { name: "s0".into(), kind: StepKind::Event, parameter: None, guard, body });
            own.add_step(&mut other);
            other.steps[1].kind = StepKind::Action;
            other
        });
        (other, mapping)
    }
}
