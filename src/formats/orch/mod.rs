//! The spec language: text to a syntax tree, to a typed tree, to models and protocols.

mod limits;
mod lower;
mod protocols;
mod settings;
mod syntax;
mod typing;

use std::sync::Arc;

pub use settings::Settings;
pub use syntax::{File, Import, parse};

use crate::model::Model;
use crate::protocol::{MatchClaim, Protocol};
use crate::source::{Diagnostic, Sources};

/// What a file declares and claims.
#[derive(Debug, Default)]
pub struct Spec {
    /// Imported ones included.
    pub protocols: Vec<Arc<Protocol>>,
    pub matches: Vec<MatchClaim>,
    pub models: Vec<Model>,
}

/// Adds every error that it finds to `errors`. The result means something only if that is then empty.
pub fn compile(
    main: &File,
    imported: &[File],
    sources: &Sources,
    settings: &Settings,
    errors: &mut Vec<Diagnostic>,
) -> Spec {
    let program = typing::check(main, imported, settings, errors);
    if errors.is_empty() { lower::lower(&program, sources, errors) } else { Spec::default() }
}
