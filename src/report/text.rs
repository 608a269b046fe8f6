//! Renders the results of `check` for a terminal.
//!
//! Text that comes from an input file passes through `printable`, so that it cannot forge a line of the report.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;

use super::{matches, notes_of, open_requirements, readable_count, trace};
use crate::budget::Stop;
use crate::check::proofs::Standing;
use crate::check::{Checked, ClaimResult, Evidence, Options, Outcome, Reason, SubjectKind, Verdict};
use crate::model::{Claim, Context, Goal, Model, Role};
use crate::source::{Skipped, Sources, printable};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
/// The most skipped files that are listed for one reason. The JSON report lists them all.
const MAX_SKIPPED_SHOWN: usize = 20;
/// The most findings that are listed for one claim on a deployment file. Its notes count as one warning's.
const MAX_ERRORS_SHOWN: usize = 8;
const MAX_WARNINGS_SHOWN: usize = 3;

/// Selects the claims whose evidence (a trace, an adapter or an explanation) is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Print the evidence of every claim.
    All,
    /// Print the evidence of the claims that did not come out as expected.
    Unexpected,
    /// Print verdicts and notes, but no evidence.
    None,
}

/// Renders the line above a subject's verdicts, with its number of states if that is known. In a parameter sweep,
/// `label` gives this run's constants; otherwise it is empty.
pub fn heading(checked: &Checked, sources: &Sources, label: &str) -> String {
    let file = labelled_file(checked, sources, label);
    let context = checked.context.as_ref().map_or(String::new(), |context| match checked.kind {
        SubjectKind::System => format!(" of {}", context.description),
        _ => format!(", {}", context.description),
    });
    let states = checked.states.as_ref().map_or(String::new(), |count| {
        format!(", {} {}", readable_count(count), plural(*count != 1u8.into(), "state"))
    });
    let title = match checked.kind {
        SubjectKind::System => format!("{file}: system {}{context}", checked.subject),
        SubjectKind::Topology => format!("{file}: topology {}{context}", checked.subject),
        SubjectKind::Protocol => format!("{file}: matches"),
        SubjectKind::File => file,
    };
    format!("{BOLD}{}{BOLD:#}{states}\n", printable(&title))
}

/// Renders the line above the verdicts of all subjects of a file.
pub(super) fn file_heading(checked: &Checked, sources: &Sources, label: &str) -> String {
    let Some(Context { description, title, .. }) = checked.context.as_deref() else {
        return heading(checked, sources, label);
    };
    let files = title.as_ref().map_or_else(|| labelled_file(checked, sources, label), |title| labelled(title, label));
    format!("{BOLD}{}{BOLD:#}\n", printable(&format!("{files}: {description}")))
}

fn labelled(file: impl std::fmt::Display, label: &str) -> String {
    if label.is_empty() { file.to_string() } else { format!("{file} with {label}") }
}

fn labelled_file(checked: &Checked, sources: &Sources, label: &str) -> String {
    labelled(sources.path(checked.span.file).display(), label)
}

/// Renders the first findings on a deployment file, so that its report fits on a screen.
pub(super) fn finding_lines(result: &ClaimResult, findings: &[Reason], sources: &Sources) -> Vec<String> {
    let most = if result.outcome() == Outcome::Unexpected && !result.is_warning() {
        MAX_ERRORS_SHOWN
    } else {
        MAX_WARNINGS_SHOWN
    };
    trace::first_reason_lines(findings, most, sources)
}

/// Indents a line of evidence under its verdict.
pub(super) fn indented(line: &str) -> String {
    format!("          {}", printable(line)).trim_end().to_owned()
}

fn plural(is_plural: bool, noun: &str) -> String {
    format!("{noun}{}", if is_plural { "s" } else { "" })
}

/// Renders each claim's verdict with its evidence, and then the subject's assumptions and vacuity notes.
pub fn verdicts(checked: &Checked, sources: &Sources, detail: Detail) -> String {
    let mut text = String::new();
    for result in &checked.results {
        text += &verdict_line(result, "", true);
        let shows_evidence =
            detail == Detail::All || (detail == Detail::Unexpected && result.outcome() != Outcome::AsExpected);
        let lines = match &result.evidence {
            _ if result.waiver.is_some() => Vec::new(),
            Some(Evidence::Reasons(reasons)) if shows_evidence && checked.context.is_some() => {
                finding_lines(result, reasons, sources)
            }
            _ if shows_evidence => evidence_lines(result, sources),
            Some(Evidence::Match(_)) => notes_of(checked, result),
            _ => Vec::new(),
        };
        lines.iter().for_each(|line| _ = writeln!(text, "{}", indented(line)));
    }
    text + &what_to_try(checked) + &notes(checked, sources)
}

