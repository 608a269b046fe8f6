//! Which engines work on a model, and how they share the time.
//!
//! None can tell in advance what a model will cost it, so by default all of them work on it until every claim is
//! decided. Their shares are measured in counted work and not by the clock, so the same engine wins on every run.

use std::thread::{self, Scope};

use super::board::{Board, BoardCopy};
use super::coroutine::Coroutine;
use super::portfolio::{Engine, Observer, Portfolio};
use super::{BadStart, DECIDED_ELSEWHERE, Findings, Method, bounded, cone, explicit, sat, symbolic};
use crate::budget::{Budget, Stop};
use crate::model::{Claim, Model, Role};

/// A round is one part in this many of all the rounds before it, up to a length at which verdicts still show promptly.
const ROUND_SHARE: u64 = 4;
const LONGEST_ROUND: u64 = 16_000_000;
/// The explicit engine's head start on a model that is known to suit it, which takes some seconds.
const LONG_HEAD_START: u64 = 400_000_000;
/// The symbolic engine's share of a round, to which the other shares are relative.
const WHOLE_SHARE: u64 = 16;
/// Claims about paths make the explicit engine this many times slower than its search alone.
const PATH_COST: u64 = 2;
/// Once local searches have joined, the other engines take their time from the explicit one, down to one part in this
/// many of its own.
const LEAST_EXPLICIT_SHARE: u64 = 4;
/// A breadth-first search that is closing in gets this many times its share for a while, at the cost of SAT.
const SPRINT_FACTOR: u64 = 3;
/// Local searches get a share of one for each open claim, up to this many.
const MAX_LOCAL_SHARE: u64 = 12;
/// The shares of the SAT engine and of the search of the quotient, if they can work on all the open claims. A search
/// whose levels still grow fast gets half.
const SAT_SHARE: u64 = 12;
const QUOTIENT_SHARE: u64 = 8;
/// The share of the cones, which take nothing where no claim has a small one.
const CONE_SHARE: u64 = 16;
/// The backward search tends to finish at once or never, so its share falls when local searches join.
const FIRST_BACKWARD_SHARE: u64 = 48;
const BACKWARD_SHARE: u64 = 8;
/// The SAT engine's least share while local searches have conjectures, and the states are not counted.
const CONJECTURES_SHARE: u64 = 6;

/// When the engines join and leave. Work is in units of about one move of the explicit engine, and is measured on the
/// symbolic engine's share. No verdict depends on these.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The work that the explicit engine does before any other starts, which is also the shortest round. By default it
    /// takes a few milliseconds, which is enough for small models.
    pub head_start: u64,
    /// The backward search joins after this much work.
    pub backward_start: u64,
    /// The SAT engine, the cones and the search of the quotient join later, since most models need none of them.
    pub reductions_start: u64,
    /// Local searches join later still, since their traces are long.
    pub local_start: u64,
    /// Up to this much work, a breadth-first search that is closing in is favoured.
    pub sprint_end: u64,
    /// Once every claim is decided, the engines go on up to this much work to count the states and to shorten traces.
    pub counting: u64,
}

impl Schedule {
    pub const DEFAULT: Schedule = Schedule {
        head_start: 100_000,
        backward_start: 500_000,
        reductions_start: 2_000_000,
        local_start: 8_000_000,
        sprint_end: 40_000_000,
        counting: 40_000_000,
    };
    /// A schedule for tests, under which every engine works on even a small model.
    pub const RESTLESS: Schedule =
        Schedule { head_start: 16, backward_start: 0, reductions_start: 0, local_start: 0, sprint_end: 0, counting: 0 };
}

/// The positions of the engines in the portfolio.
const SYMBOLIC: usize = 0;
const EXPLICIT: usize = 1;
const LOCAL: usize = 2;
const SAT: usize = 3;
const QUOTIENT: usize = 4;
const BACKWARD: usize = 5;
const CONE: usize = 6;
const ENGINES: usize = 7;

/// Decides the claims with all the engines, and returns the findings of each. The first are those of the explicit
/// engine if it did all the work or outlasted the symbolic one, and otherwise those of the symbolic one.
pub fn decide(
    model: &Model,
    claims: &[&Claim],
    budget: &Budget,
    schedule: Schedule,
    observer: Observer,
) -> Result<Vec<Findings>, BadStart> {
    let mut is_stopped = false;
    let observer: Observer = &mut |findings| observer(findings).inspect_err(|_| is_stopped = true);
    let first_round = if model.favors_explicit_search { LONG_HEAD_START } else { schedule.head_start };
    let mut found = with_portfolio(model, claims, budget, |portfolio| {
        share_out(portfolio, first_round, budget, schedule, observer)
    })?;
    // An engine may have lacked only the memory that the others held, so it gets another run by itself.
    let lacks_room = |findings: &&Findings| findings.answers.iter().any(|answer| matches!(answer, Err(Stop::Memory)));
    let starved = Vec::from_iter(found.iter().filter(lacks_room).map(|findings| findings.method));
    if is_stopped || starved.is_empty() {
        return Ok(found);
    }
    let board = Board::of(claims, &found);
    if !board.is_decided() {
        found.push(bounded::sat_on_open(&board, model, claims, budget));
        if starved.contains(&Method::Symbolic) && starved.len() > 1 && !Board::of(claims, &found).is_decided() {
            found.push(symbolic::decide(model, claims, budget)?);
        }
    }
    Ok(found)
}

