//! The three timing experiments of the TOSCA-MART paper (section 6.1), beside its GREEDY baseline:
//! `cargo run --release --example reuse_timing -- WANTED REPOSITORY`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use downbeat::budget::Budget;
use downbeat::catalog::{Target, Template};
use downbeat::load::{self, Document, Given, Settings, repository};
use downbeat::protocol::boundary::{Exposed, Facet};
use downbeat::reuse::{self, Findings, Request, Wanted};
use downbeat::source::Sources;

const RUNS: u64 = 9;

/// Each template becomes that many copies of its topology, side by side. This happens after parsing.
fn enlarged(mut document: Document, copies: usize) -> Document {
    for template in &mut document.templates {
        let original = template.nodes.clone();
        for mut node in (1..copies).flat_map(|_| original.clone()) {
            let offset = template.nodes.len() / original.len() * original.len();
            for assignment in &mut node.assignments {
                if let Target::Node(target) = &mut assignment.target {
                    *target += offset;
                }
            }
            template.nodes.push(node);
        }
    }
    document
}

/// The paper's luckiest case for GREEDY: a template with no boundary exposes whatever its nodes offer.
fn with_boundary(request: &Request, document: &Document, template: &Template) -> Template {
    let offered: Vec<_> = template.nodes.iter().map(|node| document.types.features(&node.of_type)).collect();
    let exposed = request.wanted.features.iter().filter(|own| own.facet != Facet::Requirement).filter_map(|wanted| {
        let serving = |node: usize| {
            Some((node, offered[node].iter().find(|own| own.serves(wanted, request.operator))?.name.clone()))
        };
        let inner = Some((0..offered.len()).find_map(serving)?);
        Some(Exposed { facet: wanted.facet, name: wanted.name.clone(), inner })
    });
    let boundary = if template.boundary.is_empty() { exposed.collect() } else { template.boundary.clone() };
    Template { boundary, ..template.clone() }
}

/// Reads files in a random order, up to the first whose boundary matches.
fn greedy(request: &Request, mut paths: Vec<PathBuf>, copies: usize, seed: u64) -> bool {
    let (given, settings) = (Given::new(paths.clone()), Settings::default());
    fastrand::Rng::with_seed(seed).shuffle(&mut paths);
    paths.iter().any(|path| {
        let read = repository::document(path, None, &given, &settings, &mut Sources::default());
        read.map(|document| enlarged(document, copies)).is_ok_and(|document| {
            let mut templates = document.templates.iter().map(|template| with_boundary(request, &document, template));
            templates.any(|template| reuse::unfit(request, &document.types, &template, false).is_none())
        })
    })
}

fn median_millis<T>(run: impl Fn(u64) -> T) -> (f64, T) {
    let timed = |seed| {
        let (started, result) = (Instant::now(), run(seed));
        (started.elapsed().as_secs_f64() * 1000.0, result)
    };
    let mut runs: Vec<_> = (0..RUNS).map(timed).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    runs.swap_remove(runs.len() / 2)
}

fn row(wanted: &Wanted, paths: &[PathBuf], repeats: usize, copies: usize) {
    let (operator, rating, budget) = <(_, _, Budget)>::default();
    let (request, settings) = (Request { wanted, operator, rating, top: 1, budget }, Settings::default());
    let repeated: Vec<PathBuf> = (0..repeats).flat_map(|_| paths.to_vec()).collect();
    let (mart, election) = median_millis(|_| {
        let examine = |path: &Path, document| Findings::of(&request, path, &enlarged(document, copies));
        let visits = repository::visit_all(&repeated, &Given::new(paths.to_vec()), &settings, &request.budget, examine);
        reuse::elect(&request, &repeated, visits)
    });
    let (baseline, is_found) = median_millis(|seed| greedy(&request, paths.to_vec(), copies, seed));
    let (features, verdict) = (wanted.features.len(), if is_found { "" } else { " (no match)" });
    println!(
        "| {} | {copies} | {features} | {} | {mart:.1} | {baseline:.1}{verdict} |",
        election.templates, election.matching
    );
}

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [wanted, folder] = &arguments[..] else { bail!("expected the wanted node type's file, and a repository") };
    let inputs = load::inputs(folder).map_err(|error| anyhow!(error.message))?;
    let paths: Vec<PathBuf> = inputs.iter().flat_map(|input| input.paths()).cloned().collect();
    let document =
        repository::document(wanted, None, &Given::new(paths.clone()), &Settings::default(), &mut Sources::default());
    let mut wanted =
        document.and_then(|document| Wanted::new(&document, None)).map_err(|error| anyhow!(error.message))?;
    wanted.features.retain(|feature| feature.least > 0);
    println!(
        "| Templates | Copies in each | Wanted features | Matching | TOSCA-MART, ms | GREEDY, ms |\n|--:|--:|--:|--:|--:|--:|"
    );
    [1, 2, 5, 10].into_iter().for_each(|repeats| row(&wanted, &paths, repeats, 1));
    [2, 5, 10].into_iter().for_each(|copies| row(&wanted, &paths, 1, copies));
    while wanted.features.len() > 1 {
        wanted.features.pop();
        row(&wanted, &paths, 1, 1);
    }
    Ok(())
}
