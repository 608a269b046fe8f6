//! Finds the dependencies that Compose cannot meet: on a service that does not start, never turns healthy or never
//! completes, or whose container is not there to be shared.

use indexmap::IndexMap;

use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::profiles::{Activity, DEFAULT_SELECTION};
use crate::formats::compose::project::{Edge, Project};
use crate::formats::compose::service::{Condition, Health, Restart, Service, restart_path};

/// Finds the waits for a state that a service never reaches.
pub fn endless(project: &Project) -> impl Iterator<Item = Fault> {
    [inactive_providers, missing_checks, endless_jobs].into_iter().flat_map(|rule| rule(project))
}

/// Finds the other faults.
pub fn faults(project: &Project) -> Vec<Fault> {
    let rules = [empty_selection, ended_jobs, shared_containers, unawaited_jobs, checks_without_test];
    rules.into_iter().flat_map(|rule| rule(project)).collect()
}

/// Compose ignores a profile that no service has, so a slip in `--profile` would leave services unchecked.
fn empty_selection(project: &Project) -> Vec<Fault> {
    let enabled = &project.source.enabled;
    let is_used = |name: &&String| {
        *name == "*" || project.services.iter().flat_map(|service| &service.profiles).any(|it| it.text == **name)
    };
    let unused = enabled.profiles.iter().filter(|name| enabled.is_exact && !is_used(name));
    let note = |name: &String| Fault {
        level: Level::Note,
        predicate: format!("has no service with the profile `{name}`"),
        ..Fault::refusal_of_file(project.span, "")
    };
    let is_empty = enabled.is_exact && !project.profiles.activity.iter().any(|it| it.includes(DEFAULT_SELECTION));
    unused.map(note).chain(is_empty.then(|| Fault::refusal_of_file(project.span, "no service selected"))).collect()
}

/// The cure is to give the dependency the profiles of its dependants. To give a dependant one more profile would not
/// take away the one under which it fails.
fn inactive_providers(project: &Project) -> Vec<Fault> {
    let mut dependants = IndexMap::<usize, Vec<_>>::new();
    for edge in project.edges().filter(|edge| edge.dependency.is_required) {
        if let Some(selection) = project.profiles.first_without(edge.from, edge.to) {
            dependants.entry(edge.to).or_default().push((edge.from, selection));
        }
    }
    let mut found = Vec::new();
    for (provider, dependants) in dependants {
        let profiles = |service: usize| &project.services[service].profiles;
        let wanted = dependants.iter().flat_map(|&(dependant, _)| profiles(dependant));
        let lacking = wanted.filter(|wanted| profiles(provider).iter().all(|had| had.text != wanted.text));
        let mut lacking: IndexMap<&str, &str> = lacking.map(|it| (it.text.as_str(), it.written.as_str())).collect();
        lacking.sort_keys();
        let advice = match dependants.iter().any(|&(dependant, _)| profiles(dependant).is_empty()) {
            true => Advice::remove("profiles"),
            false => Advice::add("profiles", &Vec::from_iter(lacking)),
        };
        let span = project.services[provider].line_of("profiles");
        found.extend(dependants.into_iter().map(|(dependant, selection)| {
            let fault = Fault::new(
                Claim::ComesUp,
                Level::Error,
                provider,
                span,
                "will be left out by profile, though required by",
            );
            fault.naming(dependant, "").advising(advice.clone()).under(selection)
        }));
    }
    found
}

/// Lists the dependencies for whose condition Compose waits.
fn awaited_as(project: &Project, condition: Condition) -> impl Iterator<Item = Edge<'_>> {
    project.edges().filter(move |&edge| edge.dependency.condition == condition && project.is_waited_for(edge))
}

/// Advises to give a service a health check of its own.
pub fn add_check(service: &Service) -> Advice {
    let test = Advice::set("healthcheck.test", "true").worded("give it a `healthcheck.test`");
    if service.health == Health::Disabled("healthcheck.disable") {
        Advice::remove("healthcheck.disable").and(test)
    } else {
        test
    }
}

fn missing_checks(project: &Project) -> Vec<Fault> {
    let fault = |edge: Edge| {
        let provider = &project.services[edge.to];
        let (level, path, rest) = match provider.health {
            Health::Checked => return None,
            Health::Disabled(path) => (Level::Error, path, ": the health check is turned off"),
            Health::Unchecked => {
                (Level::Error, "healthcheck", ": no healthcheck configured, in the files or the image")
            }
            Health::Unstated => (Level::Warning, "healthcheck", ", unless the image brings a health check"),
        };
        let advice = match provider.health {
            Health::Unstated => {
                add_check(provider).worded("give it a `healthcheck.test`, or set `x-downbeat.healthcheck: true`")
            }
            _ => add_check(provider),
        };
        let fault = Fault::new(Claim::ComesUp, level, edge.to, provider.line_of(path), "cannot turn healthy for");
        Some(fault.naming(edge.from, rest).advising(advice))
    };
    awaited_as(project, Condition::Healthy).filter(|edge| edge.dependency.is_required).filter_map(fault).collect()
}

/// Even an optional dependency is awaited until it exits.
fn endless_jobs(project: &Project) -> Vec<Fault> {
    let awaited = awaited_as(project, Condition::Completed).map(|edge| (edge.to, edge.from));
    let is_marked =
        |&job: &usize| project.services[job].fact("job") == Some(true) && project.services[job].has_container();
    let marked = (0..project.services.len()).filter(is_marked).map(|job| (job, job));
    let fault = |(job, dependant): (usize, usize)| {
        let service = Some(&project.services[job]).filter(|service| service.restart == Restart::Always)?;
        let path = restart_path(&service.settings);
        let predicate = "will be restarted on every exit, and so never complete as a job";
        let fault = Fault::new(Claim::ComesUp, Level::Error, job, service.line_of(path), predicate);
        Some(fault.advising(Advice::set(path, "on-failure")).under(project.profiles.first_with(job, dependant)?))
    };
    awaited.chain(marked).filter_map(fault).collect()
}

