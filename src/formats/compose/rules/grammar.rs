//! Reads `schema.yaml`, which says what each key of a Compose file may hold.

use std::sync::LazyLock;

use hashbrown::HashSet;
use indexmap::IndexMap;

use crate::formats::yaml::{self, Yaml};
use crate::source::FileId;

/// The format that a file is held against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Compose,
    /// It has the minor version, as in 3.8.
    Stack(u32),
}

/// Which formats have a key or a kind of value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Compose,
    Stack,
    /// Compose has it, and stacks from this minor version on.
    Since(u32),
}

impl Scope {
    pub fn includes(self, dialect: Dialect) -> bool {
        match (self, dialect) {
            (Scope::Since(first), Dialect::Stack(version)) => first <= version,
            (Scope::Compose, Dialect::Stack(_)) | (Scope::Stack, Dialect::Compose) => false,
            _ => true,
        }
    }
}

pub struct Key {
    pub scope: Scope,
    pub is_required: bool,
    pub value: Type,
}

/// What a value may be. It has a part for each shape that the value may have.
#[derive(Default)]
pub struct Type {
    /// The kinds of scalar, as the words of `schema.yaml`.
    pub scalars: Vec<(String, Scope)>,
    /// The type of a list's items, and whether they have to differ.
    pub items: Option<(Box<Type>, bool)>,
    pub keys: Option<IndexMap<String, Key>>,
}

/// The types of a whole file.
pub struct Grammar {
    /// All keys at the top but `services`.
    pub top: Type,
    pub service: Type,
    /// Every key that some map has.
    pub all_keys: HashSet<String>,
}

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    let documents = yaml::parse(FileId::default(), include_str!("schema.yaml")).expect("the schema is YAML");
    let mut all_keys = HashSet::new();
    let [top, service] =
        ["top", "service"].map(|part| parse(documents[0].get(part).expect("the schema has both"), &mut all_keys));
    Grammar { top, service, all_keys }
});

fn scoped(word: &str) -> (&str, Scope) {
    match word.split_once('@') {
        None => (word, Scope::Since(0)),
        Some((name, "compose")) => (name, Scope::Compose),
        Some((name, "stack")) => (name, Scope::Stack),
        Some((name, version)) => {
            (name, Scope::Since(version["3.".len()..].parse().expect("the schema's versions are 3.N")))
        }
    }
}

fn parse(written: &Yaml, all_keys: &mut HashSet<String>) -> Type {
    let mut parsed = Type::default();
    if let Some(words) = written.as_text() {
        parsed.scalars = words.split(' ').map(scoped).map(|(kind, scope)| (kind.to_owned(), scope)).collect();
    } else if let Some(item) = written.as_list().and_then(<[Yaml]>::first).or(written.get("set")) {
        parsed.items = Some((parse(item, all_keys).into(), written.is_map()));
    } else if written.get("or").is_some() {
        for Type { scalars, items, keys } in written.items_at("or").iter().map(|option| parse(option, all_keys)) {
            parsed.scalars.extend(scalars);
            parsed.items = parsed.items.or(items);
            parsed.keys = parsed.keys.or(keys);
        }
    } else {
        let key = |entry: &yaml::Entry| {
            let (name, scope) = scoped(&entry.key);
            let key = Key { scope, is_required: name.ends_with('!'), value: parse(&entry.value, all_keys) };
            all_keys.insert(name.trim_end_matches('!').to_owned());
            (name.trim_end_matches('!').to_owned(), key)
        };
        parsed.keys = Some(written.unchecked_entries().map(key).collect());
    }
    parsed
}
