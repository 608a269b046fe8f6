//! Finds what `docker stack deploy`, or the manager behind it, refuses. It reads an older format than Compose does.

use super::workload::{Mode, Unreadable, Workload};
use crate::formats::compose::fault::{Advice, Fault};
use crate::formats::compose::ports::Port;
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::bytes;
use crate::formats::compose::rules::schema::{self, COMPOSE_KEYS, has_word};
use crate::formats::compose::rules::{attachments, declaration, undeclared};
use crate::formats::compose::service::{RESTART_CONDITION, Restart, Service};
use crate::formats::compose::setting::{Setting, Shape};

/// The newest format is 3.13.
const LAST_VERSION: u32 = 13;
/// Keys of a service, each with the minor version of the format that brought it.
const LATER_KEYS: [(&str, u32); 9] = [
    ("secrets", 1),
    ("configs", 3),
    ("deploy.update_config.order", 4),
    ("healthcheck.start_period", 4),
    ("deploy.rollback_config", 7),
    ("init", 7),
    ("x-downbeat", 7),
    ("deploy.placement.max_replicas_per_node", 8),
    ("healthcheck.start_interval", 12),
];
const MIN_MEMORY: u64 = 4 << 20;
const LOCAL_DRIVERS: [&str; 3] = ["bridge", "host", "null"];

pub fn faults(project: &Project) -> Vec<Fault> {
    let top = &project.source.definitions.top;
    let mut found =
        [schema::faults, undeclared, shared_ports].iter().flat_map(|rule| rule(project)).collect::<Vec<_>>();
    for (key, setting) in top.entries().into_iter().filter(|(key, _)| has_word("name include models", key)) {
        found.push(Fault::refusal_of_file(setting.span, format!("a stack has no `{key}`")));
    }
    let version = version(top).unwrap_or_else(|fault| {
        found.push(*fault);
        LAST_VERSION
    });
    for (index, service) in project.services.iter().enumerate() {
        let mut refuse = |path: &str, reason: &str, advice: Option<Advice>| {
            found.push(Fault::refusal(index, service.line_of(path), reason).advising(advice));
        };
        unsupported_keys(service, version, &mut refuse);
        wrong_types(service, &mut refuse);
        contradictions(project, service, &mut refuse);
        if let Err(Unreadable::Refused(span, reason)) = Workload::read(service) {
            let condition = if service.restart == Restart::No { "none" } else { "any" };
            let advice = reason.contains(RESTART_CONDITION).then(|| Advice::set(RESTART_CONDITION, condition));
            found.push(Fault::refusal(index, span, reason).advising(advice));
        }
    }
    found
}

/// Returns the minor version of the format. A file that names none has the newest.
fn version(top: &Setting) -> Result<u32, Box<Fault>> {
    let Some(written) = top.get("version") else { return Ok(LAST_VERSION) };
    let minor = match written.known().map(|version| version.text).as_deref() {
        _ if written.is_number() => {
            return Err(Fault::refusal_of_file(written.span, "`version` must be in quotes").into());
        }
        None | Some("3") => Some(LAST_VERSION),
        Some(text) => {
            text.strip_prefix("3.").and_then(|minor| minor.parse().ok()).filter(|&minor| minor <= LAST_VERSION)
        }
    };
    minor.ok_or_else(|| {
        Fault::refusal_of_file(written.span, format!("`version` must be from 3.0 to 3.{LAST_VERSION}")).into()
    })
}

fn unsupported_keys(service: &Service, version: u32, refuse: &mut impl FnMut(&str, &str, Option<Advice>)) {
    let keys = service.settings.entries().into_iter().map(|(key, _)| key).filter(|key| has_word(COMPOSE_KEYS, key));
    let devices = Some("deploy.resources.reservations.devices".to_owned()).filter(|path| service.has(path));
    for path in keys.chain(devices) {
        refuse(&path, &format!("a stack has no `{path}`"), Some(Advice::remove(&path)));
    }
    for (path, since) in LATER_KEYS.into_iter().filter(|&(path, since)| since > version && service.has(path)) {
        let advice = Advice::remove("version").at_top().worded("remove the file's `version`");
        refuse(path, &format!("`{path}` needs version 3.{since}"), Some(advice));
    }
    if service.settings.get("depends_on").is_some_and(|dependencies| dependencies.shape() == Shape::Map) {
        refuse("depends_on", "`depends_on` must be a list, and Swarm ignores it", Some(Advice::remove("depends_on")));
    }
    if !service.has("image") && service.has_source() {
        refuse("build", "a stack builds nothing, and needs an `image`", None);
    }
    for port in service.settings.items_at("ports") {
        for (key, _) in port.entries().into_iter().filter(|(key, _)| !has_word("mode target published protocol", key)) {
            refuse("ports", &format!("a port of a stack has no `{key}`"), None);
        }
    }
}

