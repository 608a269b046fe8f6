//! A verification toolkit for cloud orchestration.

pub mod budget;
pub mod protocol;
pub mod source;
