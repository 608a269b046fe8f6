//! A template as a topology: each node gets a protocol, and each requirement its capabilities.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::lifecycles::{self, ALIVE, HOST};
use crate::catalog::typing::{self, Link};
use crate::catalog::{Assignment, Kind, Lineage, NodeTemplate, Target, Template, TypeName, Types};
use crate::protocol::Protocol;
use crate::protocol::topology::{Binding, Node, Topology, listed};
use crate::source::Span;

/// What every node offers, where nothing more is known.
const FEATURE: &str = "feature";

/// A requirement in names.
struct Need {
    requirement: String,
    is_hosting: bool,
    /// The provider and its capability; none where it is open.
    target: Option<(usize, String)>,
    span: Span,
}

fn own_protocol(lineage: &Lineage) -> Option<Arc<Protocol>> {
    lineage.types.iter().find_map(|known| known.protocol.clone())
}

fn is_hosting(types: &Types, template: &Template, node: &NodeTemplate, requirement: &str) -> bool {
    let (requirement, target) = (Some(requirement.to_owned()), Target::Open(None));
    let assignment = Assignment { requirement, span: node.span, target, capability: None, relationship: None };
    typing::link(types, template, node, &assignment).is_hosting
}

/// The protocols of the node types that the files define, with all that each type may need and offer.
pub fn protocols(types: &Types) -> Vec<Arc<Protocol>> {
    let of_type = |name: &str, shown: &str| {
        let of_type = TypeName::plain(name);
        let lineage = types.lineage(Kind::Node, &of_type);
        let node = NodeTemplate {
            name: String::new(),
            span: Span::default(),
            of_type,
            assignments: Vec::new(),
            implemented: Vec::new(),
        };
        let standard = || {
            let hosting = |name: String| (is_hosting(types, &Template::default(), &node, &name), name);
            let requirements = lineage
                .requirements()
                .into_iter()
                .map(|known| hosting(known.name))
                .map(|(is_host, name)| (name, is_host));
            let capabilities: Vec<String> = lineage.capabilities().into_iter().map(|known| known.name).collect();
            lifecycles::standard(shown, &requirements.collect::<Vec<_>>(), &capabilities)
        };
        let own = own_protocol(&lineage).map(|own| Protocol { name: shown.to_owned(), ..(*own).clone() });
        Arc::new(own.or_else(|| lifecycles::tosker(shown, &lineage, |_| true)).unwrap_or_else(standard))
    };
    let defined = types.all().filter(|(kind, defined)| *kind == Kind::Node && defined.span.is_some());
    defined.map(|(_, defined)| of_type(&defined.name, defined.shown())).collect()
}

fn needs(types: &Types, template: &Template, node: &NodeTemplate, is_tosker: bool) -> Vec<Need> {
    let (mut needs, lineage) = (Vec::new(), types.lineage(Kind::Node, &node.of_type));
    for assignment in &node.assignments {
        let Link { capability, is_hosting, .. } = typing::link(types, template, node, assignment);
        let requirement = assignment.requirement.clone().unwrap_or(if is_hosting { HOST } else { "dependency" }.into());
        let target = if let Target::Node(provider) = assignment.target { Some(provider) } else { None };
        let need = |requirement, capability| Need {
            requirement,
            is_hosting,
            target: target.map(|to| (to, capability)),
            span: assignment.span,
        };
        needs.extend((is_tosker && requirement == HOST).then(|| need(ALIVE.into(), ALIVE.into())));
        needs.push(need(requirement, capability.unwrap_or(FEATURE.into())));
    }
    // A relationship between whole nodes may stand for any requirement.
    let has_names = node.assignments.iter().all(|assignment| assignment.requirement.is_some());
    for definition in lineage.requirements().into_iter().filter(|definition| has_names && definition.least > 0) {
        if needs.iter().all(|need| need.requirement != definition.name) {
            let is_hosting = is_hosting(types, template, node, &definition.name);
            needs.push(Need { requirement: definition.name, is_hosting, target: None, span: node.span });
        }
    }
    needs
}

fn position(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}

