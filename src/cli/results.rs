//! Renders the results of claims in the selected format. Text, JSON and CSV are streamed, and the other formats are
//! written at the end.

use std::io;
use std::path::PathBuf;

use clap::ValueEnum;
use downbeat::check::{self, Checked};
use downbeat::report::csv::{self, Cost};
use downbeat::report::joining::Receipt;
use downbeat::report::text::{self, Detail, Summary};
use downbeat::report::{digest, html, itf, json, junit, sarif};
use downbeat::run::Shard;
use downbeat::source::{Skipped, Sources};
use indexmap::IndexSet;

use super::file_names::{FreeStems, hex_digest};
use super::output::Output;
use super::page::Page;
use super::{Status, exit_code, saving};

/// The options that control how results are reported.
#[derive(clap::Args)]
pub struct Presentation {
    /// How to print the results
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// For which claims to show traces and explanations [default: all for one file, unexpected for several]
    #[arg(long, value_enum)]
    evidence: Option<Evidence>,
    #[command(flatten)]
    pub page: Page,
    /// Write each trace into this folder in ITF, the format of Apalache and Quint
    #[arg(long, value_name = "DIR")]
    itf: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
    Junit,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
enum Evidence {
    All,
    Unexpected,
    None,
}

/// How the results of one run of a sweep are shown.
#[derive(Clone)]
pub struct Renderer<'a> {
    pub presentation: &'a Presentation,
    pub strict: bool,
    /// The constants that were set, and their values in this run.
    pub values: &'a [(String, String)],
    /// The values of the swept constants, which tell this run from the others.
    pub label: String,
    /// Whether there is one file and no sweep, in which case all evidence is shown by default.
    pub is_single: bool,
}

/// One subject's results in the output format. Rendering a long trace is slow, so it is a step of its own that holds no
/// lock which the watchdog needs.
pub struct Rendered {
    body: Body,
    /// The claim's full name and the ITF text, for each trace.
    traces: Vec<(String, String)>,
}

enum Body {
    Text {
        heading: String,
        verdicts: String,
    },
    /// The text waits for the other subjects of the file.
    Digested,
    Json(String),
    Csv(String),
    Junit(Box<quick_junit::TestSuite>),
    Sarif(Vec<serde_json::Value>),
}

impl Renderer<'_> {
    fn detail(&self) -> Detail {
        match self.presentation.evidence {
            Some(Evidence::All) => Detail::All,
            None if self.is_single => Detail::All,
            Some(Evidence::Unexpected) | None => Detail::Unexpected,
            Some(Evidence::None) => Detail::None,
        }
    }

    pub fn render(&self, checked: &Checked, peak_bytes: usize, sources: &Sources) -> Rendered {
        let Renderer { presentation, strict, values, ref label, .. } = *self;
        let mut traces = Vec::new();
        for result in checked.results.iter().filter(|_| presentation.itf.is_some()) {
            let Some(check::Evidence::Trace(trace)) = &result.evidence else { continue };
            let text = itf::text(trace, sources.path(checked.span.file), &checked.subject, Some(&result.claim), values);
            traces.push((format!("{}.{}", checked.subject, result.claim), text));
        }
        let body = match presentation.format {
            Format::Text if digest::is_digested(checked) && !matches!(presentation.evidence, Some(Evidence::All)) => {
                Body::Digested
            }
            Format::Text => Body::Text {
                heading: text::heading(checked, sources, label),
                verdicts: text::verdicts(checked, sources, self.detail()),
            },
            Format::Json => Body::Json(json::Stream::items(checked, sources, values)),
            Format::Csv => Body::Csv(csv::rows(checked, sources, values, Cost { time: checked.time, peak_bytes })),
            Format::Junit => Body::Junit(Box::new(junit::suite(checked, sources, label, strict))),
            Format::Sarif => Body::Sarif(sarif::results(checked, sources, label, strict)),
        };
        Rendered { body, traces }
    }
}

/// The state of a report in progress: its totals, and whatever cannot be printed before the end.
#[derive(Default)]
pub struct Results {
    summary: Summary,
    status: Status,
    /// Each run of a sweep skips the same files, and they are listed once.
    skipped: IndexSet<Skipped>,
    json: json::Stream,
    alerts: Vec<serde_json::Value>,
    suites: Vec<quick_junit::TestSuite>,
    page: html::Verdicts,
    /// The name and text of each ITF file.
    traces: Vec<(String, String)>,
    trace_stems: FreeStems,
    /// The heading that was printed last. The matches of one file share theirs.
    heading: String,
    /// The subjects whose text is still to be printed as one digest, and the label of their run.
    digested: (Vec<Checked>, String),
    /// What a shard ends its report with, as far as that is known yet.
    receipt: Option<Receipt>,
}

impl Results {
    /// Begins a report, and prints its header if the format has one.
    pub fn start(renderer: &Renderer, shard: Shard, output: &Output) -> io::Result<Self> {
        if renderer.presentation.format == Format::Csv {
            output.print(&csv::header(renderer.values))?;
        }
        let receipt = Receipt { number: shard.number, of: shard.of, work: String::new(), exit_code: 0 };
        Ok(Results { receipt: (!shard.is_whole()).then_some(receipt), ..Results::default() })
    }

