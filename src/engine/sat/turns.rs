//! Gives the safety claims, and the conjectures of local searches, turns that double.

use hashbrown::{HashMap, HashSet};

use super::attempt::Attempt;
use super::circuit::Lit;
use super::frames::Orbit;
use super::start::Start;
use super::system::{System, Target};
use super::{Meter, Outcome};
use crate::budget::Stop;
use crate::engine::board::{BoardCopy, Constancy};
use crate::engine::{AFTER_FAULT, DECIDED_ELSEWHERE};
use crate::model::{Answer, Claim, Goal, Role, Trace, replay};

/// The targets keep their solvers from turn to turn while those have no more variables than this in all.
const MAX_KEPT_VARIABLES: usize = 8 << 20;
/// A conjecture's first turn is this many times the first turn of a claim, since it gets no other for a while.
const FIRST_CONJECTURE_TURN: u64 = 4;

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
    let mut turns =
        Turns { system, start: Start::new(system, meter)?, meter, known: Vec::new(), paused: HashMap::new() };
    let mut open =
        Vec::from_iter(system.targets.iter().enumerate().filter_map(|(claim, target)| Some((claim, (*target)?))));
    let mut settled = HashSet::new();
    // The length of each conjecture's next turn. The shortest, for what its proof is worth, goes first.
    let mut next_turns = HashMap::<Constancy, u64>::new();
    let mut allowance = meter.tuning.first_turn;
    loop {
        for &(claim, target) in open.iter().filter(|(claim, _)| board.is_open(*claim)) {
            meter.claim.set(Some(claim));
            if let Some(outcome) = turns.advance(target.is_hit, allowance, !meter.tuning.is_ic3_alone)? {
                answers[claim] = turns.answer(claims[claim], target, outcome);
                board.record(claim, &answers[claim]);
            }
        }
        meter.claim.set(None);
        open.retain(|&(claim, _)| board.is_open(claim) && matches!(answers[claim], Err(Stop::Paused)));
        let until = meter.work().saturating_add(allowance);
        while meter.work() < until {
            let Some(conjectures) = board.conjectures().filter(|_| !system.conditions.is_empty()) else { break };
            let turn_of = |constancy| {
                next_turns.get(&constancy).map_or(FIRST_CONJECTURE_TURN * meter.tuning.first_turn, |&it| it)
            };
            let unsettled = conjectures.into_iter().filter(|(constancy, _)| !settled.contains(constancy));
            let Some((constancy, _)) = unsettled.min_by_key(|&(it, others)| turn_of(it).saturating_mul(others as u64))
            else {
                if !open.is_empty() {
                    break;
                }
                // There is nothing to do, so the share is spent on nothing.
                meter.charge(meter.tuning.first_turn)?;
                continue;
            };
            let turn = turn_of(constancy);
            next_turns.insert(constancy, turn.saturating_mul(2));
            let outcome =
                turns.advance(system.conditions[&constancy.condition].being(!constancy.truth), turn, false)?;
            board.proved.borrow_mut().extend(matches!(outcome, Some(Outcome::Excluded(_))).then_some(constancy));
            settled.extend(outcome.map(|_| constancy));
        }
        if !open.is_empty() {
            allowance = allowance.saturating_mul(2);
        } else if system.conditions.is_empty() || board.conjectures().is_none() {
            return Ok(());
        }
    }
}

impl Turns<'_> {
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
