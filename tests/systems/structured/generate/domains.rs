//! Random domains, and constant values of them.

use std::rc::Rc;

use super::Generator;
use crate::structured::tree::{Initial, VariableKind};
use crate::structured::values::{Constructor, Domain, Value};

/// Whether a value can be written so that its type is plain. An optional one is either `none` or not optional.
pub fn shows_its_type(domain: &Domain) -> bool {
    match domain.shape() {
        Domain::Optional(_) | Domain::Array(..) => false,
        Domain::Set(item) | Domain::List(item, _) => shows_its_type(item),
        _ => true,
    }
}

impl Generator {
    pub fn declare_types(&mut self) {
        for number in 0..self.rng.usize(2..5) {
            let declared = match self.rng.u8(..5) {
                0 | 1 => {
                    let fields = vec![("f".into(), self.domain(4)), ("g".into(), self.domain(3))];
                    Domain::Record(Constructor { position: 0, name: format!("R{number}"), fields }.into())
                }
                2 | 3 => self.enumeration(format!("E{number}")),
                _ => Domain::Alias(format!("T{number}"), self.domain(5).shape().clone().into()),
            };
            self.types.push(declared);
        }
    }

    /// Its variants share fields, and may have them in different orders.
    fn enumeration(&mut self, name: String) -> Domain {
        let mut fields = [("f".to_owned(), self.domain(3)), ("g".to_owned(), self.domain(2))];
        let variants = (0..self.rng.usize(2..4)).map(|position| {
            self.rng.shuffle(&mut fields);
            let fields = fields[..self.pick(&[0, 0, 1, 1, 2])].to_vec();
            Rc::new(Constructor { position, name: format!("{name}v{position}"), fields })
        });
        let variants = variants.collect();
        Domain::Enum(name, variants)
    }

    /// A domain with at most this many values.
    pub fn domain(&mut self, most: u32) -> Domain {
        loop {
            let domain = self.nested_domain(2);
            if domain.count() <= most {
                return domain;
            }
        }
    }

    fn nested_domain(&mut self, depth: usize) -> Domain {
        match self.rng.u8(..if depth == 0 { 6 } else { 14 }) {
            0 => Domain::Bool,
            1..4 if !self.types.is_empty() => self.pick(&self.types.clone()),
            1..6 => self.pick(&[Domain::Range(0, 1), Domain::Range(0, 2), Domain::Range(1, 2), Domain::Range(-1, 1)]),
            6..8 => match self.nested_domain(depth - 1) {
                inner if matches!(inner.shape(), Domain::Optional(_)) => inner,
                inner => Domain::Optional(inner.into()),
            },
            8..11 => Domain::Set(self.nested_domain(depth - 1).into()),
            _ => Domain::List(self.nested_domain(depth - 1).into(), self.rng.usize(1..4)),
        }
    }

    pub fn variable_domain(&mut self, most: u32) -> Domain {
        match self.rng.u8(..12) {
            0..3 => Domain::Array(self.domain(3).into(), self.domain(most / 4).into()),
            3 => {
                let row = Domain::Array(self.domain(2).into(), self.domain(3).into());
                Domain::Array(self.domain(2).into(), row.into())
            }
            // Of two domains, the larger one is more often nested.
            _ => std::cmp::max_by_key(self.domain(most), self.domain(most), Domain::count),
        }
    }

    pub fn initial(&mut self, kind: VariableKind, domain: &Domain) -> Initial {
        let (_, element) = domain.dimensions();
        match kind {
            VariableKind::Channel { .. } => Initial::Each(Value::list([])),
            VariableKind::Timer | VariableKind::Limited => Initial::Whole(Value::Int(0)),
            _ if domain.count() <= 16 && self.chance(20) => Initial::Any,
            _ => match self.value(element) {
                // Any other list would give the array's elements.
                Value::List(items) if !items.0.is_empty() => Initial::Whole(self.value(domain)),
                value if self.chance(50) => Initial::Each(value),
                _ => Initial::Whole(self.value(domain)),
            },
        }
    }

    pub fn value(&mut self, domain: &Domain) -> Value {
        self.value_with(domain, 0)
    }

    /// A value with no empty set or list, whose type would be open.
    pub fn typed_value(&mut self, domain: &Domain) -> Value {
        self.value_with(domain, 1)
    }

    fn value_with(&mut self, domain: &Domain, least_items: usize) -> Value {
        let item = |own: &mut Self| own.value_with(domain.item(), least_items);
        match domain.shape() {
            Domain::Bool => Value::Bool(self.rng.bool()),
            Domain::Int => Value::Int(self.rng.i64(-1..3)),
            Domain::Range(low, high) => Value::Int(self.rng.i64(*low..=*high)),
            Domain::Optional(_) if least_items == 0 && self.chance(35) => Value::None,
            Domain::Optional(present) => self.value_with(present, least_items),
            Domain::Set(_) => Value::set(self.several(least_items..=2, item)),
            Domain::List(_, size) => Value::list(self.several(least_items..=2.min(*size), item)),
            Domain::Array(index, _) => Value::list((0..index.count()).map(|_| item(self))),
            _ => {
                let constructor = self.pick(domain.constructors());
                let fields = constructor.fields.iter().map(|(_, field)| self.value(field)).collect();
                Value::Constructed(constructor, fields)
            }
        }
    }
}
