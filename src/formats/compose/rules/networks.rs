//! Finds the services that have to talk and share no network, and tells on which networks a service is.

use hashbrown::HashSet;
use indexmap::IndexMap;

use crate::formats::compose::environment::Value;
use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::programs::command_line;
use crate::formats::compose::project::Project;
use crate::formats::compose::service::Service;
use crate::formats::compose::setting::Setting;
use crate::source::Span;

/// A variable whose name ends like this holds the name of a host.
const HOST_SUFFIXES: [&str; 5] = ["HOST", "HOSTNAME", "SERVER", "ADDR", "ADDRESS"];
/// `network_mode: service:` is followed through at most this many services.
const MAX_SHARING_DEPTH: usize = 10;

/// Lists the networks that a service is attached to, each with its options. One with a `network_mode` has none.
pub fn attachments(service: &Service) -> Vec<(Value, Setting)> {
    let listed = service.settings.names_at("networks").unwrap_or_default();
    if !listed.is_empty() || service.network_mode().is_some() {
        return listed;
    }
    let default = Value { text: "default".into(), written: "default".into(), span: service.span };
    vec![(default, Setting::map(service.span, []))]
}

/// Returns the top-level declaration of a network, if it has any options.
pub fn declaration(project: &Project, network: &str) -> Option<Setting> {
    project.source.definitions.top.get("networks")?.get(network)
}

/// Returns the name by which the engine knows a network. Two keys of a file can stand for the same one.
pub fn engine_name(project: &Project, network: &str) -> String {
    let Some(declared) = declaration(project, network) else { return format!("_{network}") };
    match declared.known_at("name").or(declared.known_at("external.name")) {
        Some(name) => name.text,
        None if declared.get("external").is_some() => network.to_owned(),
        None => format!("_{network}"),
    }
}

/// Returns the service whose network namespace this one runs in.
fn namespace_owner(project: &Project, service: usize) -> usize {
    let shared = |&sharer: &usize| {
        let (_, name) = project.services[sharer].references.iter().find(|(key, _)| *key == "network_mode")?;
        project.index_of(&name.text)
    };
    std::iter::successors(Some(service), shared).take(MAX_SHARING_DEPTH).last().unwrap_or(service)
}

/// Lists the words of a text that stand as the host of a URL, or before a port.
fn hosts_in(text: &str) -> impl Iterator<Item = &str> {
    let is_in_host = |next: char| next.is_ascii_alphanumeric() || "-_.".contains(next);
    let words = text.split(move |next| !is_in_host(next)).filter(|word| !word.is_empty());
    words.filter(move |word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let before = &text[..start];
        let after = &text[start + word.len()..];
        // What stands before an `@` is a user's name.
        let is_user = after.split(['/', ' ', ',']).next().is_some_and(|rest| rest.contains('@'));
        let has_port =
            after.strip_prefix(':').is_some_and(|port| port.starts_with(|first: char| first.is_ascii_digit()));
        let opens_value = before.is_empty() || before.ends_with([' ', ',', '=']);
        !is_user
            && (before.ends_with("://")
                || (before.ends_with('@') && before.contains("://"))
                || (has_port && opens_value))
    })
}

/// Finds the services that this one names as hosts, each with the line that does so.
fn peers(project: &Project, service: &Service) -> IndexMap<usize, Span> {
    let mut peers = IndexMap::new();
    let mut add = |host: &str, span: Span| peers.extend(project.index_of(host).map(|peer| (peer, span)));
    hosts_in(&command_line(service)).for_each(|host| add(host, service.line_of("command")));
    for (name, value) in service.settings.variables() {
        let is_host = HOST_SUFFIXES.iter().any(|suffix| name.to_uppercase().ends_with(suffix));
        hosts_in(&value)
            .chain(is_host.then_some(value.as_str()))
            .for_each(|host| add(host, service.line_of("environment")));
    }
    let links = service.references.iter().filter(|(key, _)| *key == "links");
    links.for_each(|(_, name)| add(&name.text, name.span));
    peers
}

pub fn faults(project: &Project) -> Vec<Fault> {
    let services = &project.services;
    let networks = |service: usize| attachments(&services[namespace_owner(project, service)]);
    let engine_names = |service| {
        HashSet::<String>::from_iter(networks(service).iter().map(|(name, _)| engine_name(project, &name.text)))
    };
    let attached = Vec::from_iter((0..services.len()).map(engine_names));
    if attached.iter().all(|names| *names == attached[0]) {
        return Vec::new();
    }
    let mut found = Vec::new();
    // A name may also be given by `extra_hosts`, or by the resolver of the host or of another container.
    let asks_docker = |service: &Service| {
        !service.has("extra_hosts") && service.network_mode().is_none_or(|mode| !mode.starts_with("container:"))
    };
    for (client, service) in services.iter().enumerate().filter(|(_, it)| it.has_container() && asks_docker(it)) {
        for (peer, span) in peers(project, service) {
            let is_reachable = namespace_owner(project, client) == namespace_owner(project, peer)
                || !attached[client].is_disjoint(&attached[peer]);
            if is_reachable || !services[peer].has_container() {
                continue;
            }
            let advice = networks(peer).first().filter(|_| service.network_mode().is_none()).map(|(network, _)| {
                // A service that lists no network is on the default one, and has to stay on it.
                let default = (!service.has("networks")).then_some(("default", "default"));
                Advice::add(
                    "networks",
                    &Vec::from_iter(default.into_iter().chain([(&*network.text, &*network.written)])),
                )
            });
            let span = service.settings.get("networks").map_or(span, |networks| networks.span);
            let fault = Fault::new(Claim::CanConnect, Level::Warning, client, span, "cannot resolve the host");
            found.push(fault.naming(peer, ", for lack of a common network").advising(advice));
        }
    }
    found
}
