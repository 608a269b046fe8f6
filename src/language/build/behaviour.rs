//! Builds the parts of a system that give it behaviour of its own: enums, definitions and actions.

use super::{Argument, At, Expr, Item, operands, unwrapped};
use crate::language::syntax::ast::{self, Binder, ExprKind, ItemKind, Operator, Path, Segment, Statement, Strength};

impl At {
    /// Builds `{members}`.
    pub fn set(self, members: impl IntoIterator<Item = Expr>) -> Expr {
        self.expr(ExprKind::Set(operands(members)))
    }

    /// Builds `member in set`.
    pub fn is_in(self, member: Expr, set: Expr) -> Expr {
        self.expr(ExprKind::In(member.0.into(), set.0.into()))
    }

    /// Builds `left == right`.
    pub fn equal(self, left: Expr, right: Expr) -> Expr {
        self.expr(ExprKind::Binary(Operator::Eq, left.0.into(), right.0.into()))
    }

    /// Builds `if condition then value else otherwise`.
    pub fn if_then_else(self, condition: Expr, value: Expr, otherwise: Expr) -> Expr {
        self.expr(ExprKind::If(condition.0.into(), value.0.into(), otherwise.0.into()))
    }

    /// Builds `array[index]`. The array has to be a name, or a member of an instance.
    pub fn element(self, array: Expr, index: Expr) -> Expr {
        let mut path = path_of(array);
        path.last.indices.push(index.0);
        self.expr(ExprKind::Path(path))
    }

    /// Builds `owner.name`, or with arguments `owner.name(arguments)`. The owner has to be a name or an element.
    pub fn inside(self, owner: Expr, name: &str, arguments: Option<Vec<Expr>>) -> Expr {
        let mut path = path_of(owner);
        let last = Segment { arguments: arguments.map(operands), ..self.segment(name) };
        path.owners.push(*std::mem::replace(&mut path.last, last.into()));
        self.expr(ExprKind::Path(path))
    }

    fn parameter(self, (name, domain): (&str, &str)) -> Binder {
        let domain = ast::Domain::Expr(self.name(domain).0.into());
        Binder { name: Some(self.identifier(name)), domain, filter: None }
    }

    /// Builds `enum name { values }`.
    pub fn enumeration(self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Item {
        let variants = self.identifiers(values).into_iter().map(|name| ast::Variant { name, fields: Vec::new() });
        self.item(ItemKind::Enum { name: self.identifier(name), variants: variants.collect() })
    }

    /// Builds `def name(parameters) = body`. Each parameter is a name and that of its type.
    pub fn definition(self, name: &str, parameters: &[(&str, &str)], body: Expr) -> Item {
        let parameters = parameters.iter().map(|&parameter| self.parameter(parameter)).collect();
        self.item(ItemKind::Def { name: self.identifier(name), parameters, body: body.0 })
    }

    /// Builds `action name(parameter) when guard { call }`, which calls a procedure.
    pub fn action(self, name: &str, parameter: (&str, &str), guard: Expr, call: Expr) -> Item {
        self.item(ItemKind::Step(ast::Step {
            name: self.identifier(name),
            strength: Strength::Action,
            is_prompt: false,
            parameters: vec![self.parameter(parameter)],
            arrow: None,
            guard: Some(guard.0),
            body: vec![Statement::Run(path_of(call))],
        }))
    }

    /// Builds `use name = module(arguments)`. The module is a library's, and neither a module of the user's nor `--set`
    /// can change it.
    pub fn library_instance(self, name: &str, module: &str, arguments: impl IntoIterator<Item = Argument>) -> Item {
        let mut item = self.instance(name, module, arguments);
        if let ItemKind::Use(instance) = &mut item.0.kind {
            instance.is_sealed = true;
        }
        item
    }

    /// Like [`Self::library_instance`], but the members need no prefix. Where one is hidden, it is reached through `name`.
    pub fn open_instance(self, name: &str, module: &str, arguments: impl IntoIterator<Item = Argument>) -> Item {
        let mut item = self.library_instance(name, module, arguments);
        if let ItemKind::Use(instance) = &mut item.0.kind {
            instance.is_open = true;
        }
        item
    }

    /// Builds `module name() { items }`.
    pub fn module(self, name: &str, items: Vec<Item>) -> Item {
        let module = ast::Module { name: self.identifier(name), parameters: Vec::new(), items: unwrapped(items) };
        self.item(ItemKind::Module(module))
    }
}

fn path_of(expr: Expr) -> Path {
    let ExprKind::Path(path) = expr.0.kind else { panic!("this has to be built as a name or a member") };
    path
}
