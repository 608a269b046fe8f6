//! Reads and writes SMV, the input language of NuSMV. `docs/smv-and-ispl.md` gives the semantics.
//!
//! Reading has three stages: [`syntax`] parses the modules, [`instances`] flattens their hierarchy, and this file
//! lowers each declaration to constraints in a [`Draft`], with [`expr`] evaluating the expressions.

mod cells;
mod choices;
mod expr;
mod instances;
mod order_file;
mod syntax;
mod terms;
pub mod write;

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;
use petgraph::graph::DiGraph;

use self::choices::{Faults, Value};
use self::expr::Context;
use self::instances::{Entity, Scope, joined};
use self::syntax::{Declaration, Module, Spec};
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
use crate::source::{Code, Diagnostic, FileId, Span};

const MAX_VALUES_SHOWN: usize = 6;

/// The state of translating one SMV file into a [`Draft`].
#[derive(Default)]
struct Lowering<'t> {
    text: &'t str,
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

/// The three forms of an `ASSIGN`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AssignmentKind {
    /// `init(x) := e`.
    Initial,
    /// `next(x) := e`, in the process with this index.
    Next(usize),
    /// `x := e`, which holds in every state.
    Always,
}

/// The value of a `DEFINE` or of a module's parameter.
struct Definition {
    value: Value,
    mentions_move: bool,
}

struct Assignment {
    /// The assignment as a constraint on the variable's next-state value.
    constraint: ExprId,
    /// The variables whose next-state values the right-hand side reads, for finding circular assignments.
    reads: Vec<VarId>,
    span: Span,
}

/// Puts off reading the file, which is one system, until its model is asked for.
pub fn defer(file: FileId, files: &mut Files, settings: &Settings) -> Deferred {
    let claims = settings.wants_claim_names.then(|| claim_headings(file, files.sources.text(file))).flatten();
    let order = order_file::beside(file, files).unwrap_or_default();
    super::relational::defer(file, claims, move |file, text, budget| {
        let model = read(file, text, budget)?;
        Ok(Model { suggested_order: order_file::variables(&order, &model.views), ..model })
    })
}

