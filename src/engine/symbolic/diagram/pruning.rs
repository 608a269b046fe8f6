//! Drops moves that cannot lie on a cycle, by looking at one digit at a time. A cycle of states is a cycle of each
//! digit's values too, so a move is lost to it if the digit could never get its value back.

use hashbrown::{HashMap, HashSet};

use super::Relation;
use super::forest::{Forest, Halt, NO_DIGIT, Set};
use super::relations::Edge;
use crate::budget::Stop;

/// For each digit and value, a bit for each value that may come next.
type Passages = Vec<Vec<u32>>;

impl Forest<'_> {
    /// Keeps every move that lies on a cycle of these relations inside the union of the sets.
    pub fn prune(&mut self, relations: &mut Vec<Relation>, within: &[Set]) -> Result<(), Stop> {
        self.run(|forest| {
            let occurring = forest.occurring(within)?;
            let row = |values: u32, from: usize| if values >> from & 1 == 1 { values } else { 0 };
            let rows = |(digit, &values)| (0..forest.arity(digit)).map(|from| row(values, from)).collect();
            let mut allowed: Passages = occurring.iter().enumerate().map(rows).collect();
            loop {
                let mut known = HashMap::new();
                for relation in relations.iter_mut() {
                    *relation = forest.keep_allowed(*relation, &allowed, &mut known)?;
                }
                relations.retain(|&relation| relation != Relation::EMPTY);
                if !forbid_one_way(&mut allowed, forest.passages(relations)) {
                    return Ok(());
                }
            }
        })
    }

    fn keep_allowed(
        &mut self,
        relation: Relation,
        allowed: &Passages,
        known: &mut HashMap<Relation, Relation>,
    ) -> Result<Relation, Halt> {
        let digit = self.relations.digit(relation);
        if let Some(&found) = known.get(&relation).or((digit == NO_DIGIT).then_some(&relation)) {
            return Ok(found);
        }
        let found = self.map_edges(relation, digit, |forest, edge| {
            let is_allowed = allowed[digit][usize::from(edge.from)] >> edge.to & 1 == 1;
            let rest = if is_allowed { forest.keep_allowed(edge.rest, allowed, known)? } else { Relation::EMPTY };
            Ok(Edge { rest, ..edge })
        })?;
        known.insert(relation, found);
        Ok(found)
    }

    fn passages(&self, relations: &[Relation]) -> Passages {
        let mut passages: Passages = (0..self.digits()).map(|digit| vec![0; self.arity(digit)]).collect();
        let (mut open, mut seen) = (relations.to_vec(), HashSet::new());
        while let Some(relation) = open.pop() {
            for edge in &self.relations.edges[self.relations.positions(relation)] {
                passages[self.relations.digit(relation)][usize::from(edge.from)] |= 1 << edge.to;
                open.extend(seen.insert(edge.rest).then_some(edge.rest));
            }
        }
        passages
    }
}

/// Whether some passage that is in use had no way back.
fn forbid_one_way(allowed: &mut Passages, used: Passages) -> bool {
    let mut is_stricter = false;
    for (allowed, used) in allowed.iter_mut().zip(used) {
        let (values, mut reach) = (0..used.len(), used.clone());
        for (via, from) in values.clone().flat_map(|via| values.clone().map(move |from| (via, from))) {
            if reach[from] >> via & 1 == 1 {
                reach[from] |= reach[via];
            }
        }
        for from in values.clone() {
            let way_back: u32 = values.clone().map(|to| (reach[to] >> from & 1) << to).sum();
            is_stricter |= used[from] & !way_back != 0;
            allowed[from] &= !used[from] | way_back;
        }
    }
    is_stricter
}
