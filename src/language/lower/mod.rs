//! Lowering: translates the typed tree into models, which are systems of guarded commands over finite variables.
//!
//! It works by partial evaluation: constants are folded, and parameters, quantifiers, loops and definitions are
//! expanded. The body of each step instance is then executed symbolically, once, to give its guard and its updates.
//! Records, sets and lists keep their structure while that goes on, and are flattened where they are stored.

mod algebra;
mod antecedents;
mod assignments;
mod binders;
mod bounds;
mod calls;
mod channels;
mod charts;
mod choices;
mod claims;
mod commands;
mod constants;
mod data;
mod domains;
mod enabling;
mod encoding;
mod expr;
mod fairness;
mod faults;
mod instances;
mod layout;
mod lost_moves;
mod outlines;
mod places;
mod pruning;
mod readings;
mod refinement;
mod showing;
mod steps;
mod store;
mod system;
mod time;
mod topologies;
mod values;
mod variables;
mod wording;

use std::rc::Rc;

use hashbrown::HashMap;

use self::commands::Draft;
use self::instances::{InstanceId, Instances, ROOT};
use self::layout::Layout;
use self::steps::StepInstance;
use self::store::Store;
use self::values::{Constant, Symbolic};
use super::typing::tree::{self, ActionId, DeclId, Declaration, IdVec, Program};
use crate::model::{ExprId, Exprs, Fault, FaultCheck, Outline};
use crate::protocol::{Deployment, MatchClaim};
use crate::source::{Code, Diagnostic, Sources, Span};
use crate::spec::limits;
use crate::spec::{Settings, Spec};

/// The run's budget is polled each time that this many more terms have been expanded.
const TERMS_PER_POLL: usize = 4096;

type Lowered<T> = Result<T, Box<Diagnostic>>;

/// Rejects the spec with an error at `span`.
fn refuse<T>(code: Code, span: Span, message: impl Into<String>) -> Lowered<T> {
    Err(Box::new(Diagnostic::at(code, span, message)))
}

/// The state of the translation. Each system gets a new one, and so does each pass over the file's own constants.
struct Lowerer<'a> {
    program: &'a Program,
    sources: &'a Sources,
    settings: &'a Settings,
    /// The arena of the model's expressions.
    exprs: Exprs,
    /// The work done so far, which [`limits::TERMS`] bounds.
    terms: usize,
    /// The value of each local in scope, indexed by [`tree::ExprKind::Local`].
    locals: Vec<Symbolic>,
    /// The instance of a module that the current code is in.
    instance: InstanceId,
    instances: Instances,
    store: Store,
    /// The entries of each constant that has been evaluated.
    tables: HashMap<(DeclId, InstanceId), Rc<[Symbolic]>>,
    /// The layout of each domain that has been evaluated.
    layouts: HashMap<(*const tree::Domain, InstanceId), Rc<Layout>>,
    /// The values of each domain that has been listed.
    listings: HashMap<Rc<Layout>, Rc<[Constant]>>,
    encodings: encoding::Encodings,
    /// Memoises the value and fault condition of a definition or a variable, by its arguments and the store's version.
    calls: HashMap<places::CallKey, (Symbolic, ExprId)>,
    /// Every run-time error that the model can raise. Fault conditions refer to them by index.
    faults: Vec<Fault>,
    /// The fault conditions of what was just evaluated, in order, until a clause or a check takes them over.
    raised: Vec<ExprId>,
    /// The fault conditions that belong to no command, such as those of claims.
    fault_checks: Vec<FaultCheck>,
    /// The command that is being built.
    draft: Draft,
    /// The system's topology, if it has one.
    wired: Option<Rc<calls::WiredTopology>>,
    /// The system's steps, which `enabled(…)` can name.
    steps: &'a IdVec<ActionId, tree::Step>,
    /// Memoises enabling conditions by step and instance. `None` marks one in progress, so that a cycle is detected.
    enabling_conditions: HashMap<StepInstance, Option<ExprId>>,
    /// How many enabling conditions are being computed, one inside another.
    enabling_depth: usize,
    errors: Vec<Diagnostic>,
}

/// Evaluates [`Program::constants`], and returns their values keyed by their places in the source.
pub fn constants(
    program: &Program,
    sources: &Sources,
    settings: &Settings,
    errors: &mut Vec<Diagnostic>,
) -> HashMap<Span, i64> {
    let mut lowerer = Lowerer::new(program, sources, settings);
    let values = program
        .constants
        .iter()
        .filter_map(|(span, expr)| Some((*span, lowerer.recording_errors(|lowerer| lowerer.constant(expr))?)));
    let values = values.collect();
    errors.append(&mut lowerer.errors);
    values
}

