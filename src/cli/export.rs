//! `downbeat export`, which writes a model in another format: a spec, JSON, a drawing, SMV, or a SAT or SMT problem.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use downbeat::crosscheck;
use downbeat::load::{self, Printer, Spec};
use downbeat::model::{Chart, Outline, SubjectKind};
use downbeat::protocol::{MatchKind, Protocol};
use downbeat::report::{drawing, topologies};
use downbeat::run::Picked;
use downbeat::source::{Code, Diagnostic, Sources};
use downbeat::verify::Question;

use super::Status;
use super::inputs::{self, Reading};
use super::limits::Limits;
use super::matches::Protocols;
use super::output::Output;

/// The largest SAT or SMT encoding that is written.
const MAX_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, manifests, a Compose file, or TOSCA and any files that define its types
    #[arg(required_unless_present = "merged", value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Format,
    /// Override the value of a constant
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::sweep::constant)]
    set: Vec<(String, String)>,
    /// What to export if the file has several: a match, a claim or system to write as SMV, or a thing to draw
    #[arg(long, value_name = "CLAIM", conflicts_with = "want")]
    only: Option<String>,
    /// The protocol that is needed, for a match that the file does not claim
    #[arg(long, value_name = "PROTOCOL", requires = "have")]
    want: Option<String>,
    /// The protocol on offer
    #[arg(long, value_name = "PROTOCOL", requires = "want")]
    have: Option<String>,
    /// The kind of match between --want and --have [default: flexible]
    #[arg(long, value_enum, requires = "want")]
    kind: Option<Kind>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Topologies as a spec, and workloads, services and an orchestrator as the systems that are checked
    Orch,
    /// The nodes and relationships of topologies
    Json,
    /// The graphs of topologies, for Graphviz
    Dot,
    /// Drawings of topologies, machines and protocols
    Svg,
    /// A system or topology with its claims, for NuSMV
    Smv,
    /// A match as a SAT problem that is satisfiable exactly when it holds
    Dimacs,
    /// A match as an SMT problem that is satisfiable exactly when it holds
    Smt2,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Exact,
    Plugin,
    Flexible,
}

