//! Reads the ports that a service publishes, in the short and the long syntax.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::environment::Value;
use super::setting::{Setting, Shape};
use crate::formats::yaml::{Read, malformed};
use crate::source::Span;

const PROTOCOLS: [&str; 3] = ["tcp", "udp", "sctp"];

/// One item of `ports`.
#[derive(Clone)]
pub struct Port {
    pub span: Span,
    /// The address on the host. `None` is every address, of both families.
    pub address: Option<IpAddr>,
    /// The ports on the host, or `None` if the engine picks one.
    pub published: Option<RangeInclusive<u16>>,
    /// The ports in the container. Where several are published for one, a container takes any that is free.
    pub targets: RangeInclusive<u16>,
    pub protocol: &'static str,
    /// Whether a swarm publishes it on the task's own node, and not through the routing mesh.
    pub is_host_mode: bool,
    /// The published ports, as a message may show them.
    pub shown: String,
    /// Whether it is in the short syntax and has no variable.
    pub is_literal: bool,
}

impl Port {
    /// Whether it takes one free port of its range, and not all of them.
    pub fn takes_any(&self) -> bool {
        self.targets.len() == 1 && self.published.as_ref().is_some_and(|ports| ports.len() > 1)
    }

    /// Whether the two cannot have the same port, because some address of the host would serve both.
    pub fn shares_address_with(&self, other: &Port) -> bool {
        let overlap = |one: IpAddr, other: IpAddr| {
            one == other || (one.is_ipv4() == other.is_ipv4() && (one.is_unspecified() || other.is_unspecified()))
        };
        self.protocol == other.protocol
            && self.address.zip(other.address).is_none_or(|(one, other)| overlap(one, other))
    }

    /// Whether the two publish a port of the same number and protocol.
    pub fn shares_number_with(&self, other: &Port) -> bool {
        let ranges = self.published.as_ref().zip(other.published.as_ref());
        self.protocol == other.protocol
            && ranges.is_some_and(|(one, other)| one.start() <= other.end() && other.start() <= one.end())
    }

    /// Whether both map the ports that they have in common in the same way, so that Compose keeps only one of them.
    pub fn repeats(&self, other: &Port) -> bool {
        !self.takes_any() && !other.takes_any() && self.mapping() == other.mapping()
    }

    /// Returns the address, the protocol, and how far each published port lies from its target.
    fn mapping(&self) -> (IpAddr, &'static str, Option<i32>) {
        let offset = self.published.as_ref().map(|ports| i32::from(*ports.start()) - i32::from(*self.targets.start()));
        (self.address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), self.protocol, offset)
    }
}

fn range(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
}

/// Parses the parts that both syntaxes have. All but the target may be empty.
fn from_parts(span: Span, address: &str, published: &str, targets: &str, protocol: &str) -> Option<Port> {
    let address = address.trim_start_matches('[').trim_end_matches(']');
    let port = Port {
        span,
        address: if address.is_empty() { None } else { Some(address.parse().ok()?) },
        published: if matches!(published, "" | "0") { None } else { Some(range(published)?) },
        targets: range(targets)?,
        protocol: PROTOCOLS.into_iter().find(|known| protocol.is_empty() || known.eq_ignore_ascii_case(protocol))?,
        is_host_mode: false,
        shown: published.to_owned(),
        is_literal: false,
    };
    let is_paired =
        port.targets.len() == 1 || port.published.as_ref().is_none_or(|all| all.len() == port.targets.len());
    is_paired.then_some(port)
}

/// Parses `[[ADDRESS:]PUBLISHED:]TARGET[/PROTOCOL]`.
fn short(value: &Value) -> Option<Port> {
    let (mapping, protocol) = value.text.split_once('/').unwrap_or((&value.text, ""));
    let mut parts = mapping.rsplitn(3, ':');
    let targets = parts.next()?;
    let published = parts.next().unwrap_or_default();
    let port = from_parts(value.span, parts.next().unwrap_or_default(), published, targets, protocol)?;
    Some(Port { shown: value.shown(published).to_owned(), is_literal: value.text == value.written, ..port })
}

fn long(item: &Setting) -> Option<Port> {
    let text = |key: &str| item.known_at(key).map(|value| value.text).unwrap_or_default();
    let port = from_parts(item.span, &text("host_ip"), &text("published"), &text("target"), &text("protocol"))?;
    let shown = item.known_at("published").map(|value| value.written).unwrap_or_default();
    Some(Port { is_host_mode: text("mode") == "host", shown, ..port })
}

/// Reads a service's ports, but for those that need a variable which is not set. Of two that are the same, the later
/// one is kept.
pub fn read(settings: &Setting) -> Read<Vec<Port>> {
    let mut ports = IndexMap::new();
    for item in settings.items_at("ports") {
        let is_unknown = |key: &str| item.get(key).is_some_and(|part| part.known().is_none());
        let port = match (item.shape(), item.known()) {
            (Shape::Map, _) if ["target", "published", "host_ip"].into_iter().any(is_unknown) => continue,
            (Shape::Map, _) => long(&item),
            (Shape::Scalar, None) => continue,
            (_, value) => value.as_ref().and_then(short),
        };
        let port = port.ok_or_else(|| {
            malformed(item.span, "this port cannot be read")
                .help("write it as `[[IP:]PUBLISHED:]TARGET[/PROTOCOL]`, with ports up to 65535")
        })?;
        ports.insert((port.mapping(), port.published.clone(), port.targets.clone()), port);
    }
    Ok(ports.into_values().collect())
}
