//! Bit vectors of any width, which SMV calls words, as terms over the model's integers.
//!
//! Arithmetic works on *limbs* of up to 32 bits, so that no term overflows, and wraps round as in hardware.

use std::rc::Rc;

use num_bigint::BigUint;

use crate::model::{Domain, ExprId, Exprs, Node};

/// The most bits in one term, and so in one of the model's variables.
pub const LIMB_BITS: u32 = 32;
/// The widest word whose value is a number of the model.
pub const MAX_NUMBER_BITS: u32 = 62;

/// The type of a word.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WordType {
    pub width: u32,
    /// Whether it is read in two's complement.
    pub is_signed: bool,
}

impl WordType {
    pub fn unsigned(width: u32) -> Self {
        WordType { width, is_signed: false }
    }

    /// Returns the lowest bit and the width of each field of this size, from the least significant up.
    pub fn fields(self, size: u32) -> impl Iterator<Item = (u32, u32)> {
        (0..self.width).step_by(size as usize).map(move |low| (low, size.min(self.width - low)))
    }

    /// Returns the range of each variable that stores such a word. A single one holds its value, sign and all.
    pub fn cells(self) -> impl Iterator<Item = Domain> {
        self.fields(LIMB_BITS).map(move |(_, width)| match self.is_signed && self.width <= LIMB_BITS {
            true => Domain { low: -(1 << (width - 1)), high: (1 << (width - 1)) - 1 },
            false => Domain { low: 0, high: (1 << width) - 1 },
        })
    }
}

impl std::fmt::Display for WordType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} word[{}]", if self.is_signed { "signed" } else { "unsigned" }, self.width)
    }
}

/// A symbolic word.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Word {
    pub of: WordType,
    /// Runs of bits from the least significant up, each as an unsigned number with its width. Selection and
    /// concatenation mostly just regroup them.
    pieces: Rc<[(ExprId, u32)]>,
}

/// Builds `term / 2^bits`, rounded down.
fn without_low_bits(exprs: &mut Exprs, term: ExprId, bits: u32) -> ExprId {
    let divisor = exprs.constant(1 << bits);
    exprs.div(term, divisor)
}

/// Builds `term mod 2^bits`.
fn low_bits(exprs: &mut Exprs, term: ExprId, bits: u32) -> ExprId {
    let divisor = exprs.constant(1 << bits);
    exprs.modulo(term, divisor)
}

/// Builds `term * 2^bits`.
fn raised(exprs: &mut Exprs, term: ExprId, bits: u32) -> ExprId {
    let factor = exprs.constant(1 << bits);
    exprs.mul(term, factor)
}

/// Reads an unsigned term of this width in two's complement.
fn with_sign(exprs: &mut Exprs, term: ExprId, width: u32) -> ExprId {
    let half = 1 << (width - 1);
    if let Node::Mod(inner, divisor) = *exprs.node(term)
        && exprs.as_constant(divisor) == Some(2 * half)
        && exprs.bounds(inner).low >= -half
        && exprs.bounds(inner).high < half
    {
        return inner;
    }
    let biased = exprs.plus_constant(term, half);
    let wrapped = low_bits(exprs, biased, width);
    exprs.plus_constant(wrapped, -half)
}

impl Word {
    fn of_pieces(of: WordType, pieces: impl IntoIterator<Item = (ExprId, u32)>) -> Self {
        Word { of, pieces: pieces.into_iter().collect() }
    }

    /// Builds the word that has the lowest bits of `value`.
    pub fn constant(exprs: &mut Exprs, of: WordType, value: &BigUint) -> Self {
        let limbs = of.fields(LIMB_BITS).zip(value.iter_u32_digits().chain(std::iter::repeat(0)));
        Word::of_pieces(of, limbs.map(|((_, width), limb)| (exprs.constant(i64::from(limb) % (1 << width)), width)))
    }

    /// Builds the word that has the lowest bits of a number, in two's complement.
    pub fn of_number(exprs: &mut Exprs, of: WordType, number: ExprId) -> Self {
        let mut rest = number;
        let limb = |(_, width)| {
            let limb = low_bits(exprs, rest, width);
            rest = without_low_bits(exprs, rest, width);
            (limb, width)
        };
        Word::of_pieces(of, of.fields(LIMB_BITS).map(limb))
    }

    /// Reads a word from the variables that [`WordType::cells`] describes.
    pub fn of_cells(exprs: &mut Exprs, of: WordType, cells: &[ExprId]) -> Self {
        Word::of_pieces(
            of,
            of.fields(LIMB_BITS).zip(cells).map(|((_, width), &cell)| (low_bits(exprs, cell, width), width)),
        )
    }

    /// Returns the value of each of those variables.
    pub fn cells(&self, exprs: &mut Exprs) -> Vec<ExprId> {
        if self.of.width <= LIMB_BITS { self.number(exprs).into_iter().collect() } else { self.limbs(exprs) }
    }

    /// Returns the terms that the word is made of.
    pub fn terms(&self) -> impl Iterator<Item = ExprId> {
        self.pieces.iter().map(|&(term, _)| term)
    }

