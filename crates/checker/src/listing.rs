//! Checks a proof state by state, for a model with few states and no cycle, whose steps have no small diagrams.
//!
//! The certificate lists the states. If no move leaves them, and they can be sorted topologically from the initial
//! ones, they are exactly the reachable states, and every infinite path ends in a state that a step leaves unchanged.
//! The moves come from the reference evaluator.

use std::ptr;

use downbeat_core::budget::Budget;
use downbeat_core::certificate::Sets;
use downbeat_core::model::{
    Branch, Claim, Clause, Command, Constraint, Evaluator, ExprId, Goal, Model, Scope, State, StepKind,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::diagram::{Function, NONE};
use super::space::Space;
use super::{Obligation, Rejection};

const STATES_PER_POLL: usize = 1024;

type States = IndexSet<State, FxBuildHasher>;

/// The listing that was confirmed last. All claims of a model have the same, and it is confirmed only once.
#[derive(Default)]
pub struct ListingCache<'a>(Option<(&'a Model, Sets, Listing)>);

/// The reachable states of a model that has no cycle but self-loops.
struct Listing {
    states: States,
    /// The positions of the states that some step leaves unchanged.
    resting: Vec<usize>,
    /// A step that runs into a fault, if there is one.
    faulty_step: Option<String>,
}

/// Adds the states of `set`, in which the digits before `digit` have given `state` its values.
fn enumerate(
    space: &Space,
    set: Function,
    digit: usize,
    state: &mut State,
    states: &mut States,
) -> Result<(), Rejection> {
    if set == NONE {
        return Ok(());
    }
    let Some((var, shift)) = space.encoding.owner(digit) else {
        if states.len().is_multiple_of(STATES_PER_POLL) {
            space.budget.poll()?;
        }
        states.insert(state.clone());
        return Ok(());
    };
    let before = state[var];
    for value in 0..space.arities[digit] {
        state[var] = before + ((value as i64) << shift);
        if space.encoding.model.variables[var].domain.contains(state[var]) {
            let rest = space.child(set, 2 * digit, value);
            downbeat_core::stack::grow(|| enumerate(space, rest, digit + 1, state, states))?;
        }
    }
    state[var] = before;
    Ok(())
}

/// Iterates over the conditions that a command requires before it chooses or can go wrong.
fn guards(command: &Command) -> impl Iterator<Item = ExprId> {
    command.clauses.iter().map_while(|clause| if let Clause::Require(guard) = clause { Some(*guard) } else { None })
}

impl Listing {
    /// Returns the positions of a command's successors, and whether it has a fault. It fails if one is not listed.
    fn targets(&self, model: &Model, command: &Command, state: &[i64]) -> Option<(Vec<usize>, bool)> {
        let mut targets = Vec::new();
        let mut has_fault = false;
        let escape = Evaluator::new(model).find(command, state, None, |branch| match branch {
            Branch::Move { to, .. } => {
                self.states.get_index_of(&to).map(|target| targets.push(target)).is_none().then_some(())
            }
            Branch::Fault { .. } => {
                has_fault = true;
                None
            }
        });
        escape.is_none().then_some((targets, has_fault))
    }

    /// Returns the other states that one state has a move to.
    fn successors(&mut self, model: &Model, position: usize) -> Result<Vec<usize>, Rejection> {
        let state = self.states[position].clone();
        // The guards of different steps have much in common, so they share a frame.
        let mut frame = Evaluator::new(model).frame(&state);
        let mut successors = Vec::new();
        let mut may_idle = true;
        let steps = |is_idle: bool| model.steps.iter().filter(move |step| (step.kind == StepKind::Idle) == is_idle);
        for step in steps(false).chain(steps(true)) {
            if (step.kind == StepKind::Idle && !may_idle) || !guards(&step.command).all(|guard| frame.holds(guard)) {
                continue;
            }
            let (targets, has_fault) =
                Obligation::Closed.found(self.targets(model, &step.command, &state), &step.label)?;
            may_idle &= step.kind != StepKind::Urgent || targets.is_empty();
            self.faulty_step = self.faulty_step.take().or(has_fault.then(|| step.label.clone()));
            successors.extend(targets);
        }
        self.resting.extend(successors.contains(&position).then_some(position));
        successors.retain(|&target| target != position);
        Ok(successors)
    }

