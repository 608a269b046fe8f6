//! The unique names by which a certificate refers to a model's variables and steps.

use indexmap::IndexSet;

use crate::model::{Model, distinct_names};

/// Returns a unique name for each variable, in order. The first variable of a channel or a structured value has its
/// name, and the others are `name#1`, `name#2`, …. Variables with no name are `#0`, `#1`, ….
pub fn variable_names(model: &Model) -> IndexSet<String> {
    let mut names = vec!["#0"; model.variables.len()];
    model.views.iter().for_each(|view| names[view.variables()].fill(&view.name));
    distinct_names(names)
}

/// Returns a unique name for each step, in order: its label, with `#1`, `#2`, … after a label that repeats.
pub fn step_names(model: &Model) -> IndexSet<String> {
    distinct_names(model.steps.iter().map(|step| step.label.as_str()))
}
