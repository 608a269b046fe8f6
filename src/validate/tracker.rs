//! Follows a log line by line, with two searches of which the slower lags behind.
//!
//! One path is enough to pass a log, so an *optimistic* search keeps only a few states, those that need the fewest
//! unlogged steps. To fail a line, all paths have to be ruled out. So where the optimistic search is stuck, the *exact*
//! one catches up from its checkpoint, with every state that the system can be in.

use super::Options;
use super::graph::Observation;
use super::search::{Halt, Nearest, ObservationId, Search, SetId};

/// What is known of the system's state after the lines so far.
pub struct Tracker<'a> {
    pub search: Search<'a>,
    options: &'a Options,
    /// Some of the states that the system can be in, or `None` before the first line. After a line that is not
    /// explained, it has all that the system could be in before that line.
    pub current: Option<SetId>,
    /// All states that the system can be in before the pending lines, or `None` if they are too many.
    checkpoint: Option<SetId>,
    /// The lines that only the optimistic search has followed.
    pending: Vec<ObservationId>,
    /// Whether the path that was found may have an unlogged step.
    pub has_assumed_steps: bool,
}

impl<'a> Tracker<'a> {
    pub fn new(search: Search<'a>, options: &'a Options) -> Self {
        Tracker { search, options, current: None, checkpoint: None, pending: Vec::new(), has_assumed_steps: false }
    }

    /// Follows one more line, and returns whether some path explains all lines so far.
    pub fn follow(&mut self, observation: Observation) -> Result<bool, Halt> {
        self.search.graph.spend()?;
        let current = match self.current {
            Some(current) => current,
            None => self.start(&observation)?,
        };
        let observation = self.search.intern_observation(observation);
        let Some(Nearest { states, gap }) = self.advance(current, observation)? else { return Ok(false) };
        self.current = Some(states);
        self.has_assumed_steps |= gap > 0;
        if self.search.is_total(observation) {
            // No other state fits such a line, so the past no longer matters.
            self.checkpoint = Some(states);
            self.pending.clear();
        } else if self.checkpoint.is_some() {
            self.pending.push(observation);
        }
        if self.pending.len() >= self.options.tuning.max_pending_lines || self.search.has_many_observations() {
            self.catch_up()?;
            self.search.clear_observations();
        }
        self.trim();
        Ok(true)
    }

    /// Starts in all initial states or, if those are too many, in some that look like the first line.
    fn start(&mut self, first: &Observation) -> Result<SetId, Halt> {
        let limit = self.options.max_states;
        let mut states = self.search.graph.initial(&Observation::default(), limit.saturating_add(1))?;
        let is_whole = states.len() <= limit;
        if states.is_empty() {
            return Err(Halt::NoInitialState);
        }
        if !is_whole {
            let alike = self.search.graph.initial(first, self.options.tuning.beam)?;
            states.retain(|state| !alike.contains(state));
            states.truncate(self.options.tuning.beam);
            states.extend(alike);
        }
        let start = self.search.intern_set(states);
        self.current = Some(start);
        self.checkpoint = is_whole.then_some(start);
        Ok(start)
    }

    /// Finds states that explain a line. It gives `None` only if there is none on any path.
    fn advance(&mut self, current: SetId, observation: ObservationId) -> Result<Option<Nearest>, Halt> {
        let optimistic = self.search.nearest(current, observation);
        let is_exact = self.checkpoint.is_some() && self.pending.is_empty() && self.current == self.checkpoint;
        if is_exact || matches!(optimistic, Ok(Some(_)) | Err(Halt::Stopped(_))) {
            return optimistic;
        }
        self.catch_up()?;
        self.current = self.checkpoint;
        self.has_assumed_steps = true;
        self.search.nearest(self.checkpoint.ok_or(Halt::TooManyStates)?, observation)
    }

    /// Moves the checkpoint over the pending lines, or gives it up if that takes too many states.
    fn catch_up(&mut self) -> Result<(), Halt> {
        for observation in std::mem::take(&mut self.pending) {
            let Some(checkpoint) = self.checkpoint else { break };
            self.checkpoint = match self.search.exact(checkpoint, observation) {
                Err(Halt::TooManyStates) => None,
                moved => Some(moved?),
            };
            self.trim();
        }
        Ok(())
    }

    fn trim(&mut self) {
        self.search.trim(self.current.iter_mut().chain(&mut self.checkpoint));
    }
}
