//! A domain with its bounds evaluated, and how its values are flattened into a row of integers, their *cells*.
//!
//! A cell that a value does not use has its lowest value, so that equal values have equal cells.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use super::values::Constant;
use crate::language::typing::tree::Type;
use crate::model::Domain;

/// A domain and its cells. The numbers saturate, since a domain that is only passed around can be huge.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub ty: Type,
    pub kind: LayoutKind,
    /// The number of values.
    pub count: u64,
    /// The number of cells.
    pub width: usize,
    /// The number of parts of a value, where the members of a set count as one.
    pub size: usize,
    /// How deeply those parts are nested.
    pub depth: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LayoutKind {
    Scalar(Domain),
    /// The cells of the present value. For `none`, the first of them is one below its usual range.
    Optional(Rc<Layout>),
    /// A cell for the variant, if `has_tag`, and then the fields. Variants may share the cells of a field.
    Tagged {
        has_tag: bool,
        slots: Vec<Slot>,
        /// The slot of each field of each variant. They ascend, so that values compare as their cells do.
        variants: Vec<Vec<usize>>,
    },
    /// A bit for each value of the members' domain, in ascending order.
    Set(Rc<Layout>),
    /// The length, and then this many items.
    List(Rc<Layout>, usize),
    /// The elements, one for each value of the first domain.
    Array(Rc<Layout>, Rc<Layout>),
}

/// The cells of one field.
#[derive(Debug, PartialEq, Eq)]
pub struct Slot {
    pub cells: Range<usize>,
    pub layout: Rc<Layout>,
}

impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.ty, self.count).hash(state);
    }
}

impl Layout {
    pub fn new(ty: Type, kind: LayoutKind) -> Rc<Layout> {
        let power = |base: u64, exponent: u64| base.saturating_pow(exponent.min(64) as u32);
        let repeated =
            |item: &Layout, times: usize| (item.width.saturating_mul(times), item.size.saturating_mul(times));
        let (count, (width, size), depth) = match &kind {
            LayoutKind::Scalar(domain) => (domain.size(), (1, 0), 0),
            LayoutKind::Optional(value) => (value.count.saturating_add(1), repeated(value, 1), value.depth),
            LayoutKind::Tagged { has_tag, slots, variants } => {
                let count =
                    |fields: &Vec<usize>| fields.iter().map(|&it| slots[it].layout.count).fold(1, u64::saturating_mul);
                let width = slots.last().map_or(usize::from(*has_tag), |slot| slot.cells.end);
                let size =
                    variants.iter().flatten().map(|&slot| slots[slot].layout.size).fold(0, usize::saturating_add);
                let depth = slots.iter().map(|slot| slot.layout.depth).fold(0, usize::max);
                (variants.iter().map(count).fold(0, u64::saturating_add), (width, size), depth + 1)
            }
            LayoutKind::Set(member) => (power(2, member.count), (member.count as usize, member.size), member.depth + 1),
            LayoutKind::List(item, capacity) => {
                let count = (0..=*capacity as u64).map(|length| power(item.count, length)).fold(0, u64::saturating_add);
                let (width, size) = repeated(item, *capacity);
                (count, (width.saturating_add(1), size), item.depth + 1)
            }
            LayoutKind::Array(index, element) => {
                (power(element.count, index.count), repeated(element, index.count as usize), element.depth + 1)
            }
        };
        Rc::new(Layout { ty, kind, count, width, size: size.saturating_add(1), depth })
    }

    /// Lays out a record or an enum from the named fields of each variant.
    pub fn tagged(ty: Type, has_tag: bool, fields: Vec<Vec<(&str, Rc<Layout>)>>) -> Rc<Layout> {
        let mut slots: Vec<Slot> = Vec::new();
        let mut slots_by_field = hashbrown::HashMap::new();
        let mut variants = Vec::new();
        for variant in fields {
            let mut used: Vec<usize> = Vec::new();
            for field in variant {
                let shared = slots_by_field.get(&field).copied().filter(|slot| used.last() < Some(slot));
                used.push(shared.unwrap_or_else(|| {
                    let start = slots.last().map_or(usize::from(has_tag), |slot| slot.cells.end);
                    slots.push(Slot { cells: start..start.saturating_add(field.1.width), layout: field.1.clone() });
                    slots_by_field.insert(field, slots.len() - 1);
                    slots.len() - 1
                }));
            }
            variants.push(used);
        }
        Layout::new(ty, LayoutKind::Tagged { has_tag, slots, variants })
    }

    /// Lays out an array with these dimensions. With none, that is the element itself.
    pub fn array(dimensions: &[Rc<Layout>], element: &Rc<Layout>) -> Rc<Layout> {
        dimensions.iter().rfold(element.clone(), |element, index| {
            let ty = Type::Array(index.ty.clone().into(), element.ty.clone().into());
            Layout::new(ty, LayoutKind::Array(index.clone(), element))
        })
    }

    /// Returns the range of a scalar.
    pub fn range(&self) -> Option<Domain> {
        if let LayoutKind::Scalar(domain) = self.kind { Some(domain) } else { None }
    }

    /// Returns the layouts of a variant's fields.
    pub fn fields(&self, variant: usize) -> impl Iterator<Item = &Slot> {
        let LayoutKind::Tagged { slots, variants, .. } = &self.kind else { unreachable!("typing found fields") };
        variants[variant].iter().map(|&slot| &slots[slot])
    }

