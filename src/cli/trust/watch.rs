//! Handles each scored window: runs the controller, has its actions carried out, reports them, and saves the new
//! configuration.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use downbeat::policy::Orchestrator;
use downbeat::report::html::Timeline;
use downbeat::report::trust::Wording;
use downbeat::source::{Code, Diagnostic};
use downbeat::trust::time::{self, Micros};
use downbeat::trust::{Configuration, Controller, History, Order, Outcome, Scores};

use super::Arguments;
use super::acting::Actor;
use crate::cli::output::Output;
use crate::cli::{Format, Status, saving};

const MAX_PROBLEMS_SHOWN: u64 = 20;

/// The state of a `trust` run from one window to the next.
pub struct Watch<'a> {
    arguments: &'a Arguments,
    wording: Wording<'a>,
    controller: Controller<'a>,
    actor: Actor<'a>,
    history: History<'a>,
    timeline: Timeline<'a>,
    output: &'a mut Output,
    stdout: BufWriter<io::StdoutLock<'static>>,
    /// The configuration that was last written to `--out`.
    saved: Option<Configuration>,
    windows: u64,
    /// Whether any action has been ordered.
    has_ordered: bool,
    /// The number of unusable rows.
    problems: u64,
    pub status: Status,
}

impl<'a> Watch<'a> {
    pub fn new(
        arguments: &'a Arguments,
        orchestrator: &'a Orchestrator,
        mut controller: Controller<'a>,
        actor: Actor<'a>,
        output: &'a mut Output,
    ) -> Self {
        actor.inventory().iter().for_each(|inventory| controller.adopt(inventory));
        Watch {
            arguments,
            wording: Wording(orchestrator),
            controller,
            actor,
            history: History::new(orchestrator),
            timeline: Timeline::new(orchestrator),
            output,
            stdout: BufWriter::new(io::stdout().lock()),
            saved: None,
            windows: 0,
            has_ordered: false,
            problems: 0,
            status: Status::Success,
        }
    }

    /// Whether actions are carried out, and not only reported.
    pub fn acts(&self) -> bool {
        self.arguments.acting.acts()
    }

    /// Whether the run has lost its right to act.
    pub fn must_end(&self) -> bool {
        self.actor.ousted.is_some()
    }

    pub fn warn(&mut self, text: &str) -> io::Result<()> {
        self.stdout.flush().map(|()| self.output.warn(&format!("{text}\n")))
    }

    /// Reports an error, after flushing the output that precedes it.
    pub fn refuse(&mut self, error: Diagnostic) -> io::Result<()> {
        self.stdout.flush().map(|()| self.output.error(error))
    }

    /// Counts an unusable row as bad input. Only the first few are reported.
    pub fn unusable(&mut self, text: impl FnOnce() -> String) -> io::Result<()> {
        (self.problems, self.status) = (self.problems + 1, Status::BadInput);
        if self.problems <= MAX_PROBLEMS_SHOWN { self.warn(&format!("error: {}", text())) } else { Ok(()) }
    }

    /// Writes the configuration to `--out`, if it has changed since it was last written.
    pub fn save(&mut self, may_replace: bool) -> Result<(), Diagnostic> {
        let configuration = &self.controller.configuration;
        let Some(path) = self.arguments.out.as_ref().filter(|_| self.saved.as_ref() != Some(configuration)) else {
            return Ok(());
        };
        self.saved = Some(configuration.clone());
        saving::save_as(path, self.wording.configuration_yaml(configuration), may_replace)
    }

