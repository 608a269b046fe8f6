//! From files that have been read to the subjects that are asked for, which are then lowered and decided one at a time.

use std::path::Path;

use super::shard::Share;
use crate::budget::Stop;
use crate::check::{self, Checked, Options, Subject};
use crate::load::{Batch, Deferred, Origin, Settings, Spec, Unit};
use crate::model::Outline;
use crate::source::{Code, Diagnostic, Skipped, Sources};

const NO_CLAIMS: &str = "it has nothing to check, and no file that is checked imports it";

/// The error for a run in which no claim got a result. Such a run must never count as a success.
pub fn nothing_to_check() -> Diagnostic {
    Diagnostic::new(Code::Usage, "there is nothing to check: no system, topology, match or formula")
}

/// Every subject of a spec, in the order in which they are reported: its matches, its topologies and its systems.
pub fn subjects(spec: &Spec) -> Vec<Subject<'_>> {
    let matches = spec.matches.iter().map(Subject::Match);
    let deployments = spec.deployments.iter().map(Subject::Deployment);
    matches.chain(deployments).chain(spec.models.iter().map(Subject::System)).collect()
}

/// An outline of every subject of a file, lowered or not, in the order in which they are reported.
pub fn outlines(unit: &Unit) -> Vec<Outline> {
    let lowered = subjects(&unit.spec).into_iter().map(Subject::outline);
    lowered.chain(unit.deferred.iter().map(|subject| subject.outline.clone())).collect()
}

/// The outline that stands for all subjects of a file which has not been read.
pub fn unread(path: &Path, sources: &mut Sources) -> Outline {
    Outline::of_unread(path, sources.whole_file(path))
}

/// What became of each input of a batch, before any claim is decided.
pub struct Selection {
    /// The files that have a claim which is asked for. There are none if the options are mistaken.
    pub files: Vec<SelectedFile>,
    /// How many files have claims, whether or not those are asked for.
    pub files_with_claims: usize,
    /// The files that a limit kept from being read, each with its one undecided result.
    pub stopped: Vec<(Origin, Checked)>,
    /// The errors of each file that has some.
    pub errors: Vec<Vec<Diagnostic>>,
    /// Mistakes in the options: a constant or a claim that no file has.
    pub usage_errors: Vec<Diagnostic>,
    /// What looks like input, and is not checked.
    pub skipped: Vec<Skipped>,
}

/// A file that has been read and type checked, and whose systems are not lowered yet.
pub struct SelectedFile {
    /// Where it was found.
    pub origin: Origin,
    /// All its subjects, also those that are not asked for.
    pub outlines: Vec<Outline>,
    /// How much of each subject is left to this shard.
    pub(super) shares: Vec<Share>,
    unit: Unit,
}

/// What came of one subject.
pub enum Finished {
    /// Its claims have results, which may be `unknown`.
    Checked(Checked),
    /// It has errors that only lowering or the search could find.
    Refused(Vec<Diagnostic>),
    /// It turned out to have no claim.
    Skipped(Skipped),
}

/// Reads a batch, and selects the files that [`Options::only`] asks for.
pub fn select(batch: &Batch, settings: &mut Settings, options: &Options, sources: &mut Sources) -> Selection {
    settings.named_claims.extend_from_slice(&options.only);
    settings.wants_claim_names |= !options.only.is_empty();
    let mut read = batch.read(settings, sources);
    let mut files = Vec::new();
    for (origin, unit) in std::mem::take(&mut read.units) {
        let outlines = outlines(&unit);
        if outlines.iter().any(|outline| outline.claims.as_ref().is_none_or(|claims| !claims.is_empty())) {
            files.push(SelectedFile { origin, shares: vec![Share::Whole; outlines.len()], outlines, unit });
        } else if !read.is_imported(&origin.file) {
            read.skipped.push(Skipped { file: origin.file, reason: NO_CLAIMS.into() });
        }
    }
    // What a file with errors declares is not known, so then no name can be called a mistake.
    let usage_errors = if read.is_whole() { usage_errors(&files, settings, options) } else { Vec::new() };
    let files_with_claims = files.len();
    files.retain(|file| usage_errors.is_empty() && file.selected(options).next().is_some());
    let undecided = |(origin, stop): (Origin, Diagnostic)| {
        let checked = Checked::undecided(&unread(&origin.file, sources), options, &stop.message);
        (origin, checked)
    };
    let stopped = read.stopped.into_iter().map(undecided).collect();
    Selection { files, files_with_claims, stopped, errors: read.errors, usage_errors, skipped: read.skipped }
}

fn usage_errors(files: &[SelectedFile], settings: &Settings, options: &Options) -> Vec<Diagnostic> {
    if files.is_empty() {
        return vec![nothing_to_check()];
    }
    let outlines = || files.iter().flat_map(|file| &file.outlines);
    let is_unknown = |wanted: &&String| {
        let may_have = |outline: &Outline| {
            outline.claims.is_none() || outline.claim_names().any(|claim| check::names(wanted, &outline.name, claim))
        };
        !outlines().any(may_have)
    };
    let error = |wanted: &String| {
        Diagnostic::new(Code::Usage, format!("there is no claim `{wanted}`"))
            .suggest(wanted, outlines().flat_map(Outline::claim_names))
    };
    let is_left_out = |formula: &String| {
        let is_wanted = |wanted: &String| outlines().any(|outline| check::names(wanted, &outline.name, formula));
        !options.only.is_empty() && !options.only.iter().any(is_wanted)
    };
    let left_out = settings.formula_names().filter(is_left_out).map(|formula| {
        Diagnostic::new(Code::Usage, format!("`--only` leaves out `{formula}`")).help(format!("add `--only {formula}`"))
    });
    settings.unused().into_iter().chain(options.only.iter().filter(is_unknown).map(error)).chain(left_out).collect()
}

