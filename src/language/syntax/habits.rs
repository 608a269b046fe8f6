//! Recognises the constructs of other languages, such as TLA+, PlusCal, Quint and Promela, and says what to write here.
//!
//! None of these words is reserved, so each is recognised only where it cannot be a name.

use super::expr::starts_operand;
use super::tokens::Tokens;
use crate::source::{Code, Diagnostic, Span};

const ASSERT: &str = "state an `invariant`, or `invariant name on step: …` for what is true after a step; \
    `require` only blocks the step, and checks nothing";

fn habit(word: &str, span: Span, place: &str, advice: &str) -> Diagnostic {
    Diagnostic::at(Code::Spelling, span, format!("there is no `{word}` {place}")).help(advice)
}

/// Returns the error for a foreign statement that starts here.
pub fn statement(input: Tokens) -> Option<Diagnostic> {
    let advice = match input.word(0) {
        _ if matches!(input.word(1), ":=" | "=" | "[" | "." | "+=" | "-=" | "(") => return None,
        word => statement_advice(word)?,
    };
    Some(foreign_statement(input.word(0), input.span(), advice))
}

/// Builds the error for a foreign statement that starts with `word`.
pub fn foreign_statement(word: &str, span: Span, advice: &str) -> Diagnostic {
    habit(word, span, "statement", advice)
}

/// Says what to write for a foreign statement that starts with this word. With a bracket after it, it parses as the
/// call of a procedure, so typing asks too.
pub fn statement_advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "assert" => ASSERT,
        "either" | "oneof" => {
            "write an action for each case, or `choose first in bool` and then `if first { … } else { … }`"
        }
        "await" | "assume" | "wait" => "write `require c`, or a guard with `when`",
        "with" | "nondet" => "write `choose x in D where c`",
        "while" | "loop" => {
            "a step is atomic and finite: write `for i in D where c { … }`, or an action for each round"
        }
        "match" | "switch" | "case" => "write `if m is Request { … } else if m is Ack { … }`",
        "return" | "break" | "continue" | "goto" => "put what follows under an `if`; for a value, write a `def`",
        "skip" | "pass" => "leave the block empty",
        "var" | "val" => "write `let x = e`; a `var` is declared outside the steps",
        _ => return None,
    })
}

/// Returns the error for a foreign expression that starts here.
pub fn expression(input: Tokens) -> Option<Diagnostic> {
    let advice = match (input.word(0), input.word(2)) {
        ("let" | "LET", "=" | "==") if input.is_name(1) => {
            "name the value with a `def`, or in a step with a `let` statement before this one"
        }
        ("forall", "in") if input.is_name(1) => "write `all(x in D: e)`",
        ("exists", "in") if input.is_name(1) => "write `some(x in D: e)`",
        _ => return None,
    };
    Some(habit(input.word(0), input.span(), "in an expression", advice))
}

/// Returns the error for a foreign declaration that starts here, where none of ours does.
pub fn item(input: Tokens) -> Option<Diagnostic> {
    let advice = match input.word(0) {
        _ if !starts_operand(input.skip(1)) => return None,
        "assert" => ASSERT,
        "struct" | "typedef" => "write `record Name { field: D }`",
        "process" | "proctype" => "write a `machine`, or an `action` for each of its steps",
        "let" | "val" | "fn" | "function" => "write `def name(x: D) = e`, or `const NAME = e`",
        "macro" | "inline" => "write `procedure name(x: D) { … }`",
        _ => return None,
    };
    Some(habit(input.word(0), input.span(), "declaration", advice))
}

/// Says what to write for another language's name of a value or a function, where no such name is declared.
pub fn name_advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "None" | "null" | "nil" | "NULL" | "Nil" => "an absent value is `none`",
        "Some" => "a value that is present is written as itself",
        "head" | "Head" | "first" => "a list's first item is `l[0]`",
        "append" | "Append" | "push" => "write `l + [x]`",
        "Cardinality" | "Len" | "length" | "size" | "card" => "write `len(…)`",
        _ => return None,
    })
}

/// Says what to write for a symbol that is no token here.
pub fn symbol_advice(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "'" | "′" | "’" => {
            "a step assigns with `x := e`, and then `x` is the new value; in `invariant name on step: …`, `before(x)` is the old one"
        }
        "\\A" | "∀" => "write `all(x in D: e)`",
        "\\E" | "∃" => "write `some(x in D: e)`",
        "\\in" | "∈" => "write `in`",
        "\\notin" | "∉" => "write `not in`",
        "\\cup" | "\\union" | "∪" => "write `+`",
        "\\cap" | "\\intersect" | "∩" => "write `*`",
        "\\subseteq" | "⊆" => "write `<=`",
        "~" | "¬" => "write `not`",
        "?" => "write `if c then a else b`, `optional D`, or `receive ch(v)`",
        _ => return None,
    })
}
