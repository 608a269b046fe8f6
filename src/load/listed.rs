//! The inputs that a project lists because no search could infer them: sets of Compose files, and what Helm or
//! Kustomize makes of a folder.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::discovery::at_a_glance;
use super::exclusions::absolute;
use super::{ComposeSet, Exclusions, list, recognition};
use crate::formats::normalized;
use crate::formats::yaml::{self, Yaml};
use crate::source::FileId;

const RENDERED: &str = "(rendered";
/// The keys of a kustomization that name manifests, patches or other kustomizations.
const NAMING_KEYS: [&str; 7] =
    ["resources", "bases", "components", "crds", "patches", "patchesStrategicMerge", "patchesJson6902"];

/// What a [`Batch`](super::Batch) reads besides its paths.
#[derive(Default)]
pub struct Listed {
    /// The project's folder, with which all these paths start.
    pub root: PathBuf,
    /// The sets of Compose files. Where a search finds the overlay of a set, it does not look for a base for it.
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

/// Parses a YAML file. One that has an error has no documents, and the tool that renders it reports the error.
fn documents(path: &Path) -> Vec<Yaml> {
    let text = at_a_glance(|files| files.read(path, path, None));
    text.and_then(|text| yaml::parse(FileId::default(), &text)).unwrap_or_default()
}

/// Returns the files that go into what is rendered of these folders, as paths from the working folder: the
/// `Chart.yaml` of a chart and its subcharts, and a kustomization with every local file and kustomization that it names.
pub(super) fn sources_of(folders: impl Iterator<Item = PathBuf>) -> HashSet<PathBuf> {
    let mut found = HashSet::new();
    let mut pending = Vec::from_iter(folders);
    while let Some(path) = pending.pop() {
        if !found.insert(from_here(&path)) || !path.is_dir() {
            continue;
        }
        for file in path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if recognition::is_chart(&file) {
                let parts = WalkDir::new(path.join("charts")).into_iter().flatten().map(DirEntry::into_path);
                let is_packed = |part: &Path| part.extension().is_some_and(|ending| ending == "tgz");
                pending.extend(parts.filter(|part| recognition::is_chart(part) || is_packed(part)).chain([file]));
            } else if recognition::is_kustomization(&file) {
                for document in documents(&file) {
                    let items = NAMING_KEYS.iter().flat_map(|key| document.items_at(key));
                    let names = items.filter_map(|item| item.get("path").unwrap_or(item).as_text());
                    pending.extend(names.map(|name| path.join(name)).filter(|named| named.exists()));
                }
                pending.push(file);
            }
        }
    }
    found
}

pub(super) fn from_here(path: &Path) -> PathBuf {
    from_folder(Path::new("."), path)
}

/// Searches a folder for charts and kustomizations.
pub fn renderable(folder: &Path) -> Renderable {
    let listing = list(folder, &Exclusions::default());
    let files = Vec::from_iter(listing.inputs.iter().flat_map(|input| input.paths()));
    let folders = |is_marker: &dyn Fn(&Path) -> bool| {
        Vec::from_iter(files.iter().filter(|file| is_marker(file)).filter_map(|file| file.parent().map(normalized)))
    };
    // A library has templates for other charts, and Helm refuses to render it.
    let is_library = |chart: &Path| {
        documents(chart).iter().any(|chart| chart.get("type").and_then(|kind| kind.as_text()) == Some("library"))
    };
    let mut charts = folders(&|file| recognition::is_chart(file) && !is_library(file));
    let all = charts.clone();
    charts.retain(|chart| !all.iter().any(|outer| chart.starts_with(outer.join("charts"))));
    Renderable { charts, kustomizations: folders(&recognition::is_kustomization) }
}

/// Returns how many names two paths start with alike.
pub(super) fn shared_depth(first: &Path, second: &Path) -> usize {
    first.iter().zip(second).take_while(|(a, b)| a == b).count()
}

/// Returns the way from a folder to a path, which may lead upwards.
pub fn from_folder(folder: &Path, path: &Path) -> PathBuf {
    let [folder, path] = [folder, path].map(|it| absolute(&Path::new(".").join(it)));
    let shared = shared_depth(&folder, &path);
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}
