//! Certified verdicts. [`prove`] decides claims and stores a certificate for each, and [`verify()`] has the proof
//! checker confirm stored certificates with no search of the states.

use std::path::PathBuf;
use std::time::Instant;

use hashbrown::HashMap;

use super::results::{Checked, ClaimResult, Evidence, SubjectKind, Verdict};
pub use super::stale::decide_rejected;
use super::systems::{drop_unasked, refuted_premise};
use super::{Options, evidence};
use crate::certificate::Certificate;
use crate::model::{Goal, Role, Severity};
use crate::prove::Prover;
use crate::source::Diagnostic;
use crate::verify::premises::{Doubt, Premises};
use crate::verify::{self, ListingCache, Question, Rejection, Subject};

/// The part of a time limit that is kept for certificates, so that one undecided claim does not cost all the proofs.
const TIME_FOR_PROOFS: f64 = 1.0 / 3.0;

/// Where a claim's certificate is, and what became of it.
#[derive(Clone, Debug)]
pub struct Proof {
    /// The certificate's file.
    pub path: PathBuf,
    /// Whether it was written, accepted or rejected.
    pub standing: Standing,
    /// For a stale one, the proof obligation that it fails, in the checker's words.
    pub unmet: Option<String>,
}

/// What became of a claim's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It was found, accepted by the checker and stored.
    Written,
    /// The checker confirmed the stored certificate.
    Accepted,
    /// There is no stored certificate.
    Missing,
    /// The stored file is no certificate.
    Damaged,
    /// The certificate fails a proof obligation of the spec as it is now.
    Stale,
}

impl Standing {
    /// Whether the claim is left without a valid proof.
    pub fn is_rejected(self) -> bool {
        !matches!(self, Standing::Written | Standing::Accepted)
    }

    /// The word for it in reports.
    pub fn name(self) -> &'static str {
        match self {
            Standing::Written => "written",
            Standing::Accepted => "accepted",
            Standing::Missing => "missing",
            Standing::Damaged => "damaged",
            Standing::Stale => "stale",
        }
    }
}

/// Where one subject's certificates are kept, by claim.
pub trait CertificateStore {
    /// Where this claim's certificate is, or would be, kept.
    fn path(&self, claim: &str) -> PathBuf;
    /// Gives the certificate or why it cannot be read, and `None` if there is none.
    fn read(&self, claim: &str) -> Option<Result<Certificate, String>>;
    /// Stores the certificate, in place of an earlier one.
    fn write(&mut self, claim: &str, certificate: &Certificate) -> Result<(), Diagnostic>;
}

/// Decides a subject's claims, and stores a certificate for each verdict. A verdict that gets none is taken back.
pub fn prove(subject: Subject, options: &Options, store: &mut dyn CertificateStore) -> Result<Checked, Diagnostic> {
    let started = Instant::now();
    let deciding = Options { budget: options.budget.sparing(TIME_FOR_PROOFS), ..options.clone() };
    let mut checked = super::subject(subject, &deciding)?;
    let mut prover = Prover::new(&options.budget);
    let stored = checked.effort.stored;
    prover.listed = checked.states.as_ref().is_some_and(|states| *states <= stored.into()).then_some(stored);
    prover.is_uncounted = checked.states.is_none();
    // The order is reversed so that, of two questions with one name, the first is kept.
    let questions: HashMap<&str, Question> =
        subject.questions().into_iter().rev().map(|question| (question.name(), question)).collect();
    let needs_paths = |result: &ClaimResult| {
        let goal = questions[result.claim.as_str()].stated().map(|claim| &claim.goal);
        goal.is_some_and(|goal| {
            goal.is_about_paths() && !verify::is_shown_by_trace(goal, result.verdict == Verdict::Holds)
        })
    };
    let mut decided = Vec::from_iter(checked.results.iter_mut().filter(|result| result.verdict != Verdict::Unknown));
    // The proofs that may be out of reach come last, so that they cannot take the time of the others.
    decided.sort_by_key(|result| (needs_paths(result), result.trace.is_none()));
    for result in decided {
        let question = questions[result.claim.as_str()];
        options.budget.announce(|| format!("{}: proving {}", subject.name(), result.claim));
        match prover.certify(question, result.verdict == Verdict::Holds, result.trace.as_ref()) {
            Ok(certificate) => {
                store.write(&result.claim, &certificate)?;
                result.proof =
                    Some(Proof { path: store.path(&result.claim), standing: Standing::Written, unmet: None });
            }
            Err(Rejection::Stopped(stop)) => {
                let finding = result.delay.take().map_or(result.verdict.to_string(), |delay| format!("is {delay}"));
                result.remark = Some(format!("it {finding}, but has no proof: {stop}"));
                if prover.is_uncounted && needs_paths(result) {
                    result.add_remark("unlike an invariant, it needs all the states for one");
                }
                result.verdict = Verdict::Unknown;
            }
            Err(unmet) => {
                result.disagree(&format!("it {}, but the checker says of its proof: {unmet}", result.verdict))
            }
        }
    }
    Ok(Checked { time: started.elapsed(), ..checked })
}

