//! Drops moves that cannot lie on a cycle, by projecting the relations on one digit at a time.
//!
//! A cycle of states projects to a cycle of each digit's values. So a move is on no cycle if some digit could never get
//! its old value back.

use hashbrown::{HashMap, HashSet};

use super::forest::{FALSE, Forest, Halt, NO_DIGIT, NodeId, Set};
use super::relations::Edge;
use super::{Digit, Relation};
use crate::budget::Stop;

/// A graph on the values of each digit: for each digit and value, a bit for each value that may come next.
pub type ValueGraphs = Vec<Vec<u32>>;

impl Forest<'_> {
    /// Removes moves from the relations, but keeps every move that lies on a cycle inside the union of the `within`
    /// sets. Returns the changes of each digit that are left.
    pub fn prune(&mut self, relations: &mut Vec<Relation>, within: &[Set]) -> Result<ValueGraphs, Stop> {
        self.run(|forest| {
            // Start by allowing every change between values that occur in the sets.
            let occurring = forest.occurring(within)?;
            let row = |values: u32, from: usize| if values >> from & 1 == 1 { values } else { 0 };
            let rows = |(digit, &values)| (0..forest.arity(digit)).map(|from| row(values, from)).collect();
            let mut allowed: ValueGraphs = Digit::all(occurring.len()).zip(&occurring).map(rows).collect();
            // Dropping a move because of one digit may break the cycles of another, so iterate to a fixpoint.
            loop {
                *relations = forest.all_kept(relations, &allowed)?;
                if !forbid_one_way(&mut allowed, forest.value_graphs(relations)) {
                    return Ok(allowed);
                }
            }
        })
    }

    /// Removes from other relations the moves that [`Self::prune`] has ruled out.
    pub fn prune_alike(&mut self, relations: &[Relation], allowed: &ValueGraphs) -> Result<Vec<Relation>, Stop> {
        self.run(|forest| forest.all_kept(relations, allowed))
    }

    /// Returns the relations without the edges that no move from a state of the `within` sets takes.
    pub fn used_parts(&mut self, relations: &[Relation], within: &[Set]) -> Result<Vec<Relation>, Stop> {
        self.run(|forest| {
            let mut parts = Vec::new();
            for &relation in relations {
                let mut used = HashSet::new();
                let mut known = HashMap::new();
                for set in within {
                    forest.mark_used(set.id(), relation, &mut used, &mut known)?;
                }
                let is_used = |node: Relation, _, edge: Edge| used.contains(&(node, edge));
                parts.push(forest.keep_edges(relation, &is_used, &mut HashMap::new())?);
            }
            Ok(parts)
        })
    }

    /// Records the edges that moves from `set` take, each with its node, and returns whether there is such a move.
    fn mark_used(
        &mut self,
        set: NodeId,
        relation: Relation,
        used: &mut HashSet<(Relation, Edge)>,
        known: &mut HashMap<(NodeId, Relation), bool>,
    ) -> Result<bool, Halt> {
        let digit = self.relations.digit(relation);
        if set == FALSE || digit == NO_DIGIT {
            return Ok(set != FALSE && relation != Relation::EMPTY);
        }
        if let Some(&has_move) = known.get(&(set, relation)) {
            return Ok(has_move);
        }
        self.tick()?;
        let mut has_move = false;
        if self.digit(set) < digit {
            for value in 0..self.children(set).len() {
                has_move |= self.mark_used(self.children(set)[value], relation, used, known)?;
            }
        } else {
            for position in self.relations.positions(relation) {
                let edge = self.relations.edges[position];
                if self.mark_used(self.branch(set, digit, edge.from.into()), edge.rest, used, known)? {
                    used.insert((relation, edge));
                    has_move = true;
                }
            }
        }
        known.insert((set, relation), has_move);
        Ok(has_move)
    }

    /// Restricts the relations to the edges that `allowed` has, and drops those that are left empty.
    fn all_kept(&mut self, relations: &[Relation], allowed: &ValueGraphs) -> Result<Vec<Relation>, Halt> {
        let mut known = HashMap::new();
        let is_allowed =
            |_, digit: Digit, edge: Edge| allowed[digit.index()][usize::from(edge.from)] >> edge.to & 1 == 1;
        let kept = relations.iter().map(|&relation| self.keep_edges(relation, &is_allowed, &mut known));
        kept.filter(|kept| !matches!(kept, Ok(Relation::EMPTY))).collect()
    }

    /// Restricts a relation to the edges that `is_kept` accepts, given their node and its digit.
    fn keep_edges(
        &mut self,
        relation: Relation,
        is_kept: &impl Fn(Relation, Digit, Edge) -> bool,
        known: &mut HashMap<Relation, Relation>,
    ) -> Result<Relation, Halt> {
        let digit = self.relations.digit(relation);
        if let Some(&found) = known.get(&relation).or((digit == NO_DIGIT).then_some(&relation)) {
            return Ok(found);
        }
        let found = self.map_edges(relation, digit, |forest, edge| {
            let rest = if is_kept(relation, digit, edge) {
                forest.keep_edges(edge.rest, is_kept, known)?
            } else {
                Relation::EMPTY
            };
            Ok(Edge { rest, ..edge })
        })?;
        known.insert(relation, found);
        Ok(found)
    }

    /// Projects the relations on each digit.
    fn value_graphs(&self, relations: &[Relation]) -> ValueGraphs {
        let mut value_graphs: ValueGraphs = Digit::all(self.digits()).map(|digit| vec![0; self.arity(digit)]).collect();
        let mut open = relations.to_vec();
        let mut seen = HashSet::new();
        while let Some(relation) = open.pop() {
            for edge in &self.relations.edges[self.relations.positions(relation)] {
                value_graphs[self.relations.digit(relation).index()][usize::from(edge.from)] |= 1 << edge.to;
                open.extend(seen.insert(edge.rest).then_some(edge.rest));
            }
        }
        value_graphs
    }
}

/// Removes from `allowed` each edge of `used` that is on no cycle of `used`. Returns whether there was one.
fn forbid_one_way(allowed: &mut ValueGraphs, used: ValueGraphs) -> bool {
    let mut is_stricter = false;
    for (allowed, used) in allowed.iter_mut().zip(used) {
        let values = 0..used.len();
        let mut reach = used.clone();
        // Warshall's algorithm gives the transitive closure.
        for (via, from) in values.clone().flat_map(|via| values.clone().map(move |from| (via, from))) {
            if reach[from] >> via & 1 == 1 {
                reach[from] |= reach[via];
            }
        }
        for from in values.clone() {
            let returning: u32 = values.clone().map(|to| (reach[to] >> from & 1) << to).sum();
            is_stricter |= used[from] & !returning != 0;
            allowed[from] &= !used[from] | returning;
        }
    }
    is_stricter
}
