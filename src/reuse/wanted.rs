//! The node type that is wanted.

use std::sync::Arc;

use crate::catalog::features::{Facet, Feature, Operator, is_same_type};
use crate::catalog::{Kind, Template, TypeName, Types};
use crate::load::Document;
use crate::protocol::Protocol;
use crate::source::{Code, Diagnostic};

pub struct Wanted {
    pub name: TypeName,
    /// Inherited ones included.
    pub features: Vec<Feature>,
    pub protocol: Option<Arc<Protocol>>,
    ancestry: Vec<String>,
}

impl Wanted {
    /// Without a name, the only node type that the file itself defines.
    pub fn new(document: &Document, name: Option<&str>) -> Result<Self, Diagnostic> {
        let (types, usage) = (&document.types, |message: String| Diagnostic::new(Code::Usage, message));
        let nodes = || types.all().filter(|(kind, _)| *kind == Kind::Node).map(|(_, defined)| defined);
        let own: Vec<_> =
            nodes().filter(|defined| defined.span.is_some_and(|span| span.file == document.file)).collect();
        let defined = match (name, &own[..]) {
            (Some(name), _) => types.find(Kind::Node, &TypeName::plain(name)).ok_or_else(|| {
                usage(format!("there is no node type `{name}`")).suggest(name, nodes().map(|defined| defined.shown()))
            })?,
            (None, [only]) => only,
            (None, []) => return Err(usage("the wanted file defines no node type".into())),
            (None, _) => {
                let names: Vec<&str> = own.iter().map(|defined| defined.shown()).collect();
                let error = usage("the wanted file defines several node types".into());
                return Err(error.help(format!("pick one as FILE:TYPE: {}", names.join(", "))));
            }
        };
        let (name, error) = (TypeName::plain(&defined.name), |code, message| Diagnostic {
            span: defined.span,
            ..Diagnostic::new(code, message)
        });
        let (lineage, mut features) = (types.lineage(Kind::Node, &name), types.features(&name));
        // XML's base type has no features, and few repositories have its file.
        let unknown_schema =
            lineage.types.iter().flat_map(|known| &known.schema).find(|own| types.find(Kind::Data, own).is_none());
        if let Some(missing) =
            lineage.missing.as_ref().filter(|missing| missing.to_string() != "RootNodeType").or(unknown_schema)
        {
            return Err(error(
                Code::UnknownName,
                format!("no file given defines `{missing}`, so the features of `{name}` are not known"),
            ));
        }
        let protocol = lineage.types.iter().find_map(|known| known.protocol.clone());
        for feature in features.iter_mut().filter(|feature| feature.facet == Facet::Capability) {
            feature.least =
                feature.least.max(protocol.iter().filter(|own| own.capabilities.contains(&feature.name)).count());
        }
        if features.iter().all(|feature| feature.least == 0) {
            return Err(error(Code::Usage, format!("`{name}` has no feature that needs a match")));
        }
        Ok(Wanted { ancestry: types.ancestry(Kind::Node, &name), name, features, protocol })
    }

    /// Whether the feature is exposed where a fragment has it. That leaves out optional requirements, but for those that
    /// the protocol needs.
    pub fn welcomes(&self, feature: &Feature) -> bool {
        let needs = |own: &Arc<Protocol>| {
            own.transitions.iter().flat_map(|way| &way.needs).any(|&at| own.requirements[at] == feature.name)
        };
        feature.least > 0 || feature.facet == Facet::Capability || self.protocol.iter().any(needs)
    }

    /// A policy on the whole template that cannot be on a node of this type.
    pub fn foreign_policy<'t>(&self, types: &Types, template: &'t Template) -> Option<&'t TypeName> {
        template.policies.iter().find(|policy| {
            let lineage = types.lineage(Kind::Policy, policy);
            let (targets, is_ancestor) = (lineage.inherited(|known| &known.valid_target_nodes), |name: &String| {
                self.ancestry.iter().any(|own| is_same_type(own, name))
            });
            !targets.is_empty()
                && !targets.iter().any(|target| types.ancestry(Kind::Node, target).first().is_some_and(is_ancestor))
        })
    }

    /// By wanted feature, the name of the type's own that serves it. One of the very same name comes first.
    pub fn served_by(&self, offered: &[Feature], operator: Operator) -> Vec<Option<String>> {
        let serving = |wanted: &Feature| {
            let fitting = offered.iter().filter(|own| own.serves(wanted, operator));
            fitting.min_by_key(|own| own.name != wanted.name).map(|own| own.name.clone())
        };
        self.features.iter().map(serving).collect()
    }
}
