//! Relations between states, as diagrams in which a digit that is skipped keeps its value. They are never collected.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::Digit;
use super::forest::{FALSE, Forest, Halt, NO_DIGIT, NodeId, Set, TRUE};
use crate::budget::Stop;

/// Equal relations are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation(pub(super) u32);

impl Relation {
    pub const EMPTY: Relation = Relation(0);
    pub const IDENTITY: Relation = Relation(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub from: u8,
    pub to: u8,
    /// On the digits below.
    pub rest: Relation,
}

struct Node {
    digit: Digit,
    /// Sorted, and none leads to the empty relation.
    edges: Range<usize>,
}

pub(super) struct Relations {
    nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    unique: HashTable<Relation>,
    hasher: DefaultHashBuilder,
    reversed: HashMap<Relation, Relation>,
    changing: HashMap<Relation, Relation>,
    /// None where the union is too large.
    pub unions: HashMap<(Relation, Relation), Option<Relation>>,
}

impl Default for Relations {
    fn default() -> Self {
        let (empty, identity) = (Relation::EMPTY, Relation::IDENTITY);
        Relations {
            nodes: [empty, identity].map(|_| Node { digit: NO_DIGIT, edges: 0..0 }).into(),
            edges: Vec::new(),
            unique: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            reversed: [(empty, empty), (identity, identity)].into_iter().collect(),
            changing: [(empty, empty), (identity, empty)].into_iter().collect(),
            unions: HashMap::new(),
        }
    }
}

impl Relations {
    #[inline(always)]
    pub fn digit(&self, relation: Relation) -> Digit {
        self.nodes[relation.0 as usize].digit
    }

    /// Positions in [`Self::edges`].
    #[inline(always)]
    pub fn positions(&self, relation: Relation) -> Range<usize> {
        self.nodes[relation.0 as usize].edges.clone()
    }
}

impl Forest<'_> {
    /// The relation's edges at a digit that is not below its top.
    pub(super) fn edges(&self, relation: Relation, digit: Digit) -> Vec<Edge> {
        if self.relations.digit(relation) == digit {
            return self.relations.edges[self.relations.positions(relation)].to_vec();
        }
        (0..self.arity(digit) as u8).map(|value| Edge { from: value, to: value, rest: relation }).collect()
    }

    pub(super) fn relation(&mut self, digit: Digit, mut wanted: Vec<Edge>) -> Relation {
        wanted.retain(|edge| edge.rest != Relation::EMPTY);
        wanted.sort_by_key(|edge| (edge.from, edge.to));
        let Some(&Edge { rest, .. }) = wanted.first() else { return Relation::EMPTY };
        if wanted.len() == self.arity(digit) && wanted.iter().all(|edge| edge.from == edge.to && edge.rest == rest) {
            return rest;
        }
        let Relations { nodes, edges, unique, hasher, .. } = &mut self.relations;
        let content = |relation: &Relation| {
            let node = &nodes[relation.0 as usize];
            (node.digit, &edges[node.edges.clone()])
        };
        let (key, fresh) = ((digit, &wanted[..]), Relation(nodes.len() as u32));
        let entry =
            unique.entry(hasher.hash_one(key), |known| content(known) == key, |known| hasher.hash_one(content(known)));
        let relation = *entry.or_insert(fresh).get();
        if relation == fresh {
            nodes.push(Node { digit, edges: edges.len()..edges.len() + wanted.len() });
            edges.extend(wanted);
        }
        relation
    }

    /// The relation with each of its edges at this digit replaced.
    pub(super) fn map_edges(
        &mut self,
        relation: Relation,
        digit: Digit,
        mut replace: impl FnMut(&mut Self, Edge) -> Result<Edge, Halt>,
    ) -> Result<Relation, Halt> {
        self.tick()?;
        let edges =
            self.edges(relation, digit).into_iter().map(|edge| replace(self, edge)).collect::<Result<_, _>>()?;
        Ok(self.relation(digit, edges))
    }

    /// Gives these digits any values, and keeps the others.
    pub fn havoc(&mut self, mut digits: Vec<Digit>) -> Relation {
        digits.sort_unstable();
        digits.into_iter().rev().fold(Relation::IDENTITY, |rest, digit| {
            let values = 0..self.arity(digit) as u8;
            let edges = values.clone().flat_map(|from| values.clone().map(move |to| Edge { from, to, rest }));
            self.relation(digit, edges.collect())
        })
    }

    /// The moves of the relation that meet a condition on both states.
    pub fn restrict(&mut self, relation: Relation, condition: &Set) -> Result<Relation, Stop> {
        self.run(|forest| forest.restrict_below(relation, condition.id(), &mut HashMap::new()))
    }

    fn restrict_below(
        &mut self,
        relation: Relation,
        condition: NodeId,
        known: &mut HashMap<(Relation, NodeId), Relation>,
    ) -> Result<Relation, Halt> {
        if relation == Relation::EMPTY || condition <= TRUE {
            return Ok(if condition == FALSE { Relation::EMPTY } else { relation });
        }
        if let Some(&found) = known.get(&(relation, condition)) {
            return Ok(found);
        }
        let digit = self.relations.digit(relation).min(self.digit(condition));
        let found = self.map_edges(relation, digit, |forest, edge| {
            let now = forest.branch(condition, digit, edge.from.into());
            let next = forest.child(now, 2 * digit as u32 + 1, edge.to.into());
            Ok(Edge { rest: forest.restrict_below(edge.rest, next, known)?, ..edge })
        })?;
        known.insert((relation, condition), found);
        Ok(found)
    }

    pub fn reversed(&mut self, relation: Relation) -> Result<Relation, Stop> {
        self.run(|forest| forest.reverse(relation))
    }

    fn reverse(&mut self, relation: Relation) -> Result<Relation, Halt> {
        if let Some(&found) = self.relations.reversed.get(&relation) {
            return Ok(found);
        }
        let found = self.map_edges(relation, self.relations.digit(relation), |forest, edge| {
            Ok(Edge { from: edge.to, to: edge.from, rest: forest.reverse(edge.rest)? })
        })?;
        self.relations.reversed.extend([(relation, found), (found, relation)]);
        Ok(found)
    }

    /// The moves that change the state.
    pub fn changing(&mut self, relation: Relation) -> Result<Relation, Stop> {
        self.run(|forest| forest.drop_identity(relation))
    }

    fn drop_identity(&mut self, relation: Relation) -> Result<Relation, Halt> {
        if let Some(&found) = self.relations.changing.get(&relation) {
            return Ok(found);
        }
        let found = self.map_edges(relation, self.relations.digit(relation), |forest, edge| {
            Ok(if edge.from == edge.to { Edge { rest: forest.drop_identity(edge.rest)?, ..edge } } else { edge })
        })?;
        self.relations.changing.insert(relation, found);
        Ok(found)
    }

    /// The edge that a pair of points takes from the relation's top, if there is one.
    fn edge_of(&self, relation: Relation, from: &[u8], to: &[u8]) -> Option<&Edge> {
        let digit = self.relations.digit(relation);
        let edges = &self.relations.edges[self.relations.positions(relation)];
        edges.iter().find(|edge| (edge.from, edge.to) == (from[digit], to[digit]))
    }

    /// `changed` is the number of digits in which the points differ.
    pub fn relates(&self, mut relation: Relation, from: &[u8], to: &[u8], mut changed: usize) -> bool {
        while let Some(edge) = self.edge_of(relation, from, to) {
            (relation, changed) = (edge.rest, changed - usize::from(edge.from != edge.to));
        }
        relation == Relation::IDENTITY && changed == 0
    }
}
