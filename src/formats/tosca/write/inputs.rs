//! The inputs of a YAML excerpt: the wanted properties, and what its nodes took from outside.

use indexmap::{IndexMap, IndexSet};

use super::Excerpt;
use super::tree::{Tree, map, words};
use super::yaml_types::property_type;
use crate::catalog::features::{Facet, Feature};

/// Their first argument may name a node.
const FUNCTIONS: [&str; 4] = ["get_property", "get_attribute", "get_operation_output", "get_artifact"];

/// The name in `{get_input: name}` or `{get_input: [name, …]}`.
fn input_in(value: &mut Tree) -> Option<&mut Tree> {
    let Tree::Map(entries) = value else { return None };
    let [(function, argument)] = &mut entries[..] else { return None };
    match (function.as_text()?.trim_start_matches('$'), argument) {
        ("get_input", Tree::List(items)) => items.first_mut(),
        ("get_input", name) => Some(name),
        _ => None,
    }
}

fn is_literal(value: &Tree) -> bool {
    let mut texts = Vec::new();
    value.mentions(&mut texts);
    !texts.iter().any(|text| {
        text.starts_with(['$']) || text.starts_with("get_") || ["concat", "token", "join"].contains(&&**text)
    })
}

/// TOSCA demands a default here, and a made-up one could be deployed. So a string gets one that it then refuses.
fn leave_blank(input: &mut Tree) {
    if input.get("type").and_then(Tree::as_text) == Some("string") {
        let mut constraints =
            if let Some(Tree::List(own)) = input.get("constraints") { own.clone() } else { Vec::new() };
        constraints.push(map([("min_length", Tree::Bare("1".into()))]));
        *input.at("constraints") = Tree::List(constraints);
        *input.at("default") = "".into();
    }
}

/// `topology` has the source's inputs, and gets its own. Gives those that nothing can give a value.
pub fn connect(topology: &mut Tree, excerpt: &Excerpt, features: &[Feature], get_input: &str) -> Vec<String> {
    let (written, nodes) = (std::mem::replace(topology.at("inputs"), Tree::EMPTY), &excerpt.template.nodes);
    let wanted = |name: &str| features.iter().find(|own| own.facet == Facet::Property && own.name == name);
    let value_of = |topology: &Tree, node: usize, own: &str| {
        topology.get("node_templates")?.get(&nodes[node].name)?.get("properties")?.get(own).cloned()
    };
    // An input that fed an exposed property takes its name, and so goes on feeding all that it did.
    let (mut renamed, mut inputs, mut fed) = (IndexMap::<String, String>::new(), Tree::EMPTY, Vec::new());
    for (name, node, own) in excerpt.exposed(Facet::Property) {
        let (Some(feature), value) = (wanted(name), value_of(topology, node, own)) else { continue };
        let mapping = topology.at("substitution_mappings").at("properties").at(name);
        let source = value.as_ref().and_then(|value| value.get(get_input)?.as_text());
        if !feature.is_required && source.is_none() {
            *mapping = words([&*nodes[node].name, own]);
            continue;
        }
        *mapping = words([name]);
        *inputs.at(name) = source.and_then(|source| written.get(source)).cloned().unwrap_or(property_type(feature));
        source.into_iter().for_each(|source| _ = renamed.entry(source.into()).or_insert(name.into()));
        value.into_iter().filter(is_literal).for_each(|value| *inputs.at(name).at("default") = value);
        fed.push((name, node, own));
    }
    fed.iter().for_each(|&(_, node, own)| {
        *topology.at("node_templates").at(&nodes[node].name).at("properties").at(own) = Tree::EMPTY
    });
    let left: IndexSet<&str> =
        (0..nodes.len()).filter(|node| !excerpt.nodes.contains(node)).map(|node| &*nodes[node].name).collect();
    let mut inner = |old: String, definition: Option<&Tree>| {
        let name = renamed.entry(old.clone()).or_insert_with(|| {
            let mut names = [old.clone()].into_iter().chain((2..).map(|number| format!("{old}_{number}")));
            names.find(|name| wanted(name).is_none() && inputs.get(name).is_none()).unwrap_or_default()
        });
        if inputs.get(name).is_none() {
            *inputs.at(name) = definition.cloned().unwrap_or(map([("type", "string".into())]));
        }
        Tree::Text(name.clone())
    };
    topology.each_value(&mut |value| {
        let call = value.entries().next().filter(|(function, _)| FUNCTIONS.contains(&function.trim_start_matches('$')));
        if let Some((_, Tree::List(path))) = call
            && path.first().and_then(Tree::as_text).is_some_and(|node| left.contains(node))
        {
            let name = path.iter().filter_map(Tree::as_text).collect::<Vec<_>>().join("_");
            *value = map([(get_input, name.as_str().into())]);
        }
        if let Some(name) = input_in(value) {
            let old = name.as_text().unwrap_or_default().to_owned();
            *name = inner(old.clone(), written.get(&old));
        }
    });
    for (name, node, own) in fed {
        *topology.at("node_templates").at(&nodes[node].name).at("properties").at(own) = map([(get_input, name.into())]);
    }
    let unset =
        inputs.entries().filter(|(name, definition)| wanted(name).is_none() && definition.get("default").is_none());
    let unset: Vec<String> = unset.map(|(name, _)| name.to_owned()).collect();
    if get_input == "get_input" {
        unset.iter().for_each(|name| leave_blank(inputs.at(name)));
    }
    *topology.at("inputs") = inputs;
    unset
}
