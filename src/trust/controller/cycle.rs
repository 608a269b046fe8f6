//! What one round of the control loop gives: its orders, and the configuration that they lead to.

use serde::{Deserialize, Serialize};

use crate::policy::Observations;
use crate::trust::scores::{Scores, Violation};

/// Where a task runs, and with how many replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    /// The index of the cluster.
    pub cluster: usize,
    /// The number of copies of the task that run there.
    pub replicas: usize,
}

/// The deployment as it will be once every order has been carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Configuration {
    /// The number of nodes in each cluster.
    pub nodes: Vec<usize>,
    /// The placement of each task.
    pub tasks: Vec<Placement>,
}

/// What became of an order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The action was ordered.
    Ordered,
    /// The action is postponed, for this reason. A later window may order it.
    Held(String),
    /// The action cannot be applied to this configuration, for this reason.
    Impossible(String),
    /// The action was ordered, but carrying it out failed.
    Failed(String),
    /// Tasks were moved, did not come up for this reason, and have been moved back.
    Undone(String),
}

impl Outcome {
    /// Returns whether the action was begun, and did not succeed.
    pub fn is_failure(&self) -> bool {
        matches!(self, Outcome::Failed(_) | Outcome::Undone(_))
    }
}

/// The action that a rule calls for on one task, with the observations that led to it.
#[derive(Clone, Debug)]
pub struct Order {
    /// The index of the task.
    pub task: usize,
    /// The index of the first rule that holds.
    pub rule: usize,
    /// The index of the cluster that the task was on when the rule applied.
    pub cluster: usize,
    /// The observations that were true of the task in this window.
    pub observed: Observations,
    /// The violations of the task, and of the nodes that run it.
    pub violations: Vec<Violation>,
    /// The task's running average of trust before this window.
    pub average_trust: Option<f64>,
    /// If tasks move, the target cluster and those tasks. Those that were running start again there.
    pub destination: Option<(usize, Vec<usize>)>,
    /// The node that is added or removed, if the inventory names one.
    pub node: Option<String>,
    /// Whether the action was ordered, and if not, why.
    pub outcome: Outcome,
    /// The configuration once this order has been carried out.
    pub configuration: Configuration,
}

/// A violation that is about a task as a whole, and not about a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breakdown {
    /// The index of the task.
    pub task: usize,
    /// Its failures in the period, if they are too many. With `None`, it is gone.
    pub failures: Option<f64>,
    /// Whether it counts as severe. A task that is gone does from its second window.
    pub is_severe: bool,
}

/// One round of the control loop: a window's scores, and the orders that followed from them.
pub struct Cycle {
    /// The trust scores, violations and gaps of the window.
    pub scores: Scores,
    /// The decision of Eq. 3: 1 if there is a violation, otherwise -1 if the workflow's trust fell, and otherwise 0.
    pub decision: i8,
    /// The tasks that should be running, and have no score.
    pub silent: Vec<usize>,
    /// The tasks that are gone, or fail too often.
    pub breakdowns: Vec<Breakdown>,
    /// The failures per second of each task (section 4.1.4). It is empty unless the orchestrator limits them.
    pub failure_rates: Vec<f64>,
    /// The actions that the rules called for, including those that were held or impossible.
    pub orders: Vec<Order>,
}

/// Where a task is in its life cycle, as far as the samples or the inventory show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It has not started.
    Waiting,
    /// It has started, and should be running.
    Running,
    /// It has done all its work.
    Completed,
}
