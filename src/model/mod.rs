//! The transition system that every front end lowers to and every engine works on. [`Evaluator`] defines its semantics.
//!
//! The types are those of the core crate. Only what the proof checker has no use for is here.

pub mod weakening;

#[doc(inline)]
pub use downbeat_core::model::*;
