//! Adds the claims that the user gives beside a spec to its syntax tree.

use super::syntax::ast::{Item, ItemKind, Name};
use super::syntax::orchestrator::Line;
use super::syntax::{File, parse_claim};
use crate::source::{Diagnostic, Sources};
use crate::spec::{AddedFormula, Settings};

/// Adds each of [`Settings::formulas`] to every system, topology and orchestrator of the file, or to those that the user
/// has named if there are any.
pub fn add_formulas(file: &mut File, sources: &mut Sources, settings: &Settings, errors: &mut Vec<Diagnostic>) {
    let is_named =
        |subject: &Name| settings.named_claims.iter().any(|named| named.split('.').next() == Some(&subject.text));
    let takes_all = !file.items.iter().filter_map(subject_name).any(is_named);
    for item in file.items.iter_mut().filter(|_| !settings.formulas.is_empty()) {
        let Some(subject) = subject_name(item).cloned() else { continue };
        for AddedFormula { name, file } in settings.added_formulas(sources) {
            // The bare name of a claim asks for it in every subject.
            if !(takes_all || is_named(&subject) || settings.named_claims.contains(&name)) {
                continue;
            }
            // A report places the claim at its subject, which is in a real file.
            let Some(claim) = parse_claim(file, sources.text(file), Name { text: name, span: subject.span }, errors)
            else {
                continue;
            };
            match &mut item.kind {
                ItemKind::System { items, .. } | ItemKind::Topology { items, .. } => items.push(claim),
                ItemKind::Orchestrator(block) => {
                    let extent = claim.extent;
                    block.lines.push(Line::Item(Box::new(claim), extent));
                }
                _ => {}
            }
        }
    }
}

fn subject_name(item: &Item) -> Option<&Name> {
    match &item.kind {
        ItemKind::System { name, .. } | ItemKind::Topology { name, .. } => Some(name),
        ItemKind::Orchestrator(block) => Some(&block.name),
        _ => None,
    }
}
