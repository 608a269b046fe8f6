//! The objects that govern workloads: budgets, autoscalers, quotas, limit ranges and priority classes.

use super::Header;
use super::field::{Amount, Field, Resources};
use super::quantity;
use super::selector::Selector;
use super::workload::Workload;
use crate::formats::yaml::Read;
use crate::source::Span;

const SCOPES: [&str; 7] = [
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];

pub struct Budget {
    pub header: Header,
    pub selector: Option<Selector>,
    pub min_available: Option<Amount>,
    pub max_unavailable: Option<Amount>,
    pub always_allows_unready: bool,
}

/// A metric of an autoscaler, as far as the manifests can keep it from being worked out.
pub enum Metric {
    /// A share of the requests for a resource, of all containers or of the one that is named.
    Utilization { resource: String, container: Option<String> },
    /// An amount of a resource, which needs no request.
    Usage,
    /// One that comes from an adapter.
    Custom,
}

pub struct Autoscaler {
    pub header: Header,
    pub target_kind: String,
    pub target_name: String,
    pub min_replicas: u64,
    pub max_replicas: u64,
    pub metrics: Vec<Metric>,
    /// Where its `behavior` forbids it to scale up, if it does.
    pub ban_on_growth: Option<Span>,
}

pub struct Quota {
    pub header: Header,
    pub hard: Resources,
    /// It selects pods as if each scope that they are in were a label.
    pub scopes: Selector,
}

/// One item of a LimitRange.
pub struct Limits {
    pub is_for_pods: bool,
    pub min: Resources,
    pub max: Resources,
    /// The most that a limit may be of its request, in thousandths.
    pub max_ratios: Resources,
    pub default_limits: Resources,
    pub default_requests: Resources,
}

pub struct LimitRange {
    pub header: Header,
    pub items: Vec<Limits>,
}

pub struct PriorityClass {
    pub header: Header,
    pub value: i64,
    pub is_default: bool,
    pub preempts: bool,
}

impl Budget {
    pub fn read(header: Header, object: Field) -> Read<Self> {
        let spec = object.at("spec")?.with_only("minAvailable maxUnavailable selector unhealthyPodEvictionPolicy")?;
        let min_available = spec.at("minAvailable")?.share()?;
        let max_unavailable = spec.at("maxUnavailable")?.share()?;
        let has_both = min_available.is_some() && max_unavailable.is_some();
        spec.at("maxUnavailable")?.demand(!has_both, "may not be set together with `minAvailable`")?;
        // An empty selector selects the whole namespace, but in the old version nothing.
        let selects_some = |selector: &Selector| header.version == "policy/v1" || !selector.0.is_empty();
        let selector = Selector::read(spec.at("selector")?)?.filter(selects_some);
        let policy = spec.at("unhealthyPodEvictionPolicy")?.one_of(&["IfHealthyBudget", "AlwaysAllow"])?;
        let always_allows_unready = policy == Some("AlwaysAllow");
        Ok(Budget { header, selector, min_available, max_unavailable, always_allows_unready })
    }

    /// Whether it would select the workload's pods if they were in its namespace.
    pub fn matches(&self, workload: &Workload) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.selects(&workload.pod.labels))
    }

    pub fn selects(&self, workload: &Workload) -> bool {
        self.header.namespace == workload.header.namespace && self.matches(workload)
    }
}

impl Metric {
    fn read(field: Field) -> Read<Self> {
        let kinds = ["Resource", "ContainerResource", "Pods", "Object", "External"];
        let source = match field.at("type")?.required()?.one_of(&kinds)? {
            Some("Resource") => field.at("resource")?.required()?,
            Some("ContainerResource") => field.at("containerResource")?.required()?,
            _ => return Ok(Metric::Custom),
        };
        if !source.at("target.averageUtilization")?.is_set() && !source.at("targetAverageUtilization")?.is_set() {
            return Ok(Metric::Usage);
        }
        let container = source.at("container")?.word()?.map(str::to_owned);
        Ok(Metric::Utilization { resource: source.at("name")?.required_word()?.to_owned(), container })
    }
}

