//! Sorts files of Kubernetes manifests into the applications that are applied together.
//!
//! All files of a run are one application, as for `kubectl apply --recursive`, unless two have an object of one name.
//! Those are variants. The folders are then taken apart until no name repeats, and each variant keeps the files around
//! it that have none.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::formats::kubernetes::{FileSet, ManifestFiles};

/// What grouping needs to know of a file.
pub struct Manifest {
    pub path: PathBuf,
    /// The path on the command line that leads to it, and then the names on the way from there.
    pub route: Vec<OsString>,
    /// The namespaces, kinds and names of its objects.
    pub identities: HashSet<String>,
    pub has_workloads: bool,
}

/// Some files, by their positions among those of the run.
type Part = Vec<usize>;

struct Grouping<'m> {
    manifests: &'m [Manifest],
    paths: Arc<[PathBuf]>,
    found: Vec<ManifestFiles>,
}

impl<'m> Grouping<'m> {
    fn has_workloads(&self, part: &[usize]) -> bool {
        part.iter().any(|&file| self.manifests[file].has_workloads)
    }

    fn identities(&self, part: &[usize]) -> impl Iterator<Item = &'m String> {
        let manifests = self.manifests;
        part.iter().flat_map(move |&file| &manifests[file].identities)
    }

    /// Returns the identities that are in more than one of the files.
    fn repeated(&self, part: &[usize]) -> HashSet<&'m String> {
        let mut seen = HashSet::new();
        self.identities(part).filter(|identity| !seen.insert(*identity)).collect()
    }

    fn add_application(&mut self, own: &[usize], shared: &[usize], left_out: FixedBitSet) {
        let paths = |part: &[usize]| Vec::from_iter(part.iter().map(|&file| self.paths[file].clone()));
        // The first file names the application, so it should be one with a workload.
        let (first, rest): (Part, Part) = own.iter().partition(|&&file| self.manifests[file].has_workloads);
        let left_out = FileSet { among: self.paths.clone(), positions: left_out };
        self.found.push(ManifestFiles { own: paths(&[first, rest].concat()), shared: paths(shared), left_out });
    }

    /// Adds the applications of `own`, whose routes agree up to `depth`. For each of them, every other file of the run is
    /// shared, is left out, or is in a part that has one of its names and so is an alternative to it.
    fn split(&mut self, own: &[usize], depth: usize, shared: &[usize], mut left_out: FixedBitSet) {
        if !self.has_workloads(own) {
            return;
        }
        let mut parts = IndexMap::<_, Part>::new();
        for &file in own {
            let Manifest { route, path, .. } = &self.manifests[file];
            parts.entry(route.get(depth).ok_or(path)).or_default().push(file);
        }
        let repeated = self.repeated(own);
        let is_contested = |part: &Part| self.identities(part).any(|identity| repeated.contains(identity));
        let (contested, settled): (Vec<Part>, Vec<Part>) = parts.into_values().partition(is_contested);
        left_out.extend(contested.concat());
        let settled = settled.concat();
        if self.has_workloads(&settled) {
            self.add_application(&settled, shared, left_out.clone());
        }

        // For each name that repeats, these are all the files of the parts that have it.
        let mut alternatives = HashMap::<&String, FixedBitSet>::new();
        for part in &contested {
            let files = FixedBitSet::from_iter(part.iter().copied());
            for identity in self.identities(part).filter(|identity| repeated.contains(identity)) {
                alternatives.entry(identity).or_default().union_with(&files);
            }
        }
        let shared = [shared, &settled].concat();
        for part in &contested {
            let mut left_out = left_out.clone();
            for files in self.identities(part).filter_map(|identity| alternatives.get(identity)) {
                left_out.difference_with(files);
            }
            self.split(part, depth + 1, &shared, left_out);
        }
    }
}

/// Returns the applications. A file that belongs to none is one by itself, so that it is still read and reported.
pub fn applications(manifests: &[Manifest]) -> Vec<ManifestFiles> {
    let paths = manifests.iter().map(|manifest| manifest.path.clone()).collect();
    let mut grouping = Grouping { manifests, paths, found: Vec::new() };
    grouping.split(&Vec::from_iter(0..manifests.len()), 0, &[], FixedBitSet::new());
    let used: HashSet<PathBuf> =
        grouping.found.iter().flat_map(|files| files.own.iter().chain(&files.shared)).cloned().collect();
    for file in (0..manifests.len()).filter(|&file| !used.contains(&manifests[file].path)) {
        grouping.add_application(&[file], &[], FixedBitSet::new());
    }
    grouping.found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file is left out if its folder, at the depth where the two routes part, has variants and none of our names.
    fn is_left_out(manifests: &[Manifest], own: &Manifest, other: &Manifest) -> bool {
        let Some(depth) = own.route.iter().zip(&other.route).position(|(a, b)| a != b) else { return false };
        let names = |route: &[OsString]| {
            Vec::from_iter(manifests.iter().filter(|it| it.route.starts_with(route)).flat_map(|it| &it.identities))
        };
        let [around, ours, theirs] = [&own.route[..depth], &own.route[..=depth], &other.route[..=depth]].map(names);
        let repeats = |name: &&String| around.iter().filter(|it| *it == name).count() > 1;
        theirs.iter().any(repeats) && !theirs.iter().any(|name| ours.contains(name))
    }

    #[test]
    fn the_files_that_are_left_out_are_those_of_the_definition() {
        let mut left_out_in_all = 0;
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let manifests = Vec::from_iter((0..rng.usize(1..12)).map(|file| {
                let folders = Vec::from_iter((0..rng.usize(..3)).map(|_| rng.u8(..3).to_string()));
                let route = Vec::from_iter(folders.into_iter().chain([format!("{file}.yaml")]).map(OsString::from));
                let identities = (0..rng.usize(1..3)).map(|_| rng.u8(..10).to_string()).collect();
                Manifest { path: route.iter().collect(), route, identities, has_workloads: true }
            }));
            for application in applications(&manifests) {
                let own = manifests.iter().find(|it| it.path == application.own[0]).unwrap();
                let expected = (0..manifests.len()).filter(|&file| is_left_out(&manifests, own, &manifests[file]));
                assert!(application.left_out.positions.ones().eq(expected), "seed {seed}");
                left_out_in_all += application.left_out.positions.count_ones(..);
            }
        }
        assert!(left_out_in_all > 500);
    }
}
