//! Generates certificates for verdicts that an engine has reached.
//!
//! Nothing here is trusted: the proof checker accepts each certificate before it is returned.

mod closures;
mod distances;
mod graphs;
mod matches;
mod peeling;
mod sets;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use crate::budget::{Budget, Stop};
use crate::certificate::{self, Argument, Certificate, Move, Sets, step_names, variable_names};
use crate::engine::{reachable, sat, symbolic};
use crate::model::{Claim, Goal, Model, Trace, VarId};
use crate::verify::space::Space;
use crate::verify::{self, ListingCache, Question, Rejection, goals, induction};

/// A model's reachable states, and for each digit of their encoding the variable that it belongs to.
type ReachableStates = (Sets, Vec<VarId>);

/// Generates certificates. It caches the reachable states of the latest model, which all of its claims share.
pub struct Prover<'a> {
    budget: &'a Budget,
    /// The number of states of the model that is stated, if an explicit search has stored them all.
    pub listed: Option<usize>,
    /// Whether no engine has counted the states of that model, so that their diagram may be out of reach.
    pub is_uncounted: bool,
    cached: Option<Explored<'a>>,
    /// The model whose states were listed last, with the certificate of any claim that they prove.
    listing: Option<(&'a Model, Certificate)>,
    checked_listing: ListingCache<'a>,
}

/// A model with its reachable states.
struct Explored<'a> {
    model: &'a Model,
    states: ReachableStates,
    /// The space of its safety claims, in which the states are shown to be inductive only once. Other claims leave too
    /// many nodes behind to share one.
    safety_space: Option<Space<'a>>,
}

