//! Detects a file's format from its name and contents. This has to work on broken files too, since a typo must not
//! remove a file from the check.

use std::path::Path;

use crate::formats::yaml::{self, Yaml};
use crate::formats::{Files, Packing, compose, tosca};
use crate::source::FileId;

const ENDINGS: [&str; 8] = ["orch", "yaml", "yml", "tosca", "xml", "smv", "ispl", "csar"];
/// The words with which a spec can begin.
const SPEC_OPENINGS: [&str; 15] = [
    "import",
    "const",
    "type",
    "enum",
    "record",
    "def",
    "module",
    "protocol",
    "system",
    "topology",
    "orchestrator",
    "exact",
    "plugin",
    "flexible",
    "expect",
];
/// Archives with these endings cannot be unpacked, so they may hold anything.
const CLOSED_ARCHIVES: [&str; 6] = [".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.zst", ".7z"];
/// Any of these at the top of a YAML document makes it TOSCA.
const TOSCA_KEYS: [&str; 3] = [tosca::VERSION_KEY, "topology_template", "service_template"];
/// JSON is read only to see whether it is a Compose file or a manifest, and those are smaller.
const MAX_JSON_BYTES: u64 = 1 << 20;

const KUSTOMIZATION_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const TEMPLATE: &str = "it is a template of Kubernetes manifests; render it, and check the result";

/// A modelling language.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Spec,
    Smv,
    Ispl,
}

/// The syntax of a file, which selects its reader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Language(Language),
    /// TOSCA, Compose or Kubernetes manifests.
    Yaml,
    Xml,
    Archive(Packing),
}

impl Format {
    /// Returns the format that the file's extension indicates.
    pub fn by_name(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "orch" => Some(Format::Language(Language::Spec)),
            "smv" => Some(Format::Language(Language::Smv)),
            "ispl" => Some(Format::Language(Language::Ispl)),
            "yaml" | "yml" => Some(Format::Yaml),
            "tosca" | "xml" => Some(Format::Xml),
            _ => Packing::of(path).map(Format::Archive),
        }
    }

    /// Guesses the format from the first line of code, for standard input or a file with no known extension.
    pub fn by_text(text: &str) -> Format {
        let is_comment = |line: &str| line.starts_with("//") || (line.starts_with("--") && line != "---");
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
        let first_line = lines.next().unwrap_or_default();
        let first_word = first_line.split([' ', '\t', '=']).next().unwrap_or_default();
        let is_key = first_word.contains(':') || first_line[first_word.len()..].trim_start().starts_with(':');
        let opens_a_spec = SPEC_OPENINGS.iter().any(|word| first_word == *word || yaml::is_near_miss(first_word, word));
        match first_word {
            "MODULE" => Format::Language(Language::Smv),
            "Agent" | "Semantics" => Format::Language(Language::Ispl),
            _ if first_word.starts_with("/--") => Format::Language(Language::Smv),
            _ if first_word.starts_with('<') => Format::Xml,
            // This is how a Terraform file begins, which may hold passwords.
            "module" if first_line[first_word.len()..].trim_start().starts_with('"') => Format::Yaml,
            _ if first_line.is_empty() || (opens_a_spec && !is_key) => Format::Language(Language::Spec),
            // An error quotes the lines of a spec, so a text that may hold passwords is never taken for one.
            _ => Format::Yaml,
        }
    }
}

/// Whether the path has the extension of a spec, or that of no known format.
pub fn is_spec(path: &Path) -> bool {
    Format::by_name(path).is_none_or(|format| format == Format::Language(Language::Spec))
}

/// What a YAML file, an XML file or an archive holds.
pub enum Contents {
    Tosca,
    Compose,
    Manifests,
    /// It looks like input, and cannot be checked for this reason.
    Unchecked(String),
    /// It is certainly no input.
    Unrelated,
}

/// Classifies a YAML file, an XML file or an archive. A file whose name marks it as input counts as input even if it is
/// unreadable, so that its reader reports the error.
pub fn contents(files: &mut Files, path: &Path) -> Contents {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let format = Format::by_name(path);
    let recognized = match format {
        _ if ending == "tosca" || ending == "csar" => Ok(Contents::Tosca),
        Some(Format::Archive(packing)) => files.mount(path, packing).map(|inside| of_archive(files, path, &inside)),
        Some(Format::Xml) => files.read(path, path, None).map(|text| of_xml(&text)),
        _ => files.read(path, path, None).map(|text| of_yaml(path, &text)),
    };
    recognized.unwrap_or_else(|error| match format {
        Some(Format::Yaml) if compose::is_named_compose(path) => Contents::Compose,
        _ => Contents::Unchecked(error.message),
    })
}

