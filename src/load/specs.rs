//! Reads a spec and resolves its imports. A file in another format is imported as the syntax tree that `export` would
//! print for it.

use std::ffi::OsString;
use std::path::Path;

use super::{Settings, Spec, Unit, recognition};
use crate::formats::Files;
use crate::language::{self, File, Import, Library, Provenance, Symbol, build};
use crate::source::{Code, Diagnostic, FileId, Sources, Span};

const MAX_IMPORT_DEPTH: usize = 100;

/// The built-in specs, which are imported as `import "std:NAME"`.
const LIBRARY: [(&str, &str); 11] = [
    ("std:cache", include_str!("../../specs/std/cache.orch")),
    ("std:kubernetes", include_str!("../../specs/std/kubernetes.orch")),
    ("std:kubernetes/cluster", include_str!("../../specs/std/kubernetes/cluster.orch")),
    ("std:kubernetes/controllers", include_str!("../../specs/std/kubernetes/controllers.orch")),
    ("std:kubernetes/disturbances", include_str!("../../specs/std/kubernetes/disturbances.orch")),
    ("std:kubernetes/reduction", include_str!("../../specs/std/kubernetes/reduction.orch")),
    ("std:kubernetes/scheduler", include_str!("../../specs/std/kubernetes/scheduler.orch")),
    ("std:lease", include_str!("../../specs/std/lease.orch")),
    ("std:orchestrator", include_str!("../../specs/std/orchestrator.orch")),
    ("std:store", include_str!("../../specs/std/store.orch")),
    ("std:swarm", include_str!("../../specs/std/swarm.orch")),
];

/// A spec that may have errors, as an editor needs it.
pub struct Analysis {
    /// The spec. If there are errors, only its [`mentions`](Spec::mentions) are meaningful.
    pub spec: Spec,
    /// The errors, in source order.
    pub errors: Vec<Diagnostic>,
    /// The outline of the declarations, those of imported files first. It is empty unless [`Settings::wants_mentions`]
    /// is set.
    pub symbols: Vec<Symbol>,
}

/// Parses and type checks a spec and its imports. Also returns the errors so far, and the symbols if the settings ask
/// for them.
pub fn read(files: &mut Files, settings: &Settings, file: FileId) -> (Unit, Vec<Diagnostic>, Vec<Symbol>) {
    let mut loader = Loader::new(files, settings);
    let mut main = loader.parse(file);
    language::add_formulas(&mut main, loader.files.sources, settings, &mut loader.errors);
    loader.compile(file, main, Provenance::Parsed)
}

/// Type checks the items that were built from `file`, with their imports. Also returns the errors so far.
pub fn read_built(
    files: &mut Files,
    settings: &Settings,
    file: FileId,
    items: Vec<build::Item>,
) -> (Unit, Vec<Diagnostic>) {
    let (unit, errors, _) = Loader::new(files, settings).compile(file, build::file(items), Provenance::Built);
    (unit, errors)
}

/// Parses some built-in libraries with their imports, so that many built systems can share them.
pub fn library(files: &mut Files, settings: &Settings, names: &[&str]) -> Result<Library, Vec<Diagnostic>> {
    let mut loader = Loader::new(files, settings);
    let imports = names.iter().map(|name| build::At(Span::default()).import(name)).collect();
    loader.follow_imports(Path::new(""), &build::file(imports));
    let Loader { files, mut errors, imported, .. } = loader;
    let library = Library::new(imported, files.sources, settings, &mut errors);
    if errors.is_empty() { Ok(library) } else { Err(errors) }
}

fn is_library(import: &Import) -> bool {
    import.path.starts_with("std:")
}

/// A depth-first traversal of the import graph, which parses each file once and detects cycles.
struct Loader<'l, 'a> {
    files: &'l mut Files<'a>,
    settings: &'l Settings,
    errors: Vec<Diagnostic>,
    imported: Vec<File>,
    /// The files being read, each of which imports the next.
    open: Vec<OsString>,
    /// The files that have been read to the end.
    seen: Vec<OsString>,
    /// Whether every import so far was resolved.
    is_whole: bool,
}

impl<'l, 'a> Loader<'l, 'a> {
    fn new(files: &'l mut Files<'a>, settings: &'l Settings) -> Self {
        Loader {
            files,
            settings,
            errors: Vec::new(),
            imported: Vec::new(),
            open: Vec::new(),
            seen: Vec::new(),
            is_whole: true,
        }
    }

