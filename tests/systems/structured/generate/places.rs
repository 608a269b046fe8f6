//! Random names with the fields, items and elements below them, and the guards that make them safe to use.

use super::{CONSTANT, Generator, INSTANCE_INDICES, Readable};
use crate::structured::tree::{Expr, Name, VariableKind};
use crate::structured::values::{Domain, Value};

#[derive(Clone)]
enum Selector {
    /// The value of something optional. It is not written, but needs a guard.
    Present,
    /// With the variants that have it, if some lack it.
    Field(String, Option<Vec<String>>),
    Item(usize),
    Element(Domain),
}

/// A way down from a name, before its indices are chosen.
#[derive(Clone)]
pub struct Path {
    pub root: Readable,
    selectors: Vec<Selector>,
    pub domain: Domain,
}

pub struct Place {
    pub expr: Expr,
    /// The condition under which it exists, unless it always does or the generator takes the risk.
    pub guard: Option<Expr>,
}

impl Path {
    pub fn is_channel(&self) -> bool {
        matches!(self.root.kind, Some(VariableKind::Channel { .. }))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.domain, Domain::Array(..))
    }

    /// Whether it can be used as a whole. A channel cannot, and the record of a message has no name.
    pub fn is_value(&self) -> bool {
        !self.is_channel() && self.domain.constructors().iter().all(|constructor| !constructor.name.is_empty())
    }

    fn then(&self, selector: Selector, domain: &Domain) -> Path {
        Path { root: self.root.clone(), selectors: [&self.selectors[..], &[selector]].concat(), domain: domain.clone() }
    }

    fn children(&self) -> Vec<Path> {
        match self.domain.shape() {
            Domain::Array(index, element) => vec![self.then(Selector::Element((**index).clone()), element)],
            _ if self.is_channel() => Vec::new(),
            Domain::Optional(present) => self.then(Selector::Present, present).children(),
            Domain::List(item, size) => vec![self.then(Selector::Item(*size), item)],
            other => {
                let variants = other.constructors();
                let field = |(name, domain): &(String, Domain)| {
                    let having = variants.iter().filter(|variant| variant.position_of(name).is_some());
                    let having: Vec<String> = having.map(|variant| variant.name.clone()).collect();
                    self.then(Selector::Field(name.clone(), (having.len() < variants.len()).then_some(having)), domain)
                };
                variants.iter().flat_map(|variant| &variant.fields).map(field).collect()
            }
        }
    }
}

impl Generator {
    /// The latest names are the likeliest, so that locals get used, and the constant is the least likely.
    pub fn path(&mut self, is_fit: impl Fn(&Path) -> bool) -> Option<Path> {
        let mut pending: Vec<Path> = (self.visible.values.iter())
            .map(|root| Path { root: root.clone(), selectors: Vec::new(), domain: root.domain.clone() })
            .collect();
        let mut fit = Vec::new();
        while let Some(path) = pending.pop() {
            pending.extend(path.children());
            fit.extend(is_fit(&path).then_some(path));
        }
        if fit.iter().any(|path| path.root.name != CONSTANT) && self.chance(75) {
            fit.retain(|path| path.root.name != CONSTANT);
        }
        let considered = if self.chance(30) { fit.len().min(2) } else { fit.len() };
        self.rng.choice(&fit[..considered]).cloned()
    }

    /// The domain of something that can be read here, and is no array.
    pub fn domain_in_use(&mut self) -> Domain {
        self.path(|path| path.is_value() && !path.is_array()).unwrap().domain
    }

    pub fn name(&mut self, owners: &[bool], text: &str, depth: usize) -> Name {
        let owners = owners.iter().map(|is_array| is_array.then(|| self.index(&INSTANCE_INDICES, depth))).collect();
        Name { owners, text: text.into() }
    }

    fn index(&mut self, domain: &Domain, depth: usize) -> Expr {
        match depth.checked_sub(1) {
            Some(less) if self.chance(70) => self.fitting(domain, less),
            _ => Expr::Literal(self.value(domain)),
        }
    }

    pub fn place(&mut self, path: &Path, depth: usize) -> Place {
        let mut expr = Expr::Name(self.name(&path.root.owners, &path.root.name, depth));
        let mut guards = Vec::new();
        for selector in path.selectors.clone() {
            match selector {
                Selector::Present => guards.push(expr.clone().binary("!=", Expr::Literal(Value::None))),
                Selector::Field(name, having) => {
                    guards.extend(having.map(|variants| Expr::Is(expr.clone().into(), "is", variants)));
                    expr = Expr::Field(expr.into(), name);
                }
                Selector::Item(size) => {
                    let index = self.index(&Domain::Range(0, size.min(3) as i64 - 1), depth);
                    guards.push(index.clone().binary("<", expr.length()));
                    expr = Expr::Item(expr.into(), index.into());
                }
                Selector::Element(indices) => {
                    expr = Expr::Element(expr.into(), self.index(&indices, depth).into(), indices);
                }
            }
        }
        guards.retain(|_| !self.takes_risk());
        Place { expr, guard: Expr::conjunction(guards) }
    }

    /// The value at a path, or a constant where there is none.
    pub fn read(&mut self, path: &Path, depth: usize) -> Expr {
        match self.place(path, depth) {
            Place { expr, guard: Some(guard) } => {
                Expr::If(guard.into(), expr.into(), self.constant(&path.domain).into())
            }
            Place { expr, .. } => expr,
        }
    }

    /// One channel, with its path.
    pub fn channel(&mut self, depth: usize) -> Option<(Expr, Path)> {
        let path = self.path(|path| path.is_channel() && !path.is_array())?;
        Some((self.place(&path, depth).expr, path))
    }
}
