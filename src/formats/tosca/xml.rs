//! TOSCA 1.0 in XML, in the layouts of Winery and OpenTOSCA.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use roxmltree::{Document, Node};

use super::{Reader, barrel};
use crate::catalog::{
    Assignment, CapabilityDefinition, Kind, NodeTemplate, RequirementDefinition, Target, Template, Type, TypeName,
};
use crate::formats::yaml::{Read, malformed};
use crate::source::{Code, Diagnostic, FileId, Span};

const NAMESPACE: &str = "http://docs.oasis-open.org/tosca/ns/2011/12";
const TYPES: [(&str, Kind); 4] = [
    ("NodeType", Kind::Node),
    ("CapabilityType", Kind::Capability),
    ("RelationshipType", Kind::Relationship),
    ("RequirementType", Kind::Requirement),
];
/// What Winery escapes in the name of a folder.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// The parser calls itself for each element that is open.
const STACK_PER_ELEMENT: usize = 1024;
const MOST_ELEMENTS: usize = 1_000_000;

pub fn children<'a, 'i>(owner: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    owner.children().filter(move |child| child.tag_name().name() == name)
}

pub fn descendants<'a, 'i>(owner: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    owner.descendants().filter(move |child| child.tag_name().name() == name)
}

#[derive(Clone, Copy)]
pub struct Xml(FileId);

impl Xml {
    /// Of the element's name.
    pub fn span(self, element: Node) -> Span {
        let (start, text) = (element.range().start + 1, element.document().input_text());
        let length = text[start..].find(|next: char| next.is_whitespace() || next == '>' || next == '/').unwrap_or(0);
        Span { file: self.0, start, end: start + length }
    }

    pub fn attribute<'a>(self, element: Node<'a, '_>, name: &str) -> Read<&'a str> {
        element.attribute(name).ok_or_else(|| malformed(self.span(element), format!("this element needs a `{name}`")))
    }

    fn parse(self, text: &str) -> Read<Document<'_>> {
        let (elements, at) = (text.matches('<').count(), |start| Span { file: self.0, start, end: start });
        if elements > MOST_ELEMENTS {
            return Err(Diagnostic::at(Code::Limit, at(0), format!("an XML file has at most {MOST_ELEMENTS} tags")));
        }
        let document =
            crate::stack::reserve(elements * STACK_PER_ELEMENT, || Document::parse(text)).map_err(|error| {
                let line: usize = text.split_inclusive('\n').take(error.pos().row as usize - 1).map(str::len).sum();
                let column: usize = text[line..].chars().take(error.pos().col as usize - 1).map(char::len_utf8).sum();
                Diagnostic::at(Code::Syntax, at(line + column), format!("this is not XML that can be read: {error}"))
            })?;
        if !document.root_element().has_tag_name((NAMESPACE, "Definitions")) {
            return Err(malformed(
                self.span(document.root_element()),
                format!("expected `Definitions`, in the namespace {NAMESPACE}"),
            ));
        }
        Ok(document)
    }
}

pub fn looks_like_tosca(text: &str) -> bool {
    text.contains(NAMESPACE) && text.contains("Definitions")
}

fn type_name(element: Node, attribute: &str) -> Option<TypeName> {
    let written = element.attribute(attribute)?;
    let (prefix, local) = written.split_once(':').map_or((None, written), |(prefix, local)| (Some(prefix), local));
    Some(TypeName::plain(
        &element.lookup_namespace_uri(prefix).map_or(local.to_owned(), |namespace| format!("{{{namespace}}}{local}")),
    ))
}