fn of_xml(text: &str) -> Contents {
    let has_template = text.contains("ServiceTemplate") && text.contains("NodeTemplate");
    match tosca::looks_like_xml(text) {
        true => Contents::Tosca,
        false if has_template => Contents::Unchecked("it has a service template, but not TOSCA's namespace".into()),
        false => Contents::Unrelated,
    }
}

fn of_yaml(path: &Path, text: &str) -> Contents {
    // Matching on lines also works where the file is not valid YAML, such as a template.
    let has_line = |key: &str| text.lines().any(|line| line.trim_start_matches(['"', '\'']).starts_with(key));
    if has_line(tosca::VERSION_KEY) || has_line("topology_template:") {
        return Contents::Tosca;
    }
    let parsed = yaml::parse(FileId::default(), text).ok();
    if let Some(contents) = of_kubernetes(path, text, parsed.as_deref()) {
        return contents;
    }
    let documents = parsed.as_deref().unwrap_or_default();
    let mut keys = documents.iter().flat_map(|document| document.keys());
    if keys.any(|key| TOSCA_KEYS.contains(&key) || yaml::is_near_miss(key, tosca::VERSION_KEY)) {
        return Contents::Tosca;
    }
    match compose::likeness(path, text, parsed.as_deref()) {
        compose::Likeness::Like => Contents::Compose,
        compose::Likeness::Doubtful(reason) => Contents::Unchecked(reason),
        compose::Likeness::Unlike if ["node_types:", "node_templates:"].iter().any(|key| text.contains(key)) => {
            Contents::Unchecked(format!("it has TOSCA's sections, but no `{}`", tosca::VERSION_KEY))
        }
        compose::Likeness::Unlike => Contents::Unrelated,
    }
}

/// Whether a named file is meant to be the output of `docker node inspect`. That is empty where the command has failed.
pub fn is_node_list(files: &mut Files, path: &Path) -> bool {
    let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let is_list = |text: String| match text.trim() {
        "" | "[]" => is_json,
        text => text.starts_with(['[', '{']) && text.contains("\"Availability\""),
    };
    Format::by_name(path).is_none() && files.read(path, path, None).is_ok_and(is_list)
}

/// Whether the document looks like an object of Kubernetes, even with one of its first keys missing or misspelt.
fn is_object(document: &Yaml) -> bool {
    let has = |key: &&&str| document.keys().any(|written| written == **key || yaml::is_near_miss(written, key));
    let has_body = ["metadata", "items"].iter().any(|key| has(&key));
    let marks = ["apiVersion", "kind"].iter().filter(has).count();
    marks + usize::from(has_body) + usize::from(has(&&"spec")) >= 3
}

/// Classifies a file that is for Kubernetes. `documents` is `None` if the text is not valid YAML.
pub fn of_kubernetes(path: &Path, text: &str, documents: Option<&[Yaml]>) -> Option<Contents> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let is_for_kubernetes = match documents {
        Some(documents) => {
            documents.iter().any(|it| is_object(it) || it.as_list().is_some_and(|items| items.iter().any(is_object)))
        }
        None => text.lines().any(|line| line.trim_start_matches(['"', ' ', '{']).starts_with("apiVersion")),
    };
    // A placeholder that stands for a value is valid YAML, as a map with a map for its key.
    let has_placeholder = |document: &Yaml| {
        let mut refuse =
            |node: &yaml::Node| node.entry("").map_or(Ok(()), |entry| Err(yaml::malformed(entry.span, "")));
        document.walk(&mut Default::default(), &mut refuse).is_err()
    };
    let is_template =
        || (text.contains("{{") || text.contains("{%")) && documents.is_none_or(|all| all.iter().any(has_placeholder));
    match path.file_name().and_then(|name| name.to_str()) {
        _ if is_chart(path) => Some(Contents::Unchecked(unrendered_chart(folder))),
        Some(name) if KUSTOMIZATION_NAMES.contains(&name) => {
            Some(Contents::Unchecked(unrendered_kustomization(folder)))
        }
        _ if !is_for_kubernetes || (documents.is_none() && compose::is_named_compose(path)) => None,
        _ if is_template() && !text.contains("\n# Source: ") => Some(Contents::Unchecked(TEMPLATE.into())),
        _ => Some(Contents::Manifests),
    }
}

/// Parses a text if it is one of Kubernetes manifests. One that is not valid YAML has no documents.
pub fn as_manifests(path: &Path, text: &str) -> Option<Vec<Yaml>> {
    // Most files are something else, and this saves parsing them.
    if !text.contains("apiVersion") && !text.contains("kind") {
        return None;
    }
    let parsed = yaml::parse(FileId::default(), text).ok();
    matches!(of_kubernetes(path, text, parsed.as_deref()), Some(Contents::Manifests))
        .then(|| parsed.unwrap_or_default())
}

