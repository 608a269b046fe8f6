//! Resolves paths: finds what a name refers to, and checks its indices and arguments.

use std::rc::Rc;

use super::expr::error_expr;
use super::functions::FUNCTIONS;
use super::ids::ScopeId;
use super::scopes::{Class, Meaning};
use super::tree::{Binder, DeclId, Declaration, DeclarationKind, Expr, ExprKind, InstanceReference, Place, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, ItemKind, Name, Path, Segment};
use crate::language::syntax::name_advice;
use crate::source::{Code, Diagnostic, Span};

/// Says how many indices or arguments a path has to give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indices {
    /// It needs all of them.
    All,
    /// It may omit the last indices, and then denotes a subarray.
    Some,
    /// It may omit the last indices or arguments, which its user supplies.
    Leading,
}

/// The start of a path, as far as it names instances of modules and a machine.
pub struct Owners<'p> {
    pub instances: Vec<InstanceReference>,
    /// The segment that names a machine, which is the last of the owners.
    pub machine: Option<&'p Segment>,
    /// The scope of the last owner, if there is one.
    pub scope: Option<ScopeId>,
    /// The segments after the owners, of which there is at least one.
    pub rest: Vec<&'p Segment>,
    /// The name of the last owner, for messages.
    last_name: &'p str,
}

