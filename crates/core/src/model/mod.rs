//! The intermediate representation: a finite transition system of guarded commands, with the claims made about it.
//!
//! Every front end lowers to a [`Model`], and every engine works on one. A model knows no language's rules. Parameters
//! are expanded, statements are in single-assignment form, every operator is total, and whatever may go wrong is spelt
//! out as a fault condition. [`Evaluator`] is its reference semantics.

mod agents;
mod arguments;
mod build;
mod chart;
mod claim;
mod decoder;
mod evaluate;
pub mod example;
mod expr;
mod formula;
mod lasso;
mod names;
mod outline;
mod picture;
mod replay;
mod safety;
mod states;
mod substitute;
pub mod tableau;
mod trace;
mod value;

use fixedbitset::FixedBitSet;

pub use agents::{Actions, Agent, AgentId, Modality};
pub use chart::{Arrow, Chart, ChartKind, MarkedChart, Part};
pub use claim::{Cause, Claim, Constraint, Extreme, Fairness, FaultCheck, Goal, Role, Scope, Severity};
pub use decoder::{Decoder, Fields, Readout};
pub use evaluate::{Branch, Evaluator, Frame};
pub use expr::{Domain, ExprId, Exprs, FaultId, Node, VarId, floor_div, floor_mod};
pub use formula::{Ctl, Formula, Ltl, Shape};
pub use lasso::Lasso;
pub use names::{distinct_names, named_label};
pub use outline::{ClaimHeading, Context, Outline, SubjectKind};
pub use picture::{Host, Occupants, Picture, Readiness};
pub use replay::{ReachedFault, Rejection, replay};
pub use states::{Change, State, States};
pub use substitute::{Substitution, exists_input, rebuild};
pub use trace::{Alternative, Answer, Argument, Delay, Trace};
pub use value::{Phrase, Piece, Sort, Value, View, ViewKind};

use crate::source::Span;

/// An index in [`Model::steps`].
pub type StepId = usize;
/// A set of steps, with one bit for each [`StepId`].
pub type StepSet = FixedBitSet;

/// A transition system over bounded integer variables, and the claims to check on it.
#[derive(Clone, Debug)]
pub struct Model {
    /// The name under which results are reported.
    pub name: String,
    /// Where the system is declared.
    pub span: Span,
    /// The graph that every [`ExprId`] of this model refers to.
    pub exprs: Exprs,
    /// The state variables, indexed by [`VarId`].
    pub variables: Vec<Variable>,
    /// The named parts of a state that traces show.
    pub views: Vec<View>,
    /// Some variables, in the order that the model's author suggests for decision diagrams. No verdict depends on it.
    pub suggested_order: Vec<VarId>,
    /// Whether its author knows that it is quicker to list its states than to build diagrams of its steps, as with wide
    /// counters of which few values meet. No verdict depends on it.
    pub favors_explicit_search: bool,
    /// The state machines and topologies that can be drawn for this model.
    pub charts: Vec<std::sync::Arc<Chart>>,
    /// The command whose branches are the initial states. It reads no variable, and updates them all.
    pub initial: Command,
    /// The labelled commands whose union is the transition relation.
    pub steps: Vec<Step>,
    /// The agents, if it is a multi-agent system.
    pub agents: Vec<Agent>,
    /// The step by which time passes, if the system has timers.
    pub tick: Option<StepId>,
    /// How temporal formulas treat a state with no successor.
    pub dead_ends: DeadEnds,
    /// The run-time errors that the model can have, indexed by [`FaultId`].
    pub faults: Vec<Fault>,
    /// The fault conditions outside steps, which [`Goal::NoFault`] covers too.
    pub fault_checks: Vec<FaultCheck>,
    /// What the model leaves out, such as the runs that pass a bound. It is said beside every verdict but a failure
    /// that one trace proves.
    pub proviso: Option<String>,
    /// The properties to check. Premises come before the claims that rest on them.
    pub claims: Vec<Claim>,
}

/// A state variable. Its name, if it has one, is in a [`View`].
#[derive(Clone, Debug)]
pub struct Variable {
    /// The values that it can take.
    pub domain: Domain,
    /// Whether it only serves a claim, as a tableau's variables do. State counts leave such variables out.
    pub auxiliary: bool,
}

/// A labelled guarded command, which is one part of the transition relation.
#[derive(Clone, Debug)]
pub struct Step {
    /// The name that traces show. It need not be unique.
    pub label: String,
    /// The names and values of the step's parameters. The label ends with these values, in round brackets.
    pub arguments: Vec<(std::sync::Arc<str>, Value)>,
    /// Where the step is written, if anywhere.
    pub span: Option<Span>,
    /// How the step bears on idling.
    pub kind: StepKind,
    /// The step's guard, choices and updates.
    pub command: Command,
}

impl Step {
    /// Returns the label as people are shown it, with the names of its arguments.
    pub fn named_label(&self) -> String {
        named_label(&self.label, &self.arguments)
    }
}

/// Whether a step keeps the system from idling, or is itself the idle (stuttering) step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// The system cannot idle while this step is enabled.
    Urgent,
    /// The system may idle although this step is enabled.
    Optional,
    /// The step is enabled only where no urgent step is.
    Idle,
}

