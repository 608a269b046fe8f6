//! Waivers: the findings that a team has accepted, which are still reported but no longer fail a run.
//!
//! A waiver never changes a verdict. It comes from the project's settings, from a baseline, or from a comment.

mod comments;
mod findings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use self::findings::Occurrence;
pub use self::findings::{Identity, Kind};
use crate::check::{COMES_UP, Checked, Reason, Severity};
use crate::load::{from_folder, is_rendered};
use crate::model::Outline;
use crate::source::{Diagnostic, Sources, Span, closest};

/// The warning that lists the waivers and severities which apply to nothing.
const IN_USE: &str = "waivers_in_use";
/// The reason of each entry of a baseline.
pub const IN_BASELINE: &str = "it is in the baseline";

/// One accepted finding.
pub struct Waiver {
    /// Which finding it is.
    pub target: Target,
    /// Why it is accepted.
    pub reason: String,
    /// Where the waiver is written.
    pub span: Span,
}

/// How a waiver names its finding.
pub enum Target {
    /// By its names, of which a person may leave some out. A part of the finding's text will do.
    Named(Identity),
    /// By all its names and its whole text, as a baseline does.
    Exact(Identity),
    /// By a line that the finding cites.
    Line {
        /// The claim, or `note`.
        claim: String,
        /// The subject, for a line that several of them cite.
        subject: Option<String>,
        /// Whether the finding is a failure or an undecided claim.
        kind: Kind,
        /// The file, from the project's folder.
        file: PathBuf,
        /// The line, counted from 1.
        line: usize,
    },
}

/// What a run has learnt about a waiver. A later case replaces an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Unmatched,
    /// Its claim was left undecided, or to another shard, so it may still be needed.
    Untried,
    /// It fits several findings of one claim, and so waives none of them.
    Ambiguous,
    Matched,
}

/// A project's waivers and severities, and what each has been applied to so far.
#[derive(Default)]
pub struct Waivers {
    /// The folder that the waivers' files are relative to.
    root: PathBuf,
    waivers: Vec<(Waiver, Usage)>,
    /// The positions of the waivers, by their claim and by their subject if they name one.
    index: HashMap<(String, Option<String>), Vec<usize>>,
    severities: IndexMap<String, (Severity, Span)>,
    claims_seen: HashSet<String>,
    /// The constants of each run so far.
    sets_seen: HashSet<BTreeMap<String, String>>,
    /// The files whose comments have been read, from the project's folder.
    files_read: HashSet<PathBuf>,
    /// How many of the sources have been looked at. Each run of a sweep adds its files to them again.
    sources_seen: usize,
    /// The findings that have been accepted for a new baseline, if one is being made.
    pub recorded: Option<Vec<Identity>>,
    /// The first finding that no waiver covers and that fails the run.
    pub first_unwaived: Option<Identity>,
}

impl Waiver {
    /// The claim, and the subject if one is named.
    fn key(&self) -> (&String, &Option<String>) {
        match &self.target {
            Target::Named(Identity { claim, subject, .. })
            | Target::Exact(Identity { claim, subject, .. })
            | Target::Line { claim, subject, .. } => (claim, subject),
        }
    }

    /// Whether the waiver fits a finding that is known to have its [key](Self::key).
    fn covers(&self, Occurrence { identity: found, lines, needs_no_subject, is_numbered, .. }: &Occurrence) -> bool {
        match &self.target {
            Target::Line { kind, file, line, .. } => {
                *kind == found.kind && lines.iter().any(|cited| cited.0 == *file && cited.1 == *line)
            }
            Target::Exact(known) => known == found,
            Target::Named(named) => {
                let file = Path::new(&found.file);
                (named.file == found.file || (is_rendered(file) && file.parent() == Some(Path::new(&named.file))))
                    && named.kind == found.kind
                    && (named.subject.is_some() || *needs_no_subject)
                    && named.is_for_run(&found.set)
                    && (!is_numbered || named.text == found.text)
                    && named
                        .text
                        .as_ref()
                        .is_none_or(|part| found.text.as_ref().is_some_and(|text| text.contains(part)))
            }
        }
    }
}

