//! Management protocols, and topologies of nodes that follow them.
//!
//! A protocol is a state machine whose states and operations need requirements and offer capabilities. Numbered
//! definitions are those of Bonchi, Brogi, Canciani and Soldani, *Simulation-based matching of cloud applications*.

pub mod boundary;
mod charts;
mod inspection;
pub mod lowering;
mod restatement;
pub mod topology;
pub mod wiring;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use inspection::{Finding, Inspection};
pub use restatement::{Atom, Flag, Literal, RestatedClaim, Restatement};

use self::topology::Topology;
use crate::model::{Model, Sort};
use crate::source::Span;

/// A set of indices in one protocol's `requirements` or `capabilities`. Across protocols, features compare by name.
pub type Features = BTreeSet<usize>;

/// A management protocol (Def. 3.1). Whoever builds one has to make it deterministic (Def. 3.2) and well formed (Def.
/// 3.3), with distinct names in each list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Protocol {
    /// The name of the protocol.
    pub name: String,
    /// The names of what a node can need from others.
    pub requirements: Vec<String>,
    /// The names of what a node can offer to others.
    pub capabilities: Vec<String>,
    /// The names of the management operations.
    pub operations: Vec<String>,
    /// The states, which the other fields refer to by index.
    pub states: Vec<State>,
    /// The index of the initial state.
    pub initial: usize,
    /// The transitions. Those with the same source and operation are alternatives, and share their target.
    pub transitions: Vec<Transition>,
    /// The states that are declared as goals, in which a node is up. [`Self::goals`] infers them if this is empty.
    pub goal_states: BTreeSet<usize>,
    /// The fault handlers, each from a state to one that needs strictly less.
    pub handlers: Vec<(usize, usize)>,
}

impl Protocol {
    /// Returns the goal states. If none is declared, they are the states that are maximal in needs and offers, unless
    /// the initial state is among those, which gives `None`.
    pub fn goals(&self) -> Option<BTreeSet<usize>> {
        if !self.goal_states.is_empty() {
            return Some(self.goal_states.clone());
        }
        let within = |a: &State, b: &State| a.needs.is_subset(&b.needs) && a.offers.is_subset(&b.offers);
        let is_dominated =
            |state: &State| self.states.iter().any(|other| within(state, other) && !within(other, state));
        let goals: BTreeSet<usize> =
            (0..self.states.len()).filter(|&state| !is_dominated(&self.states[state])).collect();
        (!goals.contains(&self.initial)).then_some(goals)
    }

    /// Returns where a node may go when it loses a requirement: of the handlers' targets that do without it, those with
    /// the most needs.
    pub fn handler_targets(&self, state: usize, requirement: usize) -> Vec<usize> {
        let needs = |state: usize| &self.states[state].needs;
        let fitting = self.handlers.iter().filter(|&&(from, to)| from == state && !needs(to).contains(&requirement));
        let most = fitting.clone().map(|&(_, to)| needs(to).len()).max();
        fitting.map(|&(_, to)| to).filter(|&to| Some(needs(to).len()) == most).collect()
    }

    /// Returns the source and target of every transition and every handler.
    pub fn moves(&self) -> impl Iterator<Item = (usize, usize)> {
        self.transitions.iter().map(|transition| (transition.from, transition.to)).chain(self.handlers.iter().copied())
    }

    /// Returns each state's distance to `targets` along `moves`, by backward breadth-first search.
    pub fn distances(
        &self,
        targets: &BTreeSet<usize>,
        moves: impl Iterator<Item = (usize, usize)>,
    ) -> Vec<Option<usize>> {
        let mut sources = vec![Vec::new(); self.states.len()];
        let mut distances = vec![None; self.states.len()];
        moves.for_each(|(from, to)| sources[to].push(from));
        let mut queue: std::collections::VecDeque<(usize, usize)> = targets.iter().map(|&state| (state, 0)).collect();
        while let Some((state, distance)) = queue.pop_front() {
            if distances[state].is_none() {
                distances[state] = Some(distance);
                queue.extend(sources[state].iter().map(|&source| (source, distance + 1)));
            }
        }
        distances
    }

    /// Returns the enumeration of the states' names, for a variable that holds a node's state.
    pub fn state_sort(&self) -> Sort {
        Sort::Enum(self.states.iter().map(|state| state.name.clone()).collect())
    }
}

/// One state of a protocol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// The name of the state.
    pub name: String,
    /// The requirements that have to be met while a node is in this state.
    pub needs: Features,
    /// The capabilities that a node provides in this state.
    pub offers: Features,
}

impl State {
    /// Returns whether a fault handler may lead to `target`. It has to need strictly less, so that handling terminates.
    pub fn can_fall_to(&self, target: &State) -> bool {
        target.needs.is_subset(&self.needs) && target.needs != self.needs
    }
}

/// One alternative for running an operation in a state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    /// The index of the source state.
    pub from: usize,
    /// The index in [`Protocol::operations`].
    pub operation: usize,
    /// The index of the target state.
    pub to: usize,
    /// The requirements that have to be met while it runs, which include those of both ends.
    pub needs: Features,
    /// The capabilities that stay available while it runs, which both ends have to offer.
    pub keeps: Features,
}

/// How closely an offered protocol has to match a wanted one. Each kind implies the ones after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchKind {
    /// The interfaces are equal, and the offer simulates the wanted protocol (Def. 4.3).
    Exact,
    /// The offer simulates the wanted protocol, but may require less, and have more capabilities and operations.
    Plugin,
    /// The offer may answer each operation with a sequence of its own (f-simulation, Def. 4.8).
    Flexible,
}

impl std::fmt::Display for MatchKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            MatchKind::Exact => "exact",
            MatchKind::Plugin => "plugin",
            MatchKind::Flexible => "flexible",
        })
    }
}

/// The claim that `have` can stand in for `want`.
#[derive(Clone, Debug)]
pub struct MatchClaim {
    /// The name under which the claim is reported.
    pub name: String,
    /// Where the claim is written.
    pub span: Span,
    /// The kind of match that is claimed.
    pub kind: MatchKind,
    /// The protocol that is wanted, which is the specification.
    pub want: Arc<Protocol>,
    /// The protocol that is offered, which has to simulate it.
    pub have: Arc<Protocol>,
    /// Whether the claim is expected to fail.
    pub expect_failure: bool,
}

/// A topology, with all the claims that its file makes about it.
#[derive(Clone, Debug)]
pub struct Deployment {
    /// The nodes, their bindings and the plans.
    pub topology: Arc<Topology>,
    /// Whether the claims in [`topology::BUILT_IN`] apply. Some formats have their own claims instead.
    pub has_built_in_claims: bool,
    /// The static checks that were made as the file was read.
    pub inspections: Vec<Inspection>,
    /// The claims that stand for the inspections in a spec.
    pub restatement: Restatement,
    /// The model for the claims that a spec states about the topology, if there are any.
    pub stated: Option<Model>,
}

impl Deployment {
    /// Creates a deployment with only the built-in claims and the topology's plans.
    pub fn new(topology: Arc<Topology>) -> Self {
        let inspections = Vec::new();
        let restatement = Restatement::default();
        Deployment { topology, has_built_in_claims: true, inspections, restatement, stated: None }
    }
}
