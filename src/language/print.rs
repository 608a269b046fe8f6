//! Prints topologies and their protocols as `.orch` source, so that those of other formats can be converted. What is
//! printed is the syntax tree that an import of the same file compiles.

use std::sync::Arc;

use super::build::{Converter, escaped};
use super::syntax::ast::{
    Arrow, Claim, ClaimKind, Expr, ExprKind, Item, ItemKind, Link, Member, Name, NodeDeclaration, Path, Plan, PlanPart,
};
use crate::protocol::completion::Heading;
use crate::protocol::{Deployment, Protocol};
use crate::source::Span;

/// The words that could be read as keywords where a name is printed.
const KEYWORDS: &str = "and any bounded call else extends fair faulty false for from goal if in initial is keeps module \
    needs node none not nothing offers on open operations optional or parallel plan procedure prompt provides record \
    refines require requires state then true unordered up use when";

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

/// Prints one of the items that a [`Converter`] builds. They have no arrays, and no condition on a link or on an
/// expected failure.
fn item(printed: &Item) -> String {
    match &printed.kind {
        ItemKind::Protocol { name: title, members } => {
            format!("protocol {} {}", name(&title.text), block(members, member))
        }
        ItemKind::Topology { name: title, items, .. } => {
            format!("topology {} {}", name(&title.text), block(items, item))
        }
        ItemKind::Const { name: title, value, .. } => format!("const {} = {}", name(&title.text), expr(value)),
        ItemKind::Node(declared) => node(declared),
        ItemKind::Plan(planned) => plan(planned),
        ItemKind::Claim(stated) => claim(stated),
        other => unreachable!("no topology is converted to {other:?}"),
    }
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
        ClaimKind::Invariant { condition, .. } => format!("invariant {title}: {}", expr(condition)),
        ClaimKind::Reachable(condition) => format!("reachable {title}: {}", expr(condition)),
        other => unreachable!("no inspection is converted to {other:?}"),
    };
    format!("{}{stated}", expectation(&claim.expect))
}

fn path(path: &Path) -> String {
    let owners: String = path.owners.iter().map(|owner| name(&owner.name.text) + ".").collect();
    match &path.last.arguments {
        // Only built-in functions are called.
        Some(arguments) => format!("{owners}{}({})", path.last.name.text, joined(arguments, ", ", expr)),
        None => owners + &name(&path.last.name.text),
    }
}

/// Prints a condition in conjunctive normal form, with a line for each clause.
fn expr(printed: &Expr) -> String {
    match &printed.kind {
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Path(named) => path(named),
        ExprKind::Is(subject, true, states) => format!("{} is {}", expr(subject), names(states)),
        ExprKind::Not(operand) => format!("not {}", expr(operand)),
        ExprKind::Or(parts) => format!("({})", joined(parts, " or ", expr)),
        ExprKind::And(parts) => joined(parts, "\n  and ", expr),
        other => unreachable!("no condition is converted to {other:?}"),
    }
}
