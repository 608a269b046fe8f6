//! Whether a fragment also behaves as the wanted type's protocol does.

use super::Fragment;
use crate::budget::{Budget, Stop};
use crate::matching::{self, Pairing};
use crate::protocol::boundary::{Composition, compose};
use crate::protocol::topology::Topology;
use crate::protocol::{MatchKind, Protocol};

/// The fragment's closure alone, and its protocol.
pub fn composed(whole: &Topology, fragment: &Fragment, budget: &Budget) -> Result<(Topology, Composition), Stop> {
    let part = whole.excerpt(&fragment.closure, &fragment.boundary);
    compose(&part, &part.boundary, budget).map(|composition| (part, composition))
}

/// The matcher's word alone. What is elected is cross-checked afterwards.
pub fn simulates(wanted: &Protocol, whole: &Topology, fragment: &Fragment, budget: &Budget) -> Result<bool, Stop> {
    let offer = composed(whole, fragment, budget)?.1.protocol;
    if !matching::interface_gaps(wanted, &offer, MatchKind::Flexible).is_empty() {
        return Ok(false);
    }
    Ok(matching::f_simulation(&Pairing::new(wanted, &offer, budget)?, budget)?.contains(wanted.initial, offer.initial))
}
