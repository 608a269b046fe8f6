//! Domains and their values, which stay trees here: nothing is flattened or numbered.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The size of a list that is only computed, and so has no bound.
pub const UNBOUNDED: usize = usize::MAX;

/// A record, a variant of an enum, or the message of a channel, which has an empty name.
#[derive(PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Constructor {
    /// Its place in its enum. It comes first, because variants are ordered as declared.
    pub position: usize,
    pub name: String,
    pub fields: Vec<(String, Domain)>,
}

impl Constructor {
    pub fn position_of(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|(name, _)| name == field)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Domain {
    Bool,
    /// Any integer. Only computed values and some parameters have it.
    Int,
    Range(i64, i64),
    Record(Rc<Constructor>),
    Enum(String, Vec<Rc<Constructor>>),
    Optional(Rc<Domain>),
    Set(Rc<Domain>),
    List(Rc<Domain>, usize),
    /// The indices and the elements of one dimension. Its value is the list of its elements.
    Array(Rc<Domain>, Rc<Domain>),
    /// The name that a `type` or a module's parameter gives to a domain.
    Alias(String, Rc<Domain>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Value {
    None,
    Bool(bool),
    Int(i64),
    Constructed(Rc<Constructor>, Vec<Value>),
    Set(Members),
    List(Items),
}

/// Of two sets, the one that lacks the greatest member in which they differ comes first.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Members(pub BTreeSet<Value>);

impl Ord for Members {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.iter().rev().cmp(other.0.iter().rev())
    }
}

impl PartialOrd for Members {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Shorter lists come first.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Items(pub Vec<Value>);

impl Ord for Items {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for Items {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Value {
    pub fn set(members: impl IntoIterator<Item = Value>) -> Value {
        Value::Set(Members(members.into_iter().collect()))
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List(Items(items.into_iter().collect()))
    }

    /// The fields, items or elements.
    pub fn parts_mut(&mut self) -> &mut Vec<Value> {
        match self {
            Value::Constructed(_, parts) | Value::List(Items(parts)) => parts,
            other => panic!("{other:?} has no parts"),
        }
    }
}

/// Every way to take one value from each list.
pub fn combinations(choices: impl IntoIterator<Item = Vec<Value>>) -> Vec<Vec<Value>> {
    choices.into_iter().fold(vec![Vec::new()], |rows, values| {
        let extended = |row: &Vec<Value>, value: &Value| row.iter().chain([value]).cloned().collect();
        rows.iter().flat_map(|row| values.iter().map(move |value| extended(row, value))).collect()
    })
}

impl Domain {
    /// The domain behind any aliases.
    pub fn shape(&self) -> &Domain {
        match self {
            Domain::Alias(_, named) => named.shape(),
            other => other,
        }
    }

    pub fn constructors(&self) -> &[Rc<Constructor>] {
        match self.shape() {
            Domain::Record(constructor) => std::slice::from_ref(constructor),
            Domain::Enum(_, variants) => variants,
            _ => &[],
        }
    }

    /// The domain of the members, items or elements.
    pub fn item(&self) -> &Domain {
        match self.shape() {
            Domain::Set(item) | Domain::List(item, _) | Domain::Array(_, item) => item,
            Domain::Optional(present) => present.item(),
            other => panic!("{other:?} has no items"),
        }
    }

    /// The index domains of an array, and the domain of its elements. Any other domain has no indices.
    pub fn dimensions(&self) -> (Vec<&Domain>, &Domain) {
        let Domain::Array(index, element) = self else { return (Vec::new(), self) };
        let (mut indices, innermost) = element.dimensions();
        indices.insert(0, index);
        (indices, innermost)
    }

    /// The number of values, or a very large number.
    pub fn count(&self) -> u32 {
        let product = |constructor: &Rc<Constructor>| {
            constructor.fields.iter().map(|(_, field)| field.count()).fold(1, u32::saturating_mul)
        };
        match self.shape() {
            Domain::Bool => 2,
            Domain::Int | Domain::List(_, UNBOUNDED) => u32::MAX,
            Domain::Range(low, high) => (high - low + 1) as u32,
            Domain::Optional(present) => present.count().saturating_add(1),
            Domain::Set(member) => 2u32.saturating_pow(member.count()),
            Domain::List(item, size) => {
                (0..=*size as u32).map(|length| item.count().saturating_pow(length)).fold(0, u32::saturating_add)
            }
            Domain::Array(index, element) => element.count().saturating_pow(index.count()),
            _ => self.constructors().iter().map(product).fold(0, u32::saturating_add),
        }
    }

    /// All values, in ascending order.
    pub fn values(&self) -> Vec<Value> {
        let lists = |item: &Domain, length| combinations(vec![item.values(); length]).into_iter().map(Value::list);
        let constructed = |constructor: &Rc<Constructor>| -> Vec<Value> {
            let rows = combinations(constructor.fields.iter().map(|(_, field)| field.values()));
            rows.into_iter().map(|fields| Value::Constructed(constructor.clone(), fields)).collect()
        };
        let values: BTreeSet<Value> = match self.shape() {
            Domain::Bool => [false, true].map(Value::Bool).into(),
            Domain::Int => panic!("the integers have no end"),
            Domain::Range(low, high) => (*low..=*high).map(Value::Int).collect(),
            Domain::Optional(present) => present.values().into_iter().chain([Value::None]).collect(),
            Domain::Set(member) => {
                let members = member.values();
                let subset = |mask: u32| {
                    Value::set((0..members.len()).filter(|bit| mask >> bit & 1 == 1).map(|bit| members[bit].clone()))
                };
                (0..self.count()).map(subset).collect()
            }
            Domain::List(item, size) => (0..=*size).flat_map(|length| lists(item, length)).collect(),
            Domain::Array(index, element) => lists(element, index.count() as usize).collect(),
            _ => self.constructors().iter().flat_map(constructed).collect(),
        };
        values.into_iter().collect()
    }

    pub fn contains(&self, value: &Value) -> bool {
        match (self.shape(), value) {
            (Domain::Optional(present), _) => *value == Value::None || present.contains(value),
            (_, Value::None) => false,
            (Domain::Range(low, high), Value::Int(number)) => (low..=high).contains(&number),
            (Domain::Set(member), Value::Set(Members(members))) => members.iter().all(|own| member.contains(own)),
            (Domain::List(_, size), Value::List(Items(items))) if items.len() > *size => false,
            (_, Value::List(Items(items))) => items.iter().all(|item| self.item().contains(item)),
            // Fields were checked when they were filled.
            _ => true,
        }
    }

    /// Whether both have one type, and `other` has all values of this domain.
    pub fn is_within(&self, other: &Domain) -> bool {
        match (self.shape(), other.shape()) {
            (Domain::Range(..), Domain::Int) => true,
            (Domain::Range(low, high), Domain::Range(least, most)) => least <= low && high <= most,
            (Domain::Optional(own), Domain::Optional(other)) | (Domain::Set(own), Domain::Set(other)) => {
                own.is_within(other)
            }
            (Domain::List(own, size), Domain::List(other, most)) => size <= most && own.is_within(other),
            (Domain::Array(index, own), Domain::Array(indices, other)) => index == indices && own.is_within(other),
            (own, other) => own == other,
        }
    }

    /// The same type without its bounds.
    pub fn widened(&self) -> Domain {
        match self.shape() {
            Domain::Range(..) => Domain::Int,
            Domain::Optional(present) => Domain::Optional(present.widened().into()),
            Domain::Set(member) => Domain::Set(member.widened().into()),
            Domain::List(item, _) => Domain::List(item.widened().into(), UNBOUNDED),
            Domain::Array(index, element) => Domain::Array(index.clone(), element.widened().into()),
            other => other.clone(),
        }
    }
}
