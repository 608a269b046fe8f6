//! Works out how many of a workload's pods the quotas of its namespace let in, beside those of all other workloads.

use std::rc::Rc;

use super::Group;
use super::crowding::Crowding;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::policies::Quota;
use crate::formats::kubernetes::objects::quantity;
use crate::protocol::Finding;

/// The claims for which a pod has to be created once all workloads are up.
const ON_LATER_PODS: &[Claim] = &[
    Claim::RolloutEnds,
    Claim::RollbackRecovers,
    Claim::DrainEnds,
    Claim::SurvivesNodeLoss,
    Claim::SurvivesZoneLoss,
    Claim::Autoscales,
];

pub struct QuotaLimit {
    pub pods: u64,
    /// Why there can be no more.
    pub cause: Finding,
    /// Whether other workloads use the quota too, and are taken to come first.
    pub is_shared: bool,
    /// The quota, its entry, and the amount at which that has room for a rollout.
    pub raise: Option<(Rc<Quota>, String, u64)>,
}

impl QuotaLimit {
    fn refusal(cause: Finding) -> Self {
        QuotaLimit { pods: 0, cause, is_shared: false, raise: None }
    }
}

/// One entry of a quota that covers a workload.
struct Entry<'e> {
    crowding: &'e Crowding<'e>,
    own: &'e Group,
    quota: &'e Rc<Quota>,
    name: &'e str,
    hard: u64,
}

fn covers(quota: &Quota, member: &Member) -> bool {
    member.workload.header.namespace == quota.header.namespace
        && member.admitted.is_in_scope(quota, member.priority_class.as_deref())
}

impl Entry<'_> {
    fn others(&self) -> impl Iterator<Item = &Member> {
        let application = self.crowding.application;
        application
            .others(self.own.index)
            .map(|index| &*application.members[index])
            .filter(|other| covers(self.quota, other))
    }

    fn cause(&self, predicate: String) -> Finding {
        Finding {
            text: format!("`{}` {predicate}", self.quota.header.title()),
            span: self.quota.header.line_of("spec.hard"),
        }
    }

    /// Handles an entry that counts something other than pods.
    fn on_objects(&self, caveats: &mut Vec<Caveat>) -> Option<QuotaLimit> {
        let Entry { name, hard, .. } = *self;
        let workload = &self.own.member.workload;
        let title = self.quota.header.title();
        let is_on_volumes = name.ends_with("requests.storage") || name.ends_with("persistentvolumeclaims");
        if is_on_volumes && workload.header.find("spec.volumeClaimTemplates").is_some() {
            caveats.push(Caveat::proviso(Claim::ALL, format!("if `{title}` has room for its volumes")));
        }
        if name == "count/replicasets.apps" && workload.header.kind == "Deployment" {
            caveats.push(Caveat::proviso(Claim::ALL, format!("if `{title}` has room for its ReplicaSets")));
        }
        let of_its_kind =
            self.others().filter(|other| other.workload.header.kind == workload.header.kind).count() as u64;
        let is_refused = name == format!("count/{}s.apps", workload.header.kind.to_lowercase()) && of_its_kind >= hard;
        is_refused.then(|| QuotaLimit {
            is_shared: of_its_kind > 0,
            ..QuotaLimit::refusal(self.cause(format!("has `{name}: {hard}`")))
        })
    }

    /// Returns what the other workloads take of the entry, at the size that `size` picks of each.
    fn used(&self, is_open: bool, size: fn(&Member) -> u64) -> u64 {
        let nodes = self.crowding.nodes;
        let use_of = |other: &Member| {
            let is_on_each_node = other.workload.is_daemon() && !is_open;
            let pods = if is_on_each_node {
                nodes.all().filter(|&node| nodes.admits(other, node)).count() as u64
            } else {
                size(other)
            };
            other.admitted.charge(self.name).filter(|&amount| amount <= self.hard).unwrap_or(0).saturating_mul(pods)
        };
        self.others().filter(|other| other.admitted.refusal.is_none()).map(use_of).fold(0, u64::saturating_add)
    }

    fn limit(&self, is_open: bool, caveats: &mut Vec<Caveat>) -> Option<QuotaLimit> {
        let Entry { own, quota, name, hard, .. } = *self;
        let charge = match own.member.admitted.charge(name) {
            None => return Some(QuotaLimit::refusal(self.cause(format!("wants each container to set `{name}`")))),
            Some(0) => return self.on_objects(caveats),
            Some(charge) => charge,
        };
        let title = quota.header.title();
        let grows_with_nodes =
            |it: &Member| it.workload.is_daemon() && it.admitted.charge(name).is_some_and(|amount| amount > 0);
        if is_open && self.others().chain([&*own.member]).any(grows_with_nodes) {
            caveats.push(Caveat::doubt(
                Claim::ALL,
                format!("a DaemonSet takes more of `{title}` with each node; give `--nodes`"),
            ));
        }
        let at_once = own.member.workload.with_surge(own.sizes.most);
        let used_at_first = self.used(is_open, |other| other.sizes.first);
        let used_at_most = self.used(is_open, |other| other.sizes.most);
        let pods = hard.saturating_sub(used_at_first) / charge;
        if hard.saturating_sub(used_at_most) / charge < pods.min(at_once) {
            caveats.push(Caveat::doubt(ON_LATER_PODS, format!("other workloads' autoscalers may use up `{title}`")));
        }
        let is_shared = used_at_first > 0;
        let beside = if is_shared { ", beside the other workloads" } else { "" };
        let cause = self.cause(format!(
            "has `{name}: {}`, which is room for {pods} of its pods{beside}",
            quantity::print(name, hard)
        ));
        let enough = used_at_most.saturating_add(charge.saturating_mul(at_once));
        (pods < 2 * own.sizes.most).then(|| QuotaLimit {
            pods,
            cause,
            is_shared,
            raise: Some((quota.clone(), name.to_owned(), enough)),
        })
    }
}

/// Lists the limits that a workload can reach.
pub fn of(crowding: &Crowding, own: &Group, is_open: bool, caveats: &mut Vec<Caveat>) -> Vec<QuotaLimit> {
    let quotas = crowding.application.objects.quotas.iter().filter(|quota| covers(quota, &own.member));
    let entries =
        quotas.flat_map(|quota| quota.hard.iter().map(move |(name, &hard)| Entry { crowding, own, quota, name, hard }));
    let refusal = own.member.admitted.refusal.clone().map(QuotaLimit::refusal);
    refusal.into_iter().chain(entries.filter_map(|entry| entry.limit(is_open, caveats))).collect()
}
