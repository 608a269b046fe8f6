//! The lexer for SMV and ISPL, and the cursor over its tokens that their recursive-descent parsers use.

use super::Read;
use super::tree::Grammar;
use crate::source::{Code, Diagnostic, FileId, Span};

/// The operators of more than one character. One that starts with another comes before it.
const LONG_OPERATORS: [&str; 11] = ["<->", "->", ":=", "..", "!=", "<=", ">=", "<>", "<<", ">>", "::"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// A keyword, an operator or a punctuation mark.
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub span: Span,
}

/// A position in a file's tokens, with the rest of the parser's state.
pub struct Cursor<'t> {
    pub grammar: &'static Grammar,
    tokens: Vec<Token<'t>>,
    position: usize,
    /// Whether an LTL formula is being parsed. There `U` is an infix operator, whereas in CTL it ends an operand of `A`
    /// or `E`.
    pub is_linear: bool,
    /// The nesting depth of the expression that is being parsed.
    pub depth: usize,
    /// The syntax errors from which the parser has recovered.
    pub errors: Vec<Diagnostic>,
}

/// Returns the length in bytes and the kind of the token that `rest` starts with. White space and comments have no
/// kind.
fn next_token(rest: &str, grammar: &Grammar) -> (usize, Option<Kind>) {
    let until = |end: &dyn Fn(char) -> bool| rest.find(end).unwrap_or(rest.len());
    let first = rest.chars().next().unwrap_or(' ');
    match first {
        _ if first.is_whitespace() => (first.len_utf8(), None),
        _ if rest.starts_with("--") => (until(&|next| "\r\n".contains(next)), None),
        _ if rest.starts_with("/--") => rest[3..].find("--/").map_or((3, Some(Kind::Symbol)), |end| (end + 6, None)),
        // As in NuSMV, the quotes are part of the name, so `"a"` and `a` are two names.
        '"' => rest[1..].find('"').map_or((1, Some(Kind::Symbol)), |end| (end + 2, Some(Kind::Name))),
        '0'..='9' => (until(&|next| !next.is_ascii_alphanumeric() && next != '_'), Some(Kind::Number)),
        _ if first == '_' || unicode_ident::is_xid_start(first) => {
            let length = until(&|next| !unicode_ident::is_xid_continue(next) && !grammar.in_names.contains(next));
            (length, Some(if grammar.is_keyword(&rest[..length]) { Kind::Symbol } else { Kind::Name }))
        }
        _ => (
            LONG_OPERATORS.iter().find(|&pair| rest.starts_with(pair)).map_or(first.len_utf8(), |pair| pair.len()),
            Some(Kind::Symbol),
        ),
    }
}

impl<'t> Cursor<'t> {
    /// Splits the whole text into tokens. This cannot fail, since an unknown character becomes a symbol that the parser
    /// rejects.
    pub fn new(file: FileId, text: &'t str, grammar: &'static Grammar) -> Self {
        let mut tokens = Vec::new();
        let mut start = 0;
        while start < text.len() {
            let (length, kind) = next_token(&text[start..], grammar);
            let span = Span { file, start, end: start + length };
            let written = &text[start..start + length];
            tokens.extend(kind.map(|kind| Token { kind, text: written, span }));
            start += length;
        }
        let end = tokens.last().map_or(0, |last| last.span.end);
        tokens.push(Token { kind: Kind::End, text: "", span: Span { file, start: end, end } });
        Cursor { grammar, tokens, position: 0, is_linear: false, depth: 0, errors: Vec::new() }
    }

    /// Fails unless nothing is left but a semicolon.
    pub fn expect_end(&mut self) -> Read<()> {
        self.take(";");
        if self.peek().kind == Kind::End { Ok(()) } else { Err(self.unexpected("an operator, or the end")) }
    }

    /// Returns the tokens that have not been consumed yet.
    pub fn ahead(&self) -> &[Token<'t>] {
        &self.tokens[self.position..]
    }

    pub fn peek(&self) -> Token<'t> {
        self.tokens[self.position]
    }

    /// Returns the next token's text if it is a symbol, and otherwise the empty string.
    pub fn symbol(&self) -> &'t str {
        if self.peek().kind == Kind::Symbol { self.peek().text } else { "" }
    }

    /// Consumes and returns the next token. It never moves past the end.
    pub fn advance(&mut self) -> Token<'t> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    /// Returns the span from `start` to the end of the last token consumed.
    pub fn since(&self, start: Span) -> Span {
        Span { end: self.tokens[self.position.saturating_sub(1)].span.end.max(start.start), ..start }
    }

    /// Consumes the next token if it is this symbol, and says whether it was.
    pub fn take(&mut self, symbol: &str) -> bool {
        let is_next = self.symbol() == symbol;
        self.position += usize::from(is_next);
        is_next
    }

    /// Builds the error that `wanted` was expected here. A name may be a misspelt keyword, so one is suggested.
    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        let Token { kind, text, span } = self.peek();
        let found = if kind == Kind::End { "the end of the file".into() } else { format!("`{}`", text.escape_debug()) };
        let error = Diagnostic::at(Code::Syntax, span, format!("expected {wanted}, and found {found}"));
        if kind == Kind::Name {
            error.suggest(text, self.grammar.keywords.split_whitespace().filter(|word| word.len() > 2))
        } else {
            error
        }
    }

    /// Consumes each of the space-separated `symbols` in turn, or fails.
    pub fn expect(&mut self, symbols: &str) -> Read<()> {
        symbols.split(' ').try_for_each(|symbol| {
            if self.take(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
        })
    }

    /// Consumes an identifier, or fails.
    pub fn name(&mut self) -> Read<Token<'t>> {
        match self.peek() {
            Token { kind: Kind::Name, .. } => Ok(self.advance()),
            Token { text, .. } if text.len() == 1 && text.starts_with(char::is_alphabetic) => {
                Err(self.unexpected("a name").help(format!("`{text}` is an operator")))
            }
            _ => Err(self.unexpected("a name")),
        }
    }

    /// Parses a comma-separated list, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() && !self.take(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Skips to the next symbol that `ends` accepts, or to the end of the file.
    pub fn skip_until(&mut self, ends: impl Fn(&str) -> bool) {
        while self.peek().kind != Kind::End && !ends(self.symbol()) {
            self.advance();
        }
    }
}
