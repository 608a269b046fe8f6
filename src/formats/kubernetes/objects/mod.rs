//! Reads the documents of manifests into objects, and refuses what the API server would.

mod field;
pub mod node;
pub mod placement;
pub mod pod;
pub mod policies;
pub mod quantity;
mod selector;
pub mod workload;

use std::rc::Rc;

use self::field::Field;
pub use self::field::{Amount, Labels, Resources};
use self::node::Node;
use self::policies::{Autoscaler, Budget, LimitRange, PriorityClass, Quota};
pub use self::selector::{Requirement, Selector};
use self::workload::Workload;
use crate::formats::yaml::{self, Read, Yaml, malformed};
use crate::source::Span;

pub const DEFAULT_NAMESPACE: &str = "default";
const MAX_NAME_BYTES: usize = 253;
const APPS: &str = "apps/v1 apps/v1beta2 apps/v1beta1 extensions/v1beta1";
const WORKLOAD_KINDS: [&str; 5] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod"];
/// The kinds that are read, each with its API versions, the current one first.
const KINDS: [(&str, &str); 12] = [
    ("Deployment", APPS),
    ("StatefulSet", APPS),
    ("DaemonSet", APPS),
    ("ReplicaSet", APPS),
    ("Pod", "v1"),
    ("PodDisruptionBudget", "policy/v1 policy/v1beta1"),
    ("HorizontalPodAutoscaler", "autoscaling/v2 autoscaling/v1 autoscaling/v2beta2 autoscaling/v2beta1"),
    ("ResourceQuota", "v1"),
    ("LimitRange", "v1"),
    ("PriorityClass", "scheduling.k8s.io/v1 scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1alpha1"),
    ("Node", "v1"),
    ("PersistentVolumeClaim", "v1"),
];
const UNREAD_WORKLOAD_KINDS: [&str; 3] = ["Job", "CronJob", "ReplicationController"];
const POD_LABEL_PATHS: [&str; 2] = ["spec.template.metadata.labels", "spec.jobTemplate.spec.template.metadata.labels"];
/// Where the resources of operators name the workload that they act on.
const TARGET_PATHS: [&str; 4] = ["spec.scaleTargetRef", "spec.targetRef", "spec.workloadRef", "spec.target"];

/// What every object has.
#[derive(Clone)]
pub struct Header {
    pub kind: String,
    pub version: String,
    pub name: String,
    /// It is empty for the kinds that have none.
    pub namespace: String,
    pub names_its_namespace: bool,
    pub span: Span,
    pub yaml: Yaml,
}

pub struct VolumeClaim {
    pub header: Header,
    pub is_for_one_node: bool,
}

/// An object of a kind that is not modelled, and that may run pods or act on a workload.
pub struct Unread {
    pub header: Header,
    /// The labels of the pods that it may run, as far as they are written.
    pub pod_labels: Option<Labels>,
    /// The name of the workload that it acts on.
    pub target: Option<String>,
}

/// The objects of some files, by kind.
#[derive(Clone, Default)]
pub struct Objects {
    pub workloads: Vec<Rc<Workload>>,
    pub budgets: Vec<Rc<Budget>>,
    pub autoscalers: Vec<Rc<Autoscaler>>,
    pub quotas: Vec<Rc<Quota>>,
    pub limit_ranges: Vec<Rc<LimitRange>>,
    pub priority_classes: Vec<Rc<PriorityClass>>,
    pub nodes: Vec<Rc<Node>>,
    pub volume_claims: Vec<Rc<VolumeClaim>>,
    pub namespaces: Vec<Header>,
    pub unread: Vec<Rc<Unread>>,
}

/// Whether the API group is one of Kubernetes' own, and not that of an operator.
fn is_built_in(version: &str) -> bool {
    let group = version.rsplit_once('/').map_or("", |(group, _)| group);
    !group.contains('.') || (group.ends_with(".k8s.io") && group != "autoscaling.k8s.io")
}

/// Returns the objects of some documents, with those of each `List` or array in its place.
pub fn flattened(documents: &[Yaml]) -> Vec<Yaml> {
    let objects = |document: &Yaml| {
        let listed_kind = document.get("kind").and_then(|kind| kind.as_text()?.strip_suffix("List"));
        match (document.as_list(), listed_kind.filter(|_| document.entry("items").is_some())) {
            (Some(items), _) => flattened(items),
            (_, Some(kind)) => {
                flattened(&Vec::from_iter(document.items_at("items").iter().map(|it| typed(it, kind, document))))
            }
            _ if document.is_null() || (document.is_map() && document.keys().next().is_none()) => Vec::new(),
            _ => vec![document.clone()],
        }
    };
    documents.iter().flat_map(objects).collect()
}

