//! Reads the values of variables from JSON, as traces and logs spell them.
//!
//! An array may be a set, a list or a channel, so the reading is directed by the variable's [`Decoder`], and is its
//! inverse: it gives the cells that hold the value in a state.

use serde_json::Value as Json;

use crate::model::{Decoder, Domain, Model, Sort, Value, View, ViewKind};

/// The most names that an error lists.
const MAX_NAMES_SHOWN: usize = 12;
/// The most characters of a value that an error quotes.
const MAX_QUOTED: usize = 60;
/// Up to this size, a floating-point number holds every integer exactly.
const MAX_EXACT_FLOAT: f64 = ((1u64 << f64::MANTISSA_DIGITS) - 1) as f64;

/// What was read, or why the JSON is not that.
type Read<T> = Result<T, String>;

/// A way to write values in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// That of logs and of `check --format json`.
    #[default]
    Json,
    /// That of the Informal Trace Format.
    Itf,
}

fn quoted(json: &Json) -> String {
    // Rust's escapes show combining marks, without which a name could look just like the one that is wanted.
    let text = json.as_str().map_or_else(|| json.to_string(), |name| format!("{name:?}"));
    let start: String = text.chars().take(MAX_QUOTED).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

fn expected(what: &str, found: &Json) -> String {
    format!("expected {what}, and found {}", quoted(found))
}

fn array(json: &Json) -> Read<&[Json]> {
    json.as_array().map(Vec::as_slice).ok_or_else(|| expected("an array", json))
}

/// Returns the position of `name` among `names`.
fn position<'n>(name: &str, names: impl Iterator<Item = &'n String> + Clone) -> Read<usize> {
    names.clone().position(|known| known == name).ok_or_else(|| {
        let mut shown: Vec<&str> = names.take(MAX_NAMES_SHOWN + 1).map(String::as_str).collect();
        shown.iter_mut().skip(MAX_NAMES_SHOWN).for_each(|rest| *rest = "…");
        format!("{} is none of {}", quoted(&name.into()), shown.join(", "))
    })
}

/// Returns the value of each of the wanted fields, which have to be all that there are. `null` has no field.
fn field_values<'j, T>(json: &'j Json, wanted: &[(String, T)]) -> Read<Vec<&'j Json>> {
    if !json.is_object() && !json.is_null() {
        return Err(expected("an object", json));
    }
    let mut given = json.as_object().into_iter().flat_map(|object| object.keys());
    if let Some(stranger) = given.find(|&name| wanted.iter().all(|(known, _)| known != name)) {
        return Err(format!("there is no field {}", quoted(&stranger.as_str().into())));
    }
    wanted.iter().map(|(name, _)| json.get(name).ok_or_else(|| format!("the field `{name}` is missing"))).collect()
}

/// Puts the messages of an unordered channel in the order that states keep them in. The first cell is their number.
fn sort_bag(cells: &mut [i64], offsets: &[usize]) {
    let used = 1..1 + cells[0] as usize * offsets.len();
    let mut messages = Vec::from_iter(cells[used.clone()].chunks(offsets.len().max(1)));
    messages.sort_by_key(|message| Vec::from_iter(offsets.iter().map(|&offset| message[offset])));
    let sorted = messages.concat();
    cells[used].copy_from_slice(&sorted);
}

impl Spelling {
    /// Reads a value of one of the model's views, and returns its cells. The error says why the view cannot have it.
    pub fn read(self, json: &Json, view: &View, model: &Model) -> Result<Vec<i64>, String> {
        let variables = &model.variables[view.variables()];
        let mut encoder = Encoder { spelling: self, cells: variables.iter().map(|it| (it.domain, None)).collect() };
        match &view.kind {
            ViewKind::Scalar(_, sort) => encoder.scalar(json, 0, sort)?,
            ViewKind::Structured(_, decoder) => encoder.value(json, decoder)?,
        }
        // The cells that the value does not use have their lowest values.
        let mut cells =
            Vec::from_iter(encoder.cells.iter().zip(variables).map(|((_, cell), it)| cell.unwrap_or(it.domain.low)));
        if let ViewKind::Structured(_, decoder) = &view.kind
            && let Decoder::Queue { sorted_by: Some(offsets), .. } = &**decoder
        {
            sort_bag(&mut cells, offsets);
        }
        Ok(cells)
    }

