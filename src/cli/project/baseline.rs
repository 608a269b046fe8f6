//! The baseline: a file of all the findings that a project had when it was written, so that only new ones fail.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use downbeat::load;
use downbeat::run::waivers::{IN_BASELINE, Identity, Target, Waiver};
use downbeat::source::{Code, Diagnostic, Sources};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::tables::WaiverEntry;
use super::{parse, span_of};
use crate::cli::saving;

const FORMAT: u64 = 1;
const HEADING: &str = "# The findings that do not fail a run. `downbeat check --write-baseline` renews this file.\n";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Baseline<Format, Entry> {
    format: Format,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    known: Vec<Entry>,
}

pub fn read(path: &Path, sources: &mut Sources) -> Result<Vec<Waiver>, Diagnostic> {
    let file = load::open(path, sources).map_err(|error| error.help("`--write-baseline` writes a baseline"))?;
    let Baseline::<Spanned<u64>, Spanned<WaiverEntry>> { format, known } = parse(file, sources)?;
    if *format.as_ref() != FORMAT {
        let message = format!("this downbeat reads baselines of format {FORMAT}");
        return Err(Diagnostic::at(Code::Unsupported, span_of(file, &format), message));
    }
    let waiver = |entry: &Spanned<WaiverEntry>| Waiver {
        target: Target::Exact(entry.as_ref().identity()),
        reason: IN_BASELINE.into(),
        span: span_of(file, entry),
    };
    Ok(known.iter().map(waiver).collect())
}

/// Writes the findings of these runs, in an order that does not depend on them. The entries for other constants stay.
/// It replaces only a file that is a baseline.
pub fn write(path: &Path, mut findings: Vec<Identity>, runs: &[Vec<(String, String)>]) -> Result<(), Diagnostic> {
    if path.metadata().is_ok_and(|file| file.len() > 0) {
        let earlier = read(path, &mut Sources::default()).map_err(|_| {
            let message = format!("`{}` is no baseline, so it is not written over", path.display());
            Diagnostic::new(Code::Usage, message).help("delete it, or name another file")
        })?;
        let tried = HashSet::<BTreeMap<_, _>>::from_iter(runs.iter().map(|run| run.iter().cloned().collect()));
        findings.extend(earlier.into_iter().filter_map(|waiver| match waiver.target {
            Target::Exact(finding) if !tried.contains(&finding.set) => Some(finding),
            _ => None,
        }));
    }
    findings.sort();
    let known = findings.into_iter().map(|finding| WaiverEntry::new(finding, None)).collect();
    let text = toml::to_string(&Baseline { format: FORMAT, known }).expect("all keys are text");
    let text = HEADING.to_owned() + &text;
    if path.exists() { saving::rewrite(path, &text) } else { saving::save_as(path, text, false) }
}

/// Writes the entry of `downbeat.toml` that would accept a finding, but for its reason.
pub fn as_waiver(finding: Identity) -> String {
    #[derive(Serialize)]
    struct Table {
        waiver: [WaiverEntry; 1],
    }
    toml::to_string(&Table { waiver: [WaiverEntry::new(finding, Some(String::new()))] }).expect("all keys are text")
}
