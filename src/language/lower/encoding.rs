//! Converts between symbolic values and the cells of their layouts, and tests whether a value fits a layout.

use std::rc::Rc;

use super::Lowerer;
use super::layout::{Layout, LayoutKind};
use super::values::{List, Symbolic, Variants};
use crate::model::{Domain, ExprId};

/// Maps values to the layout and the cells that they were decoded from.
pub type Encodings = hashbrown::HashMap<Symbolic, (Rc<Layout>, Box<[ExprId]>)>;

/// The conditions under which a value is not in a domain.
#[derive(Default)]
pub struct Misfits {
    /// A number is out of range, a list is too long, or a set has a foreign member. A `bounded var` is cut here.
    pub out_of_range: Vec<ExprId>,
    /// A value is `none` and may not be, or an array has the wrong number of elements.
    pub malformed: Vec<ExprId>,
}

impl Misfits {
    pub fn all(self) -> Vec<ExprId> {
        [self.malformed, self.out_of_range].concat()
    }
}

impl Lowerer<'_> {
    /// Returns the value that these cells hold. They have to be the cells of some value.
    pub(super) fn decode(&mut self, layout: &Rc<Layout>, cells: &[ExprId]) -> Symbolic {
        let value = match &layout.kind {
            LayoutKind::Scalar(_) => return Symbolic::Scalar(cells[0]),
            LayoutKind::Optional(present) => {
                let is_present = self.is_present(layout, cells);
                let mut cells = cells.to_vec();
                cells[0] = self.exprs.clamp(cells[0], present.first_cell());
                Symbolic::optional(is_present, self.decode(present, &cells))
            }
            LayoutKind::Tagged { has_tag, slots, variants } => {
                let tag = if *has_tag { cells[0] } else { ExprId::ZERO };
                let fields = Vec::from_iter(slots.iter().map(|it| self.decode(&it.layout, &cells[it.cells.clone()])));
                let possible = self.exprs.bounds(tag).values().map(|variant| variant as usize);
                let with_fields =
                    |variant: usize| (variant, variants[variant].iter().map(|&it| fields[it].clone()).collect());
                Symbolic::Tagged(tag, Rc::new(possible.map(with_fields).collect()))
            }
            LayoutKind::Set(member) => Symbolic::set(self.listing(member).iter().cloned().zip(cells.iter().copied())),
            LayoutKind::List(..) | LayoutKind::Array(..) => {
                let items = layout.items().map(|(item, range)| self.decode(item, &cells[range])).collect();
                match &layout.kind {
                    LayoutKind::Array(indices, _) => self.full_list(items, Some(indices.clone())),
                    _ => self.list(cells[0], items),
                }
            }
        };
        // Copying this value then copies its cells, with no test of which of them are used.
        if !matches!(layout.kind, LayoutKind::Set(_)) {
            let reads_choice = cells.iter().any(|&cell| self.exprs.inputs_needed(cell) > 0);
            let encodings = if reads_choice { &mut self.draft.encodings } else { &mut self.encodings };
            encodings.insert(value.clone(), (layout.clone(), cells.into()));
        }
        value
    }

    fn is_present(&mut self, layout: &Layout, cells: &[ExprId]) -> ExprId {
        let is_none = self.exprs.eq_constant(cells[0], layout.first_cell().low);
        self.exprs.not(is_none)
    }

    /// Returns the cells from which this value was decoded, if it was, and with this layout.
    fn known_cells(&self, layout: &Rc<Layout>, value: &Symbolic) -> Option<&[ExprId]> {
        if matches!(value, Symbolic::Scalar(_) | Symbolic::Set(_)) {
            return None;
        }
        let (known, cells) = self.encodings.get(value).or_else(|| self.draft.encodings.get(value))?;
        (known == layout).then_some(cells)
    }

    /// Returns the cells of a domain's least value.
    pub(super) fn lowest_cells(&mut self, layout: &Layout) -> Vec<ExprId> {
        layout.cells().into_iter().map(|cell| self.exprs.constant(cell.low)).collect()
    }

    /// Returns the cells of a value that [`Self::conform`] has fitted to the layout.
    pub(super) fn encode(&mut self, layout: &Rc<Layout>, value: &Symbolic) -> Vec<ExprId> {
        if let Some(cells) = self.known_cells(layout, value) {
            return cells.to_vec();
        }
        let mut cells = match (&layout.kind, value) {
            (LayoutKind::Scalar(_), Symbolic::Scalar(term)) => return vec![*term],
            (LayoutKind::Set(member), _) => return self.listing(member).iter().map(|it| value.has(it)).collect(),
            _ => self.lowest_cells(layout),
        };
        self.terms += cells.len();
        match (&layout.kind, value) {
            (_, Symbolic::Undefined) => {}
            (LayoutKind::Optional(present), _) => {
                let (is_present, value) = value.presence();
                self.encode_if(is_present, present, value, &mut cells);
            }
            (LayoutKind::Tagged { has_tag, .. }, _) => {
                if *has_tag {
                    cells[0] = value.term();
                }
                for (&variant, fields) in value.variants() {
                    let is_variant = self.exprs.eq_constant(value.term(), variant as i64);
                    for (slot, field) in layout.fields(variant).zip(fields) {
                        self.encode_if(is_variant, &slot.layout, field, &mut cells[slot.cells.clone()]);
                    }
                }
            }
            _ => {
                let List { length, items, .. } = value.list();
                if matches!(layout.kind, LayoutKind::List(..)) {
                    cells[0] = *length;
                }
                for (position, ((layout, range), item)) in layout.items().zip(items).enumerate() {
                    let is_used = self.covers(*length, position);
                    self.encode_if(is_used, layout, item, &mut cells[range]);
                }
            }
        }
        cells
    }

    /// Replaces `cells` by those of the value where `condition` holds.
    fn encode_if(&mut self, condition: ExprId, layout: &Rc<Layout>, value: &Symbolic, cells: &mut [ExprId]) {
        for (cell, new) in cells.iter_mut().zip(self.encode(layout, value)) {
            *cell = self.exprs.ite(condition, new, *cell);
        }
    }

    /// Returns for each cell the condition under which the value uses it, given that the value counts only where
    /// `counts` holds. Each condition reads only earlier cells.
    pub(super) fn uses(&mut self, layout: &Layout, cells: &[ExprId], counts: ExprId) -> Vec<ExprId> {
        let mut uses = vec![counts; cells.len()];
        let mut part = |this: &mut Self, layout: &Layout, range: std::ops::Range<usize>, condition: ExprId| {
            let counts = this.exprs.and([counts, condition]);
            uses[range.clone()].copy_from_slice(&this.uses(layout, &cells[range], counts));
        };
        match &layout.kind {
            LayoutKind::Scalar(_) | LayoutKind::Set(_) => {}
            LayoutKind::Optional(present) => {
                let is_present = self.is_present(layout, cells);
                part(self, present, 0..cells.len(), is_present);
                uses[0] = counts;
            }
            LayoutKind::Tagged { has_tag, slots, variants } => {
                for (index, slot) in slots.iter().enumerate() {
                    let owners = (0..variants.len()).filter(|&variant| variants[variant].contains(&index));
                    let is_used = if *has_tag { self.is_among(cells[0], owners) } else { ExprId::TRUE };
                    part(self, &slot.layout, slot.cells.clone(), is_used);
                }
            }
            LayoutKind::List(..) | LayoutKind::Array(..) => {
                let is_list = matches!(layout.kind, LayoutKind::List(..));
                for (position, (item, range)) in layout.items().enumerate() {
                    let is_used = if is_list { self.covers(cells[0], position) } else { ExprId::TRUE };
                    part(self, item, range, is_used);
                }
            }
        }
        uses
    }

    /// Returns the condition that a tag is one of these variants.
    pub(super) fn is_among(&mut self, tag: ExprId, variants: impl IntoIterator<Item = usize>) -> ExprId {
        let cases = Vec::from_iter(variants.into_iter().map(|variant| self.exprs.eq_constant(tag, variant as i64)));
        self.exprs.or(cases)
    }

    /// Returns a value of the domain, which is `value` wherever that is one. It adds to `misfits` the conditions under
    /// which it is not, and `counts` holds.
    pub(super) fn conform(
        &mut self,
        layout: &Rc<Layout>,
        value: &Symbolic,
        counts: ExprId,
        misfits: &mut Misfits,
    ) -> Symbolic {
        if self.known_cells(layout, value).is_some() {
            return value.clone();
        }
        let (is_present, value) = value.presence();
        if let LayoutKind::Optional(present) = &layout.kind {
            let counts = self.exprs.and([counts, is_present]);
            return Symbolic::optional(is_present, self.conform(present, value, counts, misfits));
        }
        if is_present != ExprId::TRUE {
            let is_none = self.exprs.not(is_present);
            misfits.malformed.push(self.exprs.and([counts, is_none]));
        }
        match (&layout.kind, value) {
            (LayoutKind::Scalar(range), Symbolic::Undefined) => self.integer(range.low),
            (_, Symbolic::Undefined) => Symbolic::Undefined,
            (LayoutKind::Scalar(range), _) => {
                Symbolic::Scalar(self.conform_term(*range, value.term(), counts, misfits))
            }
            (LayoutKind::Tagged { .. }, _) => {
                let mut variants = Variants::new();
                for (&variant, fields) in value.variants() {
                    let is_variant = self.exprs.eq_constant(value.term(), variant as i64);
                    let counts = self.exprs.and([counts, is_variant]);
                    let fields = layout.fields(variant).zip(fields);
                    variants.insert(
                        variant,
                        fields.map(|(it, field)| self.conform(&it.layout, field, counts, misfits)).collect(),
                    );
                }
                Symbolic::Tagged(value.term(), variants.into())
            }
            (LayoutKind::Set(member), _) => {
                let foreign = Vec::from_iter(value.members().iter().filter(|(it, _)| !member.contains(it)));
                if foreign.is_empty() {
                    return value.clone();
                }
                misfits.out_of_range.extend(foreign.iter().map(|&(_, &is_member)| self.exprs.and([counts, is_member])));
                Symbolic::set(value.members().clone().into_iter().filter(|(it, _)| member.contains(it)))
            }
            _ => self.conform_items(layout, value, counts, misfits),
        }
    }

    fn conform_term(&mut self, range: Domain, term: ExprId, counts: ExprId, misfits: &mut Misfits) -> ExprId {
        let bounds = self.exprs.bounds(term);
        if range.contains(bounds.low) && range.contains(bounds.high) {
            return term;
        }
        let is_outside = self.exprs.outside(term, range);
        misfits.out_of_range.push(self.exprs.and([counts, is_outside]));
        self.exprs.clamp(term, range)
    }

    fn conform_items(&mut self, layout: &Layout, value: &Symbolic, counts: ExprId, misfits: &mut Misfits) -> Symbolic {
        let length = value.list().length;
        let mut items = Vec::new();
        for (position, (item, _)) in layout.items().enumerate() {
            let is_used = self.covers(length, position);
            let counts = self.exprs.and([counts, is_used]);
            items.push(self.conform(item, value.item(position), counts, misfits));
        }
        self.terms += items.len();
        let LayoutKind::Array(indices, _) = &layout.kind else {
            let length = self.conform_term(layout.first_cell(), length, counts, misfits);
            return self.list(length, items);
        };
        let is_whole = self.exprs.eq_constant(length, items.len() as i64);
        let is_not_whole = self.exprs.not(is_whole);
        misfits.malformed.push(self.exprs.and([counts, is_not_whole]));
        self.full_list(items, Some(indices.clone()))
    }

    /// Returns terms that have the same values in two states exactly if `value` does.
    pub(super) fn fingerprint(&mut self, value: &Symbolic, counts: ExprId) -> Vec<ExprId> {
        let (own, parts): (Vec<ExprId>, Vec<(&Symbolic, ExprId)>) = match value {
            Symbolic::Scalar(term) => (vec![*term], Vec::new()),
            Symbolic::Optional(is_present, value) => (vec![*is_present], vec![(value, *is_present)]),
            Symbolic::Tagged(tag, variants) => {
                let fields =
                    variants.iter().flat_map(|(variant, fields)| fields.iter().map(|it| (it, *variant as i64)));
                (vec![*tag], fields.map(|(field, variant)| (field, self.exprs.eq_constant(*tag, variant))).collect())
            }
            Symbolic::Set(members) => (members.values().copied().collect(), Vec::new()),
            Symbolic::List(list) => {
                let items = list.items.iter().enumerate();
                (vec![list.length], items.map(|(position, item)| (item, self.covers(list.length, position))).collect())
            }
            Symbolic::Undefined => return Vec::new(),
        };
        let mut terms = Vec::from_iter(own.into_iter().map(|term| self.exprs.ite(counts, term, ExprId::ZERO)));
        for (part, is_used) in parts {
            let counts = self.exprs.and([counts, is_used]);
            terms.extend(self.fingerprint(part, counts));
        }
        terms
    }
}
