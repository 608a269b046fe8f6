//! Writes a first `downbeat.toml`, which lists the charts and kustomizations that are found.

use std::path::Path;

use downbeat::load::{self, from_folder};

const OPENING: &str = "# Everything in this folder is checked, but for what .gitignore names.
# paths = [\"deploy\", \"specs\"]
# exclude = [\"vendor\"]
# baseline = \"downbeat-baseline.toml\"

[limits]
time-limit = 600

# Without this, manifests are checked on as many nodes as they need.
# [cluster]
# nodes = 3
# node-size = { cpu = 4, memory = \"16Gi\" }
";

/// Returns the text of the file for a project in this folder.
pub fn starter(folder: &Path) -> String {
    let found = load::renderable(folder);
    let entry = |table: &str, path: &Path| {
        let path = from_folder(folder, path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        format!("\n[[{table}]]\npath = {}\n", toml::Value::from(if path.is_empty() { "." } else { &path }))
    };
    let charts = found.charts.iter().map(|path| entry("chart", path));
    let kustomizations = found.kustomizations.iter().map(|path| entry("kustomization", path));
    [OPENING.to_owned()].into_iter().chain(charts).chain(kustomizations).collect()
}
