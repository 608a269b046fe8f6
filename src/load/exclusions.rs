//! Decides what a folder search leaves out: paths that match the user's globs or a `.gitignore` file.

use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::formats::normalized;
use crate::source::{Code, Diagnostic};

/// The paths to leave out of a search, as globs in the syntax of `.gitignore`. The default excludes nothing.
#[derive(Clone, Default)]
pub struct Exclusions {
    globs: Option<Gitignore>,
    /// A project's folder and its globs, which leave out only what a search finds.
    of_project: Option<(PathBuf, Gitignore)>,
}

fn compile(globs: &[String]) -> Result<Gitignore, Diagnostic> {
    let invalid = |error: ignore::Error| Diagnostic::new(Code::Usage, format!("this cannot be excluded: {error}"));
    let mut builder = GitignoreBuilder::new("");
    for glob in globs {
        // A shell completes a path with `./` in front, which in this syntax is written `/`.
        let glob = if glob.starts_with("./") { &glob[1..] } else { glob };
        builder.add_line(None, glob).map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}

impl Exclusions {
    /// Compiles the globs, and fails if one is invalid.
    pub fn new(globs: &[String]) -> Result<Self, Diagnostic> {
        Ok(Exclusions { globs: Some(compile(globs)?), of_project: None })
    }

    /// Adds globs that are relative to a project's folder. They do not apply to a path that the user names.
    pub fn add_for_searches(&mut self, folder: &Path, globs: &[String]) -> Result<(), Diagnostic> {
        self.of_project = Some((folder.to_owned(), compile(globs)?));
        Ok(())
    }

    /// Whether the globs of the command line leave out a path that is named.
    pub fn leaves_out(&self, path: &Path) -> bool {
        self.reason(path, path, path.is_dir()).is_some()
    }

    /// Returns the reason why the path is excluded, if it is. A glob may be relative to the working folder or to the
    /// folder that the user `named`.
    pub(super) fn reason(&self, named: &Path, path: &Path, is_folder: bool) -> Option<String> {
        if let Some((folder, globs)) = self.of_project.as_ref().filter(|_| path != named)
            && let Match::Ignore(glob) = globs.matched(super::from_folder(folder, path), is_folder)
        {
            return Some(format!("excluded by `{}`", glob.original()));
        }
        let globs = self.globs.as_ref()?;
        let absolute_path = absolute(path);
        let from_here = absolute_path.strip_prefix(absolute(Path::new("."))).ok();
        let from_named = path.strip_prefix(named).unwrap_or(Path::new(""));
        // The folders above these two are no part of the project, and a glob must not match them.
        let spellings = [from_here.unwrap_or(Path::new(absolute_path.file_name().unwrap_or_default())), from_named];
        spellings.into_iter().filter(|spelling| spelling.file_name().is_some()).find_map(|spelling| {
            // A search has passed the folders above a file that it finds, but not those above one that is named.
            let matched = match path == named {
                true => globs.matched_path_or_any_parents(spelling, is_folder),
                false => globs.matched(spelling, is_folder),
            };
            let Match::Ignore(glob) = matched else { return None };
            Some(format!("excluded by `{}`", glob.original()))
        })
    }
}

/// The `.gitignore` files that apply in one folder, from the outermost on. The user's own settings of git are not
/// read, so that a folder is checked in the same way on every machine.
#[derive(Default)]
pub(super) struct IgnoreFiles(Vec<Gitignore>);

/// Returns the top of the git checkout that an absolute path is in, if it is in one.
pub fn checkout_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

pub(super) fn absolute(path: &Path) -> PathBuf {
    normalized(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

impl IgnoreFiles {
    /// Reads the files of a folder's ancestors, up to the root of its checkout or, outside one, the working folder.
    pub fn above(folder: &Path) -> Self {
        let folder = absolute(folder);
        let top = checkout_of(&folder).map_or_else(|| absolute(Path::new(".")), Path::to_owned);
        let ancestors: Vec<&Path> = folder.ancestors().skip(1).take_while(|above| above.starts_with(&top)).collect();
        let mut files = IgnoreFiles::default();
        ancestors.into_iter().rev().for_each(|ancestor| files.enter(ancestor));
        files
    }

    /// Pushes the folder's `.gitignore`, which applies until the matching [`Self::leave`].
    pub fn enter(&mut self, folder: &Path) {
        // Git passes over a line that is no valid glob, and a file that is not there.
        self.0.push(Gitignore::new(absolute(folder).join(".gitignore")).0);
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Whether git would ignore the path. The innermost file with a matching line decides.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut files = self.0.iter().rev().filter(|file| !file.is_empty()).peekable();
        if files.peek().is_none() {
            return false;
        }
        let path = absolute(path);
        files
            .map(|file| file.matched(&path, is_folder))
            .find(|matched| !matched.is_none())
            .is_some_and(|matched| matched.is_ignore())
    }
}
