//! `downbeat.toml`, which holds a project's settings. An option on the command line overrides its setting.

mod acceptance;
mod baseline;
mod rendering;
mod starter;
mod tables;

use std::io;
use std::path::{Path, PathBuf};

use downbeat::check::Severity;
use downbeat::load::{self, Batch, ComposeSet, Exclusions, Listed};
use downbeat::run::waivers::{Target, Waiver, Waivers};
use downbeat::source::{Code, Diagnostic, FileId, Sources, Span};
use serde::de::DeserializeOwned;
use toml::Spanned;

pub use self::acceptance::{Acceptance, BaselineUse};
pub use self::starter::starter;
use self::tables::{Cluster, Grade, LimitsTable, Tables};

pub const FILE_NAME: &str = "downbeat.toml";

/// The options that say where the project's settings are.
#[derive(clap::Args)]
pub struct Location {
    /// Take the project's settings from this file [default: downbeat.toml, here or above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Take no settings from a file
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

/// A project's settings. The default is that of a project without the file.
#[derive(Default)]
pub struct Project {
    /// The file's folder, from the working folder.
    root: PathBuf,
    file: Option<FileId>,
    tables: Tables,
}

/// Parses a TOML file. A key or a value that is not known gets a suggestion.
fn parse<T: DeserializeOwned>(file: FileId, sources: &Sources) -> Result<T, Diagnostic> {
    toml::from_str(sources.text(file)).map_err(|error| {
        let range = error.span().unwrap_or_default();
        let message = error.message().replace("unknown field", "unknown key").replace("missing field", "missing key");
        let error = Diagnostic::at(Code::Malformed, Span { file, start: range.start, end: range.end }, message.trim());
        // The parser quotes the name that it found, and then those that it knows.
        let mut names = message.split('`').skip(1).step_by(2);
        match names.next().filter(|_| message.starts_with("unknown")) {
            Some(found) => error.suggest(found, names),
            None => error,
        }
    })
}

fn span_of<T>(file: FileId, value: &Spanned<T>) -> Span {
    Span { file, start: value.span().start, end: value.span().end }
}

/// Looks for the file in the working folder and above it, up to the top of the checkout.
fn find() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let depth = load::checkout_of(&here).map_or(0, |top| here.iter().count() - top.iter().count());
    (0..=depth)
        .map(|up| PathBuf::from_iter(vec![".."; up]).join(FILE_NAME))
        .find(|path| path.symlink_metadata().is_ok())
}

impl Location {
    /// Reads the project's settings.
    pub fn read(&self, sources: &mut Sources) -> Result<Project, Diagnostic> {
        let Some(path) = self.config.clone().or_else(find).filter(|_| !self.no_config) else {
            return Ok(Project::default());
        };
        let file = load::open(&path, sources)?;
        let root = path.parent().unwrap_or(Path::new("")).to_owned();
        Ok(Project { root, file: Some(file), tables: parse(file, sources)? })
    }
}

impl Project {
    pub fn has_file(&self) -> bool {
        self.file.is_some()
    }

    pub fn is_strict(&self) -> bool {
        self.tables.strict
    }

    pub fn cluster(&self) -> &Cluster {
        &self.tables.cluster
    }

    pub fn limits(&self) -> &LimitsTable {
        &self.tables.limits
    }

    fn baseline(&self) -> Option<PathBuf> {
        self.tables.baseline.as_ref().map(|path| self.root.join(path))
    }

    pub fn proofs(&self) -> Option<PathBuf> {
        self.tables.proofs.as_ref().map(|path| self.root.join(path))
    }

    fn error_at<T>(&self, value: &Spanned<T>, message: String) -> Diagnostic {
        Diagnostic { span: self.file.map(|file| span_of(file, value)), ..Diagnostic::new(Code::Malformed, message) }
    }

