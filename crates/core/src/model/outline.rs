//! What is known of a subject (a system, topology or protocol) before it is lowered to a model. That is enough to
//! select it, or to report its claims as undecided.

use super::Severity;
use crate::source::Span;

/// The kind of thing that claims are made about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectKind {
    /// A transition system.
    System,
    /// A topology of nodes with management protocols.
    Topology,
    /// A protocol that another is claimed to match.
    Protocol,
    /// A file that a limit kept from being read, so that its subjects are not known.
    File,
}

/// A subject's name, and the names of its claims.
#[derive(Clone, Debug)]
pub struct Outline {
    /// The name under which the subject is reported.
    pub name: String,
    /// What kind of subject it is.
    pub kind: SubjectKind,
    /// Where the subject is declared.
    pub span: Span,
    /// Every claim that the subject may have, or `None` where only lowering would tell.
    pub claims: Option<Vec<ClaimHeading>>,
}

/// What a report says of a claim besides its verdict.
#[derive(Clone, Debug)]
pub struct ClaimHeading {
    /// The name of the claim.
    pub name: String,
    /// Where the claim is written.
    pub span: Span,
    /// Whether the claim is expected to fail.
    pub expect_failure: bool,
    /// How much an unexpected verdict matters.
    pub severity: Severity,
}

impl ClaimHeading {
    /// Creates the heading of a claim that should hold, and is an error if it does not.
    pub fn new(name: &str, span: Span) -> Self {
        ClaimHeading { name: name.to_owned(), span, expect_failure: false, severity: Severity::Error }
    }
}

impl Outline {
    /// Creates the outline of a file that was not read.
    pub fn of_unread(path: &std::path::Path, span: Span) -> Self {
        Outline { name: path.display().to_string(), kind: SubjectKind::File, span, claims: None }
    }

    /// Returns the names of the claims that are known.
    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        self.claims.iter().flatten().map(|claim| claim.name.as_str())
    }
}

/// What the file of a subject was taken for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    /// That, in a few words, such as "a Compose project".
    pub description: String,
    /// What reports call its files, if that is not just the subject's own.
    pub title: Option<String>,
    /// The word for one subject, if the file has many like ones that the text report tells of together, claim by claim.
    pub digested_as: Option<&'static str>,
}
