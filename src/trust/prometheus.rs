//! Fetches samples from Prometheus's HTTP API, in chunks of time.

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::endpoint::{Endpoint, items};
use super::series::{Recorder, Sample};
use super::time::{self, Micros, SECOND};
use crate::policy::{Orchestrator, Query};

const MILLI: Micros = 1000;
const LONGEST_CHUNK: Micros = 3600 * SECOND;
/// Prometheus refuses more than 11,000 points a series.
const MAX_STEPS: Micros = 10_000;
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// Why a request failed, which decides whether it is tried again.
#[derive(Debug)]
pub enum Failure {
    /// The server is unavailable, and the same request may work later.
    Outage(String),
    /// The request is rejected, and repeating it will not help.
    Refusal(String),
    /// The reply would be too large, and a shorter chunk of time may work.
    TooLarge(String),
}

/// One series of a reply.
struct Series {
    metric: usize,
    /// Its cluster, node and task.
    place: [String; 3],
    /// Its other labels, which tell it from other series in the same place. With none, a query has joined the replicas.
    labels: String,
    points: Vec<(Micros, f64)>,
}

/// What the server has of all metrics for one chunk of time.
#[derive(Default)]
struct Chunk {
    series: Vec<Series>,
    /// The metrics of which samples may be missing, each with the time for which that is so.
    partial: Vec<(usize, Range<Micros>)>,
    warnings: Vec<String>,
}

/// A client that runs an orchestrator's queries.
pub struct Prometheus<'a> {
    orchestrator: &'a Orchestrator,
    endpoint: Endpoint,
    /// The length of time that one request covers. It is halved when a reply is too large.
    chunk_length: Micros,
    /// The nodes whose names quote a credential. Each is reported by its position here instead.
    hidden_nodes: IndexSet<String>,
}

/// Whether a PromQL query is a bare series selector: a metric's name, labels in braces, or both.
pub fn is_selector(query: &str) -> bool {
    let labels =
        query.trim().trim_start_matches(|next: char| next.is_ascii_alphanumeric() || "_:".contains(next)).trim_start();
    let mut quote = None;
    let mut is_escaped = false;
    // Find the first closing brace that is outside a quoted string.
    let closes = |next: char| {
        let is_unescaped = !std::mem::take(&mut is_escaped);
        match quote {
            None => quote = "'\"`".contains(next).then_some(next),
            Some(open) if is_unescaped => {
                (quote, is_escaped) = (quote.filter(|_| next != open), next == '\\' && open != '`')
            }
            Some(_) => {}
        }
        quote.is_none() && next == '}'
    };
    labels.is_empty() || (labels.starts_with('{') && labels.find(closes) == Some(labels.len() - 1))
}

/// The interval at which an expression is evaluated, which is a third of a window unless the spec gives one.
pub fn step(orchestrator: &Orchestrator, query: &Query) -> Micros {
    (time::from_seconds(query.step.unwrap_or(orchestrator.window / 3.0)) / MILLI).max(1) * MILLI
}

fn timestamp(time: Micros) -> String {
    format!("{:.3}", time::to_seconds(time))
}

impl<'a> Prometheus<'a> {
    /// Creates a client that asks the endpoint for the orchestrator's metrics.
    pub fn new(orchestrator: &'a Orchestrator, endpoint: Endpoint) -> Self {
        let steps = orchestrator
            .metrics()
            .filter(|(_, query)| !is_selector(&query.text))
            .map(|(_, query)| step(orchestrator, query));
        let chunk_length = steps.map(|step| step.saturating_mul(MAX_STEPS)).fold(LONGEST_CHUNK, Micros::min);
        Prometheus { orchestrator, endpoint, chunk_length, hidden_nodes: IndexSet::new() }
    }

    /// Sanitises text from the server, which may quote the request's credentials or imitate our own output.
    fn printable(&self, text: &str) -> String {
        self.endpoint.secrets.printable(text)
    }

    /// Hides a node's name if it quotes a credential. It is the one label that reaches the reports without being
    /// declared in the spec.
    fn node_name(&mut self, label: &str) -> String {
        if !self.endpoint.secrets.are_quoted_in(label) {
            return label.to_owned();
        }
        format!("(hidden {})", self.hidden_nodes.insert_full(label.to_owned()).0 + 1)
    }

