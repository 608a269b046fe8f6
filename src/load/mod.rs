//! Paths to core types: finds the files, reads them, and follows their imports.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::formats::orch::{self, File, Import};
pub use crate::formats::orch::{Settings, Spec};
use crate::source::{Code, Diagnostic, Sources, Span};

const EXTENSION: &str = "orch";
const MOST_BYTES: u64 = 16 << 20;
const IMPORT_DEPTH: usize = 100;

/// The spec files that a path means: itself, or for a folder those anywhere in it, in a fixed order.
pub fn spec_files(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|error| Diagnostic::new(Code::Unreadable, error.to_string()))?;
        if !entry.file_type().is_dir()
            && entry.path().extension().is_some_and(|found| found.eq_ignore_ascii_case(EXTENSION))
        {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Reads a spec and what it imports. The errors are in the order of the text.
pub fn load(path: &Path, settings: &Settings, sources: &mut Sources) -> Result<Spec, Vec<Diagnostic>> {
    let text = read(path, None).map_err(|error| vec![error])?;
    load_text(path, text, settings, sources)
}

/// As [`load`], for text that stands in for the file at `path`.
pub fn load_text(
    path: &Path,
    text: String,
    settings: &Settings,
    sources: &mut Sources,
) -> Result<Spec, Vec<Diagnostic>> {
    let mut loader = Loader {
        sources,
        errors: Vec::new(),
        imported: Vec::new(),
        open: Vec::new(),
        seen: Vec::new(),
        is_whole: true,
    };
    let main = loader.file(path, text);
    let Loader { mut errors, imported, is_whole, .. } = loader;
    // Without an import, every name from it would be reported as well.
    let spec = if is_whole { orch::compile(&main, &imported, sources, settings, &mut errors) } else { Spec::default() };
    errors.sort_by(|a, b| (a.span, a.code, &a.message).cmp(&(b.span, b.code, &b.message)));
    errors.dedup_by_key(|error| (error.span, error.code));
    if errors.is_empty() { Ok(spec) } else { Err(errors) }
}

fn read(path: &Path, wanted_at: Option<Span>) -> Result<String, Diagnostic> {
    let error = |code, cause: String| Diagnostic {
        span: wanted_at,
        ..Diagnostic::new(code, format!("cannot read `{}`: {cause}", path.display()))
    };
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MOST_BYTES + 1), &mut bytes))
        .map_err(|cause| error(Code::Unreadable, cause.to_string()))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(error(Code::Limit, format!("a spec has at most {} MB", MOST_BYTES >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

struct Loader<'a> {
    sources: &'a mut Sources,
    errors: Vec<Diagnostic>,
    imported: Vec<File>,
    /// The files being read, each of which imports the next.
    open: Vec<PathBuf>,
    seen: Vec<PathBuf>,
    is_whole: bool,
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Loader<'_> {
    fn file(&mut self, path: &Path, text: String) -> File {
        let id = self.sources.add(path, text);
        let file = orch::parse(id, self.sources.text(id), &mut self.errors);
        self.open.push(identity(path));
        for import in file.imports() {
            if let Err(error) = self.import(path, import) {
                self.errors.push(error);
                self.is_whole = false;
            }
        }
        self.seen.extend(self.open.pop());
        file
    }

    fn import(&mut self, importer: &Path, import: &Import) -> Result<(), Diagnostic> {
        let path = importer.parent().unwrap_or(Path::new("")).join(&import.path);
        if self.open.contains(&identity(&path)) {
            return Err(Diagnostic::at(
                Code::Import,
                import.span,
                format!("`{}` ends up importing itself", import.path),
            ));
        }
        if self.open.len() > IMPORT_DEPTH {
            return Err(Diagnostic::at(
                Code::Limit,
                import.span,
                format!("imports go more than {IMPORT_DEPTH} files deep"),
            ));
        }
        if !self.seen.contains(&identity(&path)) {
            let file = self.file(&path, read(&path, Some(import.span))?);
            self.imported.push(file);
        }
        Ok(())
    }
}
