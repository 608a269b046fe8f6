//! A whole check: from paths to the results of all their claims.
//!
//! [`Check`] does it in one call. The command line is built on the same two steps, [`select`] and
//! [`SelectedFile::decide_each`], with which a program can take results as they come.

mod advice;
mod picking;
mod selection;
mod shard;
mod validation;
pub mod waivers;

use std::convert::Infallible;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub use self::picking::{Picked, has_subject, lower, pick};
pub use self::selection::{Finished, SelectedFile, Selection, nothing_to_check, outlines, select, subjects, unread};
pub use self::shard::Shard;
pub use self::validation::Validate;
use crate::budget::Budget;
use crate::check::{self, Checked, ClaimResult, Engine, Options, Outcome};
use crate::load::{Batch, DockerRuntime, Exclusions, Settings};
use crate::report::text::{self, Detail, Summary};
use crate::report::{diagnostics, digest};
use crate::source::{Diagnostic, Skipped, Sources};

/// Decides the claims of some files and folders, as `downbeat check` does.
#[derive(Clone, Default)]
#[must_use]
pub struct Check {
    paths: Vec<PathBuf>,
    constants: Vec<(String, String)>,
    formulas: Vec<String>,
    environment: Vec<(String, String)>,
    profiles: Vec<String>,
    runtime: Option<DockerRuntime>,
    nodes: Option<usize>,
    zones: Option<usize>,
    node_size: Vec<(String, String)>,
    excluded: Vec<String>,
    time_limit: Option<Duration>,
    memory_limit: Option<usize>,
    options: Options,
}

impl Check {
    /// Starts with a file in any format that downbeat reads, or a folder of them.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Check::default().path(path)
    }

    /// Adds another file or folder.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Leaves out what matches a glob, which is written as a line of `.gitignore`.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.excluded.push(glob.into());
        self
    }

    /// Gives a constant another value, in every file that has it.
    pub fn set(mut self, constant: impl Into<String>, value: impl ToString) -> Self {
        self.constants.push((constant.into(), value.to_string()));
        self
    }

    /// Adds a claim to each spec, SMV or ISPL file, in its own syntax. They are called `formula1`, `formula2` and so on.
    pub fn formula(mut self, text: impl Into<String>) -> Self {
        self.formulas.push(text.into());
        self
    }

    /// Gives Compose files their variables. The process's own environment is not read unless it is passed here.
    pub fn environment(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.environment.extend(variables);
        self
    }

    /// Turns a profile of Compose on, and checks no other. Without a call, each profile is checked in turn.
    pub fn profile(mut self, profile: impl Into<String>) -> Self {
        self.profiles.push(profile.into());
        self
    }

    /// Takes Compose files for projects or for stacks, whatever keys they have.
    pub fn runtime(self, runtime: DockerRuntime) -> Self {
        Check { runtime: Some(runtime), ..self }
    }

    /// Checks stacks and manifests on so many like nodes.
    pub fn nodes(self, count: usize) -> Self {
        Check { nodes: Some(count), ..self }
    }

    /// Deals the like nodes of manifests over so many zones.
    pub fn zones(self, count: usize) -> Self {
        Check { zones: Some(count), ..self }
    }

    /// Gives each like node of manifests so much of a resource, such as `16Gi` of `memory`.
    pub fn node_size(mut self, resource: impl Into<String>, quantity: impl Into<String>) -> Self {
        self.node_size.push((resource.into(), quantity.into()));
        self
    }

    /// Asks for this claim, or `Subject.claim`, and its system's built-in claims. Without a call, all claims are
    /// decided.
    pub fn only(mut self, claim: impl Into<String>) -> Self {
        self.options.only.push(claim.into());
        self
    }

    /// Picks the engine that explores each system.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.options.engine = engine;
        self
    }

    /// Makes the claims that are undecided after this long `unknown`.
    pub fn time_limit(self, time: Duration) -> Self {
        Check { time_limit: Some(time), ..self }
    }

    /// Makes a claim `unknown` if deciding it takes the whole process past this many bytes.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Check { memory_limit: Some(bytes), ..self }
    }

    /// Decides the claims, on the current rayon thread pool.
    ///
    /// # Errors
    /// Any input that is bad, a constant or claim that no file has, or nothing to check. A claim that fails is no
    /// error.
    pub fn run(&self) -> Result<Report, Error> {
        let mut report = Report { subjects: Vec::new(), skipped: Vec::new(), sources: Sources::default() };
        let exclusions = Exclusions::new(&self.excluded).map_err(|error| Error::new(vec![error], &report.sources))?;
        let options = Options { budget: Budget::new(self.time_limit, self.memory_limit), ..self.options.clone() };
        let mut settings = Settings::new(self.constants.clone());
        settings.environment = self.environment.iter().cloned().collect();
        settings.formulas.clone_from(&self.formulas);
        settings.profiles.clone_from(&self.profiles);
        settings.runtime = self.runtime;
        settings.nodes = self.nodes;
        settings.zones = self.zones;
        settings.node_size.clone_from(&self.node_size);
        settings.budget = options.budget.clone();

        let batch = Batch::new(&self.paths, &[], &exclusions, std::io::empty());
        let selection = select(&batch, &mut settings, &options, &mut report.sources);
        let mut errors = [selection.errors.concat(), selection.usage_errors].concat();
        report.skipped = selection.skipped;
        report.subjects.extend(selection.stopped.into_iter().map(|(_, checked)| checked));
        for file in selection.files {
            let Ok(()) =
                file.decide_each::<Infallible>(&report.sources, &settings, &options, check::subject, |finished| {
                    match finished {
                        Finished::Checked(checked) => report.subjects.push(checked),
                        Finished::Refused(found) => errors.extend(found),
                        Finished::Skipped(skipped) => report.skipped.push(skipped),
                    }
                    Ok(())
                });
        }
        if errors.is_empty() && report.claims().next().is_none() {
            errors.push(nothing_to_check());
        }
        if errors.is_empty() { Ok(report) } else { Err(Error::new(errors, &report.sources)) }
    }
}