fn wrong_types(service: &Service, refuse: &mut impl FnMut(&str, &str, Option<Advice>)) {
    for amount in ["limits.cpus", "limits.memory", "reservations.cpus", "reservations.memory"] {
        let path = format!("deploy.resources.{amount}");
        let Some(setting) = service.settings.at(&path) else { continue };
        let Some(value) = setting.known() else { continue };
        if setting.is_number() {
            let advice = Advice::set(&path, &value.text).worded("put it in quotes");
            refuse(&path, &format!("`{path}` must be a string"), Some(advice));
        } else if amount.ends_with("memory") && bytes(&value.text).is_some_and(|size| (1..MIN_MEMORY).contains(&size)) {
            refuse(&path, &format!("`{path}` must be at least 4MiB"), None);
        }
    }
    // What comes from a variable is converted, and what is only quoted is not.
    let is_quoted = |setting: &Setting| !setting.is_number() && setting.known().is_some_and(|it| it.text == it.written);
    if service.settings.at("deploy.replicas").as_ref().is_some_and(is_quoted) {
        refuse("deploy.replicas", "`deploy.replicas` must be an integer, with no quotes", None);
    }
    if service.settings.items_at("ports").iter().filter_map(|port| port.get("published")).any(|it| is_quoted(&it)) {
        refuse("ports", "`published` must be an integer, with no quotes", None);
    }
    if service.settings.items_at("env_file").iter().any(|file| file.shape() == Shape::Map) {
        refuse("env_file", "each item of `env_file` must be a string", None);
    }
}

fn contradictions(project: &Project, service: &Service, refuse: &mut impl FnMut(&str, &str, Option<Advice>)) {
    let mut refuse_key = |path: &str, reason: &str| {
        if service.has(path) {
            refuse(path, reason, Some(Advice::remove(path)));
        }
    };
    if service.settings.flag_at("healthcheck.disable").is_ok_and(|flag| flag == Some(true)) {
        refuse_key("healthcheck.test", "`test` and `disable` cannot be set at the same time");
    }
    let workload = Workload::read(service).ok();
    if workload.as_ref().is_some_and(|workload| workload.replicas.is_none()) {
        refuse_key("deploy.replicas", "replicas can only be used with a replicated mode");
    }
    if workload.is_some_and(|workload| workload.mode == Mode::Job) {
        refuse_key("deploy.update_config", "jobs may not have an update config");
    }
    match service.settings.known_at("deploy.endpoint_mode").map(|mode| mode.text.to_lowercase()).as_deref() {
        None | Some("" | "vip") => {}
        Some("dnsrr") if service.ports.iter().all(|port| port.is_host_mode) => {}
        Some("dnsrr") => refuse_key("deploy.endpoint_mode", "a port in ingress mode cannot be used with `dnsrr`"),
        Some(_) => refuse_key("deploy.endpoint_mode", "`deploy.endpoint_mode` must be vip or dnsrr"),
    }
    for (network, _) in attachments(service) {
        let Some(declared) = declaration(project, &network.text).filter(|it| it.get("external").is_none()) else {
            continue;
        };
        if declared.known_at("driver").is_some_and(|driver| LOCAL_DRIVERS.contains(&driver.text.as_str())) {
            let advice = Advice::set_at(&["networks", &network.text, "driver"], "overlay").at_top();
            let reason = format!("the network `{}` is not scoped to the swarm", network.written);
            refuse("networks", &reason, Some(advice.worded("give that `driver: overlay`")));
        }
    }
}

/// The routing mesh takes its ports on every node. Ports in host mode are left to the scheduler.
fn shared_ports(project: &Project) -> Vec<Fault> {
    let mut found = Vec::new();
    let mut earlier = Vec::<(usize, &Port)>::new();
    for (index, service) in project.services.iter().enumerate() {
        for port in &service.ports {
            // A later file's port replaces an earlier file's of the same number.
            let clashes = |&&(other, other_port): &&(usize, &Port)| {
                port.shares_number_with(other_port)
                    && if other == index {
                        port.span.file == other_port.span.file
                    } else {
                        !port.is_host_mode || !other_port.is_host_mode
                    }
            };
            found.extend(earlier.iter().find(clashes).map(|&(other, _)| {
                match other == index {
                    true => Fault::refusal(index, port.span, format!("the port `{}` is published twice", port.shown)),
                    false => {
                        Fault::refusal(index, port.span, format!("the port `{}` is already in use by", port.shown))
                            .naming(other, "")
                    }
                }
            }));
            earlier.push((index, port));
        }
    }
    found
}
