//! What an SMV expression can be: one value that depends on conditions, or a set of them. It may also go wrong.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::formats::relational::values::{Scalar, Type};
use crate::model::{Domain, ExprId, Exprs};
use crate::source::Span;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Member {
    One(Scalar),
    Range(Domain),
}

impl Member {
    pub fn reads(&self) -> Option<ExprId> {
        match self {
            Member::One(Scalar::Bool(id) | Scalar::Int(id) | Scalar::Listed(id, _)) => Some(*id),
            Member::One(Scalar::Name(_)) | Member::Range(_) => None,
        }
    }
}

/// By place and cause, the condition under which an expression has no value.
pub type Faults = IndexMap<(Span, Rc<str>), ExprId>;

#[derive(Clone)]
pub struct Value {
    /// Each with the condition that it is in. Unless this is a set, exactly one is.
    pub members: IndexMap<Member, ExprId>,
    pub is_set: bool,
    pub faults: Faults,
}

/// Adds the entries of `more`, as far as `condition` holds.
pub fn merge<K: std::hash::Hash + Eq>(
    exprs: &mut Exprs,
    into: &mut IndexMap<K, ExprId>,
    condition: ExprId,
    more: IndexMap<K, ExprId>,
) {
    for (key, own) in more {
        let both = exprs.and([condition, own]);
        if both != ExprId::FALSE {
            into.entry(key).and_modify(|known| *known = exprs.or([*known, both])).or_insert(both);
        }
    }
}

impl Value {
    pub fn of(scalar: Scalar, faults: Faults) -> Self {
        Value { members: [(Member::One(scalar), ExprId::TRUE)].into(), is_set: false, faults }
    }

    pub fn only(&self) -> Option<&Scalar> {
        match self.members.first() {
            Some((Member::One(scalar), _)) if self.members.len() == 1 && !self.is_set => Some(scalar),
            _ => None,
        }
    }

    pub fn has_truth_values(&self) -> bool {
        matches!(self.members.first(), Some((Member::One(Scalar::Bool(_)), _)))
    }

    pub fn either(exprs: &mut Exprs, condition: ExprId, then: Value, otherwise: Value) -> Value {
        let joined = match (then.only(), otherwise.only()) {
            (Some(&Scalar::Bool(a)), Some(&Scalar::Bool(b))) => Some(Scalar::Bool(exprs.ite(condition, a, b))),
            (Some(&Scalar::Int(a)), Some(&Scalar::Int(b))) => Some(Scalar::Int(exprs.ite(condition, a, b))),
            _ => None,
        };
        let mut value =
            Value { members: IndexMap::new(), is_set: then.is_set || otherwise.is_set, faults: Faults::new() };
        for (side, condition) in [(then, condition), (otherwise, exprs.not(condition))] {
            merge(exprs, &mut value.members, condition, side.members);
            merge(exprs, &mut value.faults, condition, side.faults);
        }
        if let Some(scalar) = joined { Value::of(scalar, value.faults) } else { value }
    }

    /// What `convert` makes of the one member that is in. None for a set, or if it makes nothing of some member.
    pub fn pick(
        &self,
        exprs: &mut Exprs,
        mut convert: impl FnMut(&mut Exprs, &Scalar) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let mut picked = None;
        for (member, &condition) in self.members.iter().rev() {
            let (Member::One(scalar), false) = (member, self.is_set) else { return None };
            let own = convert(exprs, scalar)?;
            picked = Some(picked.map_or(own, |rest| exprs.ite(condition, own, rest)));
        }
        picked
    }

    /// That some member is in, and meets its condition. None if one has none.
    pub fn some(
        &self,
        exprs: &mut Exprs,
        mut meets: impl FnMut(&mut Exprs, &Member) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let case = |(member, &condition)| meets(exprs, member).map(|own| exprs.and([condition, own]));
        let cases = self.members.iter().map(case).collect::<Option<Vec<_>>>()?;
        Some(exprs.or(cases))
    }

    /// None if only one of the two has truth values.
    pub fn has(&self, exprs: &mut Exprs, scalar: &Scalar) -> Option<ExprId> {
        self.some(exprs, |exprs, member| match member {
            Member::One(own) => scalar.equals(exprs, own),
            Member::Range(range) => Type::Range(*range).store(exprs, scalar).map(|(_, is_in)| is_in),
        })
    }

    /// That a member is not of the type. None if only one of the two has truth values.
    pub fn exceeds(&self, exprs: &mut Exprs, of: &Type) -> Option<ExprId> {
        self.some(exprs, |exprs, member| {
            let fits = match (member, of) {
                (Member::One(scalar), _) => of.store(exprs, scalar)?.1,
                (Member::Range(range), Type::Range(own)) => {
                    exprs.constant((own.contains(range.low) && own.contains(range.high)).into())
                }
                (Member::Range(range), _) => {
                    let mut fits =
                        |number| Some(Scalar::Int(exprs.constant(number))).and_then(|scalar| of.store(exprs, &scalar));
                    range
                        .values()
                        .map(|number| fits(number).map(|(_, fits)| fits))
                        .find(|&fits| fits != Some(ExprId::TRUE))
                        .unwrap_or(Some(ExprId::TRUE))?
                }
            };
            Some(exprs.not(fits))
        })
    }
}
