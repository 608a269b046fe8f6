//! Computes a model's reachable states as a diagram, which certificates use as an inductive invariant.

use super::symbolic::{self, Reachable};
use super::{CANNOT_START, explicit};
use crate::budget::{Budget, Stop};
use crate::model::Model;

/// Where the states can be listed, saturation gets this much work, and one operation more for each of them.
const LEAST_SATURATION: u64 = 1_000_000;

/// Returns the reachable states. `listed` is their number, if an explicit search has stored them all.
pub fn states(model: &Model, listed: Option<usize>, budget: &Budget) -> Result<Reachable, Stop> {
    let work = listed.map_or(u64::MAX, |count| LEAST_SATURATION + count as u64);
    symbolic::reachable(model, budget, work)?.map_or_else(|| by_listing(model, budget), Ok)
}

/// Returns the reachable states, or `None` if saturation takes longer than this many moves of the explicit search.
pub fn within(model: &Model, moves: f64, budget: &Budget) -> Result<Option<Reachable>, Stop> {
    symbolic::reachable(model, budget, (moves / symbolic::EXCHANGE_RATE) as u64)
}

/// Enumerates the reachable states, and builds their diagram.
pub fn by_listing(model: &Model, budget: &Budget) -> Result<Reachable, Stop> {
    explicit::with_states(model, budget, |count, state| symbolic::of_listed(model, count, state, budget))?
        .unwrap_or(Err(CANNOT_START))
}
