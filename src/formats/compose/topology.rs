//! Translates the services that start with no profile into a topology, and restates the claims for a spec.
//!
//! A service goes from `stopped` to `running`, then to `healthy` if it has a health check, then to `completed` if it is
//! a job. Each state still offers the capabilities of the earlier ones, because a dependent asks only that the state
//! has been reached.

use std::sync::Arc;

use super::fault::Claim;
use super::profiles::DEFAULT_SELECTION;
use super::project::{Edge, Project};
use super::rules::gets_one_try;
use super::service::{Condition, Health, Restart};
use crate::protocol::topology::{Binding, Node, Topology};
use crate::protocol::{
    Atom, Features, Flag, Inspection, Literal, Protocol, RestatedClaim, Restatement, State, Transition,
};

const CAPABILITIES: [&str; 3] = ["started", "healthy", "completed"];
const STATES: [&str; 3] = ["running", "healthy", "completed"];
const OPERATIONS: [&str; 4] = ["start", "pass_check", "complete", "stop"];
const STOP: usize = 3;
/// The indices of the two states that every service has.
const STOPPED: usize = 0;
const RUNNING: usize = 1;

/// For each [`Condition`], `None` if the service has no such state, and otherwise whether it can enter it.
type Stages = [Option<bool>; 3];

/// Builds a service's protocol: a chain of its stages, each of which needs all the requirements and can be stopped.
fn protocol(title: &str, requirements: Vec<String>, stages: Stages) -> Protocol {
    let needs: Features = (0..requirements.len()).collect();
    let mut states = vec![State { name: "stopped".into(), needs: Features::new(), offers: Features::new() }];
    let mut transitions = Vec::new();
    for (stage, is_possible) in stages.into_iter().enumerate().filter_map(|(stage, has_it)| Some((stage, has_it?))) {
        let from = states.len() - 1;
        let keeps = states[states.len() - 1].offers.clone();
        states.push(State { name: STATES[stage].into(), needs: needs.clone(), offers: &keeps | &[stage].into() });
        transitions.extend(is_possible.then(|| Transition {
            from,
            operation: stage,
            to: from + 1,
            needs: needs.clone(),
            keeps,
        }));
        transitions.push(Transition {
            from: from + 1,
            operation: STOP,
            to: STOPPED,
            needs: needs.clone(),
            keeps: Features::new(),
        });
    }
    let capabilities = CAPABILITIES.map(String::from).into();
    let operations = OPERATIONS.map(String::from).into();
    Protocol {
        name: title.into(),
        requirements,
        capabilities,
        operations,
        goal_states: [states.len() - 1].into(),
        states,
        transitions,
        ..Protocol::default()
    }
}

/// The part of a project that is a topology.
pub struct DefaultServices<'p> {
    project: &'p Project,
    /// The services that have a node, in ascending order: those that start, and those that they require.
    members: Vec<usize>,
    edges: Vec<Edge<'p>>,
}

impl<'p> DefaultServices<'p> {
    pub fn of(project: &'p Project) -> Self {
        let starts = |service: usize| project.profiles.activity[service].includes(DEFAULT_SELECTION);
        // Swarm starts every service at once.
        let is_obeyed = |edge: &Edge| {
            !project.source.runtime.is_swarm() && starts(edge.from) && (starts(edge.to) || edge.dependency.is_required)
        };
        let edges = Vec::from_iter(project.edges().filter(is_obeyed));
        let mut is_member = Vec::from_iter((0..project.services.len()).map(starts));
        edges.iter().for_each(|edge| is_member[edge.to] = true);
        let members = (0..is_member.len()).filter(|&service| is_member[service]).collect();
        DefaultServices { project, members, edges }
    }

    fn starts(&self, service: usize) -> bool {
        self.project.profiles.activity[service].includes(DEFAULT_SELECTION)
    }

    fn node_of(&self, service: usize) -> usize {
        self.members.partition_point(|&member| member < service)
    }

    fn can_turn_healthy(&self, service: usize) -> bool {
        matches!(self.project.services[service].health, Health::Checked | Health::Unstated)
    }

