//! The lexer. It reports the spellings of other languages, such as `&&`, and then reads them as ours so that parsing
//! can continue.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_until, take_while, take_while1};
use nom::character::complete::{anychar, char, digit1, satisfy};
use nom::combinator::{opt, recognize, rest};
use nom::{IResult, Parser};
use nom_locate::LocatedSpan;

use crate::source::{Code, Diagnostic, FileId, Span};

type Text<'a> = LocatedSpan<&'a str>;

/// The lexical class of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword. The parser tells them apart.
    Word,
    /// A name in backquotes, which is never a keyword.
    Quoted,
    Number,
    /// A number with a fractional part, which only an orchestrator accepts.
    Decimal,
    String,
    Symbol,
    /// Text that is not a token. The lexer has already reported it.
    Bad,
    /// The end of the file.
    End,
}

/// A token, which borrows its text from the source.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// The text without its quotes. For another language's symbol, it is our spelling.
    pub text: &'a str,
    pub span: Span,
    /// Whether this is the first token on its line. Only error messages and error recovery depend on it.
    pub starts_line: bool,
}

/// Each symbol with our spelling of it. A symbol comes before its prefixes, so the first match is the longest.
const SYMBOLS: &[(&str, &str)] = &[
    ("<->", "<->"),
    ("<=>", "<->"),
    ("===", "=="),
    ("!==", "!="),
    ("->", "->"),
    ("=>", "->"),
    ("<>", "!="),
    ("&&", "and"),
    ("||", "or"),
    ("/\\", "and"),
    ("\\/", "or"),
    (":=", ":="),
    ("==", "=="),
    ("!=", "!="),
    ("<=", "<="),
    (">=", ">="),
    ("..", ".."),
    ("+=", "+="),
    ("-=", "-="),
    ("&", "and"),
    ("|", "or"),
    ("!", "not"),
    ("→", "->"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("−", "-"),
    ("–", "-"),
    ("<", "<"),
    (">", ">"),
    ("=", "="),
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("/", "/"),
    ("%", "%"),
    ("(", "("),
    (")", ")"),
    ("[", "["),
    ("]", "]"),
    ("{", "{"),
    ("}", "}"),
    (",", ","),
    (":", ":"),
    (".", "."),
];

/// The class of a piece of text before it is validated.
enum Lexeme {
    /// White space or a comment.
    Blank,
    /// A comment in the style of another language.
    ForeignComment,
    Word,
    Number,
    /// Text that starts with this quote, and may lack the closing one.
    Enclosed(char),
    Symbol(&'static str),
    Other,
}

/// Returns whether the character is a line feed or a carriage return.
pub fn ends_line(c: char) -> bool {
    c == '\n' || c == '\r'
}

fn symbol(input: Text) -> IResult<Text, Lexeme> {
    let found = SYMBOLS.iter().find(|(written, _)| input.starts_with(written));
    let (written, ours) = found.ok_or(nom::Err::Error(nom::error::Error::new(input, nom::error::ErrorKind::Tag)))?;
    tag(*written).map(|_| Lexeme::Symbol(ours)).parse(input)
}

fn lexeme(input: Text) -> IResult<Text, Lexeme> {
    let enclosed = |quote: char| {
        (char(quote), take_till(move |c| c == quote || ends_line(c)), opt(char(quote)))
            .map(move |_| Lexeme::Enclosed(quote))
    };
    let word_rest = || take_while(unicode_ident::is_xid_continue);
    alt((
        take_while1(char::is_whitespace).map(|_| Lexeme::Blank),
        (tag("//"), take_till(ends_line)).map(|_| Lexeme::Blank),
        (char('#'), take_till(ends_line)).map(|_| Lexeme::ForeignComment),
        (tag("\\"), take_while1(char::is_alphabetic)).map(|_| Lexeme::Other),
        (tag("/*"), alt((recognize((take_until("*/"), tag("*/"))), rest))).map(|_| Lexeme::ForeignComment),
        (satisfy(|c| c == '_' || unicode_ident::is_xid_start(c)), word_rest()).map(|_| Lexeme::Word),
        (digit1, opt((char('.'), digit1)), word_rest()).map(|_| Lexeme::Number),
        enclosed('`'),
        enclosed('"'),
        symbol,
        anychar.map(|_| Lexeme::Other),
    ))
    .parse(input)
}

/// Splits a text into tokens, and adds its lexical errors to `errors`. The last token is always [`Kind::End`].
pub fn lex<'a>(file: FileId, text: &'a str, errors: &mut Vec<Diagnostic>) -> Vec<Token<'a>> {
    let mut input = Text::new(text);
    let mut tokens = Vec::new();
    let mut starts_line = true;
    while let Ok((after, lexeme)) = lexeme(input) {
        let span = Span { file, start: input.location_offset(), end: after.location_offset() };
        let written = &text[span.range()];
        input = after;
        let (token, error) = classify(lexeme, written, span);
        errors.extend(error);
        match token {
            Some((kind, text)) => {
                tokens.push(Token { kind, text, span, starts_line: std::mem::take(&mut starts_line) })
            }
            None => starts_line |= written.contains(ends_line),
        }
    }
    let end = tokens.last().map_or(0, |token| token.span.end);
    tokens.push(Token { kind: Kind::End, text: "", span: Span { file, start: end, end }, starts_line: true });
    tokens
}