fn definition(xml: Xml, kind: Kind, element: Node) -> Read<Type> {
    let namespace = element.ancestors().find_map(|owner| owner.attribute("targetNamespace")).unwrap_or_default();
    let referred = |name| children(element, name).filter_map(|child| type_name(child, "typeRef")).collect::<Vec<_>>();
    let requirement = |written| {
        let (name, of_type) = (xml.attribute(written, "name")?.to_owned(), type_name(written, "requirementType"));
        Ok(RequirementDefinition {
            name,
            of_type,
            is_optional: written.attribute("lowerBound") == Some("0"),
            ..Default::default()
        })
    };
    let capability = |written| {
        let (name, of_type) = (xml.attribute(written, "name")?.to_owned(), type_name(written, "capabilityType"));
        Ok(CapabilityDefinition { name, of_type, valid_sources: Vec::new() })
    };
    let mut defined = Type {
        name: format!("{{{namespace}}}{}", xml.attribute(element, "name")?),
        span: Some(xml.span(element)),
        parent: referred("DerivedFrom").pop(),
        requirements: descendants(element, "RequirementDefinition").map(requirement).collect::<Read<_>>()?,
        capabilities: descendants(element, "CapabilityDefinition").map(capability).collect::<Read<_>>()?,
        valid_targets: type_name(element, "requiredCapabilityType")
            .into_iter()
            .chain(referred("ValidTarget"))
            .collect(),
        ..Type::default()
    };
    if kind == Kind::Node {
        defined.protocol = barrel::protocol(xml, element, &defined)?.map(Arc::new);
    }
    Ok(defined)
}

fn template(xml: Xml, element: Node) -> Read<Template> {
    let name = element.attribute("name").map_or_else(|| xml.attribute(element, "id"), Ok)?.to_owned();
    let mut template = Template { name, span: xml.span(element), nodes: Vec::new() };
    let written: Vec<Node> =
        children(element, "TopologyTemplate").flat_map(|topology| children(topology, "NodeTemplate")).collect();
    let mut uses = HashMap::<&str, usize>::new();
    written
        .iter()
        .flat_map(|node| {
            [node.attribute("name"), node.attribute("id").filter(|&id| Some(id) != node.attribute("name"))]
        })
        .flatten()
        .for_each(|name| *uses.entry(name).or_default() += 1);
    // A relationship's ends are nodes in some files, and their requirements and capabilities in others.
    let mut ends: HashMap<&str, (usize, Option<&str>)> = HashMap::new();
    for (position, &node) in written.iter().enumerate() {
        let id = xml.attribute(node, "id")?;
        if ends.insert(id, (position, None)).is_some() {
            return Err(Diagnostic::at(Code::Duplicate, xml.span(node), format!("the id `{id}` stands twice")));
        }
        let features =
            children(node, "Requirements").chain(children(node, "Capabilities")).flat_map(|list| list.children());
        ends.extend(
            features.filter_map(|feature| Some((feature.attribute("id")?, (position, feature.attribute("name"))))),
        );
        let name = node.attribute("name").filter(|name| !name.is_empty() && uses[name] == 1).unwrap_or(id).to_owned();
        let of_type = xml.attribute(node, "type").map(|_| type_name(node, "type").unwrap_or_default())?;
        template.nodes.push(NodeTemplate {
            name,
            span: xml.span(node),
            of_type,
            assignments: Vec::new(),
            implemented: Vec::new(),
        });
    }
    for relationship in
        children(element, "TopologyTemplate").flat_map(|topology| children(topology, "RelationshipTemplate"))
    {
        let span = xml.span(relationship);
        let [source, target] = ["SourceElement", "TargetElement"].map(|name| {
            let end = children(relationship, name)
                .next()
                .ok_or_else(|| malformed(span, format!("this relationship has no `{name}`")))?;
            let id = xml.attribute(end, "ref")?;
            ends.get(id)
                .copied()
                .ok_or_else(|| Diagnostic::at(Code::UnknownName, xml.span(end), format!("nothing has the id `{id}`")))
        });
        let ((source, requirement), (target, capability)) = (source?, target?);
        let (requirement, capability) = (requirement.map(str::to_owned), capability.map(TypeName::plain));
        let relationship = type_name(relationship, "type");
        template.nodes[source].assignments.push(Assignment {
            requirement,
            span,
            target: Target::Node(target),
            capability,
            relationship,
        });
    }
    for (node, &written) in template.nodes.iter_mut().zip(&written) {
        for open in children(written, "Requirements").flat_map(|list| children(list, "Requirement")) {
            let requirement = open.attribute("name").map(str::to_owned);
            if node.assignments.iter().all(|known| known.requirement != requirement && known.requirement.is_some()) {
                node.assignments.push(Assignment {
                    requirement,
                    span: xml.span(open),
                    target: Target::Open(None),
                    capability: None,
                    relationship: None,
                });
            }
        }
    }
    Ok(template)
}

