//! Makes a unit of a Compose project. The services of a stack are systems of the language, which are compiled here.

use hashbrown::HashMap;

use super::{Loaded, specs};
use crate::formats::Files;
use crate::formats::compose::stack::{self, Annotations, EditedSystem, ServiceSystem};
use crate::formats::compose::{self, ComposeSet, ProjectInContext, Subjects};
use crate::language::build::At;
use crate::language::print;
use crate::source::Diagnostic;
use crate::spec::{Deferred, Remedy, Settings, Spec, Unit};

fn annotated(mut system: Deferred, annotations: Annotations) -> Deferred {
    system.outline.claims.iter_mut().for_each(|claims| claims.retain(|claim| annotations.reports(&claim.name)));
    system.adjusted(move |spec| spec.models.iter_mut().for_each(|model| annotations.apply(model)))
}

/// Merges a set of files, and returns the subjects of their project.
pub fn read(files: &mut Files, settings: &Settings, set: &ComposeSet) -> Loaded<Unit> {
    compose::read(files, settings, set).and_then(|project| unit(files, settings, project)).map_err(|error| vec![error])
}

/// Returns the subjects of a project: the file as a whole, and then any services of a stack.
pub fn unit(files: &mut Files, settings: &Settings, project: ProjectInContext) -> Result<Unit, Diagnostic> {
    let Subjects { whole, services } = project.subjects(files, settings)?;
    if services.is_empty() {
        return Ok(whole.into());
    }
    let span = whole.outline.span;
    let mut items = vec![At(span).import(stack::LIBRARY)];
    let systems = services.iter().map(|service| &service.system);
    let built_source = items.iter().chain(systems).map(|item| print::built(item) + "\n\n").collect();

    // All systems are compiled as one file, and then found again by their names.
    let mut named = Vec::new();
    for ServiceSystem { name, system, annotations, stories } in services {
        items.push(system);
        let mut take_system = |EditedSystem { advice, name, system }| {
            items.push(system);
            Some((advice, name))
        };
        let stories = Vec::from_iter(stories.into_iter().map(|story| story.with_remedies(&mut take_system)));
        named.push((name, annotations, stories));
    }
    let (compiled, mut errors) = specs::read_built(files, settings, span.file, items);
    if !errors.is_empty() {
        return Err(errors.swap_remove(0));
    }
    let mut compiled: HashMap<_, _> = compiled.deferred.into_iter().map(|it| (it.outline.name.clone(), it)).collect();
    let context = whole.context.clone();
    let mut deferred = vec![whole];
    for (name, annotations, stories) in named {
        let mut take =
            |name: &str| annotated(compiled.remove(name).expect("each system is compiled"), annotations.clone());
        let mut service = take(&name);
        let mut remedy = |(advice, name): (String, String)| Some(Remedy { advice, edited: take(&name) });
        service.narrator = Some(Box::new(Vec::from_iter(stories.into_iter().map(|it| it.with_remedies(&mut remedy)))));
        service.context.clone_from(&context);
        deferred.push(service);
    }
    Ok(Unit { spec: Spec { built_source, ..Spec::default() }, deferred, skipped: Vec::new() })
}
