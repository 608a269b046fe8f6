//! Drops what is on no fair cycle, in stages that the checker can follow (Emerson, Lei, 1986).

use hashbrown::HashSet;
use petgraph::graph::DiGraph;

use super::closure::{Closure, Direction};
use crate::budget::Stop;
use crate::certificate::Witness;
use crate::model::Constraint;
use crate::verify::diagram::{ALL, Built, Function, NONE};
use crate::verify::space::{Graph, Space};

pub struct Peeling {
    /// In the end, every duty can be met from each of its states.
    pub graph: Graph,
    pub stages: Vec<Witness<Function>>,
}

impl Peeling {
    /// The first duty is to move at all. It drops one layer at a time, so it is held back while the others do well.
    pub fn of(space: &mut Space, graph: Graph, duties: &[Constraint]) -> Result<Self, Stop> {
        let (mut peeling, mut layers) = (Peeling { graph, stages: Vec::new() }, 1usize);
        while peeling.graph.states != NONE {
            let before = peeling.graph.states;
            while peeling.order_values(space)? {}
            for direction in [Direction::Forward, Direction::Backward] {
                (1..duties.len()).try_for_each(|duty| peeling.cut(space, duties, duty, direction).map(drop))?;
            }
            for _ in 0..layers {
                if !(peeling.cut(space, duties, 0, Direction::Forward)?
                    | peeling.cut(space, duties, 0, Direction::Backward)?)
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

    /// Where a move that meets the duty ends, or for the backward direction, where it starts.
    fn meeting(&self, space: &mut Space, duty: &Constraint, direction: Direction) -> Built {
        let Graph { states, rules } = &self.graph;
        let by_move = rules.iter().filter(|(step, _)| match duty {
            Constraint::Weak(own) | Constraint::Strong(own) => step == own,
            Constraint::Taken(steps) => steps[*step],
            Constraint::Often(_) | Constraint::Response(_) | Constraint::Changes(_) => false,
        });
        if direction == Direction::Backward || matches!(duty, Constraint::Changes(_)) {
            return space.meeting(duty, rules, *states);
        }
        let ends = Closure::new(space, by_move, direction, 0).image(space, *states, *states)?;
        space.meeting(duty, &[], *states).and_then(|by_visit| space.min(by_visit, ends))
    }

    /// Whether that dropped a state.
    fn cut(
        &mut self,
        space: &mut Space,
        duties: &[Constraint],
        duty: usize,
        direction: Direction,
    ) -> Result<bool, Stop> {
        let (states, mut kept) = (self.graph.states, self.meeting(space, &duties[duty], direction)?);
        if duty > 0 && kept != states {
            kept = Closure::new(space, &self.graph.rules, direction, 0).of(space, kept, states)?;
        }
        let dropped = space.without(states, kept).and_then(|rest| space.owing(&duties[duty], rest))?;
        self.graph.states = space.without(states, dropped)?;
        self.stages.extend((dropped != NONE).then_some(Witness::Cut { duty, kept }));
        Ok(dropped != NONE)
    }

    /// A cycle of states is a cycle of each digit's values too. Tells whether that dropped a move.
    fn order_values(&mut self, space: &mut Space) -> Result<bool, Stop> {
        let (mut passages, stages) = (vec![Vec::new(); space.arities.len()], self.stages.len());
        let mut rules = Vec::new();
        for (step, moves) in &self.graph.rules {
            let sources = space.sources(moves, self.graph.states, self.graph.states, 0)?;
            if sources != NONE {
                let taken = space.add(moves.relation, sources)?;
                moves.written.iter().for_each(|&digit| passages[digit].extend(changes(space, taken, digit)));
                rules.push((*step, moves.clone()));
            }
        }
        for (digit, passages) in passages.iter().enumerate() {
            let ranks = ranks(space.arities[digit], passages);
            if passages.iter().any(|&(from, to)| ranks[from as usize] != ranks[to as usize]) {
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

/// The digit's values before and after the relation's moves.
fn changes(space: &Space, relation: Function, digit: usize) -> HashSet<(u32, u32)> {
    let (mut open, mut seen, mut changes) = (vec![relation], HashSet::new(), HashSet::new());
    while let Some(rest) = open.pop() {
        let (level, values) = (space.level(rest), 0..space.arities[digit]);
        if rest == NONE || !seen.insert(rest) {
            continue;
        }
        if rest != ALL && level < 2 * digit {
            open.extend((0..space.arities[level / 2]).map(|value| space.child(rest, level, value)));
            continue;
        }
        let pairs = values.clone().flat_map(|now| values.clone().map(move |next| (now, next)));
        let taken =
            pairs.filter(|&(now, next)| space.child(space.child(rest, 2 * digit, now), 2 * digit + 1, next) != NONE);
        changes.extend(taken.map(|(now, next)| (now as u32, next as u32)));
    }
    changes
}

/// For each value, a rank that no passage raises, and that is shared only by values on a cycle.
fn ranks(values: usize, passages: &[(u32, u32)]) -> Vec<u8> {
    let (mut graph, mut ranks) = (DiGraph::<(), ()>::new(), vec![0; values]);
    (0..values).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(passages.iter().copied().collect::<std::collections::BTreeSet<_>>());
    for (rank, component) in (0..).zip(petgraph::algo::kosaraju_scc(&graph)) {
        component.iter().for_each(|value| ranks[value.index()] = rank);
    }
    ranks
}
