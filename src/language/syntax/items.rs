//! Parses the items of a file, system, topology or machine.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::{Arrow, Binder, Import, Item, ItemKind, Step, Strength, Variant};
use super::domains::{binder, dimensions, domain, parameter, parameters, starts_each};
use super::expr::{expression, formula};
use super::lexer::Kind;
use super::paths::path;
use super::tokens::{
    ItemList, Mark, Parsed, TemporalPrefixes, Tokens, bracketed, list, name, token, token_or_lookalike,
};
use super::{claims, habits, modules, protocol, statements, topology};
use crate::source::{Code, Diagnostic, Span};

/// The contextual keywords that usually start an item when a name follows them.
pub const KEYWORDS: [&str; 27] = [
    "import",
    "const",
    "type",
    "enum",
    "def",
    "protocol",
    "system",
    "var",
    "channel",
    "lossy",
    "machine",
    "state",
    "initial",
    "action",
    "event",
    "strong",
    "initially",
    "final",
    "assume",
    "expect",
    "invariant",
    "reachable",
    "recoverable",
    "settles",
    "property",
    "exact",
    "plugin",
];

/// The keywords that start an item and are common names too, so that they never end a formula.
const WEAK_KEYWORDS: [&str; 9] =
    ["record", "procedure", "module", "use", "fair", "prompt", "bounded", "unordered", "refines"];

/// Parses all items of a file. A stray closing brace is reported and skipped.
pub fn file(mut input: Tokens) -> Vec<Item> {
    let mut items = Vec::new();
    loop {
        let (rest, found) = ItemList { item, starts_item: resumes_items, is_outside: |_| false }.items(input);
        items.extend(found);
        if rest.peek(0).kind == Kind::End {
            return items;
        }
        rest.report(Diagnostic::at(Code::Syntax, rest.span(), "this `}` closes nothing"));
        input = rest.skip(1);
    }
}

/// Returns whether the current word is a keyword that starts an item, and is not being used as a name.
pub fn starts_declaration(input: Tokens) -> bool {
    match input.word(0) {
        "import" => input.peek(1).kind == Kind::String,
        "final" => input.word(1) == "when",
        "flexible" => input.word(1) == "match",
        "timer" => input.is_name(1) && matches!(input.word(2), ":" | "["),
        "initially" => {
            input.is_name(1)
                || input.peek(1).kind == Kind::Number
                || matches!(input.word(1), "not" | "if" | "true" | "false")
        }
        // In `AG state despite crash` and `E[event U done]` the first word is a name.
        word => KEYWORDS.contains(&word) && input.is_name(1) && !matches!(input.word(1), "U" | "until" | "despite"),
    }
}

/// Returns whether an item of any kind starts here.
pub fn starts_item(input: Tokens) -> bool {
    starts_declaration(input) || starts_transition(input) || topology::starts_item(input) || starts_top_item(input)
}

/// Returns whether parsing can resume here after an error. [`starts_item`] leaves out `warning` and the like, because
/// it also decides where a formula ends, and in `AG warning invariant …` that word is the formula's operand.
fn resumes_items(input: Tokens) -> bool {
    starts_item(input) || claims::starts_warning(input) || (WEAK_KEYWORDS.contains(&input.word(0)) && input.is_name(1))
}

fn starts_transition(input: Tokens) -> bool {
    let has_parameters = input.word(1) == "(" && input.is_name(2) && input.word(3) == ":";
    input.is_name(0) && (input.word(1) == ":" || has_parameters)
}

/// Returns whether an item starts here that has a block and belongs at the top level of a file.
pub fn starts_top_item(input: Tokens) -> bool {
    matches!(input.word(0), "system" | "protocol" | "topology" | "orchestrator")
        && input.is_name(1)
        && input.word(2) == "{"
}

/// Parses the items of a system, topology or machine, in braces.
pub fn body(input: Tokens) -> Parsed<Vec<Item>> {
    input.mark(Mark::Declarations);
    ItemList { item, starts_item: resumes_items, is_outside: starts_top_item }.block(input)
}

/// Parses the `=` of a declaration.
pub fn equals(input: Tokens) -> Parsed<Span> {
    token_or_lookalike("=", ":=", "a declaration gives its value with `=`")(input)
}

/// Parses one item. A transition has no keyword and may be named like one, so it is tried first.
pub fn item(input: Tokens) -> Parsed<Item> {
    let (rest, kind) = match starts_transition(input).then(|| step(input, Strength::Action, false)) {
        Some(Err(_)) if claims::starts_claim(input) && input.word(1) == ":" => {
            let error = Diagnostic::at(Code::Syntax, input.span(), "a claim needs a name");
            input.refuse(error.help(format!("write `{} some_name: …`", input.word(0))))
        }
        transition => transition.unwrap_or_else(|| declaration(input)),
    }?;
    Ok((rest, Item { kind, span: input.span(), extent: input.span_to(rest) }))
}

