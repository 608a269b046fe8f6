//! The proof obligations, and the error that says which one a certificate fails.

use std::fmt;

use downbeat_core::budget::Stop;

/// A condition that a certificate has to meet. `docs/proofs.md` says why they suffice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obligation {
    /// The kind of argument fits the claim and the verdict.
    Kind,
    /// Every name in the certificate exists in the spec.
    Names,
    /// The variable order lists exactly the digits of each variable.
    Digits,
    /// The table of nodes is a well-formed, ordered decision diagram.
    Table,
    /// Each literal of a lemma is one of the atoms.
    Atoms,
    /// The base of an induction: the claim and the lemmas are true in every initial state.
    Base,
    /// The step of an induction: each move keeps them true.
    Step,
    /// There are exactly as many witnesses as the claim takes, each of the right kind.
    Witnesses,
    /// The trace is a path of the model, and demonstrates the verdict.
    Replay,
    /// The model has an initial state, and its initial command has no fault.
    Starts,
    /// Initiation: the set contains every initial state.
    EveryStart,
    /// The set contains a fair initial state.
    SomeStart,
    /// Safety: every state of the set satisfies the condition.
    Safe,
    /// Consecution: no transition leaves the set.
    Closed,
    /// The listed states can be reached, and are on no cycle.
    Sorted,
    /// In every ranked state outside the goal, some transition lowers the rank.
    Progress,
    /// Every fairness constraint can be met inside the core, from each state where it applies.
    Fair,
    /// No transition goes up in the given order on a digit's values.
    Order,
    /// Transitions cross the border of a cut in at most one direction, so no cycle crosses it.
    Border,
    /// The cut's fairness constraint is never met outside the set that it keeps.
    Unmet,
    /// The interfaces of the two protocols match syntactically.
    Interfaces,
    /// The pair of initial states is in the simulation, or among the refuted pairs.
    InitialPair,
    /// In each related pair, the offered state needs no more and offers no less than the wanted one.
    Compatible,
    /// Each wanted operation is answered by an allowed sequence of operations that ends in a related pair.
    Answered,
    /// A pair is refuted only if all its answers lead to pairs that were refuted before.
    Unanswered,
    /// The topology's structure rules out every fault.
    Faultless,
    /// Each node's set of states contains its initial state, and is closed under the moves that it can make.
    Confined,
    /// Some node's set of states contains none of its goal states.
    Obstructed,
    /// The order of the nodes puts each after its providers.
    ProvidersFirst,
    /// A node's strategy leads to its target from each of its states.
    Way,
    /// Each call of a plan is enabled in every interleaving.
    Enabled,
    /// The plan leaves each node in a state that its aim allows.
    Aim,
    /// The order or the cycle of services agrees with the wait-for graph.
    Waits,
    /// The verdict agrees with what the reader finds in the file.
    Findings,
}

impl Obligation {
    fn wording(self) -> &'static str {
        match self {
            Obligation::Kind => "its kind of argument has to fit the claim and the verdict",
            Obligation::Names => "all that it names has to be in the spec",
            Obligation::Digits => "it has to have each variable's digits",
            Obligation::Table => "each node has to have an edge for each value, to an earlier node of a lower digit",
            Obligation::Atoms => "its lemmas have to be made of its atoms",
            Obligation::Base => "the claim and its lemmas have to be true in every initial state",
            Obligation::Step => "no move may lead to a state that breaks the claim or its lemmas",
            Obligation::Witnesses => "it has to have the witnesses that the claim takes, and no more",
            Obligation::Replay => "its trace has to replay",
            Obligation::Starts => "the system has to start, and without a fault",
            Obligation::EveryStart => "its set has to have every initial state",
            Obligation::SomeStart => "its set has to have a fair initial state",
            Obligation::Safe => "every state of its set has to meet the condition",
            Obligation::Closed => "no move may leave its set",
            Obligation::Sorted => "each state that it lists has to be reachable, and on no cycle",
            Obligation::Progress => "short of the goal, some move has to lower its rank",
            Obligation::Fair => "its core has to meet every fairness assumption",
            Obligation::Order => "no move may go against its order of a variable's values",
            Obligation::Border => "moves may cross the border of a cut in one direction only",
            Obligation::Unmet => "the states that a cut drops may not meet its constraint",
            Obligation::Interfaces => "the interfaces have to fit",
            Obligation::InitialPair => "it has to have the pair of initial states",
            Obligation::Compatible => "an offered state has to need no more and offer no less",
            Obligation::Answered => "each operation has to have an allowed word that leads to a related pair",
            Obligation::Unanswered => "a pair may fall only if all its answers lead to pairs that fell before",
            Obligation::Faultless => "the topology has to be one in which no fault can arise",
            Obligation::Confined => "no node may leave the states that it lists",
            Obligation::Obstructed => "some node has to be kept from all its goal states",
            Obligation::ProvidersFirst => "each node has to come after its providers",
            Obligation::Way => "each state of a node has to have a way on",
            Obligation::Enabled => "each call has to be enabled whenever it is due",
            Obligation::Aim => "the plan has to leave each node where its aim is",
            Obligation::Waits => "its order or cycle has to follow what the services wait for",
            Obligation::Findings => "its verdict has to be what the file shows",
        }
    }

    /// Creates the rejection for this obligation. `culprit` is a name or a few words, or is empty.
    pub(super) fn fails(self, culprit: &str) -> Rejection {
        Rejection::Unmet { obligation: self, culprit: culprit.to_owned(), part: String::new() }
    }

    /// Rejects the certificate unless `is_met`.
    pub(super) fn require(self, is_met: bool, culprit: &str) -> Result<(), Rejection> {
        self.found(is_met.then_some(()), culprit)
    }

    /// Unwraps `found`, or rejects the certificate if it is `None`.
    pub(super) fn found<T>(self, found: Option<T>, culprit: &str) -> Result<T, Rejection> {
        found.ok_or_else(|| self.fails(culprit))
    }
}

/// The reason why a certificate was not accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The certificate fails a proof obligation.
    Unmet {
        /// The first obligation that fails.
        obligation: Obligation,
        /// The name at which it fails, or a few words on how. It may be empty.
        culprit: String,
        /// The text of the subformula that was being proved, or empty.
        part: String,
    },
    /// A limit or an interrupt ended the check, which says nothing about the certificate.
    Stopped(Stop),
}

impl Rejection {
    /// Records the subformula that was being proved, unless an inner one is recorded already.
    pub(super) fn within(mut self, formula: &str) -> Self {
        if let Rejection::Unmet { part, .. } = &mut self
            && part.is_empty()
        {
            formula.clone_into(part);
        }
        self
    }
}

impl From<Stop> for Rejection {
    fn from(stop: Stop) -> Self {
        Rejection::Stopped(stop)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (obligation, culprit, part) = match self {
            Rejection::Unmet { obligation, culprit, part } => (obligation, culprit, part),
            Rejection::Stopped(stop) => return stop.fmt(f),
        };
        if !part.is_empty() {
            write!(f, "for `{part}`, ")?;
        }
        match obligation {
            _ if culprit.is_empty() => f.write_str(obligation.wording()),
            Obligation::Replay => write!(f, "{}, but {culprit}", obligation.wording()),
            _ => write!(f, "{}, which fails at `{}`", obligation.wording(), culprit.escape_debug()),
        }
    }
}

impl std::error::Error for Rejection {}
