//! Renders the results of `check` as a CSV table for experiments, with a row for each claim.

use std::path::Path;
use std::time::Duration;

use super::joining::{Receipt, SHARD};
use crate::check::{Checked, Evidence};
use crate::source::{Diagnostic, Skipped, Sources};

/// The columns that follow the file's name and the constants that were set.
const COLUMNS: [&str; 11] = [
    "subject",
    "claim",
    "verdict",
    "expected",
    "engine",
    "states",
    "trace_steps",
    "seconds",
    "peak_mb",
    "remark",
    "severity",
];

/// The resources that checking one subject took. They are not divided among its claims, which share most of the work.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The elapsed time.
    pub time: Duration,
    /// The most memory that was in use at once.
    pub peak_bytes: usize,
}

/// Renders the header row. `settings` are the names and values of the constants that were set; each gets a column.
pub fn header(settings: &[(String, String)]) -> String {
    line(["file"].into_iter().chain(settings.iter().map(|(name, _)| name.as_str())).chain(COLUMNS))
}

/// Renders a row for each claim of a subject. `settings` must name the same constants as for [`header`].
pub fn rows(checked: &Checked, sources: &Sources, settings: &[(String, String)], cost: Cost) -> String {
    let file = sources.path(checked.span.file).display().to_string();
    let row = |result: &crate::check::ClaimResult| {
        let cells: [String; COLUMNS.len()] = [
            checked.subject.clone(),
            result.claim.clone(),
            result.verdict.to_string(),
            result.expected.to_string(),
            result.engine.into(),
            checked.states.as_ref().map(ToString::to_string).unwrap_or_default(),
            if let Some(Evidence::Trace(trace)) = &result.evidence {
                trace.steps.len().to_string()
            } else {
                String::new()
            },
            format!("{:.4}", cost.time.as_secs_f64()),
            format!("{:.1}", cost.peak_bytes as f64 / f64::from(1 << 20)),
            result.remark.clone().unwrap_or_default(),
            result.waiver.as_ref().map_or(result.severity.to_string(), |_| "waived".into()),
        ];
        line([&file].into_iter().chain(settings.iter().map(|(_, value)| value)).chain(&cells).map(String::as_str))
    };
    checked.results.iter().map(row).collect()
}

/// Renders a row for each skipped file and each input error. Its verdict is `skipped` or `error`, and its remark says
/// why.
pub fn unchecked_rows(
    skipped: &[Skipped],
    errors: &[Diagnostic],
    sources: &Sources,
    settings: &[(String, String)],
) -> String {
    let row = |file: &Path, verdict: &str, remark: &str| row_without_claim(file, verdict, remark, settings);
    let error_row = |error: &Diagnostic| {
        row(error.span.map_or(Path::new(""), |span| sources.path(span.file)), "error", &error.message)
    };
    skipped
        .iter()
        .map(|Skipped { file, reason }| row(file, "skipped", reason))
        .chain(errors.iter().map(error_row))
        .collect()
}

/// Renders the row that ends the report of a shard.
pub fn receipt_row(receipt: &Receipt, settings: &[(String, String)]) -> String {
    row_without_claim(Path::new(""), SHARD, &receipt.to_string(), settings)
}

fn row_without_claim(file: &Path, verdict: &str, remark: &str, settings: &[(String, String)]) -> String {
    let cells = COLUMNS.map(|column| match column {
        "verdict" => verdict,
        "remark" => remark,
        _ => "",
    });
    line([&*file.to_string_lossy()].into_iter().chain(settings.iter().map(|_| "")).chain(cells))
}

/// Writes one record, with the quoting that CSV needs and a guard against formula injection.
pub(super) fn line<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    // A spreadsheet would run a name such as `=cmd` as a formula.
    let is_formula = |cell: &str| cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<i64>().is_err();
    let mut writer = csv::Writer::from_writer(Vec::new());
    let written =
        writer.write_record(cells.map(|cell| if is_formula(cell) { format!("'{cell}") } else { cell.into() }));
    let bytes = written.ok().and_then(|()| writer.into_inner().ok()).expect("memory takes any record");
    String::from_utf8_lossy(&bytes).into_owned()
}
