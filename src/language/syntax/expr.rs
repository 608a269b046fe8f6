//! Parses expressions and temporal formulas by recursive descent, from the loosest operator to the tightest.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::{Collection, Expr, ExprKind, Operator, Quantifier, Temporal};
use super::domains::{binder, starts_binder};
use super::habits;
use super::items::starts_item;
use super::lexer::Kind;
use super::paths::{path, subscript};
use super::tokens::{Mark, Parsed, TemporalPrefixes, Tokens, bracketed, name, token, token_or_lookalike};
use crate::model::{Ctl, Ltl};
use crate::source::{Code, Diagnostic};

/// Succeeds with an expression that covers the tokens from `from` up to `rest`.
fn spanned<'a>(from: Tokens<'a>, rest: Tokens<'a>, kind: ExprKind) -> Parsed<'a, Expr> {
    Ok((rest, Expr { kind, span: from.span_to(rest) }))
}

/// Parses an expression.
pub fn expression(input: Tokens) -> Parsed<Expr> {
    input.nested(|input| left_chain(input, &[("<->", Operator::Iff)], implication))
}

/// Parses an expression that has to extend to the end of the text.
pub fn whole_expression(input: Tokens) -> Parsed<Expr> {
    let (rest, parsed) = formula(TemporalPrefixes::Ctl)(input)?;
    if rest.peek(0).kind == Kind::End { Ok((rest, parsed)) } else { rest.expected("an operator") }
}

/// Parses an expression in which these temporal prefixes are operators.
pub fn formula<'a>(prefixes: TemporalPrefixes) -> impl Fn(Tokens<'a>) -> Parsed<'a, Expr> {
    move |input| {
        let outer_prefixes = input.shared.prefixes.replace(prefixes);
        let parsed = expression(input);
        input.shared.prefixes.set(outer_prefixes);
        parsed
    }
}

/// Parses operands that are joined by left-associative operators of one precedence.
fn left_chain<'a>(
    input: Tokens<'a>,
    operators: &[(&str, Operator)],
    operand: fn(Tokens<'a>) -> Parsed<'a, Expr>,
) -> Parsed<'a, Expr> {
    input.chain(|| {
        let (mut rest, mut left) = operand(input)?;
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| rest.word(0) == *symbol) {
            let (after, right) = cut(operand).parse(rest.skip(1))?;
            rest.deepen_chain()?;
            (rest, left) = spanned(input, after, ExprKind::Binary(operator, left.into(), right.into()))?;
        }
        Ok((rest, left))
    })
}

fn implication(input: Tokens) -> Parsed<Expr> {
    let conjunction = |input| junction(input, "and", ExprKind::And, prefixed);
    let (rest, left) = junction(input, "or", ExprKind::Or, conjunction)?;
    if rest.word(0) != "->" {
        return Ok((rest, left));
    }
    let (rest, right) = rest.skip(1).nested(|input| cut(implication).parse(input))?;
    spanned(input, rest, ExprKind::Binary(Operator::Implies, left.into(), right.into()))
}

/// Parses operands that are joined by `and` or by `or` into one flat node.
fn junction<'a>(
    input: Tokens<'a>,
    word: &'static str,
    kind: fn(Vec<Expr>) -> ExprKind,
    operand: fn(Tokens<'a>) -> Parsed<'a, Expr>,
) -> Parsed<'a, Expr> {
    let (rest, (first, others)) = (operand, nom::multi::many0(preceded(token(word), cut(operand)))).parse(input)?;
    if others.is_empty() {
        return Ok((rest, first));
    }
    spanned(input, rest, kind(std::iter::once(first).chain(others).collect()))
}

/// Returns whether an operand starts here. If so, a word such as `AG` before it is an operator, and not a name that
/// ends a claim.
pub fn starts_operand(input: Tokens) -> bool {
    let opens = matches!(input.word(0), "(" | "not" | "if" | "true" | "false") || input.peek(0).kind == Kind::Number;
    let ends_formula = matches!(input.word(0), "U" | "until" | "despite") && (input.is_name(1) || input.word(1) == "(");
    opens || (input.is_name(0) && !ends_formula && !starts_item(input))
}

