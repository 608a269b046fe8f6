//! Implements Compose's variable interpolation and `.env` files. The values may be secrets, so no message quotes a
//! value or a line of such a file.

use std::collections::BTreeMap;
use std::path::Path;

use crate::formats::yaml::{Read, Yaml, malformed};
use crate::source::{Code, Diagnostic, Span};

const MAX_NESTING: usize = 50;
/// The maximum length of an expanded value. Values that refer to each other can double in length on each line.
const MAX_BYTES: usize = 1 << 20;

/// The variables in scope, by name.
#[derive(Clone)]
pub struct Environment(pub BTreeMap<String, String>);

/// A scalar after interpolation.
#[derive(Clone)]
pub struct Value {
    pub text: String,
    /// The text before interpolation, which is what messages may quote.
    pub written: String,
    pub span: Span,
}

impl Value {
    /// Returns a part of the text for a message or, if that could show a variable's value, all that was written.
    pub fn shown<'v>(&'v self, part: &'v str) -> &'v str {
        if self.text == self.written { part } else { &self.written }
    }

    /// Parses the text as a bool, in any of YAML's spellings.
    pub fn flag(&self) -> Option<bool> {
        match self.text.to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Some(true),
            "false" | "no" | "n" | "off" => Some(false),
            _ => None,
        }
    }
}

/// A variable that a text uses with no default, and that is not set.
pub struct Unset {
    pub name: String,
    /// Whether it is written as `${NAME:?}`, so that Docker refuses the file.
    pub is_required: bool,
}

fn is_in_name(next: char) -> bool {
    next == '_' || next.is_ascii_alphanumeric()
}

