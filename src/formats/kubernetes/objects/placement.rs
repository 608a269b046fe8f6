//! The hard rules on where a pod may go. Preferences only choose among the nodes that pass these, and are not read.

use super::field::Field;
use super::node::{HOSTNAME, Node, Taint};
use super::selector::{Requirement, Selector, can_all_be_met};
use crate::formats::yaml::Read;
use crate::source::Span;

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const AFFINITY_KEYS: &str =
    "requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution";
pub const NODE_NAME: &str = "metadata.name";
pub const NAMESPACE_LABEL: &str = "kubernetes.io/metadata.name";

pub struct Toleration {
    /// `None` stands for every key, value or effect.
    key: Option<String>,
    value: Option<String>,
    effect: Option<&'static str>,
    is_for_ever: bool,
}

/// The pods that a term of pod affinity, of anti-affinity or of topology spread is about.
pub struct Term {
    pub span: Span,
    pub topology_key: String,
    pub selector: Option<Selector>,
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
    /// The labels in which a pod has to agree with the term's owner, and those in which it has to differ.
    pub match_keys: Vec<String>,
    pub mismatch_keys: Vec<String>,
}

pub struct Spread {
    pub term: Term,
    /// Its position among all of the pod's constraints, the soft ones too.
    pub position: usize,
    pub max_skew: u64,
    pub min_domains: u64,
    pub honors_node_affinity: bool,
    pub honors_taints: bool,
}

/// The rules on the labels and the name of a node.
#[derive(Default, PartialEq)]
pub struct NodeSelection {
    /// With `nodeName`, the pod skips the scheduler.
    pub name: Option<String>,
    selector: Selector,
    /// If there are any, one of them has to match.
    terms: Vec<Selector>,
}

pub struct Placement {
    pub nodes: NodeSelection,
    pub tolerations: Vec<Toleration>,
    pub affinity: Vec<Term>,
    pub anti_affinity: Vec<Term>,
    pub spreads: Vec<Spread>,
}

impl Toleration {
    fn read(field: Field) -> Read<Self> {
        let field = field.with_only("key operator value effect tolerationSeconds")?;
        let is_any_value = field.at("operator")?.one_of(&["Equal", "Exists"])? == Some("Exists");
        let key = field.at("key")?.word()?.map(str::to_owned);
        let value = field.at("value")?.string()?.unwrap_or_default();
        field.demand(key.is_some() || is_any_value, "need `operator: Exists` where they have no key")?;
        field.demand(value.is_empty() || !is_any_value, "may have no value under `operator: Exists`")?;
        Ok(Toleration {
            key,
            value: (!is_any_value).then(|| value.to_owned()),
            effect: field.at("effect")?.one_of(&Taint::EFFECTS)?,
            is_for_ever: !field.at("tolerationSeconds")?.is_set(),
        })
    }

