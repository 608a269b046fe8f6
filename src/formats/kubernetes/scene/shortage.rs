//! Tells whether other workloads can take the room that one needs, by counting and with no search.
//!
//! A pod's *weight* is the largest share that it takes of any resource. To leave a node without room for one more pod
//! takes at least a certain weight, so the weight of all pods bounds how many nodes can be full at once (the pigeonhole
//! principle). If a node is then still left wherever the pod may have to go, the others do not matter.

use hashbrown::HashMap;

use super::crowding::Crowding;
use super::neighbours;
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::node::HOSTNAME;

/// Rounding must not make a node seem harder to fill than it is.
const MARGIN: f64 = 1.0 + 1e-9;

/// When a pod has to find a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strain {
    FirstStart,
    ScaleUp,
    Rollout,
    NodeClosed,
    ZoneLost,
}

const STRAINS: [Strain; 5] =
    [Strain::FirstStart, Strain::ScaleUp, Strain::Rollout, Strain::NodeClosed, Strain::ZoneLost];

/// Some nodes among which a pod may have to stay, since no rule on it can tell them apart.
#[derive(Default)]
struct Cell {
    nodes: u64,
    by_zone: HashMap<usize, u64>,
}

/// A resource that the pod asks for.
struct Scale<'m> {
    resource: &'m str,
    request: u64,
    /// The most that any node has of it, which weighs 1.
    largest: f64,
}

impl Cell {
    fn closed_nodes(&self, strain: Strain) -> u64 {
        match strain {
            Strain::NodeClosed => 1,
            // A cell that is lost whole is gone for the pod whatever the others do.
            Strain::ZoneLost => self.by_zone.values().copied().filter(|&lost| lost < self.nodes).max().unwrap_or(0),
            _ => 0,
        }
    }
}

fn weight(member: &Member, scales: &[Scale]) -> f64 {
    scales.iter().map(|scale| member.admitted.request(scale.resource) as f64 / scale.largest).fold(0.0, f64::max)
}

/// Returns how many nodes a load can fill, given in ascending order the weight that fills each.
fn full_nodes(thresholds: &[f64], load: f64) -> u64 {
    let sums = thresholds.iter().scan(0.0, |sum, threshold| {
        *sum += threshold;
        Some(*sum)
    });
    sums.take_while(|&sum| sum <= load * MARGIN).count() as u64
}

impl Crowding<'_> {
    fn scales<'m>(&self, member: &'m Member) -> Vec<Scale<'m>> {
        let scale = |(resource, &request): (&'m String, &u64)| {
            let largest = self.nodes.all().filter_map(|node| self.nodes.allocatable(node, resource)).max()?;
            (request > 0).then_some(Scale { resource, request, largest: largest.max(1) as f64 })
        };
        member.admitted.total.requests.iter().filter_map(scale).collect()
    }

    /// Lists the nodes that can take a pod of the workload, each with the least weight that leaves it no room.
    fn thresholds(&self, index: usize, scales: &[Scale]) -> Vec<(usize, f64)> {
        let daemons = self.daemons(&[index]);
        let threshold = |node: usize| {
            let slack = |it: &Scale| {
                Some((self.free(&daemons, node, it.resource)? as f64 - it.request as f64 + 1.0) / it.largest)
            };
            (node, scales.iter().filter_map(slack).fold(f64::INFINITY, f64::min))
        };
        let admitted = self.nodes.all().filter(|&node| self.nodes.admits(self.member(index), node));
        admitted.map(threshold).filter(|&(_, weight)| weight > 0.0).collect()
    }

    fn cells(&self, index: usize, nodes: impl Iterator<Item = usize>) -> Vec<Cell> {
        let workload = &self.member(index).workload;
        let placement = &workload.pod.placement;
        let of_others = self.application.others(index).map(|other| &self.member(other).workload).flat_map(|other| {
            other
                .pod
                .placement
                .anti_affinity
                .iter()
                .filter(move |term| neighbours::selects_other(term, other, workload))
        });
        // A rule that keeps pods apart by node passes on any node that has none of them.
        let repelling =
            placement.anti_affinity.iter().chain(placement.spreads.iter().map(|it| &it.term)).chain(of_others);
        let terms = placement.affinity.iter().chain(repelling.filter(|term| term.topology_key != HOSTNAME));
        let keys = terms.map(|term| &*term.topology_key).chain(workload.is_daemon().then_some(HOSTNAME));
        // Where a key's values are guessed, each node may be a domain.
        let domains = Vec::from_iter(keys.map(|key| self.nodes.domains(key, true)));
        let zones = self.nodes.zone_of_each(&self.nodes.cluster.zones());
        let mut cells = HashMap::<Vec<usize>, Cell>::new();
        for node in nodes {
            let cell = cells.entry(domains.iter().map(|domain| domain[node]).collect()).or_default();
            cell.nodes += 1;
            zones[node].into_iter().for_each(|zone| *cell.by_zone.entry(zone).or_default() += 1);
        }
        cells.into_values().collect()
    }

    /// Returns how many nodes the pods of other workloads can rule out for this one, whatever room those have.
    fn nodes_barred_by_others(&self, index: usize) -> u64 {
        let workload = &self.member(index).workload;
        let bars = |other: &&Member| {
            neighbours::exclude_each_other(workload, &other.workload) || neighbours::counts(workload, &other.workload)
        };
        let nodes =
            |other: &Member| if other.workload.is_daemon() { self.nodes.count as u64 } else { other.sizes.most };
        self.application.others(index).map(|other| self.member(other)).filter(bars).map(nodes).sum()
    }

    /// Lists the strains under which a workload may find no node with room, where it would on larger nodes.
    pub(super) fn shortages(&self, index: usize, rivals: &[usize]) -> Vec<Strain> {
        let member = self.member(index);
        let scales = self.scales(member);
        let usable = self.thresholds(index, &scales);
        let cells = self.cells(index, usable.iter().map(|&(node, _)| node));
        let mut thresholds = Vec::from_iter(usable.iter().map(|&(_, threshold)| threshold));
        thresholds.sort_by(f64::total_cmp);
        let weighed =
            Vec::from_iter(rivals.iter().map(|&rival| (self.member(rival), weight(self.member(rival), &scales))));
        let barred_by_others = self.nodes_barred_by_others(index);
        let pod = &member.workload.pod;
        let spreads_by_node = pod.placement.spreads.iter().any(|spread| spread.term.topology_key == HOSTNAME);
        let bars_itself = spreads_by_node || !pod.host_ports.is_empty() || !pod.placement.anti_affinity.is_empty();
        let is_short = |&strain: &Strain| {
            let size = |it: &Member| if strain == Strain::FirstStart { it.sizes.first } else { it.sizes.most };
            let own_pods =
                if strain == Strain::Rollout { member.workload.with_surge(size(member)) } else { size(member) };
            let placed = own_pods.saturating_sub(1);
            let of_rivals: f64 = weighed.iter().map(|&(rival, weight)| size(rival) as f64 * weight).sum();
            let full = full_nodes(&thresholds, placed as f64 * weight(member, &scales) + of_rivals);
            let barred = barred_by_others + if bars_itself { placed } else { 0 };
            // Room plays no part if no node can be full, or if each cell has a node that is not full, barred or closed.
            full > 0 && cells.iter().any(|cell| cell.nodes <= full + barred + cell.closed_nodes(strain))
        };
        STRAINS.into_iter().filter(is_short).collect()
    }
}
