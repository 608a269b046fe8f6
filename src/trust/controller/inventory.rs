//! What a container engine says is there, which the controller takes in place of what it would infer from samples.

use super::{Configuration, Phase, Placement};
use crate::trust::time::Micros;

/// The clusters and tasks of an orchestrator as they are now, in the order of the spec.
#[derive(Clone, Debug)]
pub struct Inventory {
    /// The facts of each cluster.
    pub clusters: Vec<ClusterFacts>,
    /// The facts of each task.
    pub tasks: Vec<TaskFacts>,
    /// Whether a node can be provisioned where none stands by.
    pub can_provision: bool,
}

/// One cluster of an [`Inventory`].
#[derive(Clone, Debug)]
pub struct ClusterFacts {
    /// The number of its nodes that can run tasks.
    pub nodes: usize,
    /// The node that `add_node` would put to use.
    pub standby: Option<String>,
    /// The node that `remove_node` would drain, if there is one that can be spared.
    pub spare: Option<String>,
}

/// One task of an [`Inventory`].
#[derive(Clone, Debug)]
pub struct TaskFacts {
    /// Its cluster, and the replicas that it is meant to have.
    pub placement: Placement,
    /// Where it is in its life cycle.
    pub phase: Phase,
    /// The replicas that are running.
    pub running: usize,
    /// Whether a replica waits for a node that has room for it.
    pub lacks_room: bool,
    /// Whether an update or a rollback of it is under way, or is paused.
    pub is_updating: bool,
    /// The times of those of its failures that the engine still knows.
    pub failures: Vec<Micros>,
    /// For each cluster, why the task cannot be deployed anew there, if it cannot.
    pub obstacles: Vec<Option<String>>,
}

impl Inventory {
    /// Returns the counts and places.
    pub fn configuration(&self) -> Configuration {
        Configuration {
            nodes: self.clusters.iter().map(|cluster| cluster.nodes).collect(),
            tasks: self.tasks.iter().map(|task| task.placement).collect(),
        }
    }
}
