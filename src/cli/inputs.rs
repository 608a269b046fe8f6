//! The options that say which files are read and how, and the reading and lowering that the commands share.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use downbeat::budget::Budget;
use downbeat::load::{self, Batch, DockerRuntime, Exclusions, Settings, Spec, Unit};
use downbeat::model::Outline;
use downbeat::report::text;
use downbeat::run::{self, Picked};
use downbeat::source::{Diagnostic, Sources};

use super::output::Output;
use super::project::{Location, Project};

/// The options that control how input files are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct Reading {
    #[command(flatten)]
    pub excluded: Excluded,
    /// A Compose file; each is merged into those before it
    #[arg(short = 'f', long = "file", value_name = "FILE")]
    pub merged: Vec<PathBuf>,
    /// Turn this Compose profile on, and try no other; may be repeated [default: none, and each in turn]
    #[arg(long, value_name = "NAME")]
    profile: Vec<String>,
    /// Take Compose files for projects or for Swarm stacks [default: their keys decide]
    #[arg(long = "as", value_enum, value_name = "RUNTIME")]
    runtime: Option<Runtime>,
    /// Check manifests and stacks on N like nodes [default: those among the files, or as many as they need]
    #[arg(long, value_name = "N")]
    nodes: Option<NonZeroUsize>,
    /// Deal the like nodes of manifests over Z zones
    #[arg(long, value_name = "Z")]
    zones: Option<NonZeroUsize>,
    /// What each of those nodes can allocate, such as cpu=4,memory=16Gi [default: enough]
    #[arg(long, value_name = "RESOURCE=QUANTITY", value_delimiter = ',', value_parser = resource)]
    node_size: Vec<(String, String)>,
    /// Look in FOLDER for the TOSCA imports that start with PREFIX
    #[arg(long, value_name = "PREFIX=FOLDER", value_parser = url_folder)]
    map_url: Vec<(String, PathBuf)>,
    /// Reset a node whose host is in its initial state
    #[arg(long)]
    pub hard_recovery: bool,
    #[command(flatten)]
    location: Location,
    #[arg(skip)]
    pub project: Project,
}

#[derive(Clone, Copy, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    /// By the rules of `docker compose up`
    Compose,
    /// By the rules of `docker stack deploy`
    Swarm,
}

impl From<Runtime> for DockerRuntime {
    fn from(runtime: Runtime) -> Self {
        match runtime {
            Runtime::Compose => DockerRuntime::Compose,
            Runtime::Swarm => DockerRuntime::Swarm,
        }
    }
}

/// The `--exclude` option.
#[derive(clap::Args)]
pub struct Excluded {
    /// Skip the files and folders that match this pattern, in the syntax of .gitignore; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    exclude: Vec<String>,
}

/// Validates a pattern of `--exclude`.
fn glob(text: &str) -> Result<String, String> {
    Exclusions::new(&[text.to_owned()]).map(|_| text.to_owned()).map_err(|error| error.message)
}

impl Excluded {
    pub fn is_empty(&self) -> bool {
        self.exclude.is_empty()
    }

    pub fn exclusions(&self, output: &mut Output) -> Exclusions {
        Exclusions::new(&self.exclude).map_err(|error| output.error(error)).unwrap_or_default()
    }
}

/// Parses one part of `--node-size`.
fn resource(text: &str) -> Result<(String, String), String> {
    let (resource, quantity) = text.split_once('=').ok_or("expected RESOURCE=QUANTITY, such as cpu=4,memory=16Gi")?;
    Ok((resource.to_owned(), quantity.to_owned()))
}

/// Parses the `PREFIX=FOLDER` of `--map-url`.
pub fn url_folder(text: &str) -> Result<(String, PathBuf), String> {
    let (prefix, folder) =
        text.rsplit_once('=').ok_or("expected PREFIX=FOLDER, such as https://example.org/types=vendor")?;
    if !Path::new(folder).is_dir() {
        return Err(format!("`{folder}` is not a folder"));
    }
    Ok((prefix.to_owned(), folder.into()))
}

impl Reading {
    pub fn read_project(&mut self, sources: &mut Sources) -> Result<(), Diagnostic> {
        self.project = self.location.read(sources)?;
        Ok(())
    }

