//! A replayed trace in the spec's names: each step with what it chose and what it changed.

use super::reasons;
use super::results::{ShownStep, ShownTrace};
use crate::budget::{Budget, Stop};
use crate::model::{Argument, Claim, Command, Evaluator, Model, StepId, Trace, Value};

/// About what a step takes in a report.
const BYTES_PER_STEP: usize = 1024;

pub fn show(
    model: &Model,
    claim: &Claim,
    trace: &Trace,
    argument: Option<&Argument>,
    budget: &Budget,
) -> Result<ShownTrace, Stop> {
    let shown = shown_trace(model, trace, budget)?;
    Ok(ShownTrace { reasons: reasons::explain(model, claim, trace, argument), ..shown })
}

/// With no reasons.
pub fn shown_trace(model: &Model, trace: &Trace, budget: &Budget) -> Result<ShownTrace, Stop> {
    let step = |position: usize| {
        budget.poll_trace(position, BYTES_PER_STEP)?;
        Ok(shown_step(model, trace.steps[position], &trace.states[position], &trace.states[position + 1]))
    };
    Ok(ShownTrace {
        charts: model.charts.clone(),
        start: model.views.iter().map(|view| (view.name.clone(), view.value(&trace.states[0]))).collect(),
        steps: (0..trace.steps.len()).map(step).collect::<Result<_, _>>()?,
        loop_start: trace.loop_start,
        reasons: Vec::new(),
    })
}

pub fn shown_step(model: &Model, step: StepId, before: &[i64], after: &[i64]) -> ShownStep {
    let changed = model.views.iter().filter(|view| view.differs(before, after));
    ShownStep {
        label: model.steps[step].label.clone(),
        span: model.steps[step].span,
        choices: choices(model, step, before, after),
        changes: changed.map(|view| (view.name.clone(), view.value(after))).collect(),
    }
}

fn choices(model: &Model, step: StepId, before: &[i64], after: &[i64]) -> Vec<(String, Value)> {
    let (plain, Command { shown, .. }) = (Evaluator::new(model), &model.steps[step].command);
    let choices = model.steps[step].command.choices();
    if shown.is_empty() && choices.clone().all(|choice| choice.shown.is_none()) {
        return Vec::new();
    }
    let inputs = plain.inputs_of_move(step, before, after).unwrap_or_default();
    let mut frame = plain.frame(before).with_inputs(&inputs);
    let made = choices.zip(&inputs).filter(|(choice, _)| frame.holds(choice.active));
    let mut all: Vec<_> = made
        .filter_map(|(choice, &value)| choice.shown.as_ref().map(|(name, sort)| (name.clone(), sort.value(value))))
        .collect();
    all.extend(shown.iter().map(|(name, sort, value)| (name.clone(), sort.value(frame.value(*value)))));
    all
}
