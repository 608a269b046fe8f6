//! Parses claims and matches, with their prefixes `expect fail` and `warning`.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::{Claim, ClaimKind, Expr, ExprKind, ItemKind, Mapping, Path, SettleTarget};
use super::domains::dimensions;
use super::expr::{expression, formula, starts_operand};
use super::items::{equals, starts_top_item};
use super::lexer::Kind;
use super::paths::path;
use super::tokens::{ItemList, Mark, Parsed, TemporalPrefixes, Tokens, clause, list, name, token};
use crate::model::Severity;
use crate::protocol::MatchKind;
pub use crate::protocol::topology::BUILT_IN as TOPOLOGY_BUILT_IN;
use crate::source::{Code, Diagnostic};

/// The names of the claims that a system has without stating them.
pub const BUILT_IN: [&str; 4] = ["in_range", "calls_enabled", "assumptions_possible", "no_deadlock"];
const KEYWORDS: [&str; 9] =
    ["invariant", "reachable", "recoverable", "settles", "property", "refines", "exact", "plugin", "flexible"];

/// The kinds of claim that a spec states about a system or a topology. Only these can be warnings.
const STATED: [&str; 6] = ["invariant", "reachable", "recoverable", "settles", "property", "refines"];

/// The words of the temporal operators.
pub const TEMPORAL: [&str; 13] =
    ["A", "E", "U", "AG", "AF", "AX", "EG", "EF", "EX", "always", "eventually", "next", "until"];

/// Returns whether the current word starts a claim or a match.
pub fn starts_claim(input: Tokens) -> bool {
    KEYWORDS.contains(&input.word(0)) || is_built_in(input) || input.word(0) == "match"
}

/// Returns whether `warning` and a stated claim come next. An expression that lacks an operand still takes `warning` as
/// a name.
pub fn starts_warning(input: Tokens) -> bool {
    input.word(0) == "warning" && STATED.contains(&input.word(1))
}

/// Reads the word `warning`, if it is there, and checks that a stated claim follows it.
fn severity(input: Tokens) -> Parsed<Severity> {
    if input.word(0) != "warning" {
        return Ok((input, Severity::Error));
    }
    let after = input.skip(1);
    if starts_warning(input) && !is_built_in(after) {
        return Ok((after, Severity::Warning));
    }
    let error = Diagnostic::at(Code::Syntax, input.span(), "`warning` stands right before a stated claim");
    input.refuse(error.help(match after.word(0) {
        "expect" => "write `expect fail warning`, and then the claim",
        _ => {
            "only `invariant`, `reachable`, `recoverable`, `settles`, `property` and `refines` claims with a name can be warnings"
        }
    }))
}

/// Returns whether the current word names a built-in claim. `recoverable` is also a keyword, and starts a stated claim
/// if a colon follows.
fn is_built_in(input: Tokens) -> bool {
    let is_keyword = input.word(0) == "recoverable" && (input.word(1) == ":" || input.word(2) == ":");
    BUILT_IN.contains(&input.word(0)) || (TOPOLOGY_BUILT_IN.contains(&input.word(0)) && !is_keyword)
}

/// Parses a claim or a match, or a plan that follows `expect fail`.
pub fn claim(input: Tokens) -> Parsed<ItemKind> {
    let expectation = preceded(token("expect"), cut((token("fail"), opt(preceded(token("when"), cut(expression))))))
        .map(|(span, when)| when.unwrap_or(Expr { kind: ExprKind::Bool(true), span }));
    let is_conditional = input.word(0) == "expect" && input.word(2) == "when";
    let (input, expect) = opt(expectation).parse(input)?;
    // The formatter puts a claim on a line of its own after `expect fail when …`.
    if is_conditional {
        input.mark(Mark::Item);
    }
    let (input, severity) = severity(input)?;
    let keyword = input.word(0);
    let after = input.skip(1);
    if keyword == "plan" {
        return super::topology::plan(expect, after);
    }
    let match_kind = match keyword {
        "exact" => Some(MatchKind::Exact),
        "plugin" => Some(MatchKind::Plugin),
        "flexible" => Some(MatchKind::Flexible),
        _ => None,
    };
    if let Some(kind) = match_kind {
        let (rest, (_, name, _, have, _, want)) =
            (token("match"), name, token(":"), name, token("for"), name).parse(after)?;
        return Ok((rest, ItemKind::Match { name, expect, kind, have, want }));
    }
    // What remains is a stated claim, the name of a built-in claim after `expect fail`, or an error.
    let refusal = match keyword {
        _ if KEYWORDS.contains(&keyword) && !(expect.is_some() && is_built_in(input)) => None,
        "match" => Some("a match is `exact`, `plugin` or `flexible`".to_owned()),
        _ if !is_built_in(input) => Some("expected a claim or a match after `expect fail`".to_owned()),
        _ if expect.is_none() => Some(format!("`{keyword}` is always checked; write it only after `expect fail`")),
        _ => {
            return name(input).map(|(rest, name)| {
                (rest, ItemKind::Claim(Claim { name, expect, severity, is_inherited: false, kind: ClaimKind::BuiltIn }))
            });
        }
    };
    if let Some(message) = refusal {
        let error = Diagnostic::at(Code::Syntax, input.span(), message);
        return input.refuse(error.suggest(keyword, KEYWORDS.into_iter().chain(BUILT_IN).chain(TOPOLOGY_BUILT_IN)));
    }
    let (rest, name) = name(after)?;
    let (rest, kind) = body(keyword, rest)?;
    Ok((rest, ItemKind::Claim(Claim { name, expect, severity, is_inherited: false, kind })))
}

