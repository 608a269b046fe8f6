//! `downbeat init`, `completions` and `man`, which write a starter spec or a project's settings, a shell's completions and the manual page.

use std::io;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap_mangen::Man;

use super::output::Output;
use super::{Arguments, Status, project, saving};

#[derive(clap::Args)]
pub struct Starter {
    /// The file to write: a spec, or downbeat.toml
    #[arg(default_value = "service.orch")]
    file: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn init(Starter { file, force }: &Starter, output: &mut Output) -> io::Result<Status> {
    let (text, next) = if file.ends_with(project::FILE_NAME) {
        let folder = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
        (project::starter(&folder), "`downbeat check` beside it".into())
    } else if file.extension().is_some_and(|ending| ending == "orch") {
        (include_str!("starter.orch").into(), format!("`downbeat check {}`", file.display()))
    } else {
        output.usage_error(format!("`{}` neither ends in `.orch` nor is `{}`", file.display(), project::FILE_NAME));
        return Ok(Status::BadInput);
    };
    match saving::save_as(file, text, *force) {
        Ok(()) => output.print(&format!("wrote {}; now run {next}\n", file.display()))?,
        Err(error) => output.error(error),
    }
    Ok(Status::Success)
}

pub fn completions(shell: clap_complete::Shell, output: &Output) -> io::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "downbeat", &mut script);
    output.print(&String::from_utf8_lossy(&script)).map(|()| Status::Success)
}

/// Prints one manual page in roff, with a section for each command.
pub fn man(output: &Output) -> io::Result<Status> {
    let mut program = Arguments::command().disable_help_subcommand(true);
    let mut page = Vec::new();
    program.build();
    let whole = Man::new(program.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned();
    let verbatim = |text: String| format!(".nf\n{text}\n.fi\n");
    page += &format!(".SH \"EXIT STATUS\"\n{}", verbatim(super::EXIT_CODES.into()));
    for command in program.get_subcommands() {
        let man = Man::new(command.clone());
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        let [about, example] = [command.get_about(), command.get_after_help()]
            .map(|text| text.map(ToString::to_string).unwrap_or_default());
        page += &format!(
            ".SH \"downbeat {}\"\n{about}.\n.PP\n{}",
            command.get_name(),
            verbatim(example.replace('-', "\\-"))
        );
        page += &String::from_utf8_lossy(&sections).replace(".SH ", ".SS ");
    }
    output.print(&page).map(|()| Status::Success)
}
