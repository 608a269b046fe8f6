//! The HTTP client for a Docker engine.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use ureq::http::Response;
use ureq::{Agent, Body};

use crate::source::printable;

const MAX_REPLY_BYTES: u64 = 256 << 20;

/// Why the engine did not do what it was asked.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// It did not answer, so a change may or may not have been made.
    Outage(String),
    /// It answered with this status and message.
    Refusal(u16, String),
    /// The swarm is not as it was expected to be.
    Conflict(String),
}

impl Trouble {
    /// Returns whether the same request may well work later, as it does once the managers have a leader again.
    pub fn may_pass(&self) -> bool {
        match self {
            Trouble::Outage(_) => true,
            Trouble::Refusal(status, why) => *status >= 500 && !why.contains("not a swarm manager"),
            Trouble::Conflict(_) => false,
        }
    }
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Trouble::Outage(why) => write!(f, "the engine does not answer ({why})"),
            Trouble::Refusal(status, why) => write!(f, "the engine refuses ({status}: {why})"),
            Trouble::Conflict(why) => write!(f, "{why}"),
        }
    }
}

/// The engine of one of a swarm's managers.
#[derive(Clone)]
pub struct Engine {
    agent: Agent,
    origin: String,
}

impl Engine {
    /// Prepares requests to `host`, which is written as in `DOCKER_HOST`.
    pub fn new(host: &str, timeout: Duration) -> Result<Self, String> {
        let config = Agent::config_builder()
            .proxy(None)
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            .build();
        match host.split_once("://") {
            #[cfg(unix)]
            Some(("unix", path)) => {
                let resolver = ureq::unversioned::resolver::DefaultResolver::default();
                let agent = Agent::with_parts(config, super::socket::Socket(path.into()), resolver);
                Ok(Engine { agent, origin: "http://127.0.0.1".into() })
            }
            Some(("tcp", address)) => {
                Ok(Engine { agent: config.into(), origin: format!("http://{}", address.trim_end_matches('/')) })
            }
            _ => Err("its address has to start with `unix://` or `tcp://`".into()),
        }
    }

    // Paths have no version, so that an object comes with every field that the engine knows, and an update drops none.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Trouble> {
        let body = body_of(self.agent.get(format!("{}/{path}", self.origin)).call())?;
        serde_json::from_slice(&body)
            .map_err(|cause| Trouble::Outage(format!("the reply to `/{path}` is not Docker's: {cause}")))
    }

    pub(super) fn post(&self, path: &str, body: &Json) -> Result<(), Trouble> {
        let request = self.agent.post(format!("{}/{path}", self.origin)).content_type("application/json");
        body_of(request.send(body.to_string())).map(drop)
    }

    /// Stores the `Spec` of an object that was read from `path`, unless the object has been changed since.
    pub(super) fn update(&self, path: &str, object: &Json) -> Result<(), Trouble> {
        self.post(
            &format!("{path}/update?version={}", object["Version"]["Index"].as_u64().unwrap_or(0)),
            &object["Spec"],
        )
    }
}

fn body_of(reply: Result<Response<Body>, ureq::Error>) -> Result<Vec<u8>, Trouble> {
    let outage = |cause: ureq::Error| Trouble::Outage(cause.to_string());
    let mut reply = reply.map_err(outage)?;
    let body = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(outage)?;
    if reply.status().is_success() {
        return Ok(body);
    }
    let json: Json = serde_json::from_slice(&body).unwrap_or_default();
    let text = String::from_utf8_lossy(&body[..body.len().min(300)]);
    Err(Trouble::Refusal(reply.status().as_u16(), printable(json["message"].as_str().unwrap_or(text.trim())).into()))
}
