//! Finds the certificates whose claim or file is gone, and deletes them for `prove --prune`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use downbeat::certificate::Certificate;
use downbeat::load::is_rendered;
use downbeat::source::{Code, Diagnostic};
use walkdir::WalkDir;

use super::file_names::folded;

/// The certificates that the claims of a run may use.
#[derive(Default)]
pub struct InUse {
    /// The names of the files in each folder, folded as a file system may fold them.
    names: HashMap<PathBuf, HashSet<String>>,
    /// The folders of the inputs that were read. Those of other settings lie in them.
    inputs: HashSet<PathBuf>,
    /// The folders of which some claims are not known by name.
    unlisted: HashSet<PathBuf>,
}

fn is_certificate(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "json")
        && fs::read_to_string(path).is_ok_and(|text| Certificate::from_json(&text).is_ok())
}

impl InUse {
    /// Records the files in `folder` that the claims of one input may use, or `None` if that is not known.
    pub fn add(&mut self, input_folder: &Path, folder: &Path, names: Option<Vec<String>>) {
        self.inputs.insert(input_folder.to_owned());
        match names {
            Some(names) => self.names.entry(folder.to_owned()).or_default().extend(names.iter().map(|it| folded(it))),
            None => _ = self.unlisted.insert(folder.to_owned()),
        }
    }

    /// Lists the certificates under `root` that no claim uses. Those of an input that this run has not read count only
    /// if there is no such input in the folders that were `searched`, since another run may be meant for it.
    pub fn orphans(&self, root: &Path, searched: &[PathBuf]) -> Vec<PathBuf> {
        let is_gone = |folder: &Path| {
            let inside = folder.strip_prefix(root).unwrap_or(folder);
            // The folder of an input may have that of some settings after it.
            let may_be_input = |path: &Path| {
                let is_there = |path: &Path| searched.iter().any(|searched| searched.join(path).is_file());
                self.inputs.contains(&root.join(path))
                    || is_there(path)
                    || (is_rendered(path) && is_there(&path.with_file_name("Chart.yaml")))
            };
            !searched.is_empty() && folder != root && !inside.ancestors().take(2).any(may_be_input)
        };
        let is_orphan = |path: &PathBuf| {
            let folder = path.parent().unwrap_or(root);
            let name = folded(&path.file_name().unwrap_or_default().to_string_lossy());
            let is_unused = self.names.get(folder).map_or_else(|| is_gone(folder), |names| !names.contains(&name));
            is_unused && !self.unlisted.contains(folder) && is_certificate(path)
        };
        let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).filter(is_orphan).collect()
    }
}

/// Deletes a certificate, and the folders under `root` that this leaves empty.
pub fn delete(certificate: &Path, root: &Path) -> Result<(), Diagnostic> {
    fs::remove_file(certificate)
        .map_err(|cause| Diagnostic::new(Code::Usage, format!("cannot delete `{}`: {cause}", certificate.display())))?;
    let mut folders = certificate.ancestors().skip(1).take_while(|&folder| folder != root);
    _ = folders.try_for_each(fs::remove_dir);
    Ok(())
}
