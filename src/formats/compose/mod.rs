//! Reads Docker Compose files, and checks them as Compose projects or as stacks of Docker Swarm.
//!
//! `merging` reads the files as one tree of `setting`s, and `project` makes a graph of services of that. `rules` finds
//! the faults of a Compose project, and `stack` those of a stack. `findings` turns faults into the results of claims,
//! `topology` translates the project into management protocols, and `subjects` puts together what is checked.

mod environment;
mod fault;
mod findings;
mod images;
mod likeness;
mod merging;
mod overlays;
mod ports;
mod profiles;
mod programs;
mod project;
mod quantities;
mod rules;
mod service;
mod setting;
pub mod stack;
mod subjects;
mod topology;

pub use self::likeness::{Likeness, is_named_compose, likeness};
pub use self::overlays::{Role, in_folder};
pub use self::project::ComposeSet;
pub use self::subjects::{ProjectInContext, Subjects};
use super::yaml::Read;
use super::{Files, Settings};

/// Reads the files as one project. Later files are merged into earlier ones, as with several `-f` options.
pub fn read(files: &mut Files, settings: &Settings, set: &ComposeSet) -> Read<ProjectInContext> {
    project::read_set(files, settings, set, false).map(ProjectInContext::alone)
}
