//! Tokens as nom's input, the smallest parsers on them, and recovery from errors.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::iter::{Copied, Enumerate};
use std::slice::Iter;

use nom::combinator::cut;
use nom::error::{ErrorKind, ParseError};
use nom::{Err, IResult, Needed, Parser};

use super::ast::Name;
use super::lexer::{Kind, Token};
use crate::formats::limits;
use crate::source::{Code, Diagnostic, Span};

/// Every other keyword is one only where a name cannot stand.
pub const RESERVED: [&str; 12] = ["and", "or", "not", "if", "then", "else", "in", "is", "true", "false", "any", "when"];

pub type Parsed<'a, T> = IResult<Tokens<'a>, T, Unexpected<'a>>;

/// The logics whose prefixes are operators, and not names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefixes {
    None,
    Ctl,
    Both,
}

/// What the parser knows of a token, and the formatter could not tell by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// It starts an item, a statement or the like.
    Item,
    /// A `{` around such.
    Block,
    /// That block is never on one line.
    Declarations,
    /// The `{` of an enum.
    Values,
    /// It opens indices or arguments, or follows a sign.
    Tight,
    /// The first state of a transition.
    Aligned,
}

#[derive(Clone, Copy, Default)]
pub struct Marks(u8);

impl Marks {
    pub fn has(self, mark: Mark) -> bool {
        self.0 >> mark as u8 & 1 == 1
    }
}

pub struct Shared<'a> {
    text: &'a str,
    tokens: &'a [Token<'a>],
    /// By token.
    pub marks: Vec<Cell<Marks>>,
    errors: RefCell<Vec<Diagnostic>>,
    unread: RefCell<BTreeSet<String>>,
    depth: Cell<usize>,
    deepest: Cell<usize>,
    pub prefixes: Cell<Prefixes>,
    /// Errors are dropped while the parser only looks ahead.
    pub looking_ahead: Cell<bool>,
}

impl<'a> Shared<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token<'a>]) -> Self {
        Shared {
            text,
            tokens,
            marks: vec![Cell::default(); tokens.len()],
            errors: RefCell::default(),
            unread: RefCell::default(),
            depth: Cell::new(0),
            deepest: Cell::new(0),
            prefixes: Cell::new(Prefixes::None),
            looking_ahead: Cell::new(false),
        }
    }

    pub fn finish(&self) -> (Vec<Diagnostic>, BTreeSet<String>) {
        (self.errors.take(), self.unread.take())
    }
}

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    start: usize,
    end: usize,
    pub shared: &'a Shared<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Self {
        Tokens { start: 0, end: shared.tokens.len(), shared }
    }

    /// Past the end, the end token.
    pub fn peek(self, ahead: usize) -> Token<'a> {
        self.shared.tokens[(self.start + ahead).min(self.shared.tokens.len() - 1)]
    }

    /// The keyword or symbol at this distance; empty for any other token.
    pub fn word(self, ahead: usize) -> &'a str {
        let token = self.peek(ahead);
        if matches!(token.kind, Kind::Word | Kind::Symbol) { token.text } else { "" }
    }

    pub fn is_name(self, ahead: usize) -> bool {
        let token = self.peek(ahead);
        token.kind == Kind::Quoted || (token.kind == Kind::Word && !RESERVED.contains(&token.text))
    }

    pub fn skip(self, count: usize) -> Self {
        Tokens { start: (self.start + count).min(self.end - 1), ..self }
    }

    pub fn span(self) -> Span {
        self.peek(0).span
    }

    /// From the first token here to the last one before `rest`.
    pub fn span_to(self, rest: Self) -> Span {
        self.span().to(self.shared.tokens[rest.start.max(self.start + 1) - 1].span)
    }

    pub fn source(self, span: Span) -> &'a str {
        &self.shared.text[span.range()]
    }

    pub fn mark(self, mark: Mark) {
        self.shared.marks[self.start].update(|marks| Marks(marks.0 | 1 << mark as u8));
    }

    /// An error after which the parse goes on.
    pub fn report(self, error: Diagnostic) {
        if !self.shared.looking_ahead.get() {
            self.shared.errors.borrow_mut().push(error);
        }
    }

    /// An error that ends the item or statement.
    pub fn refuse<T>(self, error: Diagnostic) -> Parsed<'a, T> {
        Err(Err::Failure(Unexpected { at: self, wanted: Wanted::Explained(Box::new(error)) }))
    }

    /// An error that an alternative may make up for.
    pub fn lacks<T>(self, what: &'static str) -> Parsed<'a, T> {
        Err(Err::Error(Unexpected { at: self, wanted: Wanted::Described(what) }))
    }

    /// Runs a parser one level deeper in the tree. The limit protects the stack of everything that walks the tree.
    pub fn deeper<T>(self, parse: impl FnOnce(Self) -> Parsed<'a, T>) -> Parsed<'a, T> {
        let depth = self.shared.depth.get();
        self.reach(depth + 1)?;
        self.shared.depth.set(depth + 1);
        let parsed = crate::stack::grow(|| parse(self));
        self.shared.depth.set(depth);
        parsed
    }

    /// Runs a parser of a chain like `a + b + c`, which calls [`Self::sink`] for each link.
    pub fn chain<T>(self, parse: impl FnOnce() -> Parsed<'a, T>) -> Parsed<'a, T> {
        let outside = self.shared.deepest.replace(self.shared.depth.get());
        let parsed = parse();
        self.shared.deepest.update(|deepest| deepest.max(outside));
        parsed
    }

    /// All of the chain so far moves one level down.
    pub fn sink(self) -> Parsed<'a, ()> {
        self.reach(self.shared.deepest.get() + 1)
    }

    fn reach(self, depth: usize) -> Parsed<'a, ()> {
        if depth > limits::NESTING {
            let message = format!("this is nested more than {} deep", limits::NESTING);
            return self.refuse(Diagnostic::at(Code::Limit, self.span(), message));
        }
        self.shared.deepest.update(|deepest| deepest.max(depth));
        Ok((self, ()))
    }

    fn rest(&self) -> &'a [Token<'a>] {
        &self.shared.tokens[self.start..self.end]
    }
}

