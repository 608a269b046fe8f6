//! Translates a template into a topology: gives each node a management protocol, and binds each requirement to a
//! capability.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::interfaces::Interfaces;
use super::lifecycles::{self, ALIVE, HOST, NeededFrom};
use super::normative::Version;
use crate::catalog::typing;
use crate::catalog::{Amount, Assignment, Kind, Lineage, NodeTemplate, Target, Template, Type, TypeName, Types};
use crate::protocol::Protocol;
use crate::protocol::topology::{Binding, Node, Topology, listed};
use crate::source::Span;

/// The capability that every node has, which is the target of a requirement that names no other.
const FEATURE: &str = "feature";
/// The requirement that every node has.
const DEPENDENCY: &str = "dependency";

/// A requirement of one node, with its names not yet resolved to indices.
struct Need {
    requirement: String,
    needed_from: NeededFrom,
    /// An ancestor of the relationship that no file defines, and that might order the two nodes more strictly.
    undefined: Option<TypeName>,
    /// The providing node and its capability, or `None` if the requirement is unbound.
    target: Option<(usize, String)>,
    span: Span,
}

fn declared_protocol(lineage: &Lineage) -> Option<Arc<Protocol>> {
    lineage.types.iter().find_map(|known| known.protocol.clone())
}

/// Works out what an assignment means for the lifecycle, by the specification's default workflows: the source of a
/// `DependsOn` or a `ConnectsTo` is created only after its target has started (Simple Profile 1.3, "Declarative
/// workflows"). Alien4Cloud's own workflows create it earlier.
fn need(
    types: &Types,
    template: &Template,
    node: &NodeTemplate,
    assignment: &Assignment,
    version: Option<Version>,
) -> Need {
    let link = typing::link(types, template, node, assignment);
    let requirement = assignment.requirement.as_deref();
    let relationship = link.relationship.as_ref().map(|name| types.lineage(Kind::Relationship, name));
    let is_a = |name: &str| relationship.as_ref().is_some_and(|lineage| lineage.has_named(name));
    // The definition of `dependency` is not found where the node's type is unknown.
    let depends = is_a("DependsOn") || (relationship.is_none() && requirement == Some(DEPENDENCY));
    let connects = is_a("ConnectsTo");
    let needed_from = match version {
        _ if link.is_hosting => NeededFrom::Host,
        Some(Version::Alien) if depends => NeededFrom::Configure,
        Some(Version::Alien) => NeededFrom::Start,
        _ if depends || connects => NeededFrom::Create,
        _ => NeededFrom::Start,
    };
    let target = match assignment.target {
        Target::Node(provider) if assignment.count != Amount::Number(0) => {
            Some((provider, link.capability.unwrap_or(FEATURE.into())))
        }
        _ => None,
    };
    let is_unordered = target.is_some() && needed_from == NeededFrom::Start && !connects;
    Need {
        requirement: requirement.unwrap_or(if link.is_hosting { HOST } else { DEPENDENCY }).to_owned(),
        needed_from,
        undefined: relationship.and_then(|lineage| lineage.missing).filter(|_| is_unordered),
        target,
        span: assignment.span,
    }
}

/// Returns the need for a requirement that the node's type defines and the template leaves to the orchestrator.
fn open_need(types: &Types, node: &NodeTemplate, requirement: String, version: Option<Version>) -> Need {
    let assignment = Assignment::new(Some(requirement), node.span, Target::Open(None));
    need(types, &Template::default(), node, &assignment, version)
}

