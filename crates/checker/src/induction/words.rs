//! Integer arithmetic as gates, by the methods of a schoolbook.

use super::gates::{Bit, FALSE, Gates, TRUE};
use downbeat_core::model::Domain;

/// A number in two's complement, the least significant bit first. Its last bit repeats forever.
#[derive(Clone)]
pub struct Word(Vec<Bit>);

/// Returns how many bits hold every number of the range, with the sign.
pub fn width(range: Domain) -> usize {
    let needed = |value: i64| (i64::BITS + 1 - (value ^ (value >> 63)).leading_zeros()) as usize;
    needed(range.low).max(needed(range.high))
}

impl Word {
    pub fn constant(value: i64) -> Word {
        let places = 0..width(Domain { low: value, high: value });
        Word(places.map(|place| FALSE.negated_if(value >> place & 1 == 1)).collect())
    }

    pub fn unsigned(bits: &[Bit]) -> Word {
        Word([bits, &[FALSE]].concat())
    }

    pub fn bit(&self, place: usize) -> Bit {
        self.0[place.min(self.0.len() - 1)]
    }

    fn sign(&self) -> Bit {
        self.bit(usize::MAX)
    }

    fn inverted(&self) -> Word {
        Word(self.0.iter().map(|&bit| !bit).collect())
    }

    /// Drops the bits that no number of the range needs. The number has to be in the range, but for a multiple of two
    /// to the range's [`width`].
    pub fn within(&self, range: Domain) -> Word {
        let digits = Vec::from_iter((0..width(range) - 1).map(|place| self.bit(place)));
        let sign = if range.low >= 0 { FALSE } else { self.bit(digits.len()) };
        Word([digits, vec![sign]].concat())
    }
}

impl Gates {
    /// Returns the lowest `width` bits of `a + b + carry`.
    fn add_up(&mut self, a: &Word, b: &Word, mut carry: Bit, width: usize) -> Word {
        let column = |place: usize| {
            let differ = self.xor(a.bit(place), b.bit(place));
            let sum = self.xor(differ, carry);
            carry = self.choose(differ, carry, a.bit(place));
            sum
        };
        Word((0..width).map(column).collect())
    }

    /// Returns the lowest `width` bits of the sum.
    pub fn sum(&mut self, terms: &[Word], width: usize) -> Word {
        match terms {
            [] => Word::constant(0),
            [only] => only.clone(),
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                let left_sum = self.sum(left, width);
                let right_sum = self.sum(right, width);
                self.add_up(&left_sum, &right_sum, FALSE, width)
            }
        }
    }

    pub fn difference(&mut self, a: &Word, b: &Word) -> Word {
        self.add_up(a, &b.inverted(), TRUE, a.0.len().max(b.0.len()) + 1)
    }

    pub fn at_most(&mut self, a: &Word, b: &Word) -> Bit {
        !self.difference(b, a).sign()
    }

    pub fn equal(&mut self, a: &Word, b: &Word) -> Bit {
        let differences = (0..a.0.len().max(b.0.len())).map(|place| self.xor(a.bit(place), b.bit(place)));
        let differences = Vec::from_iter(differences);
        !self.any(differences)
    }

    pub fn nonzero(&mut self, word: &Word) -> Bit {
        self.any(word.0.iter().copied())
    }

    pub fn choose_word(&mut self, condition: Bit, then: &Word, otherwise: &Word) -> Word {
        let places = 0..then.0.len().max(otherwise.0.len());
        Word(places.map(|place| self.choose(condition, then.bit(place), otherwise.bit(place))).collect())
    }

    /// Returns the lowest `width` bits of the product.
    pub fn product(&mut self, a: &Word, b: &Word, width: usize) -> Word {
        let row = |shift: usize| {
            let shifted = Word([&vec![FALSE; shift], &a.0[..]].concat());
            self.choose_word(b.bit(shift), &shifted, &Word::constant(0))
        };
        let rows = Vec::from_iter((0..width).map(row));
        self.sum(&rows, width)
    }

    fn negated_where(&mut self, condition: Bit, word: &Word) -> Word {
        let negated = self.difference(&Word::constant(0), word);
        self.choose_word(condition, &negated, word)
    }

    /// Returns the quotient, rounded down, and the remainder. Both are 0 where the divisor is.
    pub fn divide(&mut self, a: &Word, b: &Word) -> [Word; 2] {
        let dividend = self.negated_where(a.sign(), a);
        let divisor = self.negated_where(b.sign(), b);
        let mut digits = vec![FALSE; a.0.len()];
        let mut rest = Word::constant(0);
        for place in (0..digits.len()).rev() {
            rest.0.insert(0, dividend.bit(place));
            let reduced = self.difference(&rest, &divisor);
            digits[place] = !reduced.sign();
            // What is left is less than the divisor.
            rest = self.choose_word(digits[place], &reduced, &rest);
            rest = Word::unsigned(&rest.0[..b.0.len()]);
        }
        // That rounds towards zero, which is one too high for a negative quotient with a remainder.
        let is_negative = self.xor(a.sign(), b.sign());
        let is_inexact = self.nonzero(&rest);
        let is_too_high = self.all([is_negative, is_inexact]);
        let quotient = self.negated_where(is_negative, &Word::unsigned(&digits));
        let quotient = self.difference(&quotient, &Word::unsigned(&[is_too_high]));
        let rest = self.negated_where(a.sign(), &rest);
        let raised = self.add_up(&rest, b, FALSE, rest.0.len());
        let remainder = self.choose_word(is_too_high, &raised, &rest);
        let is_defined = self.nonzero(b);
        [quotient, remainder].map(|word| self.choose_word(is_defined, &word, &Word::constant(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use downbeat_core::model::{floor_div, floor_mod};

    /// Gates on constants fold to constants, so each result can be read off.
    fn read(word: &Word) -> i64 {
        (0..64).fold(0, |sum, place| sum | i64::from(word.bit(place) == TRUE) << place)
    }

    #[test]
    fn arithmetic_agrees_with_the_evaluators_on_either_side_of_zero() {
        let gates = &mut Gates::new();
        let values = || (-17..=17).chain([-i64::MAX, i64::MAX, 1 << 40]);
        for (a, b) in values().flat_map(|a| values().map(move |b| (a, b))) {
            let left = &Word::constant(a);
            let right = &Word::constant(b);
            assert_eq!(gates.divide(left, right).each_ref().map(read), [floor_div(a, b), floor_mod(a, b)], "{a} {b}");
            assert_eq!(read(&gates.product(left, right, 64)), a.wrapping_mul(b), "{a} {b}");
            assert_eq!(read(&gates.difference(left, right)), a.wrapping_sub(b), "{a} {b}");
            assert_eq!(
                [gates.at_most(left, right) == TRUE, gates.equal(left, right) == TRUE],
                [a <= b, a == b],
                "{a} {b}"
            );
        }
    }
}
