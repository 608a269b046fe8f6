//! Finds the settings of one service that contradict each other, or name something that is not declared.

use indexmap::IndexMap;

use super::networks::{attachments, declaration};
use crate::formats::compose::environment::Value;
use crate::formats::compose::fault::{Advice, Fault};
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::{bytes, nano_cpus};
use crate::formats::compose::service::{RESTART_CONDITION, Restart, Service, count_at};
use crate::formats::compose::setting::{Setting, Shape};

/// What the engine refuses in a container that has another's network.
const OWN_NETWORK_KEYS: [&str; 6] = ["ports", "expose", "hostname", "dns", "extra_hosts", "links"];
type Parser = fn(&str) -> Option<u64>;
/// Older keys, each with the map of `deploy` that has to agree with it if it is there, and the key in that map.
const TWIN_KEYS: [(&str, &str, &str, Parser); 4] = [
    ("cpus", "deploy.resources.limits", "cpus", nano_cpus),
    ("mem_limit", "deploy.resources.limits", "memory", bytes),
    ("mem_reservation", "deploy.resources.reservations", "memory", bytes),
    ("pids_limit", "deploy.resources.limits", "pids", |text| text.parse().ok()),
];

pub fn faults(project: &Project) -> Vec<Fault> {
    let mut found = undeclared(project);
    for (index, service) in project.services.iter().enumerate() {
        let mut refuse = |path: &str, reason: &str, advice: Advice| {
            found.push(Fault::refusal(index, service.line_of(path), reason).advising(advice));
        };
        network_conflicts(service, &mut refuse);
        restart_conflicts(service, &mut refuse);
        twin_conflicts(service, &mut refuse);
        let test = service.settings.at("healthcheck.test").filter(|test| test.shape() == Shape::List);
        let kind = test.and_then(|test| test.items().first()?.known());
        if kind.is_some_and(|kind| !["CMD", "CMD-SHELL", "NONE"].contains(&kind.text.as_str())) {
            let advice = Advice::set("healthcheck.test", "true").worded("put `CMD` before the program");
            refuse("healthcheck.test", "`healthcheck.test` must start with CMD, CMD-SHELL or NONE", advice);
        }
        if is_set(service, "hostname") && service.settings.known_at("uts").is_some_and(|mode| mode.text == "host") {
            refuse("hostname", "conflicting options, `hostname` and `uts: host`", Advice::remove("hostname"));
        }
        found.extend(unreachable_links(project, index));
        found.extend(addresses_without_subnet(project, index));
    }
    found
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

/// A fixed address needs a network whose subnet is fixed too. That of an external network is not known.
fn addresses_without_subnet(project: &Project, index: usize) -> Vec<Fault> {
    let service = &project.services[index];
    let may_have_subnet = |network: &str| {
        let has_key =
            |declared: Setting| ["ipam.config", "external", "name"].iter().any(|key| declared.at(key).is_some());
        declaration(project, network).is_some_and(has_key)
    };
    let fault = |(network, options): (Value, Setting)| {
        let address =
            options.known_at("ipv4_address").filter(|it| !it.text.is_empty() && !may_have_subnet(&network.text))?;
        Some(Fault::refusal(
            index,
            address.span,
            format!("a fixed address needs a subnet under `networks.{}.ipam`", network.written),
        ))
    };
    attachments(service).into_iter().filter(|_| service.has_container()).filter_map(fault).collect()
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
            refuse(key, &format!("`{key}` and `{map}.{twin}` have distinct values"), Advice::remove(key));
        }
    }
}

/// Splits a mount in the short syntax into its source and its target, if it has both.
fn short_mount(text: &str) -> Option<(&str, &str)> {
    // A single letter before a colon is a drive of Windows.
    let drive = if text.starts_with(char::is_alphabetic) && text.get(1..2) == Some(":") { 2 } else { 0 };
    let source_end = drive + text[drive..].find(':')?;
    Some((&text[..source_end], text[source_end + 1..].split(':').next()?))
}

/// Returns the target of an item of `volumes`, and the named volume that is mounted there, if it is one.
fn mount(item: &Setting) -> Option<(String, Option<Value>)> {
    if item.shape() == Shape::Map {
        let is_volume = item.known_at("type").is_some_and(|kind| kind.text == "volume");
        return Some((item.known_at("target")?.text, item.known_at("source").filter(|_| is_volume)));
    }
    let value = item.known()?;
    let Some((source, target)) = short_mount(&value.text) else { return Some((value.text, None)) };
    let is_path = source.starts_with(['.', '/', '~', '\\']) || source.contains(':');
    let name = Value { text: source.to_owned(), written: value.shown(source).to_owned(), span: value.span };
    Some((target.to_owned(), (!is_path).then_some(name)))
}

/// Lists the names that a service uses from one top-level section.
fn used_names(service: &Service, section: &str) -> Vec<Value> {
    let items = || service.settings.items_at(section).into_iter();
    match section {
        // A later mount replaces an earlier one at the same target.
        "volumes" => {
            IndexMap::<_, _>::from_iter(items().filter_map(|item| mount(&item))).into_values().flatten().collect()
        }
        "secrets" | "configs" => items().filter_map(|item| item.known().or_else(|| item.known_at("source"))).collect(),
        _ => service.settings.names_at(section).unwrap_or_default().into_iter().map(|(name, _)| name).collect(),
    }
}

/// Finds the networks, volumes, secrets, configs and models that are used and not declared.
pub fn undeclared(project: &Project) -> Vec<Fault> {
    let mut found = Vec::new();
    for section in ["networks", "volumes", "secrets", "configs", "models"] {
        let declared = project.source.definitions.top.get(section).map(|all| all.entries()).unwrap_or_default();
        let declared = IndexMap::<_, _>::from_iter(declared);
        let is_declared = |name: &Value| {
            name.text.is_empty()
                || declared.contains_key(&name.text)
                || (section == "networks" && name.text == "default")
        };
        for (index, service) in project.services.iter().enumerate() {
            for name in used_names(service, section).into_iter().filter(|name| !is_declared(name)) {
                let reason = format!("undefined {} `{}`", section.trim_end_matches('s'), name.written);
                found.push(Fault::refusal(index, name.span, reason).advising(Advice::declare(section, &name.text)));
            }
        }
    }
    found
}