/// Whether a YAML or JSON file is one of Kubernetes manifests.
pub fn holds_manifests(files: &mut Files, path: &Path) -> bool {
    let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    (is_json || Format::by_name(path) == Some(Format::Yaml))
        && files.read(path, path, None).is_ok_and(|text| as_manifests(path, &text).is_some())
}

/// Says how to check what a tool makes of a path.
fn unrendered(what: &str, command: &str, path: &Path) -> String {
    // The dot keeps Helm from taking the path for a chart in a repository.
    let path = Path::new(".").join(crate::formats::normalized(path));
    let path = path.to_string_lossy();
    format!(
        "{what} is not rendered; run `{command} {} | downbeat check -`, or list it in downbeat.toml",
        shlex::try_quote(&path).unwrap_or_default()
    )
}

fn unrendered_chart(path: &Path) -> String {
    unrendered("a Helm chart", "helm template", path)
}

pub fn unrendered_kustomization(folder: &Path) -> String {
    unrendered("a kustomization", "kubectl kustomize", folder)
}

/// Whether the file's name is that of a spec, an SMV file or an ISPL file.
pub fn is_model(file: &Path) -> bool {
    matches!(Format::by_name(file), Some(Format::Language(_)))
}

pub fn is_kustomization(file: &Path) -> bool {
    KUSTOMIZATION_NAMES.iter().any(|name| file.ends_with(name))
}

pub fn is_kustomization_folder(folder: &Path) -> bool {
    KUSTOMIZATION_NAMES.iter().any(|name| folder.join(name).is_file())
}

/// Whether the file is the one that marks its folder as a Helm chart.
pub fn is_chart(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "Chart.yaml")
}

fn of_archive(files: &mut Files, archive: &Path, inside: &[std::path::PathBuf]) -> Contents {
    let mut is_tosca = |path: &Path| matches!(contents(files, path), Contents::Tosca);
    if tosca::metadata_file(inside).is_some() || tosca::top_definitions(inside).into_iter().any(|path| is_tosca(path)) {
        return Contents::Tosca;
    }
    // An archive inside the archive is judged by its name alone, since only one is mounted at a time.
    let is_input = |path: &&std::path::PathBuf| match Format::by_name(path) {
        Some(Format::Archive(_)) => path.extension().is_some_and(|ending| ending == "csar"),
        Some(_) => looks_like_input(files, path),
        None => false,
    };
    match inside.iter().find(is_input) {
        None => Contents::Unrelated,
        Some(_) if inside.iter().any(|path| is_chart(path)) => Contents::Unchecked(unrendered_chart(archive)),
        Some(_) => Contents::Unchecked("it holds files that look like input, but is no CSAR; unpack it".into()),
    }
}

/// Whether someone could expect the file to be checked. Besides the files that are, that covers misspelt endings
/// such as `.ymal`, added ones such as `.yml.j2`, and JSON.
pub fn looks_like_input(files: &mut Files, path: &Path) -> bool {
    match Format::by_name(path) {
        Some(Format::Language(_)) => true,
        Some(_) => !matches!(contents(files, path), Contents::Unrelated),
        None => {
            let Some(ending) = likely_ending(path) else { return is_closed_archive(path) };
            // A packed file is no text, and its name is all that there is to go by.
            let is_packed = ending == "csar" || path.extension().is_some_and(|last| last == "gz");
            let Ok(text) = files.read(path, path, None) else { return is_packed };
            match (ending, Format::by_text(&text)) {
                (_, Format::Language(Language::Smv | Language::Ispl)) => true,
                ("orch", Format::Language(Language::Spec)) => text.contains('{'),
                (_, Format::Xml) => !matches!(of_xml(&text), Contents::Unrelated),
                // Most JSON is something else, and this saves parsing it.
                ("json", _)
                    if !["\"image\"", "\"depends_on\"", "\"apiVersion\"", "tosca"]
                        .iter()
                        .any(|word| text.contains(word)) =>
                {
                    false
                }
                _ => !matches!(of_yaml(path, &text), Contents::Unrelated),
            }
        }
    }
}

fn is_closed_archive(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    CLOSED_ARCHIVES.iter().any(|ending| name.ends_with(ending))
}

/// Guesses the extension that a file of no known format was meant to have.
fn likely_ending(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    // Editors' backups and swap files are copies of a file that is checked.
    if name.ends_with('~') || name.ends_with(".swp") {
        return None;
    }
    let parts: Vec<&str> = name.split('.').skip(1).collect();
    match parts.last() {
        None => compose::is_named_compose(path).then_some("yaml"),
        Some(&"json") => path.metadata().is_ok_and(|file| file.len() <= MAX_JSON_BYTES).then_some("json"),
        Some(last) => ENDINGS.into_iter().find(|ending| parts.contains(ending) || yaml::is_near_miss(last, ending)),
    }
}
