//! The symbolic engine, which holds sets of states as decision diagrams and computes fixpoints by saturation.
//!
//! It runs on one thread, and bases every choice on counted work, so its answers are deterministic.

pub mod backward;
mod cycles;
pub(crate) mod diagram;
mod enabling;
mod encoder;
mod fairness;
mod frozen;
mod games;
mod lasso;
mod layout;
mod listing;
mod meter;
mod order;
mod partition;
mod paths;
mod product;
mod race;
mod reordering;
mod rules;
mod safety;
mod space;
mod splitting;
mod synchronous;
mod system;
mod tuning;
mod turns;

use self::diagram::{Forest, Set};
use self::layout::Layout;
pub(super) use self::listing::of_listed;
pub(crate) use self::meter::Meter;
pub(super) use self::rules::{Condition, Rule, Rules};
use self::system::System;
pub use self::tuning::Tuning;
use super::board::{Board, BoardCopy};
pub use super::meter::{Progress, ProgressCallback};
use super::{BadStart, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::certificate::{Edge, Node};
use crate::model::{Claim, Model, VarId};

/// One operation on diagrams takes as long as this many moves of the explicit search.
pub(super) const EXCHANGE_RATE: f64 = 16.0;

/// Decides the claims by symbolic model checking.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    decide_with(model, claims, budget, Tuning::default(), &|_| Ok(()))
}

/// Does the same as [`decide`], with the given tuning and a callback that can stop the run.
pub fn decide_with(
    model: &Model,
    claims: &[&Claim],
    budget: &Budget,
    tuning: Tuning,
    on_progress: ProgressCallback,
) -> Result<Findings, BadStart> {
    decide_open(model, claims, &BoardCopy::new(Board::new(claims.len())), &Meter::new(budget, tuning, on_progress))
}

/// Decides the claims that no other engine has recorded on the board, and records its own answers there.
pub(super) fn decide_open(
    model: &Model,
    claims: &[&Claim],
    board: &BoardCopy,
    meter: &Meter,
) -> Result<Findings, BadStart> {
    let decided = with_system(model, meter, |system| turns::answer(system, claims, board));
    let findings = decided.unwrap_or_else(|stop| Ok(Findings::stopped(Method::Symbolic, claims.len(), &stop)))?;
    Ok(Findings { effort: super::Effort { work: meter.work(), ..Default::default() }, ..findings })
}

/// A model's reachable states as a diagram, in the form that certificates use.
pub struct Reachable {
    /// The variable that each digit belongs to.
    pub owners: Vec<VarId>,
    /// The edge to the diagram's root.
    pub states: Edge,
    /// The diagram's nodes, with children before their parents.
    pub nodes: Vec<Node>,
}

impl Reachable {
    /// Exports a set of states.
    fn new(model: &Model, forest: &Forest, layout: &Layout, states: &Set) -> Self {
        let model_digits: Vec<_> = layout.digits_where(|var| var < model.variables.len()).collect();
        let (states, nodes) = forest.table(states, &model_digits);
        Reachable { owners: model_digits.iter().map(|&digit| layout.owner(digit)).collect(), states, nodes }
    }
}

/// Computes the reachable states for a certificate, or returns `None` if that takes more than `work` operations.
pub(super) fn reachable(model: &Model, budget: &Budget, work: u64) -> Result<Option<Reachable>, Stop> {
    let meter = Meter::new(budget, Tuning::default(), &|_| Ok(()));
    let export = |system: &mut System| {
        Ok(Reachable::new(model, &system.encoder.forest, &system.encoder.layout, &system.reachable))
    };
    meter.within(work, || with_system(model, &meter, export)?.map_err(|_| super::CANNOT_START))
}

/// Computes the reachable states and runs `work` on the result, with enough stack for the diagrams' depth.
fn with_system<T>(
    model: &Model,
    meter: &Meter,
    work: impl FnOnce(&mut System) -> Result<T, Stop>,
) -> Result<Result<T, BadStart>, Stop> {
    let rules = Rules::new(model, Some(&meter.tuning), meter.budget)?;
    let digits: usize = rules.domains.iter().map(|domain| domain.digits().len()).sum();
    crate::stack::reserve(digits * diagram::STACK_PER_DIGIT, || match race::explore(model, &rules, meter)? {
        Ok(mut system) => work(&mut system).map(Ok),
        Err(bad) => Ok(Err(bad)),
    })
}