impl<'a> nom::Input for Tokens<'a> {
    type Item = Token<'a>;
    type Iter = Copied<Iter<'a, Token<'a>>>;
    type IterIndices = Enumerate<Self::Iter>;

    fn input_len(&self) -> usize {
        self.end - self.start
    }

    fn take(&self, count: usize) -> Self {
        Tokens { end: self.start + count, ..*self }
    }

    fn take_from(&self, count: usize) -> Self {
        Tokens { start: self.start + count, ..*self }
    }

    fn take_split(&self, count: usize) -> (Self, Self) {
        (self.take_from(count), self.take(count))
    }

    fn position<P: Fn(Token<'a>) -> bool>(&self, predicate: P) -> Option<usize> {
        self.iter_elements().position(predicate)
    }

    fn iter_elements(&self) -> Self::Iter {
        self.rest().iter().copied()
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.iter_elements().enumerate()
    }

    fn slice_index(&self, count: usize) -> Result<usize, Needed> {
        if count <= self.input_len() { Ok(count) } else { Err(Needed::Unknown) }
    }
}

pub struct Unexpected<'a> {
    at: Tokens<'a>,
    wanted: Wanted,
}

enum Wanted {
    Token(&'static str),
    Described(&'static str),
    Explained(Box<Diagnostic>),
}

impl<'a> ParseError<Tokens<'a>> for Unexpected<'a> {
    fn from_error_kind(at: Tokens<'a>, _: ErrorKind) -> Self {
        Unexpected { at, wanted: Wanted::Described("something else") }
    }

    fn append(_: Tokens<'a>, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl Unexpected<'_> {
    /// None where the lexer has said what is wrong.
    fn diagnostic(self) -> Option<Diagnostic> {
        let found = self.at.peek(0);
        let wanted = match self.wanted {
            _ if found.kind == Kind::Bad => return None,
            Wanted::Explained(error) => return Some(*error),
            Wanted::Token(token) => format!("`{token}`"),
            Wanted::Described(what) => what.to_owned(),
        };
        // What is missing at the end of a line is best shown there.
        if found.starts_line && self.at.start > 0 {
            let before = self.at.shared.tokens[self.at.start - 1];
            let message = format!("expected {wanted} after `{}`", self.at.source(before.span));
            return Some(Diagnostic::at(Code::Syntax, before.span, message));
        }
        let written = self.at.source(found.span);
        let error = Diagnostic::at(Code::Syntax, found.span, format!("expected {wanted}, found `{written}`"));
        let is_reserved = wanted == "a name" && RESERVED.contains(&written);
        Some(if is_reserved {
            error.fix("this word is reserved; backquotes make it a name", format!("`{written}`"))
        } else {
            error
        })
    }
}

/// A keyword or symbol.
pub fn token<'a>(wanted: &'static str) -> impl Fn(Tokens<'a>) -> Parsed<'a, Span> + Copy {
    move |input| match input.word(0) == wanted {
        true => Ok((input.skip(1), input.span())),
        false => Err(Err::Error(Unexpected { at: input, wanted: Wanted::Token(wanted) })),
    }
}

/// `wanted`, or with an error the look-alike `mistaken`.
pub fn token_not<'a>(
    wanted: &'static str,
    mistaken: &'static str,
    why: &'static str,
) -> impl Fn(Tokens<'a>) -> Parsed<'a, Span> {
    move |input| {
        if input.word(0) == mistaken {
            input.report(Diagnostic::at(Code::Spelling, input.span(), why).fix(format!("write `{wanted}`"), wanted));
            return token(mistaken)(input);
        }
        token(wanted)(input)
    }
}

/// A keyword that opens an optional part, unless it names the transition or assignment that comes next.
pub fn clause<'a, T>(
    keyword: &'static str,
    mut part: impl Parser<Tokens<'a>, Output = T, Error = Unexpected<'a>>,
) -> impl FnMut(Tokens<'a>) -> Parsed<'a, Option<T>> {
    move |input| match input.word(0) == keyword && !matches!(input.word(1), ":" | ":=" | "[" | ".") {
        true => cut(|rest| part.parse(rest)).map(Some).parse(input.skip(1)),
        false => Ok((input, None)),
    }
}

pub fn name(input: Tokens) -> Parsed<Name> {
    match input.is_name(0) {
        true => Ok((input.skip(1), Name { text: input.peek(0).text.to_owned(), span: input.span() })),
        false => input.lacks("a name"),
    }
}

/// One or more, between commas.
pub fn list<'a, T>(item: fn(Tokens<'a>) -> Parsed<'a, T>) -> impl Fn(Tokens<'a>) -> Parsed<'a, Vec<T>> {
    move |input| nom::multi::separated_list1(token(","), cut(item)).parse(input)
}

