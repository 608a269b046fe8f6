//! The explicit-state engine, which stores every reachable state exactly, in breadth-first order.
//!
//! Safety claims are checked on the fly during that search. The transition graph is computed afterwards, and only for a
//! claim about paths. States get the same numbers on any number of threads, so the traces are the same too.

mod cycles;
mod expand;
mod graph;
mod lanes;
mod lasso;
pub mod local;
mod monitors;
mod packing;
mod product;
mod search;
mod space;
mod table;
mod traces;

use self::expand::{Compiled, Pool};
use self::monitors::Monitors;
use self::search::Search;
use self::space::StateSpace;
use super::temporal::Temporal;
use super::{BadStart, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::model::{Answer, Claim, Goal, Model, Role};

/// A state's number, which is its position in the breadth-first order.
type StateId = u32;
/// Stops a search whose states can no longer be numbered by a [`StateId`].
pub(super) const TOO_MANY_STATES: Stop = Stop::Beyond("there are more than four billion states to store");
/// The work that is charged for one move of a product with an automaton, which is stored and searched for cycles.
const PRODUCT_MOVE_COST: u64 = 4;

/// Decides the claims by explicit-state search, on the current rayon thread pool.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    with_run(model, claims, budget, |mut run| {
        run.advance(u64::MAX);
        run.findings()
    })
}

/// Compiles the model, and hands `work` a [`Run`] that has not started yet.
pub fn with_run<T>(model: &Model, claims: &[&Claim], budget: &Budget, work: impl FnOnce(Run) -> T) -> T {
    let compiled = Compiled::new(model, budget);
    let pool = Pool::new(&compiled);
    let monitors = Monitors::new(model, claims);
    let searched = Err(Stop::Paused);
    let answers = Vec::new();
    let temporal = Temporal::new(model);
    work(Run { pool: &pool, claims, monitors, search: None, bad_start: None, searched, answers, temporal, next_try: 0 })
}

/// A run of the engine that can be paused and resumed. Its work is counted in units of about one move.
pub struct Run<'a> {
    pool: &'a Pool<'a>,
    claims: &'a [&'a Claim],
    monitors: Monitors,
    /// This is `None` until the initial states have been enumerated.
    search: Option<Search<'a>>,
    bad_start: Option<BadStart>,
    /// `Ok` once the search has ended, and otherwise the reason that it has not.
    searched: Result<(), Stop>,
    /// This is empty until the search has ended. A claim whose products exceeded the allowance has [`Stop::Paused`].
    answers: Vec<Result<Answer, Stop>>,
    temporal: Temporal<'a, fixedbitset::FixedBitSet>,
    /// The least allowance that is worth another attempt. Doubling it bounds the work that is repeated.
    next_try: u64,
}

impl<'a> Run<'a> {
    /// Returns local searches for the same claims, which have not started yet.
    pub(super) fn local<'b>(&self, board: &'b super::board::Board) -> local::LocalRun<'a, 'b> {
        local::LocalRun::new(self.pool, self.claims, board)
    }

    /// Continues until the run ends, or its total work reaches `allowance`.
    pub fn advance(&mut self, allowance: u64) {
        if self.ended() != Err(Stop::Paused) || allowance < self.next_try {
            return;
        }
        if self.searched.is_err() {
            let done = self.search.as_ref().map(|search| search.work);
            self.searched = self.resume_search(allowance);
            if self.search.as_ref().map(|search| search.work) == done {
                self.next_try = allowance.saturating_mul(2);
            }
        }
        if self.searched.is_ok() {
            self.answer(allowance / PRODUCT_MOVE_COST);
            self.next_try = allowance.saturating_mul(2);
        }
    }

    /// Starts or resumes the breadth-first search.
    fn resume_search(&mut self, allowance: u64) -> Result<(), Stop> {
        if self.search.is_none() {
            match Search::start(self.pool, allowance)? {
                Ok(search) => self.search = Some(search),
                Err(bad) => self.bad_start = Some(bad),
            }
        }
        self.search.as_mut().map_or(Ok(()), |search| search.run(&mut self.monitors, allowance))
    }

    /// Returns `Ok` once nothing is left to do, [`Stop::Paused`] if the run can be advanced, and otherwise what stopped
    /// it.
    pub fn ended(&self) -> Result<(), Stop> {
        let is_paused = self.answers.iter().any(|answer| matches!(answer, Err(Stop::Paused)));
        if is_paused { Err(Stop::Paused) } else { self.searched.clone() }
    }

    /// Returns the mean work for each state that has been expanded.
    pub fn work_per_state(&self) -> u64 {
        self.search.as_ref().map_or(1, Search::work_per_state)
    }

    /// Answers the claims that are still open. Products with automata may have `product_moves` moves in all; nothing
    /// else needs a limit, since nothing else is much larger than the search.
    fn answer(&mut self, product_moves: u64) {
        let Some(search) = &self.search else { return };
        let monitors = &self.monitors;
        let mut space = StateSpace::new(search, product_moves);
        let mut earlier = std::mem::take(&mut self.answers).into_iter();
        for (position, claim) in self.claims.iter().enumerate() {
            let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
            let settled = earlier.next().filter(|answer| !matches!(answer, Err(Stop::Paused)));
            let answer = settled.unwrap_or_else(|| match (monitors.detection(position), &self.searched) {
                (Some(_), _) if matches!(claim.role, Role::VacuityCheck { .. }) => Ok(Answer::bare(seeks_witness)),
                (Some(detection), _) => search.trace_of(detection).map(|trace| Answer::shown(seeks_witness, trace)),
                (None, _) if monitors.has_fault() => Err(super::AFTER_FAULT),
                (None, Err(stop)) => Err(stop.clone()),
                (None, Ok(())) if monitors.covers(position) => Ok(Answer::bare(!seeks_witness)),
                (None, Ok(())) => self.temporal.decide(&mut space, claim),
            });
            let ends_run = claim.role == Role::Premise && answer.as_ref().is_ok_and(|answer| !answer.holds);
            self.answers.push(answer);
            if ends_run {
                break;
            }
        }
    }

    /// Ends the run, and returns what it has found so far.
    pub fn findings(mut self) -> Result<Findings, BadStart> {
        self.bad_start.take().map_or(Ok(()), Err)?;
        // An unfinished search still decides the claims for which it came upon a trace.
        if let Err(stop) = self.searched.clone() {
            self.answers = vec![Err(if self.search.is_some() { Stop::Paused } else { stop }); self.claims.len()];
            self.answer(0);
        }
        let is_counted = self.searched.is_ok() && !self.monitors.has_fault();
        let effort = self.search.as_ref().map(Search::effort).unwrap_or_default();
        let states = self.search.filter(|_| is_counted).map(|search| search.count().into());
        Ok(Findings { effort, method: Method::Explicit, states, answers: self.answers })
    }
}
