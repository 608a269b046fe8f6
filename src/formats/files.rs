//! The readers' access to files, on disk or inside an archive, with size limits. Nothing is fetched from the network.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};

use super::archive::{Archive, Packing};
use super::opened::{Opener, open_for_a_glance, open_input};
use crate::source::{Code, Diagnostic, FileId, Sources, Span};

pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;

/// The files that the user named, or that are in the folders named. Imports are looked for among them.
#[derive(Default)]
pub struct Given {
    /// The files, in the order in which they were given.
    pub paths: Vec<PathBuf>,
    by_name: HashMap<OsString, Vec<PathBuf>>,
    /// The buffered contents of standard input and of pipes, which cannot be read twice.
    piped: HashMap<PathBuf, Vec<u8>>,
    /// The normalized paths that the search skipped. They are not merged into a Compose project implicitly.
    pub left_out: HashSet<PathBuf>,
    /// The named files that list the nodes of a swarm.
    pub node_lists: Vec<PathBuf>,
    /// Indexes of the TOSCA files by what they define. Each is built on first use.
    pub(super) yaml_index: OnceLock<HashMap<String, PathBuf>>,
    pub(super) xml_index: OnceLock<HashMap<String, Vec<PathBuf>>>,
}

impl Given {
    /// Indexes the paths by file name. No file is read.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        let mut by_name = HashMap::<OsString, Vec<PathBuf>>::new();
        paths.iter().for_each(|path| {
            by_name.entry(path.file_name().unwrap_or_default().into()).or_default().push(path.clone())
        });
        Given { paths, by_name, ..Given::default() }
    }

    /// Reads a stream to its end, or to the size limit, and uses its bytes from now on as the contents of `path`.
    pub fn pipe(&mut self, path: &Path, stream: io::Result<impl Read>) -> Result<(), Diagnostic> {
        let bytes = stream.and_then(read_within_limit).map_err(|cause| failure(path, &cause, None))?;
        self.piped.insert(path.to_owned(), bytes);
        Ok(())
    }

    /// Whether the text of `path` came from a stream or from a tool that rendered it, so that there is no file to look at afterwards.
    pub fn is_piped(&self, path: &Path) -> bool {
        self.piped.contains_key(path)
    }

    /// Returns the paths whose last component is `name`.
    pub fn named(&self, name: &OsStr) -> &[PathBuf] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

/// How much of a file is checked along with the input that reads it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// Only some of it is, as of a file from which one service is extended.
    Excerpt,
    Whole,
}

/// Opens files on behalf of the readers, and records which ones an input uses.
pub struct Files<'a> {
    pub sources: &'a mut Sources,
    pub given: &'a Given,
    /// The files read so far, by their normalized paths.
    pub used: HashMap<PathBuf, Extent>,
    identities: HashMap<OsString, OsString>,
    archive: Option<Archive>,
    opener: Opener,
}

/// Removes `.` and resolves `..` lexically, without following symbolic links.
pub fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            other => path.push(other),
        }
        path
    })
}

fn unreadable(code: Code, shown: &Path, cause: impl std::fmt::Display, span: Option<Span>) -> Diagnostic {
    Diagnostic { code, span, ..Diagnostic::unreadable(shown, cause) }
}

fn failure(shown: &Path, cause: &io::Error, span: Option<Span>) -> Diagnostic {
    let code = if cause.kind() == io::ErrorKind::FileTooLarge { Code::Limit } else { Code::Unreadable };
    unreadable(code, shown, cause, span)
}

/// Reads a stream, or just enough of it to show that it is too large.
fn read_within_limit(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
}

impl<'a> Files<'a> {
    pub fn new(sources: &'a mut Sources, given: &'a Given) -> Self {
        Files { sources, given, used: HashMap::new(), identities: HashMap::new(), archive: None, opener: open_input }
    }

    /// Like [`Self::new`], for files that are read only to detect their format. They are not recorded as inputs.
    pub fn for_a_glance(sources: &'a mut Sources, given: &'a Given) -> Self {
        Files { opener: open_for_a_glance, ..Files::new(sources, given) }
    }

