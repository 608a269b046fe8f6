//! The breadth-first search as an [`Engine`]: it answers safety claims as its monitors fire, looks for lassos among the
//! first states as it goes, and answers the rest once it has all the states.

use fixedbitset::FixedBitSet;

use super::TOO_MANY_STATES;
use super::expand::Pool;
use super::monitors::Monitors;
use super::search::Search;
use super::space::StateSpace;
use crate::budget::Stop;
use crate::engine::board::{Board, Standing};
use crate::engine::portfolio::{Engine, Status};
use crate::engine::temporal::Temporal;
use crate::engine::{AFTER_FAULT, BadStart, DECIDED_ELSEWHERE, Findings, Method};
use crate::model::{Answer, Claim, Goal, Role, Trace};

/// The work that is charged for one move of a product with an automaton, which is stored and searched for cycles.
const PRODUCT_MOVE_COST: u64 = 4;
/// Lassos are sought among one in this many of the expanded states, or among [`LEAST_LASSO_STATES`] if that is more.
const LASSO_SHARE: usize = 16;
const LEAST_LASSO_STATES: usize = 256;

/// A run of the engine that can be paused and resumed. Its work is counted in units of about one move.
pub struct Run<'a> {
    pool: &'a Pool<'a>,
    claims: &'a [&'a Claim],
    monitors: Monitors,
    /// This is `None` until the initial states have been enumerated.
    search: Option<Search<'a>>,
    /// `Ok` once the search has ended, and otherwise the reason that it has not.
    searched: Result<(), Stop>,
    temporal: Temporal<'a, FixedBitSet>,
    /// The total work that has been granted.
    allowance: u64,
    /// The least allowance that is worth another attempt. Doubling it bounds the work that is repeated.
    next_try: u64,
    /// The number of states among which lassos have been sought.
    lasso_states: usize,
}

