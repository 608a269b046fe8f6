//! Prints built syntax trees as `.orch` source: the topologies and protocols of other formats, the services of a stack,
//! the workloads of manifests, and the closed loop of an orchestrator. What is printed is the tree that is compiled.

use std::sync::Arc;

use super::build::{Converter, escaped};
use super::syntax::ast::{
    Argument, Arrow, Binder, Claim, ClaimKind, Domain, Expr, ExprKind, Item, ItemKind, Link, Member, Name,
    NodeDeclaration, Operator, Path, Plan, PlanPart, Segment, SettleTarget, Statement, Step, Use,
};
use crate::model::Severity;
use crate::protocol::completion::Heading;
use crate::protocol::{Deployment, Protocol};
use crate::source::Span;

/// The words that could be read as keywords where a name is printed.
const KEYWORDS: &str = "and any bounded call else extends fair faulty false for from goal if in initial is keeps module \
    needs node none not nothing offers on open operations optional or parallel plan procedure prompt provides record \
    refines require requires state then true unordered up use when";

const LINE_WIDTH: usize = 110;

/// Returns `text` as a name of the language, in backquotes if it needs them. Backquotes and control characters in it
/// are escaped.
pub fn name(text: &str) -> String {
    let mut characters = text.chars();
    let is_word = characters.next().is_some_and(|first| first == '_' || first.is_ascii_alphabetic())
        && characters.all(|next| next == '_' || next.is_ascii_alphanumeric());
    let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == text) || super::syntax::is_keyword(text);
    if is_word && !is_keyword { text.to_owned() } else { format!("`{}`", escaped(text)) }
}

/// Accumulates the source of a spec. Each protocol is printed once, and different ones of the same name are numbered.
#[derive(Default)]
pub struct Printer {
    /// The source that has been printed so far.
    pub text: String,
    converter: Converter,
}

impl Printer {
    /// Prints the protocol unless that has been done, and returns the name by which the source refers to it.
    pub fn protocol(&mut self, wanted: &Arc<Protocol>) -> String {
        let title = self.converter.protocol(wanted, Span::default());
        self.print_items();
        name(&title)
    }

    /// Prints a deployment as a topology called `title`, after the protocols that it uses.
    pub fn deployment(&mut self, title: &str, deployment: &Deployment) {
        let topology = &deployment.topology;
        self.converter.protocols_of(topology);
        self.print_items();
        // What a spec cannot say is left to comments.
        if let Some(assumption) = &topology.assumption {
            self.text += &format!("// Read {}.\n", assumption.replace(char::is_control, " "));
        }
        if topology.hard_recovery {
            self.text += "// Check it with `--hard-recovery`.\n";
        }
        for plan in topology.plans.iter().filter(|plan| plan.start.is_err()) {
            self.text += &format!("// The plan {} has no known start.\n", name(&plan.name));
        }
        self.converter.deployment(title, topology.span, deployment);
        self.print_items();
    }

    /// Prints the items that were built since the last call.
    fn print_items(&mut self) {
        for built in self.converter.items.drain(..) {
            self.text += &item(&built.0);
            self.text += if matches!(built.0.kind, ItemKind::Protocol { .. }) { "\n\n" } else { "\n" };
        }
    }
}

/// Prints an item that was built, and that has only the parts which this module knows.
pub(crate) fn built(printed: &super::build::Item) -> String {
    item(&printed.0)
}

fn joined<T>(parts: &[T], separator: &str, print: impl Fn(&T) -> String) -> String {
    parts.iter().map(print).collect::<Vec<_>>().join(separator)
}

fn names(names: &[Name]) -> String {
    joined(names, ", ", |listed| name(&listed.text))
}

/// Prints `keyword` and the names, or nothing if there is none.
fn clause(keyword: &str, listed: &[Name]) -> String {
    if listed.is_empty() { String::new() } else { format!(" {keyword} {}", names(listed)) }
}

/// Prints the parts in braces, each on an indented line of its own.
fn block<T>(parts: &[T], print: impl Fn(&T) -> String) -> String {
    format!("{{\n{}}}", joined(parts, "", |part| format!("  {}\n", print(part).replace('\n', "\n  "))))
}