fn declaration(input: Tokens) -> Parsed<ItemKind> {
    let after = input.skip(1);
    match input.word(0) {
        "import" if after.peek(0).kind == Kind::String => {
            let import = |alias: Option<super::ast::Name>| {
                let path = after.peek(0).text.to_owned();
                let alias = alias.map(|alias| alias.text);
                ItemKind::Import(Import { path, alias, span: after.span() })
            };
            super::tokens::clause("as", name).map(import).parse(after.skip(1))
        }
        "import" => after.expected("a path in double quotes"),
        "const" => (name, dimensions, equals, expression)
            .map(|(name, dimensions, _, value)| ItemKind::Const { name, dimensions, value })
            .parse(after),
        "type" => (name, equals, domain).map(|(name, _, domain)| ItemKind::Type { name, domain }).parse(after),
        "enum" => {
            after.skip(1).mark(Mark::Values);
            (name, bracketed("{", variant)).map(|(name, variants)| ItemKind::Enum { name, variants }).parse(after)
        }
        "record" => {
            after.skip(1).mark(Mark::Values);
            (name, bracketed("{", parameter)).map(|(name, fields)| ItemKind::Record { name, fields }).parse(after)
        }
        "procedure" => (name, parameters, statements::block)
            .map(|(name, parameters, body)| ItemKind::Procedure { name, parameters, body })
            .parse(after),
        "module" => modules::module(after),
        "use" => modules::instance(after),
        "def" => (name, parameters, equals, formula(TemporalPrefixes::Ctl))
            .map(|(name, parameters, _, body)| ItemKind::Def { name, parameters, body })
            .parse(after),
        "protocol" => {
            (name, protocol::members).map(|(name, members)| ItemKind::Protocol { name, members }).parse(after)
        }
        "system" => (name, body).map(|(name, items)| ItemKind::System { name, items }).parse(after),
        "topology" => topology::topology(after),
        "orchestrator" => super::orchestrator::block(input),
        "drives" => name.map(ItemKind::Drives).parse(after),
        "node" => topology::node(after),
        "plan" => topology::plan(None, after),
        "var" | "timer" => variable(input, false),
        "bounded" => token("var")(after).and_then(|_| variable(after, true)),
        "channel" | "lossy" | "unordered" => channel(input),
        "machine" => (name, dimensions, body)
            .map(|(name, dimensions, items)| ItemKind::Machine { name, dimensions, items })
            .parse(after),
        "state" | "initial" => states.map(|(initial, names)| ItemKind::States { names, initial }).parse(input),
        "fair" => group(after, false),
        "strong" if input.word(1) == "fair" && (input.is_name(2) || starts_each(input.skip(2))) => {
            group(input.skip(2), true)
        }
        "action" => step(after, Strength::Action, false),
        "event" => step(after, Strength::Event, false),
        "strong" | "prompt" => qualified_action(input),
        "initially" => expression.map(ItemKind::Initially).parse(after),
        "final" => preceded(token("when"), expression).map(ItemKind::Final).parse(after),
        "assume" => preceded(token("often"), assumption).parse(after),
        word if matches!(word, "expect" | "warning") || claims::starts_claim(input) => claims::claim(input),
        word => {
            if let Some(error) = habits::item(input) {
                return input.refuse(error);
            }
            let message = format!("expected a declaration or a claim, found `{}`", input.source(input.span()));
            let keywords = KEYWORDS.into_iter().chain(WEAK_KEYWORDS).chain([
                "flexible",
                "orchestrator",
                "topology",
                "drives",
                "node",
                "plan",
                "timer",
                "warning",
            ]);
            input.refuse(Diagnostic::at(Code::Syntax, input.span(), message).suggest(word, keywords))
        }
    }
}

fn variant(input: Tokens) -> Parsed<Variant> {
    (name, parameters).map(|(name, fields)| Variant { name, fields }).parse(input)
}

/// Parses a variable or a timer, from its keyword on.
fn variable(input: Tokens, is_bounded: bool) -> Parsed<ItemKind> {
    let is_timer = input.word(0) == "timer";
    (name, dimensions, token(":"), domain, equals, expression)
        .map(|(name, dimensions, _, domain, _, initial)| ItemKind::Var {
            name,
            dimensions,
            domain,
            initial,
            is_timer,
            is_bounded,
        })
        .parse(input.skip(1))
}