/// Finds the match to export, as the wanted protocol, the offered one and the kind of match.
fn selected_match(
    arguments: &Arguments,
    specs: &[Spec],
) -> Result<(Arc<Protocol>, Arc<Protocol>, MatchKind), Diagnostic> {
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

/// Encodes the selected match in DIMACS or SMT-LIB, unless the text would be too large.
fn encoding(arguments: &Arguments, specs: &[Spec]) -> Result<String, Diagnostic> {
    let (want, have, kind) = selected_match(arguments, specs)?;
    match arguments.to {
        Format::Dimacs if crosscheck::dimacs_bytes(&want, &have, kind) <= MAX_BYTES => {
            Ok(crosscheck::dimacs(&want, &have, kind))
        }
        Format::Smt2 if crosscheck::smt2_bytes(&want, &have, kind) <= MAX_BYTES => {
            Ok(crosscheck::smt2(&want, &have, kind))
        }
        _ => Err(Diagnostic::new(Code::Limit, format!("this encoding would take more than {} GB", MAX_BYTES >> 30))),
    }
}

/// Writes topologies and orchestrators as a spec.
fn as_spec(specs: &[Spec], sources: &Sources) -> Result<String, Diagnostic> {
    let deployments = specs.iter().flat_map(|spec| &spec.deployments);
    let mut printer = Printer::default();
    // A spec's own claims speak of its arrays and constants, so only its own text says the same.
    let stated =
        deployments.clone().find(|deployment| deployment.stated.is_some()).map(|deployment| deployment.topology.span);
    if let Some(span) =
        stated.or(specs.iter().flat_map(|spec| &spec.orchestrators).map(|declared| declared.extent).next())
    {
        return match specs {
            [spec] => Ok(load::portable(span.file, spec, sources)),
            _ => Err(Diagnostic::new(
                Code::Usage,
                "a spec with an orchestrator, or with claims on its topology, is exported alone",
            )),
        };
    }
    deployments.for_each(|deployment| printer.deployment(&deployment.topology.name, deployment));
    Ok(specs.iter().map(|spec| spec.built_source.as_str()).chain([printer.text.as_str()]).collect())
}

/// Draws the topologies, machines and protocols on one sheet, or only those that `only` names.
fn as_svg(only: Option<&str>, specs: &[Spec]) -> Result<String, Diagnostic> {
    // Each chart is paired with the name of the system that it belongs to, if any.
    let mut charts = Vec::new();
    for spec in specs {
        charts.extend(spec.deployments.iter().map(|deployment| (None, deployment.topology.chart())));
        for model in &spec.models {
            let is_new = |chart: &&Arc<Chart>| {
                only.is_some_and(|only| only == model.name)
                    || !spec.deployments.iter().any(|deployment| deployment.topology.name == chart.name)
            };
            charts.extend(model.charts.iter().filter(is_new).map(|chart| (Some(&*model.name), Chart::clone(chart))));
        }
        let is_wanted = only.is_some() || spec.deployments.is_empty();
        charts.extend(spec.protocols.iter().filter(|_| is_wanted).map(|protocol| (None, protocol.chart())));
    }
    let is_wanted =
        |(system, chart): &&(Option<&str>, Chart)| only.is_none() || only == *system || only == Some(&chart.name);
    match (Vec::from_iter(charts.iter().filter(is_wanted).map(|(_, chart)| chart)), only) {
        (none, Some(only)) if none.is_empty() => Err(Diagnostic::new(Code::Usage, format!("`{only}` has no drawing"))
            .suggest(only, charts.iter().map(|(_, chart)| chart.name.as_str()))),
        (none, None) if none.is_empty() => {
            Err(Diagnostic::new(Code::Usage, "there is no topology, machine or protocol to draw"))
        }
        (wanted, _) => drawing::sheet(&wanted).map_err(|why| Diagnostic::new(Code::Limit, why)),
    }
}

/// Writes the selected model as SMV, with a note for each claim that is left out.
fn as_smv(picked: &Picked, output: &Output) -> Result<String, Diagnostic> {
    let (model, questions) = picked.model()?;
    let written = load::to_smv(&model)
        .map_err(|why| Diagnostic::at(Code::Limit, model.span, format!("this cannot be written as SMV: {why}")))?;
    let others = questions.iter().filter(|question| !model.claim_names().any(|name| name == question.name()));
    let others = others.map(|question| match question {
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

/// Exports the specs in any format but SMV.
fn exported(arguments: &Arguments, specs: &[Spec], output: &Output) -> Result<String, Diagnostic> {
    let sources = &output.sources;
    let all = specs.iter().flat_map(|spec| &spec.deployments).map(|deployment| &*deployment.topology);
    match arguments.to {
        Format::Dimacs | Format::Smt2 => encoding(arguments, specs),
        Format::Orch
            if !arguments.set.is_empty()
                && specs.iter().flat_map(|spec| &spec.deployments).any(|deployment| deployment.stated.is_some()) =>
        {
            Err(Diagnostic::new(Code::Usage, "this spec is exported as it is written, so `--set` has no effect"))
        }
        Format::Svg => as_svg(arguments.only.as_deref(), specs),
        Format::Orch if specs.iter().any(|spec| !spec.orchestrators.is_empty() || !spec.built_source.is_empty()) => {
            as_spec(specs, sources)
        }
        _ if all.clone().next().is_none() => Err(Diagnostic::new(Code::Usage, "there is no topology here")),
        Format::Orch => as_spec(specs, sources),
        Format::Json => Ok(format!("{:#}\n", topologies::json(all))),
        _ => Ok(all.map(topologies::dot).collect()),
    }
}

/// Reads the inputs, lowers what the format needs, and exports it. Gives `None` once it has reported an error.
fn text(arguments: &Arguments, output: &mut Output) -> Option<String> {
    let mut settings = arguments.reading.settings(arguments.set.iter().cloned(), &arguments.limits.watched_budget());
    settings.wants_claim_names = arguments.only.is_some();
    settings.wants_built_source = matches!(arguments.to, Format::Orch);
    let units = inputs::read_all(&arguments.reading.batch(&arguments.paths, output), &settings, output)?;
    let only = arguments.only.as_deref();
    let is_system_named =
        units.iter().flat_map(|unit| &unit.deferred).any(|subject| Some(&*subject.outline.name) == only);
    let is_needed = |subject: &Outline| match arguments.to {
        Format::Dimacs | Format::Smt2 => false,
        Format::Svg => !is_system_named || Some(&*subject.name) == only,
        _ => subject.kind == SubjectKind::Topology,
    };
    let written = match arguments.to {
        Format::Smv => as_smv(&inputs::pick(units, only, &settings, output)?, output),
        _ => exported(arguments, &inputs::lower(units, &settings, is_needed, output)?, output),
    };
    written.map_err(|error| output.error(error)).ok()
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    match text(arguments, output) {
        Some(text) => output.print(&text).map(|()| Status::Success),
        None => Ok(Status::Undecided),
    }
}
