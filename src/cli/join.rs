//! `downbeat join`, which makes one report and one exit code of the reports of all shards.

use std::io;
use std::path::PathBuf;

use downbeat::load;
use downbeat::report::joining;
use downbeat::source::Diagnostic;

use super::Status;
use super::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The report of each shard, all in one format: JSON, CSV, JUnit or SARIF
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
}

pub fn run(Arguments { reports }: &Arguments, output: &mut Output) -> io::Result<Status> {
    let read = |path: &PathBuf| {
        let text = load::open_input(path).map(encoding_rs_io::DecodeReaderBytes::new).and_then(io::read_to_string);
        text.map(|text| (path.clone(), text)).map_err(|cause| Diagnostic::unreadable(path, cause))
    };
    let joined = reports.iter().map(read).collect::<Result<Vec<_>, _>>().and_then(|reports| joining::join(&reports));
    let Ok(joined) = joined.map_err(|error| output.error(error)) else { return Ok(Status::BadInput) };
    output.print_verbatim(&joined.text)?;
    // A code that no shard gives cannot be a pass.
    Ok(joined
        .exit_codes
        .into_iter()
        .map(|code| Status::of_code(code).unwrap_or(Status::BadInput))
        .max()
        .unwrap_or_default())
}
