//! Parses YAML into a tree with source spans.
//!
//! Scalars keep the text that was written. An alias shares its anchor's node instead of copying it, so a small file
//! cannot expand into a huge tree (the "billion laughs" attack).

use std::rc::Rc;

use granit_parser::{Event, Marker, Parser, ScalarStyle};
use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::source::{Code, Diagnostic, FileId, Span, is_unprintable};

const MAX_DEPTH: usize = 200;
/// The maximum number of entries that merge keys (`<<`) may copy in one file.
const MAX_MERGED: usize = 1_000_000;

/// The result of reading a part of a document.
pub type Read<T> = Result<T, Diagnostic>;
/// A shared pointer to a node. An anchor and its aliases point to the same one.
pub type Yaml = Rc<Node>;

/// A YAML value: null, a scalar, a list or a map.
///
/// Methods with a `what` parameter use it to name the node in their error.
pub struct Node {
    /// The location of a scalar, or of the start of a list or map.
    pub span: Span,
    /// The node's tag, without the leading `!`.
    pub tag: Option<String>,
    /// Whether this is a plain scalar: unquoted and not tagged as a string, so that it may be a number or a bool.
    pub is_plain: bool,
    /// For a map with several merge keys (`<<`), the second one. Some readers of YAML refuse that.
    pub repeated_merge_key: Option<Span>,
    depth: usize,
    value: Value,
}

enum Value {
    Null,
    Text(String),
    List(Vec<Yaml>),
    /// The entries, and an error if a key is invalid or repeated. It is reported only when the entries are asked for.
    Map(IndexMap<String, Entry>, Option<Box<Diagnostic>>),
}

/// One key of a map, with its value.
#[derive(Clone)]
pub struct Entry {
    /// The text of the key. It is empty if the key is null, a list or a map.
    pub key: String,
    /// The location of the key.
    pub span: Span,
    /// Whether the key is a [plain scalar](Node::is_plain).
    pub is_plain: bool,
    /// The value, which may be null.
    pub value: Yaml,
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::at(Code::Limit, span, format!("YAML is nested at most {MAX_DEPTH} deep"))
}

/// Creates an error for valid YAML that does not have the structure that its format requires.
pub fn malformed(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::at(Code::Malformed, span, message)
}

/// Whether `key` is likely to be a misspelling of `meant`: in another case, or one edit away, or two if it is long.
pub fn is_near_miss(key: &str, meant: &str) -> bool {
    let edits = 1 + meant.len() / 10;
    key != meant
        && key.len().abs_diff(meant.len()) <= edits
        && strsim::osa_distance(&key.to_lowercase(), &meant.to_lowercase()) <= edits
}

/// Creates an error for an unknown key, with a fix that replaces it by `meant`.
pub fn misspelt(key: &str, span: Span, meant: &str) -> Diagnostic {
    malformed(span, format!("there is no key `{key}`")).fix(format!("did you mean `{meant}`?"), meant)
}

