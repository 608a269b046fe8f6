//! A protocol in names, as a file or a default gives it.

use indexmap::{IndexMap, IndexSet};

use crate::formats::yaml::{Read, malformed};
use crate::protocol::{Features, Protocol, State, Transition};
use crate::source::{Code, Diagnostic, Span};

#[derive(Default)]
pub struct Sketch {
    name: String,
    requirements: IndexSet<String>,
    capabilities: IndexSet<String>,
    operations: IndexSet<String>,
    states: IndexMap<String, State>,
    transitions: IndexSet<Transition>,
    targets: hashbrown::HashMap<(usize, usize), usize>,
}

fn features<'n>(known: &mut IndexSet<String>, names: impl IntoIterator<Item = &'n str>) -> Features {
    names.into_iter().map(|name| known.insert_full(name.to_owned()).0).collect()
}

impl Sketch {
    /// Others are declared as they are named.
    pub fn new<'n>(
        name: &str,
        requirements: impl IntoIterator<Item = &'n str>,
        capabilities: impl IntoIterator<Item = &'n str>,
    ) -> Self {
        let mut sketch = Sketch { name: name.to_owned(), ..Sketch::default() };
        features(&mut sketch.requirements, requirements);
        features(&mut sketch.capabilities, capabilities);
        sketch
    }

    pub fn state<'n>(
        &mut self,
        name: &str,
        needs: impl IntoIterator<Item = &'n str>,
        offers: impl IntoIterator<Item = &'n str>,
    ) {
        let (needs, offers) = (features(&mut self.requirements, needs), features(&mut self.capabilities, offers));
        self.states.insert(name.to_owned(), State { name: name.to_owned(), needs, offers });
    }

    pub fn position(&self, state: &str, span: Span) -> Read<usize> {
        self.states
            .get_index_of(state)
            .ok_or_else(|| malformed(span, format!("`{}` has no state `{state}`", self.name)))
    }

    /// It needs what its ends do too, which files often leave out.
    pub fn transition<'n>(
        &mut self,
        [from, operation, to]: [&str; 3],
        needs: impl IntoIterator<Item = &'n str>,
        span: Span,
    ) -> Read<()> {
        let (from, to, own) =
            (self.position(from, span)?, self.position(to, span)?, features(&mut self.requirements, needs));
        let (source, target, position) =
            (&self.states[from], &self.states[to], self.operations.insert_full(operation.to_owned()).0);
        if *self.targets.entry((from, position)).or_insert(to) != to {
            let message = format!("`{operation}` leads from `{}` to two different states", source.name);
            return Err(Diagnostic::at(Code::NonDeterministic, span, message));
        }
        let (needs, keeps) = (&(&source.needs | &target.needs) | &own, &source.offers & &target.offers);
        self.transitions.insert(Transition { from, operation: position, to, needs, keeps });
        Ok(())
    }

    pub fn finish(self, initial: usize) -> Protocol {
        Protocol {
            name: self.name,
            requirements: Vec::from_iter(self.requirements),
            capabilities: Vec::from_iter(self.capabilities),
            operations: Vec::from_iter(self.operations),
            states: self.states.into_values().collect(),
            transitions: Vec::from_iter(self.transitions),
            initial,
            ..Protocol::default()
        }
    }
}
