//! Builds a management protocol from its syntax, and checks that it is well formed and deterministic.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};

use super::syntax::ast::{Member, Name};
use crate::protocol::{Features, Protocol, State, Transition};
use crate::source::{Code, Diagnostic, Span};

/// The names of one kind in a protocol, such as its states, in the order of their declaration.
struct Names<'a> {
    kind: &'static str,
    declared: IndexMap<&'a str, Span>,
}

impl<'a> Names<'a> {
    fn new(kind: &'static str) -> Self {
        Names { kind, declared: IndexMap::new() }
    }

    /// Adds a name and returns true, or reports it as a duplicate and returns false.
    fn declare(&mut self, name: &'a Name, errors: &mut Vec<Diagnostic>) -> bool {
        if let Some(&first) = self.declared.get(name.text.as_str()) {
            errors.push(duplicate(self.kind, name, first));
            return false;
        }
        self.declared.insert(&name.text, name.span);
        true
    }

    fn list(&self) -> Vec<String> {
        self.declared.keys().map(|&name| name.to_owned()).collect()
    }
}

/// Builds the error for a name that was already declared at `first`.
pub fn duplicate(kind: &str, name: &Name, first: Span) -> Diagnostic {
    Diagnostic::at(Code::Duplicate, name.span, format!("the {kind} `{}` is declared twice", name.text))
        .related(first, "first here")
}

/// Returns the initial state of a protocol or machine, given the states that are `marked` as initial. It reports an
/// error unless there is exactly one.
pub fn sole_initial<'a>(
    owner: &Name,
    marked: &[&'a Name],
    unread: &BTreeSet<String>,
    errors: &mut Vec<Diagnostic>,
) -> Option<&'a Name> {
    match marked {
        // The initial state may be in text that did not parse.
        [] if unread.contains("state") => {}
        [] => errors.push(
            Diagnostic::at(Code::InitialState, owner.span, format!("`{}` has no initial state", owner.text))
                .help("mark one with `initial state`"),
        ),
        [first, second, ..] => errors.push(
            Diagnostic::at(
                Code::InitialState,
                second.span,
                format!("`{}` has more than one initial state", owner.text),
            )
            .related(first.span, "the first"),
        ),
        [_] => {}
    }
    marked.first().copied()
}

/// Resolves the names inside one protocol, and reports those that are unknown.
struct Resolver<'a> {
    protocol: &'a str,
    unread: &'a BTreeSet<String>,
    errors: &'a mut Vec<Diagnostic>,
}

impl Resolver<'_> {
    fn find(&mut self, names: &Names, name: &Name) -> Option<usize> {
        let found = names.declared.get_index_of(name.text.as_str());
        if found.is_none() && !self.unread.contains(&name.text) {
            let message = format!("`{}` has no {} `{}`", self.protocol, names.kind, name.text);
            let error = Diagnostic::at(Code::UnknownName, name.span, message);
            self.errors.push(error.suggest(&name.text, names.declared.keys().copied()));
        }
        found
    }

    /// Resolves the fault handlers to pairs of states, and checks that each target needs strictly less than its source.
    fn handlers(&mut self, members: &[Member], names: &Names, states: &[State]) -> Vec<(usize, usize)> {
        let mut handlers = IndexSet::new();
        for member in members {
            let Member::Handler(arrow) = member else { continue };
            let (sources, Some(to)) = (self.find_all(names, &arrow.sources), self.find(names, &arrow.target)) else {
                continue;
            };
            for from in sources {
                let source = &states[from];
                let target = &states[to];
                if !source.can_fall_to(target) && self.unread.is_empty() {
                    let message = format!("a handler cannot lead from `{}` to `{}`", source.name, target.name);
                    let error = Diagnostic::at(Code::BadHandler, arrow.target.span, message);
                    self.errors
                        .push(error.help("its target has to need a part of what its source needs, and not all of it"));
                }
                handlers.insert((from, to));
            }
        }
        handlers.into_iter().collect()
    }

    fn find_all(&mut self, names: &Names, wanted: &[Name]) -> Features {
        wanted.iter().filter_map(|name| self.find(names, name)).collect()
    }
}

