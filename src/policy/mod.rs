//! The configuration of a trust-based workflow orchestrator (El-Kassabi, Serhani, Dssouli and Navaz): its tasks and
//! clusters, the quality-of-service metrics that it monitors, and the rules by which it adapts.

mod rules;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

pub use rules::{Action, Condition, Observation, Observations, Rule, default_rules};

use crate::source::Span;

/// The names of the claims that every orchestrator has.
pub const BUILT_IN: [&str; 5] = ["tasks_in_order", "within_capacity", "overload_answered", "completes", "no_flapping"];

/// An orchestrator as a spec declares it. It has at least one metric, one cluster and one task.
#[derive(Clone, Debug)]
pub struct Orchestrator {
    /// The name that the spec gives it.
    pub name: String,
    /// Where it is declared.
    pub span: Span,
    /// The length of a monitoring window, in seconds.
    pub window: f64,
    /// How far a task's trust may differ from its running average and still count as level, at the least.
    pub tolerance: f64,
    /// The number of windows to wait for an action to take effect, or for a silent series to resume.
    pub patience: u64,
    /// The drop in trust within one window beyond which a migration moves the whole workflow off the cluster.
    pub collapse: f64,
    /// The metrics from which trust is computed.
    pub qos: Vec<Qos>,
    /// The index in `qos` of the metric that measures how much capacity a task takes.
    pub load: usize,
    /// The settings of the metric `progress`, if the spec reads it.
    pub progress: Option<Progress>,
    /// The limit on each task's failure rate, if the spec sets one.
    pub failures: Option<Failures>,
    /// The clusters on which tasks can run.
    pub clusters: Vec<Cluster>,
    /// The tasks of the workflow.
    pub tasks: Vec<Task>,
    /// The adaptation rules, in order of priority.
    pub rules: Vec<Rule>,
}

/// A quality-of-service metric. A value outside `low..=high` is a violation, and a value's score is its closeness to
/// `target`.
#[derive(Clone, Debug)]
pub struct Qos {
    /// The name by which samples refer to the metric.
    pub name: String,
    /// Its weight in the mean that gives a local trust score.
    pub weight: f64,
    /// The lowest acceptable value.
    pub low: f64,
    /// The highest acceptable value.
    pub high: f64,
    /// The value with the best score.
    pub target: f64,
    /// Whether a violation is severe from its first window.
    pub is_high_priority: bool,
    /// The query that reads it from Prometheus.
    pub source: Query,
}

/// The settings of the metric `progress`, the percentage of its work that a task has done.
#[derive(Clone, Debug)]
pub struct Progress {
    /// The percentage from which a migration lets the task finish where it is.
    pub nearly_done: f64,
    /// The query that reads it from Prometheus.
    pub source: Query,
}

/// A limit on the failure rate of section 4.1.4, which is read from the counter `failures`.
#[derive(Clone, Debug)]
pub struct Failures {
    /// The most failures of one task that are acceptable within `period`.
    pub most: f64,
    /// The time over which failures are counted, in seconds.
    pub period: f64,
    /// The query that reads the counter from Prometheus.
    pub source: Query,
}

/// The Prometheus query that yields a metric.
#[derive(Clone, Debug)]
pub struct Query {
    /// The query in PromQL.
    pub text: String,
    /// The names of the labels that identify the cluster, the node and the task.
    pub labels: [String; 3],
    /// The resolution in seconds, if the query is an expression.
    pub step: Option<f64>,
}

/// A cluster that starts with `nodes` nodes, and can grow to `most_nodes`.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// The name by which tasks and samples refer to the cluster.
    pub name: String,
    /// The number of nodes at the start.
    pub nodes: usize,
    /// The most nodes that it can have.
    pub most_nodes: usize,
    /// The key and the value of the label that its nodes have in a Docker Swarm.
    pub label: (String, String),
    /// Where it is declared.
    pub span: Span,
}

/// A task of the workflow.
#[derive(Clone, Debug)]
pub struct Task {
    /// The name by which other tasks and samples refer to the task.
    pub name: String,
    /// Its weight in the workflow's trust score.
    pub importance: f64,
    /// The index of the cluster on which it starts.
    pub cluster: usize,
    /// The indices of the tasks that it waits for. These dependencies form no cycle.
    pub after: Vec<usize>,
    /// Whether it can run as several replicas.
    pub is_scalable: bool,
    /// The least and the most replicas, if the spec states them.
    pub replicas: Option<RangeInclusive<usize>>,
    /// Whether it has to stay on its cluster.
    pub is_pinned: bool,
    /// The name of its service in a Docker Swarm, by which samples can refer to it too.
    pub service: String,
    /// Where it is declared.
    pub span: Span,
}

impl Orchestrator {
    /// Returns the index of the first rule for this task whose condition holds.
    pub fn first_rule(&self, task: usize, observed: Observations) -> Option<usize> {
        let is_for_task = |rule: &Rule| rule.tasks.as_ref().is_none_or(|tasks| tasks.contains(&task));
        self.rules.iter().position(|rule| is_for_task(rule) && rule.condition.holds(observed))
    }

    /// Returns how many replicas a task may have on a cluster. By default, a scalable one may have a replica for each
    /// node that the cluster can have.
    pub fn replicas(&self, task: usize, cluster: usize) -> RangeInclusive<usize> {
        let task = &self.tasks[task];
        task.replicas.clone().unwrap_or(1..=if task.is_scalable { self.clusters[cluster].most_nodes } else { 1 })
    }

    /// Returns how much of the load metric a cluster can carry once it has all its nodes.
    pub fn capacity(&self, cluster: usize) -> f64 {
        self.qos[self.load].high * self.clusters[cluster].most_nodes as f64
    }

    /// Returns the tasks that wait for this one, directly or transitively.
    pub fn dependants(&self, task: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut pending = vec![task];
        while let Some(earlier) = pending.pop() {
            pending.extend(
                (0..self.tasks.len())
                    .filter(|&later| self.tasks[later].after.contains(&earlier) && found.insert(later)),
            );
        }
        found
    }

    /// Iterates over the name and query of each metric: those of `qos`, and then `progress` and `failures` if they are
    /// monitored.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, &Query)> {
        let progress = self.progress.iter().map(|progress| ("progress", &progress.source));
        let failures = self.failures.iter().map(|failures| ("failures", &failures.source));
        self.qos.iter().map(|qos| (qos.name.as_str(), &qos.source)).chain(progress).chain(failures)
    }

    /// Returns whether this index in [`Self::metrics`] is that of `failures`.
    pub fn is_failures(&self, metric: usize) -> bool {
        metric == self.qos.len() + usize::from(self.progress.is_some())
    }
}

impl Qos {
    /// Returns whether a value can be too low. A range that starts at 0 only says what is too high.
    pub fn has_floor(&self) -> bool {
        self.low != 0.0
    }

    /// Scores a value from 0 to 1 by its ratio to the target (Eq. 1 of the paper). A value whose sign is not the
    /// target's scores 0.
    pub fn score(&self, value: f64) -> f64 {
        if value == self.target { 1.0 } else { (value / self.target).min(self.target / value).max(0.0) }
    }
}
