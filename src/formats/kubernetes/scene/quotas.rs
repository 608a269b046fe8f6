//! Works out how many of a workload's pods the quotas of its namespace let in, beside those of all other workloads.

use std::rc::Rc;

use super::Group;
use super::crowding::Crowding;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::policies::Quota;
use crate::formats::kubernetes::objects::quantity;
use crate::protocol::Finding;

pub struct QuotaLimit {
    pub pods: u64,
    /// Why there can be no more.
    pub cause: Finding,
    /// Whether other workloads use the quota too, and are taken to come first.
    pub is_shared: bool,
    /// The quota, its entry, and the amount at which that has room for a rollout.
    pub raise: Option<(Rc<Quota>, String, u64)>,
}

/// Lists the limits that the workload can reach.
pub fn of(crowding: &Crowding, own: &Group, is_open: bool, caveats: &mut Vec<Caveat>) -> Vec<QuotaLimit> {
    let Crowding { application, nodes } = *crowding;
    let member = &own.member;
    let mut limits = Vec::from_iter(member.pod.refusal.clone().map(|cause| QuotaLimit {
        pods: 0,
        cause,
        is_shared: false,
        raise: None,
    }));
    let at_once = own.sizes.most + member.workload.surge(own.sizes.most);
    for quota in &application.objects.quotas {
        let is_covered = |it: &Member| {
            it.workload.header.namespace == quota.header.namespace
                && it.pod.is_in_scope(quota, it.priority_class.as_deref())
        };
        let title = quota.header.title();
        let span = quota.header.line_of("spec.hard");
        for (entry, &hard) in quota.hard.iter().filter(|_| is_covered(member)) {
            let Some(charge) = member.pod.charge(entry) else {
                let cause = Finding { text: format!("`{title}` wants each container to set `{entry}`"), span };
                limits.push(QuotaLimit { pods: 0, cause, is_shared: false, raise: None });
                continue;
            };
            if entry == "count/replicasets.apps" {
                caveats.push(Caveat::proviso(Claim::ON_ROLLOUTS, format!("if `{title}` lets in another ReplicaSet")));
            }
            if charge == 0 {
                continue;
            }
            let mut used_at_first = 0u64;
            let mut used_at_most = 0u64;
            let others = application.others(own.index).map(|index| &*application.members[index]);
            for other in others.filter(|other| is_covered(other) && other.pod.refusal.is_none()) {
                let is_spread_out = other.workload.is_daemon() && !is_open;
                let copies = if is_spread_out {
                    nodes.all().filter(|&node| nodes.admits(other, node)).count() as u64
                } else {
                    1
                };
                let each = other.pod.charge(entry).filter(|&amount| amount <= hard).unwrap_or(0).saturating_mul(copies);
                used_at_first = used_at_first.saturating_add(each.saturating_mul(other.sizes.first));
                used_at_most = used_at_most.saturating_add(each.saturating_mul(other.sizes.most));
            }
            let pods = hard.saturating_sub(used_at_first) / charge;
            if hard.saturating_sub(used_at_most) / charge < pods.min(at_once) {
                let claims = &[
                    Claim::RolloutEnds,
                    Claim::RollbackRecovers,
                    Claim::DrainEnds,
                    Claim::SurvivesNodeLoss,
                    Claim::SurvivesZoneLoss,
                    Claim::Autoscales,
                ];
                caveats.push(Caveat::doubt(claims, format!("other workloads' autoscalers may use up `{title}`")));
            }
            if pods < 2 * own.sizes.most {
                let beside = if used_at_first > 0 { ", beside the other workloads" } else { "" };
                let text = format!(
                    "`{title}` has `{entry}: {}`, which is room for {pods} of its pods{beside}",
                    quantity::print(entry, hard)
                );
                let enough = used_at_most.saturating_add(charge.saturating_mul(at_once));
                limits.push(QuotaLimit {
                    pods,
                    cause: Finding { text, span },
                    is_shared: used_at_first > 0,
                    raise: Some((quota.clone(), entry.clone(), enough)),
                });
            }
        }
    }
    limits
}