/// Parses a channel, with `lossy` and `unordered` in either order before it.
fn channel(input: Tokens) -> Parsed<ItemKind> {
    let qualifiers = [input.word(0), input.word(1)];
    let qualifiers =
        &qualifiers[..qualifiers.iter().take_while(|word| matches!(**word, "lossy" | "unordered")).count()];
    let lossy = qualifiers.contains(&"lossy");
    let is_unordered = qualifiers.contains(&"unordered");
    (token("channel"), name, dimensions, parameters, token("size"), expression)
        .map(|(_, name, dimensions, fields, _, size)| ItemKind::Channel {
            name,
            dimensions,
            fields,
            size,
            lossy,
            is_unordered,
        })
        .parse(input.skip(qualifiers.len()))
}

/// Parses an action or a transition that starts with `strong`, `prompt` or both.
fn qualified_action(input: Tokens) -> Parsed<ItemKind> {
    let has_both = matches!(input.word(1), "strong" | "prompt") && input.word(1) != input.word(0) && input.is_name(2);
    let is_prompt = has_both || input.word(0) == "prompt";
    let strength = if has_both || input.word(0) == "strong" { Strength::Strong } else { Strength::Action };
    let rest = input.skip(1 + usize::from(has_both));
    match rest.word(0) {
        "event" if rest.is_name(1) => {
            let qualifier = input.word(0);
            let message = format!("an event is never forced, so it cannot be {qualifier}");
            let help = format!("write `{qualifier} action`, or state what you rely on with `assume often`");
            input.refuse(Diagnostic::at(Code::Misplaced, input.span(), message).help(help))
        }
        "action" if rest.is_name(1) => step(rest.skip(1), strength, is_prompt),
        _ => step(rest, strength, is_prompt),
    }
}

/// Parses `(p in Pod: …)`, with `inside` for what follows the colon.
fn for_each<'a, T>(input: Tokens<'a>, inside: impl Fn(Tokens<'a>) -> Parsed<'a, T>) -> Parsed<'a, (Binder, T)> {
    input.mark(Mark::Tight);
    (token("("), binder, token(":"), inside, token(")")).map(|(_, each, _, inner, _)| (each, inner)).parse(input)
}

/// Parses what follows `fair`.
fn group(input: Tokens, is_strong: bool) -> Parsed<ItemKind> {
    if input.word(0) == "(" {
        let (rest, (each, steps)) = for_each(input, list(path))?;
        return Ok((rest, ItemKind::Fair { is_strong, each: Some(each), steps }));
    }
    list(path).map(|steps| ItemKind::Fair { is_strong, each: None, steps }).parse(input)
}

/// Parses what follows `assume often`.
fn assumption(input: Tokens) -> Parsed<ItemKind> {
    if starts_each(input) {
        let (rest, (each, condition)) = for_each(input, expression)?;
        return Ok((rest, ItemKind::Assume { each: Some(each), condition }));
    }
    formula(TemporalPrefixes::Ctl).map(|condition| ItemKind::Assume { each: None, condition }).parse(input)
}

/// Parses `state A, B` or `initial state A`. The flag is true for the latter.
pub fn states(input: Tokens) -> Parsed<(bool, Vec<super::ast::Name>)> {
    (opt(token("initial")), token("state"), list(name))
        .map(|(initial, _, names)| (initial.is_some(), names))
        .parse(input)
}

/// Parses `: A, B -> C`.
pub fn arrow(input: Tokens) -> Parsed<Arrow> {
    let parsed = preceded(token(":"), bare_arrow).parse(input)?;
    input.skip(1).mark(Mark::Aligned);
    Ok(parsed)
}

/// Parses `A, B -> C`.
pub fn bare_arrow(input: Tokens) -> Parsed<Arrow> {
    cut((list(name), token("->"), name)).map(|(sources, _, target)| Arrow { sources, target }).parse(input)
}

/// Parses an action, event or transition from its name on. Only a transition may omit its body.
fn step(input: Tokens, strength: Strength, is_prompt: bool) -> Parsed<ItemKind> {
    let guard = opt(preceded(token_or_lookalike("when", "if", "a guard starts with `when`"), cut(expression)));
    let (rest, (name, parameters, arrow, guard)) = (name, parameters, opt(arrow), guard).parse(input)?;
    let (rest, body) =
        if arrow.is_some() && rest.word(0) != "{" { (rest, Vec::new()) } else { statements::block(rest)? };
    Ok((rest, ItemKind::Step(Step { name, strength, is_prompt, parameters, arrow, guard, body })))
}
