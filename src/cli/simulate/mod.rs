//! `downbeat simulate`, which steps through a model interactively, runs it at random, or replays a saved trace.

mod prompt;

use std::io;
use std::path::{Path, PathBuf};

use downbeat::budget::Budget;
use downbeat::check::{Runs, Verdict};
use downbeat::load::{self, Batch, Settings};
use downbeat::report::counted;
use downbeat::simulate::{self, Rerun};
use downbeat::source::{Code, Diagnostic, printable};

use super::check::Claims;
use super::output::Output;
use super::sweep::Sweep;
use super::{Status, inputs};

const MAX_NOTES: usize = 10;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("of_runs").multiple(true).requires("random").args([
    "seed", "runs", "steps", "shard", "format", "evidence", "html", "itf", "threads"
])))]
pub struct Arguments {
    /// Run at random, and check the claims about states and steps on the way
    #[arg(long)]
    random: bool,
    /// The random seed; the same seed gives the same runs
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The number of random runs
    #[arg(long, value_name = "N", default_value = "100")]
    runs: u64,
    /// The maximum number of steps in a run
    #[arg(long, value_name = "N", default_value = "1000")]
    steps: u64,
    /// Replay the traces in this file, which is ITF or the JSON of `check`
    #[arg(long, value_name = "FILE", conflicts_with = "random")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    pub claims: Claims,
}

/// Says whether a replayed trace is a run of the spec, and which claims it decides.
fn outcome(Rerun { trace, obstacle, is_cut_short, notes, shows }: &Rerun) -> (String, Status) {
    let steps = trace.as_ref().map_or(0, |trace| trace.steps.len());
    let (verdict, status) = match obstacle {
        None => (format!("is a run of the spec, with {}", counted(steps, "step")), Status::Success),
        Some(why) if *is_cut_short => {
            (format!("fits too many states to follow; in those tried, {why}"), Status::Undecided)
        }
        Some(why) => (format!("is no run of the spec: {why}"), Status::Unexpected),
    };
    let shown =
        shows.iter().map(|(claim, holds)| format!("  it shows that {} {}\n", claim.name, Verdict::from(*holds)));
    let notes = notes.iter().rev().take(MAX_NOTES).rev().map(|note| format!("  note: {note}\n"));
    (format!("{verdict}\n{}", shown.chain(notes).collect::<String>()), status)
}

/// Replays each selected trace of the file. Constants have the values that the trace recorded, unless `given` overrides
/// them.
fn replay(path: &Path, batch: &Batch, claims: &Claims, given: &Settings, output: &mut Output) -> io::Result<Status> {
    let only = claims.only.first().map(String::as_str);
    let mut status = Status::Success;
    let mut count = 0;
    for recording in load::load_traces(path).map_err(|error| output.error(error)).unwrap_or_default() {
        let subject = recording.subject.as_deref();
        let name = subject.zip(recording.claim.as_ref()).map(|(subject, claim)| format!("{subject}.{claim}"));
        if name.is_some()
            && only.is_some_and(|only| ![subject, name.as_deref(), recording.claim.as_deref()].contains(&Some(only)))
        {
            continue;
        }
        count += 1;
        let settings = settings(claims, recording.set.iter().cloned().chain(given.constants()), &given.budget);
        // The trace may have been made with constants that only other files declare, so unused ones are no mistake.
        let Some(units) = inputs::read_units(batch, &settings, output) else { break };
        let by_claim = name.as_deref().filter(|name| downbeat::run::has_subject(&units, name));
        let wanted = by_claim.or(subject.filter(|_| name.is_some())).or(only).or(subject);
        let Some(picked) = inputs::pick(units, wanted, &settings, output) else { continue };
        let Ok((model, _)) = picked.model().map_err(|error| output.error(error)) else { continue };
        let (text, trace_status) = outcome(&simulate::rerun(&model, &recording));
        let title = name.as_ref().map_or("the trace".into(), |name| format!("the trace of {}", printable(name)));
        output.print(&format!("{title} {text}"))?;
        status = status.max(trace_status);
    }
    if count == 0 && output.errors.is_empty() {
        output.usage_error(format!("`{}` has no trace of `{}`", path.display(), only.unwrap_or_default()));
    }
    Ok(status)
}

fn settings(claims: &Claims, constants: impl IntoIterator<Item = (String, String)>, budget: &Budget) -> Settings {
    let mut settings = claims.reading.settings(constants, budget);
    settings.wants_claim_names = true;
    settings
}

/// The constants of `--set`, for a mode that allows only one run and one `--only`.
fn constants(claims: &Claims) -> Result<Vec<(String, String)>, Diagnostic> {
    match Sweep::new(&claims.set).map(|sweep| sweep.runs).as_deref() {
        Ok([values]) if claims.only.len() <= 1 => Ok(values.clone()),
        _ => Err(Diagnostic::new(Code::Usage, "a sweep in `--set`, or a second `--only`, needs `--random`")),
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let Arguments { seed, runs, steps, claims, .. } = arguments;
    if arguments.random {
        return super::check::at_random(claims, Runs { seed: *seed, count: *runs, steps: *steps }, output);
    }
    super::within_limits(|| {
        let Ok(values) = constants(claims).map_err(|error| output.error(error)) else { return Ok(Status::BadInput) };
        let budget = claims.limits.watched_budget();
        let given = settings(claims, values.clone(), &budget);
        let Ok(paths) = claims.paths_or_default().map_err(|error| output.error(error)) else {
            return Ok(Status::BadInput);
        };
        let batch = claims.reading.batch(&paths, output);
        let Some(units) = inputs::read_all(&batch, &given, output) else { return Ok(Status::Undecided) };
        if let Some(path) = &arguments.replay {
            return replay(path, &batch, claims, &given, output);
        }
        let Some(picked) = inputs::pick(units, claims.only.first().map(String::as_str), &given, output) else {
            return Ok(Status::Undecided);
        };
        let Ok((model, _)) = picked.model().map_err(|error| output.error(error)) else { return Ok(Status::BadInput) };
        prompt::run(&model, &|budget| settings(claims, values.clone(), budget), budget, output)
    })
}
