//! The SAT engine, which decides safety claims on the model's circuit and never holds its states.
//!
//! It tries the state equation, induction, IC3 and bounded model checking on each claim, and looks only at the claim's
//! cone of influence. It bases every choice on counted work, so its answers are deterministic.

mod attempt;
mod circuit;
mod conjectures;
mod encoding;
mod frames;
mod ic3;
pub mod invariant;
mod lifting;
pub mod linear;
mod order;
mod probe;
mod queries;
mod signals;
mod solver;
mod start;
mod system;
#[cfg(test)]
mod tests;
mod turns;
mod unrolling;

use self::frames::Orbit;
pub(super) use self::probe::{Effects, Probe};
use self::system::{Run, System};
use super::board::{Board, BoardCopy};
use super::symmetry::{Scalarset, Symmetries};
use super::{DECIDED_ELSEWHERE, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::model::{Claim, Goal, Model, VarId};

/// The engine's meter, whose unit of work is about one visit to a watched clause.
pub(super) type Meter<'a> = super::meter::Meter<'a, Tuning>;

/// One unit takes as long as this many moves of the explicit search.
pub(super) const EXCHANGE_RATE: f64 = 0.625;
/// The reason that a claim about paths gets no answer.
const NOT_SAFETY: Stop = Stop::Beyond("the SAT engine decides only claims about states and steps");

/// The SAT engine's thresholds. No verdict depends on them.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The work that each claim gets before the next has a turn.
    pub first_turn: u64,
    /// The work between two checks of the limits.
    pub poll: u64,
    /// The least number of conflicts between two restarts.
    pub restart: u64,
    /// The number of learnt clauses at which some are first dropped.
    pub first_reduction: usize,
    /// The most combinations of a step's choices that are tried, to tell whether it is enabled. The proof checker tries
    /// the same ones by default, and would reject an induction that needs more.
    pub tried_choices: u64,
    /// The most images under the symmetries that a lemma is added with.
    pub largest_orbit: usize,
    /// The work that the state equation gets for each question.
    pub linear_question: u64,
    /// Whether IC3 works alone. Otherwise it sees few small models, since the other methods are done first.
    pub is_ic3_alone: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning {
            first_turn: 200_000,
            poll: 20_000,
            restart: 100,
            first_reduction: 4000,
            tried_choices: 256,
            largest_orbit: 5040,
            linear_question: 4_000_000,
            is_ic3_alone: false,
        }
    }
}

impl Tuning {
    /// Tiny thresholds for tests, which send a small model down the code paths that otherwise only a large one takes.
    pub const RESTLESS: Tuning = Tuning {
        first_turn: 64,
        poll: 1,
        restart: 1,
        first_reduction: 1,
        tried_choices: 2,
        largest_orbit: 4,
        linear_question: 0,
        is_ic3_alone: true,
    };
}

/// What became of the search for a target.
enum Outcome {
    Hit(Run),
    /// The target is out of reach. The states outside these cubes are an inductive invariant, which shows that by
    /// itself or as the hypothesis of an induction.
    Excluded(Vec<Orbit>),
}

/// Decides the safety claims with a SAT solver.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget, tuning: Tuning) -> Findings {
    decide_open(model, claims, &BoardCopy::new(Board::new(claims.len())), &Meter::new(budget, tuning, &|_| Ok(())))
}

/// Decides the safety claims that are open on the board, and records its answers there.
pub(super) fn decide_open(model: &Model, claims: &[&Claim], board: &BoardCopy, meter: &Meter) -> Findings {
    let waiting = |claim: &&Claim| Err(if claim.goal.is_about_paths() { NOT_SAFETY } else { Stop::Paused });
    let mut answers = Vec::from_iter(claims.iter().map(waiting));
    // Local searches may conjecture that a condition of a formula is constant, and the circuit cannot grow later.
    let formulas = claims.iter().filter(|claim| matches!(claim.goal, Goal::Ctl(_)) && board.conjectures().is_some());
    let conditions = Vec::from_iter(formulas.flat_map(|claim| claim.goal.conditions()));
    let ended = scalarsets(model, meter)
        .and_then(|scalarsets| System::new(model, claims, &conditions, &scalarsets, meter))
        .and_then(|system| turns::take(&system, claims, board, meter, &mut answers));
    let mut findings = Findings::new(Method::Sat, None, answers);
    findings.effort.work = meter.work();
    findings.give_up(&ended.err().unwrap_or(DECIDED_ELSEWHERE));
    findings
}

/// Returns the symmetries that IC3 can use.
fn scalarsets(model: &Model, meter: &Meter) -> Result<Vec<Scalarset>, Stop> {
    let charge = |moves: u64| meter.charge((moves as f64 / EXCHANGE_RATE) as u64);
    let mut scalarsets =
        Symmetries::find(model, meter.budget, &charge)?.map_or(Ok(Vec::new()), Symmetries::keeping_start)?;
    let is_small = |&var: &VarId| model.variables[var].domain.size() <= signals::MAX_HOLDER_VALUES;
    scalarsets.retain(|scalarset| scalarset.holders.iter().all(is_small));
    Ok(scalarsets)
}