/// Returns the unary temporal operator that starts here, if there is one.
fn temporal_prefix(input: Tokens) -> Option<Temporal> {
    let operator = match (input.word(0), input.shared.prefixes.get()) {
        (_, TemporalPrefixes::None) => return None,
        ("AG", _) => Temporal::Ctl(Ctl::AG),
        ("AF", _) => Temporal::Ctl(Ctl::AF),
        ("AX", _) => Temporal::Ctl(Ctl::AX),
        ("EG", _) => Temporal::Ctl(Ctl::EG),
        ("EF", _) => Temporal::Ctl(Ctl::EF),
        ("EX", _) => Temporal::Ctl(Ctl::EX),
        ("always", TemporalPrefixes::Both) => Temporal::Ltl(Ltl::Always),
        ("eventually", TemporalPrefixes::Both) => Temporal::Ltl(Ltl::Eventually),
        ("next", TemporalPrefixes::Both) => Temporal::Ltl(Ltl::Next),
        _ => return None,
    };
    // `next - 1` is arithmetic on a name; after any other prefix the sign starts the operand.
    let negative = input.word(1) == "-" && input.word(0) != "next";
    (negative || input.word(1) == "{" || starts_operand(input.skip(1))).then_some(operator)
}

/// Parses an operand with its `not` and temporal prefixes, and reports a temporal prefix whose scope is ambiguous.
fn prefixed(input: Tokens) -> Parsed<Expr> {
    let (rest, parsed) = prefixes_and_operand(input)?;
    let mut prefix = input;
    while prefix.word(0) == "not" {
        prefix = prefix.skip(1);
    }
    if temporal_prefix(prefix).is_some() && matches!(rest.word(0), "and" | "or" | "->" | "<->" | "until") {
        refuse_open_prefix(prefix, rest);
    }
    Ok((rest, parsed))
}

fn prefixes_and_operand(input: Tokens) -> Parsed<Expr> {
    let temporal = temporal_prefix(input);
    if temporal.is_none() && input.word(0) != "not" {
        return comparison(input);
    }
    let (rest, operand) = input.skip(1).nested(|input| cut(prefixes_and_operand).parse(input))?;
    spanned(
        input,
        rest,
        match temporal {
            Some(operator) => ExprKind::Temporal(operator, vec![operand]),
            None => ExprKind::Not(operand.into()),
        },
    )
}

/// Reports a formula such as `AG p -> q`, which model checkers read in different ways, and offers both readings as
/// fixes.
fn refuse_open_prefix(prefix: Tokens, connective: Tokens) {
    // Look ahead to find where the formula ends. This does not nest, since errors are dropped while it runs.
    if prefix.shared.looking_ahead.replace(true) {
        return;
    }
    let end = expression(connective.skip(1)).map_or(connective.skip(1), |(end, _)| end);
    prefix.shared.looking_ahead.set(false);
    let mut operand = prefix;
    while temporal_prefix(operand).is_some() {
        operand = operand.skip(1);
    }
    let text = |from: Tokens, to: Tokens| prefix.source(from.span_to(to));
    let wide = format!("{} ({})", text(prefix, operand), text(operand, end));
    let narrow = format!("({}) {}", text(prefix, connective), text(connective, end));
    let message = format!("it is unclear whether `{}` reaches past `{}`", prefix.word(0), connective.word(0));
    prefix.report(
        Diagnostic::at(Code::Ambiguous, prefix.span_to(end), message)
            .fix("if it covers the whole, write", wide)
            .fix("if it covers the first part only, write", narrow),
    );
}

fn comparator(input: Tokens) -> Option<Operator> {
    Some(match input.word(0) {
        "==" | "=" => Operator::Eq,
        "!=" => Operator::Ne,
        "<" => Operator::Lt,
        "<=" => Operator::Le,
        ">" => Operator::Gt,
        ">=" => Operator::Ge,
        _ => return None,
    })
}

