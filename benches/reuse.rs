//! One template in which 30 components match each of 8 wanted features: `cargo bench --bench reuse`.

use std::fmt::Write;
use std::time::Instant;

use anyhow::{Result, anyhow};
use downbeat::load::{Given, Settings, repository};
use downbeat::reuse::{self, Request, Wanted};
use downbeat::source::Sources;
use fastrand::Rng;

const FEATURES: usize = 8;
const COMPONENTS: usize = 30 * FEATURES;

/// A name, the types of the components, their machines, and how many other components each depends on.
const SHAPES: [(&str, usize, usize, usize); 6] = [
    ("8 types, one machine", FEATURES, 1, 0),
    ("8 types, a machine each", FEATURES, COMPONENTS, 0),
    ("240 types, a machine each", COMPONENTS, COMPONENTS, 0),
    ("8 types, 60 machines at random", FEATURES, 60, 0),
    ("240 types, 120 machines at random", COMPONENTS, 120, 0),
    ("240 types, 60 machines, 2 dependencies each", COMPONENTS, 60, 2),
];

fn template(rng: &mut Rng, types: usize, machines: usize, dependencies: usize) -> String {
    let wanted: String = (0..FEATURES).map(|at| format!("f{at}: Endpoint, ")).collect();
    let mut text = format!(
        "tosca_definitions_version: tosca_simple_yaml_1_3\nnode_types:\n  Wanted: {{capabilities: {{{wanted}}}}}\n"
    );
    for at in 0..types {
        _ = writeln!(
            text,
            "  T{at}: {{derived_from: SoftwareComponent, capabilities: {{f{}: Endpoint}}}}",
            at % FEATURES
        );
    }
    text += "topology_template:\n  node_templates:\n";
    (0..machines).for_each(|at| _ = writeln!(text, "    m{at}: {{type: Compute}}"));
    for at in 0..COMPONENTS {
        let host = if machines == COMPONENTS { at } else { rng.usize(..machines) };
        let others: String =
            rng.choose_multiple(0..at, dependencies).iter().map(|other| format!(", dependency: n{other}")).collect();
        _ = writeln!(text, "    n{at}: {{type: T{}, requirements: [host: m{host}{others}]}}", at % types);
    }
    text
}

fn main() -> Result<()> {
    let (file, settings) = (tempfile::Builder::new().suffix(".yaml").tempfile()?, Settings::default());
    println!("| Components | Closure | Seconds, top 1 | Seconds, top 5 |\n|---|--:|--:|--:|");
    for (name, types, machines, dependencies) in SHAPES {
        std::fs::write(&file, template(&mut Rng::with_seed(1), types, machines, dependencies))?;
        let given = Given::new(vec![file.path().to_owned()]);
        let document = repository::document(file.path(), None, &given, &settings, &mut Sources::default());
        let wanted =
            &document.and_then(|own| Wanted::new(&own, Some("Wanted"))).map_err(|error| anyhow!(error.message))?;
        let [(closure, first), (_, five)] = [1, 5].map(|top| {
            let ((operator, rating, budget), started) = (Default::default(), Instant::now());
            let election = reuse::search(&Request { wanted, operator, rating, top, budget }, &given, &settings);
            let mark = if election.doubts.is_empty() { "" } else { " (cut short)" };
            (election.elected[0].fragment.closure.len(), format!("{:.3}{mark}", started.elapsed().as_secs_f64()))
        });
        println!("| {name} | {closure} | {first} | {five} |");
    }
    Ok(())
}
