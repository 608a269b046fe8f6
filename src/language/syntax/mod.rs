//! The lexer, parser and formatter of the `.orch` language.
//!
//! The parser is recursive descent over tokens, written with nom's combinators. It recovers from errors, so a parse
//! always gives a tree, which omits the items that could not be read.

pub mod ast;
mod claims;
mod domains;
mod expr;
mod habits;
mod items;
mod layout;
mod lexer;
mod modules;
pub mod orchestrator;
mod paths;
mod protocol;
mod statements;
mod tokens;
mod topology;

pub use ast::{File, Import};
pub use claims::{BUILT_IN, TOPOLOGY_BUILT_IN};

pub use habits::{foreign_statement, name_advice, statement_advice};
pub use layout::format;
pub use lexer::{Kind, Token, lex};
pub use tokens::RESERVED;

use crate::budget::{Budget, Stop};
use crate::model::Severity;
use crate::source::{Code, Diagnostic, FileId, Span};

const LARGE_FILE_BYTES: usize = 1 << 20;
/// About what the tokens of dense text take.
const TOKEN_BYTES_PER_BYTE: usize = 16;

/// Parses the text of a file, and adds its syntax errors to `errors`.
pub fn parse(file: FileId, text: &str, errors: &mut Vec<Diagnostic>) -> File {
    parse_within(file, text, &Budget::default(), errors).expect("nothing stops a budget that has no limits")
}

/// Does the same as [`parse`], unless the budget is spent first.
pub fn parse_within(file: FileId, text: &str, budget: &Budget, errors: &mut Vec<Diagnostic>) -> Result<File, Stop> {
    // The lexer makes all its tokens at once, so the room for those of a large file is asked for beforehand.
    if text.len() > LARGE_FILE_BYTES {
        budget.reserve(text.len() * TOKEN_BYTES_PER_BYTE)?;
    }
    let tokens = lexer::lex(file, text, errors);
    let mut shared = tokens::ParserState::new(text, &tokens);
    shared.budget = Some(budget);
    let items = items::file(tokens::Tokens::new(&shared));
    if let Some(stop) = shared.stop.get() {
        return Err(stop.clone());
    }
    let (found, unread) = shared.finish();
    errors.extend(found);
    Ok(File { items, unread, is_library: false })
}

/// Parses a text that consists of a single expression, and adds its syntax errors to `errors`.
pub fn parse_expression(file: FileId, text: &str, errors: &mut Vec<Diagnostic>) -> Option<ast::Expr> {
    parse_one(file, text, expr::whole_expression, errors)
}

/// Parses a text that consists of a single claim, which gets this name, and adds its syntax errors to `errors`.
pub fn parse_claim(file: FileId, text: &str, name: ast::Name, errors: &mut Vec<Diagnostic>) -> Option<ast::Item> {
    let kind = parse_one(file, text, claims::unnamed, errors)?;
    let span = Span { file, start: 0, end: text.len() };
    let claim = ast::Claim { name, expect: None, severity: Severity::Error, is_inherited: false, kind };
    Some(ast::Item { kind: ast::ItemKind::Claim(claim), span, extent: span })
}

fn parse_one<T>(
    file: FileId,
    text: &str,
    item: fn(tokens::Tokens) -> tokens::Parsed<T>,
    errors: &mut Vec<Diagnostic>,
) -> Option<T> {
    let tokens = lexer::lex(file, text, errors);
    let shared = tokens::ParserState::new(text, &tokens);
    let run = tokens::ItemList { item, starts_item: |_| false, is_outside: |_| false };
    let (_, mut found) = run.items(tokens::Tokens::new(&shared));
    let known = errors.len();
    errors.extend(shared.finish().0);
    if found.is_empty() && errors.len() == known {
        errors.push(Diagnostic::at(Code::Syntax, Span::start_of(file), "expected an expression"));
    }
    found.pop()
}

/// Returns whether the word is a temporal operator or one of the main keywords that start an item.
pub fn is_keyword(word: &str) -> bool {
    items::KEYWORDS.contains(&word) || claims::TEMPORAL.contains(&word)
}
