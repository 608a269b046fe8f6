//! Joins the reports of shards. Each ends with a receipt, by which a report that is missing, cut off or of other work
//! is noticed.

use std::path::PathBuf;

use indexmap::IndexSet;
use quick_junit::Report;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::sarif;
use crate::source::{Code, Diagnostic};

/// The name under which each format has the receipt.
pub(super) const SHARD: &str = "shard";

/// What a shard says of itself once it has finished.
#[derive(Clone, Serialize, Deserialize)]
pub struct Receipt {
    /// The number of the shard, counted from 1.
    pub number: usize,
    /// The number of shards.
    pub of: usize,
    /// A digest of all the work that was divided, on which the shards of one run agree.
    pub work: String,
    /// The shard's exit code.
    pub exit_code: u8,
}

impl std::fmt::Display for Receipt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde_json::json!(self).fmt(f)
    }
}

/// The report of a whole run.
pub struct Joined {
    /// The report, in the format of the shards'.
    pub text: String,
    /// The exit code of each shard.
    pub exit_codes: Vec<u8>,
}

/// A report without its receipt.
enum Part {
    Json(Json),
    Sarif(Json),
    Junit(Box<Report>),
    /// The header, and then the rows.
    Csv(Vec<csv::StringRecord>),
}

fn read(text: &str) -> Option<(Receipt, Part)> {
    match text.trim_start().chars().next()? {
        '{' => {
            let mut json: Json = serde_json::from_str(text).ok()?;
            let is_sarif = json.get("runs").is_some();
            let holder = json.pointer_mut(if is_sarif { "/runs/0/properties" } else { "" })?;
            let receipt = serde_json::from_value(holder.as_object_mut()?.shift_remove(SHARD)?).ok()?;
            Some((receipt, if is_sarif { Part::Sarif(json) } else { Part::Json(json) }))
        }
        '<' => {
            let mut report = Report::deserialize_from_str(text).ok()?;
            let properties = report.test_suites.iter().flat_map(|suite| &suite.properties);
            let receipt = properties.into_iter().find(|property| property.name.as_str() == SHARD)?.value.to_string();
            report.test_suites.retain(|suite| !suite.test_cases.is_empty());
            Some((serde_json::from_str(&receipt).ok()?, Part::Junit(Box::new(report))))
        }
        _ => {
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
            let mut rows = reader.records().collect::<Result<Vec<_>, _>>().ok()?;
            // A constant can have the name of a column, and its own comes first.
            let remark = Vec::from_iter(rows.first()?).iter().rposition(|&column| column == "remark")?;
            Some((serde_json::from_str(rows.pop()?.get(remark)?).ok()?, Part::Csv(rows)))
        }
    }
}

/// Appends the list at `pointer` in `part` to that in `whole`. Every shard reads all files, so with `is_shared` the
/// items that are there already are left out.
fn append(whole: &mut Json, part: &mut Json, pointer: &str, is_shared: bool) -> Option<()> {
    let items = std::mem::take(part.pointer_mut(pointer)?.as_array_mut()?);
    let list = whole.pointer_mut(pointer)?.as_array_mut()?;
    let known = IndexSet::<String>::from_iter(list.iter().filter(|_| is_shared).map(Json::to_string));
    list.extend(items.into_iter().filter(|item| !is_shared || !known.contains(&item.to_string())));
    Some(())
}

impl Part {
    /// Adds another shard's report, or returns `None` if that has another format.
    fn add(&mut self, other: Part) -> Option<()> {
        match (self, other) {
            (Part::Json(whole), Part::Json(mut part)) => {
                append(whole, &mut part, "/results", false)?;
                ["/skipped", "/errors"].into_iter().try_for_each(|list| append(whole, &mut part, list, true))?;
            }
            (Part::Sarif(whole), Part::Sarif(mut part)) => {
                for list in ["results", "tool/driver/rules", "invocations/0/toolExecutionNotifications"] {
                    append(whole, &mut part, &format!("/runs/0/{list}"), true)?;
                }
                let is_successful = "/runs/0/invocations/0/executionSuccessful";
                if part.pointer(is_successful)? == false {
                    *whole.pointer_mut(is_successful)? = false.into();
                }
            }
            (Part::Junit(whole), Part::Junit(part)) => {
                let known = whole.test_suites.clone();
                whole.test_suites.extend(part.test_suites.into_iter().filter(|suite| !known.contains(suite)));
            }
            (Part::Csv(whole), Part::Csv(part)) if whole.first() == part.first() => {
                let known = IndexSet::<Vec<&str>>::from_iter(whole.iter().map(Vec::from_iter));
                let new = Vec::from_iter(part.iter().filter(|row| !known.contains(&Vec::from_iter(*row))).cloned());
                whole.extend(new);
            }
            _ => return None,
        }
        Some(())
    }

    fn text(self) -> String {
        match self {
            Part::Json(json) => format!("{json:#}\n"),
            Part::Sarif(mut log) => {
                sarif::keep_most_severe(&mut log);
                format!("{log:#}\n")
            }
            Part::Junit(whole) => {
                // Adding the suites anew counts their cases.
                let mut report = Report::new(super::junit::NAME);
                report.add_test_suites(whole.test_suites).to_string().expect("memory takes any report")
            }
            Part::Csv(rows) => rows.iter().map(|row| super::csv::line(row.iter())).collect(),
        }
    }
}

/// Joins the reports, each given with its path. It is an error unless they are those of all shards of one run.
pub fn join(reports: &[(PathBuf, String)]) -> Result<Joined, Diagnostic> {
    let refusal = |message: String| Diagnostic::new(Code::Usage, message);
    let mut parts = Vec::new();
    for (path, text) in reports {
        let (receipt, part) = read(text).ok_or_else(|| {
            refusal(format!("`{}` is not the finished report of a shard", path.display())).help(
                "give each job `--shard I/N` and a `--format` other than text, and keep its report as it was written",
            )
        })?;
        parts.push((receipt, part, path.display()));
    }
    parts.sort_by_key(|(receipt, ..)| receipt.number);
    let exit_codes = parts.iter().map(|(receipt, ..)| receipt.exit_code).collect();
    let numbers = Vec::from_iter(parts.iter().map(|(receipt, ..)| receipt.number));
    let mut parts = parts.into_iter();
    let (first, mut whole, first_path) = parts.next().ok_or_else(|| refusal("there is no report".into()))?;
    for (receipt, part, path) in parts {
        if (receipt.of, &receipt.work) != (first.of, &first.work) {
            return Err(refusal(format!("`{path}` and `{first_path}` are shards of different work"))
                .help("give every job the same files, paths and options, and time enough to read them"));
        }
        whole.add(part).ok_or_else(|| refusal(format!("`{path}` and `{first_path}` are in different formats")))?;
    }
    if let Some(pair) = numbers.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(refusal(format!("there are two reports of shard {} of {}", pair[0], first.of)));
    }
    if let Some(missing) = (1..=first.of).find(|number| numbers.binary_search(number).is_err()) {
        return Err(refusal(format!("the report of shard {missing} of {} is missing", first.of)));
    }
    Ok(Joined { text: whole.text(), exit_codes })
}
