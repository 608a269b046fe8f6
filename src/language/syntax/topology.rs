//! Parses topologies, with their nodes and plans.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::{Expr, ItemKind, Link, Name, NodeDeclaration, Path, Plan, PlanPart, Segment};
use super::domains::{binder, dimensions};
use super::expr::expression;
use super::items::{body, starts_top_item};
use super::paths::{indexed, path};
use super::tokens::{ItemList, Parsed, Tokens, clause, list, name, token};
use crate::protocol::completion::Heading;
use crate::source::{Code, Diagnostic};

/// Returns whether a topology, node or plan starts here. These keywords are also common names, so the next two tokens
/// have to fit as well.
pub fn starts_item(input: Tokens) -> bool {
    let follows: &[&str] = match input.word(0) {
        "topology" => &["{", "extends"],
        "node" => &[":", "["],
        "plan" => &["{", "from", "to"],
        _ => &[],
    };
    input.is_name(1) && follows.contains(&input.word(2))
}

/// Parses a topology, after its keyword.
pub fn topology(input: Tokens) -> Parsed<ItemKind> {
    (name, clause("extends", name), body)
        .map(|(name, base, items)| ItemKind::Topology { name, base, items })
        .parse(input)
}

/// Parses a node and its bindings, after its keyword.
pub fn node(input: Tokens) -> Parsed<ItemKind> {
    let (rest, (name, dimensions, _, protocol, host)) =
        (name, dimensions, token(":"), name, clause("on", indexed)).parse(input)?;
    let links = ItemList { item: link, starts_item: |input| input.is_name(0), is_outside: starts_top_item };
    let (rest, links) = if rest.word(0) == "{" { links.block(rest)? } else { (rest, Vec::new()) };
    Ok((rest, ItemKind::Node(Box::new(NodeDeclaration { name, dimensions, protocol, host, links }))))
}

/// Parses `Requirement -> node.Capability` or `open Requirement`, with an optional `when`.
fn link(input: Tokens) -> Parsed<Link> {
    let when = || clause("when", expression);
    if input.word(0) == "open" && input.word(1) != "->" {
        let open = |(requirements, when)| Link { requirements, targets: Vec::new(), when };
        return (list(name), when()).map(open).parse(input.skip(1));
    }
    (name, token("->"), list(member), when())
        .map(|(requirement, _, targets, when)| Link { requirements: vec![requirement], targets, when })
        .parse(input)
}

/// Parses `node.name`, which refers to an operation or a capability.
pub fn member(input: Tokens) -> Parsed<Path> {
    let (rest, path) = cut(path).parse(input)?;
    if !matches!(&path.owners[..], [node] if node.arguments.is_none() && node.subscripts.is_empty())
        || !path.last.is_bare()
    {
        return input.refuse(Diagnostic::at(
            Code::Syntax,
            path.span,
            "expected a node, a dot and a name, as in `db.Start`",
        ));
    }
    Ok((rest, path))
}

/// Parses a plan, after its keyword. `expect` is the condition of the `expect fail` before it.
pub fn plan<'a>(expect: Option<Expr>, input: Tokens<'a>) -> Parsed<'a, ItemKind> {
    let (rest, (name, from, aim, body)) =
        (name, clause("from", list(start)), clause("to", aim), plan_parts).parse(input)?;
    let from = from.unwrap_or_default();
    let is_from_up = from.iter().any(Option::is_none);
    let states = from.into_iter().flatten().collect();
    let aim = aim.unwrap_or(Heading::Elsewhere);
    Ok((rest, ItemKind::Plan(Plan { name, expect, is_from_up, states, aim, body })))
}

/// Parses the goal of a plan, which is `up` or `initial`.
fn aim(input: Tokens) -> Parsed<Heading> {
    token("up").map(|_| Heading::Up).or(token("initial").map(|_| Heading::Down)).parse(input)
}

/// Parses one entry after `from`: `node is State`, or `up`, which gives `None`.
fn start(input: Tokens) -> Parsed<Option<(Segment, Name)>> {
    if input.word(0) == "up" && matches!(input.word(1), "," | "{" | "to") {
        return Ok((input.skip(1), None));
    }
    (indexed, token("is"), name).map(|(node, _, state)| Some((node, state))).parse(input)
}

fn plan_parts(input: Tokens) -> Parsed<Vec<PlanPart>> {
    ItemList { item: plan_part, starts_item: |input| input.is_name(0), is_outside: starts_top_item }.block(input)
}

/// Parses one part of a plan.
fn plan_part(input: Tokens) -> Parsed<PlanPart> {
    match input.word(0) {
        "{" => plan_parts.map(PlanPart::Sequence).parse(input),
        "parallel" if input.word(1) == "{" => plan_parts.map(PlanPart::Parallel).parse(input.skip(1)),
        "for" if input.is_name(1) => {
            (binder, plan_parts).map(|(binder, body)| PlanPart::For(binder, body)).parse(input.skip(1))
        }
        _ if input.is_name(0) && matches!(input.word(1), ":" | "after") => {
            let labelled = |(label, after, _, part): (_, Option<_>, _, _)| {
                PlanPart::Labelled(label, after.unwrap_or_default(), Box::new(part))
            };
            input.nested(|input| {
                (name, opt(preceded(token("after"), list(name))), token(":"), plan_part).map(labelled).parse(input)
            })
        }
        _ => member.map(PlanPart::Call).parse(input),
    }
}
