//! The proof checker, which makes downbeat a certifying model checker. It confirms a certificate against a claim as it
//! is now, and searches for no state.
//!
//! It cannot use the engines or the matcher, since they depend on this crate. `docs/proofs.md` says what it trusts, and
//! why its proof obligations suffice.

#![deny(missing_docs)]

pub mod definitions;
pub mod diagram;
mod encoding;
pub mod goals;
pub mod induction;
mod knowledge;
pub mod lemmas;
mod listing;
mod matches;
mod obligation;
pub mod premises;
mod question;
pub mod solving;
pub mod space;
mod topologies;

use self::lemmas::Lemmas;
pub use self::listing::ListingCache;
pub use self::obligation::{Obligation, Rejection};
pub use self::question::{Question, Subject};
use self::space::Space;
use downbeat_core::budget::Budget;
use downbeat_core::certificate::{self, Argument, Certificate, Sets, step_names, variable_names};
use downbeat_core::model::{
    self, Answer, Change, Claim, Evaluator, Goal, Modality, Model, Shape, Trace, VarId, replay,
};

/// Confirms the certificate's verdict, and returns its trace if it has one that replays.
///
/// The premises of a model, such as `in_range`, are assumed here. The caller has to apply [`premises::Premises`].
pub fn verify(question: Question, certificate: &Certificate, budget: &Budget) -> Result<Option<Trace>, Rejection> {
    verify_with(question, certificate, &mut ListingCache::default(), budget)
}

/// Works as [`verify`] does, and saves the work on a listing that an earlier claim of the model had too.
pub fn verify_with<'a>(
    question: Question<'a>,
    certificate: &Certificate,
    cache: &mut ListingCache<'a>,
    budget: &Budget,
) -> Result<Option<Trace>, Rejection> {
    let Certificate { holds, argument, example } = certificate;
    if let Argument::Listing(sets) = argument {
        let (Question::Stated(model, index), true) = (question, holds) else { return Err(Obligation::Kind.fails("")) };
        return cache.require(model, &model.claims[index], sets, budget).map(|()| None);
    }
    // Matches and structural arguments about topologies are checked without a model.
    if !matches!(argument, Argument::Trace(_) | Argument::Sets(_) | Argument::Conjuncts(_) | Argument::Induction(_)) {
        return match question {
            Question::Match(claim) => matches::require(claim, *holds, argument, budget),
            _ => topologies::require(question, *holds, argument),
        }
        .map(|()| None);
    }
    let (model, claim) = Obligation::Kind.found(question.lowered(), "")?;
    match argument {
        Argument::Trace(stored) => verify_trace(&model, &model.claims[claim], *holds, stored, budget).map(Some),
        Argument::Sets(proofs) | Argument::Conjuncts(proofs) => {
            let by_conjunct = matches!(argument, Argument::Conjuncts(_));
            verify_sets(&goals::parts(&model, &model.claims[claim], *holds, by_conjunct), proofs, budget)?;
            // The example is only an illustration, so one that does not replay is dropped and the proof stands.
            let trace = example.as_ref().and_then(|example| read_trace(&model, example, budget).ok());
            Ok(trace.filter(|trace| Evaluator::new(&model).follows(trace, budget).is_ok()))
        }
        Argument::Induction(invariant) => {
            induction::require(&model, &model.claims[claim], *holds, invariant, budget).map(|()| None)
        }
        _ => Err(Obligation::Kind.fails("")),
    }
}

/// Returns whether a single trace, as a counterexample or a witness, is a complete proof of this verdict.
pub fn is_shown_by_trace(goal: &Goal, holds: bool) -> bool {
    !matches!(
        goal,
        Goal::FairPathsExist | Goal::Recoverable { .. } | Goal::Ctl(_) | Goal::Modal(_) | Goal::Delay { .. }
    ) && holds == matches!(goal, Goal::Reachable(_))
}

