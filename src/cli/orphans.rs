//! Finds the certificates whose claim or file is gone, and deletes them for `prove --prune`.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use downbeat::certificate::Certificate;
use downbeat::load::checkout_of;
use downbeat::source::{Code, Diagnostic};
use walkdir::WalkDir;

use super::file_names::folded;

/// What a run knows of one folder of certificates. The names are folded, as a file system may fold them.
#[derive(Default)]
struct Known {
    used: HashSet<String>,
    /// The starts of the names of those certificates whose claims, if they still exist, are all among the run's.
    judged: HashSet<String>,
}

/// The certificates that the claims of a run may use.
#[derive(Default)]
pub struct InUse {
    folders: HashMap<PathBuf, Known>,
    /// The folders of the inputs that were read. Those of other settings lie in them.
    inputs: HashSet<PathBuf>,
}

fn is_certificate(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "json")
        && fs::read_to_string(path).is_ok_and(|text| Certificate::from_json(&text).is_ok())
}

/// Lists by name the files of the git checkout or, outside one, of the working folder.
fn files_of_checkout() -> HashMap<OsString, Vec<PathBuf>> {
    let here = std::env::current_dir().unwrap_or_default();
    let top = checkout_of(&here).unwrap_or(&here);
    let mut files = HashMap::<_, Vec<_>>::new();
    for entry in WalkDir::new(top).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()) {
        files.entry(entry.file_name().to_owned()).or_default().push(entry.into_path());
    }
    files
}

impl Known {
    fn is_orphan(&self, name: &str) -> bool {
        // The claim of a `--formula` is in no file, and another run may give it again.
        let claim = name.split('.').nth(1).unwrap_or_default();
        let is_of_formula = claim.strip_prefix("formula").is_some_and(|number| number.parse::<usize>().is_ok());
        !is_of_formula && !self.used.contains(name) && self.judged.iter().any(|start| name.starts_with(start))
    }
}

impl InUse {
    /// Records the names in `folder` that the claims of one input may use. Any other certificate there is an orphan if
    /// its name starts with one of `judged`.
    pub fn add(&mut self, input_folder: &Path, folder: &Path, used: impl Iterator<Item = String>, judged: Vec<String>) {
        self.inputs.insert(input_folder.to_owned());
        let known = self.folders.entry(folder.to_owned()).or_default();
        known.used.extend(used.map(|name| folded(&name)));
        known.judged.extend(judged.iter().map(|start| folded(start)));
    }

    /// Lists the certificates under `root` that no claim uses, after a run on `paths`.
    ///
    /// Another run may be meant for an input that this one has not read. Its certificates count only after a run on
    /// folders, and if the input is neither in those nor anywhere in the checkout.
    pub fn orphans(&self, root: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
        let is_run_on_folders = !paths.is_empty() && paths.iter().all(|path| path.is_dir());
        let files = LazyCell::new(files_of_checkout);
        let may_be_input = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            // A name in brackets, such as that of a rendered chart, stands for no file that could be looked for.
            name.to_string_lossy().starts_with(['(', '<'])
                || self.inputs.contains(&root.join(path))
                || paths.iter().any(|folder| folder.join(path).is_file())
                || files.get(name).is_some_and(|namesakes| namesakes.iter().any(|file| file.ends_with(path)))
        };
        let is_orphan = |certificate: &PathBuf| {
            let folder = certificate.parent().unwrap_or(root);
            if let Some(known) = self.folders.get(folder) {
                return known.is_orphan(&folded(&certificate.file_name().unwrap_or_default().to_string_lossy()));
            }
            // The folder is that of an input, or that of some settings in an input's.
            let input = folder.strip_prefix(root).unwrap_or(folder);
            is_run_on_folders && input.parent().is_some_and(|outer| !may_be_input(input) && !may_be_input(outer))
        };
        let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
        files.filter(|file| is_orphan(file) && is_certificate(file)).collect()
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
