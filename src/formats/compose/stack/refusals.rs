//! Finds what `docker stack deploy`, or the manager behind it, refuses. It reads an older format than Compose does.

use super::workload::{Mode, Unreadable, Workload, ports};
use crate::budget::{Budget, Stop};
use crate::formats::compose::fault::{Advice, Fault};
use crate::formats::compose::ports::Port;
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::bytes;
use crate::formats::compose::rules::{Dialect, attachments, declaration, schema, undeclared};
use crate::formats::compose::service::{RESTART_CONDITION, Restart, Service};
use crate::formats::yaml::Yaml;

/// The newest format is 3.13.
const LAST_VERSION: u32 = 13;
const MIN_MEMORY: u64 = 4 << 20;
/// A service's name has the stack's and an underscore before it, and 63 characters in all.
const MAX_NAME_LENGTH: usize = 61;
const LOCAL_DRIVERS: [&str; 3] = ["bridge", "host", "null"];

pub fn faults(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let mut found = version_faults(&project.source.definitions.documents);
    let version = project.source.definitions.top.known_at("version").and_then(|version| minor_version(&version.text));
    found.extend(schema::faults(project, Dialect::Stack(version.unwrap_or(LAST_VERSION)), budget)?);
    found.extend(undeclared(project).into_iter().chain(shared_ports(project)));
    for (index, service) in project.services.iter().enumerate() {
        let mut refuse = |path: &str, reason: &str, advice: Option<Advice>| {
            found.push(Fault::refusal(index, service.line_of(path), reason).advising(advice));
        };
        unusable_values(service, &mut refuse);
        contradictions(project, service, &mut refuse);
        // The schema may have told of the same line.
        if let Err(Unreadable::Refused(span, reason)) = Workload::read(service)
            && found.iter().all(|fault| fault.span != span)
        {
            let condition = if service.restart == Restart::No { "none" } else { "any" };
            let advice =
                (span == service.line_of(RESTART_CONDITION)).then(|| Advice::set(RESTART_CONDITION, condition));
            found.push(Fault::refusal(index, span, reason).advising(advice));
        }
    }
    Ok(found)
}

fn minor_version(version: &str) -> Option<u32> {
    let minor = if version == "3" { Some(LAST_VERSION) } else { version.strip_prefix("3.")?.parse().ok() };
    minor.filter(|&minor| minor <= LAST_VERSION)
}

/// All files have to be of one version. A file that names none has the newest.
fn version_faults(documents: &[Yaml]) -> Vec<Fault> {
    let mut found = Vec::new();
    let mut first = None;
    for document in documents {
        let span = document.entry("version").map_or(document.span, |entry| entry.span);
        let written = document.get("version").and_then(|version| version.as_text()).unwrap_or("3");
        let reason = match minor_version(written) {
            _ if written.contains('$') => continue,
            None => format!("`version` must be from 3.0 to 3.{LAST_VERSION}"),
            Some(minor) if *first.get_or_insert(minor) != minor => {
                "version mismatched; give each file the same `version`".into()
            }
            Some(_) => continue,
        };
        found.push(Fault::refusal_of_file(span, reason));
    }
    found
}

fn unusable_values(service: &Service, refuse: &mut impl FnMut(&str, &str, Option<Advice>)) {
    if service.name.contains('.') || service.name.ends_with(['-', '_']) || service.name.len() > MAX_NAME_LENGTH {
        refuse("", "the name of a service must be valid as a DNS name component", None);
    }
    if !service.has("image") && service.has_source() {
        refuse("build", "a stack builds nothing, and needs an `image`", None);
    }
    for path in ["deploy.resources.limits.memory", "deploy.resources.reservations.memory"] {
        if service
            .settings
            .known_at(path)
            .and_then(|it| bytes(&it.text))
            .is_some_and(|size| (1..MIN_MEMORY).contains(&size))
        {
            refuse(path, &format!("`{path}` must be at least 4MiB"), None);
        }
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
        Some("dnsrr") if ports(service).all(|port| port.is_host_mode) => {}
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
        for port in ports(service) {
            let clashes = |&&(other, other_port): &&(usize, &Port)| {
                port.shares_number_with(other_port)
                    && (other == index || !port.is_host_mode || !other_port.is_host_mode)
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