/// The semantics of a dead end, which is a state with no successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadEnds {
    /// There are no dead ends, because an idle step lets the system stutter. Specs in our own language are like this.
    Stutter,
    /// Temporal formulas range over infinite paths only, so a dead end does not count.
    Ignored,
    /// A dead end counts as a state, and a path that reaches it ends there.
    EndPath,
}

/// A nondeterministic guarded command. A transition relation is the special case whose inputs are the next values.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The choices, guards and fault conditions, which run in order.
    pub clauses: Vec<Clause>,
    /// The simultaneous assignments, each within its variable's domain. Other variables keep their values.
    pub updates: Vec<(VarId, ExprId)>,
    /// Whether the choices belong to components that move synchronously. An engine gains nothing by splitting such a
    /// command into one for each combination of choices.
    pub is_relation: bool,
    /// The named values that traces record after the choices.
    pub shown: Vec<Pick>,
}

/// A value that a command computes from its choices, and that traces record.
#[derive(Clone, Debug)]
pub struct Pick {
    /// The name under which it is recorded.
    pub name: String,
    /// The condition under which the branch picks it at all.
    pub active: ExprId,
    /// The value.
    pub value: Readout,
}

impl Command {
    /// Returns the condition of each clause: a guard, a fault condition, or where a choice is active.
    pub fn conditions(&self) -> impl Iterator<Item = ExprId> {
        self.clauses
            .iter()
            .map(|(Clause::Require(id) | Clause::Forbid(id) | Clause::Choose(Choice { active: id, .. }))| *id)
    }

    /// Returns the command's choices, in the order of their inputs.
    pub fn choices(&self) -> impl Iterator<Item = &Choice> + Clone {
        self.clauses.iter().filter_map(|clause| if let Clause::Choose(choice) = clause { Some(choice) } else { None })
    }
}

/// One statement in the guard of a [`Command`].
#[derive(Clone, Debug)]
pub enum Clause {
    /// Branches over the values of the next input. Inputs are numbered in the order of these clauses.
    Choose(Choice),
    /// A guard, which blocks the branch where it is false.
    Require(ExprId),
    /// A fault condition, which turns the branch into a fault where it is true.
    Forbid(ExprId),
}

/// A nondeterministic choice of a value for one input of a command.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The values to choose from.
    pub domain: Domain,
    /// The condition under which there is a choice. Where it is false, the input has its lowest value.
    pub active: ExprId,
    /// The name and sort under which traces record the value, if they do.
    pub shown: Option<(String, Sort)>,
}

/// One way in which a model can go wrong, such as an index out of bounds at one place.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The source text that goes wrong.
    pub span: Span,
    /// The message, which is filled in from the state where the fault occurs.
    pub what: Phrase,
    /// The name of the claim that the fault refutes.
    pub claim: &'static str,
}

impl Model {
    /// Returns the set of the steps that satisfy a predicate.
    pub fn steps_where(&self, mut wanted: impl FnMut(StepId, &Step) -> bool) -> StepSet {
        let mut set = StepSet::with_capacity(self.steps.len());
        set.extend((0..self.steps.len()).filter(|&id| wanted(id, &self.steps[id])));
        set
    }

    /// Returns the names of the claims that are reported, which leaves out vacuity checks.
    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        self.claims
            .iter()
            .filter(|claim| !matches!(claim.role, Role::VacuityCheck { .. }))
            .map(|claim| claim.name.as_str())
    }

    /// Returns every expression that a claim or its fairness constraints refer to.
    pub fn conditions(&self) -> impl Iterator<Item = ExprId> {
        // Neighbouring claims often share one list of constraints, which is then visited once.
        let shared = self.claims.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.fairness, &b.fairness));
        let assumed = shared.flat_map(|claims| claims[0].fairness.iter()).flat_map(Constraint::conditions);
        self.claims.iter().flat_map(|claim| claim.goal.conditions()).chain(assumed.copied())
    }

    /// Returns the range of variables of each channel and list: its length, and then its slots.
    pub fn queues(&self) -> Vec<std::ops::Range<VarId>> {
        let is_queue = |view: &&View| {
            matches!(&view.kind, ViewKind::Structured(_, decoder)
                if matches!(**decoder, Decoder::Queue { .. } | Decoder::List { .. }))
        };
        self.views.iter().filter(is_queue).map(View::variables).collect()
    }

    /// Returns whether a fair path is sure to start in every state (machine closure). That is so with no dead ends and
    /// only weak or strong fairness on steps: a scheduler can always take the enabled step that has waited longest.
    pub fn is_always_fair(&self, fairness: &[Constraint]) -> bool {
        let is_on_a_step = |constraint| matches!(constraint, &Constraint::Weak(_) | &Constraint::Strong(_));
        self.dead_ends == DeadEnds::Stutter && fairness.iter().all(is_on_a_step)
    }

    /// Returns the set of all steps.
    pub fn all_steps(&self) -> StepSet {
        self.steps_where(|_, _| true)
    }
}
