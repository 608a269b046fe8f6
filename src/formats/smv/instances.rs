//! Flattens SMV's module hierarchy into one table of fully qualified names, such as `a.b[2].x`.

use std::rc::Rc;

use super::Lowering;
use super::expr::Subscript;
use super::syntax::{Declaration, Module, Type as Written};
use crate::formats::limits;
use crate::formats::relational::Read;
use crate::formats::relational::draft::Draft;
use crate::formats::relational::tokens::{Kind, Token};
use crate::formats::relational::tree::Tree;
use crate::formats::relational::values::{Constant, Type};
use crate::formats::relational::words::{LIMB_BITS, WordType};
use crate::model::{Domain, VarId};
use crate::source::{Code, Diagnostic, Span};

/// An instance of a module.
pub struct Scope {
    /// The instance's fully qualified name, which is empty for `main`.
    pub path: String,
    /// The index of the process that it runs in: its own, or that of the nearest enclosing instance.
    pub process: usize,
}

/// What a fully qualified name denotes.
#[derive(Clone)]
pub enum Entity<'t> {
    Variable(VarId, Type),
    Input(usize, Type),
    /// A word, with the variables or inputs that store it.
    Word(WordType, Rc<[Entity<'t>]>),
    /// A `DEFINE`, or a parameter, which is passed by name. The expression is evaluated in `scope`.
    Define {
        value: &'t Tree<'t>,
        scope: Rc<Scope>,
        is_parameter: bool,
        /// If the expression is an array, the element of it that is meant.
        subscripts: Rc<[Subscript]>,
    },
    Instance(Rc<Scope>),
    /// An array with this range of indices. Each element is an entity of its own.
    Array(Domain),
}

/// Qualifies a name with the path of an instance.
pub fn joined(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

impl<'t> Lowering<'t> {
    pub(super) fn declare(&mut self, name: String, entity: Entity<'t>, span: Span) -> Read<()> {
        if self.entities.len() >= 3 * limits::CELLS {
            return Err(Diagnostic::at(Code::Limit, span, format!("a model has at most {} names", 3 * limits::CELLS)));
        }
        match self.entities.insert(name.clone(), (entity, span)) {
            Some((_, first)) => Err(Diagnostic::at(Code::Duplicate, span, format!("`{name}` is declared twice"))
                .related(first, "first here")),
            None => Ok(()),
        }
    }

    pub(super) fn module(&self, Token { text, span, .. }: Token) -> Read<&'t Module<'t>> {
        let unknown = || {
            let error = Diagnostic::at(Code::UnknownName, span, format!("there is no module `{text}`"));
            let error = if matches!(text, "integer" | "real") {
                error.help("a number needs a range, such as 0..9")
            } else {
                error
            };
            error.suggest(text, self.modules.keys().copied().chain(["boolean"]))
        };
        self.modules.get(text).copied().ok_or_else(unknown)
    }

    /// Runs `work` with the module marked as being expanded, and fails if it is so marked already.
    fn inside<T>(&mut self, module: &Module<'t>, span: Span, work: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.open_modules.contains(&module.name.text) {
            return Err(Diagnostic::at(
                Code::Cycle,
                span,
                format!("the module `{}` ends up containing itself", module.name.text),
            ));
        }
        self.open_modules.push(module.name.text);
        let done = crate::stack::grow(|| work(self));
        self.open_modules.pop();
        done
    }

    /// Appends a module's declarations to `all`, expanding each `ISA` in place.
    fn declarations(&mut self, module: &'t Module<'t>, all: &mut Vec<&'t Declaration<'t>>) -> Read<()> {
        for declaration in &module.declarations {
            match declaration {
                Declaration::Isa(name) if all.len() > limits::CELLS => {
                    return Err(Diagnostic::at(
                        Code::Limit,
                        name.span,
                        format!("a module has at most {} declarations", limits::CELLS),
                    ));
                }
                Declaration::Isa(name) => {
                    let other = self.module(*name)?;
                    all.push(declaration);
                    self.inside(other, name.span, |this| this.declarations(other, all))?;
                }
                _ => all.push(declaration),
            }
        }
        Ok(())
    }

    /// Declares the names of one instance of a module, and recursively those of the instances within it.
    pub(super) fn instantiate(&mut self, module: &'t Module<'t>, scope: Rc<Scope>, span: Span) -> Read<()> {
        self.declare(scope.path.clone(), Entity::Instance(scope.clone()), span)?;
        self.inside(module, span, |this| {
            let mut declarations = Vec::new();
            this.declarations(module, &mut declarations)?;
            // Definitions and constants come first, since a variable's type may use one that is written after it.
            for &declaration in &declarations {
                match declaration {
                    Declaration::Define(name, value) if name.kind == Kind::Name => this.define(name, value, &scope)?,
                    Declaration::Constants(names) => this.constants.extend(names.iter().map(|name| name.text)),
                    _ => {}
                }
            }
            for &declaration in &declarations {
                if let Declaration::Variable(section, name, of) = declaration {
                    let full = this.new_name(name, &scope)?;
                    this.variable(section, full, name.span, of, &scope)?;
                }
            }
            this.declared.push((scope, declarations));
            Ok(())
        })
    }

    /// Returns the fully qualified form of a name that is being declared. Its prefix may lead through parameters.
    fn new_name(&mut self, name: &Tree, scope: &Rc<Scope>) -> Read<String> {
        match (name.symbol(), &name.parts[..]) {
            ("", []) if name.kind == Kind::Name => Ok(joined(&scope.path, name.text)),
            (".", [base, field]) => Ok(joined(&self.place(base, scope)?, field.text)),
            ("[", [base, index]) => Ok(format!("{}[{}]", self.place(base, scope)?, self.constant(index, scope)?)),
            _ => Err(name.error(Code::Syntax, "expected a name")),
        }
    }

    /// Declares a `DEFINE` without evaluating it. An array literal declares each of its elements too.
    pub(super) fn define(&mut self, name: &Tree, value: &'t Tree<'t>, scope: &Rc<Scope>) -> Read<()> {
        let mut pending = vec![(self.new_name(name, scope)?, value)];
        while let Some((full, value)) = pending.pop() {
            let mut entity =
                Entity::Define { value, scope: scope.clone(), is_parameter: false, subscripts: Rc::default() };
            if value.symbol() == "array" {
                entity = Entity::Array(Draft::range(0, value.parts.len() as i64 - 1, value.span)?);
                pending.extend(
                    value.parts.iter().enumerate().map(|(index, element)| (format!("{full}[{index}]"), element)),
                );
            }
            self.declare(full, entity, name.span)?;
        }
        Ok(())
    }

    /// Evaluates `low..high`, whose ends have to be constant.
    pub(super) fn range(&mut self, tree: &Tree, scope: &Rc<Scope>) -> Read<Domain> {
        let ("..", [low, high]) = (tree.symbol(), &tree.parts[..]) else {
            return Err(tree.error(Code::Syntax, "expected a range, such as 0..3"));
        };
        Draft::range(self.constant(low, scope)?, self.constant(high, scope)?, tree.span)
    }

    /// Evaluates an enumerated type, such as `{idle, busy}`. Consecutive integers become a range, and `{TRUE, FALSE}`
    /// becomes `boolean`.
    fn listed(&mut self, tree: &'t Tree<'t>, scope: &Rc<Scope>) -> Read<Type> {
        if matches!(tree.parts.iter().map(Tree::symbol).collect::<Vec<_>>()[..], ["TRUE", "FALSE"] | ["FALSE", "TRUE"])
        {
            return Ok(Type::Bool);
        }
        let mut numbers = std::collections::BTreeSet::new();
        let mut names = indexmap::IndexSet::new();
        for part in &tree.parts {
            if part.kind == Kind::Name {
                names.insert(part.text)
            } else {
                numbers.insert(self.constant(part, scope)?)
            };
        }
        self.constants.extend(&names);
        Ok(match (numbers.first().zip(numbers.last()), names.is_empty()) {
            (None, true) => return Err(tree.error(Code::EmptyRange, "a type has at least one value")),
            (Some((&low, &high)), true) if high.abs_diff(low) < numbers.len() as u64 => {
                Type::Range(Domain { low, high })
            }
            _ => Type::Listed(
                numbers
                    .into_iter()
                    .map(Constant::Int)
                    .chain(names.into_iter().map(|name| Constant::Name(name.into())))
                    .collect(),
            ),
        })
    }

    /// Declares an entry of a `VAR`, `IVAR` or `FROZENVAR` section: a scalar, an array with its elements, or a module
    /// instance.
    fn variable(
        &mut self,
        section: &str,
        name: String,
        span: Span,
        written: &'t Written<'t>,
        scope: &Rc<Scope>,
    ) -> Read<()> {
        let of = match written {
            Written::Array(ranges, element) => {
                let mut names = vec![name];
                for range in ranges {
                    let range = self.range(range, scope)?;
                    let arrays = std::mem::take(&mut names);
                    if range.size().saturating_mul(arrays.len() as u64) > limits::CELLS as u64 {
                        return Err(Diagnostic::at(
                            Code::Limit,
                            span,
                            format!("an array has at most {} elements", limits::CELLS),
                        ));
                    }
                    for array in arrays {
                        names.extend(range.values().map(|index| format!("{array}[{index}]")));
                        self.declare(array, Entity::Array(range), span)?;
                    }
                }
                return names.into_iter().try_for_each(|name| self.variable(section, name, span, element, scope));
            }
            Written::Boolean => Type::Bool,
            Written::Word(is_signed, width) => {
                let of = WordType { width: self.width(width, 0, scope)?, is_signed: *is_signed };
                let cell = |(domain, (low, width)): (Domain, (u32, u32))| {
                    let bits =
                        if of.width > LIMB_BITS { format!("[{}:{low}]", low + width - 1) } else { String::new() };
                    self.storage(section, &format!("{name}{bits}"), Type::Range(domain), span)
                };
                let cells = of.cells().zip(of.fields(LIMB_BITS)).map(cell).collect::<Read<_>>()?;
                return self.declare(name, Entity::Word(of, cells), span);
            }
            Written::Written(tree) if tree.symbol() == "{" => self.listed(tree, scope)?,
            Written::Written(tree) if tree.symbol() == ".." => Type::Range(self.range(tree, scope)?),
            Written::Written(call) | Written::Process(call) if section == "VAR" => {
                let is_process = matches!(written, Written::Process(_));
                self.processes.extend(is_process.then(|| name.clone()));
                let process = if is_process { self.processes.len() - 1 } else { scope.process };
                return self.instance(call, Rc::new(Scope { path: name, process }), span, scope);
            }
            Written::Written(tree) | Written::Process(tree) => {
                return Err(tree.error(Code::Type, format!("`{section}` takes no module")));
            }
        };
        let entity = self.storage(section, &name, of, span)?;
        self.declare(name, entity, span)
    }

    /// Adds a variable or an input to the model, as the section says.
    fn storage(&mut self, section: &str, name: &str, of: Type, span: Span) -> Read<Entity<'t>> {
        if section == "IVAR" {
            return Ok(Entity::Input(self.draft.input(Some(name), &of), of));
        }
        let var = self.draft.variable(name, &of, span)?;
        self.frozen.extend((section == "FROZENVAR").then_some(var));
        Ok(Entity::Variable(var, of))
    }

    /// Instantiates the module that `call` names as `inner`, binding its parameters to arguments that are evaluated in
    /// `outer`.
    fn instance(&mut self, call: &'t Tree<'t>, inner: Rc<Scope>, span: Span, outer: &Rc<Scope>) -> Read<()> {
        let (name, arguments) = if call.symbol() == "(" { (&call.parts[0], &call.parts[1..]) } else { (call, &[][..]) };
        if name.kind != Kind::Name {
            return Err(name.error(Code::Syntax, "expected a type"));
        }
        let module = self.module(Token { kind: name.kind, text: name.text, span: name.span })?;
        if module.parameters.len() != arguments.len() {
            let message =
                format!("`{}` has {} parameters, and is given {}", name.text, module.parameters.len(), arguments.len());
            return Err(call.error(Code::Arity, message).related(module.name.span, "declared here"));
        }
        for (parameter, value) in module.parameters.iter().zip(arguments) {
            self.declare(
                joined(&inner.path, parameter.text),
                Entity::Define { value, scope: outer.clone(), is_parameter: true, subscripts: Rc::default() },
                parameter.span,
            )?;
        }
        self.instantiate(module, inner, span)
    }
}
