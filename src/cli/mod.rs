//! The command-line program. It is the only code that prints, reads the environment or picks an exit code.

mod allocator;
mod check;
mod driver;
mod export;
mod file_names;
mod fmt;
mod inputs;
mod join;
mod limits;
mod lists;
mod lsp;
mod matches;
mod orphans;
mod output;
mod page;
mod plan;
mod project;
mod results;
mod reuse;
mod saving;
mod session;
mod setup;
mod simulate;
mod store;
mod sweep;
mod trust;
mod validate;
mod watchdog;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use downbeat::check::Outcome;
use downbeat::check::matches::Solvers;

use self::output::Output;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// A model checker for cloud orchestration: checks rollouts, stacks and controllers before they are deployed
#[derive(Parser)]
#[command(name = "downbeat", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "Exit codes:
  0  every claim came out as expected
  1  a claim did not
  2  bad input or usage
  3  a claim is undecided
  4  downbeat's own checks disagree, which is a bug";

#[derive(Subcommand)]
enum Command {
    /// Decide every claim in specs and in Kubernetes, TOSCA, Compose, SMV and ISPL files
    #[command(
        after_help = "Example:\n  downbeat check specs/autoscaler.orch --set LOW=50\n  downbeat check specs/fleet.orch --set N=2..30 --format csv"
    )]
    Check(check::Arguments),
    /// Decide every claim, and write a certificate for each verdict
    #[command(after_help = "Example:\n  downbeat prove specs --proofs proofs")]
    Prove(check::ProveArguments),
    /// Confirm stored certificates against the specs as they are now, with no search of the states
    #[command(after_help = "Example:\n  downbeat verify specs --proofs proofs --format junit")]
    Verify(check::VerifyArguments),
    /// Join the reports of all shards into one, with the exit code of the whole run
    #[command(after_help = "Example:\n  downbeat join shard-1.json shard-2.json > downbeat.json")]
    Join(join::Arguments),
    /// Find how one protocol can stand in for another, or why it cannot
    #[command(after_help = "Example:\n  downbeat match specs/server.orch --want Server --have StrictTomcat")]
    Match(matches::Arguments),
    /// Find a shortest plan between two states of a topology, or check a given one
    #[command(after_help = "Example:\n  downbeat plan specs/moodle.orch --remove")]
    Plan(plan::Arguments),
    /// Find the fragments of a repository's applications that can stand in for a node type
    #[command(
        after_help = "Example:\n  downbeat reuse --want examples/repository/wanted.yaml --from examples/repository --out found"
    )]
    Reuse(reuse::Arguments),
    /// Score an orchestrator's metrics window by window, and apply its policy
    #[command(after_help = "Example:\n  downbeat trust examples/health.orch --metrics examples/health.csv")]
    Trust(Box<trust::Arguments>),
    /// Write a topology as a spec or JSON, a system as SMV, anything as a drawing, or a match as a problem for a solver
    #[command(after_help = "Example:\n  downbeat export specs/server.orch --only tomcat --to smt2")]
    Export(export::Arguments),
    /// Step through a system interactively, run it at random, or replay a saved trace
    #[command(
        after_help = "Example:\n  downbeat simulate specs/autoscaler.orch\n  downbeat simulate specs/rollout.orch --random --set REPLICAS=200"
    )]
    Simulate(simulate::Arguments),
    /// Tell whether a log of a real system is a path of the spec, or which line is the first that none explains
    #[command(after_help = "Example:\n  downbeat validate specs/rollout.orch --log examples/rollout.jsonl --strict")]
    Validate(validate::Arguments),
    /// Format specs in the standard style
    #[command(after_help = "Example:\n  downbeat fmt --check specs")]
    Fmt(fmt::Arguments),
    /// Run the language server on standard input and output
    #[command(after_help = "Example:\n  downbeat lsp --time-limit 30")]
    Lsp(lsp::Arguments),
    /// Write a starter spec, or a project's downbeat.toml
    #[command(after_help = "Example:\n  downbeat init shop.orch\n  downbeat init downbeat.toml")]
    Init(setup::Starter),
    /// Print the manual page
    #[command(after_help = "Example:\n  downbeat man > downbeat.1")]
    Man,
    /// Print a shell's completions
    #[command(after_help = "Example:\n  downbeat completions bash")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// The options for reading, if the command has the ones that a project's settings bear on.
    fn reading(&mut self) -> Option<&mut inputs::Reading> {
        Some(match self {
            Command::Check(check) | Command::Prove(check::ProveArguments { check, .. }) => &mut check.claims.reading,
            Command::Verify(arguments) => &mut arguments.claims.reading,
            Command::Simulate(arguments) => &mut arguments.claims.reading,
            Command::Match(arguments) => &mut arguments.reading,
            Command::Plan(arguments) => &mut arguments.reading,
            Command::Export(arguments) => &mut arguments.reading,
            Command::Validate(arguments) => &mut arguments.reading,
            _ => return None,
        })
    }
}

