//! Heuristics for whether a YAML file is meant for Compose. Other tools' files have `services` too, and a typo may hide
//! that key.

use std::path::Path;

use crate::formats::yaml::{Entry, Read, Yaml, is_near_miss, malformed, misspelt};

const TOP_KEYS: [&str; 9] =
    ["name", "version", "services", "include", "networks", "volumes", "secrets", "configs", "models"];
/// The keys that say what a service runs.
pub const SOURCE_KEYS: [&str; 4] = ["image", "build", "extends", "provider"];
/// An overlay's services may have nothing but keys such as these.
const OTHER_SERVICE_KEYS: [&str; 18] = [
    "depends_on",
    "links",
    "volumes_from",
    "network_mode",
    "healthcheck",
    "restart",
    "deploy",
    "profiles",
    "scale",
    "ports",
    "volumes",
    "networks",
    "environment",
    "env_file",
    "command",
    "entrypoint",
    "container_name",
    "x-downbeat",
];

/// How much a file resembles a Compose file.
pub enum Likeness {
    /// It is read as one.
    Like,
    /// It may be meant for Compose, and is not read for this reason.
    Doubtful(String),
    /// It is unrelated to Compose.
    Unlike,
}

fn has_name_part(path: &Path, part: &str) -> bool {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .split(['.', '-', '_'])
        .any(|word| word == part)
}

/// Whether `compose` is one of the words in the file's name.
pub fn is_named_compose(path: &Path) -> bool {
    has_name_part(path, "compose")
}

/// Whether Compose itself would pick the file up in its folder.
pub fn has_usual_name(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "compose" || stem == "docker-compose")
}

/// Whether a service says what it runs. An `image` that is a map does not count, since that is how Helm values write
/// it.
pub fn names_source(service: &Yaml) -> bool {
    let is_set = |key: &&str| service.get(key).is_some_and(|value| *key != "image" || !value.is_map());
    SOURCE_KEYS.iter().any(is_set)
}

fn is_service(value: &Yaml) -> bool {
    names_source(value) || value.keys().any(|key| OTHER_SERVICE_KEYS.contains(&key) || is_near_miss(key, "depends_on"))
}

fn is_unknown(entry: &Entry) -> bool {
    !entry.key.starts_with("x-") && !TOP_KEYS.contains(&entry.key.as_str())
}

/// Refuses a key at the top of a file that would take services out of the check: a misspelt one, or a service that has
/// lost its indentation. Compose refuses every unknown key.
pub fn refuse_stray_keys(entries: &[&Entry]) -> Read<()> {
    entries.iter().find_map(|entry| stray_key_error(entry)).map_or(Ok(()), Err)
}

fn stray_key_error(entry: &Entry) -> Option<crate::source::Diagnostic> {
    let Entry { key, span, value, .. } = entry;
    if !is_unknown(entry) {
        return None;
    }
    if let Some(meant) = TOP_KEYS.iter().find(|meant| is_near_miss(key, meant)) {
        return Some(misspelt(key, *span, meant));
    }
    let message = || format!("`{key}` looks like a service, but does not stand under `services`");
    (names_source(value) || value.entry("depends_on").is_some())
        .then(|| malformed(*span, message()).help("indent it, or start its name with `x-` if it is only an anchor"))
}

