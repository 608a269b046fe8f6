//! Carries out the controller's orders, on a swarm or by a program. Each is stored before it is begun.

use std::path::PathBuf;
use std::time::Duration;

use downbeat::policy::Orchestrator;
use downbeat::report::trust::Wording;
use downbeat::source::{Code, Diagnostic};
use downbeat::trust::swarm::{Engine, Lease, Snapshot, Trouble};
use downbeat::trust::{Controller, Inventory, Memory, Order, Outcome, Scores};

use super::live::Backoff;
use super::program::execute;
use super::state::{Pending, State, StateFile};
use crate::cli::Status;
use crate::cli::limits::seconds;
use crate::cli::output::Output;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const ENGINE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Acting", group(clap::ArgGroup::new("actor").multiple(true).args(["exec", "swarm"])))]
pub struct Arguments {
    /// Run this program for each action, with the action as JSON on its standard input; with --swarm, only for a node
    /// that has to be provisioned
    #[arg(long, value_name = "PROGRAM")]
    pub exec: Option<PathBuf>,
    /// Kill that program after this long, and count its action as failed
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "600", requires = "exec")]
    exec_timeout: Duration,
    /// Observe and act on the Docker Swarm whose manager DOCKER_HOST names, or else on this machine's
    #[arg(long)]
    swarm: bool,
    /// Observe the swarm, and only print the actions
    #[arg(long, requires = "swarm", conflicts_with = "state")]
    dry_run: bool,
    /// How long another orchestrator has to wait for the swarm if this one is killed
    #[arg(long, value_name = "SECONDS", value_parser = lease_length, default_value = "15", requires = "swarm")]
    lease: Duration,
    /// Keep in this file what the next run needs to go on [default: with --swarm, in the swarm; with --exec and --follow,
    /// in ~/.local/state/downbeat]
    #[arg(long, value_name = "FILE", requires = "actor")]
    state: Option<PathBuf>,
}

fn lease_length(text: &str) -> Result<Duration, String> {
    let is_sensible = |length: &Duration| (1..=3600).contains(&length.as_secs());
    Some(seconds(text)?).filter(is_sensible).ok_or("it has to be from 1 to 3,600".into())
}

impl Arguments {
    /// Whether actions are carried out, and not only reported.
    pub fn acts(&self) -> bool {
        (self.exec.is_some() || self.swarm) && !self.dry_run
    }
}

/// The swarm that is observed.
struct Swarm<'a> {
    engine: Engine,
    snapshot: Snapshot<'a>,
    /// Why the snapshot is out of date, if it is.
    trouble: Option<Trouble>,
}

/// What carries out orders, and keeps the state.
pub struct Actor<'a> {
    arguments: &'a Arguments,
    orchestrator: &'a Orchestrator,
    swarm: Option<Swarm<'a>>,
    lease: Option<Lease>,
    file: Option<StateFile>,
    /// Why the state could not be stored the last time, if it could not.
    unstored: Option<String>,
    /// Why this run must end, if it has lost the lease.
    pub ousted: Option<String>,
}

fn refuse(output: &mut Output, error: Diagnostic) -> Status {
    output.error(error);
    Status::BadInput
}

/// Asks the engine until it answers. Without `is_patient`, an outage that lasts ends the run.
fn persist<T>(
    is_patient: bool,
    output: &mut Output,
    mut ask: impl FnMut(&mut Output) -> Result<T, Trouble>,
) -> Result<T, Status> {
    let mut backoff = Backoff::new(is_patient);
    loop {
        match ask(output) {
            Ok(answer) => return Ok(answer),
            Err(outage @ Trouble::Outage(_)) if backoff.may_retry() => {
                if !backoff.has_failed() {
                    output.warn(&format!("warning: {outage}; trying again\n"));
                }
                backoff.pause();
            }
            Err(outage @ Trouble::Outage(_)) => {
                output.warn(&format!("error: {outage}\n"));
                return Err(Status::Undecided);
            }
            Err(trouble) => return Err(refuse(output, Diagnostic::new(Code::Usage, trouble.to_string()))),
        }
    }
}

