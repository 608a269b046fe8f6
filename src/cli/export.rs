//! `downbeat export`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use downbeat::crosscheck;
use downbeat::load::{self, Printer, Spec};
use downbeat::protocol::{MatchKind, Protocol};
use downbeat::report::topologies;
use downbeat::source::{Code, Diagnostic, Sources};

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
    /// The match to write, where the file has several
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

fn exported(arguments: &Arguments, specs: &[Spec], sources: &Sources) -> Result<String, Diagnostic> {
    let all = specs.iter().flat_map(|spec| &spec.deployments).map(|deployment| &*deployment.topology);
    match arguments.to {
        Format::Dimacs | Format::Smt2 => encoding(arguments, specs),
        Format::Orch if specs.iter().any(|spec| !spec.orchestrators.is_empty()) => as_spec(specs, sources),
        _ if all.clone().next().is_none() => Err(Diagnostic::new(Code::Usage, "there is no topology here")),
        Format::Orch => as_spec(specs, sources),
        Format::Json => Ok(format!("{:#}\n", topologies::json(all))),
        Format::Dot => Ok(all.map(topologies::dot).collect()),
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let (specs, _) = arguments.reading.load(&arguments.paths, &arguments.reading.settings([]), output);
    if output.errors.is_empty() {
        match exported(arguments, &specs, &output.sources) {
            Ok(text) => output.print(&text)?,
            Err(error) => output.error(error),
        }
    }
    Ok(Status::Success)
}
