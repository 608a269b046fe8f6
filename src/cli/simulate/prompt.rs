//! The interactive simulator, which reads one command from each line of standard input.

use std::fmt::Write;
use std::io::{self, IsTerminal};

use downbeat::budget::Budget;
use downbeat::check::{ShownStep, ShownTrace, Verdict, shown_state, shown_trace};
use downbeat::load::{self, Settings};
use downbeat::model::{Model, Trace};
use downbeat::report::{diagnostics, itf, trace};
use downbeat::simulate::{self, Move, Session};
use downbeat::source::{Code, Diagnostic, Sources};

use crate::cli::lists::split_at_outer_commas;
use crate::cli::output::Output;
use crate::cli::{Status, saving, watchdog};

const MAX_LISTED: usize = 40;
const HELP: &str = "list [TEXT]    the moves from here, or those whose line has TEXT
take N|TEXT    a move by its number, or by what only its line has; a number alone does too
undo           takes the last move back
eval EXPR      an expression's value here
state          all values
trace          the run so far
save FILE      writes it in ITF
load FILE      goes on from the end of a saved trace
quit
";

type Reply = Result<String, Vec<Diagnostic>>;

fn refuse(message: impl Into<String>) -> Vec<Diagnostic> {
    vec![Diagnostic::new(Code::Usage, message)]
}

/// Shows a step on one line, with its changes.
fn line(step: &ShownStep) -> String {
    format!("{}  {}", trace::label(step), trace::changes(step).join(", ")).trim_end().to_owned()
}

/// Whether the step has each comma-separated part of `text` as whole words, so that `load = 1` does not match
/// `load = 10`. A part can be spelt as in the step's line, or as in a saved trace: with no names for arguments, and
/// with the whole new value of each cell.
fn matches_filter(step: &ShownStep, text: &str) -> bool {
    let plain_label =
        trace::label(&ShownStep { label: step.label.clone(), choices: step.choices.clone(), ..ShownStep::default() });
    let plain_changes: Vec<String> = step.changes.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let line = format!("{}\n{plain_label}  {}", line(step), plain_changes.join(", "));
    let is_inside = |next: Option<char>| next.is_some_and(|next| next.is_alphanumeric() || next == '_');
    let has_part = |part: &str| {
        let is_whole = |(start, _)| {
            !is_inside(line[..start].chars().last()) && !is_inside(line[start + part.len()..].chars().next())
        };
        part.is_empty() || line.match_indices(part).any(is_whole)
    };
    split_at_outer_commas(text).all(has_part)
}

/// The state of an interactive simulation.
struct Prompt<'a> {
    session: Session<'a>,
    settings: &'a dyn Fn(&Budget) -> Settings,
    /// The limits of the command that is being executed.
    budget: Budget,
    /// The moves that were listed last, which the user can pick by number.
    listed: Vec<Move>,
}

