//! Name resolution and type checking: translates the syntax tree into the typed tree of [`tree`].
//!
//! No constant is evaluated here, so every branch is checked whatever values the constants have. Checking continues
//! after an error, so that one run reports as many as it can.

mod claims;
mod data;
mod declarations;
mod domains;
mod expr;
mod functions;
mod ids;
mod mentions;
mod modules;
mod paths;
mod refinement;
mod scopes;
mod statements;
mod steps;
mod systems;
mod topologies;
pub mod tree;
mod types;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use self::ids::{DeclId, FILE_SCOPE, IdVec, LIBRARY_SCOPE, ScopeId};
pub use self::modules::blame_use;
use self::scopes::{Entry, Level, Scope};
use self::systems::Purpose;
use self::tree::{Declaration, Match, Program, Type};
use super::protocols;
use super::syntax::ast::{self, File, ItemKind, Name};
use crate::policy::Observation;
use crate::protocol::Protocol;
use crate::source::{Code, Diagnostic, Span};
use crate::spec::{Mention, Settings};

/// Past this many errors, no more spellings are suggested, because each suggestion compares a name with all others.
const MAX_ERRORS_WITH_SUGGESTIONS: usize = 100;
/// The run's budget is polled once for this many items.
const ITEMS_PER_POLL: usize = 64;

/// The state of the type checker for one file and its imports.
struct Checker<'a> {
    settings: &'a Settings,
    items_checked: usize,
    /// Whether the run's budget is exhausted.
    is_stopped: bool,
    /// The words in text that did not parse, which are never reported as unknown.
    unread: BTreeSet<String>,
    errors: &'a mut Vec<Diagnostic>,
    scopes: IdVec<ScopeId, Scope<'a>>,
    /// The symbol table: the syntax of each declaration.
    entries: IdVec<DeclId, Entry<'a>>,
    /// The typed form of each entry. It is filled in on first use, since declarations may come in any order.
    declarations: IdVec<DeclId, Option<Rc<Declaration>>>,
    /// The stack of declarations that are being checked, each of which needs the next. It detects cycles.
    in_progress: Vec<DeclId>,
    protocols: Protocols<'a>,
    /// The syntax of each protocol, for finding where its names are declared.
    protocol_texts: IndexMap<&'a str, (&'a Name, &'a [ast::Member])>,
    mentions: Vec<Mention>,
    /// The name of a system, and an expression that the simulator wants checked in its scope.
    question: Option<&'a (String, ast::Expr)>,
    /// The syntax of each topology: its name, the topology that it extends, and its items.
    topologies: IndexMap<&'a str, (&'a Name, Option<&'a Name>, &'a [ast::Item])>,
    /// The syntax of each system that another can refine.
    system_texts: IndexMap<&'a str, (&'a Name, &'a [ast::Item])>,
    /// How many `use` declarations have been expanded.
    instance_count: usize,
}

/// A bound variable: a parameter, an index, a quantified variable, or a name that a statement introduces.
struct Local {
    name: Option<Name>,
    ty: Type,
}

/// The typing context of an expression: what is in scope, and what is allowed in its position.
#[derive(Default)]
struct Context {
    scope: ScopeId,
    locals: Vec<Local>,
    /// The first local that may be used. The ends of a range are constant, so they cannot use those bound outside it.
    first_local: usize,
    /// If the expression has to be constant, this describes its position for the error message.
    constant: Option<&'static str>,
    /// Set once the expression is found to read the state.
    reads_state: bool,
    /// The outermost local that the expression has been found to use.
    lowest_local_used: Option<usize>,
    /// Whether `before(…)` may be used here.
    allows_before: bool,
    /// The first temporal operator of a property, which decides whether it is CTL or LTL.
    logic: Option<(ast::Temporal, Span)>,
}

impl Context {
    fn new(scope: ScopeId) -> Self {
        Context { scope, ..Context::default() }
    }