/// Says why the checker takes no certificate for any verdict on this goal, if that is so.
pub fn why_uncertified(goal: &Goal) -> Option<&'static str> {
    let mut pending = match goal {
        Goal::Delay { .. } => return Some("there are no certificates for a delay"),
        Goal::Modal(formula) => vec![formula],
        _ => return None,
    };
    while let Some(formula) = pending.pop() {
        match formula.shape {
            Shape::Modal(Modality::Strategy(..), _) => return Some("there are no certificates for strategies"),
            Shape::Modal(Modality::AllPaths | Modality::SomePath, _) => {
                return Some("there are no certificates for CTL*, or for LTL with knowledge");
            }
            _ => pending.extend(formula.parts()),
        }
    }
    None
}

/// Resolves the names in a stored trace against the model. It does not check that the steps are possible.
fn read_trace(model: &Model, stored: &certificate::Trace, budget: &Budget) -> Result<Trace, Rejection> {
    let evaluator = Evaluator::new(model);
    let variables = variable_names(model);
    let steps = step_names(model);
    let updates = |changes: &indexmap::IndexMap<String, i64>| -> Result<Vec<(VarId, i64)>, Rejection> {
        let position = |name: &String| Obligation::Names.found(variables.get_index_of(name), name);
        changes.iter().map(|(name, &value)| Ok((position(name)?, value))).collect()
    };
    let mut start = evaluator.origin();
    updates(&stored.start)?.into_iter().for_each(|(var, value)| start[var] = value);
    let mut trace = Trace { loop_start: stored.loop_start, ..Trace::at(start) };
    for (position, certificate::Move { step, changes }) in stored.steps.iter().enumerate() {
        budget.poll_trace(position, changes.len() * size_of::<Change>())?;
        trace.push_updates(Obligation::Names.found(steps.get_index_of(step), step)?, updates(changes)?);
    }
    Ok(trace)
}

/// Confirms a verdict by replaying its trace on the reference evaluator.
fn verify_trace(
    model: &Model,
    claim: &Claim,
    holds: bool,
    stored: &certificate::Trace,
    budget: &Budget,
) -> Result<Trace, Rejection> {
    Obligation::Kind.require(is_shown_by_trace(&claim.goal, holds), "")?;
    let evaluator = Evaluator::new(model);
    let trace = read_trace(model, stored, budget)?;
    match replay(model, claim, &Answer::shown(holds, trace.clone()), budget) {
        Err(model::Rejection::Wrong(how)) => return Err(Obligation::Replay.fails(&how)),
        Err(model::Rejection::Stopped(stop)) => return Err(stop.into()),
        Ok(()) => {}
    }
    // Several claims share the model's faults, and a fault refutes only the claim that it names.
    let is_this_claims_fault =
        || evaluator.fault_at_end(&trace).is_some_and(|reached| model.faults[reached.fault].claim == claim.name);
    Obligation::Replay
        .require(!matches!(claim.goal, Goal::NoFault) || is_this_claims_fault(), "its fault is another claim's")?;
    Ok(trace)
}

/// Confirms a verdict symbolically. Each part of the claim has to use up exactly the witnesses that are stored for it.
fn verify_sets(parts: &[goals::Part], proofs: &[Sets], budget: &Budget) -> Result<(), Rejection> {
    Obligation::Witnesses.require(parts.len() == proofs.len(), "")?;
    for (part, sets) in parts.iter().zip(proofs) {
        let space = &mut Space::new(&part.model, sets, budget)?;
        let mut witnesses = sets.witnesses.iter();
        let source: lemmas::Source =
            &mut |space, _| Obligation::Witnesses.found(witnesses.next(), "")?.map(|&edge| space.read(edge));
        goals::require(Lemmas { space, source }, &part.claim, part.holds)?;
        Obligation::Witnesses.require(witnesses.next().is_none(), "")?;
    }
    Ok(())
}
