//! Takes the results of a subject apart into single findings, and marks those that are waived.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::budget::Stop;
use crate::check::{COMES_UP, Checked, ClaimResult, Evidence, FAILED_FAST, Outcome, Reason, SubjectKind};
use crate::load::{AddedFormula, from_folder};
use crate::source::{Sources, Span};

/// What a waiver has in place of a claim's name to accept a note.
pub const NOTE: &str = "note";

/// What is accepted of a claim. A waiver of the one never covers the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It does not come out as expected. Notes are of this kind too.
    Failure,
    /// It is undecided.
    Unknown,
}

/// Names a finding without a line number, so that it outlives edits elsewhere in its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    /// The subject's file, from the project's folder and with `/` between its parts.
    pub file: String,
    /// The system, workload, service or project.
    pub subject: Option<String>,
    /// The claim, or `note`.
    pub claim: String,
    /// Whether it fails or is undecided.
    pub kind: Kind,
    /// The first line of the finding, for a note or a claim that can have several; or the text of a numbered formula.
    pub text: Option<String>,
    /// The constants that were set.
    pub set: BTreeMap<String, String>,
}

impl Identity {
    /// Whether a run with these constants has all those that are named here.
    pub(super) fn is_for_run(&self, constants: &BTreeMap<String, String>) -> bool {
        self.set.iter().all(|(name, value)| constants.get(name) == Some(value))
    }
}

/// A finding in the results of one subject.
pub struct Occurrence {
    pub identity: Identity,
    /// The position of its result, or `None` for a note.
    pub result: Option<usize>,
    /// The files and lines that it cites.
    pub lines: Vec<(PathBuf, usize)>,
    /// Whether its subject is the file as a whole, as that of a Compose project is.
    pub needs_no_subject: bool,
    /// Whether it is a formula whose name is only its position, so that nothing but its whole text tells it.
    pub is_numbered: bool,
    /// Whether it is undecided because of a limit, and so may be decided on the next run.
    pub is_cut_short: bool,
}

fn is_cut_short(result: &ClaimResult) -> bool {
    let stops = [Stop::Time, Stop::Memory, Stop::Interrupted, FAILED_FAST];
    result.outcome() == Outcome::Undecided
        && result.remark.as_ref().is_some_and(|remark| stops.iter().any(|stop| remark.contains(&stop.to_string())))
}

/// Returns the text of a formula that is named only by its position, as `spec2` and `formula1` are. Another may take
/// its place.
fn numbered_formula(result: &ClaimResult, sources: &Sources) -> Option<String> {
    let name = result.claim.rsplit('.').next()?;
    let is_numbered = |prefix: &str| name.strip_prefix(prefix).is_some_and(|number| number.parse::<usize>().is_ok());
    let text = if is_numbered("formula") {
        let path = AddedFormula::path(name);
        sources.text(sources.ids().find(|&id| sources.path(id) == path)?)
    } else if is_numbered("spec") && sources.is_quotable(result.span.file) {
        sources.slice(result.span)
    } else {
        return None;
    };
    Some(Vec::from_iter(text.split_whitespace()).join(" "))
}

