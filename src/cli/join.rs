//! `downbeat join`, which makes one report and one exit code of the reports of all shards.

use std::io;
use std::path::PathBuf;

use downbeat::check::Options;
use downbeat::load::{self, is_rendered};
use downbeat::report::joining;
use downbeat::run::SelectedFile;
use downbeat::source::{Diagnostic, Sources};
use indexmap::IndexSet;
use serde_json::json;

use super::Status;
use super::file_names::hex_digest;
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

/// Describes all that the shards divide in one run, so that `join` can tell whether they had the same.
pub fn describe_work(
    files: &[SelectedFile],
    values: &[(String, String)],
    options: &Options,
    sources: &Sources,
) -> String {
    let describe = |file: &SelectedFile| {
        let subjects = Vec::from_iter(file.selected(options).map(|it| (&it.name, Vec::from_iter(it.claim_names()))));
        // A chart may be rendered with random values.
        let texts = IndexSet::<_>::from_iter(file.outlines.iter().map(|subject| subject.span.file));
        let texts = texts.into_iter().filter(|&text| !is_rendered(sources.path(text)));
        json!([subjects, Vec::from_iter(texts.map(|text| hex_digest(sources.text(text), 8)))])
    };
    json!([values, options.only, Vec::from_iter(files.iter().map(describe))]).to_string()
}
