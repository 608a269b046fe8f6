//! The results of `check` for people.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::{matches, notes_of, readable, trace};
use crate::check::{Checked, ClaimResult, Evidence, Outcome, SubjectKind, Verdict};
use crate::protocol::topology::listed;
use crate::source::Sources;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// Whose traces, adapters and reasons are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    All,
    /// Those of claims that did not come out as expected.
    Unexpected,
    None,
}

/// The line above a system's verdicts, or above a file's matches. `label` tells it from others in a sweep.
pub fn heading(checked: &Checked, sources: &Sources, label: &str) -> String {
    let file = sources.path(checked.span.file).display();
    let file = if label.is_empty() { file.to_string() } else { format!("{file} with {label}") };
    let states = checked
        .states
        .as_ref()
        .map_or(String::new(), |count| format!(", {} {}", readable(count), plural(*count != 1u8.into(), "state")));
    match checked.kind {
        SubjectKind::System => format!("{BOLD}{file}: system {}{BOLD:#}{states}\n", checked.subject),
        SubjectKind::Topology => format!("{BOLD}{file}: topology {}{BOLD:#}{states}\n", checked.subject),
        SubjectKind::Protocol => format!("{BOLD}{file}: matches{BOLD:#}\n"),
    }
}

fn plural(is_plural: bool, noun: &str) -> String {
    format!("{noun}{}", if is_plural { "s" } else { "" })
}

/// A line for each claim, then the evidence, then the notes.
pub fn verdicts(checked: &Checked, sources: &Sources, detail: Detail) -> String {
    let mut text = String::new();
    for result in &checked.results {
        text += &verdict_line(result);
        let is_shown =
            detail == Detail::All || (detail == Detail::Unexpected && result.outcome() != Outcome::AsExpected);
        let lines = match &result.evidence {
            Some(Evidence::Trace(shown)) if is_shown => trace::lines(shown, sources),
            Some(Evidence::Reasons(reasons)) if is_shown => trace::reason_lines(reasons, sources),
            Some(Evidence::Match(decided)) if is_shown => matches::claim_lines(decided),
            Some(Evidence::Match(_)) => notes_of(checked, result),
            _ => Vec::new(),
        };
        lines.iter().for_each(|line| _ = writeln!(text, "{}", format!("          {line}").trim_end()));
    }
    if !checked.open.is_empty() {
        _ = writeln!(
            text,
            "  {DIM}open  {} {} taken to hold{DIM:#}",
            listed(&checked.open),
            if checked.open.len() == 1 { "is" } else { "are" }
        );
    }
    let yellow = AnsiColor::Yellow.on_default();
    for note in &checked.notes {
        let claim = note.claim.as_ref().map_or(String::new(), |claim| format!("{claim}: "));
        let place = sources.locate(note.span);
        let place = if place.path == sources.path(checked.span.file) {
            format!("line {}", place.line)
        } else {
            place.to_string()
        };
        _ = writeln!(text, "  {yellow}note{yellow:#}  {claim}{} {DIM}({place}){DIM:#}", note.text,);
    }
    if !checked.notes_complete && checked.results.iter().all(|result| result.verdict != Verdict::Unknown) {
        _ = writeln!(text, "  {DIM}a limit cut the search for notes short{DIM:#}");
    }
    text
}

fn verdict_line(result: &ClaimResult) -> String {
    let (mark, color) = match result.outcome() {
        Outcome::AsExpected => ("ok", AnsiColor::Green),
        Outcome::Undecided => ("?", AnsiColor::Yellow),
        Outcome::Unexpected => ("FAIL", AnsiColor::Red),
        Outcome::Bug => ("BUG", AnsiColor::Magenta),
    };
    let verdict = match (result.verdict, result.expected) {
        (Verdict::Unknown, _) => "is unknown",
        (Verdict::Holds, Verdict::Fails) => "holds, but should fail",
        (Verdict::Holds, _) => "holds",
        (Verdict::Fails, Verdict::Fails) => "fails, as expected",
        (Verdict::Fails, _) => "fails",
    };
    let style = color.on_default().bold();
    let second_opinion =
        result.is_confirmed.map(|is_confirmed| if is_confirmed { "by both engines" } else { "by one engine only" });
    let remarks: Vec<&str> = result.remark.as_deref().into_iter().chain(second_opinion).collect();
    let remark = if remarks.is_empty() { String::new() } else { format!(" {DIM}({}){DIM:#}", remarks.join("; ")) };
    format!("  {style}{mark:4}{style:#}  {} {verdict}{remark}\n", result.claim)
}

/// Counts over a whole run.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub outcomes: Vec<Outcome>,
    pub notes: usize,
    pub errors: usize,
}

impl Summary {
    pub fn add(&mut self, checked: &Checked) {
        self.outcomes.extend(checked.results.iter().map(ClaimResult::outcome));
        self.notes += checked.notes.len();
    }

    /// With `strict`, notes are failures.
    pub fn line(&self, strict: bool) -> String {
        let count = |wanted: Outcome| self.outcomes.iter().filter(|&&outcome| outcome == wanted).count();
        let kinds = [
            (count(Outcome::AsExpected), "as expected".into()),
            (count(Outcome::Unexpected), "not as expected".into()),
            (count(Outcome::Undecided) + count(Outcome::Bug), "unknown".into()),
            (self.notes, plural(self.notes != 1, "note") + if strict { " (failures under --strict)" } else { "" }),
            (self.errors, plural(self.errors != 1, "input error")),
        ];
        let parts: Vec<String> =
            kinds.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}")).collect();
        format!(
            "{BOLD}{} {}: {}{BOLD:#}\n",
            self.outcomes.len(),
            plural(self.outcomes.len() != 1, "claim"),
            parts.join(", ")
        )
    }
}
