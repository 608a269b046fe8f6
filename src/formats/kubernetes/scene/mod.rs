//! Works out all that the model of one workload needs, as numbers: the groups of pods, the places and the filters.
//!
//! `neighbours` finds the workloads that share a rule with it, and `crowding` those that can take its room, by
//! the count in `shortage`. `filters`
//! and `quotas` give the rules, `caveats` lists what is not modelled, and `reduction` makes a large scene small.

mod caveats;
mod crowding;
mod filters;
mod neighbours;
mod quotas;
mod reduction;
mod shortage;

use std::rc::Rc;

use self::crowding::Crowding;
pub use self::filters::{Filter, FilterKind, Rule};
pub use self::quotas::QuotaLimit;
pub use self::reduction::Reduction;
use super::application::Application;
use super::claims::{Caveat, Claim};
use super::cluster::Nodes;
use super::member::{Member, Sizes};
use super::objects::node::Taint;
use super::objects::policies::Budget;
use super::objects::workload::Controller;
use super::objects::{Amount, Labels};
use crate::formats::yaml::Read;
use crate::source::{Code, Diagnostic};

/// The positions of the workload's own groups.
pub const CURRENT: usize = 0;
pub const OLD: usize = 1;
const MAX_PODS: u64 = 10_000;

/// The pods of one template.
pub struct Group {
    pub name: String,
    /// The position of its workload among the application's members.
    pub index: usize,
    pub member: Rc<Member>,
    /// With the label that tells its revision.
    pub labels: Labels,
    pub sizes: Sizes,
    /// By place, whether its selectors match and its tolerations suffice.
    pub admitting: Vec<bool>,
    /// How many budgets select it.
    pub budget_count: usize,
}

/// A node, or a pool of like nodes.
#[derive(Clone)]
pub struct Place {
    pub name: String,
    pub nodes: u64,
    /// How many of them are in each zone.
    pub in_zone: Vec<u64>,
    /// Whether the workload's node selector and node affinity match.
    pub is_selected: bool,
}

pub struct Scene {
    pub claims: Vec<Claim>,
    pub groups: Vec<Group>,
    pub places: Vec<Place>,
    /// The nodes of the whole cluster. A reduction may leave out some that would stay empty.
    pub node_count: usize,
    pub zones: Vec<String>,
    pub filters: Vec<Filter>,
    pub quotas: Vec<QuotaLimit>,
    /// Each with the groups that it selects.
    pub budgets: Vec<(Rc<Budget>, Vec<usize>)>,
    pub caveats: Vec<Caveat>,
    pub reduction: Option<Reduction>,
    /// Whether the workload, if it were alone, would find a node with enough resources whatever happens.
    has_room_to_spare: bool,
}

/// Returns the number of pods for which an open cluster has to have room.
fn pods_at_once(application: &Application, cast: &[usize]) -> u64 {
    let subject = &application.members[cast[0]];
    let own_nodes = match subject.workload.controller {
        // It takes enough nodes that some are not updated at once.
        Controller::DaemonSet { pace, .. } => match pace.unavailable {
            Amount::Count(count) => count.clamp(1, 100),
            Amount::Percent(percent) => 100 / (100 - percent).max(1) - 1,
        },
        _ => subject.workload.with_surge(subject.sizes.most),
    };
    own_nodes + cast[1..].iter().map(|&index| application.members[index].sizes.most).sum::<u64>()
}

impl Group {
    fn new(application: &Application, index: usize, name: String, nodes: Nodes) -> Self {
        let member = application.members[index].clone();
        let workload = &member.workload;
        let admitting = Vec::from_iter(nodes.all().map(|node| nodes.admits(&member, node)));
        let admitted = admitting.iter().filter(|admits| **admits).count() as u64;
        let mut labels = workload.pod.labels.clone();
        labels.extend(workload.revision_label().map(|key| (key.to_owned(), name.clone())));
        Group {
            sizes: if workload.is_daemon() { Sizes::fixed(admitted) } else { member.sizes },
            budget_count: application.objects.budgets.iter().filter(|budget| budget.selects(workload)).count(),
            name,
            index,
            member,
            labels,
            admitting,
        }
    }

    pub fn is_daemon(&self) -> bool {
        self.member.workload.is_daemon()
    }

    pub fn tolerates_cordon(&self) -> bool {
        self.member.passes(&Taint::cordon())
    }
}