/// Decides the claims with the explicit, the symbolic or the SAT engine alone.
pub fn decide_alone(
    method: Method,
    model: &Model,
    claims: &[&Claim],
    budget: &Budget,
    observer: Observer,
) -> Result<Findings, BadStart> {
    let engine = match method {
        Method::Symbolic => SYMBOLIC,
        Method::Sat => SAT,
        _ => EXPLICIT,
    };
    with_portfolio(model, claims, budget, |mut portfolio| {
        let mut spent = 0;
        let mut ended = Ok(());
        while ended.is_ok() && portfolio.is_running(engine) {
            // Rounds serve only the observer here, and each costs a little, so they double.
            let mut work = [0; ENGINES];
            work[engine] = LONGEST_ROUND.max(spent);
            spent = spent.saturating_add(work[engine]);
            ended = portfolio.round(&work, observer)?;
        }
        Ok(portfolio.finish(&ended.err().unwrap_or(DECIDED_ELSEWHERE)).swap_remove(engine))
    })
}

/// Hands `work` a portfolio of all the engines, none of which has started.
fn with_portfolio<T>(model: &Model, claims: &[&Claim], budget: &Budget, work: impl FnOnce(Portfolio) -> T) -> T {
    explicit::with_engines(model, claims, budget, |explicit::Engines { breadth_first, local, quotient }| {
        thread::scope(|scope| {
            let [symbolic, sat, backward, cone] = coroutines(scope, model, claims, budget);
            work(Portfolio::new(claims, vec![symbolic, breadth_first, local, sat, quotient, backward, cone]))
        })
    })
}

/// Returns the symbolic engine, the SAT engine, the backward search and the search of cones.
fn coroutines<'scope>(
    scope: &'scope Scope<'scope, '_>,
    model: &'scope Model,
    claims: &'scope [&Claim],
    budget: &'scope Budget,
) -> [Box<dyn Engine + 'scope>; 4] {
    let all = Vec::from_iter(0..claims.len());
    let safety = all.iter().copied().filter(|&claim| !claims[claim].goal.is_about_paths()).collect();
    let sliceable = all.iter().copied().filter(|&claim| cone::accepts(claims[claim])).collect();
    let symbolic = Coroutine::new(scope, Method::Symbolic, all, symbolic::EXCHANGE_RATE, |board, on_progress| {
        symbolic::decide_open(model, claims, board, &symbolic::Meter::new(budget, Default::default(), on_progress))
    });
    let sat = Coroutine::new(scope, Method::Sat, safety, sat::EXCHANGE_RATE, |board, on_progress| {
        Ok(sat::decide_open(model, claims, board, &sat::Meter::new(budget, Default::default(), on_progress)))
    });
    let on_diagrams = |accepted, decide: fn(&Model, &[&Claim], &BoardCopy, &symbolic::Meter) -> Findings| {
        Box::new(Coroutine::new(
            scope,
            Method::Symbolic,
            accepted,
            symbolic::EXCHANGE_RATE,
            move |board, on_progress| {
                Ok(decide(model, claims, board, &symbolic::Meter::new(budget, Default::default(), on_progress)))
            },
        ))
    };
    let backward = on_diagrams(symbolic::backward::accepted(model, claims), symbolic::backward::decide_open);
    [Box::new(symbolic), Box::new(sat), backward, on_diagrams(sliceable, cone::decide_open)]
}

/// Runs rounds until nothing more is worth finding out. The first is the explicit engine's alone.
fn share_out(
    mut portfolio: Portfolio,
    first_round: u64,
    budget: &Budget,
    schedule: Schedule,
    observer: Observer,
) -> Result<Vec<Findings>, BadStart> {
    let mut work = [0; ENGINES];
    work[EXPLICIT] = first_round;
    let mut spent = 0;
    portfolio.board.has_rivals = true;
    let reason = loop {
        if let Err(stop) = portfolio.round(&work, observer)? {
            break stop;
        }
        if !is_worth_going_on(&portfolio, spent < schedule.counting) {
            break budget.poll().err().unwrap_or(DECIDED_ELSEWHERE);
        }
        // Searches that may never end do not outlast the symbolic engine.
        if !portfolio.is_running(SYMBOLIC) {
            portfolio.board.has_rivals = false;
            [LOCAL, SAT, BACKWARD, CONE].into_iter().for_each(|engine| portfolio.retire(engine));
        }
        let length = (spent / ROUND_SHARE).clamp(schedule.head_start, LONGEST_ROUND);
        work = shares(&portfolio, spent, schedule).map(|share| length * share / WHOLE_SHARE);
        spent += length;
    };
    let has_explicit_led =
        spent == 0 || !portfolio.board.has_rivals || portfolio.is_running(SYMBOLIC) && has_finished(&portfolio);
    let mut found = portfolio.finish(&reason);
    if has_explicit_led {
        found.swap(SYMBOLIC, EXPLICIT);
    }
    Ok(found)
}

