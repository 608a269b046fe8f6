//! Reads from a merged service what most claims ask about: its dependencies, restarts, health check and replicas.

use indexmap::IndexMap;

use super::environment::Value;
use super::images::ImageCheck;
use super::likeness::SOURCE_KEYS;
use super::ports::{self, Port};
use super::setting::{Setting, Shape};
use crate::formats::yaml::{Read, malformed};
use crate::source::Span;

/// The flags that a user can set under `x-downbeat`.
const FACTS: [&str; 3] = ["job", "healthcheck", "retries"];
/// Each can name a service as `service:name`.
const SHARED_NAMESPACES: [&str; 5] = ["network_mode", "ipc", "pid", "uts", "cgroup"];
const CONDITIONS: [(&str, Condition); 3] = [
    ("service_started", Condition::Started),
    ("service_healthy", Condition::Healthy),
    ("service_completed_successfully", Condition::Completed),
];
/// Compose takes Swarm's words for `restart`, and the engine's for a `restart_policy`.
const RESTARTS: [(&str, Restart); 6] = [
    ("no", Restart::No),
    ("none", Restart::No),
    ("on-failure", Restart::OnFailure),
    ("always", Restart::Always),
    ("unless-stopped", Restart::Always),
    ("any", Restart::Always),
];
pub const RESTART_CONDITION: &str = "deploy.restart_policy.condition";

/// The state of a dependency that a service waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Started,
    Healthy,
    Completed,
}

/// A dependency on the service called `name`.
#[derive(Clone)]
pub struct Dependency {
    pub name: Value,
    pub condition: Condition,
    pub is_required: bool,
    /// Whether `docker compose restart` on the dependency restarts this service too.
    pub is_restarted_along: bool,
    /// The key that creates the dependency, such as `depends_on` or `links`.
    pub key: &'static str,
}

/// When Docker restarts a container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restart {
    No,
    OnFailure,
    /// Whenever it stops, and also after a reboot.
    Always,
}

/// Whether a service has a health check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Checked,
    /// The files give it none, but its image may have one.
    Unstated,
    /// Neither the files nor its image give it one.
    Unchecked,
    /// The setting at this path turns it off.
    Disabled(&'static str),
}

/// One service of a merged project.
pub struct Service {
    pub name: String,
    pub span: Span,
    /// All its keys, for the rules that read more than the fields below.
    pub settings: Setting,
    pub profiles: Vec<Value>,
    pub restart: Restart,
    pub health: Health,
    pub replicas: u64,
    pub ports: Vec<Port>,
    /// The services that keys other than `depends_on` refer to, each with that key.
    pub references: Vec<(&'static str, Value)>,
}

/// Looks up `text` among the allowed values of `key`, and suggests the nearest if it is not one.
fn choice<T: Copy>(value: &Value, key: &str, text: &str, options: &[(&str, T)]) -> Read<T> {
    options.iter().find(|(name, _)| *name == text).map(|&(_, chosen)| chosen).ok_or_else(|| {
        let names = options.iter().map(|(name, _)| *name);
        let allowed = names.clone().collect::<Vec<_>>().join(", ");
        let error = malformed(value.span, format!("`{key}` has to be one of {allowed}, and is `{}`", value.written));
        error.suggest(&value.written, names)
    })
}

/// Reads a whole number, unless it is missing or needs a variable that is not set.
pub fn count_at(settings: &Setting, path: &str) -> Read<Option<u64>> {
    let count = |value: Value| {
        let count = value.text.trim_end_matches(".0").parse::<u32>().map(u64::from);
        count.map_err(|_| malformed(value.span, format!("`{path}` has to be a whole number, and not negative")))
    };
    settings.known_at(path).map(count).transpose()
}

/// Returns the path of the setting that decides on restarts. Any `restart_policy` replaces `restart`.
pub fn restart_path(settings: &Setting) -> &'static str {
    if settings.at("deploy.restart_policy").is_some() { RESTART_CONDITION } else { "restart" }
}

fn restart(settings: &Setting) -> Read<Restart> {
    let path = restart_path(settings);
    let Some(value) = settings.value_at(path)?.filter(|value| !value.text.is_empty()) else { return Ok(Restart::No) };
    choice(&value, path, value.text.split(':').next().unwrap_or_default(), &RESTARTS)
}

fn health(settings: &Setting, image_check: ImageCheck) -> Read<Health> {
    let test = settings.at("healthcheck.test");
    // As a string it is a shell command, whatever it says. An empty list leaves the image's check in place.
    let is_command = test.as_ref().is_some_and(|test| test.shape() == Shape::Scalar);
    let kind = test.filter(|_| !is_command).and_then(|test| test.items().first().cloned());
    let kind = kind.map(|kind| kind.value("a test")).transpose()?;
    Ok(match (settings.flag_at("x-downbeat.healthcheck")?, image_check) {
        _ if settings.flag_at("healthcheck.disable")? == Some(true) => Health::Disabled("healthcheck.disable"),
        _ if kind.as_ref().is_some_and(|kind| kind.text == "NONE") => Health::Disabled("healthcheck.test"),
        _ if is_command || kind.is_some() => Health::Checked,
        (Some(true), _) | (None, ImageCheck::Present) => Health::Checked,
        (Some(false), _) | (None, ImageCheck::Absent) => Health::Unchecked,
        (None, ImageCheck::Unknown) => Health::Unstated,
    })
}