/// Builds a protocol, and adds what is wrong with it to `errors`. `unread` holds the words that did not parse.
pub fn build(name: &Name, members: &[Member], unread: &BTreeSet<String>, errors: &mut Vec<Diagnostic>) -> Protocol {
    let mut requirements = Names::new("requirement");
    let mut capabilities = Names::new("capability");
    let mut state_names = Names::new("state");
    let mut operations = IndexSet::<&str>::new();
    let mut state_lines = Vec::new();
    let mut marked = Vec::new();
    let mut goals = Vec::new();
    // Declare all names first, since members may come in any order.
    for member in members {
        match member {
            Member::Requires(names) => names.iter().for_each(|name| _ = requirements.declare(name, errors)),
            Member::Provides(names) => names.iter().for_each(|name| _ = capabilities.declare(name, errors)),
            Member::Operations(names) => operations.extend(names.iter().map(|name| name.text.as_str())),
            Member::Transition { operation, .. } => _ = operations.insert(&operation.text),
            Member::Handler(_) => {}
            Member::States { names, initial, is_goal, needs, offers } => {
                goals.extend(names.iter().filter(|_| *is_goal).cloned());
                let fresh = names.iter().filter(|name| state_names.declare(name, errors));
                state_lines.extend(fresh.map(|name| (name, needs, offers)));
                marked.extend(names.iter().filter(|_| *initial));
            }
        }
    }
    let initial = sole_initial(name, &marked, unread, errors);
    let mut resolver = Resolver { protocol: &name.text, unread, errors };
    let states: Vec<State> = state_lines
        .into_iter()
        .map(|(name, needs, offers)| State {
            name: name.text.clone(),
            needs: resolver.find_all(&requirements, needs),
            offers: resolver.find_all(&capabilities, offers),
        })
        .collect();

    // Each source state gives a transition. `targets` detects an operation with two outcomes in one state.
    let mut transitions = IndexSet::new();
    let mut targets: HashMap<(usize, usize), &Name> = HashMap::new();
    for member in members {
        let Member::Transition { operation: operation_name, arrow, needs, keeps } = member else { continue };
        let operation = operations.insert_full(&operation_name.text).0;
        let extra_needs = resolver.find_all(&requirements, needs);
        let kept = keeps.as_ref().map(|names| resolver.find_all(&capabilities, names));
        let sources = resolver.find_all(&state_names, &arrow.sources);
        let Some(to) = resolver.find(&state_names, &arrow.target) else { continue };
        for from in sources {
            let first = *targets.entry((from, operation)).or_insert(&arrow.target);
            if first.text != arrow.target.text {
                resolver.errors.push(non_deterministic(operation_name, &states[from], first, &arrow.target));
            }
            for name in keeps.iter().flatten() {
                let capability = capabilities.declared.get_index_of(name.text.as_str());
                let lacks = |end: &&State| capability.is_some_and(|capability| !end.offers.contains(&capability));
                let lacking = [&states[from], &states[to]].into_iter().find(lacks);
                resolver.errors.extend(lacking.map(|end| keeps_unoffered(operation_name, name, end)));
            }
            // A transition needs what either end needs, and by default keeps what both ends offer.
            let needs = &(&states[from].needs | &states[to].needs) | &extra_needs;
            let keeps = kept.clone().unwrap_or_else(|| &states[from].offers & &states[to].offers);
            transitions.insert(Transition { from, operation, to, needs, keeps });
        }
    }
    Protocol {
        goal_states: resolver.find_all(&state_names, &goals),
        handlers: resolver.handlers(members, &state_names, &states),
        name: name.text.clone(),
        requirements: requirements.list(),
        capabilities: capabilities.list(),
        operations: operations.into_iter().map(str::to_owned).collect(),
        initial: initial.and_then(|name| resolver.find(&state_names, name)).unwrap_or(0),
        states,
        transitions: transitions.into_iter().collect(),
    }
}

fn non_deterministic(operation: &Name, source: &State, first: &Name, second: &Name) -> Diagnostic {
    let message = format!("`{}` leads from `{}` to two different states", operation.text, source.name);
    Diagnostic::at(Code::NonDeterministic, second.span, message)
        .related(first.span, "the other target")
        .help("an operation has one outcome in each state; give the other outcome an operation of its own")
}

fn keeps_unoffered(operation: &Name, capability: &Name, end: &State) -> Diagnostic {
    let message =
        format!("`{}` cannot keep `{}`, which `{}` does not offer", operation.text, capability.text, end.name);
    Diagnostic::at(Code::KeepsUnoffered, capability.span, message)
        .help("a transition keeps at most what both its ends offer")
}
