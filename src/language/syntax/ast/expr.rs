//! The expressions and formulas of the syntax tree.

use super::{Binder, Name};
use crate::model::{Ctl, Ltl};
use crate::source::Span;

/// An expression or temporal formula, with its place in the source.
#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Int(i64),
    Bool(bool),
    /// `any`, which stands for every value of a variable's domain.
    Any,
    /// `[a, b, …]`: a list, or the entries of a table or array.
    List(Vec<Expr>),
    Set(Vec<Expr>),
    /// `{x in D where c: e}`, or the same in square brackets. Without `e`, it collects the binder's values.
    Comprehension(Collection, Box<Binder>, Option<Box<Expr>>),
    Path(Path),
    /// A field of something that is not a path, as in `(e).ballot`.
    Field(Box<Expr>, Name),
    /// An item of something that is not a path, as in `(e)[0]`.
    Item(Box<Expr>, Box<Expr>),
    Parenthesized(Box<Expr>),
    Not(Box<Expr>),
    Neg(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `x in s`.
    In(Box<Expr>, Box<Expr>),
    /// `M is {S, T}`, or `M is not {S, T}` if the flag is false.
    Is(Box<Expr>, bool, Vec<Name>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
    Temporal(Temporal, Vec<Expr>),
}

/// The two kinds of collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Set,
    List,
}

/// A reference to something by name, such as `x`, `f(1)`, `Phase.Ready` or `link[z].Agent[p].last.ballot`.
#[derive(Debug)]
pub struct Path {
    /// The parts before the last dot.
    pub owners: Vec<Segment>,
    pub last: Box<Segment>,
    pub span: Span,
}

/// One name in a path, with its indices in square brackets and its arguments in round ones.
#[derive(Debug)]
pub struct Segment {
    pub name: Name,
    pub indices: Vec<Expr>,
    pub arguments: Option<Vec<Expr>>,
    /// The positions in lists that follow, as the `i` in `log[s][i]` or `f(x)[i]`.
    pub subscripts: Vec<Expr>,
    pub span: Span,
}

/// A binary operator. `and` and `or` take any number of operands, and are kinds of expression instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Iff,
    Implies,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Mul,
    Div,
    Mod,
}

/// An operator that folds an expression over a finite domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    All,
    Some,
    Count,
    Sum,
    Min,
    Max,
}

/// A temporal operator of either logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temporal {
    Ctl(Ctl),
    Ltl(Ltl),
}

impl Expr {
    /// Returns the path, if the expression is just that.
    pub fn as_path(&self) -> Option<&Path> {
        if let ExprKind::Path(path) = &self.kind { Some(path) } else { None }
    }
}

impl Segment {
    /// Returns whether the name has no indices, arguments or subscripts.
    pub fn is_bare(&self) -> bool {
        self.indices.is_empty() && self.arguments.is_none() && self.subscripts.is_empty()
    }
}

impl Path {
    /// Returns the name if the path is a bare identifier.
    pub fn as_name(&self) -> Option<&Name> {
        (self.owners.is_empty() && self.last.is_bare()).then_some(&self.last.name)
    }

    /// Iterates over the parts between the dots.
    pub fn segments(&self) -> impl Iterator<Item = &Segment> + Clone {
        self.owners.iter().chain([&*self.last])
    }
}
