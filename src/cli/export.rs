//! `downbeat export`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use downbeat::load::{self, Printer, Spec};
use downbeat::protocol::{MatchKind, Protocol};
use downbeat::report::topologies;
use downbeat::source::{Code, Diagnostic, Sources};
use downbeat::verify::Question;
use downbeat::{check, crosscheck};

use super::Status;
use super::inputs::Reading;
use super::matches::Protocols;
use super::output::Output;

const MOST_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, TOSCA or Compose file, and any that define its types
    #[arg(required_unless_present = "merged", value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Format,
    /// Give a constant another value
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::sweep::constant)]
    set: Vec<(String, String)>,
    /// The match to write, or for SMV a claim or system whose model it is, where the file has several
    #[arg(long, value_name = "CLAIM", conflicts_with = "want")]
    only: Option<String>,
    /// The protocol that is needed, for a match that the file does not claim
    #[arg(long, value_name = "PROTOCOL", requires = "have")]
    want: Option<String>,
    /// The protocol on offer
    #[arg(long, value_name = "PROTOCOL", requires = "want")]
    have: Option<String>,
    /// The kind of that match [default: flexible]
    #[arg(long, value_enum, requires = "want")]
    kind: Option<Kind>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Topologies as a spec, and an orchestrator as the system that is checked
    Orch,
    /// Their nodes and relationships
    Json,
    /// The same for Graphviz
    Dot,
    /// A system or topology with its claims, for NuSMV
    Smv,
    /// A match as a SAT problem that is satisfiable exactly when it holds
    Dimacs,
    /// The same for an SMT solver
    Smt2,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Exact,
    Plugin,
    Flexible,
}

/// The wanted protocol, the one on offer, and the kind of match.
fn question(arguments: &Arguments, specs: &[Spec]) -> Result<(Arc<Protocol>, Arc<Protocol>, MatchKind), Diagnostic> {
    if let (Some(want), Some(have)) = (&arguments.want, &arguments.have) {
        let kind = match arguments.kind {
            Some(Kind::Exact) => MatchKind::Exact,
            Some(Kind::Plugin) => MatchKind::Plugin,
            Some(Kind::Flexible) | None => MatchKind::Flexible,
        };
        let protocols = Protocols::of(specs);
        return Ok((protocols.named(want)?, protocols.named(have)?, kind));
    }
    let claims = || specs.iter().flat_map(|spec| &spec.matches);
    let mut chosen = claims().filter(|claim| arguments.only.as_ref().is_none_or(|only| *only == claim.name));
    let message = match (chosen.next(), chosen.next(), &arguments.only) {
        (Some(claim), None, _) => return Ok((claim.want.clone(), claim.have.clone(), claim.kind)),
        (None, _, Some(only)) => format!("there is no match `{only}`"),
        (None, _, None) => "there is no match in this file".into(),
        (Some(_), ..) => "there are several matches in this file".into(),
    };
    let names: Vec<&str> = claims().map(|claim| claim.name.as_str()).collect();
    let by_name =
        if names.is_empty() { String::new() } else { format!("pick one with `--only` ({}), or ", names.join(", ")) };
    Err(Diagnostic::new(Code::Usage, message).help(format!("{by_name}name two protocols with `--want` and `--have`")))
}

fn encoding(arguments: &Arguments, specs: &[Spec]) -> Result<String, Diagnostic> {
    let (want, have, kind) = question(arguments, specs)?;
    match arguments.to {
        Format::Dimacs if crosscheck::dimacs_bytes(&want, &have, kind) <= MOST_BYTES => {
            Ok(crosscheck::dimacs(&want, &have, kind))
        }
        Format::Smt2 if crosscheck::smt2_bytes(&want, &have, kind) <= MOST_BYTES => {
            Ok(crosscheck::smt2(&want, &have, kind))
        }
        _ => Err(Diagnostic::new(Code::Limit, format!("this encoding would take more than {} GB", MOST_BYTES >> 30))),
    }
}

