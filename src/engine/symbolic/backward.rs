//! Decides the invariants of a synchronous model backwards: from their violations, until an initial state or a fixpoint.
//!
//! It never computes the reachable states. Where a circuit has many free inputs, those can be far more intricate than
//! the states that lead to a violation, which depend on few of its variables (Chan et al., 1998).

use std::sync::Arc;

use super::diagram::{STACK_PER_DIGIT, Set};
use super::encoder::Encoder;
use super::layout::Layout;
use super::partition::{Partition, Schedule};
use super::{EXCHANGE_RATE, Meter, Rules, Tuning, order};
use crate::budget::{Budget, Stop};
use crate::engine::board::{Board, BoardCopy};
use crate::engine::{DECIDED_ELSEWHERE, Findings, Method, definitions};
use crate::model::{
    Answer, Argument, Claim, Clause, Constraint, Ctl, DeadEnds, Evaluator, ExprId, Fairness, Formula, Goal, Model,
    Shape, StepKind, Trace,
};

/// The reason that a claim has no answer from this search.
const NOT_BACKWARDS: Stop = Stop::Beyond("a backward search does not decide it");

/// Decides the invariants, `reachable` claims and formulas `AG p` of a model that is one synchronous relation.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget, tuning: Tuning) -> Findings {
    decide_open(model, claims, &BoardCopy::new(Board::new(claims.len())), &Meter::new(budget, tuning, &|_| Ok(())))
}

/// Returns the positions of the claims that the search can decide.
pub(in crate::engine) fn accepted(model: &Model, claims: &[&Claim]) -> Vec<usize> {
    let [step] = &model.steps[..] else { return Vec::new() };
    let mut clauses = model.initial.clauses.iter().chain(&step.command.clauses);
    let is_relation = step.command.is_relation
        && step.kind != StepKind::Idle
        && model.fault_checks.is_empty()
        && !clauses.any(|clause| matches!(clause, Clause::Forbid(_)));
    (0..claims.len()).filter(|&claim| is_relation && Target::of(model, claims[claim]).is_some()).collect()
}

/// Does the same as [`decide`] for the claims that are open on the board, and records its answers there.
pub(in crate::engine) fn decide_open(model: &Model, claims: &[&Claim], board: &BoardCopy, meter: &Meter) -> Findings {
    let mut findings = Findings::waiting(Method::Symbolic, claims.len());
    let accepted = accepted(model, claims);
    let take_turns = |backward: &mut Backward| {
        let mut open = Vec::from_iter(accepted.iter().map(|&claim| (claim, None)));
        let mut allowance = meter.tuning.first_turn;
        while !open.is_empty() {
            for (claim, search) in open.iter_mut().filter(|(claim, _)| board.is_open(*claim)) {
                meter.claim.set(Some(*claim));
                match meter.within(allowance, || backward.decide(claims[*claim], search)) {
                    Ok(None) => {}
                    Ok(Some(answer)) => {
                        findings.answers[*claim] = Ok(answer);
                        board.record(*claim, &findings.answers[*claim]);
                    }
                    Err(stop @ (DECIDED_ELSEWHERE | NOT_BACKWARDS)) => findings.answers[*claim] = Err(stop),
                    Err(stop) => return Err(stop),
                }
            }
            open.retain(|&(claim, _)| board.is_open(claim) && matches!(findings.answers[claim], Err(Stop::Paused)));
            allowance = allowance.saturating_mul(2);
        }
        Ok(())
    };
    let ended = if accepted.is_empty() { Ok(()) } else { with_search(model, meter, take_turns) };
    findings.effort.work = meter.work();
    findings.give_up(&ended.err().unwrap_or(NOT_BACKWARDS));
    findings
}