/// Says how far the search of a system got, and what to try, if a limit left claims unknown.
fn what_to_try(checked: &Checked) -> String {
    let stopped_by = |stop: &Stop| {
        let is_stopped =
            |result: &&ClaimResult| result.verdict == Verdict::Unknown && result.remark == Some(stop.to_string());
        checked.results.iter().filter(is_stopped).count()
    };
    let limits = [(Stop::Time, "--time-limit"), (Stop::Memory, "--memory-limit")];
    let Some((stop, option)) = limits.iter().find(|(stop, _)| stopped_by(stop) > 0 && checked.effort.work > 0) else {
        return String::new();
    };
    let progress = match (&checked.states, checked.effort.depth) {
        (Some(_), _) => "all the states were found".into(),
        (None, Some(depth)) => format!("the search stored {} states, up to {depth} steps deep", checked.effort.stored),
        (None, None) => "the search did not get through the states".into(),
    };
    let fewer = if stopped_by(stop) > 1 { "fewer claims with `--only`, " } else { "" };
    format!("  {DIM}{progress}; try {fewer}a smaller model, or a higher `{option}`{DIM:#}\n")
}

/// Renders a subject's assumptions and vacuity notes.
pub(super) fn notes(checked: &Checked, sources: &Sources) -> String {
    let mut text = String::new();
    if let Some(open) = open_requirements(checked) {
        _ = writeln!(text, "  {DIM}open  {}{DIM:#}", printable(&open));
    }
    let yellow = AnsiColor::Yellow.on_default();
    let shown = if checked.context.is_some() { MAX_WARNINGS_SHOWN } else { usize::MAX };
    for note in checked.notes.iter().take(shown) {
        let place = sources.locate(note.span);
        let place = if place.path == sources.path(checked.span.file) {
            format!("line {}", place.line)
        } else {
            place.to_string()
        };
        _ = writeln!(text, "  {yellow}note{yellow:#}  {} {DIM}({place}){DIM:#}", printable(&note.with_claim()));
    }
    if checked.notes.len() > shown {
        _ = writeln!(text, "        {}", trace::more(checked.notes.len() - shown));
    }
    if !checked.notes_complete && checked.results.iter().any(|result| result.verdict != Verdict::Unknown) {
        _ = writeln!(text, "  {DIM}the search for notes was cut short{DIM:#}");
    }
    text
}

/// Renders a line for each selected claim that no engine can decide, to be shown before a search of the others. It is
/// empty if there are no others, since the report then comes at once.
pub fn unsupported(model: &Model, options: &Options, sources: &Sources) -> String {
    let selected = Vec::from_iter(
        model.claims.iter().filter(|claim| claim.role == Role::Stated && options.selects(&model.name, &claim.name)),
    );
    let line = |claim: &&Claim| {
        let Goal::Unsupported(why) = claim.goal else { return None };
        Some(format!("{}: {} will be unknown: {why}\n", sources.locate(claim.span), printable(&claim.name)))
    };
    let lines = Vec::from_iter(selected.iter().filter_map(line));
    if lines.len() < selected.len() { lines.concat() } else { String::new() }
}

/// Lists the files that were not checked, grouped by the reason.
pub fn skipped(skipped: &[Skipped]) -> String {
    let mut by_reason = IndexMap::<&str, Vec<_>>::new();
    skipped.iter().for_each(|entry| by_reason.entry(&entry.reason).or_default().push(&entry.file));
    let mut text = String::new();
    for (reason, files) in by_reason {
        _ = writeln!(text, "{BOLD}skipped{BOLD:#}: {}", printable(reason));
        for file in files.iter().take(MAX_SKIPPED_SHOWN) {
            // The dash keeps a file's name from looking like a verdict.
            _ = writeln!(text, "  - {}", printable(&file.to_string_lossy()));
        }
        if files.len() > MAX_SKIPPED_SHOWN {
            _ = writeln!(text, "  … {} more, which `--format json` shows", files.len() - MAX_SKIPPED_SHOWN);
        }
    }
    text
}

