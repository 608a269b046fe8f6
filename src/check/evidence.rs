//! A replayed trace in the spec's names: each step with what it chose and what it changed.

use super::reasons;
use super::results::{ShownStep, ShownTrace};
use crate::budget::{Budget, Stop};
use crate::model::{Argument, Claim, Evaluator, Model, Trace, Value};

/// About what a step takes in a report.
const BYTES_PER_STEP: usize = 1024;

pub fn show(
    model: &Model,
    claim: &Claim,
    trace: &Trace,
    argument: Option<&Argument>,
    budget: &Budget,
) -> Result<ShownTrace, Stop> {
    let step = |position| {
        budget.poll_trace(position, BYTES_PER_STEP)?;
        Ok(step(model, trace, position))
    };
    Ok(ShownTrace {
        start: model.views.iter().map(|view| (view.name.clone(), view.value(&trace.states[0]))).collect(),
        steps: (0..trace.steps.len()).map(step).collect::<Result<_, _>>()?,
        loop_start: trace.loop_start,
        reasons: reasons::explain(model, claim, trace, argument),
    })
}

fn step(model: &Model, trace: &Trace, position: usize) -> ShownStep {
    let (before, after) = (&trace.states[position], &trace.states[position + 1]);
    let changed = model.views.iter().filter(|view| view.differs(before, after));
    ShownStep {
        label: model.steps[trace.steps[position]].label.clone(),
        choices: choices(model, trace, position),
        changes: changed.map(|view| (view.name.clone(), view.value(after))).collect(),
    }
}

fn choices(model: &Model, trace: &Trace, position: usize) -> Vec<(String, Value)> {
    let (plain, step, before) = (Evaluator::new(model), trace.steps[position], &trace.states[position]);
    let (choices, shown) = (model.steps[step].command.choices(), &model.steps[step].command.shown);
    if shown.is_empty() && choices.clone().all(|choice| choice.shown.is_none()) {
        return Vec::new();
    }
    let inputs = plain.inputs_of_move(step, before, &trace.states[position + 1]).unwrap_or_default();
    let mut frame = plain.frame(before).with_inputs(&inputs);
    let made = choices.zip(&inputs).filter(|(choice, _)| frame.holds(choice.active));
    let mut all: Vec<_> = made
        .filter_map(|(choice, &value)| choice.shown.as_ref().map(|(name, sort)| (name.clone(), sort.value(value))))
        .collect();
    all.extend(shown.iter().map(|(name, sort, value)| (name.clone(), sort.value(frame.value(*value)))));
    all
}
