//! Integers that depend on the state, as a diagram for each bit. A wide range then costs its bits, and not its values.

use std::rc::Rc;

use super::diagram::{Digit, Forest, Set};
use crate::budget::Stop;

/// Lowest first. Arithmetic on them wraps round, so callers choose a width in which the result fits.
pub type Bits = Vec<Set>;

/// `low`, plus the unsigned number in `bits`.
#[derive(Clone)]
pub struct Word {
    pub low: i128,
    pub bits: Rc<[Set]>,
}

/// The bits that it takes to count from 0 to `most`.
pub fn width_for(most: i128) -> usize {
    (i128::BITS - most.leading_zeros()) as usize
}

impl Word {
    pub fn new(low: i128, bits: Bits) -> Self {
        Word { low, bits: bits.into() }
    }

    /// The most that the bits could make it.
    pub fn high(&self) -> i128 {
        self.low + (1 << self.bits.len()) - 1
    }
}

/// The operations on bits, where both operands have one width unless it says otherwise.
pub struct Arithmetic<'f, 'a>(pub &'f mut Forest<'a>);

impl Arithmetic<'_, '_> {
    pub fn constant(&self, value: i128, width: usize) -> Bits {
        (0..width).map(|bit| self.0.constant(value >> bit & 1 == 1)).collect()
    }

    pub fn resized(&self, bits: &[Set], width: usize) -> Bits {
        (0..width).map(|bit| bits.get(bit).cloned().unwrap_or(self.0.constant(false))).collect()
    }

    /// The word less `low`.
    pub fn above(&mut self, word: &Word, low: i128, width: usize) -> Result<Bits, Stop> {
        let bits = self.resized(&word.bits, width);
        if word.low == low { Ok(bits) } else { self.add(&bits, &self.constant(word.low - low, width)) }
    }

    pub fn top(forest: &Forest, bits: &Bits) -> Digit {
        bits.iter().map(|bit| forest.top(bit)).min().unwrap_or(0)
    }

    pub fn add(&mut self, a: &[Set], b: &[Set]) -> Result<Bits, Stop> {
        let (mut carry, mut sum) = (self.0.constant(false), Vec::new());
        for (bit, (x, y)) in a.iter().zip(b).enumerate() {
            let differ = self.0.xor(x, y)?;
            sum.push(self.0.xor(&differ, &carry)?);
            if bit + 1 < a.len() {
                carry = self.0.ite(&differ, &carry, x)?;
            }
        }
        Ok(sum)
    }

    pub fn inverted(&mut self, bits: &[Set]) -> Result<Bits, Stop> {
        bits.iter().map(|bit| self.0.not(bit)).collect()
    }

    fn subtract(&mut self, a: &[Set], b: &[Set]) -> Result<Bits, Stop> {
        let inverted = self.inverted(a)?;
        let sum = self.add(&inverted, b)?;
        self.inverted(&sum)
    }

    fn negated_if(&mut self, condition: &Set, bits: &[Set]) -> Result<Bits, Stop> {
        if condition.is_empty() {
            return Ok(bits.to_vec());
        }
        let negated = self.subtract(&self.constant(0, bits.len()), bits)?;
        self.choose(condition, &negated, bits)
    }

    pub fn choose(&mut self, condition: &Set, then: &[Set], otherwise: &[Set]) -> Result<Bits, Stop> {
        then.iter().zip(otherwise).map(|(then, otherwise)| self.0.ite(condition, then, otherwise)).collect()
    }

    pub fn equal(&mut self, a: &[Set], b: &[Set]) -> Result<Set, Stop> {
        a.iter().zip(b).try_fold(self.0.constant(true), |equal, (x, y)| {
            let differ = self.0.xor(x, y)?;
            self.0.minus(&equal, &differ)
        })
    }

    pub fn at_most(&mut self, a: &[Set], b: &[Set]) -> Result<Set, Stop> {
        a.iter().zip(b).try_fold(self.0.constant(true), |below, (x, y)| {
            let differ = self.0.xor(x, y)?;
            self.0.ite(&differ, y, &below)
        })
    }

    /// The lesser of a number of any width and `cap`, in the width of `cap`.
    pub fn capped(&mut self, bits: &[Set], cap: i128) -> Result<Bits, Stop> {
        let (width, both) = (width_for(cap), width_for(cap).max(bits.len()));
        let fits = self.at_most(&self.resized(bits, both), &self.constant(cap, both))?;
        self.choose(&fits, &self.resized(bits, width), &self.constant(cap, width))
    }

    pub fn multiply(&mut self, a: &[Set], b: &[Set]) -> Result<Bits, Stop> {
        let mut product = self.constant(0, a.len());
        for (shift, factor) in b.iter().enumerate().filter(|(_, factor)| !factor.is_empty()) {
            let row: Bits = a[..a.len() - shift].iter().map(|bit| self.0.and(bit, factor)).collect::<Result<_, _>>()?;
            let sum = self.add(&product.split_off(shift), &row)?;
            product.extend(sum);
        }
        Ok(product)
    }

    /// The quotient and remainder of the model, in two's complement with a bit to spare.
    pub fn divide(&mut self, a: &[Set], b: &[Set]) -> Result<[Bits; 2], Stop> {
        let (width, zero) = (a.len(), self.constant(0, a.len()));
        let (a_sign, b_sign) = (&a[width - 1], &b[width - 1]);
        let (dividend, divisor) = (self.negated_if(a_sign, a)?, self.negated_if(b_sign, b)?);
        let by_zero = self.equal(b, &zero)?;
        let (mut quotient, mut rest) = (zero.clone(), zero.clone());
        for bit in (0..width).rev() {
            rest.rotate_right(1);
            rest[0] = dividend[bit].clone();
            let fits = self.at_most(&divisor, &rest)?;
            quotient[bit] = self.0.minus(&fits, &by_zero)?;
            if !quotient[bit].is_empty() {
                let less = self.subtract(&rest, &divisor)?;
                rest = self.choose(&quotient[bit], &less, &rest)?;
            }
        }
        rest = self.choose(&by_zero, &zero, &rest)?;
        let (is_negative, is_exact) = (self.0.xor(a_sign, b_sign)?, self.equal(&rest, &zero)?);
        let rounds_away = self.0.minus(&is_negative, &is_exact)?;
        if !rounds_away.is_empty() {
            quotient = self.add(&quotient, &self.resized(std::slice::from_ref(&rounds_away), width))?;
            let other_way = self.subtract(&divisor, &rest)?;
            rest = self.choose(&rounds_away, &other_way, &rest)?;
        }
        Ok([self.negated_if(&is_negative, &quotient)?, self.negated_if(b_sign, &rest)?])
    }
}
