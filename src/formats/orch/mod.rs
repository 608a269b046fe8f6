//! The spec language: text to a syntax tree, to a typed tree, to models and protocols.

mod limits;
mod lower;
pub mod print;
mod protocols;
mod syntax;
mod typing;

pub use syntax::{File, Import, parse};

use super::{Settings, Spec};
use crate::source::{Diagnostic, Sources};

/// Adds every error that it finds to `errors`. The result means something only if that is then empty.
pub fn compile(
    main: &File,
    imported: &[File],
    sources: &Sources,
    settings: &Settings,
    errors: &mut Vec<Diagnostic>,
) -> Spec {
    let program = typing::check(main, imported, settings, errors);
    if errors.is_empty() { lower::lower(&program, sources, settings.hard_recovery, errors) } else { Spec::default() }
}