fn comparison(input: Tokens) -> Parsed<Expr> {
    let (rest, left) = sum(input)?;
    let (rest, kind) = match (rest.word(0), comparator(rest)) {
        ("is", _) => {
            let states = nom::branch::alt((bracketed("{", name), name.map(|state| vec![state])));
            let (rest, (negation, states)) = (opt(token("not")), cut(states)).parse(rest.skip(1))?;
            (rest, ExprKind::Is(left.into(), negation.is_none(), states))
        }
        ("in", _) => membership(rest, left)?,
        ("not", _) if rest.word(1) == "in" => {
            let (rest, kind) = membership(rest.skip(1), left)?;
            let (rest, is_member) = spanned(input, rest, kind)?;
            (rest, ExprKind::Not(is_member.into()))
        }
        (_, Some(operator)) => {
            if rest.word(0) == "=" {
                token_or_lookalike("==", "=", "`=` does not compare")(rest)?;
            }
            let (rest, right) = cut(sum).parse(rest.skip(1))?;
            (rest, ExprKind::Binary(operator, left.into(), right.into()))
        }
        _ => return Ok((rest, left)),
    };
    if comparator(rest).is_some() {
        let error = Diagnostic::at(Code::Ambiguous, rest.span(), "comparisons cannot be chained");
        return rest.refuse(error.help("join two comparisons with `and`, or put one in parentheses"));
    }
    spanned(input, rest, kind)
}

/// Parses `in collection` after its subject.
fn membership(input: Tokens, subject: Expr) -> Parsed<ExprKind> {
    let (rest, collection) = cut(sum).parse(input.skip(1))?;
    if rest.word(0) == ".." {
        let error = Diagnostic::at(Code::Spelling, rest.span(), "a range is not a set");
        return rest.refuse(error.help("compare with both ends, as in `1 <= x and x <= 3`"));
    }
    Ok((rest, ExprKind::In(subject.into(), collection.into())))
}

/// Parses an expression that has no comparison or connective outside brackets.
pub fn sum(input: Tokens) -> Parsed<Expr> {
    left_chain(input, &[("+", Operator::Add), ("-", Operator::Sub)], |input| {
        left_chain(input, &[("*", Operator::Mul), ("/", Operator::Div), ("%", Operator::Mod)], selected)
    })
}

fn quantifier(input: Tokens) -> Option<Quantifier> {
    let binds = input.word(1) == "(" && starts_binder(input.skip(2));
    Some(match input.word(0) {
        "all" if binds => Quantifier::All,
        "some" if binds => Quantifier::Some,
        "count" if binds => Quantifier::Count,
        "sum" if binds => Quantifier::Sum,
        "min" if binds => Quantifier::Min,
        "max" if binds => Quantifier::Max,
        _ => return None,
    })
}

/// Parses `p in Pod, n in Node: body`, where several binders become nested quantifiers. The outer ones of a `count`
/// become sums.
fn quantified(quantifier: Quantifier, input: Tokens) -> Parsed<ExprKind> {
    let (rest, binder) = binder(input)?;
    let (rest, outer, body) = if rest.word(0) == "," {
        let (after, inner) = rest.skip(1).nested(|input| quantified(quantifier, input))?;
        let (after, body) = spanned(rest.skip(1), after, inner)?;
        (after, if quantifier == Quantifier::Count { Quantifier::Sum } else { quantifier }, body)
    } else {
        let (after, body) = preceded(token(":"), expression).parse(rest)?;
        (after, quantifier, body)
    };
    Ok((rest, ExprKind::Quantified(outer, binder.into(), body.into())))
}

/// Parses an operand with the fields and items that are selected from it. A path has parsed its own already.
fn selected(input: Tokens) -> Parsed<Expr> {
    input.chain(|| {
        let (mut rest, mut whole) = primary(input)?;
        let has_parts =
            matches!(whole.kind, ExprKind::Parenthesized(_) | ExprKind::List(_) | ExprKind::Comprehension(..));
        while has_parts && matches!(rest.word(0), "." | "[") {
            let (after, part) = if rest.word(0) == "." {
                rest.deepen_chain()?;
                let (after, field) = cut(name).parse(rest.skip(1))?;
                (after, ExprKind::Field(whole.into(), field))
            } else {
                let (after, position) = subscript(rest)?;
                (after, ExprKind::Item(whole.into(), position.into()))
            };
            (rest, whole) = spanned(input, after, part)?;
        }
        Ok((rest, whole))
    })
}

