//! A Node object, as `kubectl get nodes -o yaml` prints it.

use super::field::{Field, Labels, Resources};
use crate::formats::yaml::Read;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE_KEYS: [&str; 2] = ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];
/// The start of the keys of the taints that the control plane sets itself.
pub const SYSTEM_TAINTS: &str = "node.kubernetes.io/";

pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: &'static str,
}

pub struct Node {
    pub name: String,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// It is empty if the object gives no size, and the node then has room enough.
    pub allocatable: Resources,
    pub is_ready: bool,
}

impl Taint {
    pub const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

    fn system(reason: &str, effect: &'static str) -> Self {
        Taint { key: format!("{SYSTEM_TAINTS}{reason}"), value: String::new(), effect }
    }

    pub fn cordon() -> Self {
        Taint::system("unschedulable", "NoSchedule")
    }

    pub fn unreachable(effect: &'static str) -> Self {
        Taint::system("unreachable", effect)
    }

    fn read(field: Field) -> Read<Self> {
        let field = field.with_only("key value effect timeAdded")?;
        Ok(Taint {
            key: field.at("key")?.required_word()?.to_owned(),
            value: field.at("value")?.string()?.unwrap_or_default().to_owned(),
            effect: field.at("effect")?.one_of(&Taint::EFFECTS)?.ok_or(field.refusal("need an `effect`"))?,
        })
    }
}

impl Node {
    pub fn read(name: &str, object: Field) -> Read<Self> {
        let spec =
            object.at("spec")?.with_only("taints unschedulable podCIDR podCIDRs providerID configSource externalID")?;
        let mut taints = spec.at("taints")?.each(Taint::read)?;
        taints.extend(spec.at("unschedulable")?.flag()?.then(Taint::cordon));
        let allocatable = object.at("status.allocatable")?;
        let size = if allocatable.is_set() { allocatable } else { object.at("status.capacity")? };
        let says_not_ready = object.at("status.conditions")?.each(|condition| {
            let is_readiness = condition.at("type")?.string()? == Some("Ready");
            Ok(is_readiness && condition.at("status")?.node().and_then(|it| it.as_text()) != Some("True"))
        })?;
        let mut labels = object.at("metadata.labels")?.labels()?;
        // Every kubelet sets this label, so a node that was written by hand would get it too.
        labels.entry(HOSTNAME.into()).or_insert_with(|| name.to_owned());
        let is_ready = !says_not_ready.contains(&true);
        Ok(Node { name: name.to_owned(), labels, taints, allocatable: size.resources()?, is_ready })
    }

    pub fn zone(&self) -> Option<&String> {
        ZONE_KEYS.iter().find_map(|key| self.labels.get(*key))
    }
}
