//! Says what a model allowed at the first line that no path explains.

use std::collections::BTreeSet;

use super::Options;
use super::graph::{ANY_STEP, Graph, StateId};
use super::names::Line;
use super::search::Halt;
use super::tracker::Tracker;
use crate::budget::Stop;
use crate::model::{Branch, Evaluator, Model, StepId, StepKind, Value, View};

/// The most values that are listed for one variable.
const MAX_VALUES: usize = 8;
/// The most branches of one step that are searched for a fault.
const MAX_BRANCHES: usize = 1024;

/// The first line that no path explains.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// Its number in the file, counting from 1.
    pub line: usize,
    /// The step that it names.
    pub step: Option<String>,
    /// The values that it gives.
    pub values: Vec<(String, Value)>,
    /// What the model allowed there, unless a limit was reached before that was worked out.
    pub allowed: Option<Allowed>,
}

/// What a model allowed in place of a line.
#[derive(Clone, Debug)]
pub struct Allowed {
    /// The value of the line that cannot be, or `None` if the line's step cannot be taken at all.
    pub conflict: Option<Conflict>,
    /// How the line's step breaks a built-in claim there, if it can.
    pub fault: Option<String>,
    /// The number of states that the system can be in after the line before, or at the start.
    pub states: usize,
    /// The values that each variable has in those states.
    pub before: Vec<Possible>,
    /// The steps that can be taken from those states, after any unlogged steps.
    pub steps: Vec<String>,
}

/// A value of a line that the model rules out.
#[derive(Clone, Debug)]
pub struct Conflict {
    /// The value that the line gives.
    pub logged: Value,
    /// The variable, with the values that it can have in its place.
    pub possible: Possible,
    /// The line's other values that rule it out. It is empty if the value cannot be in any case.
    pub given: Vec<(String, Value)>,
}

/// The values that a variable can have.
#[derive(Clone, Debug)]
pub struct Possible {
    /// The name of the variable.
    pub name: String,
    /// The lowest few of them.
    pub values: Vec<Value>,
    /// Whether there may be others.
    pub has_more: bool,
}

fn possible(graph: &Graph, view: &View, states: &[StateId]) -> Possible {
    let distinct: BTreeSet<&[i64]> = states.iter().map(|&state| &graph.state(state)[view.variables()]).collect();
    let values = distinct.iter().take(MAX_VALUES).map(|cells| view.decode(cells)).collect();
    Possible { name: view.name.clone(), values, has_more: distinct.len() > MAX_VALUES }
}

/// Finds the first value of the line that cannot be together with those before it, and which of those are to blame.
fn conflict(graph: &mut Graph, sources: &[StateId], line: &Line, limit: usize) -> Result<Option<Conflict>, Stop> {
    let mut is_possible = |part: &Line| graph.after(sources, &part.observation(), 1).map(|found| !found.is_empty());
    let mut core = Line { steps: line.steps, values: Vec::new() };
    for value in &line.values {
        if !is_possible(&core)? {
            break;
        }
        core.values.push(value.clone());
    }
    // Drop each earlier value without which the rest still cannot be. That leaves a minimal unsatisfiable core.
    for index in (0..core.values.len().saturating_sub(1)).rev() {
        let dropped = core.values.remove(index);
        if is_possible(&core)? {
            core.values.insert(index, dropped);
        }
    }
    let Some((view, cells)) = core.values.pop() else { return Ok(None) };
    let others = graph.after(sources, &core.observation(), limit)?;
    let mut possible = possible(graph, view, &others);
    possible.has_more |= others.len() == limit;
    Ok(Some(Conflict { logged: view.decode(&cells), possible, given: core.shown_values() }))
}

/// Describes a fault that a step runs into from a state, if it finds one.
fn fault(model: &Model, step: StepId, state: &[i64]) -> Option<String> {
    let evaluator = Evaluator::new(model);
    let mut branches = 0..MAX_BRANCHES;
    let last = evaluator.find_in_step(step, state, None, |branch| {
        (matches!(branch, Branch::Fault { .. }) || branches.next().is_none()).then_some(branch)
    });
    let Branch::Fault { inputs, condition } = last? else { return None };
    let mut frame = evaluator.frame(state).with_inputs(&inputs);
    let fault = &model.faults[frame.fault(condition)?];
    Some(format!("`{}` breaks `{}`: {}", model.steps[step].label, fault.claim, fault.what.fill(&mut frame)))
}

/// Returns the first value that `find` gives for one of the states.
fn find_in<T>(graph: &mut Graph, states: &[StateId], find: impl Fn(&[i64]) -> Option<T>) -> Result<Option<T>, Stop> {
    let found = states.iter().find_map(|&state| graph.spend().map(|()| find(graph.state(state))).transpose());
    found.transpose()
}

/// Works out what the model allowed in place of the line that the tracker has just failed to follow.
pub fn allowed(model: &Model, tracker: &mut Tracker, line: &Line, options: &Options) -> Result<Allowed, Halt> {
    let current = tracker.current.ok_or(Halt::NoInitialState)?;
    let closure = tracker.search.closure(current)?;
    let states = tracker.search.members(current);
    let sources = tracker.search.members(closure);
    let graph = &mut tracker.search.graph;

    let mut steps = indexmap::IndexSet::new();
    for (id, step) in model.steps.iter().enumerate().filter(|(_, step)| step.kind != StepKind::Idle) {
        steps.extend(find_in(graph, &sources, |state| {
            Evaluator::new(model).is_enabled(id, state).then(|| step.label.clone())
        })?);
    }
    let named = &graph.groups.steps[line.steps.unwrap_or(ANY_STEP)];
    Ok(Allowed {
        conflict: conflict(graph, &sources, line, options.max_states)?,
        fault: find_in(graph, &sources, |state| named.iter().find_map(|&step| fault(model, step, state)))?,
        states: states.len(),
        before: model.views.iter().map(|view| possible(graph, view, &states)).collect(),
        steps: steps.into_iter().collect(),
    })
}
