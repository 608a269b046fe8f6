//! Runs an orchestrator's policy on real metrics (El-Kassabi et al., 2019). A [`Recorder`] turns samples into trust
//! scores for each time window, and a [`Controller`] decides from them what to do. Numbers of equations and sections
//! refer to that paper.

mod controller;
#[cfg(feature = "cli")]
mod endpoint;
pub mod metrics;
#[cfg(feature = "cli")]
pub mod prometheus;
mod ranking;
mod scores;
#[cfg(feature = "cli")]
mod secrets;
mod series;
#[cfg(feature = "cli")]
pub mod swarm;
pub mod time;

pub use controller::{
    Actuator, Breakdown, ClusterFacts, Configuration, Controller, Cycle, Inventory, Memory, Order, Outcome, Phase,
    Placement, TaskFacts,
};
#[cfg(feature = "cli")]
pub use endpoint::{Endpoint, Environment};
pub use ranking::{Assignment, History, Record};
pub use scores::{Gap, LocalScore, Scores, Violation};
pub use series::{Recorder, Sample, SeriesKey};

use crate::policy::Orchestrator;

/// The sizes in bytes of the monitoring messages of one round.
pub struct MessageSizes {
    /// The size of the request.
    pub request: usize,
    /// The size of one node's reply.
    pub reply: usize,
    /// The size of all nodes' replies together.
    pub all_replies: usize,
}

/// Computes the sizes by Eqs. 10 to 12, in which a score takes two bytes and everything else one.
pub fn message_sizes(orchestrator: &Orchestrator, nodes: usize, violations: usize) -> MessageSizes {
    let request = 1 + orchestrator.qos.len() + orchestrator.tasks.len();
    let reply = 2 * orchestrator.tasks.len() + violations;
    MessageSizes { request, reply, all_replies: reply * nodes }
}
