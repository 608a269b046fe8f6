//! The typed tree, which typing produces and lowering consumes. Every name is resolved, but no constant is evaluated
//! yet, so the tree does not depend on the sizes of domains.

use std::rc::Rc;
use std::sync::Arc;

use crate::language::syntax::ast::{Collection, Name, Operator, Quantifier, Strength, Temporal};
use crate::model::Severity;
use crate::protocol::{MatchKind, Protocol};
use crate::source::Span;

pub use super::ids::{ActionId, DeclId, IdVec};
pub use super::types::Type;

/// A file and its imports after type checking.
pub struct Program {
    /// All declarations. Those in a module are here once for each `use` of it.
    pub declarations: IdVec<DeclId, Declaration>,
    /// The declarations outside any system or module.
    pub file_declarations: Vec<DeclId>,
    pub protocols: Vec<Arc<Protocol>>,
    pub matches: Vec<Match>,
    pub systems: Vec<System>,
    /// The constant expressions in orchestrators, each with its place in the source.
    pub constants: Vec<(Span, Expr)>,
    /// What each name refers to. It is empty unless the settings ask for it.
    pub mentions: Vec<crate::spec::Mention>,
}

/// A constant, type, definition, procedure, variable, channel, machine, node or instance of a module.
pub struct Declaration {
    pub name: Name,
    /// The `use` whose instances this belongs to. Each of them has its own value for it, and its own domains.
    pub instance: Option<DeclId>,
    /// The machine that this is a member of. That machine's dimensions are the first of `binders`.
    pub machine: Option<DeclId>,
    /// The dimensions of an array, or the parameters of a definition or procedure.
    pub binders: Vec<Binder>,
    pub ty: Type,
    /// The fields of each of an enum's values. A record has one list of fields, and so do the messages of a channel.
    pub fields: Vec<Vec<Binder>>,
    /// The names of an enum's values, or of the states of a machine or node.
    pub values: Arc<[String]>,
    /// The index of each name in `values`. A machine can have tens of thousands of states, too many to search.
    pub positions: hashbrown::HashMap<String, usize>,
    /// Where each of those is declared. A node's states are declared in its protocol, and are not listed.
    pub value_spans: Vec<Span>,
    pub kind: DeclarationKind,
}

/// What kind of thing a declaration declares, with the parts that are particular to that kind.
pub enum DeclarationKind {
    /// A constant or a table. As a module's parameter, it has a domain that its entries have to be in.
    Const(Expr, Option<Domain>),
    Type(Domain),
    Def {
        body: Expr,
        /// Whether the body reads a variable or channel, directly or not. If so, its uses are not constant.
        reads_state: bool,
        /// The domain that the result has to be in, if this is a module's parameter.
        result: Option<Domain>,
    },
    Procedure(Vec<Statement>),
    /// A state variable. A machine or a node is the variable that holds its state.
    Var {
        domain: Domain,
        initial: Expr,
        role: VarRole,
    },
    Channel {
        size: Expr,
        is_unordered: bool,
    },
    /// A `use`: an instance of a module, or an array of them.
    Instance {
        /// Whether its members are reported without its name.
        is_open: bool,
    },
    /// The index at this position of an array of instances, as its arguments name it.
    InstanceIndex(usize),
}

/// What sets a variable apart from a plain one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VarRole {
    Plain,
    Machine,
    Timer,
    /// An assignment outside its domain cuts the branch.
    Bounded,
}

/// A bound variable with its domain. The name is empty for a dimension that has none.
#[derive(Clone)]
pub struct Binder {
    pub name: Arc<str>,
    /// Where the name is declared, or else where the domain is.
    pub span: Span,
    pub domain: Domain,
}

/// A set of values whose bounds have not been evaluated yet.
#[derive(Clone)]
pub struct Domain {
    pub kind: DomainKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone)]
pub enum DomainKind {
    /// Every value of the type.
    Whole,
    /// The domain of a `type`, `enum` or `record` declaration.
    Named(DeclId),
    /// An integer range with constant ends, both included.
    Range(Rc<Expr>, Rc<Expr>),
    Optional(Rc<Domain>),
    Set(Rc<Domain>),
    /// Lists of the domain's values, with their constant greatest length.
    List(Rc<Domain>, Rc<Expr>),
}

