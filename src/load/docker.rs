//! Makes a unit of a Compose project. The services of a stack are systems of the language, which are compiled here.

use super::specs;
use crate::formats::Files;
use crate::formats::compose::stack::{self, Annotations, ServiceSystem};
use crate::formats::compose::{ProjectInContext, Subjects};
use crate::language::build::At;
use crate::language::print;
use crate::source::Diagnostic;
use crate::spec::{Deferred, Remedy, Settings, Spec, Story, Unit};

fn annotated(mut system: Deferred, annotations: Annotations) -> Deferred {
    system.outline.claims.iter_mut().for_each(|claims| claims.retain(|claim| annotations.reports(&claim.name)));
    system.adjusted(move |spec| spec.models.iter_mut().for_each(|model| annotations.apply(model)))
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

    // Each service's system is followed by those of its remedies, and they are taken back in the same order.
    let mut drafts = Vec::new();
    for ServiceSystem { system, annotations, stories } in services {
        items.push(system);
        let mut told = Vec::new();
        for story in stories {
            let (advice, edited): (Vec<_>, Vec<_>) = story.remedies.into_iter().unzip();
            items.extend(edited);
            told.push((story.claim, story.finding, advice));
        }
        drafts.push((annotations, told));
    }
    let (compiled, mut errors) = specs::read_built(files, settings, span.file, items);
    if !errors.is_empty() {
        return Err(errors.swap_remove(0));
    }
    let mut compiled = compiled.deferred.into_iter();
    let mut deferred = Vec::new();
    for (annotations, told) in drafts {
        let mut next =
            || annotated(compiled.next().expect("each system that was built is compiled"), annotations.clone());
        let mut service = next();
        service.context.clone_from(&whole.context);
        for (claim, finding, advice) in told {
            let remedies = advice.into_iter().map(|advice| Remedy { advice, edited: next() }).collect();
            service.stories.push(Story { claim, finding, remedies });
        }
        deferred.push(service);
    }
    deferred.insert(0, whole);
    Ok(Unit { spec: Spec { built_source, ..Spec::default() }, deferred })
}
