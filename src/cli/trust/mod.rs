//! `downbeat trust`, which scores an orchestrator's metrics window by window and applies its policy.

mod acting;
mod gate;
mod live;
mod program;
mod state;
mod swarm;
mod watch;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use downbeat::load::{self, Settings, Spec};
use downbeat::policy::Orchestrator;
use downbeat::source::{Code, Diagnostic};
use downbeat::trust::metrics::{self, Event};
use downbeat::trust::{Controller, Recorder};

use self::acting::Actor;
use self::watch::Watch;
use super::inputs::open_stream;
use super::output::Output;
use super::page::Page;
use super::sweep::constant;
use super::{Format, Status};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("source").required(true).args(["metrics", "prometheus"])))]
pub struct Arguments {
    /// A spec with an `orchestrator`
    spec: PathBuf,
    /// A CSV file with the columns time, cluster, node, task, metric and value; `-` is standard input
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// The orchestrator to run, if the spec has several
    #[arg(long, value_name = "NAME")]
    orchestrator: Option<String>,
    /// Override the value of a constant
    #[arg(long, value_name = "NAME=VALUE", value_parser = constant)]
    set: Vec<(String, String)>,
    /// Rank the clusters for each task by its past scores on them, instead of applying the policy
    #[arg(long, conflicts_with_all = ["exec", "swarm", "out", "follow", "html"])]
    rank: bool,
    /// Keep the new configuration in this YAML file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Overwrite the file of --out if it exists
    #[arg(long, requires = "out")]
    force: bool,
    /// How to print the results; JSON has one line for each window
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    page: Page,
    #[command(flatten)]
    acting: acting::Arguments,
    #[command(flatten)]
    gate: gate::Arguments,
    #[command(flatten)]
    live: live::Arguments,
}

/// Finds the orchestrator of this name, or without a name the only one.
fn select_orchestrator<'s>(spec: &'s Spec, wanted: Option<&str>) -> Result<&'s Orchestrator, Diagnostic> {
    let all = spec.orchestrators.iter().map(|declared| &declared.orchestrator);
    let names: Vec<&str> = all.clone().map(|orchestrator| orchestrator.name.as_str()).collect();
    match all.filter(|orchestrator| wanted.is_none_or(|wanted| orchestrator.name == wanted)).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ if names.is_empty() => Err(Diagnostic::new(Code::Usage, "this spec has no orchestrator")),
        _ => Err(Diagnostic::new(Code::Usage, format!("`--orchestrator` has to name one of {}", names.join(", ")))),
    }
}

/// Reads metrics from CSV, and passes each finished window to `watch`.
fn from_file(path: &Path, file: impl Read, recorder: &mut Recorder, watch: &mut Watch) -> io::Result<()> {
    // A failure to print is kept apart, so that it is not reported as a failure to read the file.
    let mut write_error = None;
    let mut emit = |event| {
        let done = match event {
            Event::Window(scores) => watch.window(scores, None),
            Event::Unusable(line, why) => {
                watch.unusable(|| format!("{}:{line}: this row is left out: {why}", path.display()))
            }
        };
        match done {
            Ok(()) if watch.must_end() => Err(io::ErrorKind::Interrupted.into()),
            done => done.map_err(|error| write_error.insert(error).kind().into()),
        }
    };
    let read = metrics::read(file, recorder, &mut emit);
    write_error.map_or(Ok(()), Err)?;
    match read {
        Err(cause) if !watch.must_end() => watch.refuse(Diagnostic::unreadable(path, cause)),
        _ => Ok(()),
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let settings = Settings::new(arguments.set.iter().cloned());
    let Ok(spec) =
        load::load(&arguments.spec, &settings, &mut output.sources).map_err(|errors| output.several_errors(errors))
    else {
        return Ok(Status::BadInput);
    };
    output.several_errors(settings.unused());
    let orchestrator =
        select_orchestrator(&spec, arguments.orchestrator.as_deref()).map_err(|error| output.error(error));
    let (Ok(orchestrator), true) = (orchestrator, output.errors.is_empty()) else { return Ok(Status::BadInput) };
    if arguments.acting.acts()
        && let Err(error) = gate::admit(&arguments.gate, orchestrator, (&arguments.spec, &spec), &settings)
    {
        output.error(error);
        return Ok(Status::BadInput);
    }
    // Every input is opened before anything is written, so that `saving` knows them all. The program is one too,
    // unless it is on the path or cannot be read.
    _ = arguments.acting.exec.as_deref().filter(|program| program.is_file()).map(load::open_input);
    let opened = arguments.metrics.as_deref().map(|path| match open_stream(path) {
        Ok(file) => Ok((path, file)),
        Err(cause) => Err(Diagnostic::unreadable(path, cause)),
    });
    let Ok(metrics) = opened.transpose().map_err(|error| output.error(error)) else { return Ok(Status::BadInput) };
    let mut controller = Controller::new(orchestrator);
    if arguments.live.follow {
        controller.use_clock(live::now);
    }
    let spec_path = std::path::absolute(&arguments.spec).unwrap_or_default();
    let followed = arguments.live.followed().map(|server| format!("{server} {spec_path:?} {}", orchestrator.name));
    let actor = match Actor::start(&arguments.acting, orchestrator, followed.as_deref(), &mut controller, output) {
        Ok(actor) => actor,
        Err(status) => return Ok(status),
    };
    let mut recorder = Recorder::new(orchestrator);
    let mut watch = Watch::new(arguments, orchestrator, controller, actor, output);
    if let Err(error) = watch.save(arguments.force) {
        return watch.refuse(error).map(|()| Status::BadInput);
    }
    match metrics {
        Some((path, file)) => from_file(path, file, &mut recorder, &mut watch)?,
        None => live::run(&arguments.live, orchestrator, &mut recorder, &mut watch)?,
    }
    watch.finish()
}