    /// Adds a description of one run's work to the digest in the receipt.
    pub fn add_work(&mut self, work: &str) {
        self.receipt.iter_mut().for_each(|receipt| receipt.work = hex_digest(&format!("{}{work}", receipt.work), 16));
    }

    pub fn is_empty(&self) -> bool {
        self.summary.claims() == 0
    }

    pub fn skip(&mut self, skipped: impl IntoIterator<Item = Skipped>) {
        self.skipped.extend(skipped);
    }

    /// Records that some work was never begun.
    pub fn leave_undecided(&mut self) {
        self.status = self.status.max(Status::Undecided);
    }

    /// Counts one subject's results, and prints them or keeps them for the end.
    pub fn add(
        &mut self,
        renderer: &Renderer,
        checked: &Checked,
        rendered: Rendered,
        output: &Output,
    ) -> io::Result<()> {
        if checked.results.is_empty() {
            return Ok(());
        }
        self.status = self.status.max(checked.outcome(renderer.strict).into());
        self.summary.add(checked);
        if renderer.presentation.page.is_wanted() {
            self.page.add(checked, &output.sources, &renderer.label, renderer.strict);
        }
        for (claim, text) in rendered.traces {
            self.traces.push((self.trace_stems.take(&claim) + ".itf.json", text));
        }
        let (earlier, label) = &self.digested;
        if !earlier
            .last()
            .is_some_and(|earlier| digest::are_told_together(earlier, checked) && *label == renderer.label)
        {
            self.print_digest(renderer, output)?;
        }
        match rendered.body {
            Body::Digested => {
                self.digested.0.push(checked.clone());
                self.digested.1.clone_from(&renderer.label);
            }
            Body::Text { heading, verdicts } => {
                if heading != self.heading {
                    output.print(&format!("{}{heading}", self.gap()))?;
                    self.heading = heading;
                }
                output.print(&verdicts)?;
            }
            Body::Json(items) => {
                output.print_verbatim(&self.json.separator())?;
                output.print_verbatim(&items)?;
            }
            Body::Csv(rows) => output.print(&rows)?,
            Body::Junit(suite) => self.suites.push(*suite),
            Body::Sarif(alerts) => self.alerts.extend(alerts),
        }
        Ok(())
    }

    fn print_digest(&mut self, renderer: &Renderer, output: &Output) -> io::Result<()> {
        let (subjects, label) = std::mem::take(&mut self.digested);
        if !subjects.is_empty() {
            let text = digest::render(&subjects, &output.sources, &label, renderer.detail());
            output.print(&format!("{}{text}", self.gap()))?;
            self.heading = text;
        }
        Ok(())
    }

    /// The empty line before a block of text that is not the first.
    fn gap(&self) -> &'static str {
        if self.heading.is_empty() { "" } else { "\n" }
    }

    /// Writes the ITF files, the HTML page and the end of the report, and returns the worst status.
    pub fn finish(mut self, renderer: &Renderer, output: &mut Output) -> io::Result<Status> {
        let Renderer { presentation, strict, values, .. } = *renderer;
        self.print_digest(renderer, output)?;
        let gap = self.gap();
        let is_empty = self.is_empty();
        let skipped = Vec::from_iter(self.skipped);
        if let Some(folder) = &presentation.itf {
            let files: Vec<_> = self.traces.into_iter().map(|(name, text)| (folder.join(name), text)).collect();
            saving::save(&files, true).unwrap_or_else(|error| output.error(error));
        }
        self.summary.errors = output.errors.len();
        self.summary.skipped = skipped.len();
        let summary = self.summary.line(strict);
        presentation.page.write(output, |output| {
            self.page.add_skipped(&skipped);
            self.page.finish(&summary, &output.errors, &output.sources)
        });
        let receipt = self.receipt.map(|receipt| Receipt { exit_code: exit_code(Ok(self.status), output), ..receipt });
        self.json.receipt.clone_from(&receipt);
        let Output { errors, sources, .. } = &*output;
        match presentation.format {
            Format::Json => output.print_verbatim(&self.json.end(&skipped, errors, sources))?,
            Format::Sarif => {
                let mut log = sarif::document(self.alerts, errors, sources);
                sarif::list_skipped(&mut log, &skipped);
                receipt.iter().for_each(|receipt| sarif::add_receipt(&mut log, receipt));
                output.print_json(&log)?
            }
            Format::Junit => {
                self.suites.extend(junit::skipped_suite(&skipped));
                self.suites.extend(receipt.as_ref().map(junit::receipt_suite));
                output.print(&junit::document(self.suites, errors, sources))?
            }
            Format::Csv => {
                output.print(&csv::unchecked_rows(&skipped, errors, sources, values))?;
                receipt.iter().try_for_each(|receipt| output.print(&csv::receipt_row(receipt, values)))?
            }
            Format::Text => {
                if !skipped.is_empty() {
                    output.print(&format!("{gap}{}", text::skipped(&skipped)))?;
                }
                if !is_empty {
                    output.print(&format!("\n{summary}{}", self.summary.advice_on_proofs()))?;
                } else if errors.is_empty() {
                    output.warn("this shard has no work\n");
                }
            }
        }
        Ok(self.status)
    }
}
