//! The variables of the diagrams, and their mapping to levels.

use std::ops::{Index, IndexMut};

use super::Moment;

/// The index of a diagram variable, counted from the top. Of two digits, the lesser is the one above.
///
/// It indexes a [`Point`](super::Point), and other lists with a byte for each digit. It indexes no other list,
/// so that it cannot be used on one that has an entry for each variable of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Digit(usize);

impl Digit {
    /// Returns the digit that has `index` digits above it.
    #[inline(always)]
    pub const fn new(index: usize) -> Self {
        Digit(index)
    }

    /// Returns the number of digits above this one.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0
    }

    /// Returns all the digits of an order that has `count` of them, from the top down.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Digit> + ExactSizeIterator {
        (0..count).map(Digit)
    }

    /// Returns the digit that a level belongs to.
    #[inline(always)]
    pub(super) const fn of_level(level: u32) -> Self {
        Digit(level as usize / 2)
    }

    /// Returns the level that tests this digit's current value, or its next one.
    #[inline(always)]
    pub(super) const fn level(self, moment: Moment) -> u32 {
        2 * self.0 as u32 + moment as u32
    }
}

impl Index<Digit> for [u8] {
    type Output = u8;

    #[inline(always)]
    fn index(&self, digit: Digit) -> &u8 {
        &self[digit.0]
    }
}

impl Index<Digit> for Vec<u8> {
    type Output = u8;

    #[inline(always)]
    fn index(&self, digit: Digit) -> &u8 {
        &self[digit.0]
    }
}

impl IndexMut<Digit> for Vec<u8> {
    #[inline(always)]
    fn index_mut(&mut self, digit: Digit) -> &mut u8 {
        &mut self[digit.0]
    }
}
