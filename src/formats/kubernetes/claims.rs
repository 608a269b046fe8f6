//! The claims on a workload, and what a verdict on one leaves open.

use crate::model::Severity;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    ComesUp,
    RolloutEnds,
    DrainEnds,
    ServesInRollout,
    ServesInDrain,
    RollbackRecovers,
    DrainEndsIfUnready,
    SurvivesNodeLoss,
    SurvivesZoneLoss,
    Autoscales,
}

/// Something that bears on some claims and is not modelled.
pub struct Caveat {
    pub claims: &'static [Claim],
    pub text: String,
    /// Whether it makes a pass `unknown`. Otherwise it is said beside the pass.
    pub is_doubt: bool,
}

impl Caveat {
    pub fn doubt(claims: &'static [Claim], text: impl Into<String>) -> Self {
        Caveat { claims, text: text.into(), is_doubt: true }
    }

    pub fn proviso(claims: &'static [Claim], text: impl Into<String>) -> Self {
        Caveat { claims, text: text.into(), is_doubt: false }
    }
}

impl Claim {
    pub const ALL: &[Claim] = &[
        Claim::ComesUp,
        Claim::RolloutEnds,
        Claim::DrainEnds,
        Claim::ServesInRollout,
        Claim::ServesInDrain,
        Claim::RollbackRecovers,
        Claim::DrainEndsIfUnready,
        Claim::SurvivesNodeLoss,
        Claim::SurvivesZoneLoss,
        Claim::Autoscales,
    ];
    pub const ON_ROLLOUTS: &[Claim] = &[Claim::RolloutEnds, Claim::ServesInRollout, Claim::RollbackRecovers];
    pub const ON_DRAINS: &[Claim] = &[Claim::DrainEnds, Claim::ServesInDrain, Claim::DrainEndsIfUnready];
    pub const ON_LOSSES: &[Claim] = &[Claim::SurvivesNodeLoss, Claim::SurvivesZoneLoss];

    pub fn name(self) -> &'static str {
        match self {
            Claim::ComesUp => "comes_up",
            Claim::RolloutEnds => "rollout_ends",
            Claim::DrainEnds => "drain_ends",
            Claim::ServesInRollout => "serves_in_rollout",
            Claim::ServesInDrain => "serves_in_drain",
            Claim::RollbackRecovers => "rollback_recovers",
            Claim::DrainEndsIfUnready => "drain_ends_if_unready",
            Claim::SurvivesNodeLoss => "survives_node_loss",
            Claim::SurvivesZoneLoss => "survives_zone_loss",
            Claim::Autoscales => "autoscales",
        }
    }

    pub fn named(name: &str) -> Option<Claim> {
        Claim::ALL.iter().copied().find(|claim| claim.name() == name)
    }

    pub fn severity(self) -> Severity {
        match self {
            Claim::ComesUp | Claim::RolloutEnds | Claim::DrainEnds => Severity::Error,
            _ => Severity::Warning,
        }
    }

    /// Whether its condition has to be true all the while, and not only in the end.
    pub fn is_invariant(self) -> bool {
        matches!(self, Claim::ServesInRollout | Claim::ServesInDrain)
    }

    /// Returns the instance and the definition that give its condition.
    pub fn condition(self) -> (&'static str, &'static str) {
        match self {
            Claim::ComesUp => ("first_start", "comes_up"),
            Claim::RolloutEnds => ("rollout", "ends"),
            Claim::DrainEnds => ("drain", "ends"),
            Claim::ServesInRollout => ("rollout", "serves"),
            Claim::ServesInDrain => ("drain", "serves"),
            Claim::RollbackRecovers => ("rollout", "recovers"),
            Claim::DrainEndsIfUnready => ("drain", "ends_if_unready"),
            Claim::SurvivesNodeLoss => ("node_loss", "is_survived"),
            Claim::SurvivesZoneLoss => ("zone_loss", "is_survived"),
            Claim::Autoscales => ("autoscaler", "works"),
        }
    }

    /// Returns the definition, in the same instance, that is true where a run has gone well. A failure is certain if no
    /// such state is reachable.
    pub fn success(self) -> Option<&'static str> {
        match self {
            Claim::ComesUp => Some("has_come_up"),
            Claim::RolloutEnds | Claim::DrainEnds => Some("has_ended"),
            Claim::DrainEndsIfUnready => Some("has_ended_unready"),
            Claim::SurvivesNodeLoss | Claim::SurvivesZoneLoss => Some("has_recovered"),
            Claim::ServesInRollout | Claim::ServesInDrain | Claim::RollbackRecovers | Claim::Autoscales => None,
        }
    }
}
