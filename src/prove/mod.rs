//! Generates certificates for verdicts that an engine has reached.
//!
//! Nothing here is trusted: the proof checker accepts each certificate before it is returned.

mod closure;
mod graphs;
mod matches;
mod peeling;
mod sets;

use crate::budget::{Budget, Stop};
use crate::certificate::{self, Argument, Certificate, Move, Sets, step_names, variable_names};
use crate::engine::symbolic;
use crate::model::{Claim, Goal, Model, Trace, VarId};
use crate::verify::{self, Question, Rejection, goals};

/// A model's reachable states, and for each digit of their encoding the variable that it belongs to.
type ReachableStates = (Sets, Vec<VarId>);

/// Generates certificates. It caches the reachable states of the latest model, which all of its claims share.
pub struct Prover<'a> {
    budget: &'a Budget,
    cached: Option<(&'a Model, ReachableStates)>,
}

impl<'a> Prover<'a> {
    /// Creates a prover whose searches all draw on `budget`.
    pub fn new(budget: &'a Budget) -> Self {
        Prover { budget, cached: None }
    }

    /// Builds and checks a certificate for the verdict `holds`. `trace` is the counterexample or witness that came with
    /// it.
    ///
    /// The result is an unmet obligation only if the verdict is wrong.
    pub fn certify(
        &mut self,
        question: Question<'a>,
        holds: bool,
        trace: Option<&Trace>,
    ) -> Result<Certificate, Rejection> {
        // Prefer an argument that needs no state space, then a trace, and only then sets of states.
        let direct = match question {
            Question::Match(claim) => Some(matches::argument(claim, holds, self.budget)?),
            Question::Inspection(_, inspection) => Some(graphs::inspection(inspection)),
            Question::BuiltIn(topology, claim) => graphs::built_in(topology, claim, holds),
            Question::Plan(topology, plan) if holds => graphs::plan(topology, plan),
            Question::Plan(..) | Question::Stated(..) => None,
        };
        let argument = match direct {
            Some(argument) => argument,
            None => {
                let (model, claim) = question.lowered().ok_or(Stop::Beyond("the claim has no model"))?;
                let claim = &model.claims[claim];
                match trace.filter(|_| verify::is_shown_by_trace(&claim.goal, holds)) {
                    Some(trace) => Argument::Trace(named_trace(&model, trace)),
                    // The checker has accepted these sets while they were built, so they are not verified again.
                    None => {
                        let argument = self.by_sets(question, &model, claim, holds, trace)?;
                        return Ok(Certificate {
                            holds,
                            argument,
                            example: trace.map(|trace| named_trace(&model, trace)),
                        });
                    }
                }
            }
        };
        let certificate = Certificate { holds, argument, example: None };
        verify::verify(question, &certificate, self.budget).map(|_| certificate)
    }

    /// Proves each part of the claim symbolically, with sets of states and ranking functions as witnesses.
    fn by_sets(
        &mut self,
        question: Question<'a>,
        model: &Model,
        claim: &Claim,
        holds: bool,
        trace: Option<&Trace>,
    ) -> Result<Argument, Rejection> {
        let mut proofs = Vec::new();
        let by_conjunct = holds && matches!(&claim.goal, Goal::Ltl(formula) if formula.conjuncts().len() > 1);
        for part in goals::parts(model, claim, holds, by_conjunct) {
            let (universe, owners) = &match (question, &self.cached) {
                (_, Some((known, states))) if std::ptr::eq(*known, &*part.model) => states.clone(),
                (Question::Stated(stated, _), _) if std::ptr::eq(stated, &*part.model) => {
                    self.cached.insert((stated, reachable_states(stated, self.budget)?)).1.clone()
                }
                _ => reachable_states(&part.model, self.budget)?,
            };
            // Most failures can be proved within the counterexample's states, which gives a far smaller proof.
            let within_trace =
                trace.map(|trace| sets::prove(&part, &sets::only(model, universe, owners, &trace.states), self.budget));
            proofs.push(match within_trace {
                None | Some(Err(Rejection::Unmet { .. })) => sets::prove(&part, universe, self.budget)?,
                Some(settled) => settled?,
            });
        }
        Ok(if by_conjunct { Argument::Conjuncts(proofs) } else { Argument::Sets(proofs) })
    }
}

/// Computes the model's reachable states with the symbolic engine.
fn reachable_states(model: &Model, budget: &Budget) -> Result<ReachableStates, Stop> {
    let symbolic::Reachable { owners, states, nodes } = symbolic::reachable(model, budget)?;
    let names = variable_names(model);
    let digits = owners.iter().map(|&var| names[var].clone()).collect();
    Ok((Sets { digits, states, witnesses: Vec::new(), nodes }, owners))
}

/// Converts a trace to a certificate's form, in which variables and steps go by name.
fn named_trace(model: &Model, trace: &Trace) -> certificate::Trace {
    let variables = variable_names(model);
    let steps = step_names(model);
    let start = variables.iter().cloned().zip(trace.states.at(0).iter().copied()).collect();
    let moves = trace.steps.iter().enumerate().map(|(position, &step)| {
        let changes = trace.states.changes(position).iter().map(|change| (variables[change.var].clone(), change.after));
        Move { step: steps[step].clone(), changes: changes.collect() }
    });
    certificate::Trace { start, steps: moves.collect(), loop_start: trace.loop_start }
}
