//! Random simulation. A run can find a counterexample or a witness, but cannot show that there is none.

use fastrand::Rng;
use indexmap::IndexSet;

use super::{AFTER_FAULT, BadStart, Findings, Method};
use crate::budget::{Budget, Stop};
use crate::model::{Answer, Branch, Claim, Clause, Command, Evaluator, Goal, Model, Role, State, StepKind, Trace};

/// The most input values that are tried in the search for one branch of a command.
const FUEL: usize = 100_000;
/// Marks a claim that a later run may still decide.
const UNDECIDED: Stop = Stop::Beyond("no random run decided it");

/// The settings of a random simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runs {
    /// The seed of the random number generator. Equal seeds give equal runs.
    pub seed: u64,
    /// The most runs to make.
    pub count: u64,
    /// The most steps in one run.
    pub steps: u64,
}

/// The state of a simulation.
struct Simulator<'a> {
    evaluator: Evaluator<'a>,
    claims: &'a [&'a Claim],
    answers: Vec<Result<Answer, Stop>>,
    rng: Rng,
    /// How many more input values the current search for a branch may try.
    fuel: usize,
    /// The steps that are not idle, which are shuffled in place as they are drawn.
    order: Vec<usize>,
    /// The states of the current run, with its loops erased so that traces are shorter.
    states: IndexSet<State>,
    /// The steps between those states.
    steps: Vec<usize>,
}

/// Simulates the model until the runs are used up, or every claim that a run can decide is decided.
pub fn decide(model: &Model, claims: &[&Claim], runs: Runs, budget: &Budget) -> Result<Findings, BadStart> {
    let unanswered = |claim: &&Claim| match claim.goal {
        _ if matches!(claim.role, Role::VacuityCheck { .. }) => Err(Stop::Beyond("random runs give no notes")),
        _ if claim.goal.is_about_paths() => Err(Stop::Beyond("random runs cannot decide it")),
        _ => Err(UNDECIDED),
    };
    let order = (0..model.steps.len()).filter(|&step| model.steps[step].kind != StepKind::Idle).collect();
    let evaluator = Evaluator::new(model);
    let answers = claims.iter().map(unanswered).collect();
    let rng = Rng::with_seed(runs.seed);
    let mut simulator =
        Simulator { evaluator, claims, answers, rng, fuel: 0, order, states: IndexSet::new(), steps: Vec::new() };
    for run in 0..runs.count {
        budget.announce(|| format!("run {} of {}", run + 1, runs.count));
        let stop = match simulator.sample(&model.initial, &evaluator.origin(), &|_| true) {
            Some(Branch::Move { to, .. }) => simulator.run(to, runs.steps, budget).err(),
            Some(Branch::Fault { inputs, condition }) => return Err(BadStart::Fault { inputs, condition }),
            // With fuel left, the search was exhaustive.
            None if simulator.fuel > 0 => return Err(BadStart::NoState),
            None if run > 0 => budget.poll().err(),
            None => Some(Stop::Beyond("no initial state was found at random")),
        };
        // Finish once no claim is open. If the simulation was stopped, the open claims get the reason.
        let mut open =
            simulator.answers.iter_mut().filter(|answer| matches!(answer, Err(stop) if *stop == UNDECIDED)).peekable();
        if open.peek().is_none() || stop.is_some() {
            open.zip(stop.iter().cycle()).for_each(|(answer, stop)| *answer = Err(stop.clone()));
            break;
        }
    }
    Ok(Findings::new(Method::Random, None, simulator.answers))
}

