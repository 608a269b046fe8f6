//! Symbolic proofs, whose witnesses are inductive invariants, ranking functions and arguments about fair cycles.
//!
//! The proof checker walks through the claim, and this module searches for each witness as the checker asks for it.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::closures::{Closures, Direction, with_closures};
use super::distances::Distances;
use super::peeling::Peeling;
use crate::budget::Stop;
use crate::certificate::{Edge, Node, Sets, Witness};
use crate::model::{Model, State, VarId};
use crate::verify::Rejection;
use crate::verify::diagram::{ALL, Built, Function, NONE};
use crate::verify::goals::{self, Part};
use crate::verify::lemmas::{Lemmas, Source, WitnessRequest};
use crate::verify::space::{Graph, Rule, Space};

/// Proves one part of a claim, in a space whose digits have these names.
pub fn prove(part: &Part, space: &mut Space, digits: &[String]) -> Result<Sets, Rejection> {
    let mut witnesses = Vec::new();
    let mut stages = VecDeque::new();
    with_closures(&space.arities.clone(), &space.budget.clone(), |closures| {
        let source: Source = &mut |space, need| {
            witnesses.push(search(space, closures, need, &mut stages)?);
            Ok(witnesses[witnesses.len() - 1].clone())
        };
        goals::require(Lemmas { space, source }, &part.claim, part.holds)
    })?;
    let mut table = NodeTable { space, nodes: Vec::new(), numbers: [(ALL.node, 0)].into_iter().collect() };
    let states = table.edge(table.space.states)?;
    let witnesses =
        witnesses.iter().map(|witness| witness.map(|&function| table.edge(function))).collect::<Result<_, _>>()?;
    Ok(Sets { digits: digits.to_vec(), states, witnesses, nodes: table.nodes })
}

const HAS_FAIR_CYCLE: Stop = Stop::Beyond("the search for a proof found a fair cycle");

/// Finds the witness for one obligation. `stages` holds the stages of a fair-cycle elimination that the checker is yet
/// to ask for.
fn search(
    space: &mut Space,
    closures: &mut Closures,
    request: WitnessRequest,
    stages: &mut VecDeque<Witness<Function>>,
) -> Result<Witness<Function>, Stop> {
    Ok(match request {
        WitnessRequest::Progress { rules, through, goal } => {
            let within = space.min(through, goal)?;
            Witness::Rank(Distances::new(space, rules).to(space, goal, within)?)
        }
        WitnessRequest::InductiveInvariant { rules, stop, safe } => {
            Witness::Set(inductive_invariant(space, closures, rules, stop, safe)?)
        }
        WitnessRequest::FairRecurrentSet { graph, constraints } => {
            Witness::Set(Peeling::of(space, closures, graph.clone(), constraints)?.graph.states)
        }
        WitnessRequest::FairTermination { stop, constraints } => {
            let rules = space.rules.clone();
            let open = space.complement(stop)?;
            let peeling = Peeling::of(space, closures, Graph { states: open, rules: rules.clone() }, constraints)?;
            let set = space
                .complement(peeling.graph.states)
                .and_then(|safe| inductive_invariant(space, closures, &rules, stop, safe))?;
            // The checker will ask for the stages of this very graph next, so keep them.
            if set == space.states {
                *stages = peeling.stages.into();
            }
            Witness::Set(set)
        }
        WitnessRequest::Stage { graph, constraints } => {
            if stages.is_empty() {
                let peeling = Peeling::of(space, closures, graph.clone(), constraints)?;
                *stages = if peeling.graph.states == NONE { peeling.stages.into() } else { VecDeque::new() };
            }
            stages.pop_front().ok_or(HAS_FAIR_CYCLE)?
        }
    })
}

/// Computes the greatest inductive invariant within `safe`: the states from which no path leaves `safe` or the proof's
/// states before it comes to `stop`.
fn inductive_invariant(
    space: &mut Space,
    closures: &mut Closures,
    rules: &[Rule],
    stop: Function,
    safe: Function,
) -> Built {
    let through = space.complement(stop)?;
    let states = space.states;
    let unsafe_states = space.complement(safe)?;
    let outside = space.without(ALL, states)?;
    let lost = space.pre_image(rules, through, outside, 0).and_then(|leaving| space.min(leaving, unsafe_states))?;
    let within = space.min(through, lost)?;
    closures.closure(space, rules, Direction::Backward, lost, within).and_then(|doomed| space.complement(doomed))
}

/// The certificate's table of diagram nodes. They are numbered depth first, so that equal functions are always written
/// alike.
struct NodeTable<'s, 'a> {
    space: &'s Space<'a>,
    nodes: Vec<Node>,
    numbers: HashMap<u32, u32>,
}

impl NodeTable<'_, '_> {
    /// Adds the nodes of `function` that the table lacks, and returns the edge to its root.
    fn edge(&mut self, function: Function) -> Result<Edge, Stop> {
        if function == NONE {
            return Ok(Edge::Undefined);
        }
        if !self.numbers.contains_key(&function.node) {
            let space = self.space;
            let level = self.space.level(function);
            let edge = |value| crate::stack::grow(|| self.edge(space.child(function.bare(), level, value)));
            let edges = (0..space.arities[level / 2]).map(edge).collect::<Result<_, _>>()?;
            self.nodes.push(Node { digit: level / 2 - space.encoding.first_digit, edges });
            self.numbers.insert(function.node, self.nodes.len() as u32);
        }
        let weight = function.offset.try_into().map_err(|_| Stop::Beyond("a proof's ranks are below 2^32"))?;
        Ok(Edge::To { node: self.numbers[&function.node], weight })
    }
}

/// Returns `universe` with its states replaced by `states`. `owners` gives the variable of each digit.
pub fn only(model: &Model, universe: &Sets, owners: &[VarId], states: &[State]) -> Sets {
    let mut taken = vec![0; model.variables.len()];
    let place = |&var: &VarId| {
        taken[var] += 1;
        (var, model.variables[var].domain.digits()[taken[var] - 1])
    };
    let places: Vec<_> = owners.iter().map(place).collect();
    let mut nodes = Vec::new();
    let root = trie(model, &places, 0, states.iter().collect(), &mut nodes);
    Sets { digits: universe.digits.clone(), states: root, witnesses: Vec::new(), nodes }
}

/// Encodes `states` as a trie over the digits from `digit` on. `places` gives each digit's variable, shift and arity.
fn trie(
    model: &Model,
    places: &[(VarId, (u32, u8))],
    digit: usize,
    states: Vec<&State>,
    nodes: &mut Vec<Node>,
) -> Edge {
    let Some(&(var, (shift, arity))) = places.get(digit).filter(|_| !states.is_empty()) else {
        return if states.is_empty() { Edge::Undefined } else { Edge::To { node: 0, weight: 0 } };
    };
    let mut parts = vec![Vec::new(); arity.into()];
    for state in states {
        let offset = state[var].abs_diff(model.variables[var].domain.low);
        parts[((offset >> shift) % u64::from(arity)) as usize].push(state);
    }
    let edges =
        parts.into_iter().map(|part| crate::stack::grow(|| trie(model, places, digit + 1, part, nodes))).collect();
    nodes.push(Node { digit, edges });
    Edge::To { node: nodes.len() as u32, weight: 0 }
}