/// Lays the model out in its most promising order, and runs `work` with enough stack for the diagrams' depth.
fn with_search(model: &Model, meter: &Meter, work: impl FnOnce(&mut Backward) -> Result<(), Stop>) -> Result<(), Stop> {
    let definitions = definitions::of_model(model, meter, EXCHANGE_RATE)?;
    let mut rules = Rules::new(model, Some(&meter.tuning), meter.budget)?;
    let layout = Layout::new(&rules.domains, &order::candidates(model, &rules, meter.budget)?[0]);
    let start = Partition::new(model, &definitions[0], &rules.initial, &mut rules.exprs);
    let step = Partition::new(model, &definitions[1], &rules.steps[0].1, &mut rules.exprs);
    crate::stack::reserve(layout.arities.len() * STACK_PER_DIGIT, || {
        let encoder = Encoder::new(&rules.exprs, layout, meter);
        work(&mut Backward { model, encoder, start, start_schedule: Schedule::default(), step, fair: None })
    })
}

/// The states that decide a claim if one of them is reachable.
enum Target<'a> {
    /// Those in which a condition has this truth value.
    Where(ExprId, bool),
    /// Those in which a condition is false, and a fair path starts.
    FairlyUnless(ExprId, &'a Arc<Fairness>),
    /// Those in which no fair path starts.
    Unfair(&'a Arc<Fairness>),
}

impl<'a> Target<'a> {
    fn of(model: &Model, claim: &'a Claim) -> Option<Self> {
        let is_justice = |constraint: &Constraint| matches!(constraint, Constraint::Often(_));
        match claim.goal {
            Goal::Invariant(condition) => Some(Target::Where(condition, false)),
            Goal::Reachable(condition) => Some(Target::Where(condition, true)),
            _ if !claim.fairness.iter().all(is_justice) => None,
            Goal::FairPathsExist => Some(Target::Unfair(&claim.fairness)),
            Goal::Ctl(ref formula) => always_true(formula)?.state.map(|condition| match model.dead_ends {
                DeadEnds::EndPath => Target::Where(condition, false),
                DeadEnds::Ignored | DeadEnds::Stutter => Target::FairlyUnless(condition, &claim.fairness),
            }),
            _ => None,
        }
    }
}

/// Returns `p` if the formula is `AG p`.
fn always_true(formula: &Formula) -> Option<&Arc<Formula>> {
    if let Shape::Ctl(Ctl::AG, operands) = &formula.shape { operands.first() } else { None }
}

/// A breadth-first search against the direction of the moves, which outlives a pause.
struct Search {
    /// The states at each distance from the goal, which is the first.
    layers: Vec<Set>,
    reached: Set,
    schedule: Schedule,
}

impl Search {
    fn to(goal: Set) -> Self {
        Search { layers: vec![goal.clone()], reached: goal, schedule: Schedule::default() }
    }

    fn frontier(&self) -> &Set {
        &self.layers[self.layers.len() - 1]
    }
}

/// A model's initial states and its moves, as partitioned relations.
struct Backward<'a> {
    model: &'a Model,
    encoder: Encoder<'a>,
    start: Partition<'a>,
    start_schedule: Schedule,
    step: Partition<'a>,
    /// The fairness constraints that were last asked about, and their fair states.
    fair: Option<(Arc<Fairness>, Set)>,
}

