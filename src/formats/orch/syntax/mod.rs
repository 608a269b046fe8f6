//! Text to a syntax tree. A parse gives a tree and errors; what it could not read is left out of the tree.

pub mod ast;
mod claims;
mod expr;
mod items;
mod layout;
mod lexer;
pub mod orchestrator;
mod protocol;
mod statements;
mod tokens;
mod topology;

pub use ast::{File, Import};
pub use claims::{BUILT_IN, TOPOLOGY_BUILT_IN};

pub use layout::format;
pub use lexer::{Kind, Token, lex};
pub use tokens::RESERVED;

use crate::source::{Diagnostic, FileId};

pub fn parse(file: FileId, text: &str, errors: &mut Vec<Diagnostic>) -> File {
    let tokens = lexer::lex(file, text, errors);
    let shared = tokens::Shared::new(text, &tokens);
    let items = items::file(tokens::Tokens::new(&shared));
    let (found, unread) = shared.finish();
    errors.extend(found);
    File { items, unread }
}

/// One expression and nothing else.
pub fn parse_expression(file: FileId, text: &str, errors: &mut Vec<Diagnostic>) -> Option<ast::Expr> {
    let tokens = lexer::lex(file, text, errors);
    let shared = tokens::Shared::new(text, &tokens);
    let run = tokens::Run { item: expr::whole_expression, starts_item: |_| false, is_outside: |_| false };
    let (_, mut found) = run.items(tokens::Tokens::new(&shared));
    errors.extend(shared.finish().0);
    found.pop()
}

/// Whether the word opens an item or a formula anywhere.
pub fn is_keyword(word: &str) -> bool {
    let temporal = ["A", "E", "U", "AG", "AF", "AX", "EG", "EF", "EX", "always", "eventually", "next", "until"];
    items::KEYWORDS.contains(&word) || temporal.contains(&word)
}
