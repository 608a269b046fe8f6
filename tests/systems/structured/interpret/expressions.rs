//! The values of expressions.

use std::rc::Rc;

use super::{Fault, Frame};
use crate::structured::tree::{Argument, Binder, Brackets, Expr, Source};
use crate::structured::values::{Constructor, Domain, Items, Members, Value};

impl Value {
    fn present(self) -> Result<Value, Fault> {
        if self == Value::None { Err(Fault::NoneAsValue) } else { Ok(self) }
    }

    /// The value, if it may be assigned, passed or sent to something with this domain.
    pub fn within(self, domain: &Domain) -> Result<Value, Fault> {
        if domain.contains(&self) { Ok(self) } else { self.present().and(Err(Fault::OutsideDomain)) }
    }

    /// The items of a set or a list, in a binder's order.
    pub(super) fn items(&self) -> Result<Vec<Value>, Fault> {
        match self.clone().present()? {
            Value::Set(Members(members)) => Ok(members.into_iter().collect()),
            Value::List(Items(items)) => Ok(items),
            other => panic!("{other:?} is no collection"),
        }
    }

    pub(super) fn constructed(self) -> Result<(Rc<Constructor>, Vec<Value>), Fault> {
        match self.present()? {
            Value::Constructed(constructor, fields) => Ok((constructor, fields)),
            other => panic!("{other:?} has no fields"),
        }
    }
}

impl Brackets {
    fn collect(self, items: Vec<Value>) -> Value {
        if self == Brackets::Set { Value::set(items) } else { Value::list(items) }
    }
}

impl<'a> Frame<'a> {
    pub fn holds(&self, condition: &'a Expr) -> Result<bool, Fault> {
        Ok(self.value(condition)?.present()? == Value::Bool(true))
    }

    pub(super) fn passes(&self, filter: &'a Option<Expr>) -> Result<bool, Fault> {
        filter.as_ref().map_or(Ok(true), |condition| self.holds(condition))
    }

    pub(super) fn int(&self, expr: &'a Expr) -> Result<i64, Fault> {
        match self.value(expr)?.present()? {
            Value::Int(number) => Ok(number),
            other => panic!("{other:?} is no integer"),
        }
    }

    pub(super) fn values(&self, exprs: &'a [Expr]) -> Result<Vec<Value>, Fault> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn construct(&self, constructor: &Rc<Constructor>, fields: &'a [Expr]) -> Result<Value, Fault> {
        let values =
            fields.iter().zip(&constructor.fields).map(|(field, (_, domain))| self.value(field)?.within(domain));
        Ok(Value::Constructed(constructor.clone(), values.collect::<Result<_, _>>()?))
    }

    /// The values that a binder ranges over, before its filter.
    pub(super) fn candidates(&self, binder: &'a Binder) -> Result<Vec<Value>, Fault> {
        match &binder.source {
            Source::Domain(domain) => Ok(domain.values()),
            Source::Collection(collection) => self.value(collection)?.items(),
            Source::Range(low, high) => Ok((self.int(low)?..=self.int(high)?).map(Value::Int).collect()),
        }
    }

    /// The values that pass a binder's filter.
    pub fn qualifying(&self, binder: &'a Binder) -> Result<Vec<Value>, Fault> {
        let mut values = Vec::new();
        for value in self.candidates(binder)? {
            if self.with(&binder.name, value.clone()).passes(&binder.filter)? {
                values.push(value);
            }
        }
        Ok(values)
    }

    pub(super) fn lookup(&self, name: &str) -> Result<Value, Fault> {
        if let Some(position) = self.position(name) {
            return Ok(self.state[position].clone());
        }
        match self.argument(name) {
            Some((Argument::Constant(given) | Argument::Condition(given), user)) => user.value(given),
            _ => Ok(self.system.constants.iter().find(|(own, _)| own == name).unwrap().1.clone()),
        }
    }

    /// For a field, an item or an element: the value that it is part of, and its position there.
    pub(super) fn part(&self, expr: &'a Expr) -> Result<(Value, usize), Fault> {
        let (Expr::Field(base, _) | Expr::Item(base, _) | Expr::Element(base, ..)) = expr else { unreachable!() };
        let whole = self.value(base)?;
        let position = match expr {
            Expr::Field(_, field) => whole.clone().constructed()?.0.position_of(field).ok_or(Fault::MissingField)?,
            Expr::Item(_, index) => {
                let index = self.int(index)?;
                (0..whole.items()?.len()).find(|&own| own as i64 == index).ok_or(Fault::OutsideList)?
            }
            Expr::Element(_, index, indices) => {
                let index = self.value(index)?;
                indices.values().iter().position(|own| *own == index).ok_or(Fault::OutsideArray)?
            }
            _ => unreachable!(),
        };
        Ok((whole, position))
    }