impl Autoscaler {
    pub fn read(header: Header, object: Field) -> Read<Self> {
        let keys = match &*header.version {
            "autoscaling/v1" => "scaleTargetRef minReplicas maxReplicas targetCPUUtilizationPercentage",
            _ => "scaleTargetRef minReplicas maxReplicas metrics behavior",
        };
        let spec = object.at("spec")?.required()?.with_only(keys)?;
        let target_kind = spec.at("scaleTargetRef.kind")?.required_word()?.to_owned();
        let target_name = spec.at("scaleTargetRef.name")?.required_word()?.to_owned();
        let min_replicas = spec.at("minReplicas")?.count(1)?.unwrap_or(1);
        let max_replicas = spec.at("maxReplicas")?.required()?.count(min_replicas)?.unwrap_or(min_replicas);
        let mut metrics = spec.at("metrics")?.each(Metric::read)?;
        if metrics.is_empty() {
            metrics.push(Metric::Utilization { resource: "cpu".into(), container: None });
        }
        let policy = spec.at("behavior.scaleUp.selectPolicy")?;
        let ban_on_growth = (policy.word()? == Some("Disabled")).then_some(policy.span);
        Ok(Autoscaler { header, ban_on_growth, target_kind, target_name, min_replicas, max_replicas, metrics })
    }

    /// Whether it would scale the workload if that were in its namespace.
    pub fn names(&self, workload: &Workload) -> bool {
        let has_replicas = !workload.is_daemon() && workload.header.kind != "Pod";
        has_replicas && self.target_kind == workload.header.kind && self.target_name == workload.header.name
    }

    pub fn scales(&self, workload: &Workload) -> bool {
        self.header.namespace == workload.header.namespace && self.names(workload)
    }
}

impl Quota {
    pub fn read(header: Header, object: Field) -> Read<Self> {
        let spec = object.at("spec")?.with_only("hard scopes scopeSelector")?;
        let mut scopes = Selector::default();
        for name in spec.at("scopes")?.each(|scope| scope.one_of(&SCOPES))?.into_iter().flatten() {
            scopes.require(name, "Exists", Vec::new());
        }
        spec.at("scopeSelector.matchExpressions")?.each(|scope| {
            let name = scope.at("scopeName")?.required()?.one_of(&SCOPES)?.unwrap_or_default();
            let operator = scope.at("operator")?.one_of(&["In", "NotIn", "Exists", "DoesNotExist"])?;
            scopes.require(name, operator.unwrap_or("Exists"), scope.at("values")?.strings()?);
            Ok(())
        })?;
        Ok(Quota { hard: spec.at("hard")?.resources()?, header, scopes })
    }
}

impl Limits {
    fn read(field: Field) -> Read<Option<Self>> {
        let field = field.with_only("type min max default defaultRequest maxLimitRequestRatio")?;
        let kind = field.at("type")?.required_word()?;
        let min = field.at("min")?.resources()?;
        let max = field.at("max")?.resources()?;
        let max_ratios = field.at("maxLimitRequestRatio")?.quantities(|_, text| quantity::parse("cpu", text))?;
        // Each default falls back on the one before it.
        let default_limits: Resources = max.clone().into_iter().chain(field.at("default")?.resources()?).collect();
        let fallbacks = min.clone().into_iter().chain(default_limits.clone());
        let default_requests = fallbacks.chain(field.at("defaultRequest")?.resources()?).collect();
        let limits = Limits { is_for_pods: kind == "Pod", min, max, max_ratios, default_limits, default_requests };
        Ok(matches!(kind, "Pod" | "Container").then_some(limits))
    }
}

impl LimitRange {
    pub fn read(header: Header, object: Field) -> Read<Self> {
        let items = object.at("spec")?.with_only("limits")?.at("limits")?.each(Limits::read)?;
        Ok(LimitRange { header, items: items.into_iter().flatten().collect() })
    }
}

impl PriorityClass {
    pub fn read(header: Header, object: Field) -> Read<Self> {
        let object = object.with_only("apiVersion kind metadata value globalDefault description preemptionPolicy")?;
        Ok(PriorityClass {
            header,
            value: object.at("value")?.integer()?.unwrap_or(0),
            is_default: object.at("globalDefault")?.flag()?,
            preempts: object.at("preemptionPolicy")?.one_of(&["PreemptLowerPriority", "Never"])? != Some("Never"),
        })
    }
}