impl Prompt<'_> {
    /// Lists and numbers the enabled moves that match `text`.
    fn list(&mut self, text: &str) -> String {
        let moves = self.session.moves(MAX_LISTED, &|step| matches_filter(step, text));
        let mut reply = String::new();
        (1..)
            .zip(&moves.found)
            .for_each(|(number, candidate)| _ = writeln!(reply, "{number:4}  {}", line(&candidate.shown)));
        moves.faults.iter().for_each(|fault| _ = writeln!(reply, "      {fault}"));
        reply += match (moves.has_more, moves.found.is_empty()) {
            (true, _) => "      and more; `list TEXT` narrows them down\n",
            (_, true) => "      no move\n",
            _ => "",
        };
        self.listed = moves.found;
        reply
    }

    /// Lists the claims that the run has decided, and the moves from its last state.
    fn describe_position(&mut self) -> String {
        let seen = self.session.decided_claims().into_iter();
        let seen: String =
            seen.map(|(claim, holds)| format!("  ! {} {}\n", claim.name, Verdict::from(holds))).collect();
        seen + &self.list("")
    }

    /// Takes the move with this number, or the only one that matches this text.
    fn take(&mut self, text: &str) -> Reply {
        let chosen = match text.parse::<usize>() {
            Ok(number) if (1..=self.listed.len()).contains(&number) => self.listed.swap_remove(number - 1),
            Ok(_) => return Err(refuse(format!("there is no move {text}"))),
            Err(_) => {
                let mut moves = self.session.moves(2, &|step| matches_filter(step, text));
                match (moves.found.pop(), moves.found.is_empty()) {
                    (Some(only), true) => only,
                    (None, _) => return Err(refuse(format!("no move has `{text}`"))),
                    _ => return Err(refuse(format!("several moves have `{text}`; `list {text}` shows them"))),
                }
            }
        };
        let taken = line(&chosen.shown);
        self.session.take(chosen);
        Ok(format!("took {taken}\n{}", self.describe_position()))
    }

    fn trace(&self) -> Result<&Trace, Vec<Diagnostic>> {
        self.session.trace.as_ref().ok_or_else(|| refuse("pick an initial state first"))
    }

    fn shown(&self) -> Result<ShownTrace, Vec<Diagnostic>> {
        shown_trace(self.session.model, self.trace()?, &self.budget).map_err(|stop| refuse(stop.to_string()))
    }

    fn state(&self) -> String {
        let Some(run) = &self.session.trace else { return String::new() };
        let values = shown_state(self.session.model, run.last());
        trace::whole_state(&values).iter().map(|item| format!("  {item}\n")).collect()
    }

    /// Replays a saved trace, and continues from where the replay ends.
    fn load(&mut self, path: &str) -> Reply {
        let recordings = load::load_traces(path.as_ref()).map_err(|error| vec![error])?;
        let [recording] = &recordings[..] else {
            return Err(refuse("this file has several traces; `check --itf` writes each to a file of its own"));
        };
        let rerun = simulate::rerun(self.session.model, recording);
        let (outcome, _) = super::outcome(&rerun);
        if let Some(mut trace) = rerun.trace {
            trace.loop_start = None;
            self.session.trace = Some(trace);
        }
        Ok(format!("the trace {outcome}{}", self.list("")))
    }

    fn execute(&mut self, command: &str, sources: &mut Sources) -> Reply {
        let (verb, rest) =
            command.split_once(char::is_whitespace).map_or((command, ""), |(verb, rest)| (verb, rest.trim()));
        let model = self.session.model;
        match (verb, rest) {
            ("", _) => Ok(String::new()),
            ("help", _) => Ok(HELP.into()),
            ("list", _) => Ok(self.list(rest)),
            ("take" | "eval" | "save" | "load", "") => Err(refuse(format!("`{verb}` needs more; see `help`"))),
            ("take", _) => self.take(rest),
            (number, "") if number.parse::<usize>().is_ok() => self.take(number),
            ("undo", "") if self.session.undo() => Ok(self.describe_position()),
            ("undo", "") => Err(refuse("there is nothing to take back")),
            ("eval", _) => {
                self.session.evaluate(rest, (self.settings)(&self.budget), sources).map(|value| format!("{value}\n"))
            }
            ("state", "") => self.trace().map(|_| self.state()),
            ("trace", "") => Ok(trace::lines(&self.shown()?, sources).join("\n") + "\n"),
            ("save", _) => {
                let text = itf::text(
                    &self.shown()?,
                    sources.path(model.span.file),
                    &model.name,
                    None,
                    &(self.settings)(&self.budget).constants(),
                );
                let may_replace = rest.ends_with(".itf.json");
                let advise = |error: Diagnostic| match may_replace {
                    true => vec![error],
                    false => vec![error.help("only a file whose name ends in `.itf.json` is replaced")],
                };
                saving::save_as(rest.as_ref(), text, may_replace).map(|()| format!("wrote {rest}\n")).map_err(advise)
            }
            ("load", _) => self.load(rest),
            _ => Err(refuse(format!("`{command}` is no command; see `help`"))),
        }
    }
}

/// Executes commands until `quit` or the end of the input. If the input is no terminal, the first error ends the run.
///
/// The time limit applies to each command, and not to the wait between two.
pub fn run(
    model: &Model,
    settings: &dyn Fn(&Budget) -> Settings,
    budget: Budget,
    output: &mut Output,
) -> io::Result<Status> {
    let mut prompt = Prompt { session: Session::new(model), settings, budget, listed: Vec::new() };
    let is_interactive = io::stdin().is_terminal();
    let greeting = if is_interactive { "; `help` lists the commands" } else { "" };
    output.print(&format!("{}{greeting}\n{}{}", model.name, prompt.state(), prompt.describe_position()))?;
    loop {
        let mut command = String::new();
        watchdog::watch(&prompt.budget, false);
        output.print(if is_interactive { "> " } else { "" })?;
        if io::stdin().read_line(&mut command)? == 0 || command.trim() == "quit" {
            return Ok(Status::Success);
        }
        output.print(&if is_interactive { String::new() } else { format!("> {}\n", command.trim()) })?;
        prompt.budget = prompt.budget.restarted();
        watchdog::watch(&prompt.budget, true);
        match prompt.execute(command.trim(), &mut output.sources) {
            Ok(reply) => output.print(&reply)?,
            Err(errors) if is_interactive => {
                errors.iter().for_each(|error| output.warn(&(diagnostics::render(error, &output.sources) + "\n")))
            }
            Err(errors) => {
                output.several_errors(errors);
                return Ok(Status::Undecided);
            }
        }
    }
}
