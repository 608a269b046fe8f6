//! Observes a Docker Swarm and acts on it, through the HTTP API of a manager's engine.
//!
//! A [`Snapshot`] of the swarm gives the controller its inventory, and turns an order into [`Change`]s. A [`Lease`]
//! keeps out a second orchestrator, and stores the first one's state.

mod changes;
mod engine;
mod lease;
mod objects;
mod orders;
mod scheduling;
mod snapshot;
#[cfg(unix)]
mod socket;

pub use changes::Change;
pub use engine::{Engine, Trouble};
pub use lease::Lease;
pub use snapshot::Snapshot;
