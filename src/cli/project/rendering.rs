//! Has Helm and kubectl render the charts and kustomizations that a project lists.
//!
//! The programs and their options are fixed, so that a checkout cannot have a command of its choice run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use downbeat::load::{Rendered, from_folder};
use downbeat::source::Diagnostic;
use toml::Spanned;

use super::Project;

/// The most lines of a program's complaint that are shown.
const MAX_LINES_SHOWN: usize = 8;

/// The dot keeps a path from being taken for an option, a URL or a chart in a repository.
fn as_argument(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

impl Project {
    /// Renders each chart and kustomization whose folder is wanted.
    pub(super) fn render(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Rendered>, Diagnostic> {
        let mut rendered: Vec<Rendered> = Vec::new();
        let mut add = |path: &Spanned<PathBuf>, variant: Vec<String>, command: &mut Command| {
            let new = Rendered::new(&self.existing(path)?, &variant, self.output(command, path)?);
            if rendered.iter().any(|other| other.file == new.file) {
                return Err(self.error_at(path, "this is listed twice in the same way".into()));
            }
            rendered.push(new);
            Ok(())
        };
        for chart in self.tables.chart.iter().map(Spanned::as_ref).filter(|chart| is_wanted(chart.path.as_ref())) {
            let folder = self.existing(&chart.path)?;
            let mut variant = Vec::new();
            let mut helm = Command::new("helm");
            helm.arg("template");
            for values in self.all_existing(&chart.values)? {
                // Helm reads this option as a line of CSV.
                let quoted = as_argument(&values).to_string_lossy().replace('"', "\"\"");
                helm.arg(format!("--values=\"{quoted}\""));
                let from_chart = from_folder(&folder, &values);
                let names = from_chart.iter().filter(|&name| name != "..").map(|name| name.to_string_lossy());
                variant.push(Vec::from_iter(names).join(" "));
            }
            helm.args(chart.namespace.iter().map(|namespace| format!("--namespace={namespace}")));
            helm.arg("--").args(&chart.release).arg(as_argument(&folder));
            variant.extend(chart.release.iter().chain(&chart.namespace).cloned());
            add(&chart.path, variant, &mut helm)?;
        }
        for path in self.tables.kustomization.iter().map(|entry| &entry.as_ref().path) {
            if is_wanted(path.as_ref()) {
                add(
                    path,
                    Vec::new(),
                    Command::new("kubectl").arg("kustomize").arg(as_argument(&self.existing(path)?)),
                )?;
            }
        }
        Ok(rendered)
    }

    /// Iterates over the values files of all charts.
    pub fn values_files(&self) -> impl Iterator<Item = PathBuf> {
        self.tables.chart.iter().flat_map(|chart| &chart.as_ref().values).map(|path| self.root.join(path.as_ref()))
    }

    /// Runs the command that renders `path`, and returns what it prints.
    fn output(&self, command: &mut Command, path: &Spanned<PathBuf>) -> Result<Vec<u8>, Diagnostic> {
        let program = command.get_program().to_string_lossy().into_owned();
        let output = command.stdin(Stdio::null()).output().map_err(|cause| {
            let error = self.error_at(path, format!("cannot run `{program}` to render this: {cause}"));
            error.help(format!("install `{program}`, and put it on the PATH"))
        })?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let lines = Vec::from_iter(complaint.lines().filter(|line| !line.is_empty()).take(MAX_LINES_SHOWN));
            return Err(self.error_at(path, format!("`{program}` cannot render this: {}", lines.join(" "))));
        }
        Ok(output.stdout)
    }
}
