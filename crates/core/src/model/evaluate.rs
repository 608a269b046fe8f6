//! The reference semantics of a model: an interpreter that works on one concrete state at a time.
//!
//! It is kept simple rather than fast, since the engines' answers are checked against it.

use std::ops::ControlFlow;

use hashbrown::HashMap;

use super::example::inputs_towards;
use super::expr::{ExprId, Exprs, FaultId, Node, floor_div, floor_mod};
use super::{Change, Clause, Command, Model, State, StepId, StepKind, VarId};
use crate::stack;

/// A choice among more values than this is too wide to try them all on the way to a known state.
const MAX_TRIED: u64 = 1 << 12;

/// An environment in which to evaluate expressions: a state, and optionally the next state and a command's inputs.
pub struct Frame<'a> {
    exprs: &'a Exprs,
    state: &'a [i64],
    next: &'a [i64],
    inputs: &'a [i64],
    /// The values computed so far. Without this cache, a graph with much sharing would take exponential time.
    known: HashMap<ExprId, i64>,
}

impl<'a> Frame<'a> {
    /// Creates a frame for expressions that read only the current state.
    pub fn new(exprs: &'a Exprs, state: &'a [i64]) -> Self {
        Frame { exprs, state, next: &[], inputs: &[], known: HashMap::new() }
    }

    /// Supplies the next state, for expressions on transitions.
    pub fn with_next(self, next: &'a [i64]) -> Self {
        Frame { next, ..self }
    }

    /// Supplies the values of a command's inputs.
    pub fn with_inputs(self, inputs: &'a [i64]) -> Self {
        Frame { inputs, ..self }
    }

    /// Evaluates a condition.
    pub fn holds(&mut self, id: ExprId) -> bool {
        self.value(id) != 0
    }

    /// Evaluates an expression. Panics if it reads a next value or an input that the frame lacks.
    pub fn value(&mut self, id: ExprId) -> i64 {
        if self.exprs.depth(id) <= 1 {
            return self.compute(id);
        }
        if let Some(&value) = self.known.get(&id) {
            return value;
        }
        let value = stack::grow(|| self.compute(id));
        self.known.insert(id, value);
        value
    }

    fn compute(&mut self, id: ExprId) -> i64 {
        match *self.exprs.node(id) {
            Node::Const(value) => value,
            Node::Var(var, _) => self.state[var],
            Node::Next(var, _) => self.next[var],
            Node::Input(input, _) => self.inputs[input],
            Node::Fault(_) => 1,
            Node::Not(a) => 1 - self.value(a),
            Node::And(ref list) => list.iter().all(|&a| self.holds(a)).into(),
            Node::Or(ref list) => list.iter().any(|&a| self.holds(a)).into(),
            Node::Eq(a, b) => (self.value(a) == self.value(b)).into(),
            Node::Le(a, b) => (self.value(a) <= self.value(b)).into(),
            // The total fits, though a part of it may not.
            Node::Sum(ref list) => list.iter().map(|&a| i128::from(self.value(a))).sum::<i128>() as i64,
            Node::Min(ref list) => list.iter().map(|&a| self.value(a)).fold(i64::MAX, i64::min),
            Node::Max(ref list) => list.iter().map(|&a| self.value(a)).fold(i64::MIN, i64::max),
            Node::Mul(a, b) => self.value(a) * self.value(b),
            Node::Div(a, b) => floor_div(self.value(a), self.value(b)),
            Node::Mod(a, b) => floor_mod(self.value(a), self.value(b)),
            Node::If(condition, then, otherwise) => {
                let taken = if self.holds(condition) { then } else { otherwise };
                self.value(taken)
            }
            Node::Select { index, low, ref options } => {
                let taken = options[(self.value(index) - low) as usize];
                self.value(taken)
            }
        }
    }

    /// Returns the first fault that makes a fault condition true, or `None` if the condition is false.
    pub fn fault(&mut self, condition: ExprId) -> Option<FaultId> {
        if !self.holds(condition) {
            return None;
        }
        stack::grow(|| match self.exprs.node(condition) {
            Node::Fault(fault) => Some(*fault),
            Node::Or(cases) => cases.iter().find_map(|&case| self.fault(case)),
            // In a conjunction, the path condition comes first and the fault last.
            Node::And(parts) => self.fault(*parts.last()?),
            _ => None,
        })
    }
}

/// The result of running a command with one combination of choices that its guards do not block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Branch {
    /// The command makes a transition.
    Move {
        /// The value of each choice.
        inputs: Vec<i64>,
        /// The successor state.
        to: State,
    },
    /// The command runs into a fault.
    Fault {
        /// The values of the choices made before the fault.
        inputs: Vec<i64>,
        /// The fault condition that is true, from which [`Frame::fault`] finds the fault.
        condition: ExprId,
    },
}

