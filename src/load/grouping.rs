//! Sorts files of Kubernetes manifests into the applications that are applied together.
//!
//! All files of a run are one application, as for `kubectl apply --recursive`, unless two have an object of one name.
//! A folder is then taken apart into its *parts*, which are its files and subfolders, until no name repeats. A part is
//! *contested* if it has an object whose name repeats in the folder. Parts with a workload of one name are *variants*.
//!
//! For the application in `app/prod`, the other files are:
//!
//! | File | Is | Because |
//! |---|---|---|
//! | `quota.yaml` | shared: applied with it | it is not contested |
//! | `policy/prod/pdb.yaml`, beside `policy/dev/pdb.yaml` | shared | it is named after this variant |
//! | `app/dev/web.yaml` | elsewhere: a pass names what it adds | it is another variant |
//! | `limits/a.yaml`, beside `limits/b.yaml` | left out: a pass that it bears on is unknown | it is contested |
//! | `nodes/dev.yaml` | left out | it is named after another variant |

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use super::exclusions::absolute;
use super::variant_names::{self, Fit, VariantName};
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

fn files_of(part: &[usize]) -> FixedBitSet {
    part.iter().copied().collect()
}

/// The contested parts of one folder.
#[derive(Default)]
struct Contest<'m> {
    files: FixedBitSet,
    /// The files of the parts that have no workload.
    policies: FixedBitSet,
    /// For each workload, all the files of the parts that have it.
    by_workload: HashMap<&'m String, FixedBitSet>,
}

/// A folder on the way to an application, as it is seen from the part that the way leads into.
#[derive(Clone, Copy)]
struct Level<'l> {
    contest: &'l Contest<'l>,
    part: &'l FixedBitSet,
    /// The name of that part, if it is a variant.
    name: Option<&'l VariantName<'l>>,
}

