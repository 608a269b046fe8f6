//! Fair-cycle detection by the Emerson-Lei fixpoint (1986), recorded as stages that the proof checker can replay.
//!
//! Each stage removes states or moves that are on no fair cycle.

use hashbrown::HashSet;
use petgraph::graph::DiGraph;

use super::closures::{Closures, Direction};
use crate::budget::Stop;
use crate::certificate::Witness;
use crate::model::Constraint;
use crate::verify::diagram::{ALL, Built, Function, NONE};
use crate::verify::space::{Graph, Space};

/// What is left of a graph after the fixpoint, and how the rest was removed.
pub struct Peeling {
    /// The remaining graph. Every constraint can be met from each of its states. It is empty without a fair cycle.
    pub graph: Graph,
    /// The witnesses for the removals, in order.
    pub stages: Vec<Witness<Function>>,
}

impl Peeling {
    /// Removes states and moves from `graph` until no stage removes any more.
    ///
    /// Constraint 0 is to move at all. It removes only one layer of states a stage, so it is rationed in favour of the
    /// others: it starts with one layer a round, and that doubles.
    pub fn of(
        space: &mut Space,
        closures: &mut Closures,
        graph: Graph,
        constraints: &[Constraint],
    ) -> Result<Self, Stop> {
        let mut peeling = Peeling { graph, stages: Vec::new() };
        let mut layers = 1usize;
        while peeling.graph.states != NONE {
            let before = peeling.graph.states;
            while peeling.order_values(space)? {}
            // Steps that have to be taken again and again rule out the most, so their constraints go first.
            for index in (1..constraints.len()).filter(|&index| matches!(constraints[index], Constraint::Taken(_))) {
                peeling.cut(space, closures, constraints, index, Direction::Forward)?;
                peeling.cut(space, closures, constraints, index, Direction::Backward)?;
            }
            for direction in [Direction::Forward, Direction::Backward] {
                (1..constraints.len())
                    .try_for_each(|index| peeling.cut(space, closures, constraints, index, direction).map(drop))?;
            }
            for _ in 0..layers {
                if !(peeling.cut(space, closures, constraints, 0, Direction::Forward)?
                    | peeling.cut(space, closures, constraints, 0, Direction::Backward)?)
                {
                    break;
                }
            }
            if peeling.graph.states == before {
                break;
            }
            layers = layers.saturating_mul(2);
        }
        Ok(peeling)
    }

    /// Returns the states in which a move that meets the constraint ends or, in the backward direction, starts.
    fn where_met(
        &self,
        space: &mut Space,
        closures: &mut Closures,
        constraint: &Constraint,
        direction: Direction,
    ) -> Built {
        let Graph { states, rules } = &self.graph;
        let by_move = rules.iter().filter(|(step, _)| match constraint {
            Constraint::Weak(fair_step) | Constraint::Strong(fair_step) => step == fair_step,
            Constraint::Taken(steps) | Constraint::TakenOr(steps, _) | Constraint::TakenIf(steps, _) => steps[*step],
            Constraint::Often(_) | Constraint::Response(_) | Constraint::Changes(_) => false,
        });
        if direction == Direction::Backward || matches!(constraint, Constraint::Changes(_)) {
            return space.where_met(constraint, rules, *states);
        }
        let ends = closures.image(space, by_move, *states)?;
        space.where_met(constraint, &[], *states).and_then(|by_visit| space.min(by_visit, ends))
    }

    /// Removes the states where the constraint at `index` applies and that cannot reach, or be reached from, a place
    /// where it is met. Returns whether there were any.
    fn cut(
        &mut self,
        space: &mut Space,
        closures: &mut Closures,
        constraints: &[Constraint],
        index: usize,
        direction: Direction,
    ) -> Result<bool, Stop> {
        let states = self.graph.states;
        let mut kept = self.where_met(space, closures, &constraints[index], direction)?;
        if index > 0 {
            kept = closures.closure(space, &self.graph.rules, direction, kept, states)?;
        }
        let dropped = space.without(states, kept).and_then(|rest| space.where_applies(&constraints[index], rest))?;
        self.graph.states = space.without(states, dropped)?;
        self.stages.extend((dropped != NONE).then_some(Witness::Cut { duty: index, kept }));
        Ok(dropped != NONE)
    }

    /// Removes the moves that change a digit irreversibly, and returns whether there were any. A cycle of states
    /// projects to a cycle of each digit's values, so such moves are on none.
    fn order_values(&mut self, space: &mut Space) -> Result<bool, Stop> {
        let mut value_edges = vec![Vec::new(); space.arities.len()];
        let stages = self.stages.len();
        let mut rules = Vec::new();
        // Project the moves that remain onto each digit that they write.
        for (step, moves) in &self.graph.rules {
            let sources = space.sources(moves, self.graph.states, self.graph.states, 0)?;
            if sources != NONE {
                let taken = space.add(moves.relation, sources)?;
                moves.written.iter().for_each(|&digit| value_edges[digit].extend(changes(space, taken, digit)));
                rules.push((*step, moves.clone()));
            }
        }
        // Keep only the moves that stay within an SCC of the digit's values.
        for (digit, value_edges) in value_edges.iter().enumerate() {
            let ranks = ranks(space.arities[digit], value_edges);
            if value_edges.iter().any(|&(from, to)| ranks[from as usize] != ranks[to as usize]) {
                for (_, moves) in &mut rules {
                    [_, *moves, _] = space.by_trend(moves, digit, &ranks)?;
                }
                self.stages.push(Witness::Order { digit: digit - space.encoding.first_digit, ranks });
            }
        }
        self.graph.rules = rules;
        Ok(self.stages.len() > stages)
    }
}

/// Projects the relation onto one digit, as pairs of its values before and after a move.
fn changes(space: &Space, relation: Function, digit: usize) -> HashSet<(u32, u32)> {
    let mut pending = vec![relation];
    let mut seen = HashSet::new();
    let mut changes = HashSet::new();
    while let Some(rest) = pending.pop() {
        let level = space.level(rest);
        let values = 0..space.arities[digit];
        if rest == NONE || !seen.insert(rest) {
            continue;
        }
        if rest != ALL && level < 2 * digit {
            pending.extend((0..space.arities[level / 2]).map(|value| space.child(rest, level, value)));
            continue;
        }
        let pairs = values.clone().flat_map(|now| values.clone().map(move |next| (now, next)));
        let taken =
            pairs.filter(|&(now, next)| space.child(space.child(rest, 2 * digit, now), 2 * digit + 1, next) != NONE);
        changes.extend(taken.map(|(now, next)| (now as u32, next as u32)));
    }
    changes
}

/// Ranks the values by their SCCs in reverse topological order, so that no edge raises the rank.
fn ranks(values: usize, value_edges: &[(u32, u32)]) -> Vec<u8> {
    let mut graph = DiGraph::<(), ()>::new();
    let mut ranks = vec![0; values];
    (0..values).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(value_edges.iter().copied().collect::<std::collections::BTreeSet<_>>());
    for (rank, component) in (0..).zip(petgraph::algo::kosaraju_scc(&graph)) {
        component.iter().for_each(|value| ranks[value.index()] = rank);
    }
    ranks
}
