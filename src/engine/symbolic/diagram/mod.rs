//! Multi-valued decision diagrams (MDDs), which know nothing of models.
//!
//! A *digit* is a variable of the diagrams, with digit 0 on top, and a *point* gives each digit a value. A [`Set`] is a
//! fully reduced diagram in which each digit has two adjacent levels, for its current value and its next one. Sets of
//! states use only the first. A [`Relation`] is identity-reduced: a digit that it skips keeps its value, which makes a
//! local step cheap.

mod cache;
mod closure;
mod descent;
mod digit;
mod events;
mod forest;
mod merging;
mod nodes;
mod products;
mod pruning;
mod queries;
mod relations;
mod saturation;
mod sets;
mod sifting;
#[cfg(test)]
mod tests;

pub use closure::Search;
pub(crate) use digit::Digit;
pub use events::Events;
pub use forest::{Forest, Set};
pub use products::Quantifier;
pub use pruning::ValueGraphs;
pub use relations::Relation;
pub use sifting::Sifter;

/// A value for each digit.
pub type Point = Vec<u8>;

/// The most values that a digit can have, so that a set of them fits in a `u32`.
pub const MAX_VALUES: usize = crate::model::Domain::MAX_IN_ONE_DIGIT;

/// Selects a digit's level: its value in the current state, or in the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Now = 0,
    Next = 1,
}

/// The bytes of stack that a recursive operation may need for each digit.
pub const STACK_PER_DIGIT: usize = 2048;
