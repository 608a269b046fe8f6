//! An excerpt as XML with `BoundaryDefinitions`.

use indexmap::{IndexMap, IndexSet};
use roxmltree::Node;

use super::element::Element;
use super::{Excerpt, Workflows, Written, split_operation};
use crate::catalog::Kind;
use crate::catalog::features::Facet;
use crate::formats::tosca::xml::{NAMESPACE, Xml, children, descendants, is_schema};
use crate::formats::yaml::Read;
use crate::source::{Sources, Span};

const WORKFLOWS: &str = "http://docs.oasis-open.org/tosca/ns/simple/yaml/1.3";
/// The parts of a node template, in the order that the schema demands.
const PARTS: [&str; 5] = ["Properties", "PropertyConstraints", "Requirements", "Capabilities", "Policies"];

/// An id is an XML name, and unique in its file.
fn fresh_id(wanted: &str, ids: &mut IndexSet<String>) -> String {
    let name = format!("_{}", wanted.replace(|next: char| !next.is_ascii_alphanumeric(), "_"));
    (1..).map(|number| format!("{name}_{number}")).find(|id| ids.insert(id.clone())).unwrap_or_default()
}

/// The id of a node's requirement or capability, which is added if the template leaves it to its type.
fn feature_id(
    excerpt: &Excerpt,
    node: &mut Element,
    at: usize,
    facet: Facet,
    name: &str,
    ids: &mut IndexSet<String>,
) -> String {
    let (list, item) =
        if facet == Facet::Capability { ("Capabilities", "Capability") } else { ("Requirements", "Requirement") };
    let position = node.children.iter().position(|part| part.local_name() == list).unwrap_or_else(|| {
        let is_earlier = |part: &&Element| {
            part.local_name() == "documentation"
                || PARTS.iter().take_while(|&&own| own != list).any(|&own| own == part.local_name())
        };
        let position = node.children.iter().filter(is_earlier).count();
        node.children.insert(position, Element::new(list, []));
        position
    });
    let written = node.children[position].children.iter().find(|own| own.attribute("name") == Some(name));
    if let Some(id) = written.and_then(|own| own.attribute("id")) {
        return id.to_owned();
    }
    let features = excerpt.source.types.features(&excerpt.template.nodes[at].of_type);
    let of_type =
        features.iter().find(|own| own.facet == facet && own.name == name).and_then(|own| own.lineage.first());
    let (id, (namespace, local)) = (fresh_id(name, ids), split_name(of_type.map_or("", String::as_str)));
    let attributes = [("id", &*id), ("name", name), ("type", &format!("own:{local}")), ("xmlns:own", namespace)];
    node.children[position].children.push(Element::new(item, attributes));
    id
}

fn split_name(name: &str) -> (&str, &str) {
    name.trim_start_matches('{').split_once('}').unwrap_or((NAMESPACE, name))
}

fn non_empty(name: &str, items: Vec<Element>) -> Option<Element> {
    (!items.is_empty()).then(|| Element::new(name, []).with(items))
}

fn properties(excerpt: &Excerpt, nodes: &IndexMap<usize, Element>) -> Option<Element> {
    let (mut values, mut mappings) = (None::<Element>, Vec::new());
    for (name, node, own) in excerpt.exposed(Facet::Property) {
        let path = |name| format!("/*/*[local-name()='{name}']");
        let (outer, inner, id) = (path(name), path(own), nodes[&node].attribute("id").unwrap_or_default());
        let ends = [("serviceTemplatePropertyRef", &*outer), ("targetObjectRef", id), ("targetPropertyRef", &inner)];
        mappings.push(Element::new("PropertyMapping", ends));
        let held = nodes[&node]
            .children
            .iter()
            .filter(|part| part.local_name() == "Properties")
            .flat_map(|part| &part.children);
        for value in held.flat_map(|wrapper| &wrapper.children).filter(|value| value.local_name() == own) {
            let mut plain = Element::default().with(value.children.iter().filter(|part| part.name.is_empty()).cloned());
            plain.name = own.to_owned();
            let wrapper = values.get_or_insert_with(|| Element::new("", [("xmlns", "urn:downbeat:properties")]));
            wrapper.name = "Properties".into();
            wrapper.children.push(plain);
        }
    }
    Some(Element::new("Properties", []).with(values.into_iter().chain([non_empty("PropertyMappings", mappings)?])))
}