/// A binder that runs through values, as in `m in sent where m is Promise`. Its variable is the next free local.
pub struct Iteration {
    pub name: Arc<str>,
    pub ty: Type,
    pub source: Source,
    pub filter: Option<Expr>,
    pub span: Span,
}

/// What an [`Iteration`] runs through.
pub enum Source {
    Domain(Domain),
    /// A range that includes both ends. It may be empty only if they are not constant.
    Range {
        low: Expr,
        high: Expr,
        is_constant: bool,
    },
    /// A set, a list, or the list of a channel's messages.
    Collection(Expr),
}

/// An expression or temporal formula, with its type.
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

/// The forms of a typed expression. Parentheses are gone.
pub enum ExprKind {
    /// A literal. A bool is 0 or 1, and an enum's value is its index.
    Value(i64),
    /// Any value of the domain. It occurs only as a whole initial or assigned value.
    Any,
    /// The entries along one dimension. It occurs only as the initialiser of a table or array.
    Entries(Vec<Expr>),
    None,
    Collection(Collection, Vec<Expr>),
    /// The set or list of the expression's values, for the values of the binder.
    Comprehension(Collection, Box<Iteration>, Box<Expr>),
    /// A record, or the variant with this index of an enum that has fields. The type says which record or enum.
    Construct(usize, Vec<Expr>),
    Field(Box<Expr>, Name),
    /// An item of a list, or an element of a whole array.
    Item(Box<Expr>, Box<Expr>),
    /// Whether a value of an enum that has fields is one of the variants with these indices.
    Is(Box<Expr>, Vec<usize>),
    /// Whether the first operand is in the set or list that the second gives.
    Contains(Box<Expr>, Box<Expr>),
    /// The number of members of a set or items of a list.
    Size(Box<Expr>),
    Tail(Box<Expr>),
    Prefix(Box<Expr>, Box<Expr>),
    /// A bound variable, as a de Bruijn level: it is counted from the first binder of the enclosing declaration, step,
    /// claim or range.
    Local(usize),
    /// The value of a constant, a variable or a definition.
    Use(Place),
    /// The number of messages in a channel.
    Len(Place),
    /// Whether an operation of a node is enabled.
    Enabled(Operation),
    /// Whether one of the step's instances that are named is enabled.
    StepEnabled(Box<StepReference>),
    /// Whether a node is up, or with `None` the whole topology.
    Up(Option<Place>),
    /// Whether a node is faulty, or with `None` any node of the topology.
    Faulty(Option<Place>),
    /// The value in the state before the step, in an invariant with `on`.
    Before(Box<Expr>),
    Not(Box<Expr>),
    Neg(Box<Expr>),
    Abs(Box<Expr>),
    Min(Vec<Expr>),
    Max(Vec<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// Whether the first operand equals one of the others.
    In(Box<Expr>, Vec<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Box<Iteration>, Box<Expr>),
    Temporal(Temporal, Vec<Expr>),
}

/// A declaration applied to an index or argument for each of its binders. Without the last indices, it is a whole
/// array.
pub struct Place {
    /// The instances of modules that are named on the way to the declaration, from the outermost.
    pub instances: Vec<InstanceReference>,
    pub declaration: DeclId,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// A `use` with its indices. On the way to a step, the last ones may be missing.
pub struct InstanceReference {
    pub declaration: DeclId,
    pub indices: Vec<Expr>,
}

/// A statement in the body of a step. `Let`, `For`, `Choose` and `Receive` bind the next free locals.
pub enum Statement {
    /// The target is the use of a variable, or a field or an item of a target.
    Assign(Expr, Expr),
    Let(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Iteration, Vec<Statement>),
    /// Chooses among the binder's values that have the least cost, if there is one.
    Choose(Iteration, Option<Expr>),
    Require(Expr),
    Send(Place, Vec<Expr>),
    /// Takes a message that satisfies the condition, if there is one.
    Receive(Place, Option<Expr>),
    /// Calls a procedure.
    Run(Place),
    Call(Operation),
    /// Lets time pass. Only the built-in step `tick` has it.
    Tick,
}

/// Some instances of a step. The step is identified by name, since it may not have been checked yet.
pub struct StepReference {
    /// The instances of modules that are named on the way to the step.
    pub instances: Vec<InstanceReference>,
    /// The `use` and the machine that the step belongs to.
    pub instance: Option<DeclId>,
    pub owner: Option<DeclId>,
    pub name: String,
    /// The first of the machine's indices and the step's arguments. The others range over their domains.
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// A `fair` group, or one for each instance of its machine and each value of `each`.
pub struct Group {
    pub is_strong: bool,
    pub machine_binders: Vec<Binder>,
    pub each: Option<Iteration>,
    pub steps: Vec<StepReference>,
}

/// A part of a system that may be written in a module. It then counts once for each instance of that `use`.
pub struct Scoped<T> {
    pub instance: Option<DeclId>,
    pub part: T,
}

/// An action or event. A transition's source states are its first guard, and its move is its last statement.
pub struct Step {
    pub name: Name,
    /// The span of the whole declaration.
    pub extent: Span,
    /// The indices of the source states and of the target state, if this is a transition.
    pub arrow: Option<(Vec<usize>, usize)>,
    /// The machine, node or lossy channel that the step belongs to. Its dimensions are the first of `binders`.
    pub owner: Option<DeclId>,
    /// The `use` whose instances each have this step.
    pub instance: Option<DeclId>,
    pub strength: Strength,
    pub is_prompt: bool,
    pub binders: Vec<Binder>,
    pub guards: Vec<Expr>,
    pub body: Vec<Statement>,
}

/// An operation of a node.
pub struct Operation {
    pub node: Place,
    /// An index into the operations of the node's protocol.
    pub operation: usize,
}

/// A topology with its plans. Its nodes include those of the topologies that it extends.
pub struct Topology {
    pub name: Name,
    /// Whether a system calls its operations. Otherwise they are events, and the only steps that claims can name.
    pub is_driven: bool,
    pub nodes: Vec<TopologyNode>,
    pub plans: Vec<Plan>,
}

/// A node or an array of nodes. Its indices are the locals of `host` and `bindings`.
pub struct TopologyNode {
    pub id: DeclId,
    pub protocol: Arc<Protocol>,
    pub host: Option<Place>,
    pub bindings: Vec<Binding>,
}

/// Binds one requirement of a node, by its index in the protocol, where the constant condition `when` holds.
pub struct Binding {
    pub requirement: usize,
    /// The nodes that provide it, each with the index of its capability. It is empty for an open requirement.
    pub targets: Vec<(Place, usize)>,
    pub when: Option<Expr>,
    pub span: Span,
}

/// A management plan with its names resolved. The fields mean the same as in the syntax tree.
pub struct Plan {
    pub name: Name,
    pub expect: Option<Expr>,
    pub is_from_up: bool,
    pub states: Vec<(Place, usize)>,
    pub aim: crate::protocol::completion::Heading,
    pub body: Vec<PlanPart>,
}

/// A part of a plan: one call, or a composition of parts.
pub enum PlanPart {
    Call(Operation),
    Sequence(Vec<PlanPart>),
    Parallel(Vec<PlanPart>),
    For(Box<Iteration>, Vec<PlanPart>),
    /// A part with its label, and the labels of the earlier parts that it also waits for.
    Labelled(Name, Vec<Name>, Box<PlanPart>),
}

/// A unit that is lowered to one model: a `system`, or a `topology` with its claims.
pub struct System {
    pub name: Name,
    pub topology: Option<Topology>,
    /// The system's declarations, including the members of its machines and of its instances of modules.
    pub declarations: Vec<DeclId>,
    pub steps: IdVec<ActionId, Step>,
    pub initially: Vec<Scoped<Expr>>,
    /// The conditions under which a state with no step to take is not a deadlock.
    pub finals: Vec<Scoped<Expr>>,
    /// The conditions of `assume often`. One with a binder stands for a fairness constraint for each of its values.
    pub assumptions: Vec<Scoped<(Option<Iteration>, Expr)>>,
    pub groups: Vec<Scoped<Group>>,
    pub claims: Vec<Claim>,
    /// An expression that the simulator wants to evaluate in this system's states.
    pub question: Option<Expr>,
}

/// A named property to check. `expect` is the constant condition under which it is expected to fail.
pub struct Claim {
    pub name: Name,
    /// The `use` whose instances each have this claim.
    pub instance: Option<DeclId>,
    pub expect: Option<Expr>,
    pub severity: Severity,
    pub kind: ClaimKind,
}

/// The kinds of claim, as in the syntax tree.
pub enum ClaimKind {
    BuiltIn,
    Invariant { on: Vec<ActionId>, condition: Expr },
    Reachable(Expr),
    Recoverable { target: Expr, despite: Vec<ActionId> },
    Settles { target: SettleTarget, despite: Vec<ActionId> },
    Property { formula: Expr, is_ltl: bool },
    Refines { target: Box<System>, mappings: Vec<Mapping> },
}

/// Gives a variable or channel of the system that another refines.
pub struct Mapping {
    pub declaration: DeclId,
    /// The locals of `value`: the indices of the instances and the machine on the way, and then the variable's own. The
    /// last ones are missing where `value` is a whole array.
    pub binders: Vec<Binder>,
    pub value: Expr,
    /// Whether `value` is a list of bare values, each of which is the one field of a message.
    pub lists_fields: bool,
}

/// What it means for a system to come to rest in a `settles` claim, as in the syntax tree.
pub enum SettleTarget {
    In(Expr),
    /// The expressions `values`, and all variables under `places`, eventually stop changing.
    Unchanged {
        values: Vec<Expr>,
        places: Vec<Place>,
    },
    Never(Vec<ActionId>),
}

/// The claim that the protocol `have` can stand in for the protocol `want`.
pub struct Match {
    pub name: Name,
    pub expect: Option<Expr>,
    pub kind: MatchKind,
    pub want: Arc<Protocol>,
    pub have: Arc<Protocol>,
}

impl System {
    /// Returns whether this is a topology by itself, as opposed to a system, which may drive one.
    pub fn is_topology(&self) -> bool {
        self.topology.as_ref().is_some_and(|topology| !topology.is_driven)
    }
}

impl Declaration {
    /// Returns the role of a variable, and `None` for any other declaration.
    pub fn role(&self) -> Option<VarRole> {
        if let DeclarationKind::Var { role, .. } = self.kind { Some(role) } else { None }
    }