/// Indices, arguments or parameters.
pub fn enclosed<'a, T>(
    open: &'static str,
    item: fn(Tokens<'a>) -> Parsed<'a, T>,
) -> impl Fn(Tokens<'a>) -> Parsed<'a, Vec<T>> {
    move |input| bracketed(open, item)(input).inspect(|_| input.mark(Mark::Tight))
}

/// A list in brackets, which may end in a comma. Only round ones may be empty.
pub fn bracketed<'a, T>(
    open: &'static str,
    item: fn(Tokens<'a>) -> Parsed<'a, T>,
) -> impl Fn(Tokens<'a>) -> Parsed<'a, Vec<T>> {
    let (close, wanted) = match open {
        "(" => (")", "`,` or `)`"),
        "[" => ("]", "`,` or `]`"),
        _ => ("}", "`,` or `}`"),
    };
    move |input| {
        let (mut input, _) = token(open)(input)?;
        let mut items = Vec::new();
        while input.word(0) != close || (items.is_empty() && open != "(") {
            let (rest, parsed) = cut(item).parse(input)?;
            items.push(parsed);
            input = match rest.word(0) {
                "," => rest.skip(1),
                word if word == close => rest,
                _ => return cut(|at: Tokens<'a>| at.lacks(wanted)).parse(rest),
            };
        }
        Ok((input.skip(1), items))
    }
}

/// What a run of items or statements is made of.
pub struct Run<'a, T> {
    pub item: fn(Tokens<'a>) -> Parsed<'a, T>,
    /// Where to take up the parse after an error.
    pub starts_item: fn(Tokens<'a>) -> bool,
    /// What cannot be inside, and so shows that a closing brace is missing.
    pub is_outside: fn(Tokens<'a>) -> bool,
}

impl<'a, T> Run<'a, T> {
    /// Items up to a closing brace or the end. One that does not parse is reported and skipped.
    pub fn items(&self, mut input: Tokens<'a>) -> (Tokens<'a>, Vec<T>) {
        let mut items = Vec::new();
        while input.word(0) != "}" && input.peek(0).kind != Kind::End && !(self.is_outside)(input) {
            input.mark(Mark::Item);
            input = match (self.item)(input) {
                Ok((rest, item)) => {
                    items.push(item);
                    rest
                }
                Err(Err::Error(error) | Err::Failure(error)) => self.recover(input, error),
                Err(Err::Incomplete(_)) => unreachable!("no parser here streams"),
            };
        }
        (input, items)
    }

    pub fn block(&self, input: Tokens<'a>) -> Parsed<'a, Vec<T>> {
        let (inside, open) = token("{")(input)?;
        input.mark(Mark::Block);
        let (rest, items) = inside.deeper(|inside| Ok(self.items(inside)))?;
        if rest.word(0) == "}" {
            return Ok((rest.skip(1), items));
        }
        rest.report(Diagnostic::at(Code::Syntax, open, "this `{` is never closed"));
        Ok((rest, items))
    }

    fn recover(&self, item_start: Tokens<'a>, error: Unexpected<'a>) -> Tokens<'a> {
        let failed_at = error.at.start.max(item_start.start + 1);
        if let Some(error) = error.diagnostic() {
            item_start.report(error);
        }
        let (mut input, mut open_braces) = (item_start, 0usize);
        while input.peek(0).kind != Kind::End {
            let resumes = input.word(0) == "}"
                || (input.peek(0).starts_line && ((self.starts_item)(input) || (self.is_outside)(input)));
            match input.word(0) {
                _ if open_braces == 0 && input.start >= failed_at && resumes => break,
                "{" => open_braces += 1,
                "}" => open_braces = open_braces.saturating_sub(1),
                _ => drop(input.shared.unread.borrow_mut().insert(input.peek(0).text.to_owned())),
            }
            input = input.skip(1);
        }
        input
    }
}
