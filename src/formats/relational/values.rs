//! Values that may be names, and their place in a variable's type.

use std::rc::Rc;

use crate::model::{Domain, ExprId, Exprs, Sort};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(i64),
    Name(Rc<str>),
}

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Bool,
    Range(Domain),
    /// A variable holds a position in it.
    Listed(Rc<[Constant]>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool(ExprId),
    Int(ExprId),
    Name(Rc<str>),
    /// The constant at this position.
    Listed(ExprId, Rc<[Constant]>),
}

impl Type {
    pub fn domain(&self) -> Domain {
        match self {
            Type::Bool => Domain::BOOL,
            Type::Range(domain) => *domain,
            Type::Listed(constants) => Domain { low: 0, high: constants.len() as i64 - 1 },
        }
    }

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

    /// What a variable of this type holds, where it stores this.
    pub fn read(&self, stored: ExprId) -> Scalar {
        match self {
            Type::Bool => Scalar::Bool(stored),
            Type::Range(_) => Scalar::Int(stored),
            Type::Listed(constants) => Scalar::Listed(stored, constants.clone()),
        }
    }

    /// What a variable of this type stores for the value, and the condition that the type has it. None if only one of
    /// the two is a truth value.
    pub fn store(&self, exprs: &mut Exprs, value: &Scalar) -> Option<(ExprId, ExprId)> {
        match (self, value) {
            (Type::Bool, Scalar::Bool(truth)) => Some((*truth, ExprId::TRUE)),
            (Type::Bool, _) | (_, Scalar::Bool(_)) => None,
            (Type::Listed(own), Scalar::Listed(position, other)) if own == other => Some((*position, ExprId::TRUE)),
            (&Type::Range(domain), &Scalar::Int(number)) => {
                let is_outside = exprs.outside(number, domain);
                Some((exprs.clamp(number, domain), exprs.not(is_outside)))
            }
            (Type::Listed(own), _) => {
                let cases: Vec<(ExprId, i64)> = own.iter().map(|constant| value.is(exprs, constant)).zip(0..).collect();
                Some(first_of(exprs, cases, 0))
            }
            (&Type::Range(domain), _) => Some(value.as_number_in(exprs, domain)),
        }
    }
}

/// The value of the case that holds, and the condition that one does.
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
    fn is(&self, exprs: &mut Exprs, constant: &Constant) -> ExprId {
        match (self, constant) {
            (Scalar::Int(number), Constant::Int(wanted)) => exprs.eq_constant(*number, *wanted),
            (Scalar::Name(name), Constant::Name(wanted)) => exprs.constant((name == wanted).into()),
            (Scalar::Listed(position, all), _) => all
                .iter()
                .position(|own| own == constant)
                .map_or(ExprId::FALSE, |at| exprs.eq_constant(*position, at as i64)),
            _ => ExprId::FALSE,
        }
    }

    /// For one that is no [`Scalar::Int`]: its value where that is a number in the domain, and the condition that it is.
    pub fn as_number_in(&self, exprs: &mut Exprs, domain: Domain) -> (ExprId, ExprId) {
        let constants = if let Scalar::Listed(_, all) = self { &all[..] } else { &[] };
        let case = |constant: &Constant| match *constant {
            Constant::Int(number) if domain.contains(number) => Some((self.is(exprs, constant), number)),
            _ => None,
        };
        let cases = constants.iter().filter_map(case).collect();
        first_of(exprs, cases, domain.low)
    }

    /// None unless it is always a number.
    pub fn number(&self, exprs: &mut Exprs) -> Option<ExprId> {
        match self {
            Scalar::Int(number) => Some(*number),
            Scalar::Listed(_, all) if all.iter().all(|constant| matches!(constant, Constant::Int(_))) => {
                Some(self.as_number_in(exprs, Domain { low: i64::MIN, high: i64::MAX }).0)
            }
            _ => None,
        }
    }

    /// None if only one of the two is a truth value.
    pub fn equals(&self, exprs: &mut Exprs, other: &Scalar) -> Option<ExprId> {
        Some(match (self, other) {
            (Scalar::Bool(a), Scalar::Bool(b)) | (Scalar::Int(a), Scalar::Int(b)) => exprs.eq(*a, *b),
            (Scalar::Bool(_), _) | (_, Scalar::Bool(_)) => return None,
            (Scalar::Listed(a, own), Scalar::Listed(b, theirs)) if own == theirs => exprs.eq(*a, *b),
            (Scalar::Name(name), any) | (any, Scalar::Name(name)) => any.is(exprs, &Constant::Name(name.clone())),
            (listed @ Scalar::Listed(_, all), any) | (any, listed @ Scalar::Listed(_, all)) => {
                let both = |constant: &Constant| {
                    let sides = [listed.is(exprs, constant), any.is(exprs, constant)];
                    exprs.and(sides)
                };
                let cases: Vec<ExprId> = all.iter().map(both).collect();
                exprs.or(cases)
            }
        })
    }
}

/// For `<`, `<=`, `>` and `>=`.
pub fn ordered(exprs: &mut Exprs, operator: &str, a: ExprId, b: ExprId) -> ExprId {
    let (less, more) = if operator.starts_with('<') { (a, b) } else { (b, a) };
    if operator.ends_with('=') { exprs.le(less, more) } else { exprs.lt(less, more) }
}
