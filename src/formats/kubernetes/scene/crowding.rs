//! Tells whether other workloads can take the room that one needs, by counting and with no search.
//!
//! A pod's *weight* is the largest share that it takes of any resource. To leave a node without room for one more pod
//! takes at least a certain weight, so the weight of all pods bounds how many nodes can be full at once (the pigeonhole
//! principle). If a node is then still left wherever the pod may have to go, the others do not matter.

use hashbrown::HashMap;

use super::{neighbours, placements};
use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::cluster::Nodes;
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::node::HOSTNAME;
use crate::formats::kubernetes::objects::workload::Controller;
use crate::protocol::topology::listed;

/// Rivals join the model only if all its pods have at most about this many placements.
const MAX_JOINT_PLACEMENTS: f64 = 200_000.0;
/// Rounding must not make a node seem harder to fill than it is.
const MARGIN: f64 = 1.0 + 1e-9;

/// When a pod has to find a node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strain {
    FirstStart,
    ScaleUp,
    Rollout,
    NodeClosed,
    ZoneLost,
}

const STRAINS: [Strain; 5] =
    [Strain::FirstStart, Strain::ScaleUp, Strain::Rollout, Strain::NodeClosed, Strain::ZoneLost];

pub struct Crowding<'a> {
    pub application: &'a Application,
    pub nodes: Nodes<'a>,
}

/// Some nodes among which a pod may have to stay, since its rules cannot tell them apart.
#[derive(Default)]
struct Cell {
    nodes: u64,
    by_zone: HashMap<usize, u64>,
}

impl Cell {
    fn closed(&self, strain: Strain) -> u64 {
        match strain {
            Strain::NodeClosed => 1,
            // A cell that is lost whole is gone for the pod whatever the others do.
            Strain::ZoneLost => self.by_zone.values().copied().filter(|&lost| lost < self.nodes).max().unwrap_or(0),
            _ => 0,
        }
    }
}