    /// Applies the policy to one window's scores, and reports the result. No action is taken for a window that ends
    /// before `stale`.
    pub fn window(&mut self, scores: Scores, stale: Option<Micros>) -> io::Result<()> {
        let arguments = self.arguments;
        let wording = self.wording;
        self.windows += 1;
        if arguments.rank {
            self.history.add(&scores);
            return Ok(());
        }
        if self.windows == 1 && matches!(arguments.format, Format::Text) {
            self.stdout.write_all(wording.heading(&self.controller.configuration).as_bytes())?;
        }
        if let Some(until) = self.controller.handled_until().filter(|&until| self.windows == 1 && scores.end <= until) {
            let until = time::shown(until);
            self.warn(&format!(
                "note: nothing is ordered up to {until}, which the stored state has handled; remove it to start afresh"
            ))?;
        }
        let is_stale = stale.is_some_and(|stale| scores.end < stale);
        if let Some(news) = (!is_stale).then(|| self.actor.observe()).flatten() {
            self.warn(&news)?;
        }
        let inventory = self.actor.inventory();
        let mut carry_out = |controller: &Controller, scores: &Scores, order: &Order| match is_stale {
            true => Outcome::Held("this window is long past".into()),
            false => {
                self.actor.carry_out(controller, scores, order, arguments.metrics.as_deref().is_some_and(Path::is_file))
            }
        };
        let cycle = self.controller.close_with(scores, inventory.as_ref(), &mut carry_out);
        // A recording can have millions of windows, and those without an action are scored again by the next run.
        let has_acted =
            cycle.orders.iter().any(|order| order.outcome == Outcome::Ordered || order.outcome.is_failure());
        if has_acted || (self.is_streamed() && !is_stale) {
            self.checkpoint()?;
        }
        for order in &cycle.orders {
            self.has_ordered |= order.outcome == Outcome::Ordered;
            self.status =
                self.status.max(if order.outcome.is_failure() { Status::Unexpected } else { Status::Success });
        }
        self.save(true).or_else(|error| self.refuse(error))?;
        if arguments.page.is_wanted() {
            self.timeline.add(&cycle);
        }
        if arguments.live.follow {
            self.write_page();
        }
        match arguments.format {
            Format::Text => self.stdout.write_all(wording.cycle_text(&cycle).as_bytes())?,
            Format::Json => {
                serde_json::to_writer(&mut self.stdout, &wording.cycle_json(&cycle, &self.controller.configuration))?;
                self.stdout.write_all(b"\n")?;
            }
        }
        if self.acts() || self.is_streamed() { self.stdout.flush() } else { Ok(()) }
    }

    /// Whether the samples come from a server or a pipe, so that the next window may be long in coming.
    fn is_streamed(&self) -> bool {
        self.arguments.metrics.as_ref().is_none_or(|path| path.as_os_str() == "-")
    }

    fn checkpoint(&mut self) -> io::Result<()> {
        self.actor.checkpoint(&self.controller).map_or(Ok(()), |warning| self.warn(&warning))
    }

    fn write_page(&mut self) {
        self.arguments.page.write(self.output, |_| self.timeline.page(self.problems));
    }

    /// Writes the page and the ranking or the final configuration, and returns the status of the run.
    pub fn finish(mut self) -> io::Result<Status> {
        self.checkpoint()?;
        if let Some(why) = self.actor.ousted.clone() {
            self.refuse(Diagnostic::new(Code::Usage, why))?;
        }
        if self.actor.is_in_trouble() {
            self.status = self.status.max(Status::Undecided);
        }
        self.write_page();
        let text = match (self.arguments.rank, self.arguments.format) {
            _ if self.windows == 0 => String::new(),
            (true, Format::Text) => self.wording.ranking_text(&self.history),
            (true, Format::Json) => format!("{:#}\n", self.wording.ranking_json(&self.history)),
            (false, Format::Text) if self.has_ordered => {
                format!(
                    "\n# The new configuration\n{}",
                    self.wording.configuration_yaml(&self.controller.configuration)
                )
            }
            _ => String::new(),
        };
        self.stdout.write_all(text.as_bytes())?;
        if self.problems > MAX_PROBLEMS_SHOWN {
            self.warn(&format!("and {} more rows are left out", self.problems - MAX_PROBLEMS_SHOWN))?;
        }
        if self.windows == 0 && self.output.errors.is_empty() && self.status == Status::Success {
            self.refuse(Diagnostic::new(Code::Usage, "there is no sample to score"))?;
        }
        self.stdout.flush().map(|()| self.status)
    }
}
