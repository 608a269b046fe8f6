//! The main loop of `check`, `prove` and `verify`. For each run of a sweep it reads this shard's files, decides their
//! subjects one at a time, and adds the results to the report.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use downbeat::budget::Stop;
use downbeat::check::{Checked, Options, Outcome, Subject};
use downbeat::load::{Batch, Settings};
use downbeat::report::text;
use downbeat::run::{self, Finished, SelectedFile};
use downbeat::source::{Diagnostic, Sources};

use super::check::Claims;
use super::output::Output;
use super::project::{Acceptance, BaselineUse};
use super::results::Renderer;
use super::session::Session;
use super::store::{FileProofs, Proofs};
use super::sweep::Sweep;
use super::{Status, join, watchdog};

/// A subject to decide in one run of a sweep.
pub struct Job<'a> {
    /// Where the certificates of the subject's file are kept, if the command uses any.
    pub folder: &'a FileProofs,
    pub subject: Subject<'a>,
    pub options: &'a Options,
}

/// What a command asks of the main loop, besides the options that all of them share.
#[derive(Default)]
pub struct Task {
    pub options: Options,
    pub strict: bool,
    pub proofs: Option<Proofs>,
    pub baseline: BaselineUse,
    /// Whether every finding comes to light, so that a waiver which matches none is of no use.
    pub finds_everything: bool,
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
    acceptance: Acceptance,
    /// Whether every input has been read and every subject begun so far.
    is_thorough: bool,
    decide: &'d mut dyn FnMut(Job) -> Result<Checked, Diagnostic>,
}

