//! Holds a project against the schema of Compose or of a stack: which keys there are, and what each may hold.

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::grammar::{Dialect, GRAMMAR, Key, Scope, Type};
use crate::budget::{Budget, Stop};
use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::profiles::DEFAULT_SELECTION;
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::{bytes, is_duration};
use crate::formats::compose::setting::{Setting, Shape, WRITTEN_NAME};
use crate::formats::yaml::is_near_miss;
use crate::source::Span;

const ANY_KEY: &str = "*";
const EXTENSIONS: &str = "x-";
/// The lists from which Compose drops what is repeated, before it applies the schema.
const DEDUPLICATED_LISTS: [&str; 6] =
    ["environment", "labels", "annotations", "sysctls", "args", "additional_contexts"];

/// Whether a name is one that a service, a volume, a secret or a config may have.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|next| next.is_ascii_alphanumeric() || "._-".contains(next))
}

/// Whether only Compose has this key of a service.
pub fn is_compose_key(key: &str) -> bool {
    GRAMMAR.service.keys.iter().filter_map(|keys| keys.get(key)).any(|key| key.scope == Scope::Compose)
}

/// A walk over the settings of one service, or of the top of the file.
struct Validator {
    dialect: Dialect,
    service: Option<usize>,
    /// The keys that lead to the setting at hand. An item of a list has `None`.
    path: Vec<Option<String>>,
    found: Vec<Fault>,
}

impl Validator {
    /// Returns the path as a message shows it.
    fn subject(&self) -> String {
        let keys = Vec::from_iter(self.path.iter().flatten().map(String::as_str)).join(".");
        if self.path.last() == Some(&None) { format!("each item of `{keys}`") } else { format!("`{keys}`") }
    }

    /// Makes advice on the setting at hand, unless it lies in a list, where no edit can reach it.
    fn advice(&self, make: impl FnOnce(&[&str]) -> Advice) -> Option<Advice> {
        let advice = make(&self.path.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()?);
        Some(if self.service.is_some() { advice } else { advice.at_top() })
    }

    fn refuse(&mut self, level: Level, span: Span, reason: String, advice: Option<Advice>) {
        self.found.push(Fault {
            level,
            service: self.service,
            ..Fault::refusal_of_file(span, reason).advising(advice)
        });
    }

