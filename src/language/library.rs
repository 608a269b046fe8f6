//! Compiles many small built systems against libraries that are parsed once.

use super::build::{self, Item, placement};
use super::syntax::{self, File, ast};
use super::{lower, typing};
use crate::source::{Diagnostic, Sources};
use crate::spec::{Settings, Spec};

/// Some parsed libraries.
pub struct Library {
    files: Vec<File>,
    question: Option<(String, ast::Expr)>,
}

impl Library {
    /// The errors are those of the simulator's question, if the settings have one.
    pub fn new(files: Vec<File>, sources: &mut Sources, settings: &Settings, errors: &mut Vec<Diagnostic>) -> Self {
        Library { files, question: parse_question(sources, settings, errors) }
    }

    /// Type checks and lowers one system, which needs no `import` of these libraries.
    pub fn lower(&self, system: Item, sources: &Sources, settings: &Settings) -> Result<Spec, Vec<Diagnostic>> {
        let mut errors = Vec::new();
        let main = build::file(vec![system]);
        let mut program = typing::check(&main, &self.files, settings, self.question.as_ref(), &mut errors);
        if !errors.is_empty() {
            return Err(errors);
        }
        placement::place_instances(&mut program, |_| true);
        lower::system(&program, &program.systems[0], sources, settings)
            .map_err(|errors| errors.into_iter().map(|error| placement::place_error(error, &program)).collect())
    }
}

/// Parses the expression that the simulator wants lowered, and returns it with the name of its system.
pub(super) fn parse_question(
    sources: &mut Sources,
    settings: &Settings,
    errors: &mut Vec<Diagnostic>,
) -> Option<(String, ast::Expr)> {
    let (system, text) = settings.question.as_ref()?;
    let file = sources.add("(expression)", text.clone());
    Some((system.clone(), syntax::parse_expression(file, text, errors)?))
}
