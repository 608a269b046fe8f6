//! Says in the words of the spec why a certificate no longer fits it, and decides the claims that have lost theirs.

use hashbrown::HashMap;

use super::{Checked, ClaimResult, Evidence, Options, Outcome, Reason, Verdict};
use crate::source::Diagnostic;
use crate::verify::{Obligation, Question, Rejection, Subject};

/// Returns what has changed since the certificate was written, as far as the unmet obligation shows, and the step that
/// it fails at if there is one.
pub(super) fn explain(question: Question, rejection: &Rejection) -> (String, Option<Evidence>) {
    let Rejection::Unmet { obligation, culprit, .. } = rejection else { return (rejection.to_string(), None) };
    let change = match obligation {
        Obligation::Closed | Obligation::Step => format!("the step `{culprit}` now reaches a state that it did not"),
        Obligation::Order | Obligation::Border => format!("the step `{culprit}` may now be part of a new loop"),
        Obligation::Unmet => "a loop that fairness ruled out may now be fair".into(),
        Obligation::Progress | Obligation::Fair => "a step that it counts on is no longer possible everywhere".into(),
        Obligation::Safe => "the claim is now false in a state that it covers".into(),
        Obligation::Names => format!("there is no `{culprit}` any more"),
        Obligation::Digits => format!("the variable `{culprit}` is new, or has other values"),
        Obligation::Base | Obligation::EveryStart | Obligation::SomeStart => "the initial states have changed".into(),
        Obligation::Replay => culprit.clone(),
        Obligation::Kind | Obligation::Witnesses => "the claim, its fairness or a variable has changed".into(),
        _ => rejection.to_string(),
    };
    let is_at_step =
        matches!(obligation, Obligation::Closed | Obligation::Step | Obligation::Order | Obligation::Border);
    let step = question
        .lowered()
        .filter(|_| is_at_step)
        .and_then(|(model, _)| model.steps.iter().find(|step| step.label == *culprit).and_then(|step| step.span));
    let place = |span| vec![Reason { depth: 0, text: format!("see `{culprit}`"), span: Some(span) }];
    (change, step.map(|span| Evidence::Reasons(place(span))))
}

/// Decides the claims that [`verify`](super::proofs::verify) left without a verdict, if it rejected a certificate.
///
/// A claim that is now not as expected becomes a plain failure, with its counterexample. One that still is keeps its
/// rejected certificate, which only has to be written again.
pub fn decide_rejected(subject: Subject, verified: &mut Checked, options: &Options) -> Result<(), Diagnostic> {
    if !verified.results.iter().any(ClaimResult::is_rejected) {
        return Ok(());
    }
    let is_open = |result: &ClaimResult| result.verdict == Verdict::Unknown;
    let open = verified.results.iter().filter(|result| is_open(result));
    let only = open.map(|result| format!("{}.{}", verified.subject, result.claim)).collect();
    let checked = super::subject(subject, &Options { only, ..options.clone() })?;
    verified.time += checked.time;
    let mut decided = HashMap::<_, _>::from_iter(checked.results.into_iter().map(|it| (it.claim.clone(), it)));
    for result in verified.results.iter_mut().filter(|result| is_open(result)) {
        let Some(mut decided) = decided.remove(&result.claim) else { continue };
        if result.is_rejected() {
            result.remark.iter().for_each(|change| decided.add_remark(change));
        }
        if matches!(decided.outcome(), Outcome::AsExpected | Outcome::Undecided) {
            decided.proof = result.proof.take();
        }
        *result = decided;
    }
    Ok(())
}
