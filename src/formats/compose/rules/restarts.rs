//! Finds what breaks when the engine restarts containers by itself, as it does with no regard to dependencies.

use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::programs::Lifetime;
use crate::formats::compose::project::{Edge, Project};
use crate::formats::compose::service::{RESTART_CONDITION, Restart, restart_path};

pub fn faults(project: &Project) -> Vec<Fault> {
    let required = project.edges().filter(|&edge| edge.dependency.is_required && project.joins_containers(edge));
    required.flat_map(|edge| [lost_in_reboot(project, edge), cut_off(project, edge)]).flatten().collect()
}

/// A service that runs once has done its work before the reboot. One with `on-failure` comes back only if it did not
/// stop cleanly.
fn lost_in_reboot(project: &Project, edge: Edge) -> Option<Fault> {
    let provider = Some(&project.services[edge.to]).filter(|provider| provider.restart != Restart::Always)?;
    let dependant = project.services[edge.from].restart;
    let (level, rest) = match (dependant, project.lifetimes[edge.to]) {
        (Restart::No, _) | (_, Lifetime::Job | Lifetime::Once) => return None,
        (Restart::Always, Lifetime::Lasting) => (Level::Error, " will come back"),
        (Restart::Always, Lifetime::PerhapsOnce) => (Level::Warning, " will come back"),
        (Restart::OnFailure, Lifetime::Lasting)
            if provider.restart == Restart::No && !project.lifetimes[edge.from].may_end() =>
        {
            (Level::Warning, " may come back")
        }
        (Restart::OnFailure, _) => return None,
    };
    let path = restart_path(&provider.settings);
    let advice = match project.lifetimes[edge.to] {
        Lifetime::PerhapsOnce => {
            Advice::set("x-downbeat.job", "true").worded("if it runs once, set `x-downbeat.job: true`")
        }
        _ => {
            let advice = Advice::set(path, if path == RESTART_CONDITION { "any" } else { "unless-stopped" });
            // A command of the user's own may be one that ends, and would then be run again and again.
            let words = format!("{} or, if it runs once, `x-downbeat.job: true`", advice.words);
            if provider.has("command") || provider.has("entrypoint") { advice.worded(&words) } else { advice }
        }
    };
    let fault = Fault::new(
        Claim::SurvivesReboot,
        level,
        edge.to,
        provider.line_of(path),
        "will stay down after a reboot, while",
    );
    Some(fault.naming(edge.from, rest).advising(advice))
}

/// A container gets a new network namespace each time that it starts, and one that had joined it keeps the dead one.
fn cut_off(project: &Project, edge: Edge) -> Option<Fault> {
    let sharer = &project.services[edge.from];
    let owner = &project.services[edge.to];
    let key = project.sharing_keys(edge).find(|key| *key == "network_mode")?;
    let fault = |span, predicate: &str| Fault::new(Claim::StaysConnected, Level::Warning, edge.from, span, predicate);
    if sharer.fact("retries") == Some(true) || project.lifetimes[edge.from].may_end() {
        None
    } else if !edge.dependency.is_restarted_along {
        let fault = fault(edge.dependency.name.span, "will be left with no network by `docker compose restart` of");
        Some(fault.naming(edge.to, "").advising(Advice::set_option(&owner.name, "restart", "true")))
    } else if owner.restart != Restart::No {
        let advice = Advice::set("x-downbeat.retries", "true");
        let advice = advice.worded("have it exit or be restarted then, and set `x-downbeat.retries: true`");
        let fault = fault(sharer.line_of(key), "will be left with no network when the engine restarts");
        Some(fault.naming(edge.to, ", after a crash or in a reboot").advising(advice))
    } else {
        None
    }
}
