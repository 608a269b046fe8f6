//! `downbeat join`, which makes one report and one exit code of the reports of all shards.

use std::path::{Path, PathBuf};
use std::{fs, io};

use downbeat::load::{self, Settings, is_rendered};
use downbeat::report::joining;
use downbeat::run::SelectedFile;
use downbeat::source::{Diagnostic, Sources};
use indexmap::IndexMap;
use walkdir::{DirEntry, WalkDir};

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

/// Returns a digest of the files that a chart is made of. What Helm makes of them may have random values.
fn chart_digests(folder: &Path) -> Vec<String> {
    // A chart that holds the working folder has the jobs' own reports in it too.
    let holds_reports = folder.iter().all(|name| name == ".." || name == ".");
    let is_part = |entry: &DirEntry| {
        let is_yaml = entry.path().extension().is_some_and(|ending| ending == "yaml");
        let is_usual = is_yaml || ["templates", "charts"].iter().any(|name| entry.file_name() == *name);
        entry.depth() != 1 || is_usual || !(holds_reports || entry.file_name() == ".git")
    };
    let entries = WalkDir::new(Path::new(".").join(folder))
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_part);
    digests(entries.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path))
}

/// Returns a digest of each file that can be read.
pub fn digests(files: impl Iterator<Item = PathBuf>) -> Vec<String> {
    files.filter_map(|file| fs::read(file).ok()).map(|bytes| hex_digest(&String::from_utf8_lossy(&bytes), 8)).collect()
}

/// Describes all that the shards divide in one run, so that `join` can tell whether they had the same: the subjects, the
/// options that bear on verdicts, and every text that was read since the `earlier_sources` of the runs before.
pub fn describe_work(
    files: &[SelectedFile],
    settings: &Settings,
    strict: bool,
    sources: &Sources,
    earlier_sources: usize,
) -> String {
    let subjects = Vec::from_iter(files.iter().flat_map(|file| &file.outlines).map(|subject| &subject.name));
    let texts = sources.ids().skip(earlier_sources).filter(|&id| !sources.text(id).is_empty());
    // A file can be read for several inputs.
    let texts = IndexMap::<_, _>::from_iter(texts.map(|id| (sources.path(id), id)));
    let text_digests = texts.into_iter().flat_map(|(path, id)| match path.parent() {
        Some(folder) if is_rendered(path) && folder.join("Chart.yaml").is_file() => chart_digests(folder),
        _ => vec![hex_digest(sources.text(id), 8)],
    });
    let Settings { named_claims, graded_claims, hard_recovery, profiles, runtime, nodes, zones, node_size, .. } =
        settings;
    let options = (strict, named_claims, graded_claims, hard_recovery, profiles, runtime, nodes, zones, node_size);
    format!("{:?}", (subjects, settings.constants(), options, Vec::from_iter(text_digests)))
}
