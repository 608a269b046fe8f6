//! Reads all the paths of one command. Every file that looks like input is read, reported as an error, or listed as
//! skipped, so none is left out silently.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::listed::{self, from_here};
use super::{
    Exclusions, Input, Listed, Listing, ManifestFiles, Reading, Rendered, from_folder, kubernetes, list, read_input,
    recognition,
};
use crate::formats::{Extent, Files, Given, normalized, open_input};
use crate::source::{Code, Diagnostic, Skipped, Sources};
use crate::spec::{Settings, Unit};

/// The file name that reports use for standard input, which is `-` on the command line.
pub const STANDARD_INPUT: &str = "<stdin>";

const REPLACED: &str = "`COMPOSE_FILE` names other files in its place";
const UNUSED: &str = "the kustomization above it does not use it; name it to have it checked";
const EXCERPTED: &str = "it cannot stand alone, and other files extend only some of its services";

/// The files that were opened to read an input, and how much of each is checked with it.
type UsedFiles = HashMap<PathBuf, Extent>;

/// Where a unit was read from.
pub struct Origin {
    /// The path that the user gave: the file itself, or a folder that contains it.
    pub named: PathBuf,
    /// The file that was read, or the first of several merged ones.
    pub file: PathBuf,
    /// What the input is filed under. For manifests in several files, that is a name in the folder which has them all,
    /// so that it stays when a file is added.
    pub name: PathBuf,
}

/// The inputs found under a list of paths. A sweep reads the same batch once for each value of its constant.
#[derive(Default)]
pub struct Batch {
    /// Each input, with the paths on the command line that lead to it.
    inputs: IndexMap<Input, Vec<PathBuf>>,
    folders: Vec<PathBuf>,
    given: Given,
    skipped: Vec<Skipped>,
    errors: Vec<(PathBuf, Diagnostic)>,
}

/// The result of [`Batch::read`].
#[derive(Default)]
pub struct ReadBatch {
    /// The inputs that were read without errors.
    pub units: Vec<(Origin, Unit)>,
    /// The inputs that a limit kept from being read, each with the reason.
    pub stopped: Vec<(Origin, Diagnostic)>,
    /// The errors, grouped by file.
    pub errors: Vec<Vec<Diagnostic>>,
    /// The files that look like input but are not checked, each with the reason.
    pub skipped: Vec<Skipped>,
    /// The files that some input imports, includes or extends.
    imported: HashMap<PathBuf, Extent>,
}

impl ReadBatch {
    /// Whether every input was read, so that all names which they declare are known.
    pub fn is_whole(&self) -> bool {
        self.errors.is_empty() && self.stopped.is_empty()
    }

    /// Whether all of a file is checked as a part of some other input.
    pub fn is_imported(&self, path: &Path) -> bool {
        self.imported.get(&normalized(path)) == Some(&Extent::Whole)
    }
}

impl Batch {
    /// Collects the inputs, searching the folders among `paths`. `merged` lists Compose files that form one project. In
    /// either list, `-` stands for `standard_input`.
    pub fn new(paths: &[PathBuf], merged: &[PathBuf], exclusions: &Exclusions, standard_input: impl Read) -> Self {
        Batch::with_listed(paths, merged, exclusions, standard_input, Listed::default())
    }

    /// Does the same, and adds what a project lists.
    pub fn with_listed(
        paths: &[PathBuf],
        merged: &[PathBuf],
        exclusions: &Exclusions,
        standard_input: impl Read,
        listed: Listed,
    ) -> Self {
        let spelt_out = |path: &PathBuf| if path == Path::new("-") { STANDARD_INPUT.into() } else { path.clone() };
        let paths: IndexSet<PathBuf> = paths.iter().chain(&listed.cluster).map(spelt_out).collect();
        let merged: Vec<PathBuf> = merged.iter().map(spelt_out).collect();
        let mut batch = Batch::default();
        let named: HashSet<PathBuf> = paths.iter().map(|path| normalized(path)).collect();
        for path in &paths {
            let Listing { inputs, skipped, errors } = list(path, exclusions);
            for input in inputs {
                // A file that is named, and is in a named folder too, is read once, as the user's own choice.
                let file = normalized(&input.paths()[0]);
                let as_named = named.contains(&file).then(|| paths.iter().find(|path| normalized(path) == file));
                let input = as_named.flatten().map_or(input, |path| Input::Named(path.clone()));
                batch.inputs.entry(input).or_default().push(path.clone());
            }
            if path.is_dir() && skipped.iter().all(|skipped| skipped.file != *path) {
                batch.folders.push(path.clone());
            }
            batch.skipped.extend(skipped);
            batch.errors.extend(errors);
        }
        if let Some(first) = merged.first() {
            batch.inputs.insert(Input::Merged(merged.clone()), vec![first.clone()]);
        }
        let files: IndexSet<PathBuf> = batch.inputs.keys().flat_map(Input::paths).cloned().collect();
        batch.given = Given::new(Vec::from_iter(files));
        batch.given.left_out = batch.skipped.iter().map(|skipped| normalized(&skipped.file)).collect();
        batch.drain_pipes(paths.iter().chain(&merged).collect(), standard_input);
        let mut sources = Sources::default();
        let mut files = Files::for_a_glance(&mut sources, &batch.given);
        let rendered = Vec::from_iter(listed.rendered.iter().map(|rendered| rendered.file.clone()));
        let gathered = kubernetes::gather(&mut batch.inputs, &mut files, &rendered);
        batch.skipped.extend(gathered.skipped);
        let node_lists = paths.into_iter().filter(|path| recognition::is_node_list(&mut files, path)).collect();
        let mut cluster = listed.cluster.clone();
        cluster.retain(|path| recognition::holds_manifests(&mut files, path));
        batch.given.node_lists = node_lists;
        batch.add_listed(Listed { cluster, ..listed }, gathered.rendered);
        batch
    }

