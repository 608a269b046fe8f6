//! Expands `orchestrator` blocks. Each becomes an [`Orchestrator`], and is replaced in the syntax tree by a system that
//! models the closed loop of its policy and its environment.

mod build;
mod closed_loop;

use hashbrown::HashMap;

use super::syntax::ast::{File, Item, ItemKind};
use super::syntax::orchestrator::{Block, Line};
use crate::model::Model;
use crate::policy::Orchestrator;
use crate::source::{Diagnostic, Sources, Span};
use crate::spec::Declared;

/// The value of each constant expression in the blocks, keyed by its span.
pub type Values = HashMap<Span, i64>;

/// Returns the names that an item declares, which the generated system must not shadow.
fn names(item: &Item) -> Vec<String> {
    match &item.kind {
        ItemKind::Enum { name, variants } => {
            variants.iter().map(|variant| &variant.name).chain([name]).map(|name| name.text.clone()).collect()
        }
        ItemKind::Record { name, .. }
        | ItemKind::Const { name, .. }
        | ItemKind::Type { name, .. }
        | ItemKind::Def { name, .. } => {
            vec![name.text.clone()]
        }
        _ => Vec::new(),
    }
}

/// Replaces each valid orchestrator in `main` by its closed-loop system, and returns the orchestrators.
pub fn expand(
    main: &mut File,
    imported: &[File],
    values: &Values,
    sources: &mut Sources,
    errors: &mut Vec<Diagnostic>,
) -> Vec<Declared> {
    let taken: Vec<String> = imported.iter().chain([&*main]).flat_map(|file| &file.items).flat_map(names).collect();
    let mut declared = Vec::new();
    for item in &mut main.items {
        let ItemKind::Orchestrator(block) = &mut item.kind else { continue };
        let Some(orchestrator) = build::orchestrator(block, values, &taken, errors) else { continue };
        let (system, as_system) = system(block, &orchestrator, values, &taken, sources, errors);
        declared.push(Declared { orchestrator, extent: block.extent, as_system });
        item.kind = system;
    }
    declared
}

/// Generates and parses the closed-loop system, and appends the user's own claims and definitions. Returns it as an
/// item and as source.
fn system(
    block: &mut Block,
    orchestrator: &Orchestrator,
    values: &Values,
    taken: &[String],
    sources: &mut Sources,
    errors: &mut Vec<Diagnostic>,
) -> (ItemKind, String) {
    let mut expected = Vec::new();
    let mut user_items = Vec::new();
    let mut user_text = String::new();
    let mut taken = taken.to_vec();
    for line in std::mem::take(&mut block.lines) {
        match line {
            Line::Expect(claim, when) if values[&when.span] != 0 => expected.push(claim.text),
            Line::Item(item, extent) => {
                user_text += &format!("  {}\n", sources.slice(extent));
                taken.extend(names(&item));
                user_items.push(*item);
            }
            _ => {}
        }
    }
    let text = closed_loop::text(orchestrator, &expected, taken);
    let path = format!("{} (as a system)", sources.path(block.extent.file).display());
    let file = sources.add(path, format!("{text}}}\n"));
    let mut items = match super::parse(file, sources.text(file), errors).items.pop().map(|item| item.kind) {
        Some(ItemKind::System { items, .. }) => items,
        _ => Vec::new(),
    };
    // Make reports point into the user's block, and not into the generated text.
    for item in &mut items {
        match &mut item.kind {
            ItemKind::Claim(claim) => claim.name.span = orchestrator.span,
            ItemKind::Machine { items, .. } => {
                let steps = items
                    .iter_mut()
                    .filter_map(|item| if let ItemKind::Step(step) = &mut item.kind { Some(step) } else { None });
                let rules = steps.filter(|step| step.name.text.starts_with("rule_"));
                rules.zip(&orchestrator.rules).for_each(|(step, rule)| step.name.span = rule.span);
            }
            _ => {}
        }
    }
    items.extend(user_items);
    (ItemKind::System { name: block.name.clone(), items }, format!("{text}{user_text}}}"))
}

/// Adjusts the model of a closed loop for its report. It drops the vacuity checks on generated parts other than the
/// user's rules, and states what `no_flapping` assumes.
pub fn annotate(model: &mut Model, extent: Span) {
    let name_span = model.span;
    model.claims.retain(|claim| match &claim.role {
        crate::model::Role::VacuityCheck { about: None, .. } => {
            claim.span.file == extent.file && claim.span != name_span
        }
        crate::model::Role::VacuityCheck { about: Some(name), .. } => !crate::policy::BUILT_IN.contains(&name.as_str()),
        _ => true,
    });
    for claim in model.claims.iter_mut().filter(|claim| claim.name == "no_flapping") {
        claim.proviso =
            Some("once the load stops changing, if all metrics follow it, and if a migration cures a task".into());
    }
}