impl Checker<'_> {
    /// Finds the declaration of this name among the members of `owner`, or else in the context, where a local hides it.
    fn find(&self, name: &str, owner: Option<ScopeId>, context: &Context) -> Option<DeclId> {
        match (owner, self.meaning(name, owner, context)) {
            (Some(owner), _) => self.scopes[owner].names.get(name).copied(),
            (None, Meaning::Local(_)) => None,
            (None, _) => self.lookup(context.scope, name),
        }
    }

    /// Returns the declaration that the last segment of a path names, if it names one. It checks and reports nothing.
    pub(super) fn peek(&self, path: &Path, context: &Context) -> Option<DeclId> {
        let mut owner = None;
        for segment in &path.owners {
            owner = Some(self.entries[self.find(&segment.name.text, owner, context)?].inside?);
        }
        self.find(&path.last.name.text, owner, context)
    }

    /// Resolves the instances and the machine that a path starts with. Returns `None` after an error.
    pub(super) fn owners<'p>(&mut self, path: &'p Path, indices: Indices, context: &mut Context) -> Option<Owners<'p>> {
        let mut owners = Owners { instances: Vec::new(), machine: None, scope: None, rest: Vec::new(), last_name: "" };
        let mut count = 0;
        for segment in &path.owners {
            let found = self.find(&segment.name.text, owners.scope, context);
            let Some(id) = found.filter(|&id| matches!(self.class(id), Class::Instance | Class::Machine)) else {
                break;
            };
            self.mention_declared(&segment.name, id);
            if segment.arguments.is_some() || !segment.subscripts.is_empty() {
                let message = format!("the indices of `{}` go in one pair of square brackets", segment.name.text);
                self.error(Diagnostic::at(Code::Arity, segment.span, message));
                return None;
            }
            if self.class(id) == Class::Machine {
                owners.machine = Some(segment);
            } else {
                let binders = &self.declaration(id, Some(segment.name.span))?.binders;
                let indices = self.indices(&segment.name, &segment.indices, binders, indices, context)?;
                owners.instances.push(InstanceReference { declaration: id, indices });
            }
            // A `use` has no scope if its module is unknown, which has been reported.
            owners.scope = Some(self.entries[id].inside?);
            owners.last_name = &segment.name.text;
            count += 1;
        }
        owners.rest = path.segments().skip(count).collect();
        Some(owners)
    }

    /// Checks a path that is used as a value, where one of the type `hint` is expected.
    pub(super) fn path_value(&mut self, path: &Path, hint: &Type, context: &mut Context) -> Expr {
        self.try_path_value(path, hint, context).unwrap_or_else(|| error_expr(path.span))
    }

    fn try_path_value(&mut self, path: &Path, hint: &Type, context: &mut Context) -> Option<Expr> {
        let mut owners = self.owners(path, Indices::All, context)?;
        let mut rest = std::mem::take(&mut owners.rest).into_iter().peekable();
        let mut head = rest.next()?;
        // The expected type is that of the whole path, and says nothing of a value whose field is read.
        let hint_for = |is_last: bool| if is_last { hint } else { &Type::Nothing };
        let named_type = self.find(&head.name.text, owners.scope, context).filter(|&id| self.class(id) == Class::Type);
        let mut value = match named_type.filter(|_| head.is_bare() && rest.peek().is_some()) {
            Some(id) => {
                let (Type::Enum(owner) | Type::Data(owner)) = self.declaration(id, Some(head.name.span))?.ty else {
                    return self.not_a_value(&head.name, id, path.span);
                };
                self.mention_declared(&head.name, id);
                head = rest.next()?;
                self.construct(owner, head, context)
            }
            None => self.head_value(head, &mut owners, hint_for(rest.peek().is_none()), path.span, context)?,
        };
        value.span = Span { end: head.span.end, ..path.span };
        for segment in rest {
            value = self.field(value, &segment.name);
            if segment.arguments.is_some() {
                self.error(Diagnostic::at(Code::Arity, segment.span, "a field takes no arguments"));
            }
            value = self.items(value, segment.indices.iter().chain(&segment.subscripts), segment.span, context);
        }
        Some(value)
    }

    /// Checks the first segment after a path's owners: a built-in function, a local, an enum's value or a declaration.
    fn head_value(
        &mut self,
        head: &Segment,
        owners: &mut Owners,
        hint: &Type,
        path_span: Span,
        context: &mut Context,
    ) -> Option<Expr> {
        let name = &head.name;
        let span = Span { end: head.span.end, ..path_span };
        let is_unqualified = owners.scope.is_none();
        if is_unqualified && let Some(value) = self.function(head, hint, context) {
            return Some(self.items(value, &head.subscripts, head.span, context));
        }
        let expected = match hint.present() {
            &Type::Enum(id) | &Type::Data(id) if is_unqualified => self.declaration(id, None).map(|owner| (id, owner)),
            _ => None,
        };
        let expected_owner = expected.as_ref().filter(|(_, owner)| owner.positions.contains_key(&name.text));
        let expected_owner = expected_owner.map(|&(id, _)| id);
        // A machine's states have no scope, so only an expected type tells them.
        let expected_machine = self.machine_of(hint).filter(|_| is_unqualified && head.is_bare());
        if let Some(machine) = expected_machine.filter(|_| expected_owner.is_some()) {
            return Some(self.member_value(machine, name));
        }
        let meaning = self.meaning(&name.text, owners.scope, context);
        let expected_record = expected.filter(|(_, record)| record.values.is_empty() && record.name.text == name.text);
        let id = match (meaning, expected_record) {
            (Meaning::Local(slot), _) => return Some(self.local(slot, head, context)),
            (Meaning::Values(_) | Meaning::Unknown, Some((record, _))) if head.arguments.is_some() => record,
            (Meaning::Values(values), _) => {
                let owner = self.enum_meant(name, &values, expected_owner)?;
                return Some(self.construct(owner, head, context));
            }
            (Meaning::Declaration(id), _) => id,
            (Meaning::Unknown, _) if is_unqualified && name.text == "none" && head.is_bare() => {
                return Some(Expr { kind: ExprKind::None, ty: Type::Optional(Type::Nothing.into()), span });
            }
            (Meaning::Unknown, _) => match expected_owner.or(expected_machine) {
                Some(owner) => return Some(self.construct(owner, head, context)),
                None => self.declared_in(name, owners, context)?,
            },
        };
        match self.class(id) {
            Class::Type => {
                self.mention_declared(name, id);
                return match self.declaration(id, Some(name.span))?.ty {
                    Type::Data(record) if head.arguments.is_some() && self.is_record(record) => {
                        Some(self.construct(record, head, context))
                    }
                    Type::Unknown => None,
                    _ => self.not_a_value(name, id, span),
                };
            }
            Class::Procedure | Class::Instance | Class::Channel => return self.not_a_value(name, id, span),
            _ => {}
        }
        let may_be_array = matches!(hint, Type::Array(..) | Type::List(_) | Type::Nothing | Type::Unknown);
        let indices = if may_be_array { Indices::Some } else { Indices::All };
        let (place, declaration, positions) = self.place_of(id, head, owners, indices, span, context)?;
        let missing = declaration.binders[place.arguments.len()..].iter().map(|binder| &binder.domain.ty);
        let ty = Type::array(missing, declaration.ty.clone());
        if matches!(ty, Type::Array(..)) && !head.indices.is_empty() && !head.subscripts.is_empty() {
            let error = Diagnostic::at(Code::Spelling, head.span, "indices go in one pair of brackets");
            self.error(error.help(format!("write `{}[i, j]`", name.text)));
            return None;
        }
        // Messages about an item name the list without the position.
        let has_items = !positions.is_empty() || !head.subscripts.is_empty();
        let span = if has_items { Span { end: name.span.end, ..span } } else { span };
        let value = Expr { kind: ExprKind::Use(place), ty, span };
        Some(self.items(value, positions.iter().chain(&head.subscripts), head.span, context))
    }

    /// Checks a use of the local at `slot`, with the items that are selected from it.
    fn local(&mut self, slot: usize, segment: &Segment, context: &mut Context) -> Expr {
        let name = &segment.name;
        if slot < context.first_local {
            return self.not_constant(name, context);
        }
        context.note_use_of_local(slot);
        let ty = context.locals[slot].ty.clone();
        let declared = context.locals[slot].name.as_ref().map_or(name.span, |declared| declared.span);
        self.mention(name, declared, |this| this.describe(&ty));
        if segment.arguments.is_some() {
            self.error(Diagnostic::at(Code::Arity, segment.span, format!("`{}` is a single value", name.text)));
        }
        let value = Expr { kind: ExprKind::Local(slot - context.first_local), ty, span: name.span };
        self.items(value, segment.indices.iter().chain(&segment.subscripts), segment.span, context)
    }

    /// Reports that the declaration `id`, which `name` names, is used as a value and is none.
    fn not_a_value<T>(&mut self, name: &Name, id: DeclId, span: Span) -> Option<T> {
        let text = &name.text;
        let message = match self.class(id) {
            Class::Channel => format!("`{text}` is a channel: `len(…)` gives its length, and `receive` a message"),
            Class::Procedure => format!("`{text}` is a procedure, and gives no value"),
            Class::Instance => {
                format!("`{text}` is an instance of a module: name one of its members, as in `{text}.x`")
            }
            _ => format!("`{text}` is a type, not a value"),
        };
        let error = Diagnostic::at(Code::Type, span, message);
        let is_type = self.class(id) == Class::Type;
        self.error(if is_type { error.help(format!("the set of its values is `{{x in {text}}}`")) } else { error });
        None
    }

    /// Reports that `name` is used where a constant is needed.
    pub(super) fn not_constant(&mut self, name: &Name, context: &Context) -> Expr {
        let message = format!("{} must be constant, and `{}` is not", context.constant.unwrap_or("this"), name.text);
        self.error(Diagnostic::at(Code::NotConstant, name.span, message));
        error_expr(name.span)
    }

    /// Resolves a path that has to be a channel.
    pub(super) fn channel(&mut self, path: &Path, context: &mut Context) -> Option<(Place, Rc<Declaration>)> {
        let is_unknown =
            path.as_name().is_none_or(|name| matches!(self.meaning(&name.text, None, context), Meaning::Unknown));
        if self.peek(path, context).map_or(is_unknown, |id| self.class(id) == Class::Channel) {
            return self.place(path, Indices::All, context);
        }
        self.error(Diagnostic::at(Code::Type, path.span, format!("`{}` is not a channel", path.last.name.text)));
        None
    }

    /// Returns the path, if the expression names a channel.
    pub(super) fn as_channel<'e>(&self, expr: &'e ast::Expr, context: &Context) -> Option<&'e Path> {
        expr.as_path().filter(|path| self.peek(path, context).is_some_and(|id| self.class(id) == Class::Channel))
    }

    /// Checks an expression, or a channel, which then stands for the list of its messages.
    pub(super) fn channel_or_value(&mut self, expr: &ast::Expr, context: &mut Context) -> Expr {
        let Some(path) = self.as_channel(expr, context) else { return self.expr(expr, context) };
        let as_list = |(place, channel): (Place, Rc<Declaration>)| Expr {
            kind: ExprKind::Use(place),
            ty: channel.ty.clone(),
            span: expr.span,
        };
        self.channel(path, context).map_or(error_expr(expr.span), as_list)
    }

    /// Resolves a path that names a declaration and no part of its value, and checks its indices or arguments. Returns
    /// `None` after an error.
    pub(super) fn place(
        &mut self,
        path: &Path,
        indices: Indices,
        context: &mut Context,
    ) -> Option<(Place, Rc<Declaration>)> {
        let mut owners = self.owners(path, Indices::All, context)?;
        let head = owners.rest[0];
        let id = self.declared_in(&head.name, &owners, context)?;
        if owners.rest.len() > 1 {
            self.has_no_members(id, &head.name, &owners.rest[1].name);
            return None;
        }
        let (place, declaration, positions) = self.place_of(id, head, &mut owners, indices, path.span, context)?;
        if !positions.is_empty() || !head.subscripts.is_empty() {
            self.error(Diagnostic::at(Code::Arity, path.span, format!("`{}` has too many indices", head.name.text)));
            return None;
        }
        Some((place, declaration))
    }

    /// Checks the indices or arguments that `segment` and its machine give to the declaration `id`. Also returns the
    /// indices that are positions in a list instead.
    fn place_of<'s>(
        &mut self,
        id: DeclId,
        segment: &'s Segment,
        owners: &mut Owners,
        indices: Indices,
        span: Span,
        context: &mut Context,
    ) -> Option<(Place, Rc<Declaration>, &'s [ast::Expr])> {
        let name = &segment.name;
        let declaration = self.declaration(id, Some(name.span))?;
        self.mention_declared(name, id);
        if declaration.is_storage() || matches!(declaration.kind, DeclarationKind::Def { reads_state: true, .. }) {
            context.reads_state = true;
            if context.constant.is_some() {
                self.not_constant(name, context);
            }
        }
        // A member of a machine takes the machine's indices first. They are written on the owner, as in
        // `Agent[p].seen`, or are implicit inside the machine.
        let inherited = declaration
            .machine
            .and_then(|machine| self.declaration(machine, Some(span)))
            .map_or(0, |machine| machine.binders.len());
        let (machine_binders, member_binders) = declaration.binders.split_at(inherited.min(declaration.binders.len()));
        // A definition or procedure takes round brackets, and everything else takes square ones.
        let is_called = matches!(self.class(id), Class::Definition(_) | Class::Procedure);
        let own_indices = if is_called && indices == Indices::Some { Indices::All } else { indices };
        let mut arguments = match owners.machine {
            Some(machine) => {
                let is_last_to_give = segment.indices.is_empty() && segment.arguments.is_none();
                let wanted = if is_last_to_give { own_indices } else { Indices::All };
                self.indices(&machine.name, &machine.indices, machine_binders, wanted, context)?
            }
            // The implicit indices are locals, which the ends of a range cannot use.
            None if inherited > 0 && context.first_local > 0 => {
                self.not_constant(name, context);
                return None;
            }
            None => {
                (0..inherited).for_each(|slot| context.note_use_of_local(slot));
                self_indices(machine_binders, span)
            }
        };
        let is_list = matches!(declaration.ty.present(), Type::List(_) | Type::Array(..) | Type::Unknown);
        let has_positions = member_binders.is_empty() && is_list && self.class(id) != Class::Channel;
        let (given, positions) =
            if has_positions { (&[][..], &segment.indices[..]) } else { (&segment.indices[..], &[][..]) };
        if (is_called && !given.is_empty()) || (!is_called && segment.arguments.is_some()) {
            let (what, brackets) = if is_called { ("a definition", "(…)") } else { ("not a definition", "[…]") };
            let error = Diagnostic::at(Code::Arity, span, format!("`{}` is {what}", name.text));
            self.error(if member_binders.is_empty() {
                error
            } else {
                error.help(format!("write `{}{brackets}`", name.text))
            });
            return None;
        }
        arguments.extend(if is_called {
            let given = segment.arguments.as_deref().unwrap_or_default();
            self.arguments(name, ["argument", "arguments"], given, needed(member_binders, given, own_indices), context)?
        } else {
            self.indices(name, given, member_binders, own_indices, context)?
        });
        let place = Place { instances: std::mem::take(&mut owners.instances), declaration: id, arguments, span };
        Some((place, declaration, positions))
    }

    /// Checks the indices of `name` against its dimensions.
    pub(super) fn indices(
        &mut self,
        name: &Name,
        given: &[ast::Expr],
        binders: &[Binder],
        wanted: Indices,
        context: &mut Context,
    ) -> Option<Vec<Expr>> {
        self.arguments(name, ["index", "indices"], given, needed(binders, given, wanted), context)
    }

    /// Checks the number and types of arguments. `noun` is the singular and plural that an error calls them.
    pub(super) fn arguments(
        &mut self,
        name: &Name,
        noun: [&str; 2],
        given: &[ast::Expr],
        binders: &[Binder],
        context: &mut Context,
    ) -> Option<Vec<Expr>> {
        let types = binders.iter().map(|binder| &binder.domain.ty).chain(std::iter::repeat(&Type::Unknown));
        let checked = given.iter().zip(types).map(|(argument, ty)| self.expr_of_type(argument, ty, context)).collect();
        self.check_arity(name, noun, given.len(), binders.len()).then_some(checked)
    }

    /// Returns whether the two counts agree, and reports an error if they do not.
    pub(super) fn check_arity(&mut self, name: &Name, noun: [&str; 2], given: usize, wanted: usize) -> bool {
        if given != wanted {
            let message = format!("`{}` takes {wanted} {}, not {given}", name.text, noun[usize::from(wanted != 1)]);
            self.error(Diagnostic::at(Code::Arity, name.span, message));
        }
        given == wanted
    }

    /// Looks up a declaration by name. If there is none, it reports an error with a hint at what was meant.
    pub(super) fn declared(&mut self, name: &Name, context: &Context) -> Option<DeclId> {
        let found = self.lookup(context.scope, &name.text);
        if found.is_some() || self.unread.contains(&name.text) {
            return found;
        }
        let owner = self.gives_suggestions().then(|| self.owner_declaring(&name.text, context)).flatten();
        let message = match &owner {
            Some((machine, true)) => format!("`{0}` is a state of `{machine}`: write `{machine} is {0}`", name.text),
            Some((owner, false)) => format!("`{0}` belongs to `{owner}`: write `{owner}.{0}`", name.text),
            None => format!("there is no `{}` here", name.text),
        };
        if let Some(advice) = name_advice(&name.text).filter(|_| owner.is_none()) {
            self.error(Diagnostic::at(Code::UnknownName, name.span, message).help(advice));
            return None;
        }
        let known = if self.gives_suggestions() { self.names_in_scope(context) } else { Vec::new() };
        let functions = FUNCTIONS.into_iter().chain(["all", "some", "count", "sum"]);
        self.report_unknown(name, message, known.iter().map(String::as_str).chain(functions));
        None
    }

    /// Finds a machine or an instance in scope that has a state or member called `name`, for a hint. Returns how to
    /// write it, and whether the name is a state.
    fn owner_declaring(&self, name: &str, context: &Context) -> Option<(String, bool)> {
        self.chain(context.scope).flat_map(|scope| scope.names.values()).find_map(|&id| {
            let entry = self.entries[id];
            let (dimensions, is_state) = match entry.item()? {
                ItemKind::Machine { dimensions, .. } => (dimensions, self.has_state(id, name)),
                ItemKind::Use(instance) => (&instance.dimensions, false),
                _ => return None,
            };
            let path = format!("{}{}", entry.name.text, if dimensions.is_empty() { "" } else { "[…]" });
            (is_state || self.scopes[entry.inside?].names.contains_key(name)).then_some((path, is_state))
        })
    }

    /// Returns whether `id` is a machine that has a state of this name.
    fn has_state(&self, id: DeclId, name: &str) -> bool {
        let Some(ItemKind::Machine { items, .. }) = self.entries[id].item() else { return false };
        let declares = |item: &ast::Item| matches!(&item.kind, ItemKind::States { names, .. } if names.iter().any(|state| state.text == name));
        items.iter().any(declares)
    }

    /// Looks up a declaration among the members of the last owner, or in the context if there is none.
    pub(super) fn declared_in(&mut self, name: &Name, owners: &Owners, context: &Context) -> Option<DeclId> {
        let Some(scope) = owners.scope else { return self.declared(name, context) };
        let found = self.scopes[scope].names.get(name.text.as_str()).copied();
        if found.is_none() {
            let is_state = self.scopes[scope].machine.is_some_and(|machine| self.has_state(machine, &name.text));
            let hint = if is_state { "; test its state with `is`" } else { "" };
            let members: Vec<&str> = self.scopes[scope].names.keys().copied().collect();
            let message = format!("`{}` has no variable or definition `{}`{hint}", owners.last_name, name.text);
            self.report_unknown(name, message, members);
        }
        found
    }

    /// Reports that `owner`, which is the declaration `id`, is followed by a dot and `name`, and has no members.
    pub(super) fn has_no_members(&mut self, id: DeclId, owner: &Name, name: &Name) {
        let node = &owner.text;
        let member = &name.text;
        self.error(if self.class(id) == Class::Node {
            Diagnostic::at(Code::Type, name.span, format!("a node has no members such as `{member}`"))
                .help(format!("write `{node} is State`, `enabled({node}.{member})` or `call {node}.{member}`"))
        } else {
            Diagnostic::at(Code::Type, owner.span, format!("`{node}` is not a machine, and has no members"))
        });
    }
}

/// Returns the binders that the given indices or arguments have to match.
pub fn needed<'b>(binders: &'b [Binder], given: &[ast::Expr], wanted: Indices) -> &'b [Binder] {
    if wanted == Indices::All { binders } else { &binders[..given.len().min(binders.len())] }
}

/// Returns the indices by which a machine or channel refers to itself, which are the first locals.
pub fn self_indices(dimensions: &[Binder], span: Span) -> Vec<Expr> {
    let local =
        |(slot, binder): (usize, &Binder)| Expr { kind: ExprKind::Local(slot), ty: binder.domain.ty.clone(), span };
    dimensions.iter().enumerate().map(local).collect()
}
