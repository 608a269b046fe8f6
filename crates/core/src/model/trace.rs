//! An engine's answer: the verdict, a counterexample or witness trace, and the explanation of a formula on that trace.

use std::sync::Arc;

use super::formula::Formula;
use super::{AgentId, State, States, StepId, VarId};

/// A path from an initial state, which is either finite or a lasso (a prefix and a loop).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The states on the path. There is one more than there are steps.
    pub states: States,
    /// The step that is taken from each state to the next.
    pub steps: Vec<StepId>,
    /// For a lasso, the index of the first step that repeats forever. The last state equals the state at this index.
    pub loop_start: Option<usize>,
    /// Whether the search for a shortest trace was given up.
    pub may_be_long: bool,
}

impl Trace {
    /// Creates a trace with one state and no steps.
    pub fn at(start: State) -> Self {
        Trace { states: States::new(start), steps: Vec::new(), loop_start: None, may_be_long: false }
    }

    /// Returns the last state.
    pub fn last(&self) -> &State {
        self.states.at(self.states.move_count())
    }

    /// Appends a step and the state that it leads to.
    pub fn push(&mut self, step: StepId, state: State) {
        self.steps.push(step);
        self.states.push(state);
    }

    /// Takes a step by its simultaneous updates, at a cost that does not grow with the size of a state.
    pub fn push_updates(&mut self, step: StepId, updates: impl IntoIterator<Item = (VarId, i64)>) {
        self.steps.push(step);
        self.states.push_updates(updates);
    }

    /// Appends `rest`, which has to start in this trace's last state.
    pub fn append(&mut self, rest: Trace) {
        self.loop_start = rest.loop_start.map(|start| start + self.steps.len());
        for (position, &step) in rest.steps.iter().enumerate() {
            self.push_updates(step, rest.states.changes(position).iter().map(|change| (change.var, change.after)));
        }
        self.may_be_long |= rest.may_be_long;
    }

    /// Normalises a lasso: returns the same infinite path, with its loop as short and as early as possible.
    pub fn rolled_up(mut self) -> Self {
        let Some(mut start) = self.loop_start else { return self };
        // A change has the value before it too, so equal changes round a closed loop mean equal states.
        let moves = |position: usize| (self.states.changes(position), self.steps[position]);
        let length = self.steps.len() - start;
        let repeats = |&period: &usize| {
            length.is_multiple_of(period)
                && (start + period..start + length).all(|position| moves(position) == moves(position - period))
        };
        // Find the shortest period of the loop, and then rotate the loop back into the prefix as far as they agree.
        let period = (1..length).find(repeats).unwrap_or(length);
        while start > 0 && moves(start - 1) == moves(start - 1 + period) {
            start -= 1;
        }
        self.steps.truncate(start + period);
        self.states.truncate_moves(start + period);
        Trace { loop_start: Some(start), ..self }
    }
}

/// A tree that explains why a formula has its truth value at one position of a trace.
#[derive(Clone, Debug)]
pub struct Argument {
    /// The formula or subformula that is explained.
    pub formula: Arc<Formula>,
    /// Its truth value at that position.
    pub truth: bool,
    /// The position, as an index in the trace's states.
    pub at: usize,
    /// The position where the path that a temporal operator speaks of ends, if the trace shows that path.
    pub path_end: Option<usize>,
    /// Whether that path is infinite, and goes round the trace's loop.
    pub forever: bool,
    /// The explanations of the subformulas that decide the truth value.
    pub because: Vec<Argument>,
    /// For knowledge that is lacking, a chain of states that leads from this one to one where the operand is false.
    /// That is then explained on the last one's trace.
    pub alternatives: Vec<Alternative>,
    /// For a path quantifier, the truth values of its operand's modal subformulas at each position of the trace.
    pub labels: Vec<(Arc<Formula>, Vec<bool>)>,
}

impl Argument {
    /// Creates an argument that only states the formula's truth value at a position.
    pub fn bare(formula: &Arc<Formula>, truth: bool, at: usize) -> Self {
        Argument {
            formula: formula.clone(),
            truth,
            at,
            path_end: None,
            forever: false,
            because: Vec::new(),
            alternatives: Vec::new(),
            labels: Vec::new(),
        }
    }
}

/// A reachable state that an observer cannot tell from another.
#[derive(Clone, Debug)]
pub struct Alternative {
    /// The agents who pool what they see.
    pub observer: Vec<AgentId>,
    /// A path from an initial state through that state.
    pub trace: Trace,
    /// The state's position on that path.
    pub at: usize,
}

impl Alternative {
    /// Returns the state itself.
    pub fn state(&self) -> &State {
        self.trace.states.at(self.at)
    }
}

/// The answer to a [`super::Goal::Delay`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// It takes this many steps.
    Steps(u64),
    /// No path gets there or, for the greatest delay, some path never does.
    Infinite,
}

impl std::fmt::Display for Delay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Delay::Steps(steps) => steps.fmt(f),
            Delay::Infinite => f.write_str("infinity"),
        }
    }
}

/// An engine's verdict on one claim, with its evidence.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Whether the claim holds.
    pub holds: bool,
    /// The counterexample, or the witness of a reachability claim that holds.
    pub trace: Option<Trace>,
    /// For a CTL formula that fails, how the trace refutes it.
    pub argument: Option<Argument>,
    /// The number that was asked for, if one was. Such a claim holds once it has one.
    pub delay: Option<Delay>,
}

impl Answer {
    /// Creates an answer with no trace.
    pub fn bare(holds: bool) -> Self {
        Answer { holds, trace: None, argument: None, delay: None }
    }

    /// Creates an answer that a trace demonstrates.
    pub fn shown(holds: bool, trace: Trace) -> Self {
        Answer { holds, trace: Some(trace), argument: None, delay: None }
    }
}