    fn integer(self, json: &Json) -> Read<i64> {
        // Programs that have only floating-point numbers may write 3 as `3.0`.
        let whole = json.as_f64().filter(|number| number.fract() == 0.0 && number.abs() <= MAX_EXACT_FLOAT);
        let big = || json.get("#bigint").filter(|_| self == Spelling::Itf)?.as_str()?.parse().ok();
        json.as_i64().or(whole.map(|number| number as i64)).or_else(big).ok_or_else(|| expected("an integer", json))
    }

    /// Takes a value of an enum apart into its name and what that carries, which is `null` if nothing.
    fn variant(self, json: &Json) -> Read<(&str, &Json)> {
        let parts = match (self, json) {
            (_, Json::String(name)) => Some((name.as_str(), &Json::Null)),
            (Spelling::Json, Json::Object(object)) if object.len() == 1 => {
                object.iter().next().map(|(name, fields)| (name.as_str(), fields))
            }
            (Spelling::Itf, Json::Object(_)) => {
                let is_unit = |value: &&Json| value["#tup"].as_array().is_some_and(Vec::is_empty);
                json["tag"]
                    .as_str()
                    .zip(json.get("value").map(|value| if is_unit(&value) { &Json::Null } else { value }))
            }
            _ => None,
        };
        parts.ok_or_else(|| expected("a value of an enum", json))
    }

    /// Returns the name of a value of an enum that has no fields.
    fn name(self, json: &Json) -> Read<&str> {
        let (name, fields) = self.variant(json)?;
        field_values::<()>(fields, &[]).map(|_| name)
    }

    fn optional(self, json: &Json) -> Read<Option<&Json>> {
        match self {
            Spelling::Json => Ok(Some(json).filter(|json| !json.is_null())),
            Spelling::Itf => match self.variant(json) {
                Ok(("None", Json::Null)) => Ok(None),
                Ok(("Some", value)) => Ok(Some(value)),
                _ => Err(expected("`None` or `Some`", json)),
            },
        }
    }

    fn members(self, json: &Json) -> Read<&[Json]> {
        match self {
            Spelling::Json => array(json),
            Spelling::Itf => array(&json["#set"]).map_err(|_| expected("a `#set`", json)),
        }
    }

    /// Returns whether the JSON spells this value. A set's decoder has only its possible members to compare with.
    fn spells(self, json: &Json, value: &Value) -> bool {
        let has_fields = |json: &Json, fields: &[(String, Value)]| {
            field_values(json, fields)
                .is_ok_and(|given| given.iter().zip(fields).all(|(json, (_, value))| self.spells(json, value)))
        };
        match value {
            Value::Bool(truth) => json.as_bool() == Some(*truth),
            Value::Int(number) => self.integer(json) == Ok(*number),
            Value::Name(name) => self.name(json) == Ok(name),
            Value::Optional(None) => self.optional(json) == Ok(None),
            Value::Optional(Some(value)) => matches!(self.optional(json), Ok(Some(json)) if self.spells(json, value)),
            Value::Record(_, fields) => has_fields(json, fields),
            Value::Variant(name, fields) => {
                self.variant(json).is_ok_and(|(given, json)| given == name && has_fields(json, fields))
            }
            Value::Set(members) => self.members(json).is_ok_and(|given| {
                given.iter().all(|json| members.iter().any(|member| self.spells(json, member)))
                    && members.iter().all(|member| given.iter().any(|json| self.spells(json, member)))
            }),
            Value::List(items) => array(json).is_ok_and(|given| {
                given.len() == items.len() && given.iter().zip(items).all(|(json, item)| self.spells(json, item))
            }),
            // No set holds a channel.
            Value::Queue(_) => false,
        }
    }
}

