//! A trust-based orchestrator (El-Kassabi, Serhani, Dssouli, Navaz): its workflow, its qualities and its rules.

mod rules;

use std::collections::BTreeSet;

pub use rules::{Action, Condition, Observation, Observations, Rule, default_rules};

use crate::source::Span;

/// The claims that every orchestrator has.
pub const BUILT_IN: [&str; 5] = ["tasks_in_order", "within_capacity", "overload_answered", "completes", "no_flapping"];

#[derive(Clone, Debug)]
pub struct Orchestrator {
    pub name: String,
    pub span: Span,
    /// In seconds.
    pub window: f64,
    /// How far a task's trust may be from its running average, and still be at it.
    pub tolerance: f64,
    /// For how many windows an action's effect, or a series that has gone silent, is waited for.
    pub patience: u64,
    /// A cluster whose trust falls by more in one window loses the whole workflow.
    pub collapse: f64,
    /// There is at least one, and each of `clusters` and `tasks`.
    pub qos: Vec<Qos>,
    /// The one that says how much room a task takes.
    pub load: usize,
    pub progress: Option<Progress>,
    pub clusters: Vec<Cluster>,
    pub tasks: Vec<Task>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub struct Qos {
    pub name: String,
    pub weight: f64,
    pub low: f64,
    pub high: f64,
    pub target: f64,
    pub is_high_priority: bool,
    pub source: Query,
}

/// The metric `progress` is the percentage of its work that a task has done.
#[derive(Clone, Debug)]
pub struct Progress {
    /// From here on a migration lets the task finish where it is.
    pub nearly_done: f64,
    pub source: Query,
}

/// Where Prometheus has a metric.
#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    /// For the cluster, the node and the task.
    pub labels: [String; 3],
    /// In seconds, for an expression.
    pub step: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: String,
    pub nodes: usize,
    pub most_nodes: usize,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    pub importance: f64,
    pub cluster: usize,
    /// They form no cycle.
    pub after: Vec<usize>,
    pub is_scalable: bool,
}

impl Orchestrator {
    /// The position of the first rule that holds.
    pub fn first_rule(&self, observed: Observations) -> Option<usize> {
        self.rules.iter().position(|rule| rule.condition.holds(observed))
    }

    /// The tasks that wait for this one, directly or not.
    pub fn dependants(&self, task: usize) -> BTreeSet<usize> {
        let (mut found, mut open) = (BTreeSet::new(), vec![task]);
        while let Some(earlier) = open.pop() {
            open.extend(
                (0..self.tasks.len())
                    .filter(|&later| self.tasks[later].after.contains(&earlier) && found.insert(later)),
            );
        }
        found
    }

    /// The qualities, and then `progress` if it is read.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, &Query)> {
        let progress = self.progress.iter().map(|progress| ("progress", &progress.source));
        self.qos.iter().map(|qos| (qos.name.as_str(), &qos.source)).chain(progress)
    }
}

impl Qos {
    /// Eq. 1. Values on two sides of zero have nothing in common.
    pub fn score(&self, value: f64) -> f64 {
        if value == self.target { 1.0 } else { (value / self.target).min(self.target / value).max(0.0) }
    }
}