impl Node {
    /// Whether the node is null: empty, `~` or `null`.
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether the node is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(..))
    }

    /// Returns the text of a scalar, or `None` for null, a list or a map.
    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// Returns the items of a list, or `None` for any other node.
    pub fn as_list(&self) -> Option<&[Yaml]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    /// Looks up a key in a map. Returns `None` if the key is missing or the node is not a map.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        if let Value::Map(entries, _) = &self.value { entries.get(key) } else { None }
    }

    /// Returns the value of a key, treating a null value as missing.
    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.entry(key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    fn is_not<T>(&self, what: &str, wanted: &str) -> Read<T> {
        Err(malformed(self.span, format!("{what} has to be {wanted}")))
    }

    /// Returns the text of a scalar, and fails for any other node.
    pub fn text(&self, what: &str) -> Read<&str> {
        self.as_text().map_or_else(|| self.is_not(what, "a single value"), Ok)
    }

    /// Returns the text under `key`, or `None` if it is missing or null. Fails if it is a list or a map.
    pub fn text_at(&self, key: &str) -> Read<Option<&str>> {
        self.get(key).map(|value| value.text(&format!("`{key}`"))).transpose()
    }

    /// Returns the entries of a map, treating null as an empty one. Fails for any other node, and if a key is invalid
    /// or repeated.
    pub fn entries(&self, what: &str) -> Read<Vec<&Entry>> {
        match &self.value {
            Value::Null => Ok(Vec::new()),
            Value::Map(_, Some(flaw)) => Err((**flaw).clone()),
            Value::Map(entries, None) => Ok(entries.values().collect()),
            _ => self.is_not(what, "a map"),
        }
    }

    /// Returns the entries of a map without validating its keys, and nothing for any other node. Format detection uses
    /// it, since that has to work on broken files.
    pub fn unchecked_entries(&self) -> impl Iterator<Item = &Entry> {
        let entries = if let Value::Map(entries, _) = &self.value { Some(entries.values()) } else { None };
        entries.into_iter().flatten()
    }

    /// Returns the keys of [`Self::unchecked_entries`].
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.unchecked_entries().map(|entry| entry.key.as_str())
    }

    /// Returns the [entries](Self::entries) of the map under `key`, or none if the key is missing.
    pub fn entries_at(&self, key: &str) -> Read<Vec<&Entry>> {
        self.get(key).map_or(Ok(Vec::new()), |value| value.entries(&format!("`{key}`")))
    }

    /// Like [`Self::entries_at`], but also accepts a list of maps, and concatenates their entries.
    pub fn named_at(&self, key: &str) -> Read<Vec<&Entry>> {
        let Some(items) = self.get(key).and_then(|value| value.as_list()) else { return self.entries_at(key) };
        let entries = items.iter().map(|item| item.entries(&format!("each item of `{key}`")));
        Ok(entries.collect::<Read<Vec<_>>>()?.concat())
    }

    /// Returns the items of the list under `key`. A single value counts as a list of one, and a missing key as an empty
    /// list.
    pub fn items_at(&self, key: &str) -> &[Yaml] {
        self.get(key).map_or(&[], |value| value.as_list().unwrap_or(std::slice::from_ref(value)))
    }

    /// Fails if the map lacks one of `keys` but has a near miss of it.
    ///
    /// Other unknown keys are accepted, since dialects add their own. Ignoring a typo, though, would drop something
    /// that a claim depends on.
    pub fn refuse_misspelt(&self, keys: &[&str]) -> Read<()> {
        for Entry { key, span, .. } in
            self.entries("").unwrap_or_default().into_iter().filter(|entry| !entry.key.starts_with("x-"))
        {
            if let Some(meant) = keys.iter().find(|meant| is_near_miss(key, meant) && self.entry(meant).is_none()) {
                return Err(misspelt(key, *span, meant));
            }
        }
        Ok(())
    }

    /// Calls `visit` on this node and on all that are under it. A node that is in `seen` is passed over, so an anchor is
    /// visited once however many aliases it has.
    pub fn walk(&self, seen: &mut HashSet<*const Node>, visit: &mut impl FnMut(&Node) -> Read<()>) -> Read<()> {
        if !seen.insert(self) {
            return Ok(());
        }
        visit(self)?;
        let values = self.unchecked_entries().map(|entry| &entry.value);
        values.chain(self.as_list().unwrap_or_default()).try_for_each(|child| child.walk(seen, visit))
    }

    /// Returns the texts of [`Self::items_at`], and fails if an item is not a scalar.
    pub fn texts_at(&self, key: &str) -> Read<Vec<&str>> {
        self.items_at(key).iter().map(|item| item.text(&format!("each item of `{key}`"))).collect()
    }
}

/// Returns a copy of a document with another value at a path, or with `None` without one. A key is a position where it
/// meets a list, and maps that are missing on the way are made.
pub fn edited(node: &Yaml, path: &[String], value: Option<Yaml>) -> Yaml {
    let with = |value| Rc::new(Node { tag: None, is_plain: false, value, ..**node });
    let Some((key, rest)) = path.split_first() else { return value.unwrap_or_else(|| with(Value::Null)) };
    if let Some(items) = node.as_list() {
        let item = |(position, item): (usize, &Yaml)| match key.parse() == Ok(position) {
            true => edited(item, rest, value.clone()),
            false => item.clone(),
        };
        return with(Value::List(items.iter().enumerate().map(item).collect()));
    }
    let mut entries: IndexMap<_, _> =
        node.unchecked_entries().map(|entry| (entry.key.clone(), entry.clone())).collect();
    let missing = || Entry { key: key.clone(), span: node.span, is_plain: true, value: with(Value::Null) };
    let entry = entries.entry(key.clone()).or_insert_with(missing);
    entry.value = edited(&entry.value, rest, value);
    with(Value::Map(entries, None))
}

/// A list or map that has not ended yet.
struct OpenCollection {
    is_map: bool,
    span: Span,
    anchor: usize,
    tag: Option<String>,
    items: Vec<Yaml>,
}

