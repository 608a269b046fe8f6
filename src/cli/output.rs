//! Writes to standard output and standard error, and collects the errors of a run.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use downbeat::check::{ClaimResult, VerdictCallback};
use downbeat::report::diagnostics;
use downbeat::source::printable;
use downbeat::source::{Code, Diagnostic, Sources};
use indicatif::{ProgressBar, ProgressStyle};

use super::watchdog;

/// The most verdicts that are listed above the spinner.
const LIVE_VERDICTS: usize = 12;

/// At most this many errors are shown for one file. The first ones are those worth reading.
const MAX_ERRORS_SHOWN: usize = 50;

/// The program's output streams, with the errors that have been reported on them.
pub struct Output {
    /// The files that diagnostics point into.
    pub sources: Sources,
    /// The errors shown so far, which bear on the exit code.
    pub errors: Vec<Diagnostic>,
    /// The message and place of each error so far, by which duplicates are dropped.
    reported: HashSet<(String, Option<(PathBuf, usize)>)>,
    /// The label of the sweep's current run, which is printed before each error.
    pub context: String,
    /// The spinner, which draws only on a terminal, and only once it has been given a message.
    pub progress: ProgressBar,
}

impl Output {
    pub fn new() -> Self {
        Output {
            sources: Sources::default(),
            errors: Vec::new(),
            reported: HashSet::new(),
            context: String::new(),
            progress: ProgressBar::new_spinner()
                .with_style(ProgressStyle::with_template("{prefix}{spinner} {msg}").expect("a well-formed template")),
        }
    }

    /// On a terminal, returns a callback that lists the latest verdicts above the spinner until the report is printed.
    pub fn live_verdicts(&self) -> Option<VerdictCallback> {
        let progress = self.progress.clone();
        let list = move |system: &str, result: &ClaimResult| {
            let listed =
                progress.prefix() + &printable(&format!("  {system}: {} {}", result.claim, result.verdict)) + "\n";
            let lines = Vec::from_iter(listed.split_inclusive('\n'));
            if progress.is_finished() {
                progress.reset();
            }
            progress.set_prefix(lines[lines.len().saturating_sub(LIVE_VERDICTS)..].concat());
        };
        (!self.progress.is_hidden()).then(|| Arc::new(list) as VerdictCallback)
    }

    fn clear_progress(&self) {
        if !self.progress.message().is_empty() || !self.progress.prefix().is_empty() {
            self.progress.set_prefix("");
            self.progress.set_message("");
            self.progress.finish_and_clear();
        }
    }

    /// Prints to standard output, and strips the styles where it does not support them.
    pub fn print(&self, text: &str) -> io::Result<()> {
        self.clear_progress();
        let _writing = watchdog::hold();
        let mut stdout = anstream::stdout().lock();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
    }

    /// Prints text that has no styles, and so need not be searched for them.
    pub fn print_verbatim(&self, text: &str) -> io::Result<()> {
        self.clear_progress();
        let _writing = watchdog::hold();
        let mut stdout = io::stdout().lock();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
    }

    pub fn print_json(&self, json: &serde_json::Value) -> io::Result<()> {
        self.clear_progress();
        let _writing = watchdog::hold();
        let mut stdout = BufWriter::new(io::stdout().lock());
        serde_json::to_writer_pretty(&mut stdout, json)?;
        writeln!(stdout).and_then(|()| stdout.flush())
    }

    /// Prints to standard error, with no effect on the exit code.
    pub fn warn(&self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.clear_progress();
        let _cannot_be_reported = anstream::stderr().write_all(text.as_bytes());
    }

    pub fn error(&mut self, error: Diagnostic) {
        self.several_errors(vec![error]);
    }

    /// Reports and records the errors of one file. An error that was already reported is dropped, as happens when
    /// several files import the same one.
    pub fn several_errors(&mut self, errors: Vec<Diagnostic>) {
        if errors.is_empty() {
            return;
        }
        let sources = &self.sources;
        let identity = |error: &Diagnostic| {
            (error.message.clone(), error.span.map(|span| (sources.path(span.file).to_owned(), span.start)))
        };
        let mut fresh: Vec<Diagnostic> =
            errors.into_iter().filter(|error| self.reported.insert(identity(error))).collect();
        let unshown = fresh.len().saturating_sub(MAX_ERRORS_SHOWN);
        fresh.truncate(MAX_ERRORS_SHOWN);
        for error in &fresh {
            let context = if self.context.is_empty() { String::new() } else { format!("with {}:\n", self.context) };
            self.warn(&format!("{context}{}\n", diagnostics::render(error, sources)));
        }
        if unshown > 0 {
            self.warn(&format!("and {unshown} more errors in this file\n"));
        }
        self.errors.extend(fresh);
    }

    pub fn usage_error(&mut self, message: impl Into<String>) {
        self.error(Diagnostic::new(Code::Usage, message));
    }
}
