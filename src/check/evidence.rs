//! Translates a replayed trace from the model's variables to the spec's names, with each step's choices and changes.

use std::collections::BTreeSet;

use super::results::{ShownAlternative, ShownStep, ShownTrace};
use super::{hints, reasons};
use crate::budget::{Budget, Stop};
use crate::model::{Argument, Claim, Command, Evaluator, Model, StepId, Trace, Value, View};

/// An estimate of the memory that one step takes in a report, which is charged to the budget.
const BYTES_PER_STEP: usize = 1024;

/// Puts a counterexample or witness into the spec's names, and explains how it decides the claim.
pub fn show(
    model: &Model,
    claim: &Claim,
    trace: &Trace,
    argument: Option<&Argument>,
    budget: &Budget,
) -> Result<ShownTrace, Stop> {
    let shown = shown_trace(model, trace, budget)?;
    let mut reasons = reasons::explain(model, claim, trace, argument);
    reasons.extend(hints::hints(model, claim, trace, budget));
    Ok(ShownTrace {
        reasons,
        alternatives: argument.map_or(Vec::new(), |argument| alternatives(model, argument)),
        ..shown
    })
}

/// Lists the alternatives in an argument, in the order in which its explanation names them.
fn alternatives(model: &Model, argument: &Argument) -> Vec<ShownAlternative> {
    let shown = argument.alternatives.iter().map(|alternative| ShownAlternative {
        agents: alternative.observer.iter().map(|&agent| model.agents[agent].name.clone()).collect(),
        state: shown_state(model, alternative.state()),
    });
    shown.chain(argument.because.iter().flat_map(|part| crate::stack::grow(|| alternatives(model, part)))).collect()
}

/// Puts a trace into the spec's names, with no explanation.
pub fn shown_trace(model: &Model, trace: &Trace, budget: &Budget) -> Result<ShownTrace, Stop> {
    let views_by_variable = views_by_variable(model);
    let mut steps = Vec::new();
    trace.states.try_for_each_move(|position, before, after| {
        budget.poll_trace(position, BYTES_PER_STEP)?;
        let changes = trace.states.changes(position).iter();
        let touched: BTreeSet<usize> = changes.flat_map(|change| &views_by_variable[change.var]).copied().collect();
        let views = touched.into_iter().map(|view| &model.views[view]);
        steps.push(shown_in_views(model, views, trace.steps[position], before, after));
        Ok(())
    })?;
    Ok(ShownTrace {
        charts: model.charts.clone(),
        start: shown_state(model, trace.states.at(0)),
        steps,
        loop_start: trace.loop_start,
        reasons: Vec::new(),
        alternatives: Vec::new(),
        pictures: Vec::new(),
    })
}

/// Puts a state into the spec's names.
pub fn shown_state(model: &Model, state: &[i64]) -> Vec<(String, Value)> {
    model.views.iter().map(|view| (view.name.clone(), view.value(state))).collect()
}

/// Lists, for each variable, the indices of the views that show it.
fn views_by_variable(model: &Model) -> Vec<Vec<usize>> {
    let mut views = vec![Vec::new(); model.variables.len()];
    for (position, view) in model.views.iter().enumerate() {
        view.variables().for_each(|var| views[var].push(position));
    }
    views
}

/// Puts one step between two states into the spec's names.
pub fn shown_step(model: &Model, step: StepId, before: &[i64], after: &[i64]) -> ShownStep {
    shown_in_views(model, model.views.iter(), step, before, after)
}

/// Does the work of [`shown_step`], but compares only `views`, which must include all that differ between the states.
fn shown_in_views<'m>(
    model: &Model,
    views: impl Iterator<Item = &'m View>,
    step: StepId,
    before: &[i64],
    after: &[i64],
) -> ShownStep {
    let changed: Vec<&View> = views.filter(|view| view.differs(before, after)).collect();
    let earlier_members =
        |view: &&View| view.value(before).members().map(|members| (view.name.clone(), members.to_vec()));
    ShownStep {
        label: model.steps[step].label.clone(),
        arguments: model.steps[step].arguments.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
        span: model.steps[step].span,
        choices: choices(model, step, before, after),
        changes: changed.iter().map(|view| (view.name.clone(), view.value(after))).collect(),
        earlier_members: changed.iter().filter_map(earlier_members).collect(),
    }
}

/// Recovers the values that a step chose. A trace stores only states, so this searches for inputs that lead from
/// `before` to `after`.
fn choices(model: &Model, step: StepId, before: &[i64], after: &[i64]) -> Vec<(String, Value)> {
    let evaluator = Evaluator::new(model);
    let Command { shown, .. } = &model.steps[step].command;
    let choices = model.steps[step].command.choices();
    if shown.is_empty() && choices.clone().all(|choice| choice.shown.is_none()) {
        return Vec::new();
    }
    let inputs = evaluator.inputs_of_move(step, before, after).unwrap_or_default();
    let mut frame = evaluator.frame(before).with_inputs(&inputs);
    let made = choices.zip(&inputs).filter(|(choice, _)| frame.holds(choice.active));
    let mut all: Vec<_> = made
        .filter_map(|(choice, &value)| choice.shown.as_ref().map(|(name, sort)| (name.clone(), sort.value(value))))
        .collect();
    for pick in shown {
        if frame.holds(pick.active) {
            all.push((pick.name.clone(), pick.value.value(&mut frame)));
        }
    }
    all
}
