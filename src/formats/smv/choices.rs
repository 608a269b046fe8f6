//! The symbolic value of an SMV expression: a list of guarded alternatives, which is either one value that depends on
//! the state or a set to choose from, together with the conditions under which it is undefined.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::formats::relational::values::{Scalar, Type};
use crate::formats::relational::words::Word;
use crate::model::{Domain, ExprId, Exprs};
use crate::source::Span;

/// One alternative of a value: a scalar, or a whole range of integers within a set.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Member {
    One(Scalar),
    Range(Domain),
}

impl Member {
    /// Returns the terms that this member depends on.
    pub fn reads(&self) -> Vec<ExprId> {
        match self {
            Member::One(Scalar::Bool(id) | Scalar::Int(id) | Scalar::Listed(id, _)) => vec![*id],
            Member::One(Scalar::Word(word)) => word.terms().collect(),
            Member::One(Scalar::Name(_)) | Member::Range(_) => Vec::new(),
        }
    }
}

/// The conditions under which an expression is undefined, keyed by the location and the cause, such as a division by
/// zero.
pub type Faults = IndexMap<(Span, Rc<str>), ExprId>;

/// The value of an expression, as guarded alternatives.
#[derive(Clone)]
pub struct Value {
    /// Each alternative with its guard. Unless this is a set, exactly one guard holds in each state.
    pub members: IndexMap<Member, ExprId>,
    pub is_set: bool,
    pub faults: Faults,
}

/// Adds the guarded entries of `more` to `into`, with `condition` conjoined to their guards. The guards of one key are
/// disjoined.
pub fn merge<K: std::hash::Hash + Eq>(
    exprs: &mut Exprs,
    into: &mut IndexMap<K, ExprId>,
    condition: ExprId,
    more: IndexMap<K, ExprId>,
) {
    for (key, guard) in more {
        let both = exprs.and([condition, guard]);
        if both != ExprId::FALSE {
            into.entry(key).and_modify(|known| *known = exprs.or([*known, both])).or_insert(both);
        }
    }
}

impl Value {
    /// Creates a value with a single, unconditional alternative.
    pub fn of(scalar: Scalar, faults: Faults) -> Self {
        Value { members: [(Member::One(scalar), ExprId::TRUE)].into(), is_set: false, faults }
    }

    /// Returns the scalar if this is no set and has just one alternative.
    pub fn only(&self) -> Option<&Scalar> {
        match self.members.first() {
            Some((Member::One(scalar), _)) if self.members.len() == 1 && !self.is_set => Some(scalar),
            _ => None,
        }
    }

    pub fn has_truth_values(&self) -> bool {
        matches!(self.members.first(), Some((Member::One(Scalar::Bool(_)), _)))
    }

    /// Returns the word, if the value is one. There are no sets of words.
    pub fn word(&self) -> Option<&Word> {
        if let Some(Scalar::Word(word)) = self.only() { Some(word) } else { None }
    }

    /// Says whether two values may be alternatives of each other.
    pub fn goes_with(&self, other: &Value) -> bool {
        self.has_truth_values() == other.has_truth_values()
            && self.word().map(|word| word.of) == other.word().map(|word| word.of)
    }

    /// Builds `condition ? then : otherwise`. Two Booleans, integers or words are merged into one term, which keeps the
    /// number of alternatives small.
    pub fn either(exprs: &mut Exprs, condition: ExprId, then: Value, otherwise: Value) -> Value {
        let joined = match (then.only(), otherwise.only()) {
            (Some(&Scalar::Bool(a)), Some(&Scalar::Bool(b))) => Some(Scalar::Bool(exprs.ite(condition, a, b))),
            (Some(&Scalar::Int(a)), Some(&Scalar::Int(b))) => Some(Scalar::Int(exprs.ite(condition, a, b))),
            (Some(Scalar::Word(a)), Some(Scalar::Word(b))) if a.of == b.of => {
                Some(Scalar::Word(Word::either(exprs, condition, a, b)))
            }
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

    /// Converts each alternative to a term, and joins them into an if-then-else chain over their guards. Returns `None`
    /// for a set, or if `convert` fails on an alternative.
    pub fn pick(
        &self,
        exprs: &mut Exprs,
        mut convert: impl FnMut(&mut Exprs, &Scalar) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let mut picked = None;
        for (member, &condition) in self.members.iter().rev() {
            let (Member::One(scalar), false) = (member, self.is_set) else { return None };
            let converted = convert(exprs, scalar)?;
            picked = Some(picked.map_or(converted, |rest| exprs.ite(condition, converted, rest)));
        }
        picked
    }

    /// Builds the condition that some alternative's guard holds and it satisfies `meets`. Returns `None` if `meets`
    /// does for any of them.
    pub fn some(
        &self,
        exprs: &mut Exprs,
        mut meets: impl FnMut(&mut Exprs, &Member) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let case = |(member, &condition)| meets(exprs, member).map(|is_met| exprs.and([condition, is_met]));
        let cases = self.members.iter().map(case).collect::<Option<Vec<_>>>()?;
        Some(exprs.or(cases))
    }

    /// Builds the condition that `scalar` is this value, or is in this set. Returns `None` if one is Boolean and the
    /// other is not.
    pub fn has(&self, exprs: &mut Exprs, scalar: &Scalar) -> Option<ExprId> {
        self.some(exprs, |exprs, member| match member {
            Member::One(alternative) => scalar.equals(exprs, alternative),
            Member::Range(range) => Type::Range(*range).store(exprs, scalar).map(|(_, is_in)| is_in),
        })
    }

    /// Builds the condition that the value can lie outside a type. Returns `None` if one is Boolean and the other is
    /// not.
    pub fn exceeds(&self, exprs: &mut Exprs, of: &Type) -> Option<ExprId> {
        self.some(exprs, |exprs, member| {
            let fits = match (member, of) {
                (Member::One(scalar), _) => of.store(exprs, scalar)?.1,
                (Member::Range(range), Type::Range(domain)) => {
                    exprs.constant((domain.contains(range.low) && domain.contains(range.high)).into())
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