    /// Reads the imports of `main`, which is the tree of `file`, and compiles it with them.
    fn compile(mut self, file: FileId, main: File, provenance: Provenance) -> (Unit, Vec<Diagnostic>, Vec<Symbol>) {
        let path = self.files.sources.path(file).to_owned();
        self.follow_imports(&path, &main);
        let Loader { files, settings, mut errors, imported, is_whole, .. } = self;
        let symbols =
            imported.iter().chain([&main]).filter(|_| settings.wants_mentions).flat_map(language::outline).collect();
        // Without an import, every name from it would be reported as well.
        let unit = if is_whole {
            language::compile(main, provenance, &imported, files.sources, settings, &mut errors)
        } else {
            Unit::default()
        };
        (unit, Diagnostic::in_order(errors), symbols)
    }

    fn parse(&mut self, id: FileId) -> File {
        let parsed = language::parse_within(id, self.files.sources.text(id), &self.settings.budget, &mut self.errors);
        parsed.unwrap_or_else(|stop| {
            self.errors.push(stop.into());
            self.is_whole = false;
            build::file(Vec::new())
        })
    }

    /// Reads what the file at `path` imports, directly or not.
    fn follow_imports(&mut self, path: &Path, file: &File) {
        self.open.push(self.files.identity(path));
        for import in file.imports().chain(&language::implied_import(file)) {
            if let Err(error) = self.import(path, import) {
                self.errors.push(Diagnostic { span: error.span.or(Some(import.span)), ..error });
                self.is_whole = false;
            }
        }
        self.seen.extend(self.open.pop());
    }

    fn import(&mut self, importer: &Path, import: &Import) -> Result<(), Diagnostic> {
        let folder = importer.parent().filter(|_| !is_library(import));
        let path = folder.unwrap_or(Path::new("")).join(&import.path);
        let identity = self.files.identity(&path);
        if self.open.contains(&identity) {
            return Err(Diagnostic::new(Code::Import, format!("`{}` ends up importing itself", import.path)));
        }
        if self.open.len() > MAX_IMPORT_DEPTH {
            return Err(Diagnostic::new(Code::Limit, format!("imports go more than {MAX_IMPORT_DEPTH} files deep")));
        }
        if self.seen.contains(&identity) {
            return Ok(());
        }
        let file = match import.alias {
            Some(_) if super::is_spec(&path) => {
                return Err(Diagnostic::new(Code::Misplaced, "`as` names the topology of a TOSCA or Compose file"));
            }
            None if is_library(import) => {
                let unknown = Diagnostic::new(Code::Import, format!("there is no library `{}`", import.path));
                let found = LIBRARY.iter().find(|(name, _)| *name == import.path);
                let (name, text) =
                    found.ok_or(unknown.help(format!("there are {}", LIBRARY.map(|(name, _)| name).join(", "))))?;
                let id = self.files.sources.add(name, (*text).into());
                self.parse(id)
            }
            None if path.is_dir() || recognition::holds_manifests(self.files, &path) => {
                build::file(super::kubernetes::modules(self.files, self.settings, &path, import.span)?)
            }
            None if super::is_spec(&path) => {
                let id = self.files.open_quotable(&path)?;
                self.parse(id)
            }
            _ => build::file(super::foreign::items(self.files, self.settings, &path, import)?),
        };
        self.follow_imports(&path, &file);
        self.imported.push(File { is_library: is_library(import), ..file });
        Ok(())
    }
}

/// Rewrites the text of a loaded spec so that it works from any folder: imports get absolute paths, and each
/// `orchestrator` block is replaced by its system.
pub fn portable(file: FileId, spec: &Spec, sources: &Sources) -> String {
    let mut text = sources.text(file).to_owned();
    let folder = sources.path(file).parent().unwrap_or(Path::new(""));
    let mut edits: Vec<_> =
        spec.orchestrators.iter().map(|orchestrator| (orchestrator.extent, orchestrator.as_system.clone())).collect();
    for import in language::parse(file, &text, &mut Vec::new()).imports().filter(|import| !is_library(import)) {
        let path = folder.join(&import.path);
        let absolute = std::path::absolute(&path).unwrap_or(path);
        edits.push((import.span, text[import.span.range()].replacen(&import.path, &absolute.to_string_lossy(), 1)));
    }
    // Edit from the end, so that the spans of the remaining edits stay valid.
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    edits.into_iter().for_each(|(span, written)| text.replace_range(span.range(), &written));
    text
}
