//! Evaluates domains to their layouts, and lists their values.

use std::rc::Rc;

use super::layout::{Layout, LayoutKind, tuples};
use super::values::{Constant, Symbolic};
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::{self, Binder, DeclId, DeclarationKind, DomainKind, Expr, Type};
use crate::model::Domain;
use crate::source::{Code, Span};
use crate::spec::limits;

/// The range of an `int` parameter.
const INTEGERS: Domain = Domain { low: -i64::MAX, high: i64::MAX };

impl Lowerer<'_> {
    /// Evaluates a domain in the current instance.
    pub(super) fn layout(&mut self, domain: &tree::Domain) -> Lowered<Rc<Layout>> {
        // A module's domains share their spans with those of its other uses, so only the address tells them apart.
        let key = (std::ptr::from_ref(domain), self.instance);
        if let Some(known) = self.layouts.get(&key) {
            return Ok(known.clone());
        }
        let layout = crate::stack::grow(|| self.with_locals(Vec::new(), |this| this.new_layout(domain)))?;
        if layout.depth > limits::DATA_DEPTH || layout.size > limits::CELLS {
            let message =
                format!("a value has at most {} parts, nested at most {} deep", limits::CELLS, limits::DATA_DEPTH);
            return refuse(Code::Limit, domain.span, message);
        }
        self.layouts.insert(key, layout.clone());
        Ok(layout)
    }

    fn new_layout(&mut self, domain: &tree::Domain) -> Lowered<Rc<Layout>> {
        let kind = match (&domain.kind, &domain.ty) {
            (DomainKind::Whole, Type::Bool) => LayoutKind::Scalar(Domain::BOOL),
            (DomainKind::Whole, &Type::Enum(id)) => {
                LayoutKind::Scalar(Domain { low: 0, high: self.declaration(id).values.len() as i64 - 1 })
            }
            (DomainKind::Whole, &Type::Data(id)) => return self.layout_of_fields(id),
            (DomainKind::Whole, _) => LayoutKind::Scalar(INTEGERS),
            (&DomainKind::Named(id), _) => {
                return self.named_layout(id).map(|layout| layout.expect("typing lets a path name only its own types"));
            }
            (DomainKind::Range(low, high), _) => LayoutKind::Scalar(self.constant_range(low, high, domain.span)?),
            (DomainKind::Optional(present), _) => {
                let present = self.layout(present)?;
                if present.count < u64::MAX && present.first_cell().low == INTEGERS.low {
                    return refuse(Code::Limit, domain.span, "this value may not fit in 64 bits");
                }
                LayoutKind::Optional(present)
            }
            (DomainKind::Set(member), _) => LayoutKind::Set(self.layout(member)?),
            (DomainKind::List(item, size), _) => LayoutKind::List(self.layout(item)?, self.capacity(size, "list")?),
        };
        Ok(Layout::new(domain.ty.clone(), kind))
    }

    /// Evaluates the domain of a `type`, `enum` or `record`. It returns `None` outside an array of instances for one
    /// that each of them declares.
    pub(super) fn named_layout(&mut self, id: DeclId) -> Lowered<Option<Rc<Layout>>> {
        let DeclarationKind::Type(named) = &self.declaration(id).kind else { unreachable!("typing found a type") };
        let home = self.sole_instance(self.declaration(id).instance)?;
        home.map(|home| self.inside(home, Vec::new(), |this| this.layout(named))).transpose()
    }

    /// Lays out the values of a record or an enum, or the messages of a channel.
    pub(super) fn layout_of_fields(&mut self, id: DeclId) -> Lowered<Rc<Layout>> {
        let declaration = self.declaration(id);
        let mut variants = Vec::new();
        for fields in &declaration.fields {
            variants.push(Vec::from_iter(fields.iter().map(|field| &*field.name).zip(self.layouts(fields)?)));
        }
        Ok(Layout::tagged(Type::Data(id), !declaration.values.is_empty(), variants))
    }

    /// Evaluates the size of a list or a channel. `what` says which it is.
    pub(super) fn capacity(&mut self, size: &Expr, what: &str) -> Lowered<usize> {
        let capacity = self.constant(size)?;
        if !(1..=limits::CELLS as i64).contains(&capacity) {
            let message = format!("a {what}'s size is from 1 to {}, not {capacity}", limits::CELLS);
            return refuse(Code::BadConstant, size.span, message);
        }
        Ok(capacity as usize)
    }

    /// Evaluates a range with constant ends. One that is empty or too large is an error.
    pub(super) fn constant_range(&mut self, low: &Expr, high: &Expr, span: Span) -> Lowered<Domain> {
        let range = Domain { low: self.constant(low)?, high: self.constant(high)? };
        if range.low > range.high {
            return refuse(Code::EmptyRange, span, format!("this range is {range}, which is empty"));
        }
        if range.size() > limits::DOMAIN {
            return refuse(Code::Limit, span, format!("a range has at most {} values", limits::DOMAIN));
        }
        Ok(range)
    }

    /// Evaluates the domain of each binder.
    pub(super) fn layouts(&mut self, binders: &[Binder]) -> Lowered<Vec<Rc<Layout>>> {
        binders.iter().map(|binder| self.layout(&binder.domain)).collect()
    }

    /// Lists a domain's values in ascending order, once for each domain. The caller has checked their count.
    pub(super) fn listing(&mut self, layout: &Rc<Layout>) -> Rc<[Constant]> {
        self.listings.entry(layout.clone()).or_insert_with(|| layout.values().into()).clone()
    }

    /// Lists the values of a domain that is about to be unrolled, and charges for them.
    pub(super) fn unrolled(&mut self, layout: &Rc<Layout>, span: Span) -> Lowered<Vec<Symbolic>> {
        self.spend((layout.count as usize).saturating_mul(layout.size), span)?;
        Ok(self.values_of(layout))
    }

    fn values_of(&mut self, layout: &Rc<Layout>) -> Vec<Symbolic> {
        match layout.range() {
            Some(range) => range.values().map(|value| self.integer(value)).collect(),
            None => self.listing(layout).iter().map(|constant| self.lift(constant)).collect(),
        }
    }

    /// Lists the Cartesian product of the binders' domains in row-major order, or returns `None` if it has more than
    /// `max_count` tuples.
    pub(super) fn cartesian_product(
        &mut self,
        binders: &[Binder],
        max_count: usize,
    ) -> Lowered<Option<Vec<Vec<Symbolic>>>> {
        let layouts = self.layouts(binders)?;
        if layouts.iter().fold(1u64, |count, layout| count.saturating_mul(layout.count)) > max_count as u64 {
            return Ok(None);
        }
        let mut factors = Vec::new();
        for (layout, binder) in layouts.iter().zip(binders) {
            factors.push(if layout.size == 1 { self.values_of(layout) } else { self.unrolled(layout, binder.span)? });
        }
        Ok(Some(tuples(factors)))
    }

    /// Lists the indices of an array that has been laid out, and so is within the limits.
    pub(super) fn index_tuples(&mut self, binders: &[Binder]) -> Lowered<Vec<Vec<Symbolic>>> {
        Ok(self.cartesian_product(binders, usize::MAX)?.unwrap_or_default())
    }
}
