//! Reads the fields of an object with the types that the API server demands of them.
//!
//! No error quotes a value that could be a secret.

use std::collections::BTreeMap;
use std::fmt;

use super::quantity;
use crate::formats::yaml::{self, Read, Yaml, malformed};
use crate::source::{Diagnostic, Span};

/// kubectl reads YAML 1.1, in which all these are bools.
const TRUE_WORDS: [&str; 11] = ["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"];
const FALSE_WORDS: [&str; 11] = ["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"];
/// The keys that a verdict depends on. One of them in the wrong place would be dropped without a word.
const BEARING_KEYS: &str = "affinity containers hostNetwork hostPort initContainers labels limits maxSurge \
    maxUnavailable minAvailable nodeAffinity nodeName nodeSelector podAffinity podAntiAffinity podManagementPolicy ports \
    priorityClassName replicas requests resources rollingUpdate schedulerName selector strategy template tolerations \
    topologySpreadConstraints updateStrategy";
/// The bound of the type `Amount` in `std:kubernetes/cluster`.
const MAX_AMOUNT: u64 = 1_000_000;
const MAX_LABEL_BYTES: usize = 63;

pub type Labels = BTreeMap<String, String>;
/// Amounts by the name of the resource: CPU in millicores, and any other in its own unit.
pub type Resources = BTreeMap<String, u64>;

/// A number of pods, or a percentage of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Amount {
    Count(u64),
    Percent(u64),
}

impl Amount {
    pub fn is_zero(self) -> bool {
        matches!(self, Amount::Count(0) | Amount::Percent(0))
    }

    pub fn rounded_up(self, whole: u64) -> u64 {
        match self {
            Amount::Count(count) => count,
            Amount::Percent(percent) => (whole * percent).div_ceil(100),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Amount::Count(count) => write!(f, "{count}"),
            Amount::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// A place in an object, which may have no value. Null counts as none.
#[derive(Clone, Copy)]
pub struct Field<'y> {
    node: Option<&'y Yaml>,
    key: &'y str,
    /// Where its key is, or else that of the nearest field around it.
    pub span: Span,
}

/// Returns the number that a plain scalar stands for, if it does.
fn number(text: &str) -> Option<f64> {
    let digits = text.replace('_', "");
    let in_base = |digits: &str, base| i64::from_str_radix(digits, base).ok().map(|number| number as f64);
    match digits.as_bytes() {
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => None,
        [b'0', b'x', ..] => in_base(&digits[2..], 16),
        [b'0', b'o', ..] => in_base(&digits[2..], 8),
        [b'0', _, ..] if digits.bytes().all(|digit| matches!(digit, b'0'..=b'7')) => in_base(&digits, 8),
        _ => digits.parse().ok().filter(|number: &f64| number.is_finite()),
    }
}

fn is_label_word(text: &str) -> bool {
    let is_edge = |letter: char| letter.is_ascii_alphanumeric();
    text.len() <= MAX_LABEL_BYTES
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|letter| is_edge(letter) || "-_.".contains(letter))
}

impl<'y> Field<'y> {
    pub fn of(object: &'y Yaml) -> Self {
        Field { node: Some(object), key: "an object", span: object.span }
    }

    pub fn is_set(self) -> bool {
        self.node.is_some()
    }

    pub fn node(self) -> Option<&'y Yaml> {
        self.node
    }

    /// Creates an error about this field.
    pub fn refusal(self, predicate: impl fmt::Display) -> Diagnostic {
        let name = if self.key.contains(' ') { self.key.to_owned() } else { format!("`{}`", self.key) };
        malformed(self.span, format!("{name} {predicate}"))
    }

    /// Fails with this error unless the condition is true.
    pub fn demand(self, condition: bool, predicate: &str) -> Read<()> {
        if condition { Ok(()) } else { Err(self.refusal(predicate)) }
    }

    pub fn required(self) -> Read<Self> {
        self.demand(self.is_set(), "is missing").map(|()| self)
    }

    fn as_map(self) -> Read<Self> {
        self.demand(self.node.is_none_or(|node| node.is_map()), "has to be a map").map(|()| self)
    }

    /// Goes down a path of keys with dots between them.
    pub fn at(self, path: &'y str) -> Read<Self> {
        path.split('.').try_fold(self, |field, key| {
            let entry = field.as_map()?.node.and_then(|node| node.entry(key));
            let node = entry.map(|entry| &entry.value).filter(|value| !value.is_null());
            Ok(Field { node, key, span: entry.map_or(field.span, |entry| entry.span) })
        })
    }

    /// Returns the keys of a map with their values. Of a key that stands twice, kubectl takes the last value.
    pub fn entries(self) -> Read<impl Iterator<Item = (&'y str, Field<'y>)>> {
        let entries = self.as_map()?.node.into_iter().flat_map(|node| node.unchecked_entries());
        Ok(entries.map(|entry| {
            let node = Some(&entry.value).filter(|value| !value.is_null());
            (entry.key.as_str(), Field { node, key: &entry.key, span: entry.span })
        }))
    }

