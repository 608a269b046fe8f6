//! Types, and which of them fit together.
//!
//! A type has no bounds: all ranges are `Int`, and `in_range` checks the rest. For the same reason an optional value
//! fits wherever a present one does.

use std::rc::Rc;

use super::ids::DeclId;

/// The type of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int,
    /// The values of an enum that has no fields, or the states of a machine or node.
    Enum(DeclId),
    /// A record, a value of an enum that has fields, or a message of a channel.
    Data(DeclId),
    Optional(Rc<Type>),
    Set(Rc<Type>),
    List(Rc<Type>),
    /// A whole array, with the types of its first index and of what that selects.
    Array(Rc<Type>, Rc<Type>),
    /// The type of no value, such as the members of `{}`. As an expected type it says nothing.
    Nothing,
    /// The type of something whose error has been reported. It is compatible with every type, so errors do not cascade.
    Unknown,
}

impl Type {
    /// Returns the type without `optional`.
    pub fn present(&self) -> &Type {
        if let Type::Optional(present) = self { present } else { self }
    }

    /// Returns the type of the members of a set or the items of a list or array, and `Nothing` for any other type.
    pub fn element(&self) -> &Type {
        match self.present() {
            Type::Set(element) | Type::List(element) | Type::Array(_, element) => element,
            Type::Unknown => &Type::Unknown,
            _ => &Type::Nothing,
        }
    }

    /// Returns whether one integer holds a value of this type.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Bool | Type::Int | Type::Enum(_) | Type::Nothing | Type::Unknown)
    }

    /// Returns how many collections are nested in this type.
    pub fn depth(&self) -> usize {
        match self.element() {
            Type::Nothing | Type::Unknown => 0,
            element => 1 + element.depth(),
        }
    }

    /// Returns the type of an array with these types of index.
    pub fn array<'t>(indices: impl DoubleEndedIterator<Item = &'t Type>, element: Type) -> Type {
        indices.rfold(element, |element, index| Type::Array(index.clone().into(), element.into()))
    }

    /// Returns the least type that has the values of both, if there is one.
    pub fn join(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            (Type::Unknown, _) | (_, Type::Unknown) => Type::Unknown,
            (Type::Nothing, only) | (only, Type::Nothing) => only.clone(),
            (Type::Optional(_), _) | (_, Type::Optional(_)) => {
                Type::Optional(self.present().join(other.present())?.into())
            }
            (Type::Set(a), Type::Set(b)) => Type::Set(a.join(b)?.into()),
            (Type::List(a), Type::List(b)) => Type::List(a.join(b)?.into()),
            (Type::Array(i, a), Type::Array(j, b)) => Type::Array(i.join(j)?.into(), a.join(b)?.into()),
            (Type::Array(index, a), Type::List(b)) | (Type::List(b), Type::Array(index, a)) => {
                Type::Array(index.clone(), a.join(b)?.into())
            }
            _ if self == other => self.clone(),
            _ => return None,
        })
    }

    /// Returns whether a value of this type may stand where `wanted` is expected.
    pub fn fits(&self, wanted: &Type) -> bool {
        let is_none = matches!(self, Type::Optional(present) if **present == Type::Nothing);
        let takes_none = matches!(wanted, Type::Optional(_) | Type::Nothing | Type::Unknown);
        self.join(wanted).is_some() && (takes_none || !is_none)
    }
}