    /// Returns the unsigned word of these bits, counted from 0.
    pub fn slice(&self, exprs: &mut Exprs, low: u32, width: u32) -> Word {
        let mut start = 0;
        let mut pieces = Vec::new();
        for &(term, bits) in self.pieces.iter() {
            let overlap = low.max(start)..(low + width).min(start + bits);
            if !overlap.is_empty() {
                let shifted = without_low_bits(exprs, term, overlap.start - start);
                pieces.push((low_bits(exprs, shifted, overlap.end - overlap.start), overlap.end - overlap.start));
            }
            start += bits;
        }
        Word::of_pieces(WordType::unsigned(width), pieces)
    }

    /// Returns those bits as an unsigned number.
    fn field(&self, exprs: &mut Exprs, low: u32, width: u32) -> ExprId {
        let mut start = 0;
        let mut terms = Vec::new();
        for &(term, bits) in self.slice(exprs, low, width).pieces.iter() {
            terms.push(raised(exprs, term, start));
            start += bits;
        }
        exprs.sum(terms)
    }

    fn limbs(&self, exprs: &mut Exprs) -> Vec<ExprId> {
        self.of.fields(LIMB_BITS).map(|(low, width)| self.field(exprs, low, width)).collect()
    }

    /// Returns the limbs with the sign in the last, so that words compare as these do from the last to the first.
    fn digits(&self, exprs: &mut Exprs) -> Vec<ExprId> {
        let mut digits = self.limbs(exprs);
        if let (Some(top), true) = (digits.last_mut(), self.of.is_signed) {
            *top = with_sign(exprs, *top, (self.of.width - 1) % LIMB_BITS + 1);
        }
        digits
    }

    /// Returns the word's value, unless it is wider than [`MAX_NUMBER_BITS`].
    pub fn number(&self, exprs: &mut Exprs) -> Option<ExprId> {
        (self.of.width <= MAX_NUMBER_BITS).then(|| {
            let digits = self.digits(exprs).into_iter().zip(self.of.fields(LIMB_BITS));
            let terms = Vec::from_iter(digits.map(|(digit, (low, _))| raised(exprs, digit, low)));
            exprs.sum(terms)
        })
    }

    /// Returns the same bits, to be read with or without a sign.
    pub fn signed(self, is_signed: bool) -> Word {
        Word { of: WordType { is_signed, ..self.of }, ..self }
    }

    /// Returns the unsigned word that has these bits above those of `low`.
    pub fn above(&self, low: &Word) -> Word {
        Word::of_pieces(
            WordType::unsigned(self.of.width + low.of.width),
            low.pieces.iter().chain(self.pieces.iter()).copied(),
        )
    }

    fn is_negative(&self, exprs: &mut Exprs) -> ExprId {
        if self.of.is_signed { self.field(exprs, self.of.width - 1, 1) } else { ExprId::FALSE }
    }

    /// Widens the word and keeps its value, or drops its highest bits but for a sign.
    pub fn resized(&self, exprs: &mut Exprs, width: u32) -> Word {
        let sign = self.is_negative(exprs);
        let kept = if width < self.of.width { width - u32::from(self.of.is_signed) } else { self.of.width };
        let signs = exprs.neg(sign);
        let filling = Word::of_number(exprs, WordType::unsigned(width - kept), signs);
        filling.above(&self.slice(exprs, 0, kept)).signed(self.of.is_signed)
    }

    /// Shifts the bits by at most the width. A shift to the right repeats the sign, if there is one.
    fn shifted_by(&self, exprs: &mut Exprs, is_left: bool, distance: u32) -> Word {
        let width = self.of.width;
        let shifted = if is_left {
            self.slice(exprs, 0, width - distance).above(&Word::of_number(
                exprs,
                WordType::unsigned(distance),
                ExprId::ZERO,
            ))
        } else {
            self.resized(exprs, width + distance).slice(exprs, distance, width)
        };
        shifted.signed(self.of.is_signed)
    }

    /// Does the same for a distance that depends on the state. The result means nothing where that is out of range.
    pub fn shifted(&self, exprs: &mut Exprs, is_left: bool, distance: ExprId) -> Word {
        let distance = exprs.clamp(distance, Domain { low: 0, high: self.of.width.into() });
        let Domain { low, high } = exprs.bounds(distance);
        let mut shifted = self.shifted_by(exprs, is_left, high as u32);
        for by in low..high {
            let is_that_far = exprs.eq_constant(distance, by);
            let by_that = self.shifted_by(exprs, is_left, by as u32);
            shifted = Word::either(exprs, is_that_far, &by_that, &shifted);
        }
        shifted
    }

    /// Combines the fields of this size of some words of one type.
    fn by_fields(
        exprs: &mut Exprs,
        words: &[&Word],
        size: u32,
        mut combine: impl FnMut(&mut Exprs, &[ExprId], u32) -> ExprId,
    ) -> Word {
        let piece = |(low, width)| {
            let fields = Vec::from_iter(words.iter().map(|word| word.field(exprs, low, width)));
            (combine(exprs, &fields, width), width)
        };
        Word::of_pieces(words[0].of, words[0].of.fields(size).map(piece))
    }