/// Returns the word that starts a verdict's line, and its colour.
pub(super) fn mark(outcome: Outcome, is_warning: bool) -> (&'static str, AnsiColor) {
    match outcome {
        Outcome::AsExpected => ("ok", AnsiColor::Green),
        Outcome::Undecided => ("?", AnsiColor::Yellow),
        Outcome::Unexpected if is_warning => ("warn", AnsiColor::Yellow),
        Outcome::Unexpected => ("FAIL", AnsiColor::Red),
        Outcome::Bug => ("BUG", AnsiColor::Magenta),
    }
}

/// Returns the mark of a claim, which sets a waived finding and a stale proof apart from a failure.
pub(super) fn claim_mark(result: &ClaimResult, outcome: Outcome, is_warning: bool) -> (&'static str, AnsiColor) {
    match result.proof.as_ref().map(|proof| proof.standing) {
        _ if result.waiver.is_some() => ("waived", AnsiColor::Cyan),
        Some(Standing::Stale) => ("stale", AnsiColor::Yellow),
        _ => mark(outcome, is_warning),
    }
}

/// Renders a verdict, which `scope` may say is that of several subjects.
pub(super) fn verdict_line(result: &ClaimResult, scope: &str, shows_remarks: bool) -> String {
    let (mark, color) = claim_mark(result, result.outcome(), result.is_warning());
    let style = color.on_default().bold();
    let (verdict, remarks) = statement(result);
    let remarks = if remarks.is_empty() || !shows_remarks {
        String::new()
    } else {
        format!("{DIM}{}{DIM:#}", printable(&remarks))
    };
    format!("  {style}{mark:4}{style:#}  {}{remarks}\n", printable(&(verdict + scope)))
}

/// Returns the claim's name with its verdict, and separately the remarks in parentheses, which may be empty. If the
/// claim's certificate was rejected, that is stated in place of the verdict.
pub(super) fn statement(result: &ClaimResult) -> (String, String) {
    let rejected = result.proof.as_ref().filter(|proof| proof.standing.is_rejected());
    let verdict = match (rejected.map(|proof| proof.standing), result.verdict, result.expected) {
        (Some(Standing::Stale), Verdict::Holds, _) => "still holds, but its proof is stale",
        (Some(Standing::Stale), Verdict::Fails, _) => "still fails as expected, but its proof is stale",
        (Some(Standing::Stale), ..) => "has a proof that does not fit the spec as it is now",
        (Some(_), Verdict::Holds, _) => "holds, but has no valid proof",
        (Some(_), Verdict::Fails, _) => "fails as expected, but has no valid proof",
        (Some(Standing::Missing), ..) => "has no proof",
        (Some(_), ..) => "has a damaged proof",
        (_, Verdict::Unknown, _) => "is unknown",
        (_, Verdict::Holds, Verdict::Fails) => "holds, but should fail",
        (_, Verdict::Holds, _) => "holds",
        (_, Verdict::Fails, Verdict::Fails) => "fails, as expected",
        (_, Verdict::Fails, _) => "fails",
    };
    let confirmation =
        result.is_confirmed.map(|is_confirmed| if is_confirmed { "by both engines" } else { "by one engine only" });
    let unreadable = rejected.filter(|proof| proof.standing != Standing::Stale);
    let renewal_advice =
        unreadable.map(|proof| format!("`downbeat prove` with the same arguments writes {}", proof.path.display()));
    let remarks: Vec<&str> =
        [result.remark.as_deref(), confirmation, renewal_advice.as_deref(), result.waiver.as_deref()]
            .into_iter()
            .flatten()
            .collect();
    let verdict = if result.delay.is_some() { "is computed" } else { verdict };
    (
        format!("{} {verdict}", result.claim),
        if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) },
    )
}

/// Renders a result's trace, explanation or match as lines without indentation.
pub(super) fn evidence_lines(result: &ClaimResult, sources: &Sources) -> Vec<String> {
    match &result.evidence {
        Some(Evidence::Trace(shown)) => trace::lines(shown, sources),
        Some(Evidence::Reasons(reasons)) => trace::reason_lines(reasons, sources),
        Some(Evidence::Match(decided)) => matches::claim_lines(decided),
        None => Vec::new(),
    }
}

