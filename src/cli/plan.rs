//! `downbeat plan`, which finds a shortest plan between two states of a topology, or checks a given plan.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use downbeat::check::{self, Options, planning};
use downbeat::load::{self, Spec};
use downbeat::model::{Outline, SubjectKind};
use downbeat::protocol::Deployment;
use downbeat::protocol::completion::{self, Heading};
use downbeat::protocol::lowering::Target;
use downbeat::protocol::route::Situation;
use downbeat::protocol::topology::{Plan, Topology};
use downbeat::report::text::{self, Detail};
use downbeat::report::{html, json, topologies};
use downbeat::source::{Code, Diagnostic};

use super::inputs::Reading;
use super::limits::Limits;
use super::lists::split_at_outer_commas;
use super::output::Output;
use super::page::Page;
use super::sweep::constant;
use super::{Engine, Format, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, TOSCA or Compose file, and any that define its types
    #[arg(required_unless_present = "merged", value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The topology to use, if the files have several
    #[arg(long, value_name = "NAME")]
    topology: Option<String>,
    /// The start state: `initial` or `up`, with exceptions such as `up,db=Stopped` [default: initial]
    #[arg(long, value_name = "STATE")]
    from: Option<String>,
    /// The target, written like --from; without `initial` or `up`, unnamed nodes may end in any state [default: up]
    #[arg(long, value_name = "STATE", conflicts_with = "check")]
    to: Option<String>,
    /// Plan the removal, from `up` to `initial`
    #[arg(long, conflicts_with_all = ["to", "check"])]
    remove: bool,
    /// Check this plan instead: a plan or workflow by its name, or a TosKer plan file
    #[arg(long, value_name = "PLAN")]
    check: Option<String>,
    /// Override the value of a constant
    #[arg(long, value_name = "NAME=VALUE", value_parser = constant)]
    set: Vec<(String, String)>,
    /// The engine to search with, if the topology's graph does not decide
    #[arg(long, value_enum, default_value = "auto")]
    engine: Engine,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    page: Page,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    limits: Limits,
}

fn usage(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::Usage, message)
}

/// Finds the topology of this name, or without a name the only one.
fn select_topology<'s>(specs: &'s [Spec], wanted: Option<&str>) -> Result<&'s Arc<Topology>, Diagnostic> {
    let all = specs.iter().flat_map(|spec| &spec.deployments).map(|deployment| &deployment.topology);
    let names = || all.clone().map(|topology| topology.name.as_str());
    let fitting: Vec<_> = all.clone().filter(|topology| wanted.is_none_or(|wanted| topology.name == wanted)).collect();
    match (&fitting[..], wanted) {
        ([only], _) => Ok(only),
        ([], Some(wanted)) => Err(usage(format!("there is no topology `{wanted}`")).suggest(wanted, names())),
        ([], None) => Err(usage("there is no topology here")),
        _ => Err(usage("there are several topologies")
            .help(format!("pick one with `--topology`: {}", names().collect::<Vec<_>>().join(", ")))),
    }
}

/// Parses a text such as `up,db=Stopped` into a set of states for each node. The set is empty for a node that the text
/// leaves open.
fn parse_states(topology: &Topology, text: &str) -> Result<Target, Diagnostic> {
    let mut target = vec![BTreeSet::new(); topology.nodes.len()];
    let mut parts: Vec<&str> = split_at_outer_commas(text).collect();
    // `initial` and `up` are applied first, so that the exceptions override them.
    parts.sort_by_key(|part| part.contains('='));
    for part in parts {
        match part.rsplit_once('=').map(|(node, state)| (node.trim(), state.trim())) {
            None if part == "initial" => target = topology.initial().into_iter().map(|state| [state].into()).collect(),
            None if part == "up" => target = topology.goals().map_err(usage)?,
            None => return Err(usage(format!("expected `initial`, `up` or `node=State`, found `{part}`"))),
            Some((name, state)) => {
                let mut names = topology.nodes.iter().map(|node| node.name.as_str());
                let unknown = usage(format!("there is no node `{name}`")).suggest(name, names.clone());
                let node = names.position(|known| known == name).ok_or(unknown)?;
                let known: Vec<&str> =
                    topology.nodes[node].protocol.states.iter().map(|state| state.name.as_str()).collect();
                let unknown =
                    || usage(format!("`{name}` has no state `{state}`")).help(format!("it has {}", known.join(", ")));
                target[node] = [known.iter().position(|known| *known == state).ok_or_else(unknown)?].into();
            }
        }
    }
    Ok(target)
}

/// Parses a start state, in which open nodes are in their initial states. A state with a fault is refused, unless the
/// topology has fault handlers.
fn start(topology: &Topology, text: &str) -> Result<Vec<usize>, Diagnostic> {
    let named = parse_states(topology, text)?.into_iter().zip(topology.initial());
    let start: Vec<usize> = named.map(|(states, initial)| states.first().copied().unwrap_or(initial)).collect();
    match Situation::new(topology, &start).fault().filter(|_| !topology.has_handlers()) {
        None => Ok(start),
        Some((node, binding)) => {
            let node = &topology.nodes[node];
            let provider = &topology.nodes[binding.provider].name;
            let needs = &node.protocol.requirements[binding.requirement];
            Err(usage(format!(
                "no plan can start from `{text}`: `{}` needs `{needs}`, which `{provider}` does not offer there",
                node.name
            )))
        }
    }
}