impl Reader<'_, '_> {
    /// Defines the file's types and its imports', and gives its own templates.
    pub(super) fn xml_definitions(&mut self, path: &Path, file: FileId, depth: usize) -> Read<Vec<Template>> {
        let (xml, text) = (Xml(file), self.files.sources.text(file).to_owned());
        let document = xml.parse(&text)?;
        let root = document.root_element();
        for (name, kind) in TYPES {
            for element in children(root, name) {
                let defined = definition(xml, kind, element)?;
                self.types.alias(kind, defined.shown().to_owned(), &defined.name);
                self.types.define(kind, defined);
            }
        }
        for import in children(root, "Import").filter(|import| import.attribute("importType") == Some(NAMESPACE)) {
            let Some(location) = import.attribute("location") else { continue };
            if let Some((path, file)) = self.import(path, location, "", xml.span(import), depth)? {
                self.xml_definitions(&path, file, depth + 1)?;
            }
        }
        let templates = children(root, "ServiceTemplate").filter(|_| depth == 0).map(|element| template(xml, element));
        templates.filter(|template| template.as_ref().map_or(true, |template| !template.nodes.is_empty())).collect()
    }

    fn undefined(&self, templates: &[Template]) -> Vec<(Kind, TypeName)> {
        let nodes = templates.iter().flat_map(|template| &template.nodes);
        let relationships =
            nodes.clone().flat_map(|node| &node.assignments).flat_map(|assignment| &assignment.relationship);
        let used =
            nodes.map(|node| (Kind::Node, &node.of_type)).chain(relationships.map(|name| (Kind::Relationship, name)));
        let referred = self.types.all().flat_map(|(kind, defined)| {
            let requirements =
                defined.requirements.iter().flat_map(|known| &known.of_type).map(|name| (Kind::Requirement, name));
            let capabilities =
                defined.capabilities.iter().flat_map(|known| &known.of_type).map(|name| (Kind::Capability, name));
            defined.parent.iter().map(move |parent| (kind, parent)).chain(requirements).chain(capabilities)
        });
        used.chain(referred)
            .filter(|(kind, name)| self.types.find(*kind, name).is_none())
            .map(|(kind, name)| (kind, name.clone()))
            .collect()
    }

    /// Looks for the types that no import gave: where a Winery repository would have them, and then among the other
    /// files that mention their names.
    pub(super) fn find_xml_types(&mut self, path: &Path, templates: &[Template], beside: &[PathBuf]) -> Read<()> {
        let (mut sought, mut texts) = (Vec::new(), None);
        while let Some((kind, name)) = self.undefined(templates).into_iter().find(|wanted| !sought.contains(wanted)) {
            let element = TYPES.iter().find(|(_, known)| *known == kind).map_or("", |(element, _)| element);
            let (namespace, local) = name.text.trim_start_matches('{').split_once('}').unwrap_or(("", &name.text));
            let [namespace, folder] = [namespace, local].map(|part| utf8_percent_encode(part, ESCAPED));
            let in_repository = format!("{}s/{namespace}/{folder}/{element}.tosca", element.to_lowercase());
            let mut candidates = Vec::from_iter(
                path.ancestors().nth(4).map(|top| top.join(in_repository)).filter(|path| self.files.exists(path)),
            );
            if candidates.is_empty() {
                let is_xml = |path: &&PathBuf| path.extension().is_some_and(|found| found == "tosca" || found == "xml");
                let texts: &Vec<(PathBuf, String)> = texts.get_or_insert_with(|| {
                    let read = |path: &PathBuf| {
                        Some((
                            path.clone(),
                            self.files.read(path, path, None).ok().filter(|text| looks_like_tosca(text))?,
                        ))
                    };
                    beside.iter().filter(is_xml).filter_map(read).collect()
                });
                let defines =
                    |text: &str| text.contains(&format!("{element} ")) && text.contains(&format!("\"{local}\""));
                candidates.extend(texts.iter().filter(|(_, text)| defines(text)).map(|(path, _)| path.clone()));
            }
            for candidate in candidates {
                let seen = (self.files.identity(&candidate), String::new());
                if self.types.find(kind, &name).is_none() && !self.seen.contains(&seen) {
                    self.seen.push(seen);
                    self.files.open(&candidate, None).and_then(|file| self.xml_definitions(&candidate, file, 1))?;
                }
            }
            sought.push((kind, name));
        }
        self.types.sort_valid_targets();
        Ok(())
    }
}
