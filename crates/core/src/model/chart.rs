//! State machines and topologies as graphs to draw. Layout happens elsewhere.

/// A directed graph of labelled boxes and arrows.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The title of the chart.
    pub name: String,
    /// What the boxes stand for.
    pub kind: ChartKind,
    /// The boxes.
    pub parts: Vec<Part>,
    /// The arrows between the boxes.
    pub arrows: Vec<Arrow>,
}

/// What a chart depicts, and how a model's state maps onto it.
#[derive(Clone, Debug)]
pub enum ChartKind {
    /// A state machine, whose parts are its states.
    Machine {
        /// The index of the initial state among the parts.
        initial: usize,
        /// The names of the views whose value is a state of this machine.
        views: Vec<String>,
    },
    /// A topology, whose parts are its nodes. Each node's state is in the view of the same name.
    Topology,
}

/// One box of a chart.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// The name of the state or node.
    pub name: String,
    /// The lines that are shown under the name.
    pub details: Vec<String>,
    /// For a node, its states, each with whether it is a goal state.
    pub states: Vec<(String, bool)>,
}

/// One arrow of a chart: a transition, or a binding between nodes.
#[derive(Clone, Debug)]
pub struct Arrow {
    /// The index of the part where it starts.
    pub from: usize,
    /// The index of the part that it points to.
    pub to: usize,
    /// The text beside it.
    pub label: String,
    /// Whether it is an event, a fault handler, or a binding other than hosting in a topology that has hosts.
    pub is_dashed: bool,
}

impl Part {
    /// Creates a box that has only a name.
    pub fn named(name: &str) -> Self {
        Part { name: name.to_owned(), ..Part::default() }
    }
}

/// A chart in which some parts stand out, as those that a failure is about.
#[derive(Clone, Debug)]
pub struct MarkedChart {
    /// The graph to draw.
    pub chart: Chart,
    /// For each part, whether it stands out.
    pub is_marked: Vec<bool>,
}
