//! What SMV and ISPL share. Both constrain a pair of states where our language has commands, and move all parts at once.

pub mod commands;
pub mod draft;
pub mod formulas;
pub mod tokens;
pub mod tree;
pub mod values;

pub type Read<T> = Result<T, crate::source::Diagnostic>;
