//! The syntax tree of a random spec.

use std::rc::Rc;

use super::values::{Constructor, Domain, Value};

/// The name of every instance of a module. A system or a module has at most one `use`.
pub const INSTANCE: &str = "part";
/// The index of an array of instances, which its arguments can use.
pub const INSTANCE_INDEX: &str = "i";
/// The constant parameter of every module, which is 1 or 2.
pub const LIMIT: &str = "LIMIT";
/// The parameter of a step that has one, and the variable of a group's binder.
pub const ARGUMENT: &str = "a";

#[derive(Clone)]
pub struct Name {
    /// The instances through which it is reached, each with its index if it is one of an array.
    pub owners: Vec<Option<Expr>>,
    pub text: String,
}

#[derive(Clone)]
pub enum Expr {
    Literal(Value),
    Name(Name),
    Call(Name, Vec<Expr>),
    Construct(Rc<Constructor>, Vec<Expr>),
    Field(Box<Expr>, String),
    /// An item of a list.
    Item(Box<Expr>, Box<Expr>),
    /// An element of an array whose indices are this domain.
    Element(Box<Expr>, Box<Expr>, Domain),
    /// The operator is `is` or `is not`.
    Is(Box<Expr>, &'static str, Vec<String>),
    /// The domain is that of the collection's items.
    In(Box<Expr>, Box<Expr>, Domain),
    Collection(Brackets, Vec<Expr>),
    Comprehension(Brackets, Box<Binder>, Option<Box<Expr>>),
    /// A built-in function, `not` or `before`.
    Function(&'static str, Vec<Expr>),
    Binary(Box<Expr>, &'static str, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(&'static str, Vec<Binder>, Box<Expr>),
    Enabled(Box<Steps>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Brackets {
    Set,
    List,
}

#[derive(Clone)]
pub struct Binder {
    pub name: String,
    pub source: Source,
    pub filter: Option<Expr>,
}

#[derive(Clone)]
pub enum Source {
    Domain(Domain),
    /// A set, a list or a channel.
    Collection(Expr),
    Range(Expr, Expr),
}

#[derive(Clone)]
pub enum Statement {
    Assign(Expr, Expr),
    AssignAny(Expr),
    Let(String, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Binder, Vec<Statement>),
    Require(Expr),
    /// With the cost to minimize.
    Choose(Binder, Option<Expr>),
    Call(Name, Vec<Expr>),
    Send(Expr, Vec<Expr>),
    Receive(Expr, Vec<String>, Option<Expr>),
}

/// A channel is a variable too: a list of records, or an array of such lists.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: VariableKind,
    pub domain: Domain,
    pub initial: Initial,
}

#[derive(Clone, Copy, PartialEq)]
pub enum VariableKind {
    Plain,
    Bounded,
    /// Its domain is `0..LIMIT`, and so differs between instances.
    Limited,
    Timer,
    Channel {
        is_lossy: bool,
        is_unordered: bool,
    },
}

#[derive(Clone)]
pub enum Initial {
    Any,
    Whole(Value),
    /// One value for all elements of an array.
    Each(Value),
}

/// A definition or a procedure.
#[derive(Clone)]
pub struct Routine<Content> {
    pub name: String,
    pub parameters: Vec<(String, Domain)>,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    Action,
    Strong,
    Prompt,
    Event,
}

#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub kind: StepKind,
    pub parameter: Option<Domain>,
    pub guard: Expr,
    pub body: Vec<Statement>,
}

/// The instances of a step that is declared `depth` modules down, or only those with one argument.
#[derive(Clone)]
pub struct Steps {
    pub depth: usize,
    pub name: String,
    pub argument: Option<Expr>,
}

#[derive(Clone)]
pub struct Group {
    pub is_strong: bool,
    /// There is a group for each value of this domain.
    pub for_each: Option<Domain>,
    pub members: Vec<Steps>,
}

#[derive(Clone)]
pub enum Claim {
    Invariant(Expr),
    After(Steps, Expr),
    Reachable(Expr),
    /// With the events after `despite`.
    Recoverable(Expr, Vec<Steps>),
    Settles(Calm, Vec<Steps>),
    /// `AG EF e`.
    AlwaysPossible(Expr),
    /// `AG all(binder: AF e)`, or the same in LTL.
    Response {
        is_ltl: bool,
        binder: Binder,
        goal: Expr,
    },
    /// The other system, and an expression for each of its variables.
    Refines(Box<Body>, Vec<Expr>),
}

#[derive(Clone)]
pub enum Calm {
    True(Expr),
    Unchanged(Expr),
    Never(Steps),
}

/// What a system or a module holds.
#[derive(Clone, Default)]
pub struct Body {
    pub variables: Vec<Variable>,
    pub definitions: Vec<Routine<Expr>>,
    pub procedures: Vec<Routine<Vec<Statement>>>,
    pub used: Option<Box<Use>>,
    pub steps: Vec<Step>,
    pub groups: Vec<Group>,
    pub resting: Option<Expr>,
    pub assumptions: Vec<(Binder, Expr)>,
    pub claims: Vec<(String, Claim)>,
}

/// A module together with its one `use`.
#[derive(Clone)]
pub struct Use {
    pub module: String,
    pub body: Body,
    /// An array has the indices `0..1`.
    pub is_array: bool,
    pub names_arguments: bool,
    /// The module's parameters, and what each is given.
    pub arguments: Vec<(String, Argument)>,
}

#[derive(Clone)]
pub enum Argument {
    Type(Domain),
    Constant(Expr),
    /// A condition that reads the state.
    Condition(Expr),
    /// A definition, or without a result a procedure, with its first arguments. One argument is left.
    Routine {
        name: String,
        first: Vec<Expr>,
        parameter: Domain,
        result: Option<Domain>,
    },
}

pub struct Spec {
    /// Records, enums and aliases.
    pub types: Vec<Domain>,
    pub constants: Vec<(String, Value)>,
    pub system: Body,
}

impl Expr {
    pub fn int(number: i64) -> Expr {
        Expr::Literal(Value::Int(number))
    }

    pub fn name(text: &str) -> Expr {
        Expr::Name(Name { owners: Vec::new(), text: text.into() })
    }

    pub fn binary(self, operator: &'static str, right: Expr) -> Expr {
        Expr::Binary(self.into(), operator, right.into())
    }

    pub fn length(&self) -> Expr {
        Expr::Function("len", vec![self.clone()])
    }

    pub fn at_most(self, most: Expr) -> Expr {
        Expr::Function("min", vec![self, most])
    }

    pub fn conjunction(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
        conditions.into_iter().reduce(|left, right| left.binary("and", right))
    }
}
