//! The front end that the SMV and ISPL readers share.
//!
//! Both languages are synchronous, and describe a transition relation by constraints on the current and the next state,
//! whereas a [`Model`] has guarded commands. A reader parses its file with [`tokens`] and [`tree`], and collects
//! constraints in a [`draft::Draft`], which [`commands`] then turns into commands.

pub mod commands;
pub mod draft;
pub mod formulas;
pub mod tokens;
pub mod tree;
pub mod values;

/// The result of a step of reading, which stops at its first error.
pub type Read<T> = Result<T, crate::source::Diagnostic>;

use super::{Deferred, Spec};
use crate::budget::Budget;
use crate::model::{ClaimHeading, Model, Outline, SubjectKind};
use crate::source::{Diagnostic, FileId, Span};

/// Describes the file's one system, `main`, and puts off calling `read` until its model is asked for. That
/// function parses the file's text and lowers it.
pub fn defer(
    file: FileId,
    claims: Option<Vec<ClaimHeading>>,
    read: impl Fn(FileId, &str, &Budget) -> Result<Model, Vec<Diagnostic>> + Send + Sync + 'static,
) -> Deferred {
    let outline = Outline { name: "main".into(), kind: SubjectKind::System, span: Span::start_of(file), claims };
    Deferred::new(outline, move |sources, settings| {
        Ok(Spec { models: vec![read(file, sources.text(file), &settings.budget)?], ..Spec::default() })
    })
}
