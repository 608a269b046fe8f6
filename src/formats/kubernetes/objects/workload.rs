//! The objects that keep pods running, with the defaults of their API versions.

use super::Header;
use super::field::{Amount, Field};
use super::pod::Pod;
use super::selector::Selector;
use crate::formats::yaml::Read;
use crate::source::Span;

/// How many pods a rolling update may add, and how many it may lack.
#[derive(Clone, Copy)]
pub struct Pace {
    pub surge: Amount,
    pub unavailable: Amount,
}

#[derive(Clone, Copy)]
pub enum Controller {
    /// It has no pace if its strategy is `Recreate`.
    Deployment(Option<Pace>),
    StatefulSet {
        is_ordered: bool,
        is_on_delete: bool,
        partition: u64,
    },
    DaemonSet {
        pace: Pace,
        is_on_delete: bool,
    },
    ReplicaSet,
    /// A Pod that has none.
    Bare,
}

pub struct Workload {
    pub header: Header,
    pub controller: Controller,
    /// The field as it is written.
    pub replicas: Option<u64>,
    pub selector: Selector,
    pub is_paused: bool,
    pub pod: Pod,
}

impl Pace {
    fn read(field: Field, default: Pace) -> Read<Self> {
        let field = field.with_only("maxSurge maxUnavailable")?;
        let surge = field.at("maxSurge")?.amount()?.unwrap_or(default.surge);
        let unavailable = field.at("maxUnavailable")?;
        let pace = Pace { surge, unavailable: unavailable.share()?.unwrap_or(default.unavailable) };
        unavailable
            .demand(!pace.surge.is_zero() || !pace.unavailable.is_zero(), "may not be 0 when `maxSurge` is 0")?;
        Ok(pace)
    }
}

/// Returns the block `rollingUpdate` of a strategy, and whether its type is the `other` one.
fn strategy<'y>(field: Field<'y>, other: &'static str, is_other_by_default: bool) -> Read<(Field<'y>, bool)> {
    let field = field.with_only("type rollingUpdate")?;
    let is_other = field.at("type")?.one_of(&["RollingUpdate", other])?.map_or(is_other_by_default, |it| it == other);
    Ok((field.at("rollingUpdate")?, is_other))
}

impl Controller {
    fn deployment(spec: Field, version: &str) -> Read<Self> {
        let (rolling, recreates) =
            strategy(spec.without_strays("replicas selector template strategy")?.at("strategy")?, "Recreate", false)?;
        rolling.demand(!recreates || !rolling.is_set(), "may not be set under `type: Recreate`")?;
        let default = if version == "extensions/v1beta1" { Amount::Count(1) } else { Amount::Percent(25) };
        let pace = Pace::read(rolling, Pace { surge: default, unavailable: default })?;
        Ok(Controller::Deployment((!recreates).then_some(pace)))
    }

    fn stateful_set(spec: Field, version: &str) -> Read<Self> {
        let spec = spec.without_strays("replicas selector template updateStrategy podManagementPolicy")?;
        let (rolling, is_on_delete) = strategy(spec.at("updateStrategy")?, "OnDelete", version == "apps/v1beta1")?;
        rolling.demand(!is_on_delete || !rolling.is_set(), "may not be set under `type: OnDelete`")?;
        let partition = rolling.with_only("partition maxUnavailable")?.at("partition")?.count(0)?.unwrap_or(0);
        let is_ordered = spec.at("podManagementPolicy")?.one_of(&["OrderedReady", "Parallel"])? != Some("Parallel");
        Ok(Controller::StatefulSet { is_ordered, is_on_delete, partition })
    }

    fn daemon_set(spec: Field, version: &str) -> Read<Self> {
        let field = spec.without_strays("selector template updateStrategy")?.at("updateStrategy")?;
        let (rolling, is_on_delete) = strategy(field, "OnDelete", version == "extensions/v1beta1")?;
        let default = Pace { surge: Amount::Count(0), unavailable: Amount::Count(1) };
        let pace = if is_on_delete { default } else { Pace::read(rolling, default)? };
        rolling.at("maxSurge")?.share()?;
        let is_one_zero = pace.surge.is_zero() || pace.unavailable.is_zero();
        rolling.at("maxSurge")?.demand(is_one_zero, "may not be set unless `maxUnavailable` is 0")?;
        Ok(Controller::DaemonSet { pace, is_on_delete })
    }
}

impl Workload {
    pub fn read(header: Header, object: Field) -> Read<Self> {
        let spec = object.at("spec")?.required()?;
        let controller = match &*header.kind {
            "Deployment" => Controller::deployment(spec, &header.version)?,
            "StatefulSet" => Controller::stateful_set(spec, &header.version)?,
            "DaemonSet" => Controller::daemon_set(spec, &header.version)?,
            "ReplicaSet" => spec.without_strays("replicas selector template").map(|_| Controller::ReplicaSet)?,
            _ => {
                let pod = Pod::read(object)?;
                let selector = Selector::of(pod.labels.clone());
                return Ok(Workload {
                    header,
                    controller: Controller::Bare,
                    replicas: None,
                    selector,
                    is_paused: false,
                    pod,
                });
            }
        };
        let template = spec.at("template")?.required()?.with_only("metadata spec")?;
        let pod = Pod::read(template)?;
        template.at("spec.restartPolicy")?.demand(!pod.runs_to_completion, "has to be `Always`")?;
        let field = spec.at("selector")?;
        let implied = || header.version.ends_with("v1beta1").then(|| Selector::of(pod.labels.clone()));
        let selector = Selector::read(field)?.or_else(implied).unwrap_or_default();
        field.demand(!selector.0.is_empty(), "is missing or empty")?;
        field.demand(selector.selects(&pod.labels), "does not match the labels of the template")?;
        let is_paused = spec.at("paused")?.flag()?;
        Ok(Workload { replicas: spec.at("replicas")?.count(0)?, header, controller, selector, is_paused, pod })
    }

    pub fn is_daemon(&self) -> bool {
        matches!(self.controller, Controller::DaemonSet { .. })
    }

    /// Returns the label that the controller gives each pod for its revision, if it has revisions.
    pub fn revision_label(&self) -> Option<&'static str> {
        match self.controller {
            Controller::Deployment(_) => Some("pod-template-hash"),
            Controller::StatefulSet { .. } | Controller::DaemonSet { .. } => Some("controller-revision-hash"),
            Controller::ReplicaSet | Controller::Bare => None,
        }
    }

    /// Returns the most pods that a rollout of so many replicas has, but for those that are being deleted.
    pub fn with_surge(&self, replicas: u64) -> u64 {
        match self.controller {
            Controller::Deployment(Some(pace)) | Controller::DaemonSet { pace, .. } => {
                replicas + pace.surge.rounded_up(replicas).min(replicas)
            }
            _ => replicas,
        }
    }

    /// Returns the whole path of a field of the pod's `spec`.
    pub fn pod_path(&self, path: &str) -> String {
        format!("{}.{path}", if matches!(self.controller, Controller::Bare) { "spec" } else { "spec.template.spec" })
    }

    /// Returns the place of a field of the pod's `spec`, if it has a value.
    pub fn pod_line(&self, path: &str) -> Option<Span> {
        self.header.find(&self.pod_path(path))
    }
}
