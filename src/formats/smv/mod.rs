//! Reads and writes SMV, the input language of NuSMV. `docs/smv-and-ispl.md` gives the semantics.
//!
//! Reading has three stages: [`syntax`] parses the modules, [`instances`] flattens their hierarchy, and this file
//! lowers each declaration to constraints in a [`Draft`], with [`expr`] evaluating the expressions and [`assignments`] taking the `ASSIGN`s.

mod assignments;
mod cells;
mod choices;
mod expr;
mod instances;
mod names;
mod order_file;
mod syntax;
mod terms;
mod words;
pub mod write;

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use self::assignments::{Assignment, AssignmentKind};
use self::choices::{Faults, Value};
use self::expr::Context;
use self::instances::{Entity, Scope, joined};
use self::syntax::{Declaration, Module, Question, Spec};
use super::relational::Read;
use super::relational::commands::unknowns;
use super::relational::draft::Draft;
use super::relational::formulas::{self, Atoms, Logic};
use super::relational::tokens::{Kind, Token};
use super::relational::tree::Tree;
use super::relational::values::{Constant, Type};
use super::{Deferred, Files, Settings};
use crate::budget::Budget;
use crate::model::example::example;
use crate::model::{Claim, ClaimHeading, DeadEnds, ExprId, Goal, Model, Node, Role, Substitution, VarId};
use crate::source::{Code, Diagnostic, FileId, Sources, Span};
use crate::spec::AddedFormula;

const MAX_VALUES_SHOWN: usize = 6;

/// The state of translating one SMV file into a [`Draft`].
struct Lowering<'t> {
    sources: &'t Sources,
    modules: IndexMap<&'t str, &'t Module<'t>>,
    draft: Draft,
    /// What each fully qualified name denotes, and where it was declared.
    entities: HashMap<String, (Entity<'t>, Span)>,
    /// The symbolic constants, which are global.
    constants: HashSet<&'t str>,
    /// Each module instance with its declarations. An instance comes after those that it contains.
    declared: Vec<(Rc<Scope>, Vec<&'t Declaration<'t>>)>,
    processes: Vec<String>,
    frozen: std::collections::BTreeSet<VarId>,
    /// The modules that are being instantiated, to detect one that contains itself.
    open_modules: Vec<&'t str>,
    /// The definitions that are being expanded, to detect a circular one.
    open_names: HashSet<String>,
    /// The cached value of each definition, keyed by its name and by whether it is used inside `next`.
    defined: HashMap<(String, bool), Definition>,
    /// Set whenever an expression mentions an input or a next value, even if its own value does not depend on that.
    mentions_move: bool,
    assigned: IndexMap<(VarId, AssignmentKind), Assignment>,
    claim_names: HashSet<String>,
    /// Whether there is a `TRANS` or an `INVAR`. Without them, every state has a successor.
    may_block: bool,
}

/// The value of a `DEFINE` or of a module's parameter.
struct Definition {
    value: Value,
    mentions_move: bool,
}

/// Puts off reading the file, which is one system, until its model is asked for.
pub fn defer(file: FileId, files: &mut Files, settings: &Settings) -> Deferred {
    let added = settings.added_formulas(files.sources);
    let mut claims = settings.wants_claim_names.then(|| claim_headings(file, files.sources)).flatten();
    if let Some(claims) = &mut claims {
        claims.extend(added.iter().map(|formula| ClaimHeading::new(&formula.name, Span::start_of(file))));
    }
    let order = order_file::beside(file, files).unwrap_or_default();
    super::relational::defer(file, claims, move |sources, budget| {
        let model = read(file, &added, sources, budget)?;
        Ok(Model { suggested_order: order_file::variables(&order, &model.views), ..model })
    })
}

