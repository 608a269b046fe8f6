//! Decodes structured values, such as records and sets, from the integers that a front end has flattened them into.

use std::sync::Arc;

use super::evaluate::Frame;
use super::expr::ExprId;
use super::value::{Sort, Value};

/// The named parts of a record, a variant or a message.
pub type Fields = Vec<(String, Decoder)>;

/// Says how to read a value from a row of integers, its *cells*. Each `usize` is a position in that row.
///
/// In a state, the cells that a value does not use have their lowest values, so equal values have equal cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decoder {
    /// One cell holds the value.
    Scalar(usize, Sort),
    /// The value may be absent.
    Optional {
        /// The cell that tells whether it is. It may be one of the value's own cells.
        cell: usize,
        /// What that cell holds if the value is absent.
        none: i64,
        /// How to read the value if it is present.
        value: Box<Decoder>,
    },
    /// A record, with the name of its type.
    Record(String, Fields),
    /// A value of an enum that has fields.
    Variants {
        /// The cell that holds the index of the variant.
        tag: usize,
        /// The name and the fields of each variant.
        variants: Vec<(String, Fields)>,
    },
    /// A set, with each possible member and the cell that is 1 if it is in the set.
    Set(Vec<(usize, Value)>),
    /// A list of bounded length.
    List {
        /// The cell that holds the number of items.
        length: usize,
        /// How to read the item at each position.
        items: Vec<Decoder>,
    },
    /// The messages in a channel.
    Queue {
        /// The cell that holds the number of messages.
        length: usize,
        /// How to read the message in each slot.
        messages: Vec<Fields>,
        /// If the channel is unordered, its messages are sorted. These are then the offsets in a slot of the cells that
        /// they are compared by, the most significant first.
        sorted_by: Option<Vec<usize>>,
    },
}

impl Decoder {
    /// Decodes the value that these cells hold.
    pub fn value(&self, cells: &[i64]) -> Value {
        let named = |fields: &Fields| fields.iter().map(|(name, field)| (name.clone(), field.value(cells))).collect();
        match self {
            Decoder::Scalar(cell, sort) => sort.value(cells[*cell]),
            Decoder::Optional { cell, none, value } => {
                Value::Optional((cells[*cell] != *none).then(|| value.value(cells).into()))
            }
            Decoder::Record(name, fields) => Value::Record(name.clone(), named(fields)),
            Decoder::Variants { tag, variants } => {
                let (name, fields) = &variants[cells[*tag] as usize];
                Value::Variant(name.clone(), named(fields))
            }
            Decoder::Set(members) => {
                Value::Set(members.iter().filter(|(cell, _)| cells[*cell] == 1).map(|(_, it)| it.clone()).collect())
            }
            Decoder::List { length, items } => {
                Value::List(items.iter().take(cells[*length] as usize).map(|item| item.value(cells)).collect())
            }
            Decoder::Queue { length, messages, .. } => {
                Value::Queue(messages.iter().take(cells[*length] as usize).map(named).collect())
            }
        }
    }
}

/// A value of any type that is computed from a state: an expression for each of its cells, and how to decode those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readout {
    /// The expression that gives each cell.
    pub cells: Vec<ExprId>,
    /// How to read the value from the cells.
    pub decoder: Arc<Decoder>,
}

impl Readout {
    /// Creates the readout of a value that one expression gives.
    pub fn scalar(value: ExprId, sort: Sort) -> Self {
        Readout { cells: vec![value], decoder: Arc::new(Decoder::Scalar(0, sort)) }
    }

    /// Evaluates the cells in `frame`, and decodes them.
    pub fn value(&self, frame: &mut Frame) -> Value {
        let cells: Vec<i64> = self.cells.iter().map(|&cell| frame.value(cell)).collect();
        self.decoder.value(&cells)
    }
}