fn engine() -> Result<Engine, Diagnostic> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let host = variable("DOCKER_HOST");
    let engine = match &host {
        Some(host) if host.starts_with("tcp:") && variable("DOCKER_TLS_VERIFY").is_some() => {
            Err("TLS is not spoken".into())
        }
        // Going on would act on another swarm than the one that `docker` shows.
        None if variable("DOCKER_CONTEXT").is_some_and(|name| name != "default") => {
            Err("`DOCKER_CONTEXT` is not read".into())
        }
        _ => Engine::new(host.as_deref().unwrap_or(DEFAULT_HOST), ENGINE_TIMEOUT),
    };
    engine.map_err(|why: String| {
        let error = Diagnostic::new(Code::Usage, format!("the engine cannot be asked: {why}"));
        error.help("run on a manager, or forward its socket with `ssh -L` and set `DOCKER_HOST=unix://PATH`")
    })
}

/// Returns a name for this process that tells an operator where it runs.
fn holder_name() -> String {
    let host = sysinfo::System::host_name().unwrap_or_default();
    format!("{host}, process {}, run {:08x}", std::process::id(), fastrand::u32(..))
}

impl<'a> Actor<'a> {
    /// Connects to the swarm, takes the lease or the file of state, and has the controller go on from that state.
    /// `identity` is given for a live run, and tells it from those of other systems.
    pub fn start(
        arguments: &'a Arguments,
        orchestrator: &'a Orchestrator,
        identity: Option<&str>,
        controller: &mut Controller,
        output: &mut Output,
    ) -> Result<Self, Status> {
        let mut actor =
            Actor { arguments, orchestrator, swarm: None, lease: None, file: None, unstored: None, ousted: None };
        let is_live = identity.is_some();
        let mut state = if arguments.swarm { actor.join_swarm(is_live, output)? } else { None };
        let needs_file = identity.filter(|_| arguments.exec.is_some() && !arguments.swarm);
        if let Some(path) = arguments.state.clone().map(Ok).or_else(|| needs_file.map(super::state::default_path)) {
            let opened = path.and_then(|path| StateFile::open(&path, &orchestrator.name));
            let (file, stored) = opened.map_err(|error| refuse(output, error))?;
            actor.file = Some(file);
            state = stored;
        }
        if let Some(State { memory, pending, .. }) = state {
            controller.restore(memory);
            if let Some(pending) = pending {
                actor.resume(pending, is_live, controller, output)?;
            }
        }
        // A place that cannot be written should show now, and not at the first action.
        if actor.file.is_some() {
            actor.store(controller.memory(), None).map_err(|why| refuse(output, Diagnostic::new(Code::Usage, why)))?;
        }
        Ok(actor)
    }

    /// Takes a first snapshot and then the lease. Returns the state that the swarm has kept.
    fn join_swarm(&mut self, is_live: bool, output: &mut Output) -> Result<Option<State>, Status> {
        let name = &self.orchestrator.name;
        let engine = engine().map_err(|error| refuse(output, error))?;
        let snapshot = persist(is_live, output, |_| Snapshot::take(&engine, self.orchestrator))?;
        let mismatches = snapshot.mismatches();
        if !mismatches.is_empty() {
            output.several_errors(mismatches);
            return Err(Status::BadInput);
        }
        let mut stored = None;
        if self.arguments.acts() {
            let holder = holder_name();
            let (lease, text) = persist(is_live, output, |output| {
                Lease::acquire(&engine, name, &holder, self.arguments.lease, &mut |why| {
                    output.warn(&format!("note: {why}\n"))
                })
            })?;
            self.lease = Some(lease);
            stored = text.filter(|_| self.arguments.state.is_none());
        }
        self.swarm = Some(Swarm { engine, snapshot, trouble: None });
        let state = stored.map(|text| State::parse(&text, name, "what the swarm's config `downbeat` holds"));
        state.transpose().map_err(|error| refuse(output, error))
    }

    /// Deals with the action during which the last run ended. Changes of a swarm are finished. A program may have done
    /// its work, so it is not run again unless later samples call for it.
    fn resume(
        &self,
        pending: Pending,
        is_live: bool,
        controller: &mut Controller,
        output: &mut Output,
    ) -> Result<(), Status> {
        let title = downbeat::source::printable(&pending.title);
        let sequel = match self.swarm.as_ref().filter(|_| !pending.changes.is_empty()) {
            None => "the samples will show whether it was done".to_owned(),
            Some(Swarm { engine, .. }) => {
                persist(is_live, output, |_| match pending.changes.iter().try_for_each(|change| change.make(engine)) {
                    Ok(()) => Ok("it is finished now".to_owned()),
                    Err(outage @ Trouble::Outage(_)) => Err(outage),
                    Err(trouble) => {
                        controller.reopen_remedies();
                        Ok(format!("it cannot be finished, since {trouble}"))
                    }
                })?
            }
        };
        controller.hold_again();
        output.warn(&format!("note: the last run ended during {title}; {sequel}\n"));
        Ok(())
    }

