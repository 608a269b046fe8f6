//! The paper's procedures as they are printed, with the product of all mappings, against the search.

use std::collections::{BTreeMap, BTreeSet};

use downbeat::reuse::{Operator, Rating};

use crate::elect;
use crate::generate::{self, NAMES, REQUIREMENTS, Repository, Template};

/// Pairs of a wanted feature and a node.
type Mapping = Vec<(usize, usize)>;
/// The types, and the edges among their positions, in the order that makes this least.
type Shape = (Vec<usize>, BTreeSet<(usize, usize, usize)>);

/// MATCHCAPS, for one name.
fn matches(name: usize, matched: Mapping, required: usize, available: &[usize]) -> Vec<Mapping> {
    match available {
        _ if required == 0 => vec![matched],
        [] => Vec::new(),
        [first, rest @ ..] => [
            matches(name, [&matched[..], &[(name, *first)]].concat(), required - 1, rest),
            matches(name, matched, required, rest),
        ]
        .concat(),
    }
}

/// MATCHMAKE: each fragment with its mappings.
fn candidates(repository: &Repository, template: &Template, operator: Operator) -> BTreeMap<Vec<usize>, Vec<Mapping>> {
    let mut mappings = vec![Mapping::new()];
    for (name, wanted) in (0..NAMES).filter_map(|name| Some((name, repository.wanted[name]?))) {
        let fits = |offered: usize| match name / 2 {
            _ if operator == Operator::Exact => offered == wanted,
            0 | 2 => offered >= wanted,
            1 => offered <= wanted,
            _ => offered == wanted,
        };
        let available: Vec<usize> = (0..template.nodes.len())
            .filter(|&node| repository.features(template.nodes[node])[name].is_some_and(fits))
            .collect();
        mappings = mappings
            .into_iter()
            .flat_map(|matched| matches(name, matched, repository.least[name], &available))
            .collect();
    }
    let mut candidates = BTreeMap::<_, Vec<_>>::new();
    for mapping in mappings {
        candidates
            .entry(Vec::from_iter(mapping.iter().map(|&(_, node)| node).collect::<BTreeSet<_>>()))
            .or_default()
            .push(mapping);
    }
    candidates
}

fn spread(mut found: BTreeSet<usize>, edges: impl Iterator<Item = (usize, usize)> + Clone) -> BTreeSet<usize> {
    while let Some((_, to)) = edges.clone().find(|(from, to)| found.contains(from) && !found.contains(to)) {
        found.insert(to);
    }
    found
}

/// MAPPINGSELECTION, and then A1 and A2.
fn adapted(template: &Template, nodes: &[usize], mappings: &[Mapping]) -> (BTreeSet<(usize, usize)>, Vec<usize>) {
    let above = |node: usize| spread([node].into(), template.edges.iter().map(|&(from, _, to)| (to, from))).len();
    let above: Vec<usize> = (0..template.nodes.len()).map(above).collect();
    let is_met =
        |name, node| REQUIREMENTS.contains(&name) && nodes.iter().any(|&to| template.edges.contains(&(node, name, to)));
    let rank = |mapping: &&Mapping| {
        mapping.iter().map(|&(name, node)| (name, is_met(name, node), above[node], node)).collect::<BTreeSet<_>>()
    };
    let uppermost = mappings.iter().min_by_key(rank).unwrap();
    let kept = template.edges.iter().filter(|&&(from, name, _)| !uppermost.contains(&(name, from)));
    (
        uppermost.iter().copied().collect(),
        Vec::from_iter(spread(nodes.iter().copied().collect(), kept.map(|&(from, _, to)| (from, to)))),
    )
}

fn shape(template: &Template, placed: Vec<usize>, left: &[usize]) -> Shape {
    let Some(least) = left.iter().map(|&node| template.nodes[node]).min() else {
        let place = |node: usize| placed.iter().position(|&other| other == node);
        let edges = template.edges.iter().filter_map(|&(from, name, to)| Some((place(from)?, name, place(to)?)));
        return (placed.iter().map(|&node| template.nodes[node]).collect(), edges.collect());
    };
    let next =
        |at: usize| shape(template, [&placed[..], &[left[at]]].concat(), &[&left[..at], &left[at + 1..]].concat());
    (0..left.len()).filter(|&at| template.nodes[left[at]] == least).map(next).min().unwrap()
}

