//! Keeps a swarm to one orchestrator at a time, by a lease in the labels of a config.
//!
//! The engine stores an update only over the version that was read. So of two that want the lease one gets it, and one
//! that has lost it can store no state, which it does before each action. No clocks are compared: a lease has run out
//! once its config has been seen not to change for its whole length.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};

use super::engine::{Engine, Trouble};
use crate::source::printable;

const NAME: &str = "downbeat";
const PATH: &str = "configs/downbeat";
/// The label that names the holder. It is empty once the lease has been given up.
const HOLDER: &str = "downbeat.holder";
const SECONDS: &str = "downbeat.seconds";
/// The label that counts the renewals.
const RENEWALS: &str = "downbeat.renewals";
const RENEWALS_PER_LENGTH: u32 = 3;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

fn label<'j>(config: &'j Json, key: &str) -> Option<&'j str> {
    config["Spec"]["Labels"][key].as_str()
}

/// The holder's side of the config.
struct Holder {
    engine: Engine,
    name: String,
    length: Duration,
}

impl Holder {
    /// Stores the config as held by us, with these labels on top.
    fn write(&self, mut config: Json, labels: &[(&str, &str)]) -> Result<(), Trouble> {
        let renewals = label(&config, RENEWALS).and_then(|count| count.parse::<u64>().ok()).unwrap_or(0);
        let stored_labels = &mut config["Spec"]["Labels"];
        stored_labels[HOLDER] = self.name.as_str().into();
        stored_labels[SECONDS] = self.length.as_secs_f64().to_string().into();
        stored_labels[RENEWALS] = renewals.wrapping_add(1).to_string().into();
        labels.iter().for_each(|&(key, value)| stored_labels[key] = value.into());
        self.engine.update(&format!("configs/{}", config["ID"].as_str().unwrap_or(NAME)), &config)
    }

    /// Renews the lease and sets these labels, if we still hold it.
    fn renew(&self, labels: &[(&str, &str)]) -> Result<(), Trouble> {
        let lost = |how: String| Err(Trouble::Conflict(format!("the lease on the swarm {how}")));
        match self.engine.get::<Json>(PATH) {
            Ok(config) if label(&config, HOLDER) == Some(&self.name) => self.write(config, labels),
            Ok(config) => lost(format!("has gone to `{}`", printable(label(&config, HOLDER).unwrap_or_default()))),
            Err(Trouble::Refusal(404, _)) => lost("has been removed".into()),
            Err(trouble) => Err(trouble),
        }
    }

    /// Waits until the lease is free or has run out, and takes it. Returns the config as it was.
    fn acquire(&self, on_wait: &mut dyn FnMut(&str)) -> Result<Json, Trouble> {
        let config = match self.engine.get::<Json>(PATH) {
            Err(Trouble::Refusal(404, _)) => {
                let data =
                    BASE64_STANDARD.encode("The labels hold the lease and the state of `downbeat trust --swarm`.\n");
                self.engine.post("configs/create", &json!({ "Name": NAME, "Labels": { HOLDER: "" }, "Data": data }))?;
                self.engine.get(PATH)?
            }
            found => found?,
        };
        let Some(holder) = label(&config, HOLDER).map(printable) else {
            return Err(Trouble::Conflict(format!("the swarm has a config `{NAME}` that is not a lease; rename it")));
        };
        // We are the holder already if only the reply to an earlier try was lost.
        if !holder.is_empty() && holder != self.name {
            let seconds =
                label(&config, SECONDS).and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
            let length = seconds.unwrap_or(self.length);
            on_wait(&format!("waiting {} s for the lease of `{holder}` to run out", length.as_secs_f64()));
            let started = Instant::now();
            while started.elapsed() < length {
                std::thread::sleep(POLL_INTERVAL);
                let now: Json = self.engine.get(PATH)?;
                match label(&now, HOLDER).unwrap_or_default() {
                    _ if now["Version"] == config["Version"] => {}
                    "" => return self.acquire(on_wait),
                    other => {
                        return Err(Trouble::Conflict(format!(
                            "another orchestrator runs on this swarm: `{}`",
                            printable(other)
                        )));
                    }
                }
            }
        }
        self.write(config.clone(), &[]).map(|()| config)
    }
}

/// The right to act on a swarm. A thread renews it, and dropping it gives it up.
pub struct Lease {
    holder: Arc<Mutex<Holder>>,
    /// The label that holds this orchestrator's state.
    state_label: String,
    /// The renewing thread, which ends when the sender is dropped.
    renewer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

fn renew(holder: &Mutex<Holder>, labels: &[(&str, &str)]) -> Result<(), Trouble> {
    holder.lock().unwrap_or_else(PoisonError::into_inner).renew(labels)
}

impl Lease {
    /// Takes the lease for `holder`, a name that no other process has. Returns it with the state that an orchestrator
    /// of this name last stored. `on_wait` is told if that takes a while.
    pub fn acquire(
        engine: &Engine,
        orchestrator: &str,
        holder: &str,
        length: Duration,
        on_wait: &mut dyn FnMut(&str),
    ) -> Result<(Self, Option<String>), Trouble> {
        let holder = Holder { engine: engine.clone(), name: holder.into(), length };
        let config = holder.acquire(on_wait)?;
        let holder = Arc::new(Mutex::new(holder));
        let shared = holder.clone();
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(length / RENEWALS_PER_LENGTH) == Err(RecvTimeoutError::Timeout) {
                // Whatever is wrong shows when the state is next stored.
                _ = renew(&shared, &[]);
            }
        });
        let state_label = format!("downbeat.state.{orchestrator}");
        let state = label(&config, &state_label).map(String::from);
        Ok((Lease { holder, state_label, renewer: Some((stop, thread)) }, state))
    }

    /// Stores the orchestrator's state. A [`Trouble::Conflict`] means that the lease is lost.
    pub fn store(&self, state: &str) -> Result<(), Trouble> {
        renew(&self.holder, &[(&self.state_label, state)])
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.renewer.take() {
            drop(stop);
            _ = thread.join();
        }
        // If this fails, the lease runs out by itself.
        _ = renew(&self.holder, &[(HOLDER, "")]);
    }
}
