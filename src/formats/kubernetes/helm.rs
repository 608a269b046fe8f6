//! Finds the template behind each document that Helm has rendered, since that is the file which a user can edit.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::formats::Files;

/// Helm begins each document with this, the chart's name, and the template's path in the chart.
const SOURCE: &str = "# Source: ";

/// Returns each document that names its template, as a range of the text. `path` is what reports call that text.
pub fn templates(files: &Files, path: &Path, text: &str) -> Vec<(Range<usize>, PathBuf)> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let is_in_chart = files.exists(&folder.join("Chart.yaml"));
    let starts = Vec::from_iter([0].into_iter().chain(text.match_indices("\n---").map(|(offset, _)| offset + 1)));
    let ends = starts[1..].iter().copied().chain([text.len()]);
    let with_template = |(&start, end): (&usize, usize)| {
        let name = text[start..end].lines().take(2).find_map(|line| line.strip_prefix(SOURCE))?;
        // A chart's folder need not have the chart's name.
        let template = match name.split_once('/') {
            Some((_, inside)) if is_in_chart => folder.join(inside),
            _ => name.into(),
        };
        Some((start..end, template))
    };
    starts.iter().zip(ends).filter_map(with_template).collect()
}
