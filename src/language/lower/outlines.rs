//! Lists a system's claims without the cost of lowering it.

use super::Lowerer;
use super::calls::CALLS_ENABLED;
use crate::language::syntax::TOPOLOGY_BUILT_IN;
use crate::language::typing::tree::{Claim, ClaimKind, System};
use crate::model::{ClaimHeading, Outline, SubjectKind};

impl Lowerer<'_> {
    /// Returns the names of the built-in claims, plans and stated claims that lowering the system would give.
    pub(super) fn outline(&mut self, system: &System) -> Outline {
        let span = system.name.span;
        let stated = || system.claims.iter().filter(|claim| !matches!(claim.kind, ClaimKind::BuiltIn));
        let mut built_in = Vec::new();
        if system.is_topology() {
            built_in.extend(TOPOLOGY_BUILT_IN);
            // A topology has this claim only if one of its own claims can go out of range, which lowering finds out.
            built_in.extend(stated().next().map(|_| "in_range"));
        } else {
            built_in.push("in_range");
            built_in.extend(system.topology.as_ref().map(|_| CALLS_ENABLED));
            built_in.extend(system.assumptions.first().map(|_| "assumptions_possible"));
            built_in.push("no_deadlock");
        }
        let mut claims: Vec<ClaimHeading> = built_in.into_iter().map(|name| ClaimHeading::new(name, span)).collect();
        let built_in_count = claims.len();
        // An error in a condition of `expect fail` is reported when the system is lowered.
        let plans = system.topology.iter().filter(|_| system.is_topology()).flat_map(|topology| &topology.plans);
        for plan in plans {
            let expect_failure = self.expectation(plan.expect.as_ref()).unwrap_or(false);
            claims.push(ClaimHeading { expect_failure, ..ClaimHeading::new(&plan.name.text, plan.name.span) });
        }
        let heading = |this: &mut Self, claim: &Claim| ClaimHeading {
            expect_failure: this.expectation(claim.expect.as_ref()).unwrap_or(false),
            severity: claim.severity,
            ..ClaimHeading::new(&this.claim_name(claim), claim.name.span)
        };
        let in_all_instances =
            |claim: &Claim| self.in_each_instance(claim.instance, |this| Ok(heading(this, claim))).unwrap_or_default();
        for heading in system.claims.iter().flat_map(in_all_instances) {
            // `expect fail` on a built-in claim replaces its heading.
            match claims[..built_in_count].iter().position(|known| known.name == heading.name) {
                Some(position) => claims[position] = heading,
                None => claims.push(heading),
            }
        }
        let kind = if system.is_topology() { SubjectKind::Topology } else { SubjectKind::System };
        Outline { name: system.name.text.clone(), kind, span, claims: Some(claims) }
    }
}
