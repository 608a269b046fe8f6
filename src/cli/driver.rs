//! The main loop of `check`, `prove` and `verify`. For each run of a sweep it reads this shard's files, decides their
//! subjects one at a time, and adds the results to the report.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use downbeat::budget::Stop;
use downbeat::check::{Checked, Options, Outcome, Subject};
use downbeat::load::{Batch, Settings};
use downbeat::report::text;
use downbeat::run::{self, Finished, SelectedFile};
use downbeat::source::{Diagnostic, Sources};

use super::check::Claims;
use super::output::Output;
use super::results::Renderer;
use super::session::Session;
use super::store::{FileProofs, Proofs};
use super::sweep::Sweep;
use super::{Status, watchdog};

/// A subject to decide in one run of a sweep.
pub struct Job<'a> {
    /// Where the certificates of the subject's file are kept, if the command uses any.
    pub folder: &'a FileProofs,
    pub subject: Subject<'a>,
    pub options: &'a Options,
}

/// The reason that the rest of a file is not checked.
enum Halt {
    Output(io::Error),
    FailedFast,
}

/// The state of the working thread. Only `session` is shared with the watchdog.
struct Driver<'d, 'a> {
    claims: &'a Claims,
    session: &'d Mutex<Session<'a>>,
    /// The driver's own copy of the sources, so that it need not hold the session's lock while it reads files.
    sources: Sources,
    proofs: Option<Proofs>,
    options: Options,
    decide: &'d mut dyn FnMut(Job) -> Result<Checked, Diagnostic>,
}

/// Calls `decide` on every selected subject and prints the report. If a limit is overrun, the watchdog finishes the
/// report.
pub fn run(
    claims: &Claims,
    options: Options,
    strict: bool,
    proofs: Option<Proofs>,
    output: &mut Output,
    mut decide: impl FnMut(Job) -> Result<Checked, Diagnostic>,
) -> io::Result<Status> {
    let Ok(sweep) = Sweep::new(&claims.set).map_err(|message| output.usage_error(message)) else {
        return Ok(Status::BadInput);
    };
    let budget = claims.limits.start(&output.progress);
    let options = Options { only: claims.only.clone(), budget, on_verdict: output.live_verdicts(), ..options };
    let exclusions = claims.reading.excluded.exclusions(output);
    let presentation = &claims.presentation;
    let renderer = Renderer { presentation, strict, values: &sweep.runs[0], label: String::new(), is_single: false };
    let session = Mutex::new(Session::start(renderer, output)?);
    let on_overrun = |stop| {
        let mut session = watchdog::lock(&session);
        let code = session.give_up(stop, &options);
        // The lock is never given back, so the work adds nothing to a report that has ended.
        std::mem::forget(session);
        code
    };
    watchdog::supervise(on_overrun, || {
        let options = options.clone();
        let mut driver =
            Driver { claims, session: &session, sources: Sources::default(), proofs, options, decide: &mut decide };
        let paths = claims.paths_or_here();
        driver.expect_files(paths.iter().chain(claims.reading.merged.first()).cloned());
        driver.sweep(&sweep, &Batch::new(&paths, &claims.reading.merged, &exclusions, io::stdin()))?;
        driver.session().finish()
    })
}

impl<'d, 'a> Driver<'d, 'a> {
    /// Locks the session, and brings its copy of the sources up to date.
    fn session(&self) -> MutexGuard<'d, Session<'a>> {
        let mut session = watchdog::lock(self.session);
        session.output.sources.mirror(&self.sources);
        session
    }

    /// Marks whole files as pending. Until they are read, an overrun can report only the files as undecided, not their
    /// claims.
    fn expect_files(&mut self, paths: impl Iterator<Item = PathBuf>) {
        let pending = paths.map(|path| run::unread(&path, &mut self.sources)).collect();
        self.session().pending = pending;
    }

    /// Does each run of the sweep, with a time limit that starts afresh for each.
    fn sweep(&mut self, sweep: &'a Sweep, batch: &Batch) -> io::Result<()> {
        for (run, values) in sweep.runs.iter().enumerate() {
            if run > 0 {
                if self.options.budget.is_interrupted() {
                    self.session().break_off(&Stop::Interrupted);
                    break;
                }
                self.options.budget = self.options.budget.restarted();
            }
            let next_run = sweep.runs.get(run + 1).map(|values| sweep.label(values));
            // The watchdog ends the process, so it may enforce the time limit only in the last run.
            watchdog::watch(&self.options.budget, next_run.is_none());
            let mut session = self.session();
            session.next_run = next_run;
            session.output.context = sweep.label(values);
            session.renderer.label = sweep.label(values);
            session.renderer.values = values;
            drop(session);
            if !self.check_run(run, batch, values, sweep.swept.is_empty())? {
                break;
            }
        }
        let mut session = self.session();
        session.next_run = None;
        if session.results.is_empty() && session.output.errors.is_empty() && self.claims.shard.is_whole() {
            session.output.error(run::nothing_to_check());
        }
        Ok(())
    }