#[test]
fn the_elected_fragments_are_those_of_the_papers_procedures() {
    let (mut matched, mut several) = (0, 0);
    for seed in 0..2500 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (repository, top) = (generate::repository(rng), [1, 2, 3, 50][rng.usize(..4)]);
        let operator = [Operator::Exact, Operator::Plugin][rng.usize(..2)];
        let rating = [Rating::Fewest, Rating::Frequency, Rating::Closure][rng.usize(..3)];
        let mut all = Vec::new();
        for (file, template) in repository.templates.iter().enumerate() {
            for (nodes, mappings) in candidates(&repository, template, operator) {
                all.push((file, shape(template, Vec::new(), &nodes), adapted(template, &nodes, &mappings), nodes));
            }
        }
        let key = |(file, shape, (_, closure), nodes): &(usize, Shape, (_, Vec<usize>), Vec<usize>)| {
            let duplicates = all.iter().filter(|other| other.1 == *shape).count() - 1;
            let rating = match rating {
                Rating::Fewest => 1.0 / nodes.len() as f64,
                Rating::Closure => 1.0 / closure.len() as f64,
                Rating::Frequency => 1.0 / nodes.len() as f64 + duplicates as f64 / all.len() as f64,
            };
            (-(rating * 1e9).round() as i64, closure.len(), *file)
        };
        let (mut rated, mut seen): (Vec<_>, _) =
            (all.iter().map(|candidate| (key(candidate), &candidate.1)).collect(), BTreeSet::new());
        rated.sort();
        let files =
            |rated: &[((i64, usize, usize), &Shape)]| rated.iter().map(|(key, _)| key.2).collect::<BTreeSet<_>>().len();
        let counts = (files(&rated), files(&rated[..rated.partition_point(|(key, _)| key.0 == rated[0].0.0)]));
        let expected: Vec<_> =
            rated.iter().filter(|(_, shape)| seen.insert(shape)).take(top).map(|(key, _)| *key).collect();

        let files = if rng.bool() { repository.xml() } else { repository.yaml() };
        let (election, context) =
            (elect(&files, operator, rating, top).0, format!("seed {seed} {operator:?} {rating:?} {top}"));
        assert_eq!((election.matching, election.top_rated), counts, "{context}");
        // Candidates that tie in rating, closure and file may come in any order.
        let (mut keys, mut shapes) = (Vec::new(), BTreeSet::new());
        for elected in &election.elected {
            let file: usize = elected.path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
            let twin = all.iter().find(|own| (own.0, &own.3) == (file, &elected.fragment.nodes)).expect(&context);
            let pairs =
                elected.fragment.boundary.iter().map(|own| {
                    (own.name[own.name.len() - 1..].parse::<usize>().unwrap(), own.inner.as_ref().unwrap().0)
                });
            assert_eq!(
                (pairs.filter(|&(name, _)| repository.least[name] > 0).collect(), elected.fragment.closure.clone()),
                twin.2,
                "{context}"
            );
            assert!(shapes.insert(&twin.1) && (elected.rating + key(twin).0 as f64 / 1e9).abs() < 1e-8, "{context}");
            keys.push(key(twin));
        }
        assert_eq!(keys, expected, "{context}");
        (matched, several) = (matched + usize::from(!keys.is_empty()), several + usize::from(keys.len() > 2));
    }
    assert!(matched > 500 && several > 200, "{matched} {several}");
}

#[test]
fn many_matches_for_each_feature_need_no_product() {
    let types: String = (0..8)
        .map(|at| format!("  T{at}: {{derived_from: SoftwareComponent, capabilities: {{f{at}: Endpoint}}}}\n"))
        .collect();
    let wanted: String = (0..8).map(|at| format!("f{at}: Endpoint, ")).collect();
    let head = format!(
        "tosca_definitions_version: tosca_simple_yaml_1_3\nnode_types:\n{types}  Wanted: {{capabilities: {{{wanted}}}}}\n"
    );
    // Only the machine `m0` has all eight under it, and then only by the last of each.
    let host = |feature: usize, copy: usize| if copy == 29 { 0 } else { 1 + (copy * 8 + feature) % 61 };
    let nodes = (0..8).flat_map(|at| {
        (0..30)
            .map(move |copy| format!("    n{at}_{copy}: {{type: T{at}, requirements: [host: m{}]}}\n", host(at, copy)))
    });
    let nodes: String = nodes.chain((0..62).map(|at| format!("    m{at}: {{type: Compute}}\n"))).collect();
    let files = [("a.yaml".to_owned(), format!("{head}topology_template:\n  node_templates:\n{nodes}"))];
    let sizes = elect(&files, Operator::Plugin, Rating::Fewest, 2)
        .0
        .elected
        .into_iter()
        .map(|own| [own.fragment.nodes.len(), own.fragment.closure.len()]);
    assert_eq!(sizes.collect::<Vec<_>>(), [[8, 9], [9, 9]]);
}
