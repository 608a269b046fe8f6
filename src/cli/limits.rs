//! The limits on time, memory and threads, and the handling of Ctrl-C.

use std::num::NonZeroUsize;
use std::time::Duration;

use downbeat::budget::Budget;
use indicatif::ProgressBar;

use super::project::Project;
use super::watchdog;

/// The share of the machine's free memory that a run may use by default.
const DEFAULT_MEMORY_PERCENT: u64 = 80;
const MAX_THREADS: u64 = 1024;
/// Under a limit on the address space, one thread is started for this many bytes, since the allocator maps 64 MB for
/// each.
const ADDRESS_SPACE_PER_THREAD: usize = 512 << 20;

/// The options that bound a run.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Stop after this long, or in a sweep go on to the next values; what is undecided by then is unknown
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Give up on what needs more memory than this [default: 80% of what is available]
    #[arg(long, value_name = "MB")]
    memory_limit: Option<NonZeroUsize>,
    /// How many threads to use, which does not affect the results [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_THREADS))]
    threads: Option<u64>,
}

/// Parses a duration in seconds, which may have a fraction.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds, such as 30 or 0.5".into())
}

/// The limit that `ulimit -v` has set, in bytes.
#[cfg(unix)]
pub fn address_space() -> Option<usize> {
    rustix::process::getrlimit(rustix::process::Resource::As).current.and_then(|bytes| bytes.try_into().ok())
}

#[cfg(not(unix))]
pub fn address_space() -> Option<usize> {
    None
}

/// The default memory limit: a share of what the machine, the container and `ulimit -v` all allow.
fn default_memory() -> Option<usize> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let container_limit = system.cgroup_limits().map(|limits| limits.total_memory);
    let process_limit = address_space().map(|bytes| bytes as u64);
    let available = container_limit.into_iter().chain(process_limit).fold(system.available_memory(), u64::min);
    usize::try_from(available / 100 * DEFAULT_MEMORY_PERCENT).ok().filter(|&bytes| bytes > 0)
}

/// A budget whose clock starts now.
pub fn budget(time: Option<Duration>, megabytes: Option<NonZeroUsize>) -> Budget {
    let memory = megabytes.map(|megabytes| megabytes.get().saturating_mul(1 << 20)).or_else(default_memory);
    Budget::new(time, memory).with_address_space(address_space())
}

impl Limits {
    /// Takes the limits that are not given from the project.
    pub fn or_those_of(self, project: &Project) -> Self {
        let time_limit = self.time_limit.or(project.limits().time_limit);
        Limits { time_limit, memory_limit: self.memory_limit.or(project.limits().memory_limit), ..self }
    }

    /// Starts the budget and has the watchdog enforce it. This is enough for a command that needs no thread pool and
    /// that Ctrl-C simply ends.
    pub fn watched_budget(&self) -> Budget {
        let budget = budget(self.time_limit, self.memory_limit);
        watchdog::watch(&budget, true);
        budget
    }

    /// Starts the budget, and sets up the spinner, the global thread pool and Ctrl-C, so call it only once. The first
    /// Ctrl-C interrupts the work, and the second ends the process.
    pub fn start(&self, progress: &ProgressBar) -> Budget {
        let progress = progress.clone();
        let budget = self.watched_budget().observed(move |activity| {
            if progress.is_finished() {
                progress.reset();
            }
            progress.set_message(activity);
        });
        let interrupted = budget.clone();
        let mut presses = 0;
        // Without the handler Ctrl-C simply ends the program, and without the pool rayon makes its own.
        let _ = ctrlc::set_handler(move || {
            presses += 1;
            if presses > 1 {
                std::process::exit(130);
            }
            interrupted.interrupt();
        });
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let affordable = address_space().map(|bytes| (bytes / ADDRESS_SPACE_PER_THREAD).clamp(1, cores()));
        let threads = self.threads.map(|threads| threads as usize).or(affordable);
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build_global();
        budget
    }
}
