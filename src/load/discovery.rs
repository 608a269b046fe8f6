//! Searches a folder for inputs. What looks like one and is left out is listed, with the reason.

use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Input;
use super::exclusions::{Exclusions, IgnoreFiles};
use super::recognition::{self, Contents, Format};
use crate::formats::{Files, Given, compose};
use crate::source::{Code, Diagnostic, Skipped, Sources};

const VERSION_CONTROL_FOLDERS: [&str; 4] = [".git", ".hg", ".svn", ".jj"];
/// These folders of a Helm chart hold its templates and sample values.
const CHART_FOLDERS: [&str; 3] = ["templates", "crds", "ci"];

const IGNORED: &str = "ignored by `.gitignore`";
const HIDDEN: &str = "hidden; name it to have it checked";
const LINKED: &str = "a link to a folder elsewhere; name it to have it checked";
const DANGLING: &str = "a link to something that is not there";
const SPECIAL: &str = "not a regular file";
const MISNAMED: &str = "it may be or hold input, but its name has none of the known endings";

/// The result of searching one path for inputs.
#[derive(Default)]
pub struct Listing {
    /// The files that may be in one of the formats, in a fixed order.
    pub inputs: Vec<Input>,
    /// The files and folders that may be or hold input but were left out, each with the reason.
    pub skipped: Vec<Skipped>,
    /// The folders that could not be searched, each with its error.
    pub errors: Vec<(PathBuf, Diagnostic)>,
}

/// Lists the inputs at `path`: the file itself, or the files at any depth in the folder.
pub fn list(path: &Path, exclusions: &Exclusions) -> Listing {
    let mut search =
        Search { root: path, exclusions, ignore_files: IgnoreFiles::default(), listing: Listing::default() };
    let is_folder = path.is_dir();
    match exclusions.reason(path, path, is_folder) {
        Some(reason) => search.skip(path, &reason),
        None if is_folder => {
            search.ignore_files = IgnoreFiles::above(path);
            search.folder(path, ChartPart::None);
        }
        None => search.listing.inputs.push(Input::Named(path.to_owned())),
    }
    search.listing
}

/// Like [`list`] with no exclusions, but returns only the inputs, or the first error.
pub fn inputs(path: &Path) -> Result<Vec<Input>, Diagnostic> {
    let Listing { inputs, errors, .. } = list(path, &Exclusions::default());
    errors.into_iter().next().map_or(Ok(inputs), |(_, error)| Err(error))
}

/// Where a folder stands in a Helm chart. The chart is listed once, by its `Chart.yaml`, and not file by file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ChartPart {
    None,
    Top,
    Templates,
}

impl ChartPart {
    /// Whether the file belongs to the chart, as values or a template. Values often have `services` with images, and
    /// would otherwise be taken for a Compose file.
    fn holds(self, file: &Path) -> bool {
        if self == ChartPart::None || Format::by_name(file) != Some(Format::Yaml) || compose::is_named_compose(file) {
            return false;
        }
        let is_supported =
            || matches!(at_a_glance(|files| recognition::contents(files, file)), Contents::Tosca | Contents::Compose);
        let holds_values = file.file_name().unwrap_or_default().to_string_lossy().contains("values");
        holds_values || (self == ChartPart::Templates && file.is_file() && !is_supported())
    }
}

/// The state of a depth-first walk of the folder `root`.
struct Search<'a> {
    root: &'a Path,
    exclusions: &'a Exclusions,
    ignore_files: IgnoreFiles,
    listing: Listing,
}

pub(super) fn at_a_glance<T>(look: impl FnOnce(&mut Files) -> T) -> T {
    look(&mut Files::for_a_glance(&mut Sources::default(), &Given::default()))
}

