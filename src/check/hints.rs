//! Hints under a counterexample. They point out where it rests on a rule of the language that is easy to overlook, so
//! that the flaw may be in the spec and not in the design.

use indexmap::IndexMap;

use super::reasons::PARTS_SHOWN;
use super::results::Reason;
use crate::budget::{Budget, Stop};
use crate::model::{Branch, Claim, Evaluator, Goal, Model, StepId, StepKind, Trace};

/// The most times that a step is tried for one hint. Past that, the ticks nearest to the failure are the ones examined.
const MAX_TRIES: usize = 100_000;

/// Returns the hints for a trace. A witness that was asked for needs none.
pub fn hints(model: &Model, claim: &Claim, trace: &Trace, budget: &Budget) -> Vec<Reason> {
    if matches!(claim.goal, Goal::Reachable(_)) && !claim.expect_failure {
        return Vec::new();
    }
    let mut hints = steps_without_effect(model, trace);
    hints.extend(delayed_actions(model, trace, budget));
    hints
}

fn hint(model: &Model, step: StepId, text: &str) -> Reason {
    Reason {
        depth: 0,
        text: format!("hint: `{}` {text}", model.steps[step].named_label()),
        span: model.steps[step].span,
    }
}

/// Names the steps of a fair loop that never change anything in it. Taking them meets their fairness all the same.
fn steps_without_effect(model: &Model, trace: &Trace) -> Vec<Reason> {
    let Some(start) = trace.loop_start else { return Vec::new() };
    let looping = || trace.steps.iter().copied().enumerate().skip(start);
    let mut skipped = model.steps_where(|_, step| step.span.is_none());
    skipped.extend(looping().filter(|&(position, _)| !trace.states.changes(position).is_empty()).map(|(_, step)| step));
    // One hint is enough for all instances of a declaration.
    let mut first_by_declaration = IndexMap::new();
    for (position, step) in looping().filter(|&(_, step)| !skipped[step]) {
        first_by_declaration.entry(model.steps[step].span).or_insert((position, step));
    }
    let describe = |(position, step): (usize, StepId)| {
        let mut text = format!("changes nothing in step {}, but counts as taken", position + 1);
        if can_change_state(model, step, trace.states.at(position)) {
            text += "; another branch would change something, but branches are not fair";
        }
        hint(model, step, &text)
    };
    first_by_declaration.into_values().take(PARTS_SHOWN).map(describe).collect()
}

/// Returns whether one of the step's first branches leads to another state.
fn can_change_state(model: &Model, step: StepId, state: &[i64]) -> bool {
    let mut tries = 0..MAX_TRIES;
    let verdict = |branch| match branch {
        Branch::Move { to, .. } if to != state => Some(true),
        _ => tries.next().is_none().then_some(false),
    };
    Evaluator::new(model).find_in_step(step, state, None, verdict) == Some(true)
}

/// Names the actions that are enabled while time passes. Each is named with the first tick that it lets pass.
fn delayed_actions(model: &Model, trace: &Trace, budget: &Budget) -> Vec<Reason> {
    let Some(tick) = model.tick else { return Vec::new() };
    let evaluator = Evaluator::new(model);
    let actions = model.steps_where(|id, step| id != tick && step.kind == StepKind::Urgent);
    let ticks = (0..trace.steps.len()).rev().filter(|&position| trace.steps[position] == tick);
    let Some(first_tick) = ticks.take(MAX_TRIES.div_ceil(model.steps.len())).last() else { return Vec::new() };
    let mut by_declaration = IndexMap::new();
    // A limit of the run only ends the search early, since the trace is worth showing without a hint.
    _ = trace.states.try_for_each_move(|position, before, _| -> Result<(), Stop> {
        if position < first_tick || trace.steps[position] != tick {
            return Ok(());
        }
        for action in actions.ones() {
            if !by_declaration.contains_key(&model.steps[action].span) && evaluator.is_enabled(action, before) {
                by_declaration.insert(model.steps[action].span, (position, action));
            }
        }
        budget.poll()
    });
    let describe = |(position, action): (usize, StepId)| {
        let text =
            format!("is enabled while time passes in step {}; time waits only for a `prompt` action", position + 1);
        hint(model, action, &text)
    };
    by_declaration.into_values().take(PARTS_SHOWN).map(describe).collect()
}
