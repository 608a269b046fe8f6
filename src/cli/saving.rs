//! Files that a command writes: all of them whole, or none.

use std::io::Write;
use std::path::{Path, PathBuf};

use downbeat::source::{Code, Diagnostic};

/// A name that every file system takes.
pub fn file_name(text: &str) -> String {
    let safe = |next: char| if next.is_alphanumeric() || "._-".contains(next) { next } else { '_' };
    text.trim_start_matches('.').chars().take(50).map(safe).collect()
}

/// Each is written beside its place first, and moved there once all are written.
pub fn save(files: &[(PathBuf, String)], may_replace: bool) -> Result<(), Diagnostic> {
    let error = |path: &Path, cause: std::io::Error| {
        Diagnostic::new(Code::Usage, format!("cannot write `{}`: {cause}", path.display()))
    };
    if let Some((path, _)) = files.iter().find(|(path, _)| !may_replace && path.symlink_metadata().is_ok()) {
        return Err(Diagnostic::new(Code::Usage, format!("`{}` is there already", path.display()))
            .help("replace it with `--force`"));
    }
    let draft = |(path, text): &(PathBuf, String)| {
        let folder = path.parent().unwrap_or(path);
        if path.is_dir() {
            return Err(error(path, std::io::ErrorKind::IsADirectory.into()));
        }
        let open = |name: &Path| std::fs::File::create_new(name);
        let drafted = std::fs::create_dir_all(folder).and_then(|()| tempfile::Builder::new().make_in(folder, open));
        let finish = |mut draft: tempfile::NamedTempFile| {
            path.metadata().into_iter().try_for_each(|old| draft.as_file().set_permissions(old.permissions()))?;
            draft.write_all(text.as_bytes()).map(|()| draft.into_temp_path())
        };
        drafted.and_then(finish).map_err(|cause| error(path, cause))
    };
    for (draft, (path, _)) in files.iter().map(draft).collect::<Result<Vec<_>, _>>()?.into_iter().zip(files) {
        let moved = if may_replace { draft.persist(path) } else { draft.persist_noclobber(path) };
        moved.map_err(|cause| error(path, cause.error))?;
    }
    Ok(())
}