/// The results of a [`Check`]. It is displayed as `downbeat check --evidence unexpected` prints it, without colours.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The results of every system, topology and match.
    pub subjects: Vec<Checked>,
    /// What looks like input, and was not checked.
    pub skipped: Vec<Skipped>,
    /// The files that the results' spans point into.
    pub sources: Sources,
}

impl Report {
    /// The results of all claims of all subjects.
    pub fn claims(&self) -> impl Iterator<Item = &ClaimResult> {
        self.subjects.iter().flat_map(|subject| &subject.results)
    }

    /// The worst outcome of any claim that is no warning. It is what the command line makes its exit code of.
    pub fn outcome(&self) -> Outcome {
        self.subjects.iter().map(|subject| subject.outcome(false)).fold(Outcome::AsExpected, Outcome::max)
    }

    /// The worst outcome under `--strict`, where a warning or a vacuity note is unexpected too.
    pub fn strict_outcome(&self) -> Outcome {
        self.subjects.iter().map(|subject| subject.outcome(true)).fold(Outcome::AsExpected, Outcome::max)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut summary = Summary { skipped: self.skipped.len(), ..Summary::default() };
        let mut blocks = Vec::new();
        self.subjects.iter().for_each(|subject| summary.add(subject));
        for subjects in self.subjects.chunk_by(digest::are_told_together) {
            blocks.push(match subjects {
                [subject] if !digest::is_digested(subject) => {
                    text::heading(subject, &self.sources, "")
                        + &text::verdicts(subject, &self.sources, Detail::Unexpected)
                }
                _ => digest::render(subjects, &self.sources, "", Detail::Unexpected),
            });
        }
        blocks.extend((!self.skipped.is_empty()).then(|| text::skipped(&self.skipped)));
        blocks.push(summary.line(false));
        anstream::adapter::strip_str(&blocks.join("\n")).fmt(f)
    }
}

/// Bad input or usage. It is displayed with the place and cause of each mistake.
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    rendered: String,
}

impl Error {
    /// Wraps the errors that the functions of [`crate::load`] and [`crate::check`] give. `sources` are the files that
    /// they point into.
    pub fn new(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Self {
        let styled: String = diagnostics.iter().map(|error| diagnostics::render(error, sources)).collect();
        Error { diagnostics, rendered: anstream::adapter::strip_str(styled.trim_end()).to_string() }
    }

    /// Each mistake, with its stable code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

/// An error that `main` returns is printed in this form, so it is the readable one too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
