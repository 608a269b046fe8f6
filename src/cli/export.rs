//! `downbeat export`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use downbeat::crosscheck;
use downbeat::load::{Settings, Spec};
use downbeat::protocol::{MatchKind, Protocol};
use downbeat::source::{Code, Diagnostic};

use super::Status;
use super::matches::Protocols;
use super::output::Output;

const MOST_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// The problem is satisfiable exactly when the match holds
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
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Dimacs,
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

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let specs = output.load(std::slice::from_ref(&arguments.file), &Settings::default());
    if output.errors.is_empty() {
        match encoding(arguments, &specs) {
            Ok(text) => output.print(&text)?,
            Err(error) => output.error(error),
        }
    }
    Ok(Status::Success)
}