/// Gives an item the kind and the version of its list, which the API server leaves out in a `DeploymentList`.
fn typed(item: &Yaml, kind: &str, list: &Yaml) -> Yaml {
    if kind.is_empty() || !item.is_map() || item.entry("kind").is_some() {
        return item.clone();
    }
    let with_kind =
        yaml::edited(item, &["kind".into()], yaml::parse(item.span.file, kind).ok().and_then(|mut it| it.pop()));
    yaml::edited(&with_kind, &["apiVersion".into()], list.get("apiVersion").cloned())
}

impl Header {
    pub fn read(yaml: &Yaml) -> Read<Self> {
        let object = Field::of(yaml);
        // Where a `---` is missing, the keys of the second object would silently replace those of the first.
        yaml.entries("each document")?;
        yaml.refuse_misspelt(&["apiVersion", "kind", "metadata", "spec"])?;
        let kind = object.at("kind")?.required_word()?;
        let version = object.at("apiVersion")?.required_word()?;
        let name = object.at("metadata.name")?.word()?.or(object.at("metadata.generateName")?.word()?);
        let namespace = object.at("metadata.namespace")?.word()?;
        let is_namespaced = !matches!(kind, "Node" | "PriorityClass");
        Ok(Header {
            kind: kind.to_owned(),
            version: version.to_owned(),
            name: name.unwrap_or_default().to_owned(),
            namespace: if is_namespaced { namespace.unwrap_or(DEFAULT_NAMESPACE) } else { "" }.to_owned(),
            names_its_namespace: namespace.is_some(),
            span: object.at("kind")?.span,
            yaml: yaml.clone(),
        })
    }

    /// Returns the name by which reports know it, such as `Deployment/web`.
    pub fn title(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    /// Returns what tells it from all other objects of one cluster.
    pub fn identity(&self) -> String {
        format!("{}/{}", self.namespace, self.title())
    }

    /// Returns the same in parts.
    pub fn key(&self) -> [&str; 3] {
        [&self.namespace, &self.kind, &self.name]
    }

    /// Whether it is of a kind that is modelled. Only those can be variants of each other.
    pub fn is_modelled(&self) -> bool {
        is_built_in(&self.version) && KINDS.iter().any(|(kind, _)| *kind == self.kind)
    }

    pub fn is_workload(&self) -> bool {
        self.is_modelled() && WORKLOAD_KINDS.contains(&&*self.kind)
    }

    /// Returns the place of a field, or else of the nearest one around it.
    pub fn line_of(&self, path: &str) -> Span {
        Field::of(&self.yaml).at(path).map_or(self.span, |field| field.span)
    }

    /// Returns the place of a field that has a value. An empty list, map or string counts as none.
    pub fn find(&self, path: &str) -> Option<Span> {
        let field = Field::of(&self.yaml).at(path).ok()?;
        let node = field.node()?;
        let has_parts = node.keys().next().is_some() || node.as_list().is_some_and(|items| !items.is_empty());
        (has_parts || node.as_text().is_some_and(|text| !text.is_empty())).then_some(field.span)
    }

    /// Returns a field's text as it is written.
    pub fn text_at(&self, path: &str) -> Option<&str> {
        path.split('.').try_fold(&self.yaml, |node, key| node.get(key))?.as_text()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.yaml.get("metadata")?.get("labels")?.get(key)?.as_text()
    }

    /// Whether Helm makes it only for a test, or around an install.
    pub fn is_hook(&self) -> bool {
        let annotations = self.yaml.get("metadata").and_then(|metadata| metadata.get("annotations"));
        annotations.is_some_and(|annotations| annotations.get("helm.sh/hook").is_some())
    }

    /// Whether something else makes it and stands for it: its controller, or Helm.
    fn is_derived(&self) -> bool {
        match &*self.kind {
            "Pod" => self.is_hook() || self.find("metadata.ownerReferences").is_some(),
            "ReplicaSet" => self.find("metadata.ownerReferences").is_some(),
            _ => false,
        }
    }

    fn check(&self) -> Read<()> {
        let object = Field::of(&self.yaml);
        let versions = KINDS.iter().find(|(kind, _)| *kind == self.kind).map_or("", |(_, versions)| versions);
        if !versions.split(' ').any(|version| version == self.version) {
            let current = versions.split(' ').next().unwrap_or_default();
            return Err(object.at("apiVersion")?.refusal(format_args!("of a {} is `{current}`", self.kind)));
        }
        let is_edge = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
        let is_valid = self.name.len() <= MAX_NAME_BYTES
            && self.name.starts_with(is_edge)
            && self.name.chars().all(|letter| is_edge(letter) || "-.".contains(letter));
        let name = object.at("metadata")?.without_strays("labels")?.at("name")?;
        name.demand(!self.name.is_empty(), "is missing")?;
        name.demand(is_valid, "may have only small letters, digits, `-` and `.`")?;
        object.without_strays("spec")?.at("metadata.labels")?.labels().map(drop)
    }
}

impl Objects {
    /// Reads an object. One that has no bearing on any claim is passed over.
    pub fn add(&mut self, header: Header) -> Read<()> {
        if !header.is_modelled() {
            return self.add_unread(header);
        }
        if header.is_derived() {
            return Ok(());
        }
        header.check()?;
        let yaml = header.yaml.clone();
        let object = Field::of(&yaml);
        match &*header.kind {
            "PodDisruptionBudget" => self.budgets.push(Budget::read(header, object)?.into()),
            "HorizontalPodAutoscaler" => self.autoscalers.push(Autoscaler::read(header, object)?.into()),
            "ResourceQuota" => self.quotas.push(Quota::read(header, object)?.into()),
            "LimitRange" => self.limit_ranges.push(LimitRange::read(header, object)?.into()),
            "PriorityClass" => self.priority_classes.push(PriorityClass::read(header, object)?.into()),
            "Node" => self.nodes.push(Node::read(&header.name, object)?.into()),
            "PersistentVolumeClaim" => {
                let is_for_one_node =
                    object.at("spec.accessModes")?.strings()?.iter().all(|mode| !mode.ends_with("Many"));
                self.volume_claims.push(VolumeClaim { header, is_for_one_node }.into());
            }
            _ => match Workload::read(header, object)? {
                Workload { header, pod, .. } if pod.runs_to_completion => {
                    self.unread.push(Unread { header, pod_labels: Some(pod.labels), target: None }.into())
                }
                workload => self.workloads.push(workload.into()),
            },
        }
        Ok(())
    }

