//! Finds out whether a service's image has a health check, from a local Dockerfile or from the image's name.

use std::path::PathBuf;

use hashbrown::HashMap;

use super::setting::{Setting, Shape};
use crate::formats::Files;

/// Docker Official Images that have no `HEALTHCHECK`. Their maintainers add none as a rule.
const WITHOUT_CHECK: [&str; 34] = [
    "scratch",
    "alpine",
    "busybox",
    "debian",
    "ubuntu",
    "fedora",
    "golang",
    "node",
    "php",
    "python",
    "ruby",
    "rust",
    "eclipse-temurin",
    "openjdk",
    "cassandra",
    "couchdb",
    "elasticsearch",
    "influxdb",
    "mariadb",
    "memcached",
    "mongo",
    "mysql",
    "nats",
    "neo4j",
    "postgres",
    "rabbitmq",
    "redis",
    "solr",
    "zookeeper",
    "caddy",
    "haproxy",
    "httpd",
    "nginx",
    "traefik",
];

/// What is known of an image's own health check.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ImageCheck {
    Present,
    Absent,
    Unknown,
}

/// Returns the name of an image without Docker Hub's prefixes, and without its tag or digest.
fn repository(image: &str) -> &str {
    let name = image.split('@').next().unwrap_or_default();
    let name = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name);
    name.trim_start_matches("docker.io/").trim_start_matches("library/")
}

fn of_name(image: &str) -> ImageCheck {
    if WITHOUT_CHECK.contains(&repository(image)) { ImageCheck::Absent } else { ImageCheck::Unknown }
}

/// Splits a Dockerfile into its instructions, each as its words. Comments and here-documents are left out.
fn instructions(dockerfile: &str) -> Vec<Vec<&str>> {
    let mut instructions = Vec::new();
    let mut words = Vec::new();
    let mut lines = dockerfile.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    while let Some(line) = lines.next() {
        words.extend(line.trim_end_matches('\\').split_whitespace());
        if line.ends_with('\\') {
            continue;
        }
        let ends = words.iter().filter_map(|word: &&str| word.strip_prefix("<<"));
        for end in ends.map(|end| end.trim_matches(['-', '"', '\''])).filter(|end| end.starts_with(char::is_alphabetic))
        {
            lines.find(|line| *line == end);
        }
        instructions.push(std::mem::take(&mut words));
    }
    instructions
}

/// Follows the stages of a Dockerfile up to `target`, or to the last one.
fn of_dockerfile(dockerfile: &str, target: Option<&str>) -> ImageCheck {
    let mut stages: Vec<(Option<&str>, ImageCheck)> = Vec::new();
    let named = |stages: &[(Option<&str>, ImageCheck)], wanted: &str| {
        stages.iter().rfind(|(name, _)| name.is_some_and(|name| name.eq_ignore_ascii_case(wanted))).map(|stage| stage.1)
    };
    for mut words in instructions(dockerfile) {
        words.retain(|word| !word.starts_with("--"));
        match (&words[..], stages.last_mut()) {
            ([from, base, rest @ ..], _) if from.eq_ignore_ascii_case("FROM") => {
                let inherited = named(&stages, base).unwrap_or_else(|| of_name(base));
                stages.push((rest.get(1).copied(), inherited));
            }
            ([keyword, kind, ..], Some((_, check))) if keyword.eq_ignore_ascii_case("HEALTHCHECK") => {
                *check = if kind.eq_ignore_ascii_case("NONE") { ImageCheck::Absent } else { ImageCheck::Present };
            }
            _ => {}
        }
    }
    let found = target.map_or(stages.last().map(|stage| stage.1), |target| named(&stages, target));
    found.unwrap_or(ImageCheck::Unknown)
}

/// The Dockerfiles that have been read, by their paths.
#[derive(Default)]
pub struct Dockerfiles(HashMap<PathBuf, Option<String>>);

impl Dockerfiles {
    /// Finds out about the image of a service. Where it has a `build`, the name is only the tag of what is built.
    pub fn image_check(&mut self, files: &mut Files, service: &Setting) -> ImageCheck {
        match service.get("build") {
            Some(build) => self.of_build(files, &build).unwrap_or(ImageCheck::Unknown),
            None => service.known_at("image").map_or(ImageCheck::Unknown, |image| of_name(&image.text)),
        }
    }

    fn of_build(&mut self, files: &mut Files, build: &Setting) -> Option<ImageCheck> {
        // The outer `None` is a value that is not known, and the inner one a key that is missing.
        let text = |key: &str| build.get(key).map_or(Some(None), |value| Some(Some(value.known()?.text)));
        let target = text("target")?;
        if let Some(inline) = text("dockerfile_inline")? {
            return Some(of_dockerfile(&inline, target.as_deref()));
        }
        let context = if build.shape() == Shape::Scalar { Some(build.clone()) } else { build.get("context") };
        let folder = match context {
            Some(context) => context.folder()?.join(context.known()?.text),
            None => build.folder()?.to_owned(),
        };
        let path = folder.join(text("dockerfile")?.as_deref().unwrap_or("Dockerfile"));
        let read = |path: &PathBuf| files.exists(path).then(|| files.read(path, path, None).ok()).flatten();
        Some(of_dockerfile(self.0.entry(path).or_insert_with_key(read).as_ref()?, target.as_deref()))
    }
}