    /// Applies a Boolean operator to each bit.
    pub fn bitwise(exprs: &mut Exprs, words: &[&Word], operator: impl Fn(&mut Exprs, &[ExprId]) -> ExprId) -> Word {
        Word::by_fields(exprs, words, 1, |exprs, bits, _| operator(exprs, bits))
    }

    /// Builds `condition ? then : otherwise`.
    pub fn either(exprs: &mut Exprs, condition: ExprId, then: &Word, otherwise: &Word) -> Word {
        Word::by_fields(exprs, &[then, otherwise], LIMB_BITS, |exprs, limbs, _| {
            exprs.ite(condition, limbs[0], limbs[1])
        })
    }

    /// Adds the words, of which the last is subtracted if `subtracts` is set.
    pub fn sum(exprs: &mut Exprs, words: &[&Word], subtracts: bool) -> Word {
        let mut carry = ExprId::ZERO;
        Word::by_fields(exprs, words, LIMB_BITS, |exprs, limbs, width| {
            let mut terms = limbs.to_vec();
            if subtracts {
                terms[limbs.len() - 1] = exprs.neg(limbs[limbs.len() - 1]);
            }
            let total = exprs.sum(terms.into_iter().chain([carry]));
            carry = without_low_bits(exprs, total, width);
            low_bits(exprs, total, width)
        })
    }

    /// Multiplies column by column, with columns so narrow that their products fit.
    pub fn product(&self, exprs: &mut Exprs, other: &Word) -> Word {
        let size = if self.of.width < LIMB_BITS { self.of.width } else { LIMB_BITS / 2 };
        let mut columns = Vec::new();
        let mut carry = ExprId::ZERO;
        Word::by_fields(exprs, &[self, other], size, |exprs, factors, width| {
            columns.push([factors[0], factors[1]]);
            let products = Vec::from_iter(columns.iter().zip(columns.iter().rev()).map(|(a, b)| exprs.mul(a[0], b[1])));
            let total = exprs.sum(products.into_iter().chain([carry]));
            carry = without_low_bits(exprs, total, width);
            low_bits(exprs, total, width)
        })
    }

    fn negated_if(&self, exprs: &mut Exprs, condition: ExprId) -> Word {
        let negated = Word::sum(exprs, &[self], true);
        Word::either(exprs, condition, &negated, self)
    }

    /// Returns the quotient, truncated towards zero, and the remainder. Both mean nothing where the divisor is 0.
    pub fn divided(&self, exprs: &mut Exprs, divisor: &Word) -> [Word; 2] {
        let signs = [self, divisor].map(|word| word.is_negative(exprs));
        let dividend = self.negated_if(exprs, signs[0]).signed(false);
        let divisor = divisor.negated_if(exprs, signs[1]).signed(false);
        let [quotient, remainder] = match dividend.number(exprs).zip(divisor.number(exprs)) {
            Some((a, b)) => [exprs.div(a, b), exprs.modulo(a, b)].map(|number| Word::of_number(exprs, self.of, number)),
            None => dividend.long_division(exprs, &divisor).map(|word| word.signed(self.of.is_signed)),
        };
        let same_sign = exprs.eq(signs[0], signs[1]);
        let is_negative = exprs.not(same_sign);
        [quotient.negated_if(exprs, is_negative), remainder.negated_if(exprs, signs[0])]
    }

    /// Divides unsigned words bit by bit.
    fn long_division(&self, exprs: &mut Exprs, divisor: &Word) -> [Word; 2] {
        let width = self.of.width;
        let divisor = divisor.resized(exprs, width + 1);
        let mut remainder = Word::of_number(exprs, self.of, ExprId::ZERO);
        let mut quotient = Vec::new();
        for bit in (0..width).rev() {
            let doubled = remainder.above(&self.slice(exprs, bit, 1));
            let is_too_small = doubled.is_less(exprs, &divisor);
            let reduced = Word::sum(exprs, &[&doubled, &divisor], true);
            remainder = Word::either(exprs, is_too_small, &doubled, &reduced).slice(exprs, 0, width);
            quotient.push((exprs.not(is_too_small), 1));
        }
        [Word::of_pieces(self.of, quotient.into_iter().rev()), remainder]
    }

    /// Builds the condition that two words of one type are equal.
    pub fn equals(&self, exprs: &mut Exprs, other: &Word) -> ExprId {
        let pairs = self.cells(exprs).into_iter().zip(other.cells(exprs));
        let each = Vec::from_iter(pairs.map(|(a, b)| exprs.eq(a, b)));
        exprs.and(each)
    }

    /// Builds the condition that this word is less than another of its type.
    pub fn is_less(&self, exprs: &mut Exprs, other: &Word) -> ExprId {
        self.digits(exprs).into_iter().zip(other.digits(exprs)).fold(ExprId::FALSE, |is_less_below, (a, b)| {
            let [at_most, less] = [exprs.le(a, b), exprs.lt(a, b)];
            exprs.ite(is_less_below, at_most, less)
        })
    }
}
