//! The caveats that come from a workload's own manifest.

use super::Search;
use crate::formats::kubernetes::claims::Claim;
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::node::Taint;
use crate::formats::kubernetes::objects::placement::Term;
use crate::formats::kubernetes::objects::policies::Metric;
use crate::formats::kubernetes::objects::workload::Controller;
use crate::formats::kubernetes::objects::{Amount, Header};
use crate::protocol::topology::listed;

/// The labels that controllers give to pods, whose values are not in the manifests.
pub const GENERATED_LABELS: [&str; 4] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "pod-template-hash",
];
/// The claims for which a pod has to start on another node.
const ON_MOVES: &[Claim] = &[Claim::DrainEnds, Claim::SurvivesNodeLoss, Claim::SurvivesZoneLoss];

/// Nearly all nodes have the values of these labels that selectors ask for.
const USUAL_LABELS: [&str; 4] =
    ["kubernetes.io/os", "kubernetes.io/arch", "beta.kubernetes.io/os", "beta.kubernetes.io/arch"];

impl Search<'_> {
    pub(super) fn in_pod(&mut self) {
        let Search { application, member, workload, .. } = *self;
        let has = |path| workload.pod_line(path).is_some();
        let scheduler = workload.header.text_at(&workload.pod_path("schedulerName")).unwrap_or_default();
        self.doubt_if(
            !matches!(scheduler, "" | "default-scheduler"),
            Claim::ALL,
            "it names a custom scheduler in `schedulerName`",
        );
        self.doubt_if(
            has("schedulingGates"),
            Claim::ALL,
            "its `schedulingGates` hold its pods until something else removes them",
        );
        self.proviso_if(has("readinessGates"), Claim::ALL, "if its `readinessGates` are met");
        self.proviso_if(has("resourceClaims"), Claim::ALL, "if its `resourceClaims` can be met");
        self.proviso_if(has("runtimeClassName"), Claim::ALL, "but for what its `runtimeClassName` adds");
        if let Some(class) = member.priority_class.as_ref().filter(|_| !member.priority.is_known) {
            // On listed nodes its value can decide who gets the room.
            let is_listed = !application.cluster.listed().is_empty();
            self.doubt_if(
                is_listed,
                Claim::ALL,
                &format!("no pod is created unless `PriorityClass/{class}` exists; add it to the files"),
            );
            self.proviso_if(!is_listed, &[Claim::ComesUp], &format!("if `PriorityClass/{class}` exists"));
        }
    }

    pub(super) fn in_selectors(&mut self) {
        let Search { application, workload, .. } = *self;
        let placement = &workload.pod.placement;
        let text = "the labels that its `namespaceSelector` asks for are not known";
        self.doubt_if(placement.terms().any(Term::has_unknown_namespaces), Claim::ALL, text);
        let mut own_keys = placement.terms().filter_map(|term| term.selector.as_ref()).flat_map(|it| it.keys());
        let text = "one of its rules selects by a label that a controller generates";
        self.doubt_if(own_keys.any(|key| GENERATED_LABELS.contains(&key)), Claim::ALL, text);
        let is_assumed = |key: &&str| !application.cluster.knows(key) && !USUAL_LABELS.contains(key);
        let assumed = indexmap::IndexSet::<_>::from_iter(placement.nodes.keys().filter(is_assumed));
        self.proviso_if(
            !assumed.is_empty(),
            Claim::ALL,
            &format!("on nodes that meet its selector for {}", listed(&assumed)),
        );
        let is_confined = placement.terms().any(|term| assumed.contains(&*term.topology_key));
        self.doubt_if(
            is_confined,
            Claim::ALL,
            "its node selector limits the domains of one of its rules; give `--zones` or the nodes",
        );
    }

    pub(super) fn in_taints(&mut self) {
        let Search { application, member, workload, .. } = *self;
        let matching = || member.matching.ones().map(|node| &application.cluster.listed()[node]);
        let is_scheduled = workload.pod.placement.nodes.name.is_none();
        let lets_in = |taints: &[Taint]| is_scheduled && taints.iter().all(|taint| member.passes(taint));
        let is_trap = |taints: &[Taint]| lets_in(taints) && !taints.iter().all(|taint| member.outlasts(taint));
        let text = "it tolerates a node's `NoExecute` taint only for a while, and may be put there again and again";
        self.doubt_if(matching().any(|node| is_trap(&node.taints)), Claim::ALL, text);
        self.doubt_if(
            matching().any(|node| !node.is_ready && lets_in(&node.taints)),
            Claim::ALL,
            "it may be put on a node that is not ready",
        );
        let unreachable = ["NoSchedule", "NoExecute"].map(Taint::unreachable);
        let may_return = is_scheduled && member.passes(&unreachable[0]) && !member.outlasts(&unreachable[1]);
        self.doubt_if(may_return, Claim::ON_LOSSES, "its tolerations let a replacement be put on the lost node");
    }

    pub(super) fn in_strategy(&mut self) {
        let Search { member, workload, .. } = *self;
        self.doubt_if(workload.is_paused, Claim::ALL, "it is `paused`");
        let is_on_delete = matches!(
            workload.controller,
            Controller::StatefulSet { is_on_delete: true, .. } | Controller::DaemonSet { is_on_delete: true, .. }
        );
        self.proviso_if(is_on_delete, Claim::ON_ROLLOUTS, "if its pods are deleted one by one, as `OnDelete` needs");
        if let Controller::StatefulSet { partition, .. } = workload.controller {
            self.doubt_if(
                partition >= member.sizes.most,
                Claim::ON_ROLLOUTS,
                "its `partition` keeps every pod from being updated",
            );
            self.proviso_if(partition > 0, Claim::ON_ROLLOUTS, "for the ordinals from its `partition` on");
            let has_pace = workload.header.find("spec.updateStrategy.rollingUpdate.maxUnavailable").is_some();
            self.proviso_if(has_pace, Claim::ON_ROLLOUTS, "where `maxUnavailable` is dropped, as by default in 1.34");
        }
        let metrics = member.autoscaling.iter().flat_map(|it| &it.autoscaler.metrics);
        self.proviso_if(
            metrics.clone().any(|it| matches!(it, Metric::Custom)),
            &[Claim::Autoscales],
            "if its custom metrics are served",
        );
    }

    pub(super) fn in_volumes(&mut self) {
        let Search { application, member, workload, .. } = *self;
        // Whether each claim is for one node at a time, if it is among the objects.
        let access = Vec::from_iter(workload.pod.volume_claims.iter().map(|name| {
            let is_it = |header: &Header| header.name == *name && header.namespace == workload.header.namespace;
            let claims = application.possible_objects().flat_map(|objects| &objects.volume_claims);
            claims.filter(|claim| is_it(&claim.header)).map(|claim| claim.is_for_one_node).max()
        }));
        let shares_a_claim = |other: &Member| {
            other.workload.header.namespace == workload.header.namespace
                && other.workload.pod.volume_claims.iter().any(|name| workload.pod.volume_claims.contains(name))
        };
        let has_several = member.sizes.most > 1 || workload.is_daemon() || self.others().any(shares_a_claim);
        let keeps_old_pod = match workload.controller {
            Controller::Deployment(Some(pace)) => match pace.unavailable {
                Amount::Count(count) => count == 0,
                Amount::Percent(percent) => percent < 100 && !pace.surge.is_zero(),
            },
            _ => false,
        };
        if has_several || keeps_old_pod {
            let claims = if has_several { Claim::ALL } else { &[Claim::RolloutEnds] };
            let text = "two pods need its ReadWriteOnce volume at once, and the second hangs on another node";
            self.doubt_if(access.contains(&Some(true)), claims, text);
            self.proviso_if(access.contains(&None), claims, "unless a volume that it claims is ReadWriteOnce");
        }
        let has_own_volumes = workload.header.find("spec.volumeClaimTemplates").is_some();
        self.proviso_if(
            has_own_volumes || access.iter().any(|it| *it != Some(false)),
            ON_MOVES,
            "if its volumes can move with it",
        );
    }
}