/// Lists the file's formulas without lowering them. Returns `None` for a file with errors, which are reported when it
/// is lowered.
fn claim_headings(file: FileId, sources: &Sources) -> Option<Vec<ClaimHeading>> {
    let modules = syntax::parse(file, sources.text(file)).ok()?;
    let mut lowering = Lowering::new(sources, &Budget::default());
    lowering.flatten(&modules, Span::start_of(file)).ok()?;
    let mut headings = Vec::new();
    for (scope, declarations) in &lowering.declared {
        let specs = declarations.iter().filter_map(|declaration| match declaration {
            Declaration::Spec(spec) => Some(spec),
            _ => None,
        });
        headings.extend(
            specs.zip(1..).map(|(spec, number)| ClaimHeading::new(&claim_name(spec, scope, number), spec.span)),
        );
    }
    unquote_names(headings.iter_mut().map(|heading| &mut heading.name).collect());
    Some(headings)
}

/// Returns a formula's `NAME`, or else `spec` and its `number` within its module, qualified by the instance's path.
fn claim_name(spec: &Spec, scope: &Scope, number: usize) -> String {
    joined(&scope.path, &spec.name.map_or(format!("spec{number}"), |name| name.text.to_owned()))
}

/// Parses an SMV file and lowers it to a model.
fn read(file: FileId, added: &[AddedFormula], sources: &Sources, budget: &Budget) -> Result<Model, Vec<Diagnostic>> {
    let modules = syntax::parse(file, sources.text(file))?;
    let mut lowering = Lowering::new(sources, budget);
    let span = lowering.flatten(&modules, Span { file, start: 0, end: 0 }).map_err(|error| vec![error])?;
    let mut declared = std::mem::take(&mut lowering.declared);
    // `main` was finished last, but its formulas are to come first.
    declared.rotate_right(1);
    // A `DEFINE` of a qualified name, such as `a.b`, had to wait until every instance existed.
    for (scope, declarations) in &declared {
        for declaration in declarations {
            if let Declaration::Define(name, value) = declaration
                && name.kind != Kind::Name
            {
                lowering.define(name, value, scope).map_err(|error| vec![error])?;
            }
        }
    }
    for (scope, declarations) in &declared {
        let mut numbers = 1..;
        let errors: Vec<Diagnostic> = declarations
            .iter()
            .filter_map(|declaration| lowering.lower(declaration, scope, &mut numbers).err())
            .collect();
        lowering.draft.errors.extend(errors);
    }
    let (main, _) = &declared[0];
    for AddedFormula { name, file } in added {
        let spec = syntax::parse_spec(*file, sources.text(*file));
        // A report places the claim at `main`, which is in a real file.
        let lowered = spec.and_then(|spec| lowering.spec(&Spec { span, ..spec }, main, name.clone()));
        lowering.draft.errors.extend(lowered.err());
    }
    lowering.constrain();
    unquote_names(lowering.draft.claims.iter_mut().map(|claim| &mut claim.name).collect());
    let dead_end =
        lowering.may_block.then_some((DeadEnds::Ignored, "CTL, LTL and COMPUTE do not see the paths that end there"));
    lowering.draft.finish("main", span, dead_end)
}

/// Drops the quotes from the names of formulas, which users type after `--only`, unless that makes two names equal.
fn unquote_names(names: Vec<&mut String>) {
    let mut uses = HashMap::<String, usize>::new();
    for name in &names {
        *uses.entry(name.replace('"', "")).or_default() += 1;
    }
    for name in names {
        let unquoted = name.replace('"', "");
        if uses[&unquoted] == 1 && !unquoted.is_empty() {
            *name = unquoted;
        }
    }
}

/// Lowers the atoms of a formula in the scope of one instance.
struct Formulas<'l, 't> {
    lowering: &'l mut Lowering<'t>,
    scope: &'l Rc<Scope>,
    logic: Logic,
}

impl Atoms for Formulas<'_, '_> {
    fn draft(&mut self) -> &mut Draft {
        &mut self.lowering.draft
    }