/// Checks the constants and domains that are declared outside any system, and returns the protocols and matches.
pub fn declarations(program: &Program, sources: &Sources, settings: &Settings, errors: &mut Vec<Diagnostic>) -> Spec {
    let mut lowerer = Lowerer::new(program, sources, settings);
    for &id in &program.file_declarations {
        lowerer.recording_errors(|lowerer| lowerer.check_constants_of(id));
    }
    let matches = program.matches.iter().filter_map(|claim| {
        Some(MatchClaim {
            name: claim.name.text.clone(),
            span: claim.name.span,
            kind: claim.kind,
            want: claim.want.clone(),
            have: claim.have.clone(),
            expect_failure: lowerer.recording_errors(|lowerer| lowerer.expectation(claim.expect.as_ref()))?,
        })
    });
    let matches = matches.collect();
    errors.append(&mut lowerer.errors);
    Spec { protocols: program.protocols.clone(), matches, ..Spec::default() }
}

/// Lists the claims of each of [`Program::systems`], without lowering the system.
pub fn outlines(program: &Program, sources: &Sources, settings: &Settings) -> Vec<Outline> {
    let mut lowerer = Lowerer::new(program, sources, settings);
    program.systems.iter().map(|system| lowerer.outline(system)).collect()
}

/// Lowers one system or topology, and returns a spec that holds only that.
pub fn system(
    program: &Program,
    system: &tree::System,
    sources: &Sources,
    settings: &Settings,
) -> Result<Spec, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let lowered = Lowerer::new(program, sources, settings).model(system, &mut errors);
    let Some((model, topology, term)) = lowered.filter(|_| errors.is_empty()) else { return Err(errors) };
    let mut spec = Spec { term: term.map(|term| (term, model.clone())), ..Spec::default() };
    match topology.filter(|_| system.is_topology()) {
        Some(topology) => {
            let stated = (!model.claims.is_empty()).then_some(model);
            spec.deployments.push(Deployment { stated, ..Deployment::new(topology) })
        }
        None => spec.models.push(model),
    }
    Ok(spec)
}

impl<'a> Lowerer<'a> {
    fn new(program: &'a Program, sources: &'a Sources, settings: &'a Settings) -> Self {
        Lowerer {
            program,
            sources,
            settings,
            exprs: Exprs::default(),
            terms: 0,
            locals: Vec::new(),
            store: Store::default(),
            tables: HashMap::new(),
            instance: ROOT,
            instances: Instances::default(),
            layouts: HashMap::new(),
            listings: HashMap::new(),
            encodings: HashMap::new(),
            calls: HashMap::new(),
            faults: Vec::new(),
            raised: Vec::new(),
            fault_checks: Vec::new(),
            draft: Draft::default(),
            wired: None,
            steps: const { &IdVec::new() },
            enabling_conditions: HashMap::new(),
            enabling_depth: 0,
            errors: Vec::new(),
        }
    }

    /// Runs `work` and records its error, if any, so that later declarations are still checked. Once the budget or the
    /// limit on terms is exhausted, it runs nothing more.
    fn recording_errors<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Option<T> {
        if self.errors.last().is_some_and(|error| error.is_stop() || self.terms > limits::TERMS) {
            return None;
        }
        let result = work(self).map_err(|error| self.errors.push(*error)).ok();
        self.raised.clear();
        result
    }

    /// Charges `terms` units of work, so that a spec whose expansion blows up is rejected early.
    fn spend(&mut self, terms: usize, span: Span) -> Lowered<()> {
        let polls_made = self.terms / TERMS_PER_POLL;
        self.terms = self.terms.saturating_add(terms);
        if self.terms > limits::TERMS {
            return refuse(Code::Limit, span, format!("this system expands to more than {} terms", limits::TERMS));
        }
        if self.terms / TERMS_PER_POLL > polls_made {
            self.settings.budget.poll().map_err(|stop| Box::new(stop.into()))?;
        }
        Ok(())
    }

    /// Runs `work` with these locals in place of the current ones.
    fn with_locals<T>(&mut self, locals: Vec<Symbolic>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer_locals = std::mem::replace(&mut self.locals, locals);
        let result = work(self);
        self.locals = outer_locals;
        result
    }

    /// Runs `work` with one more local, which is bound to `value`.
    fn with_value<T>(&mut self, value: Symbolic, work: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.push(value);
        let result = work(self);
        self.locals.pop();
        result
    }

    fn declaration(&self, id: DeclId) -> &'a Declaration {
        &self.program.declarations[id]
    }
}
