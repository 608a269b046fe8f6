//! Resolves the names in SMV expressions: through instances, parameters, definitions and the indices of arrays.

use std::rc::Rc;

use super::choices::{Faults, Value};
use super::expr::{Context, Subscript, mismatch};
use super::instances::{Entity, Scope, joined};
use super::{Definition, Lowering};
use crate::formats::relational::Read;
use crate::formats::relational::tokens::Kind;
use crate::formats::relational::tree::Tree;
use crate::formats::relational::values::Scalar;
use crate::formats::relational::words::Word;
use crate::model::{Domain, ExprId};
use crate::source::{Code, Diagnostic};

/// The fully qualified names that a path can denote, each with its condition. There are several if an array index
/// depends on the state.
type GuardedNames = Vec<(ExprId, String)>;

pub fn is_path(tree: &Tree) -> bool {
    match tree.symbol() {
        "[" => crate::stack::grow(|| is_path(&tree.parts[0])),
        symbol => tree.kind == Kind::Name || matches!(symbol, "." | "self"),
    }
}

impl<'t> Lowering<'t> {
    /// Runs `work` to expand a definition, and fails if that definition is being expanded already.
    fn unfolding<T>(&mut self, name: &str, tree: &Tree, work: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if !self.open_names.insert(name.to_owned()) {
            return Err(tree.error(Code::Cycle, format!("`{name}` is defined in terms of itself")));
        }
        let done = crate::stack::grow(|| work(self));
        self.open_names.remove(name);
        done
    }

