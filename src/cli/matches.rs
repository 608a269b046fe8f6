//! `downbeat match`, which finds the strongest match between two protocols, or ranks all offers for a wanted one.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use downbeat::budget::Budget;
use downbeat::check::matches::{self, MatchError, Offer};
use downbeat::load::Spec;
use downbeat::model::{Outline, SubjectKind};
use downbeat::protocol::Protocol;
use downbeat::protocol::boundary::{self, Composition};
use downbeat::protocol::topology::Topology;
use downbeat::report::html;
use downbeat::report::matches::{ranking_json, ranking_text};
use downbeat::reuse::adapters;
use downbeat::source::{Code, Diagnostic};

use super::inputs::Reading;
use super::limits::Limits;
use super::output::Output;
use super::page::Page;
use super::{CrossCheck, Format, Status, saving};

#[derive(clap::Args)]
pub struct Arguments {
    /// Specs that declare the protocols, TOSCA files with node types, or folders of them
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The protocol that is needed
    #[arg(long, value_name = "PROTOCOL")]
    want: String,
    /// The protocol or topology on offer; without it, all the other protocols are ranked
    #[arg(long, value_name = "PROTOCOL")]
    have: Option<String>,
    /// Write the adapter of the best offer to this file, as a TOSCA service template
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Overwrite the file of --out if it exists
    #[arg(long, requires = "out")]
    force: bool,
    /// Show the matrix of COMPUTEFs round by round
    #[arg(long)]
    matrix: bool,
    /// Which solver cross-checks each match
    #[arg(long, value_enum, default_value = "sat")]
    cross_check: CrossCheck,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    page: Page,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    limits: Limits,
}

/// The distinct protocols of some specs. One that several specs import is listed once.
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

    /// Finds the protocol of this name. It is an error if there is none, or more than one.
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

/// Finds the topology of this name. A protocol of the same name takes precedence, and gives `None`.
fn topology<'s>(specs: &'s [Spec], name: &str) -> Result<Option<&'s Topology>, Diagnostic> {
    let is_protocol = specs.iter().flat_map(|spec| &spec.protocols).any(|protocol| protocol.name == name);
    let all = specs.iter().flat_map(|spec| &spec.deployments).map(|deployment| &*deployment.topology);
    match all.filter(|topology| !is_protocol && topology.name == name).collect::<Vec<_>>()[..] {
        [_, _, ..] => Err(Diagnostic::new(Code::Usage, format!("there are several topologies called `{name}`"))),
        ref found => Ok(found.first().copied()),
    }
}

/// The protocol that `--have` names, or else all protocols but the wanted one.
fn offers(arguments: &Arguments, protocols: &Protocols, want: &Protocol) -> Result<Vec<Arc<Protocol>>, Diagnostic> {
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
    Ok(offers)
}

/// A topology on offer with the protocol composed from its nodes, or `None` if protocols are on offer.
type ComposedTopology = Option<(Topology, Composition)>;

/// Matches and ranks the offers. A topology on offer is first composed into one protocol, and is returned too.
fn rank(arguments: &Arguments, specs: &[Spec], budget: &Budget) -> Result<(Vec<Offer>, ComposedTopology), Diagnostic> {
    let protocols = Protocols::of(specs);
    let want = protocols.named(&arguments.want)?;
    let rank = |offers: &[Arc<Protocol>]| {
        matches::rank(
            &want,
            offers,
            arguments.cross_check.solvers(),
            arguments.matrix || arguments.page.is_wanted(),
            budget,
        )
    };
    let Some(composed) = arguments.have.as_ref().map(|name| topology(specs, name)).transpose()?.flatten() else {
        return Ok((rank(&offers(arguments, &protocols, &want)?), None));
    };
    Ok(match boundary::compose(composed, &composed.boundary_for(&want), budget) {
        Ok(composition) => (rank(&[Arc::new(composition.protocol.clone())]), Some((composed.clone(), composition))),
        Err(stop) => {
            let have = Arc::new(Protocol { name: composed.name.clone(), ..Protocol::default() });
            (vec![Offer { want: want.clone(), have, outcome: Err(stop.into()) }], None)
        }
    })
}

/// Writes the adapter of the best offer as a TOSCA service template. Returns false if there is a match, but a limit
/// stopped the search for its adapter.
fn write_adapter(
    best: &Offer,
    composed: ComposedTopology,
    path: &Path,
    may_replace: bool,
    output: &mut Output,
) -> bool {
    match best.outcome.as_ref().ok().and_then(|found| found.adapter.as_ref()) {
        Some(Ok(adapter)) => {
            let (offer, composition) = composed.unwrap_or_else(|| adapters::alone(&best.have));
            let text = adapters::service_template(&best.want, &offer, &composition, &adapter.mapping);
            saving::save_as(path, text, may_replace).unwrap_or_else(|error| output.error(error));
            true
        }
        adapter => {
            output.warn(&format!("there is no adapter, so `{}` is not written\n", path.display()));
            adapter.is_none()
        }
    }
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let budget = arguments.limits.start(&output.progress);
    let settings = arguments.reading.settings([], &budget);
    let is_offered =
        |subject: &Outline| subject.kind == SubjectKind::Topology && arguments.have.as_ref() == Some(&subject.name);
    let Some(specs) = arguments.reading.load(&arguments.paths, &settings, is_offered, output) else {
        return Ok(Status::Undecided);
    };
    let Ok((mut ranking, composed)) = rank(arguments, &specs, &budget).map_err(|error| output.error(error)) else {
        return Ok(Status::BadInput);
    };
    if let Some(error) = ranking
        .iter()
        .filter_map(|offer| offer.outcome.as_ref().err())
        .find(|error| matches!(error, MatchError::SolverUnavailable(_)))
    {
        output.usage_error(error.to_string());
        return Ok(Status::BadInput);
    }
    arguments.page.write(output, |_| html::ranking(&ranking));
    // The matrix may have been computed only for the HTML page.
    for found in ranking.iter_mut().filter_map(|offer| offer.outcome.as_mut().ok()).filter(|_| !arguments.matrix) {
        found.matrix = None;
    }
    match arguments.format {
        Format::Text => output.print(&ranking_text(&ranking))?,
        Format::Json => output.print_json(&ranking_json(&ranking))?,
    }
    let is_written =
        arguments.out.as_ref().is_none_or(|path| write_adapter(&ranking[0], composed, path, arguments.force, output));
    let any_offer = |predicate: fn(&Offer) -> bool| ranking.iter().any(predicate);
    Ok(if any_offer(|offer| matches!(offer.outcome, Err(MatchError::Disagreement(_)))) {
        Status::Bug
    } else if !is_written || any_offer(|offer| offer.outcome.is_err()) {
        Status::Undecided
    } else if any_offer(|offer| offer.outcome.as_ref().is_ok_and(|found| found.kind.is_some())) {
        Status::Success
    } else {
        Status::Unexpected
    })
}
