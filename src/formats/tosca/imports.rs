//! Where an import is. It is never fetched: what is not on this machine stays unknown, and the report says so.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::Reader;
use crate::formats::normalized;
use crate::formats::yaml::{self, Read};
use crate::protocol::Finding;
use crate::source::{Code, Diagnostic, FileId, Span};

const MOST_DEPTH: usize = 100;
const MOST_FILES: usize = 5000;

impl Reader<'_, '_> {
    /// The file, unless it was read before under this prefix or cannot be found.
    pub(super) fn import(
        &mut self,
        importer: &Path,
        location: &str,
        prefix: &str,
        span: Span,
        depth: usize,
    ) -> Read<Option<(PathBuf, FileId)>> {
        let Some(path) = self.locate(importer, location) else {
            // Alien4Cloud imports the normative types, which are built in.
            if !location.starts_with("tosca-normative-types:") {
                let lost = Finding { text: format!("the import `{location}` was not found"), span };
                self.lost_imports.extend(self.lost_imports.iter().all(|known| known.text != lost.text).then_some(lost));
            }
            return Ok(None);
        };
        // A circle of imports with prefixes would make ever longer ones.
        let identity = self.files.identity(&path);
        if self.seen.iter().any(|(seen, under)| {
            *seen == identity && (under == prefix || (!under.is_empty() && prefix.starts_with(under)))
        }) {
            return Ok(None);
        }
        if depth == MOST_DEPTH || self.seen.len() == MOST_FILES {
            let message = format!("imports go at most {MOST_DEPTH} files deep, and read at most {MOST_FILES} files");
            return Err(Diagnostic::at(Code::Limit, span, message));
        }
        self.seen.push((identity, prefix.to_owned()));
        self.files.open(&path, Some(span)).map(|file| Some((path, file)))
    }

    fn locate(&mut self, importer: &Path, location: &str) -> Option<PathBuf> {
        let decoded = percent_decode_str(location).decode_utf8_lossy();
        let mut candidates: Vec<PathBuf> = Vec::new();
        for (prefix, folder) in &self.settings.url_folders {
            candidates.extend(location.strip_prefix(prefix).map(|rest| folder.join(rest.trim_start_matches('/'))));
        }
        if !location.contains("://") {
            let folders = importer.parent().into_iter().chain(self.root.as_deref());
            let near = folders.flat_map(|folder| [location, &decoded].map(|name| normalized(&folder.join(name))));
            candidates.extend(near.filter(|path| self.files.is_in_archive(path) == self.files.is_in_archive(importer)));
        }
        if let Some(found) = candidates.into_iter().find(|path| self.files.exists(path)) {
            return Some(found);
        }
        let name = Path::new(location).file_name()?;
        let itself = self.files.identity(importer);
        let namesakes = self
            .files
            .given
            .iter()
            .filter(|path| path.file_name() == Some(name) && self.files.identity(path) != itself);
        match namesakes.collect::<Vec<_>>()[..] {
            [only] => Some(only.clone()),
            _ if location.contains('/') => None,
            _ => self.titled(location),
        }
    }

    /// Alien4Cloud imports `name:version`, and TOSCA 2.0 imports profiles.
    fn titled(&mut self, title: &str) -> Option<PathBuf> {
        let (given, files) = (self.files.given, &mut *self.files);
        let titles = self.titles.get_or_insert_with(|| {
            let is_yaml = |path: &&PathBuf| path.extension().is_some_and(|found| found == "yaml" || found == "yml");
            let title_of = |path: &PathBuf| {
                let document =
                    yaml::parse(FileId::default(), &files.read(path, path, None).ok()?).ok()?.into_iter().next()?;
                let name =
                    document.get("profile").or(document.get("metadata").unwrap_or(&document).get("template_name"))?;
                Some((name.as_text()?.to_owned(), path.clone()))
            };
            given.iter().filter(is_yaml).filter_map(title_of).collect()
        });
        titles.get(title).or(titles.get(title.split(':').next()?)).cloned()
    }
}
