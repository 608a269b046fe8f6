//! Resource limits and cancellation. Long computations poll a [`Budget`], and unwind with a [`Stop`] when it is spent.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How fast a slow machine fills memory that it has not touched before.
const FILLED_BYTES_PER_SECOND: f64 = 400e6;
/// Work may go on for this long after the time limit, and leave time to report.
const HARMLESS_OVERRUN: Duration = Duration::from_millis(100);
/// Asking the system for the process's size is too slow to do at every poll.
const MEMORY_POLL_MILLIS: u64 = 4;
const ANNOUNCE_MILLIS: u64 = 200;
const TRACE_STEPS_PER_POLL: usize = 8192;
const LARGE_ALLOCATION_BYTES: usize = 1 << 20;

type Observer = Arc<dyn Fn(String) + Send + Sync>;

/// The reason why a computation ended without an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The time limit was reached.
    Time,
    /// The memory limit was reached, or an allocation would pass it.
    Memory,
    /// The run was cancelled through [`Budget::interrupt`].
    Interrupted,
    /// The slice of work that the caller allowed is used up. The caller handles this, so no report shows it.
    Paused,
    /// The problem is beyond this method, for the reason given. Another method may still decide it.
    Beyond(&'static str),
    /// No method can answer the question, for the reason given.
    Undecidable(&'static str),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Time => "the time limit was reached",
            Stop::Memory => "the memory limit was reached",
            Stop::Interrupted => "the run was interrupted",
            Stop::Paused => "the search was paused",
            Stop::Beyond(what) | Stop::Undecidable(what) => what,
        })
    }
}

impl std::error::Error for Stop {}

/// The time and memory that a run may use. Clones share one clock and one interrupt flag. The default has no limits.
#[derive(Clone)]
pub struct Budget {
    started: Instant,
    time: Option<Duration>,
    memory: Option<usize>,
    address_space: Option<usize>,
    interrupted: Arc<AtomicBool>,
    next_memory_poll: Arc<AtomicU64>,
    peak_memory: Arc<AtomicUsize>,
    observer: Option<Observer>,
    next_announcement: Arc<AtomicU64>,
}

impl Default for Budget {
    fn default() -> Self {
        Budget::new(None, None)
    }
}

impl Budget {
    /// Creates a budget whose `time` counts from now. `memory` is in bytes, and bounds the whole process.
    pub fn new(time: Option<Duration>, memory: Option<usize>) -> Self {
        Budget {
            started: Instant::now(),
            time,
            memory,
            address_space: None,
            interrupted: Arc::default(),
            next_memory_poll: Arc::default(),
            peak_memory: Arc::default(),
            observer: None,
            next_announcement: Arc::new(ANNOUNCE_MILLIS.into()),
        }
    }

    /// Returns a budget with the same limits and interrupt flag, and a clock that starts now.
    pub fn restarted(&self) -> Self {
        Budget {
            address_space: self.address_space,
            interrupted: self.interrupted.clone(),
            observer: self.observer.clone(),
            ..Budget::new(self.time, self.memory)
        }
    }

    /// Also bounds the bytes that the process may map, as `ulimit -v` does, whether or not it touches them.
    pub fn with_address_space(self, address_space: Option<usize>) -> Self {
        Budget { address_space, ..self }
    }

    /// Tightens the time limit to `time`, unless it is shorter already.
    pub fn at_most(self, time: Duration) -> Self {
        Budget { time: Some(self.time.map_or(time, |limit| limit.min(time))), ..self }
    }

    /// Returns a budget that ends after `time` from now, unless it ends sooner already.
    pub fn for_at_most(&self, time: Duration) -> Self {
        self.clone().at_most(self.started.elapsed() + time)
    }

    /// Returns whether there is a time limit.
    pub fn is_timed(&self) -> bool {
        self.time.is_some()
    }

    /// Returns a budget that leaves this fraction of the remaining time for later work.
    pub fn sparing(&self, fraction: f64) -> Self {
        let shortened = |limit: Duration| limit - limit.saturating_sub(self.started.elapsed()).mul_f64(fraction);
        Budget { time: self.time.map(shortened), ..self.clone() }
    }

    /// Returns how long ago the time limit was reached, if it was.
    pub fn overtime(&self) -> Option<Duration> {
        self.started.elapsed().checked_sub(self.time?)
    }

