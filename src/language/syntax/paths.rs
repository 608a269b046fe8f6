//! Parses paths, which refer to something by name: `x`, `f(1)`, `link[z].held` or `log[s][i].term`.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::multi::many0;

use super::ast::{Expr, Path, Segment};
use super::expr::expression;
use super::tokens::{Mark, Parsed, Tokens, enclosed, name, token};
use crate::source::{Code, Diagnostic};

/// Parses a name and its indices, if it has any.
fn name_and_indices(input: Tokens) -> Parsed<Segment> {
    let (rest, (name, indices)) = (name, opt(enclosed("[", expression))).parse(input)?;
    let indices = indices.unwrap_or_default();
    Ok((rest, Segment { name, indices, arguments: None, subscripts: Vec::new(), span: input.span_to(rest) }))
}

/// Parses a name and its indices, where no list can follow.
pub fn indexed(input: Tokens) -> Parsed<Segment> {
    let (rest, segment) = name_and_indices(input)?;
    if rest.word(0) == "[" {
        let error = Diagnostic::at(Code::Spelling, rest.span(), "indices go in one pair of brackets");
        return rest.refuse(error.help(format!("write `{}[i, j]`", segment.name.text)));
    }
    Ok((rest, segment))
}

/// Parses one position in square brackets.
pub fn subscript(input: Tokens) -> Parsed<Expr> {
    let (rest, _) = token("[")(input)?;
    input.mark(Mark::Tight);
    input.deepen_chain()?;
    cut((expression, token("]"))).map(|(position, _)| position).parse(rest)
}

fn segment(input: Tokens) -> Parsed<Segment> {
    let (rest, (head, arguments, subscripts)) =
        (name_and_indices, opt(enclosed("(", expression)), many0(subscript)).parse(input)?;
    Ok((rest, Segment { arguments, subscripts, span: input.span_to(rest), ..head }))
}

/// Parses segments with dots between them.
fn dotted<'a>(input: Tokens<'a>, segment: fn(Tokens<'a>) -> Parsed<'a, Segment>) -> Parsed<'a, Path> {
    input.chain(|| {
        let (mut rest, mut last) = segment(input)?;
        let mut owners = Vec::new();
        while rest.word(0) == "." {
            // Each field is one more level of the typed tree.
            rest.deepen_chain()?;
            owners.push(last);
            (rest, last) = cut(segment).parse(rest.skip(1))?;
        }
        Ok((rest, Path { owners, last: last.into(), span: input.span_to(rest) }))
    })
}

/// Parses a path.
pub fn path(input: Tokens) -> Parsed<Path> {
    dotted(input, segment)
}

/// Parses the channel after `send` or `receive`, and leaves the round brackets after it for the message.
pub fn channel(input: Tokens) -> Parsed<Path> {
    dotted(input, indexed)
}
