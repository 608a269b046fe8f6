//! What the API server does to a pod as it is created: LimitRanges fill in and bound its resources, and quotas count it.

use std::rc::Rc;

use super::objects::placement::Term;
use super::objects::pod::{Container, Demands, Pod, Role};
use super::objects::policies::{LimitRange, Limits, Quota};
use super::objects::workload::{Controller, Workload};
use super::objects::{Resources, quantity};
use crate::protocol::Finding;

/// A label has 63 characters, of which a dash and a hash take 11.
const MAX_STATEFUL_NAME: usize = 52;

/// A pod's resources, with the defaults of its namespace.
pub struct Admitted {
    pub containers: Vec<Container>,
    /// What the scheduler and a quota count. The pod itself is among the requests, as one of `pods`.
    pub total: Demands,
    /// Why no pod is created at all.
    pub refusal: Option<Finding>,
    has_own_demands: bool,
    crosses_namespaces: bool,
}

fn add(sum: &mut Resources, more: &Resources) {
    more.iter().for_each(|(resource, amount)| *sum.entry(resource.clone()).or_default() += amount);
}

fn raise(peak: &mut Resources, other: &Resources) {
    for (resource, &amount) in other {
        let known = peak.entry(resource.clone()).or_default();
        *known = amount.max(*known);
    }
}

/// Returns the most that the pod needs at once. An init container runs beside the sidecars before it.
fn peak(pod: &Pod, containers: &[Container], part: fn(&Demands) -> &Resources) -> Resources {
    let mut running = Resources::new();
    let mut peak = Resources::new();
    for container in containers {
        let mut with_this = running.clone();
        add(&mut with_this, part(&container.demands));
        raise(&mut peak, &with_this);
        if container.role != Role::Init {
            running = with_this;
        }
    }
    peak.extend(part(&pod.demands).clone());
    add(&mut peak, &pod.overhead);
    peak
}

/// Says how the demands break the bounds, if they do.
fn breach(limits: &Limits, demands: &Demands) -> Option<String> {
    let too_little =
        limits.min.iter().find(|(resource, min)| demands.requests.get(*resource).is_none_or(|it| it < min));
    let too_much = limits.max.iter().find(|(resource, max)| demands.limits.get(*resource).is_none_or(|it| it > max));
    let told = |(resource, &bound): (&String, &u64), what| {
        format!("{what} {} for `{resource}`", quantity::print(resource, bound))
    };
    let is_too_steep = |(resource, ratio): &(&String, &u64)| {
        let [request, limit] =
            [&demands.requests, &demands.limits].map(|it| u128::from(it.get(*resource).copied().unwrap_or(0)));
        request == 0 || limit == 0 || limit * 1000 > request * u128::from(**ratio)
    };
    let too_steep = limits.max_ratios.iter().find(is_too_steep);
    (too_little.map(|it| told(it, "a request of at least")))
        .or(too_much.map(|it| told(it, "a limit of at most")))
        .or(too_steep.map(|(resource, _)| format!("the limit of `{resource}` within its `maxLimitRequestRatio`")))
}

impl Admitted {
    pub fn new(Workload { header, controller, pod, .. }: &Workload, ranges: &[&Rc<LimitRange>]) -> Self {
        let items = || ranges.iter().flat_map(|range| range.items.iter().map(move |item| (&range.header, item)));
        let mut containers = pod.containers.clone();
        for (_, item) in items().filter(|(_, item)| !item.is_for_pods) {
            for Container { demands, .. } in &mut containers {
                demands.limits = item.default_limits.clone().into_iter().chain(demands.limits.clone()).collect();
                demands.requests = item.default_requests.clone().into_iter().chain(demands.requests.clone()).collect();
            }
        }
        let mut total = Demands {
            requests: peak(pod, &containers, |it| &it.requests),
            limits: peak(pod, &containers, |it| &it.limits),
        };
        let out_of_bounds = items().find_map(|(header, item)| {
            let each = || containers.iter().find_map(|container| breach(item, &container.demands));
            let wanted = if item.is_for_pods { breach(item, &total) } else { each() }?;
            Some(Finding { text: format!("`{}` wants {wanted}", header.title()), span: header.span })
        });
        let above_default = containers.iter().find_map(|Container { demands, span, .. }| {
            let is_exceeded = |(resource, limit): &(&String, &u64)| demands.requests.get(*resource) > Some(limit);
            let (resource, _) = demands.limits.iter().find(is_exceeded)?;
            Some(Finding {
                text: format!("the request for `{resource}` is above a LimitRange's default limit"),
                span: *span,
            })
        });
        total.requests.insert("pods".into(), 1);
        let is_named_too_long =
            matches!(controller, Controller::StatefulSet { .. }) && header.name.len() > MAX_STATEFUL_NAME;
        let long_name = is_named_too_long.then(|| Finding {
            text: format!("a name of over {MAX_STATEFUL_NAME} characters makes the label of its revision too long"),
            span: header.line_of("metadata.name"),
        });
        let names_namespaces = |term: &Term| !term.namespaces.is_empty() || term.namespace_selector.is_some();
        Admitted {
            containers,
            total,
            refusal: out_of_bounds.or(above_default).or(long_name),
            has_own_demands: !pod.demands.requests.is_empty(),
            crosses_namespaces: pod.placement.terms().any(names_namespaces),
        }
    }

    pub fn request(&self, resource: &str) -> u64 {
        self.total.requests.get(resource).copied().unwrap_or(0)
    }

    /// Returns what one pod takes of an entry of a quota, or `None` if it has to say that and does not.
    pub fn charge(&self, entry: &str) -> Option<u64> {
        let (resource, part): (_, fn(&Demands) -> &Resources) = match entry.split_once('.') {
            Some(("limits", resource)) => (resource, |it| &it.limits),
            Some(("requests", resource)) => (resource, |it| &it.requests),
            _ => (if entry == "count/pods" { "pods" } else { entry }, |it| &it.requests),
        };
        let is_said = |container: &Container| part(&container.demands).contains_key(resource);
        let must_be_said = matches!(resource, "cpu" | "memory") && !self.has_own_demands;
        (!must_be_said || self.containers.iter().all(is_said))
            .then(|| part(&self.total).get(resource).copied().unwrap_or(0))
    }

    pub fn is_in_scope(&self, quota: &Quota, priority_class: Option<&str>) -> bool {
        let is_best_effort = self.request("cpu") == 0 && self.request("memory") == 0;
        quota.scopes.matches(|scope| match scope {
            "BestEffort" => is_best_effort.then_some(""),
            "NotBestEffort" => (!is_best_effort).then_some(""),
            "CrossNamespacePodAffinity" => self.crosses_namespaces.then_some(""),
            "NotTerminating" => Some(""),
            "PriorityClass" => priority_class,
            _ => None,
        })
    }
}
