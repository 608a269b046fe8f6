//! Records what each name in the source refers to, for an editor's hover, definitions, references and renaming.

use super::Checker;
use super::scopes::Written;
use super::tree::{DeclId, DeclarationKind, Step};
use crate::language::syntax::ast::{ClaimKind, ItemKind, Member, Name};
use crate::source::Span;
use crate::spec::Mention;

/// About what the mentions of one state or transition of a protocol take.
const BYTES_PER_MEMBER: usize = 512;

/// Lists the names in one member of a protocol, each with its kind and with whether the member declares it.
fn names(member: &Member) -> Vec<(&Name, &'static str, bool)> {
    let lists: Vec<(&[Name], _, _)> = match member {
        Member::Requires(names) => vec![(names, "requirement", true)],
        Member::Provides(names) => vec![(names, "capability", true)],
        Member::Operations(names) => vec![(names, "operation", true)],
        Member::Handler(arrow) => {
            vec![(&arrow.sources, "state", false), (std::slice::from_ref(&arrow.target), "state", false)]
        }
        Member::States { names, needs, offers, .. } => {
            vec![(names, "state", true), (needs, "requirement", false), (offers, "capability", false)]
        }
        Member::Transition { operation, arrow, needs, keeps } => vec![
            (std::slice::from_ref(operation), "operation", true),
            (&arrow.sources, "state", false),
            (std::slice::from_ref(&arrow.target), "state", false),
            (needs, "requirement", false),
            (keeps.as_deref().unwrap_or_default(), "capability", false),
        ],
    };
    lists.into_iter().flat_map(|(names, kind, declares)| names.iter().map(move |name| (name, kind, declares))).collect()
}