    /// Sends one request, and classifies any failure.
    fn request(&self, path: &str, parameters: &[(&str, String)]) -> Result<Json, Failure> {
        let failure = |error: ureq::Error| match error {
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                Failure::Refusal("the URL has a form that HTTP does not allow".into())
            }
            ureq::Error::BodyExceedsLimit(_) => {
                Failure::TooLarge(format!("a reply has at most {} MB", MAX_REPLY_BYTES >> 20))
            }
            error => Failure::Outage(self.printable(&error.to_string())),
        };
        let mut reply = self.endpoint.get(&format!("api/v1/{path}"), parameters).map_err(failure)?;
        let body = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(failure)?;
        let json: Json = serde_json::from_slice(&body).unwrap_or_default();
        // Gateways, and Mimir for a missing tenant, say what is wrong in plain text.
        let message = || match (json["error"].as_str(), String::from_utf8_lossy(&body).trim()) {
            (Some(error), _) => self.printable(error),
            (None, "") => reply.status().to_string(),
            (None, text) => format!("{}: {}", reply.status(), self.printable(text)),
        };
        match reply.status().as_u16() {
            200 if json["status"] == "success" && json["data"]["resultType"] == "matrix" => Ok(json),
            200 => Err(Failure::Refusal("its reply is not one of Prometheus's HTTP API".into())),
            300..400 => Err(Failure::Refusal(format!("{}; a redirect is not followed", reply.status()))),
            // Each server words its limits in its own way, so any query that cannot be executed is tried on less time.
            413 | 422 => Err(Failure::TooLarge(message())),
            408 | 429 | 499.. => Err(Failure::Outage(message())),
            _ => Err(Failure::Refusal(message())),
        }
    }

    /// Runs one query over a chunk of time.
    ///
    /// `query_range` carries a value forward for minutes, which would hide a gap, so a selector's raw samples are
    /// fetched instead. The range is a little longer than the chunk, since versions differ on whether it includes its
    /// start.
    fn reply(&self, query: &Query, from: Micros, until: Micros) -> Result<Json, Failure> {
        if is_selector(&query.text) {
            let range = format!("{}[{}ms]", query.text.trim(), (until - from) / MILLI + 2);
            return self.request("query", &[("query", range), ("time", timestamp(until))]);
        }
        let step = step(self.orchestrator, query);
        // Evaluate at multiples of the step, so that the times do not depend on where a chunk begins.
        let first = (from + step - 1).div_euclid(step) * step;
        if first >= until {
            return Ok(Json::Null);
        }
        self.request(
            "query_range",
            &[
                ("query", query.text.clone()),
                ("start", timestamp(first)),
                ("end", timestamp(until)),
                ("step", timestamp(step)),
            ],
        )
    }

    /// Fetches all metrics for one chunk of time.
    fn chunk(&self, from: Micros, until: Micros) -> Result<Chunk, Failure> {
        let mut chunk = Chunk::default();
        for (metric, (name, query)) in self.orchestrator.metrics().enumerate() {
            let named = |why: &str| format!("for `{name}`, {why}");
            let reply = self.reply(query, from, until).map_err(|failure| match failure {
                Failure::Refusal(why) => Failure::Refusal(named(&why)),
                Failure::TooLarge(why) => Failure::TooLarge(named(&why)),
                outage => outage,
            })?;
            // Thanos warns where a store did not answer, and VictoriaMetrics sets a flag.
            let warning =
                |text: &Json| format!("Prometheus warns: {}", self.printable(text.as_str().unwrap_or_default()));
            let mut warnings = Vec::from_iter(items(&reply["warnings"]).map(warning));
            warnings.extend((reply["isPartial"] == true).then(|| "the reply is partial".to_owned()));
            chunk.partial.extend((!warnings.is_empty()).then_some((metric, from..until)));
            for found in items(&reply["data"]["result"]) {
                let time_of =
                    |pair: &Json| Some(time::from_seconds(pair[0].as_f64()?)).filter(|it| (from..until).contains(it));
                let point = |pair: &Json| Some((time_of(pair)?, pair[1].as_str()?.parse::<f64>().ok()?));
                let points = Vec::from_iter(items(&found["values"]).filter_map(point));
                if points.iter().any(|(_, value)| !value.is_finite()) {
                    warnings.push("some samples are not numbers, and count as missing".into());
                }
                let histograms = || items(&found["histograms"]).filter_map(time_of);
                if let (Some(first), Some(last)) = (histograms().next(), histograms().next_back()) {
                    warnings.push(
                        "some samples are native histograms, and count as missing; use `histogram_quantile`".into(),
                    );
                    chunk.partial.push((metric, first..last + 1));
                }
                let place =
                    query.labels.each_ref().map(|label| found["metric"][label].as_str().unwrap_or_default().to_owned());
                let others =
                    found["metric"].as_object().into_iter().flatten().filter(|(key, _)| !query.labels.contains(key));
                let labels = BTreeMap::from_iter(others).iter().map(|(key, value)| format!("{key}={value},")).collect();
                chunk.series.push(Series { metric, place, labels, points });
            }
            chunk.warnings.extend(warnings.iter().map(|why| named(why)));
        }
        Ok(chunk)
    }

    /// Records all samples of the chunk that starts at `from`, or none if a request fails. Returns the end of the
    /// chunk, which is at most `limit`, and the warnings about it.
    pub fn fetch(
        &mut self,
        from: Micros,
        limit: Micros,
        recorder: &mut Recorder,
    ) -> Result<(Micros, Vec<String>), Failure> {
        let mut until = limit.min(from + self.chunk_length);
        let mut is_shortened = false;
        let Chunk { series, partial, mut warnings } = loop {
            match self.chunk(from, until) {
                Err(Failure::TooLarge(_)) if until - from > SECOND => until = from + (until - from) / 2 / MILLI * MILLI,
                // No length helps, so the query itself is at fault.
                Err(Failure::TooLarge(why)) => return Err(Failure::Refusal(why)),
                chunk => break chunk?,
            }
            is_shortened = true;
        };
        if is_shortened {
            self.chunk_length = until - from;
        }
        partial.into_iter().for_each(|(metric, during)| recorder.mark_partial(metric, during));
        let names: Vec<&str> = self.orchestrator.metrics().map(|(name, _)| name).collect();
        for Series { metric, place: [cluster, node, task], labels, points } in &series {
            let node = &self.node_name(node);
            let names = [cluster, node, task, names[*metric]].map(str::as_bytes);
            let added = points
                .iter()
                .try_for_each(|&(time, value)| recorder.add_from(labels.as_bytes(), Sample { time, names, value }));
            warnings.extend(added.err().map(|why| format!("a series is left out: {}", self.printable(&why))));
        }
        Ok((until, warnings))
    }
}
