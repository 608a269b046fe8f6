//! Renders the results of matching a wanted protocol with an offered one, as text and as JSON.
//!
//! A match is a simulation of the wanted protocol by the offered one. Its evidence is an adapter, which answers each
//! wanted operation with a word (a sequence) of offered operations. The evidence against it is a refusal, which names
//! the moves that cannot be simulated.

mod adapter;
mod json;
mod matrix;
mod refusal;

pub(super) use json::found_json;
pub use json::{claim_json, ranking_json};

use super::counted;
use crate::check::matches::{CrossCheck, DecidedClaim, Offer, StrongestMatch, Verdict, confirmed_by};
use crate::crosscheck::Solver;
use crate::protocol::{MatchKind, Protocol};

/// The most names in a list in text. The JSON has every list in full.
const NAMES_LISTED: usize = 8;

/// Renders the evidence for a match claim's verdict, to be indented under the verdict's line.
pub fn claim_lines(claim: &DecidedClaim) -> Vec<String> {
    let sides = Sides { want: &claim.want, have: &claim.have };
    let mut lines = match &claim.verdict {
        Verdict::Holds { adapter } => adapter::lines(sides, claim.kind, adapter),
        Verdict::Fails(refusal) => refusal::lines(sides, refusal),
    };
    lines.extend(cross_check_lines(&claim.cross_checks));
    lines
}

/// Returns the caveats that a reader should get even when the evidence is hidden. [`claim_lines`] includes them all.
pub fn claim_notes(claim: &DecidedClaim) -> Vec<String> {
    let sides = Sides { want: &claim.want, have: &claim.have };
    let mut notes = match &claim.verdict {
        Verdict::Holds { adapter } => adapter::notes(sides, adapter),
        Verdict::Fails(_) => Vec::new(),
    };
    notes.extend(cross_check_notes(&claim.cross_checks));
    notes
}

/// Renders the whole output of `match`: a section for each offer, after a ranking if there are several. `offers` must
/// be sorted with the best first.
pub fn ranking_text(offers: &[Offer]) -> String {
    let mut sections = Vec::new();
    if let [best, _, ..] = offers {
        let rows = offers.iter().map(|offer| (offer.have.name.clone(), standing(offer)));
        sections.push(under(format!("Offers for {}, best first:", best.want.name), aligned(rows.collect(), "  ")));
    }
    for offer in offers {
        let heading = format!("{} for {}: {}", offer.have.name, offer.want.name, standing(offer));
        sections.push(under(heading, offer.outcome.as_ref().map_or_else(|why| vec![why.to_string()], match_lines)));
    }
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// Names the strongest kind of match that an offer has, or says `no match` or `unknown`.
pub(super) fn standing(offer: &Offer) -> String {
    match &offer.outcome {
        Ok(StrongestMatch { kind: Some(kind), .. }) => format!("{kind} match"),
        Ok(_) => "no match".into(),
        Err(_) => "unknown".into(),
    }
}

/// Renders the evidence for a match, followed by the refinement rounds if they were recorded.
pub(super) fn match_lines(found: &StrongestMatch) -> Vec<String> {
    let sides = Sides { want: &found.want, have: &found.have };
    reason_lines(found).into_iter().chain(found.matrix.iter().flat_map(|matrix| matrix::lines(sides, matrix))).collect()
}

/// Renders the adapter, the reason why there is no match or no stronger one, and the result of the cross-check.
pub(super) fn reason_lines(found: &StrongestMatch) -> Vec<String> {
    let sides = Sides { want: &found.want, have: &found.have };
    let mut lines = Vec::new();
    if let (Some(kind), Some(adapter)) = (found.kind, &found.adapter) {
        lines.extend(adapter::lines(sides, kind, adapter));
    }
    if let Some(refusal) = &found.refusal {
        let reasons = refusal::lines(sides, refusal);
        lines.extend(match refusal.kind {
            MatchKind::Flexible => reasons,
            stronger => under(format!("why there is no {stronger} match:"), reasons),
        });
    }
    lines.extend(cross_check_lines(&found.cross_checks));
    lines
}

fn solver_name(solver: Solver) -> &'static str {
    match solver {
        Solver::Sat => "SAT (varisat)",
        Solver::Smt => "SMT (Z3)",
    }
}

fn cross_check_lines(checks: &[CrossCheck]) -> Vec<String> {
    let confirmed: Vec<&str> = confirmed_by(checks).into_iter().map(solver_name).collect();
    let confirmed = (!confirmed.is_empty()).then(|| format!("cross-checked by {}", listed(confirmed, "and")));
    confirmed.into_iter().chain(cross_check_notes(checks)).collect()
}

/// Says which cross-checks did not run to the end, and why.
fn cross_check_notes(checks: &[CrossCheck]) -> Vec<String> {
    if checks.is_empty() {
        return vec!["not cross-checked: the cross-check is off".into()];
    }
    let mut notes = Vec::new();
    for solver_checks in checks.chunk_by(|a, b| a.solver == b.solver) {
        let Some(why) = solver_checks.iter().find_map(|check| check.outcome.as_ref().err()) else { continue };
        let solver = solver_name(solver_checks[0].solver);
        notes.push(match solver_checks.iter().find(|check| check.outcome.is_ok()) {
            Some(CrossCheck { definition, .. }) => format!("only the {definition} is cross-checked by {solver}: {why}"),
            None => format!("not cross-checked by {solver}: {why}"),
        });
    }
    notes
}

/// The wanted and the offered protocol, which give names to the state and operation indices in a result.
#[derive(Clone, Copy)]
struct Sides<'a> {
    want: &'a Protocol,
    have: &'a Protocol,
}

impl<'a> Sides<'a> {
    fn wanted_state(self, state: usize) -> &'a str {
        &self.want.states[state].name
    }

    fn offered_state(self, state: usize) -> &'a str {
        &self.have.states[state].name
    }

    fn offered_states(self, states: &[usize]) -> Vec<&'a str> {
        states.iter().map(|&state| self.offered_state(state)).collect()
    }

    fn wanted_operations(self, operations: &[usize]) -> Vec<&'a str> {
        operations.iter().map(|&operation| self.want.operations[operation].as_str()).collect()
    }

    /// Returns the names of a sequence of offered operations.
    fn word(self, word: &[usize]) -> Vec<&'a str> {
        word.iter().map(|&operation| self.have.operations[operation].as_str()).collect()
    }

    fn word_text(self, word: &[usize]) -> String {
        if word.is_empty() { "(nothing)".into() } else { self.word(word).join(", ") }
    }

    fn pair_text(self, want: usize, have: usize) -> String {
        format!("{} / {}", self.wanted_state(want), self.offered_state(have))
    }
}

/// Puts `lines` under a heading, indented by one level.
fn under(heading: String, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    std::iter::once(heading).chain(lines.into_iter().map(|line| format!("  {line}"))).collect()
}

/// Lays out two columns with `between` as their separator, padding the left one.
fn aligned(rows: Vec<(String, String)>, between: &str) -> Vec<String> {
    let width = rows.iter().map(|(left, _)| left.chars().count()).max().unwrap_or(0);
    rows.into_iter().map(|(left, right)| format!("{left:width$}{between}{right}", width = width.min(80))).collect()
}

/// Joins names as in "A", "A or B" and "A, B or C". A long list ends with a count of the others.
fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    if names.len() > NAMES_LISTED {
        let others = names.split_off(NAMES_LISTED - 1).len();
        names.push(format!("{others} others"));
    }
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, before)) => format!("{} {conjunction} {last}", before.join(", ")),
        None => String::new(),
    }
}