impl Scene {
    /// Sets the scene for a workload, with one place for each node. `node_count` replaces that of like nodes.
    pub fn new(application: &Application, subject: usize, node_count: Option<usize>) -> Read<Self> {
        let cluster = &*application.cluster;
        let mut caveats = caveats::of(application, subject);
        let mut cast = neighbours::cast(application, subject, &mut caveats);
        let pods = pods_at_once(application, &cast);
        if pods > MAX_PODS {
            let span = application.members[subject].workload.header.span;
            return Err(Diagnostic::at(
                Code::Limit,
                span,
                format!("a workload and its neighbours have at most {MAX_PODS} pods"),
            ));
        }
        let given_count = node_count.or(cluster.count());
        let nodes = Nodes { cluster, count: given_count.unwrap_or_else(|| cluster.enough_for(pods as usize)) };
        let crowding = Crowding { application, nodes };
        // An open cluster has as much room as it takes, but not on the very nodes that a pod may be tied to.
        let workload = &application.members[subject].workload;
        let placement = &workload.pod.placement;
        let is_tied = workload.is_daemon() || !placement.affinity.is_empty() || placement.nodes.hosts().is_some();
        if (given_count.is_some() || is_tied) && cluster.has_sizes() {
            cast = crowding.with_rivals(cast, &mut caveats);
        }

        let revisions = ["current", "old"].map(|name| Group::new(application, subject, name.into(), nodes));
        let neighbour = |&index: &usize| Group::new(application, index, application.subject_name(index), nodes);
        let groups = Vec::from_iter(revisions.into_iter().chain(cast[1..].iter().map(neighbour)));
        let zones = cluster.zones();
        let place = |(node, zone): (usize, Option<usize>)| Place {
            name: nodes.name(node),
            nodes: 1,
            in_zone: (0..zones.len()).map(|other| (zone == Some(other)).into()).collect(),
            is_selected: nodes.matches(&application.members[subject], node),
        };
        let mut scene = Scene {
            claims: application.claims(subject),
            places: nodes.zone_of_each(&zones).into_iter().enumerate().map(place).collect(),
            node_count: nodes.count,
            filters: filters::of(&crowding, &groups, pods, &mut caveats),
            quotas: quotas::of(&crowding, &groups[CURRENT], given_count.is_none(), &mut caveats),
            budgets: Vec::new(),
            reduction: None,
            has_room_to_spare: cast.len() == 1 && crowding.has_room_alone(subject),
            groups,
            zones,
            caveats,
        };
        scene.add_budgets(application);
        scene.doubt_neighbours(&crowding, given_count.is_none());
        Ok(scene)
    }

    /// Adds the budgets on the scene's pods. One that also selects pods outside it cannot be counted, and is left out.
    fn add_budgets(&mut self, application: &Application) {
        for budget in application.objects.budgets.iter().filter(|_| self.claims.contains(&Claim::DrainEnds)) {
            let selected = self.groups_where(|group| budget.selects(&group.member.workload));
            let is_selected = |index: usize| budget.selects(&application.members[index].workload);
            if !selected.is_empty() && outsiders(application, &self.groups, is_selected).is_empty() {
                self.budgets.push((budget.clone(), selected));
            }
        }
    }

    /// The model gives each neighbour all its pods. Where a rule counts on them and they may not come, that is a doubt.
    fn doubt_neighbours(&mut self, crowding: &Crowding, is_open: bool) {
        for (position, group) in self.groups.iter().enumerate().skip(OLD + 1) {
            let workload = &group.member.workload;
            let is_counted = self
                .groups
                .iter()
                .any(|it| it.index != group.index && neighbours::counts(&it.member.workload, workload));
            let shares_a_budget =
                self.budgets.iter().any(|(_, selected)| selected.contains(&position) && selected.contains(&CURRENT));
            let mut its_caveats = caveats::of(crowding.application, group.index);
            let is_refused =
                quotas::of(crowding, group, is_open, &mut its_caveats).iter().any(|it| it.pods < group.sizes.first);
            let is_in_doubt = its_caveats.iter().any(|it| it.is_doubt && it.claims.contains(&Claim::ComesUp));
            if (is_counted || shares_a_budget) && (is_refused || is_in_doubt) {
                let text = format!("it depends on `{}`, whose pods may not come", group.name);
                self.caveats.push(Caveat::doubt(if is_counted { Claim::ALL } else { Claim::ON_DRAINS }, text));
            }
        }
    }

    /// Leaves out the disturbances that none of these claims is about. The model keeps its variables.
    pub fn narrow_to(&mut self, claims: &[Claim]) {
        let on_nodes = [Claim::ON_DRAINS, Claim::ON_LOSSES].concat();
        for family in
            [Claim::ON_ROLLOUTS, &on_nodes].into_iter().filter(|family| !claims.iter().any(|it| family.contains(it)))
        {
            self.claims.retain(|claim| !family.contains(claim));
        }
    }

    pub fn subject(&self) -> &Rc<Member> {
        &self.groups[CURRENT].member
    }

    pub fn groups_where(&self, is_wanted: impl Fn(&Group) -> bool) -> Vec<usize> {
        (0..self.groups.len()).filter(|&group| is_wanted(&self.groups[group])).collect()
    }

    /// Whether the workload's pods are deleted by a ReplicaSet, which prefers crowded nodes.
    pub fn ranks_victims(&self) -> bool {
        matches!(self.subject().workload.controller, Controller::Deployment(_) | Controller::ReplicaSet)
    }

    pub fn is_preemptable(&self) -> bool {
        self.groups.iter().any(|group| group.member.can_preempt(self.subject()))
    }

    /// Whether some pod of the scene can preempt another.
    pub fn has_preemption(&self) -> bool {
        self.groups.iter().any(|high| self.groups.iter().any(|low| high.member.can_preempt(&low.member)))
    }
}

/// Lists the workloads with pods that are selected, and that have no group.
fn outsiders(application: &Application, groups: &[Group], is_selected: impl Fn(usize) -> bool) -> Vec<usize> {
    let is_outside =
        |&index: &usize| groups.iter().all(|group| group.index != index) && application.members[index].sizes.most > 0;
    application.others(groups[CURRENT].index).filter(|&index| is_selected(index)).filter(is_outside).collect()
}

/// Returns a rough number of the ways to put so many like pods on so many nodes.
fn placements(pods: u64, nodes: u64) -> f64 {
    (1..=pods.min(nodes.saturating_sub(1))).map(|step| (pods + nodes - step) as f64 / step as f64).product()
}
