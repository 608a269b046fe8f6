//! Holds a project against the parts of Compose's schema that people get wrong: which keys there are, and whether each
//! takes a list, a map, a string or a duration.

use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::likeness::TOP_KEYS;
use crate::formats::compose::profiles::DEFAULT_SELECTION;
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::is_duration;
use crate::formats::compose::service::Service;
use crate::formats::compose::setting::{Setting, Shape};
use crate::formats::yaml::is_near_miss;
use crate::source::Span;

/// The keys of a service that both Compose and `docker stack deploy` take.
pub const COMMON_KEYS: &str = "build cap_add cap_drop cgroup_parent command configs container_name credential_spec \
    depends_on deploy devices dns dns_search domainname entrypoint env_file environment expose external_links extra_hosts \
    healthcheck hostname image init ipc isolation labels links logging mac_address network_mode networks oom_score_adj \
    pid ports privileged read_only restart secrets security_opt shm_size stdin_open stop_grace_period stop_signal sysctls \
    tmpfs tty ulimits user userns_mode volumes working_dir";
/// The keys of a service that only Compose takes.
pub const COMPOSE_KEYS: &str = "annotations attach blkio_config cgroup cpu_count cpu_percent cpu_period cpu_quota \
    cpu_rt_period cpu_rt_runtime cpu_shares cpus cpuset develop device_cgroup_rules dns_opt extends gpus group_add \
    label_file mem_limit mem_reservation mem_swappiness memswap_limit models oom_kill_disable pids_limit platform \
    post_start pre_start pre_stop profiles provider pull_policy pull_refresh_after runtime scale storage_opt \
    use_api_socket uts volumes_from";
const UPDATE_KEYS: &str = "parallelism delay failure_action monitor max_failure_ratio order";
/// The keys of the maps inside a service.
const INNER_KEYS: [(&str, &str); 9] = [
    ("healthcheck", "disable interval retries test timeout start_period start_interval"),
    ("deploy", "mode endpoint_mode replicas labels rollback_config update_config resources restart_policy placement"),
    ("deploy.restart_policy", "condition delay max_attempts window"),
    ("deploy.update_config", UPDATE_KEYS),
    ("deploy.rollback_config", UPDATE_KEYS),
    ("deploy.placement", "constraints preferences max_replicas_per_node"),
    ("deploy.resources", "limits reservations"),
    ("deploy.resources.limits", "cpus memory pids"),
    ("deploy.resources.reservations", "cpus memory generic_resources devices"),
];
/// The keys of a service that take only some shapes.
const SHAPES: [(&str, &[Shape], &str); 4] = [
    (
        "ports expose volumes volumes_from links profiles secrets configs devices cap_add cap_drop security_opt",
        &[Shape::List],
        "a list",
    ),
    ("environment labels networks depends_on extra_hosts", &[Shape::List, Shape::Map], "a list or a map"),
    ("healthcheck logging", &[Shape::Map], "a map"),
    ("image restart container_name network_mode", &[Shape::Scalar], "a string"),
];
const DURATIONS: [&str; 11] = [
    "healthcheck.interval",
    "healthcheck.timeout",
    "healthcheck.start_period",
    "healthcheck.start_interval",
    "stop_grace_period",
    "deploy.restart_policy.delay",
    "deploy.restart_policy.window",
    "deploy.update_config.delay",
    "deploy.update_config.monitor",
    "deploy.rollback_config.delay",
    "deploy.rollback_config.monitor",
];

pub fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// Judges a key that is not among the `known` ones. It is a sure mistake if it is a slip, or belongs elsewhere. Any other
/// may be a key of a later Docker.
fn unknown_key<'k>(key: &str, mut known: impl Iterator<Item = &'k str>) -> (Level, String) {
    let refusal = format!("additional property `{key}` is not allowed");
    let elsewhere = [COMMON_KEYS, COMPOSE_KEYS].into_iter().chain(INNER_KEYS.map(|(_, keys)| keys));
    match known.find(|meant| is_near_miss(key, meant)) {
        Some(meant) => (Level::Error, format!("{refusal}; did you mean `{meant}`?")),
        None if elsewhere.into_iter().any(|keys| has_word(keys, key)) => {
            (Level::Error, format!("{refusal} at this depth"))
        }
        None => (Level::Warning, format!("{refusal}, unless a later Docker has it")),
    }
}

/// Lists the keys of a map that are neither among the `known` words nor extensions.
fn unknown_keys(map: &Setting, known: &[&str]) -> Vec<(Span, Level, String)> {
    let known = || known.iter().flat_map(|words| words.split(' '));
    let is_unknown = |key: &str| !key.starts_with("x-") && known().all(|known| known != key);
    let judged = |(key, value): (String, Setting)| {
        let (level, reason) = unknown_key(&key, known());
        (value.span, level, reason)
    };
    map.entries().into_iter().filter(|(key, _)| is_unknown(key)).map(judged).collect()
}

fn of_service(index: usize, service: &Service) -> Vec<Fault> {
    let settings = &service.settings;
    let mut unknown = unknown_keys(settings, &[COMMON_KEYS, COMPOSE_KEYS]);
    for (path, keys) in INNER_KEYS {
        unknown.extend(settings.at(path).iter().flat_map(|map| unknown_keys(map, &[keys])));
    }
    let mut found = Vec::new();
    for (name, options) in settings.get("depends_on").map(|map| map.entries()).unwrap_or_default() {
        unknown.extend(unknown_keys(&options, &["condition required restart"]));
        if options.get("condition").is_none() {
            let advice = Advice::set_option(&name, "condition", "service_started");
            found.push(Fault::refusal(index, options.span, "a dependency needs a `condition`").advising(advice));
        }
    }
    found.extend(
        unknown.into_iter().map(|(span, level, reason)| Fault { level, ..Fault::refusal(index, span, reason) }),
    );
    for (key, value) in settings.entries() {
        let Some((_, shapes, wanted)) = SHAPES.iter().find(|(keys, ..)| has_word(keys, &key)) else { continue };
        if !shapes.contains(&value.shape()) || value.is_bool() {
            found.push(Fault::refusal(index, value.span, format!("`{key}` must be {wanted}")));
        }
    }
    if !service.has_source() {
        let predicate = "will be refused for lack of `image` or `build`, unless this is an overlay; if so, name its base first, with `-f`";
        found.push(Fault::new(Claim::ComesUp, Level::Warning, index, service.span, predicate));
    }
    for path in DURATIONS {
        let Some(duration) = settings.at(path) else { continue };
        if duration.is_number() || duration.known().is_some_and(|value| !is_duration(&value.text)) {
            found.push(Fault::refusal(
                index,
                duration.span,
                format!("`{path}` must be a duration with a unit, such as `30s`"),
            ));
        }
    }
    found
}

/// The schema is applied before the profiles, so these faults count under every selection.
pub fn faults(project: &Project) -> Vec<Fault> {
    let at_top = unknown_keys(&project.source.definitions.top, &TOP_KEYS).into_iter();
    let at_top = at_top.map(|(span, level, reason)| Fault { level, ..Fault::refusal_of_file(span, reason) });
    let in_services = project.services.iter().enumerate().flat_map(|(index, it)| of_service(index, it));
    at_top.chain(in_services).map(|fault| fault.under(DEFAULT_SELECTION)).collect()
}
