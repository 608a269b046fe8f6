//! "Needs no more and gives no less", the test that states and transitions share.

use fixedbitset::FixedBitSet;

use super::interface::positions;
use crate::protocol::{Features, Protocol, State, Transition};

/// What a state or a transition needs, and what it offers or keeps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Terms<'a> {
    needs: &'a Features,
    gives: &'a Features,
}

impl<'a> From<&'a State> for Terms<'a> {
    fn from(state: &'a State) -> Self {
        Terms { needs: &state.needs, gives: &state.offers }
    }
}

impl<'a> From<&'a Transition> for Terms<'a> {
    fn from(transition: &'a Transition) -> Self {
        Terms { needs: &transition.needs, gives: &transition.keeps }
    }
}

/// Offered terms filed by feature, so that all of them are tested at once.
pub(super) struct TermsIndex {
    /// Those that need nothing that `want` has never heard of.
    eligible: FixedBitSet,
    /// For each requirement of `want`, those that need it.
    needing: Vec<FixedBitSet>,
    /// For each capability of `want`, those that give it.
    giving: Vec<FixedBitSet>,
}

impl TermsIndex {
    pub fn new(want: &Protocol, have: &Protocol, offered: &[Terms]) -> Self {
        let requirements = positions(&have.requirements, &want.requirements);
        let capabilities = positions(&have.capabilities, &want.capabilities);
        let none = FixedBitSet::with_capacity(offered.len());
        let mut needing = vec![none.clone(); want.requirements.len()];
        let mut giving = vec![none.clone(); want.capabilities.len()];
        let mut eligible = none;
        for (number, terms) in offered.iter().enumerate() {
            eligible.set(number, terms.needs.iter().all(|&needed| requirements[needed].is_some()));
            for needed in terms.needs.iter().filter_map(|&needed| requirements[needed]) {
                needing[needed].insert(number);
            }
            for given in terms.gives.iter().filter_map(|&given| capabilities[given]) {
                giving[given].insert(number);
            }
        }
        TermsIndex { eligible, needing, giving }
    }

    /// The offered terms that meet the wanted ones.
    pub fn meeting(&self, wanted: Terms) -> FixedBitSet {
        let mut meeting = self.eligible.clone();
        for (requirement, needing) in self.needing.iter().enumerate() {
            if !wanted.needs.contains(&requirement) {
                meeting.difference_with(needing);
            }
        }
        for &capability in wanted.gives {
            meeting.intersect_with(&self.giving[capability]);
        }
        meeting
    }
}

/// How an offered state or transition falls short of a wanted one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    /// Requirements that only the offered one needs.
    pub needs: Vec<String>,
    /// Capabilities that only the wanted one offers or keeps.
    pub lacks: Vec<String>,
}

impl Shortfall {
    pub(super) fn between(want: &Protocol, wanted: Terms, have: &Protocol, offered: Terms) -> Option<Shortfall> {
        let needs = only_in((offered.needs, &have.requirements), (wanted.needs, &want.requirements));
        let lacks = only_in((wanted.gives, &want.capabilities), (offered.gives, &have.capabilities));
        (!needs.is_empty() || !lacks.is_empty()).then_some(Shortfall { needs, lacks })
    }
}

fn only_in((these, our_names): (&Features, &[String]), (those, their_names): (&Features, &[String])) -> Vec<String> {
    let names = these.iter().map(|&this| &our_names[this]);
    names.filter(|&name| those.iter().all(|&that| their_names[that] != *name)).cloned().collect()
}