impl<'a> Run<'a> {
    pub fn new(pool: &'a Pool<'a>, claims: &'a [&'a Claim]) -> Self {
        let model = pool.compiled.model;
        Run {
            pool,
            claims,
            monitors: Monitors::new(model, claims),
            search: None,
            searched: Err(Stop::Paused),
            temporal: Temporal::new(model),
            allowance: 0,
            next_try: 0,
            lasso_states: 0,
        }
    }

    /// Starts or resumes the breadth-first search.
    fn resume_search(&mut self) -> Result<(), BadStart> {
        let done = self.search.as_ref().map(|search| search.work);
        if self.search.is_none() {
            match Search::start(self.pool, self.allowance) {
                Ok(started) => self.search = Some(started?),
                Err(stop) => self.searched = Err(stop),
            }
        }
        if let Some(search) = &mut self.search {
            self.searched = search.run(&mut self.monitors, self.allowance);
        }
        if self.search.as_ref().map(|search| search.work) == done {
            self.next_try = self.allowance.saturating_mul(2);
        }
        Ok(())
    }

    /// Returns whether the states are counted, and are too many to decide any open claim within the allowance.
    fn is_out_of_reach(&self, board: &Board) -> bool {
        let Some(states) = &board.states else { return false };
        let products =
            |claim: &Claim| if let Goal::Ltl(formula) = &claim.goal { formula.conjuncts().len() as u64 } else { 0 };
        let open = (0..self.claims.len()).filter(|&claim| board.is_open(claim));
        let products = open.map(|claim| products(self.claims[claim])).min().unwrap_or(0);
        let (work, moves) =
            self.search.as_ref().map_or((1, 1), |search| (search.work_per_state(), search.mean_moves()));
        let searching = if self.searched.is_ok() { 0 } else { work };
        states * searching.max(products * moves * PRODUCT_MOVE_COST) > self.allowance.into()
    }

    /// Refutes LTL and `settles` claims on the fly, whenever the part of the states that is affordable has doubled.
    fn seek_lassos(&mut self, board: &Board, findings: &mut Findings) {
        let Some(search) = self.search.as_ref().filter(|_| !self.monitors.has_fault()) else { return };
        let states = search.expanded().min(LEAST_LASSO_STATES.max(search.expanded() / LASSO_SHARE));
        let is_sought = |&position: &usize| {
            let Claim { role, goal, .. } = self.claims[position];
            *role == Role::Stated
                && matches!(goal, Goal::Ltl(_) | Goal::Settles { .. })
                && board.is_open(position)
                && findings.answers.get(position).is_some_and(Result::is_err)
        };
        let sought = Vec::from_iter((0..self.claims.len()).filter(is_sought));
        if sought.is_empty() || states <= 2 * self.lasso_states || states == search.table.len() {
            return;
        }
        self.lasso_states = states;
        let mut part = StateSpace::of_first(search, states, self.allowance / PRODUCT_MOVE_COST);
        for position in sought {
            if let Ok(Some(trace)) = self.temporal.refute(&mut part, self.claims[position]) {
                findings.answers[position] = Ok(Answer::shown(false, Trace { may_be_long: true, ..trace }));
            }
        }
    }

    /// Answers the claims that it can by now. Among rivals, products with automata are held to the allowance; nothing
    /// else needs a limit, since nothing else is much larger than the search.
    fn answer(&mut self, board: &Board, findings: &mut Findings) {
        let Some(search) = &self.search else { return };
        let monitors = &self.monitors;
        let mut space =
            StateSpace::new(search, if board.has_rivals { self.allowance / PRODUCT_MOVE_COST } else { u64::MAX });
        for (position, (claim, answer)) in self.claims.iter().zip(&mut findings.answers).enumerate() {
            let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
            *answer = match (monitors.detection(position), &self.searched) {
                // A lasso from the first states gives way to one from all of them.
                (_, Ok(()))
                    if Standing::of(answer) == Standing::LongTrace
                        && !monitors.has_fault()
                        && !board.is_done(position) =>
                {
                    let Ok(better) = self.temporal.decide(&mut space, claim) else { continue };
                    Ok(better)
                }
                _ if !matches!(answer, Err(Stop::Paused)) => continue,
                (Some(_), _) if matches!(claim.role, Role::VacuityCheck { .. }) => Ok(Answer::bare(seeks_witness)),
                (Some(detection), _) => search.trace_of(detection).map(|trace| Answer::shown(seeks_witness, trace)),
                (None, _) if monitors.has_fault() => Err(AFTER_FAULT),
                (None, Err(_)) => continue,
                (None, Ok(())) if monitors.covers(position) => Ok(Answer::bare(!seeks_witness)),
                (None, Ok(())) if board.is_done(position) => Err(DECIDED_ELSEWHERE),
                (None, Ok(())) => self.temporal.decide(&mut space, claim),
            };
            if claim.role == Role::Premise && answer.as_ref().is_ok_and(|answer| !answer.holds) {
                findings.answers.truncate(position + 1);
                findings.give_up(&AFTER_FAULT);
                break;
            }
        }
        findings.effort = search.effort();
        if self.searched.is_ok() && !monitors.has_fault() && findings.states.is_none() {
            findings.states = Some(search.count().into());
        }
    }
}

impl Engine for Run<'_> {
    fn method(&self) -> Method {
        Method::Explicit
    }

    fn open_claims(&self, board: &Board) -> usize {
        board.open_claims()
    }

    fn is_closing_in(&self) -> bool {
        self.search.as_ref().is_some_and(Search::is_closing_in)
    }

    fn advance(&mut self, work: u64, board: &Board, findings: &mut Findings) -> Result<Status, BadStart> {
        self.allowance = self.allowance.saturating_add(work);
        if board.states.as_ref().is_some_and(|states| *states > u32::MAX.into()) {
            self.searched = Err(TOO_MANY_STATES);
        } else if board.has_rivals && (self.allowance < self.next_try || self.is_out_of_reach(board)) {
            return Ok(Status::Paused);
        } else if self.searched.is_err() {
            self.resume_search()?;
        }
        self.answer(board, findings);
        match &self.searched {
            Err(Stop::Paused) => {
                self.seek_lassos(board, findings);
                return Ok(Status::Paused);
            }
            Err(stop) => findings.give_up(stop),
            Ok(()) => self.next_try = self.allowance.saturating_mul(2),
        }
        let is_waiting = findings.answers.iter().any(|answer| matches!(answer, Err(Stop::Paused)));
        Ok(if is_waiting { Status::Paused } else { Status::Ended })
    }
}
