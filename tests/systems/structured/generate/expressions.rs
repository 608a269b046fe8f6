//! Random expressions whose values lie in a given domain.

use super::domains::shows_its_type;
use super::{COUNTER, Generator};
use crate::structured::tree::{Binder, Brackets, Expr, Source};
use crate::structured::values::{Domain, UNBOUNDED, Value};

const ORDERS: [&str; 4] = ["<", "<=", ">", ">="];

fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::If(condition.into(), then.into(), otherwise.into())
}

impl Generator {
    /// An expression that has exactly the domain's type, wherever it stands.
    pub fn expr(&mut self, domain: &Domain, depth: usize) -> Expr {
        let Some(less) = depth.checked_sub(1) else { return self.leaf(domain, 0) };
        match self.rng.u8(..20) {
            0..4 => self.leaf(domain, depth),
            4 => conditional(self.condition(less), self.expr(domain, less), self.expr(domain, less)),
            5..9 if let Some(call) = self.call(domain, less) => call,
            _ => match domain.shape() {
                Domain::Bool => self.test(less),
                Domain::Int => self.integer(less),
                Domain::Range(low, high) => match self.integer(less) {
                    number if self.takes_risk() => number,
                    number => number.binary("%", Expr::int(high - low + 1)).binary("+", Expr::int(*low)),
                },
                Domain::Optional(present) => {
                    conditional(self.condition(less), self.expr(present, less), Expr::Literal(Value::None))
                }
                Domain::Set(_) => self.set(domain, less),
                Domain::List(item, size) => self.list(item, *size, less),
                _ => {
                    let constructor = self.pick(domain.constructors());
                    let fields = constructor.fields.iter().map(|(_, field)| self.fitting(field, less)).collect();
                    Expr::Construct(constructor, fields)
                }
            },
        }
    }

    /// An expression for a place in which `none` goes wrong. Its type may be optional.
    pub fn operand(&mut self, domain: &Domain, depth: usize) -> Expr {
        let is_optional_one = |own: &Domain| matches!(own.shape(), Domain::Optional(inner) if inner.is_within(domain));
        if self.chance(30)
            && let Some(path) = self.path(|path| is_optional_one(&path.domain))
        {
            let optional = self.read(&path, depth);
            if self.takes_risk() {
                return optional;
            }
            let is_present = optional.clone().binary("!=", Expr::Literal(Value::None));
            return conditional(is_present, optional, self.constant(domain));
        }
        self.expr(domain, depth)
    }

    /// An expression for a place that gives it its type, so that it may be `none`, `{}`, or a list for an array.
    pub fn fitting(&mut self, domain: &Domain, depth: usize) -> Expr {
        match domain.shape() {
            _ if self.chance(12) => Expr::Literal(self.value(domain)),
            Domain::Array(..) => match self.path(|path| path.is_value() && path.domain.is_within(domain)) {
                Some(path) if self.chance(40) => self.read(&path, depth),
                _ => self.elements(domain, depth),
            },
            Domain::Optional(present) if self.chance(40) => self.operand(present, depth),
            _ => self.operand(domain, depth),
        }
    }

    /// A list with an item for each index of an array.
    fn elements(&mut self, domain: &Domain, depth: usize) -> Expr {
        let Domain::Array(index, element) = domain else { return self.expr(domain, depth.saturating_sub(1)) };
        if self.chance(40) {
            return Expr::Collection(
                Brackets::List,
                (0..index.count()).map(|_| self.elements(element, depth)).collect(),
            );
        }
        self.scoped(|own| {
            let name = own.bind((**index).clone());
            let binder = Binder { name, source: Source::Domain((**index).clone()), filter: None };
            Expr::Comprehension(Brackets::List, binder.into(), Some(own.elements(element, depth).into()))
        })
    }

    pub fn arguments(&mut self, parameters: &[Domain], depth: usize) -> Vec<Expr> {
        parameters.iter().map(|parameter| self.fitting(parameter, depth)).collect()
    }

    pub fn constant(&mut self, domain: &Domain) -> Expr {
        match domain.shape() {
            _ if shows_its_type(domain) => Expr::Literal(self.typed_value(domain)),
            Domain::Optional(present) => {
                conditional(self.constant(&Domain::Bool), self.constant(present), Expr::Literal(Value::None))
            }
            Domain::Set(member) => Expr::Collection(Brackets::Set, vec![self.constant(member)]),
            _ => Expr::Collection(Brackets::List, vec![self.constant(domain.item())]),
        }
    }

