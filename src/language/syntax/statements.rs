//! Parses the statements in the bodies of actions, events and procedures.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::Statement;
use super::domains::binder;
use super::expr::expression;
use super::habits;
use super::items::starts_declaration;
use super::paths::{channel, path};
use super::tokens::{ItemList, Parsed, Tokens, clause, enclosed, name, token, token_or_lookalike};
use crate::source::{Code, Diagnostic};

/// Parses statements in braces.
pub fn block(input: Tokens) -> Parsed<Vec<Statement>> {
    ItemList { item: statement, starts_item: starts_statement, is_outside: starts_declaration }.block(input)
}

fn starts_statement(input: Tokens) -> bool {
    input.is_name(0) || input.word(0) == "if"
}

fn statement(input: Tokens) -> Parsed<Statement> {
    let after = input.skip(1);
    match input.word(0) {
        "if" => conditional(input),
        "let" if input.is_name(1) => (name, token_or_lookalike("=", ":=", "`let` names a value with `=`"), expression)
            .map(|(name, _, value)| Statement::Let(name, value))
            .parse(after),
        "for" if input.is_name(1) => (binder, block).map(|(binder, body)| Statement::For(binder, body)).parse(after),
        "choose" if input.is_name(1) => (binder, clause("minimizing", expression))
            .map(|(binder, cost)| Statement::Choose { binder, cost })
            .parse(after),
        "require" if !matches!(input.word(1), ":=" | "=" | "[" | ".") => {
            expression.map(Statement::Require).parse(after)
        }
        "send" if input.is_name(1) => {
            (channel, enclosed("(", expression)).map(|(channel, values)| Statement::Send(channel, values)).parse(after)
        }
        "receive" if input.is_name(1) => (channel, enclosed("(", name), clause("where", expression))
            .map(|(channel, names, filter)| Statement::Receive(channel, names, filter))
            .parse(after),
        "call" if input.is_name(1) => super::topology::member.map(Statement::Call).parse(after),
        _ if input.is_name(0) => {
            habits::statement(input).map_or_else(|| assignment_or_call(input), |error| input.refuse(error))
        }
        _ => input.refuse(Diagnostic::at(
            Code::Syntax,
            input.span(),
            format!("expected a statement, found `{}`", input.source(input.span())),
        )),
    }
}

/// Parses an `if` statement. An `else if` becomes an `else` block that holds one `if`.
fn conditional(input: Tokens) -> Parsed<Statement> {
    let chained = |input| Tokens::nested(input, conditional).map(|(rest, inner)| (rest, vec![inner]));
    let otherwise = opt(preceded(token("else"), cut(nom::branch::alt((chained, block)))));
    preceded(token("if"), cut((expression, block, otherwise)))
        .map(|(condition, then, otherwise)| Statement::If(condition, then, otherwise.unwrap_or_default()))
        .parse(input)
}

fn assignment_or_call(input: Tokens) -> Parsed<Statement> {
    let (rest, target) = path(input)?;
    if target.last.arguments.is_some() && !matches!(rest.word(0), ":=" | "=") {
        // `while (c) { … }` starts like a call.
        return match habits::statement_advice(input.word(0)).filter(|_| rest.word(0) == "{") {
            Some(advice) => input.refuse(habits::foreign_statement(input.word(0), input.span(), advice)),
            None => Ok((rest, Statement::Run(target))),
        };
    }
    if let Some(sign @ ("+" | "-")) = rest.word(0).strip_suffix('=') {
        let error = Diagnostic::at(Code::Spelling, rest.span(), format!("there is no `{sign}=`"));
        return rest.refuse(error.fix("write the sum out", format!(":= {} {sign}", input.source(target.span))));
    }
    let (rest, value) = preceded(token_or_lookalike(":=", "=", "`=` does not assign"), expression).parse(rest)?;
    Ok((rest, Statement::Assign(target, value)))
}
