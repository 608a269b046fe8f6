//! Translates expressions to bit vectors, operator by operator, without enumerating states.
//!
//! The bits of a variable can encode values outside its domain. An expression's value is then meaningless.

use hashbrown::HashMap;

use super::{Arithmetic, Bits, Logic, Word, width_for};
use crate::budget::Stop;
use crate::model::{ExprId, Exprs, Node};

/// The encoded expressions. Each word is offset by its expression's lower bound, and is as wide as its bounds need.
pub type Words<Bit> = HashMap<ExprId, Word<Bit>>;

/// Translates expressions to the functions of a [`Logic`], and caches the results in `known`.
pub struct BitBlaster<'a, L: Logic> {
    pub logic: L,
    pub exprs: &'a Exprs,
    pub known: &'a mut Words<L::Bit>,
}

impl<L: Logic> BitBlaster<'_, L> {
    fn math(&mut self) -> Arithmetic<'_, L> {
        Arithmetic(&mut self.logic)
    }

    fn range(&self, id: ExprId) -> (i128, i128) {
        let bounds = self.exprs.bounds(id);
        (bounds.low.into(), bounds.high.into())
    }

    /// Returns where a condition is true.
    pub fn truth(&mut self, id: ExprId) -> Result<L::Bit, Stop> {
        Ok(self.above(id, 0, 1)?.remove(0))
    }

    /// Returns bits that encode the expression: two states agree on all of them exactly if they agree on its value.
    pub fn bits(&mut self, id: ExprId) -> Result<Bits<L>, Stop> {
        Ok(self.word(id)?.bits.to_vec())
    }

    /// Returns the expression's value minus `low`, in `width` bits.
    pub fn above(&mut self, id: ExprId, low: i128, width: usize) -> Result<Bits<L>, Stop> {
        let word = self.word(id)?;
        self.math().above(&word, low, width)
    }

    /// Encodes an expression, or takes it from the cache.
    fn word(&mut self, id: ExprId) -> Result<Word<L::Bit>, Stop> {
        if let Some(word) = self.known.get(&id) {
            return Ok(word.clone());
        }
        let (low, high) = self.range(id);
        let width = width_for(high - low);
        let word = crate::stack::grow(|| self.compute(id, low, width))?;
        let word = Word::new(low, self.math().above(&word, low, width)?);
        self.known.insert(id, word.clone());
        Ok(word)
    }

    fn each<T>(&mut self, ids: &[ExprId], of: impl Fn(&mut Self, ExprId) -> Result<T, Stop>) -> Result<Vec<T>, Stop> {
        ids.iter().map(|&id| of(self, id)).collect()
    }

    /// Encodes one operator. Only the lowest `width` bits of the result's offset from `low` are accurate.
    fn compute(&mut self, id: ExprId, low: i128, width: usize) -> Result<Word<L::Bit>, Stop> {
        let truth = |bit: L::Bit| Word::new(0, vec![bit]);
        Ok(match *self.exprs.node(id) {
            Node::Const(_) => Word::new(low, Vec::new()),
            ref leaf @ (Node::Var(..) | Node::Next(..) | Node::Input(..)) => Word::new(low, self.logic.leaf(leaf)),
            Node::Fault(_) => truth(self.logic.constant(true)),
            Node::Not(a) => self.truth(a).and_then(|a| self.logic.not(&a)).map(truth)?,
            Node::And(ref list) => self.each(list, Self::truth).and_then(|all| self.logic.all(all)).map(truth)?,
            Node::Or(ref list) => self.each(list, Self::truth).and_then(|any| self.logic.any(any)).map(truth)?,
            Node::Eq(a, b) => self.sides(a, b).and_then(|[a, b]| self.math().equal(&a, &b)).map(truth)?,
            Node::Le(a, b) => self.sides(a, b).and_then(|[a, b]| self.math().at_most(&a, &b)).map(truth)?,
            Node::Sum(ref list) => {
                let terms = self.each(list, |this, term| this.above(term, this.range(term).0, width))?;
                let sum = self.math().join(terms, Arithmetic::add)?;
                Word::new(list.iter().map(|&term| self.range(term).0).sum(), sum)
            }
            Node::Min(ref list) => self.extreme(list, true)?,
            Node::Max(ref list) => self.extreme(list, false)?,
            Node::Mul(a, b) => {
                let (a, b) = if self.exprs.as_constant(a).is_some() { (b, a) } else { (a, b) };
                match self.exprs.as_constant(b).map(i128::from) {
                    Some(factor) => self.scaled(a, factor, width)?,
                    None => {
                        let a = self.above(a, 0, width)?;
                        let b = self.above(b, 0, width)?;
                        Word::new(0, self.math().multiply(&a, &b)?)
                    }
                }
            }
            Node::Div(a, b) if let Some(shift) = self.exponent(b) => {
                let (a_low, a_high) = self.range(a);
                let base = a_low >> shift << shift;
                let bits = self.above(a, base, width_for(a_high - base).max(shift))?;
                Word::new(a_low >> shift, bits[shift..].to_vec())
            }
            Node::Mod(a, b) if let Some(kept) = self.exponent(b) => {
                // The higher bits of a sum or a product cost the most, and are never computed.
                let is_arithmetic = matches!(self.exprs.node(a), Node::Sum(_) | Node::Mul(..));
                let word = if is_arithmetic { self.compute(a, self.range(a).0, kept)? } else { self.word(a)? };
                Word::new(0, self.math().above(&word, 0, kept)?)
            }
            Node::Div(a, b) => Word::new(0, self.divide(a, b).map(|[quotient, _]| quotient)?),
            Node::Mod(a, b) => Word::new(0, self.divide(a, b).map(|[_, rest]| rest)?),
            Node::If(condition, then, otherwise) => {
                let condition = self.truth(condition)?;
                let then = self.above(then, low, width)?;
                let otherwise = self.above(otherwise, low, width)?;
                Word::new(low, self.math().choose(&condition, &then, &otherwise)?)
            }
            Node::Select { index, ref options, .. } => {
                let mut options = self.each(options, |this, option| this.above(option, low, width))?;
                // A tree of multiplexers: each bit of the index halves the options.
                for bit in self.bits(index)? {
                    let pick = |pair: &[Bits<L>]| self.math().choose(&bit, &pair[pair.len() - 1], &pair[0]);
                    options = options.chunks(2).map(pick).collect::<Result<_, _>>()?;
                }
                Word::new(low, options.remove(0))
            }
        })
    }

    /// Returns `k` if the expression is the constant 2 to the power of `k`.
    fn exponent(&self, id: ExprId) -> Option<usize> {
        let value = u64::try_from(self.exprs.as_constant(id)?).ok()?;
        value.is_power_of_two().then(|| value.ilog2() as usize)
    }

    /// Multiplies by a constant. It uses the factor's magnitude, since a negative one is mostly ones in two's
    /// complement, and each would cost an addition.
    fn scaled(&mut self, id: ExprId, factor: i128, width: usize) -> Result<Word<L::Bit>, Stop> {
        let low = self.range(id).0;
        let bits = self.above(id, low, width)?;
        let size = self.math().constant(factor.abs(), width);
        let product = self.math().multiply(&bits, &size)?;
        if factor < 0 { self.taken_from(low * factor, &product) } else { Ok(Word::new(low * factor, product)) }
    }

    /// Returns the quotient and the remainder, in a width that holds both operands with their signs.
    fn divide(&mut self, a: ExprId, b: ExprId) -> Result<[Bits<L>; 2], Stop> {
        let [(a_low, a_high), (b_low, b_high)] = [self.range(a), self.range(b)];
        let width = width_for(a_high.max(b_high).max(-a_low).max(-b_low)) + 2;
        let a = self.above(a, 0, width)?;
        let b = self.above(b, 0, width)?;
        self.math().divide(&a, &b)
    }

    /// Encodes the minimum of the operands if `is_least` is set, and otherwise their maximum.
    fn extreme(&mut self, list: &[ExprId], is_least: bool) -> Result<Word<L::Bit>, Stop> {
        let (low, high) = list.iter().map(|&id| self.range(id)).fold((i128::MAX, i128::MIN), hull);
        let operands = self.each(list, |this, id| this.above(id, low, width_for(high - low)))?;
        let best = self.math().join(operands, |math, a, b| {
            let (then, otherwise) = if is_least { (a, b) } else { (b, a) };
            math.at_most(a, b).and_then(|a_is_less| math.choose(&a_is_less, then, otherwise))
        })?;
        Ok(Word::new(low, best))
    }

    /// Returns two unsigned numbers of the same width that compare as `a` and `b` do.
    fn sides(&mut self, a: ExprId, b: ExprId) -> Result<[Bits<L>; 2], Stop> {
        let left = self.as_compared_with(a, b)?;
        let right = self.as_compared_with(b, a)?;
        let (low, high) = hull((left.low, left.high()), (right.low, right.high()));
        let width = width_for(high - low);
        Ok([self.math().above(&left, low, width)?, self.math().above(&right, low, width)?])
    }

    /// Encodes an expression only as precisely as its comparison with `other` needs, by saturating addition.
    ///
    /// Over a thousand elements, `count(…) <= 1` need only count to 2, and `count(…) == 1000` need only notice one that
    /// is missing.
    fn as_compared_with(&mut self, id: ExprId, other: ExprId) -> Result<Word<L::Bit>, Stop> {
        let (low, high) = self.range(id);
        let (other_low, other_high) = self.range(other);
        let from_below = other_high - low + 1;
        let from_above = high - other_low + 1;
        let cap = from_below.min(from_above).max(1);
        let is_from_above = from_above < from_below;
        if !matches!(self.exprs.node(id), Node::Sum(_)) || width_for(cap) + 1 >= width_for(high - low) {
            return self.word(id);
        }
        let distance = self.distance(id, cap, is_from_above, &mut HashMap::new())?;
        if is_from_above { self.taken_from(high, &distance) } else { Ok(Word::new(low, distance)) }
    }

    /// Returns `whole - part`, for which complementing the bits is enough.
    fn taken_from(&mut self, whole: i128, part: &[L::Bit]) -> Result<Word<L::Bit>, Stop> {
        Ok(Word::new(whole - ((1 << part.len()) - 1), self.math().inverted(part)?))
    }

    /// Returns the distance of the value from its lower bound, or its upper if `is_from_above` is set, saturated at
    /// `cap`.
    fn distance(
        &mut self,
        id: ExprId,
        cap: i128,
        is_from_above: bool,
        known: &mut HashMap<ExprId, Bits<L>>,
    ) -> Result<Bits<L>, Stop> {
        if let Some(distance) = known.get(&id) {
            return Ok(distance.clone());
        }
        let distance = if let Node::Sum(list) = self.exprs.node(id) {
            let terms = list.iter().map(|&term| crate::stack::grow(|| self.distance(term, cap, is_from_above, known)));
            let terms = terms.collect::<Result<_, _>>()?;
            self.math().join(terms, |math, a, b| {
                let sum = math.add(&math.resized(a, a.len() + 1), &math.resized(b, a.len() + 1))?;
                math.capped(&sum, cap)
            })?
        } else {
            let (low, high) = self.range(id);
            let mut bits = self.bits(id)?;
            if is_from_above {
                let word = self.taken_from(high - low, &bits)?;
                bits = self.math().above(&word, 0, bits.len())?;
            }
            self.math().capped(&bits, cap)?
        };
        known.insert(id, distance.clone());
        Ok(distance)
    }
}

/// Returns the smallest interval that contains both.
fn hull(a: (i128, i128), b: (i128, i128)) -> (i128, i128) {
    (a.0.min(b.0), a.1.max(b.1))
}
