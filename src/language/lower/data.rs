//! Lowers the expressions that build structured values and take them apart.

use std::rc::Rc;

use super::algebra::Cases;
use super::layout::{Layout, LayoutKind};
use super::values::{Constant, Symbolic};
use super::{Lowered, Lowerer, refuse};
use crate::language::syntax::ast::{Collection, Operator};
use crate::language::typing::tree::{Expr, Type};
use crate::model::{Domain, ExprId, Phrase, Sort};
use crate::source::{Code, Span};

impl Lowerer<'_> {
    /// Lowers an expression whose value may not be `none`, and raises a fault where it is.
    pub(super) fn present(&mut self, expr: &Expr) -> Lowered<Symbolic> {
        let value = self.value(expr)?;
        let Symbolic::Optional(is_present, value) = value else { return Ok(value) };
        let is_none = self.exprs.not(is_present);
        self.raise(is_none, expr.span, |this| Phrase::new(format!("`{}` is none", this.text(expr.span))));
        Ok(Rc::unwrap_or_clone(value))
    }

    /// Lowers the left side of `in`, which may be `none` only if a member may be.
    pub(super) fn sought(&mut self, subject: &Expr, may_be_none: bool) -> Lowered<Symbolic> {
        if may_be_none { self.value(subject) } else { self.present(subject) }
    }

    /// Lowers a record or a variant, and raises a fault for each field that is outside its domain.
    pub(super) fn construct(&mut self, ty: &Type, variant: usize, written: &[Expr]) -> Lowered<Symbolic> {
        let &Type::Data(id) = ty else { unreachable!("only a record or an enum has fields") };
        let owner = self.declaration(id);
        // Where no one instance gives the domains, the fields are checked when the value is passed to one.
        let layout = self.named_layout(id)?;
        let mut slots = layout.iter().flat_map(|layout| layout.fields(variant));
        let mut fields = Vec::new();
        for (field, binder) in written.iter().zip(&owner.fields[variant]) {
            let value = self.value(field)?;
            self.spend(value.weight(), field.span)?;
            let name = owner.values.get(variant).unwrap_or(&owner.name.text);
            let lead = |_: &mut Self| Phrase::new(format!("the field `{}` of `{name}` is ", binder.name));
            fields.push(match slots.next() {
                Some(slot) => self.range_checked(&value, &slot.layout, field.span, lead),
                None => value,
            });
        }
        Ok(self.tagged(variant, fields))
    }

    /// Lists where each variant of this type has the named field: the variant, the field's position in it, and the
    /// condition that the tag is that variant.
    pub(super) fn field_cases(&mut self, ty: &Type, name: &str, tag: ExprId) -> Cases<(usize, usize)> {
        let &Type::Data(id) = ty.present() else { unreachable!("only a record or an enum has fields") };
        let positions = self.declaration(id).field_positions(name);
        let cases = positions.map(|found| (found, self.exprs.eq_constant(tag, found.0 as i64)));
        cases.filter(|&(_, is_variant)| is_variant != ExprId::FALSE).collect()
    }

    /// Lowers `whole.name`, and raises a fault where the value has no such field.
    pub(super) fn field(&mut self, whole: &Expr, name: &str, span: Span) -> Lowered<Symbolic> {
        let value = self.present(whole)?;
        let cases = self.field_cases(&whole.ty, name, value.term());
        if (cases.len() as u64) < self.exprs.bounds(value.term()).size() {
            let has_field = self.exprs.or(cases.iter().map(|&(_, is_variant)| is_variant));
            let lacks_field = self.exprs.not(has_field);
            self.raise(lacks_field, span, |this| {
                let lead = Phrase::new(format!("`{}` is ", this.text(whole.span)));
                this.with_hole(lead, &value, whole.ty.present()).text(format!(", which has no field `{name}`"))
            });
        }
        let merged = |others: Symbolic, ((variant, position), is_variant)| {
            self.merge(is_variant, value.field(variant, position), &others)
        };
        Ok(cases.into_iter().fold(Symbolic::Undefined, merged))
    }

    /// Lowers the index of `whole[index]`, where `list` is the value of `whole`, and raises a fault where it is out of
    /// bounds. Returns its position and the range of that, or `None` if the list is always empty.
    pub(super) fn item_position(
        &mut self,
        whole: &Expr,
        list: &Symbolic,
        index: &Expr,
    ) -> Lowered<Option<(ExprId, Domain)>> {
        let lead = |this: &mut Self| Phrase::new(format!("the index of `{}` is ", this.text(whole.span)));
        if let Type::Array(..) = whole.ty.present() {
            let indices = match (&list.list().indices, list) {
                (Some(indices), _) => indices,
                (None, Symbolic::Undefined) => return Ok(None),
                (None, _) => {
                    return refuse(Code::Type, whole.span, "this is a list here, and has no indices of an array");
                }
            };
            let value = self.value(index)?;
            let value = self.range_checked(&value, indices, index.span, lead);
            return Ok(self.positions(&[value], std::slice::from_ref(indices), index.span)?.pop());
        }
        let position = self.term(index)?;
        let length = list.list().length;
        let sides = [self.exprs.lt(position, ExprId::ZERO), self.exprs.le(length, position)];
        let is_outside = self.exprs.or(sides);
        self.raise(is_outside, index.span, |this| {
            lead(this).value(position, Sort::Int).text(", and its length is ").value(length, Sort::Int)
        });
        let range = Domain { low: 0, high: list.list().items.len() as i64 - 1 };
        Ok((range.high >= 0).then(|| (self.exprs.clamp(position, range), range)))
    }

    /// Lowers `whole[index]`.
    pub(super) fn item(&mut self, whole: &Expr, index: &Expr) -> Lowered<Symbolic> {
        let list = self.present(whole)?;
        let Some((position, range)) = self.item_position(whole, &list, index)? else { return Ok(Symbolic::Undefined) };
        let option = |value: i64| list.item((value - range.low) as usize).clone();
        let options = Vec::from_iter(self.exprs.bounds(position).values().map(option));
        self.spend(options.len(), index.span)?;
        Ok(self.select(position, &options))
    }

    /// Builds the set or the list of the values whose conditions hold.
    pub(super) fn collect(&mut self, kind: Collection, values: Cases<Symbolic>, span: Span) -> Lowered<Symbolic> {
        // Charging for every part keeps a few definitions from building a value that is too large to walk through.
        values.iter().try_for_each(|(value, _)| self.spend(value.weight(), span))?;
        if kind == Collection::Set {
            return self.set_of(&values, span);
        }
        let mut items = Vec::new();
        let mut length = ExprId::ZERO;
        for (value, counts) in values {
            self.put(&mut items, length, &value, span)?;
            length = self.exprs.sum([length, counts]);
        }
        Ok(self.list(length, items))
    }

    /// Sets the item at a symbolic position.
    fn put(&mut self, items: &mut Vec<Symbolic>, position: ExprId, value: &Symbolic, span: Span) -> Lowered<()> {
        let bounds = self.exprs.bounds(position);
        self.spend(bounds.size() as usize, span)?;
        items.resize(items.len().max(bounds.high as usize + 1), Symbolic::Undefined);
        for candidate in bounds.values() {
            let is_here = self.exprs.eq_constant(position, candidate);
            items[candidate as usize] = self.merge(is_here, value, &items[candidate as usize]);
        }
        Ok(())
    }

    /// Builds `left + right` of two lists.
    pub(super) fn joined(&mut self, left: &Symbolic, right: &Symbolic, span: Span) -> Lowered<Symbolic> {
        self.spend(left.weight() + right.weight(), span)?;
        let mut items = left.list().items.clone();
        for (offset, item) in (0..).zip(&right.list().items) {
            let position = self.exprs.plus_constant(left.list().length, offset);
            self.put(&mut items, position, item, span)?;
        }
        let length = self.exprs.sum([left.list().length, right.list().length]);
        Ok(self.list(length, items))
    }

    /// Lowers `tail(list)`, and raises a fault where the list is empty.
    pub(super) fn tail(&mut self, written: &Expr) -> Lowered<Symbolic> {
        let list = self.present(written)?;
        let length = list.list().length;
        let is_empty = self.exprs.eq_constant(length, 0);
        self.raise(is_empty, written.span, |this| Phrase::new(format!("`{}` is empty", this.text(written.span))));
        let shorter = self.exprs.plus_constant(length, -1);
        let shorter = self.exprs.max(&[shorter, ExprId::ZERO]);
        self.spend(list.list().items.len(), written.span)?;
        Ok(self.list(shorter, list.list().items.iter().skip(1).cloned().collect()))
    }

    /// Lowers `prefix(list, count)`, and raises a fault where the list is shorter than that.
    pub(super) fn prefix_of(&mut self, written: &Expr, count: &Expr) -> Lowered<Symbolic> {
        let list = self.present(written)?;
        let length = list.list().length;
        let kept = self.term(count)?;
        let sides = [self.exprs.lt(kept, ExprId::ZERO), self.exprs.lt(length, kept)];
        let is_outside = self.exprs.or(sides);
        self.raise(is_outside, count.span, |this| {
            let lead = Phrase::new(format!("`{}` has no prefix of length ", this.text(written.span)));
            lead.value(kept, Sort::Int).text(": its length is ").value(length, Sort::Int)
        });
        let items = list.list().items.clone();
        self.spend(items.len(), written.span)?;
        let kept = self.exprs.clamp(kept, Domain { low: 0, high: items.len() as i64 });
        Ok(self.list(kept, items))
    }

    /// Builds the condition that a value is in a set or a list.
    pub(super) fn contains(&mut self, collection: &Symbolic, value: &Symbolic, span: Span) -> Lowered<ExprId> {
        if let Symbolic::Set(members) = collection {
            if let Some(constant) = self.as_constant(value) {
                return Ok(collection.has(&constant));
            }
            if let &Symbolic::Scalar(term) = value
                && self.exprs.bounds(term).size() <= members.len() as u64
            {
                let bits =
                    Vec::from_iter(self.exprs.bounds(term).values().map(|it| collection.has(&Constant::Scalar(it))));
                return self.spend(bits.len(), span).map(|()| self.exprs.select(term, &bits));
            }
        }
        let mut cases = Vec::new();
        for (element, counts) in self.elements_of(collection) {
            self.spend(1, span)?;
            let is_same = self.equal(value, &element);
            cases.push(self.exprs.and([counts, is_same]));
        }
        Ok(self.exprs.or(cases))
    }

    /// Builds the number of members of a set, or of items of a list.
    pub(super) fn size(&mut self, collection: &Symbolic) -> ExprId {
        let Symbolic::Set(members) = collection else { return collection.list().length };
        self.terms += members.len();
        self.exprs.sum(members.values().copied())
    }

    /// Builds a union, a difference, an intersection or a comparison of two sets.
    pub(super) fn set_operation(&mut self, operator: Operator, left: &Symbolic, right: &Symbolic) -> Symbolic {
        if matches!(operator, Operator::Gt | Operator::Ge) {
            return self.set_operation(if operator == Operator::Gt { Operator::Lt } else { Operator::Le }, right, left);
        }
        if matches!(operator, Operator::Lt | Operator::Le) {
            self.terms += left.members().len();
            let inclusion = |(member, &is_member)| self.exprs.implies(is_member, right.has(member));
            let mut parts = Vec::from_iter(left.members().iter().map(inclusion));
            if operator == Operator::Lt {
                let is_same = self.equal(left, right);
                parts.push(self.exprs.not(is_same));
            }
            return Symbolic::Scalar(self.exprs.and(parts));
        }
        let mut members = if operator == Operator::Mul { Default::default() } else { left.members().clone() };
        self.terms += right.members().len() + members.len() / COPIES_PER_TERM;
        for (member, &in_right) in right.members() {
            let is_member = self.membership_after(operator, left.has(member), in_right);
            match is_member {
                ExprId::FALSE => members.remove(member),
                _ => members.insert(member.clone(), is_member),
            };
        }
        Symbolic::Set(members.into())
    }

    /// Builds the condition that a value is in the union, the difference or the intersection of two sets.
    pub(super) fn membership_after(&mut self, operator: Operator, in_left: ExprId, in_right: ExprId) -> ExprId {
        match operator {
            Operator::Add => self.exprs.or([in_left, in_right]),
            Operator::Sub => {
                let is_kept = self.exprs.not(in_right);
                self.exprs.and([in_left, is_kept])
            }
            _ => self.exprs.and([in_left, in_right]),
        }
    }

    /// Checks that two values which stand in for each other have the same indices, if either is an array. A list of
    /// another length raises a fault.
    pub(super) fn check_same_shape(&mut self, left: &Symbolic, right: &Symbolic, span: Span) -> Lowered<()> {
        let (Symbolic::List(left), Symbolic::List(right)) = (left, right) else { return Ok(()) };
        match (&left.indices, &right.indices) {
            (None, None) => return Ok(()),
            (Some(these), Some(those)) => self.check_same_indices(these, those, span)?,
            (indices, _) => {
                let [array, list] = if indices.is_some() { [left, right] } else { [right, left] };
                let is_whole = self.exprs.eq(list.length, array.length);
                let is_not_whole = self.exprs.not(is_whole);
                self.raise(is_not_whole, span, |_| {
                    let lead = Phrase::new("a list of length ").value(list.length, Sort::Int);
                    lead.text(format!(" stands for an array of {} elements", array.items.len()))
                });
            }
        }
        left.items.iter().zip(&right.items).try_for_each(|(left, right)| self.check_same_shape(left, right, span))
    }

    /// Checks that an array which is stored in another has that one's indices.
    pub(super) fn check_fits_array(&self, layout: &Layout, value: &Symbolic, span: Span) -> Lowered<()> {
        let LayoutKind::Array(indices, element) = &layout.kind else { return Ok(()) };
        value.list().indices.iter().try_for_each(|given| self.check_same_indices(indices, given, span))?;
        value.list().items.iter().try_for_each(|item| self.check_fits_array(element, item, span))
    }

    fn check_same_indices(&self, these: &Layout, those: &Layout, span: Span) -> Lowered<()> {
        if these == those {
            return Ok(());
        }
        let [these, those] = [these, those].map(|indices| self.spelled(indices));
        refuse(Code::Type, span, format!("the indices of one array are {these}, and those of the other are {those}"))
    }
}

/// Copying this many members of a set costs about as much as building one term.
const COPIES_PER_TERM: usize = 32;
