//! Lists the fields and objects that bear on a workload's verdicts and are not modelled.

use super::neighbours::{self, NAMESPACE_LABEL};
use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::node::Taint;
use crate::formats::kubernetes::objects::policies::Metric;
use crate::formats::kubernetes::objects::workload::{Controller, Workload};
use crate::formats::kubernetes::objects::{Amount, Header};
use crate::protocol::topology::listed;

/// The labels that controllers give to pods, whose values are not in the manifests.
const GENERATED_LABELS: [&str; 4] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "pod-template-hash",
];
/// The claims for which a pod has to start on another node.
const ON_MOVES: &[Claim] = &[Claim::DrainEnds, Claim::SurvivesNodeLoss, Claim::SurvivesZoneLoss];

struct Search<'a> {
    application: &'a Application,
    member: &'a Member,
    workload: &'a Workload,
    found: Vec<Caveat>,
}

impl Search<'_> {
    fn doubt_if(&mut self, condition: bool, claims: &'static [Claim], text: &str) {
        self.found.extend(condition.then(|| Caveat::doubt(claims, text)));
    }

    fn proviso_if(&mut self, condition: bool, claims: &'static [Claim], text: &str) {
        self.found.extend(condition.then(|| Caveat::proviso(claims, text)));
    }

    fn in_pod(&mut self) {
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

    fn in_selectors(&mut self) {
        let Search { application, workload, .. } = *self;
        let terms = || workload.pod.placement.terms();
        let mut namespace_keys = terms().filter_map(|term| term.namespace_selector.as_ref()).flat_map(|it| it.keys());
        self.doubt_if(
            namespace_keys.any(|key| key != NAMESPACE_LABEL),
            Claim::ALL,
            "the labels that its `namespaceSelector` asks for are not known",
        );
        let mut own_keys = terms().filter_map(|term| term.selector.as_ref()).flat_map(|it| it.keys());
        self.doubt_if(
            own_keys.any(|key| GENERATED_LABELS.contains(&key)),
            Claim::ALL,
            "one of its rules selects by a label that a controller generates",
        );
        for budget in application.objects.budgets.iter().filter(|it| it.header.namespace == workload.header.namespace) {
            let Some(mut selector) = budget.selector.clone() else { continue };
            let count = selector.0.len();
            selector.0.retain(|requirement| !GENERATED_LABELS.contains(&&*requirement.key));
            if selector.0.len() < count && selector.selects(&workload.pod.labels) {
                self.found.push(Caveat::doubt(
                    Claim::ON_DRAINS,
                    format!("`{}` selects by a label that a controller generates", budget.header.title()),
                ));
            }
        }
    }

    fn in_taints(&mut self) {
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

    fn in_strategy(&mut self) {
        let Search { member, workload, .. } = *self;
        let is_paused = workload.header.text_at("spec.paused").is_some_and(|text| text.eq_ignore_ascii_case("true"));
        self.doubt_if(is_paused, Claim::ALL, "it is `paused`");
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

    fn in_volumes(&mut self) {
        let Search { application, member, workload, .. } = *self;
        // Whether each claim is for one node at a time, if it is among the objects.
        let access = Vec::from_iter(workload.pod.volume_claims.iter().map(|name| {
            let is_it = |header: &Header| header.name == *name && header.namespace == workload.header.namespace;
            application
                .objects
                .volume_claims
                .iter()
                .find(|claim| is_it(&claim.header))
                .map(|claim| claim.is_for_one_node)
        }));
        let has_several = member.sizes.most > 1 || workload.is_daemon();
        let keeps_old_pod = match workload.controller {
            Controller::Deployment(Some(pace)) => match pace.unavailable {
                Amount::Count(count) => count == 0,
                Amount::Percent(percent) => percent < 100 && !pace.surge.is_zero(),
            },
            _ => false,
        };
        if has_several || keeps_old_pod {
            let claims = if has_several { Claim::ALL } else { &[Claim::RolloutEnds] };
            let text = "two of its pods need one ReadWriteOnce volume at once, and the second hangs unless it is on the same node";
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

    fn in_other_objects(&mut self) {
        let Search { application, workload, .. } = *self;
        let objects = &application.objects;
        let own = &workload.header;
        for unread in objects
            .unread
            .iter()
            .filter(|it| it.header.namespace == own.namespace && it.target.as_ref() == Some(&own.name))
        {
            self.found
                .push(Caveat::proviso(Claim::ALL, format!("but for what `{}` does to it", unread.header.title())));
        }
        let has_quota = objects.quotas.iter().any(|quota| quota.header.namespace == own.namespace);
        let takes_room =
            |header: &Header| application.cluster.has_sizes() || (has_quota && header.namespace == own.namespace);
        let running = Vec::from_iter(
            objects.unread.iter().filter(|it| it.may_run_pods && takes_room(&it.header)).map(|it| it.header.title()),
        );
        self.proviso_if(!running.is_empty(), Claim::ALL, &format!("but for the pods of {}", listed(&running)));

        // An object with no namespace goes wherever it is applied, which may be where the other one is.
        let may_meet =
            |other: &&Header| other.namespace != own.namespace && other.names_its_namespace != own.names_its_namespace;
        let budgets = objects.budgets.iter().filter(|it| it.matches(workload)).map(|it| &it.header);
        let autoscalers = objects.autoscalers.iter().filter(|it| it.names(workload)).map(|it| &it.header);
        for other in budgets.chain(autoscalers).chain(objects.quotas.iter().map(|it| &it.header)).filter(may_meet) {
            self.found
                .push(Caveat::proviso(Claim::ALL, format!("if it is in another namespace than `{}`", other.title())));
        }
    }

    fn in_variants(&mut self) {
        let Search { application, workload, .. } = *self;
        let left_out = &application.left_out;
        let is_near = |header: &&Header| header.namespace == workload.header.namespace;
        let budgets =
            left_out.budgets.iter().filter(|it| it.selects(workload)).map(|it| (Claim::ON_DRAINS, it.header.title()));
        let bears = |other: &Workload| {
            neighbours::exclude_each_other(workload, other)
                || neighbours::counts(workload, other)
                || application.cluster.has_sizes()
        };
        let others = (left_out.autoscalers.iter().filter(|it| it.scales(workload)).map(|it| &it.header))
            .chain(left_out.quotas.iter().map(|it| &it.header).filter(is_near))
            .chain(left_out.limit_ranges.iter().map(|it| &it.header).filter(is_near))
            .chain(left_out.workloads.iter().filter(|it| bears(it)).map(|it| &it.header))
            .map(Header::title)
            .chain(left_out.nodes.first().map(|node| format!("Node/{}", node.name)));
        for (claims, title) in budgets.chain(others.take(1).map(|title| (Claim::ALL, title))) {
            self.found.push(Caveat::doubt(
                claims,
                format!("the file of `{title}` has variants; name the files that are applied together"),
            ));
        }
    }
}

pub fn of(application: &Application, subject: usize) -> Vec<Caveat> {
    let member = &application.members[subject];
    let mut search = Search { application, member, workload: &member.workload, found: Vec::new() };
    search.in_pod();
    search.in_selectors();
    search.in_taints();
    search.in_strategy();
    search.in_volumes();
    search.in_other_objects();
    search.in_variants();
    search.found
}
