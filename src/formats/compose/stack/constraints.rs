//! Placement constraints, as swarmkit parses and matches them.

use super::cluster::Node;
use crate::formats::compose::quantities::is_in_subnet;

/// The attributes whose value is that of one node only.
const IDENTITIES: [&str; 3] = ["node.id", "node.hostname", "node.ip"];
const ROLES: [&str; 2] = ["manager", "worker"];
const OTHER_ATTRIBUTES: [&str; 3] = ["node.role", "node.platform.os", "node.platform.arch"];
const LABEL_PREFIXES: [&str; 2] = ["node.labels.", "engine.labels."];

/// A test of one attribute of a node.
#[derive(Clone, PartialEq, Eq)]
pub struct Constraint {
    /// The attribute. It is in lower case, but for the name of a label.
    key: String,
    is_equality: bool,
    /// The value, in lower case.
    value: String,
}

impl Constraint {
    /// Parses `KEY == VALUE` or `KEY != VALUE`, or says why the engine refuses the text.
    pub fn parse(text: &str) -> Result<Constraint, &'static str> {
        let is_equality = text.contains("==");
        let (key, value) =
            text.split_once(if is_equality { "==" } else { "!=" }).ok_or("a constraint needs `==` or `!=`")?;
        let consists_of =
            |text: &str, signs: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it));
        let key = key.trim();
        if key.len() < 2
            || !key.starts_with(|first: char| first == '_' || first.is_alphabetic())
            || !consists_of(key, "-_.")
        {
            return Err("the key of this constraint is invalid");
        }
        let value = value.trim().to_lowercase();
        if value.is_empty() || !consists_of(&value, ":-_ \t.*()?+[]\\^$|/") {
            return Err("the value of this constraint is invalid; it takes no quotes");
        }
        let lower_case = key.to_lowercase();
        let prefix = LABEL_PREFIXES.into_iter().find(|prefix| lower_case.starts_with(prefix));
        let key = prefix.map_or(lower_case, |prefix| format!("{prefix}{}", &key[prefix.len()..]));
        Ok(Constraint { key, is_equality, value })
    }

    /// Whether nodes have such an attribute. A constraint on any other matches no node, even with `!=`.
    pub fn has_known_key(&self) -> bool {
        IDENTITIES.iter().chain(&OTHER_ATTRIBUTES).any(|known| self.key == *known)
            || LABEL_PREFIXES.iter().any(|prefix| self.key.starts_with(prefix) && self.key.len() > prefix.len())
    }

    /// Whether nearly every node meets it.
    pub fn is_usual(&self) -> bool {
        self.key == "node.platform.os" && self.is_equality == (self.value == "linux")
    }

    /// Whether it asks for a value that no node reports. An engine gives its architecture as `x86_64` or `aarch64`.
    fn asks_for_no_value(&self) -> bool {
        self.is_equality
            && match self.key.as_str() {
                "node.role" => !ROLES.contains(&self.value.as_str()),
                "node.platform.arch" => ["amd64", "arm64"].contains(&self.value.as_str()),
                _ => false,
            }
    }

    /// Whether at most one node can match.
    pub fn names_one_node(&self) -> bool {
        self.is_equality && IDENTITIES.contains(&self.key.as_str()) && !self.value.contains('/')
    }

    pub fn matches(&self, node: &Node) -> bool {
        let actual = node.attributes.get(&self.key).map_or("", String::as_str);
        let is_equal = match self.key.as_str() {
            "node.ip" => is_in_subnet(actual, &self.value),
            _ => self.has_known_key().then(|| actual.to_lowercase() == self.value),
        };
        is_equal == Some(self.is_equality)
    }

    fn contradicts(&self, other: &Constraint) -> bool {
        let is_exact =
            self.key == other.key && !(self.key == "node.ip" && [self, other].iter().any(|it| it.value.contains('/')));
        let excludes_both_roles =
            self.key == "node.role" && [self, other].iter().all(|it| ROLES.contains(&it.value.as_str()));
        is_exact
            && match (self.is_equality, other.is_equality) {
                (true, true) => self.value != other.value,
                (false, false) => self.value != other.value && excludes_both_roles,
                _ => self.value == other.value,
            }
    }
}

/// Returns the position of the first constraint that no node can meet together with those before it.
pub fn first_impossible(constraints: &[&Constraint]) -> Option<usize> {
    (0..constraints.len()).find(|&position| {
        let constraint = constraints[position];
        !constraint.has_known_key()
            || constraint.asks_for_no_value()
            || constraints[..position].iter().any(|earlier| earlier.contradicts(constraint))
    })
}