/// Lists the findings of a subject: those of each claim in turn, and then the notes. A rejected proof is none, since
/// `prove` mends it, and neither is a disagreement among downbeat's own checks.
pub fn list(checked: &Checked, set: &BTreeMap<String, String>, root: &Path, sources: &Sources) -> Vec<Occurrence> {
    let file = from_folder(root, sources.path(checked.span.file));
    let file = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let occurrence = |result: Option<usize>, text: Option<String>, spans: Vec<Span>| {
        let claim = result.map(|position| &checked.results[position]);
        let places = spans.into_iter().map(|span| sources.locate(span));
        Occurrence {
            identity: Identity {
                file: file.clone(),
                subject: Some(checked.subject.clone()),
                claim: claim.map_or(NOTE, |claim| &claim.claim).to_owned(),
                kind: if claim.is_some_and(|claim| claim.verdict.holds().is_none()) {
                    Kind::Unknown
                } else {
                    Kind::Failure
                },
                text,
                set: set.clone(),
            },
            result,
            lines: places.map(|place| (from_folder(root, &place.path), place.line)).collect(),
            needs_no_subject: checked.context.is_some() && checked.kind != SubjectKind::System,
            is_numbered: claim.is_some_and(|claim| numbered_formula(claim, sources).is_some()),
            is_cut_short: claim.is_some_and(is_cut_short),
        }
    };
    let cited = |reasons: &[Reason]| Vec::from_iter(reasons.iter().filter_map(|reason| reason.span));
    let mut found = Vec::new();
    for (position, result) in checked.results.iter().enumerate() {
        if !matches!(result.outcome(), Outcome::Unexpected | Outcome::Undecided) || result.is_rejected() {
            continue;
        }
        let mut spans = vec![result.span, checked.span];
        spans.extend(result.story.as_ref().map(|story| story.span));
        match &result.evidence {
            Some(Evidence::Reasons(reasons)) if !reasons.is_empty() && result.outcome() == Outcome::Unexpected => {
                let is_alone = Reason::findings(reasons).count() == 1;
                for group in Reason::findings(reasons) {
                    let spans = [cited(group), if is_alone { spans.clone() } else { Vec::new() }].concat();
                    found.push(occurrence(Some(position), Some(group[0].text.clone()), spans));
                }
                continue;
            }
            // Only a story cites the lines that cause a failure. The hints on a spec's trace cite bystanders.
            Some(Evidence::Trace(trace)) if result.story.is_some() => spans.extend(cited(&trace.reasons)),
            _ => {}
        }
        let formula = numbered_formula(result, sources);
        if formula.is_some() {
            // A comment at the subject would waive whichever formula comes to have this number.
            spans.retain(|&span| span != checked.span);
        }
        found.push(occurrence(Some(position), formula, spans));
    }
    for note in &checked.notes {
        found.push(occurrence(None, Some(note.with_claim()), vec![note.span]));
    }
    found
}

/// Waives each finding that has a reason. A claim is waived if all its findings are. Otherwise those findings leave the
/// report, as notes do, and are only counted.
pub fn waive(checked: &mut Checked, occurrences: &[Occurrence], reasons: &[Option<String>]) {
    let mut rest = reasons;
    for of_claim in occurrences.chunk_by(|a, b| a.result == b.result) {
        let reasons = rest.split_off(..of_claim.len()).unwrap_or_default();
        let mut is_kept = reasons.iter().map(Option::is_none);
        let waived = Vec::from_iter(reasons.iter().flatten().map(String::as_str));
        match of_claim[0].result.map(|position| &mut checked.results[position]) {
            _ if waived.is_empty() => continue,
            Some(result) if waived.len() == reasons.len() => {
                result.waiver = Some(Vec::from_iter(indexmap::IndexSet::<&str>::from_iter(waived)).join("; "));
                continue;
            }
            Some(result) => {
                if let Some(Evidence::Reasons(lines)) = &mut result.evidence {
                    *lines =
                        Reason::findings(lines).filter(|_| is_kept.next() == Some(true)).flatten().cloned().collect();
                    result.span = lines[0].span.unwrap_or(result.span);
                }
            }
            None => checked.notes.retain(|_| is_kept.next() == Some(true)),
        }
        checked.waived += waived.len();
    }
    let comes_up = checked.results.iter().find(|result| result.claim == COMES_UP);
    if let Some(reason) = comes_up.and_then(|result| result.waiver.clone()) {
        unknown_while_down(checked).for_each(|result| _ = result.waiver.get_or_insert(reason.clone()));
    }
}

/// Returns the claims that are undecided because their workload or service may not come up. Whoever accepts that
/// accepts these too.
pub fn unknown_while_down(checked: &mut Checked) -> impl Iterator<Item = &mut ClaimResult> {
    let is_down = |result: &ClaimResult| result.claim == COMES_UP && result.verdict.holds() != Some(true);
    let is_down = checked.context.is_some() && checked.results.iter().any(is_down);
    checked
        .results
        .iter_mut()
        .filter(move |result| is_down && result.outcome() == Outcome::Undecided && !is_cut_short(result))
}