fn as_spec(specs: &[Spec], sources: &Sources) -> Result<String, Diagnostic> {
    let (deployments, mut printer) = (specs.iter().flat_map(|spec| &spec.deployments), Printer::default());
    // A spec's own claims speak of its arrays and constants, so only its own text says the same.
    let stated = deployments.clone().find(|deployment| deployment.stated.is_some()).map(|own| own.topology.span);
    if let Some(span) = stated.or(specs.iter().flat_map(|spec| &spec.orchestrators).map(|own| own.extent).next()) {
        return match specs {
            [spec] => Ok(load::portable(span.file, spec, sources)),
            _ => Err(Diagnostic::new(
                Code::Usage,
                "a spec with an orchestrator, or with claims on its topology, is exported alone",
            )),
        };
    }
    deployments.for_each(|deployment| printer.deployment(&deployment.topology.name, deployment));
    Ok(printer.text)
}

/// A topology has several models: one for its built-in claims, one for its own, and one for each plan.
fn as_smv(arguments: &Arguments, specs: &[Spec], output: &Output) -> Result<String, Diagnostic> {
    let usage = |message: String| Diagnostic::new(Code::Usage, message);
    let mut all: Vec<_> = specs
        .iter()
        .flat_map(super::check::subjects)
        .flat_map(|own| own.questions().into_iter().map(move |question| (own.name(), question)))
        .collect();
    all.retain(|(_, question)| !matches!(question, Question::Match(_)));
    let is_wanted = |(subject, question): &&(&str, Question)| {
        arguments.only.as_ref().is_none_or(|only| only == subject || check::names(only, subject, question.name()))
    };
    let subjects: indexmap::IndexSet<&str> = all.iter().filter(is_wanted).map(|&(subject, _)| subject).collect();
    if subjects.len() > 1 {
        return Err(usage("there are several systems or topologies here".into())
            .help(format!("pick one with `--only` ({})", Vec::from_iter(subjects).join(", "))));
    }
    let compose = "for a Compose file, export its spec first with `--to orch`";
    let (model, _) = all
        .iter()
        .filter(is_wanted)
        .find_map(|(_, question)| question.lowered())
        .ok_or_else(|| usage("there is no such system or topology here".into()).help(compose))?;
    let written = load::to_smv(&model)
        .map_err(|why| Diagnostic::at(Code::Limit, model.span, format!("this cannot be written as SMV: {why}")))?;
    let others = all.iter().filter(|(subject, question)| {
        subjects.contains(subject) && !model.claim_names().any(|name| name == question.name())
    });
    let others = others.map(|(_, question)| match question {
        Question::Inspection(..) => (question.name().to_owned(), "it is a rule on the file itself"),
        _ => (question.name().to_owned(), "it has a model of its own, which `--only` with its name writes"),
    });
    written
        .left_out
        .into_iter()
        .chain(others)
        .for_each(|(claim, why)| output.warn(&format!("note: `{claim}` is left out: {why}\n")));
    Ok(written.text)
}

fn exported(arguments: &Arguments, specs: &[Spec], output: &Output) -> Result<String, Diagnostic> {
    let sources = &output.sources;
    let all = specs.iter().flat_map(|spec| &spec.deployments).map(|deployment| &*deployment.topology);
    match arguments.to {
        Format::Dimacs | Format::Smt2 => encoding(arguments, specs),
        Format::Orch
            if !arguments.set.is_empty()
                && specs.iter().flat_map(|spec| &spec.deployments).any(|own| own.stated.is_some()) =>
        {
            Err(Diagnostic::new(Code::Usage, "this spec is exported as it is written, so `--set` has no effect"))
        }
        Format::Smv => as_smv(arguments, specs, output),
        Format::Orch if specs.iter().any(|spec| !spec.orchestrators.is_empty()) => as_spec(specs, sources),
        _ if all.clone().next().is_none() => Err(Diagnostic::new(Code::Usage, "there is no topology here")),
        Format::Orch => as_spec(specs, sources),
        Format::Json => Ok(format!("{:#}\n", topologies::json(all))),
        Format::Dot => Ok(all.map(topologies::dot).collect()),
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let settings = arguments.reading.settings(arguments.set.iter().cloned());
    let (specs, is_whole) = arguments.reading.load(&arguments.paths, &settings, output);
    if is_whole {
        output.several_errors(settings.unused());
    }
    if output.errors.is_empty() {
        match exported(arguments, &specs, output) {
            Ok(text) => output.print(&text)?,
            Err(error) => output.error(error),
        }
    }
    Ok(Status::Success)
}
