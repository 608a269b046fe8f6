//! `downbeat check`, `prove` and `verify`, which differ only in how a claim gets its verdict.

use std::io;
use std::path::PathBuf;

use downbeat::check::{self, Options, proofs};
use downbeat::run::Shard;
use downbeat::source::Diagnostic;

use super::driver::Task;
use super::inputs::Reading;
use super::limits::Limits;
use super::output::Output;
use super::project::BaselineUse;
use super::results::Presentation;
use super::store::{self, Folder, Proofs};
use super::sweep::Setting;
use super::{CrossCheck, Engine, Status, driver};

/// The options that select claims and say how their results are shown.
#[derive(clap::Args)]
pub struct Claims {
    /// Specs, Kubernetes manifests, TOSCA, Compose, SMV or ISPL files, folders to search for them, or - for standard input [default: the project's, or .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Override the value of a constant, or with NAME=2..10 or NAME=a,b sweep over several
    #[arg(long, value_name = "NAME=VALUE", value_parser = Setting::parse)]
    pub set: Vec<Setting>,
    /// Check only this claim (or SYSTEM.CLAIM, or SYSTEM) and the built-in ones; when stepping interactively, the system
    #[arg(long, value_name = "CLAIM")]
    pub only: Vec<String>,
    /// Add a claim in the file's own syntax, as formula1, formula2, …; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub formula: Vec<String>,
    /// Split the work among N jobs, and do the share of job I
    #[arg(long, value_name = "I/N", default_value = "1/1", hide_default_value = true)]
    pub shard: Shard,
    #[command(flatten)]
    pub presentation: Presentation,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The engine that explores each system
    #[arg(long, value_enum, default_value = "auto")]
    engine: Engine,
    /// Which solver cross-checks each match
    #[arg(long, value_enum, default_value = "sat")]
    cross_check: CrossCheck,
    /// Also fail on warnings and on notes, which are vacuity warnings
    #[arg(long)]
    strict: bool,
    /// Stop at the first claim that does not come out as expected, unless it is a warning
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    baseline: Baseline,
    /// Accept all of today's findings, by writing them into the baseline
    #[arg(long, conflicts_with_all = ["paths", "merged", "exclude", "only", "shard", "fail_fast", "formula"])]
    write_baseline: bool,
    #[command(flatten)]
    pub claims: Claims,
}

/// The `--baseline` option.
#[derive(clap::Args)]
struct Baseline {
    /// Fail only on the findings that this file does not list [default: the project's]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ProveArguments {
    /// Where to write the certificates [default: the project's]
    #[arg(long, value_name = "DIR")]
    proofs: Option<PathBuf>,
    /// Delete the certificates whose claim is gone
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    pub check: Arguments,
}

#[derive(clap::Args)]
pub struct VerifyArguments {
    /// Where `prove` wrote the certificates [default: the project's]
    #[arg(long, value_name = "DIR")]
    proofs: Option<PathBuf>,
    /// Search for the verdict of each claim that has no valid proof, to tell a harmless edit from a bug
    #[arg(long)]
    decide: bool,
    /// Also fail on warnings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    pub claims: Claims,
}

impl Claims {
    /// Whether no path and no `-f` is given, so that the whole project is meant.
    pub fn names_no_input(&self) -> bool {
        self.paths.is_empty() && self.reading.merged.is_empty()
    }

    /// Whether nothing of the project is left out.
    pub fn is_of_whole_project(&self) -> bool {
        self.names_no_input() && self.reading.excluded.is_empty()
    }

    /// The paths to check.
    pub fn paths_or_default(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        if self.names_no_input() { self.reading.project.paths() } else { Ok(self.paths.clone()) }
    }

    /// The folder of certificates that the option or the project names. Gives `None` once it has reported an error.
    fn proofs(&self, option: &Option<PathBuf>, output: &mut Output) -> Option<Proofs> {
        let folder = option.clone().or_else(|| self.reading.project.proofs());
        if folder.is_none() {
            output.usage_error("name the folder of the proofs with `--proofs DIR`, or in downbeat.toml");
        }
        let mut proofs = Proofs::new(&folder?);
        proofs.is_of_whole_project = self.is_of_whole_project();
        Some(proofs)
    }
}

impl Arguments {
    fn task(&self) -> Task {
        let both_engines = self.cross_check == CrossCheck::All;
        let solvers = self.cross_check.solvers();
        let engine = self.engine.into();
        Task {
            options: Options { engine, both_engines, solvers, fail_fast: self.fail_fast, ..Options::default() },
            strict: self.strict,
            proofs: None,
            baseline: BaselineUse { file: self.baseline.baseline.clone(), is_written: self.write_baseline },
            finds_everything: true,
        }
    }
}

pub fn check(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    driver::run(&arguments.claims, arguments.task(), output, |job| check::subject(job.subject, job.options))
}

/// Checks the claims by random simulation, for `simulate --random`.
pub fn at_random(claims: &Claims, runs: check::Runs, output: &mut Output) -> io::Result<Status> {
    let options = Options { engine: check::Engine::Random(runs), ..Options::default() };
    driver::run(claims, Task { options, ..Task::default() }, output, |job| check::subject(job.subject, job.options))
}

pub fn prove(ProveArguments { proofs, prune, check }: &ProveArguments, output: &mut Output) -> io::Result<Status> {
    let Some(mut proofs) = check.claims.proofs(proofs, output) else { return Ok(Status::BadInput) };
    proofs.prunes = *prune;
    let root = proofs.root.clone();
    driver::run(&check.claims, Task { proofs: Some(proofs), ..check.task() }, output, |job| {
        store::create(&root)?;
        proofs::prove(job.subject, job.options, &mut Folder::new(job.folder, job.subject))
    })
}

pub fn verify(arguments: &VerifyArguments, output: &mut Output) -> io::Result<Status> {
    let VerifyArguments { proofs, decide, strict, baseline: Baseline { baseline }, claims } = arguments;
    let Some(proofs) = claims.proofs(proofs, output) else { return Ok(Status::BadInput) };
    let baseline = BaselineUse { file: baseline.clone(), is_written: false };
    let task = Task { strict: *strict, proofs: Some(proofs), baseline, ..Task::default() };
    driver::run(claims, task, output, |job| {
        let mut checked = proofs::verify(job.subject, job.options, &Folder::new(job.folder, job.subject));
        if *decide {
            proofs::decide_rejected(job.subject, &mut checked, job.options)?;
        }
        Ok(checked)
    })
}