/// Parses a set or a list, which gives its members one by one or by a binder.
fn collection(input: Tokens, kind: Collection) -> Parsed<ExprKind> {
    let (open, close, literal): (_, _, fn(Vec<Expr>) -> ExprKind) = match kind {
        Collection::Set => ("{", "}", ExprKind::Set),
        Collection::List => ("[", "]", ExprKind::List),
    };
    let inside = input.skip(1);
    if inside.word(0) == close {
        return Ok((inside.skip(1), literal(Vec::new())));
    }
    if !starts_binder(inside) {
        return bracketed(open, expression).map(literal).parse(input);
    }
    let image = opt(preceded(token(":"), cut(expression)));
    let (rest, (binder, image, _)) = inside.nested(|inside| cut((binder, image, token(close))).parse(inside))?;
    Ok((rest, ExprKind::Comprehension(kind, binder.into(), image.map(Box::new))))
}

fn primary(input: Tokens) -> Parsed<Expr> {
    if let Some(error) = habits::expression(input) {
        return input.refuse(error);
    }
    let after = input.skip(1);
    let (rest, kind) = match (input.word(0), input.peek(0).text.parse()) {
        (_, Ok(number)) if input.peek(0).kind == Kind::Number => (after, ExprKind::Int(number)),
        _ if input.peek(0).kind == Kind::Decimal => {
            let message = format!("`{}` is not a number: numbers are whole, and have no unit", input.peek(0).text);
            return input.refuse(Diagnostic::at(Code::Syntax, input.span(), message));
        }
        ("true", _) => (after, ExprKind::Bool(true)),
        ("false", _) => (after, ExprKind::Bool(false)),
        ("any", _) => (after, ExprKind::Any),
        ("-", _) => {
            after.mark(Mark::Tight);
            after.nested(|input| cut(selected).map(|operand| ExprKind::Neg(operand.into())).parse(input))?
        }
        ("[", _) => collection(input, Collection::List)?,
        ("{", _) => collection(input, Collection::Set)?,
        ("(", _) => {
            let until = opt(preceded(token("until"), cut(expression)));
            match cut((expression, until, token(")"))).parse(after)? {
                (rest, (inner, None, _)) => (rest, ExprKind::Parenthesized(inner.into())),
                (rest, (left, Some(right), _)) => {
                    (rest, ExprKind::Temporal(Temporal::Ltl(Ltl::Until), vec![left, right]))
                }
            }
        }
        ("if", _) => cut((expression, token("then"), expression, token("else"), expression))
            .map(|(condition, _, then, _, otherwise)| ExprKind::If(condition.into(), then.into(), otherwise.into()))
            .parse(after)?,
        ("not", _) => {
            let message = "`not` binds more loosely than the operator before it";
            return input.refuse(
                Diagnostic::at(Code::Syntax, input.span(), message).help("put it and its operand in parentheses"),
            );
        }
        (word @ ("A" | "E"), _) if is_until(after) => {
            after.mark(Mark::Tight);
            let operator = Temporal::Ctl(if word == "A" { Ctl::AU } else { Ctl::EU });
            cut((token("["), expression, token("U"), expression, token("]")))
                .map(|(_, left, _, right, _)| ExprKind::Temporal(operator, vec![left, right]))
                .parse(input.skip(1))?
        }
        _ if !input.is_name(0) => return input.expected("an expression"),
        _ => match quantifier(input) {
            Some(quantifier) => {
                after.mark(Mark::Tight);
                let inside = |input| Tokens::nested(input, |input| quantified(quantifier, input));
                cut((token("("), inside, token(")"))).map(|(_, kind, _)| kind).parse(after)?
            }
            None => path.map(ExprKind::Path).parse(input)?,
        },
    };
    spanned(input, rest, kind)
}

/// Returns whether these brackets hold `φ U ψ`, as opposed to the index of an array that is called `A` or `E`.
fn is_until(brackets: Tokens) -> bool {
    let mut input = brackets;
    let mut depth = 0usize;
    let mut after_operand = false;
    while brackets.word(0) == "[" && input.peek(0).kind != Kind::End {
        match input.word(0) {
            "[" | "(" | "{" => depth += 1,
            "]" | ")" | "}" if depth == 1 => break,
            "]" | ")" | "}" => depth -= 1,
            "U" if depth == 1 && after_operand => return true,
            _ => {}
        }
        after_operand = input.is_name(0)
            || input.peek(0).kind == Kind::Number
            || matches!(input.word(0), "]" | ")" | "}" | "true" | "false");
        input = input.skip(1);
    }
    false
}
