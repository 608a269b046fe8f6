//! Rules states out by the state equation of Petri nets, which implies every linear invariant.
//!
//! If each step changes a variable by a constant, then its value is its initial one plus those constants, each times
//! the number of times that its step was taken. A condition that no such numbers can meet is never true.

mod question;
mod simplex;
#[cfg(test)]
mod tests;

use indexmap::IndexSet;

use self::question::Question;
use self::simplex::{Bounds, Column, Simplex, TOO_WIDE};
use super::{Meter, Probe, Tuning};
use crate::budget::{Budget, Stop};
use crate::engine::{Findings, Method};
use crate::model::{Answer, Claim, Clause, Command, ExprId, Goal, Model, VarId};

/// Decides the safety claims whose violations, or witnesses, the state equation rules out.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Findings {
    let meter = Meter::new(budget, Tuning::default(), &|_| Ok(()));
    let equation = StateEquation::new(model, &meter);
    let answer = |claim: &&Claim| {
        let answer = equation.as_ref().map_err(Stop::clone)?.answer(claim)?;
        answer.ok_or(Stop::Beyond("the state equation does not decide it"))
    };
    Findings::new(Method::Sat, None, claims.iter().map(answer).collect())
}

/// The equations of one model.
pub(super) struct StateEquation<'a> {
    model: &'a Model,
    meter: &'a Meter<'a>,
    simplex: Simplex,
    /// The unknown of each variable that has one initial value, and changes only by constants.
    variables: Vec<Option<Column>>,
}

impl<'a> StateEquation<'a> {
    pub fn new(model: &'a Model, meter: &'a Meter<'a>) -> Result<Self, Stop> {
        let mut starts = vec![None; model.variables.len()];
        model.initial.updates.iter().for_each(|&(var, value)| starts[var] = model.exprs.as_constant(value));
        let mut probe = Probe::new(model, meter);
        let mut all_effects = Vec::new();
        for command in model.steps.iter().map(|step| &step.command) {
            if command.updates.iter().any(|&(var, _)| starts[var].is_some()) {
                let effects = probe.effects(command)?;
                effects.iter().filter(|(_, amount)| amount.is_none()).for_each(|&(var, _)| starts[var] = None);
                all_effects.push(effects);
            }
        }
        // Steps that change these variables alike share one count.
        let tracked = |(var, amount): (VarId, Option<i64>)| starts[var].and(amount).map(|amount| (var, amount));
        let changes = all_effects.into_iter().map(|effects| Vec::from_iter(effects.into_iter().filter_map(tracked)));
        let mut simplex = Simplex::default();
        let one = simplex.free(1, Bounds { low: Some(1), high: Some(1) });
        let mut sums =
            Vec::from_iter(starts.iter().map(|start| Vec::from_iter(start.map(|start| (one, start.into())))));
        for change in IndexSet::<Vec<(VarId, i64)>>::from_iter(changes) {
            let count = simplex.free(0, Bounds { low: Some(0), high: None });
            change.into_iter().for_each(|(var, amount)| sums[var].push((count, amount.into())));
        }
        let mut variables = Vec::new();
        for (sum, variable) in sums.iter().zip(&model.variables) {
            let bounds = Bounds { low: Some(variable.domain.low.into()), high: Some(variable.domain.high.into()) };
            variables.push((!sum.is_empty()).then(|| simplex.sum(sum, bounds)).transpose()?);
            meter.charge(sum.len() as u64)?;
        }
        Ok(StateEquation { model, meter, simplex, variables })
    }

    /// Returns true only if no reachable state gives all the conditions their truth values.
    pub fn excludes(&self, conditions: &[(ExprId, bool)]) -> Result<bool, Stop> {
        if self.variables.iter().all(Option::is_none) {
            return Ok(false);
        }
        self.meter.charge(self.simplex.size() as u64)?;
        let question = Question::new(&self.model.exprs, self.simplex.clone(), &self.variables, self.meter);
        match self.meter.within(self.meter.tuning.linear_question, || question.may_hold(conditions)) {
            Err(TOO_WIDE) => Ok(false),
            may_hold => Ok(may_hold? == Some(false)),
        }
    }

    /// Returns the claim's answer, if that is that no state decides it.
    pub fn answer(&self, claim: &Claim) -> Result<Option<Answer>, Stop> {
        let holds = match claim.goal {
            Goal::Invariant(condition) => self.excludes(&[(condition, false)])?.then_some(true),
            Goal::Reachable(condition) => self.excludes(&[(condition, true)])?.then_some(false),
            Goal::NoFault => self.excludes_faults()?.then_some(true),
            _ => None,
        };
        Ok(holds.map(Answer::bare))
    }

    /// Returns true only if no step and no fault check can be a fault.
    fn excludes_faults(&self) -> Result<bool, Stop> {
        let in_checks = self.model.fault_checks.iter().map(|check| vec![(check.condition, true)]);
        for fault in in_checks.chain(self.model.steps.iter().flat_map(|step| faults(&step.command))) {
            if !self.excludes(&fault)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Returns the conditions of each of a command's faults: that it is met, and that the guards before it are passed.
fn faults(command: &Command) -> impl Iterator<Item = Vec<(ExprId, bool)>> {
    let mut passed = Vec::new();
    command.clauses.iter().filter_map(move |clause| match *clause {
        Clause::Require(guard) => {
            passed.push((guard, true));
            None
        }
        Clause::Forbid(condition) => Some([&passed[..], &[(condition, true)]].concat()),
        Clause::Choose(_) => None,
    })
}