    /// Records that the current input covers at least this much of the file.
    pub fn note_use(&mut self, path: &Path, extent: Extent) {
        let known = self.used.entry(normalized(path)).or_insert(extent);
        *known = extent.max(*known);
    }

    /// Treats the archive as a folder, in place of any mounted before, and returns the files in it.
    pub fn mount(&mut self, path: &Path, packing: Packing) -> Result<Vec<PathBuf>, Diagnostic> {
        let archive = match self.archive.take().filter(|mounted| mounted.path == normalized(path)) {
            Some(mounted) => mounted,
            None => (self.opener)(path)
                .and_then(|file| Archive::open(file, path, packing))
                .map_err(|cause| failure(path, &cause, None))?,
        };
        self.note_use(path, Extent::Whole);
        Ok(self.archive.insert(archive).paths().cloned().collect())
    }

    pub fn is_in_archive(&self, path: &Path) -> bool {
        self.archive.as_ref().is_some_and(|archive| path.starts_with(&archive.path))
    }

    pub fn exists(&self, path: &Path) -> bool {
        match &self.archive {
            Some(archive) if self.is_in_archive(path) => archive.contains(path),
            _ => path.is_file(),
        }
    }

    /// Returns the canonical path, as a key for the file. It is a string, since those compare much faster than paths.
    pub fn identity(&mut self, path: &Path) -> OsString {
        let resolved = || path.canonicalize().unwrap_or_else(|_| path.to_owned()).into();
        self.identities.entry_ref(path.as_os_str()).or_insert_with(resolved).clone()
    }

    /// Reads a file as UTF-8 text. Errors call the file `shown`, and point at `wanted_at`.
    pub fn read(&mut self, path: &Path, shown: &Path, wanted_at: Option<Span>) -> Result<String, Diagnostic> {
        let error = |code, cause: String| unreadable(code, shown, cause, wanted_at);
        let read = match (self.archive.as_mut().filter(|archive| archive.contains(path)), self.given.piped.get(path)) {
            (Some(archive), _) => archive.read(path),
            (None, Some(piped)) => Ok(piped.clone()),
            (None, None) => (self.opener)(path).and_then(read_within_limit),
        };
        let bytes = read.map_err(|cause| failure(shown, &cause, wanted_at))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(error(Code::Limit, format!("a file has at most {} MB", MAX_FILE_BYTES >> 20)));
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if text.contains('\0') {
            return Err(error(Code::Unreadable, "it has NUL bytes, as UTF-16 does; save the file as UTF-8".into()));
        }
        Ok(text.into_owned())
    }

    /// Opens a deployment file. It may hold passwords, so no report quotes its lines.
    pub fn open(&mut self, path: &Path, wanted_at: Option<Span>) -> Result<FileId, Diagnostic> {
        self.note_use(path, Extent::Whole);
        self.open_as(path, path, wanted_at)
    }

    /// As [`Self::open`], where reports call the file `shown`. The caller notes how much of it is used.
    pub fn open_as(&mut self, path: &Path, shown: &Path, wanted_at: Option<Span>) -> Result<FileId, Diagnostic> {
        let text = self.read_unless_variables(path, shown, wanted_at)?;
        Ok(self.sources.add_confidential(shown, text))
    }

    /// Opens a file in a modelling language, whose lines errors quote.
    pub fn open_quotable(&mut self, path: &Path) -> Result<FileId, Diagnostic> {
        self.note_use(path, Extent::Whole);
        let text = self.read_unless_variables(path, path, None)?;
        Ok(self.sources.add(path, text))
    }

    /// Reads a file unless it is named like a `.env` file. Parse errors name what they find, and so could leak its
    /// secrets.
    fn read_unless_variables(
        &mut self,
        path: &Path,
        shown: &Path,
        wanted_at: Option<Span>,
    ) -> Result<String, Diagnostic> {
        let text = self.read(path, shown, wanted_at)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_document = [".yaml", ".yml", ".orch"].iter().any(|ending| name.ends_with(ending));
        if !is_document && name.split('.').any(|part| part == "env") {
            return Err(unreadable(Code::Malformed, shown, "it is a file of variables", wanted_at));
        }
        Ok(text)
    }
}
