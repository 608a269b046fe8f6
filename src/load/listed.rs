//! The inputs that a project lists because no search could infer them: sets of Compose files, and what Helm or
//! Kustomize makes of a folder.

use std::path::{Path, PathBuf};

use super::{ComposeSet, Exclusions, list, recognition};
use crate::formats::normalized;

const RENDERED: &str = "(rendered";

/// What a [`Batch`](super::Batch) reads besides its paths.
#[derive(Default)]
pub struct Listed {
    /// The project's folder, with which all these paths start.
    pub root: PathBuf,
    /// The sets of Compose files. A file that is in one is not checked by itself where a search finds it.
    pub compose: Vec<ComposeSet>,
    /// The rendered manifests. Each is an application of its own.
    pub rendered: Vec<Rendered>,
    /// The files that describe the cluster, which are read with all the others.
    pub cluster: Vec<PathBuf>,
}

/// The manifests that a tool made of a folder.
pub struct Rendered {
    /// What reports call them. It is a name in that folder, and no such file exists.
    pub file: PathBuf,
    pub(super) bytes: Vec<u8>,
}

impl Rendered {
    /// `variant` tells these manifests from others of the same folder, as the names of their values files do.
    pub fn new(folder: &Path, variant: &[String], bytes: Vec<u8>) -> Self {
        let variant = if variant.is_empty() { String::new() } else { format!(" with {}", variant.join(", ")) };
        Rendered { file: folder.join(format!("{RENDERED}{})", variant.replace(['/', '\\'], " "))), bytes }
    }
}

/// Whether this is the name of some [`Rendered`] manifests.
pub fn is_rendered(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(RENDERED.as_bytes()))
}

/// The folders that hold manifests once they are rendered.
pub struct Renderable {
    /// The Helm charts, without those that another one includes.
    pub charts: Vec<PathBuf>,
    /// The kustomizations.
    pub kustomizations: Vec<PathBuf>,
}

/// Searches a folder for charts and kustomizations.
pub fn renderable(folder: &Path) -> Renderable {
    let listing = list(folder, &Exclusions::default());
    let files = Vec::from_iter(listing.inputs.iter().flat_map(|input| input.paths()));
    let folders = |is_marker: fn(&Path) -> bool| {
        Vec::from_iter(files.iter().filter(|file| is_marker(file)).filter_map(|file| file.parent().map(normalized)))
    };
    let mut charts = folders(recognition::is_chart);
    let all = charts.clone();
    charts.retain(|chart| !all.iter().any(|outer| chart.starts_with(outer.join("charts"))));
    Renderable { charts, kustomizations: folders(recognition::is_kustomization) }
}

/// Returns the way from a folder to a path, which may lead upwards.
pub fn from_folder(folder: &Path, path: &Path) -> PathBuf {
    let [folder, path] =
        [folder, path].map(|it| normalized(&std::path::absolute(Path::new(".").join(it)).unwrap_or_default()));
    let shared = folder.iter().zip(&path).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}
