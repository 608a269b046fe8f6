//! Drops moves that cannot lie on a cycle, by projecting the relations on one digit at a time.
//!
//! A cycle of states projects to a cycle of each digit's values. So a move is on no cycle if some digit could never get
//! its old value back.

use hashbrown::{HashMap, HashSet};

use super::forest::{Forest, Halt, NO_DIGIT, Set};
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

    /// Restricts the relations to the edges that `allowed` has, and drops those that are left empty.
    fn all_kept(&mut self, relations: &[Relation], allowed: &ValueGraphs) -> Result<Vec<Relation>, Halt> {
        let mut known = HashMap::new();
        let kept = relations.iter().map(|&relation| self.keep_allowed(relation, allowed, &mut known));
        kept.filter(|kept| !matches!(kept, Ok(Relation::EMPTY))).collect()
    }

    /// Restricts a relation to the edges that `allowed` has.
    fn keep_allowed(
        &mut self,
        relation: Relation,
        allowed: &ValueGraphs,
        known: &mut HashMap<Relation, Relation>,
    ) -> Result<Relation, Halt> {
        let digit = self.relations.digit(relation);
        if let Some(&found) = known.get(&relation).or((digit == NO_DIGIT).then_some(&relation)) {
            return Ok(found);
        }
        let found = self.map_edges(relation, digit, |forest, edge| {
            let is_allowed = allowed[digit.index()][usize::from(edge.from)] >> edge.to & 1 == 1;
            let rest = if is_allowed { forest.keep_allowed(edge.rest, allowed, known)? } else { Relation::EMPTY };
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
