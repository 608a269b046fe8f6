//! `downbeat check`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use downbeat::budget::Budget;
use downbeat::check::{self, Checked, Options};
use downbeat::load::{Settings, Spec};
use downbeat::model::Model;
use downbeat::report::csv::{self, Cost};
use downbeat::report::json;
use downbeat::report::text::{self, Detail, Summary};
use downbeat::source::{Code, Diagnostic};

use super::inputs::Reading;
use super::limits::Limits;
use super::output::Output;
use super::sweep::{Setting, Sweep};
use super::{CrossCheck, Engine, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// Specs, TOSCA or Compose files, or folders to search for them
    #[arg(required_unless_present = "merged", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Give a constant another value, or with NAME=2..10 each of a range in turn
    #[arg(long, value_name = "NAME=VALUE", value_parser = Setting::parse)]
    set: Vec<Setting>,
    /// Check this claim (or SYSTEM.CLAIM), and of the others only the built-in ones
    #[arg(long, value_name = "CLAIM")]
    only: Vec<String>,
    /// How to explore a system
    #[arg(long, value_enum, default_value = "auto")]
    engine: Engine,
    /// Who confirms each verdict
    #[arg(long, value_enum, default_value = "sat")]
    cross_check: CrossCheck,
    /// Fail on notes too
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Whose traces and reasons to show [default: all for one file, unexpected for several]
    #[arg(long, value_enum)]
    evidence: Option<Evidence>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
enum Evidence {
    All,
    Unexpected,
    None,
}

/// Each claim's subject and name.
fn claims(specs: &[Spec]) -> Vec<(&str, &str)> {
    let matches =
        specs.iter().flat_map(|spec| &spec.matches).map(|claim| (claim.want.name.as_str(), claim.name.as_str()));
    let systems = specs.iter().flat_map(|spec| &spec.models);
    let of_systems = systems.flat_map(|model| model.claim_names().map(|claim| (model.name.as_str(), claim)));
    let of_topologies = specs.iter().flat_map(|spec| &spec.deployments).flat_map(|deployment| {
        deployment.claim_names().into_iter().map(|claim| (deployment.topology.name.as_str(), claim))
    });
    matches.chain(of_topologies).chain(of_systems).collect()
}

/// Options that name something which no spec has.
fn usage_errors(arguments: &Arguments, specs: &[Spec], settings: &Settings) -> Vec<Diagnostic> {
    let (claims, mut errors) = (claims(specs), settings.unused());
    if claims.is_empty() {
        return vec![Diagnostic::new(Code::Usage, "there is nothing to check: no system, topology or match")];
    }
    for wanted in arguments
        .only
        .iter()
        .filter(|wanted| !claims.iter().any(|(subject, claim)| check::names(wanted, subject, claim)))
    {
        let error = Diagnostic::new(Code::Usage, format!("there is no claim `{wanted}`"));
        errors.push(error.suggest(wanted, claims.iter().map(|&(_, claim)| claim)));
    }
    errors
}

impl Arguments {
    fn options(&self, budget: Budget) -> Options {
        let (both_engines, solvers) = (self.cross_check == CrossCheck::All, self.cross_check.solvers());
        Options { only: self.only.clone(), engine: self.engine.into(), both_engines, solvers, budget }
    }

    fn detail(&self, is_single: bool) -> Detail {
        match self.evidence {
            Some(Evidence::All) => Detail::All,
            None if is_single => Detail::All,
            Some(Evidence::Unexpected) | None => Detail::Unexpected,
            Some(Evidence::None) => Detail::None,
        }
    }

    fn status(&self, checked: &Checked) -> Status {
        let of_notes = match (checked.notes.is_empty(), checked.notes_complete) {
            (false, _) if self.strict => Status::Unexpected,
            (_, false) if self.strict => Status::Undecided,
            _ => Status::Success,
        };
        checked.results.iter().map(|result| Status::from(result.outcome())).fold(of_notes, Status::max)
    }
}

/// The whole command.
struct Report<'a> {
    arguments: &'a Arguments,
    sweep: &'a Sweep,
    output: &'a mut Output,
    summary: Summary,
    status: Status,
    json: Vec<serde_json::Value>,
    /// The last one printed, which a file's matches share.
    heading: String,
}

/// One combination of the constants' values.
struct Run<'a> {
    values: &'a [(String, String)],
    options: Options,
    detail: Detail,
}

