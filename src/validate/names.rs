//! Resolves the names in a log, and in the options, to a model's steps and variables.

use hashbrown::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::Options;
use super::graph::{ANY_STEP, GroupId, Groups, Observation};
use crate::load::Spelling;
use crate::load::log_file::Entry;
use crate::model::{Model, StepId, Value, View};
use crate::source::{Code, Diagnostic};

/// A line of a log, in the terms of a model.
#[derive(Clone)]
pub struct Line<'m> {
    /// The steps that the line's name may mean, if it has one.
    pub steps: Option<GroupId>,
    /// The variables that it gives, each with the cells of its value.
    pub values: Vec<(&'m View, Vec<i64>)>,
}

impl Line<'_> {
    /// Returns what the line demands of a move. Lines that differ only in their order give the same.
    pub fn observation(&self) -> Observation {
        let cells = self.values.iter().flat_map(|(view, cells)| view.variables().zip(cells.iter().copied()));
        Observation::new(self.steps, cells.collect())
    }

    pub fn shown_values(&self) -> Vec<(String, Value)> {
        self.values.iter().map(|(view, cells)| (view.name.clone(), view.decode(cells))).collect()
    }
}

/// Drops the spaces after a comma and around `=`, which people and their programs may or may not write.
fn key(name: &str) -> String {
    name.replace(", ", ",").replace(" = ", "=")
}

/// Turns `Agent[0].report(1)` into `Agent[0].report`. Built-in labels such as `(idle)` and `web.(reset)` stay whole.
fn without_arguments(label: &str) -> &str {
    let mut depth = 0;
    let opening = label.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    match opening.map(|opening| label.split_at(opening)) {
        Some((name, arguments)) if arguments.starts_with('(') && !name.is_empty() && !name.ends_with('.') => name,
        _ => label,
    }
}

/// Turns `Agent[0].report` into `Agent.report`.
fn without_indices(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&character: &char| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        depth == 0 && character != ']'
    };
    name.chars().filter(is_outside).collect()
}

/// Maps each name by which steps can be meant to those steps: a label, with or without its indices and arguments.
fn steps_by_name(model: &Model) -> IndexMap<String, Vec<StepId>> {
    let mut by_label = IndexMap::<String, Vec<StepId>>::new();
    let mut by_short_name = IndexMap::<String, Vec<StepId>>::new();
    for (id, step) in model.steps.iter().enumerate() {
        let label = key(&step.label);
        let name = without_arguments(&label);
        let family = without_indices(name);
        let short_names = IndexSet::from([name.to_owned(), family.clone() + &label[name.len()..], family]);
        short_names.into_iter().for_each(|name| by_short_name.entry(name).or_default().push(id));
        for spelling in IndexSet::from([key(&step.named_label()), label]) {
            by_label.entry(spelling).or_default().push(id);
        }
    }
    // A whole label means only its own steps.
    by_short_name.extend(by_label);
    by_short_name
}

/// The names that a model gives to its steps and variables.
pub struct Names<'m> {
    model: &'m Model,
    views: HashMap<String, &'m View>,
    steps: IndexMap<String, GroupId>,
    /// The steps that each [`GroupId`] stands for.
    pub groups: Groups,
}

impl<'m> Names<'m> {
    /// Indexes the model's names, and finds the steps that the options allow to go unlogged.
    pub fn new(model: &'m Model, options: &Options) -> Result<Self, Diagnostic> {
        // A step that updates nothing matters only where a line names it.
        let moving = model.steps_where(|_, step| !step.command.updates.is_empty());
        let mut groups = Groups { steps: IndexSet::from([moving.ones().collect()]), unlogged: ANY_STEP };
        let steps = steps_by_name(model).into_iter().map(|(name, steps)| (name, groups.steps.insert_full(steps).0));
        let steps = steps.collect();
        let views = model.views.iter().map(|view| (key(&view.name), view)).collect();
        let mut names = Names { model, views, steps, groups };

        let mut unlogged = model.steps_where(|_, _| options.unlogged.is_empty());
        for (given, is_unlogged) in [(&options.unlogged, true), (&options.logged, false)] {
            for name in given {
                names.groups.steps[names.group(name)?].iter().for_each(|&step| unlogged.set(step, is_unlogged));
            }
        }
        (names.groups.unlogged, _) = names.groups.steps.insert_full(unlogged.intersection(&moving).collect());
        Ok(names)
    }

    fn group(&self, name: &str) -> Result<GroupId, Diagnostic> {
        self.steps.get(&key(name)).copied().ok_or_else(|| {
            let error = self.unknown("step", name);
            match self.steps.get(&without_indices(without_arguments(name))) {
                Some(&family) => {
                    let first = &self.model.steps[self.groups.steps[family][0]];
                    error.help(format!("no instance has these indices or arguments; the first is `{}`", first.label))
                }
                None => error.suggest(name, self.steps.keys().map(String::as_str)),
            }
        })
    }

    fn view(&self, name: &str) -> Result<&'m View, Diagnostic> {
        self.views.get(&key(name)).copied().ok_or_else(|| {
            let error = self.unknown("variable", name);
            let known = || self.model.views.iter().map(|view| view.name.as_str());
            let family = without_indices(name);
            let elements: Vec<&str> = known().filter(|known| without_indices(known) == family).collect();
            match elements[..] {
                [first, .., last] => error.help(format!("each element is a variable, from `{first}` to `{last}`")),
                [only] => error.help(format!("did you mean `{only}`?")),
                [] => error.suggest(name, known()),
            }
        })
    }

    fn unknown(&self, kind: &str, name: &str) -> Diagnostic {
        Diagnostic::new(Code::UnknownName, format!("`{}` has no {kind} `{name}`", self.model.name))
    }

    /// Resolves a line's step and variables, and reads their values.
    pub fn resolve(&self, entry: &Entry) -> Result<Line<'m>, Diagnostic> {
        let value = |(name, json): (&String, _)| {
            let view = self.view(name)?;
            match Spelling::Json.read(json, view, self.model) {
                Ok(cells) => Ok((view, cells)),
                Err(why) => Err(Diagnostic::new(Code::Type, format!("`{name}` cannot have this value: {why}"))),
            }
        };
        let steps = entry.step.as_deref().map(|name| self.group(name)).transpose()?;
        Ok(Line { steps, values: entry.state.iter().map(value).collect::<Result<_, _>>()? })
    }
}
