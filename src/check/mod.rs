//! Decides the claims of a subject. This module runs the engines within the limits, has every counterexample and
//! witness replayed by the reference evaluator, and returns the results as data.

mod evidence;
mod hints;
mod live;
pub mod matches;
mod opinions;
pub mod planning;
pub mod proofs;
mod reasons;
mod results;
mod stale;
mod systems;
mod topologies;

use std::sync::Arc;
use std::time::Instant;

pub use evidence::{shown_state, shown_step, shown_trace};
pub use live::FAILED_FAST;
pub use results::{
    COMES_UP, Checked, ClaimResult, Evidence, Note, Outcome, Reason, ShownAlternative, ShownStep, ShownTrace,
    SubjectKind, Verdict,
};
pub use systems::system;
pub use topologies::deployment;

use self::matches::{MatchError, Solvers};
use crate::budget::Budget;
#[doc(inline)]
pub use crate::engine::{Effort, random::Runs};
use crate::model::Outline;
pub use crate::model::Severity;
use crate::protocol::MatchClaim;
use crate::source::{Code, Diagnostic};
pub use crate::verify::Subject;

/// How a system's states are explored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// All the engines work side by side until every claim is decided.
    #[default]
    Auto,
    /// Breadth-first search, which stores every state.
    Explicit,
    /// Fixpoints over sets of states, which are kept as decision diagrams.
    Symbolic,
    /// Induction, IC3 and bounded model checking. It leaves the claims about paths unknown, and counts no states.
    Sat,
    /// Random simulation. It can only come upon a trace, and leaves every other claim unknown.
    Random(Runs),
}

/// Which claims are decided, how, and within which limits.
#[derive(Clone, Default)]
pub struct Options {
    /// Claims by name, as `Subject.name`, or all of a `Subject`; none means all. A system's built-in claims are always checked with them.
    pub only: Vec<String>,
    /// The engine that explores each system.
    pub engine: Engine,
    /// Whether the other engine has to confirm a system's verdicts.
    pub both_engines: bool,
    /// The solvers that confirm each match.
    pub solvers: Solvers,
    /// The limits on time and memory, past which a claim is unknown.
    pub budget: Budget,
    /// Whether to leave a system's other claims unknown once one whose severity is `error` has an unexpected verdict.
    pub fail_fast: bool,
    /// A callback that is told each verdict on a system as soon as it is known.
    pub on_verdict: Option<VerdictCallback>,
}

/// A callback that gets the name of a system, and the result for one of its claims. The final result has the same
/// verdict unless a premise turns out to fail, and may have a shorter trace.
pub type VerdictCallback = Arc<dyn Fn(&str, &ClaimResult) + Send + Sync>;

impl Options {
    /// Whether some claim of the subject may be selected.
    pub fn selects_any(&self, subject: &Outline) -> bool {
        subject.claims.is_none() || subject.claim_names().any(|claim| self.selects(&subject.name, claim))
    }

    /// Whether this claim of this subject is asked for.
    pub fn selects(&self, subject: &str, claim: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| names(wanted, subject, claim))
    }
}

/// Whether an entry of [`Options::only`] means this claim.
pub fn names(wanted: &str, subject: &str, claim: &str) -> bool {
    wanted == claim
        || wanted == subject
        || wanted.strip_prefix(subject).and_then(|rest| rest.strip_prefix('.')) == Some(claim)
}

/// Decides a subject's claims, on the current rayon thread pool. The error is for bad input that only a search finds.
pub fn subject(subject: Subject, options: &Options) -> Result<Checked, Diagnostic> {
    let started = Instant::now();
    let checked = match subject {
        Subject::Match(claim) => match_claim(claim, options),
        // These run on a thread of the pool, which takes part in each round of the search instead of waiting for it.
        Subject::Deployment(deployed) => rayon::scope(|_| deployment(deployed, options)),
        Subject::System(model) => rayon::scope(|_| system(model, options)),
    }?;
    Ok(Checked { time: started.elapsed(), ..checked })
}

/// Decides a match. The error is for a solver that was asked for and cannot be run.
pub fn match_claim(claim: &MatchClaim, options: &Options) -> Result<Checked, Diagnostic> {
    let mut result = ClaimResult::unknown(&claim.name, claim.span, claim.expect_failure, "matching");
    match matches::decide_claim(claim, options.solvers, &options.budget) {
        Ok(decided) => {
            (result.verdict, result.evidence) = (decided.holds().into(), Some(Evidence::Match(Box::new(decided))))
        }
        Err(MatchError::Stopped(stop)) => result.remark = Some(stop.to_string()),
        Err(MatchError::Disagreement(how)) => result.disagree(&how),
        Err(error @ MatchError::SolverUnavailable(_)) => return Err(Diagnostic::new(Code::Usage, error.to_string())),
    }
    Ok(Checked { results: vec![result], ..Checked::new(&claim.want.name, SubjectKind::Protocol, claim.span) })
}
