//! Reads metrics from Prometheus, one time range after another. A range is recorded only once all of it has arrived.

use std::io;
use std::time::{Duration, SystemTime};

use downbeat::policy::Orchestrator;
use downbeat::source::{Code, Diagnostic};
use downbeat::trust::prometheus::{self, Failure, Prometheus};
use downbeat::trust::time::{self, Micros, SECOND};
use downbeat::trust::{Endpoint, Recorder};

use super::watch::Watch;
use crate::cli::Status;
use crate::cli::limits::seconds;

/// The environment variable that holds the bearer token.
pub const TOKEN: &str = "DOWNBEAT_PROMETHEUS_TOKEN";
/// How often a request is tried without `--follow`. The pauses back off exponentially from half a second.
const TRIES: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// At most about this many warnings are remembered, so that they are not repeated.
const MAX_WARNINGS_KEPT: usize = 1000;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Prometheus", group(clap::ArgGroup::new("range").multiple(true).args(["start", "follow"])))]
pub struct Arguments {
    /// The address of the server. A bearer token is taken from DOWNBEAT_PROMETHEUS_TOKEN
    #[arg(long, value_name = "URL", requires = "range")]
    prometheus: Option<String>,
    /// Send this header with each request, such as `X-Scope-OrgID: team`; may be repeated
    #[arg(long, value_name = "NAME: VALUE", requires = "prometheus")]
    header: Vec<String>,
    /// The start of the range: seconds since 1970, RFC 3339, or a time ago such as `90m` [default with --follow: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "metrics")]
    start: Option<Micros>,
    /// The end of the range, written like --start [default: now, or with --follow never]
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "metrics")]
    end: Option<Micros>,
    /// Keep polling for new samples
    #[arg(long, conflicts_with = "metrics")]
    pub follow: bool,
    /// How long a sample may take to reach the server
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "10")]
    lag: Duration,
    /// The time limit for each request
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    timeout: Duration,
}

/// The pauses between the tries of a request that gets no answer.
pub struct Backoff {
    failures: u32,
    is_patient: bool,
}

impl Backoff {
    /// With `is_patient`, there is no limit on the tries.
    pub fn new(is_patient: bool) -> Self {
        Backoff { failures: 0, is_patient }
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    pub fn may_retry(&self) -> bool {
        self.is_patient || self.failures + 1 < TRIES
    }

    pub fn pause(&mut self) {
        std::thread::sleep((Duration::from_millis(500) * (1 << self.failures.min(4))).min(LONGEST_PAUSE));
        self.failures = self.failures.saturating_add(1);
    }
}

impl Arguments {
    /// Returns what tells the system that is followed from others, if one is.
    pub fn followed(&self) -> Option<String> {
        self.follow.then(|| format!("{:?} {:?}", self.prometheus, self.header))
    }
}

pub fn now() -> Micros {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Micros * 1000)
}

/// Parses an absolute time, or a time ago such as `90m`.
fn parse_time(text: &str) -> Result<Micros, String> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)];
    let ago =
        units.iter().find_map(|(unit, size)| Some(Micros::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * size));
    ago.map_or_else(
        || time::parse(text).map_err(|why| format!("it {why}")),
        |ago| Ok(now().saturating_sub(ago.saturating_mul(SECOND)).max(0)),
    )
}

fn refusal(why: &str) -> Diagnostic {
    Diagnostic::new(Code::Usage, format!("Prometheus cannot be asked: {why}"))
}

