//! The settings of one service that affect start-up order, merged across files by Compose's rules.

use indexmap::IndexMap;

use super::environment::{Environment, Value};
use super::likeness::SOURCE_KEYS;
use crate::formats::yaml::{Entry, Read, Yaml, malformed};
use crate::source::{Diagnostic, Span};

/// The flags that a user can set under `x-downbeat`.
const FACTS: [&str; 3] = ["job", "healthcheck", "retries"];
/// Each can name a service as `service:name`.
const SHARED_NAMESPACES: [&str; 5] = ["network_mode", "ipc", "pid", "uts", "cgroup"];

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
    /// Whether that is written or implied. Otherwise it is the default, and gives way to what an earlier file says.
    states_required: bool,
    /// The key that creates the dependency, such as `depends_on` or `links`.
    pub key: &'static str,
}

impl Dependency {
    fn on_start(name: Value, key: &'static str) -> Self {
        Dependency { name, condition: Condition::Started, is_required: true, states_required: true, key }
    }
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
#[derive(Clone, Copy)]
pub enum Health {
    Checked,
    /// The files do not say, but the image may have one.
    Unstated,
    Disabled(Span),
}

/// One service, as merged from the files read so far.
#[derive(Clone, Default)]
pub struct Service {
    pub span: Span,
    depends_on: IndexMap<String, Dependency>,
    /// The services that keys other than `depends_on` refer to, by key.
    implied: IndexMap<&'static str, Vec<Value>>,
    pub profiles: Vec<Value>,
    restart: Option<(Restart, Span)>,
    /// Where `deploy.restart_policy` is, and its condition.
    restart_policy: Option<Span>,
    restart_condition: Option<(Restart, Span)>,
    /// Whether the test is `NONE`.
    test: Option<(bool, Span)>,
    disable: Option<(bool, Span)>,
    has_healthcheck: bool,
    /// Whether some file says what the service runs.
    pub has_source: bool,
    /// Whether it is managed by a `provider` and does not run as a container.
    pub is_provided: bool,
    /// Whether `scale` is 0, and whether `deploy.replicas` is.
    is_scaled_to_zero: [Option<bool>; 2],
    facts: IndexMap<String, (bool, Span)>,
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

/// Returns whether a value is tagged to replace what earlier files have set.
pub(super) fn replaces(value: &Yaml) -> bool {
    matches!(value.tag.as_deref(), Some("reset" | "override"))
}

/// Returns whether an entry is tagged to remove what earlier files have set.
pub(super) fn is_reset(entry: &Entry) -> bool {
    entry.value.tag.as_deref() == Some("reset")
}

/// Returns the entry to merge for `key`, if any. With the tag `!reset` or `!override`, it first calls `clear` to drop
/// what earlier files set. `!reset` leaves nothing to merge.
fn part<'y>(owner: &'y Yaml, key: &str, clear: impl FnOnce()) -> Option<&'y Entry> {
    let entry = owner.entry(key)?;
    if replaces(&entry.value) {
        clear();
    }
    Some(entry).filter(|entry| !entry.value.is_null() && !is_reset(entry))
}

impl Service {
    /// Creates an empty service that is declared at `span`.
    pub fn at(span: Span) -> Self {
        Service { span, ..Service::default() }
    }