/// Confirms a subject's stored certificates, and runs no engine. A model's claims get a verdict only once its premises
/// hold.
pub fn verify(subject: Subject, options: &Options, store: &dyn CertificateStore) -> Checked {
    let started = Instant::now();
    let mut checked = match subject {
        Subject::Match(claim) => Checked::new(subject.name(), SubjectKind::Protocol, claim.span),
        Subject::Deployment(deployment) => super::topologies::blank(&deployment.topology),
        Subject::System(model) => Checked::new(subject.name(), SubjectKind::System, model.span),
    };
    let is_selected = |question: &Question| {
        options.selects(subject.name(), question.name())
            || question.stated().is_some_and(|claim| claim.role != Role::Stated)
    };
    let questions: Vec<Question> = subject.questions().into_iter().filter(is_selected).collect();
    let mut cache = ListingCache::default();
    checked.results = questions.iter().map(|&question| verify_claim(question, options, store, &mut cache)).collect();
    // Each certificate was checked alone. Now withdraw the verdicts whose premises are refuted or not proved.
    let is_broken_by_fault = |(question, result): &(&Question, &ClaimResult)| {
        result.verdict == Verdict::Fails && question.stated().is_some_and(|claim| matches!(claim.goal, Goal::NoFault))
    };
    let broken = questions.iter().zip(&checked.results).find(is_broken_by_fault);
    let mut premises = Premises::new(broken.map(|(question, _)| question.name()));
    for (&question, result) in questions.iter().zip(&mut checked.results) {
        let Some(claim) = question.stated() else { continue };
        match premises.doubt_on(claim) {
            Some(Doubt::Refuted(premise)) => {
                *result = ClaimResult { remark: Some(refuted_premise(premise)), ..blank(question) }
            }
            Some(Doubt::Unproved(premise)) if result.verdict != Verdict::Unknown => {
                result.verdict = Verdict::Unknown;
                result.evidence = None;
                result.remark = Some(format!("it rests on `{premise}`, which is not proved"));
            }
            Some(Doubt::Unproved(_)) | None => {}
        }
        premises.record(claim, result.verdict.holds());
    }
    drop_unasked(&mut checked.results, &questions.iter().filter_map(|question| question.stated()).collect::<Vec<_>>());
    Checked { time: started.elapsed(), ..checked }
}

/// A result for the question that has no verdict yet.
fn blank(question: Question) -> ClaimResult {
    ClaimResult::of(&question.heading(), "proof")
}

/// Says why the claim can have no certificate, if that is evident from the spec alone.
fn undecidable(question: Question) -> Option<String> {
    match question {
        Question::Inspection(_, inspection) if inspection.problems.is_empty() => inspection.doubt.clone(),
        Question::BuiltIn(topology, "deployable" | "recoverable") => topology.goals().err(),
        Question::Stated(model, index) => match &model.claims[index].goal {
            Goal::Unsupported(why) => Some((*why).into()),
            goal => verify::why_uncertified(goal).map(Into::into),
        },
        Question::Plan(_, plan) => plan.start.clone().err(),
        _ => None,
    }
}

