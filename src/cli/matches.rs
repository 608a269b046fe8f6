//! `downbeat match`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use downbeat::check::matches::{self, MatchError, Offer};
use downbeat::load::Spec;
use downbeat::protocol::Protocol;
use downbeat::report::matches::{ranking_json, ranking_text};
use downbeat::source::{Code, Diagnostic};

use super::inputs::Reading;
use super::limits::Limits;
use super::output::Output;
use super::{CrossCheck, Format, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// Specs that declare the protocols, TOSCA files with node types, or folders of them
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The protocol that is needed
    #[arg(long, value_name = "PROTOCOL")]
    want: String,
    /// The protocol on offer; without it, all the others are ranked
    #[arg(long, value_name = "PROTOCOL")]
    have: Option<String>,
    /// Show the matrix of COMPUTEFs round by round
    #[arg(long)]
    matrix: bool,
    /// Who confirms each match
    #[arg(long, value_enum, default_value = "sat")]
    cross_check: CrossCheck,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    limits: Limits,
}

/// The protocols of some specs. One that several of them import is there once.
pub struct Protocols(Vec<Arc<Protocol>>);

impl Protocols {
    pub fn of(specs: &[Spec]) -> Self {
        let mut protocols = Vec::new();
        for protocol in specs.iter().flat_map(|spec| &spec.protocols) {
            if !protocols.contains(protocol) {
                protocols.push(protocol.clone());
            }
        }
        Protocols(protocols)
    }

    pub fn named(&self, name: &str) -> Result<Arc<Protocol>, Diagnostic> {
        let mut found = self.0.iter().filter(|protocol| protocol.name == name);
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only.clone()),
            (Some(_), Some(_)) => Err(Diagnostic::new(
                Code::Usage,
                format!("these files declare different protocols that are called `{name}`"),
            )),
            (None, _) => Err(Diagnostic::new(Code::Usage, format!("there is no protocol `{name}`"))
                .suggest(name, self.0.iter().map(|protocol| protocol.name.as_str()))),
        }
    }
}

/// The wanted protocol, and those on offer.
fn sides(arguments: &Arguments, protocols: &Protocols) -> Result<(Arc<Protocol>, Vec<Arc<Protocol>>), Diagnostic> {
    let want = protocols.named(&arguments.want)?;
    let offers: Vec<_> = match &arguments.have {
        Some(have) => vec![protocols.named(have)?],
        None => protocols
            .0
            .iter()
            .filter(|other| other.name != want.name)
            .map(|other| protocols.named(&other.name))
            .collect::<Result<_, _>>()?,
    };
    if offers.is_empty() {
        return Err(Diagnostic::new(Code::Usage, format!("there is no other protocol to match with `{}`", want.name)));
    }
    Ok((want, offers))
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let budget = arguments.limits.start(&output.progress);
    let (specs, _) = arguments.reading.load(&arguments.paths, &arguments.reading.settings([]), output);
    if !output.errors.is_empty() {
        return Ok(Status::BadInput);
    }
    let Ok((want, offers)) = sides(arguments, &Protocols::of(&specs)).map_err(|error| output.error(error)) else {
        return Ok(Status::BadInput);
    };
    let ranking = matches::rank(&want, &offers, arguments.cross_check.solvers(), arguments.matrix, &budget);
    if let Some(error) = ranking
        .iter()
        .filter_map(|offer| offer.outcome.as_ref().err())
        .find(|error| matches!(error, MatchError::SolverUnavailable(_)))
    {
        output.usage_error(error.to_string());
        return Ok(Status::BadInput);
    }
    match arguments.format {
        Format::Text => output.print(&ranking_text(&ranking))?,
        Format::Json => output.print_json(&ranking_json(&ranking))?,
    }
    let some = |is_so: fn(&Offer) -> bool| ranking.iter().any(is_so);
    Ok(if some(|offer| matches!(offer.outcome, Err(MatchError::Disagreement(_)))) {
        Status::Bug
    } else if some(|offer| offer.outcome.is_err()) {
        Status::Undecided
    } else if some(|offer| offer.outcome.as_ref().is_ok_and(|found| found.kind.is_some())) {
        Status::Success
    } else {
        Status::Unexpected
    })
}