/// The interfaces, and the plans that their operations refer to.
fn operations(excerpt: &Excerpt, nodes: &IndexMap<usize, Element>, ids: &mut IndexSet<String>) -> [Option<Element>; 2] {
    let (mut interfaces, mut plans) = (IndexMap::<&str, Vec<Element>>::new(), Vec::new());
    for (name, node, own) in excerpt.exposed(Facet::Operation) {
        let how = match excerpt.workflows.filter(|(workflows, _)| workflows.0.contains_key(name)) {
            Some((_, file)) => {
                let (id, reference) = (fresh_id(name, ids), format!("{file}#{}", Workflows::name_of(name)));
                let plan = Element::new(
                    "Plan",
                    [("id", &id), ("name", name), ("planType", WORKFLOWS), ("planLanguage", WORKFLOWS)],
                );
                plans.push(plan.with([Element::new("PlanModelReference", [("reference", &reference)])]));
                Element::new("Plan", [("planRef", &id)])
            }
            None => {
                let (id, (interface, own)) = (nodes[&node].attribute("id").unwrap_or_default(), split_operation(own));
                Element::new("NodeOperation", [("nodeRef", id), ("interfaceName", interface), ("operationName", own)])
            }
        };
        let (interface, operation) = split_operation(name);
        interfaces.entry(interface).or_default().push(Element::new("Operation", [("name", operation)]).with([how]));
    }
    let interfaces = interfaces.into_iter().map(|(name, own)| Element::new("Interface", [("name", name)]).with(own));
    [non_empty("Interfaces", interfaces.collect()), non_empty("Plans", plans)]
}

fn service_template(excerpt: &Excerpt, xml: Xml, written: Node) -> Read<Element> {
    let mut ids: IndexSet<String> =
        written.descendants().filter_map(|own| Some(own.attribute("id")?.to_owned())).collect();
    let by_place: IndexMap<Span, Node> =
        written.descendants().filter(Node::is_element).map(|own| (xml.span(own), own)).collect();
    let (mut nodes, mut relationships) = (IndexMap::new(), Vec::new());
    for (at, node) in excerpt.nodes.iter().map(|&at| (at, &excerpt.template.nodes[at])) {
        nodes.insert(at, Element::copy(xml, by_place[&node.span])?);
        let kept = node.assignments.iter().filter(|own| !excerpt.is_exposed(at, own)).map(|own| by_place[&own.span]);
        for relationship in kept.filter(|own| own.tag_name().name() == "RelationshipTemplate") {
            relationships.push(Element::copy(xml, relationship)?);
        }
    }
    let mut boundary = Vec::from_iter(properties(excerpt, &nodes));
    for (list, item, facet) in
        [("Requirements", "Requirement", Facet::Requirement), ("Capabilities", "Capability", Facet::Capability)]
    {
        let exposed = |(name, at, own)| {
            Element::new(
                item,
                [("name", name), ("ref", &feature_id(excerpt, &mut nodes[&at], at, facet, own, &mut ids))],
            )
        };
        boundary.extend(non_empty(list, excerpt.exposed(facet).map(exposed).collect()));
    }
    for policies in children(written, "BoundaryDefinitions").flat_map(|own| children(own, "Policies")) {
        boundary.push(Element::copy(xml, policies)?);
    }
    let ([interfaces, plans], title) = (operations(excerpt, &nodes, &mut ids), excerpt.wanted_type.to_string());
    let mut template = Element::new(
        "ServiceTemplate",
        [("id", &fresh_id(&title, &mut ids)), ("name", &format!("{title}Implementation"))],
    );
    if let Some(known) = excerpt.wanted.types.find(Kind::Node, excerpt.wanted_type).filter(|_| excerpt.wanted.is_xml())
    {
        let (namespace, local) = split_name(&known.name);
        template.attributes.extend([
            ("substitutableNodeType".into(), format!("wanted:{local}")),
            ("xmlns:wanted".into(), namespace.into()),
        ]);
    }
    let topology = Element::new("TopologyTemplate", []).with(nodes.into_values().chain(relationships));
    Ok(template.with([Element::new("BoundaryDefinitions", []).with(boundary).with(interfaces), topology]).with(plans))
}

