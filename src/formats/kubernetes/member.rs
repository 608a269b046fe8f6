//! A workload together with what the other objects make of it: its requests, its priority, its sizes and its nodes.

use std::cell::OnceCell;
use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::admission::Admitted;
use super::cluster::Cluster;
use super::objects::Objects;
use super::objects::node::{Node, SYSTEM_TAINTS, Taint};
use super::objects::pod::{Container, Role};
use super::objects::policies::{Autoscaler, Metric};
use super::objects::workload::Workload;
use crate::protocol::Finding;

const SYSTEM_PRIORITIES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

/// How many replicas a workload can have.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub fewest: u64,
    /// What it has once the manifests are applied.
    pub first: u64,
    pub most: u64,
}

pub struct Autoscaling {
    pub autoscaler: Rc<Autoscaler>,
    /// Whether some metric can be worked out.
    pub can_grow: bool,
    /// Why it cannot follow the load, such as a metric that cannot.
    pub blindness: Option<Finding>,
}

#[derive(Clone, Copy)]
pub struct Priority {
    pub value: i64,
    pub preempts: bool,
    /// Whether its class is among the objects, or built in.
    pub is_known: bool,
}

pub struct Member {
    pub workload: Rc<Workload>,
    pub admitted: Admitted,
    pub priority: Priority,
    pub priority_class: Option<String>,
    /// Those of a DaemonSet depend on the nodes, and are 1 here.
    pub sizes: Sizes,
    pub autoscaling: Option<Autoscaling>,
    /// Of listed nodes: those that its selectors match, and those whose taints it tolerates.
    pub matching: FixedBitSet,
    pub tolerated: FixedBitSet,
    /// Whether others can leave it without room, once that has been worked out.
    pub is_short_of_room: OnceCell<bool>,
}

impl Sizes {
    pub fn fixed(size: u64) -> Self {
        Sizes { fewest: size, first: size, most: size }
    }
}

impl Autoscaling {
    fn of(workload: &Workload, pod: &Admitted, objects: &Objects) -> Option<Self> {
        let autoscaler = objects.autoscalers.iter().find(|it| it.scales(workload))?.clone();
        let selects_these_pods = |other: &Autoscaler| {
            objects.workloads.iter().any(|it| other.scales(it) && it.selector.selects(&workload.pod.labels))
        };
        let neighbours = objects.autoscalers.iter().filter(|it| it.header.namespace == workload.header.namespace);
        let overlaps = objects.workloads.iter().filter(|it| it.selector.selects(&workload.pod.labels)).count() > 1;
        let mut others = neighbours.filter(|other| !Rc::ptr_eq(other, &autoscaler));
        let second = others.find(|other| other.scales(workload) || (overlaps && selects_these_pods(other)));
        let ambiguity = second
            .map(|it| Finding { text: format!("`{}` selects the same pods", it.header.title()), span: it.header.span });
        let ban =
            autoscaler.ban_on_growth.map(|span| Finding { text: "its `behavior` forbids it to scale up".into(), span });
        if let Some(cause) = ambiguity.or(ban) {
            return Some(Autoscaling { autoscaler, can_grow: false, blindness: Some(cause) });
        }
        let blindness = |metric: &Metric| {
            let Metric::Utilization { resource, container } = metric else { return None };
            let is_measured =
                |it: &&Container| it.role != Role::Init && container.as_ref().is_none_or(|name| *name == it.name);
            let mut measured = pod.containers.iter().filter(is_measured).peekable();
            if measured.peek().is_none() {
                let text = "its metric names a container that the pods lack".into();
                return Some(Finding { text, span: autoscaler.header.line_of("spec.metrics") });
            }
            let is_covered = container.is_none() && workload.pod.demands.requests.contains_key(resource);
            let is_all_zero = measured.clone().all(|it| it.demands.requests.get(resource) == Some(&0));
            let lacking =
                measured.find(|it| !is_covered && (is_all_zero || !it.demands.requests.contains_key(resource)))?;
            Some(Finding { text: format!("a container has no request for `{resource}`"), span: lacking.span })
        };
        let causes = Vec::from_iter(autoscaler.metrics.iter().filter_map(blindness));
        let can_grow = causes.len() < autoscaler.metrics.len();
        Some(Autoscaling { can_grow, blindness: causes.into_iter().next(), autoscaler })
    }