/// How a command ended, ordered from the best to the worst. The worst status of a run gives the exit code.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Success,
    Undecided,
    Unexpected,
    BadInput,
    Bug,
}

impl Status {
    const BY_CODE: [Status; 5] =
        [Status::Success, Status::Unexpected, Status::BadInput, Status::Undecided, Status::Bug];

    fn of_code(code: u8) -> Option<Status> {
        Status::BY_CODE.get(usize::from(code)).copied()
    }

    fn code(self) -> u8 {
        (0..).zip(Status::BY_CODE).find(|&(_, status)| status == self).expect("each status has a code").0
    }
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::AsExpected => Status::Success,
            Outcome::Undecided => Status::Undecided,
            Outcome::Unexpected => Status::Unexpected,
            Outcome::Bug => Status::Bug,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// Run all the engines side by side until every claim is decided
    Auto,
    /// Explicit-state search, which stores every reachable state
    Explicit,
    /// Symbolic model checking, which keeps sets of states as decision diagrams
    Symbolic,
    /// Induction, IC3 and bounded model checking, for claims about states and steps
    Sat,
}

impl From<Engine> for downbeat::check::Engine {
    fn from(engine: Engine) -> Self {
        match engine {
            Engine::Auto => Self::Auto,
            Engine::Explicit => Self::Explicit,
            Engine::Symbolic => Self::Symbolic,
            Engine::Sat => Self::Sat,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum CrossCheck {
    /// The built-in SAT solver
    Sat,
    /// Z3
    Smt,
    /// Both solvers; `check` also runs both engines on each system
    All,
    /// Skip the cross-check
    Off,
}

impl CrossCheck {
    fn solvers(self) -> Solvers {
        Solvers {
            sat: matches!(self, CrossCheck::Sat | CrossCheck::All),
            smt: matches!(self, CrossCheck::Smt | CrossCheck::All),
        }
    }
}

/// Runs a command under the watchdog. The command has no partial report, so an overrun is reported as a single error.
fn within_limits(command: impl FnOnce() -> io::Result<Status>) -> io::Result<Status> {
    let on_overrun = |stop: downbeat::budget::Stop| {
        let mut output = Output::new();
        output.error(stop.into());
        exit_code(Ok(Status::Undecided), &output)
    };
    watchdog::supervise(on_overrun, command)
}

/// Parses the command line and runs the command.
pub fn run() -> ExitCode {
    watchdog::install_out_of_memory_hook(limits::address_space());
    let mut output = Output::new();
    let mut command = Arguments::parse().command;
    if let Some(Err(error)) = command.reading().map(|reading| reading.read_project(&mut output.sources)) {
        output.error(error);
        return ExitCode::from(Status::BadInput.code());
    }
    let result = match command {
        Command::Check(arguments) => check::check(&arguments, &mut output),
        Command::Prove(arguments) => check::prove(&arguments, &mut output),
        Command::Verify(arguments) => check::verify(&arguments, &mut output),
        Command::Join(arguments) => join::run(&arguments, &mut output),
        Command::Match(arguments) => within_limits(|| matches::run(&arguments, &mut output)),
        Command::Plan(arguments) => within_limits(|| plan::run(&arguments, &mut output)),
        Command::Reuse(arguments) => within_limits(|| reuse::run(&arguments, &mut output)),
        Command::Trust(arguments) => trust::run(&arguments, &mut output),
        Command::Export(arguments) => within_limits(|| export::run(&arguments, &mut output)),
        Command::Simulate(arguments) => simulate::run(&arguments, &mut output),
        Command::Validate(arguments) => within_limits(|| validate::run(&arguments, &mut output)),
        Command::Fmt(arguments) => fmt::run(&arguments, &mut output),
        Command::Lsp(arguments) => lsp::run(&arguments, &mut output),
        Command::Init(starter) => setup::init(&starter, &mut output),
        Command::Man => setup::man(&output),
        Command::Completions { shell } => setup::completions(shell, &output),
    };
    ExitCode::from(exit_code(result, &output))
}

/// Combines a command's status with the errors that it reported.
fn exit_code(result: io::Result<Status>, output: &Output) -> u8 {
    // An input that a limit kept from being read is not known to be bad.
    let error_statuses =
        output.errors.iter().map(|error| if error.is_stop() { Status::Undecided } else { Status::BadInput });
    match result.map(|status| error_statuses.fold(status, Status::max)) {
        Ok(status) => status.code(),
        // Exit quietly, as if by SIGPIPE. This is never a success, since some claims may not have been checked.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => 141,
        Err(error) => {
            output.warn(&format!("error: cannot write the results: {error}\n"));
            2
        }
    }
}
