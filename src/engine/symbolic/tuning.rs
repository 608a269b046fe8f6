//! The thresholds at which the symbolic engine changes its method. No verdict depends on them.

/// The symbolic engine's thresholds. Work is counted in diagram operations that miss the cache.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// A command's choices are split into up to this many rules without asking whether that makes them more local.
    pub few_cases: usize,
    /// A rule with at most this many updates is not reshaped, unless it is the only one.
    pub few_updates: usize,
    /// A rule is split on a state variable if no part keeps more than this many percent of its updates.
    pub split_percent: usize,
    /// The work that the most promising variable order gets before the others are tried.
    pub first_trial: u64,
    /// The work of the first turn of the order that is being sifted, and the least that sifting gets after the race.
    pub first_sifting: u64,
    /// The number of nodes at which diagrams are first sifted.
    pub first_sifted_size: usize,
    /// A sifted order is taken if the diagrams keep at most this many percent of their nodes.
    pub sifted_percent: usize,
    /// Once the reachable states are known, it is taken if they keep at most this many percent.
    pub improved_percent: usize,
    /// The order that is being sifted leads the race once that has shrunk its diagrams by this factor.
    pub leading_gain: f64,
    /// A rule with at most this many nodes has no say in sifting.
    pub small_rule: usize,
    /// The parts of a partitioned relation are joined while their product has at most this many nodes.
    pub cluster_nodes: usize,
    /// A cone of influence is searched by itself if it has under this many percent of the bits of any larger one.
    pub cone_percent: f64,
    /// The work that one fixpoint method gets before the other is tried.
    pub first_closure: u64,
    /// The work that the search for all fair cycles gets before single ones are sought.
    pub first_hull: u64,
    /// The work that trimming takes before the moves that every cycle needs are sought.
    pub plain_trimming: u64,
    /// The work that the closures of one search for fair cycles take before the moves are analysed.
    pub plain_closures: u64,
    /// The work that a condition gets over all states, before it is encoded within the reachable ones.
    pub plain_condition: u64,
    /// The work that each CTL claim gets before the next has a turn.
    pub first_turn: u64,
    /// The work that is spent on a shortest trace before any trace will do.
    pub shortest_trace: u64,
    /// The work that is spent on a shortest path for each segment of a lasso's loop.
    pub shortest_leg: u64,
    /// The number of operations between two checks of the limits.
    pub poll: u32,
    /// The words of nodes in use at which garbage is first collected. Collecting loses cached results, so it is put
    /// off.
    pub first_collection: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning {
            few_cases: 256,
            few_updates: 16,
            split_percent: 55,
            first_trial: 400_000,
            first_sifting: 60_000,
            first_sifted_size: 2_000,
            sifted_percent: 85,
            improved_percent: 50,
            leading_gain: 3.0,
            small_rule: 100,
            cluster_nodes: 250,
            cone_percent: 85.0,
            first_closure: 30_000,
            first_hull: 1_500_000,
            plain_trimming: 50_000,
            plain_closures: 1_000_000,
            plain_condition: 30_000,
            first_turn: 200_000,
            shortest_trace: 6_000_000,
            shortest_leg: 300_000,
            poll: 2048,
            first_collection: 24 << 20,
        }
    }
}

impl Tuning {
    /// Tiny thresholds for tests, which send a small model down the code paths that otherwise only a large one takes.
    pub const RESTLESS: Tuning = Tuning {
        few_cases: 2,
        few_updates: 1,
        split_percent: 100,
        first_trial: 8,
        first_sifting: 4,
        first_sifted_size: 0,
        sifted_percent: 100,
        improved_percent: 100,
        leading_gain: 1.0,
        small_rule: 2,
        cluster_nodes: 2,
        cone_percent: 100.0,
        first_closure: 4,
        first_hull: 16,
        plain_trimming: 0,
        plain_closures: 0,
        plain_condition: 2,
        first_turn: 4,
        shortest_trace: 0,
        shortest_leg: 0,
        poll: 1,
        first_collection: 0,
    };
}
