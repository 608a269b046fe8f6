//! A verification toolkit for cloud orchestration.

pub mod budget;
pub mod check;
pub mod crosscheck;
pub mod engine;
mod formats;
pub mod load;
pub mod matching;
pub mod model;
pub mod protocol;
pub mod report;
pub mod source;
mod stack;
