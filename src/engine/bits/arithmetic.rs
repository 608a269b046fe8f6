//! Bit-vector arithmetic on integers that depend on the state, with a Boolean function for each bit. The cost of a wide
//! range then grows with its bits, and not with its values.

use super::{Bits, Logic, Word, join_in_pairs, width_for};
use crate::budget::Stop;

/// Arithmetic circuits on bit vectors. Operands have the same width, unless a method says otherwise.
pub struct Arithmetic<'l, L>(pub &'l mut L);

impl<L: Logic> Arithmetic<'_, L> {
    /// Returns the lowest `width` bits of `value`, in two's complement.
    pub fn constant(&self, value: i128, width: usize) -> Bits<L> {
        (0..width).map(|bit| self.0.constant(value >> bit & 1 == 1)).collect()
    }

    /// Truncates the bits, or extends them with zeros.
    pub fn resized(&self, bits: &[L::Bit], width: usize) -> Bits<L> {
        (0..width).map(|bit| bits.get(bit).cloned().unwrap_or(self.0.constant(false))).collect()
    }

    /// Returns the word's value minus `low`, in `width` bits.
    pub fn above(&mut self, word: &Word<L::Bit>, low: i128, width: usize) -> Result<Bits<L>, Stop> {
        let bits = self.resized(&word.bits, width);
        if word.low == low { Ok(bits) } else { self.add(&bits, &self.constant(word.low - low, width)) }
    }

    /// Reduces the operands with `join`, neighbours first. The result has no bits if there are no operands.
    pub fn join(
        &mut self,
        mut operands: Vec<Bits<L>>,
        join: impl Fn(&mut Self, &[L::Bit], &[L::Bit]) -> Result<Bits<L>, Stop>,
    ) -> Result<Bits<L>, Stop> {
        operands.sort_by_key(|bits| self.0.place(bits));
        Ok(join_in_pairs(operands, |a, b| join(self, a, b))?.unwrap_or_default())
    }

    /// Returns where the bits, as an offset, are within a domain of `size` values.
    pub fn is_within(&mut self, bits: &[L::Bit], size: u64) -> Result<L::Bit, Stop> {
        self.at_most(bits, &self.constant((size - 1).into(), bits.len()))
    }

    /// Adds with a ripple carry.
    pub fn add(&mut self, a: &[L::Bit], b: &[L::Bit]) -> Result<Bits<L>, Stop> {
        let mut carry = self.0.constant(false);
        let mut sum = Vec::new();
        for (bit, (x, y)) in a.iter().zip(b).enumerate() {
            let differ = self.0.xor(x, y)?;
            sum.push(self.0.xor(&differ, &carry)?);
            if bit + 1 < a.len() {
                carry = self.0.ite(&differ, &carry, x)?;
            }
        }
        Ok(sum)
    }

    /// Complements every bit.
    pub fn inverted(&mut self, bits: &[L::Bit]) -> Result<Bits<L>, Stop> {
        bits.iter().map(|bit| self.0.not(bit)).collect()
    }

    /// Computes `a - b` as `!(!a + b)`.
    fn subtract(&mut self, a: &[L::Bit], b: &[L::Bit]) -> Result<Bits<L>, Stop> {
        let inverted = self.inverted(a)?;
        let sum = self.add(&inverted, b)?;
        self.inverted(&sum)
    }

    fn negated_if(&mut self, condition: &L::Bit, bits: &[L::Bit]) -> Result<Bits<L>, Stop> {
        if self.0.is_false(condition) {
            return Ok(bits.to_vec());
        }
        let negated = self.subtract(&self.constant(0, bits.len()), bits)?;
        self.choose(condition, &negated, bits)
    }

    /// Returns `then` where `condition` is true, and `otherwise` elsewhere.
    pub fn choose(&mut self, condition: &L::Bit, then: &[L::Bit], otherwise: &[L::Bit]) -> Result<Bits<L>, Stop> {
        then.iter().zip(otherwise).map(|(then, otherwise)| self.0.ite(condition, then, otherwise)).collect()
    }

    /// Returns where `a == b`.
    pub fn equal(&mut self, a: &[L::Bit], b: &[L::Bit]) -> Result<L::Bit, Stop> {
        a.iter().zip(b).try_fold(self.0.constant(true), |equal, (x, y)| {
            let differ = self.0.xor(x, y)?;
            self.0.minus(&equal, &differ)
        })
    }

    /// Returns where `a <= b`, as unsigned numbers. The highest bit that differs decides.
    pub fn at_most(&mut self, a: &[L::Bit], b: &[L::Bit]) -> Result<L::Bit, Stop> {
        a.iter().zip(b).try_fold(self.0.constant(true), |below, (x, y)| {
            let differ = self.0.xor(x, y)?;
            self.0.ite(&differ, y, &below)
        })
    }

    /// Returns the lesser of `cap` and a number of any width, in the width of `cap`.
    pub fn capped(&mut self, bits: &[L::Bit], cap: i128) -> Result<Bits<L>, Stop> {
        let width = width_for(cap);
        let both = width_for(cap).max(bits.len());
        let fits = self.at_most(&self.resized(bits, both), &self.constant(cap, both))?;
        self.choose(&fits, &self.resized(bits, width), &self.constant(cap, width))
    }

    /// Multiplies by shifting and adding.
    pub fn multiply(&mut self, a: &[L::Bit], b: &[L::Bit]) -> Result<Bits<L>, Stop> {
        let mut product = self.constant(0, a.len());
        for (shift, factor) in b.iter().enumerate() {
            if self.0.is_false(factor) {
                continue;
            }
            let row: Bits<L> =
                a[..a.len() - shift].iter().map(|bit| self.0.and(bit, factor)).collect::<Result<_, _>>()?;
            let sum = self.add(&product.split_off(shift), &row)?;
            product.extend(sum);
        }
        Ok(product)
    }

    /// Returns the quotient, rounded down, and the remainder. Both are 0 where `b` is. Operands are in two's
    /// complement, with a bit to spare.
    pub fn divide(&mut self, a: &[L::Bit], b: &[L::Bit]) -> Result<[Bits<L>; 2], Stop> {
        let width = a.len();
        let zero = self.constant(0, a.len());
        let a_sign = &a[width - 1];
        let b_sign = &b[width - 1];
        let dividend = self.negated_if(a_sign, a)?;
        let divisor = self.negated_if(b_sign, b)?;
        let by_zero = self.equal(b, &zero)?;
        let mut quotient = zero.clone();
        let mut remainder = zero.clone();
        // Long division of the magnitudes.
        for bit in (0..width).rev() {
            remainder.rotate_right(1);
            remainder[0] = dividend[bit].clone();
            let fits = self.at_most(&divisor, &remainder)?;
            quotient[bit] = self.0.minus(&fits, &by_zero)?;
            if !self.0.is_false(&quotient[bit]) {
                let reduced = self.subtract(&remainder, &divisor)?;
                remainder = self.choose(&quotient[bit], &reduced, &remainder)?;
            }
        }
        remainder = self.choose(&by_zero, &zero, &remainder)?;
        // That rounded towards zero, so a negative quotient that is not exact needs one more step away from it.
        let is_negative = self.0.xor(a_sign, b_sign)?;
        let is_exact = self.equal(&remainder, &zero)?;
        let rounds_away = self.0.minus(&is_negative, &is_exact)?;
        if !self.0.is_false(&rounds_away) {
            quotient = self.add(&quotient, &self.resized(std::slice::from_ref(&rounds_away), width))?;
            let complement = self.subtract(&divisor, &remainder)?;
            remainder = self.choose(&rounds_away, &complement, &remainder)?;
        }
        Ok([self.negated_if(&is_negative, &quotient)?, self.negated_if(b_sign, &remainder)?])
    }
}
