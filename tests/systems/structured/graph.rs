//! The whole state graph of a system, and its fair paths.

use std::collections::BTreeMap;

use super::interpret::{Fault, State, System};
use super::tree::{ARGUMENT, StepKind};
use super::values::{Domain, combinations};

const MAX_STATES: usize = 200;
const MAX_EDGES: usize = 3000;

/// Whether each state belongs to it.
pub type StateSet = Vec<bool>;

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// The instance that is taken, or none where the system idles.
    pub by: Option<usize>,
}

impl Edge {
    pub fn is_by(&self, instances: &[usize]) -> bool {
        self.by.is_some_and(|instance| instances.contains(&instance))
    }
}

/// A fair path that leaves a state of `owed` again and again also leaves one of `met`, or takes one of `instances`,
/// again and again. It is a Streett pair.
pub struct Obligation {
    owed: StateSet,
    met: StateSet,
    instances: Vec<usize>,
}

impl Obligation {
    pub fn often(met: StateSet, instances: Vec<usize>) -> Self {
        Obligation { owed: vec![true; met.len()], met, instances }
    }
}

#[derive(Default)]
pub struct Graph {
    /// In breadth-first order.
    pub states: Vec<State>,
    pub depths: Vec<usize>,
    pub edges: Vec<Edge>,
    /// The instances that are enabled in each state.
    enabled: Vec<Vec<usize>>,
    /// The states in which some branch is cut.
    pub at_bound: StateSet,
    /// The instances of actions, and those of events in a group.
    forced: Vec<usize>,
    pub obligations: Vec<Obligation>,
}

/// The sets of instances that are fair together, and whether each is strongly so. An action in no group is its own.
fn fairness_groups<'a>(system: &'a System<'a>, state: &State) -> Vec<(Vec<usize>, bool)> {
    let mut groups = Vec::new();
    for (number, scope) in system.scopes.iter().enumerate() {
        for group in &scope.body.groups {
            for arguments in combinations(group.for_each.iter().map(Domain::values)) {
                let frame = arguments.into_iter().fold(system.frame(number, state), |own, it| own.with(ARGUMENT, it));
                groups.push((frame.select(&group.members).unwrap(), group.is_strong));
            }
        }
    }
    for (number, instance) in system.instances.iter().enumerate() {
        if instance.kind != StepKind::Event && !groups.iter().any(|(members, _)| members.contains(&number)) {
            groups.push((vec![number], instance.kind == StepKind::Strong));
        }
    }
    groups
}

impl Graph {
    /// Gives none for a system that is too large.
    pub fn explore<'a>(system: &'a System<'a>) -> Result<Option<Graph>, Fault> {
        let mut graph = Graph { states: system.initial_states(), ..Graph::default() };
        graph.depths = vec![0; graph.states.len()];
        let mut numbers: BTreeMap<State, usize> = graph.states.iter().cloned().zip(0..).collect();
        let groups = fairness_groups(system, &graph.states[0]);
        graph.forced = groups.iter().flat_map(|(members, _)| members.clone()).collect();
        while graph.enabled.len() < graph.states.len() {
            if graph.states.len() > MAX_STATES || graph.edges.len() > MAX_EDGES {
                return Ok(None);
            }
            graph.expand_next(system, &mut numbers)?;
        }
        for (instances, is_strong) in groups {
            let is_enabled = |enabled: &Vec<usize>| enabled.iter().any(|own| instances.contains(own));
            let owed: StateSet = graph.enabled.iter().map(is_enabled).collect();
            graph.obligations.push(match is_strong {
                true => Obligation { met: vec![false; owed.len()], owed, instances },
                false => Obligation::often(owed.iter().map(|is_owed| !is_owed).collect(), instances),
            });
        }
        if let Some(tick) = system.tick {
            let has_run_out = |state: &State| system.advanced(state) == *state && !system.is_prompted(state);
            graph.obligations.push(Obligation::often(graph.states.iter().map(has_run_out).collect(), vec![tick]));
        }
        Ok(Some(graph))
    }

    fn expand_next<'a>(&mut self, system: &'a System<'a>, numbers: &mut BTreeMap<State, usize>) -> Result<(), Fault> {
        let from = self.enabled.len();
        let mut enabled = Vec::new();
        self.at_bound.push(false);
        for (number, instance) in system.instances.iter().enumerate() {
            let branches = system.run(instance, &self.states[from]);
            branches.fault.map_or(Ok(()), Err)?;
            enabled.extend(branches.is_enabled().then_some(number));
            self.at_bound[from] |= branches.is_cut;
            for successor in branches.successors {
                let to = *numbers.entry(successor.clone()).or_insert_with(|| {
                    self.states.push(successor);
                    self.depths.push(self.depths[from] + 1);
                    self.states.len() - 1
                });
                self.edges.push(Edge { from, to, by: Some(number) });
            }
        }
        if !enabled.iter().any(|own| self.forced.contains(own)) {
            self.edges.push(Edge { from, to: from, by: None });
        }
        self.enabled.push(enabled);
        Ok(())
    }

    pub fn edges_where(&self, keep: impl Fn(&Edge) -> bool) -> Vec<Edge> {
        self.edges.iter().copied().filter(keep).collect()
    }

    /// The edges that are left once all events but these have stopped.
    pub fn calm_edges(&self, despite: &[usize]) -> Vec<Edge> {
        self.edges_where(|edge| edge.by.is_none() || edge.is_by(&self.forced) || edge.is_by(despite))
    }

    pub fn sources(&self, edges: &[Edge], is_counted: impl Fn(&Edge) -> bool) -> StateSet {
        let mut sources = vec![false; self.states.len()];
        edges.iter().for_each(|edge| sources[edge.from] |= is_counted(edge));
        sources
    }

    /// The states with an infinite fair path along `edges` that takes a `recurring` edge again and again. The
    /// fixpoint drops each edge after which something that it owes is out of reach.
    pub fn fair_paths(&self, edges: &[Edge], recurring: impl Fn(&Edge) -> bool) -> StateSet {
        let mut kept = edges.to_vec();
        loop {
            let count = kept.len();
            let can_recur = backward_reach(self.sources(&kept, &recurring), &kept);
            kept.retain(|edge| can_recur[edge.to]);
            for Obligation { owed, met, instances } in &self.obligations {
                let can_meet =
                    backward_reach(self.sources(&kept, |edge| met[edge.from] || edge.is_by(instances)), &kept);
                kept.retain(|edge| !owed[edge.from] || can_meet[edge.to]);
            }
            if kept.len() == count {
                return backward_reach(self.sources(&kept, |_| true), edges);
            }
        }
    }
}

/// The states from which these edges lead to the goal.
pub fn backward_reach(mut goal: StateSet, edges: &[Edge]) -> StateSet {
    loop {
        let known = goal.clone();
        edges.iter().rev().for_each(|edge| goal[edge.from] |= goal[edge.to]);
        if goal == known {
            return goal;
        }
    }
}
