//! `downbeat validate`, which holds a log of a real system against a spec.

use std::io;
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;
use downbeat::check::Verdict;
use downbeat::load::STANDARD_INPUT;
use downbeat::report::validation;
use downbeat::source::Diagnostic;
use downbeat::validate::{self, Options, Validation};

use super::inputs::{self, Reading};
use super::limits::Limits;
use super::output::Output;
use super::{Format, Status};

/// States are numbered in 32 bits, and a few times the limit may be cached.
const HIGHEST_MAX_STATES: u64 = 100_000_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file that has the system or topology; for a stack, also any list of its nodes
    #[arg(required_unless_present = "merged", value_name = "SPEC")]
    paths: Vec<PathBuf>,
    /// The log, or - for standard input; each line is like {"step": "start(0)", "state": {"pod[0]": "Ready"}}
    #[arg(long, value_name = "FILE")]
    log: PathBuf,
    /// Override the value of a constant
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::sweep::constant)]
    set: Vec<(String, String)>,
    /// The system or topology, if the file has several
    #[arg(long, value_name = "SYSTEM")]
    only: Option<String>,
    /// Demand a line for every step; by default, any steps may be missing from the log
    #[arg(long, conflicts_with_all = ["logged", "unlogged", "max_gap"])]
    strict: bool,
    /// Demand a line for this step; may be repeated
    #[arg(long, value_name = "STEP")]
    logged: Vec<String>,
    /// Demand a line for every step but this one; may be repeated
    #[arg(long, value_name = "STEP")]
    unlogged: Vec<String>,
    /// Allow at most this many unlogged steps before each line
    #[arg(long, value_name = "N")]
    max_gap: Option<usize>,
    /// Give up where more states than this would have to be searched for one line
    #[arg(long, value_name = "N", default_value_t = validate::MAX_STATES)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=HIGHEST_MAX_STATES))]
    max_states: usize,
    /// The format of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    limits: Limits,
}

/// Reads the spec and follows the log. Gives `None` once it has reported an error.
fn answer(arguments: &Arguments, output: &mut Output) -> Option<Validation> {
    let Arguments { paths, log, reading, .. } = arguments;
    let is_piped = |path: &PathBuf| path.as_os_str() == "-";
    if is_piped(log) && paths.iter().chain(&reading.merged).any(is_piped) {
        output.usage_error("the spec and the log cannot both come from standard input");
        return None;
    }
    let options = Options {
        logged: arguments.logged.clone(),
        unlogged: arguments.unlogged.clone(),
        max_gap: if arguments.strict { Some(0) } else { arguments.max_gap },
        max_states: arguments.max_states,
        budget: arguments.limits.watched_budget(),
        ..Options::default()
    };
    let mut settings = reading.settings(arguments.set.iter().cloned(), &options.budget);
    settings.wants_every_run = true;
    settings.wants_claim_names = true;
    let units = inputs::read_all(&reading.batch(paths, output), &settings, output)?;
    let picked = inputs::pick(units, arguments.only.as_deref(), &settings, output)?;
    let validated = picked.model().and_then(|(model, _)| {
        let input = inputs::open_stream(log).map_err(|cause| Diagnostic::unreadable(log, cause))?;
        validate::log(&model, if is_piped(log) { Path::new(STANDARD_INPUT) } else { log }, input, &options)
    });
    validated.map_err(|error| output.error(error)).ok()
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let Some(answer) = answer(arguments, output) else { return Ok(Status::Undecided) };
    match arguments.format {
        Format::Text => output.print(&validation::text(&answer))?,
        Format::Json => output.print_json(&validation::json(&answer))?,
    }
    Ok(match answer.verdict() {
        Verdict::Holds => Status::Success,
        Verdict::Fails => Status::Unexpected,
        Verdict::Unknown => Status::Undecided,
    })
}
