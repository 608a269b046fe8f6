//! Converts protocols and topologies, from any format, to the items of a spec. An import compiles these items, and an
//! export prints them.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{At, Item, escaped, unwrapped};
use crate::language::syntax::ast::{self, Arrow, ClaimKind, ItemKind, Link, Member, NodeDeclaration, Path, PlanPart};
use crate::protocol::topology::{BUILT_IN, Binding, Node, Plan, PlanStep, Topology};
use crate::protocol::{Atom, Deployment, Features, Literal, Protocol, Restatement};
use crate::source::Span;

/// Accumulates the items of a spec. Each protocol is declared once, and different ones of the same name are numbered.
#[derive(Default)]
pub struct Converter {
    /// The items that have been built so far.
    pub items: Vec<Item>,
    /// The name under which each protocol was declared.
    titles: IndexMap<Arc<Protocol>, String>,
    taken: IndexSet<String>,
}

impl Converter {
    /// Declares the protocol at `span` unless that has been done, and returns the name by which the spec refers to it.
    pub fn protocol(&mut self, protocol: &Arc<Protocol>, span: Span) -> String {
        if !self.titles.contains_key(protocol) {
            let numbered = (2..).map(|number| format!("{}_{number}", protocol.name));
            let mut candidates = [protocol.name.clone()].into_iter().chain(numbered);
            let title = candidates.find(|title| self.taken.insert(escaped(title))).unwrap_or_default();
            let at = At(span);
            self.items
                .push(at.item(ItemKind::Protocol { name: at.identifier(&title), members: members(at, protocol) }));
            self.titles.insert(protocol.clone(), title);
        }
        self.titles[protocol].clone()
    }

    /// Declares the protocols of the topology's nodes that are still missing, each at the first node that follows it.
    pub fn protocols_of(&mut self, topology: &Topology) -> Vec<String> {
        topology.nodes.iter().map(|node| self.protocol(&node.protocol, node.span)).collect()
    }

    /// Declares a deployment as a topology, after the protocols that it uses. Its name is `title`, which is written at
    /// `title_span`.
    pub fn deployment(&mut self, title: &str, title_span: Span, deployment: &Deployment) {
        let topology = &*deployment.topology;
        let at = At(topology.span);
        let protocols = self.protocols_of(topology);
        let nodes =
            topology.nodes.iter().zip(&protocols).map(|(declared, protocol)| node(topology, declared, protocol));
        let failing = BUILT_IN.into_iter().filter(|&claim| topology.expected_failures.contains(claim));
        let items = nodes
            .chain(failing.map(|claim| at.claim(claim, Some(at.bool(true)), ClaimKind::BuiltIn)))
            .chain(topology.plans.iter().filter_map(|planned| plan(topology, planned)))
            .chain(restated(topology, &deployment.restatement));
        let name = At(title_span).identifier(title);
        self.items.push(at.item(ItemKind::Topology { name, base: None, items: unwrapped(items.collect()) }));
    }
}

/// Builds the body of a protocol. It omits the `needs` and `keeps` that a transition has by default.
fn members(at: At, protocol: &Protocol) -> Vec<Member> {
    let Protocol { requirements, capabilities, operations, states, .. } = protocol;
    let chosen = |all: &[String], features: &Features| at.identifiers(features.iter().map(|&index| &all[index]));
    let arrow = |from: usize, to: usize| Arrow {
        sources: at.identifiers([&states[from].name]),
        target: at.identifier(&states[to].name),
    };
    let used: Features = protocol.transitions.iter().map(|transition| transition.operation).collect();
    let unused = &Features::from_iter(0..operations.len()) - &used;
    let mut members = Vec::new();
    members.extend((!requirements.is_empty()).then(|| Member::Requires(at.identifiers(requirements))));
    members.extend((!capabilities.is_empty()).then(|| Member::Provides(at.identifiers(capabilities))));
    members.extend((!unused.is_empty()).then(|| Member::Operations(chosen(operations, &unused))));
    members.extend(states.iter().enumerate().map(|(index, state)| Member::States {
        names: at.identifiers([&state.name]),
        initial: index == protocol.initial,
        is_goal: protocol.goal_states.contains(&index),
        needs: chosen(requirements, &state.needs),
        offers: chosen(capabilities, &state.offers),
    }));
    for transition in &protocol.transitions {
        let from = &states[transition.from];
        let to = &states[transition.to];
        members.push(Member::Transition {
            operation: at.identifier(&operations[transition.operation]),
            arrow: arrow(transition.from, transition.to),
            needs: chosen(requirements, &(&transition.needs - &(&from.needs | &to.needs))),
            keeps: (transition.keeps != &from.offers & &to.offers).then(|| chosen(capabilities, &transition.keeps)),
        });
    }
    members.extend(protocol.handlers.iter().map(|&(from, to)| Member::Handler(arrow(from, to))));
    members
}