impl Crowding<'_> {
    fn member(&self, index: usize) -> &Member {
        &self.application.members[index]
    }

    /// Lists the DaemonSets outside the cast whose pods the first of the cast cannot push aside.
    pub fn daemons(&self, cast: &[usize]) -> Vec<&Member> {
        let others =
            self.application.others(cast[0]).filter(|index| !cast.contains(index)).map(|index| self.member(index));
        others.filter(|other| other.workload.is_daemon() && !self.member(cast[0]).can_preempt(other)).collect()
    }

    /// Returns what these DaemonSets leave of a node's resource, or `None` if it has enough.
    pub fn free(&self, daemons: &[&Member], node: usize, resource: &str) -> Option<u64> {
        let present = daemons.iter().filter(|daemon| self.nodes.admits(daemon, node));
        Some(self.nodes.allocatable(node, resource)?.saturating_sub(present.map(|it| it.pod.request(resource)).sum()))
    }

    /// Lists the workloads that are no DaemonSets, and whose pods may be on a node of this one.
    fn rivals(&self, index: usize) -> Vec<usize> {
        let member = self.member(index);
        let mut admitting = member.matching.clone();
        admitting.intersect_with(&member.tolerated);
        let may_meet = |other: &Member| {
            self.nodes.cluster.listed().is_empty()
                || admitting.intersection(&other.matching).any(|node| other.tolerated.contains(node))
        };
        let is_rival = |other: &Member| !other.workload.is_daemon() && other.sizes.most > 0 && may_meet(other);
        self.application.others(index).filter(|&other| is_rival(self.member(other))).collect()
    }

    fn cells(&self, member: &Member, nodes: &[usize]) -> Vec<Cell> {
        let placement = &member.workload.pod.placement;
        // A rule that keeps pods apart by node passes on any node that has none of them.
        let repelling = placement.anti_affinity.iter().chain(placement.spreads.iter().map(|spread| &spread.term));
        let terms = placement.affinity.iter().chain(repelling.filter(|term| term.topology_key != HOSTNAME));
        let keys = terms.map(|term| &*term.topology_key).chain(member.workload.is_daemon().then_some(HOSTNAME));
        let domains = Vec::from_iter(keys.map(|key| self.nodes.domains(key, false)));
        let zones = self.nodes.zone_of_each(&self.nodes.cluster.zones());
        let mut cells = HashMap::<Vec<usize>, Cell>::new();
        for &node in nodes {
            let cell = cells.entry(domains.iter().map(|domain| domain[node]).collect()).or_default();
            cell.nodes += 1;
            zones[node].into_iter().for_each(|zone| *cell.by_zone.entry(zone).or_default() += 1);
        }
        cells.into_values().collect()
    }

    /// Lists the strains under which a workload may find no node with room, where it would on larger nodes.
    fn shortages(&self, index: usize, rivals: &[usize]) -> Vec<Strain> {
        let member = self.member(index);
        let daemons = self.daemons(&[index]);
        // Each resource that the pod asks for, with its request and the most that any node has of it.
        let scales = Vec::from_iter(member.pod.total.requests.iter().filter(|(_, request)| **request > 0).filter_map(
            |(resource, &request)| {
                let largest = self.nodes.all().filter_map(|node| self.nodes.allocatable(node, resource)).max()?;
                Some((resource, request, largest.max(1) as f64))
            },
        ));
        let weight_to_fill = |node: usize| {
            let slack = |&(resource, request, largest): &(&String, u64, f64)| {
                Some((self.free(&daemons, node, resource)? as f64 - request as f64 + 1.0) / largest)
            };
            scales.iter().filter_map(slack).fold(f64::INFINITY, f64::min)
        };
        let admitted = self.nodes.all().filter(|&node| self.nodes.admits(member, node));
        let (usable, mut thresholds): (Vec<usize>, Vec<f64>) =
            admitted.map(|node| (node, weight_to_fill(node))).filter(|&(_, weight)| weight > 0.0).unzip();
        thresholds.sort_by(f64::total_cmp);
        let cells = self.cells(member, &usable);

        let weight = |other: &Member| {
            scales
                .iter()
                .map(|&(resource, _, largest)| other.pod.request(resource) as f64 / largest)
                .fold(0.0, f64::max)
        };
        let weighed = Vec::from_iter(rivals.iter().map(|&rival| (self.member(rival), weight(self.member(rival)))));
        let own_pod = &member.workload.pod;
        let keeps_off = |other: &&Member| {
            neighbours::exclude_each_other(&member.workload, &other.workload)
                || neighbours::counts(&member.workload, &other.workload)
        };
        let others = self.application.others(index).map(|other| self.member(other));
        let on_nodes =
            |other: &Member| if other.workload.is_daemon() { self.nodes.count as u64 } else { other.sizes.most };
        let excluded_by_others: u64 = others.filter(keeps_off).map(on_nodes).sum();
        let spreads_by_node = own_pod.placement.spreads.iter().any(|spread| spread.term.topology_key == HOSTNAME);
        let excludes_itself =
            spreads_by_node || !own_pod.host_ports.is_empty() || !own_pod.placement.anti_affinity.is_empty();
        let is_short = |&strain: &Strain| {
            let size = |it: &Member| if strain == Strain::FirstStart { it.sizes.first } else { it.sizes.most };
            let surge = if strain == Strain::Rollout { member.workload.surge(size(member)) } else { 0 };
            let own = (size(member) + surge).saturating_sub(1);
            let load = own as f64 * weight(member)
                + weighed.iter().map(|&(rival, weight)| size(rival) as f64 * weight).sum::<f64>();
            let mut left = load * MARGIN;
            let is_filled = |threshold: &&f64| {
                left -= **threshold;
                left >= 0.0
            };
            let full = thresholds.iter().take_while(is_filled).count() as u64;
            let excluded = excluded_by_others + if excludes_itself { own } else { 0 };
            full > 0 && cells.iter().any(|cell| cell.nodes <= full + excluded + cell.closed(strain))
        };
        STRAINS.into_iter().filter(is_short).collect()
    }

    pub fn has_room_alone(&self, index: usize) -> bool {
        !self.nodes.cluster.has_sizes() || self.shortages(index, &[]).is_empty()
    }

    /// Lists the workloads that may be short of room, and then preempt this one.
    fn preemptors(&self, index: usize, rivals: &[usize]) -> Vec<usize> {
        let is_short = |other: usize| {
            let work_out = || !self.shortages(other, &self.rivals(other)).is_empty();
            // The answer is kept only for the cluster that was given.
            if self.nodes.cluster.count() == Some(self.nodes.count) {
                *self.member(other).is_short_of_room.get_or_init(work_out)
            } else {
                work_out()
            }
        };
        rivals
            .iter()
            .copied()
            .filter(|&other| self.member(other).can_preempt(self.member(index)) && is_short(other))
            .collect()
    }

    fn fits_in_one_model(&self, cast: &[usize]) -> bool {
        let movable = || cast.iter().map(|&index| self.member(index)).filter(|member| !member.workload.is_daemon());
        // The workload's own pods count twice, as they have two revisions.
        let own = Some(self.member(cast[0])).filter(|member| !member.workload.is_daemon());
        let nodes = (self.nodes.count as u64).min(movable().map(|member| member.sizes.most).sum::<u64>() + 2);
        movable().chain(own).map(|member| placements(member.sizes.most, nodes)).product::<f64>() <= MAX_JOINT_PLACEMENTS
    }

    /// Lists the claims that a lack of room under this strain can break.
    fn claims_at_stake(&self, subject: usize, strain: Strain) -> &'static [Claim] {
        let workload = &self.member(subject).workload;
        let has_budget = || self.application.objects.budgets.iter().any(|budget| budget.selects(workload));
        let surges = workload.surge(1) > 0 || matches!(workload.controller, Controller::Deployment(_));
        match strain {
            Strain::FirstStart => &[Claim::ComesUp],
            Strain::ScaleUp => &[Claim::Autoscales],
            // Without a surge, a pod takes the place that another has just left.
            Strain::Rollout if !surges && workload.is_daemon() => &[],
            Strain::Rollout => &[Claim::RolloutEnds, Claim::RollbackRecovers],
            Strain::NodeClosed if has_budget() => &[Claim::DrainEnds, Claim::SurvivesNodeLoss],
            Strain::NodeClosed => &[Claim::SurvivesNodeLoss],
            Strain::ZoneLost => &[Claim::SurvivesZoneLoss],
        }
    }

    /// Adds to a cast the workloads that contest its room, or else a doubt for each claim that they can break.
    pub fn with_rivals(&self, cast: Vec<usize>, caveats: &mut Vec<Caveat>) -> Vec<usize> {
        let subject = cast[0];
        let outside =
            |index: usize| Vec::from_iter(self.rivals(index).into_iter().filter(|rival| !cast.contains(rival)));
        let mut contested = Vec::new();
        for &index in cast.iter().filter(|&&index| index == subject || !self.member(index).workload.is_daemon()) {
            let rivals = outside(index);
            if !rivals.is_empty() && !self.shortages(index, &self.rivals(index)).is_empty() {
                contested.push((index, rivals));
            }
        }
        let preemptors = self.preemptors(subject, &outside(subject));
        if contested.is_empty() && preemptors.is_empty() {
            return cast;
        }
        let mut all = cast.clone();
        let joining = contested
            .iter()
            .flat_map(|(_, rivals)| rivals.clone())
            .chain(preemptors.iter().flat_map(|&it| [vec![it], outside(it)].concat()));
        for rival in joining {
            all.extend((all.len() <= neighbours::MAX_CAST && !all.contains(&rival)).then_some(rival));
        }
        if let Some(all) = neighbours::closure(self.application, all).filter(|all| self.fits_in_one_model(all)) {
            return all;
        }
        let names = |indices: &[usize]| listed(indices.iter().map(|&index| self.member(index).title()));
        for (index, _) in contested {
            // It gets past those that it can preempt.
            let mut rivals = self.rivals(index);
            rivals.retain(|&rival| !self.member(index).can_preempt(self.member(rival)));
            let is_alone = rivals.iter().all(|rival| cast.contains(rival));
            for strain in self.shortages(index, &rivals).into_iter().filter(|_| !is_alone) {
                let claims = if index == subject { self.claims_at_stake(subject, strain) } else { Claim::ALL };
                caveats.push(Caveat::doubt(
                    claims,
                    "other workloads may take the room that it needs, depending on where they are put",
                ));
            }
        }
        if !preemptors.is_empty() {
            caveats
                .push(Caveat::doubt(&[Claim::ServesInDrain], format!("it may be preempted by {}", names(&preemptors))));
        }
        cast
    }
}
