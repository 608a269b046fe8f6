//! Reads the objects in files of manifests. Each file is parsed once, however many applications have it.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::helm;
use super::objects::{Header, Objects, flattened};
use crate::budget::{Budget, Stop};
use crate::formats::yaml::{self, Read, Yaml};
use crate::formats::{Extent, Files};
use crate::source::{Code, Diagnostic};

/// Some of a run's files. A repository with a folder of variants for each service has as many of these sets as files,
/// and nearly all files in each, so they share one list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileSet {
    pub(crate) among: Arc<[PathBuf]>,
    pub(crate) positions: FixedBitSet,
}

impl FileSet {
    /// Returns the set of all files in the list but one.
    pub(crate) fn all_but(among: &Arc<[PathBuf]>, path: &Path) -> Self {
        FileSet { among: among.clone(), positions: (0..among.len()).filter(|&file| among[file] != path).collect() }
    }
}

impl Hash for FileSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.positions.hash(state);
    }
}

/// The objects of each file of a [`FileSet`].
#[derive(Clone, Default)]
pub struct ObjectsByFile {
    among: Rc<[Rc<Objects>]>,
    positions: FixedBitSet,
}

impl ObjectsByFile {
    pub fn iter(&self) -> impl Iterator<Item = &Objects> {
        self.positions.ones().map(|position| &*self.among[position])
    }
}

struct ParsedFile {
    objects: Rc<Objects>,
    errors: Vec<Diagnostic>,
}

/// The files that have been parsed. Their spans point into the sources of one run.
#[derive(Default)]
pub struct Reader {
    parsed: HashMap<PathBuf, ParsedFile>,
    /// The list of the last [`FileSet`] that was read, and the objects of each file in it.
    listed_paths: Arc<[PathBuf]>,
    listed_objects: Rc<[Rc<Objects>]>,
}

fn documents(files: &mut Files, path: &Path) -> Read<Vec<Yaml>> {
    let file = files.open_as(path, path, None)?;
    if files.given.is_piped(path) {
        let templates = helm::templates(files, path, files.sources.text(file));
        files.sources.set_templates(file, templates);
    }
    Ok(flattened(&yaml::parse(file, files.sources.text(file))?))
}

/// Two workloads of one name are both checked, but two objects of another kind leave open which one counts.
fn parse(files: &mut Files, path: &Path) -> ParsedFile {
    let mut objects = Objects::default();
    let mut seen = HashMap::new();
    let mut add = |document: &Yaml| {
        let header = Header::read(document)?;
        let first =
            seen.insert(header.identity(), header.span).filter(|_| header.is_modelled() && !header.is_workload());
        match first {
            Some(first) => {
                Err(Diagnostic::at(Code::Duplicate, header.span, format!("`{}` stands twice", header.title()))
                    .related(first, "first here")
                    .help("put each variant in a file of its own, with the workloads that it is for"))
            }
            None => objects.add(header),
        }
    };
    let errors = match documents(files, path) {
        Ok(documents) => documents.iter().filter_map(|document| add(document).err()).collect(),
        Err(error) => vec![error],
    };
    ParsedFile { objects: objects.into(), errors }
}

impl Reader {
    fn file(&mut self, files: &mut Files, path: &Path) -> &ParsedFile {
        self.parsed.entry_ref(path).or_insert_with(|| parse(files, path))
    }

    /// Adds the objects and the errors of some files that are checked.
    pub(super) fn add(
        &mut self,
        files: &mut Files,
        paths: &[PathBuf],
        objects: &mut Objects,
        errors: &mut Vec<Diagnostic>,
    ) {
        for path in paths {
            files.note_use(path, Extent::Whole);
            let file = self.file(files, path);
            objects.extend(&file.objects);
            errors.extend_from_slice(&file.errors);
        }
    }

    /// Whether a file that has been added has nodes.
    pub(super) fn has_nodes(&self, path: &Path) -> bool {
        self.parsed.get(path).is_some_and(|file| !file.objects.nodes.is_empty())
    }

    /// Reads files that are checked elsewhere. They do not count as used, and their errors are not reported.
    pub(super) fn look_into(
        &mut self,
        files: &mut Files,
        set: &FileSet,
        budget: &Budget,
    ) -> Result<ObjectsByFile, Stop> {
        if set.positions.is_clear() {
            return Ok(ObjectsByFile::default());
        }
        if !Arc::ptr_eq(&self.listed_paths, &set.among) {
            let objects_of = |path: &PathBuf| budget.poll().map(|()| self.file(files, path).objects.clone());
            self.listed_objects = set.among.iter().map(objects_of).collect::<Result<_, _>>()?;
            self.listed_paths = set.among.clone();
        }
        Ok(ObjectsByFile { among: self.listed_objects.clone(), positions: set.positions.clone() })
    }
}
