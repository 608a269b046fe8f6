//! The settings of a Compose project as a tree, and the rules by which a later file's are merged into an earlier one's.
//!
//! A setting stays the YAML node that was written until something is merged into it, and is interpolated only when it
//! is read. So an anchor is never copied, and each value keeps its line and the variables of its own file.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::environment::{Environment, Unset, Value};
use crate::formats::yaml::{self, Read, Yaml, malformed};
use crate::source::Span;

/// The maps that are merged key by key, as are the values of [`NAMED_MAPS`]. No claim reads inside any other.
const MERGED_MAPS: [&str; 14] = [
    "build",
    "environment",
    "healthcheck",
    "x-downbeat",
    "deploy",
    "restart_policy",
    "update_config",
    "rollback_config",
    "placement",
    "resources",
    "limits",
    "reservations",
    "external",
    "ipam",
];
/// The maps whose keys are names of the user's. Those of a service may also be written as a list of names.
const NAMED_MAPS: [&str; 6] = ["depends_on", "networks", "models", "volumes", "secrets", "configs"];
/// The lists that a later file replaces. It adds to all others.
const REPLACED_LISTS: [&str; 3] = ["command", "entrypoint", "test"];
/// The settings in which a later file of a stack can put a zero.
const ZERO_COUNTS: [&str; 4] = ["replicas", "parallelism", "max_attempts", "retries"];
/// The key under which a name keeps the item of the list that it was written as. Keys with this prefix are extensions.
pub const WRITTEN_NAME: &str = "x-written-name";
/// No map that a claim reads lies deeper in a service than `deploy.resources.limits`.
const MAX_MERGE_DEPTH: usize = 3;

/// Where a setting was written.
pub struct Origin {
    pub environment: Rc<Environment>,
    /// The folder at which its relative paths start.
    pub folder: PathBuf,
    /// Whether its file is merged by the rules of `docker stack deploy`.
    pub is_stack: bool,
}

/// A value of a merged project.
#[derive(Clone)]
pub struct Setting {
    /// The place of its key, or of the value itself if it has none.
    pub span: Span,
    node: Node,
}

#[derive(Clone)]
enum Node {
    Written(Yaml, Rc<Origin>),
    /// A scalar that no file has: a default, or a part of an edit.
    Implied(Rc<str>),
    List(Rc<Vec<Setting>>),
    Map(Rc<IndexMap<String, Setting>>),
}

/// What kind of YAML a setting is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Null,
    Scalar,
    List,
    Map,
}

/// A change to one setting.
#[derive(Clone)]
pub enum Change {
    Set(String),
    Remove,
    /// Adds names to a list, or to a map of names.
    Add(Vec<String>),
    /// Replaces the item of a list that stands at this place.
    ReplaceItem(Span, String),
}

/// Returns whether a value is tagged to replace what earlier files have set.
pub fn replaces(value: &Yaml) -> bool {
    matches!(value.tag.as_deref(), Some("reset" | "override"))
}

/// Returns whether a value is tagged to remove what earlier files have set.
pub fn is_reset(value: &Yaml) -> bool {
    value.tag.as_deref() == Some("reset")
}

/// A place in the tree, as far as it decides how two values are merged.
#[derive(Clone, Copy, Default)]
struct Position<'k> {
    key: &'k str,
    is_name: bool,
    depth: usize,
}

impl Position<'_> {
    fn below(self, key: &str) -> Position<'_> {
        Position { key, is_name: self.is(&NAMED_MAPS), depth: self.depth + 1 }
    }

    fn is(self, keys: &[&str]) -> bool {
        !self.is_name && keys.contains(&self.key)
    }

    fn merges_by_key(self) -> bool {
        let is_read = self.depth == 0 || self.is_name || self.is(&MERGED_MAPS) || self.is(&NAMED_MAPS);
        is_read && self.depth <= MAX_MERGE_DEPTH
    }
}

impl Setting {
    pub fn written(span: Span, value: &Yaml, origin: &Rc<Origin>) -> Self {
        Setting { span, node: Node::Written(value.clone(), origin.clone()) }
    }

    pub fn map(span: Span, entries: impl IntoIterator<Item = (String, Setting)>) -> Self {
        Setting { span, node: Node::Map(Rc::new(entries.into_iter().collect())) }
    }

    fn implied(span: Span, text: &str) -> Self {
        Setting { span, node: Node::Implied(text.into()) }
    }

    pub fn shape(&self) -> Shape {
        match &self.node {
            Node::Written(value, _) if value.is_null() => Shape::Null,
            Node::Written(value, _) if value.is_map() => Shape::Map,
            Node::Written(value, _) if value.as_list().is_some() => Shape::List,
            Node::Written(..) | Node::Implied(_) => Shape::Scalar,
            Node::List(_) => Shape::List,
            Node::Map(_) => Shape::Map,
        }
    }

