//! The text of a random spec. Every operator gets brackets, so precedence plays no part.

use std::fmt::{self, Display, Formatter};

use super::tree::*;
use super::values::{Constructor, Domain, Items, Members, Value};

fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Nothing if there are no items.
fn enclosed(open: &str, items: impl IntoIterator<Item = impl Display>, close: &str) -> String {
    let text = commas(items);
    if text.is_empty() { text } else { format!("{open}{text}{close}") }
}

fn typed(names: &[(String, Domain)]) -> impl Iterator<Item = String> {
    names.iter().map(|(name, domain)| format!("{name}: {domain}"))
}

fn block(lines: impl IntoIterator<Item = impl Display>) -> String {
    let text: String = lines.into_iter().map(|line| format!("\n{line}")).collect();
    format!("{{{}\n}}", text.replace('\n', "\n  "))
}

impl Brackets {
    fn around(self, text: String) -> String {
        if self == Brackets::Set { format!("{{{text}}}") } else { format!("[{text}]") }
    }
}

impl Display for Domain {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Domain::Bool => write!(f, "bool"),
            Domain::Int => write!(f, "int"),
            Domain::Range(low, high) => write!(f, "{low}..{high}"),
            Domain::Record(constructor) => write!(f, "{}", constructor.name),
            Domain::Enum(name, _) | Domain::Alias(name, _) => write!(f, "{name}"),
            Domain::Optional(present) => write!(f, "optional {present}"),
            Domain::Set(member) => write!(f, "set of {member}"),
            Domain::List(item, size) => write!(f, "list of {item} size {size}"),
            Domain::Array(..) => unreachable!("an array is declared by its variable"),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Value::None => write!(f, "none"),
            Value::Bool(truth) => write!(f, "{truth}"),
            Value::Int(number) => write!(f, "{number}"),
            Value::Constructed(constructor, fields) => write!(f, "{}{}", constructor.name, enclosed("(", fields, ")")),
            Value::Set(Members(members)) => f.write_str(&Brackets::Set.around(commas(members))),
            Value::List(Items(items)) => f.write_str(&Brackets::List.around(commas(items))),
        }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.owners.iter().try_for_each(|index| write!(f, "{INSTANCE}{}.", enclosed("[", index, "]")))?;
        f.write_str(&self.text)
    }
}

impl Display for Steps {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}{}", format!("{INSTANCE}.").repeat(self.depth), self.name, enclosed("(", &self.argument, ")"))
    }
}

