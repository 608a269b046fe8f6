//! The results of checking, as data: verdicts, their evidence, and vacuity warnings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use num_bigint::BigUint;

use super::matches::DecidedClaim;
use super::proofs::Proof;
use crate::engine::Effort;
pub use crate::model::SubjectKind;
use crate::model::{Chart, ClaimHeading, Context, Delay, MarkedChart, Outline, Picture, Severity, Trace, Value};
use crate::protocol::Finding;
use crate::source::Span;

/// The name that stands for all claims of a subject, where a limit keeps them from being listed.
const EVERY_CLAIM: &str = "every claim";

/// The claim of a deployment file on which its other claims depend.
pub const COMES_UP: &str = "comes_up";

/// At most this many unchecked claims are listed by name. A longer report would itself take the time and memory that
/// have run out.
const MAX_UNDECIDED_BY_NAME: usize = 1000;

/// The results for one system, topology or match.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The system, the topology, or the match's wanted protocol.
    pub subject: String,
    /// Whether the subject is a system, a topology or a match.
    pub kind: SubjectKind,
    /// Where the subject is declared.
    pub span: Span,
    /// What its file was taken for, where that is not evident.
    pub context: Option<Box<Context>>,
    /// The exact number of reachable states, or `None` if they were not all explored.
    pub states: Option<BigUint>,
    /// One result for each claim that was asked for, in the order of the file.
    pub results: Vec<ClaimResult>,
    /// The vacuity warnings on the subject and on its claims.
    pub notes: Vec<Note>,
    /// Whether every vacuity check was decided. It is false where a limit cut them short.
    pub notes_complete: bool,
    /// How many notes, and findings of claims that have others too, were waived and so are not listed.
    pub waived: usize,
    /// The requirements of a topology that nothing is bound to, and that the verdicts take to hold.
    pub open: Vec<String>,
    /// How long [`super::subject`], or proving or verifying, took for all these claims together.
    pub time: Duration,
    /// The engines' work on the subject's states, and the depth that they reached. A plan's own search is not counted.
    pub effort: Effort,
}

impl Checked {
    pub(super) fn new(subject: &str, kind: SubjectKind, span: Span) -> Self {
        Checked {
            subject: subject.to_owned(),
            kind,
            span,
            context: None,
            states: None,
            results: Vec::new(),
            notes: Vec::new(),
            notes_complete: true,
            waived: 0,
            open: Vec::new(),
            time: Duration::ZERO,
            effort: Effort::default(),
        }
    }

    /// The results of a subject that a limit kept from being checked: each selected claim is unknown, for this reason.
    pub fn undecided(outline: &Outline, options: &super::Options, reason: &str) -> Self {
        let unnamed = [ClaimHeading::new(EVERY_CLAIM, outline.span)];
        let selected = outline.claims.iter().flatten().filter(|claim| options.selects(&outline.name, &claim.name));
        let mut claims: Vec<&ClaimHeading> = selected.take(MAX_UNDECIDED_BY_NAME + 1).collect();
        if outline.claims.is_none() || claims.len() > MAX_UNDECIDED_BY_NAME {
            claims = unnamed.iter().collect();
        }
        let unknown = |claim| ClaimResult { remark: Some(reason.to_owned()), ..ClaimResult::of(claim, "none") };
        let results = claims.into_iter().map(unknown).collect();
        Checked { results, notes_complete: false, ..Checked::new(&outline.name, outline.kind, outline.span) }
    }

    /// A warning about the run itself, as a claim of a file that fails for these reasons.
    pub(crate) fn of_warning(subject: &str, claim: &str, span: Span, reasons: Vec<Reason>) -> Self {
        let result = ClaimResult {
            verdict: Verdict::Fails,
            severity: Severity::Warning,
            evidence: Some(Evidence::Reasons(reasons)),
            ..ClaimResult::unknown(claim, span, false, "none")
        };
        Checked { results: vec![result], ..Checked::new(subject, SubjectKind::File, span) }
    }

    /// The worst outcome that bears on the exit code. With `strict`, warnings and notes do too.
    pub fn outcome(&self, strict: bool) -> Outcome {
        let counted = self.results.iter().filter(|result| result.counts(strict));
        counted.map(ClaimResult::outcome).fold(self.outcome_of_notes(!self.notes.is_empty(), strict), Outcome::max)
    }

    /// With `strict`, a note is a failure, and a search for notes that was cut short is undecided.
    pub fn outcome_of_notes(&self, has_notes: bool, strict: bool) -> Outcome {
        match strict {
            true if has_notes => Outcome::Unexpected,
            true if !self.notes_complete => Outcome::Undecided,
            _ => Outcome::AsExpected,
        }
    }
}

