//! Parses an `orchestrator` block, by a table of its entries and their clauses. `docs/orchestrators.md` describes them.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::{Expr, ExprKind, Item, ItemKind, Name};
use super::expr::expression;
use super::items::{self, starts_top_item};
use super::lexer::Kind;
use super::tokens::{ItemList, Mark, Parsed, Tokens, list, name, token};
use crate::policy::{BUILT_IN, Observation};
use crate::source::{Code, Diagnostic, Span};

/// An `orchestrator` block as it was written.
#[derive(Debug)]
pub struct Block {
    pub name: Name,
    /// The span from its keyword to its closing brace.
    pub extent: Span,
    pub lines: Vec<Line>,
}

/// One declaration in an `orchestrator` block.
#[derive(Debug)]
pub enum Line {
    /// A setting, metric, cluster or task: its head, such as `task web`, and the clauses after that.
    Entry(Clause, Vec<Clause>),
    Policy(Policy),
    /// `expect fail` for a built-in claim, with its condition.
    Expect(Name, Expr),
    /// A claim or a definition, with the span of all of its text.
    Item(Box<Item>, Span),
}

/// A `policy` block.
#[derive(Debug)]
pub struct Policy {
    pub span: Span,
    /// The tasks after `for`. Without any, it is for all.
    pub tasks: Vec<Name>,
    /// Each rule's condition, and the name of its action.
    pub rules: Vec<(Expr, Name)>,
}

/// A keyword and its operands, such as `within 1..5`.
#[derive(Debug)]
pub struct Clause {
    pub keyword: Name,
    pub numbers: Vec<Number>,
    /// The operands that are names or strings.
    pub words: Vec<Name>,
}

/// A numeric operand: a decimal literal, or a constant integer expression.
#[derive(Debug)]
pub enum Number {
    Decimal(f64, Span),
    Whole(Expr),
}

