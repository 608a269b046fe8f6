//! The explicit-state engine, which stores every reachable state exactly, in breadth-first order.
//!
//! Safety claims are checked on the fly during that search. The transition graph is computed afterwards, and only for a
//! claim about paths. States get the same numbers on any number of threads, so the traces are the same too.

mod agents;
mod cycles;
mod expand;
mod graph;
mod lanes;
mod lasso;
pub mod local;
mod monitors;
mod packing;
mod product;
mod quotient;
mod run;
mod search;
mod space;
mod table;
mod traces;

use self::expand::{Compiled, Pool};
use self::local::LocalRun;
use self::monitors::Monitors;
use self::quotient::{Quotient, Storage};
use self::run::Run;
use self::search::Search;
use super::board::Board;
use super::portfolio::Engine;
use super::{BadStart, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::model::{Claim, Model, State};

/// A state's number, which is its position in the breadth-first order.
type StateId = u32;
/// Stops a search whose states can no longer be numbered by a [`StateId`].
pub(super) const TOO_MANY_STATES: Stop = Stop::Beyond("there are more than four billion states to store");

/// Decides the claims by explicit-state search, on the current rayon thread pool.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    decide_within(u64::MAX, model, claims, budget)
}

/// Does the same as [`decide`] with a limit on the work. The claims that are left have [`Stop::Paused`].
pub fn decide_within(work: u64, model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let mut findings = Findings::waiting(Method::Explicit, claims.len());
    // With rivals, the products with automata are held to the limit too.
    let mut board = Board::new(claims.len());
    board.has_rivals = true;
    with_engines(model, claims, budget, |mut engines| engines.breadth_first.advance(work, &board, &mut findings))?;
    Ok(findings)
}

/// Decides what the search of one state for each orbit can, if the model has symmetries. The other claims get a reason.
pub fn decide_by_symmetry(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let mut findings = Findings::waiting(Method::Explicit, claims.len());
    let board = Board::new(claims.len());
    with_engines(model, claims, budget, |mut engines| engines.quotient.advance(u64::MAX, &board, &mut findings))?;
    Ok(findings)
}

/// Stores all the reachable states, and hands `work` their number and a way to get each. A model that cannot start or
/// that has a fault gives `None`.
pub(super) fn with_states<T>(
    model: &Model,
    budget: &Budget,
    work: impl FnOnce(usize, &(dyn Fn(usize) -> State + Sync)) -> T,
) -> Result<Option<T>, Stop> {
    let compiled = Compiled::new(model, budget);
    let pool = Pool::new(&compiled);
    let Ok(mut search) = Search::start(&pool, u64::MAX)? else { return Ok(None) };
    let mut monitors = Monitors::new(model, &[]);
    search.run(&mut monitors, u64::MAX)?;
    let state = |number: usize| compiled.packing.unpack(search.table.state(number as StateId));
    Ok((!monitors.has_fault()).then(|| work(search.table.len(), &state)))
}

/// The searches that store states one by one.
pub(super) struct Engines<'a> {
    pub breadth_first: Box<dyn Engine + 'a>,
    pub local: Box<dyn Engine + 'a>,
    pub quotient: Box<dyn Engine + 'a>,
}

/// Compiles the model, and hands `work` engines that have not started yet.
pub(super) fn with_engines<T>(model: &Model, claims: &[&Claim], budget: &Budget, work: impl FnOnce(Engines) -> T) -> T {
    let compiled = Compiled::new(model, budget);
    let pool = Pool::new(&compiled);
    let storage = Storage::default();
    std::thread::scope(|scope| {
        work(Engines {
            breadth_first: Box::new(Run::new(&pool, claims)),
            local: Box::new(LocalRun::new(&pool, claims)),
            quotient: Box::new(Quotient::new(scope, model, claims, budget, &storage)),
        })
    })
}