/// Parses all the rest as one stated claim, whose name may be left out. A temporal formula alone is a `property`.
pub fn unnamed(input: Tokens) -> Parsed<ClaimKind> {
    let keyword = input.word(0);
    let mut ahead = (0..).take_while(|&offset| input.peek(offset).kind != Kind::End).map(|offset| input.word(offset));
    let (rest, kind) = if STATED.contains(&keyword) {
        let has_name = input.is_name(1) && matches!(input.word(2), ":" | "on");
        body(keyword, input.skip(1 + usize::from(has_name)))?
    } else if ahead.any(|word| TEMPORAL.contains(&word)) {
        formula(TemporalPrefixes::Both).map(ClaimKind::Property).parse(input)?
    } else {
        // As a property, a mere condition would be checked in the initial states only.
        let error = Diagnostic::at(Code::Syntax, input.span(), "this does not say when it has to be true");
        return input.refuse(error.help("put `invariant:`, `reachable:`, `recoverable:` or `settles:` before it"));
    };
    if rest.peek(0).kind == Kind::End { Ok((rest, kind)) } else { rest.expected("an operator") }
}

/// Parses an optional list of steps after `keyword`.
fn steps<'a>(
    keyword: &'static str,
) -> impl Parser<Tokens<'a>, Output = Vec<Path>, Error = super::tokens::Unexpected<'a>> {
    clause(keyword, list(path)).map(Option::unwrap_or_default)
}

/// Parses what follows the name of a claim that starts with `keyword`.
fn body<'a>(keyword: &str, input: Tokens<'a>) -> Parsed<'a, ClaimKind> {
    // CTL is read in any claim, so that typing can say why it does not belong.
    let condition = || preceded(token(":"), formula(TemporalPrefixes::Ctl));
    match keyword {
        "invariant" => {
            (steps("on"), condition()).map(|(on, condition)| ClaimKind::Invariant { on, condition }).parse(input)
        }
        "reachable" => condition().map(ClaimKind::Reachable).parse(input),
        "recoverable" => (condition(), steps("despite"))
            .map(|(target, despite)| ClaimKind::Recoverable { target, despite })
            .parse(input),
        "settles" => (token(":"), settle_target, steps("despite"))
            .map(|(_, target, despite)| ClaimKind::Settles { target, despite })
            .parse(input),
        "refines" => {
            let mappings =
                ItemList { item: mapping, starts_item: |input| input.is_name(0), is_outside: starts_top_item };
            (token(":"), name, |input| mappings.block(input))
                .map(|(_, target, mappings)| ClaimKind::Refines { target, mappings })
                .parse(input)
        }
        _ => preceded(token(":"), formula(TemporalPrefixes::Both)).map(ClaimKind::Property).parse(input),
    }
}

/// Parses one entry in the block of a `refines` claim. A comma after it is allowed.
fn mapping(input: Tokens) -> Parsed<Mapping> {
    let path = nom::multi::separated_list1(token("."), (name, dimensions));
    (path, equals, expression, opt(token(","))).map(|(path, _, value, _)| Mapping { path, value }).parse(input)
}

/// Parses the body of a `settles` claim: `never …`, `unchanged(…)` or a condition.
fn settle_target(input: Tokens) -> Parsed<SettleTarget> {
    if input.word(0) == "never" && input.is_name(1) && starts_operand(input.skip(1)) {
        return list(path).map(SettleTarget::Never).parse(input.skip(1));
    }
    let (after, mut body) = formula(TemporalPrefixes::Ctl)(input)?;
    if let ExprKind::Path(Path { owners, last, .. }) = &mut body.kind
        && owners.is_empty()
        && input.word(0) == "unchanged"
        && last.indices.is_empty()
        && last.subscripts.is_empty()
        && let Some(values) = last.arguments.take_if(|values| !values.is_empty())
    {
        return Ok((after, SettleTarget::Unchanged(values)));
    }
    Ok((after, SettleTarget::In(body)))
}
