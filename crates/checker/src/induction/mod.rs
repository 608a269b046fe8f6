//! Confirms a safety verdict by induction: the claim and the certificate's lemmas hold at the start, and each step
//! keeps them. Each obligation is one question to a SAT solver, so no set of states is ever built.

mod circuit;
mod gates;
mod words;

use hashbrown::HashSet;

use self::circuit::{Circuit, Transition};
use self::gates::{Bit, FALSE, Gates, Substitution, TRUE};
use self::words::Word;
use super::solving::{Unsolved, satisfiable};
use super::{Obligation, Rejection};
use downbeat_core::budget::{Budget, Stop};
use downbeat_core::certificate::{Atom, Invariant, variable_names};
use downbeat_core::model::{Claim, Clause, ExprId, Goal, Model, Role, Scope, StepKind, StepSet};

const BAD_EVIDENCE: Stop = Stop::Beyond("an answer of the SAT solver did not pass its check");

/// Returns whether an inductive invariant alone can prove this verdict.
pub fn can_show(model: &Model, claim: &Claim, holds: bool) -> bool {
    let says_never = !claim.goal.is_about_paths() && holds != matches!(claim.goal, Goal::Reachable(_));
    // A step counts as enabled here even where it runs into a fault, so some premise has to rule those out.
    let rules_out_faults = |premise: &Claim| premise.role == Role::Premise && matches!(premise.goal, Goal::NoFault);
    let mut clauses = model.steps.iter().flat_map(|step| &step.command.clauses);
    says_never
        && !model.claims.iter().any(|check| check.can_overrule(&claim.name))
        && (model.claims.iter().any(rules_out_faults) || !clauses.any(|clause| matches!(clause, Clause::Forbid(_))))
}

/// Proves that no reachable state or move violates the claim, or for a `reachable` claim that none meets it.
pub(super) fn require(
    model: &Model,
    claim: &Claim,
    holds: bool,
    invariant: &Invariant,
    budget: &Budget,
) -> Result<(), Rejection> {
    Obligation::Kind.require(can_show(model, claim, holds), "")?;
    let mut system = System::new(model, budget)?;
    let start = system.circuit.transition(&model.initial)?;
    let [safe_start, safe] = system.safety(&claim.goal)?;
    let lemmas = system.lemmas(invariant)?;
    let System { circuit: Circuit { mut gates, variables, inputs, .. }, steps } = system;
    let claimed = gates.conjuncts(&Vec::from_iter(lemmas.into_iter().chain([safe])));
    let invariant =
        Vec::from_iter(variables.iter().map(|variable| variable.is_in_domain).chain(claimed.iter().copied()));

    // A claim about moves has to hold for all inputs, so after a move it is asked of fresh ones.
    let fresh = Substitution::from_iter(inputs.values().flat_map(|input| &input.bits).map(|&bit| (bit, gates.free())));
    let mut origin = Substitution::from_iter(variables.iter().flat_map(|it| &it.bits).map(|&bit| (bit, FALSE)));
    let mut initial = fresh.clone();
    for &bit in variables.iter().flat_map(|variable| &variable.bits) {
        initial.insert(bit, gates.substitute(*start.updates.get(&bit).unwrap_or(&bit), &mut origin));
    }
    let [starts, starts_badly] = [start.moves, start.faults].map(|bit| gates.substitute(bit, &mut origin));
    Obligation::Starts.require(can_be(&gates, &[starts], budget)? && !can_be(&gates, &[starts_badly], budget)?, "")?;
    let at_start = gates.all(invariant.iter().copied().chain([safe_start]));
    let at_start = gates.substitute(at_start, &mut initial);
    Obligation::Base.require(!can_be(&gates, &[starts, !at_start], budget)?, "")?;

    // Before a move it may be assumed of any inputs: the move's own, and the fresh ones.
    let before = gates.all(invariant.iter().copied());
    let before = [before, gates.substitute(before, &mut fresh.clone())];
    let assumed = HashSet::<Bit>::from_iter(gates.conjuncts(&before));
    for (step, transition) in model.steps.iter().zip(steps) {
        budget.poll()?;
        let leaves = gates.scratch(|gates| {
            let mut after = transition.updates;
            after.extend(&fresh);
            // The bounds of an expression mostly show that it is in the domain, where the solver would take long.
            let may_leave = step.command.updates.iter().filter(|&&(var, value)| {
                let domain = model.variables[var].domain;
                let bounds = model.exprs.bounds(value);
                !domain.contains(bounds.low) || !domain.contains(bounds.high)
            });
            let parts = may_leave.map(|&(var, _)| &variables[var].is_in_domain).chain(&claimed);
            let parts_after = Vec::from_iter(parts.map(|&part| gates.substitute(part, &mut after)));
            let is_kept = gates.all(parts_after.into_iter().filter(|part| !assumed.contains(part)));
            can_be(gates, &[before[0], before[1], transition.moves, !is_kept], budget)
        })?;
        Obligation::Step.require(!leaves, &step.label)?;
    }
    Ok(())
}

/// Returns whether the functions can all be true.
fn can_be(gates: &Gates, functions: &[Bit], budget: &Budget) -> Result<bool, Stop> {
    if functions.contains(&FALSE) {
        return Ok(false);
    }
    satisfiable(&gates.formula(functions), budget).map_err(|unsolved| match unsolved {
        Unsolved::Stopped(stop) => stop,
        Unsolved::BadEvidence(_) => BAD_EVIDENCE,
    })
}

