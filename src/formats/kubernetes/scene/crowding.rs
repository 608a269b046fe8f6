//! Finds the *rivals* of a workload, which are those that can take the room that it needs.

use super::shortage::Strain;
use super::{neighbours, placements};
use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::cluster::Nodes;
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::workload::Controller;
use crate::protocol::topology::listed;

/// Rivals join the model only if all its pods have at most about this many placements.
const MAX_JOINT_PLACEMENTS: f64 = 200_000.0;

pub struct Crowding<'a> {
    pub application: &'a Application,
    pub nodes: Nodes<'a>,
}

impl Crowding<'_> {
    pub(super) fn member(&self, index: usize) -> &Member {
        &self.application.members[index]
    }

    /// Lists the DaemonSets outside the cast whose pods the first of the cast cannot push aside.
    pub fn daemons(&self, cast: &[usize]) -> Vec<&Member> {
        let others =
            self.application.others(cast[0]).filter(|index| !cast.contains(index)).map(|index| self.member(index));
        let first = self.member(cast[0]);
        others
            .filter(|other| other.workload.is_daemon() && self.may_meet(first, other) && !first.can_preempt(other))
            .collect()
    }

    /// Returns what these DaemonSets leave of a node's resource, or `None` if it has enough.
    pub fn free(&self, daemons: &[&Member], node: usize, resource: &str) -> Option<u64> {
        let present = daemons.iter().filter(|daemon| self.nodes.admits(daemon, node));
        Some(
            self.nodes
                .allocatable(node, resource)?
                .saturating_sub(present.map(|it| it.admitted.request(resource)).sum()),
        )
    }

    /// Whether some node can have pods of both.
    fn may_meet(&self, first: &Member, second: &Member) -> bool {
        if self.nodes.cluster.listed().is_empty() {
            return first.workload.pod.placement.nodes.overlaps(&second.workload.pod.placement.nodes);
        }
        first
            .matching
            .intersection(&second.matching)
            .any(|node| first.tolerated.contains(node) && second.tolerated.contains(node))
    }

    /// Lists the workloads that are no DaemonSets, and whose pods may be on a node of this one.
    fn rivals(&self, index: usize) -> Vec<usize> {
        let is_rival = |other: &Member| {
            !other.workload.is_daemon() && other.sizes.most > 0 && self.may_meet(self.member(index), other)
        };
        self.application.others(index).filter(|&other| is_rival(self.member(other))).collect()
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
        let old_revision = Some(self.member(cast[0])).filter(|member| !member.workload.is_daemon());
        let nodes = (self.nodes.count as u64).min(movable().map(|member| member.sizes.most).sum::<u64>() + 2);
        movable().chain(old_revision).map(|member| placements(member.sizes.most, nodes)).product::<f64>()
            <= MAX_JOINT_PLACEMENTS
    }

    /// Lists the claims that a lack of room under this strain can break.
    fn claims_at_stake(&self, subject: usize, strain: Strain) -> &'static [Claim] {
        let workload = &self.member(subject).workload;
        let has_budget = || self.application.objects.budgets.iter().any(|budget| budget.selects(workload));
        let surges = workload.with_surge(1) > 1 || matches!(workload.controller, Controller::Deployment(_));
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
