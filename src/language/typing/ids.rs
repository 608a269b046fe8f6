//! Typed indices. Each kind of index has a type of its own and a vector that accepts only that type, so that using one
//! in place of another does not compile.

use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

/// A position in an [`IdVec`].
pub trait Id: Copy {
    fn from_position(position: usize) -> Self;
    fn position(self) -> usize;
}

macro_rules! define_id {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(usize);

        impl Id for $name {
            fn from_position(position: usize) -> Self {
                $name(position)
            }

            fn position(self) -> usize {
                self.0
            }
        }
    };
}

define_id! {
    /// Identifies a declaration, in the symbol table and in [`Program::declarations`](super::tree::Program).
    DeclId
}

define_id! {
    /// Identifies a lexical scope. The default is [`LIBRARY_SCOPE`].
    #[derive(Default)]
    ScopeId
}

define_id! {
    /// Identifies an action or event in [`System::steps`](super::tree::System). Each of its instances is lowered to a
    /// model step, which has a [`StepId`](crate::model::StepId).
    ActionId
}

/// The outermost scope, which holds the names of the built-in libraries.
pub const LIBRARY_SCOPE: ScopeId = ScopeId(0);
/// The scope that a file shares with the files that it imports.
pub const FILE_SCOPE: ScopeId = ScopeId(1);

/// A vector that is indexed by `I`. It only grows, so an id stays valid. It dereferences to a slice for iteration.
pub struct IdVec<I, T> {
    items: Vec<T>,
    id: PhantomData<I>,
}

impl<I: Id, T> IdVec<I, T> {
    pub const fn new() -> Self {
        IdVec { items: Vec::new(), id: PhantomData }
    }

    /// Returns the id that the next item will get.
    pub fn next_id(&self) -> I {
        I::from_position(self.items.len())
    }

    /// Appends an item, and returns its id.
    pub fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    /// Iterates over the ids of the items that are there now. The vector may grow meanwhile.
    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        self.ids_from(I::from_position(0))
    }

    /// Does the same as [`Self::ids`], but starts at `first`.
    pub fn ids_from(&self, first: I) -> impl Iterator<Item = I> + use<I, T> {
        (first.position()..self.items.len()).map(I::from_position)
    }

    /// Returns the id of the first item that satisfies `predicate`.
    pub fn find_id(&self, predicate: impl FnMut(&T) -> bool) -> Option<I> {
        self.items.iter().position(predicate).map(I::from_position)
    }

    pub fn into_vec(self) -> Vec<T> {
        self.items
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(items: Vec<T>) -> Self {
        IdVec { items, id: PhantomData }
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.items[id.position()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.position()]
    }
}