/// The totals of a whole run, from which the report's last line is made.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The outcome of each claim so far.
    pub outcomes: Vec<Outcome>,
    /// The number of claims of severity `warning` whose verdict is not the expected one.
    pub warnings: usize,
    /// The number of claims that are waived. They have no place among the outcomes.
    pub waived_claims: usize,
    /// The number of other waived findings, which are not listed.
    pub waived_findings: usize,
    /// Whether a proof was rejected whose claim has not been decided in its place.
    pub has_open_proofs: bool,
    /// The number of vacuity notes.
    pub notes: usize,
    /// The number of paths that were not checked. The caller sets it.
    pub skipped: usize,
    /// The number of input errors. The caller sets it.
    pub errors: usize,
    /// The status of the certificate of each claim that has one, or should have one.
    pub standings: Vec<Standing>,
}

impl Summary {
    /// Adds one subject's claims and notes to the totals.
    pub fn add(&mut self, checked: &Checked) {
        let (waived, counted): (Vec<_>, Vec<_>) = checked.results.iter().partition(|result| result.waiver.is_some());
        self.waived_claims += waived.len();
        self.waived_findings += checked.waived;
        self.has_open_proofs |= counted.iter().any(|result| result.is_rejected() && result.engine == "proof");
        self.outcomes.extend(counted.iter().map(|result| result.outcome()));
        self.standings.extend(checked.results.iter().filter_map(|result| Some(result.proof.as_ref()?.standing)));
        // A rejected certificate has a count of its own, and must not be counted twice.
        let counts_as_warning = |result: &&ClaimResult| {
            result.is_warning() && result.outcome() == Outcome::Unexpected && !result.is_rejected()
        };
        self.warnings += counted.into_iter().filter(counts_as_warning).count();
        self.notes += checked.notes.len();
    }

    /// The number of claims so far.
    pub fn claims(&self) -> usize {
        self.outcomes.len() + self.waived_claims
    }

    /// Says what to do about the rejected proofs, in a line that is empty if there are none.
    pub fn advice_on_proofs(&self) -> &'static str {
        match self.standings.contains(&Standing::Stale) {
            true if self.has_open_proofs => {
                "A stale proof follows a harmless edit too. `--decide` tells which claims still hold, with a \
                 counterexample for the others.\n"
            }
            true => "`downbeat prove` with the same paths and settings renews the stale proofs.\n",
            false => "",
        }
    }

    /// Renders the totals as one line, leaving out those that are zero. With `strict`, it says that warnings and notes
    /// are failures.
    pub fn line(&self, strict: bool) -> String {
        let under_strict = if strict { " (failures under --strict)" } else { "" };
        let count = |wanted: Outcome| self.outcomes.iter().filter(|&&outcome| outcome == wanted).count();
        let rejected = self.standings.iter().filter(|standing| standing.is_rejected()).count();
        let valid_proofs = self.standings.len() - rejected;
        let verb = if self.standings.contains(&Standing::Written) { " written" } else { " accepted" };
        let totals = [
            (count(Outcome::AsExpected), "as expected".into()),
            (count(Outcome::Unexpected) - rejected - self.warnings, "not as expected".into()),
            (self.warnings, plural(self.warnings != 1, "warning") + under_strict),
            (self.waived_claims, "waived".into()),
            (rejected, "without a valid proof".into()),
            (count(Outcome::Undecided) + count(Outcome::Bug), "unknown".into()),
            (valid_proofs, plural(valid_proofs != 1, "proof") + verb),
            (self.notes, plural(self.notes != 1, "note") + under_strict),
            (self.waived_findings, plural(self.waived_findings != 1, "other finding") + " waived"),
            (self.skipped, plural(self.skipped != 1, "path") + " skipped"),
            (self.errors, plural(self.errors != 1, "input error")),
        ];
        let parts: Vec<String> =
            totals.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}")).collect();
        format!("{BOLD}{} {}: {}{BOLD:#}\n", self.claims(), plural(self.claims() != 1, "claim"), parts.join(", "))
    }
}