    fn add_unread(&mut self, header: Header) -> Read<()> {
        let is_operators = !is_built_in(&header.version);
        if !is_operators && let Some((meant, _)) = KINDS.iter().find(|(kind, _)| yaml::is_near_miss(&header.kind, kind))
        {
            return Err(malformed(header.span, format!("there is no kind `{}`", header.kind))
                .help(format!("did you mean `{meant}`?")));
        }
        let target = TARGET_PATHS.iter().find_map(|path| header.text_at(&format!("{path}.name"))).map(str::to_owned);
        let has_pods = ["spec.replicas", "spec.template", "spec.image", "spec.instances", "spec.containers"];
        let may_run_pods = UNREAD_WORKLOAD_KINDS.contains(&&*header.kind)
            || (is_operators && has_pods.iter().any(|path| header.find(path).is_some()));
        let labels_at = |path| Field::of(&header.yaml).at(path).and_then(Field::labels).unwrap_or_default();
        let pod_labels = may_run_pods.then(|| POD_LABEL_PATHS.into_iter().flat_map(labels_at).collect());
        if may_run_pods || is_operators {
            self.unread.push(Unread { header, pod_labels, target }.into());
        } else if header.kind == "Namespace" {
            self.namespaces.push(header);
        }
        Ok(())
    }

    /// Iterates over the headers of the workloads, and of the policies on them.
    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        (self.workloads.iter().map(|it| &it.header))
            .chain(self.budgets.iter().map(|it| &it.header))
            .chain(self.autoscalers.iter().map(|it| &it.header))
            .chain(self.quotas.iter().map(|it| &it.header))
            .chain(self.limit_ranges.iter().map(|it| &it.header))
            .chain(self.priority_classes.iter().map(|it| &it.header))
    }

    /// Adds the objects of another file.
    pub fn extend(&mut self, other: &Objects) {
        let Objects {
            workloads,
            budgets,
            autoscalers,
            quotas,
            limit_ranges,
            priority_classes,
            nodes,
            volume_claims,
            namespaces,
            unread,
        } = other;
        self.workloads.extend_from_slice(workloads);
        self.budgets.extend_from_slice(budgets);
        self.autoscalers.extend_from_slice(autoscalers);
        self.quotas.extend_from_slice(quotas);
        self.limit_ranges.extend_from_slice(limit_ranges);
        self.priority_classes.extend_from_slice(priority_classes);
        self.nodes.extend_from_slice(nodes);
        self.volume_claims.extend_from_slice(volume_claims);
        self.namespaces.extend_from_slice(namespaces);
        self.unread.extend_from_slice(unread);
    }

    /// Takes out the object that was read from this document.
    pub fn remove(&mut self, yaml: &Yaml) {
        let is_other = |header: &Header| !Rc::ptr_eq(&header.yaml, yaml);
        self.workloads.retain(|it| is_other(&it.header));
        self.budgets.retain(|it| is_other(&it.header));
        self.autoscalers.retain(|it| is_other(&it.header));
        self.quotas.retain(|it| is_other(&it.header));
    }
}
