//! The types and symbolic values of SMV and ISPL, and their encoding as the integers that a model's variables hold.

use std::rc::Rc;

use super::words::Word;
use crate::model::{Domain, ExprId, Exprs, Sort};

/// A member of an enumerated type. SMV lets one type mix numbers and names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(i64),
    Name(Rc<str>),
}

/// The type of a variable or an input.
#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Bool,
    Range(Domain),
    /// An enumeration. A variable stores the index of its value in the list.
    Listed(Rc<[Constant]>),
}

/// A typed symbolic value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool(ExprId),
    Int(ExprId),
    /// A symbolic constant, which has no encoding until it meets an enumerated type.
    Name(Rc<str>),
    /// A value of an enumerated type, as an expression for its index in the list.
    Listed(ExprId, Rc<[Constant]>),
    /// A bit vector. It is of no [`Type`], since it may take several variables.
    Word(Word),
}

impl Type {
    /// Returns the range of integers that encodes this type.
    pub fn domain(&self) -> Domain {
        match self {
            Type::Bool => Domain::BOOL,
            Type::Range(domain) => *domain,
            Type::Listed(constants) => Domain { low: 0, high: constants.len() as i64 - 1 },
        }
    }

    /// Returns how a trace displays values of this type.
    pub fn sort(&self) -> Sort {
        let shown = |constant: &Constant| match constant {
            Constant::Int(number) => number.to_string(),
            Constant::Name(name) => name.to_string(),
        };
        match self {
            Type::Bool => Sort::Bool,
            Type::Range(_) => Sort::Int,
            Type::Listed(constants) => Sort::Enum(constants.iter().map(shown).collect()),
        }
    }

    /// Decodes the stored integer of a variable of this type.
    pub fn read(&self, stored: ExprId) -> Scalar {
        match self {
            Type::Bool => Scalar::Bool(stored),
            Type::Range(_) => Scalar::Int(stored),
            Type::Listed(constants) => Scalar::Listed(stored, constants.clone()),
        }
    }

    /// Encodes a value for a variable of this type, and returns that with the condition that the value belongs to the
    /// type. Returns `None` for a type error: the value is a word, or only one of the two is Boolean.
    pub fn store(&self, exprs: &mut Exprs, value: &Scalar) -> Option<(ExprId, ExprId)> {
        match (self, value) {
            (Type::Bool, Scalar::Bool(truth)) => Some((*truth, ExprId::TRUE)),
            (Type::Bool, _) | (_, Scalar::Bool(_) | Scalar::Word(_)) => None,
            (Type::Listed(constants), Scalar::Listed(position, other)) if constants == other => {
                Some((*position, ExprId::TRUE))
            }
            (&Type::Range(domain), &Scalar::Int(number)) => {
                let is_outside = exprs.outside(number, domain);
                Some((exprs.clamp(number, domain), exprs.not(is_outside)))
            }
            (Type::Listed(constants), _) => {
                let cases: Vec<(ExprId, i64)> =
                    constants.iter().map(|constant| value.is(exprs, constant)).zip(0..).collect();
                Some(first_of(exprs, cases, 0))
            }
            (&Type::Range(domain), _) => Some(value.as_number_in(exprs, domain)),
        }
    }
}

/// Builds an if-then-else chain over `(condition, value)` cases, and returns it with the condition that some case
/// holds. The chain's value is arbitrary where none does.
fn first_of(exprs: &mut Exprs, mut cases: Vec<(ExprId, i64)>, otherwise: i64) -> (ExprId, ExprId) {
    cases.retain(|&(condition, _)| condition != ExprId::FALSE);
    let last = exprs.constant(cases.last().map_or(otherwise, |&(_, value)| value));
    let value = cases.iter().rev().fold(last, |rest, &(condition, value)| {
        let value = exprs.constant(value);
        exprs.ite(condition, value, rest)
    });
    (value, exprs.or(cases.into_iter().map(|(condition, _)| condition)))
}

impl Scalar {
    /// Builds the condition that this value equals a constant.
    fn is(&self, exprs: &mut Exprs, constant: &Constant) -> ExprId {
        match (self, constant) {
            (Scalar::Int(number), Constant::Int(wanted)) => exprs.eq_constant(*number, *wanted),
            (Scalar::Name(name), Constant::Name(wanted)) => exprs.constant((name == wanted).into()),
            (Scalar::Listed(position, members), _) => members
                .iter()
                .position(|member| member == constant)
                .map_or(ExprId::FALSE, |index| exprs.eq_constant(*position, index as i64)),
            _ => ExprId::FALSE,
        }
    }

    /// Converts a value of an enumerated type to a number, and returns that with the condition that it is a number in
    /// `domain`. It must not be called on a [`Scalar::Int`].
    pub fn as_number_in(&self, exprs: &mut Exprs, domain: Domain) -> (ExprId, ExprId) {
        let constants = if let Scalar::Listed(_, all) = self { &all[..] } else { &[] };
        let case = |constant: &Constant| match *constant {
            Constant::Int(number) if domain.contains(number) => Some((self.is(exprs, constant), number)),
            _ => None,
        };
        let cases = constants.iter().filter_map(case).collect();
        first_of(exprs, cases, domain.low)
    }

    /// Returns the value as an integer expression, or `None` if it may be something other than a number.
    pub fn number(&self, exprs: &mut Exprs) -> Option<ExprId> {
        match self {
            Scalar::Int(number) => Some(*number),
            Scalar::Listed(_, all) if all.iter().all(|constant| matches!(constant, Constant::Int(_))) => {
                Some(self.as_number_in(exprs, Domain { low: i64::MIN, high: i64::MAX }).0)
            }
            _ => None,
        }
    }

    /// Builds the condition that two values are equal. Returns `None` if their types do not allow that.
    pub fn equals(&self, exprs: &mut Exprs, other: &Scalar) -> Option<ExprId> {
        Some(match (self, other) {
            (Scalar::Bool(a), Scalar::Bool(b)) | (Scalar::Int(a), Scalar::Int(b)) => exprs.eq(*a, *b),
            (Scalar::Word(a), Scalar::Word(b)) if a.of == b.of => a.equals(exprs, b),
            (Scalar::Bool(_) | Scalar::Word(_), _) | (_, Scalar::Bool(_) | Scalar::Word(_)) => return None,
            (Scalar::Listed(a, a_members), Scalar::Listed(b, b_members)) if a_members == b_members => exprs.eq(*a, *b),
            (Scalar::Name(name), any) | (any, Scalar::Name(name)) => any.is(exprs, &Constant::Name(name.clone())),
            (listed @ Scalar::Listed(_, members), any) | (any, listed @ Scalar::Listed(_, members)) => {
                let both = |constant: &Constant| {
                    let sides = [listed.is(exprs, constant), any.is(exprs, constant)];
                    exprs.and(sides)
                };
                let cases: Vec<ExprId> = members.iter().map(both).collect();
                exprs.or(cases)
            }
        })
    }
}

/// Builds the comparison `a operator b`, where `operator` is `<`, `<=`, `>` or `>=`.
pub fn ordered(exprs: &mut Exprs, operator: &str, a: ExprId, b: ExprId) -> ExprId {
    let (less, more) = if operator.starts_with('<') { (a, b) } else { (b, a) };
    if operator.ends_with('=') { exprs.le(less, more) } else { exprs.lt(less, more) }
}