/// A note is a vacuity warning: a claim holds, but perhaps only because its condition never arises.
#[derive(Clone, Debug)]
pub struct Note {
    /// What was found, in a sentence.
    pub text: String,
    /// The place that it is about.
    pub span: Span,
    /// The claim that it is about, or `None` for a note on the whole system.
    pub claim: Option<String>,
}

impl Note {
    /// The text, after the name of the claim if it is about one.
    pub(crate) fn with_claim(&self) -> String {
        self.claim.as_ref().map_or_else(|| self.text.clone(), |claim| format!("{claim}: {}", self.text))
    }
}

/// What was found out about a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The claim is true of the model.
    Holds,
    /// The claim is false of the model.
    Fails,
    /// The claim was not decided, and the result's remark says why.
    Unknown,
}

impl Verdict {
    /// Whether the claim holds, or `None` if that is unknown.
    pub fn holds(self) -> Option<bool> {
        (self != Verdict::Unknown).then_some(self == Verdict::Holds)
    }
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Verdict::Holds } else { Verdict::Fails }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Verdict::Holds => "holds",
            Verdict::Fails => "fails",
            Verdict::Unknown => "unknown",
        })
    }
}

/// How a verdict compares with the expected one. The variants go from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    /// The claim holds, or fails and was expected to.
    AsExpected,
    /// The verdict is unknown.
    Undecided,
    /// The verdict is not the expected one, or its proof was rejected.
    Unexpected,
    /// Two of downbeat's own checks disagree, so the claim has no verdict.
    Bug,
}

/// The verdict on one claim, with its evidence.
#[derive(Clone, Debug)]
pub struct ClaimResult {
    /// The claim's name.
    pub claim: String,
    /// Where the claim is stated, or the first line that breaks it.
    pub span: Span,
    /// Whether the claim holds.
    pub verdict: Verdict,
    /// The number of steps, if the claim asks for one. It then holds once it has it.
    pub delay: Option<Delay>,
    /// The verdict that the file expects, which is `Fails` after `expect fail`.
    pub expected: Verdict,
    /// Whether an unexpected verdict is an error or a warning.
    pub severity: Severity,
    /// The name of the engine that reached the verdict.
    pub engine: &'static str,
    /// Whether a second engine reached the verdict too, if one was asked.
    pub is_confirmed: Option<bool>,
    /// Why the verdict is unknown, or else what is said beside it.
    pub remark: Option<String>,
    /// The counterexample, witness or explanation, in the names of the spec.
    pub evidence: Option<Evidence>,
    /// The counterexample or witness as the reference evaluator replayed it, in the variables of the model.
    pub trace: Option<Trace>,
    /// For a model that was built from another format: what the failure means there, as a sentence that follows the
    /// subject's name, with any advice.
    pub story: Option<Finding>,
    /// A drawing of where a failure with no trace lies.
    pub graph: Option<Arc<MarkedChart>>,
    /// What became of the claim's certificate, when proving or verifying.
    pub proof: Option<Proof>,
    /// Why the claim is accepted although it did not come out as expected, if it is.
    pub waiver: Option<String>,
    /// The assumptions that the verdict rests on.
    pub(super) conditions: Vec<String>,
    /// Whether two of downbeat's own checks disagree about the claim.
    pub(super) is_disputed: bool,
}

impl ClaimResult {
    pub(super) fn unknown(claim: &str, span: Span, expect_failure: bool, engine: &'static str) -> Self {
        let verdict = Verdict::Unknown;
        let expected = Verdict::from(!expect_failure);
        ClaimResult {
            claim: claim.to_owned(),
            span,
            verdict,
            delay: None,
            expected,
            severity: Severity::Error,
            engine,
            is_confirmed: None,
            remark: None,
            evidence: None,
            trace: None,
            story: None,
            graph: None,
            proof: None,
            waiver: None,
            conditions: Vec::new(),
            is_disputed: false,
        }
    }

    /// A result for the claim that has no verdict yet.
    pub(super) fn of(claim: &ClaimHeading, engine: &'static str) -> Self {
        ClaimResult {
            severity: claim.severity,
            ..ClaimResult::unknown(&claim.name, claim.span, claim.expect_failure, engine)
        }
    }

    /// Records what the verdict takes for granted, if there is a verdict.
    pub(super) fn rest_on(&mut self, condition: &Option<String>) {
        if let Some(condition) = condition.as_ref().filter(|_| self.verdict != Verdict::Unknown) {
            self.add_remark(condition);
            self.conditions.push(condition.clone());
        }
    }

