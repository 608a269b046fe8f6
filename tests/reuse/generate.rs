//! Random repositories, and their text in XML and in YAML.

use std::fmt::Write;

use fastrand::Rng;

/// Two names of each facet: capabilities, requirements, properties, operations.
pub const NAMES: usize = 8;
pub const REQUIREMENTS: [usize; 2] = [2, 3];
/// Each derives from the one before it.
const DATA_TYPES: [&str; 3] = ["integer", "long", "int"];

/// By name, the variant of its type. A higher one derives from a lower, but for operations, whose parameters differ.
pub type Features = [Option<usize>; NAMES];

/// Of one facet: each name with its variant and its lower bound.
type Declared = Vec<(usize, usize, usize)>;

pub struct NodeType {
    pub parent: Option<usize>,
    pub own: Features,
}

pub struct Template {
    pub nodes: Vec<usize>,
    /// Source, requirement and target.
    pub edges: Vec<(usize, usize, usize)>,
}

pub struct Repository {
    pub wanted: Features,
    pub least: [usize; NAMES],
    pub types: Vec<NodeType>,
    pub templates: Vec<Template>,
}

pub fn repository(rng: &mut Rng) -> Repository {
    let features = |rng: &mut Rng, usual: [usize; 2]| -> Features {
        std::array::from_fn(|_| (rng.u8(..5) < 2).then(|| if rng.u8(..4) == 0 { usual[0] } else { usual[1] }))
    };
    let (mut wanted, mut least) = (features(rng, [0, 1]), [1; NAMES]);
    (1..4).for_each(|name| least[name] = [0, 1, 1, 1, 1, 2][rng.usize(..6)]);
    wanted[0] = Some(1);
    let node_type =
        |at: usize| NodeType { parent: (at > 0 && rng.bool()).then(|| rng.usize(..at)), own: features(rng, [2, 1]) };
    let mut repository = Repository { wanted, least, types: (0..4).map(node_type).collect(), templates: Vec::new() };
    for _ in 0..rng.usize(1..5) {
        let (nodes, mut edges): (Vec<usize>, _) = ((0..rng.usize(1..8)).map(|_| rng.usize(..4)).collect(), Vec::new());
        for (from, name) in (0..nodes.len()).flat_map(|from| REQUIREMENTS.map(|name| (from, name))) {
            edges.extend(
                (repository.features(nodes[from])[name].is_some() && rng.bool())
                    .then(|| (from, name, rng.usize(..nodes.len()))),
            );
        }
        repository.templates.push(Template { nodes, edges });
    }
    repository
}

impl Repository {
    pub fn features(&self, of_type: usize) -> Features {
        let NodeType { parent, own } = self.types[of_type];
        std::array::from_fn(|name| own[name].or_else(|| self.features(parent?)[name]))
    }

    fn definitions(&self) -> impl Iterator<Item = (String, Option<usize>, [Declared; 4])> {
        let facets = |own: Features, least: [usize; NAMES]| {
            std::array::from_fn(|facet| {
                [2 * facet, 2 * facet + 1].into_iter().filter_map(|at| Some((at, own[at]?, least[at]))).collect()
            })
        };
        let types = self
            .types
            .iter()
            .enumerate()
            .map(move |(at, known)| (format!("T{at}"), known.parent, facets(known.own, [0; NAMES])));
        types.chain([("Wanted".into(), None, facets(self.wanted, self.least))])
    }