    /// Puts the listed inputs in the place of what the search made of their files. `applications` has one for each
    /// rendered file.
    fn add_listed(&mut self, Listed { root, compose, rendered, cluster }: Listed, applications: Vec<ManifestFiles>) {
        let searched = self.folders.clone();
        let ways_to = |file: &Path| {
            let folders = searched.iter().filter(|folder| !from_folder(folder, file).starts_with(".."));
            Vec::from_iter([&root].into_iter().chain(folders).cloned())
        };
        let folders = Vec::from_iter(rendered.iter().filter_map(|rendered| rendered.file.parent()).map(from_here));
        let mut replaced = listed::sources_of(folders.iter().map(|folder| Path::new(".").join(folder)));
        for skipped in &mut self.skipped {
            let is_of = |folder: &PathBuf| skipped.reason == recognition::unrendered_kustomization(folder);
            if folders.iter().any(is_of) {
                skipped.reason = UNUSED.into();
            }
        }
        self.skipped.retain(|skipped| !replaced.contains(&from_here(&skipped.file)));
        // The first file of a set is still checked as it is found, since Compose can run it with other profiles.
        replaced.extend(compose.iter().flat_map(|set| &set.files[1..]).map(|overlay| from_here(overlay)));
        let is_replaced = |input: &Input| matches!(input, Input::Found(file) if replaced.contains(&from_here(file)));
        self.inputs.retain(|input, _| replaced.is_empty() || !is_replaced(input));
        for set in compose {
            let named = set.files.iter().flat_map(|file| ways_to(file)).collect();
            self.inputs.insert(Input::Set(set), named);
        }
        for (Rendered { file, bytes }, application) in rendered.into_iter().zip(applications) {
            match self.given.pipe(&file, Ok(&bytes[..])) {
                Ok(()) => {
                    let application = ManifestFiles { shared: cluster.clone(), ..application };
                    self.inputs.insert(Input::Manifests(application), ways_to(&file));
                }
                Err(error) => self.errors.push((file, error)),
            }
        }
    }

    /// Buffers standard input and named pipes, because each file is read more than once and a pipe cannot be.
    fn drain_pipes(&mut self, named: IndexSet<&PathBuf>, mut standard_input: impl Read) {
        for path in named {
            let drained = match path.metadata() {
                _ if path == Path::new(STANDARD_INPUT) => self.given.pipe(path, io::Result::Ok(&mut standard_input)),
                Ok(file) if !file.is_file() && !file.is_dir() => self.given.pipe(path, open_input(path)),
                _ => Ok(()),
            };
            if let Err(error) = drained {
                self.inputs.retain(|input, _| !input.paths().contains(path));
                self.errors.push((path.clone(), error));
            }
        }
    }

