//! Queries on a set: membership, picking a member, model counting, and export for certificates.

use hashbrown::{HashMap, HashSet};
use num_bigint::BigUint;

use super::forest::{FALSE, Forest, Halt, NodeId, Set, TRUE};
use super::{Digit, Point};
use crate::budget::Stop;
use crate::certificate::{Edge, Node};

impl Forest<'_> {
    /// Returns whether a set of states contains the point.
    pub fn contains(&self, set: &Set, point: &[u8]) -> bool {
        let mut node = set.id();
        while node > TRUE {
            node = self.children(node)[usize::from(point[self.digit(node)])];
        }
        node == TRUE
    }

    /// Changes `point` into a member of a non-empty set of states. From the top down, each digit keeps its value if it
    /// can.
    pub fn move_into(&self, set: &Set, point: &mut Point) {
        let mut node = set.id();
        while node > TRUE {
            let children = self.children(node);
            let value = &mut point[self.digit(node)];
            if children[usize::from(*value)] == FALSE {
                *value = children.iter().take_while(|&&child| child == FALSE).count() as u8;
            }
            node = children[usize::from(*value)];
        }
    }

    /// Returns the lexicographically least member of a non-empty set, as its current and its next values.
    pub fn least(&self, set: &Set) -> [Point; 2] {
        let mut node = set.id();
        let mut points = [vec![0; self.digits()], vec![0; self.digits()]];
        while node > TRUE {
            let value = self.children(node).iter().take_while(|&&child| child == FALSE).count();
            points[self.level(node) as usize % 2][self.digit(node)] = value as u8;
            node = self.children(node)[value];
        }
        points
    }

    /// Counts the assignments to `digits` that are in a set of states, which must test no other digit.
    pub fn count(&mut self, set: &Set, digits: impl Iterator<Item = Digit>) -> Result<BigUint, Stop> {
        let all = digits.map(|digit| BigUint::from(self.arity(digit))).product();
        let mut known = [(FALSE, BigUint::ZERO), (TRUE, all)].into_iter().collect();
        self.run(|forest| forest.count_below(set.id(), &mut known))?;
        Ok(known.remove(&set.id()).unwrap_or_default())
    }

    /// Records a node's count in `known`. Counts are over all the digits, so a node's is the mean of its children's,
    /// and skipped digits need no correction.
    fn count_below(&mut self, node: NodeId, known: &mut HashMap<NodeId, BigUint>) -> Result<(), Halt> {
        if !known.contains_key(&node) {
            self.tick()?;
            let arity = self.children(node).len();
            (0..arity).try_for_each(|value| self.count_below(self.children(node)[value], known))?;
            let total: BigUint = self.children(node).iter().map(|child| &known[child]).sum();
            known.insert(node, total / arity);
        }
        Ok(())
    }

    /// Counts the nodes of a set's diagram.
    pub fn size(&self, set: &Set) -> usize {
        self.size_up_to(set, usize::MAX)
    }

    /// Returns whether a set's diagram has more than this many nodes.
    pub fn has_more_nodes(&self, set: &Set, nodes: usize) -> bool {
        self.size_up_to(set, nodes + 1) > nodes
    }

    fn size_up_to(&self, set: &Set, most: usize) -> usize {
        let mut open = vec![set.id()];
        let mut seen = HashSet::new();
        while let Some(node) = open.pop().filter(|_| seen.len() < most) {
            if node > TRUE && seen.insert(node) {
                open.extend(self.children(node));
            }
        }
        seen.len()
    }

    /// Exports a set of states as a certificate's root edge and nodes. The set must test only `digits`, which are
    /// sorted, and which are renumbered from 0.
    pub fn table(&self, set: &Set, digits: &[Digit]) -> (Edge, Vec<Node>) {
        let mut known = [(FALSE, Edge::Undefined), (TRUE, Edge::To { node: 0, weight: 0 })].into_iter().collect();
        let mut nodes = Vec::new();
        (self.table_below(set.id(), digits, &mut known, &mut nodes), nodes)
    }

    fn table_below(
        &self,
        node: NodeId,
        digits: &[Digit],
        known: &mut HashMap<NodeId, Edge>,
        nodes: &mut Vec<Node>,
    ) -> Edge {
        if !known.contains_key(&node) {
            let edges =
                self.children(node).iter().map(|&child| self.table_below(child, digits, known, nodes)).collect();
            nodes.push(Node { digit: digits.partition_point(|&digit| digit < self.digit(node)), edges });
            known.insert(node, Edge::To { node: nodes.len() as u32, weight: 0 });
        }
        known[&node]
    }

    /// Returns, for each digit, a mask of the values that it has in some member of these sets of states.
    pub(super) fn occurring(&mut self, sets: &[Set]) -> Result<Vec<u32>, Halt> {
        let digits = self.digits();
        // `skipped_until` holds the end of the longest run of skipped digits that starts at each digit.
        let mut values = vec![0u32; digits];
        let mut skipped_until = vec![0; digits + 1];
        let mut open: Vec<(usize, NodeId)> = sets.iter().map(|set| (0, set.id())).collect();
        let mut seen = HashSet::new();
        while let Some((from, node)) = open.pop() {
            let digit = self.digit(node).index().min(digits);
            if node != FALSE {
                skipped_until[from] = skipped_until[from].max(digit);
            }
            if node > TRUE && seen.insert(node) {
                self.tick()?;
                for (value, &child) in self.children(node).iter().enumerate().filter(|(_, child)| **child != FALSE) {
                    values[digit] |= 1 << value;
                    open.push((digit + 1, child));
                }
            }
        }
        // A digit that some path skips takes every value.
        let mut until = 0;
        for digit in 0..digits {
            until = skipped_until[digit].max(until);
            if digit < until {
                values[digit] = u32::MAX >> (32 - self.arity(Digit::new(digit)));
            }
        }
        Ok(values)
    }
}
