//! The folder of proofs: `DIR/FILE/[SETTINGS/]SUBJECT.CLAIM[.match].json`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use downbeat::certificate::Certificate;
use downbeat::check::Subject;
use downbeat::check::proofs::Shelf;
use downbeat::source::{Code, Diagnostic};

use super::inputs::Origin;
use super::saving;

const MOST_BYTES: u64 = 1 << 30;

pub struct Proofs {
    root: PathBuf,
    /// Which file has which folder.
    owners: HashMap<PathBuf, PathBuf>,
}

/// One subject's part of it.
pub struct Folder {
    path: PathBuf,
    subject: String,
    /// A protocol and a system may share a name.
    ending: &'static str,
}

fn escaped(name: &str) -> String {
    let escape = |letter: char| {
        if letter.is_alphanumeric() || "_-".contains(letter) {
            letter.to_string()
        } else {
            format!("%{:02X}", letter as u32)
        }
    };
    name.chars().map(escape).collect()
}

impl Proofs {
    pub fn new(root: &Path) -> Self {
        Proofs { root: root.to_owned(), owners: HashMap::new() }
    }

    /// A file goes by its path inside the folder that was named, or else by its name. If more of its path is there
    /// already, that is used, so that one file of a folder finds the proofs that were made for all.
    pub fn folder(
        &mut self,
        origin: &Origin,
        settings: &[(String, String)],
        hard_recovery: bool,
    ) -> Result<PathBuf, Diagnostic> {
        let file = std::path::absolute(&origin.file).unwrap_or_else(|_| origin.file.clone());
        let parts: Vec<_> =
            file.components().rev().take_while(|part| matches!(part, std::path::Component::Normal(_))).collect();
        let ending = |length: usize| self.root.join(parts[..length.min(parts.len())].iter().rev().collect::<PathBuf>());
        let least = origin.file.strip_prefix(&origin.named).map_or(0, |inside| inside.components().count()).max(1);
        let mut path =
            (least..=parts.len()).rev().map(ending).find(|path| path.is_dir()).unwrap_or_else(|| ending(least));
        let owner = self.owners.entry(path.clone()).or_insert_with(|| file.clone());
        if *owner != file {
            let message = format!(
                "`{}` and `{}` would both have their proofs in `{}`",
                owner.display(),
                file.display(),
                path.display()
            );
            return Err(Diagnostic::new(Code::Usage, message)
                .help("name a folder that has both, or give each its own `--proofs`"));
        }
        let mut settings: Vec<String> =
            settings.iter().map(|(name, value)| format!("{}={}", escaped(name), escaped(value))).collect();
        settings.extend(hard_recovery.then(|| "hard-recovery".into()));
        settings.sort();
        path.extend((!settings.is_empty()).then(|| settings.join(",")));
        Ok(path)
    }
}

impl Folder {
    pub fn new(path: &Path, subject: Subject) -> Self {
        let ending = if matches!(subject, Subject::Match(_)) { "match.json" } else { "json" };
        Folder { path: path.to_owned(), subject: escaped(subject.name()), ending }
    }
}

impl Shelf for Folder {
    fn path(&self, claim: &str) -> PathBuf {
        self.path.join(format!("{}.{}.{}", self.subject, escaped(claim), self.ending))
    }

    fn read(&self, claim: &str) -> Option<Result<Certificate, String>> {
        let path = self.path(claim);
        Some(match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return None,
            Ok(file) if !file.is_file() || file.len() > MOST_BYTES => {
                Err(format!("a proof is a file of at most {} GB", MOST_BYTES >> 30))
            }
            _ => std::fs::read(path)
                .map_err(|error| error.to_string())
                .and_then(|bytes| Certificate::from_json(&encoding_rs::UTF_8.decode(&bytes).0)),
        })
    }

    fn write(&mut self, claim: &str, certificate: &Certificate) -> Result<(), Diagnostic> {
        saving::save(&[(self.path(claim), certificate.to_json())], true)
    }
}
