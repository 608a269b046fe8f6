//! Bit-blasting: integer expressions as vectors of Boolean functions, for decision diagrams and for circuits alike.

mod arithmetic;
mod blaster;

use std::rc::Rc;

pub use self::arithmetic::Arithmetic;
pub use self::blaster::{BitBlaster, Words};
use crate::budget::Stop;
use crate::model::Node;

/// A representation of Boolean functions of a model's variables.
pub trait Logic {
    /// One Boolean function.
    type Bit: Clone;
    /// A place in whatever order the representation has. Operands with neighbouring places are combined first.
    type Place: Ord;

    fn constant(&self, truth: bool) -> Self::Bit;
    /// Returns whether the function is known to be false everywhere.
    fn is_false(&self, bit: &Self::Bit) -> bool;
    fn place(&self, bits: &[Self::Bit]) -> Self::Place;
    /// Returns the bits of a variable or an input, as an offset from the lowest value of its domain.
    fn leaf(&mut self, node: &Node) -> Bits<Self>;

    fn not(&mut self, a: &Self::Bit) -> Result<Self::Bit, Stop>;
    fn and(&mut self, a: &Self::Bit, b: &Self::Bit) -> Result<Self::Bit, Stop>;
    /// Returns `a and not b`.
    fn minus(&mut self, a: &Self::Bit, b: &Self::Bit) -> Result<Self::Bit, Stop>;
    fn xor(&mut self, a: &Self::Bit, b: &Self::Bit) -> Result<Self::Bit, Stop>;
    fn ite(&mut self, condition: &Self::Bit, then: &Self::Bit, otherwise: &Self::Bit) -> Result<Self::Bit, Stop>;
    fn all(&mut self, bits: Bits<Self>) -> Result<Self::Bit, Stop>;
    fn any(&mut self, bits: Bits<Self>) -> Result<Self::Bit, Stop>;
}

/// A bit vector, least significant bit first. Arithmetic wraps round, so callers choose a width in which the result
/// fits.
pub type Bits<L> = Vec<<L as Logic>::Bit>;

/// An integer whose value is `low` plus the unsigned number in `bits`.
#[derive(Clone)]
pub struct Word<Bit> {
    pub low: i128,
    pub bits: Rc<[Bit]>,
}

impl<Bit> Word<Bit> {
    pub fn new(low: i128, bits: Vec<Bit>) -> Self {
        Word { low, bits: bits.into() }
    }

    /// Returns the greatest value that the bits can represent.
    pub fn high(&self) -> i128 {
        self.low + (1 << self.bits.len()) - 1
    }
}

/// Returns the number of bits that it takes to count from 0 to `most`.
pub fn width_for(most: i128) -> usize {
    (i128::BITS - most.leading_zeros()) as usize
}

/// Reduces the items with `join`, or returns `None` if there are none. It pairs neighbours, round by round, so that
/// most operands stay small.
pub fn join_in_pairs<T: Clone>(
    mut items: Vec<T>,
    mut join: impl FnMut(&T, &T) -> Result<T, Stop>,
) -> Result<Option<T>, Stop> {
    while items.len() > 1 {
        let pair = |pair: &[T]| if let [a, b] = pair { join(a, b) } else { Ok(pair[0].clone()) };
        items = items.chunks(2).map(pair).collect::<Result<_, _>>()?;
    }
    Ok(items.pop())
}
