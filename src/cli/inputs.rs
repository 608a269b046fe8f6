//! The options that say how files are read.

use std::path::PathBuf;

use downbeat::load::{self, Given, Input, Settings, Spec};
use downbeat::source::{Code, Diagnostic};

use super::output::Output;

#[derive(clap::Args)]
#[command(next_help_heading = "TOSCA and Compose")]
pub struct Reading {
    /// A Compose file; each is merged into those before it
    #[arg(short = 'f', long = "file", value_name = "FILE")]
    pub merged: Vec<PathBuf>,
    /// Look in FOLDER for the TOSCA imports that start with PREFIX
    #[arg(long, value_name = "PREFIX=FOLDER", value_parser = url_folder)]
    map_url: Vec<(String, PathBuf)>,
    /// Reset a node whose host is in its initial state
    #[arg(long)]
    pub hard_recovery: bool,
}

/// Where a spec was read from.
pub struct Origin {
    /// The file itself, or a folder that has it.
    pub named: PathBuf,
    pub file: PathBuf,
}

pub fn url_folder(text: &str) -> Result<(String, PathBuf), String> {
    let (prefix, folder) =
        text.rsplit_once('=').ok_or("expected PREFIX=FOLDER, such as https://example.org/types=vendor")?;
    if !std::path::Path::new(folder).is_dir() {
        return Err(format!("`{folder}` is not a folder"));
    }
    Ok((prefix.to_owned(), folder.into()))
}

impl Reading {
    pub fn settings(&self, constants: impl IntoIterator<Item = (String, String)>) -> Settings {
        let mut settings = Settings::new(constants);
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        (settings.environment, settings.url_folders) = (variables.collect(), self.map_url.clone());
        settings.hard_recovery = self.hard_recovery;
        settings
    }

    /// The files that could be read, and whether that was all of them. The others' errors are reported.
    pub fn load(&self, paths: &[PathBuf], settings: &Settings, output: &mut Output) -> (Vec<Spec>, bool) {
        let (found, is_whole) = self.load_with_origins(paths, settings, output);
        (found.into_iter().map(|(_, spec)| spec).collect(), is_whole)
    }

    pub fn load_with_origins(
        &self,
        paths: &[PathBuf],
        settings: &Settings,
        output: &mut Output,
    ) -> (Vec<(Origin, Spec)>, bool) {
        let (mut groups, mut errors) = (Vec::new(), Vec::new());
        for path in paths {
            load::inputs(path).map(|inputs| groups.push((path, inputs))).unwrap_or_else(|error| errors.push(error));
        }
        groups.extend(self.merged.first().map(|first| (first, vec![Input::Merged(self.merged.clone())])));
        let given: indexmap::IndexSet<PathBuf> =
            groups.iter().flat_map(|(_, inputs)| inputs).flat_map(Input::paths).cloned().collect();
        let (given, mut seen, mut specs) =
            (Given::new(Vec::from_iter(given)), std::collections::HashSet::new(), Vec::new());
        let mut is_whole = true;
        for (path, inputs) in &groups {
            let mut has_any = false;
            for input in inputs {
                let loaded =
                    seen.insert(input.paths()).then(|| load::load_input(input, &given, settings, &mut output.sources));
                has_any |= !matches!(loaded, Some(Ok(None)));
                match loaded {
                    Some(Ok(spec)) => specs.extend(
                        spec.map(|spec| (Origin { named: path.to_path_buf(), file: input.paths()[0].clone() }, spec)),
                    ),
                    Some(Err(errors)) => {
                        output.several_errors(errors);
                        is_whole = false;
                    }
                    None => {}
                }
            }
            let nothing = || {
                Diagnostic::new(
                    Code::Usage,
                    format!("there is no spec, TOSCA, Compose, SMV or ISPL file in `{}`", path.display()),
                )
            };
            errors.extend((!has_any).then(nothing));
        }
        is_whole &= errors.is_empty();
        output.several_errors(errors);
        (specs, is_whole)
    }
}