impl Waivers {
    /// Starts with no waiver, for a project in the folder `root`.
    pub fn new(root: &Path) -> Self {
        Waivers { root: root.to_owned(), ..Waivers::default() }
    }

    /// Adds a waiver.
    pub fn add(&mut self, waiver: Waiver) {
        let (claim, subject) = waiver.key();
        self.index.entry((claim.clone(), subject.clone())).or_default().push(self.waivers.len());
        self.waivers.push((waiver, Usage::Unmatched));
    }

    /// Gives every claim of this name another severity. `span` is where that is written.
    pub fn set_severity(&mut self, claim: &str, severity: Severity, span: Span) {
        self.severities.insert(claim.to_owned(), (severity, span));
    }

    /// Whether every finding counts as it is.
    pub fn is_empty(&self) -> bool {
        self.waivers.is_empty() && self.severities.is_empty() && self.recorded.is_none()
    }

    /// The claims that have been given a severity.
    pub fn graded_claims(&self) -> impl Iterator<Item = &String> {
        self.severities.keys()
    }

    /// Leaves the comments of the files that are in `sources` so far unread.
    pub fn skip_comments(&mut self, sources: &Sources) {
        self.files_read.extend(sources.paths().map(|path| from_folder(&self.root, path)));
    }

    /// Adds the waivers in the comments of each file that is new in `sources`. Returns an error for each that is
    /// malformed.
    pub fn read_comments(&mut self, sources: &Sources) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let seen = std::mem::replace(&mut self.sources_seen, sources.paths().len());
        for id in sources.ids().skip(seen).filter(|&id| !sources.text(id).is_empty()) {
            let file = from_folder(&self.root, sources.path(id));
            if self.files_read.insert(file.clone()) {
                for waiver in comments::read(id, &file, sources) {
                    waiver.map_or_else(|error| errors.push(error), |waiver| self.add(waiver));
                }
            }
        }
        errors
    }

    /// The positions of the waivers that may be about this claim of this subject.
    fn candidates(&self, claim: &str, subject: &str) -> Vec<usize> {
        let keys = [Some(subject.to_owned()), None].map(|subject| (claim.to_owned(), subject));
        keys.iter().filter_map(|key| self.index.get(key)).flatten().copied().collect()
    }

    fn mark(&mut self, position: usize, usage: Usage) {
        let known = &mut self.waivers[position].1;
        *known = usage.max(*known);
    }

    fn leave_untried(&mut self, claim: &str, subject: &str) {
        self.candidates(claim, subject).into_iter().for_each(|position| self.mark(position, Usage::Untried));
    }

    /// Records that another shard decides these claims of a subject, and so may need their waivers.
    pub fn pass_over(&mut self, subject: &Outline, claims: &[&str]) {
        self.claims_seen.extend(claims.iter().map(|&claim| claim.to_owned()));
        claims.iter().chain(&[findings::NOTE]).for_each(|claim| self.leave_untried(claim, &subject.name));
    }

    /// Gives the results their severities, and waives the findings that are accepted. `constants` are those that were
    /// set for this run.
    pub fn apply(&mut self, checked: &mut Checked, constants: &[(String, String)], strict: bool, sources: &Sources) {
        for result in &mut checked.results {
            self.claims_seen.get_or_insert_with(result.claim.as_str(), str::to_owned);
            result.severity = self.severities.get(&result.claim).map_or(result.severity, |&(severity, _)| severity);
            if result.verdict.holds().is_none() {
                self.leave_untried(&result.claim, &checked.subject);
            }
        }
        if self.severities.get(COMES_UP).is_some_and(|&(severity, _)| severity == Severity::Warning) {
            findings::unknown_while_down(checked).for_each(|result| result.severity = Severity::Warning);
        }
        if !checked.notes_complete {
            self.leave_untried(findings::NOTE, &checked.subject);
        }
        let set = BTreeMap::from_iter(constants.iter().cloned());
        let occurrences = findings::list(checked, &set, &self.root, sources);
        self.sets_seen.insert(set);
        let mut reasons = Vec::new();
        for of_claim in occurrences.chunk_by(|a, b| a.identity.claim == b.identity.claim) {
            reasons.extend(self.reasons(of_claim, &checked.subject));
        }
        findings::waive(checked, &occurrences, &reasons);
        let counts = |occurrence: &Occurrence| match occurrence.result {
            Some(position) => checked.results[position].counts(strict),
            None => strict,
        };
        let unwaived = occurrences.iter().zip(&reasons).find(|(it, reason)| reason.is_none() && counts(it));
        self.first_unwaived = self.first_unwaived.take().or(unwaived.map(|(it, _)| it.identity.clone()));
    }

    /// Returns why each finding of one claim is accepted, if it is.
    fn reasons(&mut self, occurrences: &[Occurrence], subject: &str) -> Vec<Option<String>> {
        let mut reasons = vec![None; occurrences.len()];
        for position in self.candidates(&occurrences[0].identity.claim, subject) {
            let waiver = &self.waivers[position].0;
            let mut covered = Vec::from_iter((0..occurrences.len()).filter(|&it| waiver.covers(&occurrences[it])));
            let is_ambiguous = covered.windows(2).any(|it| occurrences[it[0]].identity != occurrences[it[1]].identity);
            // Findings can read alike, and an entry then stands for one of them, so that a further one is new.
            covered.retain(|&it| reasons[it].is_none());
            match covered.first() {
                _ if is_ambiguous => self.mark(position, Usage::Ambiguous),
                Some(&first) => {
                    reasons[first] = Some(waiver.reason.clone());
                    self.mark(position, Usage::Matched);
                }
                None => {}
            }
        }
        if let Some(recorded) = &mut self.recorded {
            for (occurrence, reason) in occurrences.iter().zip(&mut reasons) {
                if reason.is_none() && !occurrence.is_cut_short {
                    recorded.push(occurrence.identity.clone());
                    *reason = Some(IN_BASELINE.into());
                }
            }
        }
        reasons
    }

    /// Returns a warning that lists the waivers which matched nothing, if there are any. Unless the run was of the
    /// `whole` project, only the files that it read count.
    pub fn unused(&self, is_whole: bool) -> Option<Checked> {
        let mut reasons = Vec::new();
        let mut add = |text: String, span: Span| reasons.push(Reason { depth: 0, text, span: Some(span) });
        let suggestion = |claim: &str| {
            let meant = closest(claim, self.claims_seen.iter().map(String::as_str));
            let meant = meant.filter(|_| !self.claims_seen.contains(claim));
            meant.map_or(String::new(), |meant| format!("; did you mean `{meant}`?"))
        };
        for (waiver, usage) in &self.waivers {
            let (claim, _) = waiver.key();
            let is_in_scope = match &waiver.target {
                // A run with other constants, or with none, may need it.
                Target::Named(named) | Target::Exact(named) => {
                    (is_whole || self.files_read.contains(Path::new(&named.file)))
                        && (named.set.is_empty() || self.sets_seen.iter().any(|set| named.is_for_run(set)))
                }
                Target::Line { .. } => true,
            };
            let text = match usage {
                Usage::Ambiguous => format!("a waiver of `{claim}` fits several findings; name one with `finding`"),
                Usage::Unmatched if is_in_scope && matches!(waiver.target, Target::Exact(_)) => {
                    format!("a finding of `{claim}` is gone; `--write-baseline` drops it from the baseline")
                }
                Usage::Unmatched if is_in_scope => {
                    format!("a waiver of `{claim}` matches no finding{}", suggestion(claim))
                }
                _ => continue,
            };
            add(text, waiver.span);
        }
        for (claim, &(_, span)) in &self.severities {
            if is_whole && !self.claims_seen.contains(claim) {
                add(format!("`{claim}` has a severity, and no file has such a claim{}", suggestion(claim)), span);
            }
        }
        let span = reasons.first()?.span?;
        Some(Checked::of_warning("waivers", IN_USE, span, reasons))
    }
}
