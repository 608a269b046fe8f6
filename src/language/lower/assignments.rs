//! Executes assignments: finds the variables that a target may denote, and writes the value's cells to them.

use std::ops::Range;
use std::rc::Rc;

use super::encoding::Misfits;
use super::layout::{Layout, LayoutKind};
use super::places::Access;
use super::store::Assignment;
use super::values::{Constant, Symbolic};
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::Operator;
use crate::language::typing::tree::{Expr, ExprKind, Type, VarRole};
use crate::model::{ExprId, Phrase};
use crate::source::Span;

/// A part of an element that an assignment may write.
struct Part {
    /// The condition under which it is the part that the target denotes.
    is_selected: ExprId,
    layout: Rc<Layout>,
    /// The position of its first cell in the element.
    offset: usize,
}

impl Part {
    /// Returns the part of this one that has these of its cells.
    fn inner(&self, layout: &Rc<Layout>, cells: &Range<usize>, is_selected: ExprId) -> Part {
        Part { is_selected, layout: layout.clone(), offset: self.offset + cells.start }
    }

    /// Returns the layout without `optional`, which has the same cells.
    fn present_layout(&self) -> &Layout {
        if let LayoutKind::Optional(present) = &self.layout.kind { present } else { &self.layout }
    }
}

impl Lowerer<'_> {
    /// Executes an assignment. A value outside the target's domain raises a fault, or for a `bounded var` cuts the
    /// branch.
    pub(super) fn assign(&mut self, target: &Expr, written: &Expr) -> Lowered<()> {
        let place = target.root().expect("typing found a variable");
        let span = target.span.to(written.span);
        let accesses = self.accesses(place)?;
        if let (ExprKind::Use(_), Type::Set(_), [only]) = (&target.kind, &target.ty, &accesses[..])
            && let Some(changes) = self.changes_to_set(only, written)?
        {
            return self.change_members(only, &changes, span);
        }
        let mut targets = Vec::new();
        for access in accesses {
            let parts = self.only_if(access.is_selected, |this| this.parts_of(target, &access))?;
            targets.extend(parts.into_iter().map(|part| (access.clone(), part)));
        }
        let value = (!matches!(written.kind, ExprKind::Any)).then(|| self.value(written)).transpose()?;
        // The value is fitted and encoded once for each layout that the target may have.
        let groups =
            Vec::from_iter(targets.chunk_by(|(a, x), (b, y)| a.instance == b.instance && x.layout == y.layout));
        for group in &groups {
            let (access, Part { layout, .. }) = &group[0];
            let selections =
                Vec::from_iter(group.iter().map(|(_, it)| self.exprs.and([access.is_selected, it.is_selected])));
            let counts = if groups.len() == 1 { ExprId::TRUE } else { self.exprs.or(selections.iter().copied()) };
            let cells = match &value {
                Some(value) => self.assigned_cells(target, access, (value, layout), counts, span)?,
                None => self.choose_cells(layout),
            };
            cells.iter().try_for_each(|&cell| self.check_limits(cell, span))?;
            for ((_, part), is_selected) in group.iter().zip(selections) {
                self.write_part(access, part.offset, is_selected, &cells, span)?;
            }
        }
        Ok(())
    }

    /// If the value is the accessed set itself with members of its domain added or removed, returns those changes. They
    /// can be made without a look at the other members, of which a set of messages has thousands.
    fn changes_to_set(&mut self, access: &Access, mut written: &Expr) -> Lowered<Option<Vec<(Operator, Symbolic)>>> {
        let mut operations = Vec::new();
        while let ExprKind::Binary(operator @ (Operator::Add | Operator::Sub), left, right) = &written.kind {
            operations.push((*operator, right));
            written = left;
        }
        let ExprKind::Use(source) = &written.kind else { return Ok(None) };
        let is_same = |it: &Access| (it.instance, &it.indices) == (access.instance, &access.indices);
        if source.declaration != access.id || !matches!(&self.accesses(source)?[..], [only] if is_same(only)) {
            return Ok(None);
        }
        let changes = operations.into_iter().rev().map(|(operator, operand)| Ok((operator, self.present(operand)?)));
        let changes = changes.collect::<Lowered<Vec<_>>>()?;
        let layout = self.layout_at(access);
        let fits =
            |(_, operand): &(_, Symbolic)| layout.contains(&Constant::Set(operand.members().keys().cloned().collect()));
        Ok(changes.iter().all(fits).then_some(changes))
    }

    fn change_members(&mut self, access: &Access, changes: &[(Operator, Symbolic)], span: Span) -> Lowered<()> {
        let LayoutKind::Set(member) = &self.layout_at(access).kind else { unreachable!("typing found a set") };
        let listing = self.listing(member);
        let positions = self.positions(&access.indices, &access.dimensions, span)?;
        for (number, is_element) in self.candidates(&positions) {
            for (operator, operand) in changes {
                self.spend(operand.members().len(), span)?;
                for (member, &is_changed) in operand.members() {
                    let variable = self.variable_at(access, number, listing.partition_point(|other| other < member));
                    let was_member = self.read(variable);
                    let is_member = self.membership_after(*operator, was_member, is_changed);
                    self.check_limits(is_member, span)?;
                    self.write_if(is_element, variable, is_member);
                }
            }
        }
        Ok(())
    }

    /// Lists the parts of the accessed element that the target may denote, and raises the faults of its fields and
    /// indices.
    fn parts_of(&mut self, target: &Expr, access: &Access) -> Lowered<Vec<Part>> {
        let (ExprKind::Field(whole, _) | ExprKind::Item(whole, _)) = &target.kind else {
            return Ok(vec![Part { is_selected: ExprId::TRUE, layout: self.layout_at(access), offset: 0 }]);
        };
        let outer_parts = crate::stack::grow(|| self.parts_of(whole, access))?;
        let value = self.present(whole)?;
        let mut parts = Vec::new();
        match &target.kind {
            ExprKind::Field(_, name) => {
                self.field(whole, &name.text, target.span)?;
                let cases = self.field_cases(&whole.ty, &name.text, value.term());
                for (outer, &((variant, position), is_variant)) in pairs(&outer_parts, &cases) {
                    let slot = outer.present_layout().fields(variant).nth(position).expect("typing found the field");
                    parts.push(outer.inner(&slot.layout, &slot.cells, self.exprs.and([outer.is_selected, is_variant])));
                }
            }
            ExprKind::Item(_, index) => {
                let position = self.item_position(whole, &value, index)?;
                let cases = position.map_or(Vec::new(), |position| self.candidates(&[position]));
                for (outer, &(number, is_item)) in pairs(&outer_parts, &cases) {
                    // A list in another instance of the module may be longer.
                    let Some((item, cells)) = outer.present_layout().item(number) else { continue };
                    parts.push(outer.inner(item, &cells, self.exprs.and([outer.is_selected, is_item])));
                }
            }
            _ => unreachable!("handled above"),
        }
        self.spend(parts.len(), target.span).map(|()| parts)
    }

    /// Fits the value to the target's layout where `counts` holds, and returns its cells.
    fn assigned_cells(
        &mut self,
        target: &Expr,
        access: &Access,
        (value, layout): (&Symbolic, &Rc<Layout>),
        counts: ExprId,
        span: Span,
    ) -> Lowered<Vec<ExprId>> {
        self.check_fits_array(layout, value, span)?;
        let mut misfits = Misfits::default();
        let fitted = self.conform(layout, value, counts, &mut misfits);
        let is_bounded = self.declaration(access.id).role() == Some(VarRole::Bounded);
        let past_bound = if is_bounded { std::mem::take(&mut misfits.out_of_range) } else { Vec::new() };
        let lead = |this: &mut Self| match target.kind {
            ExprKind::Use(_) => this.quoted(access).text(" is assigned "),
            _ => Phrase::new(format!("`{}` is assigned ", this.text(target.span))),
        };
        self.raise_misfits(misfits.all(), (value, layout), span, lead);
        if !past_bound.is_empty() {
            let is_past_bound = self.exprs.or(past_bound);
            self.cut(is_past_bound);
        }
        Ok(self.encode(layout, &fitted))
    }

    /// Writes cells at an offset in the accessed element, where `is_selected` holds.
    fn write_part(
        &mut self,
        access: &Access,
        offset: usize,
        is_selected: ExprId,
        cells: &[ExprId],
        span: Span,
    ) -> Lowered<()> {
        let positions = self.positions(&access.indices, &access.dimensions, span)?;
        for (number, is_element) in self.candidates(&positions) {
            let condition = self.exprs.and([is_selected, is_element]);
            for (cell, &value) in (offset..).zip(cells) {
                let variable = self.variable_at(access, number, cell);
                // Most members of a large set stay as they are, and then cost nothing later.
                if cells.len() > 1 && self.read(variable) == value {
                    continue;
                }
                self.write_if(condition, variable, value);
                self.spend(usize::from(cells.len() > 1), span)?;
                if let Some(assignments) = &mut self.store.assignments {
                    let condition = self.exprs.and([self.draft.path, condition]);
                    assignments.push(Assignment { span, condition, variable, value });
                }
            }
        }
        Ok(())
    }
}

/// Iterates over all pairs of an element of `first` and one of `second`.
fn pairs<'p, A, B>(first: &'p [A], second: &'p [B]) -> impl Iterator<Item = (&'p A, &'p B)> {
    first.iter().flat_map(move |a| second.iter().map(move |b| (a, b)))
}
