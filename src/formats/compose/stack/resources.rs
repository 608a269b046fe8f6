//! What the tasks of a stack take up on a node, and whether they all fit when Swarm spreads them.

use super::cluster::{Cluster, Node};
use super::workload::{Mode, Workload};

pub const RESERVED: [Resource; 2] = [Resource::Cpus, Resource::Memory];

/// What tasks compete for on a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resource {
    Cpus,
    Memory,
    Port(&'static str, u16),
}

impl Resource {
    /// How much of it one task takes.
    pub fn used_by(self, workload: &Workload) -> u64 {
        match self {
            Resource::Cpus => workload.nano_cpus,
            Resource::Memory => workload.memory,
            Resource::Port(protocol, number) => {
                let ranges = workload.host_ports.iter().filter(|port| port.protocol == protocol);
                ranges.filter_map(|port| port.published.as_ref()).any(|range| range.contains(&number)).into()
            }
        }
    }

    pub fn capacity(self, cluster: &Cluster, node: usize) -> u64 {
        match (self, cluster) {
            (Resource::Port(..), _) => 1,
            (Resource::Cpus, Cluster::Listed(nodes)) => nodes[node].nano_cpus,
            (Resource::Memory, Cluster::Listed(nodes)) => nodes[node].memory,
            _ => u64::MAX,
        }
    }
}

pub fn is_eligible(node: &Node, workload: &Workload) -> bool {
    node.is_available && workload.conditions().all(|constraint| constraint.matches(node))
}

/// Returns how many tasks fit on a node that matches and is empty, up to `enough`. This is `ROOM` of the module.
pub fn room(workload: &Workload, cluster: &Cluster, node: usize, enough: u64) -> u64 {
    let fitting = RESERVED.map(|resource| resource.capacity(cluster, node).checked_div(resource.used_by(workload)));
    fitting.into_iter().chain([workload.allowed_per_node()]).flatten().fold(enough, u64::min)
}

/// Returns the most tasks of a service that one node gets if each goes to a node with the fewest, also in an update or
/// after a node is lost. `rooms` has how many fit on each.
fn even_level(workload: &Workload, rooms: &[u64]) -> u64 {
    let Some(replicas) = workload.replicas else { return 2 };
    let surge =
        Some(workload.update.parallelism).filter(|&at_once| at_once > 0).map_or(replicas, |it| it.min(replicas));
    let is_enough = |level: u64| {
        let places = || rooms.iter().map(|&room| room.min(level));
        let all: u64 = places().sum();
        all >= replicas + surge && all - places().max().unwrap_or(0) >= replicas
    };
    let least = replicas.div_ceil(rooms.len() as u64);
    (least..replicas + surge).find(|&level| is_enough(level)).unwrap_or(replicas + surge)
}

/// Whether no service can lack CPU or memory because of another.
///
/// The scheduler gives a task to the node with the fewest tasks of its service, among those with room. So for as long as
/// no node is full, each service stays within its even level. If those levels fit on every node together, none ever is.
pub fn fit_when_spread(workloads: &[&Workload], cluster: &Cluster) -> bool {
    let Cluster::Listed(nodes) = cluster else { return true };
    let mut loads = vec![[0u64; 2]; nodes.len()];
    for (index, workload) in workloads.iter().enumerate() {
        if RESERVED.iter().all(|resource| resource.used_by(workload) == 0) {
            continue;
        }
        // How many tasks of a job run at once is not modelled.
        if workload.mode == Mode::Job {
            return false;
        }
        let enough = 2 * workload.replicas.unwrap_or(1);
        let room =
            |(position, node)| if is_eligible(node, workload) { room(workload, cluster, position, enough) } else { 0 };
        let rooms = Vec::from_iter(nodes.iter().enumerate().map(room));
        let shares_port = |(other_index, other): (usize, &&Workload)| {
            other_index != index
                && workload.host_ports.iter().any(|port| other.host_ports.iter().any(|it| port.shares_number_with(it)))
        };
        let is_spread_evenly = !workload.has_preferences && !workloads.iter().enumerate().any(shares_port);
        let level = if is_spread_evenly { even_level(workload, &rooms) } else { enough };
        for (load, room) in loads.iter_mut().zip(rooms) {
            for (used, resource) in load.iter_mut().zip(RESERVED) {
                *used = used.saturating_add(room.min(level).saturating_mul(resource.used_by(workload)));
            }
        }
    }
    let fits = |(node, load): (usize, &[u64; 2])| {
        RESERVED.iter().zip(load).all(|(it, &used)| used <= it.capacity(cluster, node))
    };
    loads.iter().enumerate().all(fits)
}