/// A keyword and the pattern of its operands: `#` is a number, `@` a name, `*` a list of names and `$` a string.
/// Anything else stands for itself.
type Form = (&'static str, &'static [&'static str]);
const SOURCE: [Form; 3] = [("query", &["$"]), ("label", &["@", "$"]), ("step", &["#"])];
const QOS: [Form; 8] = [
    ("weight", &["#"]),
    ("within", &["#", "..", "#"]),
    ("target", &["#"]),
    ("priority", &["@"]),
    ("load", &[]),
    SOURCE[0],
    SOURCE[1],
    SOURCE[2],
];
const TASK: [Form; 7] = [
    ("importance", &["#"]),
    ("on", &["@"]),
    ("after", &["*"]),
    ("scalable", &[]),
    ("replicas", &["#", "..", "#"]),
    ("pinned", &[]),
    ("service", &["$"]),
];
/// The head of each kind of entry, with the clauses that may follow it.
const ENTRIES: [(Form, &[Form]); 9] = [
    (("window", &["#"]), &[]),
    (("tolerance", &["#"]), &[]),
    (("patience", &["#"]), &[]),
    (("collapse", &["#"]), &[]),
    (("progress", &["#"]), &SOURCE),
    (("failures", &["#", "per", "#"]), &SOURCE),
    (("qos", &["@"]), &QOS),
    (("cluster", &["@"]), &[("nodes", &["#", "of", "#"]), ("label", &["$"])]),
    (("task", &["@"]), &TASK),
];

/// Parses an `orchestrator` block, starting at its keyword.
pub fn block(input: Tokens) -> Parsed<ItemKind> {
    let starts_item = |input: Tokens| {
        input.word(0) == "policy"
            || ENTRIES.iter().any(|((keyword, _), _)| *keyword == input.word(0))
            || items::starts_declaration(input)
            || super::claims::starts_warning(input)
    };
    let (rest, name) = name(input.skip(1))?;
    rest.mark(Mark::Declarations);
    let (rest, lines) = ItemList { item: line, starts_item, is_outside: starts_top_item }.block(rest)?;
    Ok((rest, ItemKind::Orchestrator(Block { name, extent: input.span_to(rest), lines })))
}

fn number(input: Tokens) -> Parsed<Number> {
    let sign = usize::from(input.word(0) == "-");
    match input.peek(sign).text.parse::<f64>() {
        Ok(size) if input.peek(sign).kind == Kind::Decimal => {
            let rest = input.skip(sign + 1);
            if sign == 1 {
                input.skip(1).mark(Mark::Tight);
            }
            Ok((rest, Number::Decimal(if sign == 1 { -size } else { size }, input.span_to(rest))))
        }
        _ => expression.map(Number::Whole).parse(input),
    }
}

/// Parses a keyword and the operands that `form` describes.
fn clause<'a>(input: Tokens<'a>, form: &[&'static str]) -> Parsed<'a, Clause> {
    let (mut rest, keyword) = name(input)?;
    let mut numbers = Vec::new();
    let mut words = Vec::new();
    for &part in form {
        let string = Name { text: rest.peek(0).text.to_owned(), span: rest.span() };
        (rest, ()) = match part {
            "#" => number.map(|number| numbers.push(number)).parse(rest)?,
            "@" => name.map(|name| words.push(name)).parse(rest)?,
            "*" => list(name).map(|names| words.extend(names)).parse(rest)?,
            "$" if rest.peek(0).kind == Kind::String => (rest.skip(1), words.push(string)),
            "$" => rest.expected("text in double quotes")?,
            word => token(word).map(drop).parse(rest)?,
        };
    }
    Ok((rest, Clause { keyword, numbers, words }))
}

fn rule(input: Tokens) -> Parsed<(Expr, Name)> {
    (token("when"), cut((expression, token("then"), name))).map(|(_, (when, _, then))| (when, then)).parse(input)
}

fn line(input: Tokens) -> Parsed<Line> {
    if let Some(((_, form), forms)) = ENTRIES.iter().find(|((keyword, _), _)| *keyword == input.word(0)) {
        let (mut rest, head) = clause(input, form)?;
        let mut clauses = Vec::new();
        while let Some((_, form)) = forms.iter().find(|(keyword, _)| *keyword == rest.word(0)) {
            let (after, found) = clause(rest, form)?;
            clauses.push(found);
            rest = after;
        }
        return Ok((rest, Line::Entry(head, clauses)));
    }
    if input.word(0) == "policy" {
        let (rest, tasks) = opt(preceded(token("for"), cut(list(name)))).parse(input.skip(1))?;
        rest.mark(Mark::Declarations);
        let rules = ItemList { item: rule, starts_item: |input| input.word(0) == "when", is_outside: starts_top_item };
        let (rest, rules) = rules.block(rest)?;
        return Ok((rest, Line::Policy(Policy { span: input.span(), tasks: tasks.unwrap_or_default(), rules })));
    }
    let mut expectation = (token("expect"), token("fail"), opt(preceded(token("when"), expression)), name);
    if let Ok((rest, (span, _, when, claim))) = expectation.parse(input)
        && BUILT_IN.contains(&claim.text.as_str())
    {
        return Ok((rest, Line::Expect(claim, when.unwrap_or(Expr { kind: ExprKind::Bool(true), span }))));
    }
    let claims = ["expect", "warning", "def", "invariant", "reachable", "recoverable", "settles", "property"];
    if claims.contains(&input.word(0)) {
        return items::item(input).map(|(rest, item)| (rest, Line::Item(item.into(), input.span_to(rest))));
    }
    let message = format!("expected a part of an orchestrator, found `{}`", input.source(input.span()));
    let forms = ENTRIES.iter().flat_map(|(head, clauses)| clauses.iter().chain([head])).map(|(keyword, _)| *keyword);
    input.refuse(
        Diagnostic::at(Code::Syntax, input.span(), message)
            .suggest(input.word(0), forms.chain(["policy"]).chain(claims)),
    )
}

/// Returns the operands of `expr`, if it is one of the connectives that a rule's condition may use.
pub fn operands(expr: &Expr) -> Option<Vec<&Expr>> {
    use super::ast::Operator::*;
    match &expr.kind {
        ExprKind::Parenthesized(inner) | ExprKind::Not(inner) => Some(vec![inner]),
        ExprKind::And(parts) | ExprKind::Or(parts) => Some(parts.iter().collect()),
        ExprKind::Binary(Iff | Implies | Eq | Ne, left, right) => Some(vec![left, right]),
        ExprKind::If(condition, then, otherwise) => Some(vec![condition, then, otherwise]),
        _ => None,
    }
}

/// Returns the observation that `expr` names, if it is just such a name.
pub fn observation(expr: &Expr) -> Option<Observation> {
    let ExprKind::Path(path) = &expr.kind else { return None };
    Observation::named(&path.as_name()?.text)
}

/// Returns the maximal subexpressions of a condition that mention no observation.
fn constant_parts(expr: &Expr) -> Vec<&Expr> {
    let operands = operands(expr).unwrap_or_default();
    let parts: Vec<&Expr> =
        operands.iter().flat_map(|&operand| crate::stack::grow(|| constant_parts(operand))).collect();
    // If every operand is constant as a whole, so is this expression.
    match parts.iter().map(|part| part.span).eq(operands.iter().map(|operand| operand.span)) {
        _ if observation(expr).is_some() => Vec::new(),
        true => vec![expr],
        false => parts,
    }
}

impl Block {
    /// Returns the block's constant expressions, each with whether it is a bool and not an integer.
    pub fn constants(&self) -> Vec<(&Expr, bool)> {
        let mut constants = Vec::new();
        for line in &self.lines {
            match line {
                Line::Entry(head, clauses) => {
                    let numbers = clauses.iter().chain([head]).flat_map(|clause| &clause.numbers);
                    constants.extend(numbers.filter_map(|number| {
                        if let Number::Whole(expr) = number { Some((expr, false)) } else { None }
                    }));
                }
                Line::Policy(Policy { rules, .. }) => {
                    constants.extend(rules.iter().flat_map(|(when, _)| constant_parts(when)).map(|part| (part, true)))
                }
                Line::Expect(_, when) => constants.push((when, true)),
                Line::Item(..) => {}
            }
        }
        constants
    }
}
