//! Sorts files of Kubernetes manifests into the applications that are applied together.
//!
//! All files of a run are one application, as for `kubectl apply --recursive`, unless two have an object of one name.
//! Those are variants. The folders are then taken apart until no name repeats, and each variant keeps the files around
//! it that have none. A folder with variants that is not ours is *left out*, which puts in doubt whatever it bears on.
//! Only if it has one of our workloads is it an *alternative*, which is taken not to be applied with us.

use std::cell::LazyCell;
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
    /// Those of its workloads.
    pub workloads: Vec<String>,
}

/// Some files, by their positions among those of the run.
type Part = Vec<usize>;

/// The parts of one folder that have variants, as they are seen from inside it.
#[derive(Clone)]
struct Rivals<'r> {
    /// The files of those parts, but for the one that is being split.
    files: FixedBitSet,
    /// For each of their workloads, all the files of the parts that have it.
    by_workload: &'r HashMap<&'r String, FixedBitSet>,
}

struct Grouping<'m> {
    manifests: &'m [Manifest],
    paths: Arc<[PathBuf]>,
    found: Vec<ManifestFiles>,
}

impl<'m> Grouping<'m> {
    fn has_workloads(&self, part: &[usize]) -> bool {
        part.iter().any(|&file| !self.manifests[file].workloads.is_empty())
    }

    fn identities(&self, part: &[usize]) -> impl Iterator<Item = &'m String> {
        let manifests = self.manifests;
        part.iter().flat_map(move |&file| &manifests[file].identities)
    }

    fn workloads(&self, part: &[usize]) -> impl Iterator<Item = &'m String> {
        let manifests = self.manifests;
        part.iter().flat_map(move |&file| &manifests[file].workloads)
    }

    /// Returns the identities that are in more than one of the files.
    fn repeated(&self, part: &[usize]) -> HashSet<&'m String> {
        let mut seen = HashSet::new();
        self.identities(part).filter(|identity| !seen.insert(*identity)).collect()
    }

    fn application(&self, own: &[usize], shared: &[usize], around: &[Rivals]) -> ManifestFiles {
        let mut left_out = FixedBitSet::new();
        let mut is_variant = false;
        for Rivals { files, by_workload } in around {
            let mut undecided = files.clone();
            for alternatives in self.workloads(own).chain(self.workloads(shared)).filter_map(|it| by_workload.get(it)) {
                undecided.difference_with(alternatives);
            }
            is_variant |= undecided != *files;
            left_out.union_with(&undecided);
        }
        let paths = |part: &[usize]| Vec::from_iter(part.iter().map(|&file| self.paths[file].clone()));
        // The first file names the application, so it should be one with a workload.
        let (first, rest): (Part, Part) = own.iter().partition(|&&file| self.has_workloads(&[file]));
        let applied = LazyCell::new(|| HashSet::<_>::from_iter(self.identities(own).chain(self.identities(shared))));
        // What is rendered comes after the manifests in the list, and its objects are not known yet.
        let adds_something = |file: usize| {
            self.manifests.get(file).is_none_or(|manifest| manifest.identities.iter().any(|it| !applied.contains(it)))
        };
        let mut others = FixedBitSet::with_capacity(self.paths.len());
        others.insert_range(..);
        others.difference_with(&left_out);
        own.iter().chain(shared).for_each(|&file| others.remove(file));
        let elsewhere = others.ones().filter(|&file| adds_something(file)).collect();
        let [left_out, elsewhere] =
            [left_out, elsewhere].map(|positions| FileSet { among: self.paths.clone(), positions });
        ManifestFiles { own: paths(&[first, rest].concat()), is_variant, shared: paths(shared), left_out, elsewhere }
    }

    /// Adds the applications of `own`, whose routes agree up to `depth`. `around` has an entry for each folder above.
    fn split(&mut self, own: &[usize], depth: usize, shared: &[usize], around: &[Rivals]) {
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
        let files_of = |part: &[usize]| FixedBitSet::from_iter(part.iter().copied());
        let mut by_workload = HashMap::<&String, FixedBitSet>::new();
        for part in &contested {
            let files = files_of(part);
            self.workloads(part).for_each(|workload| by_workload.entry(workload).or_default().union_with(&files));
        }
        let contested_files = files_of(&contested.concat());
        let around_part = |part: &[usize]| {
            let mut files = contested_files.clone();
            files.difference_with(&files_of(part));
            [around, &[Rivals { files, by_workload: &by_workload }]].concat()
        };
        let settled = settled.concat();
        if self.has_workloads(&settled) {
            self.found.push(self.application(&settled, shared, &around_part(&settled)));
        }
        let shared = [shared, &settled].concat();
        contested.iter().for_each(|part| self.split(part, depth + 1, &shared, &around_part(part)));
    }
}

