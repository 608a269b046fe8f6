//! Renders the results of many like subjects of one file, such as the services of a stack, claim by claim.
//!
//! Sound files fail many warnings, so a failure gets its story and no trace.

use std::cmp::Reverse;
use std::fmt::Write;

use indexmap::IndexMap;

use super::counted;
use super::text::{self, Detail};
use crate::check::{COMES_UP, Checked, ClaimResult, Evidence, Outcome, Reason, SubjectKind, Verdict};
use crate::protocol::topology::listed;
use crate::source::{Sources, Span};

/// Whether the subject is told of together with the others of its file.
pub fn is_digested(checked: &Checked) -> bool {
    checked.context.as_ref().is_some_and(|context| context.digested_as.is_some())
}

/// Whether two subjects that follow each other belong to one digest. That of a stack starts with the whole file.
pub fn are_told_together(earlier: &Checked, later: &Checked) -> bool {
    is_digested(later) && earlier.context == later.context && later.kind == SubjectKind::System
}

/// Lists why some subjects have this verdict, with a line for all those that share a reason, at the place of the first.
fn reasons(results: &[(&Checked, &ClaimResult)], detail: Detail) -> Vec<Reason> {
    let mut lines = Vec::new();
    let mut groups = IndexMap::<String, (Option<Span>, Vec<&Checked>)>::new();
    for &(checked, result) in results {
        let remarks = text::statement(result).1;
        let key = match (&result.story, &result.evidence) {
            (Some(_), Some(Evidence::Trace(trace))) if detail != Detail::None && trace.reasons.len() > 1 => {
                lines.extend(trace.reasons.iter().cloned());
                None
            }
            (Some(story), _) if detail != Detail::None => Some((format!(" {}", story.text), Some(story.span))),
            (_, Some(Evidence::Reasons(reasons))) if detail != Detail::None => {
                lines.extend(reasons.iter().cloned());
                None
            }
            _ => Some((remarks, None)).filter(|(remarks, _)| !remarks.is_empty() && results.len() > 1),
        };
        key.into_iter().for_each(|(text, span)| groups.entry(text).or_insert((span, Vec::new())).1.push(checked));
    }
    let told = |(text, (span, subjects)): (String, (_, Vec<&Checked>))| {
        let is_file = subjects.iter().all(|checked| checked.kind != SubjectKind::System);
        let names = if is_file { "the file".into() } else { listed(subjects.iter().map(|checked| &checked.subject)) };
        Reason { depth: 0, text: names + &text, span }
    };
    lines.into_iter().chain(groups.into_iter().map(told)).collect()
}

/// Renders one verdict that several subjects share, with their reasons.
fn verdict(results: &[(&Checked, &ClaimResult)], sources: &Sources, detail: Detail) -> String {
    let first = results[0].1;
    let services = results.iter().filter(|(checked, _)| checked.kind == SubjectKind::System);
    let services = Vec::from_iter(services.map(|(checked, _)| &checked.subject));
    let noun = results[0].0.context.as_ref().and_then(|context| context.digested_as).unwrap_or_default();
    let scope = match services.len() {
        0 => String::new(),
        count @ 2.. if first.verdict == Verdict::Holds => format!(" for {}", counted(count, noun)),
        _ => format!(" for {}", listed(services)),
    };
    let shares_remarks = results.iter().all(|(_, result)| text::statement(result).1 == text::statement(first).1);
    let mut text = text::verdict_line(first, &scope, shares_remarks);
    let mut reasons = if first.waiver.is_some() { Vec::new() } else { reasons(results, detail) };
    reasons.retain(|reason| reason.span.is_some() || !shares_remarks || first.story.is_some());
    text::finding_lines(first, &reasons, sources)
        .iter()
        .for_each(|line| _ = writeln!(text, "{}", text::indented(line)));
    text
}

/// Renders the heading of a file, and a line for each verdict that each claim has among its subjects.
pub fn render(subjects: &[Checked], sources: &Sources, label: &str, detail: Detail) -> String {
    let mut by_claim = IndexMap::<&str, IndexMap<_, Vec<_>>>::new();
    // The claims come in the order of the services' own, and those of only the whole file after them.
    let of_services =
        subjects.iter().filter(|checked| checked.kind == SubjectKind::System).flat_map(|checked| &checked.results);
    by_claim.extend(of_services.map(|result| (result.claim.as_str(), IndexMap::new())));
    for checked in subjects {
        // Nothing more is known of a service that may not come up, and it would not help to say so of each claim.
        let may_stay_down = checked.results.iter().any(|it| it.claim == COMES_UP && it.verdict != Verdict::Holds);
        let is_told = |result: &&ClaimResult| match (result.claim.as_str(), result.outcome()) {
            // That no value of a built model leaves its range says nothing about the user's file.
            ("in_range", outcome) => outcome > Outcome::Undecided,
            (claim, Outcome::Undecided) => claim == COMES_UP || !may_stay_down,
            _ => true,
        };
        for result in checked.results.iter().filter(is_told) {
            let verdict =
                (Reverse(result.outcome()), result.waiver.clone(), result.is_warning(), text::statement(result).0);
            by_claim.entry(&result.claim).or_default().entry(verdict).or_default().push((checked, result));
        }
    }
    by_claim.values_mut().for_each(IndexMap::sort_keys);
    let heading = subjects.first().map(|first| text::file_heading(first, sources, label));
    let verdicts = by_claim.values().flat_map(IndexMap::values).map(|results| verdict(results, sources, detail));
    heading.into_iter().chain(verdicts).chain(subjects.iter().map(|checked| text::notes(checked, sources))).collect()
}
