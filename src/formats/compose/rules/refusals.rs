//! Finds the settings of one service that contradict each other, or that the engine cannot use.

use super::schema::is_plain_name;
use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::{bytes, nano_cpus};
use crate::formats::compose::service::{Condition, Health, RESTART_CONDITION, Restart, Service, count_at};
use crate::formats::compose::setting::{Setting, Shape};

/// What the engine refuses in a container that has another's network.
const OWN_NETWORK_KEYS: [&str; 6] = ["ports", "expose", "hostname", "dns", "extra_hosts", "links"];
const MIN_MEMORY: u64 = 6 << 20;
type Parser = fn(&str) -> Option<u64>;
/// Older keys, each with the map of `deploy` that has to agree with it if it is there, and the key in that map.
const TWIN_KEYS: [(&str, &str, &str, Parser); 4] = [
    ("cpus", "deploy.resources.limits", "cpus", nano_cpus),
    ("mem_limit", "deploy.resources.limits", "memory", bytes),
    ("mem_reservation", "deploy.resources.reservations", "memory", bytes),
    ("pids_limit", "deploy.resources.limits", "pids", |text| text.parse().ok()),
];

pub fn faults(project: &Project) -> Vec<Fault> {
    let mut found = Vec::new();
    for (index, service) in project.services.iter().enumerate() {
        let mut refuse = |path: &str, reason: &str, advice: Advice| {
            found.push(Fault::refusal(index, service.line_of(path), reason).advising(advice));
        };
        network_conflicts(service, &mut refuse);
        restart_conflicts(service, &mut refuse);
        twin_conflicts(service, &mut refuse);
        unusable_values(service, &mut refuse);
        if is_set(service, "hostname") && service.settings.known_at("uts").is_some_and(|mode| mode.text == "host") {
            refuse("hostname", "conflicting options, `hostname` and `uts: host`", Advice::remove("hostname"));
        }
        found.extend(unreachable_links(project, index));
    }
    found.extend(malformed_checks(project));
    found
}

/// Says what is wrong with the test of a health check, and whether Compose refuses it outright.
fn flaw_in_test(test: &Setting) -> Option<(&'static str, bool)> {
    let words: Vec<String> = test.items().iter().map(|word| word.known().map_or("$".into(), |it| it.text)).collect();
    match (test.shape(), &Vec::from_iter(words.iter().map(String::as_str))[..]) {
        (Shape::Scalar, [line]) if line.starts_with("CMD ") || line.starts_with("CMD-SHELL ") => {
            Some(("as a string it is a shell command, and has no `CMD`", false))
        }
        (Shape::List, ["CMD" | "CMD-SHELL"]) => Some(("it has no command", false)),
        (Shape::List, ["CMD", program, ..])
            if program.contains(' ') && !program.contains(['/', '\\']) || program.contains(" -") =>
        {
            Some(("`CMD` takes a program and then each argument, and only `CMD-SHELL` a line", false))
        }
        (Shape::List, [kind, ..]) if !["CMD", "CMD-SHELL", "NONE", "$"].contains(kind) => {
            Some(("as a list it must start with CMD, CMD-SHELL or NONE", true))
        }
        _ => None,
    }
}

/// A check that can never pass keeps `up` from ending only where a service waits for it.
fn malformed_checks(project: &Project) -> Vec<Fault> {
    let mut waiting = vec![None; project.services.len()];
    for edge in project.edges().filter(|&edge| edge.dependency.is_required && project.is_waited_for(edge)) {
        let selection =
            project.profiles.first_with(edge.from, edge.to).filter(|_| edge.dependency.condition == Condition::Healthy);
        waiting[edge.to] = waiting[edge.to].or(selection);
    }
    let fault = |(index, service): (usize, &Service)| {
        let test = service.settings.at("healthcheck.test")?;
        let (flaw, is_refused) = flaw_in_test(&test)?;
        let never_healthy = |claim, level| {
            Fault::new(claim, level, index, test.span, format!("will never pass `healthcheck.test`: {flaw}"))
        };
        match waiting[index] {
            _ if is_refused => {
                Some(Fault::refusal(index, test.span, format!("`healthcheck.test` is malformed: {flaw}")))
            }
            _ if service.health != Health::Checked => None,
            Some(selection) => Some(never_healthy(Claim::ComesUp, Level::Error).under(selection)),
            None => Some(never_healthy(Claim::WaitSucceeds, Level::Warning)),
        }
    };
    project.services.iter().enumerate().filter_map(fault).collect()
}

/// Whether a command line ends inside a quotation.
fn has_open_quote(line: &str) -> bool {
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(next) = characters.next() {
        match (next, quote) {
            ('\\', None | Some('"')) => _ = characters.next(),
            ('"' | '\'', None) => quote = Some(next),
            // Compose reads a line only up to the first operator of a shell.
            (';' | '&' | '|' | '<' | '>', None) => return false,
            _ if quote == Some(next) => quote = None,
            _ => {}
        }
    }
    quote.is_some()
}