/// Decodes the escapes of a value in double quotes. A dollar sign stays escaped, in the form that interpolation reads.
fn unescaped(raw: &str) -> String {
    let mut text = String::new();
    let mut characters = raw.chars();
    while let Some(next) = characters.next() {
        match (next == '\\').then(|| characters.next()).flatten() {
            None => text.push(next),
            Some('$') => text += "$$",
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('t') => text.push('\t'),
            Some(itself @ ('"' | '\\')) => text.push(itself),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}

impl Environment {
    /// Returns a variable's value, unless that is empty.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Interpolates a scalar. `what` names it in the error if it is not one.
    pub fn value(&self, scalar: &Yaml, what: &str) -> Read<Value> {
        let written = scalar.text(what)?.to_owned();
        let mut unset = Vec::new();
        let text = self.expand(&written, 0, &mut unset).map_err(|why| malformed(scalar.span, why))?;
        match unset.into_iter().find(|variable| variable.is_required) {
            Some(Unset { name, .. }) => {
                Err(malformed(scalar.span, format!("the variable `{name}` is required, and has no value")))
            }
            None => Ok(Value { text, written, span: scalar.span }),
        }
    }

    /// Lists the variables that the text needs and that are not set. Fails if its interpolation cannot be read.
    pub fn unset_in(&self, text: &str) -> Result<Vec<Unset>, String> {
        let mut unset = Vec::new();
        if text.contains('$') {
            self.expand(text, 0, &mut unset)?;
        }
        Ok(unset)
    }

    /// Interpolates the scalar under `key`, if there is one.
    pub fn value_at(&self, map: &Yaml, key: &str) -> Read<Option<Value>> {
        map.get(key).map(|scalar| self.value(scalar, &format!("`{key}`"))).transpose()
    }

    /// Interpolates each item of the list under `key`.
    pub fn values_at(&self, map: &Yaml, key: &str) -> Read<Vec<Value>> {
        map.items_at(key).iter().map(|item| self.value(item, &format!("each item of `{key}`"))).collect()
    }

    /// Replaces `$NAME`, `${...}` and `$$` in a text. A variable that is not set is empty, and is added to `unset`.
    fn expand(&self, mut text: &str, depth: usize, unset: &mut Vec<Unset>) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            expanded += before;
            let name_end = after.find(|next| !is_in_name(next)).unwrap_or(after.len());
            text = match after.chars().next() {
                Some('{') => {
                    let mut open = 0;
                    let is_end = |next: char| {
                        open += i32::from(next == '{') - i32::from(next == '}');
                        open == 0
                    };
                    let end = after.find(is_end).ok_or("this `${` is never closed")?;
                    expanded += &self.braced(&after[1..end], depth, unset)?;
                    &after[end + 1..]
                }
                Some(first) if is_in_name(first) && !first.is_ascii_digit() => {
                    expanded += &self.braced(&after[..name_end], depth, unset)?;
                    &after[name_end..]
                }
                _ => {
                    expanded.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
            if expanded.len() > MAX_BYTES {
                return Err(format!("a value has at most {} MB", MAX_BYTES >> 20));
            }
        }
        Ok(expanded + text)
    }

    /// Evaluates the inside of `${...}`: a name, optionally followed by `-default`, `+alternative` or `?error`. A `:`
    /// before the operator treats an empty value as unset.
    fn braced(&self, inside: &str, depth: usize, unset: &mut Vec<Unset>) -> Result<String, String> {
        let (name, rest) = inside.split_at(inside.find(|next| !is_in_name(next)).unwrap_or(inside.len()));
        let (counts_empty, rest) = rest.strip_prefix(':').map_or((true, rest), |rest| (false, rest));
        let value = self.0.get(name).filter(|value| counts_empty || !value.is_empty());
        match (rest.split_at_checked(1), value) {
            _ if name.is_empty() || depth == MAX_NESTING => Err("this interpolation cannot be read".into()),
            (None, _) if !rest.is_empty() || !counts_empty => Err("this interpolation cannot be read".into()),
            (None | Some(("-" | "?", _)), Some(value)) => Ok(value.clone()),
            (Some(("-", word)), None) | (Some(("+", word)), Some(_)) => self.expand(word, depth + 1, unset),
            (Some(("+", _)), None) => Ok(String::new()),
            (operator @ (None | Some(("?", _))), None) => {
                unset.push(Unset { name: name.to_owned(), is_required: operator.is_some() });
                Ok(String::new())
            }
            _ => Err("this interpolation cannot be read".into()),
        }
    }

    /// Adds the variables of a `.env` file, except those that `outer` already sets.
    pub fn add_file(&mut self, outer: &Environment, shown: &Path, text: &str) -> Read<()> {
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let line = rest.split('\n').next().unwrap_or(rest);
            let error = |why: &str| {
                let number = text[..text.len() - rest.len()].matches('\n').count() + 1;
                Diagnostic::new(Code::Malformed, format!("{}:{number}: {why}", shown.display()))
            };
            let mut length = line.len();
            if let Some(sign) = line.find(['=', ':']).filter(|_| !line.starts_with('#')) {
                let name = match Vec::from_iter(line[..sign].split_whitespace())[..] {
                    [] => "",
                    [name] | ["export", name] => name,
                    _ => return Err(error("the name of a variable may not have a space")),
                };
                let after = rest[sign + 1..].trim_start_matches([' ', '\t']);
                let (raw, quote) = match after.chars().next() {
                    Some(quote @ ('"' | '\'')) => {
                        let mut is_escaped = false;
                        let closes = |next: char| {
                            let is_literal = is_escaped;
                            is_escaped = !is_literal && next == '\\';
                            !is_literal && next == quote
                        };
                        let end = after[1..].find(closes).ok_or_else(|| error("this quote is never closed"))?;
                        length = rest.len() - after.len() + end + 2;
                        (&after[1..end + 1], Some(quote))
                    }
                    _ => (line[sign + 1..].split(" #").next().unwrap_or_default().trim(), None),
                };
                // What cannot be expanded matters only if a claim depends on it, and then shows as empty.
                let value = match quote {
                    Some('\'') => raw.replace("\\'", "'"),
                    Some(_) => self.expand(&unescaped(raw), 0, &mut Vec::new()).unwrap_or_default(),
                    None => self.expand(raw, 0, &mut Vec::new()).unwrap_or_default(),
                };
                if !outer.0.contains_key(name) {
                    self.0.insert(name.to_owned(), value);
                }
            }
            rest = rest[length..].trim_start();
        }
        Ok(())
    }
}