    /// Resolves a path to the names that it can denote, following parameters whose arguments are paths. It does not
    /// check that the names are declared.
    fn places(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<GuardedNames> {
        let mut places = GuardedNames::new();
        match (tree.symbol(), &tree.parts[..]) {
            ("self", _) => places.push((ExprId::TRUE, context.scope.path.clone())),
            (".", [base, field]) => {
                let bases = crate::stack::grow(|| self.places(base, context, faults))?;
                places.extend(bases.into_iter().map(|(condition, base)| (condition, joined(&base, field.text))));
            }
            ("[", [base, index]) => {
                let bases = crate::stack::grow(|| self.places(base, context, faults))?;
                let index = self.index(index, context, faults)?;
                for (condition, array) in bases {
                    match (self.indices_of(&array, tree)?, self.draft.exprs.as_constant(index)) {
                        (Some(range), _) => {
                            let selected = self.selected(index, range, tree, condition, faults).into_iter();
                            places.extend(
                                selected.map(|(condition, position)| (condition, format!("{array}[{position}]"))),
                            );
                        }
                        (None, Some(index)) => places.push((condition, format!("{array}[{index}]"))),
                        (None, None) => return Err(base.error(Code::Type, format!("`{array}` is no array"))),
                    }
                }
            }
            _ if tree.kind == Kind::Name => places.push((ExprId::TRUE, joined(&context.scope.path, tree.text))),
            _ => return Err(tree.error(Code::Type, "expected a name")),
        }
        let mut followed = GuardedNames::new();
        for (condition, name) in places {
            match self.entities.get(&name).map(|(entity, _)| entity.clone()) {
                Some(Entity::Define { value, scope, is_parameter: true, .. })
                    if is_path(value) && !self.is_constant(value, &scope) =>
                {
                    let targets = self.unfolding(&name, tree, |this| {
                        this.places(value, Context { scope: &scope, ..context }, faults)
                    })?;
                    followed.extend(targets.into_iter().map(|(target_condition, target)| {
                        (self.draft.exprs.and([condition, target_condition]), target)
                    }));
                }
                _ => followed.push((condition, name)),
            }
        }
        Ok(followed)
    }

    /// Evaluates the index of an array, which may be a number or a word.
    pub(super) fn index(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<ExprId> {
        let mentioned_move = self.mentions_move;
        let index = self.number_or_word(tree, context.whole(), faults)?;
        // NuSMV computes a constant index before it looks at what a formula mentions.
        if self.draft.exprs.as_constant(index).is_some() {
            self.mentions_move = mentioned_move;
        }
        Ok(index)
    }

    /// Returns the positions in `range` that `index` can select under `condition`, and records a fault if it can be out
    /// of bounds.
    pub(super) fn selected(
        &mut self,
        index: ExprId,
        range: Domain,
        tree: &Tree,
        condition: ExprId,
        faults: &mut Faults,
    ) -> Vec<(ExprId, i64)> {
        let is_outside = self.draft.exprs.outside(index, range);
        let is_outside = self.draft.exprs.and([condition, is_outside]);
        self.may_fail(faults, is_outside, tree, &format!("this index can be outside {range}"));
        let exprs = &mut self.draft.exprs;
        let index = exprs.clamp(index, range);
        let positions = exprs.bounds(index).values();
        let guarded = |position| {
            let is_selected = exprs.eq_constant(index, position);
            (exprs.and([condition, is_selected]), position)
        };
        positions.map(guarded).collect()
    }

    /// Returns the range of indices of a fully qualified name, if it is an array. A definition that turns out to be one
    /// gets a definition for each element.
    pub(super) fn indices_of(&mut self, name: &str, tree: &Tree) -> Read<Option<Domain>> {
        let (value, scope, subscripts, span) = match self.entities.get(name).cloned() {
            Some((Entity::Array(range), _)) => return Ok(Some(range)),
            Some((Entity::Define { value, scope, subscripts, .. }, span)) => (value, scope, subscripts, span),
            _ => return Ok(None),
        };
        let context = Context { subscripts: &subscripts, ..Context::new(&scope, false) };
        let Some(range) = self.unfolding(name, tree, |this| this.dimension(value, context))? else { return Ok(None) };
        self.entities.insert(name.to_owned(), (Entity::Array(range), span));
        for position in range.values() {
            let subscripts = subscripts.iter().copied().chain([Subscript { position, range }]).collect();
            let element = Entity::Define { value, scope: scope.clone(), is_parameter: false, subscripts };
            self.declare(format!("{name}[{position}]"), element, span)?;
        }
        Ok(Some(range))
    }

    /// Returns the range of indices of an expression, if it is an array. Of several branches the first decides.
    pub(super) fn dimension(&mut self, tree: &Tree, context: Context) -> Read<Option<Domain>> {
        crate::stack::grow(|| match (tree.symbol(), &tree.parts[..]) {
            _ if is_path(tree) => match self.elements(tree, context, &mut Faults::new())?.first() {
                Some((_, name)) => self.indices_of(name, tree),
                None => Ok(None),
            },
            ("case" | "?", [_, branch, ..]) => self.dimension(branch, context),
            ("(", [function, operand]) if function.symbol() == "next" => self.dimension(operand, context),
            ("[", [base, _]) => match self.dimension(base, context.whole())? {
                Some(range) => {
                    let subscripts = [&[Subscript { position: range.low, range }], context.subscripts].concat();
                    self.dimension(base, Context { subscripts: &subscripts, ..context })
                }
                None => Ok(None),
            },
            _ => Ok(None),
        })
    }

    /// Resolves a path as [`Self::places`] does, and goes on to the element that the context asks for.
    fn elements(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<GuardedNames> {
        let mut places = self.places(tree, context.whole(), faults)?;
        for (_, name) in &mut places {
            for &Subscript { position, range } in context.subscripts {
                if self.indices_of(name, tree)? != Some(range) {
                    return Err(tree.error(Code::Type, format!("this has to be an array with the indices {range}")));
                }
                *name += &format!("[{position}]");
            }
        }
        Ok(places)
    }

    /// Evaluates a path.
    pub(super) fn read_path(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<Value> {
        let places = self.elements(tree, context, faults)?;
        self.first_of(places, tree, |this, name| this.named(name, tree, context))
    }

    /// Evaluates alternatives of which one is selected in each state, and joins their values.
    pub(super) fn first_of<T>(
        &mut self,
        alternatives: Vec<(ExprId, T)>,
        tree: &Tree,
        mut evaluate: impl FnMut(&mut Self, T) -> Read<Value>,
    ) -> Read<Value> {
        let mut value: Option<Value> = None;
        for (condition, alternative) in alternatives.into_iter().rev() {
            let alternative = evaluate(self, alternative)?;
            value = Some(match value {
                Some(rest) if !rest.goes_with(&alternative) => return Err(mismatch(tree)),
                Some(rest) => Value::either(&mut self.draft.exprs, condition, alternative, rest),
                None => alternative,
            });
        }
        value.ok_or_else(|| tree.error(Code::Type, "this has no value"))
    }

    /// Resolves a path that must not depend on the state to its fully qualified name.
    pub(super) fn place(&mut self, tree: &Tree, scope: &Rc<Scope>) -> Read<String> {
        let mut faults = Faults::new();
        let mut places = self.places(tree, Context::new(scope, false), &mut faults)?;
        if places.len() > 1 {
            return Err(tree.error(Code::NotConstant, "an index here has to be a constant"));
        }
        self.refuse_faults(faults).map(|()| places.remove(0).1)
    }

    /// Evaluates an integer expression that must not depend on the state.
    pub(super) fn constant(&mut self, tree: &Tree, scope: &Rc<Scope>) -> Read<i64> {
        let mut faults = Faults::new();
        let number = self.number(tree, Context::new(scope, false), &mut faults)?;
        self.refuse_faults(faults)?;
        self.draft.exprs.as_constant(number).ok_or_else(|| tree.error(Code::NotConstant, "this has to be a constant"))
    }

    /// Says whether the tree is a symbolic constant whose name nothing in the scope has too.
    pub(super) fn is_constant(&self, tree: &Tree, scope: &Scope) -> bool {
        tree.kind == Kind::Name
            && self.constants.contains(tree.text)
            && !self.entities.contains_key(&joined(&scope.path, tree.text))
    }

    /// Builds the error for an undeclared name, with a suggestion. `-` may be part of a name, so `a->b` and `a-1` are
    /// common causes.
    pub(super) fn unknown(&self, name: &str, tree: &Tree, scope: &Scope) -> Diagnostic {
        let error = tree.error(Code::UnknownName, format!("`{name}` is not declared"));
        let prefix = joined(&scope.path, "");
        let names_in_scope = self.entities.keys().filter_map(|known| known.strip_prefix(&prefix));
        if name.ends_with('-') {
            return error.help("put a space before `->`");
        }
        let error = error.suggest(
            self.sources.slice(tree.span),
            names_in_scope.chain(self.constants.iter().copied()).chain(["TRUE", "FALSE"]),
        );
        if name.contains('-') { error.help("`-` is part of a name unless a space comes before it") } else { error }
    }

    /// Reads the integer that a variable or an input stores. To NuSMV, one with a single value is a constant.
    fn cell(&mut self, cell: &Entity<'t>, name: &str, tree: &Tree, context: Context) -> Read<ExprId> {
        match cell {
            Entity::Variable(var, of) => {
                self.mentions_move |= context.is_next && !self.frozen.contains(var) && of.domain().size() > 1;
                Ok(self.draft.stored(*var, context.is_next))
            }
            Entity::Input(input, of) if !context.is_next => {
                self.mentions_move |= of.domain().size() > 1;
                Ok(self.draft.inputs[*input].leaf)
            }
            _ => {
                Err(tree.error(Code::Misplaced, format!("the input `{name}` belongs to a move, and cannot stand here")))
            }
        }
    }

    /// Returns the value of a fully qualified name. A definition is evaluated once, and then cached.
    fn named(&mut self, name: String, tree: &Tree, context: Context) -> Read<Value> {
        let scalar = match self.entities.get(&name).map(|(entity, _)| entity.clone()) {
            Some(ref cell @ (Entity::Variable(_, ref of) | Entity::Input(_, ref of))) => {
                of.read(self.cell(cell, &name, tree, context)?)
            }
            Some(Entity::Word(of, cells)) => {
                let cells = cells.iter().map(|cell| self.cell(cell, &name, tree, context)).collect::<Read<Vec<_>>>()?;
                Scalar::Word(Word::of_cells(&mut self.draft.exprs, of, &cells))
            }
            Some(Entity::Define { value, scope, subscripts, .. }) => {
                let context = Context { scope: &scope, subscripts: &subscripts, ..context };
                let key = (name, context.is_next);
                if !self.defined.contains_key(&key) {
                    let mentioned_move = std::mem::take(&mut self.mentions_move);
                    let value = self.unfolding(&key.0, tree, |this| this.value(value, context))?;
                    let mentions_move = std::mem::replace(&mut self.mentions_move, mentioned_move);
                    self.defined.insert(key.clone(), Definition { value, mentions_move });
                }
                let definition = &self.defined[&key];
                self.mentions_move |= definition.mentions_move;
                return Ok(definition.value.clone());
            }
            Some(Entity::Instance(_) | Entity::Array(_)) => {
                return Err(tree.error(Code::Type, format!("`{name}` is a module or an array, and has no value")));
            }
            None => {
                // Only the built-in `running` is left, which says that the instance's process is the one that moves.
                let owner = name
                    .strip_suffix(".running")
                    .or((name == "running").then_some(""))
                    .and_then(|path| self.entities.get(path));
                let (Some((Entity::Instance(owner), _)), Some(selector), false) =
                    (owner, self.draft.selector, context.is_next)
                else {
                    return Err(self.unknown(&name, tree, context.scope));
                };
                self.mentions_move = true;
                Scalar::Bool(self.draft.exprs.eq_constant(self.draft.inputs[selector].leaf, owner.process as i64))
            }
        };
        Ok(Value::of(scalar, Faults::new()))
    }
}