    /// What the options and the project leave out.
    pub fn exclusions(&self, output: &mut Output) -> Exclusions {
        let exclusions = self.project.exclusions(self.excluded.exclusions(output));
        exclusions.map_err(|error| output.error(error)).unwrap_or_default()
    }

    /// Builds the loader's settings from these options, the constants and the process's environment.
    pub fn settings(&self, constants: impl IntoIterator<Item = (String, String)>, budget: &Budget) -> Settings {
        let mut settings = Settings::new(constants);
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        settings.environment = variables.collect();
        settings.profiles = self.profile.clone();
        settings.runtime = self.runtime.map(Into::into);
        let cluster = self.project.cluster();
        settings.nodes = self.nodes.or(cluster.nodes).map(NonZeroUsize::get);
        settings.are_nodes_a_default = self.nodes.is_none();
        settings.zones = self.zones.or(cluster.zones).map(NonZeroUsize::get);
        let sizes = cluster.node_size.iter().map(|(resource, quantity)| (resource.clone(), quantity.0.clone()));
        settings.node_size = if self.node_size.is_empty() { sizes.collect() } else { self.node_size.clone() };
        settings.url_folders = self.map_url.clone();
        settings.hard_recovery = self.hard_recovery;
        settings.budget = budget.clone();
        settings
    }

    /// Lists the inputs, searching any folders. It consumes standard input if that is named, so call it only once.
    pub fn batch(&self, paths: &[PathBuf], output: &mut Output) -> Batch {
        let batch = self.project.batch(paths, &self.merged, &self.exclusions(output), false);
        batch.map_err(|error| output.error(error)).unwrap_or_default()
    }

    /// Reads the paths, and lowers the subjects that are wanted. Gives `None` once it has reported an error.
    pub fn load(
        &self,
        paths: &[PathBuf],
        settings: &Settings,
        is_wanted: impl Fn(&Outline) -> bool,
        output: &mut Output,
    ) -> Option<Vec<Spec>> {
        let units = read_all(&self.batch(paths, output), settings, output)?;
        lower(units, settings, is_wanted, output)
    }
}

/// Opens a file that is read as a stream, or standard input for `-`.
pub fn open_stream(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path.as_os_str() == "-" { Box::new(io::stdin().lock()) } else { Box::new(load::open_input(path)?) })
}

/// Reads a batch for a command that needs all of it. Gives `None` once it has reported an error.
pub fn read_units(batch: &Batch, settings: &Settings, output: &mut Output) -> Option<Vec<Unit>> {
    let read = batch.read(settings, &mut output.sources);
    let is_whole = read.is_whole();
    output.warn(&text::skipped(&read.skipped));
    let stops: Vec<Diagnostic> = read.stopped.into_iter().map(|(_, stop)| stop).collect();
    read.errors.into_iter().chain([stops]).for_each(|errors| output.several_errors(errors));
    is_whole.then(|| read.units.into_iter().map(|(_, unit)| unit).collect())
}

/// Reads a batch like [`read_units`], but also rejects a constant that is set and that no file declares.
pub fn read_all(batch: &Batch, settings: &Settings, output: &mut Output) -> Option<Vec<Unit>> {
    let units = read_units(batch, settings, output)?;
    output.several_errors(settings.unused());
    output.errors.is_empty().then_some(units)
}

/// Lowers the subjects that are wanted. Gives `None` once it has reported an error.
pub fn lower(
    units: Vec<Unit>,
    settings: &Settings,
    is_wanted: impl Fn(&Outline) -> bool,
    output: &mut Output,
) -> Option<Vec<Spec>> {
    run::lower(units, settings, is_wanted, &output.sources).map_err(|errors| output.several_errors(errors)).ok()
}

/// Picks and lowers one system or topology, as [`run::pick`] does. Gives `None` once it has reported an error.
pub fn pick<'o>(
    units: Vec<Unit>,
    only: Option<&'o str>,
    settings: &Settings,
    output: &mut Output,
) -> Option<Picked<'o>> {
    run::pick(units, only, settings, &output.sources).map_err(|errors| output.several_errors(errors)).ok()
}
