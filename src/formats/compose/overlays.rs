//! Infers the role of a Compose file in a folder: a project, a part of one, or an overlay that `-f` would merge into a
//! base file.

use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::likeness::{has_usual_name, is_named_compose, names_source};
use super::project::{self, Project};
use super::{ProjectInContext, merging, rules};
use crate::formats::yaml::{self, Read};
use crate::formats::{Extent, Files, Settings, normalized};
use crate::source::{Code, Diagnostic, FileId, Sources, Span};

/// The role of a file that was found in a folder, with the result of reading it.
pub enum Role {
    /// It stands alone.
    Project(Read<ProjectInContext>),
    /// It needs other files. This holds the result of merging it into its base, or an error if no single base was
    /// found.
    Overlay(Read<ProjectInContext>),
    /// It is not checked on its own, for this reason. The caller works out whether a checked project includes it.
    Unchecked(String),
}

/// The names that Compose looks for in a folder, and those of its default overlay, each in its order of preference.
const USUAL_NAMES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDE_NAMES: [&str; 4] =
    ["compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"];

fn first_of(folder: &Path, names: [&str; 4]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// The files that Compose reads when it finds `path` by itself. An override that git ignores is left out, as it is from
/// a checkout, so that the verdicts are the same on every machine.
fn with_override(files: &Files, path: &Path) -> Vec<PathBuf> {
    let overriding = first_of(path.parent().unwrap_or(path), OVERRIDE_NAMES);
    [path.to_owned()]
        .into_iter()
        .chain(overriding.filter(|file| !files.given.left_out.contains(&normalized(file))))
        .collect()
}

/// The result of reading a project speculatively, without adding its files to the sources.
struct Trial {
    project: Read<Project>,
    used: HashMap<PathBuf, Extent>,
}

fn trial(files: &Files, settings: &Settings, paths: &[PathBuf], is_found: bool) -> Trial {
    let mut sources = Sources::default();
    let mut scratch = Files::new(&mut sources, files.given);
    Trial { project: project::read(&mut scratch, settings, paths, is_found), used: scratch.used }
}

/// Reads the projects that Compose would find in a file's folder and above it, the nearest first.
fn surrounding(files: &Files, settings: &Settings, path: &Path) -> Vec<(PathBuf, Trial)> {
    let bases = path
        .ancestors()
        .skip(1)
        .filter_map(|folder| first_of(folder, USUAL_NAMES))
        .filter(|base| normalized(base) != normalized(path));
    bases.map(|base| (base.clone(), trial(files, settings, &with_override(files, &base), true))).collect()
}

/// Returns the surrounding project that uses the most of a file, and how much it uses.
fn user_of<'s>(surrounding: &'s [(PathBuf, Trial)], path: &Path) -> Option<(&'s Path, Extent)> {
    let users =
        surrounding.iter().filter_map(|(base, trial)| Some((base.as_path(), *trial.used.get(&normalized(path))?)));
    users.max_by_key(|&(_, extent)| extent)
}

fn as_part_of(base: &Path, extent: Extent) -> Role {
    Role::Unchecked(match extent {
        Extent::Whole => format!("a part of `{}`, which is not checked here", base.display()),
        Extent::Excerpt => format!("it cannot stand alone, and `{}` extends only some of its services", base.display()),
    })
}

/// Reads a file with a default name, such as `compose.yaml`. Compose runs it as it is, so it is never merged into a
/// base, though another project may include it.
fn of_usual_name(files: &mut Files, settings: &Settings, path: &Path) -> Role {
    match project::read(files, settings, &with_override(files, path), true) {
        Err(error) if error.code == Code::UnknownName => match user_of(&surrounding(files, settings, path), path) {
            Some((base, Extent::Whole)) => as_part_of(base, Extent::Whole),
            _ => Role::Overlay(Err(error)),
        },
        Ok(project) if lacks_declarations(&project) => match user_of(&surrounding(files, settings, path), path) {
            Some((base, extent)) => as_part_of(base, extent),
            None => Role::Project(Ok(ProjectInContext::alone(project))),
        },
        project => Role::Project(project.map(ProjectInContext::alone)),
    }
}

/// Whether it uses a network, a volume or the like that it does not declare, and that another file may.
fn lacks_declarations(project: &Project) -> bool {
    !rules::undeclared(project).is_empty()
}

/// Gives a file its role in the project of `COMPOSE_FILE`, if that lists it and no file of a default name stands for
/// the project. The first one in the folder then does.
fn as_listed(files: &mut Files, settings: &Settings, path: &Path) -> Option<Role> {
    let folder = path.parent().filter(|folder| first_of(folder, USUAL_NAMES).is_none())?;
    // A broken `.env` is reported when the file is read as a project.
    let listed = Vec::from_iter(merging::listed_files(files, settings, path).ok()?.iter().map(|file| normalized(file)));
    let head = listed.iter().find(|file| file.parent() == normalized(path).parent())?;
    if *head == normalized(path) {
        let project = project::read(files, settings, &[path.to_owned()], true);
        return Some(Role::Project(project.map(ProjectInContext::alone)));
    }
    let head = folder.join(head.file_name()?);
    listed.contains(&normalized(path)).then(|| as_part_of(&head, Extent::Whole))
}

