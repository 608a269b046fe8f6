//! Translates the services that start with no profile into a topology, and Compose's claims into conditions on it.
//!
//! A service goes from `stopped` to `running`, then to `healthy` if it has a health check, then to `completed` if it is
//! a job. Each state still offers the capabilities of the earlier ones, because a dependent asks only that the state
//! has been reached.

use std::sync::Arc;

use indexmap::IndexSet;

use super::claims::{NAMES, Selection};
use super::project::Project;
use super::service::{Condition, Health};
use crate::protocol::topology::{Binding, Node, Topology};
use crate::protocol::{Atom, Features, Flag, Literal, Protocol, RestatedClaim, Restatement, State, Transition};

const CAPABILITIES: [&str; 3] = ["started", "healthy", "completed"];
const STATES: [&str; 3] = ["running", "healthy", "completed"];
const OPERATIONS: [&str; 4] = ["start", "pass_check", "complete", "stop"];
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
            operation: 3,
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

/// Builds the project's topology. Also returns its claims as a spec would state them.
pub fn build(project: &Project, hard_recovery: bool) -> (Topology, Restatement) {
    let selection = Selection::new(project, None);
    let services = &project.services;
    let mut is_node = selection.is_active.clone();
    let mut is_awaited = vec![[false; 3]; services.len()];
    let mut edges = vec![Vec::new(); services.len()];
    for (from, to, dependency) in selection.edges() {
        // An optional wait for a disabled health check does not block, so it counts as a wait for the start.
        let is_hopeless =
            dependency.condition == Condition::Healthy && matches!(services[to].health(), Health::Disabled(_));
        let waits = selection.is_waited_for(from, to) && (dependency.is_required || !is_hopeless);
        let condition = if waits { dependency.condition } else { Condition::Started } as usize;
        is_node[to] = true;
        is_awaited[to][condition] = true;
        edges[from].push((to, condition, dependency.name.span));
    }
    let members: Vec<usize> = (0..services.len()).filter(|&service| is_node[service]).collect();
    let title = |service: usize| services.get_index(service).map_or("", |(name, _)| name);
    let node = |&service: &usize| {
        let health = services[service].health();
        let is_checked = project.is_checked[service] || is_awaited[service][Condition::Healthy as usize];
        let is_job = is_awaited[service][Condition::Completed as usize] || selection.must_complete(service);
        let stages = match selection.is_active[service] {
            true => [
                Some(true),
                is_checked.then_some(!matches!(health, Health::Disabled(_))),
                is_job.then_some(!selection.comes_back(service)),
            ],
            false => [Some(false), None, None],
        };
        let binding = |(requirement, &(to, capability, span))| Binding {
            requirement,
            provider: node_of(&members, to),
            capability,
            span,
        };
        let requirements = edges[service].iter().map(|&(to, ..)| title(to).to_owned()).collect();
        Node {
            name: title(service).to_owned(),
            span: services[service].span,
            protocol: Arc::new(protocol(title(service), requirements, stages)),
            bindings: edges[service].iter().enumerate().map(binding).collect(),
            host: None,
            unimplemented: Default::default(),
        }
    };
    let nodes = members.iter().map(node).collect();
    let topology =
        Topology { name: project.name.clone(), span: project.span, nodes, hard_recovery, ..Topology::default() };
    (topology, restate(&selection, &members, title))
}

/// Returns the index of a service's node. `members` lists the services that have one, in ascending order.
fn node_of(members: &[usize], service: usize) -> usize {
    members.partition_point(|&member| member < service)
}

/// Restates the three claims, with a flag for each restart policy that they depend on.
fn restate<'p>(selection: &Selection, members: &[usize], title: impl Fn(usize) -> &'p str) -> Restatement {
    let holds = |atom: Atom| Literal { atom, is_negated: false };
    let fails = |atom: Atom| Literal { atom, is_negated: true };
    let in_state = |service: usize, state: usize| Atom::InState { node: node_of(members, service), state };
    let mut flagged: IndexSet<usize> = selection.lasting_edges().flat_map(|(from, to, _)| [from, to]).collect();
    flagged.sort();
    let restarts = |service: usize| Atom::Flag(flagged.partition_point(|&other| other < service));
    let flag = |&service: &usize| Flag {
        name: format!("{} restarts", title(service)),
        value: selection.comes_back(service),
        span: selection.project.services[service].restart().1,
    };
    let all_up = (0..members.len()).map(|node| vec![holds(Atom::Up(node))]);
    let jobs = selection.checked_edges().filter(|&(from, ..)| selection.gets_one_try(from));
    // A provider with a health check is `running` only until it is healthy.
    let waits = jobs.map(|(from, to, _)| vec![holds(in_state(from, STOPPED)), fails(in_state(to, RUNNING))]);
    let returns = selection.lasting_edges().map(|(from, to, _)| vec![fails(restarts(from)), holds(restarts(to))]);
    let [comes_up, no_race, survives_reboot] = NAMES;
    let claims = vec![
        RestatedClaim { name: comes_up, is_invariant: false, clauses: all_up.collect() },
        RestatedClaim { name: no_race, is_invariant: true, clauses: waits.collect() },
        RestatedClaim { name: survives_reboot, is_invariant: true, clauses: returns.collect() },
    ];
    Restatement { flags: flagged.iter().map(flag).collect(), claims }
}