    /// Returns a path of the file as one from the working folder. It is an error if nothing is there.
    fn existing(&self, path: &Spanned<PathBuf>) -> Result<PathBuf, Diagnostic> {
        let found = self.root.join(path.as_ref());
        match found.exists() {
            true => Ok(found),
            false => Err(self.error_at(path, format!("there is no `{}`", found.display()))),
        }
    }

    fn all_existing(&self, paths: &[Spanned<PathBuf>]) -> Result<Vec<PathBuf>, Diagnostic> {
        paths.iter().map(|path| self.existing(path)).collect()
    }

    /// Adds the project's exclusions to those of the command line.
    pub fn exclusions(&self, mut exclusions: Exclusions) -> Result<Exclusions, Diagnostic> {
        let Some(globs) = &self.tables.exclude else { return Ok(exclusions) };
        let added = exclusions.add_for_searches(&self.root, globs.as_ref());
        added.map(|()| exclusions).map_err(|error| self.error_at(globs, error.message))
    }

    /// The paths to check where the command line names none.
    pub fn paths(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        match &self.tables.paths {
            Some(paths) => self.all_existing(paths),
            None if self.root.as_os_str().is_empty() => Ok(vec![".".into()]),
            None => Ok(vec![self.root.clone()]),
        }
    }

    /// Collects the inputs under `paths`, and renders the charts among them. With `is_whole`, it takes all that the
    /// project lists, wherever that is.
    pub fn batch(
        &self,
        paths: &[PathBuf],
        merged: &[PathBuf],
        exclusions: &Exclusions,
        is_whole: bool,
    ) -> Result<Batch, Diagnostic> {
        let is_wanted = |path: &Path| {
            let path = self.root.join(path);
            let holds = |folder: &PathBuf| folder.is_dir() && !load::from_folder(folder, &path).starts_with("..");
            (is_whole || paths.iter().any(holds)) && !exclusions.leaves_out(&path)
        };
        let cluster = self.all_existing(&self.tables.cluster.files)?;
        let mut listed = Listed { root: self.root.clone(), cluster, ..Listed::default() };
        for entry in &self.tables.compose {
            let set = entry.as_ref();
            let files = self.all_existing(&set.files)?;
            let Some(last) = files.last() else {
                return Err(self.error_at(entry, "a Compose set has at least one file".into()));
            };
            let stem = last.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let name = set.name.clone().unwrap_or_else(|| [&[stem][..], &set.profiles].concat().join("+"));
            if listed.compose.iter().any(|other| other.name == name && other.files[0] == files[0]) {
                return Err(self.error_at(entry, format!("there is a set `{name}` already; give this one a `name`")));
            }
            if set.files.iter().any(|file| is_wanted(file.as_ref())) {
                let runtime = set.runtime.map(Into::into);
                listed.compose.push(ComposeSet { name, files, profiles: set.profiles.clone(), runtime });
            }
        }
        listed.rendered = self.render(is_wanted)?;
        Ok(Batch::with_listed(paths, merged, exclusions, io::stdin(), listed))
    }

    /// Returns the project's waivers and severities.
    fn waivers(&self) -> Result<Waivers, Diagnostic> {
        let mut waivers = Waivers::new(&self.root);
        let Some(file) = self.file else { return Ok(waivers) };
        for entry in &self.tables.waiver {
            let Some(reason) = entry.as_ref().reason.clone().filter(|reason| !reason.trim().is_empty()) else {
                return Err(self.error_at(entry, "a waiver gives its `reason`".into()));
            };
            waivers.add(Waiver {
                target: Target::Named(entry.as_ref().identity()),
                reason,
                span: span_of(file, entry),
            });
        }
        for (claim, grade) in &self.tables.severity {
            let severity = match grade.as_ref() {
                Grade::Error => Severity::Error,
                Grade::Warning => Severity::Warning,
            };
            waivers.set_severity(claim, severity, span_of(file, grade));
        }
        Ok(waivers)
    }
}