impl SelectedFile {
    /// The subjects that are asked for.
    pub fn selected<'f>(&'f self, options: &'f Options) -> impl Iterator<Item = &'f Outline> {
        let shared = self.outlines.iter().zip(&self.shares).filter(|(_, share)| **share != Share::Nothing);
        shared.map(|(outline, _)| outline).filter(|outline| options.selects_any(outline))
    }

    /// The claims that other shards decide, with their subjects.
    pub fn left_to_others(&self) -> impl Iterator<Item = (&Outline, Vec<&str>)> {
        self.outlines.iter().zip(&self.shares).filter_map(|(outline, share)| match share {
            Share::Whole => None,
            Share::Nothing => Some((outline, outline.claim_names().collect())),
            Share::Claims { theirs, .. } => Some((outline, theirs.iter().map(String::as_str).collect())),
        })
    }

    /// Whether its subjects are built from manifests or Compose files.
    pub(super) fn is_deployment(&self) -> bool {
        self.unit.deferred.iter().any(|subject| subject.context.is_some())
    }

    /// Hands each [selected](Self::selected) subject to `decide` with the options for it, and what came of it to `report`, exactly once and in
    /// order. A model is freed before the next is lowered. An error from `report` ends the work.
    pub fn decide_each<E>(
        self,
        sources: &Sources,
        settings: &Settings,
        options: &Options,
        mut decide: impl FnMut(Subject, &Options) -> Result<Checked, Diagnostic>,
        mut report: impl FnMut(Finished) -> Result<(), E>,
    ) -> Result<(), E> {
        let SelectedFile { origin, outlines, shares, unit: Unit { spec, deferred, .. } } = self;
        let mut lowered = subjects(&spec).into_iter();
        let mut deferred = deferred.into_iter();
        for (outline, share) in outlines.iter().zip(&shares) {
            let ready = lowered.next();
            let mut unlowered = if ready.is_none() { deferred.next() } else { None };
            if *share == Share::Nothing || !options.selects_any(outline) {
                continue;
            }
            let options = &share.options(outline, options);
            let context = unlowered.as_mut().and_then(|subject| subject.context.take());
            let mut finished = match (options.budget.poll(), ready, unlowered) {
                // A lack of memory is no reason not to begin, since what used it up has been freed.
                (Err(stop @ (Stop::Time | Stop::Interrupted)), ..) => {
                    Finished::Checked(Checked::undecided(outline, options, &stop.to_string()))
                }
                (_, Some(subject), _) => decide(subject, options).into(),
                (_, _, Some(subject)) => lower_and_decide(subject, sources, settings, options, &mut decide)
                    .unwrap_or_else(|| {
                        Finished::Skipped(Skipped { file: origin.file.clone(), reason: NO_CLAIMS.into() })
                    }),
                (_, None, None) => unreachable!("each outline is of a subject"),
            };
            if let Finished::Checked(checked) = &mut finished {
                checked.context = context.map(Box::new).or(checked.context.take());
                share.narrow(checked);
            }
            report(finished)?;
        }
        Ok(())
    }
}

impl From<Result<Checked, Diagnostic>> for Finished {
    fn from(decided: Result<Checked, Diagnostic>) -> Self {
        decided.map_or_else(|error| Finished::Refused(vec![error]), Finished::Checked)
    }
}

/// Lowers a subject, decides it, and has its narrator tell what the failures mean. Returns `None` if it has no claim.
fn lower_and_decide(
    mut deferred: Deferred,
    sources: &Sources,
    settings: &Settings,
    options: &Options,
    decide: &mut impl FnMut(Subject, &Options) -> Result<Checked, Diagnostic>,
) -> Option<Finished> {
    let outline = deferred.outline.clone();
    let narrator = deferred.narrator.take();
    let patience = deferred.patience.filter(|_| !options.budget.is_timed());
    let budget = patience.map_or(options.budget.clone(), |time| options.budget.for_at_most(time));
    let lowered = match deferred.lower(sources, settings) {
        Ok(lowered) => lowered,
        Err(errors) => {
            let (stops, errors): (Vec<_>, Vec<_>) = errors.into_iter().partition(Diagnostic::is_stop);
            return Some(match stops.first().filter(|_| errors.is_empty()) {
                Some(stop) => Finished::Checked(Checked::undecided(&outline, options, &stop.message)),
                None => Finished::Refused(errors),
            });
        }
    };
    let subject = subjects(&lowered).into_iter().find(|subject| !subject.questions().is_empty())?;
    let mut finished = decide(subject, &Options { budget, ..options.clone() }).into();
    if let (Finished::Checked(checked), Subject::System(model), Some(mut narrator)) = (&mut finished, subject, narrator)
    {
        super::advice::tell(checked, model, &mut *narrator, sources, settings, options);
    }
    Some(finished)
}
