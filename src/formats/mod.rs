//! The readers and writers of other people's formats. They do no I/O themselves, but go through [`Files`].

mod archive;
pub mod compose;
mod files;
pub mod ispl;
pub mod json_values;
pub mod kubernetes;
pub mod log_file;
mod opened;
pub mod plan_file;
mod relational;
pub mod smv;
pub mod tosca;
pub mod trace_file;
pub mod yaml;

pub use archive::Packing;
pub use files::{Extent, Files, Given, normalized};
pub use opened::{open_input, opened_as};

use crate::spec::{Deferred, Settings, Spec, limits};