impl Display for Binder {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let source = match &self.source {
            Source::Domain(domain) => domain.to_string(),
            Source::Collection(collection) => collection.to_string(),
            Source::Range(low, high) => format!("{low}..{high}"),
        };
        write!(f, "{} in {source}{}", self.name, enclosed(" where ", &self.filter, ""))
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Expr::Literal(value) => write!(f, "{value}"),
            Expr::Name(name) => write!(f, "{name}"),
            Expr::Call(name, arguments) => write!(f, "{name}({})", commas(arguments)),
            Expr::Construct(constructor, fields) => write!(f, "{}{}", constructor.name, enclosed("(", fields, ")")),
            Expr::Field(base, field) => write!(f, "{base}.{field}"),
            Expr::Item(list, index) => write!(f, "{list}[{index}]"),
            Expr::Element(base, index, _) => match &**base {
                Expr::Element(array, row, _) => write!(f, "{array}[{row}, {index}]"),
                _ => write!(f, "{base}[{index}]"),
            },
            Expr::Is(value, operator, variants) => match &variants[..] {
                [variant] => write!(f, "({value} {operator} {variant})"),
                _ => write!(f, "({value} {operator} {{{}}})", commas(variants)),
            },
            Expr::In(item, collection, _) => write!(f, "({item} in {collection})"),
            Expr::Collection(brackets, items) => f.write_str(&brackets.around(commas(items))),
            Expr::Comprehension(brackets, binder, image) => {
                f.write_str(&brackets.around(format!("{binder}{}", enclosed(": ", image, ""))))
            }
            Expr::Function("not", operand) => write!(f, "(not {})", operand[0]),
            Expr::Function(name, arguments) => write!(f, "{name}({})", commas(arguments)),
            Expr::Binary(left, operator, right) => write!(f, "({left} {operator} {right})"),
            Expr::If(condition, then, otherwise) => write!(f, "(if {condition} then {then} else {otherwise})"),
            Expr::Quantified(kind, binders, body) => write!(f, "{kind}({}: {body})", commas(binders)),
            Expr::Enabled(steps) => write!(f, "enabled({steps})"),
        }
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Statement::Assign(place, value) => write!(f, "{place} := {value}"),
            Statement::AssignAny(place) => write!(f, "{place} := any"),
            Statement::Let(name, value) => write!(f, "let {name} = {value}"),
            Statement::If(condition, then, otherwise) if otherwise.is_empty() => {
                write!(f, "if {condition} {}", block(then))
            }
            Statement::If(condition, then, otherwise) => {
                write!(f, "if {condition} {} else {}", block(then), block(otherwise))
            }
            Statement::For(binder, body) => write!(f, "for {binder} {}", block(body)),
            Statement::Require(condition) => write!(f, "require {condition}"),
            Statement::Choose(binder, cost) => write!(f, "choose {binder}{}", enclosed(" minimizing ", cost, "")),
            Statement::Call(name, arguments) => write!(f, "{name}({})", commas(arguments)),
            Statement::Send(channel, fields) => write!(f, "send {channel}({})", commas(fields)),
            Statement::Receive(channel, names, filter) => {
                write!(f, "receive {channel}({}){}", commas(names), enclosed(" where ", filter, ""))
            }
        }
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (indices, element) = self.domain.dimensions();
        let name = format!("{}{}", self.name, enclosed("[", indices, "]"));
        let initial = match &self.initial {
            Initial::Any => "any".into(),
            Initial::Whole(value) | Initial::Each(value) => value.to_string(),
        };
        match self.kind {
            VariableKind::Plain => write!(f, "var {name}: {element} = {initial}"),
            VariableKind::Bounded => write!(f, "bounded var {name}: {element} = {initial}"),
            VariableKind::Limited => write!(f, "var {name}: 0..{LIMIT} = {initial}"),
            VariableKind::Timer => write!(f, "timer {name}: {element} = {initial}"),
            VariableKind::Channel { is_lossy, is_unordered } => {
                let Domain::List(message, size) = element else { unreachable!("a channel is a list") };
                f.write_str(if is_lossy { "lossy " } else { "" })?;
                f.write_str(if is_unordered { "unordered " } else { "" })?;
                write!(f, "channel {name}({}) size {size}", commas(typed(&message.constructors()[0].fields)))
            }
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kind = match self.kind {
            StepKind::Action => "action",
            StepKind::Strong => "strong action",
            StepKind::Prompt => "prompt action",
            StepKind::Event => "event",
        };
        let parameter = enclosed(&format!("({ARGUMENT}: "), &self.parameter, ")");
        write!(f, "{kind} {}{parameter} when {} {}", self.name, self.guard, block(&self.body))
    }
}

impl Display for Group {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(if self.is_strong { "strong " } else { "" })?;
        match &self.for_each {
            Some(domain) => write!(f, "fair({ARGUMENT} in {domain}: {})", commas(&self.members)),
            None => write!(f, "fair {}", commas(&self.members)),
        }
    }
}

