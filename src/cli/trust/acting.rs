//! Carries out the controller's orders, on a swarm or by a program. Each is stored before it is begun.

use std::path::PathBuf;
use std::time::Duration;

use downbeat::policy::{Action, Orchestrator};
use downbeat::report::trust::Wording;
use downbeat::source::{Code, Diagnostic};
use downbeat::trust::swarm::{Lease, Trouble};
use downbeat::trust::{Controller, Inventory, Memory, Order, Outcome, Scores};

use super::program::execute;
use super::state::{Pending, State, StateFile};
use super::swarm::Swarm;
use crate::cli::Status;
use crate::cli::limits::seconds;
use crate::cli::output::Output;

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
    /// Keep in this file what the next run needs to go on [default: with --swarm, in the swarm; with --exec and
    /// --follow, in ~/.local/state/downbeat]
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

impl<'a> Actor<'a> {
    /// Connects to the swarm, takes the lease or the file of state, and has the controller go on from that state.
    /// Under `--follow`, `followed` tells this system from others.
    pub fn start(
        arguments: &'a Arguments,
        orchestrator: &'a Orchestrator,
        followed: Option<&str>,
        controller: &mut Controller,
        output: &mut Output,
    ) -> Result<Self, Status> {
        let mut actor =
            Actor { arguments, orchestrator, swarm: None, lease: None, file: None, unstored: None, ousted: None };
        let mut state = if arguments.swarm { actor.join_swarm(followed.is_some(), output)? } else { None };
        let needs_file = followed.filter(|_| arguments.exec.is_some() && !arguments.swarm);
        if let Some(path) = arguments.state.clone().map(Ok).or_else(|| needs_file.map(super::state::default_path)) {
            let opened = path.and_then(|path| StateFile::open(&path, &orchestrator.name));
            let (file, stored) = opened.map_err(|error| refuse(output, error))?;
            actor.file = Some(file);
            state = stored;
        }
        if let Some(State { memory, pending, .. }) = state {
            controller.restore(memory);
            if let Some(pending) = pending {
                actor.resume(pending, controller, output)?;
            }
        }
        // A place that cannot be written should show now, and not at the first action.
        if actor.file.is_some() {
            actor.store(controller.memory(), None).map_err(|why| refuse(output, Diagnostic::new(Code::Usage, why)))?;
        }
        Ok(actor)
    }

    /// Connects to the swarm, and takes the lease unless the run is dry. Returns the state that the swarm has kept.
    fn join_swarm(&mut self, follows: bool, output: &mut Output) -> Result<Option<State>, Status> {
        let swarm = self.swarm.insert(Swarm::join(self.orchestrator, follows, output)?);
        if !self.arguments.acts() {
            return Ok(None);
        }
        let (lease, text) = swarm.take_lease(self.arguments.lease, output)?;
        self.lease = Some(lease);
        let parse =
            |text: String| State::parse(&text, &self.orchestrator.name, "what the swarm's config `downbeat` holds");
        text.filter(|_| self.arguments.state.is_none()).map(parse).transpose().map_err(|error| refuse(output, error))
    }

    /// Deals with the action during which the last run ended. Changes of a swarm are finished. A program may have done
    /// its work, so it is not run again unless later samples call for it.
    fn resume(&self, pending: Pending, controller: &mut Controller, output: &mut Output) -> Result<(), Status> {
        let swarm = self.swarm.as_ref().filter(|_| !pending.changes.is_empty());
        let sequel = match swarm.map(|swarm| swarm.finish(&pending.changes, output)).transpose()? {
            None => "the samples will show whether it was done".to_owned(),
            Some(None) => "it is finished now".to_owned(),
            Some(Some(trouble)) => {
                controller.reopen_remedies();
                format!("it is left to its rule, since {trouble}")
            }
        };
        controller.hold_again();
        output.warn(&format!(
            "note: the last run ended during {}; {sequel}\n",
            downbeat::source::printable(&pending.title)
        ));
        Ok(())
    }

    /// Takes a new snapshot of the swarm, if there is one. Returns a line for the user if its engine has gone or come
    /// back.
    pub fn observe(&mut self) -> Option<String> {
        self.swarm.as_mut()?.observe()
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
            if let Trouble::Conflict(why) = &trouble {
                self.ousted = Some(why.clone());
            }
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

    /// Carries out an order. `are_recorded` says that the samples come from a file.
    pub fn carry_out(
        &mut self,
        controller: &Controller,
        scores: &Scores,
        order: &Order,
        are_recorded: bool,
    ) -> Outcome {
        if let Some(trouble) = self.swarm.as_ref().and_then(|swarm| swarm.trouble.as_ref()) {
            return Outcome::Held(trouble.to_string());
        }
        if !self.arguments.acts() {
            return Outcome::Ordered;
        }
        if self.swarm.as_ref().is_some_and(|swarm| swarm.is_outrun(scores, order, are_recorded)) {
            return Outcome::Held("these samples cannot show the swarm's last change".into());
        }
        let action = self.orchestrator.rules[order.rule].action;
        let changes = self.swarm.as_ref().map_or(Vec::new(), |swarm| swarm.snapshot.changes(order));
        let memory = controller.memory_during(scores, order, !changes.is_empty());
        let title = format!("`{}` for `{}`", action.name(), self.orchestrator.tasks[order.task].name);
        if let Err(why) = self.store(memory, Some(Pending { title, changes })) {
            return Outcome::Held(format!("it cannot be recorded first: {why}"));
        }
        let is_provisioned = action == Action::AddNode && order.node.is_none();
        match (self.swarm.as_mut().filter(|_| !is_provisioned), &self.arguments.exec) {
            (Some(swarm), _) => swarm.carry_out(scores, order),
            (None, Some(program)) => {
                let action = Wording(self.orchestrator).order_json(scores, order).to_string();
                execute(program, action, self.arguments.exec_timeout)
                    .unwrap_or_else(|cause| Outcome::Failed(format!("cannot run `{}`: {cause}", program.display())))
            }
            (None, None) => Outcome::Impossible("no program provisions nodes".into()),
        }
    }
}
