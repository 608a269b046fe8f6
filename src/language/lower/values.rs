//! The values of symbolic evaluation. They keep the structure of records, sets and lists, with terms at the leaves.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Lowerer;
use super::layout::Layout;
use crate::model::ExprId;

/// A value that is known before the system runs. The derived order is the one in which a domain lists its values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constant {
    None,
    Scalar(i64),
    /// The index of a variant, which is 0 for a record, and the fields.
    Tagged(usize, Rc<[Constant]>),
    /// The members, from the greatest down.
    Set(Rc<[Constant]>),
    /// The length, and the items.
    List(usize, Rc<[Constant]>),
}

/// Each value that may be in a set, with the condition under which it is.
pub type Members = BTreeMap<Constant, ExprId>;

/// The fields of each variant that a value may be.
pub type Variants = BTreeMap<usize, Vec<Symbolic>>;

/// A value that may depend on the state and on a step's choices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbolic {
    Scalar(ExprId),
    /// The condition under which there is a value, and that value. One that is always present is not wrapped.
    Optional(ExprId, Rc<Symbolic>),
    /// A record or a value of an enum with fields. The term is the index of its variant.
    Tagged(ExprId, Rc<Variants>),
    Set(Rc<Members>),
    List(Rc<List>),
    /// A value that nothing looks at, such as that of an absent optional value, or of an expression that goes wrong.
    Undefined,
}

/// A list, or a whole array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List {
    pub length: ExprId,
    /// One item for each position that the length may cover. Those past the length are arbitrary.
    pub items: Vec<Symbolic>,
    /// The domain of the indices, if this is an array.
    pub indices: Option<Rc<Layout>>,
}

impl Symbolic {
    pub fn none() -> Self {
        Symbolic::optional(ExprId::FALSE, Symbolic::Undefined)
    }

    pub fn optional(is_present: ExprId, value: Symbolic) -> Self {
        if is_present == ExprId::TRUE { value } else { Symbolic::Optional(is_present, value.into()) }
    }

    /// Builds a set, and leaves out the values that are never in it.
    pub fn set(members: impl IntoIterator<Item = (Constant, ExprId)>) -> Self {
        Symbolic::Set(Rc::new(members.into_iter().filter(|&(_, is_member)| is_member != ExprId::FALSE).collect()))
    }

    /// Returns the condition under which this is not `none`, and its value then.
    pub fn presence(&self) -> (ExprId, &Symbolic) {
        match self {
            Symbolic::Optional(is_present, value) => (*is_present, value),
            value => (ExprId::TRUE, value),
        }
    }

    /// Returns the term of a scalar or the tag of a variant. Like the accessors below, it gives the least value of its
    /// kind for [`Symbolic::Undefined`].
    pub fn term(&self) -> ExprId {
        if let Symbolic::Scalar(term) | Symbolic::Tagged(term, _) = self { *term } else { ExprId::ZERO }
    }

    pub fn variants(&self) -> &Variants {
        if let Symbolic::Tagged(_, variants) = self { variants } else { const { &BTreeMap::new() } }
    }

    pub fn members(&self) -> &Members {
        if let Symbolic::Set(members) = self { members } else { const { &BTreeMap::new() } }
    }

    /// Returns the condition under which `member` is in this set.
    pub fn has(&self, member: &Constant) -> ExprId {
        self.members().get(member).copied().unwrap_or(ExprId::FALSE)
    }

    pub fn list(&self) -> &List {
        if let Symbolic::List(list) = self {
            list
        } else {
            const { &List { length: ExprId::ZERO, items: Vec::new(), indices: None } }
        }
    }

    /// Returns the item at this position of a list.
    pub fn item(&self, position: usize) -> &Symbolic {
        self.list().items.get(position).unwrap_or(const { &Symbolic::Undefined })
    }

