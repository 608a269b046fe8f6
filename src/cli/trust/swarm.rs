//! Keeps in touch with the swarm of `--swarm`.

use std::time::{Duration, Instant};

use downbeat::policy::Orchestrator;
use downbeat::source::{Code, Diagnostic};
use downbeat::trust::swarm::{Change, Engine, Lease, Snapshot, Trouble};
use downbeat::trust::time::Micros;
use downbeat::trust::{Order, Outcome, Scores};

use super::live::Backoff;
use crate::cli::Status;
use crate::cli::output::Output;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const ENGINE_TIMEOUT: Duration = Duration::from_secs(30);

/// The swarm that is observed.
pub struct Swarm<'a> {
    orchestrator: &'a Orchestrator,
    engine: Engine,
    /// Whether the run is under `--follow`, and so outlasts any outage.
    follows: bool,
    pub snapshot: Snapshot<'a>,
    /// Why the snapshot is out of date, if it is.
    pub trouble: Option<Trouble>,
    /// For each cluster, the start of the window for which it was last changed, and when that was.
    last_changes: Vec<Option<(Micros, Instant)>>,
}

/// Asks the engine until it answers. Unless the run `follows`, an outage that lasts ends it.
fn persist<T>(
    follows: bool,
    output: &mut Output,
    mut ask: impl FnMut(&mut Output) -> Result<T, Trouble>,
) -> Result<T, Status> {
    let mut backoff = Backoff::new(follows);
    loop {
        match ask(output) {
            Ok(answer) => return Ok(answer),
            Err(trouble) if !trouble.may_pass() => {
                output.error(Diagnostic::new(Code::Usage, trouble.to_string()));
                return Err(Status::BadInput);
            }
            Err(trouble) if !backoff.may_retry() => {
                output.warn(&format!("error: {trouble}\n"));
                return Err(Status::Undecided);
            }
            Err(trouble) if !backoff.has_failed() => output.warn(&format!("warning: {trouble}; trying again\n")),
            Err(_) => {}
        }
        backoff.pause();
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

impl<'a> Swarm<'a> {
    /// Takes a first snapshot, and checks that the swarm has what the spec names.
    pub fn join(orchestrator: &'a Orchestrator, follows: bool, output: &mut Output) -> Result<Self, Status> {
        let engine = engine().map_err(|error| output.error(error)).map_err(|()| Status::BadInput)?;
        let snapshot = persist(follows, output, |_| Snapshot::take(&engine, orchestrator))?;
        let mismatches = snapshot.mismatches();
        if !mismatches.is_empty() {
            output.several_errors(mismatches);
            return Err(Status::BadInput);
        }
        let last_changes = vec![None; orchestrator.clusters.len()];
        Ok(Swarm { orchestrator, engine, follows, snapshot, trouble: None, last_changes })
    }

    /// Takes the lease, and returns it with the state that the swarm has kept.
    pub fn take_lease(&self, length: Duration, output: &mut Output) -> Result<(Lease, Option<String>), Status> {
        let holder = holder_name();
        persist(self.follows, output, |output| {
            let mut on_wait = |why: &str| output.warn(&format!("note: {why}\n"));
            Lease::acquire(&self.engine, &self.orchestrator.name, &holder, length, &mut on_wait)
        })
    }

    /// Finishes the changes that an earlier run has begun. Returns why one is not made, if one is not.
    pub fn finish(&self, changes: &[Change], output: &mut Output) -> Result<Option<Trouble>, Status> {
        persist(self.follows, output, |_| match changes.iter().try_for_each(|change| change.finish(&self.engine)) {
            Err(outage @ Trouble::Outage(_)) => Err(outage),
            finished => Ok(finished.err()),
        })
    }

    /// Takes a new snapshot. Returns a line for the user if the engine has gone or come back.
    pub fn observe(&mut self) -> Option<String> {
        match Snapshot::take(&self.engine, self.orchestrator) {
            Ok(snapshot) => {
                self.snapshot = snapshot;
                self.trouble.take().map(|_| "the engine answers again".into())
            }
            Err(trouble) => {
                let warning = format!("warning: {trouble}; trying again in each window");
                self.trouble.replace(trouble).is_none().then_some(warning)
            }
        }
    }

    /// Returns whether the samples cannot show what the last change of the order's cluster has done: they have run
    /// ahead of the clock since then, or were recorded before.
    pub fn is_outrun(&self, scores: &Scores, order: &Order, are_recorded: bool) -> bool {
        let hold = self.orchestrator.window * self.orchestrator.patience as f64;
        let last = self.last_changes[order.cluster];
        last.is_some_and(|(start, when)| start < scores.start && (are_recorded || when.elapsed().as_secs_f64() < hold))
    }

    pub fn carry_out(&mut self, scores: &Scores, order: &Order) -> Outcome {
        let target = order.destination.as_ref().map_or(order.cluster, |(target, _)| *target);
        for cluster in [order.cluster, target] {
            self.last_changes[cluster] = Some((scores.start, Instant::now()));
        }
        self.snapshot.carry_out(&self.engine, order)
    }
}
