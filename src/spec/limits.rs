//! The size limits beyond which a spec is rejected. `docs/limits.md` lists them.

/// The maximum nesting depth of brackets, blocks and operators.
pub const NESTING: usize = 500;
/// The maximum length of a chain of declarations in which each depends on the next.
pub const DECLARATION_CHAIN: usize = 200;
/// The maximum number of `use` declarations, counting those in a module once for each use of it.
pub const USES: usize = 20_000;
/// The maximum depth to which records, sets and lists are nested in one value.
pub const DATA_DEPTH: usize = 50;
/// The maximum number of values in one domain.
pub const DOMAIN: u64 = 1 << 32;
/// The maximum number of variables in a system, counting each array element and channel slot, and of entries in a
/// table.
pub const CELLS: usize = 100_000;
/// The maximum number of action and event instances in a system.
pub const INSTANCES: usize = 200_000;
/// The maximum number of terms in a system, after quantifiers, loops and definitions are expanded.
pub const TERMS: usize = 10_000_000;
/// The maximum depth of a term after that expansion.
pub const TERM_DEPTH: usize = 20_000;
/// The maximum number of steps in a plan.
pub const PLAN_STEPS: usize = crate::protocol::topology::MAX_PLAN_STEPS;