    /// Returns the first file of each input.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.keys().map(|input| input.paths()[0].as_path())
    }

    /// Reads and type checks every input, and lowers none.
    pub fn read(&self, settings: &Settings, sources: &mut Sources) -> ReadBatch {
        let (readings, imported) = self.read_each(settings, sources);
        let mut read = ReadBatch { imported, skipped: self.skipped.clone(), ..ReadBatch::default() };
        for (path, error) in &self.errors {
            read.errors.push(with_default_span(vec![error.clone()], path, sources));
        }
        let mut partly_read = Vec::new();
        let mut folders_without_input: IndexSet<&PathBuf> = self.folders.iter().collect();
        for ((input, named), (reading, used)) in self.inputs.iter().zip(readings) {
            let origin = Origin { named: named[0].clone(), file: input.paths()[0].clone(), name: lasting_name(input) };
            let file = normalized(&origin.file);
            // A project that was read without its own file has been redirected by `COMPOSE_FILE`.
            if matches!(reading, Reading::Whole(Ok(_))) && !used.contains_key(&file) {
                read.skipped.push(Skipped { file: origin.file.clone(), reason: REPLACED.into() });
            }
            let unit = match reading {
                Reading::Fragment(_) if read.is_imported(&file) => continue,
                // Services that are only there to be extended need no image. A name that is unknown may be a typo.
                Reading::Fragment(Err(errors))
                    if read.imported.contains_key(&file) && errors[0].code == Code::Malformed =>
                {
                    read.skipped.push(Skipped { file: origin.file, reason: EXCERPTED.into() });
                    continue;
                }
                Reading::Whole(unit) | Reading::Fragment(unit) => unit,
                Reading::Skipped(reason) => {
                    read.skipped.push(Skipped { file: origin.file, reason });
                    continue;
                }
                Reading::PassedOver => continue,
            };
            folders_without_input.retain(|folder| !named.contains(folder));
            match unit {
                Ok(mut unit) => {
                    partly_read.append(&mut unit.skipped);
                    read.units.push((origin, unit));
                }
                Err(errors) => {
                    // Running into a limit is no mistake in the file, so it is reported apart from the errors.
                    let (stops, errors): (Vec<_>, Vec<_>) = errors.into_iter().partition(Diagnostic::is_stop);
                    read.errors.extend((!errors.is_empty()).then(|| with_default_span(errors, &origin.file, sources)));
                    read.stopped.extend(stops.into_iter().next().map(|stop| (origin, stop)));
                }
            }
        }
        for folder in folders_without_input {
            let message =
                format!("there is no spec, manifest, TOSCA, Compose, SMV or ISPL file in `{}`", folder.display());
            read.errors.push(vec![Diagnostic::new(Code::Usage, message)]);
        }
        // What was left out of one search may have been named as well, or be imported by a file that is checked.
        let named: HashSet<PathBuf> = self.inputs.values().flatten().map(|path| normalized(path)).collect();
        let is_checked = |path: &Path| read.is_imported(path) || named.contains(path);
        let unchecked = read.skipped.iter().filter(|skipped| !is_checked(&normalized(&skipped.file)));
        let skipped: IndexSet<Skipped> = unchecked.cloned().chain(partly_read).collect();
        read.skipped = Vec::from_iter(skipped);
        read
    }

    /// Reads each input on its own. Also returns the files that a checked input imports.
    fn read_each(&self, settings: &Settings, sources: &mut Sources) -> (Vec<(Reading, UsedFiles)>, UsedFiles) {
        let mut readings = Vec::new();
        let mut cache = kubernetes::Cache::default();
        for input in self.inputs.keys() {
            let mut files = Files::new(sources, &self.given);
            // The first input is always begun, so that even a very short limit can name its claims.
            let reading = match settings.budget.poll() {
                Err(stop) if !readings.is_empty() => Reading::Whole(Err(vec![stop.into()])),
                _ => read_input(input, &mut files, &mut cache, settings),
            };
            readings.push((reading, files.used));
        }
        let imports = |counts: &dyn Fn(&Path, &Reading) -> bool| {
            let mut imported = UsedFiles::new();
            for (importer, (reading, used)) in self.files().map(normalized).zip(&readings) {
                for (path, &extent) in used.iter().filter(|(path, _)| **path != importer && counts(&importer, reading))
                {
                    let known = imported.entry(path.clone()).or_insert(extent);
                    *known = extent.max(*known);
                }
            }
            imported
        };
        // Only what is checked can stand in for the files that it reads. Fragments that import each other must not hide
        // each other, so one counts only if nothing imports it.
        let ever_imported = imports(&|_, _| true);
        let imported = imports(&|importer, reading| match reading {
            Reading::Whole(_) => true,
            Reading::Fragment(_) => !ever_imported.contains_key(importer),
            Reading::Skipped(_) | Reading::PassedOver => false,
        });
        (readings, imported)
    }
}

fn lasting_name(input: &Input) -> PathBuf {
    match (input, input.paths()) {
        (Input::Manifests(_), files @ [first, _, ..]) => {
            let has_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
            first.ancestors().find(has_all).unwrap_or(Path::new("")).join("(manifests)")
        }
        (_, files) => files[0].clone(),
    }
}

/// Points each error that has no span at the whole file, since some report formats require a location.
fn with_default_span(mut errors: Vec<Diagnostic>, file: &Path, sources: &mut Sources) -> Vec<Diagnostic> {
    for error in errors.iter_mut().filter(|error| error.span.is_none()) {
        error.span = Some(sources.whole_file(file));
    }
    errors
}
