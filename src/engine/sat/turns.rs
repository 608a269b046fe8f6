//! Gives the safety claims, and the conjectures of local searches, turns that double.

use hashbrown::HashMap;

use super::attempt::Attempt;
use super::circuit::Lit;
use super::conjectures::{Agenda, Turn};
use super::frames::Orbit;
use super::linear::StateEquation;
use super::start::Start;
use super::system::{System, Target};
use super::{Meter, Outcome};
use crate::budget::Stop;
use crate::engine::board::BoardCopy;
use crate::engine::{AFTER_FAULT, DECIDED_ELSEWHERE};
use crate::model::{Answer, Claim, Goal, Role, Trace, replay};

/// The targets keep their solvers from turn to turn while those have no more variables than this in all.
const MAX_KEPT_VARIABLES: usize = 8 << 20;

/// The reason for a claim whose only counterexample rests on taking a step as disabled where it is not.
const TOO_MANY_CHOICES: Stop =
    Stop::Beyond("a step has too many choices for the SAT engine to tell where it is enabled");

/// What the attempts at all the targets share.
struct Turns<'a> {
    system: &'a System<'a>,
    start: Start<'a>,
    meter: &'a Meter<'a>,
    /// The cubes that earlier proofs have shown to be unreachable.
    known: Vec<Orbit>,
    /// The attempts that are paused, by their targets.
    paused: HashMap<Lit, Attempt<'a>>,
    /// It is set up when it is first asked.
    equation: Option<StateEquation<'a>>,
    agenda: Agenda,
}

/// Answers the safety claims that are open on the board. Among rivals, it then waits for conjectures until it is
/// stopped.
pub fn take(
    system: &System,
    claims: &[&Claim],
    board: &BoardCopy,
    meter: &Meter,
    answers: &mut [Result<Answer, Stop>],
) -> Result<(), Stop> {
    // No answer means anything after a fault, so one has to be ruled out even if no claim asks.
    if system.may_fault() && !claims.iter().any(|claim| matches!(claim.goal, Goal::NoFault)) {
        return Err(Stop::Beyond("no claim rules out the model's faults"));
    }
    let (known, paused, equation, agenda) = Default::default();
    let mut turns = Turns { system, start: Start::new(system, meter)?, meter, known, paused, equation, agenda };
    let mut open =
        Vec::from_iter(system.targets.iter().enumerate().filter_map(|(claim, target)| Some((claim, (*target)?))));
    let mut allowance = meter.tuning.first_turn;
    for round in 0u64.. {
        for &(claim, target) in open.iter().filter(|(claim, _)| board.is_open(*claim)) {
            // Most claims need no more than their first turn, and setting up the state equation takes a while.
            let by_equation = if round == 1 { turns.equation()?.answer(claims[claim])? } else { None };
            meter.claim.set(Some(claim));
            let answer = match by_equation {
                Some(answer) => Some(Ok(answer)),
                None => (turns.advance(target.is_hit, allowance, !meter.tuning.is_ic3_alone)?)
                    .map(|outcome| turns.answer(claims[claim], target, outcome)),
            };
            meter.claim.set(None);
            if let Some(answer) = answer {
                board.record(claim, &answer);
                answers[claim] = answer;
            }
        }
        open.retain(|&(claim, _)| board.is_open(claim) && matches!(answers[claim], Err(Stop::Paused)));
        let has_conjectures = !system.conditions.is_empty() && board.conjectures().is_some();
        let until = meter.work().saturating_add(allowance);
        while has_conjectures && meter.work() < until && turns.work_on_a_conjecture(board)? {}
        match (open.is_empty(), has_conjectures) {
            (false, _) => allowance = allowance.saturating_mul(2),
            // More conjectures may come, so what is left of the share is spent on nothing.
            (true, true) => meter.charge(until.saturating_sub(meter.work()))?,
            (true, false) => break,
        }
    }
    Ok(())
}

impl<'a> Turns<'a> {
    fn equation(&mut self) -> Result<&StateEquation<'a>, Stop> {
        let equation = self.equation.take().map_or_else(|| StateEquation::new(self.system.model, self.meter), Ok)?;
        Ok(self.equation.insert(equation))
    }

    /// Gives one conjecture a turn, and puts it on the board if it is proved. Returns false if none is waiting.
    fn work_on_a_conjecture(&mut self, board: &BoardCopy) -> Result<bool, Stop> {
        let Some((constancy, turn)) = self.agenda.next(board.conjectures().unwrap_or_default()) else {
            return Ok(false);
        };
        let is_true = match turn {
            Turn::Linear => self.equation()?.excludes(&[(constancy.condition, !constancy.truth)])?.then_some(true),
            Turn::Ic3(length) => {
                let is_refuted = self.system.conditions[&constancy.condition].being(!constancy.truth);
                let outcome = self.advance(is_refuted, length.saturating_mul(self.meter.tuning.first_turn), false)?;
                outcome.map(|outcome| matches!(outcome, Outcome::Excluded(_)))
            }
        };
        board.proved.borrow_mut().extend((is_true == Some(true)).then_some(constancy));
        self.agenda.settled.extend(is_true.map(|_| constancy));
        Ok(true)
    }

    /// Gives a target one turn, and keeps any invariant for the others. IC3 works alone unless `may_unroll` is set.
    fn advance(&mut self, is_hit: Lit, allowance: u64, may_unroll: bool) -> Result<Option<Outcome>, Stop> {
        let mut attempt = self.paused.remove(&is_hit).unwrap_or_else(|| Attempt::new(self.system, is_hit));
        match attempt.advance(allowance, may_unroll, &mut self.start, &self.known, self.meter) {
            Ok(None) => {
                if self.paused.values().map(Attempt::size).sum::<usize>() + attempt.size() > MAX_KEPT_VARIABLES {
                    self.paused.clear();
                }
                self.paused.insert(is_hit, attempt);
                Ok(None)
            }
            Ok(Some(Outcome::Excluded(orbits))) => {
                self.known.extend(orbits);
                Ok(Some(Outcome::Excluded(Vec::new())))
            }
            Err(DECIDED_ELSEWHERE) => Ok(None),
            other => other,
        }
    }

    /// Turns an outcome into the claim's answer.
    fn answer(&self, claim: &Claim, target: Target, outcome: Outcome) -> Result<Answer, Stop> {
        let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
        let run = match outcome {
            Outcome::Hit(run) => run,
            Outcome::Excluded(_) => return Ok(Answer::bare(!seeks_witness)),
        };
        let trace = self.system.trace(&run, target);
        let may_be_long = !run.is_shortest && !trace.steps.is_empty();
        let answer = Answer::shown(seeks_witness, Trace { may_be_long, ..trace });
        // Nobody else replays the trace of a vacuity check.
        let is_vacuity_check = matches!(claim.role, Role::VacuityCheck { .. });
        if (is_vacuity_check || !self.system.is_exact || self.system.may_fault())
            && replay(self.system.model, claim, &answer, self.meter.budget).is_err()
        {
            return Err(if self.system.is_exact { AFTER_FAULT } else { TOO_MANY_CHOICES });
        }
        Ok(if is_vacuity_check { Answer::bare(seeks_witness) } else { answer })
    }
}
