//! Answers the claims on an explored system in turns, so that a limit costs the hard claims and not the easy ones.
//!
//! Verdicts come first. A trace is made as short as it can be only once no claim is waiting for its verdict.

use super::system::System;
use crate::budget::Stop;
use crate::engine::board::{BoardCopy, Standing};
use crate::engine::temporal::Temporal;
use crate::engine::{AFTER_FAULT, DECIDED_ELSEWHERE, Findings, Method, give_up};
use crate::model::{Answer, Claim, Goal, Role};

/// The factor by which a claim's allowance grows from one turn to the next.
const TURN_GROWTH: u64 = 3;
/// A turn spends one part in this many of its allowance on making a trace a shortest one.
const SHORTEST_TRACES_SHARE: u64 = 4;
/// A second attempt at a trace gets this many times the work of its breadth-first search, to decide the claim again.
const SECOND_ATTEMPT_FACTOR: u64 = 2;

/// The claims, and what this engine has found out about them.
struct Turns<'s, 'a, 'c> {
    system: &'s mut System<'a>,
    claims: &'c [&'c Claim],
    board: &'c BoardCopy,
    temporal: Temporal<'c, super::diagram::Set>,
    /// A claim that this engine has not finished with has [`Stop::Paused`].
    answers: Vec<Result<Answer, Stop>>,
    /// The work that could be spent on a shortest trace when each claim was answered.
    spent_on_trace: Vec<u64>,
}

/// Answers the claims that are open on the board.
pub fn answer<'a: 'c, 'c>(
    system: &mut System<'a>,
    claims: &'c [&'c Claim],
    board: &'c BoardCopy,
) -> Result<Findings, Stop> {
    let meter = system.meter();
    let has_fault = system.has_fault()?;
    if !has_fault {
        let states = system.count()?;
        meter.states.get_or_init(|| states);
    }
    let unanswered = |claim: &&Claim| {
        Err(if has_fault && !matches!(claim.goal, Goal::NoFault) { AFTER_FAULT } else { Stop::Paused })
    };
    let answers = claims.iter().map(unanswered).collect();
    let temporal = Temporal::new(system.model);
    let mut turns = Turns { system, claims, board, temporal, answers, spent_on_trace: vec![0; claims.len()] };
    turns.decide_premises();
    turns.decide_the_rest();
    turns.shorten_traces();
    let mut findings = Findings::new(Method::Symbolic, meter.states.get().cloned(), turns.answers);
    findings.give_up(&DECIDED_ELSEWHERE);
    Ok(findings)
}

impl Turns<'_, '_, '_> {
    /// Decides the premises, safety claims first, and drops the claims after one that fails.
    fn decide_premises(&mut self) {
        for claim in self.waiting().into_iter().filter(|&claim| self.claims[claim].role == Role::Premise) {
            self.take_turn(claim, u64::MAX, u64::MAX);
            if self.answers[claim].as_ref().is_ok_and(|answer| !answer.holds) {
                self.answers.truncate(claim + 1);
                give_up(&mut self.answers, &AFTER_FAULT);
                return;
            }
        }
    }

    /// Gives each waiting claim turns that grow, until none is left. A last claim has nobody to make way for.
    fn decide_the_rest(&mut self) {
        let mut allowance = self.system.meter().tuning.first_turn;
        loop {
            let waiting = self.waiting();
            if waiting.is_empty() {
                return;
            }
            for &claim in &waiting {
                match waiting.len() {
                    _ if !self.board.is_open(claim) => {}
                    1 => self.take_turn(claim, u64::MAX, u64::MAX),
                    // Only the labels of CTL outlive a pause. The other kinds of claim would lose much of their work.
                    _ if !matches!(self.claims[claim].goal, Goal::Ctl(_) | Goal::Modal(_)) => {
                        self.take_turn(claim, u64::MAX, u64::MAX)
                    }
                    _ => self.take_turn(claim, allowance, allowance / SHORTEST_TRACES_SHARE),
                }
            }
            allowance = allowance.saturating_mul(TURN_GROWTH);
        }
    }

    /// Tries again for a shortest trace where the first attempt was hurried, or was another engine's.
    fn shorten_traces(&mut self) {
        let full = self.system.meter().tuning.shortest_trace;
        for claim in 0..self.answers.len() {
            if self.board.standing(claim) == Standing::LongTrace && self.spent_on_trace[claim] < full {
                self.take_turn(claim, full.saturating_mul(SECOND_ATTEMPT_FACTOR), full);
            }
        }
    }

    /// Returns the claims that are open and have not met a limit: safety claims first, and CTL next.
    fn waiting(&self) -> Vec<usize> {
        let is_waiting = |&claim: &usize| matches!(self.answers[claim], Err(Stop::Paused)) && self.board.is_open(claim);
        let mut waiting = Vec::from_iter((0..self.answers.len()).filter(is_waiting));
        waiting.sort_by_key(|&claim| {
            let goal = &self.claims[claim].goal;
            (goal.is_about_paths(), !matches!(goal, Goal::Ctl(_)))
        });
        waiting
    }

    /// Works on one claim within an allowance, of which `for_trace` may go into each search for a shortest path.
    fn take_turn(&mut self, position: usize, allowance: u64, for_trace: u64) {
        let claim = self.claims[position];
        let system = &mut *self.system;
        let meter = system.meter();
        let name = if claim.name.is_empty() { "notes" } else { &claim.name };
        meter.now_doing(format!("{}: checking {name}", system.model.name));
        meter.claim.set(self.board.is_open(position).then_some(position));
        system.shortest_trace = meter.tuning.shortest_trace.min(for_trace);
        let answer = meter.within(allowance, || match system.decide_safety(claim)? {
            Some(answer) => Ok(answer),
            None => self.temporal.decide(system, claim),
        });
        system.encoder.clear_cache();
        match answer {
            Ok(Some(answer)) => {
                self.spent_on_trace[position] = for_trace;
                self.answers[position] = Ok(answer);
                self.board.record(position, &self.answers[position]);
            }
            Ok(None) => {}
            Err(stop) => {
                if stop == Stop::Memory {
                    system.forest().release_memory();
                }
                if self.answers[position].is_err() {
                    self.answers[position] = Err(stop);
                    self.board.record(position, &self.answers[position]);
                }
            }
        }
    }
}