impl Checker<'_> {
    /// Records that `name` is declared at `declared`, if the settings ask for mentions.
    pub(super) fn mention(&mut self, name: &Name, declared: Span, meaning: impl FnOnce(&Self) -> String) {
        if self.settings.wants_mentions {
            self.mentions.push(Mention { span: name.span, declared, meaning: meaning(self) });
        }
    }

    /// Records that `name` refers to the declaration `id`.
    pub(super) fn mention_declared(&mut self, name: &Name, id: DeclId) {
        // A declaration that is still being checked is in a cycle, which its use reports.
        let is_ready = self.settings.wants_mentions && !self.in_progress.contains(&id);
        let Some(declaration) = is_ready.then(|| self.declaration(id, Some(name.span))).flatten() else { return };
        self.mention(name, declaration.name.span, |this| match declaration.kind {
            DeclarationKind::Type(_) if this.is_record(id) => "a record".into(),
            DeclarationKind::Type(_) => "a type".into(),
            DeclarationKind::Channel { .. } => "a channel".into(),
            DeclarationKind::Procedure(_) => "a procedure".into(),
            DeclarationKind::Instance { .. } => "an instance of a module".into(),
            _ => this.describe(&declaration.ty),
        });
    }

    /// Records the names that an item declares outside the symbol table, each as its own declaration.
    pub(super) fn mention_item(&mut self, item: &ItemKind) {
        let (name, meaning) = match item {
            ItemKind::Step(step) => (&step.name, "a step"),
            ItemKind::Module(module) => (&module.name, "a module"),
            ItemKind::System { name, .. } => (name, "a system"),
            ItemKind::Topology { name, .. } => (name, "a topology"),
            ItemKind::Protocol { name, .. } => (name, "a protocol"),
            ItemKind::Claim(claim) if !matches!(claim.kind, ClaimKind::BuiltIn) => (&claim.name, "a claim"),
            _ => return,
        };
        self.mention(name, name.span, |_| meaning.into());
    }

    /// Records the names that the declaration `id` introduces: its own, and those of its values or states.
    pub(super) fn mention_declaration(&mut self, id: DeclId) {
        self.mention_declared(self.entries[id].name, id);
        let Some(owner) = self.declarations[id].clone().filter(|_| self.settings.wants_mentions) else { return };
        let meaning = self.describe(&owner.ty);
        let values = owner.value_spans.iter().map(|&span| Mention { span, declared: span, meaning: meaning.clone() });
        self.mentions.extend(values);
        // The fields that share a name in an enum are one field, which the first of them declares.
        let mut firsts = hashbrown::HashMap::new();
        for field in owner.fields.iter().flatten() {
            let declared = *firsts.entry(&field.name).or_insert(field.span);
            self.mentions.push(Mention { span: field.span, declared, meaning: self.describe(&field.domain.ty) });
        }
    }

    /// Records the names in the defaults that arguments have replaced, which nothing else checks.
    pub(super) fn mention_replaced_defaults(&mut self) {
        let errors_before = self.errors.len();
        for id in self.entries.ids().filter(|_| self.settings.wants_mentions && !self.is_stopped).collect::<Vec<_>>() {
            if let Written::Parameter(parameter, Some(_)) = self.entries[id].written
                && parameter.default.is_some()
            {
                self.parameter(id, parameter, None, &mut Vec::new());
            }
        }
        // An editor shows the same errors as the command line.
        self.errors.truncate(errors_before);
    }

    /// Records that `name` in a claim refers to `step`, which may be an operation of a node.
    pub(super) fn mention_step(&mut self, name: &Name, step: &Step) {
        match step.owner.and_then(|owner| self.entries[owner].item()) {
            Some(ItemKind::Node(node)) => self.mention_member(&node.protocol.text, "operation", name),
            _ => self.mention(name, step.name.span, |_| "a step".into()),
        }
    }

    /// Records that `name` is a value of the enum `id`, or a state of the machine or node `id`.
    pub(super) fn mention_value(&mut self, name: &Name, id: DeclId) {
        if !self.settings.wants_mentions {
            return;
        }
        if let Some(ItemKind::Node(node)) = self.entries[id].item() {
            return self.mention_member(&node.protocol.text, "state", name);
        }
        // An enum that is still being checked is in a cycle, which its use reports.
        let Some(owner) = (!self.in_progress.contains(&id)).then(|| self.declaration(id, None)).flatten() else {
            return;
        };
        if let Some(&position) = owner.positions.get(&name.text) {
            self.mention(name, owner.value_spans[position], |this| this.describe(&owner.ty));
        }
    }

    /// Records that `name` is a state, operation, requirement or capability of a protocol, as `kind` says.
    pub(super) fn mention_member(&mut self, protocol: &str, kind: &str, name: &Name) {
        let Some(&(_, members)) = self.protocol_texts.get(protocol).filter(|_| self.settings.wants_mentions) else {
            return;
        };
        let mut all = members.iter().flat_map(names);
        if let Some((declared, ..)) = all.find(|&(candidate, candidate_kind, declares)| {
            declares && candidate_kind == kind && candidate.text == name.text
        }) {
            self.mention(name, declared.span, |_| format!("{kind} of `{protocol}`"));
        }
    }

    /// Records every name that occurs inside a protocol.
    pub(super) fn mention_members(&mut self, protocol: &Name, members: &[Member]) {
        // An editor can do without these, if there is no room for them.
        let has_room = || self.settings.budget.reserve(members.len() * BYTES_PER_MEMBER).is_ok();
        if !self.settings.wants_mentions || !has_room() {
            return;
        }
        let all = Vec::from_iter(members.iter().flat_map(names));
        let mut declared = hashbrown::HashMap::new();
        // Insert in reverse, so that the first declaration of a name wins.
        declared.extend(
            all.iter()
                .rev()
                .filter(|(_, _, declares)| *declares)
                .map(|&(name, kind, _)| ((&name.text, kind), name.span)),
        );
        for &(name, kind, _) in &all {
            if let Some(&span) = declared.get(&(&name.text, kind)) {
                self.mention(name, span, |_| format!("{kind} of `{}`", protocol.text));
            }
        }
    }
}
