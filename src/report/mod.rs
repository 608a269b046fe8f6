//! Renders results for people (text, HTML, SVG) and for programs (JSON, CSV, JUnit, SARIF, ITF).
//!
//! Every renderer returns its output and prints nothing. Text contains ANSI styles, which the caller may strip.

pub mod csv;
pub mod diagnostics;
pub mod digest;
pub mod drawing;
mod folding;
pub mod html;
pub mod itf;
pub mod joining;
pub mod json;
pub mod junit;
pub mod matches;
pub mod reuse;
pub mod sarif;
pub mod text;
pub mod topologies;
pub mod trace;
pub mod trust;
pub mod validation;

use crate::check::{Checked, ClaimResult, Evidence, Outcome};
use crate::protocol::topology::listed;
use crate::source::Sources;
pub use crate::source::counted;

/// One claim's result in plain words, as the JUnit, SARIF and HTML reports show it.
pub struct Finding<'a> {
    /// The result that is described.
    pub result: &'a ClaimResult,
    /// How the verdict compares with the expected one. In strict mode, the claim's notes count too.
    pub outcome: Outcome,
    /// Whether the claim is only a warning, or is waived: it did not come out as expected, but does not affect the exit code.
    pub is_warning: bool,
    /// The claim's name, its verdict and any remarks, on one line.
    pub headline: String,
    /// The lines of the evidence, such as a counterexample, followed in strict mode by the notes.
    pub details: Vec<String>,
}

/// Describes each claim of a subject. With `strict`, a warning is a failure, and so is a claim that has a note (a
/// vacuity warning).
pub fn findings<'a>(checked: &'a Checked, sources: &Sources, strict: bool) -> Vec<Finding<'a>> {
    let finding = |result: &'a ClaimResult| {
        let notes = if strict { vacuity_notes(checked, result) } else { Vec::new() };
        let notes_outcome = checked.outcome_of_notes(!notes.is_empty(), strict);
        let (verdict, remarks) = text::statement(result);
        let mut evidence = text::evidence_lines(result, sources);
        // A story ends the lines of its trace, and is what a reader of an alert wants first.
        evidence.rotate_right(usize::from(result.story.is_some() && result.evidence.is_some()));
        let details = evidence.into_iter().chain(notes.iter().map(|note| format!("note: {note}")));
        Finding {
            result,
            outcome: result.outcome().max(notes_outcome),
            is_warning: !result.counts(strict) && notes_outcome == Outcome::AsExpected,
            headline: verdict + &remarks,
            details: details.collect(),
        }
    };
    checked.results.iter().map(finding).collect()
}

/// Returns the caveats to show beside a verdict: for a match, those on its adapter and its cross-check, and for any
/// other claim its vacuity notes.
fn notes_of(checked: &Checked, result: &ClaimResult) -> Vec<String> {
    match &result.evidence {
        Some(Evidence::Match(decided)) => matches::claim_notes(decided),
        _ => vacuity_notes(checked, result),
    }
}

/// Returns the vacuity notes on a claim. A note on the whole subject is attached to its first claim.
fn vacuity_notes(checked: &Checked, result: &ClaimResult) -> Vec<String> {
    let is_about = |claim: &Option<String>| *claim.as_ref().unwrap_or(&checked.results[0].claim) == result.claim;
    checked.notes.iter().filter(|note| is_about(&note.claim)).map(|note| note.text.clone()).collect()
}

/// Says in a sentence which unbound requirements of a topology its verdicts assume to hold, if there are any.
fn open_requirements(checked: &Checked) -> Option<String> {
    let verb = if checked.open.len() == 1 { "is" } else { "are" };
    (!checked.open.is_empty()).then(|| format!("{} {verb} taken to hold", listed(&checked.open)))
}

/// Writes a count as `4,244,032`, or as `about 3.305e20` if it has more than 15 digits.
fn readable_count(count: &num_bigint::BigUint) -> String {
    let digits = count.to_string();
    if digits.len() > 15 {
        return format!("about {}.{}e{}", &digits[..1], &digits[1..4], digits.len() - 1);
    }
    let groups: Vec<&str> = digits.as_bytes().rchunks(3).rev().flat_map(std::str::from_utf8).collect();
    groups.join(",")
}
