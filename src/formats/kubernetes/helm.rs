//! Finds the template behind each document that Helm has rendered, since that is the file which a user can edit.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::formats::Files;
use crate::source::Template;

/// Helm begins each document with this, the chart's name, and the template's path in the chart.
const SOURCE: &str = "# Source: ";

/// Looks for a template in the chart that `folder` may be, and else from the working folder. A chart's folder need not
/// have the chart's name, and a subchart can be packed or have an alias.
fn template(files: &Files, folder: &Path, name: &str) -> Template {
    let existing = |path: PathBuf| Some(path).filter(|path| files.exists(path));
    let chart = existing(folder.join("Chart.yaml"));
    let path = match name.split_once('/') {
        Some((_, inside)) if chart.is_some() => existing(folder.join(inside)),
        _ => existing(name.into()),
    };
    Template { name: path.clone().unwrap_or_else(|| name.into()), file: path.or(chart) }
}

/// Returns each document that names its template, as a range of the text. `path` is what reports call that text.
pub fn templates(files: &Files, path: &Path, text: &str) -> Vec<(Range<usize>, Template)> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let starts = Vec::from_iter([0].into_iter().chain(text.match_indices("\n---").map(|(offset, _)| offset + 1)));
    let ends = starts[1..].iter().copied().chain([text.len()]);
    let with_template = |(&start, end): (&usize, usize)| {
        let name = text[start..end].lines().take(2).find_map(|line| line.strip_prefix(SOURCE))?;
        Some((start..end, template(files, folder, name)))
    };
    starts.iter().zip(ends).filter_map(with_template).collect()
}