    fn confirm(model: &Model, sets: &Sets, budget: &Budget) -> Result<Self, Rejection> {
        Obligation::Witnesses.require(sets.witnesses.is_empty(), "")?;
        let space = Space::without_steps(model, sets, budget)?;
        let origin = Evaluator::new(model).origin();
        let mut listing = Listing { states: States::default(), resting: Vec::new(), faulty_step: None };
        enumerate(&space, space.states, space.encoding.first_digit, &mut origin.clone(), &mut listing.states)?;
        let (mut starts, has_fault) =
            Obligation::EveryStart.found(listing.targets(model, &model.initial, &origin), "")?;
        Obligation::Starts.require(!starts.is_empty() && !has_fault, "")?;

        let mut successors = Vec::new();
        let mut predecessor_counts = vec![0usize; listing.states.len()];
        for position in 0..listing.states.len() {
            if position.is_multiple_of(STATES_PER_POLL) {
                budget.poll()?;
            }
            successors.push(listing.successors(model, position)?);
            successors[position].iter().for_each(|&target| predecessor_counts[target] += 1);
        }
        // Kahn's algorithm, from the initial states alone, misses every state that is on a cycle or is unreachable.
        starts.sort_unstable();
        starts.dedup();
        starts.retain(|&start| predecessor_counts[start] == 0);
        let mut ready = starts;
        let mut sorted = 0;
        while let Some(position) = ready.pop() {
            sorted += 1;
            for &target in &successors[position] {
                predecessor_counts[target] -= 1;
                ready.extend((predecessor_counts[target] == 0).then_some(target));
            }
        }
        Obligation::Sorted.require(sorted == listing.states.len(), "").map(|()| listing)
    }

    fn require(&self, model: &Model, goal: &Goal, holds: bool) -> Result<(), Rejection> {
        let evaluator = Evaluator::new(model);
        let is_met = |condition: ExprId| self.states.iter().any(|state| evaluator.holds(condition, state));
        match (goal, holds) {
            (Goal::NoFault, true) => {
                let is_of_moves = model.fault_checks.iter().any(|check| matches!(check.scope, Scope::Moves(_)));
                Obligation::Kind.require(!is_of_moves, "")?;
                Obligation::Safe
                    .require(self.faulty_step.is_none(), self.faulty_step.as_deref().unwrap_or_default())?;
                Obligation::Safe.require(!model.fault_checks.iter().any(|check| is_met(check.condition)), "")
            }
            (Goal::Invariant(condition), true) => {
                Obligation::Safe.require(self.states.iter().all(|state| evaluator.holds(*condition, state)), "")
            }
            (Goal::Reachable(condition), true) => Obligation::SomeStart.require(is_met(*condition), ""),
            (Goal::Settles { restless: Some(Constraint::Often(restless)), .. }, true) => {
                let is_restless = |&position: &usize| evaluator.holds(*restless, &self.states[position]);
                Obligation::Safe.require(!self.resting.iter().any(is_restless), "")
            }
            _ => Err(Obligation::Kind.fails("")),
        }
    }
}

impl<'a> ListingCache<'a> {
    /// Proves that a claim holds, and that each check which could overrule it finds nothing.
    pub(super) fn require(
        &mut self,
        model: &'a Model,
        claim: &Claim,
        sets: &Sets,
        budget: &Budget,
    ) -> Result<(), Rejection> {
        let (.., listing) = match self.0.take().filter(|(known, listed, _)| ptr::eq(*known, model) && listed == sets) {
            Some(known) => self.0.insert(known),
            None => self.0.insert((model, sets.clone(), Listing::confirm(model, sets, budget)?)),
        };
        listing.require(model, &claim.goal, true)?;
        let mut checks = model.claims.iter().filter(|check| check.can_overrule(&claim.name));
        checks.try_for_each(|check| listing.require(model, &check.goal, check.expect_failure))
    }
}
