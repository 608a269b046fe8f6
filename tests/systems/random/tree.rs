//! A random system, and its text. Locals are named by their depth, so none hides another.

use std::fmt::{self, Display, Formatter};

pub type Range = (i64, i64);

#[derive(Clone)]
pub enum Expr {
    Int(i64),
    Bool(bool),
    Local(usize),
    /// A variable, or an element of an array over `0..1`.
    Var(usize, Option<Box<Expr>>),
    /// A machine of `M[0..1]`, in one of these states.
    Is(Box<Expr>, Vec<i64>),
    Len,
    Call(usize, Box<Expr>),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(&'static str, usize, Range, Box<Expr>),
    /// A temporal operator, or with `A` or `E` and two operands an until.
    Temporal(&'static str, Vec<Expr>),
}

pub enum Statement {
    /// No value means `any`.
    Assign(usize, Option<Expr>, Option<Expr>),
    Move(Expr, i64),
    Let(usize, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(usize, Range, Vec<Statement>),
    Choose(usize, Range, Option<Expr>, Option<Expr>),
    Send(Expr),
    Receive(usize),
}

pub struct Variable {
    /// None for a bool.
    pub range: Option<Range>,
    pub is_array: bool,
    pub initial: Option<i64>,
}

pub struct Step {
    pub strength: &'static str,
    /// Its one parameter, or its machine's index, is local 0.
    pub has_parameter: bool,
    pub arrow: Option<(Vec<i64>, i64)>,
    pub guard: Expr,
    pub body: Vec<Statement>,
}

pub enum Claim {
    Invariant(Expr),
    After(usize, Expr),
    Reachable(Expr),
    Recoverable(Expr, Vec<usize>),
    Settles(Expr, Vec<usize>),
    Unchanged(Expr, Vec<usize>),
    Never(usize, Vec<usize>),
    Property(Expr),
    Ltl(Expr),
}

pub const MACHINE_STATES: i64 = 3;
pub const CHANNEL_SIZE: usize = 2;
/// Of messages, and of every definition's parameter.
pub const SMALL: Range = (0, 2);

#[derive(Default)]
pub struct System {
    pub variables: Vec<Variable>,
    /// Variables that never change, and make a state several words wide.
    pub padding: usize,
    pub has_machines: bool,
    /// Whether it is lossy, if there is a channel.
    pub channel: Option<bool>,
    /// Integers, of local 0.
    pub defs: Vec<Expr>,
    pub steps: Vec<Step>,
    pub initially: Option<Expr>,
    pub resting: Option<Expr>,
    pub assumptions: Vec<Expr>,
    pub claims: Vec<(String, Claim)>,
}

fn states(states: &[i64]) -> String {
    states.iter().map(|state| format!("S{state}")).collect::<Vec<_>>().join(", ")
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Expr::Int(value) => write!(f, "{value}"),
            Expr::Bool(value) => write!(f, "{value}"),
            Expr::Local(slot) => write!(f, "l{slot}"),
            Expr::Var(var, None) => write!(f, "v{var}"),
            Expr::Var(var, Some(index)) => write!(f, "v{var}[{index}]"),
            Expr::Is(index, among) => write!(f, "(M[{index}] is {{{}}})", states(among)),
            Expr::Len => write!(f, "len(wire)"),
            Expr::Call(def, argument) => write!(f, "d{def}({argument})"),
            Expr::Unary(operator, operand) => write!(f, "({operator}({operand}))"),
            Expr::Binary(operator @ ("min" | "max"), left, right) => write!(f, "{operator}({left}, {right})"),
            Expr::Binary(operator, left, right) => write!(f, "({left} {operator} {right})"),
            Expr::If(condition, then, otherwise) => write!(f, "(if {condition} then {then} else {otherwise})"),
            Expr::Quantified(kind, slot, (low, high), body) => write!(f, "{kind}(l{slot} in {low}..{high}: {body})"),
            Expr::Temporal(operator, operands) => match &operands[..] {
                [left, right] if *operator == "until" => write!(f, "({left} until {right})"),
                [left, right] => write!(f, "{operator}[{left} U {right}]"),
                _ => write!(f, "({operator} {})", operands[0]),
            },
        }
    }
}

fn block(statements: &[Statement]) -> String {
    format!("{{ {} }}", statements.iter().map(Statement::to_string).collect::<Vec<_>>().join("  "))
}

fn optional(keyword: &str, expr: &Option<Expr>) -> String {
    expr.as_ref().map_or(String::new(), |expr| format!(" {keyword} {expr}"))
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Statement::Assign(var, index, value) => {
                let value = value.as_ref().map_or("any".into(), Expr::to_string);
                write!(f, "{} := {value}", Expr::Var(*var, index.clone().map(Box::new)))
            }
            Statement::Move(index, state) => write!(f, "M[{index}] := S{state}"),
            Statement::Let(slot, value) => write!(f, "let l{slot} = {value}"),
            Statement::If(condition, then, otherwise) => {
                write!(f, "if {condition} {} else {}", block(then), block(otherwise))
            }
            Statement::For(slot, (low, high), body) => write!(f, "for l{slot} in {low}..{high} {}", block(body)),
            Statement::Choose(slot, (low, high), condition, cost) => {
                write!(
                    f,
                    "choose l{slot} in {low}..{high}{}{}",
                    optional("where", condition),
                    optional("minimizing", cost)
                )
            }
            Statement::Send(value) => write!(f, "send wire({value})"),
            Statement::Receive(slot) => write!(f, "receive wire(l{slot})"),
        }
    }
}