    /// What the verdict takes for granted. The remark says so too.
    pub fn conditions(&self) -> &[String] {
        if self.verdict == Verdict::Unknown { &[] } else { &self.conditions }
    }

    /// Whether the claim did not come out as expected, and that bears on the exit code only under `--strict`.
    pub fn is_warning(&self) -> bool {
        self.severity == Severity::Warning && matches!(self.outcome(), Outcome::Undecided | Outcome::Unexpected)
    }

    /// Whether the claim's outcome bears on the exit code.
    pub fn counts(&self, strict: bool) -> bool {
        self.waiver.is_none() && (strict || !self.is_warning())
    }

    pub(crate) fn add_remark(&mut self, remark: &str) {
        self.remark = Some(self.remark.take().map_or(remark.to_owned(), |earlier| format!("{earlier}; {remark}")));
    }

    /// Withdraws the verdict and its evidence, because two of downbeat's own checks disagree.
    pub(super) fn disagree(&mut self, how: &str) {
        (self.verdict, self.evidence, self.is_disputed) = (Verdict::Unknown, None, true);
        self.remark = Some(format!("downbeat's own checks disagree, which is a bug: {how}"));
    }

    /// Whether the claim's stored proof is missing, damaged or stale.
    pub fn is_rejected(&self) -> bool {
        self.proof.as_ref().is_some_and(|proof| proof.standing.is_rejected())
    }

    /// Compares the verdict with the expected one, whatever the severity.
    pub fn outcome(&self) -> Outcome {
        match self.verdict {
            _ if self.is_disputed => Outcome::Bug,
            _ if self.is_rejected() => Outcome::Unexpected,
            Verdict::Unknown => Outcome::Undecided,
            verdict if verdict == self.expected => Outcome::AsExpected,
            _ => Outcome::Unexpected,
        }
    }
}

/// What supports a verdict.
#[derive(Clone, Debug)]
pub enum Evidence {
    /// A counterexample, or a witness of a `reachable` claim.
    Trace(ShownTrace),
    /// The places that cause a failure which has no trace.
    Reasons(Vec<Reason>),
    /// The adapter of a match, or why there is none.
    Match(Box<DecidedClaim>),
}

/// A replayed trace in the spec's own names.
#[derive(Clone, Debug)]
pub struct ShownTrace {
    /// The state machines and topologies on which the trace can be drawn.
    pub charts: Vec<Arc<Chart>>,
    /// The value of each variable in the initial state.
    pub start: Vec<(String, Value)>,
    /// The steps, in order.
    pub steps: Vec<ShownStep>,
    /// For a lasso, the position of the first step that repeats forever.
    pub loop_start: Option<usize>,
    /// Which part of the claim is false on this trace, and with which values. Hints come last.
    pub reasons: Vec<Reason>,
    /// The states that the explanation says an observer cannot tell from one on the trace, or from each other.
    pub alternatives: Vec<ShownAlternative>,
    /// A picture of each state, for a model that was built from a cluster's files. Otherwise it is empty.
    pub pictures: Vec<Picture>,
}

/// A reachable state that refutes some knowledge, in the names of the spec.
#[derive(Clone, Debug)]
pub struct ShownAlternative {
    /// The agents who cannot tell it from the other state, even together.
    pub agents: Vec<String>,
    /// The value of each variable.
    pub state: Vec<(String, Value)>,
}

/// One step of a trace, in the names of the spec.
#[derive(Clone, Debug, Default)]
pub struct ShownStep {
    /// The action or event, with the values of its arguments.
    pub label: String,
    /// Those arguments, by name.
    pub arguments: Vec<(String, Value)>,
    /// Where the step is declared, unless it is built in.
    pub span: Option<Span>,
    /// The values that its `choose` statements picked.
    pub choices: Vec<(String, Value)>,
    /// The variables that it changed, with their new values.
    pub changes: Vec<(String, Value)>,
    /// For each of those variables that held a set, its members before the step.
    pub earlier_members: BTreeMap<String, Vec<Value>>,
}

/// A line of an explanation. It supports the last line before it that is less deep.
#[derive(Clone, Debug)]
pub struct Reason {
    /// How far the line is indented.
    pub depth: usize,
    /// The line itself.
    pub text: String,
    /// The place in the spec, where that is not the claim.
    pub span: Option<Span>,
}

impl Reason {
    /// Splits an explanation into its findings, each with the lines that support it.
    pub(crate) fn findings(reasons: &[Reason]) -> impl Iterator<Item = &[Reason]> {
        reasons.chunk_by(|_, next| next.depth > 0)
    }
}
