//! Presentation: how a model's integers are shown as typed values, and messages that are filled in from a state.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::decoder::{Decoder, Readout};
use super::evaluate::Frame;
use super::expr::{ExprId, VarId};

/// The most elements that a [`Piece::Members`] lists.
const MEMBERS_SHOWN: usize = 8;

/// The source-level type that an integer encodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sort {
    /// 0 is false, and 1 is true.
    Bool,
    /// The integer stands for itself.
    Int,
    /// The integer is an index in this list of names.
    Enum(Arc<[String]>),
}

impl Sort {
    /// Decodes an integer of this sort.
    pub fn value(&self, raw: i64) -> Value {
        match self {
            Sort::Bool => Value::Bool(raw != 0),
            Sort::Int => Value::Int(raw),
            Sort::Enum(names) => Value::Name(names[raw as usize].clone()),
        }
    }
}

/// A decoded value, as traces and messages show it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// A number.
    Int(i64),
    /// A member of an enumeration.
    Name(String),
    /// The messages in a queue, oldest first, each with its named fields.
    Queue(Vec<Vec<(String, Value)>>),
    /// A value that may be absent.
    Optional(Option<Box<Value>>),
    /// A record: the name of its type, and its named fields.
    Record(String, Vec<(String, Value)>),
    /// A value of an enum that has fields: the name of its variant, and that variant's named fields, if any.
    Variant(String, Vec<(String, Value)>),
    /// The members of a set, in the order of their domain.
    Set(Vec<Value>),
    /// The items of a list, or the elements of an array.
    List(Vec<Value>),
}

impl Value {
    /// Returns the members, if the value is a set or an optional set that is present.
    pub fn members(&self) -> Option<&[Value]> {
        match self {
            Value::Set(members) => Some(members),
            Value::Optional(value) => value.as_ref()?.members(),
            _ => None,
        }
    }
}

/// Joins values with commas.
pub(super) fn listed<T: fmt::Display>(values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Name(name) => name.fmt(f),
            Value::Queue(messages) => {
                let message = |fields: &Vec<(String, Value)>| match &fields[..] {
                    [(_, only)] => only.to_string(),
                    _ => format!("({})", listed(fields.iter().map(|(_, value)| value))),
                };
                write!(f, "[{}]", listed(messages.iter().map(message)))
            }
            Value::Optional(None) => f.write_str("none"),
            Value::Optional(Some(value)) => value.fmt(f),
            Value::Variant(name, fields) if fields.is_empty() => name.fmt(f),
            Value::Record(name, fields) | Value::Variant(name, fields) => {
                write!(f, "{name}({})", listed(fields.iter().map(|(_, value)| value)))
            }
            Value::Set(members) => write!(f, "{{{}}}", listed(members)),
            Value::List(items) => write!(f, "[{}]", listed(items)),
        }
    }
}

/// A source-level variable: a name for one or more of the model's variables.
#[derive(Clone, Debug)]
pub struct View {
    /// The name that traces show.
    pub name: String,
    /// Which variables hold the value, and how to decode them.
    pub kind: ViewKind,
}

/// How the value of a [`View`] is laid out in the model's variables.
#[derive(Clone, Debug)]
pub enum ViewKind {
    /// One variable holds the value.
    Scalar(VarId, Sort),
    /// A channel or a structured value, which is flattened into adjacent variables.
    Structured(Range<VarId>, Arc<Decoder>),
}

impl View {
    /// Returns the variables that hold the value.
    pub fn variables(&self) -> Range<VarId> {
        match &self.kind {
            ViewKind::Scalar(var, _) => *var..var + 1,
            ViewKind::Structured(variables, _) => variables.clone(),
        }
    }

    /// Returns the first of the variables that hold the value.
    pub fn first_variable(&self) -> VarId {
        self.variables().start
    }

    /// Returns whether the view has different values in two states.
    pub fn differs(&self, before: &[i64], after: &[i64]) -> bool {
        before[self.variables()] != after[self.variables()]
    }

    /// Decodes the view's value in a state.
    pub fn value(&self, state: &[i64]) -> Value {
        self.decode(&state[self.variables()])
    }

    /// Decodes a value from its cells, which are the values of [`Self::variables`].
    pub fn decode(&self, cells: &[i64]) -> Value {
        match &self.kind {
            ViewKind::Scalar(_, sort) => sort.value(cells[0]),
            ViewKind::Structured(_, decoder) => decoder.value(cells),
        }
    }
}

/// A message template, with holes that are filled in from a state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phrase(pub Vec<Piece>);

/// One part of a [`Phrase`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Literal text.
    Text(String),
    /// The value of an expression, decoded by its sort.
    Value(ExprId, Sort),
    /// A structured value.
    Readout(Readout),
    /// The values of a bound variable for which a condition is true, shown as ` (counting name = a, b)`.
    Members {
        /// The name of the bound variable.
        name: String,
        /// Each of its values, with the condition under which that value is listed.
        members: Vec<(Readout, ExprId)>,
    },
}

impl Phrase {
    /// Starts a phrase with literal text.
    pub fn new(text: impl Into<String>) -> Self {
        Phrase::default().text(text)
    }

    /// Appends literal text.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.push(Piece::Text(text.into()));
        self
    }

    /// Appends a hole for the value of an expression.
    pub fn value(mut self, value: ExprId, sort: Sort) -> Self {
        self.0.push(Piece::Value(value, sort));
        self
    }

    /// Appends a hole for a value of any type.
    pub fn readout(mut self, readout: Readout) -> Self {
        self.0.push(Piece::Readout(readout));
        self
    }

    /// Appends another phrase.
    pub fn then(mut self, rest: Phrase) -> Self {
        self.0.extend(rest.0);
        self
    }

    /// Renders the phrase, evaluating its holes in `frame`.
    pub fn fill(&self, frame: &mut Frame) -> String {
        let mut fill = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(value, sort) => sort.value(frame.value(*value)).to_string(),
            Piece::Readout(readout) => readout.value(frame).to_string(),
            Piece::Members { name, members } => {
                let show = |(member, is_listed): &(Readout, ExprId)| {
                    frame.holds(*is_listed).then(|| member.value(frame).to_string())
                };
                let mut shown: Vec<String> = members.iter().filter_map(show).collect();
                if shown.len() > MEMBERS_SHOWN {
                    shown.splice(MEMBERS_SHOWN.., ["…".to_owned()]);
                }
                if shown.is_empty() { String::new() } else { format!(" (counting {name} = {})", shown.join(", ")) }
            }
        };
        self.0.iter().map(&mut fill).collect()
    }
}
