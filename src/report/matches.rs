//! Matches as text and as JSON.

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

/// Longer lists of names are cut in text, and whole in JSON.
const NAMES_LISTED: usize = 8;

/// The evidence for a claim's verdict, to be indented under the verdict's line.
pub fn claim_lines(claim: &DecidedClaim) -> Vec<String> {
    let sides = Sides { want: &claim.want, have: &claim.have };
    let mut lines = match &claim.verdict {
        Verdict::Holds { adapter } => adapter::lines(sides, claim.kind, adapter),
        Verdict::Fails(refusal) => refusal::lines(sides, refusal),
    };
    lines.extend(cross_check_lines(&claim.cross_checks));
    lines
}

/// What a reader who sees only a claim's verdict should still be told. [`claim_lines`] includes all of it.
pub fn claim_notes(claim: &DecidedClaim) -> Vec<String> {
    let sides = Sides { want: &claim.want, have: &claim.have };
    let mut notes = match &claim.verdict {
        Verdict::Holds { adapter } => adapter::notes(sides, adapter),
        Verdict::Fails(_) => Vec::new(),
    };
    notes.extend(cross_check_notes(&claim.cross_checks));
    notes
}

/// The whole output of `match`. Several offers get a ranking first.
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

pub(super) fn standing(offer: &Offer) -> String {
    match &offer.outcome {
        Ok(StrongestMatch { kind: Some(kind), .. }) => format!("{kind} match"),
        Ok(_) => "no match".into(),
        Err(_) => "unknown".into(),
    }
}

pub(super) fn match_lines(found: &StrongestMatch) -> Vec<String> {
    let sides = Sides { want: &found.want, have: &found.have };
    reason_lines(found).into_iter().chain(found.matrix.iter().flat_map(|matrix| matrix::lines(sides, matrix))).collect()
}

/// The adapter, or why there is no match or no stronger one.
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

fn cross_check_notes(checks: &[CrossCheck]) -> Vec<String> {
    if checks.is_empty() {
        return vec!["not cross-checked: the cross-check is off".into()];
    }
    let mut notes = Vec::new();
    for own in checks.chunk_by(|a, b| a.solver == b.solver) {
        let Some(why) = own.iter().find_map(|check| check.outcome.as_ref().err()) else { continue };
        let solver = solver_name(own[0].solver);
        notes.push(match own.iter().find(|check| check.outcome.is_ok()) {
            Some(CrossCheck { definition, .. }) => format!("only the {definition} is cross-checked by {solver}: {why}"),
            None => format!("not cross-checked by {solver}: {why}"),
        });
    }
    notes
}

/// The two protocols that positions in a result refer to.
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

fn under(heading: String, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    std::iter::once(heading).chain(lines.into_iter().map(|line| format!("  {line}"))).collect()
}

fn aligned(rows: Vec<(String, String)>, between: &str) -> Vec<String> {
    let width = rows.iter().map(|(left, _)| left.chars().count()).max().unwrap_or(0);
    rows.into_iter().map(|(left, right)| format!("{left:width$}{between}{right}", width = width.min(80))).collect()
}

/// "A", "A or B", "A, B or C".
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
