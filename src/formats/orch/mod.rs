//! The spec language: text to a syntax tree, to a typed tree, to models and protocols.

pub mod completion;
mod lower;
mod orchestrator;
mod outline;
pub mod print;
mod protocols;
mod syntax;
mod typing;

pub use orchestrator::Declared;
pub use outline::{Symbol, SymbolKind, outline};
pub use syntax::{File, Import, format, parse};
pub use typing::Mention;

use super::{Settings, Spec};
use crate::source::{Diagnostic, Sources};

/// Adds every error that it finds to `errors`. The result means something only if that is then empty.
pub fn compile(
    mut main: File,
    imported: &[File],
    sources: &mut Sources,
    settings: &Settings,
    errors: &mut Vec<Diagnostic>,
) -> Spec {
    let question = settings.question.as_ref().and_then(|(system, text)| {
        let file = sources.add("(expression)", text.clone());
        Some((system.clone(), syntax::parse_expression(file, text, errors)?))
    });
    let (mut program, mut orchestrators) =
        (typing::check(&main, imported, settings, question.as_ref(), errors), Vec::new());
    let mentions = std::mem::take(&mut program.mentions);
    // An orchestrator's loop depends on the values of its constants, so its file is checked again once that is there.
    if errors.is_empty() && main.items.iter().any(|item| matches!(item.kind, syntax::ast::ItemKind::Orchestrator(_))) {
        let values = lower::constants(&program, sources, errors);
        if errors.is_empty() {
            orchestrators = orchestrator::expand(&mut main, imported, &values, sources, errors);
            program = typing::check(&main, imported, settings, question.as_ref(), errors);
        }
    }
    if !errors.is_empty() {
        return Spec { mentions, ..Spec::default() };
    }
    let mut spec = lower::lower(&program, sources, settings.hard_recovery, errors);
    for declared in &orchestrators {
        let model = spec.models.iter_mut().find(|model| model.span == declared.orchestrator.span);
        model.into_iter().for_each(|model| orchestrator::annotate(model, declared));
    }
    Spec { orchestrators, mentions, ..spec }
}
