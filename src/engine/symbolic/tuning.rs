//! The amounts of work at which the engine changes its method. No verdict depends on them.

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// What the most promising order of the variables gets before the others are tried.
    pub first_trial: u64,
    /// What the first method gets of a closure before the second is tried.
    pub first_closure: u64,
    /// What a shortest trace is worth, before any will do.
    pub shortest_trace: u64,
    /// The same, for each leg of a loop.
    pub shortest_leg: u64,
    /// Between two looks at the limits.
    pub poll: u32,
    /// In words of nodes. Collecting loses cached results, so it is put off.
    pub first_collection: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning {
            first_trial: 400_000,
            first_closure: 30_000,
            shortest_trace: 6_000_000,
            shortest_leg: 300_000,
            poll: 2048,
            first_collection: 24 << 20,
        }
    }
}

impl Tuning {
    /// Makes a small model take the turns that otherwise only a large one does.
    pub const RESTLESS: Tuning =
        Tuning { first_trial: 8, first_closure: 4, shortest_trace: 0, shortest_leg: 0, poll: 1, first_collection: 0 };
}
