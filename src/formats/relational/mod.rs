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
pub mod words;

/// The result of a step of reading, which stops at its first error.
pub type Read<T> = Result<T, crate::source::Diagnostic>;

use super::{Deferred, Spec};
use crate::budget::Budget;
use crate::model::{ClaimHeading, Model, Outline, Severity, SubjectKind};
use crate::source::{Diagnostic, FileId, Sources, Span};

/// The claim of a model that has no formula.
const NO_DEADLOCK: &str = "no_deadlock";

/// Describes the file's one system, `main`, and puts off calling `read` until its model is asked for. That
/// function parses the file's text and lowers it.
pub fn defer(
    file: FileId,
    mut claims: Option<Vec<ClaimHeading>>,
    read: impl Fn(&Sources, &Budget) -> Result<Model, Vec<Diagnostic>> + Send + Sync + 'static,
) -> Deferred {
    let span = Span::start_of(file);
    if let Some(claims) = claims.as_mut().filter(|claims| claims.is_empty()) {
        claims.push(ClaimHeading { severity: Severity::Warning, ..ClaimHeading::new(NO_DEADLOCK, span) });
    }
    let outline = Outline { name: "main".into(), kind: SubjectKind::System, span, claims };
    Deferred::new(outline, move |sources, settings| {
        Ok(Spec { models: vec![read(sources, &settings.budget)?], ..Spec::default() })
    })
}