    /// Merges one file's definition into the service.
    pub fn merge(&mut self, written: &Yaml, environment: &Environment) -> Read<()> {
        written.entries("a service")?;
        // `extends` is no source by itself: the service that it names has been merged already.
        self.has_source |= SOURCE_KEYS.iter().any(|key| *key != "extends" && written.get(key).is_some());
        self.is_provided |= written.get("provider").is_some();
        if let Some(entry) = part(written, "depends_on", || self.depends_on.clear()) {
            self.merge_dependencies(&entry.value, environment)?;
        }
        for key in ["links", "volumes_from"].into_iter().chain(SHARED_NAMESPACES) {
            let is_list = !SHARED_NAMESPACES.contains(&key);
            if part(written, key, || _ = self.implied.shift_remove(key)).is_some() {
                let known = self.implied.entry(key).or_default();
                // Lists accumulate across files, while a single value replaces the earlier one.
                known.retain(|_| is_list);
                let service = |value: Value| {
                    let name = if is_list {
                        value.text.split(':').next().filter(|_| !value.text.starts_with("container:"))
                    } else {
                        value.text.strip_prefix("service:")
                    };
                    Some(Value { text: name?.to_owned(), ..value.clone() })
                };
                known.extend(environment.values_at(written, key)?.into_iter().filter_map(service));
            }
        }
        if part(written, "profiles", || self.profiles.clear()).is_some() {
            self.profiles.extend(environment.values_at(written, "profiles")?);
        }
        if let Some(entry) = part(written, "restart", || self.restart = None) {
            let value = environment.value(&entry.value, "`restart`")?;
            let policy = match value.text.split(':').next().unwrap_or_default() {
                "" | "false" => "no",
                policy => policy,
            };
            let options = [
                ("no", Restart::No),
                ("on-failure", Restart::OnFailure),
                ("always", Restart::Always),
                ("unless-stopped", Restart::Always),
            ];
            self.restart = Some((choice(&value, "restart", policy, &options)?, entry.span));
        }
        if let Some(entry) =
            part(written, "healthcheck", || (self.test, self.disable, self.has_healthcheck) = (None, None, false))
        {
            self.merge_healthcheck(&entry.value, environment)?;
        }
        let is_zero =
            |owner: &Yaml, key| Ok::<_, Diagnostic>(environment.value_at(owner, key)?.map(|count| count.text == "0"));
        if part(written, "scale", || self.is_scaled_to_zero[0] = None).is_some() {
            self.is_scaled_to_zero[0] = is_zero(written, "scale")?;
        }
        if let Some(deploy) = part(written, "deploy", || {
            (self.restart_policy, self.restart_condition, self.is_scaled_to_zero[1]) = (None, None, None)
        }) {
            if part(&deploy.value, "replicas", || self.is_scaled_to_zero[1] = None).is_some() {
                self.is_scaled_to_zero[1] = is_zero(&deploy.value, "replicas")?;
            }
            let clear = || (self.restart_policy, self.restart_condition) = (None, None);
            if let Some(policy) = part(&deploy.value, "restart_policy", clear) {
                self.merge_restart_policy(policy, environment)?;
            }
        }
        let Some(facts) = part(written, "x-downbeat", || self.facts.clear()) else { return Ok(()) };
        for Entry { key, span, .. } in facts.value.entries("`x-downbeat`")? {
            if !FACTS.contains(&key.as_str()) {
                return Err(malformed(*span, format!("`x-downbeat` takes {}", FACTS.join(", "))).suggest(key, FACTS));
            }
            self.facts.extend(environment.flag_at(&facts.value, key)?.map(|flag| (key.clone(), (flag, *span))));
        }
        Ok(())
    }

    /// Lays a service that has been read by itself over this one. Its tags have had their effect already.
    pub fn absorb(&mut self, later: Service) {
        for (name, mut dependency) in later.depends_on {
            if let Some(earlier) = self.depends_on.get(&name).filter(|_| !dependency.states_required) {
                dependency.is_required = earlier.is_required;
                dependency.states_required = earlier.states_required;
            }
            self.depends_on.insert(name, dependency);
        }
        for (key, names) in later.implied {
            let known = self.implied.entry(key).or_default();
            known.retain(|_| !SHARED_NAMESPACES.contains(&key));
            known.extend(names);
        }
        self.profiles.extend(later.profiles);
        self.restart = later.restart.or(self.restart);
        self.restart_policy = later.restart_policy.or(self.restart_policy);
        self.restart_condition = later.restart_condition.or(self.restart_condition);
        self.test = later.test.or(self.test);
        self.disable = later.disable.or(self.disable);
        self.has_healthcheck |= later.has_healthcheck;
        self.has_source |= later.has_source;
        self.is_provided |= later.is_provided;
        self.is_scaled_to_zero = [0, 1].map(|key| later.is_scaled_to_zero[key].or(self.is_scaled_to_zero[key]));
        self.facts.extend(later.facts);
    }

    /// Takes the defaults to be written, as they are in a file that Compose has read to its end.
    pub fn with_defaults_stated(mut self) -> Self {
        self.depends_on.values_mut().for_each(|dependency| dependency.states_required = true);
        self
    }

    fn merge_restart_policy(&mut self, policy: &Entry, environment: &Environment) -> Read<()> {
        self.restart_policy = Some(policy.span);
        let Some(condition) = part(&policy.value, "condition", || self.restart_condition = None) else { return Ok(()) };
        let value = environment.value(&condition.value, "`condition`")?;
        let options = [
            ("none", Restart::No),
            ("no", Restart::No),
            ("on-failure", Restart::OnFailure),
            ("any", Restart::Always),
            ("always", Restart::Always),
            ("unless-stopped", Restart::Always),
        ];
        self.restart_condition = Some((choice(&value, "condition", &value.text, &options)?, value.span));
        Ok(())
    }