impl Report<'_> {
    /// False if the options cannot be meant, whatever the values.
    fn run(&mut self, values: &[(String, String)], budget: Budget) -> io::Result<bool> {
        let (settings, errors) = (self.arguments.reading.settings(values.iter().cloned()), self.output.errors.len());
        self.output.context = self.sweep.label(values);
        let (specs, is_whole) = self.arguments.reading.load(&self.arguments.paths, &settings, self.output);
        // What a file with errors declares is not known.
        if is_whole {
            self.output.several_errors(usage_errors(self.arguments, &specs, &settings));
            if self.output.errors.len() > errors {
                return Ok(false);
            }
        }
        let detail = self.arguments.detail(
            specs.iter().filter(|spec| !claims(std::slice::from_ref(spec)).is_empty()).count() == 1
                && self.sweep.swept.is_empty(),
        );
        let run = Run { values, options: self.arguments.options(budget), detail };
        let options = &run.options;
        for spec in &specs {
            for claim in spec.matches.iter().filter(|claim| options.selects(&claim.want.name, &claim.name)) {
                self.add(&run, || check::match_claim(claim, options))?;
            }
            for deployment in &spec.deployments {
                if deployment.claim_names().iter().any(|claim| options.selects(&deployment.topology.name, claim)) {
                    self.add(&run, || rayon::scope(|_| check::deployment(deployment, options)))?;
                }
            }
            let is_wanted = |model: &&Model| model.claims.iter().any(|claim| options.selects(&model.name, &claim.name));
            for model in spec.models.iter().filter(is_wanted) {
                // On a pool thread, which takes part in each round instead of waiting for it.
                self.add(&run, || rayon::scope(|_| check::system(model, options)))?;
            }
        }
        Ok(true)
    }

    fn add(&mut self, run: &Run, check: impl FnOnce() -> Result<Checked, Diagnostic>) -> io::Result<()> {
        let started = Instant::now();
        let checked = match check() {
            Ok(checked) => checked,
            Err(error) => {
                self.output.error(error);
                return Ok(());
            }
        };
        let cost = Cost { time: started.elapsed(), peak_bytes: run.options.budget.take_peak_memory() };
        self.summary.add(&checked);
        self.status = self.status.max(self.arguments.status(&checked));
        let sources = &self.output.sources;
        match self.arguments.format {
            Format::Json => self.json.extend(json::results(&checked, sources, run.values)),
            Format::Csv => self.output.print(&csv::rows(&checked, sources, run.values, cost))?,
            Format::Text => {
                let heading = text::heading(&checked, sources, &self.sweep.label(run.values));
                if heading != self.heading {
                    self.output.print(&format!("{}{heading}", if self.heading.is_empty() { "" } else { "\n" }))?;
                    self.heading = heading;
                }
                self.output.print(&text::verdicts(&checked, sources, run.detail))?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<Status> {
        self.summary.errors = self.output.errors.len();
        match self.arguments.format {
            Format::Json => {
                let errors = self.output.errors.iter().map(|error| json::error(error, &self.output.sources)).collect();
                self.output.print_json(&json::document(self.json, errors))?;
            }
            Format::Text if !self.summary.outcomes.is_empty() => {
                self.output.print(&format!("\n{}", self.summary.line(self.arguments.strict)))?
            }
            Format::Text | Format::Csv => {}
        }
        Ok(self.status)
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let sweep = match Sweep::new(&arguments.set) {
        Ok(sweep) => sweep,
        Err(message) => {
            output.usage_error(message);
            return Ok(Status::BadInput);
        }
    };
    if arguments.format == Format::Csv {
        output.print(&csv::header(&sweep.runs[0]))?;
    }
    let (budget, summary) = (arguments.limits.start(&output.progress), Summary::default());
    let (status, json, heading) = (Status::Success, Vec::new(), String::new());
    let mut report = Report { arguments, sweep: &sweep, output, summary, status, json, heading };
    for (position, values) in sweep.runs.iter().enumerate() {
        if position > 0 && budget.is_interrupted() {
            report.output.warn(&format!("interrupted before {}\n", sweep.label(values)));
            report.status = report.status.max(Status::Undecided);
            break;
        }
        if !report.run(values, budget.restarted())? {
            break;
        }
    }
    report.finish()
}
