//! Input errors as data: a stable code, a message, source spans and suggested fixes. Rendering happens elsewhere.

use super::Span;
use crate::budget::Stop;

/// The kinds of input error. The numbers are stable: never reuse one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    /// A file cannot be read, or is not UTF-8 text.
    Unreadable = 1,
    /// A command was used wrongly.
    Usage = 2,
    /// The input passes a fixed limit on size or nesting.
    Limit = 3,
    /// A file imports itself, or a library that does not exist.
    Import = 4,
    /// A limit on the run, or an interrupt, ended the reading. The input may be fine.
    Stopped = 5,

    /// The text does not parse.
    Syntax = 101,
    /// The text uses another language's spelling, such as `&&`.
    Spelling = 102,
    /// An expression needs brackets to have one reading.
    Ambiguous = 103,

    /// A name is not declared.
    UnknownName = 201,
    /// A name is declared twice.
    Duplicate = 202,
    /// A declaration would shadow another.
    Hides = 203,
    /// A name could refer to more than one thing.
    AmbiguousName = 204,
    /// A definition depends on itself.
    Cycle = 205,

    /// An expression has the wrong type.
    Type = 301,
    /// The number of arguments or indices is wrong.
    Arity = 302,
    /// An expression has to be a constant, and is not.
    NotConstant = 303,
    /// A construct is not allowed in this place.
    Misplaced = 304,

    /// A range or a type has no values.
    EmptyRange = 401,
    /// A constant cannot be computed, or does not fit.
    BadConstant = 402,
    /// An initial value is invalid, or there is no initial state.
    InitialState = 403,
    /// In some state, whether or not it can be reached, an expression has no value that fits.
    Partial = 404,

    /// In a protocol, one operation leads from one state to different targets.
    NonDeterministic = 501,
    /// A transition keeps a capability that one of its ends does not offer.
    KeepsUnoffered = 502,
    /// The target of a fault handler does not need strictly less than its source.
    BadHandler = 503,
    /// A requirement is not bound, or is both bound and declared open.
    Unbound = 504,

    /// A file does not have the structure that its format demands.
    Malformed = 601,
    /// A file uses a part of its format that is not supported.
    Unsupported = 602,
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "E{:03}", *self as u16)
    }
}

/// A suggested edit, which replaces the text of one span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// The suggestion, in words.
    pub advice: String,
    /// The text to replace.
    pub span: Span,
    /// The text to put in its place.
    pub replacement: String,
}

/// One error in the input, with all that is needed to report it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The kind of error.
    pub code: Code,
    /// What is wrong, in words.
    pub message: String,
    /// The primary span, or `None` where no file is at fault.
    pub span: Option<Span>,
    /// Secondary spans, each with its label.
    pub related: Vec<(Span, String)>,
    /// Advice on how to correct the error.
    pub help: Option<String>,
    /// Edits that may correct the error.
    pub fixes: Vec<Fix>,
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        Diagnostic::new(Code::Stopped, stop.to_string())
    }
}

impl Diagnostic {
    /// Creates an error that points at no file.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Diagnostic { code, message: message.into(), span: None, related: Vec::new(), help: None, fixes: Vec::new() }
    }

    /// Creates an error that points at a span.
    pub fn at(code: Code, span: Span, message: impl Into<String>) -> Self {
        Diagnostic { span: Some(span), ..Diagnostic::new(code, message) }
    }

    /// Creates the error for a file that cannot be opened or read.
    pub fn unreadable(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Diagnostic::new(Code::Unreadable, format!("cannot read `{}`: {cause}", path.display()))
    }

    /// Creates the error for bytes that are not UTF-8. They all decode to one character, so they may not stand in a
    /// name.
    pub fn not_text(span: Span) -> Self {
        Diagnostic::at(Code::Unreadable, span, "this is not UTF-8 text; save the file as UTF-8")
    }

    /// Returns whether a limit ended the reading, so that the claims are undecided and the input is not known to be
    /// bad.
    pub fn is_stop(&self) -> bool {
        self.code == Code::Stopped
    }

    /// Sorts errors by span, and keeps one for each span and code: a definition that is used many times repeats its
    /// errors.
    pub fn in_order(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
        errors.sort_by(|a, b| (a.span, a.code, &a.message).cmp(&(b.span, b.code, &b.message)));
        errors.dedup_by_key(|error| (error.span, error.code));
        errors
    }

    /// Adds a secondary span with a label.
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Sets the advice on how to correct the error.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests `replacement` for the primary span. If there is no span, the advice becomes the help text.
    pub fn fix(mut self, advice: impl Into<String>, replacement: impl Into<String>) -> Self {
        match self.span {
            Some(span) => self.fixes.push(Fix { advice: advice.into(), span, replacement: replacement.into() }),
            None => self.help = Some(advice.into()),
        }
        self
    }

    /// Offers the candidate that `name` is a likely misspelling of, if there is one.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(name, candidates) {
            Some(meant) => self.fix(format!("did you mean `{meant}`?"), meant),
            None => self,
        }
    }
}

/// Returns the candidate with the least edit distance to `name`, within one edit for every three letters, ignoring
/// case.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let allowed = name.chars().count() / 3;
    candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= 4 * allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}