    fn leaf(&mut self, domain: &Domain, depth: usize) -> Expr {
        let allowed = if self.takes_risk() { domain.widened() } else { domain.clone() };
        match self.path(|path| path.is_value() && path.domain.is_within(&allowed)) {
            Some(path) if self.chance(85) => self.read(&path, depth),
            _ => self.constant(domain),
        }
    }

    fn call(&mut self, domain: &Domain, depth: usize) -> Option<Expr> {
        let routines = self.visible.routines.clone();
        let definition =
            self.pick_where(&routines, |own| own.result.as_ref().is_some_and(|it| it.is_within(domain)))?;
        let name = self.name(&definition.owners, &definition.name, depth);
        Some(Expr::Call(name, self.arguments(&definition.parameters, depth)))
    }

    /// A bool that is seldom constant.
    pub fn condition(&mut self, depth: usize) -> Expr {
        if self.chance(75) { self.test(depth.saturating_sub(1)) } else { self.operand(&Domain::Bool, depth) }
    }

    /// A bool made by an operator whose operands have this depth.
    fn test(&mut self, depth: usize) -> Expr {
        match self.rng.u8(..16) {
            0 if depth > 0 => Expr::Function("not", vec![self.condition(depth)]),
            1..4 if depth > 0 => self.condition(depth).binary(self.pick(&["and", "or", "->"]), self.condition(depth)),
            4 | 5 if depth > 0 => self.quantified(&["all", "some"], &Domain::Bool, depth),
            6 | 7 => self.operand(&Domain::Int, depth).binary(self.pick(&ORDERS), self.operand(&Domain::Int, depth)),
            8 | 9 => {
                let collection = self.collection_domain();
                let item = collection.item();
                Expr::In(self.operand(item, depth).into(), self.operand(&collection, depth).into(), item.clone())
            }
            10 if let Some(path) = self.path(|path| matches!(path.domain.shape(), Domain::Set(_))) => {
                self.read(&path, depth).binary(self.pick(&ORDERS), self.operand(&path.domain.widened(), depth))
            }
            11 | 12 if let Some(path) = self.path(|path| matches!(path.domain.shape(), Domain::Enum(..))) => {
                let mut variants: Vec<String> = path.domain.constructors().iter().map(|own| own.name.clone()).collect();
                self.rng.shuffle(&mut variants);
                variants.truncate(self.rng.usize(1..variants.len()));
                Expr::Is(self.operand(&path.domain, depth).into(), self.pick(&["is", "is not"]), variants)
            }
            _ => {
                let path = self.path(|path| path.is_value()).unwrap();
                let left = if path.is_array() || self.chance(70) {
                    self.read(&path, depth)
                } else {
                    self.expr(&path.domain, depth)
                };
                let other = if self.chance(30) { path.domain.widened() } else { path.domain };
                let right = match self.fitting(&other, depth) {
                    same if same.to_string() == left.to_string() => Expr::Literal(self.value(&other)),
                    right => right,
                };
                left.binary(self.pick(&["==", "!="]), right)
            }
        }
    }

    fn integer(&mut self, depth: usize) -> Expr {
        match self.rng.u8(..10) {
            0 | 1 if let Some((channel, _)) = self.channel(depth) => channel.length(),
            0..3 => {
                let collection = self.collection_domain();
                self.operand(&collection, depth).length()
            }
            3 => self.quantified(&["count"], &Domain::Bool, depth),
            4 | 5 => self.quantified(&["sum", "min", "max"], &Domain::Int, depth),
            6 | 7 => self.operand(&Domain::Int, depth).binary("+", Expr::int(1)),
            _ => self.operand(&Domain::Int, depth).binary(self.pick(&["+", "-", "*"]), self.operand(&Domain::Int, 0)),
        }
    }

