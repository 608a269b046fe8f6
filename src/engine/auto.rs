//! A portfolio of the symbolic engine, the explicit one and local searches, which take turns until every claim is
//! decided.
//!
//! None can tell in advance what a model will cost it, so they share the time. Turns are measured in counted work and
//! not by the clock, so the same engine wins on every run.

use std::cell::{Cell, RefCell};

use super::board::Board;
use super::explicit::{self, Run};
use super::symbolic::{self, Meter, Progress, Tuning};
use super::{BadStart, DECIDED_LOCALLY, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::model::{Claim, Model};

/// The work that the explicit engine does before the symbolic one starts. It takes a few milliseconds, which is enough
/// for small models.
const HEAD_START: u64 = 100_000;
/// This many units of explicit work take about as long as one unit of symbolic work.
const EXCHANGE_RATE: u64 = 16;
/// Temporal claims make the explicit engine this many times slower than its search alone.
const PATH_COST: u64 = 2;
/// The explicit engine gets a turn each time that the symbolic work has grown by one part in this many.
const TURN_SHARE: u64 = 4;
/// Local searches start after this much symbolic work, since their traces are long and most models need none.
const LOCAL_START: u64 = 500_000;
/// For each open claim, local searches get one part in this many of the symbolic engine's time.
const LOCAL_SHARE: u64 = 16;
/// No more claims than this add to their time.
const MAX_LOCAL_CLAIMS: u64 = 12;
/// Once other engines have decided every claim, the symbolic one may go on up to this much work to count the states.
const COUNTING_WORK: u64 = 20_000_000;

/// A symbolic cross-check is given up after this much work.
const SECOND_OPINION_WORK: u64 = 300_000_000;
/// An explicit cross-check runs to the end only for up to this many states.
const SECOND_OPINION_STATES: u32 = 20_000_000;
/// The symbolic work that [`glance`] allows.
const GLANCE_WORK: u64 = 1_500_000;

/// Stops the symbolic engine when the explicit one has finished, or when its own allowance is spent.
const OVERTAKEN: Stop = Stop::Beyond("the other engine took over");

/// Decides the claims with the portfolio. Returns the findings of each engine that ran, starting with the one that
/// finished, unless the symbolic engine had to run again by itself: that run comes last.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Vec<Findings>, BadStart> {
    let mut found = explicit::with_run(model, claims, budget, |run| alternate(model, claims, budget, run))?;
    // If the explicit engine ran out of room, the symbolic one was stopped with it or lacked the memory that it held.
    // So the symbolic engine gets another run by itself.
    let lacks_room = |answer: &Result<_, Stop>| matches!(answer, Err(Stop::Memory | explicit::TOO_MANY_STATES));
    if found.iter().any(|findings| findings.method == Method::Explicit && findings.answers.iter().any(lacks_room))
        && !Findings::are_complete(&found)
    {
        found.push(symbolic::decide(model, claims, budget)?);
    }
    Ok(found)
}

