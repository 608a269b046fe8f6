//! Management protocols (Bonchi, Brogi, Canciani, Soldani, Def. 3.1), as passive data.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::source::Span;

/// Positions in one protocol's `requirements` or `capabilities`. Two protocols compare them by name.
pub type Features = BTreeSet<usize>;

/// Whoever builds one makes it deterministic (Def. 3.2) and well formed (Def. 3.3), with distinct names in each list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protocol {
    pub name: String,
    pub requirements: Vec<String>,
    pub capabilities: Vec<String>,
    pub operations: Vec<String>,
    pub states: Vec<State>,
    pub initial: usize,
    /// Transitions with the same source and operation are alternatives, and share their target.
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub name: String,
    pub needs: Features,
    pub offers: Features,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    pub from: usize,
    pub operation: usize,
    pub to: usize,
    /// Includes what both ends need.
    pub needs: Features,
    /// At most what both ends offer.
    pub keeps: Features,
}

/// Strongest first: each kind implies the ones after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchKind {
    Exact,
    Plugin,
    Flexible,
}

impl std::fmt::Display for MatchKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            MatchKind::Exact => "exact",
            MatchKind::Plugin => "plugin",
            MatchKind::Flexible => "flexible",
        })
    }
}

/// The claim that `have` can stand in for `want`.
#[derive(Clone, Debug)]
pub struct MatchClaim {
    pub name: String,
    pub span: Span,
    pub kind: MatchKind,
    pub want: Arc<Protocol>,
    pub have: Arc<Protocol>,
    pub expect_failure: bool,
}