    /// Returns the state that a dependency really waits for. An optional wait for a missing health check does not block.
    fn awaited_state(&self, edge: Edge) -> Condition {
        let Edge { to, dependency, .. } = edge;
        let is_given_up =
            dependency.condition == Condition::Healthy && !dependency.is_required && !self.can_turn_healthy(to);
        let waits = self.starts(to) && self.project.is_waited_for(edge) && !is_given_up;
        if waits { dependency.condition } else { Condition::Started }
    }

    /// Builds the topology, in which a service that is refused cannot start.
    pub fn topology(&self, is_refused: &[bool], hard_recovery: bool) -> Topology {
        let Project { services, name, span, .. } = self.project;
        let mut is_awaited = vec![[false; 3]; services.len()];
        let mut bindings = vec![Vec::new(); services.len()];
        for &edge in &self.edges {
            let capability = self.awaited_state(edge) as usize;
            is_awaited[edge.to][capability] = true;
            let requirement = bindings[edge.from].len();
            let span = edge.dependency.name.span;
            bindings[edge.from].push(Binding { requirement, provider: self.node_of(edge.to), capability, span });
        }
        let node = |&index: &usize| {
            let service = &services[index];
            let is_checked = self.project.is_checked[index] || is_awaited[index][Condition::Healthy as usize];
            let is_marked = service.fact("job") == Some(true) && service.has_container();
            let is_job = is_awaited[index][Condition::Completed as usize] || is_marked;
            let stages = match self.starts(index) {
                true => [
                    Some(!is_refused[index]),
                    is_checked.then_some(self.can_turn_healthy(index)),
                    is_job.then_some(service.restart != Restart::Always),
                ],
                false => [Some(false), None, None],
            };
            let bindings = std::mem::take(&mut bindings[index]);
            let requirements = bindings.iter().map(|binding| services[self.members[binding.provider]].name.clone());
            Node {
                name: service.name.clone(),
                span: service.span,
                protocol: Arc::new(protocol(&service.name, requirements.collect(), stages)),
                bindings,
                host: None,
                unimplemented: Default::default(),
            }
        };
        let nodes = self.members.iter().map(node).collect();
        Topology { name: name.clone(), span: *span, nodes, hard_recovery, ..Topology::default() }
    }

    /// Returns what a claim says about the states of the topology, as clauses. They can be false only where a rule has
    /// a finding, and they keep the claim meaningful in an exported spec that is edited.
    fn clauses(&self, claim: &str) -> Vec<Vec<Literal>> {
        let in_state = |service: usize, state: usize| Atom::InState { node: self.node_of(service), state };
        let can_race = |edge: &&Edge| {
            self.starts(edge.to)
                && self.project.joins_containers(**edge)
                && self.project.is_checked[edge.to]
                && gets_one_try(self.project, edge.from)
        };
        // A provider with a health check is `running` only until it is healthy.
        let waits = |edge: &Edge| vec![holds(in_state(edge.from, STOPPED)), fails(in_state(edge.to, RUNNING))];
        if claim == Claim::ComesUp.name() {
            (0..self.members.len()).map(|node| vec![holds(Atom::Up(node))]).collect()
        } else if claim == Claim::NoRace.name() {
            self.edges.iter().filter(can_race).map(waits).collect()
        } else {
            Vec::new()
        }
    }

    /// Restates the claims with a flag for each finding, so that a spec gets the verdicts of the rules themselves.
    pub fn restate(&self, inspections: &[Inspection]) -> Restatement {
        let mut flags = Vec::new();
        let mut claims = Vec::new();
        // That a stack comes up is decided by its services' systems, which no topology has.
        let is_swarm = self.project.source.runtime.is_swarm();
        for Inspection { claim, severity, problems, .. } in
            inspections.iter().filter(|it| !is_swarm || !it.problems.is_empty())
        {
            let mut clauses = self.clauses(claim);
            for finding in problems {
                clauses.push(vec![fails(Atom::Flag(flags.len()))]);
                let name = format!("{}. {}", flags.len() + 1, finding.text.replace('`', "'"));
                flags.push(Flag { name, value: true, span: finding.span });
            }
            let is_invariant = *claim != Claim::ComesUp.name();
            claims.push(RestatedClaim { name: claim, severity: *severity, is_invariant, clauses });
        }
        Restatement { flags, claims }
    }
}

fn holds(atom: Atom) -> Literal {
    Literal { atom, is_negated: false }
}

fn fails(atom: Atom) -> Literal {
    Literal { atom, is_negated: true }
}
