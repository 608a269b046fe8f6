//! Stores certificates on disk, as `DIR/FILE/[SETTINGS/]SUBJECT.CLAIM[.match].json`.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use downbeat::certificate::Certificate;
use downbeat::check::Subject;
use downbeat::check::proofs::CertificateStore;
use downbeat::load::{self, Origin};
use downbeat::model::{Outline, SubjectKind};
use downbeat::source::{Code, Diagnostic, Skipped, Span};

use super::file_names::{MAX_NAME_BYTES, folded, with_digest};
use super::orphans::{self, InUse};
use super::saving;

/// The largest certificate that is read.
const MAX_BYTES: u64 = 1 << 30;

const GIT_ATTRIBUTES: &str = "*.json -diff linguist-generated\n";
const ORPHANED: &str = "the claim of this proof is gone; `downbeat prove --prune` deletes it";
const PRUNED: &str = "the claim of this proof is gone, so it has been deleted";

/// The folder that `--proofs` names.
pub struct Proofs {
    pub root: PathBuf,
    /// The input file that each folder belongs to, by which two files that would share one are detected.
    owners: HashMap<PathBuf, PathBuf>,
    in_use: InUse,
    /// Whether to delete the certificates that no claim uses.
    pub prunes: bool,
    /// Whether the run is of all the project's inputs.
    pub is_of_whole_project: bool,
}

/// The proofs of one file, with one choice of settings.
#[derive(Default)]
pub struct FileProofs {
    path: PathBuf,
    /// Every claim of the file, also those that are not selected, by the folded form of its simple file name.
    claims: HashMap<String, Vec<ClaimKey>>,
}

/// Identifies a claim within a file.
#[derive(PartialEq)]
struct ClaimKey {
    subject: String,
    claim: String,
    /// Where the subject is declared, which tells two of one name apart.
    span: Span,
}

/// One subject's part of a file's proofs.
pub struct Folder<'a> {
    proofs: &'a FileProofs,
    subject: Outline,
}

impl ClaimKey {
    fn new(subject: &Outline, claim: &str) -> Self {
        ClaimKey { subject: subject.name.clone(), claim: claim.to_owned(), span: subject.span }
    }
}

/// The extension of a subject's certificates. Matches have their own, since a protocol and a system may share a name.
fn extension(subject: &Outline) -> &'static str {
    if subject.kind == SubjectKind::Protocol { "match.json" } else { "json" }
}

/// The file name of a claim's certificate, which is used unless it is too long or collides with another claim's.
fn simple_name(subject: &Outline, claim: &str) -> String {
    format!("{}.{}.{}", escaped(&subject.name), escaped(claim), extension(subject))
}

/// The folder for some settings below a file's own. It gets a digest if other settings could share its name.
fn settings_folder(parent: &Path, settings: &[(String, String)], hard_recovery: bool) -> PathBuf {
    let mut settings = settings.to_vec();
    settings.sort();
    let mut parts: Vec<String> =
        settings.iter().map(|(name, value)| format!("{}={}", escaped(name), escaped(value))).collect();
    parts.extend(hard_recovery.then(|| "hard-recovery".into()));
    parts.sort();
    if parts.is_empty() {
        return parent.to_owned();
    }
    let simple = parts.join(",");
    let distinct = parent.join(with_digest(&simple, &serde_json::json!([settings, hard_recovery]).to_string()));
    // An escape of more than two digits reads like a shorter one with digits after it.
    let has_long_escape = |text: &str| text.chars().any(|letter| letter > '\u{ff}' && !letter.is_alphanumeric());
    let is_ambiguous = settings.iter().any(|(name, value)| has_long_escape(name) || has_long_escape(value));
    // Other runs have their settings' folders here too, and the first to come keeps its name.
    let is_taken = || {
        let others: Vec<_> = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
        let key = folded(&simple);
        !others.contains(&simple.clone().into()) && others.iter().any(|other| folded(&other.to_string_lossy()) == key)
    };
    if simple.len() > MAX_NAME_BYTES || is_ambiguous || distinct.is_dir() || is_taken() {
        distinct
    } else {
        parent.join(simple)
    }
}

/// Percent-encodes the code point of every character but letters, digits, `_` and `-`.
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

/// Makes the folder of proofs if it is not there, with a file that has git show a changed certificate in one line.
pub fn create(root: &Path) -> Result<(), Diagnostic> {
    if root.exists() { Ok(()) } else { saving::save(&[(root.join(".gitattributes"), GIT_ATTRIBUTES.into())], true) }
}

impl Proofs {
    pub fn new(root: &Path) -> Self {
        Proofs {
            root: root.to_owned(),
            owners: HashMap::new(),
            in_use: InUse::default(),
            prunes: false,
            is_of_whole_project: false,
        }
    }

    /// Lists or deletes the certificates that no claim uses, once all the inputs under `paths` have been read.
    pub fn sweep_up(&self, paths: &[PathBuf]) -> Result<Vec<Skipped>, Diagnostic> {
        let orphans = self.in_use.orphans(&self.root, paths);
        if self.prunes {
            orphans.iter().try_for_each(|file| orphans::delete(file, &self.root))?;
        }
        let reason = if self.prunes { PRUNED } else { ORPHANED };
        Ok(orphans.into_iter().map(|file| Skipped { file, reason: reason.into() }).collect())
    }

