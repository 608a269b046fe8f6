//! Cone-of-influence reduction: the symbolic engine on only the variables that a claim depends on.
//!
//! It counts no states. The smallest cone goes first, and each serves all the claims whose cones lie in it.

mod influence;
mod slice;

use std::cell::RefCell;

use self::influence::{Cone, Influences};
use self::slice::Slice;
use super::board::{Board, BoardCopy};
use super::meter::Progress;
use super::symbolic::{self, Meter, Tuning};
use super::{DECIDED_ELSEWHERE, Findings, Method, definitions};
use crate::budget::{Budget, Stop};
use crate::model::{Answer, Claim, Constraint, Goal, Model};

/// The reason that a claim has no answer from a cone.
const NO_SMALL_CONE: Stop = Stop::Beyond("it depends on most of the model");

/// Decides the claims that depend on clearly less than the whole model.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget, tuning: Tuning) -> Findings {
    decide_open(model, claims, &BoardCopy::new(Board::new(claims.len())), &Meter::new(budget, tuning, &|_| Ok(())))
}

/// Returns whether a claim means the same in a slice. A step that changes nothing there may change something else, and
/// an agent may see variables outside it.
pub(super) fn accepts(claim: &Claim) -> bool {
    !matches!(claim.goal, Goal::NoDeadlock { .. } | Goal::Modal(_) | Goal::Unsupported(_))
}

/// Does the same as [`decide`] for the claims that are open on the board, and records its answers there.
pub(super) fn decide_open(model: &Model, claims: &[&Claim], board: &BoardCopy, meter: &Meter) -> Findings {
    let run = Run { claims, board, meter, answers: vec![Err(Stop::Paused); claims.len()].into() };
    let ended = run.on_all_cones(model);
    let mut findings = Findings::new(Method::Symbolic, None, run.answers.into_inner());
    findings.effort.work = meter.work();
    findings.give_up(&ended.err().unwrap_or(NO_SMALL_CONE));
    findings
}

/// The claims, and what their cones have shown.
struct Run<'a> {
    claims: &'a [&'a Claim],
    board: &'a BoardCopy,
    meter: &'a Meter<'a>,
    answers: RefCell<Vec<Result<Answer, Stop>>>,
}

impl Run<'_> {
    fn on_all_cones(&self, model: &Model) -> Result<(), Stop> {
        let influences = Influences::new(model, definitions::of_model(model, self.meter, symbolic::EXCHANGE_RATE)?);
        let cones = self.small_cones(&influences)?;
        // A cone that is not much smaller than one that has it is not worth a search of its own.
        let most_percent = self.meter.tuning.cone_percent;
        for (position, (_, cone)) in cones.iter().enumerate() {
            let is_nearly = |(_, larger): &(usize, Cone)| {
                cone.variables.is_subset(&larger.variables)
                    && cone.bits(model) * 100.0 >= larger.bits(model) * most_percent
            };
            let inside = cones.iter().filter(|(_, other)| other.variables.is_subset(&cone.variables));
            let mut served = Vec::from_iter(inside.map(|&(claim, _)| claim).filter(|&claim| self.board.is_open(claim)));
            served.sort_unstable();
            if !served.is_empty() && !cones[position + 1..].iter().any(is_nearly) {
                self.meter.charge(model.exprs.ids().len() as u64)?;
                self.on_slice(&Slice::new(&influences, cone), &served);
            }
        }
        self.meter.charge(0)
    }

    /// Returns the open claims whose cones are clearly smaller than the model, each with its cone, the smallest first.
    fn small_cones(&self, influences: &Influences) -> Result<Vec<(usize, Cone)>, Stop> {
        let model = influences.model;
        let all_bits: f64 = model.variables.iter().map(|variable| (variable.domain.size() as f64).log2()).sum();
        let is_small = |cone: &Cone| cone.bits(model) * 100.0 < all_bits * self.meter.tuning.cone_percent;
        let least = influences.least_cone();
        let mut cones = Vec::new();
        for (position, claim) in self.claims.iter().enumerate().filter(|_| is_small(&least)) {
            if accepts(claim) && self.board.is_open(position) {
                let assumed = claim.fairness.iter().flat_map(Constraint::conditions).copied();
                let cone = influences.widened(&least, claim.goal.conditions().into_iter().chain(assumed));
                self.meter.charge(cone.expressions() as u64 / 2)?;
                cones.extend(is_small(&cone).then_some((position, cone)));
            }
        }
        cones.sort_by(|(_, a), (_, b)| a.bits(model).total_cmp(&b.bits(model)));
        Ok(cones)
    }

    /// Runs the symbolic engine on a slice, for the claims at these positions, and passes on each answer as it comes.
    fn on_slice(&self, slice: &Slice, served: &[usize]) {
        let claims = Vec::from_iter(served.iter().map(|&claim| self.claims[claim]));
        let board = BoardCopy::new(self.board.only(served));
        let pass_on_news = || {
            for (claim, answer) in board.take_news() {
                // The whole model may do better where a slice has met a limit.
                if let Ok(answer) = answer.and_then(|answer| slice.unsliced(answer, self.meter.budget)) {
                    self.answers.borrow_mut()[served[claim]] = Ok(answer);
                    self.board.record(served[claim], &self.answers.borrow()[served[claim]]);
                }
            }
        };
        let relay = self.meter.relay(1.0);
        let on_progress = |progress: Progress| {
            pass_on_news();
            let sought = progress.claim;
            relay(progress)?;
            board.update(self.board.only(served));
            let is_wanted = match sought {
                Some(claim) => board.is_open(claim),
                None => served.iter().any(|&claim| self.board.is_open(claim)),
            };
            if is_wanted { Ok(()) } else { Err(DECIDED_ELSEWHERE) }
        };
        let meter = Meter::new(self.meter.budget, self.meter.tuning, &on_progress);
        // The other engines say what is wrong with a model that cannot start.
        _ = symbolic::decide_open(&slice.model, &claims, &board, &meter);
        pass_on_news();
    }
}