/// Writes one value into its cells.
struct Encoder {
    spelling: Spelling,
    /// What each cell may hold, and its value once it has one.
    cells: Vec<(Domain, Option<i64>)>,
}

impl Encoder {
    fn set(&mut self, cell: usize, value: i64) {
        self.cells[cell].1 = Some(value);
    }

    fn scalar(&mut self, json: &Json, cell: usize, sort: &Sort) -> Read<()> {
        let raw = match sort {
            Sort::Bool => json.as_bool().ok_or_else(|| expected("true or false", json))?.into(),
            Sort::Int => self.spelling.integer(json)?,
            Sort::Enum(names) => position(self.spelling.name(json)?, names.iter())? as i64,
        };
        let (domain, _) = self.cells[cell];
        self.set(cell, raw);
        match sort {
            _ if domain.contains(raw) => Ok(()),
            Sort::Int => Err(format!("{raw} is outside {domain}")),
            _ => Err(format!("{} is outside its domain", quoted(json))),
        }
    }

    fn fields(&mut self, json: &Json, fields: &[(String, Decoder)]) -> Read<()> {
        field_values(json, fields)?.into_iter().zip(fields).try_for_each(|(json, (name, decoder))| {
            self.value(json, decoder).map_err(|why| format!("in `{name}`, {why}"))
        })
    }

    /// Writes the length of a list or a channel, and has `write` fill a slot for each item.
    fn sequence<T>(
        &mut self,
        json: &Json,
        length: usize,
        slots: &[T],
        write: impl Fn(&mut Self, &Json, &T) -> Read<()>,
    ) -> Read<()> {
        let items = array(json)?;
        if items.len() > slots.len() {
            return Err(format!("there is room for {} of its {} items", slots.len(), items.len()));
        }
        self.set(length, items.len() as i64);
        items.iter().zip(slots).enumerate().try_for_each(|(index, (item, slot))| {
            write(self, item, slot).map_err(|why| format!("at index {index}, {why}"))
        })
    }

    fn value(&mut self, json: &Json, decoder: &Decoder) -> Read<()> {
        match decoder {
            Decoder::Scalar(cell, sort) => self.scalar(json, *cell, sort),
            Decoder::Optional { cell, none, value } => {
                let Some(json) = self.spelling.optional(json)? else {
                    self.set(*cell, *none);
                    return Ok(());
                };
                // The mark of absence is at one end of the cell's domain, and no value that is present may take it.
                let (domain, _) = &mut self.cells[*cell];
                domain.low += i64::from(domain.low == *none);
                domain.high -= i64::from(domain.high == *none);
                let present = domain.low;
                self.set(*cell, present);
                self.value(json, value)
            }
            Decoder::Record(..) if !json.is_object() => Err(expected("an object", json)),
            Decoder::Record(_, fields) => self.fields(json, fields),
            Decoder::Variants { tag, variants } => {
                let (name, fields) = self.spelling.variant(json)?;
                let index = position(name, variants.iter().map(|(name, _)| name))?;
                self.set(*tag, index as i64);
                self.fields(fields, &variants[index].1)
            }
            Decoder::Set(possible) => {
                possible.iter().for_each(|&(cell, _)| self.set(cell, 0));
                for member in self.spelling.members(json)? {
                    let found = possible.iter().find(|(_, value)| self.spelling.spells(member, value));
                    let (cell, _) = found.ok_or_else(|| format!("{} cannot be in this set", quoted(member)))?;
                    self.set(*cell, 1);
                }
                Ok(())
            }
            Decoder::List { length, items } => self.sequence(json, *length, items, Self::value),
            Decoder::Queue { length, messages, .. } => {
                self.sequence(json, *length, messages, |encoder, json, fields| encoder.fields(json, fields))
            }
        }
    }
}
