//! `downbeat simulate`.

mod prompt;

use std::io;
use std::path::{Path, PathBuf};

use downbeat::check::{Runs, Verdict};
use downbeat::load;
use downbeat::report::counted;
use downbeat::simulate::{self, Rerun};
use downbeat::source::{Code, Diagnostic};

use super::check::Claims;
use super::output::Output;
use super::sweep::Sweep;
use super::{Status, picking};

const MOST_NOTES: usize = 10;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("of_runs").multiple(true).requires("random").args([
    "seed", "runs", "steps", "shard", "format", "evidence", "html", "itf", "time_limit", "memory_limit", "threads"
])))]
pub struct Arguments {
    /// Run at random, and check the claims about states and steps on the way
    #[arg(long)]
    random: bool,
    /// The same seed gives the same runs
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// How many runs
    #[arg(long, value_name = "N", default_value = "100")]
    runs: u64,
    /// The most steps in a run
    #[arg(long, value_name = "N", default_value = "1000")]
    steps: u64,
    /// Follow the traces in this file, which is ITF or the JSON of `check`
    #[arg(long, value_name = "FILE", conflicts_with = "random")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    claims: Claims,
}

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
    let notes = notes.iter().rev().take(MOST_NOTES).rev().map(|note| format!("  note: {note}\n"));
    (format!("{verdict}\n{}", shown.chain(notes).collect::<String>()), status)
}

/// Constants are as they were for the trace, unless they are `given`.
fn replay(path: &Path, claims: &Claims, given: &[(String, String)], output: &mut Output) -> io::Result<Status> {
    let (mut status, mut count, only) = (Status::Success, 0, claims.only.first().map(String::as_str));
    for recording in load::load_traces(path).map_err(|error| output.error(error)).unwrap_or_default() {
        let subject = recording.subject.as_deref();
        let name = subject.zip(recording.claim.as_ref()).map(|(subject, claim)| format!("{subject}.{claim}"));
        if name.is_some()
            && only.is_some_and(|only| ![subject, name.as_deref(), recording.claim.as_deref()].contains(&Some(only)))
        {
            continue;
        }
        count += 1;
        let settings = claims.reading.settings(recording.set.iter().chain(given).cloned());
        let (specs, _) = claims.reading.load(&claims.paths, &settings, output);
        let own = name.as_deref().map(|name| picking::model(&specs, Some(name))).filter(Result::is_ok);
        match own.unwrap_or_else(|| picking::model(&specs, subject.filter(|_| name.is_some()).or(only).or(subject))) {
            Ok((model, _)) => {
                let (text, own) = outcome(&simulate::rerun(&model, &recording));
                output.print(&format!(
                    "{} {text}",
                    name.map_or("the trace".into(), |name| format!("the trace of {name}"))
                ))?;
                status = status.max(own);
            }
            Err(error) => output.error(error),
        }
    }
    if count == 0 && output.errors.is_empty() {
        output.usage_error(format!("`{}` has no trace of `{}`", path.display(), only.unwrap_or_default()));
    }
    Ok(status)
}

fn constants(claims: &Claims) -> Result<Vec<(String, String)>, Diagnostic> {
    match Sweep::new(&claims.set).map(|sweep| sweep.runs).as_deref() {
        Ok([values]) if claims.only.len() <= 1 => Ok(values.clone()),
        _ => Err(Diagnostic::new(Code::Usage, "a range in `--set`, or a second `--only`, needs `--random`")),
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let Arguments { seed, runs, steps, claims, .. } = arguments;
    if arguments.random {
        return super::check::at_random(claims, Runs { seed: *seed, count: *runs, steps: *steps }, output);
    }
    let Ok(values) = constants(claims).map_err(|error| output.error(error)) else { return Ok(Status::BadInput) };
    let (settings, only) = (|| claims.reading.settings(values.clone()), claims.only.first().map(String::as_str));
    let given = settings();
    let (specs, is_whole) = claims.reading.load(&claims.paths, &given, output);
    output.several_errors(if is_whole { given.unused() } else { Vec::new() });
    match (&arguments.replay, output.errors.is_empty()) {
        (_, false) => Ok(Status::BadInput),
        (Some(path), _) => replay(path, claims, &values, output),
        (None, _) => match picking::model(&specs, only).map_err(|error| output.error(error)) {
            Ok((model, _)) => prompt::run(&model, &settings, output),
            Err(()) => Ok(Status::BadInput),
        },
    }
}
