//! Moves what is reported about a built system from the modules that it uses to the file that it was built from. The
//! user wrote that file, and may never have seen the modules.

use crate::language::typing::tree::{DeclId, DeclarationKind, Program};
use crate::source::{Diagnostic, Span};

/// Places each step and claim of an instance at the outermost `use` that leads to it. `is_built` selects the systems by
/// the spans of their names.
pub fn place_instances(Program { declarations, systems, .. }: &mut Program, is_built: impl Fn(Span) -> bool) {
    let place = |instance: Option<DeclId>| {
        let outermost = std::iter::successors(instance, |&id| declarations[id].instance).last()?;
        Some(declarations[outermost].name.span)
    };
    for system in systems.iter_mut().filter(|system| is_built(system.name.span)) {
        for id in system.steps.ids() {
            let step = &mut system.steps[id];
            step.name.span = place(step.instance).unwrap_or(step.name.span);
            step.extent = place(step.instance).unwrap_or(step.extent);
        }
        for claim in &mut system.claims {
            claim.name.span = place(claim.instance).unwrap_or(claim.name.span);
        }
    }
}

/// Places an error in a module at the `use` that it names as related, whose arguments caused it. Its place in the
/// module becomes the related one.
pub fn place_error(mut error: Diagnostic, program: &Program) -> Diagnostic {
    let is_use = |span: Span| {
        program
            .declarations
            .iter()
            .any(|it| matches!(it.kind, DeclarationKind::Instance { .. }) && it.name.span == span)
    };
    if let Some(in_module) = &mut error.span
        && let Some((used, label)) =
            error.related.iter_mut().find(|(span, _)| span.file != in_module.file && is_use(*span))
    {
        std::mem::swap(in_module, used);
        *label = "in this module".into();
    }
    error
}