    fn condition(&mut self, tree: &Tree) -> Read<ExprId> {
        let condition = self.lowering.condition(tree, self.scope, false)?;
        Ok(if self.logic == Logic::Invariant { self.lowering.without_frozen_next(condition) } else { condition })
    }
}

impl<'t> Lowering<'t> {
    fn new(sources: &'t Sources, budget: &Budget) -> Self {
        Lowering {
            sources,
            modules: IndexMap::new(),
            draft: Draft::new(budget),
            entities: HashMap::new(),
            constants: HashSet::new(),
            declared: Vec::new(),
            processes: vec!["main".into()],
            frozen: Default::default(),
            open_modules: Vec::new(),
            open_names: HashSet::new(),
            defined: HashMap::new(),
            mentions_move: false,
            assigned: IndexMap::new(),
            claim_names: HashSet::new(),
            may_block: false,
        }
    }

    /// Instantiates `main` and every module under it, declaring all names. Returns the location of `main`.
    fn flatten(&mut self, modules: &'t [Module<'t>], start: Span) -> Read<Span> {
        for module in modules {
            if let Some(first) = self.modules.insert(module.name.text, module) {
                let message = format!("the module `{}` is declared twice", module.name.text);
                return Err(
                    Diagnostic::at(Code::Duplicate, module.name.span, message).related(first.name.span, "first here")
                );
            }
        }
        let main = self.module(Token { kind: Kind::Name, text: "main", span: start })?;
        self.instantiate(main, Rc::new(Scope { path: String::new(), process: 0 }), main.name.span)?;
        if self.processes.len() > 1 {
            let names = self.processes.iter().map(|name| Constant::Name(name.as_str().into()));
            self.draft.selector = Some(self.draft.input(Some("process"), &Type::Listed(names.collect())));
        }
        Ok(main.name.span)
    }

    /// Fails, with an example, if the condition of any fault is satisfiable. As in NuSMV, it does not matter whether
    /// such a state is reachable.
    fn refuse_faults(&self, faults: Faults) -> Read<()> {
        for ((span, cause), condition) in faults {
            let too_hard = |_| {
                Diagnostic::at(Code::Limit, span, format!("it is too hard to tell whether {cause}"))
                    .help("put it in a branch of a `case` whose condition plainly rules that out")
            };
            let Some(example) = example(&self.draft.exprs, condition).map_err(too_hard)? else { continue };
            let shown = |(leaf, value): &(Node, i64)| {
                self.draft.naming(leaf).map(|(name, sort)| format!("{name} = {}", sort.value(*value)))
            };
            let values: Vec<String> = example.iter().filter_map(shown).take(MAX_VALUES_SHOWN).collect();
            let error = Diagnostic::at(Code::Partial, span, &*cause);
            return Err(if values.is_empty() {
                error
            } else {
                error.help(format!("that is so where {}, whether or not that can be reached", values.join(", ")))
            });
        }
        Ok(())
    }

    /// Lowers a Boolean expression that has to be defined in every state. With `is_next`, its variables stand for their
    /// next-state values.
    fn condition(&mut self, tree: &Tree, scope: &Rc<Scope>, is_next: bool) -> Read<ExprId> {
        let mut faults = Faults::new();
        let truth = self.truth(tree, Context::new(scope, is_next), &mut faults)?;
        self.refuse_faults(faults).and_then(|()| self.draft.within_limits(truth, tree.span))
    }

    /// Says whether an `INVARSPEC` is about transitions, and so skips dead ends. NuSMV decides that by the names which
    /// the formula mentions (`Prop_needs_rewriting`), so a part like `next(x) >= 0` counts even if it is always true.
    fn is_on_moves(&mut self, tree: &Tree, scope: &Rc<Scope>) -> Read<bool> {
        self.mentions_move = false;
        self.condition(tree, scope, false)?;
        Ok(self.mentions_move)
    }

    /// Replaces the next-state value of each frozen variable by its current value, which exists even in a dead end.
    fn without_frozen_next(&mut self, condition: ExprId) -> ExprId {
        let mut substitution = Substitution::new(&[]);
        for leaf in unknowns(&self.draft.exprs, condition) {
            if let Node::Next(var, _) = *self.draft.exprs.node(leaf)
                && self.frozen.contains(&var)
            {
                substitution.bind(leaf, self.draft.stored(var, false));
            }
        }
        substitution.apply(&mut self.draft.exprs, condition)
    }

    /// Lowers an assignment, constraint or formula. `numbers` supplies the numbers of the instance's formulas.
    fn lower(
        &mut self,
        declaration: &Declaration,
        scope: &Rc<Scope>,
        numbers: &mut std::ops::RangeFrom<usize>,
    ) -> Read<()> {
        match declaration {
            Declaration::Assign(target, value) => self.assign(target, value, scope)?,
            Declaration::Constraint(keyword, tree) => {
                let condition = self.condition(tree, scope, matches!(*keyword, "INIT" | "INVAR"))?;
                self.draft.initially.extend(matches!(*keyword, "INIT" | "INVAR").then_some(condition));
                self.draft.moves.extend(matches!(*keyword, "TRANS" | "INVAR").then_some(condition));
                self.draft.justice.extend(matches!(*keyword, "FAIRNESS" | "JUSTICE").then_some(condition));
                self.may_block |= matches!(*keyword, "TRANS" | "INVAR");
            }
            Declaration::Compassion([first, second]) => {
                let pair = [self.condition(first, scope, false)?, self.condition(second, scope, false)?];
                self.draft.compassion.push(pair);
            }
            Declaration::Spec(spec) => {
                self.spec(spec, scope, claim_name(spec, scope, numbers.next().unwrap_or_default()))?
            }
            Declaration::Variable(..) | Declaration::Define(..) | Declaration::Constants(_) | Declaration::Isa(_) => {}
        }
        Ok(())
    }

    /// Lowers a formula to a claim, in the scope that its `IN` names if it has one.
    fn spec(&mut self, spec: &Spec, scope: &Rc<Scope>, name: String) -> Read<()> {
        let Spec { span, question, context, .. } = spec;
        let mut inner = scope.clone();
        if let Some(context) = context {
            let path = self.place(context, scope)?;
            let Some((Entity::Instance(found), _)) = self.entities.get(&path) else {
                return Err(self.unknown(&path, context, scope));
            };
            inner = found.clone();
        }
        let sources = self.sources;
        let mut proviso = None;
        let (goal, wording) = match question {
            Question::Formula(logic, tree) => {
                let is_on_moves = *logic == Logic::Invariant && self.is_on_moves(tree, &inner)?;
                proviso = is_on_moves.then(|| "on every move, which leaves out any dead end".to_owned());
                let logic = if is_on_moves { Logic::MoveInvariant } else { *logic };
                formulas::goal(
                    &mut Formulas { lowering: self, scope: &inner, logic },
                    sources.text(tree.span.file),
                    tree,
                    logic,
                )?
            }
            Question::Delay(extreme, [from, to]) => {
                let atoms = &mut Formulas { lowering: self, scope: &inner, logic: Logic::Ctl };
                let text = sources.text(from.span.file);
                let from = formulas::branching(atoms, text, from)?;
                (Goal::Delay { extreme: *extreme, from, to: formulas::branching(atoms, text, to)? }, None)
            }
            Question::Unsupported(why) => (Goal::Unsupported(why), None),
        };
        if !self.claim_names.insert(name.clone()) {
            return Err(Diagnostic::at(Code::Duplicate, *span, format!("there is a formula `{name}` already")));
        }
        self.draft.claims.push(Claim {
            wording,
            proviso,
            ..Claim::new(&name, *span, Role::Stated, goal, Arc::default())
        });
        Ok(())
    }
}
