//! A topology seen from outside: what it exposes, and the one protocol that its nodes make together.

use indexmap::IndexSet;

use super::route::Situation;
use super::topology::{Call, Node, Topology};
use super::{Features, Protocol, State, Transition};
use crate::budget::{Budget, Stop};

const MOST_STATES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Facet {
    Capability,
    Requirement,
    Property,
    Operation,
}

impl std::fmt::Display for Facet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Facet::Capability => "capability",
            Facet::Requirement => "requirement",
            Facet::Property => "property",
            Facet::Operation => "operation",
        })
    }
}

/// A feature on a boundary. An operation's name is `Interface.operation`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exposed {
    pub facet: Facet,
    pub name: String,
    /// The node, and its own name for the feature. None for an operation that a workflow does.
    pub inner: Option<(usize, String)>,
}

pub struct Composition {
    pub protocol: Protocol,
    /// What each of its operations is.
    pub calls: Vec<Call>,
    /// Includes the open requirements that were not exposed.
    pub boundary: Vec<Exposed>,
}

impl Topology {
    /// These nodes alone, in their order. The requirements on the boundary lose their bindings, and all others have
    /// to stay inside. The boundary is in the whole topology's positions.
    pub fn excerpt(&self, kept: &[usize], boundary: &[Exposed]) -> Topology {
        let place = |node: usize| kept.iter().position(|&other| other == node);
        let node = |&at: &usize| {
            let of = &self.nodes[at];
            let is_exposed = |name: &String| {
                let mut requirements = boundary.iter().filter(|exposed| exposed.facet == Facet::Requirement);
                requirements.any(|exposed| exposed.inner == Some((at, name.clone())))
            };
            // What one line of a file binds goes together, as TosKer's `alive` does with `host`.
            let cut = of.bindings.iter().filter(|to| is_exposed(&of.protocol.requirements[to.requirement]));
            let bindings = of.bindings.iter().filter(|to| cut.clone().all(|cut| cut.span != to.span));
            let bindings =
                bindings.filter_map(|to| Some(super::topology::Binding { provider: place(to.provider)?, ..*to }));
            Node { bindings: bindings.collect(), host: of.host.and_then(place), ..of.clone() }
        };
        let renumbered = |exposed: &Exposed| {
            let inner = exposed.inner.as_ref().and_then(|(node, name)| Some((place(*node)?, name.clone())));
            Exposed { inner, ..exposed.clone() }
        };
        let (nodes, boundary) = (kept.iter().map(node).collect(), boundary.iter().map(renumbered).collect());
        Topology { name: self.name.clone(), span: self.span, nodes, boundary, ..Topology::default() }
    }

    /// Its own boundary, or else its open requirements and the namesakes of what is wanted.
    pub fn boundary_for(&self, wanted: &Protocol) -> Vec<Exposed> {
        let namesakes = self.namesakes(wanted).into_iter();
        if self.boundary.is_empty() {
            return with_open_requirements(self, &Vec::from_iter(namesakes), |_, name| name.to_owned());
        }
        let is_new =
            |own: &Exposed| own.facet == Facet::Operation && self.boundary.iter().all(|known| known.name != own.name);
        self.boundary.iter().cloned().chain(namesakes.filter(is_new)).collect()
    }

    /// Each wanted capability and operation as that of the uppermost node which has it.
    fn namesakes(&self, wanted: &Protocol) -> Vec<Exposed> {
        let (mut order, users) = (Vec::from_iter(0..self.nodes.len()), self.users());
        order.sort_by_cached_key(|&node| dependants(node, |node| users[node].iter().map(|&(user, _)| user)));
        let exposed = |facet, names: fn(&Protocol) -> &Vec<String>| -> Vec<Exposed> {
            let uppermost = |name: &String| {
                let node = *order.iter().find(|&&node| names(&self.nodes[node].protocol).contains(name))?;
                Some(Exposed { facet, name: name.clone(), inner: Some((node, name.clone())) })
            };
            names(wanted).iter().filter_map(uppermost).collect()
        };
        [exposed(Facet::Capability, |of| &of.capabilities), exposed(Facet::Operation, |of| &of.operations)].concat()
    }
}

/// How many nodes rest on this one, itself included.
pub fn dependants<I: Iterator<Item = usize>>(node: usize, users: impl Fn(usize) -> I) -> usize {
    let (mut found, mut next) = (IndexSet::from([node]), 0);
    while let Some(&node) = found.get_index(next) {
        found.extend(users(node));
        next += 1;
    }
    found.len()
}

/// One facet of a boundary: its names, and for each the nodes' own features that stand behind it.
struct Side {
    names: IndexSet<String>,
    /// Node, its feature, and the name's position.
    behind: Vec<(usize, usize, usize)>,
}

impl Side {
    fn new(topology: &Topology, boundary: &[Exposed], facet: Facet, own: fn(&Protocol) -> &Vec<String>) -> Self {
        let mut side = Side { names: IndexSet::new(), behind: Vec::new() };
        for Exposed { name, inner, .. } in boundary.iter().filter(|exposed| exposed.facet == facet) {
            let Some((node, inner)) = inner else { continue };
            let feature = own(&topology.nodes[*node].protocol).iter().position(|known| known == inner);
            let name = side.names.insert_full(name.clone()).0;
            side.behind.extend(feature.map(|feature| (*node, feature, name)));
        }
        side
    }

