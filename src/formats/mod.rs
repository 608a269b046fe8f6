//! Readers of users' files. Each turns text into core types, and does no I/O.

pub mod orch;
