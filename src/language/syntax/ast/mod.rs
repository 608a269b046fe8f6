//! The abstract syntax tree of an `.orch` file, as the parser builds it. Names are not resolved, and types are not
//! checked. `docs/language.md` describes the constructs.

mod expr;

use std::collections::BTreeSet;

pub use self::expr::{Collection, Expr, ExprKind, Operator, Path, Quantifier, Segment, Temporal};
use crate::model::Severity;
use crate::protocol::MatchKind;
use crate::source::Span;

/// A parsed `.orch` file.
#[derive(Debug)]
pub struct File {
    pub(crate) items: Vec<Item>,
    /// The words in the text that the parser skipped after a syntax error. Any of them may be declared there, so they
    /// are not reported as unknown names.
    pub(crate) unread: BTreeSet<String>,
    /// Whether this is a built-in library, whose names give way to those of the user's files.
    pub(crate) is_library: bool,
}

impl File {
    /// Returns the file's `import` items, in order.
    pub fn imports(&self) -> impl Iterator<Item = &Import> {
        self.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Import(import) => Some(import),
            _ => None,
        })
    }
}

/// An `import` of another file or of a built-in library.
#[derive(Debug)]
pub struct Import {
    /// The path as it is written: relative to the importing file, or a library such as `std:kubernetes`.
    pub path: String,
    /// The name to give to the topology of a file in another format.
    pub alias: Option<String>,
    /// Where errors about this import are reported.
    pub span: Span,
}

/// An identifier and its place in the source.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A declaration, step or claim. The parser accepts any item anywhere, and typing reports those that are out of place.
#[derive(Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// The span of the item's first word.
    pub span: Span,
    /// The span of the whole item.
    pub extent: Span,
}

/// The kinds of item, which follow the keywords that start them.
#[derive(Debug)]
pub enum ItemKind {
    Import(Import),
    /// A constant, or with dimensions a table of constants.
    Const {
        name: Name,
        dimensions: Vec<Binder>,
        value: Expr,
    },
    Type {
        name: Name,
        domain: Domain,
    },
    Enum {
        name: Name,
        variants: Vec<Variant>,
    },
    Record {
        name: Name,
        fields: Vec<Binder>,
    },
    /// A function, which may read the state but is not recursive.
    Def {
        name: Name,
        parameters: Vec<Binder>,
        body: Expr,
    },
    /// Statements with a name, which run as part of the step that calls them.
    Procedure {
        name: Name,
        parameters: Vec<Binder>,
        body: Vec<Statement>,
    },
    Module(Module),
    Use(Use),
    Protocol {
        name: Name,
        members: Vec<Member>,
    },
    /// The claim that the protocol `have` can stand in for the protocol `want`.
    Match {
        name: Name,
        expect: Option<Expr>,
        kind: MatchKind,
        have: Name,
        want: Name,
    },
    System {
        name: Name,
        items: Vec<Item>,
    },
    /// A topology, which inherits the nodes of `base` if it extends one.
    Topology {
        name: Name,
        base: Option<Name>,
        items: Vec<Item>,
    },
    Orchestrator(super::orchestrator::Block),
    /// Names the topology whose operations the enclosing system calls.
    Drives(Name),
    Node(Box<NodeDeclaration>),
    Plan(Plan),
    Var {
        name: Name,
        dimensions: Vec<Binder>,
        domain: Domain,
        initial: Expr,
        is_timer: bool,
        /// Whether an assignment outside the domain cuts the branch, and is no fault.
        is_bounded: bool,
    },
    /// A bounded queue or bag of messages, or an array of them.
    Channel {
        name: Name,
        dimensions: Vec<Binder>,
        fields: Vec<Binder>,
        size: Expr,
        lossy: bool,
        is_unordered: bool,
    },
    /// A state machine, or an array of them.
    Machine {
        name: Name,
        dimensions: Vec<Binder>,
        items: Vec<Item>,
    },
    /// Declares states of the enclosing machine.
    States {
        names: Vec<Name>,
        initial: bool,
    },
    Step(Step),
    /// A constraint on the initial states.
    Initially(Expr),
    /// A condition under which a state with no step to take is not a deadlock.
    Final(Expr),
    /// `assume often`: a fairness constraint, or with `each` one for each value of the binder.
    Assume {
        each: Option<Binder>,
        condition: Expr,
    },
    /// `fair`: steps that are fair as a group, or with `each` one group for each value of the binder.
    Fair {
        is_strong: bool,
        each: Option<Binder>,
        steps: Vec<Path>,
    },
    Claim(Claim),
}