    fn sizes(&self, applied: u64) -> Sizes {
        let Autoscaler { min_replicas, max_replicas, .. } = *self.autoscaler;
        let first = applied.clamp(min_replicas, max_replicas);
        let fewest = if self.blindness.is_some() { first } else { min_replicas };
        Sizes { fewest, first, most: if self.can_grow { max_replicas } else { first } }
    }
}

fn priority(class: Option<&str>, objects: &Objects) -> Priority {
    let declared = objects.priority_classes.iter().find(|it| Some(&*it.header.name) == class);
    let built_in = SYSTEM_PRIORITIES.iter().find(|(name, _)| Some(*name) == class).map(|&(_, value)| value);
    let value = declared.map(|it| it.value).or(built_in);
    Priority {
        value: value.unwrap_or(0),
        preempts: declared.is_none_or(|it| it.preempts),
        is_known: class.is_none() || value.is_some(),
    }
}

impl Member {
    pub fn new(workload: Rc<Workload>, objects: &Objects, cluster: &Cluster) -> Self {
        let ranges =
            Vec::from_iter(objects.limit_ranges.iter().filter(|it| it.header.namespace == workload.header.namespace));
        let admitted = Admitted::new(&workload, &ranges);
        let default_class = || objects.priority_classes.iter().filter(|it| it.is_default).min_by_key(|it| it.value);
        let priority_class = workload.pod.priority_class.clone().or_else(|| Some(default_class()?.header.name.clone()));
        let applied = workload.replicas.unwrap_or(1);
        // An autoscaler does nothing at zero replicas.
        let autoscaling = Autoscaling::of(&workload, &admitted, objects).filter(|_| applied > 0);
        let mut member = Member {
            priority: priority(priority_class.as_deref(), objects),
            sizes: autoscaling.as_ref().map_or(Sizes::fixed(applied), |it| it.sizes(applied)),
            matching: FixedBitSet::new(),
            tolerated: FixedBitSet::new(),
            is_short_of_room: OnceCell::new(),
            workload,
            admitted,
            priority_class,
            autoscaling,
        };
        let nodes = |is_wanted: &dyn Fn(&Node) -> bool| -> FixedBitSet {
            cluster.listed().iter().enumerate().filter(|(_, node)| is_wanted(node)).map(|(index, _)| index).collect()
        };
        let matching = nodes(&|node| member.workload.pod.placement.nodes.matches(node));
        let tolerated =
            nodes(&|node| node.is_ready && node.taints.iter().all(|it| member.passes(it) && member.outlasts(it)));
        member.matching = matching;
        member.tolerated = tolerated;
        member
    }

    fn is_built_in_toleration(&self, taint: &Taint) -> bool {
        self.workload.is_daemon() && taint.key.starts_with(SYSTEM_TAINTS)
    }

    /// Whether its pods can be put on a node with this taint.
    pub fn passes(&self, taint: &Taint) -> bool {
        let placement = &self.workload.pod.placement;
        placement.nodes.name.is_some() || placement.tolerates(taint) || self.is_built_in_toleration(taint)
    }

    /// Whether its pods can stay on a node with this taint.
    pub fn outlasts(&self, taint: &Taint) -> bool {
        self.workload.pod.placement.outlasts(taint) || self.is_built_in_toleration(taint)
    }

    pub fn can_preempt(&self, other: &Member) -> bool {
        let is_scheduled = self.workload.pod.placement.nodes.name.is_none();
        is_scheduled && self.priority.preempts && self.priority.value > other.priority.value
    }

    pub fn title(&self) -> String {
        self.workload.header.title()
    }
}