/// The names that its attributes may refer to.
fn mentions(element: &Element, found: &mut IndexSet<String>) {
    found.extend(element.attributes.iter().filter_map(|(_, value)| Some(value.rsplit(':').next()?.to_owned())));
    element.children.iter().for_each(|child| mentions(child, found));
}

pub fn write(excerpt: &Excerpt, sources: &Sources) -> Read<Written> {
    let files: IndexSet<_> = excerpt.source.xml.iter().chain(&excerpt.wanted.xml).map(|&file| Xml(file)).collect();
    let parsed = files.iter().map(|xml| xml.parse(sources.text(xml.0))).collect::<Read<Vec<_>>>()?;
    let roots = || files.iter().copied().zip(parsed.iter().map(|document| document.root_element()));
    let own = descendants(parsed[0].root_element(), "ServiceTemplate")
        .find(|&own| files[0].span(own) == excerpt.template.span);
    let template = service_template(excerpt, files[0], own.expect("the template was read from it"))?;
    let (mut mentioned, mut imports, mut schemas, mut waiting) =
        (IndexSet::new(), IndexMap::new(), Vec::new(), IndexMap::new());
    mentions(&template, &mut mentioned);
    for (xml, root) in roots() {
        let inline =
            children(root, "Types").flat_map(|list| list.children()).chain([root]).filter(|&own| is_schema(own));
        schemas.extend(inline.map(|schema| Element::copy(xml, schema)).collect::<Read<Vec<_>>>()?);
        for part in root.children().filter(|part| part.is_element() && !is_schema(root)) {
            let (kind, namespace) =
                (part.tag_name().name(), part.ancestors().find_map(|owner| owner.attribute("targetNamespace")));
            let is_lost = || {
                [excerpt.source, excerpt.wanted]
                    .iter()
                    .any(|own| own.lost_imports.iter().any(|lost| lost.span == xml.span(part)))
            };
            let is_remote = part.attribute("importType").is_some_and(|own| own != NAMESPACE)
                && part.attribute("location").is_some_and(|own| own.contains("://"));
            match part.attribute(if kind.ends_with("Template") { "id" } else { "name" }) {
                _ if kind == "Import" && (is_remote || is_lost()) => {
                    _ = imports.insert(part.attribute("location"), Element::copy(xml, part)?)
                }
                Some(name) if kind != "ServiceTemplate" => {
                    _ = waiting.entry((kind, namespace, name)).or_insert((xml, part))
                }
                _ => {}
            }
        }
    }
    // An implementation comes along with its type, and anything else where it is mentioned.
    let mut definitions = Vec::new();
    loop {
        let is_due = |(.., name): &(&str, Option<&str>, &str), (_, part): &mut (Xml, Node)| {
            let implemented = part.attribute("nodeType").or(part.attribute("relationshipType"));
            mentioned.contains(implemented.and_then(|own| own.rsplit(':').next()).unwrap_or(name))
        };
        let due: Vec<_> = waiting.extract_if(.., is_due).collect();
        if due.is_empty() {
            break;
        }
        for ((kind, namespace, _), (xml, part)) in due {
            let mut definition = Element::copy(xml, part)?;
            let namespace = namespace.filter(|_| !part.has_attribute("targetNamespace") && !kind.ends_with("Template"));
            definition.attributes.extend(namespace.map(|namespace| ("targetNamespace".into(), namespace.into())));
            mentions(&definition, &mut mentioned);
            definitions.push(definition);
        }
    }
    let namespace = parsed[0].root_element().attribute("targetNamespace").unwrap_or_default();
    let attributes = [
        ("id", "definitions"),
        ("name", &excerpt.description()),
        ("targetNamespace", namespace),
        ("xmlns:tosca", NAMESPACE),
    ];
    let root = Element::new("Definitions", attributes).with(imports.into_values().chain(non_empty("Types", schemas)));
    Ok(Written { text: root.with([template]).with(definitions).file(), notes: Vec::new() })
}
