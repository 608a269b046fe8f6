//! From files that have been read to the subjects that are asked for, which are then lowered and decided one at a time.

use std::path::Path;

use crate::budget::Stop;
use crate::check::{self, Checked, Options, Subject};
use crate::load::{Batch, Origin, Settings, Spec, Unit};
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
    settings.named_claims.clone_from(&options.only);
    settings.wants_claim_names |= !options.only.is_empty();
    let mut read = batch.read(settings, sources);
    let mut files = Vec::new();
    for (origin, unit) in std::mem::take(&mut read.units) {
        let outlines = outlines(&unit);
        if outlines.iter().any(|outline| outline.claims.as_ref().is_none_or(|claims| !claims.is_empty())) {
            files.push(SelectedFile { origin, outlines, unit });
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
        self.outlines.iter().filter(|outline| options.selects_any(outline))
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
        let SelectedFile { origin, outlines, unit: Unit { spec, deferred, .. } } = self;
        let undecided =
            |outline: &Outline, reason: &str| Finished::Checked(Checked::undecided(outline, options, reason));
        // A lack of memory is no reason not to begin, since what used it up has been freed.
        let past_the_end = |outline: &Outline| match options.budget.poll() {
            Err(stop @ (Stop::Time | Stop::Interrupted)) => Some(undecided(outline, &stop.to_string())),
            _ => None,
        };
        let mut finish = |subject: Subject, options: &Options| {
            decide(subject, options).map_or_else(|error| Finished::Refused(vec![error]), Finished::Checked)
        };
        for (subject, outline) in subjects(&spec).into_iter().zip(&outlines) {
            if options.selects_any(outline) {
                report(past_the_end(outline).unwrap_or_else(|| finish(subject, options)))?;
            }
        }
        for mut subject in deferred.into_iter().filter(|subject| options.selects_any(&subject.outline)) {
            let outline = subject.outline.clone();
            let context = subject.context.take();
            let mut narrator = subject.narrator.take();
            let patience = subject.patience.filter(|_| !options.budget.is_timed());
            let budget = patience.map_or(options.budget.clone(), |time| options.budget.for_at_most(time));
            let mut finished = past_the_end(&outline).unwrap_or_else(|| match subject.lower(sources, settings) {
                Ok(lowered) => match subjects(&lowered).into_iter().find(|subject| !subject.questions().is_empty()) {
                    Some(subject) => {
                        let mut finished = finish(subject, &Options { budget, ..options.clone() });
                        if let (Finished::Checked(checked), Subject::System(model), Some(narrator)) =
                            (&mut finished, subject, &mut narrator)
                        {
                            super::advice::tell(checked, model, &mut **narrator, sources, settings, options);
                        }
                        finished
                    }
                    None => Finished::Skipped(Skipped { file: origin.file.clone(), reason: NO_CLAIMS.into() }),
                },
                Err(errors) => match errors.into_iter().partition::<Vec<_>, _>(Diagnostic::is_stop) {
                    (stops, errors) if errors.is_empty() && !stops.is_empty() => undecided(&outline, &stops[0].message),
                    (_, errors) => Finished::Refused(errors),
                },
            });
            if let Finished::Checked(checked) = &mut finished {
                checked.context = context.map(Box::new);
            }
            report(finished)?;
        }
        Ok(())
    }
}