/// One value of an enum, which may have fields.
#[derive(Debug)]
pub struct Variant {
    pub name: Name,
    pub fields: Vec<Binder>,
}

/// A part of a system that can be used many times. It is checked anew for each [`Use`].
#[derive(Debug)]
pub struct Module {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub items: Vec<Item>,
}

/// A parameter of a module.
#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub kind: ParameterKind,
    /// The argument where a `use` gives none.
    pub default: Option<Domain>,
}

/// What a module's parameter stands for.
#[derive(Debug)]
pub enum ParameterKind {
    Type,
    /// A constant, or with dimensions a table.
    Const {
        dimensions: Vec<Binder>,
        domain: Domain,
    },
    Def {
        parameters: Vec<Binder>,
        domain: Domain,
    },
    Procedure {
        parameters: Vec<Binder>,
    },
}

/// An instance of a module, or an array of them.
#[derive(Debug)]
pub struct Use {
    pub name: Name,
    /// Whether it was given no name. It then has that of its module, which may be left out before its members.
    pub is_open: bool,
    /// Whether it has to be of the library's module, with the arguments as they are. `--set` does not reach into it.
    pub is_sealed: bool,
    pub dimensions: Vec<Binder>,
    pub module: Name,
    pub arguments: Vec<Argument>,
}

/// An argument of a module. Only its parameter tells a type from a value, so both are parsed as a [`Domain`].
#[derive(Debug)]
pub struct Argument {
    /// The parameter that it is for, if it is not given by position.
    pub name: Option<Name>,
    pub value: Domain,
}

/// A node of a topology, or an array of nodes, which follows a protocol.
#[derive(Debug)]
pub struct NodeDeclaration {
    pub name: Name,
    pub dimensions: Vec<Binder>,
    pub protocol: Name,
    /// The node that contains this one.
    pub host: Option<Segment>,
    pub links: Vec<Link>,
}

/// Binds requirements of a node to capabilities of other nodes.
#[derive(Debug)]
pub struct Link {
    pub requirements: Vec<Name>,
    /// The capabilities, each written `node.Capability`. It is empty if the requirements are declared `open`.
    pub targets: Vec<Path>,
    /// A constant condition under which the link exists.
    pub when: Option<Expr>,
}

/// A management plan: calls of operations in a partial order, which is checked for validity.
#[derive(Debug)]
pub struct Plan {
    pub name: Name,
    /// The condition under which the plan is expected to fail.
    pub expect: Option<Expr>,
    /// Whether the nodes start up, and not in their initial states.
    pub is_from_up: bool,
    /// The nodes that start in some other state, each with that state.
    pub states: Vec<(Segment, Name)>,
    /// Where the plan has to leave the topology.
    pub aim: crate::protocol::completion::Heading,
    pub body: Vec<PlanPart>,
}

/// A part of a plan: one call, or a composition of parts.
#[derive(Debug)]
pub enum PlanPart {
    Call(Path),
    Sequence(Vec<PlanPart>),
    Parallel(Vec<PlanPart>),
    For(Binder, Vec<PlanPart>),
    /// A part with its label, and the labels of the earlier parts that it also waits for.
    Labelled(Name, Vec<Name>, Box<PlanPart>),
}

/// A variable with its domain, written `p: Pod` or `p in Pod`. An array's dimension may have no name.
#[derive(Debug)]
pub struct Binder {
    pub name: Option<Name>,
    pub domain: Domain,
    /// The condition after `where`, which only the form with `in` can have.
    pub filter: Option<Box<Expr>>,
}

/// What a variable ranges over.
#[derive(Debug)]
pub enum Domain {
    /// The name of a type. After `in`, it can also be a set, a list or a channel.
    Expr(Box<Expr>),
    /// An integer range that includes both ends.
    Range(Box<Expr>, Box<Expr>),
    Optional(Box<Domain>, Span),
    Set(Box<Domain>, Span),
    /// Lists of the domain's values, with their greatest length.
    List(Box<Domain>, Box<Expr>, Span),
}

/// The fairness of each instance of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// No fairness: the step is never forced.
    Event,
    /// Weak fairness: the step is taken if it stays enabled.
    Action,
    /// Strong fairness: the step is taken if it is enabled infinitely often.
    Strong,
}