/// For each pair, tells whether the first service starts only after the second has completed.
pub fn follows_completion(project: &Project, pairs: &[(usize, usize)]) -> Vec<bool> {
    project.awaits(pairs, |condition| condition == Condition::Completed)
}

/// A job that has exited is not healthy, and Compose gives up on it.
fn ended_jobs(project: &Project) -> Vec<Fault> {
    let may_have_ended = |edge: &Edge| {
        edge.dependency.is_required
            && project.is_checked[edge.to]
            && project.lifetimes[edge.to].may_end()
            && project.services[edge.to].restart != Restart::Always
    };
    let edges = Vec::from_iter(awaited_as(project, Condition::Healthy).filter(may_have_ended));
    let pairs = Vec::from_iter(edges.iter().map(|edge| (edge.from, edge.to)));
    let fault = |(edge, has_ended): (Edge, bool)| {
        let rest =
            if has_ended { " to be healthy, which has exited by then" } else { " to be healthy, which may exit first" };
        let advice = Advice::set_option(&project.services[edge.to].name, "condition", "service_completed_successfully");
        let fault = Fault::new(
            Claim::ComesUp,
            Level::error_if(has_ended),
            edge.from,
            edge.dependency.name.span,
            "will wait for the job",
        );
        fault.naming(edge.to, rest).advising(advice)
    };
    edges.into_iter().zip(follows_completion(project, &pairs)).map(fault).collect()
}

/// A namespace can be joined only in a container that runs, and volumes can be taken only from one that exists.
fn shared_containers(project: &Project) -> Vec<Fault> {
    let mut found = Vec::new();
    let mut joined_jobs = Vec::new();
    for (sharer, service) in project.services.iter().enumerate().filter(|(_, service)| service.has_container()) {
        for &(key, ref name) in &service.references {
            let shared =
                project.index_of(&name.text).filter(|_| matches!(key, "network_mode" | "ipc" | "pid" | "volumes_from"));
            let Some(shared) = shared else { continue };
            let owner = &project.services[shared];
            let fault = |rest: &str| {
                Fault::new(Claim::ComesUp, Level::Error, sharer, name.span, format!("cannot take `{key}` from"))
                    .naming(shared, rest)
            };
            let ipc = owner.settings.known_at("ipc").map(|mode| mode.text).unwrap_or_default();
            if !owner.has_container() {
                found.push(fault(": container missing, as it has no replica").advising(Advice::remove(key)));
            } else if key == "ipc" && matches!(ipc.as_str(), "" | "private" | "none") {
                let fault =
                    Fault::new(Claim::ComesUp, Level::Error, shared, owner.line_of("ipc"), "cannot be joined by");
                found.push(fault.naming(sharer, ": non-shareable IPC").advising(Advice::set("ipc", "shareable")));
            } else if key != "volumes_from" && project.lifetimes[shared].may_end() {
                joined_jobs.push(((sharer, shared), fault(" once that job has exited").advising(Advice::remove(key))));
            }
        }
    }
    let (pairs, faults): (Vec<_>, Vec<_>) = joined_jobs.into_iter().unzip();
    let leveled = faults.into_iter().zip(follows_completion(project, &pairs));
    found.extend(leveled.map(|(fault, has_ended)| Fault { level: Level::error_if(has_ended), ..fault }));
    found
}

/// `up --wait` takes a container that has exited for a failure, unless some service awaits its completion.
fn unawaited_jobs(project: &Project) -> Vec<Fault> {
    let mut awaiting = vec![Vec::<&Activity>::new(); project.services.len()];
    for edge in project.edges().filter(|edge| edge.dependency.condition == Condition::Completed) {
        awaiting[edge.to].push(&project.profiles.activity[edge.from]);
    }
    let fault = |(job, service): (usize, &Service)| {
        let ends = project.lifetimes[job].may_end() && service.has_container() && service.restart != Restart::Always;
        if !ends || awaiting[job].contains(&&Activity::Always) {
            return None;
        }
        let is_unawaited = |selection| awaiting[job].iter().all(|activity| !activity.includes(selection));
        let predicate =
            "may fail `up --wait` by exiting, unless a service depends on it with `service_completed_successfully`";
        let selection = project.profiles.first_where(job, is_unawaited)?;
        Some(Fault::new(Claim::WaitSucceeds, Level::Warning, job, service.span, predicate).under(selection))
    };
    project.services.iter().enumerate().filter_map(fault).collect()
}

/// `up --wait` also waits for a service to be healthy if it has any `healthcheck` that is not turned off.
fn checks_without_test(project: &Project) -> Vec<Fault> {
    let fault = |(index, service): (usize, &Service)| {
        let lacks_test = service.has("healthcheck") && matches!(service.health, Health::Unstated | Health::Unchecked);
        let predicate = "will fail `up --wait` for a `healthcheck` with no `test`, unless the image brings one";
        let fault =
            || Fault::new(Claim::WaitSucceeds, Level::Warning, index, service.line_of("healthcheck"), predicate);
        (lacks_test && service.has_container()).then(|| fault().advising(add_check(service)))
    };
    project.services.iter().enumerate().filter_map(fault).collect()
}
