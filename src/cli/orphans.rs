//! Finds the certificates whose claim or file is gone, and deletes them for `prove --prune`.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use downbeat::certificate::Certificate;
use downbeat::load::{STANDARD_INPUT, is_rendered};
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

/// Lists by name the files of the git checkout or, outside one, of the working folder.
fn files_of_checkout() -> HashMap<OsString, Vec<PathBuf>> {
    let here = std::env::current_dir().unwrap_or_default();
    let top = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    let mut files = HashMap::<_, Vec<_>>::new();
    for entry in WalkDir::new(top).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()) {
        files.entry(entry.file_name().to_owned()).or_default().push(entry.into_path());
    }
    files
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

    /// Lists the certificates under `root` that no claim uses. Another run may be meant for an input that this one has
    /// not read, so its certificates count only if it is neither in the folders that were `searched` nor in the checkout.
    pub fn orphans(&self, root: &Path, searched: &[PathBuf]) -> Vec<PathBuf> {
        let files = LazyCell::new(files_of_checkout);
        let may_be_input = |path: &Path| {
            let namesakes = || path.file_name().and_then(|name| files.get(name)).into_iter().flatten();
            // What is rendered or piped has no file to look for.
            self.inputs.contains(&root.join(path))
                || is_rendered(path)
                || path == Path::new(STANDARD_INPUT)
                || searched.iter().any(|searched| searched.join(path).is_file())
                || namesakes().any(|file| file.ends_with(path))
        };
        // The folder of an input may have that of some settings in it.
        let is_gone = |folder: &Path| {
            let inside = folder.strip_prefix(root).unwrap_or(folder);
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
