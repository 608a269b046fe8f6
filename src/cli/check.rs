//! `downbeat check`.

use std::io;
use std::path::PathBuf;

use clap::ValueEnum;
use downbeat::check::{self, Checked, Options};
use downbeat::load::{Settings, Spec};
use downbeat::model::Role;
use downbeat::report::json;
use downbeat::report::text::{self, Detail, Summary};
use downbeat::source::{Code, Diagnostic};

use super::limits::Limits;
use super::output::Output;
use super::{CrossCheck, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// Specs, or folders to search for `.orch` files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Give a constant another value
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// Check this claim (or SYSTEM.CLAIM), and of the others only the built-in ones
    #[arg(long, value_name = "CLAIM")]
    only: Vec<String>,
    #[arg(long, value_enum, default_value = "auto")]
    engine: Engine,
    /// Who confirms each match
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
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    Auto,
    Explicit,
    Symbolic,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Evidence {
    All,
    Unexpected,
    None,
}

fn setting(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as N=5")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// Each claim's subject and name.
fn claims(specs: &[Spec]) -> Vec<(&str, &str)> {
    let matches =
        specs.iter().flat_map(|spec| &spec.matches).map(|claim| (claim.want.name.as_str(), claim.name.as_str()));
    let of_systems = specs.iter().flat_map(|spec| &spec.models).flat_map(|model| {
        let reported = model.claims.iter().filter(|claim| !matches!(claim.role, Role::Probe { .. }));
        reported.map(|claim| (model.name.as_str(), claim.name.as_str()))
    });
    matches.chain(of_systems).collect()
}

/// Options that name something which no spec has.
fn usage_errors(arguments: &Arguments, specs: &[Spec], settings: &Settings) -> Vec<Diagnostic> {
    let (claims, mut errors) = (claims(specs), settings.unused());
    if claims.is_empty() {
        return vec![Diagnostic::new(Code::Usage, "there is nothing to check: no system and no match")];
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

struct Run<'a> {
    arguments: &'a Arguments,
    output: &'a mut Output,
    detail: Detail,
    summary: Summary,
    status: Status,
    json: Vec<serde_json::Value>,
    /// The last one printed, which a file's matches share.
    heading: String,
}

impl Run<'_> {
    fn report(&mut self, checked: Result<Checked, Diagnostic>) -> io::Result<()> {
        let checked = match checked {
            Ok(checked) => checked,
            Err(error) => {
                self.output.error(error);
                return Ok(());
            }
        };
        self.summary.add(&checked);
        let of_notes = match (checked.notes.is_empty(), checked.notes_complete) {
            (false, _) if self.arguments.strict => Status::Unexpected,
            (_, false) if self.arguments.strict => Status::Undecided,
            _ => Status::Success,
        };
        self.status = checked
            .results
            .iter()
            .map(|result| Status::from(result.outcome()))
            .fold(self.status.max(of_notes), Status::max);
        let sources = &self.output.sources;
        if self.arguments.format == Format::Json {
            self.json.extend(json::results(&checked, sources));
            return Ok(());
        }
        let heading = text::heading(&checked, sources);
        if heading != self.heading {
            self.output.print(&format!("{}{heading}", if self.heading.is_empty() { "" } else { "\n" }))?;
            self.heading = heading;
        }
        self.output.print(&text::verdicts(&checked, sources, self.detail))
    }

    fn finish(mut self) -> io::Result<Status> {
        self.summary.errors = self.output.errors.len();
        match self.arguments.format {
            Format::Json => {
                let errors = self.output.errors.iter().map(|error| json::error(error, &self.output.sources)).collect();
                self.output.print_json(&json::document(self.json, errors))?;
            }
            Format::Text if self.summary.outcomes.is_empty() => {}
            Format::Text => self.output.print(&format!("\n{}", self.summary.line(self.arguments.strict)))?,
        }
        Ok(self.status)
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let budget = arguments.limits.start(&output.progress);
    let options = Options {
        only: arguments.only.clone(),
        engine: match arguments.engine {
            Engine::Auto => check::Engine::Auto,
            Engine::Explicit => check::Engine::Explicit,
            Engine::Symbolic => check::Engine::Symbolic,
        },
        both_engines: arguments.cross_check == CrossCheck::All,
        solvers: arguments.cross_check.solvers(),
        budget,
    };
    let settings = Settings::new(arguments.set.iter().cloned());
    let mut specs = output.load(&arguments.paths, &settings);
    let detail = match arguments.evidence {
        Some(Evidence::All) => Detail::All,
        None if specs.len() == 1 => Detail::All,
        Some(Evidence::Unexpected) | None => Detail::Unexpected,
        Some(Evidence::None) => Detail::None,
    };
    // What a file with errors declares is not known.
    if output.errors.is_empty() {
        output.several_errors(usage_errors(arguments, &specs, &settings));
        specs.retain(|_| output.errors.is_empty());
    }
    let mut run = Run {
        arguments,
        output,
        detail,
        summary: Summary::default(),
        status: Status::Success,
        json: Vec::new(),
        heading: String::new(),
    };
    for spec in &specs {
        for claim in spec.matches.iter().filter(|claim| options.selects(&claim.want.name, &claim.name)) {
            run.report(check::match_claim(claim, &options))?;
        }
        for model in spec
            .models
            .iter()
            .filter(|model| model.claims.iter().any(|claim| options.selects(&model.name, &claim.name)))
        {
            // On a pool thread, which takes part in each round instead of waiting for it.
            run.report(rayon::scope(|_| check::system(model, &options)))?;
        }
    }
    run.finish()
}
