//! The operations for a relation that is kept as a conjunction of sets over current and next values.

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};

use super::forest::{Built, FALSE, Forest, NodeId, Set, TRUE};
use super::sets::{AND, FIRST_PRODUCT, OR};
use super::{Digit, Moment};
use crate::budget::Stop;

/// Some levels to quantify existentially.
pub struct Quantifier {
    /// It ends with the last of the levels.
    levels: FixedBitSet,
    /// The code of its products in cache keys.
    code: u32,
}

impl Forest<'_> {
    /// Returns the quantifier of these levels.
    pub fn quantifier(&mut self, levels: impl IntoIterator<Item = (Digit, Moment)>) -> Quantifier {
        self.quantifiers += 1;
        let levels = levels.into_iter().map(|(digit, moment)| digit.level(moment) as usize).collect();
        Quantifier { levels, code: FIRST_PRODUCT + self.quantifiers }
    }

    /// Returns the relational product: the intersection of two sets, with some levels quantified on the way.
    pub fn product(&mut self, a: &Set, b: &Set, quantifier: &Quantifier) -> Result<Set, Stop> {
        self.build(|forest| forest.product_below(a.id(), b.id(), quantifier))
    }

    fn product_below(&mut self, a: NodeId, b: NodeId, quantifier: &Quantifier) -> Built {
        let level = self.level(a).min(self.level(b));
        if a == FALSE || b == FALSE || level as usize >= quantifier.levels.len() {
            return self.apply::<AND>(a, b);
        }
        let key = [a.min(b), a.max(b), quantifier.code];
        if let Some(known) = self.set_results.get(&key) {
            return Ok(known);
        }
        self.tick()?;
        let is_quantified = quantifier.levels[level as usize];
        let base = self.stack.len();
        let mut operands = (FALSE, FALSE);
        let mut found = FALSE;
        for value in 0..self.arity(Digit::of_level(level)) {
            let next = (self.child(a, level, value), self.child(b, level, value));
            if next != operands && !(is_quantified && found == TRUE) {
                let child = self.product_below(next.0, next.1, quantifier)?;
                (operands, found) = (next, if is_quantified { self.apply::<OR>(found, child)? } else { child });
            }
            self.stack.extend((!is_quantified).then_some(found));
        }
        let node = if is_quantified { found } else { self.make(level, base) };
        self.set_results.put(&key, node);
        Ok(node)
    }

    /// Returns the condition on next values that a set of states is on current ones.
    pub fn on_next(&mut self, states: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.rebuilt(states.id(), 1, &|_| None, &mut HashMap::new()))
    }

    /// Returns the cofactor of a set for the current values that `fixed` gives to some digits.
    pub fn with_values(&mut self, set: &Set, fixed: &dyn Fn(Digit) -> Option<u8>) -> Result<Set, Stop> {
        self.build(|forest| forest.rebuilt(set.id(), 0, fixed, &mut HashMap::new()))
    }

    /// Takes a cofactor, and moves every test that is left down by `shift` levels.
    fn rebuilt(
        &mut self,
        node: NodeId,
        shift: u32,
        fixed: &dyn Fn(Digit) -> Option<u8>,
        known: &mut HashMap<NodeId, NodeId>,
    ) -> Built {
        if let Some(&found) = (node <= TRUE).then_some(&node).or_else(|| known.get(&node)) {
            return Ok(found);
        }
        let level = self.level(node);
        let digit = self.digit(node);
        if let Some(value) = fixed(digit).filter(|_| level == digit.level(Moment::Now)) {
            return self.rebuilt(self.child(node, level, value.into()), shift, fixed, known);
        }
        self.tick()?;
        let base = self.stack.len();
        for value in 0..self.arity(digit) {
            let child = self.rebuilt(self.child(node, level, value), shift, fixed, known)?;
            self.stack.push(child);
        }
        let found = self.make(level + shift, base);
        known.insert(node, found);
        Ok(found)
    }

    /// Returns the levels that a set tests, from the top down.
    pub fn support(&self, set: &Set) -> Vec<(Digit, Moment)> {
        let mut levels = FixedBitSet::with_capacity(2 * self.digits());
        let mut open = vec![set.id()];
        let mut seen = HashSet::new();
        while let Some(node) = open.pop() {
            if node > TRUE && seen.insert(node) {
                levels.insert(self.level(node) as usize);
                open.extend(self.children(node));
            }
        }
        levels.ones().map(|level| (Digit::new(level / 2), [Moment::Now, Moment::Next][level % 2])).collect()
    }
}