impl Simulator<'_> {
    /// Returns a random branch of the command that is a fault or leads to a wanted state. After `None`, fuel is left
    /// only if the search was exhaustive.
    fn sample(&mut self, command: &Command, state: &[i64], is_wanted: &dyn Fn(&[i64]) -> bool) -> Option<Branch> {
        self.fuel = FUEL;
        self.search_branch(command, 0, state, &mut Vec::new(), is_wanted)
    }

    /// Searches the clauses from `first` on by backtracking. Each choice starts at a random value and wraps round.
    fn search_branch(
        &mut self,
        command: &Command,
        first: usize,
        state: &[i64],
        inputs: &mut Vec<i64>,
        is_wanted: &dyn Fn(&[i64]) -> bool,
    ) -> Option<Branch> {
        let mut frame = self.evaluator.frame(state).with_inputs(inputs);
        for (position, clause) in command.clauses.iter().enumerate().skip(first) {
            match clause {
                Clause::Require(condition) if !frame.holds(*condition) => return None,
                &Clause::Forbid(condition) if frame.holds(condition) => {
                    return Some(Branch::Fault { inputs: inputs.clone(), condition });
                }
                Clause::Require(_) | Clause::Forbid(_) => {}
                Clause::Choose(choice) => {
                    let size = if frame.holds(choice.active) { choice.domain.size() } else { 1 };
                    let start = self.rng.u64(..size);
                    for offset in (start..size).chain(0..start) {
                        self.fuel = self.fuel.checked_sub(1)?;
                        inputs.push(choice.domain.low + offset as i64);
                        let found =
                            crate::stack::grow(|| self.search_branch(command, position + 1, state, inputs, is_wanted));
                        inputs.pop();
                        if found.is_some() {
                            return found;
                        }
                    }
                    return None;
                }
            }
        }
        let mut to = state.to_vec();
        command.updates.iter().for_each(|&(var, value)| to[var] = frame.value(value));
        is_wanted(&to).then(|| Branch::Move { inputs: inputs.clone(), to })
    }

    /// Picks an enabled step uniformly at random, with one of its branches. The flag says whether every step that was
    /// rejected was searched exhaustively.
    fn pick(&mut self, state: &[i64], is_wanted: &dyn Fn(&[i64]) -> bool) -> (Option<(usize, Branch)>, bool) {
        let mut is_complete = true;
        for tried in 0..self.order.len() {
            let drawn = self.rng.usize(tried..self.order.len());
            self.order.swap(tried, drawn);
            let step = self.order[tried];
            if let Some(branch) = self.sample(&self.evaluator.model.steps[step].command, state, is_wanted) {
                return (Some((step, branch)), is_complete);
            }
            is_complete &= self.fuel > 0;
        }
        (None, is_complete)
    }

    /// Gives the current run, extended by the move `last` if there is one, as the trace of each open claim that it
    /// decides.
    fn answer(&mut self, last: Option<(usize, &State)>, decides: impl Fn(&Goal) -> bool) {
        for (claim, answer) in self.claims.iter().zip(&mut self.answers) {
            if matches!(answer, Err(stop) if *stop == UNDECIDED) && decides(&claim.goal) {
                let states = self.states.iter().cloned().collect();
                let steps = self.steps.clone();
                let mut trace = Trace { states, steps, loop_start: None, may_be_long: !self.steps.is_empty() };
                last.into_iter().for_each(|(step, to)| trace.push(step, to.clone()));
                *answer = Ok(Answer::shown(matches!(claim.goal, Goal::Reachable(_)), trace));
            }
        }
    }

    /// Records that the current run reaches a fault, and stops the simulation.
    fn fault(&mut self, last: Option<(usize, &State)>) -> Result<(), Stop> {
        self.answer(last, |goal| matches!(goal, Goal::NoFault));
        Err(AFTER_FAULT)
    }

    /// Makes one run of at most `steps` moves from `state`, and checks each state and move on the way.
    fn run(&mut self, mut state: State, steps: u64, budget: &Budget) -> Result<(), Stop> {
        let evaluator = self.evaluator;
        (self.states, self.steps) = ([state.clone()].into(), Vec::new());
        for taken in 0..=steps {
            budget.poll()?;
            if evaluator.fails_check_in(&state, taken == 0) {
                return self.fault(None);
            }
            self.answer(None, |goal| evaluator.is_decided_in(goal, &state));
            let (mut picked, mut is_complete) = self.pick(&state, &|_| true);
            // A self-loop is checked, but it makes no progress and may hide a deadlock, so pick again among the moves
            // that change the state.
            if let Some((step, Branch::Move { to, .. })) =
                picked.as_ref().filter(|(_, branch)| matches!(branch, Branch::Move { to, .. } if *to == state))
            {
                self.check_move(&state, *step, to)?;
                (picked, is_complete) = self.pick(&state, &|to| to != state);
            }
            match picked {
                None => {
                    let is_stuck = |goal: &Goal| match goal {
                        Goal::NoDeadlock { resting } => !evaluator.holds(*resting, &state),
                        _ => false,
                    };
                    self.answer(None, |goal| is_complete && is_stuck(goal));
                    break;
                }
                Some((_, Branch::Fault { .. })) => return self.fault(None),
                Some(_) if taken == steps => break,
                Some((step, Branch::Move { to, .. })) => {
                    self.check_move(&state, step, &to)?;
                    // If the state was visited before, this erases the loop.
                    let (position, _) = self.states.insert_full(to.clone());
                    self.steps.push(step);
                    self.steps.truncate(position);
                    self.states.truncate(position + 1);
                    state = to;
                }
            }
        }
        Ok(())
    }

    /// Checks one move against the fault checks and the step invariants.
    fn check_move(&mut self, from: &State, step: usize, to: &State) -> Result<(), Stop> {
        let evaluator = self.evaluator;
        if evaluator.fails_check_by(step, from, to) {
            return self.fault(Some((step, to)));
        }
        self.answer(Some((step, to)), |goal| evaluator.is_broken_by(goal, step, from, to));
        Ok(())
    }
}