    /// Reads each item of a list.
    pub fn each<T>(self, read: impl FnMut(Field<'y>) -> Read<T>) -> Read<Vec<T>> {
        let items = self.node.map_or(Some(&[][..]), |node| node.as_list()).ok_or(self.refusal("has to be a list"))?;
        let field = |item: &'y Yaml| Field { node: Some(item).filter(|it| !it.is_null()), span: item.span, ..self };
        items.iter().map(field).map(read).collect()
    }

    fn refuse_keys(self, known: &str, is_refused: impl Fn(&str) -> bool) -> Read<Self> {
        for (key, value) in self.entries()? {
            if value.is_set() && !known.split(' ').any(|word| word == key) && is_refused(key) {
                return Err(match known.split(' ').find(|meant| yaml::is_near_miss(key, meant)) {
                    Some(meant) => yaml::misspelt(key, value.span, meant),
                    None => malformed(value.span, format!("there is no key `{key}` at this place")),
                });
            }
        }
        Ok(self)
    }

    /// Fails for any key but these, which have spaces between them.
    pub fn with_only(self, known: &str) -> Read<Self> {
        self.refuse_keys(known, |_| true)
    }

    /// Fails for another key only if it seems to be one that bears on a verdict. Later versions add keys.
    pub fn without_strays(self, known: &str) -> Read<Self> {
        let bears = |key: &str| BEARING_KEYS.split(' ').any(|meant| key == meant || yaml::is_near_miss(key, meant));
        self.refuse_keys(known, bears)
    }

    fn plain_text(self) -> Option<&'y str> {
        self.node.filter(|node| node.is_plain)?.as_text()
    }

    pub fn string(self) -> Read<Option<&'y str>> {
        let is_typed = |text: &str| number(text).is_some() || TRUE_WORDS.contains(&text) || FALSE_WORDS.contains(&text);
        self.demand(!self.plain_text().is_some_and(is_typed), "has to be a string; put it in quotes")?;
        self.node.map(|node| node.as_text().ok_or(self.refusal("has to be a string"))).transpose()
    }

    /// Returns the string unless it is empty, which the API server cannot tell from none.
    pub fn word(self) -> Read<Option<&'y str>> {
        Ok(self.string()?.filter(|text| !text.is_empty()))
    }

    pub fn required_word(self) -> Read<&'y str> {
        self.word()?.ok_or(self.refusal("is missing"))
    }

    pub fn strings(self) -> Read<Vec<String>> {
        self.each(|item| Ok(item.string()?.unwrap_or_default().to_owned()))
    }

    pub fn one_of(self, choices: &[&'static str]) -> Read<Option<&'static str>> {
        let Some(word) = self.word()? else { return Ok(None) };
        let found = choices.iter().find(|choice| **choice == word).copied();
        found.map(Some).ok_or_else(|| self.refusal(format_args!("has to be one of {}", choices.join(", "))))
    }

    pub fn flag(self) -> Read<bool> {
        let text = self.plain_text().unwrap_or_default();
        let is_true = TRUE_WORDS.contains(&text);
        self.demand(!self.is_set() || is_true || FALSE_WORDS.contains(&text), "has to be true or false")?;
        Ok(is_true)
    }

    pub fn integer(self) -> Read<Option<i64>> {
        let fits = |number: &f64| number.fract() == 0.0 && number.abs() <= f64::from(i32::MAX);
        let value = self.plain_text().and_then(number).filter(fits);
        self.demand(!self.is_set() || value.is_some(), "has to be a whole number of 32 bits, without quotes")?;
        Ok(value.map(|number| number as i64))
    }

    /// Reads an integer that is at least `least`.
    pub fn count(self, least: u64) -> Read<Option<u64>> {
        let counted = |value: i64| u64::try_from(value).ok().filter(|&value| value >= least);
        let refusal = || self.refusal(format_args!("has to be at least {least}"));
        self.integer()?.map(|value| counted(value).ok_or_else(refusal)).transpose()
    }

    pub fn amount(self) -> Read<Option<Amount>> {
        let Some(node) = self.node else { return Ok(None) };
        let percent = node.as_text().and_then(|text| text.strip_suffix('%')?.parse::<u64>().ok());
        match (percent, self.count(0)) {
            (Some(percent), _) => Ok(Some(Amount::Percent(percent.min(MAX_AMOUNT)))),
            (None, Ok(count)) => Ok(count.map(|count| Amount::Count(count.min(MAX_AMOUNT)))),
            (None, Err(_)) => Err(self.refusal("has to be a number without quotes, or a percentage such as 25%")),
        }
    }

    /// Like [`Self::amount`], for a part of the pods.
    pub fn share(self) -> Read<Option<Amount>> {
        let amount = self.amount()?;
        self.demand(!matches!(amount, Some(Amount::Percent(101..))), "may not be more than 100%").map(|()| amount)
    }

    pub fn labels(self) -> Read<Labels> {
        let label = |(key, value): (&str, Field)| {
            let text = value.string()?.unwrap_or_default();
            let is_valid =
                is_label_word(key.rsplit('/').next().unwrap_or(key)) && (text.is_empty() || is_label_word(text));
            value
                .demand(is_valid, "is no valid label: each side has up to 63 letters and digits, with `-_.` inside")?;
            Ok((key.to_owned(), text.to_owned()))
        };
        self.entries()?.map(label).collect()
    }

    pub fn resources(self) -> Read<Resources> {
        self.quantities(quantity::parse)
    }

    /// Reads a map of quantities with a function that takes a key and its value.
    pub fn quantities(self, parse: impl Fn(&str, &str) -> Option<u64>) -> Read<Resources> {
        let resource = |(name, value): (&str, Field)| {
            let text = value.node.map_or(Some("0"), |node| node.as_text());
            let amount = text.and_then(|text| parse(name, text));
            Ok((name.to_owned(), amount.ok_or(value.refusal("has to be a quantity, such as 500m or 2Gi"))?))
        };
        self.entries()?.map(resource).collect()
    }
}
