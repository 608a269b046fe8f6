//! Tells from its path which variant of some manifests a file is meant for.
//!
//! With the variants `app/dev` and `app/prod`, `platform/prod/pdb.yaml` is named after the second and foreign to the
//! first. All paths here are absolute, and the folders that two paths share never count, so that nothing depends on
//! where a repository is checked out or on how its path is typed.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::listed::shared_depth;

/// These words mark a file as one environment's even if no variant has that name, or spells it in the same way.
const ENVIRONMENTS: [&str; 13] = [
    "dev",
    "development",
    "test",
    "qa",
    "uat",
    "sandbox",
    "stg",
    "stage",
    "staging",
    "preprod",
    "prd",
    "prod",
    "production",
];

type Words = HashSet<String>;

/// What a file's path says of one variant. A later case outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It singles out no variant.
    Neutral,
    /// It singles out this one.
    Named,
    /// It points to another.
    Foreign,
}

/// The name of a variant, and those of the others that have one of its workloads.
pub struct VariantName<'p> {
    /// Its folder or file.
    place: &'p Path,
    own: Words,
    others: Vec<Words>,
}

/// Returns the words of a path after its first `depth` names. An extension is no word, and `non-prod` is one.
fn words(path: &Path, depth: usize) -> Words {
    let text = PathBuf::from_iter(path.iter().skip(depth)).to_string_lossy().to_lowercase();
    let text = format!(" {}", text.replace(|c: char| !c.is_alphanumeric(), " "));
    let text = text.replace(" non ", " non").replace(" pre ", " pre");
    text.split_whitespace().filter(|word| !["yaml", "yml", "json"].contains(word)).map(str::to_owned).collect()
}

/// Returns the words of a path from where it parts from another.
fn words_apart(path: &Path, other: &Path) -> Words {
    words(path, shared_depth(path, other))
}

impl<'p> VariantName<'p> {
    /// Returns `None` if there are no others, since `place` is then no variant.
    pub fn new(place: &'p Path, others: &[&Path]) -> Option<Self> {
        let depth = others.iter().map(|other| shared_depth(place, other)).min()?;
        let others = others.iter().map(|other| words(other, depth)).collect();
        Some(VariantName { place, own: words(place, depth), others })
    }

    fn fit(&self, file: &Path) -> Fit {
        let mut mentioned = words_apart(file, self.place);
        mentioned.retain(|word| self.own.contains(word) || self.others.iter().any(|other| other.contains(word)));
        if mentioned.is_empty() || file.starts_with(self.place) {
            Fit::Neutral
        } else if mentioned == self.own {
            Fit::Named
        } else if !mentioned.is_subset(&self.own) || self.others.contains(&mentioned) {
            Fit::Foreign
        } else if self.others.iter().any(|other| mentioned.is_subset(other)) {
            // So `platform/prod` is for both `prod-eu` and `prod-us`.
            Fit::Neutral
        } else {
            Fit::Named
        }
    }
}

/// Returns how a file fits some manifests. `names` are those of the variants that they are in, the outermost first.
pub fn fit(names: &[&VariantName], file: &Path) -> Fit {
    let Some(innermost) = names.last() else { return Fit::Neutral };
    let is_other_environment =
        |word: &String| ENVIRONMENTS.contains(&word.as_str()) && !words_apart(innermost.place, file).contains(word);
    if !file.starts_with(innermost.place) && words_apart(file, innermost.place).iter().any(is_other_environment) {
        return Fit::Foreign;
    }
    names.iter().map(|name| name.fit(file)).fold(Fit::Neutral, Fit::max)
}