impl System {
    /// The step after the last is the channel's loss.
    fn step_name(&self, step: usize) -> String {
        match self.steps.get(step) {
            Some(found) => format!("{}s{step}", if found.arrow.is_some() { "M." } else { "" }),
            None => "wire.lose".into(),
        }
    }

    fn despite(&self, events: &[usize]) -> String {
        let names: Vec<String> = events.iter().map(|&event| self.step_name(event)).collect();
        if names.is_empty() { String::new() } else { format!(" despite {}", names.join(", ")) }
    }
}

impl Display for System {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "system Random {{")?;
        for (var, Variable { range, is_array, initial }) in self.variables.iter().enumerate() {
            let domain = range.map_or("bool".into(), |(low, high)| format!("{low}..{high}"));
            let initial = initial.map_or("any".into(), |value| {
                if range.is_some() { value.to_string() } else { (value != 0).to_string() }
            });
            writeln!(f, "  var v{var}{}: {domain} = {initial}", if *is_array { "[0..1]" } else { "" })?;
            if var < self.padding {
                writeln!(f, "  var padding{var}: 0..2000000000 = 1999999999")?;
            }
        }
        if let Some(is_lossy) = self.channel {
            writeln!(f, "  {}channel wire(n: 0..2) size {CHANNEL_SIZE}", if is_lossy { "lossy " } else { "" })?;
        }
        for (def, body) in self.defs.iter().enumerate() {
            writeln!(f, "  def d{def}(l0: 0..2) = {body}")?;
        }
        let mut transitions = String::new();
        for (number, Step { strength, has_parameter, arrow, guard, body }) in self.steps.iter().enumerate() {
            let rest = format!("when {guard} {}", block(body));
            match arrow {
                Some((sources, target)) => {
                    transitions += &format!("    {strength} s{number}: {} -> S{target} {rest}\n", states(sources))
                }
                None => writeln!(f, "  {strength} s{number}{} {rest}", if *has_parameter { "(l0: 0..1)" } else { "" })?,
            }
        }
        if self.has_machines {
            writeln!(f, "  machine M[l0: 0..1] {{\n    initial state S0\n    state S1, S2\n{transitions}  }}")?;
        }
        writeln!(f, " {}{}", optional("initially", &self.initially), optional("final when", &self.resting))?;
        self.assumptions.iter().try_for_each(|condition| writeln!(f, "  assume often {condition}"))?;
        for (name, claim) in &self.claims {
            match claim {
                Claim::Invariant(condition) => writeln!(f, "  invariant {name}: {condition}"),
                Claim::After(step, condition) => {
                    writeln!(f, "  invariant {name} on {}: {condition}", self.step_name(*step))
                }
                Claim::Reachable(target) => writeln!(f, "  reachable {name}: {target}"),
                Claim::Recoverable(target, events) => {
                    writeln!(f, "  recoverable {name}: {target}{}", self.despite(events))
                }
                Claim::Settles(target, events) => writeln!(f, "  settles {name}: {target}{}", self.despite(events)),
                Claim::Unchanged(value, events) => {
                    writeln!(f, "  settles {name}: unchanged({value}){}", self.despite(events))
                }
                Claim::Never(step, events) => {
                    writeln!(f, "  settles {name}: never {}{}", self.step_name(*step), self.despite(events))
                }
                Claim::Property(formula) | Claim::Ltl(formula) => writeln!(f, "  property {name}: {formula}"),
            }?;
        }
        writeln!(f, "}}")
    }
}