fn claim(name: &str, claim: &Claim) -> String {
    let despite = |events| enclosed(" despite ", events, "");
    match claim {
        Claim::Invariant(condition) => format!("invariant {name}: {condition}"),
        Claim::After(steps, condition) => format!("invariant {name} on {steps}: {condition}"),
        Claim::Reachable(goal) => format!("reachable {name}: {goal}"),
        Claim::Recoverable(goal, events) => format!("recoverable {name}: {goal}{}", despite(events)),
        Claim::Settles(Calm::True(goal), events) => format!("settles {name}: {goal}{}", despite(events)),
        Claim::Settles(Calm::Unchanged(value), events) => {
            format!("settles {name}: unchanged({value}){}", despite(events))
        }
        Claim::Settles(Calm::Never(steps), events) => format!("settles {name}: never {steps}{}", despite(events)),
        Claim::AlwaysPossible(goal) => format!("property {name}: AG EF {goal}"),
        Claim::Response { is_ltl: true, binder, goal } => {
            format!("property {name}: always all({binder}: eventually {goal})")
        }
        Claim::Response { binder, goal, .. } => format!("property {name}: AG all({binder}: AF {goal})"),
        Claim::Refines(other, mapping) => {
            let lines = other.variables.iter().zip(mapping).map(|(given, value)| format!("{} = {value}", given.name));
            format!("refines {name}: Other {}", block(lines))
        }
    }
}

impl Use {
    fn declaration(&self) -> String {
        let parameters = self.arguments.iter().map(|(name, argument)| match argument {
            Argument::Type(_) => format!("{name}: type"),
            Argument::Constant(_) => format!("{name}: int"),
            Argument::Condition(_) => format!("def {name}: bool"),
            Argument::Routine { parameter, result: Some(result), .. } => {
                format!("def {name}(x: {parameter}): {result}")
            }
            Argument::Routine { parameter, .. } => format!("procedure {name}(x: {parameter})"),
        });
        format!("module {}({}) {}", self.module, commas(parameters), self.body)
    }
}

impl Display for Use {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let arguments = self.arguments.iter().map(|(parameter, argument)| {
            let given = match argument {
                Argument::Type(domain) => domain.to_string(),
                Argument::Constant(value) | Argument::Condition(value) => value.to_string(),
                Argument::Routine { name, first, .. } => format!("{name}{}", enclosed("(", first, ")")),
            };
            if self.names_arguments { format!("{parameter} = {given}") } else { given }
        });
        let index = if self.is_array { format!("[{INSTANCE_INDEX}: 0..1]") } else { String::new() };
        write!(f, "use {INSTANCE}{index} = {}({})", self.module, commas(arguments))
    }
}

impl<Content> Routine<Content> {
    fn signature(&self) -> String {
        format!("{}({})", self.name, commas(typed(&self.parameters)))
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut lines: Vec<String> = self.variables.iter().map(Variable::to_string).collect();
        lines.extend(self.definitions.iter().map(|own| format!("def {} = {}", own.signature(), own.content)));
        lines
            .extend(self.procedures.iter().map(|own| format!("procedure {} {}", own.signature(), block(&own.content))));
        lines.extend(self.used.iter().map(|used| used.to_string()));
        lines.extend(self.steps.iter().map(Step::to_string));
        lines.extend(self.groups.iter().map(Group::to_string));
        lines.extend(self.resting.iter().map(|condition| format!("final when {condition}")));
        lines.extend(self.assumptions.iter().map(|(binder, condition)| format!("assume often({binder}: {condition})")));
        lines.extend(self.claims.iter().map(|(name, stated)| claim(name, stated)));
        f.write_str(&block(lines))
    }
}

impl Display for Spec {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let variant = |own: &Constructor| format!("{}{}", own.name, enclosed("(", typed(&own.fields), ")"));
        for declared in &self.types {
            match declared {
                Domain::Record(record) => writeln!(f, "record {declared} {{ {} }}", commas(typed(&record.fields))),
                Domain::Enum(name, variants) => {
                    writeln!(f, "enum {name} {{ {} }}", commas(variants.iter().map(|own| variant(own))))
                }
                _ => writeln!(f, "type {declared} = {}", declared.shape()),
            }?;
        }
        self.constants.iter().try_for_each(|(name, value)| writeln!(f, "const {name} = {value}"))?;
        for used in std::iter::successors(self.system.used.as_ref(), |used| used.body.used.as_ref()) {
            writeln!(f, "{}", used.declaration())?;
        }
        writeln!(f, "system Random {}", self.system)?;
        self.system.claims.iter().try_for_each(|(_, claim)| match claim {
            Claim::Refines(other, _) => writeln!(f, "system Other {other}"),
            _ => Ok(()),
        })
    }
}
