//! What a rule finds wrong with one service, and the edit that should cure it.

use std::rc::Rc;

use super::merging::Definitions;
use super::profiles::Selection;
use super::setting::Change;
use crate::source::Span;

/// The claims on a project, in the order in which they are reported.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claim {
    ComesUp,
    NoRace,
    SurvivesReboot,
    WaitSucceeds,
    StaysConnected,
    CanConnect,
}

impl Claim {
    pub const ALL: [Claim; 6] = [
        Claim::ComesUp,
        Claim::NoRace,
        Claim::SurvivesReboot,
        Claim::WaitSucceeds,
        Claim::StaysConnected,
        Claim::CanConnect,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Claim::ComesUp => "comes_up",
            Claim::NoRace => "no_race",
            Claim::SurvivesReboot => "survives_reboot",
            Claim::WaitSucceeds => "wait_succeeds",
            Claim::StaysConnected => "stays_connected",
            Claim::CanConnect => "can_connect",
        }
    }

    /// Whether it can be an error. The others are listed only where they fail, or where the user names them.
    pub fn is_main(self) -> bool {
        matches!(self, Claim::ComesUp | Claim::NoRace | Claim::SurvivesReboot)
    }
}

/// How sure and how grave a fault is, from the worst.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Level {
    Error,
    /// The files do not rule the failure out, but it depends on timing, an image or a program.
    Warning,
    /// It does not bear on the verdict.
    Note,
}

impl Level {
    pub fn error_if(is_sure: bool) -> Level {
        if is_sure { Level::Error } else { Level::Warning }
    }
}

/// Where the path of an edit starts.
#[derive(Clone, Copy)]
enum Start {
    FaultyService,
    Service(usize),
    Top,
}

/// A change to the files.
#[derive(Clone)]
struct Edit {
    start: Start,
    path: Vec<String>,
    change: Change,
}

/// What to do about a fault, in words and as edits that can be tried.
#[derive(Clone)]
pub struct Advice {
    pub words: Rc<str>,
    edits: Rc<[Edit]>,
}

impl Advice {
    fn new(words: String, path: &[&str], change: Change) -> Self {
        let path = path.iter().map(|&key| key.to_owned()).collect();
        Advice { words: words.into(), edits: [Edit { start: Start::FaultyService, path, change }].into() }
    }

    /// Sets the value at a path of keys that are joined by dots.
    pub fn set(path: &str, value: &str) -> Self {
        Advice::set_at(&Vec::from_iter(path.split('.')), value)
    }

    pub fn set_at(path: &[&str], value: &str) -> Self {
        Advice::new(format!("set `{}: {value}`", path.join(".")), path, Change::Set(value.into()))
    }

    /// Sets an option of the dependency on `provider`.
    pub fn set_option(provider: &str, option: &str, value: &str) -> Self {
        Advice::set_at(&["depends_on", provider, option], value)
    }

    pub fn remove(path: &str) -> Self {
        Advice::remove_at(&Vec::from_iter(path.split('.')))
    }

    pub fn remove_at(path: &[&str]) -> Self {
        Advice::new(format!("remove `{}`", path.join(".")), path, Change::Remove)
    }

    /// Adds names to the list at `key`. Each comes with the form in which it is shown.
    pub fn add(key: &str, names: &[(&str, &str)]) -> Self {
        let shown = Vec::from_iter(names.iter().map(|(_, shown)| *shown)).join("`, `");
        Advice::new(
            format!("add `{shown}` to `{key}`"),
            &[key],
            Change::Add(names.iter().map(|&(name, _)| name.into()).collect()),
        )
    }

    /// Replaces the item of the list at `path` that stands at `span`.
    pub fn replace(path: &str, span: Span, item: &str) -> Self {
        Advice::new(
            format!("write `{item}` in its place"),
            &Vec::from_iter(path.split('.')),
            Change::ReplaceItem(span, item.into()),
        )
    }

    /// Declares a network, a volume or the like.
    pub fn declare(section: &str, name: &str) -> Self {
        let words = format!("declare it under the top-level `{section}`");
        Advice::set_at(&[section, name, "name"], name).at_top().worded(&words)
    }

    /// Makes it an edit of the keys beside `services`.
    pub fn at_top(self) -> Self {
        self.starting_at(Start::Top)
    }

    /// Makes it an edit of another service.
    pub fn on(self, service: usize) -> Self {
        self.starting_at(Start::Service(service))
    }

    fn starting_at(self, start: Start) -> Self {
        Advice { edits: self.edits.iter().map(|edit| Edit { start, ..edit.clone() }).collect(), ..self }
    }

    pub fn and(self, next: Advice) -> Self {
        Advice {
            words: format!("{} and {}", self.words, next.words).into(),
            edits: [self.edits, next.edits].concat().into(),
        }
    }

    /// Says it in other words, where the value that is tried only stands for one of the user's own.
    pub fn worded(self, words: &str) -> Self {
        Advice { words: words.into(), ..self }
    }

    pub fn apply(&self, definitions: &mut Definitions, service: usize) {
        for Edit { start, path, change } in self.edits.iter() {
            let edited = match *start {
                Start::FaultyService => &mut definitions.services[service],
                Start::Service(other) => &mut definitions.services[other],
                Start::Top => &mut definitions.top,
            };
            edited.edit(&Vec::from_iter(path.iter().map(String::as_str)), change);
        }
    }
}

/// One fault. It is told as a sentence about the service whose line has to change. The sentence has no verb that
/// depends on number, so that it also serves for several services that share the line.
pub struct Fault {
    pub claim: Claim,
    pub level: Level,
    /// The service, or `None` for a fault of the whole file.
    pub service: Option<usize>,
    pub span: Span,
    /// What follows the service's name.
    pub predicate: String,
    /// Another service that is named next, and the rest of the sentence.
    pub object: Option<(usize, String)>,
    pub advice: Option<Advice>,
    /// The selection under which it arises, if that is not simply the first one in which its services start.
    pub selection: Option<Selection>,
    /// Whether it is a wait that never ends, which a topology can show. Any other error of `comes_up` is a refusal.
    pub is_endless_wait: bool,
}

impl Fault {
    pub fn new(claim: Claim, level: Level, service: usize, span: Span, predicate: impl Into<String>) -> Self {
        let predicate = predicate.into();
        Fault {
            claim,
            level,
            service: Some(service),
            span,
            predicate,
            object: None,
            advice: None,
            selection: None,
            is_endless_wait: false,
        }
    }

    /// A reason why Docker refuses to start the service.
    pub fn refusal(service: usize, span: Span, reason: impl std::fmt::Display) -> Self {
        Fault::new(Claim::ComesUp, Level::Error, service, span, format!("will be refused: {reason}"))
    }

    /// A reason why Docker refuses the file, which lies in no service.
    pub fn refusal_of_file(span: Span, reason: impl std::fmt::Display) -> Self {
        Fault { service: None, ..Fault::refusal(0, span, reason) }
    }

    pub fn naming(self, other: usize, rest: impl Into<String>) -> Self {
        Fault { object: Some((other, rest.into())), ..self }
    }

    pub fn advising(self, advice: impl Into<Option<Advice>>) -> Self {
        Fault { advice: advice.into(), ..self }
    }

    pub fn under(self, selection: Selection) -> Self {
        Fault { selection: Some(selection), ..self }
    }

    pub fn other(&self) -> Option<usize> {
        self.object.as_ref().map(|&(other, _)| other)
    }
}
