//! `downbeat check`, `prove` and `verify`, which differ only in how a claim gets its verdict.

use std::io;
use std::path::PathBuf;

use downbeat::check::{self, Options, proofs};

use super::inputs::Reading;
use super::limits::Limits;
use super::output::Output;
use super::results::Presentation;
use super::shard::Shard;
use super::store::{Folder, Proofs};
use super::sweep::Setting;
use super::{CrossCheck, Engine, Status, driver};

/// The options that select claims and say how their results are shown.
#[derive(clap::Args)]
pub struct Claims {
    /// Specs, Kubernetes manifests, TOSCA, Compose, SMV or ISPL files, folders to search for them, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Override the value of a constant, or with NAME=2..10 sweep over a range
    #[arg(long, value_name = "NAME=VALUE", value_parser = Setting::parse)]
    pub set: Vec<Setting>,
    /// Check only this claim (or SYSTEM.CLAIM, or SYSTEM) and the built-in ones; when stepping interactively, the system
    #[arg(long, value_name = "CLAIM")]
    pub only: Vec<String>,
    /// Add a claim in the file's own syntax, as formula1, formula2, …; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub formula: Vec<String>,
    /// Split the files and sweeps among N jobs, and do the share of job I
    #[arg(long, value_name = "I/N", value_parser = Shard::parse, default_value = "1/1", hide_default_value = true)]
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
    claims: Claims,
}

#[derive(clap::Args)]
pub struct ProveArguments {
    /// Where to write the certificates
    #[arg(long, value_name = "DIR")]
    proofs: PathBuf,
    #[command(flatten)]
    check: Arguments,
}

#[derive(clap::Args)]
pub struct VerifyArguments {
    /// Where `prove` wrote the certificates
    #[arg(long, value_name = "DIR")]
    proofs: PathBuf,
    /// Also fail on warnings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    claims: Claims,
}

impl Claims {
    /// The paths to check, which default to the working folder if there is no path and no `-f`.
    pub fn paths_or_here(&self) -> Vec<PathBuf> {
        if self.paths.is_empty() && self.reading.merged.is_empty() { vec![".".into()] } else { self.paths.clone() }
    }
}

impl Arguments {
    fn options(&self) -> Options {
        let both_engines = self.cross_check == CrossCheck::All;
        let solvers = self.cross_check.solvers();
        Options { engine: self.engine.into(), both_engines, solvers, fail_fast: self.fail_fast, ..Options::default() }
    }
}

pub fn check(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    driver::run(&arguments.claims, arguments.options(), arguments.strict, None, output, |job| {
        check::subject(job.subject, job.options)
    })
}

/// Checks the claims by random simulation, for `simulate --random`.
pub fn at_random(claims: &Claims, runs: check::Runs, output: &mut Output) -> io::Result<Status> {
    let options = Options { engine: check::Engine::Random(runs), ..Options::default() };
    driver::run(claims, options, false, None, output, |job| check::subject(job.subject, job.options))
}

pub fn prove(ProveArguments { proofs, check }: &ProveArguments, output: &mut Output) -> io::Result<Status> {
    driver::run(&check.claims, check.options(), check.strict, Some(Proofs::new(proofs)), output, |job| {
        proofs::prove(job.subject, job.options, &mut Folder::new(job.folder, job.subject))
    })
}

pub fn verify(VerifyArguments { proofs, strict, claims }: &VerifyArguments, output: &mut Output) -> io::Result<Status> {
    driver::run(claims, Options::default(), *strict, Some(Proofs::new(proofs)), output, |job| {
        Ok(proofs::verify(job.subject, job.options, &Folder::new(job.folder, job.subject)))
    })
}
