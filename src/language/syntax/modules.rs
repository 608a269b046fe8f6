//! Parses modules and their uses.

use nom::Parser;
use nom::combinator::{cond, cut, opt};
use nom::sequence::preceded;

use super::ast::{Argument, Domain, ItemKind, Module, Parameter, ParameterKind, Use};
use super::domains::{dimensions, domain, domain_or, parameters};
use super::expr::expression;
use super::items::{body, equals};
use super::tokens::{Parsed, Tokens, enclosed, name, token};

/// Parses a module, after its keyword.
pub fn module(input: Tokens) -> Parsed<ItemKind> {
    (name, opt(enclosed("(", parameter)), body)
        .map(|(name, parameters, items)| {
            ItemKind::Module(Module { name, parameters: parameters.unwrap_or_default(), items })
        })
        .parse(input)
}

fn parameter(input: Tokens) -> Parsed<Parameter> {
    let after = input.skip(1);
    let (rest, (name, kind)) = match input.word(0) {
        "def" if input.is_name(1) => (name, parameters, token(":"), domain)
            .map(|(name, parameters, _, domain)| (name, ParameterKind::Def { parameters, domain }))
            .parse(after),
        "procedure" if input.is_name(1) => {
            (name, parameters.map(|parameters| ParameterKind::Procedure { parameters })).parse(after)
        }
        _ if input.word(1) == ":" && input.word(2) == "type" => {
            (name, (token(":"), token("type")).map(|_| ParameterKind::Type)).parse(input)
        }
        _ => (name, dimensions, token(":"), domain)
            .map(|(name, dimensions, _, domain)| (name, ParameterKind::Const { dimensions, domain }))
            .parse(input),
    }?;
    let (rest, default) = opt(preceded(token("="), cut(value))).parse(rest)?;
    Ok((rest, Parameter { name, kind, default }))
}

fn value(input: Tokens) -> Parsed<Domain> {
    domain_or(input, expression)
}

/// Parses a `use`, after its keyword.
pub fn instance(input: Tokens) -> Parsed<ItemKind> {
    fn named_or_not(input: Tokens) -> Parsed<Argument> {
        let label = opt((name, token("=")).map(|(name, _)| name));
        (label, value).map(|(name, value)| Argument { name, value }).parse(input)
    }
    let is_open = !matches!(input.word(1), "=" | "[");
    let (rest, label) = cond(!is_open, (name, dimensions, equals)).parse(input)?;
    let (rest, (module, arguments)) = (name, opt(enclosed("(", named_or_not))).parse(rest)?;
    let (name, dimensions) = label.map_or((module.clone(), Vec::new()), |(name, dimensions, _)| (name, dimensions));
    Ok((
        rest,
        ItemKind::Use(Use {
            name,
            is_open,
            is_sealed: false,
            dimensions,
            module,
            arguments: arguments.unwrap_or_default(),
        }),
    ))
}