/// Builds a protocol for each node type that the files define, with all the type's requirements and capabilities.
pub fn protocols(types: &Types, version: Option<Version>) -> Vec<Arc<Protocol>> {
    let of_type = |name: &str, shown: &str| {
        let node = NodeTemplate::new(String::new(), Span::default(), TypeName::plain(name));
        let lineage = types.lineage(Kind::Node, &node.of_type);
        let standard = || {
            let needs = lineage.requirements().into_iter().map(|known| open_need(types, &node, known.name, version));
            let requirements: Vec<_> = needs.map(|need| (need.requirement, need.needed_from)).collect();
            let capabilities: Vec<String> = lineage.capabilities().into_iter().map(|known| known.name).collect();
            lifecycles::standard(shown, &requirements, &capabilities)
        };
        let declared =
            declared_protocol(&lineage).map(|declared| Protocol { name: shown.to_owned(), ..(*declared).clone() });
        Arc::new(declared.or_else(|| lifecycles::tosker(shown, &lineage, |_| true)).unwrap_or_else(standard))
    };
    defined_node_types(types).map(|(defined, _)| of_type(&defined.name, defined.shown())).collect()
}

/// Lists the node types that the files define, each with its place, in the order of [`protocols`].
pub fn defined_node_types(types: &Types) -> impl Iterator<Item = (&Type, Span)> {
    types.all().filter(|(kind, _)| *kind == Kind::Node).filter_map(|(_, defined)| Some((defined, defined.span?)))
}

/// Lists a node's needs: one for each assignment, and an unbound one for each mandatory requirement without any.
fn needs(
    types: &Types,
    template: &Template,
    node: &NodeTemplate,
    is_tosker: bool,
    version: Option<Version>,
) -> Vec<Need> {
    let mut needs = Vec::new();
    for assignment in &node.assignments {
        let need = need(types, template, node, assignment, version);
        if is_tosker && need.requirement == HOST {
            let target = need.target.as_ref().map(|&(provider, _)| (provider, ALIVE.into()));
            needs.push(Need { requirement: ALIVE.into(), target, undefined: None, ..need });
        }
        needs.push(need);
    }
    // A relationship between whole nodes may stand for any requirement.
    let has_names = node.assignments.iter().all(|assignment| assignment.requirement.is_some());
    let definitions = types.lineage(Kind::Node, &node.of_type).requirements();
    for definition in definitions.into_iter().filter(|definition| has_names && definition.bounds.min > 0) {
        if needs.iter().all(|need| need.requirement != definition.name) {
            needs.push(open_need(types, node, definition.name, version));
        }
    }
    needs
}

/// Returns the index of `name`, appending it if it is new.
fn position(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}

