//! Sorts files of Kubernetes manifests into the applications that are applied together.
//!
//! All files of a run are one application, as for `kubectl apply --recursive`, unless two have an object of one name.
//! Those are variants. The folders are then taken apart until no name repeats, and each variant keeps the files around
//! it that have none.

use std::ffi::OsString;
use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::formats::kubernetes::ManifestFiles;

/// What grouping needs to know of a file.
pub struct Manifest {
    pub path: PathBuf,
    /// The path on the command line that leads to it, and then the names on the way from there.
    pub route: Vec<OsString>,
    /// The namespaces, kinds and names of its objects.
    pub identities: HashSet<String>,
    pub has_workloads: bool,
}

type Part<'m> = Vec<&'m Manifest>;

fn has_workloads(part: &[&Manifest]) -> bool {
    part.iter().any(|manifest| manifest.has_workloads)
}

fn identities<'m>(part: &[&'m Manifest]) -> HashSet<&'m String> {
    part.iter().flat_map(|manifest| &manifest.identities).collect()
}

/// Returns the identities that are in more than one of the files.
fn repeated<'m>(part: &[&'m Manifest]) -> HashSet<&'m String> {
    let mut counts = HashMap::<_, usize>::new();
    part.iter()
        .flat_map(|manifest| &manifest.identities)
        .for_each(|identity| *counts.entry(identity).or_default() += 1);
    counts.into_iter().filter(|&(_, count)| count > 1).map(|(identity, _)| identity).collect()
}

fn application(own: &[&Manifest], shared: &[&Manifest], left_out: &[&Manifest]) -> ManifestFiles {
    let paths = |part: &[&Manifest]| Vec::from_iter(part.iter().map(|manifest| manifest.path.clone()));
    // The first file names the application, so it should be one with a workload.
    let (first, rest): (Part, Part) = own.iter().partition(|manifest| manifest.has_workloads);
    ManifestFiles { own: paths(&[first, rest].concat()), shared: paths(shared), left_out: paths(left_out) }
}

/// Adds the applications of `own`, whose routes agree up to `depth`. For each of them, every other file of the run is
/// shared, is left out, or is in a part that has one of its names and so is an alternative to it.
fn split(
    own: &[&Manifest],
    depth: usize,
    shared: &[&Manifest],
    left_out: &[&Manifest],
    found: &mut Vec<ManifestFiles>,
) {
    let repeated = repeated(own);
    if !has_workloads(own) {
        return;
    }
    let mut parts = IndexMap::<_, Part>::new();
    own.iter()
        .for_each(|&manifest| parts.entry(manifest.route.get(depth).ok_or(&manifest.path)).or_default().push(manifest));
    let (contested, settled): (Vec<Part>, Vec<Part>) =
        parts.into_values().partition(|part| !identities(part).is_disjoint(&repeated));
    let left_out_of = |part: &[&Manifest]| {
        let own = identities(part);
        let undecided = contested.iter().filter(|other| identities(other).is_disjoint(&own));
        Vec::from_iter(left_out.iter().chain(undecided.flatten()).copied())
    };
    let settled = settled.concat();
    if has_workloads(&settled) {
        found.push(application(&settled, shared, &left_out_of(&settled)));
    }
    let shared = [shared, &settled].concat();
    contested.iter().for_each(|part| split(part, depth + 1, &shared, &left_out_of(part), found));
}

/// Returns the applications. A file that belongs to none is one by itself, so that it is still read and reported.
pub fn applications(manifests: &[Manifest]) -> Vec<ManifestFiles> {
    let mut found = Vec::new();
    split(&Vec::from_iter(manifests), 0, &[], &[], &mut found);
    let used: HashSet<PathBuf> =
        found.iter().flat_map(|files| files.own.iter().chain(&files.shared)).cloned().collect();
    let unused = manifests.iter().filter(|manifest| !used.contains(&manifest.path));
    found.extend(unused.map(|manifest| application(&[manifest], &[], &[])));
    found
}
