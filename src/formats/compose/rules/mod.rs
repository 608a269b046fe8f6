//! The rules by which Compose and the engine bring a project up. A claim fails if a rule here finds a fault for it.
//!
//! A rule looks at the whole project, whatever the profiles. A fault then counts if some selection of profiles starts
//! all the services that it names, so the work does not grow with the number of profiles.

mod addresses;
mod bindings;
mod cycles;
mod grammar;
mod mounts;
mod networks;
mod races;
mod refusals;
mod restarts;
pub mod schema;
mod waits;

pub use self::cycles::wait_for_graphs;
pub use self::grammar::Dialect;
pub use self::mounts::undeclared;
pub use self::networks::{attachments, declaration};
pub use self::races::gets_one_try;
use super::fault::Fault;
use super::project::Project;
use crate::budget::{Budget, Stop};

/// Applies every rule.
pub fn faults(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let endless = cycles::faults(project, budget)?.into_iter().chain(waits::endless(project));
    let mut found = Vec::from_iter(endless.map(|fault| Fault { is_endless_wait: true, ..fault }));
    found.extend(bindings::faults(project, budget)?);
    found.extend(schema::faults(project, Dialect::Compose, budget)?);
    for rule in [
        addresses::faults,
        mounts::faults,
        refusals::faults,
        waits::faults,
        races::faults,
        restarts::faults,
        networks::faults,
    ] {
        budget.poll()?;
        found.extend(rule(project));
    }
    Ok(found)
}
