//! Resolves places, and reads them. A symbolic index becomes a case split over the elements that it may denote.

use std::rc::Rc;

use super::algebra::Cases;
use super::instances::InstanceId;
use super::layout::Layout;
use super::values::Symbolic;
use super::{Lowered, Lowerer};
use crate::language::typing::tree::{DeclId, DeclarationKind, Expr, Place};
use crate::model::{Domain, ExprId, Phrase, VarId};
use crate::source::Span;

/// The position of an index along its dimension, and the range of those positions. A scalar is its own position.
pub type Position = (ExprId, Domain);

/// A declaration, its instance, its arguments, and the version of the store.
pub type CallKey = (DeclId, InstanceId, Vec<Symbolic>, usize);

/// A declaration in one instance, with indices or arguments that are within their domains.
#[derive(Clone)]
pub struct Access {
    pub id: DeclId,
    pub instance: InstanceId,
    /// The condition under which the place is in this instance.
    pub is_selected: ExprId,
    pub indices: Vec<Symbolic>,
    /// The domain of each of the declaration's binders, of which the last may have no index.
    pub dimensions: Vec<Rc<Layout>>,
    pub span: Span,
}

impl Access {
    /// Returns the dimensions that have no index.
    pub fn free_dimensions(&self) -> &[Rc<Layout>] {
        &self.dimensions[self.indices.len()..]
    }

    /// Returns how many elements it covers.
    pub fn element_count(&self) -> usize {
        self.free_dimensions().iter().map(|layout| layout.count as usize).product()
    }
}