    fn merge_dependencies(&mut self, written: &Yaml, environment: &Environment) -> Read<()> {
        if let Some(items) = written.as_list() {
            for item in items {
                let name = environment.value(item, "each item of `depends_on`")?;
                self.depends_on.insert(name.text.clone(), Dependency::on_start(name, "depends_on"));
            }
            return Ok(());
        }
        for Entry { key, span, value, .. } in written.entries("`depends_on`, unless it is a list,")? {
            if part(written, key, || _ = self.depends_on.shift_remove(key)).is_none() && value.tag.is_some() {
                continue;
            }
            value.entries("a dependency")?;
            let name = Value { text: key.clone(), written: key.clone(), span: *span };
            let dependency = self
                .depends_on
                .entry(key.clone())
                .or_insert_with(|| Dependency { states_required: false, ..Dependency::on_start(name, "depends_on") });
            if let Some(is_required) = environment.flag_at(value, "required")? {
                dependency.is_required = is_required;
                dependency.states_required = true;
            }
            if let Some(condition) = environment.value_at(value, "condition")? {
                let options = [
                    ("service_started", Condition::Started),
                    ("service_healthy", Condition::Healthy),
                    ("service_completed_successfully", Condition::Completed),
                ];
                (dependency.condition, dependency.name.span) =
                    (choice(&condition, "condition", &condition.text, &options)?, *span);
            }
        }
        Ok(())
    }

    fn merge_healthcheck(&mut self, written: &Yaml, environment: &Environment) -> Read<()> {
        self.has_healthcheck |= written.entries("`healthcheck`")?.iter().any(|entry| entry.key != "disable");
        if let Some(test) = part(written, "test", || self.test = None) {
            // As a string it is a shell command, whatever it says.
            let first = test
                .value
                .as_list()
                .and_then(<[Yaml]>::first)
                .map(|first| environment.value(first, "a test"))
                .transpose()?;
            self.test = Some((first.is_some_and(|first| first.text == "NONE"), test.span));
        }
        if let Some(disable) = part(written, "disable", || self.disable = None) {
            self.disable = environment.flag_at(written, "disable")?.map(|flag| (flag, disable.span));
        }
        Ok(())
    }

    /// Lists the explicit and implied dependencies. Where both name a service, `depends_on` sets the condition, but one
    /// whose volumes or namespaces are shared is always required.
    pub fn dependencies(&self) -> Vec<Dependency> {
        let mut all = self.depends_on.clone();
        for (&key, name) in self.implied.iter().flat_map(|(key, names)| names.iter().map(move |name| (key, name))) {
            let implied = Dependency::on_start(name.clone(), key);
            all.entry(name.text.clone()).or_insert(implied).is_required |= key != "links";
        }
        all.into_values().collect()
    }

    /// Returns the restart policy and where it is set. Any `deploy.restart_policy` replaces `restart`, and one with no
    /// condition restarts nothing.
    pub fn restart(&self) -> (Restart, Span) {
        let without_condition = self.restart_policy.map(|span| (Restart::No, span));
        self.restart_condition.or(without_condition).or(self.restart).unwrap_or((Restart::No, self.span))
    }

    /// Returns whether there is a health check. `disable` and `test` take precedence over `x-downbeat`.
    pub fn health(&self) -> Health {
        let fact = self.facts.get("healthcheck").copied();
        match [self.disable, self.test].into_iter().flatten().find(|&(is_off, _)| is_off) {
            Some((_, span)) => Health::Disabled(span),
            None if self.test.is_some() => Health::Checked,
            None => match fact {
                Some((false, span)) => Health::Disabled(span),
                _ if fact.is_some() || self.has_healthcheck => Health::Checked,
                _ => Health::Unstated,
            },
        }
    }

    /// Whether Compose starts no container for the service.
    pub fn is_scaled_to_zero(&self) -> bool {
        self.is_scaled_to_zero.contains(&Some(true))
    }

    /// Whether this flag is set under `x-downbeat`.
    pub fn is_marked(&self, fact: &str) -> bool {
        self.facts.get(fact).is_some_and(|&(flag, _)| flag)
    }
}
