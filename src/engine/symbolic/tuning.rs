//! The thresholds at which the symbolic engine changes its method. No verdict depends on them.

/// The symbolic engine's thresholds. Work is counted in diagram operations that miss the cache.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The work that the most promising variable order gets before the others are tried.
    pub first_trial: u64,
    /// The work that one fixpoint method gets before the other is tried.
    pub first_closure: u64,
    /// The work that the search for all fair cycles gets before single ones are sought.
    pub first_hull: u64,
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
            first_trial: 400_000,
            first_closure: 30_000,
            first_hull: 1_500_000,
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
        first_trial: 8,
        first_closure: 4,
        first_hull: 16,
        plain_condition: 2,
        first_turn: 4,
        shortest_trace: 0,
        shortest_leg: 0,
        poll: 1,
        first_collection: 0,
    };
}
