//! Type-checks the statements in the body of a step or a procedure.

use super::paths::Indices;
use super::scopes::{Class, Meaning};
use super::tree::{DeclarationKind, Expr, ExprKind, Statement, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Name, Path};
use crate::language::syntax::{foreign_statement, statement_advice};
use crate::source::{Code, Diagnostic};

impl Checker<'_> {
    /// Checks statements in order. The locals that they bind go out of scope at the end.
    pub(super) fn block(&mut self, statements: &[ast::Statement], context: &mut Context) -> Vec<Statement> {
        let outer_local_count = context.locals.len();
        let block = crate::stack::grow(|| {
            statements.iter().filter_map(|statement| self.statement(statement, context)).collect()
        });
        context.locals.truncate(outer_local_count);
        block
    }

    /// Checks one statement, and returns `None` if an error leaves nothing to build.
    fn statement(&mut self, statement: &ast::Statement, context: &mut Context) -> Option<Statement> {
        Some(match statement {
            ast::Statement::Assign(target, value) => {
                let target = self.assignable(target, context)?;
                let value = match value.kind {
                    ast::ExprKind::Any => Expr { kind: ExprKind::Any, ty: target.ty.clone(), span: value.span },
                    _ => self.expr_of_type(value, &target.ty, context),
                };
                Statement::Assign(target, value)
            }
            ast::Statement::Let(name, value) => {
                let value = self.expr(value, context);
                self.bind(Some(name), &value.ty, context);
                Statement::Let(value)
            }
            ast::Statement::If(condition, then, otherwise) => Statement::If(
                self.expr_of_type(condition, &Type::Bool, context),
                self.block(then, context),
                self.block(otherwise, context),
            ),
            ast::Statement::For(binder, body) => {
                let repeated = Statement::For(self.iteration(binder, context), self.block(body, context));
                context.locals.pop();
                repeated
            }
            ast::Statement::Choose { binder, cost } => Statement::Choose(
                self.iteration(binder, context),
                cost.as_ref().map(|cost| self.expr_of_type(cost, &Type::Int, context)),
            ),
            ast::Statement::Require(condition) => {
                Statement::Require(self.expr_of_type(condition, &Type::Bool, context))
            }
            ast::Statement::Send(path, values) => {
                let (place, channel) = self.channel(path, context)?;
                let values =
                    self.arguments(&path.last.name, ["value", "values"], values, &channel.fields[0], context)?;
                Statement::Send(place, values)
            }
            ast::Statement::Receive(path, names, filter) => self.receive(path, names, filter.as_ref(), context)?,
            ast::Statement::Run(path) => self.run(path, context)?,
            ast::Statement::Call(path) => Statement::Call(self.operation(path, context)?),
        })
    }

    fn receive(
        &mut self,
        path: &Path,
        names: &[Name],
        filter: Option<&ast::Expr>,
        context: &mut Context,
    ) -> Option<Statement> {
        // Bind the names even if the channel is unknown, so that their uses cause no further errors.
        let found = self.channel(path, context);
        for (position, name) in names.iter().enumerate() {
            let field = found.as_ref().and_then(|(_, channel)| channel.fields[0].get(position));
            self.bind(Some(name), field.map_or(&Type::Unknown, |field| &field.domain.ty), context);
        }
        let filter = filter.map(|filter| self.expr_of_type(filter, &Type::Bool, context));
        let (place, channel) = found?;
        self.check_arity(&path.last.name, ["value", "values"], names.len(), channel.fields[0].len());
        // It would read as if a later message could be taken.
        if let (Some(filter), DeclarationKind::Channel { is_unordered: false, .. }) = (&filter, &channel.kind) {
            let error =
                Diagnostic::at(Code::Misplaced, filter.span, "only an unordered channel has messages to pick from");
            self.error(error.help("to wait until the first message is such, write `require` after `receive`"));
        }
        Some(Statement::Receive(place, filter))
    }

    /// Checks the call of a procedure.
    fn run(&mut self, path: &Path, context: &mut Context) -> Option<Statement> {
        let name = &path.last.name;
        let is_unknown = path.owners.is_empty() && matches!(self.meaning(&name.text, None, context), Meaning::Unknown);
        let is_step = self.chain(context.scope).any(|scope| scope.steps.contains_key(name.text.as_str()));
        let error = match (self.peek(path, context), statement_advice(&name.text)) {
            (Some(id), _) if self.class(id) != Class::Procedure => {
                Diagnostic::at(Code::Type, path.span, format!("`{}` is not a procedure", name.text))
            }
            (None, _) if is_unknown && is_step => {
                Diagnostic::at(Code::Type, path.span, format!("`{}` is a step, and cannot be called", name.text))
                    .help("put its statements in a `procedure`, and call that from both")
            }
            (None, Some(advice)) if is_unknown => foreign_statement(&name.text, name.span, advice),
            _ => return self.place(path, Indices::All, context).map(|(place, _)| Statement::Run(place)),
        };
        self.error(error);
        None
    }

    /// Checks the target of an assignment, which has to be a variable or a machine, or a part of one.
    fn assignable(&mut self, path: &Path, context: &mut Context) -> Option<Expr> {
        let errors_before = self.errors.len();
        let target = self.path_value(path, &Type::Nothing, context);
        let error = match target.root().map(|place| self.class(place.declaration)) {
            Some(Class::Variable | Class::Machine) => return Some(target),
            // A field of something whose type is unknown has no place, and nothing to report either.
            None if self.errors.len() > errors_before || target.ty == Type::Unknown => return None,
            Some(Class::Node) => {
                Diagnostic::at(Code::Type, path.span, "a node moves only by its protocol").help("`call` an operation")
            }
            _ => {
                let name = &path.owners.first().filter(|_| target.root().is_none()).unwrap_or(&path.last).name.text;
                Diagnostic::at(
                    Code::Type,
                    path.span,
                    format!("`{name}` cannot be assigned: only a `var` or a machine can"),
                )
            }
        };
        self.error(error);
        None
    }
}