/// Runs the symbolic engine, and advances the explicit `run` and local searches from its progress callback.
fn alternate(model: &Model, claims: &[&Claim], budget: &Budget, mut run: Run) -> Result<Vec<Findings>, BadStart> {
    run.advance(HEAD_START);
    if run.ended() != Err(Stop::Paused) {
        return Ok(vec![run.findings()?]);
    }
    let cost = if claims.iter().any(|claim| claim.goal.is_about_paths()) { PATH_COST } else { 1 };
    let board = Board::new(claims.len());
    let local = RefCell::new(run.local(&board));
    let run = RefCell::new(run);
    let next_turn = Cell::new(HEAD_START / EXCHANGE_RATE);
    let shared_up_to = Cell::new(LOCAL_START);
    let on_progress = |progress: Progress| {
        let mut run = run.borrow_mut();
        if progress.work >= next_turn.get() {
            next_turn.set(progress.work + progress.work / TURN_SHARE);
            let mut local = local.borrow_mut();
            let unshared = progress.work.saturating_sub(shared_up_to.get());
            shared_up_to.set(shared_up_to.get() + unshared);
            let sharers = MAX_LOCAL_CLAIMS.min(local.open_claims() as u64);
            local.advance_by(unshared * EXCHANGE_RATE * sharers / LOCAL_SHARE);
            // The time of local searches is taken from the explicit engine's, down to a quarter of that.
            let share = progress.work * EXCHANGE_RATE / cost;
            let allowance = HEAD_START + share.saturating_sub(local.work()).max(share / 4);
            // Once the states are counted, a search that cannot end within its allowance is not worth a turn.
            if progress.states.is_none_or(|states| states * run.work_per_state() <= allowance.into()) {
                run.advance(allowance);
            }
            let has_counted_enough = progress.states.is_none() && progress.work > COUNTING_WORK;
            if has_counted_enough && board.is_decided() || progress.claim.is_some_and(|claim| !board.is_open(claim)) {
                return Err(DECIDED_LOCALLY);
            }
        }
        match run.ended() {
            Err(Stop::Paused) => Ok(()),
            Err(stop) => Err(stop),
            Ok(()) => Err(OVERTAKEN),
        }
    };
    let meter = Meter::new(budget, Tuning::default(), &on_progress);
    let symbolic_findings = symbolic::decide_open(model, claims, &board, &meter)?;
    drop(meter);
    let mut run = run.into_inner();
    let is_storable = symbolic_findings.states.as_ref().is_none_or(|states| *states <= u32::MAX.into());
    let mut found = vec![symbolic_findings, local.into_inner().findings()];
    if board.is_decided() && run.ended().is_err() || Findings::are_complete(&found) || !is_storable {
        // A shortest trace may be among the explicit engine's finds.
        found.insert(1, run.findings()?);
    } else {
        // The symbolic engine gave up, and the states may fit in the table, so the explicit engine runs to the end.
        run.advance(u64::MAX);
        found.insert(0, run.findings()?);
    }
    Ok(found)
}

/// Makes a quick attempt at the claims, and returns what either engine finds within about half a second.
pub fn glance(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let explicit_findings = explicit::with_run(model, claims, budget, |mut run| {
        run.advance(HEAD_START);
        run.findings()
    })?;
    if Findings::are_complete(std::slice::from_ref(&explicit_findings)) {
        Ok(explicit_findings)
    } else {
        symbolic_within(GLANCE_WORK, model, claims, budget)
    }
}

/// Runs the symbolic engine for at most `work` operations.
fn symbolic_within(work: u64, model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let on_progress = |progress: Progress| if progress.work > work { Err(OVERTAKEN) } else { Ok(()) };
    symbolic::decide_with(model, claims, budget, Tuning::default(), &on_progress)
}

/// Cross-checks the findings in `first` with the other engine, as far as that is affordable. If the symbolic engine
/// left claims to local searches, it is the other engine for those.
pub fn second_opinions(
    model: &Model,
    claims: &[&Claim],
    budget: &Budget,
    first: &Findings,
) -> Result<Vec<Findings>, BadStart> {
    let mut found = vec![by_other_engine(model, claims, budget, first)?];
    if first.answers.iter().any(|answer| matches!(answer, Err(stop) if *stop == DECIDED_LOCALLY)) {
        found.push(symbolic_within(SECOND_OPINION_WORK, model, claims, budget)?);
    }
    Ok(found)
}

/// Runs the engine that did not produce `first`.
fn by_other_engine(model: &Model, claims: &[&Claim], budget: &Budget, first: &Findings) -> Result<Findings, BadStart> {
    match first.method {
        Method::Explicit | Method::Graph | Method::Random => {
            symbolic_within(SECOND_OPINION_WORK, model, claims, budget)
        }
        Method::Symbolic if first.states.as_ref().is_some_and(|states| *states <= SECOND_OPINION_STATES.into()) => {
            explicit::decide(model, claims, budget)
        }
        Method::Symbolic => explicit::with_run(model, claims, budget, |mut run| {
            run.advance(SECOND_OPINION_STATES.into());
            run.findings()
        }),
    }
}