    /// Does one run of the sweep. Returns whether the sweep can go on, which it cannot after a mistake in the options,
    /// or after a failure under `--fail-fast`.
    fn check_run(
        &mut self,
        run: usize,
        batch: &Batch,
        values: &[(String, String)],
        is_only_run: bool,
    ) -> io::Result<bool> {
        let shard = self.claims.shard;
        let shard_files = batch.files().enumerate().filter(|&(position, _)| shard.takes(run, position));
        self.expect_files(shard_files.map(|(_, path)| path.to_owned()));
        let mut settings = self.claims.reading.settings(values.iter().cloned(), &self.options.budget);
        settings.formulas.clone_from(&self.claims.formula);
        // The names of all claims of a file decide where each one's proof is kept.
        settings.wants_claim_names = self.proofs.is_some();
        let selection = run::select(batch, &mut settings, &self.options, &mut self.sources);
        let can_go_on = selection.usage_errors.is_empty();
        let work = self.assigned_files(run, selection.files, values);

        let mut session = self.session();
        session.renderer.is_single = selection.files_with_claims == 1 && is_only_run;
        session.results.skip(selection.skipped);
        for errors in selection.errors.into_iter().chain([selection.usage_errors]) {
            session.output.several_errors(errors);
        }
        session.pending = work.iter().flat_map(|(file, _)| file.selected(&self.options)).cloned().collect();
        for (_, checked) in selection.stopped.iter().filter(|(origin, _)| shard.takes(run, origin.position)) {
            session.add_undecided(checked, &self.options)?;
        }
        drop(session);

        for (file, folder) in work {
            match self.check_file(file, &folder, &settings) {
                Ok(()) => {}
                Err(Halt::Output(error)) => return Err(error),
                Err(Halt::FailedFast) => {
                    self.session().stop_at_failure();
                    return Ok(false);
                }
            }
        }
        Ok(can_go_on)
    }

    /// Picks the files that this shard has to check, each with the folder of its certificates.
    fn assigned_files(
        &mut self,
        run: usize,
        files: Vec<SelectedFile>,
        values: &[(String, String)],
    ) -> Vec<(SelectedFile, FileProofs)> {
        let hard_recovery = self.claims.reading.hard_recovery;
        let mut work = Vec::new();
        for file in files {
            // Every shard asks for every folder, and so sees two files that would share one.
            let folder =
                self.proofs.as_mut().map(|proofs| proofs.folder(&file.origin, &file.outlines, values, hard_recovery));
            match folder.transpose() {
                Err(error) => self.session().output.error(error),
                Ok(folder) if self.claims.shard.takes(run, file.origin.position) => {
                    work.push((file, folder.unwrap_or_default()))
                }
                Ok(_) => {}
            }
        }
        work
    }

    /// Decides the subjects of one file, and reports each as soon as it is finished.
    fn check_file(&mut self, file: SelectedFile, folder: &FileProofs, settings: &Settings) -> Result<(), Halt> {
        let renderer = self.session().renderer.clone();
        let Driver { session, sources, options, decide, .. } = self;
        let decide = |subject: Subject, options: &Options| {
            if let Subject::System(model) = subject {
                watchdog::lock(session).output.warn(&text::unsupported(model, options, sources));
            }
            decide(Job { folder, subject, options })
        };
        // The subject stays pending until its results are in the report, and the watchdog does not wait while a long
        // trace is rendered or freed.
        let take_off_pending = || {
            let mut session = watchdog::lock(session);
            session.pending.pop_front();
            session
        };
        file.decide_each(sources, settings, options, decide, |finished| {
            match finished {
                Finished::Checked(checked) => {
                    let rendered = renderer.render(&checked, options.budget.take_peak_memory(), sources);
                    take_off_pending().add(&checked, rendered).map_err(Halt::Output)?;
                    if options.fail_fast && checked.outcome(false) == Outcome::Unexpected {
                        return Err(Halt::FailedFast);
                    }
                }
                Finished::Refused(errors) => take_off_pending().output.several_errors(errors),
                Finished::Skipped(skipped) => take_off_pending().results.skip([skipped]),
            }
            Ok(())
        })
    }
}