/// Prints one of the items that are built. They have no arrays, and no condition on a link or on an expected failure.
pub(super) fn item(printed: &Item) -> String {
    match &printed.kind {
        ItemKind::Protocol { name: title, members } => {
            format!("protocol {} {}", name(&title.text), block(members, member))
        }
        ItemKind::Topology { name: title, items, .. } => {
            format!("topology {} {}", name(&title.text), block(items, item))
        }
        ItemKind::System { name: title, items } => format!("system {} {}", name(&title.text), block(items, item)),
        ItemKind::Import(import) => format!("import \"{}\"", import.path),
        ItemKind::Type { name: title, domain: Domain::Range(low, high) } => {
            format!("type {} = {}..{}", name(&title.text), expr(low), expr(high))
        }
        ItemKind::Const { name: title, value, .. } => format!("const {} = {}", name(&title.text), expr(value)),
        ItemKind::Node(declared) => node(declared),
        ItemKind::Plan(planned) => plan(planned),
        ItemKind::Claim(stated) => claim(stated),
        ItemKind::Enum { name: title, variants } => {
            format!("enum {} {{ {} }}", name(&title.text), joined(variants, ", ", |variant| name(&variant.name.text)))
        }
        ItemKind::Def { name: title, parameters, body } if parameters.is_empty() => {
            format!("def {} = {}", name(&title.text), expr(body))
        }
        ItemKind::Def { name: title, parameters, body } => {
            format!("def {}({}) =\n  {}", name(&title.text), joined(parameters, ", ", parameter), cases(body))
        }
        ItemKind::Step(Step { name: title, parameters, guard: Some(guard), body, .. }) => {
            let [Statement::Run(call)] = &body[..] else { unreachable!("a built action calls one procedure") };
            let parameters = joined(parameters, ", ", parameter);
            format!("action {}({parameters}) when {} {{ {} }}", name(&title.text), expr(guard), path(call))
        }
        ItemKind::Use(Use { is_open: true, module, arguments, .. }) => {
            format!("use {}(\n  {}\n)", name(&module.text), joined(arguments, ",\n  ", argument))
        }
        ItemKind::Use(Use { name: title, module, arguments, .. }) => {
            format!("use {} = {}(\n{}\n)", name(&title.text), name(&module.text), filled(arguments))
        }
        other => unreachable!("nothing that is printed is built as {other:?}"),
    }
}

/// Prints arguments on as few indented lines as they fit on.
fn filled(arguments: &[Argument]) -> String {
    let mut lines = Vec::<String>::new();
    for printed in arguments.iter().map(argument) {
        match lines.last_mut().filter(|line| line.len() + printed.len() < LINE_WIDTH) {
            Some(line) => *line += &format!(", {printed}"),
            None => lines.push(format!("  {printed}")),
        }
    }
    lines.join(",\n")
}

fn labelled(label: &Option<Name>, sign: &str, value: &Domain) -> String {
    let (Some(label), Domain::Expr(value)) = (label, value) else { unreachable!("each is built with a name") };
    format!("{}{sign} {}", name(&label.text), expr(value))
}

fn parameter(binder: &Binder) -> String {
    labelled(&binder.name, ":", &binder.domain)
}

fn argument(argument: &Argument) -> String {
    labelled(&argument.name, " =", &argument.value)
}

fn arrow(Arrow { sources, target }: &Arrow) -> String {
    format!("{} -> {}", names(sources), name(&target.text))
}

fn member(member: &Member) -> String {
    match member {
        Member::Requires(listed) => format!("requires {}", names(listed)),
        Member::Provides(listed) => format!("provides {}", names(listed)),
        Member::Operations(listed) => format!("operations {}", names(listed)),
        Member::Handler(handler) => format!("on fault {}", arrow(handler)),
        Member::States { names: states, initial, is_goal, needs, offers } => {
            let initial = if *initial { "initial " } else { "" };
            let goal = if *is_goal { "goal " } else { "" };
            format!("{initial}{goal}state {}{}{}", names(states), clause("needs", needs), clause("offers", offers))
        }
        Member::Transition { operation, arrow: ends, needs, keeps } => {
            let keeps = match keeps.as_deref() {
                Some([]) => " keeps nothing".into(),
                kept => clause("keeps", kept.unwrap_or_default()),
            };
            format!("{}: {}{}{keeps}", name(&operation.text), arrow(ends), clause("needs", needs))
        }
    }
}

fn node(node: &NodeDeclaration) -> String {
    let link = |Link { requirements, targets, .. }: &Link| match &targets[..] {
        [] => format!("open {}", names(requirements)),
        _ => format!("{} -> {}", names(requirements), joined(targets, ", ", path)),
    };
    let host = node.host.as_ref().map_or(String::new(), |host| format!(" on {}", name(&host.name.text)));
    let links = if node.links.is_empty() { String::new() } else { format!(" {}", block(&node.links, link)) };
    format!("node {}: {}{host}{links}", name(&node.name.text), name(&node.protocol.text))
}

fn expectation(expect: &Option<Expr>) -> &'static str {
    if expect.is_some() { "expect fail " } else { "" }
}