    pub fn value(&self, expr: &'a Expr) -> Result<Value, Fault> {
        Ok(match expr {
            Expr::Literal(value) => value.clone(),
            Expr::Name(name) => match self.locals.iter().find(|(local, _)| *local == name.text) {
                Some((_, value)) => value.clone(),
                None => self.owner(name)?.lookup(&name.text)?,
            },
            Expr::Call(name, arguments) => {
                let (content, frame) = self.call(name, arguments, |body| &body.definitions)?;
                frame.value(content)?
            }
            Expr::Construct(constructor, fields) => self.construct(constructor, fields)?,
            Expr::Field(..) | Expr::Item(..) | Expr::Element(..) => {
                let (mut whole, position) = self.part(expr)?;
                whole.parts_mut().swap_remove(position)
            }
            Expr::Is(value, operator, variants) => {
                Value::Bool(variants.contains(&self.value(value)?.constructed()?.0.name) == (*operator == "is"))
            }
            Expr::In(item, collection, items) => {
                let item = self.value(item)?;
                let item = if matches!(items.shape(), Domain::Optional(_)) { item } else { item.present()? };
                Value::Bool(self.value(collection)?.items()?.contains(&item))
            }
            Expr::Collection(brackets, items) => brackets.collect(self.values(items)?),
            Expr::Comprehension(brackets, binder, None) => brackets.collect(self.qualifying(binder)?),
            Expr::Comprehension(brackets, binder, Some(image)) => {
                let images = self.qualifying(binder)?.into_iter().map(|own| self.with(&binder.name, own).value(image));
                brackets.collect(images.collect::<Result<_, _>>()?)
            }
            Expr::Function(name, arguments) => self.function(name, arguments)?,
            Expr::Binary(left, "and", right) => Value::Bool(self.holds(left)? && self.holds(right)?),
            Expr::Binary(left, "or", right) => Value::Bool(self.holds(left)? || self.holds(right)?),
            Expr::Binary(left, "->", right) => Value::Bool(!self.holds(left)? || self.holds(right)?),
            Expr::Binary(left, "==", right) => Value::Bool(self.value(left)? == self.value(right)?),
            Expr::Binary(left, "!=", right) => Value::Bool(self.value(left)? != self.value(right)?),
            Expr::Binary(left, operator, right) => {
                operate(self.value(left)?.present()?, operator, self.value(right)?.present()?)
            }
            Expr::If(condition, then, otherwise) => {
                self.value(if self.holds(condition)? { then } else { otherwise })?
            }
            Expr::Quantified(kind, binders, body) => self.quantified(kind, binders, body)?,
            Expr::Enabled(steps) => {
                let instances = self.select(std::slice::from_ref(steps))?;
                let is_enabled = |own: usize| self.system.run(&self.system.instances[own], &self.state).is_enabled();
                Value::Bool(instances.into_iter().any(is_enabled))
            }
        })
    }

    fn function(&self, name: &str, arguments: &'a [Expr]) -> Result<Value, Fault> {
        let items = || self.value(&arguments[0])?.items();
        Ok(match name {
            "not" => Value::Bool(!self.holds(&arguments[0])?),
            "before" => self.at(self.before.as_ref().unwrap()).value(&arguments[0])?,
            "min" => Value::Int(self.int(&arguments[0])?.min(self.int(&arguments[1])?)),
            "len" => Value::Int(items()?.len() as i64),
            "tail" => Value::list(items()?.get(1..).ok_or(Fault::OutsideList)?.to_vec()),
            "prefix" => {
                let length = usize::try_from(self.int(&arguments[1])?).or(Err(Fault::OutsideList))?;
                Value::list(items()?.get(..length).ok_or(Fault::OutsideList)?.to_vec())
            }
            _ => unreachable!("{name}"),
        })
    }

    fn quantified(&self, kind: &str, binders: &'a [Binder], body: &'a Expr) -> Result<Value, Fault> {
        let mut numbers = Vec::new();
        let was_stopped = self.visit_until(binders, &mut |frame| {
            numbers.push(if matches!(kind, "sum" | "min" | "max") {
                frame.int(body)?
            } else {
                frame.holds(body)?.into()
            });
            Ok(matches!((kind, numbers.last()), ("all", Some(0)) | ("some", Some(1))))
        })?;
        Ok(match kind {
            "all" => Value::Bool(!was_stopped),
            "some" => Value::Bool(was_stopped),
            "min" => Value::Int(numbers.into_iter().min().ok_or(Fault::ExtremeOfNothing)?),
            "max" => Value::Int(numbers.into_iter().max().ok_or(Fault::ExtremeOfNothing)?),
            _ => Value::Int(numbers.into_iter().sum()),
        })
    }

    /// Visits the binders' values from the left, until `stops` says so. No later filter is evaluated.
    fn visit_until(
        &self,
        binders: &'a [Binder],
        stops: &mut dyn FnMut(&Self) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        let [binder, inner @ ..] = binders else { return stops(self) };
        for value in self.candidates(binder)? {
            let frame = self.with(&binder.name, value);
            if frame.passes(&binder.filter)? && frame.visit_until(inner, stops)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn operate(left: Value, operator: &str, right: Value) -> Value {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => match operator {
            "+" => Value::Int(a + b),
            "-" => Value::Int(a - b),
            "*" => Value::Int(a * b),
            // The generator's divisors are positive.
            "%" => Value::Int(a.rem_euclid(b)),
            _ => compare(a <= b, operator, a >= b),
        },
        (Value::Set(Members(a)), Value::Set(Members(b))) => match operator {
            "+" => Value::set(&a | &b),
            "-" => Value::set(&a - &b),
            "*" => Value::set(&a & &b),
            _ => compare(a.is_subset(&b), operator, a.is_superset(&b)),
        },
        (Value::List(Items(a)), Value::List(Items(b))) => Value::list([a, b].concat()),
        other => panic!("{operator} of {other:?}"),
    }
}

fn compare(is_at_most: bool, operator: &str, is_at_least: bool) -> Value {
    Value::Bool(match operator {
        "<=" => is_at_most,
        ">=" => is_at_least,
        "<" => is_at_most && !is_at_least,
        ">" => is_at_least && !is_at_most,
        _ => unreachable!("{operator}"),
    })
}