impl<'a> Prover<'a> {
    /// Creates a prover whose searches all draw on `budget`.
    pub fn new(budget: &'a Budget) -> Self {
        Prover {
            budget,
            listed: None,
            is_uncounted: false,
            cached: None,
            listing: None,
            checked_listing: ListingCache::default(),
        }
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
        if let Some(why) = question.stated().and_then(|claim| verify::why_uncertified(&claim.goal)) {
            return Err(Stop::Undecidable(why).into());
        }
        // Prefer an induction or another argument that needs no state space, then a trace, and only then sets of states.
        if let Some(certificate) = self.by_induction(question, holds)? {
            return Ok(certificate);
        }
        if let Some(certificate) = self.by_listing(question, holds)? {
            return Ok(certificate);
        }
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

    /// Seeks an inductive invariant for a safety verdict on states that were not counted. It takes turns with the
    /// search for their diagram, and returns `None` if that is done first.
    fn by_induction(&mut self, question: Question<'a>, holds: bool) -> Result<Option<Certificate>, Rejection> {
        let Question::Stated(model, index) = question else { return Ok(None) };
        let claim = &model.claims[index];
        let budget = self.budget;
        for by_symmetry in [true, false] {
            if !self.is_uncounted || self.cached.is_some() || !induction::can_show(model, claim, holds) {
                break;
            }
            let mut go_on = |moves: f64| {
                let states = reachable::within(model, moves, budget)?;
                self.cached = states.map(|states| Explored { model, states: named(model, states), safety_space: None });
                Ok(self.cached.is_none())
            };
            let invariant = match sat::invariant::find(model, claim, by_symmetry, budget, &mut go_on) {
                Ok(Some(invariant)) => invariant,
                Ok(None) | Err(Stop::Beyond(_)) => break,
                Err(stop) => return Err(stop.into()),
            };
            let certificate = Certificate { holds, argument: Argument::Induction(invariant), example: None };
            match verify::verify(question, &certificate, budget) {
                Err(Rejection::Unmet { .. }) if by_symmetry => {}
                checked => return checked.map(|_| Some(certificate)),
            }
        }
        Ok(None)
    }

    /// Tries to prove a pass state by state, on a model that is known to suit that better than diagrams of its steps.
    fn by_listing(&mut self, question: Question<'a>, holds: bool) -> Result<Option<Certificate>, Rejection> {
        let Question::Stated(model, _) = question else { return Ok(None) };
        if !holds || !model.favors_explicit_search || self.listed.is_none() {
            return Ok(None);
        }
        let (_, certificate) = match self.listing.take().filter(|(known, _)| std::ptr::eq(*known, model)) {
            Some(known) => self.listing.insert(known),
            None => {
                let (states, _) = named(model, reachable::by_listing(model, self.budget)?);
                self.listing.insert((model, Certificate { holds, argument: Argument::Listing(states), example: None }))
            }
        };
        match verify::verify_with(question, certificate, &mut self.checked_listing, self.budget) {
            Err(Rejection::Unmet { .. }) => Ok(None),
            checked => checked.map(|_| Some(certificate.clone())),
        }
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
        let budget = self.budget;
        let by_conjunct = holds && matches!(&claim.goal, Goal::Ltl(formula) if formula.conjuncts().len() > 1);
        let parts = goals::parts(model, claim, holds, by_conjunct);
        let mut explored = match question {
            Question::Stated(stated, _) if parts.iter().any(|part| std::ptr::eq(stated, &*part.model)) => {
                Some(self.explored(stated)?)
            }
            _ => None,
        };
        if let (Some(Explored { model, states: (universe, _), safety_space }), [part]) = (&mut explored, &parts[..])
            && !claim.goal.is_about_paths()
        {
            let space = match safety_space {
                Some(space) => space,
                None => safety_space.insert(Space::new(model, universe, budget)?),
            };
            return Ok(Argument::Sets(vec![sets::prove(part, space, &universe.digits)?]));
        }
        let known = explored.map(|explored| (explored.model, &explored.states));
        let prove_part = |part: &goals::Part| {
            let (universe, owners) = match known {
                Some((known, states)) if std::ptr::eq(known, &*part.model) => states,
                _ => &reachable_states(&part.model, None, budget)?,
            };
            let within =
                |states: &Sets| sets::prove(part, &mut Space::new(&part.model, states, budget)?, &states.digits);
            // Most failures can be proved within the counterexample's states, which gives a far smaller proof.
            match trace.map(|trace| within(&sets::only(model, universe, owners, &trace.states))) {
                None | Some(Err(Rejection::Unmet { .. })) => within(universe),
                Some(settled) => settled,
            }
        };
        // The first part's error is taken, and not the one that came soonest.
        let proofs = parts.par_iter().with_max_len(1).map(prove_part).collect::<Vec<_>>();
        let proofs = proofs.into_iter().collect::<Result<_, _>>()?;
        Ok(if by_conjunct { Argument::Conjuncts(proofs) } else { Argument::Sets(proofs) })
    }

    /// Returns the model with its reachable states, from the cache if it is the same as last time.
    fn explored(&mut self, model: &'a Model) -> Result<&mut Explored<'a>, Stop> {
        let explored = match self.cached.take().filter(|known| std::ptr::eq(known.model, model)) {
            Some(known) => known,
            None => Explored { model, states: reachable_states(model, self.listed, self.budget)?, safety_space: None },
        };
        Ok(self.cached.insert(explored))
    }
}

/// Computes the model's reachable states, in a certificate's form.
fn reachable_states(model: &Model, listed: Option<usize>, budget: &Budget) -> Result<ReachableStates, Stop> {
    reachable::states(model, listed, budget).map(|states| named(model, states))
}

/// Converts the reachable states to a certificate's form, in which digits go by their variables' names.
fn named(model: &Model, symbolic::Reachable { owners, states, nodes }: symbolic::Reachable) -> ReachableStates {
    let names = variable_names(model);
    let digits = owners.iter().map(|&var| names[var].clone()).collect();
    (Sets { digits, states, witnesses: Vec::new(), nodes }, owners)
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
