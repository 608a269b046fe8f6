//! One state of a cluster as things to draw: its nodes, and the pods on them.

/// The hosts of a cluster at one moment, in the order in which they are drawn.
#[derive(Clone, Debug)]
pub struct Picture {
    /// The nodes, and any box for what has no node.
    pub hosts: Vec<Host>,
}

/// A node, or several like ones.
#[derive(Clone, Debug)]
pub struct Host {
    /// The text above its box.
    pub name: String,
    /// Why it takes no more pods, such as "cordoned". It is empty if it does.
    pub status: &'static str,
    /// What is on it.
    pub occupants: Vec<Occupants>,
}

/// Some like pods on one host.
#[derive(Clone, Debug)]
pub struct Occupants {
    /// The text on each.
    pub label: String,
    /// How many there are.
    pub count: u64,
    /// Whether they serve.
    pub readiness: Readiness,
    /// Whether they belong to another workload than the subject.
    pub is_foreign: bool,
}

/// How far a pod has come, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    /// It serves.
    Ready,
    /// It has a node, and does not serve.
    Unready,
    /// It has no node, or has not been created.
    Waiting,
}