/// A [`Branch`] with only the updates of a move, which spares copying the whole state.
enum Outcome {
    Move { inputs: Vec<i64>, updates: Vec<(VarId, i64)> },
    Fault { inputs: Vec<i64>, condition: ExprId },
}

/// The value that each update has to give to reach a target state, grouped by how many inputs the update needs.
type RequiredValues = HashMap<usize, Vec<(ExprId, i64)>>;

/// What narrows the search of a command's branches.
struct Aim<'h> {
    required: RequiredValues,
    /// The values of the first inputs.
    hint: &'h [i64],
}

/// The reference interpreter of a model.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    /// The model that is interpreted.
    pub model: &'a Model,
}

impl<'a> Evaluator<'a> {
    /// Creates an interpreter, at no cost.
    pub fn new(model: &'a Model) -> Self {
        Evaluator { model }
    }

    /// Returns a frame in which to evaluate the model's expressions in a state.
    pub fn frame<'s>(&self, state: &'s [i64]) -> Frame<'s>
    where
        'a: 's,
    {
        Frame::new(&self.model.exprs, state)
    }

    /// Evaluates a condition in a state.
    pub fn holds(&self, condition: ExprId, state: &[i64]) -> bool {
        self.frame(state).holds(condition)
    }

    /// Returns the state with every variable at its lowest value, from which the initial command is run.
    pub fn origin(&self) -> State {
        self.model.variables.iter().map(|variable| variable.domain.low).collect()
    }

    /// Enumerates the command's branches from a state, until `pick` returns a value. With a `target`, it may skip
    /// branches that do not lead there, and all but one of those that do.
    pub fn find<T>(
        &self,
        command: &Command,
        state: &[i64],
        target: Option<&[i64]>,
        pick: impl FnMut(Branch) -> Option<T>,
    ) -> Option<T> {
        let hint = target.map_or(Vec::new(), |target| self.hint(command, state, target));
        self.find_outcome(command, state, |var| Some(target?[var]), &hint, with_whole_states(state, pick))
    }

    /// Works as [`Self::find`] does, with a target that may give only some of the variables.
    pub fn find_towards<T>(
        &self,
        command: &Command,
        state: &[i64],
        target: impl Fn(VarId) -> Option<i64>,
        pick: impl FnMut(Branch) -> Option<T>,
    ) -> Option<T> {
        self.find_outcome(command, state, target, &[], with_whole_states(state, pick))
    }

    /// Solves for inputs that lead to `target`, if the command has a choice that is too wide to search. It returns none
    /// where that fails, or the command is not one whose choices are all made in every branch.
    fn hint(&self, command: &Command, state: &[i64], target: &[i64]) -> Vec<i64> {
        if !command.is_relation || command.choices().all(|choice| choice.domain.size() <= MAX_TRIED) {
            return Vec::new();
        }
        inputs_towards(&self.model.exprs, command, state, target).ok().flatten().unwrap_or_default()
    }

    /// Enumerates the branches whose first inputs are those in `hint`.
    fn find_outcome<T>(
        &self,
        command: &Command,
        state: &[i64],
        target: impl Fn(VarId) -> Option<i64>,
        hint: &[i64],
        mut pick: impl FnMut(Outcome) -> Option<T>,
    ) -> Option<T> {
        let mut required = RequiredValues::new();
        for (value, wanted) in command.updates.iter().filter_map(|&(var, value)| Some((value, target(var)?))) {
            required.entry(self.model.exprs.inputs_needed(value)).or_default().push((value, wanted));
        }
        let mut visit = |branch| pick(branch).map_or(ControlFlow::Continue(()), ControlFlow::Break);
        self.run(command, 0, state, &Aim { required, hint }, &mut Vec::new(), &mut visit).break_value()
    }

    /// Runs the clauses from `first_clause` on, backtracking depth-first over the choices. `inputs` holds those made so
    /// far.
    fn run<T>(
        &self,
        command: &Command,
        first_clause: usize,
        state: &[i64],
        aim: &Aim,
        inputs: &mut Vec<i64>,
        visit: &mut dyn FnMut(Outcome) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let mut frame = self.frame(state).with_inputs(inputs);
        let required_with = |inputs: usize| aim.required.get(&inputs).into_iter().flatten();
        // Prune as soon as an update whose inputs are all chosen misses the target.
        if required_with(inputs.len()).any(|&(value, wanted)| frame.value(value) != wanted) {
            return ControlFlow::Continue(());
        }
        for (position, clause) in command.clauses.iter().enumerate().skip(first_clause) {
            match clause {
                Clause::Require(condition) if !frame.holds(*condition) => return ControlFlow::Continue(()),
                Clause::Forbid(condition) if frame.holds(*condition) => {
                    return visit(Outcome::Fault { inputs: inputs.clone(), condition: *condition });
                }
                Clause::Require(_) | Clause::Forbid(_) => {}
                Clause::Choose(choice) => {
                    let mut values = choice.domain;
                    if !frame.holds(choice.active) {
                        values.high = values.low;
                    } else if let Some(&only_value) = aim.hint.get(inputs.len()).or_else(|| {
                        // If an update copies this input into a variable, only the target's value is worth trying.
                        let copy =
                            required_with(inputs.len() + 1).find(|&&(value, _)| self.model.exprs.depth(value) == 0);
                        copy.map(|(_, wanted)| wanted)
                    }) {
                        (values.low, values.high) = (only_value.max(values.low), only_value.min(values.high));
                    }
                    return values.values().try_for_each(|value| {
                        inputs.push(value);
                        let flow = stack::grow(|| self.run(command, position + 1, state, aim, inputs, visit));
                        inputs.pop();
                        flow
                    });
                }
            }
        }
        let updates = command.updates.iter().map(|&(var, value)| (var, frame.value(value))).collect();
        visit(Outcome::Move { inputs: inputs.clone(), updates })
    }

    /// Returns the step's command, unless it is an idle step that has to give way in this state.
    pub fn command_in(&self, step: StepId, state: &[i64]) -> Option<&'a Command> {
        let steps = &self.model.steps;
        let is_urgent = |other: StepId| steps[other].kind == StepKind::Urgent && self.is_enabled(other, state);
        let gives_way = steps[step].kind == StepKind::Idle && (0..steps.len()).any(is_urgent);
        (!gives_way).then_some(&steps[step].command)
    }

    /// Works as [`Self::find`] does, on a step. An idle step has no branches where an urgent step is enabled.
    pub fn find_in_step<T>(
        &self,
        step: StepId,
        state: &[i64],
        target: Option<&[i64]>,
        pick: impl FnMut(Branch) -> Option<T>,
    ) -> Option<T> {
        self.find(self.command_in(step, state)?, state, target, pick)
    }

    /// Returns the updates of the step's first move, at a cost that does not grow with the size of a state.
    pub fn first_updates(&self, step: StepId, state: &[i64]) -> Option<Vec<(VarId, i64)>> {
        self.find_outcome(
            self.command_in(step, state)?,
            state,
            |_| None,
            &[],
            |outcome| match outcome {
                Outcome::Move { updates, .. } => Some(updates),
                Outcome::Fault { .. } => None,
            },
        )
    }

    /// Returns whether the step has a transition from the state. A branch that is a fault does not count.
    pub fn is_enabled(&self, step: StepId, state: &[i64]) -> bool {
        self.first_updates(step, state).is_some()
    }

    /// Returns whether the step has a move that makes exactly these changes, which lead from `from` to `target`.
    pub fn can_change(&self, step: StepId, from: &[i64], target: &[i64], changes: &[Change]) -> bool {
        let makes_them = |outcome| match outcome {
            Outcome::Move { updates, .. } => (Change::by_updates(from, updates) == changes).then_some(()),
            Outcome::Fault { .. } => None,
        };
        self.command_in(step, from)
            .and_then(|command| {
                self.find_outcome(command, from, |var| Some(target[var]), &self.hint(command, from, target), makes_them)
            })
            .is_some()
    }

    /// Returns inputs with which the step leads from `from` to `target`, if there are any.
    pub fn inputs_of_move(&self, step: StepId, from: &[i64], target: &[i64]) -> Option<Vec<i64>> {
        self.find_in_step(step, from, Some(target), |branch| inputs_if_it_ends_in(branch, target))
    }

    /// Returns whether the state is an initial state.
    pub fn is_initial(&self, state: &[i64]) -> bool {
        let found = |branch| inputs_if_it_ends_in(branch, state);
        self.find(&self.model.initial, &self.origin(), Some(state), found).is_some()
    }

    /// Returns every successor of a state, each with the step that leads to it.
    pub fn moves(&self, state: &[i64]) -> Vec<(StepId, State)> {
        let mut moves = Vec::new();
        for step in 0..self.model.steps.len() {
            self.find_in_step(step, state, None, |branch| -> Option<()> {
                if let Branch::Move { to, .. } = branch {
                    moves.push((step, to));
                }
                None
            });
        }
        moves
    }
}

/// Adapts a callback that wants the whole target of each move from `state`.
fn with_whole_states<T>(state: &[i64], mut pick: impl FnMut(Branch) -> Option<T>) -> impl FnMut(Outcome) -> Option<T> {
    move |outcome| match outcome {
        Outcome::Fault { inputs, condition } => pick(Branch::Fault { inputs, condition }),
        Outcome::Move { inputs, updates } => {
            let mut to = state.to_vec();
            updates.into_iter().for_each(|(var, value)| to[var] = value);
            pick(Branch::Move { inputs, to })
        }
    }
}

fn inputs_if_it_ends_in(branch: Branch, target: &[i64]) -> Option<Vec<i64>> {
    match branch {
        Branch::Move { inputs, to } if to == target => Some(inputs),
        _ => None,
    }
}
