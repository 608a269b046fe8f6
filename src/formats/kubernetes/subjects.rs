//! Gives the workloads of an application as subjects to check, or as modules for a spec that imports them.

use std::rc::Rc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::application::Application;
use super::claims::Claim;
use super::models::{self, Compiler};
use super::scene::Scene;
use super::story::Storyteller;
use super::system::{LIBRARIES, Wiring};
use crate::formats::Settings;
use crate::formats::yaml::Read;
use crate::language::build::{At, Item};
use crate::language::print;
use crate::model::{ClaimHeading, Context, Outline, SubjectKind, distinct_names};
use crate::protocol::topology::listed;
use crate::source::{Skipped, Sources, Span};
use crate::spec::{Deferred, Spec, Unit};

/// The time that a workload gets if the run has no limit. Nobody chose the size of its model, so it must not hang.
const PATIENCE: Duration = Duration::from_secs(30);

fn checked(application: &Application) -> impl Iterator<Item = usize> {
    (0..application.checked_count).filter(|&index| application.idleness(index).is_none())
}

fn scene(application: &Application, index: usize, is_plain: bool) -> Read<Scene> {
    let mut scene = Scene::new(application, index, None)?;
    if !is_plain {
        scene.reduce(application.cluster.count().is_some());
    }
    Ok(scene)
}

/// Sorts a workload's claims by the model that decides them. Rollouts that may be out of reach get one of their own, so
/// that they cannot cost the other claims their verdicts.
fn parts(application: &Application, index: usize, settings: &Settings) -> Vec<Vec<Claim>> {
    let claims = application.claims(index);
    let is_hard = scene(application, index, settings.wants_every_run).is_ok_and(|scene| scene.has_hard_rollouts());
    let (on_rollouts, others): (Vec<_>, Vec<_>) =
        claims.into_iter().partition(|it| is_hard && Claim::ON_ROLLOUTS.contains(it));
    [others, on_rollouts].into_iter().filter(|part| !part.is_empty()).collect()
}

/// Lists what looks as if it were checked, and is not.
fn skipped(application: &Application, sources: &Sources) -> Vec<Skipped> {
    let objects = &application.objects;
    let idle = (0..application.checked_count).filter_map(|index| {
        let header = &application.members[index].workload.header;
        Some((header.span, format!("`{}` {}", header.title(), application.idleness(index)?)))
    });
    let is_known =
        |kind: &str, name: &str| objects.unread.iter().any(|it| it.header.kind == kind && it.header.name == name);
    let aimless = objects.autoscalers.iter().filter(|autoscaler| {
        !is_known(&autoscaler.target_kind, &autoscaler.target_name)
            && !objects
                .workloads
                .iter()
                .chain(application.left_out.iter().chain(application.elsewhere.iter()).flat_map(|file| &file.workloads))
                .any(|workload| autoscaler.scales(workload))
    });
    let aimless =
        aimless.map(|it| (it.header.span, format!("`{}` scales no workload of these files", it.header.title())));
    let mut kinds_by_file = IndexMap::<_, IndexSet<&str>>::new();
    for unread in &objects.unread {
        kinds_by_file.entry(unread.header.span.file).or_default().insert(&unread.header.kind);
    }
    let unread = kinds_by_file.into_iter().map(|(file, kinds)| {
        (
            Span::start_of(file),
            format!("these kinds are not modelled, nor are the pods that they may run: {}", listed(kinds)),
        )
    });
    idle.chain(aimless)
        .chain(unread)
        .map(|(span, reason)| Skipped { file: sources.path(span.file).into(), reason })
        .collect()
}

/// Prints the systems as a spec, with what each leaves open as comments.
fn source(application: &Application) -> Read<String> {
    let imports = LIBRARIES.map(|library| print::built(&At(Span::default()).import(library)) + "\n");
    let mut text = imports.concat();
    let names = Vec::from_iter(checked(application).map(|index| application.subject_name(index)));
    for (index, name) in checked(application).zip(distinct_names(names.iter().map(String::as_str))) {
        let scene = scene(application, index, false)?;
        text.push('\n');
        for caveat in &scene.caveats {
            let claims = scene.claims.iter().filter(|claim| caveat.claims.contains(claim)).map(|claim| claim.name());
            let verdict = if caveat.is_doubt { "A pass is unknown, as" } else { "A pass counts only" };
            text += &format!("// {verdict} {}: {}.\n", caveat.text.replace(char::is_control, " "), listed(claims));
        }
        text += &(print::built(&models::system(&name, &scene)) + "\n");
    }
    Ok(text)
}

/// Makes a unit of an application. `title` is what reports call its files.
pub fn unit(
    application: Application,
    compiler: Rc<Compiler>,
    title: String,
    sources: &Sources,
    settings: &Settings,
) -> Read<Unit> {
    let built_source = if settings.wants_built_source { source(&application)? } else { String::new() };
    let skipped = skipped(&application, sources);
    let description = format!("Kubernetes manifests, on {}", application.cluster.description());
    let context = Context { description, title: Some(title), digested_as: Some("workload") };
    let storyteller = Rc::new(Storyteller { application, compiler });
    let application = &storyteller.application;
    let subject = |index: usize, claims: Vec<Claim>| {
        let name = application.subject_name(index);
        let header = &application.members[index].workload.header;
        // Two parts of one workload are told apart by their places.
        let span = if claims.contains(&Claim::ComesUp) { header.span } else { header.line_of("spec") };
        let heading =
            |claim: &Claim| ClaimHeading { severity: claim.severity(), ..ClaimHeading::new(claim.name(), span) };
        let headings = [ClaimHeading::new("in_range", span)].into_iter().chain(claims.iter().map(heading));
        let outline = Outline { name: name.clone(), kind: SubjectKind::System, span, claims: Some(headings.collect()) };
        let narrator = Some(storyteller.about(index, claims.clone()));
        let teller = storyteller.clone();
        let mut subject = Deferred::new(outline, move |sources, settings| {
            let mut scene = scene(&teller.application, index, settings.wants_every_run).map_err(|error| vec![error])?;
            scene.claims = claims;
            let mut spec = teller.compiler.lower(&name, &scene, sources, settings)?;
            spec.models.iter_mut().for_each(|model| model.span = span);
            Ok(spec)
        });
        subject.narrator = narrator;
        subject.patience = Some(PATIENCE);
        subject.within(context.clone())
    };
    let mut deferred = Vec::new();
    for index in checked(application) {
        settings.budget.poll()?;
        deferred.extend(parts(application, index, settings).into_iter().map(|claims| subject(index, claims)));
    }
    Ok(Unit { spec: Spec { built_source, ..Spec::default() }, deferred, skipped })
}

/// Builds a module for each workload, with every node a place of its own. A spec has no way to say what a verdict leaves
/// open, so a claim with a doubt is left out.
pub fn modules(application: &Application, at: At) -> Read<Vec<Item>> {
    let mut items = Vec::from_iter(LIBRARIES.map(|library| at.import(library)));
    for index in checked(application) {
        let scene = scene(application, index, true)?;
        let is_sure =
            |claim: &Claim| !scene.caveats.iter().any(|caveat| caveat.is_doubt && caveat.claims.contains(claim));
        let claims = Vec::from_iter(scene.claims.iter().copied().filter(is_sure));
        let at = At(scene.subject().workload.header.span);
        items.push(at.module(&application.subject_name(index), Wiring::new(&scene).with_claims(&claims)));
    }
    Ok(items)
}