    fn note_use_of_local(&mut self, slot: usize) {
        self.lowest_local_used = Some(self.lowest_local_used.map_or(slot, |lowest| lowest.min(slot)));
    }
}

/// Type-checks `main` together with the declarations of `imported`, and adds what is wrong to `errors`. The program may
/// be lowered only if there was no error.
pub fn check(
    main: &File,
    imported: &[File],
    settings: &Settings,
    question: Option<&(String, ast::Expr)>,
    errors: &mut Vec<Diagnostic>,
) -> Program {
    let files = || imported.iter().chain([main]);
    let mut checker = Checker {
        settings,
        items_checked: 0,
        is_stopped: false,
        unread: files().flat_map(|file| file.unread.iter().cloned()).collect(),
        errors,
        scopes: vec![Scope::default(), Scope { parent: Some(LIBRARY_SCOPE), ..Scope::default() }].into(),
        entries: IdVec::new(),
        declarations: IdVec::new(),
        in_progress: Vec::new(),
        protocols: IndexMap::new(),
        protocol_texts: IndexMap::new(),
        mentions: Vec::new(),
        question,
        topologies: IndexMap::new(),
        system_texts: IndexMap::new(),
        instance_count: 0,
    };
    // Enter all top-level names before checking any, since declarations may come in any order.
    checker.collect_protocols_and_topologies(files());
    for (scope, is_library) in [(LIBRARY_SCOPE, true), (FILE_SCOPE, false)] {
        let items = files().filter(|file| file.is_library == is_library).flat_map(|file| &file.items);
        checker.declare(scope, items.map(|item| (item, Level::File)).collect());
    }
    let file_declarations: Vec<DeclId> = checker.entries.ids().collect();
    checker.check_declarations(&file_declarations);
    // Only the main file's systems and claims are checked: an import brings declarations alone.
    let mut matches = Vec::new();
    let mut systems = Vec::new();
    let mut constants = Vec::new();
    for item in &main.items {
        match &item.kind {
            _ if !checker.within_budget() => break,
            ItemKind::System { name, items } => systems.push(checker.system(name, items, Purpose::System).0),
            ItemKind::Topology { name, items, .. } => systems.push(checker.system(name, items, Purpose::Topology).0),
            ItemKind::Orchestrator(block) => constants.extend(
                block
                    .constants()
                    .into_iter()
                    .filter_map(|(expr, is_bool)| checker.orchestrator_constant(expr, is_bool)),
            ),
            ItemKind::Match { name, expect, kind, have, want } => {
                let expect = checker.expectation(FILE_SCOPE, expect.as_ref());
                if let (Some(have), Some(want)) = (checker.protocol(have), checker.protocol(want)) {
                    matches.push(Match { name: name.clone(), expect, kind: *kind, want, have });
                }
            }
            _ => {}
        }
    }
    checker.check_unused_modules(&main.items);
    checker.mention_replaced_defaults();
    checker.check_distinct("system", systems.iter().map(|system| &system.name));
    checker.check_distinct("match", matches.iter().map(|claim| &claim.name));
    let declarations = checker.declarations.into_vec().into_iter().flatten().filter_map(Rc::into_inner).collect();
    Program {
        declarations,
        file_declarations,
        protocols: checker.protocols.into_values().collect(),
        matches,
        systems,
        constants,
        mentions: checker.mentions,
    }
}

type Protocols<'a> = IndexMap<&'a str, Arc<Protocol>>;

impl<'a> Checker<'a> {
    fn error(&mut self, error: Diagnostic) {
        self.errors.push(error);
    }

    /// Returns whether another item may be checked. An exhausted budget is reported as an error, so that the incomplete
    /// program is not used.
    fn within_budget(&mut self) -> bool {
        self.items_checked += 1;
        if !self.is_stopped
            && self.items_checked.is_multiple_of(ITEMS_PER_POLL)
            && let Err(stop) = self.settings.budget.poll()
        {
            self.error(stop.into());
            self.is_stopped = true;
        }
        !self.is_stopped
    }