    fn quantified(&mut self, kinds: &[&'static str], body: &Domain, depth: usize) -> Expr {
        let kind = self.pick(kinds);
        let (binders, body) = self.scoped(|own| {
            let mut binders = vec![own.binder(depth)];
            binders.extend(own.chance(15).then(|| own.binder(0)));
            (binders, if *body == Domain::Bool { own.condition(depth) } else { own.operand(body, depth) })
        });
        let quantified = Expr::Quantified(kind, binders.clone(), body.into());
        if !matches!(kind, "min" | "max") || self.takes_risk() {
            return quantified;
        }
        let is_inhabited = Expr::Quantified("some", binders, Expr::Literal(Value::Bool(true)).into());
        conditional(is_inhabited, quantified, Expr::int(0))
    }

    fn set(&mut self, domain: &Domain, depth: usize) -> Expr {
        match self.rng.u8(..8) {
            0 => Expr::Collection(Brackets::Set, self.several(1..=2, |own| own.expr(domain.item(), depth))),
            1 | 2 => self.comprehension(Brackets::Set, domain.item(), depth),
            3 | 4 => {
                let member = Expr::Collection(Brackets::Set, vec![self.expr(domain.item(), depth)]);
                self.operand(domain, depth).binary(self.pick(&["+", "+", "-"]), member)
            }
            5 => self.operand(domain, depth).binary("+", self.operand(domain, depth)),
            _ => self.operand(domain, depth).binary(self.pick(&["-", "*"]), self.operand(&domain.widened(), depth)),
        }
    }

    fn list(&mut self, item: &Domain, size: usize, depth: usize) -> Expr {
        let list = self.operand(&Domain::List(item.clone().into(), size), depth);
        let items = Expr::Collection(Brackets::List, self.several(1..=size.min(2), |own| own.expr(item, depth)));
        let prefix = |list: Expr, most: Expr| Expr::Function("prefix", vec![list.clone(), list.length().at_most(most)]);
        let is_risky = self.takes_risk();
        let long = match self.rng.u8(..9) {
            0 => return items,
            1 if is_risky => return Expr::Function("tail", vec![list]),
            1 => {
                let has_items = list.length().binary(">", Expr::int(0));
                return conditional(has_items, Expr::Function("tail", vec![list]), items);
            }
            2 if is_risky => return Expr::Function("prefix", vec![list, self.operand(&Domain::Int, 0)]),
            2 => return prefix(list, self.operand(&Domain::Range(0, 2), 0)),
            3 | 4 => self.comprehension(Brackets::List, item, depth),
            5 | 6 => list.binary("+", items),
            7 => items.binary("+", list),
            _ => list.binary("+", self.operand(&Domain::List(item.clone().into(), size), 0)),
        };
        if size == UNBOUNDED || is_risky { long } else { prefix(long, Expr::int(size as i64)) }
    }

    fn comprehension(&mut self, brackets: Brackets, item: &Domain, depth: usize) -> Expr {
        self.scoped(|own| {
            if own.chance(55) {
                let binder = own.binder(depth);
                return Expr::Comprehension(brackets, binder.into(), Some(own.expr(item, depth).into()));
            }
            let source = match own.collection_of(item.clone()) {
                _ if item.count() <= 6 && own.chance(40) => Source::Domain(item.clone()),
                collection => Source::Collection(own.operand(&collection, depth)),
            };
            let name = own.bind(item.clone());
            Expr::Comprehension(brackets, Binder { name, source, filter: Some(own.condition(depth)) }.into(), None)
        })
    }

    fn collection_of(&mut self, item: Domain) -> Domain {
        if self.chance(50) { Domain::Set(item.into()) } else { Domain::List(item.into(), UNBOUNDED) }
    }

    fn collection_domain(&mut self) -> Domain {
        match self.path(|path| path.is_value() && matches!(path.domain.shape(), Domain::Set(_) | Domain::List(..))) {
            Some(path) if self.chance(75) => path.domain,
            _ => {
                let item = self.domain_in_use();
                let item = if item.count() <= 9 { item } else { Domain::Int };
                self.collection_of(item)
            }
        }
    }

    /// A binder, whose variable stays in scope.
    pub fn binder(&mut self, depth: usize) -> Binder {
        let (source, item) = match self.rng.u8(..10) {
            0..3 if let Some((channel, path)) = self.channel(depth) => {
                (Source::Collection(channel), path.domain.item().clone())
            }
            3 | 4 => {
                let domain = self.domain(6);
                (Source::Domain(domain.clone()), domain)
            }
            // One end reads the state, because a constant range may not be empty.
            5 if self.chance(50) => (Source::Range(Expr::int(1), Expr::name(COUNTER)), Domain::Range(1, 2)),
            5 => (Source::Range(Expr::name(COUNTER), self.operand(&Domain::Range(0, 2), 0)), Domain::Range(0, 2)),
            _ => {
                let collection = self.collection_domain();
                (Source::Collection(self.operand(&collection, depth.min(1))), collection.item().clone())
            }
        };
        let name = self.bind(item);
        Binder { name, source, filter: self.chance(45).then(|| self.condition(depth.min(1))) }
    }
}