/// Returns whether the explicit engine has ended, and not for lack of room.
fn has_finished(portfolio: &Portfolio) -> bool {
    let lacks_room = |answer: &Result<_, Stop>| matches!(answer, Err(Stop::Memory | explicit::TOO_MANY_STATES));
    !portfolio.is_running(EXPLICIT) && !portfolio.findings[EXPLICIT].answers.iter().any(lacks_room)
}

/// Returns whether another round could decide a claim, or soon count the states or shorten a trace.
fn is_worth_going_on(portfolio: &Portfolio, may_count: bool) -> bool {
    if portfolio.board.is_decided() {
        // Once it has the states, the symbolic engine spends only a bounded amount on traces.
        let can_add = may_count || portfolio.findings[SYMBOLIC].states.is_some();
        can_add && portfolio.is_running(SYMBOLIC) && !has_finished(portfolio)
    } else {
        [SYMBOLIC, EXPLICIT, QUOTIENT].into_iter().any(|engine| portfolio.open_claims(engine) > 0)
    }
}

/// Returns each engine's share of the next round.
fn shares(portfolio: &Portfolio, spent: u64, schedule: Schedule) -> [u64; ENGINES] {
    // Vacuity checks are many and mostly easy, so they count in full only once nothing else is left.
    let reported = portfolio.board.without(|claim| matches!(portfolio.claims[claim].role, Role::VacuityCheck { .. }));
    let board = if reported.is_decided() { &portfolio.board } else { &reported };
    let by_open_claims = |engine: usize, share: u64| {
        let earned = (share * portfolio.open_on(engine, board) as u64).div_ceil(board.open_claims().max(1) as u64);
        // In a long run they get a little all the same, or one hard claim would leave the others' passes unexamined.
        earned.max((spent >= schedule.sprint_end && portfolio.open_claims(engine) > 0).into())
    };
    let is_sprinting = portfolio.is_closing_in(EXPLICIT) && spent < schedule.sprint_end;
    let mut shares = [0; ENGINES];
    if spent >= schedule.local_start {
        shares[LOCAL] = MAX_LOCAL_SHARE.min(portfolio.open_claims(LOCAL) as u64);
    }
    if spent >= schedule.reductions_start {
        shares[SAT] = by_open_claims(SAT, SAT_SHARE);
        let quotient_share = if portfolio.is_closing_in(QUOTIENT) { QUOTIENT_SHARE } else { QUOTIENT_SHARE / 2 };
        shares[QUOTIENT] = by_open_claims(QUOTIENT, quotient_share);
        shares[CONE] = if is_sprinting { 0 } else { by_open_claims(CONE, CONE_SHARE) };
    }
    // The backward search serves to do without the reachable states.
    if spent >= schedule.backward_start && !is_sprinting && portfolio.board.states.is_none() {
        let share = if spent < schedule.local_start { FIRST_BACKWARD_SHARE } else { BACKWARD_SHARE };
        shares[BACKWARD] = by_open_claims(BACKWARD, share);
    }
    if !portfolio.board.lemmas.conjectured.is_empty() && portfolio.board.states.is_none() {
        shares[SAT] = shares[SAT].max(CONJECTURES_SHARE);
    }
    let path_cost = if portfolio.claims.iter().any(|claim| claim.goal.is_about_paths()) { PATH_COST } else { 1 };
    // A search that is closing in on its last state is not made to wait for those that only might finish.
    let is_spared = spent < schedule.local_start || portfolio.is_closing_in(EXPLICIT);
    let taken = if is_spared { shares[LOCAL] } else { shares.iter().sum() };
    let left = WHOLE_SHARE.saturating_sub(path_cost * taken);
    shares[EXPLICIT] = left.max(WHOLE_SHARE / LEAST_EXPLICIT_SHARE) / path_cost;
    if is_sprinting {
        shares[EXPLICIT] *= SPRINT_FACTOR;
        shares[SAT] = shares[SAT].div_ceil(SPRINT_FACTOR);
    }
    shares[SYMBOLIC] = WHOLE_SHARE;
    shares
}
