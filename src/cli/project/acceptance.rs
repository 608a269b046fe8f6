//! What one run accepts: the project's waivers, and the baseline that the run reads or writes.

use std::path::PathBuf;

use downbeat::report::counted;
use downbeat::run::waivers::Waivers;
use downbeat::source::{Code, Diagnostic, Sources, printable};

use super::{Project, baseline};
use crate::cli::output::Output;

/// What the command line says of the baseline.
#[derive(Default)]
pub struct BaselineUse {
    /// The file, if it is not the project's.
    pub file: Option<PathBuf>,
    pub is_written: bool,
}

pub struct Acceptance {
    pub waivers: Waivers,
    /// Where the findings of this run are to be written.
    new_baseline: Option<PathBuf>,
}

impl Acceptance {
    pub fn read(project: &Project, asked: BaselineUse, sources: &mut Sources) -> Result<Self, Diagnostic> {
        let mut waivers = project.waivers()?;
        let file = asked.file.or_else(|| project.baseline());
        match &file {
            Some(_) if asked.is_written => waivers.recorded = Some(Vec::new()),
            Some(path) => baseline::read(path, sources)?.into_iter().for_each(|waiver| waivers.add(waiver)),
            None if asked.is_written => {
                let help =
                    "name one with `baseline = \"downbeat-baseline.toml\"` in downbeat.toml, or with `--baseline`";
                return Err(Diagnostic::new(Code::Usage, "there is no baseline to write").help(help));
            }
            None => {}
        }
        // In these two files, the text of a finding or of a reason may quote a comment.
        waivers.skip_comments(sources);
        Ok(Acceptance { waivers, new_baseline: file.filter(|_| asked.is_written) })
    }

    /// Writes the baseline, if that is asked for. A run that was not thorough would drop entries that still hold.
    pub fn write_baseline(&mut self, runs: &[Vec<(String, String)>], is_thorough: bool, output: &mut Output) {
        let Some((path, findings)) = self.new_baseline.take().zip(self.waivers.recorded.take()) else { return };
        let written = format!("wrote {} to {}\n", counted(findings.len(), "finding"), path.display());
        match is_thorough.then(|| baseline::write(&path, findings, runs)) {
            Some(Ok(())) => output.warn(&written),
            Some(Err(error)) => output.error(error),
            None => output.usage_error("the baseline is not written, since not all files were checked"),
        }
    }

    /// Prints the waiver for the first finding that fails the run, if there is one.
    pub fn offer_waiver(self, output: &Output) {
        let Some(waiver) = self.waivers.first_unwaived.map(baseline::as_waiver) else { return };
        let lines = String::from_iter(waiver.lines().map(|line| format!("{}\n", printable(line))));
        output.warn(&format!("\nTo accept the first finding, add this to downbeat.toml, with a reason:\n\n{lines}"));
    }
}