/// Finds the plan that `--check` names, among the topology's plans or else as a TosKer plan file.
fn given_plan(
    arguments: &Arguments,
    topology: &Topology,
    name: &str,
    output: &mut Output,
) -> Result<Plan, Vec<Diagnostic>> {
    let from = |text: &str| start(topology, text).map_err(|error| vec![error]);
    if let Some(plan) = topology.plans.iter().find(|plan| plan.name == name) {
        let Some(text) = &arguments.from else { return Ok(plan.clone()) };
        let start = plan.doubt.clone().map_or(Ok(from(text)?), Err);
        let moved = Plan { start, remark: Some(format!("from `{text}`")), ..plan.clone() };
        return Ok(completion::complete(topology, moved, plan.aim));
    }
    let path = Path::new(name);
    if !path.exists() {
        let error = usage(format!("there is no plan, workflow or file `{name}`"));
        return Err(vec![error.suggest(name, topology.plans.iter().map(|plan| plan.name.as_str()))]);
    }
    let steps = load::load_plan(path, topology, &mut output.sources)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // TosKer calls its plans `app.up.plan` and `app.down.plan`.
    let text =
        arguments.from.as_deref().unwrap_or(if name.split('.').any(|part| part == "down") { "up" } else { "initial" });
    let heading = match text {
        "initial" => Heading::Up,
        "up" => Heading::Down,
        _ => Heading::Elsewhere,
    };
    let remark = (text != "initial").then(|| format!("from `{text}`"));
    Ok(completion::complete(
        topology,
        Plan { remark, ..Plan::new(name.into(), steps[0].span, Ok(from(text)?), steps) },
        heading,
    ))
}

/// Checks or finds the plan, and returns the report to print with its status.
fn answer(
    arguments: &Arguments,
    specs: &[Spec],
    options: &Options,
    output: &mut Output,
) -> Result<(String, Status), Vec<Diagnostic>> {
    let as_list = |error| vec![error];
    let topology = select_topology(specs, arguments.topology.as_deref()).map_err(as_list)?;
    if let Some(name) = &arguments.check {
        let plans = vec![given_plan(arguments, topology, name, output)?];
        let topology = Arc::new(Topology { plans, expected_failures: BTreeSet::new(), ..(**topology).clone() });
        let deployment = Deployment { has_built_in_claims: false, ..Deployment::new(topology) };
        let checked = rayon::scope(|_| check::deployment(&deployment, options)).map_err(as_list)?;
        arguments.page.write(output, |output| html::Verdicts::of(&checked, &output.sources));
        let sources = &output.sources;
        let text = match arguments.format {
            Format::Text => text::heading(&checked, sources, "") + &text::verdicts(&checked, sources, Detail::All),
            Format::Json => {
                format!("{:#}\n", json::document(json::results(&checked, sources, &arguments.set), Vec::new()))
            }
        };
        return Ok((text, checked.results[0].outcome().into()));
    }
    let (from, to) = if arguments.remove { ("up", "initial") } else { ("initial", "up") };
    let start = start(topology, arguments.from.as_deref().unwrap_or(from)).map_err(as_list)?;
    let mut target = parse_states(topology, arguments.to.as_deref().unwrap_or(to)).map_err(as_list)?;
    // A node that the target leaves open may end in any state.
    for (states, node) in target.iter_mut().zip(&topology.nodes).filter(|(states, _)| states.is_empty()) {
        states.extend(0..node.protocol.states.len());
    }
    let planned = rayon::scope(|_| planning::find(topology, &start, &target, options)).map_err(as_list)?;
    arguments.page.write(output, |output| html::plan(topology, &planned, &output.sources));
    let text = match arguments.format {
        Format::Text => topologies::plan_text(topology, &planned, &output.sources),
        Format::Json => format!("{:#}\n", topologies::plan_json(topology, &planned, &output.sources)),
    };
    Ok((text, planned.result.outcome().into()))
}

pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let options = Options {
        engine: arguments.engine.into(),
        budget: arguments.limits.start(&output.progress),
        ..Options::default()
    };
    let settings = arguments.reading.settings(arguments.set.iter().cloned(), &options.budget);
    let is_topology = |subject: &Outline| subject.kind == SubjectKind::Topology;
    let Some(specs) = arguments.reading.load(&arguments.paths, &settings, is_topology, output) else {
        return Ok(Status::Undecided);
    };
    match answer(arguments, &specs, &options, output) {
        Ok((text, status)) => output.print(&text).map(|()| status),
        Err(errors) => {
            output.several_errors(errors);
            Ok(Status::Undecided)
        }
    }
}