/// `policies` are protocols by node, if there are any. XML keeps implementations apart, so there none may be left out.
pub fn build(
    types: &Types,
    template: &Template,
    policies: &[Option<Arc<Protocol>>],
    knows_implementations: bool,
) -> Topology {
    let lineages: Vec<Lineage> = template.nodes.iter().map(|node| types.lineage(Kind::Node, &node.of_type)).collect();
    let policy = |node: usize| policies.get(node).cloned().flatten();
    let is_tosker = |node: usize| policy(node).is_some() || lifecycles::is_tosker(&lineages[node], "Software");
    let needs: Vec<Vec<Need>> =
        template.nodes.iter().enumerate().map(|(at, node)| needs(types, template, node, is_tosker(at))).collect();
    let mut asked = vec![IndexSet::new(); needs.len()];
    needs
        .iter()
        .flatten()
        .flat_map(|need| &need.target)
        .for_each(|(provider, name)| _ = asked[*provider].insert(name.clone()));
    let (mut protocols, mut unimplemented, mut undefined) = (Vec::new(), Vec::new(), IndexSet::new());
    for (at, (node, lineage)) in template.nodes.iter().zip(&lineages).enumerate() {
        let (name, mut hosting) = (node.of_type.to_string(), IndexMap::<String, bool>::new());
        needs[at].iter().for_each(|need| *hosting.entry(need.requirement.clone()).or_default() |= need.is_hosting);
        let own = policy(at).or(own_protocol(lineage)).map(Arc::unwrap_or_clone);
        let special = own.or_else(|| lifecycles::tosker(&name, lineage, |name| hosting.contains_key(name)));
        let is_standard = special.is_none();
        undefined.extend(lineage.missing.as_ref().filter(|_| is_standard).map(TypeName::to_string));
        let mut protocol = special.unwrap_or_else(|| {
            let own = lineage.capabilities().into_iter().map(|known| known.name);
            lifecycles::standard(&name, &Vec::from_iter(hosting), &Vec::from_iter(own.chain(asked[at].clone())))
        });
        let implemented: Vec<&String> =
            lineage.types.iter().flat_map(|known| &known.implemented).chain(&node.implemented).collect();
        let is_silent = |operation: &usize| {
            is_standard && knows_implementations && !implemented.contains(&&protocol.operations[*operation])
        };
        unimplemented.push((0..protocol.operations.len()).filter(is_silent).collect::<BTreeSet<_>>());
        // A capability that a protocol does not speak of is there whenever the node is up.
        let (up, known) = (protocol.goals().unwrap_or_default(), protocol.capabilities.len());
        let unspoken =
            asked[at].iter().filter(|&name| name == FEATURE && !is_tosker(at) && own_protocol(lineage).is_some());
        for capability in unspoken
            .map(|name| position(&mut protocol.capabilities, name))
            .filter(|&at| at >= known)
            .collect::<Vec<_>>()
        {
            up.iter().for_each(|&state| _ = protocol.states[state].offers.insert(capability));
            let staying = protocol.transitions.iter_mut().filter(|way| up.contains(&way.from) && up.contains(&way.to));
            staying.for_each(|way| _ = way.keeps.insert(capability));
        }
        protocols.push(protocol);
    }
    let mut bindings = vec![Vec::new(); needs.len()];
    for (node, Need { requirement, target, span, .. }) in
        needs.iter().enumerate().flat_map(|(at, needs)| needs.iter().map(move |need| (at, need)))
    {
        let requirement = position(&mut protocols[node].requirements, requirement);
        if let &Some((provider, ref capability)) = target {
            let capability = position(&mut protocols[provider].capabilities, capability);
            bindings[node].push(Binding { requirement, provider, capability, span: *span });
        }
    }
    let node = |(at, protocol): (usize, Protocol)| Node {
        name: template.nodes[at].name.clone(),
        span: template.nodes[at].span,
        protocol: Arc::new(protocol),
        bindings: std::mem::take(&mut bindings[at]),
        host: needs[at].iter().filter(|need| need.is_hosting).find_map(|need| Some(need.target.as_ref()?.0)),
        unimplemented: std::mem::take(&mut unimplemented[at]),
    };
    Topology {
        name: template.name.clone(),
        span: template.span,
        nodes: protocols.into_iter().enumerate().map(node).collect(),
        boundary: template.boundary.clone(),
        assumption: (!undefined.is_empty())
            .then(|| format!("with the default lifecycle for the unknown {}", listed(undefined))),
        ..Topology::default()
    }
}