    /// Returns whether this is a part of the state: a variable, machine, node or channel.
    pub fn is_storage(&self) -> bool {
        matches!(self.kind, DeclarationKind::Var { .. } | DeclarationKind::Channel { .. })
    }

    /// Returns each variant that has a field of this name, with the field's position in it.
    pub fn field_positions<'d>(&'d self, name: &'d str) -> impl Iterator<Item = (usize, usize)> + 'd {
        let position = move |fields: &Vec<Binder>| fields.iter().position(|field| &*field.name == name);
        self.fields.iter().enumerate().filter_map(move |(variant, fields)| Some((variant, position(fields)?)))
    }
}

impl Place {
    /// Creates a place that names no instance of a module.
    pub fn new(declaration: DeclId, arguments: Vec<Expr>, span: Span) -> Self {
        Place { instances: Vec::new(), declaration, arguments, span }
    }
}

impl Expr {
    /// Returns the variable that this target of an assignment is, or is a part of.
    pub fn root(&self) -> Option<&Place> {
        match &self.kind {
            ExprKind::Use(place) => Some(place),
            ExprKind::Field(whole, _) | ExprKind::Item(whole, _) => whole.root(),
            _ => None,
        }
    }

    /// Returns the binder and the body, if this stands for the binders after a comma in a quantifier. Only such a
    /// quantifier has no keyword before its binder.
    pub fn as_further_binder(&self) -> Option<(&Iteration, &Expr)> {
        let ExprKind::Quantified(_, binder, body) = &self.kind else { return None };
        (self.span.start == binder.span.start).then_some((binder, body))
    }

    /// Returns whether the expression contains a temporal operator. Typing allows one only under the operators that are
    /// searched here.
    pub fn is_temporal(&self) -> bool {
        match &self.kind {
            ExprKind::Temporal(..) => true,
            ExprKind::Not(inner) | ExprKind::Quantified(_, _, inner) => inner.is_temporal(),
            ExprKind::And(parts) | ExprKind::Or(parts) => parts.iter().any(Expr::is_temporal),
            ExprKind::Binary(Operator::Implies | Operator::Iff, left, right) => {
                left.is_temporal() || right.is_temporal()
            }
            _ => false,
        }
    }
}

impl Iteration {
    /// Returns whether there may be no value for it to take.
    pub fn may_be_empty(&self) -> bool {
        self.filter.is_some() || !matches!(self.source, Source::Domain(_) | Source::Range { is_constant: true, .. })
    }
}
