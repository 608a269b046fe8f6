//! Transition relations as identity-reduced diagrams, in which a skipped digit keeps its value. Their nodes are never
//! garbage-collected.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::{HashMap, HashSet, HashTable};

use super::cache::hash;
use super::forest::{FALSE, Forest, Halt, NO_DIGIT, NodeId, Set, TRUE};
use super::{Digit, Moment};
use crate::budget::Stop;

/// The id of a relation. Diagrams are canonical, so equal relations have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation(pub(super) u32);

impl Relation {
    /// The relation with no moves.
    pub const EMPTY: Relation = Relation(0);
    /// The relation that takes each state to itself.
    pub const IDENTITY: Relation = Relation(1);
}

/// The digits that bear on a relation.
#[derive(Default)]
pub struct Footprint {
    /// The digits that it reads or writes.
    pub touched: BTreeSet<Digit>,
    /// Those to which some move gives another value.
    pub changed: BTreeSet<Digit>,
}

/// A change of one digit from one value to another, which may be the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub from: u8,
    pub to: u8,
    /// The relation on the digits below.
    pub rest: Relation,
}

/// A node of a relation, with a sparse list of edges.
struct RelationNode {
    digit: Digit,
    /// Its range of [`Relations::edges`]. They are sorted, and none leads to the empty relation.
    edges: Range<usize>,
}

/// The nodes of all relations, with their unique table and the memo tables of operations on them.
pub(super) struct Relations {
    nodes: Vec<RelationNode>,
    pub edges: Vec<Edge>,
    /// Each relation with its hash, so that growing the table reads no node.
    unique: HashTable<(u32, Relation)>,
    reversed: HashMap<Relation, Relation>,
    changing: HashMap<Relation, Relation>,
    /// The unions that have been tried, with `None` for one that was too large.
    pub unions: HashMap<(Relation, Relation), Option<Relation>>,
}

impl Default for Relations {
    fn default() -> Self {
        let empty = Relation::EMPTY;
        let identity = Relation::IDENTITY;
        Relations {
            nodes: [empty, identity].map(|_| RelationNode { digit: NO_DIGIT, edges: 0..0 }).into(),
            edges: Vec::new(),
            unique: HashTable::new(),
            reversed: [(empty, empty), (identity, identity)].into_iter().collect(),
            changing: [(empty, empty), (identity, empty)].into_iter().collect(),
            unions: HashMap::new(),
        }
    }
}

impl Relations {
    /// Returns the topmost digit that the relation reads or writes.
    #[inline(always)]
    pub fn digit(&self, relation: Relation) -> Digit {
        self.nodes[relation.0 as usize].digit
    }

    /// Returns the positions in [`Self::edges`] of the edges of the relation's top node.
    #[inline(always)]
    pub fn positions(&self, relation: Relation) -> Range<usize> {
        self.nodes[relation.0 as usize].edges.clone()
    }
}