fn unusable_values(service: &Service, refuse: &mut impl FnMut(&str, &str, Advice)) {
    let text =
        |path: &str| service.settings.at(path).filter(|it| it.shape() == Shape::Scalar)?.known().map(|it| it.text);
    for key in ["command", "entrypoint"].into_iter().filter(|key| text(key).is_some_and(|line| has_open_quote(&line))) {
        refuse(key, &format!("`{key}` is an invalid command line"), Advice::set(key, "true").worded("close its quote"));
    }
    if !service.has_container() {
        return;
    }
    if text("container_name").is_some_and(|name| !name.is_empty() && !is_plain_name(name.trim_start_matches('/'))) {
        refuse("container_name", "this is an invalid container name", Advice::remove("container_name"));
    }
    let amount = |paths: [&'static str; 2]| {
        paths.into_iter().find_map(|path| Some((path, bytes(&text(path)?).filter(|&it| it > 0)?)))
    };
    if let Some((path, limit)) = amount(["mem_limit", "deploy.resources.limits.memory"]) {
        let raise = |to: u64| Advice::set(path, &to.to_string()).worded("raise the limit");
        match amount(["mem_reservation", "deploy.resources.reservations.memory"]) {
            _ if limit < MIN_MEMORY => {
                refuse(path, "the minimum memory limit is 6MB, and a bare number is bytes", raise(u32::MAX.into()))
            }
            Some((_, reserved)) if reserved > limit => {
                refuse(path, "the memory limit is less than the reservation", raise(reserved))
            }
            _ => {}
        }
    }
}

/// Whether the key has a value that is not empty.
fn is_set(service: &Service, key: &str) -> bool {
    service.settings.get(key).is_some_and(|value| match value.shape() {
        Shape::Map => !value.entries().is_empty(),
        Shape::List => !value.items().is_empty(),
        _ => value.known().is_some_and(|value| !value.text.is_empty()),
    })
}

fn network_conflicts(service: &Service, refuse: &mut impl FnMut(&str, &str, Advice)) {
    let Some(mode) = service.network_mode() else { return };
    if is_set(service, "networks") {
        refuse("networks", "`network_mode` and `networks` are mutually exclusive", Advice::remove("networks"));
    }
    let conflicting = match mode.split(':').next() {
        _ if !service.has_container() => &[][..],
        Some("service" | "container") => &OWN_NETWORK_KEYS,
        Some("host") => &["links"],
        _ => &[],
    };
    for &key in conflicting.iter().filter(|key| is_set(service, key)) {
        let advice = match key {
            "links" => Advice::remove(key),
            _ => Advice::remove(key).worded(&format!("move `{key}` to the container whose network it shares")),
        };
        refuse(key, &format!("conflicting options, `{key}` and this `network_mode`"), advice);
    }
}

/// On the engine's default bridge, a link can lead only to a container that is there too.
fn unreachable_links(project: &Project, index: usize) -> impl Iterator<Item = Fault> {
    let is_on_bridge = |service: &Service| service.network_mode().is_some_and(|mode| mode == "bridge");
    let service = &project.services[index];
    let links = service
        .references
        .iter()
        .filter(move |(key, _)| *key == "links" && service.has_container() && is_on_bridge(service));
    links.filter_map(move |(_, name)| {
        let linked = project.index_of(&name.text)?;
        let fault =
            Fault::refusal(index, name.span, "the default bridge network does not have the linked").naming(linked, "");
        let linked = &project.services[linked];
        (linked.has_container() && linked.network_mode().is_none())
            .then(|| fault.advising(Advice::remove("network_mode")))
    })
}

fn restart_conflicts(service: &Service, refuse: &mut impl FnMut(&str, &str, Advice)) {
    const MAX_ATTEMPTS: &str = "deploy.restart_policy.max_attempts";
    if service.restart == Restart::OnFailure || !service.has_container() {
        return;
    }
    let reason = "a maximum retry count can be used only with `on-failure`";
    let is_counted = |count: &str| count.parse::<u32>().is_ok_and(|count| count > 0);
    let known = |path: &str| service.settings.known_at(path).map(|value| value.text).unwrap_or_default();
    if !known(RESTART_CONDITION).is_empty() && is_counted(&known(MAX_ATTEMPTS)) {
        refuse(MAX_ATTEMPTS, reason, Advice::remove(MAX_ATTEMPTS));
    }
    if !service.has("deploy.restart_policy") && known("restart").split_once(':').is_some_and(|(_, it)| is_counted(it)) {
        refuse("restart", reason, Advice::set("restart", "on-failure"));
    }
}

fn twin_conflicts(service: &Service, refuse: &mut impl FnMut(&str, &str, Advice)) {
    let settings = &service.settings;
    if let (Ok(Some(scale)), Ok(Some(replicas))) = (count_at(settings, "scale"), count_at(settings, "deploy.replicas"))
        && scale != replicas
    {
        refuse("scale", "`scale` and `deploy.replicas` have distinct values", Advice::remove("scale"));
    }
    for (key, map, twin, parse) in TWIN_KEYS {
        let amount = |setting: Option<Setting>| setting.map_or(Some(0), |setting| parse(&setting.known()?.text));
        let Some(old_amount) = amount(settings.get(key)).filter(|&amount| amount != 0) else { continue };
        if settings.at(map).and_then(|map| amount(map.get(twin))).is_some_and(|amount| amount != old_amount) {
            let advice = Advice::remove(key).worded(&format!("move it to `{map}.{twin}`"));
            refuse(key, &format!("beside `{map}`, `{key}` must have the value of `{twin}` there"), advice);
        }
    }
}
