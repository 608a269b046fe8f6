//! Runs of one engine with a limit on its work: a glance at a model, a last try, and second opinions.

use super::auto::Schedule;
use super::board::{Board, BoardCopy};
use super::symbolic::{self, Progress, Tuning};
use super::{BadStart, DECIDED_ELSEWHERE, Findings, Method, explicit, sat};
use crate::budget::{Budget, Stop};
use crate::model::{Claim, Model};

/// A symbolic cross-check is given up after this much work.
const SECOND_OPINION_WORK: u64 = 300_000_000;
/// An explicit cross-check runs to the end only for up to this many states.
const SECOND_OPINION_STATES: u32 = 20_000_000;
/// The symbolic work that [`glance`] allows.
const GLANCE_WORK: u64 = 1_500_000;
/// The work that [`sat_on_open`] allows.
const LAST_SAT_WORK: u64 = 500_000_000;
const SPENT: Stop = Stop::Beyond("its allowance of work was spent");

/// Makes a quick attempt at the claims, and returns what either engine finds within about half a second.
pub fn glance(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let explicit_findings = explicit::decide_within(Schedule::DEFAULT.head_start, model, claims, budget)?;
    if Board::of(claims, std::slice::from_ref(&explicit_findings)).is_decided() {
        Ok(explicit_findings)
    } else {
        symbolic_within(GLANCE_WORK, model, claims, budget)
    }
}

/// Runs the symbolic engine for at most `work` operations.
fn symbolic_within(work: u64, model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let on_progress = |progress: Progress| if progress.work > work { Err(SPENT) } else { Ok(()) };
    symbolic::decide_with(model, claims, budget, Tuning::default(), &on_progress)
}

/// Runs the SAT engine on the claims that are open, for some seconds' work.
pub(super) fn sat_on_open(board: &Board, model: &Model, claims: &[&Claim], budget: &Budget) -> Findings {
    let on_progress = |progress: Progress| if progress.work > LAST_SAT_WORK { Err(SPENT) } else { Ok(()) };
    sat::decide_open(
        model,
        claims,
        &BoardCopy::new(board.clone()),
        &sat::Meter::new(budget, Default::default(), &on_progress),
    )
}

/// Cross-checks the findings in `first` with another engine, as far as that is affordable. If its engine left claims to
/// others, it is the other engine for those.
pub fn second_opinions(
    model: &Model,
    claims: &[&Claim],
    budget: &Budget,
    first: &Findings,
) -> Result<Vec<Findings>, BadStart> {
    let is_small = first.states.as_ref().is_some_and(|states| *states <= SECOND_OPINION_STATES.into());
    let explicit_work = if is_small { u64::MAX } else { SECOND_OPINION_STATES.into() };
    let has_left_claims = first.answers.iter().any(|answer| matches!(answer, Err(DECIDED_ELSEWHERE)));
    let mut found = Vec::new();
    if first.method == Method::Symbolic || has_left_claims {
        found.push(explicit::decide_within(explicit_work, model, claims, budget)?);
    }
    if first.method != Method::Symbolic || has_left_claims {
        found.push(symbolic_within(SECOND_OPINION_WORK, model, claims, budget)?);
    }
    Ok(found)
}