fn looks_like_input(path: &Path) -> bool {
    path.is_file() && at_a_glance(|files| recognition::looks_like_input(files, path))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn sorted_entries(folder: &Path) -> std::io::Result<Vec<(PathBuf, FileType)>> {
    let entries = fs::read_dir(folder)?.map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))));
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by(|(a, _), (b, _)| a.file_name().cmp(&b.file_name()));
    Ok(entries)
}

impl Search<'_> {
    fn skip(&mut self, path: &Path, reason: &str) {
        self.listing.skipped.push(Skipped { file: path.to_owned(), reason: reason.to_owned() });
    }

    fn folder(&mut self, folder: &Path, outer: ChartPart) {
        let entries = match sorted_entries(folder) {
            Ok(entries) => entries,
            Err(cause) => {
                let error = Diagnostic::new(Code::Unreadable, format!("cannot read `{}`: {cause}", folder.display()));
                return self.listing.errors.push((folder.to_owned(), error));
            }
        };
        let chart_part = match outer {
            _ if entries.iter().any(|(path, _)| recognition::is_chart(path)) => ChartPart::Top,
            ChartPart::Top if CHART_FOLDERS.iter().any(|name| folder.ends_with(name)) => ChartPart::Templates,
            ChartPart::Templates => ChartPart::Templates,
            _ => ChartPart::None,
        };
        self.ignore_files.enter(folder);
        for (path, kind) in entries {
            if VERSION_CONTROL_FOLDERS.iter().any(|name| path.ends_with(name)) || chart_part.holds(&path) {
                continue;
            }
            match kind.is_dir() || (kind.is_symlink() && path.is_dir()) {
                true => self.subfolder(&path, kind, chart_part),
                false => self.file(path, kind),
            }
        }
        self.ignore_files.leave();
    }

    /// Returns the reason why a glob or a `.gitignore` file excludes the path, if one does.
    fn exclusion(&self, path: &Path, is_folder: bool) -> Option<String> {
        let excluded = self.exclusions.reason(self.root, path, is_folder);
        excluded.or_else(|| self.ignore_files.ignores(path, is_folder).then(|| IGNORED.to_owned()))
    }

    fn subfolder(&mut self, path: &Path, kind: FileType, chart_part: ChartPart) {
        // Such a folder can be huge, so it is listed without a look inside.
        if let Some(reason) = self.exclusion(path, true) {
            return self.skip(path, &reason);
        }
        if kind.is_symlink() {
            // A link may lead into a circle or to the whole disk. One that stays inside is searched under its own name.
            let ends = path.canonicalize().and_then(|target| Ok((target, self.root.canonicalize()?)));
            if !ends.is_ok_and(|(target, root)| target.starts_with(root)) {
                self.skip(path, LINKED);
            }
        } else if is_hidden(path) {
            if WalkDir::new(path).into_iter().flatten().any(|entry| looks_like_input(entry.path())) {
                self.skip(path, HIDDEN);
            }
        } else {
            crate::stack::grow(|| self.folder(path, chart_part));
        }
    }

    fn file(&mut self, path: PathBuf, kind: FileType) {
        let has_format = Format::by_name(&path).is_some();
        let is_dangling = kind.is_symlink() && !path.exists();
        let left_out = self.exclusion(&path, false).or_else(|| is_hidden(&path).then(|| HIDDEN.to_owned()));
        match left_out {
            Some(reason) if looks_like_input(&path) => self.skip(&path, &reason),
            Some(_) => {}
            // The reader reports a link that leads nowhere, if its name is that of an input.
            None if has_format && (kind.is_file() || is_dangling || path.is_file()) => {
                self.listing.inputs.push(Input::Found(path))
            }
            None if has_format => self.skip(&path, SPECIAL),
            None if is_dangling => self.skip(&path, DANGLING),
            None if looks_like_input(&path) => match at_a_glance(|files| recognition::holds_manifests(files, &path)) {
                true => self.listing.inputs.push(Input::Found(path)),
                false => self.skip(&path, MISNAMED),
            },
            None => {}
        }
    }
}
