//! Where a CSAR's definitions begin.

use std::path::{Path, PathBuf};

use crate::formats::yaml::Read;
use crate::formats::{Files, normalized};
use crate::source::{Code, Diagnostic};

/// Mounts an archive. Gives its entry definitions, and all its files.
pub fn open_archive(files: &mut Files, path: &Path) -> Read<(PathBuf, Vec<PathBuf>)> {
    let inside = files.mount(path)?;
    let error = |cause: &str| Diagnostic::new(Code::Malformed, format!("cannot read `{}`: {cause}", path.display()));
    let is_meta = |file: &&PathBuf| file.ends_with("TOSCA.meta") && !file.iter().any(|part| part == "__MACOSX");
    let Some(meta) = inside.iter().filter(is_meta).min_by_key(|meta| meta.iter().count()) else {
        let is_definitions = |file: &&PathBuf| {
            file.extension().is_some_and(|found| ["yaml", "yml", "tosca"].iter().any(|known| found == *known))
        };
        let depth = inside.iter().filter(is_definitions).map(|file| file.iter().count()).min();
        return match inside
            .iter()
            .filter(is_definitions)
            .filter(|file| Some(file.iter().count()) == depth)
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok((only.clone(), inside.clone())),
            _ => Err(error("it has no `TOSCA.meta`, and not exactly one definitions file at its top")),
        };
    };
    let text = files.read(meta, meta, None)?;
    let named = text.lines().find_map(|line| line.trim().strip_prefix("Entry-Definitions:"));
    let root = meta.ancestors().skip(1).find(|folder| !folder.ends_with("TOSCA-Metadata")).unwrap_or(path);
    match named.map(|name| normalized(&root.join(name.trim()))) {
        Some(entry) if inside.contains(&entry) => Ok((entry, inside)),
        Some(_) => Err(error("the file that its `Entry-Definitions` names is not in it")),
        None => Err(error("its `TOSCA.meta` has no `Entry-Definitions`")),
    }
}
