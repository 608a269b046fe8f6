//! Builds the syntax tree of a spec from Rust, with the spans of a file in another format.
//!
//! What is known of an orchestrator is written as a module of the language. A reader of its files builds a system that
//! uses the module, with arguments from the file, and gives that to `load::load_built`.

mod behaviour;
pub(super) mod placement;
mod topologies;

pub(crate) use self::topologies::Converter;
use super::syntax::ast::{self, ClaimKind, ExprKind, ItemKind, Name, Path, Segment};
use crate::model::Severity;
use crate::source::Span;

/// An expression that was built with [`At`].
#[derive(Debug)]
pub struct Expr(ast::Expr);

/// An argument of a module that was built with [`At`].
#[derive(Debug)]
pub struct Argument(ast::Argument);

/// A declaration or a claim that was built with [`At`].
#[derive(Debug)]
pub struct Item(pub(super) ast::Item);

/// Builds expressions and items at one place of a file. Errors in them are reported there.
///
/// A name may be any text. Backquotes and control characters in it are escaped, since no spec could write them.
#[derive(Clone, Copy, Debug)]
pub struct At(pub Span);

/// Returns the name by which a spec knows `text`. A name cannot be empty, nor hold a backquote or a control character.
pub(super) fn escaped(text: &str) -> String {
    let escape =
        |next: char| if next == '`' || next.is_control() { next.escape_unicode().to_string() } else { next.into() };
    if text.is_empty() { " ".into() } else { text.chars().map(escape).collect() }
}

/// Makes a file of items that were built.
pub(crate) fn file(items: Vec<Item>) -> ast::File {
    ast::File { items: unwrapped(items), unread: Default::default(), is_library: false }
}

fn unwrapped(items: Vec<Item>) -> Vec<ast::Item> {
    items.into_iter().map(|item| item.0).collect()
}

fn operands(exprs: impl IntoIterator<Item = Expr>) -> Vec<ast::Expr> {
    exprs.into_iter().map(|expr| expr.0).collect()
}

impl At {
    fn identifier(self, text: &str) -> Name {
        Name { text: escaped(text), span: self.0 }
    }

