//! Counts an engine's work. Choices between methods depend on this count and never on the clock, so every run
//! makes the same ones.

use std::cell::{Cell, OnceCell, RefCell};

use num_bigint::BigUint;

use crate::budget::{Budget, Stop};

/// A report of how far the engine has come.
pub struct Progress<'a> {
    /// The work so far, in the engine's own units.
    pub work: u64,
    /// The number of reachable states, once it is known.
    pub states: Option<&'a BigUint>,
    /// The position of the claim whose verdict is being sought, if there is one.
    pub claim: Option<usize>,
}

/// A callback that gets the progress every few thousand operations, and can stop the run by returning an error.
pub type ProgressCallback<'a> = &'a dyn Fn(Progress) -> Result<(), Stop>;

/// The work counter, which also enforces the budget and the allowances of competing methods.
pub struct Meter<'a, Tuning> {
    pub budget: &'a Budget,
    pub tuning: Tuning,
    on_progress: ProgressCallback<'a>,
    work: Cell<u64>,
    /// The count above which the current method is paused.
    allowed: Cell<u64>,
    /// The number of reachable states, once it is known.
    pub states: OnceCell<BigUint>,
    /// The position of the claim whose verdict is being sought, if there is one.
    pub claim: Cell<Option<usize>>,
    /// The current activity, for progress messages.
    pub(super) activity: RefCell<String>,
}

impl<'a, Tuning> Meter<'a, Tuning> {
    pub fn new(budget: &'a Budget, tuning: Tuning, on_progress: ProgressCallback<'a>) -> Self {
        Meter {
            budget,
            tuning,
            on_progress,
            work: Cell::new(0),
            allowed: Cell::new(u64::MAX),
            states: OnceCell::new(),
            claim: Cell::new(None),
            activity: RefCell::default(),
        }
    }

    /// Returns the work that has been counted so far.
    pub fn work(&self) -> u64 {
        self.work.get()
    }

    /// Sets the activity that progress messages name.
    pub fn now_doing(&self, activity: String) {
        self.activity.replace(activity);
    }

    /// Counts work and reports progress. It fails if a limit is reached, the callback objects, or the current allowance
    /// is spent.
    pub fn charge(&self, work: u64) -> Result<(), Stop> {
        self.work.set(self.work() + work);
        self.budget.poll()?;
        (self.on_progress)(Progress { work: self.work(), states: self.states.get(), claim: self.claim.get() })?;
        if self.work() > self.allowed.get() { Err(Stop::Paused) } else { Ok(()) }
    }

    /// Returns a callback for another meter, which charges that one's work here. `rate` converts its units to ours.
    pub fn relay(&self, rate: f64) -> impl Fn(Progress) -> Result<(), Stop> {
        let charged = Cell::new(0);
        move |progress| {
            let total = (progress.work as f64 * rate) as u64;
            self.charge(total - charged.replace(total))
        }
    }

    /// Runs `method` with an allowance of work, and returns `None` if it needs more. Calls can be nested: if an outer
    /// allowance runs out, the pause is passed up.
    pub fn within<T>(&self, allowance: u64, method: impl FnOnce() -> Result<T, Stop>) -> Result<Option<T>, Stop> {
        let outer = self.allowed.replace(self.allowed.get().min(self.work().saturating_add(allowance)));
        let done = method();
        self.allowed.set(outer);
        match done {
            Err(Stop::Paused) if self.work() <= outer => Ok(None),
            done => done.map(Some),
        }
    }
}
