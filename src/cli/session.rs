//! The report of a `check` in progress. The working thread adds to it, and the watchdog can finish it at any moment.

use std::collections::VecDeque;
use std::io;

use downbeat::budget::Stop;
use downbeat::check::{self, Checked, Options};
use downbeat::model::Outline;
use downbeat::run::Shard;
use downbeat::source::printable;

use super::output::Output;
use super::results::{Rendered, Renderer, Results};
use super::{Status, exit_code};

/// Everything that is needed to finish the report, which is shared behind a mutex.
pub struct Session<'a> {
    pub output: &'a mut Output,
    pub renderer: Renderer<'a>,
    /// The subjects of this run that have no results yet, in order.
    pub pending: VecDeque<Outline>,
    /// The label of the sweep's next run, if there is one.
    pub next_run: Option<String>,
    pub results: Results,
    /// The final status, once the report has been finished.
    ending: Option<Status>,
}

impl<'a> Session<'a> {
    pub fn start(renderer: Renderer<'a>, shard: Shard, output: &'a mut Output) -> io::Result<Self> {
        let results = Results::start(&renderer, shard, output)?;
        Ok(Session { output, renderer, pending: VecDeque::new(), next_run: None, results, ending: None })
    }

    pub fn add(&mut self, checked: &Checked, rendered: Rendered) -> io::Result<()> {
        self.results.add(&self.renderer, checked, rendered, self.output)
    }

    /// Adds results that have no trace, and so take no time to render.
    pub fn add_brief(&mut self, checked: &Checked, options: &Options) -> io::Result<()> {
        let rendered = self.renderer.render(checked, options.budget.take_peak_memory(), &self.output.sources);
        self.add(checked, rendered)
    }

    /// Reports that the sweep stops early, if it has a run left.
    pub fn break_off(&mut self, stop: &Stop) {
        if let Some(label) = self.next_run.take() {
            self.output.warn(&format!("the sweep ends before {label}: {stop}\n"));
            self.results.leave_undecided();
        }
    }

    /// Says what is left unchecked after a failure under `--fail-fast`.
    pub fn stop_at_failure(&mut self) {
        if let Some(next) = self.pending.front() {
            let others = match self.pending.len() - 1 {
                0 => String::new(),
                more => format!(", and {more} more after it"),
            };
            self.output.warn(&format!("not checked because of --fail-fast: {}{others}\n", printable(&next.name)));
        }
        self.pending.clear();
        self.break_off(&check::FAILED_FAST);
    }

    /// Finishes the report. A second call only returns the same status.
    pub fn finish(&mut self) -> io::Result<Status> {
        if let Some(status) = self.ending {
            return Ok(status);
        }
        let status = std::mem::take(&mut self.results).finish(&self.renderer, self.output)?;
        Ok(*self.ending.insert(status))
    }

    /// Finishes the report after an overrun, with every pending subject undecided, and returns the exit code.
    pub fn give_up(&mut self, stop: Stop, options: &Options) -> u8 {
        let reason = stop.to_string();
        let pending = std::mem::take(&mut self.pending);
        let added = pending
            .iter()
            .try_for_each(|subject| self.add_brief(&Checked::undecided(subject, options, &reason), options));
        self.break_off(&stop);
        if self.ending.is_none() {
            self.results.leave_undecided();
        }
        let finished = added.and_then(|()| self.finish());
        exit_code(finished, self.output)
    }
}
