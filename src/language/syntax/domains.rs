//! Parses domains, and what binds a name to one: binders, parameters and the dimensions of arrays.

use nom::Parser;
use nom::combinator::{cut, opt};

use super::ast::{Binder, Domain, Expr};
use super::expr::{expression, starts_operand, sum};
use super::lexer::Kind;
use super::tokens::{Parsed, Tokens, clause, enclosed, name, token, token_or_lookalike};

/// Parses a domain. It may be any expression, and typing finds out whether that names a type.
pub fn domain(input: Tokens) -> Parsed<Domain> {
    domain_or(input, sum)
}

/// Parses a domain, or else a value by the parser `value`.
pub fn domain_or<'a>(input: Tokens<'a>, value: fn(Tokens<'a>) -> Parsed<'a, Expr>) -> Parsed<'a, Domain> {
    const WANTED: &str = "a domain: `bool`, a range such as `0..3`, or the name of a type or enum";
    let inner = |input: Tokens<'a>| input.nested(|input| cut(domain).map(Box::new).parse(input));
    let is_domain_next = input.word(1) == "-"
        || (input.is_name(1) && input.word(2) == ":")
        || (starts_operand(input.skip(1)) && !matches!(input.word(1), "where" | "minimizing"));
    match (input.word(0), input.word(1)) {
        ("optional", _) if is_domain_next => {
            inner(input.skip(1)).map(|(rest, present)| (rest, Domain::Optional(present, input.span_to(rest))))
        }
        ("set", "of") => inner(input.skip(2)).map(|(rest, member)| (rest, Domain::Set(member, input.span_to(rest)))),
        ("list", "of") => {
            let (rest, (item, _, size)) = cut((inner, token("size"), sum)).parse(input.skip(2))?;
            Ok((rest, Domain::List(item, size.into(), input.span_to(rest))))
        }
        _ => match value(input) {
            Err(nom::Err::Error(_)) => input.expected(WANTED),
            Ok((rest, first)) if rest.word(0) == ".." => {
                let (rest, last) = cut(sum).parse(rest.skip(1))?;
                Ok((rest, Domain::Range(first.into(), last.into())))
            }
            parsed => parsed.map(|(rest, first)| (rest, Domain::Expr(first.into()))),
        },
    }
}

/// Returns whether one of the words comes before the bracket that is open here closes, outside any other brackets.
fn comes_before_close(mut input: Tokens, words: &[&str]) -> bool {
    let mut depth = 0usize;
    while input.peek(0).kind != Kind::End {
        match input.word(0) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth == 0 => break,
            ")" | "]" | "}" => depth -= 1,
            word if depth == 0 && words.contains(&word) => return true,
            _ => {}
        }
        input = input.skip(1);
    }
    false
}

/// Returns whether a binder such as `p in Pod` starts here, just inside a bracket, as opposed to a test such as
/// `p in {0, 1}`.
pub fn starts_binder(input: Tokens) -> bool {
    input.is_name(0) && input.word(1) == "in" && (input.word(2) != "{" || comes_before_close(input, &[":", "where"]))
}

/// Returns whether `(p in Pod: …)` starts here, as opposed to a test in brackets such as `(p in busy)`.
pub fn starts_each(input: Tokens) -> bool {
    input.word(0) == "(" && starts_binder(input.skip(1)) && comes_before_close(input.skip(1), &[":"])
}

/// Parses `name in domain`, with an optional `where`.
pub fn binder(input: Tokens) -> Parsed<Binder> {
    let keyword = token_or_lookalike("in", ":", "a name ranges over its domain with `in` here");
    (name, keyword, domain, clause("where", expression))
        .map(|(name, _, domain, filter)| Binder { name: Some(name), domain, filter: filter.map(Box::new) })
        .parse(input)
}

/// Parses `name: domain`.
pub fn parameter(input: Tokens) -> Parsed<Binder> {
    let colon = token_or_lookalike(":", "in", "a parameter's domain follows a colon");
    (name, colon, domain).map(|(name, _, domain)| Binder { name: Some(name), domain, filter: None }).parse(input)
}

/// Parses parameters or fields in round brackets, if there are any.
pub fn parameters(input: Tokens) -> Parsed<Vec<Binder>> {
    opt(enclosed("(", parameter)).map(Option::unwrap_or_default).parse(input)
}

/// Parses the dimensions of an array, if there are any.
pub fn dimensions(input: Tokens) -> Parsed<Vec<Binder>> {
    fn dimension(input: Tokens) -> Parsed<Binder> {
        match input.word(1) {
            ":" | "in" => parameter(input),
            _ => domain.map(|domain| Binder { name: None, domain, filter: None }).parse(input),
        }
    }
    opt(enclosed("[", dimension)).map(Option::unwrap_or_default).parse(input)
}
