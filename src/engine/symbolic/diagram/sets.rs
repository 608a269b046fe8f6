//! Boolean operations on sets by the apply algorithm (Bryant, 1986), and existential quantification.

use hashbrown::HashMap;

use super::forest::{Built, FALSE, Forest, NodeId, Set, TRUE};
use super::{Digit, Moment};
use crate::budget::Stop;
use crate::engine::bits::join_in_pairs;

/// The code of an operator, for [`Forest::apply`] and in cache keys.
pub(super) const AND: u32 = 0;
pub(super) const OR: u32 = 1;
const MINUS: u32 = 2;
const XOR: u32 = 3;
/// The codes from this one on stand for relational products.
pub(super) const FIRST_PRODUCT: u32 = 4;

impl Forest<'_> {
    /// Applies a binary operator. The terminal cases are handled here, inline.
    #[inline(always)]
    pub(super) fn apply<const OPERATOR: u32>(&mut self, a: NodeId, b: NodeId) -> Built {
        // Ordering the operands of a commutative operator lets both orders share a cache entry.
        let (a, b) = if OPERATOR != MINUS && b < a { (b, a) } else { (a, b) };
        match (OPERATOR, a, b) {
            (AND | MINUS, FALSE, _) | (MINUS, _, TRUE) => Ok(FALSE),
            (OR, TRUE, _) | (MINUS, _, FALSE) => Ok(a),
            (AND, TRUE, _) | (OR | XOR, FALSE, _) => Ok(b),
            (AND | OR, ..) if a == b => Ok(a),
            _ if a == b => Ok(FALSE),
            _ => self.apply_to_children::<OPERATOR>(a, b),
        }
    }

    /// Takes the recursive step of [`Self::apply`], on the cofactors at the upper of the two top levels.
    fn apply_to_children<const OPERATOR: u32>(&mut self, a: NodeId, b: NodeId) -> Built {
        if let Some(known) = self.set_results.get(&[a, b, OPERATOR]) {
            return Ok(known);
        }
        self.tick()?;
        let level = self.level(a).min(self.level(b));
        let base = self.stack.len();
        let mut operands = (FALSE, FALSE);
        let mut child = FALSE;
        for value in 0..self.arity(Digit::of_level(level)) {
            let next = (self.child(a, level, value), self.child(b, level, value));
            // Adjacent values often have the same cofactors, and then the last result is reused.
            if next != operands {
                (operands, child) = (next, self.apply::<OPERATOR>(next.0, next.1)?);
            }
            self.stack.push(child);
        }
        let node = self.make(level, base);
        self.set_results.put(&[a, b, OPERATOR], node);
        Ok(node)
    }

    /// Returns the intersection of two sets.
    pub fn and(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.apply::<AND>(a.id(), b.id()))
    }

    /// Returns the union of two sets.
    pub fn or(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.apply::<OR>(a.id(), b.id()))
    }

    /// Returns the points of `a` that are not in `b`.
    pub fn minus(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.apply::<MINUS>(a.id(), b.id()))
    }

    /// Returns the symmetric difference of two sets.
    pub fn xor(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.apply::<XOR>(a.id(), b.id()))
    }

    /// Returns the complement of a set among all points.
    pub fn not(&mut self, set: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.apply::<MINUS>(TRUE, set.id()))
    }

    /// Returns the points of `then` that are in `condition`, and those of `otherwise` that are not.
    pub fn ite(&mut self, condition: &Set, then: &Set, otherwise: &Set) -> Result<Set, Stop> {
        if then == otherwise {
            return Ok(then.clone());
        }
        self.build(|forest| {
            let then = forest.apply::<AND>(condition.id(), then.id())?;
            let otherwise = forest.apply::<MINUS>(otherwise.id(), condition.id())?;
            forest.apply::<OR>(then, otherwise)
        })
    }

    /// Returns the intersection of the sets.
    pub fn all(&mut self, sets: Vec<Set>) -> Result<Set, Stop> {
        Ok(self.join(sets, Self::and)?.unwrap_or(self.constant(true)))
    }

    /// Returns the union of the sets.
    pub fn any(&mut self, sets: Vec<Set>) -> Result<Set, Stop> {
        Ok(self.join(sets, Self::or)?.unwrap_or(self.constant(false)))
    }

    /// Reduces the sets with `join`, neighbours in the variable order first. Returns `None` if there are none.
    fn join(
        &mut self,
        mut sets: Vec<Set>,
        join: fn(&mut Self, &Set, &Set) -> Result<Set, Stop>,
    ) -> Result<Option<Set>, Stop> {
        sets.sort_by_key(|set| self.top(set));
        join_in_pairs(sets, |a, b| join(self, a, b))
    }

    /// Returns the points at which the digit has a value that `accepts` is true of.
    pub fn literal(&mut self, digit: Digit, moment: Moment, accepts: impl Fn(usize) -> bool) -> Set {
        let base = self.stack.len();
        self.stack.extend((0..self.arity(digit)).map(|value| NodeId::from(accepts(value))));
        let node = self.make(digit.level(moment), base);
        self.hold(node)
    }

    /// Returns the set that has these cofactors at a level. They may test only deeper levels.
    pub fn node(&mut self, level: usize, children: &[Set]) -> Result<Set, Stop> {
        self.build(|forest| {
            let base = forest.stack.len();
            forest.stack.extend(children.iter().map(Set::id));
            Ok(forest.make(level as u32, base))
        })
    }

    /// Returns the level that a set tests first and its cofactors there, or `None` for a constant.
    pub fn cofactors(&mut self, set: &Set) -> Option<(usize, Vec<Set>)> {
        let children = (set.id() > TRUE).then(|| self.children(set.id()).to_vec())?;
        Some((self.level(set.id()) as usize, children.into_iter().map(|child| self.hold(child)).collect()))
    }

    /// Returns the set of these points, which have to be sorted.
    pub fn of_points(&mut self, points: &[&[u8]]) -> Result<Set, Stop> {
        self.build(|forest| if points.is_empty() { Ok(FALSE) } else { forest.points_below(points, 0) })
    }

    /// Builds the set of some points that agree on the digits above `first`.
    fn points_below(&mut self, points: &[&[u8]], first: usize) -> Built {
        if first == self.digits() {
            return Ok(TRUE);
        }
        self.tick()?;
        let digit = Digit::new(first);
        let base = self.stack.len();
        self.stack.resize(base + self.arity(digit), FALSE);
        let mut rest = points;
        while let Some(value) = rest.first().map(|point| point[digit]) {
            let (alike, others) = rest.split_at(rest.partition_point(|point| point[digit] == value));
            self.stack[base + usize::from(value)] = self.points_below(alike, first + 1)?;
            rest = others;
        }
        Ok(self.make(digit.level(Moment::Now), base))
    }

    /// Returns the points that have these values at these digits, which are listed from the top down.
    pub fn cube(&mut self, values: impl DoubleEndedIterator<Item = (Digit, u8)>) -> Result<Set, Stop> {
        self.build(|forest| {
            values.rev().try_fold(TRUE, |below, (digit, value)| {
                forest.tick()?;
                let base = forest.stack.len();
                forest.stack.resize(base + forest.arity(digit), FALSE);
                forest.stack[base + usize::from(value)] = below;
                Ok(forest.make(digit.level(Moment::Now), base))
            })
        })
    }

    /// Quantifies the chosen levels existentially.
    pub fn exists(&mut self, set: &Set, chosen: &dyn Fn(Digit, Moment) -> bool) -> Result<Set, Stop> {
        self.build(|forest| forest.exists_below(set.id(), chosen, &mut HashMap::new()))
    }

    fn exists_below(
        &mut self,
        node: NodeId,
        chosen: &dyn Fn(Digit, Moment) -> bool,
        known: &mut HashMap<NodeId, NodeId>,
    ) -> Built {
        if let Some(&found) = known.get(&node).or((node <= TRUE).then_some(&node)) {
            return Ok(found);
        }
        self.tick()?;
        let level = self.level(node);
        let digit = self.digit(node);
        let base = self.stack.len();
        for value in 0..self.arity(digit) {
            let child = self.exists_below(self.child(node, level, value), chosen, known)?;
            self.stack.push(child);
        }
        let found = if chosen(digit, if level.is_multiple_of(2) { Moment::Now } else { Moment::Next }) {
            self.stack.split_off(base).into_iter().try_fold(FALSE, |union, child| self.apply::<OR>(union, child))?
        } else {
            self.make(level, base)
        };
        known.insert(node, found);
        Ok(found)
    }
}