/// Builds `node.name`, for an operation or a capability.
fn member(span: Span, node: &Node, name: &str) -> Path {
    At(span).path(Some(&node.name), At(span).segment(name))
}

/// Builds a node that follows the protocol called `protocol`, with one link for each of its requirements.
fn node(topology: &Topology, node: &Node, protocol: &str) -> Item {
    let at = At(node.span);
    let target = |binding: &Binding| {
        let provider = &topology.nodes[binding.provider];
        member(binding.span, provider, &provider.protocol.capabilities[binding.capability])
    };
    let link = |(index, requirement): (usize, &String)| {
        let targets: Vec<Path> = node.bindings_of(index).map(target).collect();
        let span = targets.first().map_or(node.span, |first| first.span);
        Link { requirements: At(span).identifiers([requirement]), targets, when: None }
    };
    at.item(ItemKind::Node(Box::new(NodeDeclaration {
        name: at.identifier(&node.name),
        dimensions: Vec::new(),
        protocol: at.identifier(protocol),
        host: node.host.map(|host| at.segment(&topology.nodes[host].name)),
        links: node.protocol.requirements.iter().enumerate().map(link).collect(),
    })))
}

/// Builds a plan, or gives `None` if its start is not known.
fn plan(topology: &Topology, plan: &Plan) -> Option<Item> {
    let at = At(plan.span);
    let start = plan.start.as_ref().ok()?;
    let is_initial = *start == topology.initial();
    // A start other than the initial one is given by how it differs from `up`, or in full if the goals are not known.
    let up = topology.all_up().ok().filter(|_| !is_initial);
    let is_listed = |&(index, state): &(usize, &usize)| !is_initial && up.as_ref().is_none_or(|up| up[index] != *state);
    let in_state = |(index, &state): (usize, &usize)| {
        let node = &topology.nodes[index];
        (at.segment(&node.name), at.identifier(&node.protocol.states[state].name))
    };
    Some(at.item(ItemKind::Plan(ast::Plan {
        name: at.identifier(&plan.name),
        expect: topology.expected_failures.contains(&plan.name).then(|| at.bool(true).0),
        is_from_up: up.is_some(),
        states: start.iter().enumerate().filter(is_listed).map(in_state).collect(),
        aim: plan.aim,
        body: plan_parts(topology, &plan.steps),
    })))
}

/// Builds the body of a plan. Unless it is a simple sequence, its steps are labelled and say which others they follow.
fn plan_parts(topology: &Topology, steps: &[PlanStep]) -> Vec<PlanPart> {
    let call = |step: &PlanStep| {
        let call = step.call?;
        let node = &topology.nodes[call.node];
        Some(PlanPart::Call(member(step.span, node, &node.protocol.operations[call.operation])))
    };
    if steps.iter().enumerate().all(|(index, step)| index == 0 || step.after.contains(&(index - 1))) {
        return steps.iter().filter_map(call).collect();
    }
    let labelled = |(index, step): (usize, &PlanStep)| {
        let label = |index: usize| At(step.span).identifier(&format!("s{index}"));
        let after: IndexSet<usize> = step.after.iter().copied().collect();
        let part = call(step).unwrap_or(PlanPart::Sequence(Vec::new()));
        PlanPart::Labelled(label(index), after.into_iter().map(label).collect(), part.into())
    };
    vec![PlanPart::Parallel(steps.iter().enumerate().map(labelled).collect())]
}

/// Builds the constants and claims that say what a file's inspections do.
fn restated(topology: &Topology, Restatement { flags, claims }: &Restatement) -> Vec<Item> {
    let at = At(topology.span);
    let literal = |literal: &Literal| {
        let atom = match literal.atom {
            Atom::Up(node) => at.call("up", [at.name(&topology.nodes[node].name)]),
            Atom::InState { node, state } => {
                let node = &topology.nodes[node];
                at.is(at.name(&node.name), &node.protocol.states[state].name)
            }
            Atom::Flag(flag) => at.name(&flags[flag].name),
        };
        if literal.is_negated { at.not(atom) } else { atom }
    };
    let constants = flags.iter().map(|flag| At(flag.span).constant(&flag.name, At(flag.span).bool(flag.value)));
    let claims = claims.iter().map(|claim| {
        let condition = at.and(claim.clauses.iter().map(|clause| at.or(clause.iter().map(literal))));
        let mut item =
            if claim.is_invariant { at.invariant(claim.name, condition) } else { at.reachable(claim.name, condition) };
        if let ItemKind::Claim(stated) = &mut item.0.kind {
            stated.severity = claim.severity;
            stated.is_inherited = claim.clauses.iter().flatten().any(|literal| matches!(literal.atom, Atom::Flag(_)));
        }
        item
    });
    constants.chain(claims).collect()
}