/// Validates a lexeme. Returns its token, unless it is to be skipped, and its error if it has one.
fn classify(lexeme: Lexeme, written: &str, span: Span) -> (Option<(Kind, &str)>, Option<Diagnostic>) {
    let bad = |code, message: String| (Some((Kind::Bad, written)), Some(Diagnostic::at(code, span, message)));
    match lexeme {
        Lexeme::Blank => (None, None),
        Lexeme::ForeignComment => {
            let opener = Span { end: span.start + if written.starts_with('#') { 1 } else { 2 }, ..span };
            let error = Diagnostic::at(Code::Spelling, opener, "a comment starts with `//`, and ends with its line");
            let other_readings = "for \"not equal\", write `!=`; for the size of a set or a list, `len(…)`";
            (None, Some(if written.starts_with('#') { error.help(other_readings) } else { error }))
        }
        _ if written.contains(char::REPLACEMENT_CHARACTER) || written == "\0" => {
            (Some((Kind::Bad, written)), Some(Diagnostic::not_text(span)))
        }
        Lexeme::Word => (Some((Kind::Word, written)), None),
        Lexeme::Number if written.parse::<i64>().is_ok() => (Some((Kind::Number, written)), None),
        Lexeme::Number if written.bytes().all(|byte| byte.is_ascii_digit()) => {
            bad(Code::Limit, "this number does not fit in 64 bits".into())
        }
        Lexeme::Number if written.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => {
            (Some((Kind::Decimal, written)), None)
        }
        Lexeme::Number => {
            bad(Code::Syntax, format!("`{written}` is not a number: numbers are whole, and have no unit"))
        }
        Lexeme::Enclosed(quote) => match written[1..].strip_suffix(quote) {
            None => bad(Code::Syntax, format!("this {quote} is not closed on its line")),
            Some(inner) if inner.is_empty() || inner.contains(char::is_control) => {
                bad(Code::Syntax, "quoted text may not be empty or hold control characters".into())
            }
            Some(inner) => (Some((if quote == '`' { Kind::Quoted } else { Kind::String }, inner)), None),
        },
        Lexeme::Symbol(ours) => {
            let kind = if ours.starts_with(char::is_alphabetic) { Kind::Word } else { Kind::Symbol };
            let error = (ours != written).then(|| {
                Diagnostic::at(Code::Spelling, span, format!("`{written}` is written `{ours}`"))
                    .fix(format!("write `{ours}`"), if ours == "not" { "not " } else { ours })
            });
            (Some((kind, ours)), error)
        }
        Lexeme::Other if written == ";" => {
            (None, Some(Diagnostic::at(Code::Spelling, span, "there are no semicolons").fix("leave it out", "")))
        }
        Lexeme::Other if let Some(advice) = super::habits::symbol_advice(written) => {
            let error = Diagnostic::at(Code::Spelling, span, format!("there is no `{written}`"));
            (Some((Kind::Bad, written)), Some(error.help(advice)))
        }
        Lexeme::Other => bad(Code::Syntax, format!("`{}` has no meaning here", written.escape_debug())),
    }
}