/// Classifies a file by its name and structure. `documents` is `None` if the text is not valid YAML.
pub fn likeness(path: &Path, text: &str, documents: Option<&[Yaml]>) -> Likeness {
    // Ansible's tasks for Compose are often named after it, and are a list.
    let is_list = documents.is_some_and(|documents| documents.iter().any(|document| document.as_list().is_some()));
    let by_structure = match documents {
        _ if has_usual_name(path) && !is_list => return Likeness::Like,
        Some(documents) => likeness_of_valid(path, documents),
        None => likeness_of_broken(path, text),
    };
    let top_values =
        || documents.into_iter().flatten().flat_map(|document| document.unchecked_entries()).map(|entry| &entry.value);
    let is_plain_service = |value: &Yaml| {
        names_source(value) && value.keys().all(|key| SOURCE_KEYS.contains(&key) || OTHER_SERVICE_KEYS.contains(&key))
    };
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
    // A slip of indentation or punctuation can destroy the structure, and leaves these words.
    let doubt = match by_structure {
        Likeness::Unlike if is_named_compose(path) => "its name is that of a Compose file",
        Likeness::Unlike if words.any(|word| word == "depends_on" || word == "depends-on") => "it has `depends_on`",
        Likeness::Unlike if top_values().any(holds_services) || top_values().any(is_plain_service) => "it has images",
        likeness => return likeness,
    };
    Likeness::Doubtful(format!("{doubt}, but it has no `services` that can be read"))
}

/// Whether the value is a list of services, or of services by name. Compose wants a map.
fn holds_services(value: &Yaml) -> bool {
    let is_named_service =
        |item: &Yaml| item.keys().count() == 1 && item.unchecked_entries().any(|entry| names_source(&entry.value));
    value.as_list().is_some_and(|items| items.iter().any(is_named_service))
}

fn likeness_of_valid(path: &Path, documents: &[Yaml]) -> Likeness {
    let entries: Vec<&Entry> = documents.iter().flat_map(|document| document.unchecked_entries()).collect();
    let is_named = is_named_compose(path) || has_name_part(path, "stack");
    let mut is_misspelt_overlay = false;
    let has_services = entries.iter().any(|Entry { key, value, .. }| {
        let services = || value.unchecked_entries().map(|service| &service.value);
        match key.as_str() {
            // Services that have all lost their indentation leave the key empty.
            "services" if value.is_null() => entries.iter().any(|entry| names_source(&entry.value)),
            "services" if value.as_list().is_some() => value.as_list().into_iter().flatten().any(names_source),
            "services" => services().any(|service| is_named_compose(path) || is_service(service)),
            // The pipelines of CI systems have `include` too, beside their jobs.
            "include" => includes_files(value) && (is_named || !entries.iter().any(|entry| is_unknown(entry))),
            _ if is_near_miss(key, "services") => {
                is_misspelt_overlay |= entries.len() == 1 && services().any(is_service);
                services().any(names_source)
            }
            _ => false,
        }
    });
    match entries.iter().find(|entry| is_unknown(entry) && stray_key_error(entry).is_none()) {
        _ if !has_services && is_misspelt_overlay => Likeness::Doubtful("its only key is nearly `services`".into()),
        _ if !has_services => Likeness::Unlike,
        Some(Entry { key, .. }) if !is_named => Likeness::Doubtful(format!(
            "it has services, but also the key `{key}`, which Compose refuses; name it to have it checked"
        )),
        _ => Likeness::Like,
    }
}

fn includes_files(list: &Yaml) -> bool {
    let is_include = |item: &Yaml| item.as_text().is_some() || item.get("path").is_some();
    list.as_list().is_some_and(|items| items.iter().any(is_include))
}

fn likeness_of_broken(path: &Path, text: &str) -> Likeness {
    let mut top_keys = text.lines().filter_map(|line| Some(line.split_once(':')?.0.trim_matches(['"', '\'', '{'])));
    let has_services = top_keys.any(|key| key == "services");
    let has_service_keys = ["image:", "build:", "depends_on:"].iter().any(|key| text.contains(key));
    let is_template = text.contains("{{") || text.contains("{%");
    match has_services {
        _ if is_named_compose(path) => Likeness::Like,
        true if has_name_part(path, "stack") || (has_service_keys && !is_template) => Likeness::Like,
        true => Likeness::Doubtful("it has `services`, but is not valid YAML".into()),
        false if has_service_keys && text.lines().any(|line| line.trim_end() == "services") => Likeness::Like,
        false => Likeness::Unlike,
    }
}
