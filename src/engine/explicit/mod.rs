//! The explicit engine: every reachable state is stored exactly, in the order of a breadth-first search.
//!
//! Safety claims are watched during that search. The moves are found again, and kept, only for a claim about paths.
//! States get the same numbers on any number of threads, and so every trace is the same too.

mod cycles;
mod expand;
mod graph;
mod lanes;
mod packing;
mod product;
mod search;
mod space;
mod table;
mod tour;
mod traces;
mod watch;

use self::expand::{Compiled, Pool};
use self::search::Search;
use self::space::Explored;
use self::watch::Watches;
use super::temporal::Temporal;
use super::{BadStart, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::model::{Answer, Claim, Goal, Model, Role};

/// A state's place in the order of the search.
type StateId = u32;
pub(super) const TOO_MANY_STATES: Stop = Stop::Beyond("there are more than four billion states to store");

/// Runs on the current rayon thread pool.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    with_run(model, claims, budget, |mut run| {
        run.advance(u64::MAX);
        run.findings()
    })
}

pub fn with_run<T>(model: &Model, claims: &[&Claim], budget: &Budget, work: impl FnOnce(Run) -> T) -> T {
    let compiled = Compiled::new(model, budget);
    let (pool, watches) = (Pool::new(&compiled), Watches::new(model, claims));
    work(Run { pool: &pool, claims, watches, search: None, bad_start: None, ended: Err(Stop::Paused), next_try: 0 })
}

/// A search that can be paused. Its work is counted in units of about one move.
pub struct Run<'a> {
    pool: &'a Pool<'a>,
    claims: &'a [&'a Claim],
    watches: Watches,
    search: Option<Search<'a>>,
    bad_start: Option<BadStart>,
    ended: Result<(), Stop>,
    /// An attempt that got nowhere is repeated only with twice the allowance.
    next_try: u64,
}

impl Run<'_> {
    /// Searches until that much work is done in all.
    pub fn advance(&mut self, allowance: u64) {
        if self.ended != Err(Stop::Paused) || allowance < self.next_try {
            return;
        }
        let done = self.search.as_ref().map(|search| search.work);
        self.ended = self.search_on(allowance);
        if self.search.as_ref().map(|search| search.work) == done {
            self.next_try = allowance.saturating_mul(2);
        }
    }

    fn search_on(&mut self, allowance: u64) -> Result<(), Stop> {
        if self.search.is_none() {
            match Search::start(self.pool, allowance)? {
                Ok(search) => self.search = Some(search),
                Err(bad) => self.bad_start = Some(bad),
            }
        }
        self.search.as_mut().map_or(Ok(()), |search| search.run(&mut self.watches, allowance))
    }

    /// Ok once there is nothing left to search for.
    pub fn ended(&self) -> &Result<(), Stop> {
        &self.ended
    }

    /// The work that each state has taken so far.
    pub fn work_per_state(&self) -> u64 {
        self.search.as_ref().map_or(1, Search::work_per_state)
    }

    /// Decides the claims about paths too, if the search has ended.
    pub fn findings(mut self) -> Result<Findings, BadStart> {
        self.bad_start.take().map_or(Ok(()), Err)?;
        let Run { claims, watches, ended, .. } = &self;
        let Some(search) = &self.search else {
            return Ok(Findings::stopped(
                Method::Explicit,
                claims.len(),
                ended.as_ref().expect_err("it did not start"),
            ));
        };
        let states = (ended.is_ok() && !watches.has_fault()).then(|| search.count().into());
        let (mut space, mut temporal) = (Explored::new(search), Temporal::new(self.pool.compiled.model));
        let mut answers = Vec::new();
        for (position, claim) in claims.iter().enumerate() {
            let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
            let answer = match (watches.sighting(position), ended) {
                (Some(_), _) if matches!(claim.role, Role::Probe { .. }) => Ok(Answer::bare(seeks_witness)),
                (Some(sighting), _) => search.trace_of(sighting).map(|trace| Answer::shown(seeks_witness, trace)),
                (None, _) if watches.has_fault() => Err(super::AFTER_FAULT),
                (None, Err(stop)) => Err(stop.clone()),
                (None, Ok(())) if watches.covers(position) => Ok(Answer::bare(!seeks_witness)),
                (None, Ok(())) => temporal.decide(&mut space, claim),
            };
            let ends_run = claim.role == Role::Premise && answer.as_ref().is_ok_and(|answer| !answer.holds);
            answers.push(answer);
            if ends_run {
                break;
            }
        }
        Ok(Findings { method: Method::Explicit, states, answers })
    }
}