    fn covers(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

impl Term {
    fn read(field: Field) -> Read<Self> {
        Ok(Term {
            span: field.span,
            topology_key: field.at("topologyKey")?.required_word()?.to_owned(),
            selector: Selector::read(field.at("labelSelector")?)?,
            namespaces: field.at("namespaces")?.strings()?,
            namespace_selector: Selector::read(field.at("namespaceSelector")?)?,
            match_keys: field.at("matchLabelKeys")?.strings()?,
            mismatch_keys: field.at("mismatchLabelKeys")?.strings()?,
        })
    }

    /// Whether it selects namespaces by labels other than their names.
    pub fn has_unknown_namespaces(&self) -> bool {
        self.namespace_selector.iter().flat_map(Selector::keys).any(|key| key != NAMESPACE_LABEL)
    }

    fn read_required(affinity: Field) -> Read<Vec<Self>> {
        let keys = "topologyKey labelSelector namespaces namespaceSelector matchLabelKeys mismatchLabelKeys";
        affinity.with_only(AFFINITY_KEYS)?.at(REQUIRED)?.each(|term| Term::read(term.with_only(keys)?))
    }
}

impl Spread {
    fn read_hard(constraints: Field) -> Read<Vec<Self>> {
        let keys = "maxSkew topologyKey whenUnsatisfiable labelSelector minDomains nodeAffinityPolicy nodeTaintsPolicy \
            matchLabelKeys";
        let mut seen = Vec::new();
        let all = constraints.each(|field| {
            let field = field.with_only(keys)?;
            let action = field.at("whenUnsatisfiable")?.required()?.one_of(&["DoNotSchedule", "ScheduleAnyway"])?;
            let policy = |key| field.at(key)?.one_of(&["Honor", "Ignore"]);
            let mut term = Term::read(field)?;
            // Unlike any other, an empty selector of a spread counts no pod.
            term.selector = term.selector.filter(|selector| !selector.0.is_empty() || !term.match_keys.is_empty());
            let spread = Spread {
                term,
                position: seen.len(),
                max_skew: field.at("maxSkew")?.required()?.count(1)?.unwrap_or(1),
                min_domains: field.at("minDomains")?.count(1)?.unwrap_or(1),
                honors_node_affinity: policy("nodeAffinityPolicy")? != Some("Ignore"),
                honors_taints: policy("nodeTaintsPolicy")? == Some("Honor"),
            };
            let identity = (spread.term.topology_key.clone(), action);
            field.demand(!seen.contains(&identity), "may not repeat a `topologyKey` with one `whenUnsatisfiable`")?;
            seen.push(identity);
            let is_hard = action == Some("DoNotSchedule");
            field.demand(
                is_hard || !field.at("minDomains")?.is_set(),
                "may have `minDomains` only with `DoNotSchedule`",
            )?;
            Ok(is_hard.then_some(spread))
        })?;
        Ok(all.into_iter().flatten().collect())
    }
}

impl NodeSelection {
    fn read(spec: Field, affinity: Field) -> Read<Self> {
        let required = affinity.with_only(AFFINITY_KEYS)?.at(REQUIRED)?.with_only("nodeSelectorTerms")?;
        let terms = required.at("nodeSelectorTerms")?.each(Selector::read_node_term)?;
        required.demand(!required.is_set() || !terms.is_empty(), "needs at least one of `nodeSelectorTerms`")?;
        let name = spec.at("nodeName")?.word()?.map(str::to_owned);
        Ok(NodeSelection { name, selector: Selector::of(spec.at("nodeSelector")?.labels()?), terms })
    }

    pub fn is_empty(&self) -> bool {
        *self == NodeSelection::default()
    }

    pub fn matches(&self, node: &Node) -> bool {
        let label = |key: &str| if key == NODE_NAME { Some(&*node.name) } else { node.labels.get(key).map(|it| &**it) };
        // A term with no requirement matches no node.
        let is_met = |term: &Selector| !term.0.is_empty() && term.matches(label);
        self.name.as_ref().is_none_or(|name| *name == node.name)
            && self.selector.matches(label)
            && (self.terms.is_empty() || self.terms.iter().any(is_met))
    }

    /// Lists the conjunctions of requirements, of which a node has to meet one.
    fn alternatives(&self) -> Vec<Vec<&Requirement>> {
        match self.terms.is_empty() {
            true => vec![self.selector.0.iter().collect()],
            false => self
                .terms
                .iter()
                .filter(|term| !term.0.is_empty())
                .map(|term| self.selector.0.iter().chain(&term.0).collect())
                .collect(),
        }
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        [&self.selector].into_iter().chain(&self.terms).flat_map(|selector| &selector.0)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.requirements().map(|requirement| requirement.key.as_str())
    }

    /// Whether a node with these labels can match, if its other labels are as it takes.
    pub fn can_match(&self, known: &[Requirement]) -> bool {
        self.alternatives().into_iter().any(|own| can_all_be_met(&Vec::from_iter(own.into_iter().chain(known))))
    }

    /// Whether some node can match both.
    pub fn overlaps(&self, other: &NodeSelection) -> bool {
        let fits_with =
            |own: &Vec<&Requirement>| other.alternatives().iter().any(|its| can_all_be_met(&[&own[..], its].concat()));
        self.is_empty() || other.is_empty() || self == other || self.alternatives().iter().any(fits_with)
    }

    /// Returns the names of the only nodes that can match, if the rules name any.
    pub fn hosts(&self) -> Option<Vec<&String>> {
        fn named(selector: &Selector) -> Option<Vec<&String>> {
            let names_hosts = |key: &str| key == HOSTNAME || key == NODE_NAME;
            selector
                .0
                .iter()
                .find(|it| it.operator == "In" && names_hosts(&it.key))
                .map(|it| it.values.iter().collect())
        }
        let by_terms = || self.terms.iter().map(named).collect::<Option<Vec<_>>>().map(|names| names.concat());
        let by_name = self.name.as_ref().map(|name| vec![name]);
        by_name.or_else(|| named(&self.selector)).or_else(by_terms).filter(|names| !names.is_empty())
    }
}

impl Placement {
    pub fn read(spec: Field) -> Read<Self> {
        let affinity = spec.at("affinity")?.with_only("nodeAffinity podAffinity podAntiAffinity")?;
        Ok(Placement {
            nodes: NodeSelection::read(spec, affinity.at("nodeAffinity")?)?,
            tolerations: spec.at("tolerations")?.each(Toleration::read)?,
            affinity: Term::read_required(affinity.at("podAffinity")?)?,
            anti_affinity: Term::read_required(affinity.at("podAntiAffinity")?)?,
            spreads: Spread::read_hard(spec.at("topologySpreadConstraints")?)?,
        })
    }

    /// Whether the scheduler lets the pod onto a node with this taint.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        taint.effect == "PreferNoSchedule" || self.tolerations.iter().any(|toleration| toleration.covers(taint))
    }

    /// Whether the pod may stay on a node with this taint. The first toleration that covers it counts.
    pub fn outlasts(&self, taint: &Taint) -> bool {
        let first = self.tolerations.iter().find(|toleration| toleration.covers(taint));
        taint.effect != "NoExecute" || first.is_some_and(|toleration| toleration.is_for_ever)
    }

    /// Iterates over the terms of all three kinds.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.affinity.iter().chain(&self.anti_affinity).chain(self.spreads.iter().map(|spread| &spread.term))
    }
}