impl Backward<'_> {
    /// Goes on with the search for a claim's target.
    fn decide(&mut self, claim: &Claim, search: &mut Option<Search>) -> Result<Answer, Stop> {
        let search = match search {
            Some(search) => search,
            None => search.insert(Search::to(self.states_of(&Target::of(self.model, claim).ok_or(NOT_BACKWARDS)?)?)),
        };
        let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
        let anywhere = self.encoder.forest.constant(true);
        while !self.has_initial(search.frontier())? {
            if !self.extend(search, &anywhere)? {
                return Ok(Answer::bare(!seeks_witness));
            }
        }
        let trace = self.trace(search)?;
        let argument = if let Goal::Ctl(formula) = &claim.goal { refutation(formula, trace.steps.len()) } else { None };
        Ok(Answer { argument, ..Answer::shown(seeks_witness, trace) })
    }

    /// Encodes a target. A model in which no initial state counts is left to the other engines, which say so.
    fn states_of(&mut self, target: &Target) -> Result<Set, Stop> {
        let anywhere = self.encoder.forest.constant(true);
        let (counted, excluded) = match *target {
            Target::Where(condition, false) => (anywhere, self.encoder.truth(condition)?),
            Target::Where(condition, true) => {
                (anywhere, self.encoder.truth(condition).and_then(|set| self.encoder.forest.not(&set))?)
            }
            Target::FairlyUnless(condition, fairness) => (self.fair_states(fairness)?, self.encoder.truth(condition)?),
            Target::Unfair(fairness) => (anywhere, self.fair_states(fairness)?),
        };
        if self.has_initial(&counted)? { self.encoder.forest.minus(&counted, &excluded) } else { Err(NOT_BACKWARDS) }
    }

    fn has_initial(&mut self, states: &Set) -> Result<bool, Stop> {
        Ok(!self.start.pre_image(&mut self.encoder, &mut self.start_schedule, states)?.is_empty())
    }

    /// Adds a layer inside `within`, and returns false if there is none left.
    fn extend(&mut self, search: &mut Search, within: &Set) -> Result<bool, Stop> {
        let frontier = search.frontier().clone();
        let sources = self.step.pre_image(&mut self.encoder, &mut search.schedule, &frontier)?;
        let forest = &mut self.encoder.forest;
        let sources = forest.and(&sources, within)?;
        let layer = forest.minus(&sources, &search.reached)?;
        if layer.is_empty() {
            return Ok(false);
        }
        search.reached = forest.or(&search.reached, &layer)?;
        search.layers.push(layer);
        Ok(true)
    }

    /// Returns the states in which a path starts that meets these justice constraints (Emerson, Lei, 1986).
    fn fair_states(&mut self, fairness: &Arc<Fairness>) -> Result<Set, Stop> {
        if let Some((_, fair)) = self.fair.as_ref().filter(|(known, _)| Arc::ptr_eq(known, fairness)) {
            return Ok(fair.clone());
        }
        let mut fair = self.encoder.forest.constant(true);
        let mut schedule = Schedule::default();
        loop {
            let before = fair.clone();
            for &condition in [ExprId::TRUE].iter().chain(fairness.iter().flat_map(Constraint::conditions)) {
                let met = self.encoder.truth(condition)?;
                let mut search = Search { schedule, ..Search::to(self.encoder.forest.and(&fair, &met)?) };
                while search.reached != fair && self.extend(&mut search, &fair)? {}
                schedule = search.schedule;
                let sources = self.step.pre_image(&mut self.encoder, &mut schedule, &search.reached)?;
                fair = self.encoder.forest.and(&fair, &sources)?;
            }
            if fair == before {
                return Ok(self.fair.insert((fairness.clone(), fair)).1.clone());
            }
        }
    }

    /// Returns a shortest trace, from an initial state in the last layer.
    fn trace(&mut self, search: &Search) -> Result<Trace, Stop> {
        let origin = Evaluator::new(self.model).origin();
        let start = self.start.successor(&mut self.encoder, &self.start_schedule, &origin, search.frontier())?;
        let mut trace = Trace::at(start);
        for layer in search.layers.iter().rev().skip(1) {
            trace.push(0, self.step.successor(&mut self.encoder, &search.schedule, trace.last(), layer)?);
        }
        Ok(trace)
    }
}

/// Returns how a trace of this many steps refutes `AG p`.
fn refutation(formula: &Arc<Formula>, steps: usize) -> Option<Argument> {
    let because = vec![Argument::bare(always_true(formula)?, false, steps)];
    Some(Argument { path_end: Some(steps), because, ..Argument::bare(formula, false, 0) })
}