/// Returns the applications. A file that belongs to none is one by itself, so that it is still read and reported.
/// The last applications are those of what has been `rendered`, one for each.
pub fn applications(manifests: &[Manifest], rendered: &[PathBuf]) -> Vec<ManifestFiles> {
    let paths = manifests.iter().map(|manifest| &manifest.path).chain(rendered).cloned().collect();
    let mut grouping = Grouping { manifests, paths, found: Vec::new() };
    grouping.split(&Vec::from_iter(0..manifests.len()), 0, &[], &[]);
    let used: HashSet<PathBuf> =
        grouping.found.iter().flat_map(|files| files.own.iter().chain(&files.shared)).cloned().collect();
    for file in (0..manifests.len()).filter(|&file| !used.contains(&manifests[file].path)) {
        grouping.found.push(ManifestFiles::alone(&manifests[file].path));
    }
    for file in rendered {
        let elsewhere = FileSet::all_but(&grouping.paths, file);
        grouping.found.push(ManifestFiles { elsewhere, ..ManifestFiles::alone(file) });
    }
    grouping.found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file is left out if its folder, at the depth where the two routes part, has variants and none of the workloads
    /// that are applied.
    fn is_left_out(manifests: &[Manifest], application: &ManifestFiles, other: &Manifest) -> bool {
        let own = manifests.iter().find(|it| it.path == application.own[0]).unwrap();
        let Some(depth) = own.route.iter().zip(&other.route).position(|(a, b)| a != b) else { return false };
        let under = |depth| manifests.iter().filter(move |it| it.route.starts_with(&other.route[..depth]));
        let repeats = |name| under(depth).filter(|it| it.identities.contains(name)).count() > 1;
        let applied = || {
            manifests.iter().filter(|it| application.own.contains(&it.path) || application.shared.contains(&it.path))
        };
        let is_applied = |workload| applied().any(|it| it.workloads.contains(workload));
        under(depth + 1).flat_map(|it| &it.identities).any(repeats)
            && !under(depth + 1).flat_map(|it| &it.workloads).any(is_applied)
    }

    #[test]
    fn the_files_that_are_left_out_are_those_of_the_definition() {
        let mut left_out_in_all = 0;
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let manifests = Vec::from_iter((0..rng.usize(1..12)).map(|file| {
                let folders = Vec::from_iter((0..rng.usize(..3)).map(|_| rng.u8(..3).to_string()));
                let route = Vec::from_iter(folders.into_iter().chain([format!("{file}.yaml")]).map(OsString::from));
                let workloads = vec![format!("Pod/{}", rng.u8(..8))];
                let identities = workloads.iter().cloned().chain([format!("Node/{}", rng.u8(..20))]).collect();
                Manifest { path: route.iter().collect(), route, identities, workloads }
            }));
            for application in applications(&manifests, &[]) {
                let expected =
                    (0..manifests.len()).filter(|&file| is_left_out(&manifests, &application, &manifests[file]));
                assert!(application.left_out.positions.ones().eq(expected), "seed {seed}");
                left_out_in_all += application.left_out.positions.count_ones(..);
            }
        }
        assert!(left_out_in_all > 500);
    }
}