    /// Takes a new snapshot of the swarm, if there is one. Returns a line for the user if its engine has gone or come back.
    pub fn observe(&mut self) -> Option<String> {
        let swarm = self.swarm.as_mut()?;
        match Snapshot::take(&swarm.engine, self.orchestrator) {
            Ok(snapshot) => {
                swarm.snapshot = snapshot;
                swarm.trouble.take().map(|_| "the engine answers again".into())
            }
            Err(trouble) => {
                let warning = format!("warning: {trouble}; trying again in each window");
                swarm.trouble.replace(trouble).is_none().then_some(warning)
            }
        }
    }

    /// Returns what the swarm had when it last answered.
    pub fn inventory(&self) -> Option<Inventory> {
        self.swarm.as_ref().map(|swarm| swarm.snapshot.inventory(self.arguments.exec.is_some()))
    }

    /// Whether the engine did not answer, or the state could not be stored, when that was last tried.
    pub fn is_in_trouble(&self) -> bool {
        self.unstored.is_some() || self.swarm.as_ref().is_some_and(|swarm| swarm.trouble.is_some())
    }

    fn store(&mut self, memory: Memory, pending: Option<Pending>) -> Result<(), String> {
        let text = State::text(&self.orchestrator.name, memory, pending);
        // The lease is written even where a file has the state, since that shows that it is still ours.
        if let Some(Err(trouble)) = self.lease.as_ref().map(|lease| lease.store(&text)) {
            self.ousted = matches!(trouble, Trouble::Conflict(_)).then(|| trouble.to_string());
            return Err(trouble.to_string());
        }
        self.file.as_ref().map_or(Ok(()), |file| file.store(&text))
    }

    /// Stores what the controller remembers, if there is a place for it. Returns a warning if that has begun to fail.
    pub fn checkpoint(&mut self, controller: &Controller) -> Option<String> {
        if self.lease.is_none() && self.file.is_none() {
            return None;
        }
        let failure = self.store(controller.memory(), None).err();
        let is_news = std::mem::replace(&mut self.unstored, failure).is_none() && self.ousted.is_none();
        self.unstored.as_ref().filter(|_| is_news).map(|why| format!("warning: the state is not stored: {why}"))
    }

    pub fn carry_out(&mut self, controller: &Controller, scores: &Scores, order: &Order) -> Outcome {
        if let Some(trouble) = self.swarm.as_ref().and_then(|swarm| swarm.trouble.as_ref()) {
            return Outcome::Held(trouble.to_string());
        }
        if !self.arguments.acts() {
            return Outcome::Ordered;
        }
        let changes = self.swarm.as_ref().map_or(Vec::new(), |swarm| swarm.snapshot.changes(order));
        // After a restart, changes are finished and so count as made. What a program did is left to the samples.
        let if_cut_short = if changes.is_empty() { Outcome::Failed(String::new()) } else { Outcome::Ordered };
        let action = self.orchestrator.rules[order.rule].action.name();
        let title = format!("`{action}` for `{}`", self.orchestrator.tasks[order.task].name);
        let pending = Pending { title, changes: changes.clone() };
        if let Err(why) = self.store(controller.memory_after(scores, order, &if_cut_short), Some(pending)) {
            return Outcome::Held(format!("it cannot be recorded first: {why}"));
        }
        match (&self.swarm, &self.arguments.exec) {
            (_, Some(program)) if changes.is_empty() => {
                let action = Wording(self.orchestrator).order_json(scores, order).to_string();
                execute(program, action, self.arguments.exec_timeout)
                    .unwrap_or_else(|cause| Outcome::Failed(format!("cannot run `{}`: {cause}", program.display())))
            }
            (Some(Swarm { engine, .. }), _) if !changes.is_empty() => {
                let made = changes.iter().try_for_each(|change| change.make(engine));
                made.map_or_else(|trouble| Outcome::Failed(trouble.to_string()), |()| Outcome::Ordered)
            }
            _ => Outcome::Failed("the swarm has nothing that it could change".into()),
        }
    }
}