/// Calls `decide` on every selected subject and prints the report. If a limit is overrun, the watchdog finishes the
/// report.
pub fn run(
    claims: &Claims,
    task: Task,
    output: &mut Output,
    mut decide: impl FnMut(Job) -> Result<Checked, Diagnostic>,
) -> io::Result<Status> {
    let project = &claims.reading.project;
    let Task { options, strict, proofs, baseline, finds_everything } = task;
    let Ok(sweep) = Sweep::new(&claims.set).map_err(|message| output.usage_error(message)) else {
        return Ok(Status::BadInput);
    };
    let Ok(acceptance) = Acceptance::read(project, baseline, &mut output.sources).map_err(|error| output.error(error))
    else {
        return Ok(Status::BadInput);
    };
    let Ok(paths) = claims.paths_or_default().map_err(|error| output.error(error)) else {
        return Ok(Status::BadInput);
    };
    let budget = claims.limits.or_those_of(project).start(&output.progress);
    let options = Options { only: claims.only.clone(), budget, on_verdict: output.live_verdicts(), ..options };
    let exclusions = claims.reading.exclusions(output);
    let mut sources = Sources::default();
    sources.mirror(&output.sources);
    let presentation = &claims.presentation;
    let strict = strict || project.is_strict();
    let renderer = Renderer { presentation, strict, values: &sweep.runs[0], label: String::new(), is_single: false };
    let session = Mutex::new(Session::start(renderer, claims.shard, output)?);
    let on_overrun = |stop| {
        let mut session = watchdog::lock(&session);
        let code = session.give_up(stop, &options);
        // The lock is never given back, so the work adds nothing to a report that has ended.
        std::mem::forget(session);
        code
    };
    watchdog::supervise(on_overrun, || {
        let options = options.clone();
        let decide = &mut decide;
        let mut driver =
            Driver { claims, session: &session, sources, proofs, options, acceptance, is_thorough: true, decide };
        driver.expect_files(paths.iter().chain(claims.reading.merged.first()).cloned());
        match project.batch(&paths, &claims.reading.merged, &exclusions, claims.names_no_input()) {
            Ok(batch) => driver.sweep(&sweep, &batch)?,
            Err(error) => driver.session().output.error(error),
        }
        driver.is_thorough &= driver.session().output.errors.is_empty() && driver.options.budget.poll().is_ok();
        driver.look_for_leftovers(&paths, finds_everything)?;
        let mut session = driver.session();
        driver.acceptance.write_baseline(&sweep.runs, driver.is_thorough, session.output);
        let status = session.finish();
        if project.has_file() {
            driver.acceptance.offer_waiver(session.output);
        }
        status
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

    /// Reports the waivers and the certificates that nothing uses any more.
    fn look_for_leftovers(&mut self, paths: &[PathBuf], finds_everything: bool) -> io::Result<()> {
        if !self.is_thorough {
            return Ok(());
        }
        let mut session = self.session();
        if let Some(proofs) = self.proofs.as_ref().filter(|_| self.claims.shard.number == 1) {
            match proofs.sweep_up(paths) {
                Ok(orphans) => session.results.skip(orphans),
                Err(error) => session.output.error(error),
            }
        }
        if finds_everything
            && self.claims.only.is_empty()
            && let Some(unused) = self.acceptance.waivers.unused(self.claims.is_of_whole_project())
        {
            session.renderer.label.clear();
            session.add_brief(&unused, &self.options)?;
        }
        Ok(())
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
            if !self.check_run(run, batch, sweep)? {
                self.is_thorough = false;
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
    fn check_run(&mut self, run: usize, batch: &Batch, sweep: &Sweep) -> io::Result<bool> {
        let values = &sweep.runs[run];
        let shard = self.claims.shard;
        let earlier_sources = if run == 0 { 0 } else { self.sources.paths().len() };
        self.expect_files(batch.files().map(Path::to_owned));
        let mut settings = self.claims.reading.settings(values.iter().cloned(), &self.options.budget);
        settings.formulas.clone_from(&self.claims.formula);
        // The names of all claims of a file decide where each one's proof is kept, and which shard decides it.
        settings.wants_claim_names = self.proofs.is_some() || !shard.is_whole();
        settings.graded_claims.extend(self.acceptance.waivers.graded_claims().cloned());
        let mut selection = run::select(batch, &mut settings, &self.options, &mut self.sources);
        selection.errors.push(self.acceptance.waivers.read_comments(&self.sources));
        let can_go_on = selection.usage_errors.is_empty();
        self.is_thorough &= selection.stopped.is_empty();
        if !shard.is_whole() {
            let mut session = self.session();
            let work = join::describe_work(
                &selection.files,
                &settings,
                session.renderer.strict,
                &self.sources,
                earlier_sources,
            );
            session.results.add_work(&work);
            session.results.add_work(&join::digests(self.claims.reading.project.values_files()).concat());
            drop(session);
            shard.divide(&mut selection.files, run, sweep.runs.len(), &self.options);
            for (subject, claims) in selection.files.iter().flat_map(SelectedFile::left_to_others) {
                self.acceptance.waivers.pass_over(subject, &claims);
            }
        }
        let work = self.with_folders(selection.files, values);

        let mut session = self.session();
        session.renderer.is_single = selection.files_with_claims == 1 && sweep.swept.is_empty();
        session.results.skip(selection.skipped);
        for errors in selection.errors.into_iter().chain([selection.usage_errors]) {
            session.output.several_errors(errors);
        }
        session.pending = work.iter().flat_map(|(file, _)| file.selected(&self.options)).cloned().collect();
        for (_, checked) in &selection.stopped {
            session.add_brief(checked, &self.options)?;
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

    /// Gives each file the folder of its certificates.
    fn with_folders(
        &mut self,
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
                Ok(folder) => work.push((file, folder.unwrap_or_default())),
            }
        }
        work
    }

    /// Decides the subjects of one file, and reports each as soon as it is finished.
    fn check_file(&mut self, file: SelectedFile, folder: &FileProofs, settings: &Settings) -> Result<(), Halt> {
        let renderer = self.session().renderer.clone();
        let Driver { session, sources, options, decide, acceptance: Acceptance { waivers, .. }, .. } = self;
        // The engines know of no waiver, and would leave claims undecided because of a failure that is accepted.
        let fail_fast = options.fail_fast;
        let options = &Options { fail_fast: fail_fast && waivers.is_empty(), ..options.clone() };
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
                Finished::Checked(mut checked) => {
                    waivers.apply(&mut checked, renderer.values, renderer.strict, sources);
                    let rendered = renderer.render(&checked, options.budget.take_peak_memory(), sources);
                    take_off_pending().add(&checked, rendered).map_err(Halt::Output)?;
                    if fail_fast && checked.outcome(false) == Outcome::Unexpected {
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
