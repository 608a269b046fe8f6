//! An adapter as a TOSCA service template.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::load::write::{self, Case, START, Workflows};
use crate::matching::{Mapping, Word};
use crate::protocol::Protocol;
use crate::protocol::boundary::{Composition, Exposed, Facet};
use crate::protocol::topology::{Call, Node, Topology};

/// A protocol as a topology of one node, which is its own composition.
pub fn alone(protocol: &Arc<Protocol>) -> (Topology, Composition) {
    let (name, (span, bindings, host, unimplemented)) = (protocol.name.clone(), Default::default());
    let node = Node { name: name.clone(), span, protocol: protocol.clone(), bindings, host, unimplemented };
    let sides = [(Facet::Capability, &protocol.capabilities), (Facet::Requirement, &protocol.requirements)];
    let exposed = |(facet, names): (Facet, &Vec<String>)| -> Vec<Exposed> {
        names.iter().map(|name| Exposed { facet, name: name.clone(), inner: Some((0, name.clone())) }).collect()
    };
    let calls = (0..protocol.operations.len()).map(|operation| Call { node: 0, operation }).collect();
    let composition = Composition { protocol: (**protocol).clone(), calls, boundary: sides.map(exposed).concat() };
    (Topology { name, nodes: vec![node], ..Topology::default() }, composition)
}

pub(super) fn workflows(
    wanted: &Protocol,
    offer: &Topology,
    composition: &Composition,
    mapping: &Mapping,
) -> Workflows {
    let (have, mut cases) = (&composition.protocol, IndexMap::<String, Vec<Case>>::new());
    let calls = |word: &Word| {
        let call = |&step: &usize| {
            let (node, operation) = (&offer.nodes[composition.calls[step].node], composition.calls[step].operation);
            [node.name.clone(), node.protocol.operations[operation].clone()]
        };
        word.iter().map(call).collect()
    };
    cases.extend(wanted.operations.iter().map(|operation| (operation.clone(), Vec::new())));
    match mapping {
        Mapping::Static(words) => words
            .iter()
            .zip(cases.values_mut())
            .for_each(|(word, own)| own.push(Case { states: None, calls: calls(word) })),
        Mapping::Table(rows) => {
            let targets = |protocol: &Protocol| -> hashbrown::HashMap<_, _> {
                protocol.transitions.iter().map(|way| ((way.from, way.operation), way.to)).collect()
            };
            let ([wanted_to, offered_to], mut pairs) =
                ([wanted, have].map(targets), IndexSet::from([(wanted.initial, have.initial)]));
            let mut name = |pair: (usize, usize)| match pairs.insert_full(pair).0 {
                0 => START.to_owned(),
                number => format!("{number} {} as {}", have.states[pair.1].name, wanted.states[pair.0].name),
            };
            for row in rows {
                let after = (
                    wanted_to[&(row.want, row.operation)],
                    row.word.iter().fold(row.have, |at, &step| offered_to[&(at, step)]),
                );
                cases[row.operation]
                    .push(Case { states: Some([name((row.want, row.have)), name(after)]), calls: calls(&row.word) });
            }
        }
    }
    Workflows(cases)
}

/// The mapping has to be one from `wanted` to the composition's protocol.
pub fn service_template(wanted: &Protocol, offer: &Topology, composition: &Composition, mapping: &Mapping) -> String {
    write::adapted(wanted, offer, &composition.boundary, &workflows(wanted, offer, composition, mapping))
}