    pub fn xml(&self) -> Vec<(String, String)> {
        let file = |body: String| {
            format!(
                r#"<Definitions xmlns="http://docs.oasis-open.org/tosca/ns/2011/12" xmlns:t="urn:t" xmlns:w="urn:w" id="d" targetNamespace="urn:t">{body}</Definitions>"#
            )
        };
        let (derived, mut types) = (|name: String| format!(r#"<DerivedFrom typeRef="t:{name}"/>"#), String::new());
        for (element, letter) in [("CapabilityType", 'C'), ("RequirementType", 'R')] {
            for variant in 0..3usize {
                let parent =
                    variant.checked_sub(1).map_or(String::new(), |parent| derived(format!("{letter}{parent}")));
                _ = write!(types, r#"<{element} name="{letter}{variant}">{parent}</{element}>"#);
            }
        }
        for (name, parent, facets) in self.definitions() {
            let each = |facet: usize, item: &dyn Fn(usize, usize, usize) -> String| -> String {
                facets[facet].iter().map(|&(at, variant, least)| item(at, variant, least)).collect()
            };
            let parts = [
                parent.map_or(String::new(), |parent| derived(format!("T{parent}"))),
                each(0, &|at, of, least| {
                    format!(
                        r#"<CapabilityDefinitions><CapabilityDefinition name="f{at}" capabilityType="t:C{of}" lowerBound="{least}"/></CapabilityDefinitions>"#
                    )
                }),
                each(1, &|at, of, least| {
                    format!(
                        r#"<RequirementDefinitions><RequirementDefinition name="f{at}" requirementType="t:R{of}" lowerBound="{least}"/></RequirementDefinitions>"#
                    )
                }),
                each(2, &|at, of, _| {
                    format!(
                        "<w:PropertiesDefinition><w:properties><w:key>f{at}</w:key><w:type>xsd:{}</w:type></w:properties></w:PropertiesDefinition>",
                        DATA_TYPES[of]
                    )
                }),
                each(3, &|at, of, _| {
                    format!(
                        r#"<Interfaces><Interface name="I"><Operation name="f{at}"><InputParameters><InputParameter name="p{of}" type="string"/></InputParameters></Operation></Interface></Interfaces>"#
                    )
                }),
            ];
            _ = write!(types, r#"<NodeType name="{name}">{}</NodeType>"#, parts.concat());
        }
        let template = |(at, Template { nodes, edges }): (usize, &Template)| {
            let mut body = String::new();
            for (node, of_type) in nodes.iter().enumerate() {
                let own = edges
                    .iter()
                    .filter(|edge| edge.0 == node)
                    .map(|(_, name, _)| format!(r#"<Requirement id="r{node}_{name}" name="f{name}" type="t:R0"/>"#));
                _ = write!(
                    body,
                    r#"<NodeTemplate id="n{node}" type="t:T{of_type}"><Requirements>{}</Requirements></NodeTemplate>"#,
                    own.collect::<String>()
                );
            }
            for (from, name, to) in edges {
                _ = write!(
                    body,
                    r#"<RelationshipTemplate id="e{from}_{name}" type="t:On"><SourceElement ref="r{from}_{name}"/><TargetElement ref="n{to}"/></RelationshipTemplate>"#
                );
            }
            (
                format!("{at}.tosca"),
                file(format!(
                    r#"<ServiceTemplate id="s"><TopologyTemplate>{body}</TopologyTemplate></ServiceTemplate>"#
                )),
            )
        };
        [("types.tosca".into(), file(types))]
            .into_iter()
            .chain(self.templates.iter().enumerate().map(template))
            .collect()
    }

    pub fn yaml(&self) -> Vec<(String, String)> {
        let head = "tosca_definitions_version: tosca_2_0\n";
        let mut types =
            format!("{head}capability_types: {{C0: {{}}, C1: {{derived_from: C0}}, C2: {{derived_from: C1}}}}\n");
        types += "data_types: {D0: {}, D1: {derived_from: D0}, D2: {derived_from: D1}}\nnode_types:\n";
        for (name, parent, facets) in self.definitions() {
            let each = |facet: usize, item: &dyn Fn(usize, usize) -> String| -> String {
                facets[facet]
                    .iter()
                    .map(|&(at, variant, least)| format!("f{at}: {{{}}}, ", item(variant, least)))
                    .collect()
            };
            let (parent, capabilities, requirements, properties, operations) = (
                parent.map_or(String::new(), |parent| format!("derived_from: T{parent}, ")),
                each(0, &|of, least| format!("type: C{of}, occurrences: [{least}, 9]")),
                each(1, &|of, least| format!("capability: C{of}, count_range: [{least}, 9]")),
                each(2, &|of, _| format!("type: D{of}")),
                each(3, &|of, _| format!("inputs: {{p{of}: {{type: string}}}}")),
            );
            _ = write!(types, "  {name}: {{{parent}capabilities: {{{capabilities}}}, requirements: [{requirements}], ");
            _ = writeln!(types, "properties: {{{properties}}}, interfaces: {{I: {{operations: {{{operations}}}}}}}}}");
        }
        let template = |(at, Template { nodes, edges }): (usize, &Template)| {
            let mut text = format!("{head}imports: [url: types.yaml]\nservice_template:\n  node_templates:\n");
            for (node, of_type) in nodes.iter().enumerate() {
                let own = edges.iter().filter(|edge| edge.0 == node).map(|(_, name, to)| format!("f{name}: n{to}, "));
                _ = writeln!(text, "    n{node}: {{type: T{of_type}, requirements: [{}]}}", own.collect::<String>());
            }
            (format!("{at}.yaml"), text)
        };
        [("types.yaml".into(), types)].into_iter().chain(self.templates.iter().enumerate().map(template)).collect()
    }
}