    /// Returns the layout and the cells of the item at this position of a list or an array, if there is one.
    pub fn item(&self, position: usize) -> Option<(&Rc<Layout>, Range<usize>)> {
        let (item, start, count) = match &self.kind {
            LayoutKind::List(item, capacity) => (item, 1, *capacity),
            LayoutKind::Array(index, element) => (element, 0, index.count as usize),
            _ => return None,
        };
        (position < count).then(|| (item, start + position * item.width..start + (position + 1) * item.width))
    }

    /// Returns the same for each position. Any other domain has no items.
    pub fn items(&self) -> impl Iterator<Item = (&Rc<Layout>, Range<usize>)> {
        (0..).map_while(|position| self.item(position))
    }

    /// Returns the range of the first cell.
    pub fn first_cell(&self) -> Domain {
        match &self.kind {
            LayoutKind::Scalar(domain) => *domain,
            LayoutKind::Optional(value) => {
                let present = value.first_cell();
                Domain { low: present.low.saturating_sub(1), ..present }
            }
            LayoutKind::Tagged { has_tag: false, slots, .. } => slots[0].layout.first_cell(),
            LayoutKind::Tagged { variants, .. } => Domain { low: 0, high: variants.len() as i64 - 1 },
            LayoutKind::Set(_) => Domain::BOOL,
            LayoutKind::List(_, capacity) => Domain { low: 0, high: *capacity as i64 },
            LayoutKind::Array(_, element) => element.first_cell(),
        }
    }

    /// Returns the range of each cell. The caller has checked the width against a limit.
    pub fn cells(&self) -> Vec<Domain> {
        let mut cells = vec![Domain::BOOL; self.width];
        match &self.kind {
            LayoutKind::Optional(value) => cells = value.cells(),
            LayoutKind::Tagged { slots, .. } => {
                slots.iter().for_each(|slot| cells[slot.cells.clone()].copy_from_slice(&slot.layout.cells()))
            }
            _ => self.items().for_each(|(item, range)| cells[range].copy_from_slice(&item.cells())),
        }
        cells.iter_mut().take(1).for_each(|first| *first = self.first_cell());
        cells
    }

    /// Reorders the cells of a value so that comparing them from the left compares the values.
    pub fn by_significance<T>(&self, cells: &mut [T]) {
        match &self.kind {
            LayoutKind::Optional(value) => value.by_significance(cells),
            LayoutKind::Tagged { slots, .. } => {
                slots.iter().for_each(|slot| slot.layout.by_significance(&mut cells[slot.cells.clone()]))
            }
            LayoutKind::Set(_) => cells.reverse(),
            _ => self.items().for_each(|(item, range)| item.by_significance(&mut cells[range])),
        }
    }

    /// Returns whether the constant is a value of this domain.
    pub fn contains(&self, constant: &Constant) -> bool {
        match (&self.kind, constant) {
            (LayoutKind::Scalar(domain), Constant::Scalar(value)) => domain.contains(*value),
            (LayoutKind::Optional(value), _) => *constant == Constant::None || value.contains(constant),
            (LayoutKind::Tagged { .. }, Constant::Tagged(variant, fields)) => {
                self.fields(*variant).zip(fields.iter()).all(|(slot, field)| slot.layout.contains(field))
            }
            (LayoutKind::Set(member), Constant::Set(members)) => members.iter().all(|it| member.contains(it)),
            (LayoutKind::List(item, capacity), Constant::List(length, items)) => {
                length <= capacity && items.iter().all(|it| item.contains(it))
            }
            _ => false,
        }
    }

    /// Lists the values in ascending order. The caller has checked their count against a limit.
    pub fn values(&self) -> Vec<Constant> {
        match &self.kind {
            LayoutKind::Scalar(domain) => domain.values().map(Constant::Scalar).collect(),
            LayoutKind::Optional(value) => [Constant::None].into_iter().chain(value.values()).collect(),
            LayoutKind::Tagged { variants, .. } => {
                let of_variant = |variant| {
                    let tuples = tuples(self.fields(variant).map(|slot| slot.layout.values()));
                    tuples.into_iter().map(move |fields| Constant::Tagged(variant, fields.into()))
                };
                (0..variants.len()).flat_map(of_variant).collect()
            }
            LayoutKind::Set(member) => {
                let members = member.values();
                let subset = |bits: u64| {
                    let present = members.iter().enumerate().rev().filter(|(bit, _)| bits >> bit & 1 == 1);
                    Constant::Set(present.map(|(_, member)| member.clone()).collect())
                };
                (0..self.count).map(subset).collect()
            }
            LayoutKind::List(item, capacity) => {
                let of_length = |length| {
                    let tuples = tuples(std::iter::repeat_with(|| item.values()).take(length));
                    tuples.into_iter().map(move |items| Constant::List(length, items.into()))
                };
                (0..=*capacity).flat_map(of_length).collect()
            }
            LayoutKind::Array(..) => unreachable!("no domain that a spec writes is one of arrays"),
        }
    }
}

/// Lists the Cartesian product of the factors in row-major order.
pub fn tuples<T: Clone>(factors: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    factors.into_iter().fold(vec![Vec::new()], |tuples, factor| {
        let extended =
            |tuple: &Vec<T>| Vec::from_iter(factor.iter().map(|last| [tuple, std::slice::from_ref(last)].concat()));
        tuples.iter().flat_map(extended).collect()
    })
}