/// Parses the text of `file`, and returns the root node of each document in it.
pub fn parse(file: FileId, text: &str) -> Read<Vec<Yaml>> {
    let offset = |marker: &Marker| text.floor_char_boundary(marker.byte_offset().unwrap_or(marker.index()));
    let mut documents = Vec::new();
    let mut open = Vec::<OpenCollection>::new();
    let mut anchors = HashMap::new();
    let mut merged = 0;
    for event in Parser::new_from_str(text) {
        let (event, place) = event.map_err(|error| {
            let start = offset(error.marker());
            match (error.kind(), Span { file, start, end: start }) {
                (granit_parser::ErrorKind::RecursionLimitExceeded, span) => too_deep(span),
                (_, span) => Diagnostic::at(Code::Syntax, span, format!("this is not YAML: {}", error.info())),
            }
        })?;
        let span = Span { file, start: offset(&place.start), end: offset(&place.end).max(offset(&place.start)) };
        let suffix =
            |tag: &Option<std::borrow::Cow<granit_parser::Tag>>| tag.as_ref().map(|tag| tag.suffix().to_owned());
        // The start of a collection goes on the `open` stack. Any other event that matters completes a node.
        let (node, anchor) = match &event {
            Event::SequenceStart { anchor_id, tag, .. } | Event::MappingStart { anchor_id, tag, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(OpenCollection { is_map, span, anchor: *anchor_id, tag: suffix(tag), items: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(OpenCollection { is_map, span, anchor, tag, items }) = open.pop() else { continue };
                let depth = 1 + items.iter().map(|item| item.depth).max().unwrap_or(0);
                let span = items.first().map_or(span, |first| if span.range().is_empty() { first.span } else { span });
                let mut merge_keys = items.iter().step_by(2).filter(|key| is_map && key.as_text() == Some("<<"));
                let repeated_merge_key = merge_keys.nth(1).map(|key| key.span);
                let value = if is_map { map(&items, &mut merged)? } else { Value::List(items) };
                (Rc::new(Node { span, tag, is_plain: false, repeated_merge_key, depth, value }), anchor)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. }) && suffix(tag).is_none_or(|tag| tag != "str");
                let is_null = is_plain && matches!(&**value, "" | "~" | "null" | "Null" | "NULL");
                let value = if is_null { Value::Null } else { Value::Text(value.to_string()) };
                (
                    Rc::new(Node { span, tag: suffix(tag), is_plain, repeated_merge_key: None, depth: 0, value }),
                    *anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => (
                anchors
                    .get(anchor_id)
                    .cloned()
                    .ok_or_else(|| malformed(span, "this alias stands inside its own anchor"))?,
                0,
            ),
            _ => continue,
        };
        if node.depth.max(open.len()) > MAX_DEPTH {
            return Err(too_deep(span));
        }
        // The parser uses the id 0 for a node without an anchor.
        anchors.extend((anchor != 0).then(|| (anchor, node.clone())));
        open.last_mut().map_or(&mut documents, |open| &mut open.items).push(node);
    }
    Ok(documents)
}

/// Builds a map from alternating keys and values, and applies its merge keys (`<<`). The map's own keys take precedence
/// over merged ones, and an earlier merge over a later one. `merged` counts the entries copied so far.
fn map(items: &[Yaml], merged: &mut usize) -> Read<Value> {
    let mut entries = IndexMap::new();
    let mut flaw = None;
    let mut merges = Vec::new();
    for pair in items.chunks_exact(2) {
        let key = pair[0].as_text().unwrap_or_default().to_owned();
        let span = pair[0].span;
        let value = pair[1].clone();
        if key.contains(char::REPLACEMENT_CHARACTER) {
            flaw = Some(Box::new(Diagnostic::not_text(span)));
        } else if key.contains(is_unprintable) {
            flaw = Some(Box::new(malformed(span, "a name may not hold a line break or another control character")));
        } else if key == "<<" {
            merges.extend(pair[1].as_list().unwrap_or(&pair[1..]).iter().map(|source| (span, source)));
        } else if let Some(first) = entries.insert(key.clone(), Entry { key, span, is_plain: pair[0].is_plain, value })
        {
            let error = Diagnostic::at(Code::Duplicate, span, format!("the key `{}` stands twice", first.key));
            flaw = Some(Box::new(error.related(first.span, "first here")));
        }
    }
    for (span, source) in merges {
        let Value::Map(others, _) = &source.value else { return Err(malformed(span, "`<<` merges maps only")) };
        *merged += others.len();
        if *merged > MAX_MERGED {
            return Err(Diagnostic::at(Code::Limit, span, format!("merge keys copy at most {MAX_MERGED} entries")));
        }
        others.iter().for_each(|(key, entry)| _ = entries.entry(key.clone()).or_insert_with(|| entry.clone()));
    }
    Ok(Value::Map(entries, flaw))
}