    /// Returns a scalar as it is written, unless it is quoted. Only such a one can be a number or a bool to YAML.
    fn plain_text(&self) -> Option<&str> {
        if let Node::Written(value, _) = &self.node { value.as_text().filter(|_| value.is_plain) } else { None }
    }

    pub fn is_number(&self) -> bool {
        let has_radix = |text: &str| {
            [("0x", 16), ("0o", 8)].iter().any(|&(prefix, radix)| {
                text.strip_prefix(prefix).is_some_and(|digits| u64::from_str_radix(digits, radix).is_ok())
            })
        };
        self.plain_text()
            .is_some_and(|text| has_radix(text) || (!text.contains(['n', 'N']) && text.parse::<f64>().is_ok()))
    }

    /// Whether this is a list or a map that no single file has.
    pub fn is_merged(&self) -> bool {
        matches!(self.node, Node::List(_) | Node::Map(_))
    }

    /// Whether this is a scalar of a file, and has no variable.
    pub fn is_literal(&self) -> bool {
        matches!(&self.node, Node::Written(value, _) if value.as_text().is_some_and(|text| !text.contains('$')))
    }

    pub fn is_bool(&self) -> bool {
        self.plain_text().is_some_and(|text| ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)))
    }

    /// Returns the value of a key, treating a null value as missing.
    pub fn get(&self, key: &str) -> Option<Setting> {
        let found = match &self.node {
            Node::Written(map, origin) => {
                let entry = map.entry(key).filter(|entry| !is_reset(&entry.value))?;
                Setting::written(entry.span, &entry.value, origin)
            }
            Node::Map(entries) => entries.get(key)?.clone(),
            Node::Implied(_) | Node::List(_) => return None,
        };
        (found.shape() != Shape::Null).then_some(found)
    }

    /// Follows a path of keys that are joined by dots.
    pub fn at(&self, path: &str) -> Option<Setting> {
        match path.split_once('.') {
            Some((key, rest)) => self.get(key)?.at(rest),
            None => self.get(path),
        }
    }

    /// Lists the entries of a map, also those that are null. Any other setting has none.
    pub fn entries(&self) -> Vec<(String, Setting)> {
        match &self.node {
            Node::Written(map, origin) => {
                let kept = map.unchecked_entries().filter(|entry| !is_reset(&entry.value));
                kept.map(|entry| (entry.key.clone(), Setting::written(entry.span, &entry.value, origin))).collect()
            }
            Node::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), value.clone())).collect(),
            Node::Implied(_) | Node::List(_) => Vec::new(),
        }
    }

    /// Lists the items of a list. A scalar or a map counts as a list of one.
    pub fn items(&self) -> Vec<Setting> {
        match (&self.node, self.shape()) {
            (_, Shape::Null) => Vec::new(),
            (Node::Written(list, origin), Shape::List) => {
                let kept = list.as_list().into_iter().flatten().filter(|item| !is_reset(item));
                kept.map(|item| Setting::written(item.span, item, origin)).collect()
            }
            (Node::List(items), _) => items.to_vec(),
            _ => vec![self.clone()],
        }
    }

    pub fn items_at(&self, path: &str) -> Vec<Setting> {
        self.at(path).map(|list| list.items()).unwrap_or_default()
    }

    /// Lists the names under `key`, each with its options, whether they are written as a map or as a list.
    pub fn names_at(&self, key: &str) -> Read<Vec<(Value, Setting)>> {
        let Some(named) = self.get(key) else { return Ok(Vec::new()) };
        let named = named.into_long_form(Position::default().below(key));
        if named.shape() != Shape::Map {
            named.items().iter().try_for_each(|item| item.value(&format!("each item of `{key}`")).map(drop))?;
            return Err(malformed(named.span, format!("`{key}` has to be a list or a map")));
        }
        let entry = |(text, options): (String, Setting)| {
            let written = options.value_at(WRITTEN_NAME)?.map_or_else(|| text.clone(), |name| name.written);
            Ok((Value { text, written, span: options.span }, options))
        };
        named.entries().into_iter().map(entry).collect()
    }

    /// Lists the variables of a service's `environment` whose values are known.
    pub fn variables(&self) -> Vec<(String, String)> {
        let Some(written) = self.get("environment") else { return Vec::new() };
        let pair = |(name, value): (String, Setting)| {
            let text = value.known()?.text;
            let value = text.strip_prefix(&name).and_then(|rest| rest.strip_prefix('=')).unwrap_or(&text).to_owned();
            Some((name, value))
        };
        let entries = written.into_long_form(Position::default().below("environment")).entries();
        entries.into_iter().filter_map(pair).collect()
    }

    /// Interpolates a scalar. `what` names it in the error if it is not one.
    pub fn value(&self, what: &str) -> Read<Value> {
        match &self.node {
            Node::Written(scalar, origin) => origin.environment.value(scalar, what),
            Node::Implied(text) => Ok(Value { text: text.to_string(), written: text.to_string(), span: self.span }),
            Node::List(_) | Node::Map(_) => Err(malformed(self.span, format!("{what} has to be a single value"))),
        }
    }

    pub fn value_at(&self, path: &str) -> Read<Option<Value>> {
        self.at(path).map(|scalar| scalar.value(&format!("`{path}`"))).transpose()
    }

    pub fn flag_at(&self, path: &str) -> Read<Option<bool>> {
        let flag = |value: Value| {
            value.flag().ok_or_else(|| malformed(value.span, format!("`{path}` has to be true or false")))
        };
        self.value_at(path)?.map(flag).transpose()
    }

    /// Interpolates a scalar, unless it needs a variable that is not set. Such a variable is likely to be set where the
    /// project is run, so nothing can be concluded from its being empty here.
    pub fn known(&self) -> Option<Value> {
        let is_known = match &self.node {
            Node::Written(scalar, origin) => origin.environment.unset_in(scalar.as_text()?).ok()?.is_empty(),
            _ => true,
        };
        self.value("").ok().filter(|_| is_known)
    }

    pub fn known_at(&self, path: &str) -> Option<Value> {
        self.at(path)?.known()
    }

    /// Returns the folder at which this setting starts, if it is a relative path.
    pub fn folder(&self) -> Option<&Path> {
        match &self.node {
            Node::Written(_, origin) => Some(&origin.folder),
            Node::Map(entries) => entries.values().find_map(Setting::folder),
            Node::Implied(_) | Node::List(_) => None,
        }
    }

    /// Adds the variables that this setting needs and that are not set. Fails if an interpolation cannot be read. The
    /// nodes in `seen` are passed over.
    pub fn find_unset(&self, seen: &mut HashSet<*const yaml::Node>, unset: &mut Vec<Unset>) -> Read<()> {
        match &self.node {
            Node::Written(value, origin) => value.walk(seen, &mut |node| {
                let found = origin.environment.unset_in(node.as_text().unwrap_or_default());
                found.map(|found| unset.extend(found)).map_err(|why| malformed(node.span, why))
            }),
            Node::Implied(_) => Ok(()),
            Node::List(items) => items.iter().try_for_each(|item| item.find_unset(seen, unset)),
            Node::Map(entries) => entries.values().try_for_each(|value| value.find_unset(seen, unset)),
        }
    }

    /// Rewrites a short form as the map that it stands for.
    fn into_long_form(self, position: Position) -> Setting {
        let span = self.span;
        let keyed = |entry: &dyn Fn(Setting) -> Option<(String, Setting)>| {
            // An item that gives no key is kept as it is, so that whoever reads it can say what is wrong.
            let entries: Option<Vec<_>> = self.items().into_iter().map(entry).collect();
            entries.map_or_else(|| self.clone(), |entries| Setting::map(span, entries))
        };
        // A name that is written with a variable is remembered, since only that form may be shown.
        let named = |item: Setting, defaults: &[(&str, &str)]| {
            let defaults = defaults.iter().map(|&(key, text)| (key.to_owned(), Setting::implied(item.span, text)));
            let entries = defaults.chain([(WRITTEN_NAME.to_owned(), item.clone())]);
            Some((item.value("").ok()?.text, Setting::map(item.span, entries)))
        };
        match (position.key, self.shape()) {
            _ if position.is_name || position.depth != 1 => self,
            ("depends_on", Shape::List) => {
                keyed(&|item| named(item, &[("condition", "service_started"), ("required", "true")]))
            }
            ("networks" | "models", Shape::List) => keyed(&|item| named(item, &[])),
            ("environment", Shape::List) => keyed(&|item| {
                Some((item.known().map_or(String::new(), |pair| pair.text.split('=').take(1).collect()), item))
            }),
            ("build", Shape::Scalar) => Setting::map(span, [("context".to_owned(), self)]),
            _ => self,
        }
    }

    /// Returns the entries for changing them. A setting that is no map becomes one.
    fn entries_mut(&mut self, position: Position) -> &mut IndexMap<String, Setting> {
        if !matches!(self.node, Node::Map(_)) {
            *self = Setting::map(self.span, self.clone().into_long_form(position).entries());
        }
        let Node::Map(entries) = &mut self.node else { unreachable!("it has just been made a map") };
        Rc::make_mut(entries)
    }

    /// Removes what the tags `!reset` and `!override` of a later file take away.
    pub fn apply_tags(&mut self, later: &Yaml) {
        self.apply_tags_at(later, Position::default());
    }

    fn apply_tags_at(&mut self, later: &Yaml, position: Position) {
        if !later.is_map() || !position.merges_by_key() || self.clone().into_long_form(position).shape() != Shape::Map {
            return;
        }
        let entries = self.entries_mut(position);
        for entry in later.unchecked_entries() {
            match entries.get_mut(&entry.key) {
                Some(_) if replaces(&entry.value) => _ = entries.shift_remove(&entry.key),
                Some(earlier) => earlier.apply_tags_at(&entry.value, position.below(&entry.key)),
                None => {}
            }
        }
    }

    /// Lays a later definition over this one, whatever its tags say.
    pub fn absorb(&mut self, later: Setting) {
        let span = self.span;
        match &self.node {
            Node::Map(entries) if entries.is_empty() && later.shape() != Shape::Null => *self = later,
            _ => self.absorb_at(later, Position::default()),
        }
        self.span = span;
    }

    /// A stack takes a zero or a `false` in a later file for a setting that was left out.
    fn is_unset_to_a_stack(&self) -> bool {
        matches!(&self.node, Node::Written(_, origin) if origin.is_stack)
            && self.known().is_some_and(|value| ["0", "false", ""].contains(&value.text.as_str()))
    }

    fn absorb_at(&mut self, later: Setting, position: Position) {
        if later.shape() == Shape::Null || (later.is_unset_to_a_stack() && !position.is(&ZERO_COUNTS)) {
            return;
        }
        // Two lists of names stay a list, which is the only form of `depends_on` that a stack may have.
        let are_lists = [self.shape(), later.shape()] == [Shape::List; 2];
        if are_lists && !position.is(&REPLACED_LISTS) {
            let mut items = self.items();
            let known: HashSet<Span> = items.iter().map(|item| item.span).collect();
            items.extend(later.items().into_iter().filter(|item| !known.contains(&item.span)));
            *self = Setting { span: later.span, node: Node::List(items.into()) };
            return;
        }
        let later = later.into_long_form(position);
        let are_maps = [self.clone().into_long_form(position).shape(), later.shape()] == [Shape::Map; 2];
        if !are_maps || !position.merges_by_key() {
            *self = later;
            return;
        }
        self.span = later.span;
        let entries = self.entries_mut(position);
        for (key, value) in later.entries() {
            match entries.get_mut(&key) {
                Some(earlier) => earlier.absorb_at(value, position.below(&key)),
                None => _ = entries.insert(key, value),
            }
        }
    }

    /// Writes out that each dependency of a service is required unless it says otherwise. Compose does so to a service
    /// from another file, whose default then overrides what an earlier file says.
    pub fn with_defaults_stated(mut self) -> Setting {
        let dependencies = self.get("depends_on").map(|map| map.entries()).unwrap_or_default();
        for (name, _) in dependencies.iter().filter(|(_, dependency)| dependency.get("required").is_none()) {
            self.edit(&["depends_on", name, "required"], &Change::Set("true".into()));
        }
        self
    }

    /// Changes the setting at the end of a path of keys.
    pub fn edit(&mut self, path: &[&str], change: &Change) {
        self.edit_at(path, change, Position::default());
    }

    fn edit_at(&mut self, path: &[&str], change: &Change, position: Position) {
        let span = self.span;
        let list = |items: Vec<Setting>| Setting { span, node: Node::List(items.into()) };
        match (path, change) {
            ([key], Change::Remove) => _ = self.entries_mut(position).shift_remove(*key),
            ([key, rest @ ..], _) => {
                let inner = self.entries_mut(position).entry((*key).to_owned()).or_insert_with(|| list(Vec::new()));
                inner.edit_at(rest, change, position.below(key));
            }
            ([], Change::Set(text)) => *self = Setting::implied(span, text),
            ([], Change::Add(names)) if self.shape() == Shape::Map => {
                self.entries_mut(position).extend(names.iter().map(|name| (name.clone(), Setting::map(span, []))));
            }
            ([], Change::Add(names)) => {
                *self = list(
                    self.items().into_iter().chain(names.iter().map(|name| Setting::implied(span, name))).collect(),
                );
            }
            ([], Change::ReplaceItem(place, text)) => {
                let replaced = |item: Setting| if item.span == *place { Setting::implied(*place, text) } else { item };
                *self = list(self.items().into_iter().map(replaced).collect());
            }
            ([], Change::Remove) => *self = Setting::map(span, []),
        }
    }
}