    fn gives_suggestions(&self) -> bool {
        self.errors.len() < MAX_ERRORS_WITH_SUGGESTIONS && self.settings.budget.poll().is_ok()
    }

    /// Reports an unknown name, and suggests a similar candidate. It stays silent if the name may be declared in text
    /// that did not parse.
    fn report_unknown<'c>(&mut self, name: &Name, message: String, candidates: impl IntoIterator<Item = &'c str>) {
        if !self.unread.contains(&name.text) {
            let error = Diagnostic::at(Code::UnknownName, name.span, message);
            self.error(if self.gives_suggestions() { error.suggest(&name.text, candidates) } else { error });
        }
    }

    /// Reports each name that repeats an earlier one. `kind` says what they name.
    fn check_distinct<'n>(&mut self, kind: &str, names: impl IntoIterator<Item = &'n Name>) {
        let mut seen = IndexMap::new();
        for name in names {
            match seen.get(&name.text) {
                Some(&first) => self.error(protocols::duplicate(kind, name, first)),
                None => _ = seen.insert(&name.text, name.span),
            }
        }
    }

    /// Builds the protocols and records the topologies and systems of all files. Each kind has a namespace of its own.
    fn collect_protocols_and_topologies(&mut self, files: impl Iterator<Item = &'a File>) {
        let mut protocols = Vec::new();
        let mut topologies = Vec::new();
        for item in files.flat_map(|file| &file.items) {
            if let ItemKind::Protocol { name, members } = &item.kind {
                self.protocols.insert(&name.text, Arc::new(protocols::build(name, members, &self.unread, self.errors)));
                self.protocol_texts.insert(&name.text, (name, members));
                self.mention_members(name, members);
                protocols.push(name);
            } else if let ItemKind::Topology { name, base, items } = &item.kind {
                self.topologies.insert(&name.text, (name, base.as_ref(), items));
                topologies.push(name);
            } else if let ItemKind::System { name, items } = &item.kind {
                self.system_texts.insert(&name.text, (name, items));
            }
        }
        self.check_distinct("protocol", protocols);
        self.check_distinct("topology", topologies);
    }

    /// Resolves the name of a protocol, or reports it as unknown.
    fn protocol(&mut self, name: &Name) -> Option<Arc<Protocol>> {
        let found = self.protocols.get(name.text.as_str()).cloned();
        if let Some(&(declared, _)) = self.protocol_texts.get(name.text.as_str()) {
            self.mention(name, declared.span, |_| "a protocol".into());
        }
        if found.is_none() {
            let known: Vec<&str> = self.protocols.keys().copied().collect();
            self.report_unknown(name, format!("there is no protocol `{}`", name.text), known);
        }
        found
    }

    /// Checks a constant expression in an orchestrator, and returns `None` if it has an error.
    fn orchestrator_constant(&mut self, expr: &ast::Expr, is_bool: bool) -> Option<(Span, tree::Expr)> {
        let mut context = Context { constant: Some("a part of an orchestrator"), ..Context::new(FILE_SCOPE) };
        let observations = Observation::ALL.map(|(_, name)| name);
        let errors_before = self.errors.len();
        let typed = self.expr_of_type(expr, if is_bool { &Type::Bool } else { &Type::Int }, &mut context);
        // An unknown name in a condition is most likely a misspelt observation.
        for error in self.errors[errors_before..].iter_mut().filter(|error| is_bool && error.code == Code::UnknownName)
        {
            error.help.get_or_insert(format!("a rule can observe {}", observations.join(", ")));
        }
        (self.errors.len() == errors_before).then_some((expr.span, typed))
    }

    /// Checks the condition of `expect fail`, if there is one.
    fn expectation(&mut self, scope: ScopeId, when: Option<&ast::Expr>) -> Option<tree::Expr> {
        let mut context = Context { constant: Some("the condition of `expect fail`"), ..Context::new(scope) };
        Some(self.expr_of_type(when?, &Type::Bool, &mut context))
    }
}