struct Grouping<'m> {
    manifests: &'m [Manifest],
    /// The absolute path of each manifest.
    places: &'m [PathBuf],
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

    /// Returns the absolute path of a part of the folder at `depth`.
    fn place(&self, part: &[usize], depth: usize) -> &'m Path {
        let file = &self.places[part[0]];
        let names_below = self.manifests[part[0]].route.len().saturating_sub(depth + 1);
        file.ancestors().nth(names_below).unwrap_or(file)
    }

    fn contest(&self, parts: &[Part]) -> Contest<'m> {
        let mut contest = Contest::default();
        for part in parts {
            let files = files_of(part);
            contest.files.union_with(&files);
            if !self.has_workloads(part) {
                contest.policies.union_with(&files);
            }
            for workload in self.workloads(part) {
                contest.by_workload.entry(workload).or_default().union_with(&files);
            }
        }
        contest
    }

    /// Returns the files of the contested parts that have a workload of these files.
    fn variants_of(&self, files: &[usize], contest: &Contest) -> FixedBitSet {
        let mut variants = FixedBitSet::new();
        self.workloads(files).filter_map(|it| contest.by_workload.get(it)).for_each(|it| variants.union_with(it));
        variants
    }

    /// Returns the application of `own`. `uncontested` are the files around it that no other file contests.
    fn application(&self, own: &[usize], uncontested: &[usize], levels: &[Level]) -> ManifestFiles {
        let names = Vec::from_iter(levels.iter().filter_map(|level| level.name));
        let fit = |file: usize| variant_names::fit(&names, &self.places[file]);
        let (foreign, mut shared): (Part, Part) = uncontested.iter().partition(|&&file| fit(file) == Fit::Foreign);
        let applied = [own, &shared].concat();
        let mut left_out = files_of(&foreign);
        let mut is_variant = false;
        for Level { contest, part, .. } in levels {
            let mut other_parts = contest.files.clone();
            other_parts.difference_with(part);
            let variants = self.variants_of(&applied, contest);
            is_variant |= !other_parts.is_disjoint(&variants);
            other_parts.difference_with(&variants);
            left_out.union_with(&other_parts);
        }

        // Policies that are named after this variant are its own, and replace those that others have of their names.
        let policies = Part::from_iter(levels.iter().flat_map(|level| level.contest.policies.ones()));
        let named = Part::from_iter(policies.iter().copied().filter(|&file| fit(file) == Fit::Named));
        if !named.is_empty() && self.repeated(&[&applied[..], &named].concat()).is_empty() {
            let supplied = HashSet::<_>::from_iter(self.identities(&named));
            let is_replaced = |&file: &usize| {
                fit(file) != Fit::Neutral && self.manifests[file].identities.iter().all(|it| supplied.contains(it))
            };
            left_out.difference_with(&policies.into_iter().filter(is_replaced).collect());
            shared.extend(named);
        }

        let elsewhere = self.elsewhere(&[own, &shared].concat(), &left_out);
        let [left_out, elsewhere] =
            [left_out, elsewhere].map(|positions| FileSet { among: self.paths.clone(), positions });
        let paths = |part: &[usize]| Vec::from_iter(part.iter().map(|&file| self.paths[file].clone()));
        // The first file names the application, so it should be one with a workload.
        let (first, rest): (Part, Part) = own.iter().partition(|&&file| self.has_workloads(&[file]));
        ManifestFiles { own: paths(&[first, rest].concat()), is_variant, shared: paths(&shared), left_out, elsewhere }
    }

    /// Returns those of the remaining files that have an object which the `applied` ones lack.
    fn elsewhere(&self, applied: &[usize], left_out: &FixedBitSet) -> FixedBitSet {
        let known = LazyCell::new(|| HashSet::<_>::from_iter(self.identities(applied)));
        // What is rendered comes after the manifests in the list, and its objects are not known yet.
        let adds_something = |file: usize| {
            self.manifests.get(file).is_none_or(|manifest| manifest.identities.iter().any(|it| !known.contains(it)))
        };
        let mut remaining = FixedBitSet::with_capacity(self.paths.len());
        remaining.insert_range(..);
        remaining.difference_with(left_out);
        applied.iter().for_each(|&file| remaining.remove(file));
        remaining.ones().filter(|&file| adds_something(file)).collect()
    }

    /// Adds the applications of a folder, whose files' routes agree up to `depth`. `levels` are the folders above it,
    /// and `around` is what they have uncontested.
    fn split(&mut self, folder: &[usize], depth: usize, around: &[usize], levels: &[Level]) {
        if !self.has_workloads(folder) {
            return;
        }
        let mut parts = IndexMap::<_, Part>::new();
        for &file in folder {
            // A file whose route has ended is a part by itself.
            let Manifest { route, path, .. } = &self.manifests[file];
            parts.entry(route.get(depth).ok_or(path)).or_default().push(file);
        }
        let repeated = self.repeated(folder);
        let is_contested = |part: &Part| self.identities(part).any(|identity| repeated.contains(identity));
        let (contested, uncontested): (Vec<Part>, Vec<Part>) = parts.into_values().partition(is_contested);
        let uncontested = uncontested.concat();
        let contest = self.contest(&contested);
        if self.has_workloads(&uncontested) {
            let level = Level { contest: &contest, part: &files_of(&uncontested), name: None };
            self.found.push(self.application(&uncontested, around, &[levels, &[level]].concat()));
        }
        let around_parts = [around, &uncontested].concat();
        for part in &contested {
            let variants = self.variants_of(part, &contest);
            let others = contested.iter().filter(|other| variants.contains(other[0]) && *other != part);
            let others = Vec::from_iter(others.map(|other| self.place(other, depth)));
            let name = VariantName::new(self.place(part, depth), &others);
            let level = Level { contest: &contest, part: &files_of(part), name: name.as_ref() };
            self.split(part, depth + 1, &around_parts, &[levels, &[level]].concat());
        }
    }
}

/// Returns the applications. A file that belongs to none is one by itself, so that it is still read and reported.
/// The last applications are those of what has been `rendered`, one for each.
pub fn applications(manifests: &[Manifest], rendered: &[PathBuf]) -> Vec<ManifestFiles> {
    let paths = manifests.iter().map(|manifest| &manifest.path).chain(rendered).cloned().collect();
    let places = Vec::from_iter(manifests.iter().map(|manifest| absolute(&manifest.path)));
    let mut grouping = Grouping { manifests, places: &places, paths, found: Vec::new() };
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
                // The folders' names have no words, so that no file is named after a variant.
                let folders = Vec::from_iter((0..rng.usize(..3)).map(|_| "_".repeat(rng.usize(1..4))));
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
