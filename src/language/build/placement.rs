//! Moves what is reported about a built system from the modules that it uses to the file that it was built from. The
//! user wrote that file, and may never have seen the modules.

use crate::language::typing::tree::{DeclId, Program};
use crate::source::{Diagnostic, FileId, Span};

/// Places each step and claim of an instance at the outermost `use` that leads to it.
pub fn place_instances(Program { declarations, systems, .. }: &mut Program) {
    let place = |instance: Option<DeclId>| {
        let outermost = std::iter::successors(instance, |&id| declarations[id].instance).last()?;
        Some(declarations[outermost].name.span)
    };
    for system in systems {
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

/// Places an error that is in one of the `imports` at `system`, whose arguments caused it. Its own place becomes a
/// related one.
pub fn place_error(error: Diagnostic, imports: &[FileId], system: Span) -> Diagnostic {
    match error.span.filter(|span| imports.contains(&span.file)) {
        Some(span) => Diagnostic { span: Some(system), fixes: Vec::new(), ..error }.related(span, "in this module"),
        None => error,
    }
}