/// Builds the topology of a template. `policies` overrides the protocols, by node, and may be empty.
///
/// `version` is `None` for XML. That format keeps implementations apart from types, so none of its operations counts as
/// unimplemented.
pub fn build(
    types: &Types,
    template: &Template,
    policies: &[Option<Arc<Protocol>>],
    version: Option<Version>,
) -> Topology {
    let lineages: Vec<Lineage> = template.nodes.iter().map(|node| types.lineage(Kind::Node, &node.of_type)).collect();
    let policy = |node: usize| policies.get(node).cloned().flatten();
    let is_tosker = |node: usize| policy(node).is_some() || lifecycles::is_tosker(&lineages[node], "Software");
    let needs: Vec<Vec<Need>> = template
        .nodes
        .iter()
        .enumerate()
        .map(|(index, node)| needs(types, template, node, is_tosker(index), version))
        .collect();
    // For each node, collect the capabilities that other nodes are bound to.
    let mut requested = vec![IndexSet::new(); needs.len()];
    needs
        .iter()
        .flatten()
        .flat_map(|need| &need.target)
        .for_each(|(provider, name)| _ = requested[*provider].insert(name.clone()));
    let mut protocols: Vec<Arc<Protocol>> = Vec::new();
    // Most nodes of a large template have one of a few protocols, and share it.
    let mut distinct = hashbrown::HashSet::<Arc<Protocol>>::new();
    let mut unimplemented = Vec::new();
    let mut undefined = IndexSet::new();
    for (index, (node, lineage)) in template.nodes.iter().zip(&lineages).enumerate() {
        let name = node.of_type.to_string();
        let mut requirements = IndexMap::<String, NeededFrom>::new();
        for need in &needs[index] {
            let strictest = requirements.entry(need.requirement.clone()).or_insert(need.needed_from);
            *strictest = need.needed_from.min(*strictest);
        }
        // A policy takes precedence, then the type's protocol, then TosKer's default, and last the Standard lifecycle.
        let declared = policy(index).or(declared_protocol(lineage)).map(Arc::unwrap_or_clone);
        let special = declared.or_else(|| lifecycles::tosker(&name, lineage, |name| requirements.contains_key(name)));
        let is_standard = special.is_none();
        let missing = lineage.missing.iter().chain(needs[index].iter().flat_map(|need| &need.undefined));
        undefined.extend(missing.filter(|_| is_standard).map(TypeName::to_string));
        let mut protocol = special.unwrap_or_else(|| {
            let offered = lineage.capabilities().into_iter().map(|known| known.name);
            lifecycles::standard(
                &name,
                &Vec::from_iter(requirements),
                &Vec::from_iter(offered.chain(requested[index].clone())),
            )
        });
        let interfaces = LazyCell::new(|| Interfaces::of(types, Some(&node.of_type)));
        let implemented = lineage.types.iter().flat_map(|known| &known.implemented).chain(&node.implemented);
        let implemented: Vec<String> = implemented.map(|name| interfaces.canonical(name)).collect();
        let is_unimplemented = |operation: &usize| {
            is_standard && version.is_some() && !implemented.contains(&protocol.operations[*operation])
        };
        unimplemented.push((0..protocol.operations.len()).filter(is_unimplemented).collect::<BTreeSet<_>>());
        // If a declared protocol does not mention `feature`, the node offers it whenever it is up.
        let up = protocol.goals().unwrap_or_default();
        let known = protocol.capabilities.len();
        let undeclared = requested[index]
            .iter()
            .filter(|&name| name == FEATURE && !is_tosker(index) && declared_protocol(lineage).is_some());
        for capability in undeclared
            .map(|name| position(&mut protocol.capabilities, name))
            .filter(|&capability| capability >= known)
            .collect::<Vec<_>>()
        {
            up.iter().for_each(|&state| _ = protocol.states[state].offers.insert(capability));
            let staying = protocol
                .transitions
                .iter_mut()
                .filter(|transition| up.contains(&transition.from) && up.contains(&transition.to));
            staying.for_each(|transition| _ = transition.keeps.insert(capability));
        }
        // Declare the remaining names, so that every binding can be resolved.
        needs[index].iter().for_each(|need| _ = position(&mut protocol.requirements, &need.requirement));
        requested[index].iter().for_each(|name| _ = position(&mut protocol.capabilities, name));
        protocols.push(distinct.get_or_insert(Arc::new(protocol)).clone());
    }
    let binding = |node: usize, need: &Need| {
        let (provider, capability) = need.target.as_ref()?;
        let requirement = protocols[node].requirements.iter().position(|name| *name == need.requirement)?;
        let capability = protocols[*provider].capabilities.iter().position(|name| name == capability)?;
        Some(Binding { requirement, provider: *provider, capability, span: need.span })
    };
    let node = |index: usize| Node {
        name: template.nodes[index].name.clone(),
        span: template.nodes[index].span,
        protocol: protocols[index].clone(),
        bindings: needs[index].iter().filter_map(|need| binding(index, need)).collect(),
        host: needs[index]
            .iter()
            .filter(|need| need.needed_from == NeededFrom::Host)
            .find_map(|need| Some(need.target.as_ref()?.0)),
        unimplemented: std::mem::take(&mut unimplemented[index]),
    };
    Topology {
        name: template.name.clone(),
        span: template.span,
        nodes: (0..protocols.len()).map(node).collect(),
        boundary: template.boundary.clone(),
        assumption: (!undefined.is_empty())
            .then(|| format!("with the default lifecycle for the unknown {}", listed(undefined))),
        ..Topology::default()
    }
}