/// Says why no pass of the claim counts, if that is so in every state. It then has a proof only if it fails.
fn standing_doubt(question: Question) -> Option<String> {
    let Question::Stated(model, _) = question else { return None };
    model.claims.iter().filter(|check| check.can_overrule(question.name()) && check.expect_failure).find_map(|check| {
        let (Goal::Reachable(condition), Role::VacuityCheck { note, .. }) = (&check.goal, &check.role) else {
            return None;
        };
        note.clone().filter(|_| model.exprs.as_constant(*condition) == Some(0))
    })
}

/// Reads one claim's certificate and has the proof checker confirm it, without regard to premises.
fn verify_claim<'a>(
    question: Question<'a>,
    options: &Options,
    store: &dyn CertificateStore,
    cache: &mut ListingCache<'a>,
) -> ClaimResult {
    let mut result = ClaimResult { remark: undecidable(question), ..blank(question) };
    if result.remark.is_some() {
        return result;
    }
    options.budget.announce(|| format!("verifying {}", result.claim));
    let mut unmet = None;
    let (standing, why) = match store.read(&result.claim) {
        // A failed static check that is only a warning needs no certificate, which would just repeat its findings.
        None if let Question::Inspection(_, inspection) = question
            && inspection.severity == Severity::Warning
            && !inspection.problems.is_empty() =>
        {
            let evidence = Some(super::topologies::reasons(inspection.problems.clone()));
            return ClaimResult { verdict: Verdict::Fails, evidence, ..result };
        }
        None if let Some(doubt) = standing_doubt(question) => return ClaimResult { remark: Some(doubt), ..result },
        None => (Standing::Missing, None),
        Some(Err(why)) => (Standing::Damaged, Some(why)),
        Some(Ok(certificate)) => match verify::verify_with(question, &certificate, cache, &options.budget) {
            Ok(trace) => {
                result.verdict = certificate.holds.into();
                let shown = trace.as_ref().and_then(|trace| {
                    let (model, claim) = question.lowered()?;
                    evidence::show(&model, &model.claims[claim], trace, None, &options.budget).ok()
                });
                result.evidence = match question {
                    Question::Inspection(_, inspection) if !certificate.holds => {
                        Some(super::topologies::reasons(inspection.problems.clone()))
                    }
                    _ => shown.map(Evidence::Trace),
                };
                result.trace = trace;
                conditions(question, certificate.holds).into_iter().for_each(|condition| result.rest_on(condition));
                (Standing::Accepted, None)
            }
            Err(Rejection::Stopped(stop)) => return ClaimResult { remark: Some(stop.to_string()), ..result },
            Err(rejection) => {
                let (change, step) = super::stale::explain(question, &rejection);
                result.evidence = step;
                unmet = Some(rejection.to_string());
                (Standing::Stale, Some(change))
            }
        },
    };
    ClaimResult {
        remark: why.or(result.remark.take()),
        proof: Some(Proof { path: store.path(&result.claim), standing, unmet }),
        ..result
    }
}

/// The conditions that the verdict takes for granted, which are the same that `check` reports.
fn conditions(question: Question<'_>, holds: bool) -> Vec<&Option<String>> {
    match question {
        Question::Stated(model, index) if holds => vec![&model.claims[index].proviso, &model.proviso],
        Question::Stated(model, index) if !verify::is_shown_by_trace(&model.claims[index].goal, false) => {
            vec![&model.proviso]
        }
        Question::BuiltIn(topology, _) => vec![&topology.assumption],
        Question::Plan(topology, plan) => vec![&plan.remark, &topology.assumption],
        Question::Inspection(_, inspection) => vec![&inspection.condition],
        Question::Match(_) | Question::Stated(..) => Vec::new(),
    }
}