/// An action or event. With an arrow, it is a transition of the enclosing machine.
#[derive(Debug)]
pub struct Step {
    pub name: Name,
    pub strength: Strength,
    /// Whether time waits for it.
    pub is_prompt: bool,
    pub parameters: Vec<Binder>,
    pub arrow: Option<Arrow>,
    pub guard: Option<Expr>,
    pub body: Vec<Statement>,
}

/// The source states and the target state of a transition, written `Idle, Busy -> Done`.
#[derive(Debug)]
pub struct Arrow {
    pub sources: Vec<Name>,
    pub target: Name,
}

/// A statement in the body of a step.
#[derive(Debug)]
pub enum Statement {
    Assign(Path, Expr),
    Let(Name, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Binder, Vec<Statement>),
    /// A nondeterministic choice among the binder's values that minimise `cost`.
    Choose {
        binder: Binder,
        cost: Option<Expr>,
    },
    Send(Path, Vec<Expr>),
    /// Takes a message from a channel, and binds its fields to these names. The condition selects among the messages.
    Receive(Path, Vec<Name>, Option<Expr>),
    /// Blocks the branch where the condition is false.
    Require(Expr),
    /// Calls a procedure.
    Run(Path),
    /// Calls an operation of a node, written `call node.operation`.
    Call(Path),
}

/// A named property to check.
#[derive(Debug)]
pub struct Claim {
    pub name: Name,
    /// The constant condition under which the claim is expected to fail.
    pub expect: Option<Expr>,
    pub severity: Severity,
    /// Whether a topology that extends this one has the claim too. That is so of what an imported file is known to fail.
    pub is_inherited: bool,
    pub kind: ClaimKind,
}

/// The kinds of property that a claim can state.
#[derive(Debug)]
pub enum ClaimKind {
    /// Only names a built-in claim, after `expect fail`.
    BuiltIn,
    /// The condition holds in every reachable state, or, if `on` names steps, after each of those.
    Invariant { on: Vec<Path>, condition: Expr },
    /// The condition holds in some reachable state.
    Reachable(Expr),
    /// From every reachable state, actions and the events in `despite` can lead to `target`.
    Recoverable { target: Expr, despite: Vec<Path> },
    /// The system comes to rest on every fair path on which all events but those in `despite` stop.
    Settles { target: SettleTarget, despite: Vec<Path> },
    /// A CTL or LTL formula holds in every initial state, over fair paths.
    Property(Expr),
    /// With its variables given by `mappings`, the system `target` can do whatever this one does.
    Refines { target: Name, mappings: Vec<Mapping> },
}

/// Gives one variable of another system, as in `Member[r: Rm].seen = heard[r]`.
#[derive(Debug)]
pub struct Mapping {
    /// Each name on the way to the variable, with binders for its indices.
    pub path: Vec<(Name, Vec<Binder>)>,
    pub value: Expr,
}

/// What it means for a system to come to rest in a `settles` claim.
#[derive(Debug)]
pub enum SettleTarget {
    /// The condition is eventually always true.
    In(Expr),
    /// The values eventually stop changing.
    Unchanged(Vec<Expr>),
    /// The steps are taken only finitely often.
    Never(Vec<Path>),
}

/// A declaration inside a protocol.
#[derive(Debug)]
pub enum Member {
    Requires(Vec<Name>),
    Provides(Vec<Name>),
    /// Declares operations, which is needed only for those that have no transition.
    Operations(Vec<Name>),
    /// A fault handler, which moves a node when a requirement that it needs is lost.
    Handler(Arrow),
    States {
        names: Vec<Name>,
        initial: bool,
        is_goal: bool,
        needs: Vec<Name>,
        offers: Vec<Name>,
    },
    /// A transition by an operation. Without `keeps`, it keeps the capabilities that both of its ends offer.
    Transition {
        operation: Name,
        arrow: Arrow,
        needs: Vec<Name>,
        keeps: Option<Vec<Name>>,
    },
}

impl Domain {
    /// Returns where the domain is written.
    pub fn span(&self) -> Span {
        match self {
            Domain::Expr(expr) => expr.span,
            Domain::Range(low, high) => low.span.to(high.span),
            Domain::Optional(_, span) | Domain::Set(_, span) | Domain::List(_, _, span) => *span,
        }
    }
}