fn references(settings: &Setting) -> Read<Vec<(&'static str, Value)>> {
    let mut references = Vec::new();
    for key in ["links", "volumes_from"].into_iter().chain(SHARED_NAMESPACES) {
        for item in settings.items_at(key) {
            let value = item.value(&format!("each item of `{key}`"))?;
            let name = match SHARED_NAMESPACES.contains(&key) {
                true => value.text.strip_prefix("service:"),
                false => value.text.split(':').next().filter(|_| !value.text.starts_with("container:")),
            };
            references.extend(name.map(|name| (key, Value { text: name.to_owned(), ..value.clone() })));
        }
    }
    Ok(references)
}

fn refuse_unknown_facts(settings: &Setting) -> Read<()> {
    let Some(facts) = settings.get("x-downbeat") else { return Ok(()) };
    let takes = format!("`x-downbeat` takes {}", FACTS.join(", "));
    if facts.shape() != Shape::Map {
        return Err(malformed(facts.span, takes));
    }
    for (key, fact) in facts.entries() {
        if !FACTS.contains(&key.as_str()) {
            return Err(malformed(fact.span, takes).suggest(&key, FACTS));
        }
        facts.flag_at(&key)?;
    }
    Ok(())
}

impl Service {
    pub fn new(name: &str, settings: &Setting, image_check: ImageCheck) -> Read<Self> {
        refuse_unknown_facts(settings)?;
        let profiles = settings.items_at("profiles");
        Ok(Service {
            name: name.to_owned(),
            span: settings.span,
            settings: settings.clone(),
            profiles: profiles.iter().map(|profile| profile.value("each item of `profiles`")).collect::<Read<_>>()?,
            restart: restart(settings)?,
            health: health(settings, image_check)?,
            replicas: count_at(settings, "scale")?.or(count_at(settings, "deploy.replicas")?).unwrap_or(1),
            ports: ports::read(settings)?,
            references: references(settings)?,
        })
    }

    /// Lists the explicit and implied dependencies. Where both name a service, `depends_on` sets the options, but one
    /// whose volumes or namespaces are shared is always required.
    pub fn dependencies(&self) -> Read<Vec<Dependency>> {
        let mut all = IndexMap::new();
        for (name, options) in self.settings.names_at("depends_on")? {
            if !matches!(options.shape(), Shape::Map | Shape::Null) {
                return Err(malformed(options.span, "a dependency has to be a map"));
            }
            let condition = options.value_at("condition")?;
            let condition = condition.map(|value| choice(&value, "condition", &value.text, &CONDITIONS)).transpose()?;
            let dependency = Dependency {
                name: name.clone(),
                condition: condition.unwrap_or(Condition::Started),
                is_required: options.flag_at("required")?.unwrap_or(true),
                is_restarted_along: options.flag_at("restart")?.unwrap_or(false),
                key: "depends_on",
            };
            all.insert(name.text, dependency);
        }
        for &(key, ref name) in &self.references {
            let implied = || Dependency {
                name: name.clone(),
                condition: Condition::Started,
                is_required: true,
                is_restarted_along: key != "volumes_from",
                key,
            };
            all.entry(name.text.clone()).or_insert_with(implied).is_required |= key != "links";
        }
        Ok(all.into_values().collect())
    }

    /// Returns the line of the setting at `path` or, if it is missing, of the nearest map that would hold it.
    pub fn line_of(&self, path: &str) -> Span {
        let outer = || path.rsplit_once('.').map_or(self.span, |(outer, _)| self.line_of(outer));
        self.settings.at(path).map_or_else(outer, |setting| setting.span)
    }

    pub fn has(&self, path: &str) -> bool {
        self.settings.at(path).is_some()
    }

    /// Whether some file says what it runs. `extends` does not, since what that names has been merged in.
    pub fn has_source(&self) -> bool {
        SOURCE_KEYS.iter().any(|key| *key != "extends" && self.has(key))
    }

    /// Whether Compose starts a container for it. One with a `provider` is managed elsewhere.
    pub fn has_container(&self) -> bool {
        self.replicas > 0 && !self.has("provider")
    }

    /// Whether Compose waits for its dependencies. It skips that by `deploy.replicas` alone, which takes the value of
    /// `scale` only where there is a `deploy`.
    pub fn waits(&self) -> bool {
        self.replicas > 0 || !self.has("deploy")
    }

    /// Returns a flag under `x-downbeat`, if it is set.
    pub fn fact(&self, name: &str) -> Option<bool> {
        self.settings.get("x-downbeat")?.known_at(name)?.flag()
    }

    /// Returns the `network_mode`, if there is one.
    pub fn network_mode(&self) -> Option<String> {
        self.settings.known_at("network_mode").map(|mode| mode.text).filter(|mode| !mode.is_empty())
    }
}