impl Lowerer<'_> {
    /// Returns the access to a declaration in an instance with these constant indices.
    pub(super) fn access(&mut self, id: DeclId, instance: InstanceId, indices: Vec<Symbolic>) -> Lowered<Access> {
        let declaration = self.declaration(id);
        let dimensions = self.inside(instance, Vec::new(), |this| this.layouts(&declaration.binders))?;
        Ok(Access { id, instance, is_selected: ExprId::TRUE, indices, dimensions, span: declaration.name.span })
    }

    /// Evaluates a place's indices or arguments, and raises a fault for each that is outside its domain. Returns an
    /// access for each instance that the place may be in.
    pub(super) fn accesses(&mut self, place: &Place) -> Lowered<Vec<Access>> {
        let id = place.declaration;
        let declaration = self.declaration(id);
        let mut accesses = Vec::new();
        for (instance, is_selected) in self.denoted_instances(&place.instances, declaration.instance)? {
            accesses.push(Access { is_selected, span: place.span, ..self.access(id, instance, Vec::new())? });
        }
        for (position, (argument, binder)) in place.arguments.iter().zip(&declaration.binders).enumerate() {
            let value = self.value(argument)?;
            let lead = |this: &mut Self| {
                Phrase::new(match (declaration.machine, &declaration.kind) {
                    (Some(machine), _) if position < this.inherited_binders(id) => {
                        format!("the index of `{}` is ", this.declaration(machine).name.text)
                    }
                    (_, DeclarationKind::Def { .. } | DeclarationKind::Procedure(_)) => {
                        format!("the argument `{}` of `{}` is ", binder.name, declaration.name.text)
                    }
                    _ => format!("the index of `{}` is ", declaration.name.text),
                })
            };
            for access in &mut accesses {
                let layout = &access.dimensions[position];
                let check = |this: &mut Self| Ok(this.range_checked(&value, layout, argument.span, lead));
                access.indices.push(self.only_if(access.is_selected, check)?);
            }
        }
        Ok(accesses)
    }

    /// Returns the position of each index in its dimension, which it has to be within.
    pub(super) fn positions(
        &mut self,
        indices: &[Symbolic],
        dimensions: &[Rc<Layout>],
        span: Span,
    ) -> Lowered<Vec<Position>> {
        let position = |(index, layout): (&Symbolic, &Rc<Layout>)| {
            if let Some(range) = layout.range() {
                return Ok((index.term(), range));
            }
            let listing = self.listing(layout);
            let mut position = None;
            for (constant, condition) in self.cases(index, span)? {
                let Ok(rank) = listing.binary_search(&constant) else { continue };
                let rank = self.exprs.constant(rank as i64);
                position = Some(position.map_or(rank, |other| self.exprs.ite(condition, rank, other)));
            }
            Ok((position.unwrap_or(ExprId::ZERO), Domain { low: 0, high: listing.len() as i64 - 1 }))
        };
        indices.iter().zip(dimensions).map(position).collect()
    }

    /// Returns the row-major number of each element that the positions may denote, with the condition that they do.
    pub(super) fn candidates(&mut self, positions: &[Position]) -> Cases<usize> {
        let mut candidates = vec![(0, ExprId::TRUE)];
        for &(index, range) in positions {
            for (number, condition) in std::mem::take(&mut candidates) {
                for wanted in self.exprs.bounds(index).values() {
                    let index_matches = self.exprs.eq_constant(index, wanted);
                    candidates.push((
                        number * range.size() as usize + (wanted - range.low) as usize,
                        self.exprs.and([condition, index_matches]),
                    ));
                }
            }
        }
        self.terms += candidates.len();
        candidates
    }

    /// Does the same as [`Self::candidates`] for an array with these dimensions, of which the last may have no
    /// position.
    pub(super) fn candidates_under(&mut self, positions: &[Position], dimensions: &[Rc<Layout>]) -> Cases<usize> {
        let count: usize = dimensions[positions.len()..].iter().map(|layout| layout.count as usize).product();
        let block = |(number, condition): (usize, ExprId)| (0..count).map(move |it| (number * count + it, condition));
        let candidates: Cases<usize> = self.candidates(positions).into_iter().flat_map(block).collect();
        self.terms += candidates.len() - candidates.len() / count;
        candidates
    }

    /// Builds the case split that gives the value of the element at `positions`. `element` gives an element's value by
    /// its row-major number. `number` is that of the positions that are already consumed, and starts at 0.
    fn select_element(
        &mut self,
        positions: &[Position],
        number: usize,
        element: &mut dyn FnMut(&mut Self, usize) -> Symbolic,
    ) -> Symbolic {
        let Some((&(index, range), rest)) = positions.split_first() else {
            self.terms += 1;
            return element(self, number);
        };
        let first = number * range.size() as usize;
        let mut option =
            |this: &mut Self, value: i64| this.select_element(rest, first + (value - range.low) as usize, element);
        if let Some(only) = self.exprs.as_constant(index) {
            return option(self, only);
        }
        let options = Vec::from_iter(self.exprs.bounds(index).values().map(|value| option(self, value)));
        self.select(index, &options)
    }

    /// Returns the layout of what an access to a variable or channel covers, which may be an array.
    pub(super) fn layout_at(&self, access: &Access) -> Rc<Layout> {
        Layout::array(access.free_dimensions(), &self.store.storage(access.id, access.instance).layout)
    }

    /// Returns the variable that holds one cell of the element, or the block of elements, with this number.
    pub(super) fn variable_at(&self, access: &Access, number: usize, cell: usize) -> VarId {
        let storage = self.store.storage(access.id, access.instance);
        let width = storage.layout.width;
        storage.elements[number * access.element_count() + cell / width] + cell % width
    }

    /// Reads the first `count` cells of what an access to a variable or channel covers.
    pub(super) fn read_cells(&mut self, access: &Access, count: usize) -> Lowered<Vec<ExprId>> {
        let positions = self.positions(&access.indices, &access.dimensions, access.span)?;
        let read_cell = |cell| {
            let mut read =
                |this: &mut Self, number| Symbolic::Scalar(this.read(this.variable_at(access, number, cell)));
            let term = self.select_element(&positions, 0, &mut read).term();
            self.spend(0, access.span).map(|()| term)
        };
        (0..count).map(read_cell).collect()
    }

    /// Writes all cells of what an access covers, by a conditional update of each candidate.
    pub(super) fn write_cells(&mut self, access: &Access, cells: &[ExprId]) -> Lowered<()> {
        let positions = self.positions(&access.indices, &access.dimensions, access.span)?;
        let candidates = self.candidates(&positions);
        self.spend(candidates.len().saturating_mul(cells.len()), access.span)?;
        for (cell, &value) in cells.iter().enumerate() {
            for &(number, condition) in &candidates {
                self.write_if(condition, self.variable_at(access, number, cell), value);
            }
        }
        Ok(())
    }

    /// Evaluates `read` on each access of a place, and returns the value for the one that is selected.
    pub(super) fn value_at(
        &mut self,
        place: &Place,
        mut read: impl FnMut(&mut Self, &Access) -> Lowered<Symbolic>,
    ) -> Lowered<Symbolic> {
        let mut value = Symbolic::Undefined;
        for access in self.accesses(place)? {
            let selected = self.only_if(access.is_selected, |this| read(this, &access))?;
            value = self.merge(access.is_selected, &selected, &value);
        }
        Ok(value)
    }

    /// Returns the value of a constant, a definition, a variable or a channel.
    pub(super) fn accessed_value(&mut self, access: &Access) -> Lowered<Symbolic> {
        match &self.declaration(access.id).kind {
            DeclarationKind::InstanceIndex(position) => Ok(self.instance_indices(access.instance)[*position].clone()),
            DeclarationKind::Const(..) => {
                let table = self.table(access.id, access.instance)?;
                let positions = self.positions(&access.indices, &access.dimensions, access.span)?;
                let count = access.element_count();
                Ok(self.select_element(&positions, 0, &mut |this, number| {
                    this.nested(&table[number * count..][..count], access.free_dimensions())
                }))
            }
            DeclarationKind::Def { body, reads_state, .. } => {
                // A definition that reads no state has the same value in every store.
                self.memoised(access, if *reads_state { self.store.version() } else { 0 }, |this| {
                    this.definition_value(access, body)
                })
            }
            _ => {
                let layout = self.layout_at(access);
                let read = |this: &mut Self| this.read_cells(access, layout.width).map(|it| this.decode(&layout, &it));
                if layout.width == 1 {
                    read(self)
                } else {
                    self.memoised(access, self.store.version_of(access.id, access.instance), read)
                }
            }
        }
    }

    /// Builds the array that has these elements, in row-major order.
    fn nested(&mut self, elements: &[Symbolic], dimensions: &[Rc<Layout>]) -> Symbolic {
        let Some((first, rest)) = dimensions.split_first() else { return elements[0].clone() };
        self.terms += first.count as usize;
        let items = elements.chunks(elements.len() / first.count as usize).map(|row| self.nested(row, rest)).collect();
        self.full_list(items, Some(first.clone()))
    }

    /// Inlines a definition. As a module's parameter, it has a domain that its value has to be in.
    fn definition_value(&mut self, access: &Access, body: &Expr) -> Lowered<Symbolic> {
        self.inside(access.instance, access.indices.clone(), |this| {
            let value = this.value(body)?;
            let DeclarationKind::Def { result: Some(result), .. } = &this.declaration(access.id).kind else {
                return Ok(value);
            };
            let layout = this.layout(result)?;
            let lead = |this: &mut Self| this.quoted(access).text(" is ");
            Ok(this.range_checked(&value, &layout, body.span, lead))
        })
    }

    /// Computes the value of an access and its faults once for each version of what it reads.
    fn memoised(
        &mut self,
        access: &Access,
        version: usize,
        compute: impl FnOnce(&mut Self) -> Lowered<Symbolic>,
    ) -> Lowered<Symbolic> {
        let key = (access.id, access.instance, access.indices.clone(), version);
        let (value, fault) = match self.calls.get(&key) {
            Some(known) => known.clone(),
            None => {
                let computed = self.capture_faults(compute)?;
                self.calls.insert(key, computed.clone());
                computed
            }
        };
        self.raise_if(ExprId::TRUE, fault);
        Ok(value)
    }

    /// Returns the name of what is accessed, in backquotes.
    pub(super) fn quoted(&self, access: &Access) -> Phrase {
        Phrase::new("`").then(self.place_name(access.id, access.instance, &access.indices)).text("`")
    }
}