fn plan(plan: &Plan) -> String {
    let states = plan.states.iter().map(|(node, state)| format!("{} is {}", name(&node.name.text), name(&state.text)));
    let start: Vec<String> = plan.is_from_up.then(|| "up".to_owned()).into_iter().chain(states).collect();
    let from = if start.is_empty() { String::new() } else { format!(" from {}", start.join(", ")) };
    let to = match plan.aim {
        Heading::Up => " to up",
        Heading::Down => " to initial",
        Heading::Elsewhere => "",
    };
    format!("{}plan {}{from}{to} {}", expectation(&plan.expect), name(&plan.name.text), block(&plan.body, plan_part))
}

fn plan_part(part: &PlanPart) -> String {
    match part {
        PlanPart::Call(operation) => path(operation),
        PlanPart::Sequence(parts) if parts.is_empty() => "{}".into(),
        PlanPart::Parallel(parts) => format!("parallel {}", block(parts, plan_part)),
        PlanPart::Labelled(label, after, part) => {
            format!("{}{}: {}", name(&label.text), clause("after", after), plan_part(part))
        }
        other => unreachable!("no plan is converted to {other:?}"),
    }
}

fn claim(claim: &Claim) -> String {
    let title = name(&claim.name.text);
    let stated = match &claim.kind {
        // The name of a built-in claim is a keyword, and so takes no backquotes.
        ClaimKind::BuiltIn => claim.name.text.clone(),
        ClaimKind::Invariant { condition, .. } => format!("invariant {title}: {}", clauses(condition)),
        ClaimKind::Reachable(condition) => format!("reachable {title}: {}", clauses(condition)),
        ClaimKind::Settles { target: SettleTarget::In(condition), .. } => {
            format!("settles {title}: {}", clauses(condition))
        }
        other => unreachable!("no inspection is converted to {other:?}"),
    };
    let warning = if claim.severity == Severity::Warning { "warning " } else { "" };
    format!("{}{warning}{stated}", expectation(&claim.expect))
}

fn path(path: &Path) -> String {
    let segment = |Segment { name: title, indices, arguments, .. }: &Segment| match arguments {
        // What is called has a plain name, which may be that of a built-in function.
        Some(arguments) => format!("{}({})", title.text, joined(arguments, ", ", expr)),
        None if indices.is_empty() => name(&title.text),
        None => format!("{}[{}]", name(&title.text), joined(indices, ", ", expr)),
    };
    Vec::from_iter(path.segments().map(segment)).join(".")
}

/// Prints a conjunction with a line for each clause.
fn clauses(printed: &Expr) -> String {
    if let ExprKind::And(parts) = &printed.kind { joined(parts, "\n  and ", operand) } else { operand(printed) }
}

/// Prints a chain of `if` with a line for each case.
fn cases(printed: &Expr) -> String {
    let ExprKind::If(condition, value, otherwise) = &printed.kind else { return expr(printed) };
    format!("if {} then {}\n  else {}", expr(condition), operand(value), cases(otherwise))
}

/// Prints an operand of `and`, `or` or `not`, in brackets if it binds less tightly than a comparison.
fn operand(printed: &Expr) -> String {
    let text = crate::stack::grow(|| expr(printed));
    if matches!(printed.kind, ExprKind::And(_) | ExprKind::Or(_) | ExprKind::If(..)) {
        format!("({text})")
    } else {
        text
    }
}

fn expr(printed: &Expr) -> String {
    let side = |side: &Expr| match side.kind {
        ExprKind::Path(_) | ExprKind::Int(_) | ExprKind::Bool(_) => expr(side),
        _ => format!("({})", crate::stack::grow(|| expr(side))),
    };
    match &printed.kind {
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Int(value) => value.to_string(),
        ExprKind::Path(named) => path(named),
        ExprKind::List(entries) => format!("[{}]", joined(entries, ", ", expr)),
        ExprKind::Set(members) => format!("{{{}}}", joined(members, ", ", expr)),
        ExprKind::Is(subject, true, states) => format!("{} is {}", expr(subject), names(states)),
        ExprKind::In(member, set) => format!("{} in {}", side(member), expr(set)),
        ExprKind::Binary(Operator::Eq, left, right) => format!("{} == {}", side(left), side(right)),
        ExprKind::Not(inner) => format!("not {}", operand(inner)),
        ExprKind::Or(parts) => joined(parts, " or ", operand),
        ExprKind::And(parts) => joined(parts, " and ", operand),
        ExprKind::If(condition, value, otherwise) => {
            format!("if {} then {} else {}", operand(condition), operand(value), operand(otherwise))
        }
        other => unreachable!("no expression is built as {other:?}"),
    }
}
