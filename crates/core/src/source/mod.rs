//! Source files, spans in them, and the diagnostics that point at those spans.

mod diagnostic;
mod plural;
mod printable;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use diagnostic::{Code, Diagnostic, Fix, closest};
use hashbrown::HashMap;
pub use plural::counted;
pub use printable::{is_unprintable, printable};

/// Identifies one file in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in one file's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The file that the offsets refer to.
    pub file: FileId,
    /// The offset of the first byte.
    pub start: usize,
    /// The offset just past the last byte.
    pub end: usize,
}

impl Span {
    /// Returns the empty span at the start of a file.
    pub fn start_of(file: FileId) -> Span {
        Span { file, start: 0, end: 0 }
    }

    /// Returns the span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// Returns the byte range, for slicing the file's text.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The start of a span as a path, a line and a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The path under which the file was added.
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    /// The column in characters, counted from 1.
    pub column: usize,
    /// The template from which a tool made this part of the text, if that is known.
    pub template: Option<Template>,
}

/// What a tool such as Helm made a part of a text from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// Its path if it is at hand, and otherwise the tool's name for it.
    pub name: PathBuf,
    /// The file that stands for it, if there is one: itself, or else the one that has it rendered.
    pub file: Option<PathBuf>,
}

impl std::fmt::Display for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        printable(&self.name.to_string_lossy()).fmt(f)
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", printable(&self.path.to_string_lossy()), self.line, self.column)?;
        self.template.iter().try_for_each(|template| write!(f, ", from {template}"))
    }
}

/// A file or folder that looks like input, and was not checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Skipped {
    /// The path of the file or folder.
    pub file: PathBuf,
    /// Why it was not checked, in words for the report.
    pub reason: String,
}

#[derive(Debug, Default)]
struct SourceFile {
    path: PathBuf,
    text: String,
    is_quotable: bool,
    /// The offset of each line, worked out when the first place in the file is reported.
    line_starts: OnceLock<Vec<usize>>,
    /// The parts of the text that were made from templates, in order.
    templates: OnceLock<Vec<(Range<usize>, Template)>>,
}

/// The source map: it owns the texts that spans point into.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
    /// The last file under each path. A sweep reads a file once for each run, and the runs share one copy.
    latest: HashMap<PathBuf, Arc<SourceFile>>,
}

impl Sources {
    /// Adds a text whose lines reports may quote.
    pub fn add(&mut self, path: impl Into<PathBuf>, text: String) -> FileId {
        self.insert(path.into(), text, true)
    }

    /// Adds a text that may hold passwords, as deployment files do. Reports give places in it, and never its lines.
    pub fn add_confidential(&mut self, path: impl Into<PathBuf>, text: String) -> FileId {
        self.insert(path.into(), text, false)
    }

    /// Returns a span that stands for a whole file, which need not have been read.
    pub fn whole_file(&mut self, path: &Path) -> Span {
        let file = SourceFile { path: path.into(), ..SourceFile::default() };
        Span::start_of(self.push(Arc::new(file)))
    }

    fn insert(&mut self, path: PathBuf, text: String, is_quotable: bool) -> FileId {
        let same = self.latest.get(&path).filter(|known| known.text == text && known.is_quotable == is_quotable);
        let file = match same {
            Some(known) => known.clone(),
            None => Arc::new(SourceFile { path: path.clone(), text, is_quotable, ..SourceFile::default() }),
        };
        self.latest.insert(path, file.clone());
        self.push(file)
    }

    fn push(&mut self, file: Arc<SourceFile>) -> FileId {
        self.files.push(file);
        FileId(self.files.len() as u32 - 1)
    }

    /// Records which parts of a text were made from which templates. The parts have to be in order.
    pub fn set_templates(&mut self, file: FileId, templates: Vec<(Range<usize>, Template)>) {
        self.files[file.0 as usize].templates.get_or_init(|| templates);
    }

    /// Takes on the files that `original` has gained since the last call, so that its spans are valid here too.
    pub fn mirror(&mut self, original: &Sources) {
        self.files.extend_from_slice(&original.files[self.files.len()..]);
    }

    /// Returns the path under which the file was added.
    pub fn path(&self, file: FileId) -> &Path {
        &self.files[file.0 as usize].path
    }

    /// Returns the paths of the files, in the order in which they were added.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> + DoubleEndedIterator {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// Returns the ids of the files, in the same order.
    pub fn ids(&self) -> impl Iterator<Item = FileId> {
        (0..self.files.len() as u32).map(FileId)
    }

    /// Returns whether reports may show the file's lines.
    pub fn is_quotable(&self, file: FileId) -> bool {
        self.files[file.0 as usize].is_quotable
    }

    /// Frees a text that no span points into any more.
    pub fn forget(&mut self, file: FileId) {
        let path = self.path(file).to_owned();
        self.latest.remove(&path);
        // Append an empty placeholder and swap it into the file's slot, so that all ids stay valid.
        self.whole_file(&path);
        self.files.swap_remove(file.0 as usize);
    }

    /// Returns the whole text of a file.
    pub fn text(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].text
    }

    /// Returns the text that a span covers.
    pub fn slice(&self, span: Span) -> &str {
        &self.text(span.file)[span.range()]
    }

    /// Converts the start of a span to a line and a column.
    pub fn locate(&self, span: Span) -> Location {
        let SourceFile { path, text, line_starts, templates, .. } = &*self.files[span.file.0 as usize];
        // As in YAML and in editors, a carriage return ends a line by itself too.
        let breaks = || text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        let line_starts = line_starts.get_or_init(|| [0].into_iter().chain(breaks().map(|(at, _)| at + 1)).collect());
        let line = line_starts.partition_point(|&start| start <= span.start);
        let column = text[line_starts[line - 1]..span.start].chars().count() + 1;
        let template = templates.get().and_then(|parts| {
            let (part, template) = parts.get(parts.partition_point(|(part, _)| part.end <= span.start))?;
            part.contains(&span.start).then(|| template.clone())
        });
        Location { path: path.clone(), line, column, template }
    }
}
