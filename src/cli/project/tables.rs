//! The keys of `downbeat.toml`, as `docs/projects.md` describes them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use downbeat::load::normalized;
use downbeat::run::waivers::{Identity, Kind};
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

use crate::cli::inputs::Runtime;
use crate::cli::limits;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tables {
    pub paths: Option<Vec<Spanned<PathBuf>>>,
    pub exclude: Option<Spanned<Vec<String>>>,
    pub strict: bool,
    pub baseline: Option<PathBuf>,
    pub proofs: Option<PathBuf>,
    pub cluster: Cluster,
    pub limits: LimitsTable,
    pub severity: IndexMap<String, Spanned<Grade>>,
    pub compose: Vec<Spanned<ComposeEntry>>,
    pub chart: Vec<Spanned<ChartEntry>>,
    pub kustomization: Vec<Spanned<KustomizationEntry>>,
    pub waiver: Vec<Spanned<WaiverEntry>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Cluster {
    pub nodes: Option<NonZeroUsize>,
    pub zones: Option<NonZeroUsize>,
    pub node_size: IndexMap<String, Scalar>,
    pub files: Vec<Spanned<PathBuf>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LimitsTable {
    #[serde(deserialize_with = "seconds")]
    pub time_limit: Option<Duration>,
    pub memory_limit: Option<NonZeroUsize>,
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    limits::seconds(&Scalar::deserialize(deserializer)?.0).map(Some).map_err(D::Error::custom)
}

/// A value as it would be written on the command line, so that `4` and `"4"` are the same.
#[derive(Clone, Serialize)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => Ok(Scalar(text)),
            toml::Value::Array(_) | toml::Value::Table(_) => Err(D::Error::custom("expected a single value")),
            value => Ok(Scalar(value.to_string())),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Error,
    Warning,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComposeEntry {
    pub name: Option<String>,
    pub files: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub profiles: Vec<String>,
    #[serde(rename = "as")]
    pub runtime: Option<Runtime>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChartEntry {
    pub path: Spanned<PathBuf>,
    #[serde(default)]
    pub values: Vec<Spanned<PathBuf>>,
    pub release: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KustomizationEntry {
    pub path: Spanned<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Fails,
    Unknown,
}

/// A waiver, or without its reason a finding of a baseline.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WaiverEntry {
    file: String,
    subject: Option<String>,
    claim: String,
    verdict: Option<Verdict>,
    finding: Option<String>,
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    set: BTreeMap<String, Scalar>,
}

impl WaiverEntry {
    pub fn new(Identity { file, subject, claim, kind, text, set }: Identity, reason: Option<String>) -> Self {
        let verdict = (kind == Kind::Unknown).then_some(Verdict::Unknown);
        let set = set.into_iter().map(|(name, value)| (name, Scalar(value))).collect();
        WaiverEntry { file, subject, claim, verdict, finding: text, reason, set }
    }

    pub fn identity(&self) -> Identity {
        Identity {
            file: normalized(Path::new(&self.file)).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            subject: self.subject.clone(),
            claim: self.claim.clone(),
            kind: if self.verdict == Some(Verdict::Unknown) { Kind::Unknown } else { Kind::Failure },
            text: self.finding.clone(),
            set: self.set.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect(),
        }
    }
}