    fn kinds<'t>(&self, wanted: &'t Type) -> impl Iterator<Item = &'t str> + use<'t> {
        let dialect = self.dialect;
        wanted.scalars.iter().filter(move |(_, scope)| scope.includes(dialect)).map(|(kind, _)| kind.as_str())
    }

    /// Compose converts any string to the number or flag that it spells, and a stack only one that has a variable.
    fn is_of_kind(&self, scalar: &Setting, kind: &str) -> bool {
        let is_text = scalar.shape() == Shape::Scalar && !scalar.is_number() && !scalar.is_bool();
        let spells = |test: &dyn Fn(&str) -> bool| is_text && scalar.known().is_none_or(|value| test(&value.text));
        let is_converted = || self.dialect == Dialect::Compose || !scalar.is_literal();
        match kind {
            "empty" => scalar.shape() == Shape::Null,
            "text" => is_text,
            "number" | "integer" => {
                scalar.is_number() || (spells(&|text| text.parse::<f64>().is_ok()) && is_converted())
            }
            "flag" => {
                scalar.is_bool() || (is_text && scalar.known().is_none_or(|it| it.flag().is_some()) && is_converted())
            }
            "duration" => spells(&is_duration),
            "size" => spells(&|text| bytes(text).is_some()),
            word => spells(&|text| word.strip_prefix('=') == Some(text)),
        }
    }

    fn has_keys(&self, keys: &IndexMap<String, Key>) -> bool {
        keys.values().any(|key| key.scope.includes(self.dialect))
    }

    fn refuse_type(&mut self, setting: &Setting, wanted: &Type) {
        let scalars = self.kinds(wanted).filter(|kind| *kind != "empty").map(|kind| match kind {
            "text" => "a string",
            "number" => "a number",
            "integer" => "an integer",
            "flag" => "true or false",
            "duration" => "a duration with a unit, such as `30s`",
            "size" => "a size in a string, such as `512M`",
            word => word.trim_start_matches('='),
        });
        let has_map = wanted.keys.as_ref().is_some_and(|keys| self.has_keys(keys));
        let options =
            Vec::from_iter(scalars.chain(wanted.items.as_ref().map(|_| "a list")).chain(has_map.then_some("a map")));
        let advice = match setting.known() {
            Some(value) if setting.is_number() || setting.is_bool() => {
                self.advice(|path| Advice::set_at(path, &value.text).worded("put it in quotes"))
            }
            Some(value) => self.advice(|path| Advice::set_at(path, &value.text).worded("write it with no quotes")),
            None if setting.shape() == Shape::Null => self.advice(Advice::remove_at),
            None => None,
        };
        self.refuse(Level::Error, setting.span, format!("{} must be {}", self.subject(), options.join(" or ")), advice);
    }

    fn value(&mut self, setting: &Setting, wanted: &Type) {
        match (setting.shape(), &wanted.items, &wanted.keys) {
            _ if self.kinds(wanted).any(|kind| kind == "any") => {}
            (Shape::List, Some((item_type, are_distinct)), _) => self.list(setting, item_type, *are_distinct),
            (Shape::Map, _, Some(keys)) if self.has_keys(keys) => self.map(setting, keys),
            (Shape::Scalar | Shape::Null, ..) if self.kinds(wanted).any(|kind| self.is_of_kind(setting, kind)) => {}
            _ => self.refuse_type(setting, wanted),
        }
    }

    fn list(&mut self, list: &Setting, item_type: &Type, are_distinct: bool) {
        let key = self.path.last().and_then(Option::as_deref).unwrap_or_default();
        let is_deduplicated =
            list.is_merged() || (self.dialect == Dialect::Compose && DEDUPLICATED_LISTS.contains(&key));
        let mut seen = HashSet::new();
        self.path.push(None);
        for item in list.items() {
            self.value(&item, item_type);
            let is_repeated = are_distinct && !is_deduplicated && item.known().is_some_and(|it| !seen.insert(it.text));
            if is_repeated {
                self.refuse(Level::Error, item.span, format!("{} must be unique", self.subject()), None);
            }
        }
        self.path.pop();
    }

    /// A key is a sure mistake if it is a slip, or belongs elsewhere. Any other may be one of a later Compose.
    fn refuse_key(&mut self, name: &str, span: Span, keys: &IndexMap<String, Key>, scope: Option<Scope>) {
        let refusal = format!("additional property {} is not allowed", self.subject());
        let (level, reason, advice) = match (scope, keys.keys().find(|meant| is_near_miss(name, meant))) {
            (Some(Scope::Since(version)), _) => {
                let advice = Advice::set("version", &format!("3.{version}")).at_top();
                let words = format!("set `version: \"3.{version}\"` in each file");
                (Level::Error, format!("{} needs version 3.{version}", self.subject()), Some(advice.worded(&words)))
            }
            (Some(Scope::Compose), _) => {
                (Level::Error, format!("a stack has no {}", self.subject()), self.advice(Advice::remove_at))
            }
            (_, Some(meant)) => (Level::Error, format!("{refusal}; did you mean `{meant}`?"), None),
            _ if GRAMMAR.all_keys.contains(name) || self.dialect != Dialect::Compose => {
                (Level::Error, format!("{refusal} here"), None)
            }
            _ => (Level::Warning, format!("{refusal}, unless a later Compose has it"), None),
        };
        self.refuse(level, span, reason, advice);
    }

    fn map(&mut self, map: &Setting, keys: &IndexMap<String, Key>) {
        let dialect = self.dialect;
        let any_key = keys.get(ANY_KEY).filter(|key| key.scope.includes(dialect));
        let entries = map.entries();
        for (name, _) in keys.iter().filter(|(_, key)| key.is_required && key.scope.includes(dialect)) {
            if entries.iter().all(|(written, _)| written != name) {
                self.refuse(Level::Error, map.span, format!("{} needs a `{name}`", self.subject()), None);
            }
        }
        for (name, value) in entries {
            let is_extension = name.starts_with(EXTENSIONS);
            if name == WRITTEN_NAME || (is_extension && dialect == Dialect::Compose) {
                continue;
            }
            let key = keys.get(if is_extension { EXTENSIONS } else { &name });
            self.path.push(Some(name.clone()));
            match key.filter(|key| key.scope.includes(dialect)).or(any_key) {
                Some(key) => self.value(&value, &key.value),
                None => self.refuse_key(&name, value.span, keys, key.map(|key| key.scope)),
            }
            self.path.pop();
        }
    }
}

/// Finds the names that the schema does not allow. Those of networks are free.
fn odd_names(project: &Project) -> impl Iterator<Item = Fault> {
    let rule = "a name may have only letters, digits, `.`, `_` and `-`";
    let services = project.services.iter().enumerate().filter(|(_, service)| !is_plain_name(&service.name));
    let sections =
        ["volumes", "secrets", "configs"].into_iter().filter_map(|section| project.source.definitions.top.get(section));
    let declared = sections.flat_map(|section| section.entries()).filter(|(name, _)| !is_plain_name(name));
    let of_services = services.map(move |(index, service)| Fault::refusal(index, service.span, rule));
    of_services.chain(declared.map(move |(_, declared)| Fault::refusal_of_file(declared.span, rule)))
}

/// The schema is applied before the profiles, so these faults count under every selection.
pub fn faults(project: &Project, dialect: Dialect, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let mut validator = Validator { dialect, service: None, path: Vec::new(), found: odd_names(project).collect() };
    validator.value(&project.source.definitions.top, &GRAMMAR.top);
    for (index, service) in project.services.iter().enumerate() {
        budget.poll()?;
        validator.service = Some(index);
        validator.value(&service.settings, &GRAMMAR.service);
        if !service.has_source() {
            let predicate =
                "will be refused for lack of `image` or `build`; if this is an overlay, name its base first, with `-f`";
            validator.found.push(Fault::new(Claim::ComesUp, Level::Warning, index, service.span, predicate));
        }
    }
    Ok(validator.found.into_iter().map(|fault| fault.under(DEFAULT_SELECTION)).collect())
}
