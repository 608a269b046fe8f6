//! A verification toolkit for cloud orchestration.

pub mod budget;
pub mod engine;
mod formats;
pub mod load;
pub mod model;
pub mod protocol;
pub mod source;
mod stack;