    fn any<'p>(&self, of_node: impl Fn(usize) -> &'p Features) -> Features {
        self.behind
            .iter()
            .filter(|(node, feature, _)| of_node(*node).contains(feature))
            .map(|&(.., name)| name)
            .collect()
    }

    /// Where several nodes stand behind a name, it takes all of them.
    fn all<'p>(&self, of_node: impl Fn(usize) -> &'p Features) -> Features {
        let lacking = self.behind.iter().filter(|(node, feature, _)| !of_node(*node).contains(feature));
        &self.any(&of_node) - &lacking.map(|&(.., name)| name).collect()
    }
}

/// Its states are those that the nodes reach without a fault among them. An exposed operation has the boundary's name,
/// and any other is `node.operation`. So is an open requirement that a node needs and the boundary lacks.
pub fn compose(topology: &Topology, boundary: &[Exposed], budget: &Budget) -> Result<Composition, Stop> {
    let (nodes, boundary) =
        (&topology.nodes, with_open_requirements(topology, boundary, |node, name| format!("{node}.{name}")));
    let requirements = Side::new(topology, &boundary, Facet::Requirement, |of| &of.requirements);
    let capabilities = Side::new(topology, &boundary, Facet::Capability, |of| &of.capabilities);
    let exposed = Side::new(topology, &boundary, Facet::Operation, |of| &of.operations);
    let (mut operations, mut calls, mut firsts) = (IndexSet::new(), Vec::new(), Vec::new());
    for (node, of) in nodes.iter().enumerate() {
        firsts.push(calls.len());
        for call in (0..of.protocol.operations.len()).map(|operation| Call { node, operation }) {
            let outer = exposed.behind.iter().find(|&&(at, operation, _)| Call { node: at, operation } == call);
            let names = outer.map(|&(.., name)| exposed.names[name].clone()).into_iter().chain([topology.label(call)]);
            let numbered = (2..).map(|number| format!("{} {number}", topology.label(call)));
            names.chain(numbered).any(|name| operations.insert(name));
            calls.push(call);
        }
    }
    let mut situation = Situation::new(topology, &topology.initial());
    if situation.fault().is_some() {
        return Err(Stop::Undecidable("the topology starts with a fault"));
    }
    let (mut known, mut states, mut transitions) = (IndexSet::from([topology.initial()]), Vec::new(), IndexSet::new());
    while let Some(world) = known.get_index(states.len()) {
        budget.poll()?;
        situation.states.clone_from(world);
        let (from, state) = (states.len(), |node: usize| &nodes[node].protocol.states[situation.states[node]]);
        for (node, of) in nodes.iter().enumerate() {
            for way in of.protocol.transitions.iter().filter(|way| situation.allows(node, way)) {
                let mut next = situation.states.clone();
                next[node] = way.to;
                transitions.insert(Transition {
                    from,
                    operation: firsts[node] + way.operation,
                    to: known.insert_full(next).0,
                    needs: requirements.any(|other| if other == node { &way.needs } else { &state(other).needs }),
                    keeps: capabilities.all(|other| if other == node { &way.keeps } else { &state(other).offers }),
                });
            }
        }
        if known.len() > MOST_STATES {
            return Err(Stop::Beyond("the nodes have more than 50,000 states together"));
        }
        states.push(State {
            name: (0..nodes.len()).map(|node| state(node).name.as_str()).collect::<Vec<_>>().join("/"),
            needs: requirements.any(|node| &state(node).needs),
            offers: capabilities.all(|node| &state(node).offers),
        });
    }
    let protocol = Protocol {
        name: topology.name.clone(),
        requirements: Vec::from_iter(requirements.names),
        capabilities: Vec::from_iter(capabilities.names),
        operations: Vec::from_iter(operations),
        states,
        transitions: Vec::from_iter(transitions),
        ..Protocol::default()
    };
    Ok(Composition { protocol, calls, boundary })
}

fn with_open_requirements(topology: &Topology, given: &[Exposed], outer: fn(&str, &str) -> String) -> Vec<Exposed> {
    let mut boundary = given.to_vec();
    for (at, node) in topology.nodes.iter().enumerate() {
        let of_states = node.protocol.states.iter().map(|state| &state.needs);
        let needed: Features =
            node.protocol.transitions.iter().map(|way| &way.needs).chain(of_states).flatten().copied().collect();
        for requirement in needed.into_iter().filter(|&requirement| node.bindings_of(requirement).next().is_none()) {
            let name = node.protocol.requirements[requirement].clone();
            let inner = Some((at, name.clone()));
            if !given.iter().any(|exposed| exposed.facet == Facet::Requirement && exposed.inner == inner) {
                boundary.push(Exposed { facet: Facet::Requirement, name: outer(&node.name, &name), inner });
            }
        }
    }
    boundary
}