/// A model's circuit, with the transition of each step.
struct System<'a> {
    circuit: Circuit<'a>,
    steps: Vec<Transition>,
}

impl<'a> System<'a> {
    /// Encodes the steps. An idle step is allowed wherever no urgent one is known to be enabled, which can only add
    /// moves.
    fn new(model: &'a Model, budget: &'a Budget) -> Result<Self, Stop> {
        let mut circuit = Circuit::new(model, budget);
        let mut steps: Vec<_> =
            model.steps.iter().map(|step| circuit.transition(&step.command)).collect::<Result<_, _>>()?;
        let of_kind = |kind: StepKind| (0..model.steps.len()).filter(move |&step| model.steps[step].kind == kind);
        if of_kind(StepKind::Idle).next().is_some() {
            let enabled = |step: usize| circuit.for_some_choice(&model.steps[step].command, steps[step].passes);
            let urgent = of_kind(StepKind::Urgent).map(enabled).collect::<Result<Vec<_>, _>>()?;
            let may_idle = !circuit.gates.any(urgent);
            for step in of_kind(StepKind::Idle) {
                let Transition { moves, faults, .. } = &mut steps[step];
                [moves, faults].into_iter().for_each(|bit| *bit = circuit.gates.all([*bit, may_idle]));
            }
        }
        Ok(System { circuit, steps })
    }

    /// Returns what the goal asks of an initial state, and what it asks of every state with any inputs.
    fn safety(&mut self, goal: &Goal) -> Result<[Bit; 2], Rejection> {
        let safe = match *goal {
            Goal::Invariant(condition) => self.circuit.truth(condition)?,
            Goal::Reachable(condition) => !self.circuit.truth(condition)?,
            Goal::StepInvariant { ref steps, condition } => !self.moving(steps, condition, false)?,
            Goal::NoDeadlock { resting } => self.deadlock_free(resting)?,
            Goal::NoFault => return Ok(self.faultless()?),
            _ => return Err(Obligation::Kind.fails("")),
        };
        Ok([TRUE, safe])
    }

    /// Returns where one of the steps has a move that gives the condition this truth value.
    fn moving(&mut self, steps: &StepSet, condition: ExprId, truth: bool) -> Result<Bit, Stop> {
        let mut cases = Vec::new();
        for transition in steps.ones().map(|step| &self.steps[step]) {
            let has_value = self.circuit.truth_on(transition, condition)?.negated_if(!truth);
            cases.push(self.circuit.gates.all([transition.moves, has_value]));
        }
        Ok(self.circuit.gates.any(cases))
    }

    /// Returns valid end states, and states that a step surely changes. Idle steps are allowed too often to count.
    fn deadlock_free(&mut self, resting: ExprId) -> Result<Bit, Stop> {
        let mut cases = vec![self.circuit.truth(resting)?];
        for (step, transition) in self.circuit.model.steps.iter().zip(&self.steps) {
            if step.kind != StepKind::Idle && cases[0] != TRUE {
                let changes = self.circuit.gates.all([transition.passes, transition.changes]);
                cases.push(self.circuit.for_some_choice(&step.command, changes)?);
            }
        }
        Ok(self.circuit.gates.any(cases))
    }

    /// Returns where no check on initial states is true, and where no other check is and no step has a fault.
    fn faultless(&mut self) -> Result<[Bit; 2], Stop> {
        let mut at_start = Vec::new();
        let mut anywhere = Vec::from_iter(self.steps.iter().map(|transition| transition.faults));
        for check in &self.circuit.model.fault_checks {
            match &check.scope {
                Scope::Initial => at_start.push(self.circuit.truth(check.condition)?),
                Scope::Reachable => anywhere.push(self.circuit.truth(check.condition)?),
                Scope::Moves(steps) => anywhere.push(self.moving(steps, check.condition, true)?),
            }
        }
        Ok([at_start, anywhere].map(|faults| !self.circuit.gates.any(faults)))
    }

    /// Resolves the certificate's atoms against the model, and returns where each lemma is true.
    fn lemmas(&mut self, invariant: &Invariant) -> Result<Vec<Bit>, Rejection> {
        let Circuit { model, gates, variables, .. } = &mut self.circuit;
        let names = variable_names(model);
        let mut atoms = Vec::new();
        for atom @ (Atom::Value(name, _) | Atom::Bit(name, _)) in &invariant.atoms {
            let variable = &variables[Obligation::Names.found(names.get_index_of(name), name)?];
            atoms.push(match *atom {
                Atom::Value(_, value) => gates.equal(&variable.value, &Word::constant(value)),
                Atom::Bit(_, place) => Word::unsigned(&variable.bits).bit(place),
            });
        }
        let literal = |&number: &isize| {
            let atom = number.unsigned_abs().checked_sub(1).and_then(|position| atoms.get(position));
            Obligation::Atoms.found(atom, &number.to_string()).map(|atom| atom.negated_if(number < 0))
        };
        let clauses = invariant.lemmas.iter().map(|lemma| lemma.0.iter().map(literal).collect::<Result<Vec<_>, _>>());
        clauses.map(|clause| Ok(gates.any(clause?))).collect()
    }
}
