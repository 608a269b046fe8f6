//! The options that bound a run, and Ctrl-C.

use std::num::NonZeroUsize;
use std::time::Duration;

use downbeat::budget::Budget;
use indicatif::ProgressBar;

/// The share of the machine's free memory that a run may use by default.
const DEFAULT_MEMORY_PERCENT: u64 = 80;
const MOST_THREADS: u64 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Stop after this long, or in a sweep go on to the next values; what is undecided by then is unknown
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Give up on what needs more memory than this [default: 80% of what is available]
    #[arg(long, value_name = "MB")]
    memory_limit: Option<NonZeroUsize>,
    /// The results are the same on any number [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_THREADS))]
    threads: Option<u64>,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds, such as 30 or 0.5".into())
}

pub fn default_memory() -> Option<usize> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let available =
        system.available_memory().min(system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory));
    usize::try_from(available / 100 * DEFAULT_MEMORY_PERCENT).ok().filter(|&bytes| bytes > 0)
}

impl Limits {
    /// Sets up the threads and Ctrl-C too, and so is called once.
    pub fn start(&self, progress: &ProgressBar) -> Budget {
        let memory = self.memory_limit.map(|megabytes| megabytes.get().saturating_mul(1 << 20)).or_else(default_memory);
        let progress = progress.clone();
        let budget = Budget::new(self.time_limit, memory).observed(move |doing| {
            if progress.is_finished() {
                progress.reset();
            }
            progress.set_message(doing);
        });
        let (interrupted, mut presses) = (budget.clone(), 0);
        // Without the handler Ctrl-C simply ends the program, and without the pool rayon makes its own.
        let _ = ctrlc::set_handler(move || {
            presses += 1;
            if presses > 1 {
                std::process::exit(130);
            }
            interrupted.interrupt();
        });
        let _ = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0) as usize).build_global();
        budget
    }
}