    /// Returns the field at this position of a variant.
    pub fn field(&self, variant: usize, position: usize) -> &Symbolic {
        self.variants().get(&variant).map_or(const { &Symbolic::Undefined }, |fields| &fields[position])
    }

    /// Returns the number of its parts, which is about what an operation on the whole of it costs.
    pub fn weight(&self) -> usize {
        match self {
            Symbolic::Scalar(_) | Symbolic::Undefined => 1,
            Symbolic::Optional(_, value) => value.weight(),
            Symbolic::Tagged(_, variants) => 1 + variants.values().flatten().map(Symbolic::weight).sum::<usize>(),
            Symbolic::Set(members) => 1 + members.len(),
            Symbolic::List(list) => 1 + list.items.iter().map(Symbolic::weight).sum::<usize>(),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn integer(&mut self, value: i64) -> Symbolic {
        Symbolic::Scalar(self.exprs.constant(value))
    }

    /// Builds a record, or the variant with this index.
    pub(super) fn tagged(&mut self, variant: usize, fields: Vec<Symbolic>) -> Symbolic {
        Symbolic::Tagged(self.exprs.constant(variant as i64), Rc::new([(variant, fields)].into()))
    }

    /// Builds the list of the first `length` items. The length has to be between 0 and their number.
    pub(super) fn list(&mut self, length: ExprId, mut items: Vec<Symbolic>) -> Symbolic {
        items.truncate(self.exprs.bounds(length).high as usize);
        Symbolic::List(List { length, items, indices: None }.into())
    }

    /// Builds the list of all these items, or the array of them if there are `indices`.
    pub(super) fn full_list(&mut self, items: Vec<Symbolic>, indices: Option<Rc<Layout>>) -> Symbolic {
        Symbolic::List(List { length: self.exprs.constant(items.len() as i64), items, indices }.into())
    }

    /// Returns the condition that a list of this length has an item at `position`.
    pub(super) fn covers(&mut self, length: ExprId, position: usize) -> ExprId {
        let count = self.exprs.constant(position as i64 + 1);
        self.exprs.le(count, length)
    }

    /// Returns a constant as a symbolic value.
    pub(super) fn lift(&mut self, constant: &Constant) -> Symbolic {
        let mut lift_all = |parts: &[Constant]| parts.iter().map(|part| self.lift(part)).collect();
        match constant {
            Constant::None => Symbolic::none(),
            Constant::Scalar(value) => self.integer(*value),
            Constant::Tagged(variant, fields) => {
                let fields = lift_all(fields);
                self.tagged(*variant, fields)
            }
            Constant::Set(members) => Symbolic::set(members.iter().map(|member| (member.clone(), ExprId::TRUE))),
            Constant::List(_, items) => {
                let items = lift_all(items);
                self.full_list(items, None)
            }
        }
    }

    /// Returns the value as a constant, if it is one.
    pub(super) fn as_constant(&self, value: &Symbolic) -> Option<Constant> {
        let all = |parts: &[Symbolic]| parts.iter().map(|part| self.as_constant(part)).collect::<Option<_>>();
        match value {
            Symbolic::Scalar(term) => self.exprs.as_constant(*term).map(Constant::Scalar),
            Symbolic::Optional(is_present, _) => (*is_present == ExprId::FALSE).then_some(Constant::None),
            Symbolic::Tagged(tag, variants) => {
                let variant = self.exprs.as_constant(*tag)? as usize;
                Some(Constant::Tagged(variant, all(variants.get(&variant)?)?))
            }
            Symbolic::Set(members) => {
                let is_fixed = members.values().all(|&is_member| is_member == ExprId::TRUE);
                is_fixed.then(|| Constant::Set(members.keys().rev().cloned().collect()))
            }
            Symbolic::List(list) => {
                let length = self.exprs.as_constant(list.length)? as usize;
                Some(Constant::List(length, all(&list.items[..length])?))
            }
            Symbolic::Undefined => None,
        }
    }
}