impl Forest<'_> {
    /// Returns the relation's edges at a digit that is not below its top. A skipped digit has an identity edge for each
    /// value.
    pub(super) fn edges(&self, relation: Relation, digit: Digit) -> Vec<Edge> {
        if self.relations.digit(relation) == digit {
            return self.relations.edges[self.relations.positions(relation)].to_vec();
        }
        (0..self.arity(digit) as u8).map(|value| Edge { from: value, to: value, rest: relation }).collect()
    }

    /// Returns the canonical relation that has these edges at `digit`.
    pub(super) fn relation(&mut self, digit: Digit, mut wanted: Vec<Edge>) -> Relation {
        wanted.retain(|edge| edge.rest != Relation::EMPTY);
        wanted.sort_by_key(|edge| (edge.from, edge.to));
        let Some(&Edge { rest, .. }) = wanted.first() else { return Relation::EMPTY };
        // The identity reduction: a node that keeps every value, and goes on alike for each, is skipped.
        if wanted.len() == self.arity(digit) && wanted.iter().all(|edge| edge.from == edge.to && edge.rest == rest) {
            return rest;
        }
        let Relations { nodes, edges, unique, .. } = &mut self.relations;
        let mix = |so_far: u32, edge: &Edge| {
            (hash(&[so_far, u32::from(edge.from) << 8 | u32::from(edge.to), edge.rest.0]) >> 32) as u32
        };
        let tag = wanted.iter().fold(digit.index() as u32, mix);
        let is_wanted = |&(known_tag, known): &(u32, Relation)| {
            let node = &nodes[known.0 as usize];
            known_tag == tag && node.digit == digit && edges[node.edges.clone()] == wanted
        };
        let fresh = Relation(nodes.len() as u32);
        let entry = unique.entry(hash(&[tag]), is_wanted, |&(tag, _)| hash(&[tag]));
        let (_, relation) = *entry.or_insert((tag, fresh)).get();
        if relation == fresh {
            nodes.push(RelationNode { digit, edges: edges.len()..edges.len() + wanted.len() });
            edges.extend(wanted);
        }
        relation
    }

    /// Rebuilds the relation with each of its edges at `digit` replaced.
    pub(super) fn map_edges(
        &mut self,
        relation: Relation,
        digit: Digit,
        mut replace: impl FnMut(&mut Self, Edge) -> Result<Edge, Halt>,
    ) -> Result<Relation, Halt> {
        self.tick()?;
        let mut edges = self.edges(relation, digit);
        for edge in &mut edges {
            *edge = replace(self, *edge)?;
        }
        Ok(self.relation(digit, edges))
    }

    /// Returns the relation that gives these digits any values, and keeps the others.
    pub fn havoc(&mut self, mut digits: Vec<Digit>) -> Relation {
        digits.sort_unstable();
        digits.into_iter().rev().fold(Relation::IDENTITY, |rest, digit| {
            let values = 0..self.arity(digit) as u8;
            let edges = values.clone().flat_map(|from| values.clone().map(move |to| Edge { from, to, rest }));
            self.relation(digit, edges.collect())
        })
    }

    /// Returns the moves of the relation that satisfy `condition`, which may read the current and the next state.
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
            let next = forest.child(now, digit.level(Moment::Next), edge.to.into());
            Ok(Edge { rest: forest.restrict_below(edge.rest, next, known)?, ..edge })
        })?;
        known.insert((relation, condition), found);
        Ok(found)
    }

    /// Returns the inverse relation, whose images are this one's pre-images.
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

    /// Returns the relation without its self-loops.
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

    /// Returns the digits that the relation depends on, and those that it changes.
    pub fn footprint(&self, relation: Relation) -> Footprint {
        let mut footprint = Footprint::default();
        let mut open = vec![relation];
        let mut seen = HashSet::new();
        while let Some(relation) = open.pop() {
            let digit = self.relations.digit(relation);
            for edge in &self.relations.edges[self.relations.positions(relation)] {
                footprint.touched.insert(digit);
                footprint.changed.extend((edge.from != edge.to).then_some(digit));
                open.extend(seen.insert(edge.rest).then_some(edge.rest));
            }
        }
        footprint
    }

    /// Returns the edge of the relation's top node that a pair of points takes, if there is one.
    fn edge_of(&self, relation: Relation, from: &[u8], to: &[u8]) -> Option<&Edge> {
        let digit = self.relations.digit(relation);
        let edges = &self.relations.edges[self.relations.positions(relation)];
        edges.iter().find(|edge| (edge.from, edge.to) == (from[digit], to[digit]))
    }

    /// Returns whether the relation has the move from `from` to `to`. `changed` is the number of digits in which they
    /// differ, which reveals a change in a skipped digit.
    pub fn relates(&self, mut relation: Relation, from: &[u8], to: &[u8], mut changed: usize) -> bool {
        while let Some(edge) = self.edge_of(relation, from, to) {
            (relation, changed) = (edge.rest, changed - usize::from(edge.from != edge.to));
        }
        relation == Relation::IDENTITY && changed == 0
    }
}
