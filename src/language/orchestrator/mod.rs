//! Expands `orchestrator` blocks. Each becomes an [`Orchestrator`], and is replaced in the syntax tree by a system that
//! models the closed loop of its policy and its environment.

mod build;
mod closed_loop;

use hashbrown::HashMap;

use super::print;
use super::syntax::ast::{File, Import, Item, ItemKind};
use super::syntax::orchestrator::{Block, Line};
use crate::model::Model;
use crate::policy::Orchestrator;
use crate::source::{Diagnostic, Sources, Span};
use crate::spec::Declared;

const LIBRARY: &str = "std:orchestrator";

/// The value of each constant expression in the blocks, keyed by its span.
pub type Values = HashMap<Span, i64>;

/// Returns the import of the closed loop's module, if the file has an orchestrator.
pub fn implied_import(file: &File) -> Option<Import> {
    let block = file.items.iter().find(|item| matches!(item.kind, ItemKind::Orchestrator(_)))?;
    Some(Import { path: LIBRARY.into(), alias: None, span: block.span })
}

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
    sources: &Sources,
    errors: &mut Vec<Diagnostic>,
) -> Vec<Declared> {
    let taken: Vec<String> = imported.iter().chain([&*main]).flat_map(|file| &file.items).flat_map(names).collect();
    let mut declared = Vec::new();
    for item in &mut main.items {
        let ItemKind::Orchestrator(block) = &mut item.kind else { continue };
        let Some(orchestrator) = build::orchestrator(block, values, &taken, errors) else { continue };
        let (system, as_system) = system(block, &orchestrator, values, &taken, sources);
        declared.push(Declared { orchestrator, extent: block.extent, as_system });
        item.kind = system;
    }
    declared
}

/// Builds the closed-loop system, and appends the user's own claims and definitions. Returns it as an item and as
/// source.
fn system(
    block: &mut Block,
    orchestrator: &Orchestrator,
    values: &Values,
    taken: &[String],
    sources: &Sources,
) -> (ItemKind, String) {
    let mut known_faults = Vec::new();
    let mut user_items = Vec::new();
    let mut user_text = String::new();
    let mut taken = taken.to_vec();
    for line in std::mem::take(&mut block.lines) {
        match line {
            Line::Expect(claim, when) if values[&when.span] != 0 => known_faults.push(claim.text),
            Line::Item(item, extent) => {
                user_text += &format!("  {}\n", sources.slice(extent));
                taken.extend(names(&item));
                user_items.push(*item);
            }
            _ => {}
        }
    }
    let built = super::build::file(closed_loop::items(orchestrator, &known_faults, &taken)).items;
    let built_text: String =
        built.iter().map(|item| format!("  {}\n", print::item(item).replace('\n', "\n  "))).collect();
    let text =
        format!("import \"{LIBRARY}\"\n\nsystem {} {{\n{built_text}{user_text}}}", print::name(&block.name.text));
    (ItemKind::System { name: block.name.clone(), items: built.into_iter().chain(user_items).collect() }, text)
}

/// Adjusts the model of a closed loop for its report. It drops the vacuity checks on generated parts other than the
/// user's rules, and states what the claims about paths assume.
pub fn annotate(model: &mut Model, extent: Span) {
    let name_span = model.span;
    model.claims.retain(|claim| match &claim.role {
        crate::model::Role::VacuityCheck { about: None, .. } => {
            claim.span.file == extent.file && claim.span != name_span
        }
        crate::model::Role::VacuityCheck { about: Some(name), .. } => !crate::policy::BUILT_IN.contains(&name.as_str()),
        _ => true,
    });
    // The module's own list of events would say less to a user who has never seen it.
    for claim in &mut model.claims {
        match claim.name.as_str() {
            "completes" => claim.proviso = Some("once the load stops changing".into()),
            "no_flapping" => {
                claim.proviso = Some("once the load stops changing, if nodes and replicas share it".into())
            }
            _ => {}
        }
    }
}