/// Fetches the samples of the range, and passes each window to `watch` as soon as it is complete.
pub fn run(
    arguments: &Arguments,
    orchestrator: &Orchestrator,
    recorder: &mut Recorder,
    watch: &mut Watch,
) -> io::Result<()> {
    let token = std::env::var(TOKEN).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    let url = arguments.prometheus.as_deref().unwrap_or_default();
    let timeout = arguments.timeout.min(Duration::from_secs(86_400));
    let endpoint = Endpoint::new(url, token.as_deref(), timeout, &|name| std::env::var(name).ok());
    let with_headers = |endpoint| arguments.header.iter().try_fold(endpoint, |it: Endpoint, line| it.with_header(line));
    let mut server = match endpoint.and_then(with_headers) {
        Ok(endpoint) => Prometheus::new(orchestrator, endpoint),
        Err(why) => return watch.refuse(refusal(&why)),
    };
    let lag = time::from_seconds(arguments.lag.as_secs_f64().min(1e9));
    for (name, query) in orchestrator.metrics().filter(|(_, query)| !prometheus::is_selector(&query.text)) {
        let step = time::to_seconds(prometheus::step(orchestrator, query));
        watch
            .warn(&format!("note: `{name}` is an expression, so it is evaluated every {step} s, and may hide a gap"))?;
    }
    let end = arguments.end.map(|end| end + 1000).unwrap_or(if arguments.follow { Micros::MAX } else { now() });
    // Everything before `cursor` has been fetched.
    let mut cursor = arguments.start.unwrap_or(now() - lag);
    let mut backoff = Backoff::new(arguments.follow);
    let mut warned = std::collections::HashSet::new();
    let poll_interval = Duration::from_secs_f64(orchestrator.window / 4.0).min(LONGEST_PAUSE);
    if cursor >= end {
        return watch.refuse(Diagnostic::new(Code::Usage, "`--start` has to be before `--end`"));
    }
    let first = cursor;
    let is_live = arguments.follow || watch.acts();
    // A live run must not act on old windows while it catches up.
    let stale =
        |window: Micros| is_live.then(|| now() - lag - window - time::from_seconds(LONGEST_PAUSE.as_secs_f64()));
    while cursor < end && !watch.must_end() {
        let limit = if arguments.follow { end.min(now() - lag) } else { end };
        let fetched = if cursor < limit { server.fetch(cursor, limit, recorder) } else { Ok((cursor, Vec::new())) };
        // A proxy may refuse for as long as the server restarts.
        let fetched = fetched.map_err(|failure| match failure {
            Failure::Refusal(why) if arguments.follow && cursor > first => Failure::Outage(why),
            other => other,
        });
        match fetched {
            Ok((until, mut problems)) => {
                if arguments.follow && recorder.newest() == Micros::MIN && until - first >= recorder.window() {
                    problems.push("no sample has come yet; check the queries and `--lag`".into());
                }
                if std::mem::replace(&mut backoff, Backoff::new(arguments.follow)).has_failed() {
                    watch.warn("Prometheus answers again")?;
                }
                if warned.len() > MAX_WARNINGS_KEPT {
                    warned.clear();
                }
                problems
                    .into_iter()
                    .filter(|text| warned.insert(text.clone()))
                    .try_for_each(|text| watch.warn(&format!("warning: {text}")))?;
                cursor = until;
            }
            Err(Failure::Outage(why)) if backoff.may_retry() => {
                if !backoff.has_failed() {
                    watch.warn(&format!("warning: Prometheus does not answer ({why}); trying again"))?;
                }
                backoff.pause();
                continue;
            }
            Err(Failure::Outage(why)) => {
                watch.status = watch.status.max(Status::Undecided);
                return watch.warn(&format!(
                    "error: Prometheus does not answer ({why}); nothing is known from {} on",
                    time::shown(cursor)
                ));
            }
            Err(Failure::Refusal(why) | Failure::TooLarge(why)) => {
                return watch.refuse(refusal(&why));
            }
        }
        // Over a range, as in a file, the last window is the one with the last sample.
        let stale = stale(recorder.window());
        let closed = if arguments.follow { cursor } else { cursor.min(recorder.newest()) };
        std::iter::from_fn(|| recorder.close_by(closed)).try_for_each(|scores| watch.window(scores, stale))?;
        if cursor >= limit && cursor < end {
            std::thread::sleep(poll_interval);
        }
    }
    let stale = if arguments.follow { Some(Micros::MAX) } else { stale(recorder.window()) };
    std::iter::from_fn(|| recorder.close_rest()).try_for_each(|scores| watch.window(scores, stale))
}