    fn identifiers(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Name> {
        texts.into_iter().map(|text| self.identifier(text.as_ref())).collect()
    }

    fn segment(self, name: &str) -> Segment {
        Segment {
            name: self.identifier(name),
            indices: Vec::new(),
            arguments: None,
            subscripts: Vec::new(),
            span: self.0,
        }
    }

    fn path(self, owner: Option<&str>, last: Segment) -> Path {
        Path { owners: Vec::from_iter(owner.map(|owner| self.segment(owner))), last: last.into(), span: self.0 }
    }

    fn expr(self, kind: ExprKind) -> Expr {
        Expr(ast::Expr { kind, span: self.0 })
    }

    fn item(self, kind: ItemKind) -> Item {
        Item(ast::Item { kind, span: self.0, extent: self.0 })
    }

    fn claim(self, name: &str, expect: Option<Expr>, kind: ClaimKind) -> Item {
        let expect = expect.map(|condition| condition.0);
        self.item(ItemKind::Claim(ast::Claim {
            name: self.identifier(name),
            expect,
            severity: Severity::Error,
            is_inherited: false,
            kind,
        }))
    }

    /// Joins the parts with `and` or `or`. The tree has these only with two operands or more.
    fn junction(self, join: fn(Vec<ast::Expr>) -> ExprKind, neutral: bool, mut parts: Vec<ast::Expr>) -> Expr {
        match parts.len() {
            0 => self.bool(neutral),
            1 => Expr(parts.remove(0)),
            _ => self.expr(join(parts)),
        }
    }

    /// Builds `true` or `false`.
    pub fn bool(self, value: bool) -> Expr {
        self.expr(ExprKind::Bool(value))
    }

    /// Builds an integer.
    pub fn int(self, value: i64) -> Expr {
        self.expr(ExprKind::Int(value))
    }

    /// Builds `[entries]`, which is a list or the entries of a table.
    pub fn list(self, entries: impl IntoIterator<Item = Expr>) -> Expr {
        self.expr(ExprKind::List(operands(entries)))
    }

    /// Builds `instance.name`, which is a variable, a constant or a definition of an instance.
    pub fn member(self, instance: &str, name: &str) -> Expr {
        self.expr(ExprKind::Path(self.path(Some(instance), self.segment(name))))
    }

    /// Builds a reference to a constant, a type, a definition, a variable or a value of an enum.
    pub fn name(self, name: &str) -> Expr {
        self.expr(ExprKind::Path(self.path(None, self.segment(name))))
    }

    /// Builds `name(arguments)`, which calls a definition or constructs a record or a variant.
    pub fn call(self, name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        let last = Segment { arguments: Some(operands(arguments)), ..self.segment(name) };
        self.expr(ExprKind::Path(self.path(None, last)))
    }

    /// Builds `subject is state`.
    pub fn is(self, subject: Expr, state: &str) -> Expr {
        self.expr(ExprKind::Is(subject.0.into(), true, vec![self.identifier(state)]))
    }

    /// Builds `not operand`.
    pub fn not(self, operand: Expr) -> Expr {
        self.expr(ExprKind::Not(operand.0.into()))
    }

    /// Builds the conjunction of the parts, which is `true` if there is none.
    pub fn and(self, parts: impl IntoIterator<Item = Expr>) -> Expr {
        self.junction(ExprKind::And, true, operands(parts))
    }

    /// Builds the disjunction of the parts, which is `false` if there is none.
    pub fn or(self, parts: impl IntoIterator<Item = Expr>) -> Expr {
        self.junction(ExprKind::Or, false, operands(parts))
    }

    /// Builds `parameter = value`. The value may also be the name of a type, a definition or a procedure.
    pub fn argument(self, parameter: &str, value: Expr) -> Argument {
        Argument(ast::Argument { name: Some(self.identifier(parameter)), value: ast::Domain::Expr(value.0.into()) })
    }

    /// Builds `import "path"`, for a library such as `std:kubernetes` or for a spec beside the file.
    pub fn import(self, path: &str) -> Item {
        self.item(ItemKind::Import(ast::Import { path: path.into(), alias: None, span: self.0 }))
    }

    /// Builds `system name { items }`.
    pub fn system(self, name: &str, items: Vec<Item>) -> Item {
        self.item(ItemKind::System { name: self.identifier(name), items: unwrapped(items) })
    }

    /// Builds `use name = module(arguments)`. The instance's steps and claims are reported here, and not in the module.
    pub fn instance(self, name: &str, module: &str, arguments: impl IntoIterator<Item = Argument>) -> Item {
        self.item(ItemKind::Use(ast::Use {
            name: self.identifier(name),
            is_open: false,
            is_sealed: false,
            dimensions: Vec::new(),
            module: self.identifier(module),
            arguments: arguments.into_iter().map(|argument| argument.0).collect(),
        }))
    }

    /// Builds `type name = low..high`.
    pub fn range(self, name: &str, low: Expr, high: Expr) -> Item {
        let domain = ast::Domain::Range(low.0.into(), high.0.into());
        self.item(ItemKind::Type { name: self.identifier(name), domain })
    }

    /// Builds `const name = value`.
    pub fn constant(self, name: &str, value: Expr) -> Item {
        self.item(ItemKind::Const { name: self.identifier(name), dimensions: Vec::new(), value: value.0 })
    }

    /// Builds `invariant name: condition`.
    pub fn invariant(self, name: &str, condition: Expr) -> Item {
        self.claim(name, None, ClaimKind::Invariant { on: Vec::new(), condition: condition.0 })
    }

    /// Builds `reachable name: condition`.
    pub fn reachable(self, name: &str, condition: Expr) -> Item {
        self.claim(name, None, ClaimKind::Reachable(condition.0))
    }

    /// Builds `settles name: condition`.
    pub fn settles(self, name: &str, condition: Expr) -> Item {
        self.claim(name, None, ClaimKind::Settles { target: ast::SettleTarget::In(condition.0), despite: Vec::new() })
    }
}

impl Item {
    /// Gives a claim this severity. Any other item stays as it is.
    pub fn with_severity(mut self, severity: Severity) -> Self {
        if let ItemKind::Claim(claim) = &mut self.0.kind {
            claim.severity = severity;
        }
        self
    }
}