    /// Returns the memory limit in bytes, or `usize::MAX` if there is none.
    pub fn memory(&self) -> usize {
        self.memory.unwrap_or(usize::MAX)
    }

    /// Returns the peak resident size, in bytes, that was sampled since the last call.
    pub fn take_peak_memory(&self) -> usize {
        self.peak_memory.swap(0, Relaxed).max(resident_bytes())
    }

    /// Installs a progress callback, which is told a few times a second what a long run is doing.
    pub fn observed(self, observer: impl Fn(String) + Send + Sync + 'static) -> Self {
        Budget { observer: Some(Arc::new(observer)), ..self }
    }

    /// Reports progress to the callback, if there is one and a report is due. Otherwise `doing` is not called.
    pub fn announce(&self, doing: impl FnOnce() -> String) {
        let Some(observer) = &self.observer else { return };
        let now = self.started.elapsed().as_millis() as u64;
        if now >= self.next_announcement.load(Relaxed) {
            self.next_announcement.store(now + ANNOUNCE_MILLIS, Relaxed);
            observer(doing());
        }
    }

    /// Makes every later poll fail, from any thread.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }

    /// Returns whether [`Self::interrupt`] was called on any budget that shares this one's flag.
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// Fails if the run was interrupted or a limit is reached. It reads the clock, so call it only every few thousand
    /// operations.
    pub fn poll(&self) -> Result<(), Stop> {
        if self.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        let elapsed = self.started.elapsed();
        if self.time.is_some_and(|time| elapsed >= time) {
            return Err(Stop::Time);
        }
        let now = elapsed.as_millis() as u64;
        if now >= self.next_memory_poll.load(Relaxed) {
            self.reserve(0)?;
            self.next_memory_poll.store(now + MEMORY_POLL_MILLIS, Relaxed);
        }
        Ok(())
    }

    /// Fails if `bytes` more would pass the memory limit. Call it before a large allocation.
    pub fn reserve(&self, bytes: usize) -> Result<(), Stop> {
        let (resident, mapped) = resident_and_mapped_bytes();
        self.peak_memory.fetch_max(resident, Relaxed);
        // A small allocation comes out of address space that the allocator has mapped already.
        let is_unmappable = bytes >= LARGE_ALLOCATION_BYTES
            && self.address_space.is_some_and(|limit| mapped.saturating_add(bytes) > limit);
        if is_unmappable || resident.saturating_add(bytes) > self.memory() { Err(Stop::Memory) } else { Ok(()) }
    }

    /// Does the same as [`Self::reserve`] for a table that is filled in one go, and also fails if that takes too long.
    pub fn reserve_table(&self, bytes: usize) -> Result<(), Stop> {
        self.reserve(bytes).and_then(|()| if self.has_time_to_fill(bytes) { Ok(()) } else { Err(Stop::Time) })
    }

    /// Returns whether this many bytes of fresh memory can be filled before the time limit, or just after it. Nothing
    /// is polled while a table is rebuilt, and a run that overstays its limit is cut off with its verdicts.
    pub fn has_time_to_fill(&self, bytes: usize) -> bool {
        let overrun = Duration::from_secs_f64(bytes as f64 / FILLED_BYTES_PER_SECOND).saturating_sub(HARMLESS_OVERRUN);
        overrun.is_zero() || self.time.is_none_or(|time| self.started.elapsed() + overrun < time)
    }

    /// Polls during work on a trace, at position `step`, where each step stores `bytes_per_step`. It checks only every
    /// few thousand steps, since a short trace is worth finishing even after a limit was reached.
    pub fn poll_trace(&self, step: usize, bytes_per_step: usize) -> Result<(), Stop> {
        if step == 0 || !step.is_multiple_of(TRACE_STEPS_PER_POLL) {
            return Ok(());
        }
        self.poll().and_then(|()| self.reserve(TRACE_STEPS_PER_POLL * bytes_per_step))
    }
}

/// Returns the resident size of the process, which is what a memory limit bounds.
pub fn resident_bytes() -> usize {
    resident_and_mapped_bytes().0
}

/// Returns the size of the address space that the process has mapped.
pub fn mapped_bytes() -> usize {
    resident_and_mapped_bytes().1
}

fn resident_and_mapped_bytes() -> (usize, usize) {
    memory_stats::memory_stats().map_or((0, 0), |stats| (stats.physical_mem, stats.virtual_mem))
}