/// Lists the file's formulas without lowering them. Returns `None` for a file with errors, which are reported when it
/// is lowered.
fn claim_headings(file: FileId, text: &str) -> Option<Vec<ClaimHeading>> {
    let modules = syntax::parse(file, text).ok()?;
    let mut lowering = Lowering { text, processes: vec!["main".into()], ..Lowering::default() };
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
fn read(file: FileId, text: &str, budget: &Budget) -> Result<Model, Vec<Diagnostic>> {
    let modules = syntax::parse(file, text)?;
    let mut lowering =
        Lowering { text, processes: vec!["main".into()], draft: Draft::new(budget), ..Lowering::default() };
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
    lowering.constrain();
    unquote_names(lowering.draft.claims.iter_mut().map(|claim| &mut claim.name).collect());
    let dead_end = lowering.may_block.then_some((DeadEnds::Ignored, "CTL and LTL do not see the paths that end there"));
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
            let too_hard = |_| Diagnostic::at(Code::Limit, span, format!("it is too hard to tell whether {cause}"));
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
        let truth = self.truth(tree, Context { scope, is_next }, &mut faults)?;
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
            Declaration::Spec(spec) => self.spec(spec, scope, numbers.next().unwrap_or_default())?,
            Declaration::Variable(..) | Declaration::Define(..) | Declaration::Constants(_) | Declaration::Isa(_) => {}
        }
        Ok(())
    }

    /// Lowers a formula to a claim, in the scope that its `IN` names if it has one.
    fn spec(&mut self, spec: &Spec, scope: &Rc<Scope>, number: usize) -> Read<()> {
        let Spec { span, formula, context, .. } = spec;
        let mut inner = scope.clone();
        if let Some(context) = context {
            let path = self.place(context, scope)?;
            let Some((Entity::Instance(found), _)) = self.entities.get(&path) else {
                return Err(self.unknown(&path, context, scope));
            };
            inner = found.clone();
        }
        let text = self.text;
        let mut proviso = None;
        let (goal, wording) = match formula {
            Ok((logic, tree)) => {
                let is_on_moves = *logic == Logic::Invariant && self.is_on_moves(tree, &inner)?;
                proviso = is_on_moves.then(|| "on every move, which leaves out any dead end".to_owned());
                let logic = if is_on_moves { Logic::MoveInvariant } else { *logic };
                formulas::goal(&mut Formulas { lowering: self, scope: &inner, logic }, text, tree, logic)?
            }
            Err(why) => (Goal::Unsupported(why), None),
        };
        let name = claim_name(spec, scope, number);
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

    /// Checks the assignment `written := tree`, and records it as a constraint for [`Self::constrain`].
    fn assign(&mut self, written: &Tree, tree: &Tree, scope: &Rc<Scope>) -> Read<()> {
        let (kind, target) = match (written.symbol(), &written.parts[..]) {
            ("(", [function, target]) if function.symbol() == "init" => (AssignmentKind::Initial, target),
            ("(", [function, target]) if function.symbol() == "next" => (AssignmentKind::Next(scope.process), target),
            _ => (AssignmentKind::Always, written),
        };
        let name = self.place(target, scope)?;
        let (var, of) = match self.entities.get(&name) {
            Some((Entity::Variable(var, of), _)) if kind == AssignmentKind::Initial || !self.frozen.contains(var) => {
                (*var, of.clone())
            }
            Some(_) => {
                return Err(
                    target.error(Code::Misplaced, format!("`{name}` is no variable that can be assigned like this"))
                );
            }
            None => return Err(self.unknown(&name, target, scope)),
        };
        // Initial and invariant assignments relate values within one state, which is written as the next one.
        let mut value = self.value(tree, Context { scope, is_next: !matches!(kind, AssignmentKind::Next(_)) })?;
        let next = self.draft.stored(var, true);
        let exprs = &mut self.draft.exprs;
        let wrong_type = || {
            tree.error(Code::Type, format!("this is not of the type of `{name}`"))
                .help("the truth values are `TRUE` and `FALSE`")
        };
        let exceeds = value.exceeds(exprs, &of).ok_or_else(wrong_type)?;
        // A single value gives an equation, and a set gives a membership constraint.
        let stored = value.pick(exprs, |exprs, scalar| Some(of.store(exprs, scalar)?.0));
        let constraint = stored
            .map(|stored| exprs.eq(next, stored))
            .or_else(|| value.has(exprs, &of.read(next)))
            .ok_or_else(wrong_type)?;
        let parts = value.members.iter().flat_map(|(member, &condition)| member.reads().into_iter().chain([condition]));
        let variable = |leaf| if let Node::Next(var, _) = exprs.node(leaf) { Some(*var) } else { None };
        let reads = parts.flat_map(|part| unknowns(exprs, part)).filter_map(variable).collect();
        let mut faults = std::mem::take(&mut value.faults);
        self.may_fail(&mut faults, exceeds, tree, &format!("this can be a value that `{name}` cannot hold"));
        self.refuse_faults(faults).and_then(|()| self.draft.within_limits(constraint, tree.span))?;
        // `x := e` conflicts with every other assignment to `x`; the other forms conflict only with their like.
        let others = (0..self.processes.len())
            .map(AssignmentKind::Next)
            .chain([AssignmentKind::Initial])
            .filter(|_| kind == AssignmentKind::Always);
        if let Some(first) =
            [kind, AssignmentKind::Always].into_iter().chain(others).find_map(|other| self.assigned.get(&(var, other)))
        {
            return Err(written
                .error(Code::Duplicate, format!("`{name}` is assigned twice"))
                .related(first.span, "first here"));
        }
        self.assigned.insert((var, kind), Assignment { constraint, reads, span: written.span });
        Ok(())
    }

    /// Adds the recorded assignments to the initial condition and the transition relation, and reports circular ones.
    fn constrain(&mut self) {
        let draft = &mut self.draft;
        let mut writers = IndexMap::<VarId, Vec<ExprId>>::new();
        writers.extend(self.frozen.iter().map(|&var| (var, Vec::new())));
        for (&(var, kind), &Assignment { constraint, .. }) in &self.assigned {
            if let AssignmentKind::Next(process) = kind {
                let runs = draft.selector.map_or(ExprId::TRUE, |selector| {
                    draft.exprs.eq_constant(draft.inputs[selector].leaf, process as i64)
                });
                draft.moves.push(draft.exprs.implies(runs, constraint));
                writers.entry(var).or_default().push(runs);
            } else {
                draft.initially.push(constraint);
                draft.moves.extend((kind == AssignmentKind::Always).then_some(constraint));
            }
        }
        // Add the frame conditions: a variable keeps its value unless a process that assigns it runs. A frozen variable
        // has no such process.
        for (var, runs) in writers {
            let next = draft.stored(var, true);
            let now = draft.stored(var, false);
            let is_kept = draft.exprs.eq(next, now);
            draft.moves.push(draft.exprs.or(runs.into_iter().chain([is_kept])));
        }
        // The assignments that apply together, initially or in one process's step, must not depend on each other in a
        // cycle.
        for phase in (0..self.processes.len()).map(AssignmentKind::Next).chain([AssignmentKind::Initial]) {
            let applicable =
                self.assigned.iter().filter(|((_, kind), _)| *kind == AssignmentKind::Always || *kind == phase);
            let edges = applicable.clone().flat_map(|(&(var, _), assignment)| {
                assignment.reads.iter().map(move |&other| (var as u32, other as u32))
            });
            let Err(cycle) = petgraph::algo::toposort(&DiGraph::<(), ()>::from_edges(edges), None) else { continue };
            let culprits = applicable.filter(|((var, _), _)| *var == cycle.node_id().index()).take(1);
            draft.errors.extend(
                culprits.map(|(_, assignment)| {
                    Diagnostic::at(Code::Cycle, assignment.span, "this value depends on itself")
                }),
            );
        }
    }
}
