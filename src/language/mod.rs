//! The front end of the `.orch` language, which `docs/language.md` describes.
//!
//! `syntax` parses text into a syntax tree, `typing` resolves names and checks types, and `lower` translates the typed
//! tree into models. `orchestrator` expands each orchestrator into an ordinary system. `build` makes a syntax tree from
//! a file in another format.

mod added;
pub mod build;
pub mod completion;
mod library;
mod lower;
mod orchestrator;
mod outline;
pub mod print;
mod protocols;
mod syntax;
mod typing;

pub use added::add_formulas;
pub use library::Library;
pub use orchestrator::implied_import;
pub use outline::{Symbol, SymbolKind, outline};
pub use syntax::{File, Import, format, parse, parse_within};

use std::rc::Rc;

use self::build::placement;
use crate::model::SubjectKind;
use crate::source::{Diagnostic, Sources};
use crate::spec::{Deferred, Settings, Spec, Unit};

/// Says where the syntax tree of a file comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    Parsed,
    /// It was made with [`build`], and has the spans of a file in another format.
    Built,
}

/// Compiles a file with its imports. Each system is lowered later, when it is asked for.
///
/// Every error that is found is added to `errors`, and the result is valid only if that is empty afterwards.
pub fn compile(
    mut main: File,
    provenance: Provenance,
    imported: &[File],
    sources: &mut Sources,
    settings: &Settings,
    errors: &mut Vec<Diagnostic>,
) -> Unit {
    let question = library::parse_question(sources, settings, errors);
    let mut program = typing::check(&main, imported, settings, question.as_ref(), errors);
    let mut orchestrators = Vec::new();
    let mentions = std::mem::take(&mut program.mentions);
    // An orchestrator's expansion depends on the values of its constants. So evaluate those, expand it, and type-check
    // the file again.
    if errors.is_empty() && implied_import(&main).is_some() {
        let values = lower::constants(&program, sources, settings, errors);
        if errors.is_empty() {
            orchestrators = orchestrator::expand(&mut main, imported, &values, sources, errors);
            program = typing::check(&main, imported, settings, question.as_ref(), errors);
        }
    }
    if !errors.is_empty() {
        return Spec { mentions, ..Spec::default() }.into();
    }
    let is_closed_loop = |name| orchestrators.iter().any(|declared| declared.orchestrator.span == name);
    placement::place_instances(&mut program, |name| provenance == Provenance::Built || is_closed_loop(name));
    let spec = lower::declarations(&program, sources, settings, errors);
    let outlines = lower::outlines(&program, sources, settings);
    let program = Rc::new(program);
    let mut deferred = Vec::new();
    for (position, outline) in outlines.into_iter().enumerate() {
        if settings.question.as_ref().is_some_and(|(system, _)| *system != outline.name) {
            continue;
        }
        let program = program.clone();
        let declared = orchestrators.iter().find(|declared| declared.orchestrator.span == outline.span);
        let extent = declared.map(|declared| declared.extent);
        deferred.push(Deferred::new(outline, move |sources, settings| {
            let system = &program.systems[position];
            let is_built = provenance == Provenance::Built || extent.is_some();
            let place = |error| if is_built { placement::place_error(error, &program) } else { error };
            let mut spec = lower::system(&program, system, sources, settings)
                .map_err(|errors| Vec::from_iter(errors.into_iter().map(place)))?;
            for (model, extent) in spec.models.iter_mut().zip(extent) {
                orchestrator::annotate(model, extent);
            }
            Ok(spec)
        }));
    }
    // A file's topologies are reported before its systems.
    deferred.sort_by_key(|subject| subject.outline.kind == SubjectKind::System);
    Unit { spec: Spec { orchestrators, mentions, ..spec }, deferred, skipped: Vec::new() }
}