    /// Finds the folder for one input file's certificates. It is an error if another file has the same one.
    ///
    /// The folder is named after the file's path inside the folder on the command line, or else after the file's name.
    /// If a folder exists for a longer suffix of the path, that is used, so that a file which is verified alone finds
    /// the certificates that were made for its whole folder.
    pub fn folder(
        &mut self,
        origin: &Origin,
        subjects: &[Outline],
        settings: &[(String, String)],
        hard_recovery: bool,
    ) -> Result<FileProofs, Diagnostic> {
        let file = std::path::absolute(&origin.name).unwrap_or_else(|_| origin.name.clone());
        let parts: Vec<_> =
            file.components().rev().take_while(|part| matches!(part, std::path::Component::Normal(_))).collect();
        let suffix_folder =
            |length: usize| self.root.join(parts[..length.min(parts.len())].iter().rev().collect::<PathBuf>());
        let min_length = origin.name.strip_prefix(&origin.named).map_or(0, |inside| inside.components().count()).max(1);
        let path = (min_length..=parts.len())
            .rev()
            .map(suffix_folder)
            .find(|path| path.is_dir())
            .unwrap_or_else(|| suffix_folder(min_length));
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
        let mut claims = HashMap::<String, Vec<ClaimKey>>::new();
        for subject in subjects {
            for claim in subject.claim_names() {
                claims.entry(folded(&simple_name(subject, claim))).or_default().push(ClaimKey::new(subject, claim));
            }
        }
        let proofs = FileProofs { path: settings_folder(&path, settings, hard_recovery), claims };
        let names = subjects.iter().flat_map(|subject| {
            subject.claim_names().flat_map(|claim| [simple_name(subject, claim), proofs.unique_name(subject, claim)])
        });
        let are_listed = subjects.iter().all(|subject| subject.claims.is_some());
        // Which workloads or projects share a folder depends on the paths, and a file that is named may have a namesake.
        let has_all_subjects = self.is_of_whole_project || (origin.named.is_dir() && load::is_model(&origin.file));
        let prefixes = subjects.iter().map(|subject| escaped(&subject.name) + ".");
        let judged = match are_listed {
            true if has_all_subjects => vec![String::new()],
            true => prefixes.collect(),
            false => Vec::new(),
        };
        self.in_use.add(&path, &proofs.path, names, judged);
        Ok(proofs)
    }
}

impl FileProofs {
    /// The name under which a claim's proof is written. No two claims of a file get the same, on any file system.
    fn unique_name(&self, subject: &Outline, claim: &str) -> String {
        let simple = simple_name(subject, claim);
        let colliding = self.claims.get(&folded(&simple)).map_or(&[][..], Vec::as_slice);
        if colliding.len() <= 1 && simple.len() <= MAX_NAME_BYTES {
            return simple;
        }
        let key = ClaimKey::new(subject, claim);
        let mut same_name = colliding.iter().filter(|other| other.subject == key.subject && other.claim == key.claim);
        let occurrence = same_name.position(|other| *other == key).unwrap_or(0);
        let identity = serde_json::json!([key.subject, key.claim, occurrence]).to_string();
        let extension = extension(subject);
        let stem = &simple[..simple.len() - extension.len() - 1];
        format!("{}.{extension}", with_digest(stem, &identity))
    }
}

impl<'a> Folder<'a> {
    pub fn new(proofs: &'a FileProofs, subject: Subject<'a>) -> Self {
        Folder { proofs, subject: subject.outline() }
    }

    fn unique_path(&self, claim: &str) -> PathBuf {
        self.proofs.path.join(self.proofs.unique_name(&self.subject, claim))
    }
}

impl CertificateStore for Folder<'_> {
    /// Falls back on the simple name, to find a certificate from before its name came to collide with another's. The
    /// checker rejects it if it proves another claim.
    fn path(&self, claim: &str) -> PathBuf {
        let unique = self.unique_path(claim);
        let simple = self.proofs.path.join(simple_name(&self.subject, claim));
        if !unique.exists() && simple.exists() { simple } else { unique }
    }

    fn read(&self, claim: &str) -> Option<Result<Certificate, String>> {
        let path = self.path(claim);
        let mut bytes = Vec::new();
        Some(match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return None,
            Ok(file) if !file.is_file() || file.len() > MAX_BYTES => {
                Err(format!("a proof is a file of at most {} GB", MAX_BYTES >> 30))
            }
            _ => load::open_input(&path)
                .and_then(|mut file| file.read_to_end(&mut bytes))
                .map_err(|error| error.to_string())
                .and_then(|_| Certificate::from_json(&encoding_rs::UTF_8.decode(&bytes).0)),
        })
    }

    fn write(&mut self, claim: &str, certificate: &Certificate) -> Result<(), Diagnostic> {
        saving::save(&[(self.unique_path(claim), certificate.to_json())], true)
    }
}
