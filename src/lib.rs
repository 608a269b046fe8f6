//! A verification toolkit for cloud orchestration.

pub mod budget;
pub mod check;
pub mod crosscheck;
pub mod matching;
pub mod protocol;
pub mod report;
pub mod source;
