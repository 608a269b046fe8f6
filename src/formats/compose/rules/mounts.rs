//! Finds the mounts that Docker refuses, and the names that a service uses and the file does not declare.

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::schema::is_plain_name;
use crate::formats::compose::environment::Value;
use crate::formats::compose::fault::{Advice, Fault};
use crate::formats::compose::project::Project;
use crate::formats::compose::service::Service;
use crate::formats::compose::setting::{Setting, Shape};
use crate::source::Span;

/// One item of `volumes`.
struct Mount {
    span: Span,
    /// The named volume that is mounted, if it is one.
    volume: Option<Value>,
    /// The path in the container, unless it needs a variable that is not set.
    target: Option<String>,
    has_too_many_colons: bool,
}

/// Splits a mount in the short syntax at its colons, but not at that of a drive of Windows.
fn fields(text: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut start = 0;
    for (colon, _) in text.match_indices(':') {
        if colon != start + 1 || !text[start..].starts_with(char::is_alphabetic) {
            fields.push(&text[start..colon]);
            start = colon + 1;
        }
    }
    fields.push(&text[start..]);
    fields
}

fn mount(item: &Setting) -> Option<Mount> {
    let span = item.span;
    if item.shape() == Shape::Map {
        let is_volume = item.known_at("type").is_some_and(|kind| kind.text == "volume");
        let volume = item.known_at("source").filter(|_| is_volume);
        return Some(Mount {
            span,
            volume,
            target: item.known_at("target").map(|it| it.text),
            has_too_many_colons: false,
        });
    }
    // The source can be known where the target is not.
    let is_known = item.known().is_some();
    let value = item.value("").ok()?;
    let parts = fields(&value.text);
    let is_literal = value.written.starts_with(&format!("{}:", parts[0])) && !parts[0].is_empty();
    let is_path = parts[0].starts_with(['.', '/', '~', '\\']) || parts[0].contains(':');
    let written = if is_literal { parts[0] } else { &value.written }.to_owned();
    let volume = (parts.len() > 1 && !is_path && (is_known || is_literal)).then(|| Value {
        text: parts[0].into(),
        written,
        span,
    });
    let target = is_known.then(|| parts[parts.len().min(2) - 1].to_owned());
    Some(Mount { span, volume, target, has_too_many_colons: is_known && parts.len() > 3 })
}

/// Lists a service's mounts. A later one replaces an earlier one at the same target.
fn mounts(service: &Service) -> Vec<Mount> {
    let items = service.settings.items_at("volumes");
    let keyed = items.iter().filter_map(mount).map(|mount| (mount.target.clone().ok_or(mount.span), mount));
    IndexMap::<_, _>::from_iter(keyed).into_values().collect()
}

pub fn faults(project: &Project) -> Vec<Fault> {
    let mut found = undeclared(project);
    for (index, service) in project.services.iter().enumerate() {
        let tmpfs = service.settings.items_at("tmpfs").into_iter().filter_map(|item| item.known());
        let tmpfs = HashSet::<String>::from_iter(tmpfs.map(|item| item.text.split(':').take(1).collect()));
        for Mount { span, target, has_too_many_colons, .. } in mounts(service) {
            let reason = match target {
                _ if has_too_many_colons => "this mount has too many colons; options are joined by commas",
                Some(path) if tmpfs.contains(&path) => "the target of this mount is already mounted as `tmpfs`",
                Some(path) if service.has_container() && !path.starts_with(['/', '\\']) && !path.contains(':') => {
                    "the target of this mount must be an absolute path"
                }
                _ => continue,
            };
            found.push(Fault::refusal(index, span, reason));
        }
    }
    let sources = [
        ("secrets", &["external", "file", "environment"][..]),
        ("configs", &["external", "file", "environment", "content"]),
    ];
    for (section, keys) in sources {
        let declared = project.source.definitions.top.get(section).map(|all| all.entries()).unwrap_or_default();
        let empty = declared.into_iter().filter(|(_, it)| {
            it.shape() == Shape::Map && keys.iter().chain(&["driver"]).all(|key| it.get(key).is_none())
        });
        found.extend(empty.map(|(name, it)| {
            Fault::refusal_of_file(it.span, format!("`{section}.{name}` needs one of `{}`", keys.join("`, `")))
        }));
    }
    found
}

/// Lists the names that a service uses from one top-level section.
fn used_names(service: &Service, section: &str) -> Vec<Value> {
    match section {
        "volumes" => mounts(service).into_iter().filter_map(|mount| mount.volume).collect(),
        "secrets" | "configs" => service
            .settings
            .items_at(section)
            .iter()
            .filter_map(|item| item.known().or_else(|| item.known_at("source")))
            .collect(),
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
                found.push(match section == "volumes" && !is_plain_name(&name.text) {
                    true => Fault::refusal(index, name.span, reason + "; a relative path starts with `./`"),
                    false => Fault::refusal(index, name.span, reason).advising(Advice::declare(section, &name.text)),
                });
            }
        }
    }
    found
}