/// Infers the role of a file that was found in a folder, and reads it accordingly.
pub fn in_folder(files: &mut Files, settings: &Settings, path: &Path) -> Role {
    if has_usual_name(path) {
        return of_usual_name(files, settings, path);
    }
    if let Some(role) = as_listed(files, settings, path) {
        return role;
    }
    let surrounding = surrounding(files, settings, path);
    let user = user_of(&surrounding, path);
    let base = surrounding.first().map(|(base, _)| base);
    // A default override file is checked together with its base.
    if let Some((base, extent)) = user.filter(|(base, _)| with_override(files, base).iter().any(|file| file == path)) {
        return as_part_of(base, extent);
    }
    // An overlay changes some service of its base. One that only adds services is checked well enough alone.
    let glance = Glance::at(files, path);
    let shares_a_service = |project: &Project| glance.services.iter().any(|name| project.index_of(name).is_some());
    let changes_base = surrounding.first().is_some_and(|(_, base)| base.project.as_ref().is_ok_and(shares_a_service));
    // Other tools list services too, with ports and restart policies. They seldom name images.
    let is_surely_compose = is_named_compose(path) || changes_base || glance.has_image || glance.services.is_empty();
    // First try the file as a project of its own.
    let why_not_alone = match project::read(files, settings, &[path.to_owned()], false) {
        Ok(project) => match project.service_without_image() {
            Some(lack) => Diagnostic::at(Code::Malformed, lack.span, lack.text),
            None if lacks_declarations(&project) => {
                let declares = |base: &&PathBuf| {
                    let merged = trial(files, settings, &[(*base).clone(), path.to_owned()], false).project;
                    merged.is_ok_and(|merged| !lacks_declarations(&merged))
                };
                return match (user, base.filter(declares)) {
                    (Some((base, extent)), _) => as_part_of(base, extent),
                    (None, Some(base)) => Role::Overlay(merged_into(files, settings, base, path, glance.span)),
                    (None, None) => Role::Overlay(Ok(ProjectInContext::alone(project))),
                };
            }
            None => {
                let merged =
                    |base: &PathBuf| trial(files, settings, &[base.clone(), path.to_owned()], false).project.ok();
                let as_overlay = base
                    .filter(|_| changes_base && user.is_none())
                    .and_then(|base| Some((base.clone(), merged(base)?)));
                return Role::Project(Ok(ProjectInContext { as_overlay, ..ProjectInContext::alone(project) }));
            }
        },
        Err(error) if error.code == Code::UnknownName || !is_surely_compose => error,
        Err(error) => return Role::Project(Err(error)),
    };
    if let Some((base, extent)) = user {
        return as_part_of(base, extent);
    }
    // It is incomplete and no project uses it, so look for the one base that it overlays.
    let is_beside = |base: &PathBuf| is_named_compose(path) && base.parent() == path.parent();
    let fitting = match base.filter(|base| changes_base || is_beside(base)) {
        Some(base) => vec![base.clone()],
        None => fitting_bases(files, settings, path, base),
    };
    match &fitting[..] {
        [base] => Role::Overlay(merged_into(files, settings, base, path, glance.span)),
        [] if !is_surely_compose => Role::Unchecked(format!(
            "it has services, but is no project ({}), and no overlay of a Compose file near it",
            why_not_alone.message
        )),
        _ => {
            let near = if fitting.is_empty() { "no Compose file near it has" } else { "several files near it have" };
            Role::Overlay(Err(why_not_alone.help(format!(
                "if this file is an overlay, {near} what it lacks: check it with `-f BASE -f {}`, and leave it out of \
                 its folder with `--exclude`",
                path.display()
            ))))
        }
    }
}

/// What a file says by itself, before anything is merged or included.
struct Glance {
    /// The range of its `services` key.
    span: Span,
    services: Vec<String>,
    has_image: bool,
}

impl Glance {
    fn at(files: &mut Files, path: &Path) -> Glance {
        let text = files.read(path, path, None).unwrap_or_default();
        let documents = yaml::parse(FileId::default(), &text).unwrap_or_default();
        let sections: Vec<_> = documents.iter().filter_map(|document| document.entry("services")).collect();
        let services = || sections.iter().flat_map(|section| section.value.unchecked_entries());
        Glance {
            span: sections.first().map_or(Span::default(), |section| section.span),
            services: services().map(|service| service.key.clone()).collect(),
            has_image: services().any(|service| names_source(&service.value)),
        }
    }
}

/// Finds the candidate bases with which the overlay makes a complete project: the default file above it or, failing
/// that, the projects beside it.
fn fitting_bases(files: &Files, settings: &Settings, path: &Path, usual: Option<&PathBuf>) -> Vec<PathBuf> {
    let is_whole = |paths: &[PathBuf]| {
        trial(files, settings, paths, false).project.is_ok_and(|project| project.service_without_image().is_none())
    };
    let fits = |base: &&PathBuf| is_whole(&[(*base).clone()]) && is_whole(&[(*base).clone(), path.to_owned()]);
    if let Some(base) = usual.filter(fits) {
        return vec![base.clone()];
    }
    let is_sibling = |other: &&PathBuf| other.parent() == path.parent() && *other != path && is_named_compose(other);
    files.given.paths.iter().filter(is_sibling).filter(fits).cloned().collect()
}

/// Merges an overlay into its base. The result takes the overlay's name and span, since the base is reported
/// separately.
fn merged_into(
    files: &mut Files,
    settings: &Settings,
    base: &Path,
    path: &Path,
    services: Span,
) -> Read<ProjectInContext> {
    let merged = project::read(files, settings, &[base.to_owned(), path.to_owned()], false)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let span = Span { file: files.open(path, None)?, ..services };
    Ok(ProjectInContext { base: Some(base.to_owned()), ..ProjectInContext::alone(Project { name, span, ..merged }) })
}
