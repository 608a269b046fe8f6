//! Label selectors, as they select pods, namespaces and nodes.

use super::field::{Field, Labels};
use crate::formats::yaml::Read;

const OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
/// Only a selector of nodes has the operators after these.
const POD_OPERATORS: usize = 4;

#[derive(Clone, PartialEq, Eq)]
pub struct Requirement {
    pub key: String,
    pub operator: &'static str,
    pub values: Vec<String>,
}

/// A conjunction of requirements. With none, it selects everything.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Selector(pub Vec<Requirement>);

impl Requirement {
    fn read(field: Field, operators: &[&'static str]) -> Read<Self> {
        let field = field.with_only("key operator values")?;
        let operator = field.at("operator")?.one_of(operators)?.ok_or(field.refusal("needs an `operator`"))?;
        let listed = field.at("values")?;
        let values = listed.strings()?;
        match operator {
            "In" | "NotIn" => listed.demand(!values.is_empty(), "may not be empty under `In` or `NotIn`")?,
            "Gt" | "Lt" => listed.demand(values.len() == 1, "has to be one number under `Gt` or `Lt`")?,
            _ => listed.demand(values.is_empty(), "has to be empty under `Exists` or `DoesNotExist`")?,
        }
        Ok(Requirement { key: field.at("key")?.required_word()?.to_owned(), operator, values })
    }

    pub fn is_met_by(&self, value: Option<&str>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || value?.parse::<i64>().ok().zip(self.values[0].parse::<i64>().ok());
        match self.operator {
            "In" => is_listed(),
            "NotIn" => !is_listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            _ => numbers().is_some_and(|(value, bound)| value < bound),
        }
    }
}

/// Whether some labels meet all these requirements. It is enough to try no value, those that are named or next to a
/// bound, and one that is not named.
pub fn can_all_be_met(requirements: &[&Requirement]) -> bool {
    requirements.iter().all(|requirement| {
        let on_key = || requirements.iter().filter(|other| other.key == requirement.key);
        let named = || on_key().flat_map(|other| other.values.iter().cloned());
        let nearby = named()
            .filter_map(|value| value.parse::<i32>().ok())
            .flat_map(|bound| [-1, 1].map(|step| (i64::from(bound) + step).to_string()));
        let mut values = named().chain(nearby).chain([" ".to_owned()]).map(Some).chain([None]);
        values.any(|value| on_key().all(|other| other.is_met_by(value.as_deref())))
    })
}

impl Selector {
    /// Creates the selector that asks for all these labels.
    pub fn of(labels: Labels) -> Self {
        Selector(
            labels.into_iter().map(|(key, value)| Requirement { key, operator: "In", values: vec![value] }).collect(),
        )
    }

    /// Reads `matchLabels` and `matchExpressions`. A selector that is left out selects nothing.
    pub fn read(field: Field) -> Read<Option<Self>> {
        let field = field.with_only("matchLabels matchExpressions")?;
        let mut selector = Selector::of(field.at("matchLabels")?.labels()?);
        selector.0.extend(field.at("matchExpressions")?.each(|it| Requirement::read(it, &OPERATORS[..POD_OPERATORS]))?);
        Ok(field.is_set().then_some(selector))
    }

    /// Reads a term of node affinity. Its `matchFields` become requirements on the key `metadata.name`.
    pub fn read_node_term(field: Field) -> Read<Self> {
        let field = field.with_only("matchExpressions matchFields")?;
        let read = |key| field.at(key)?.each(|it| Requirement::read(it, &OPERATORS));
        Ok(Selector([read("matchExpressions")?, read("matchFields")?].concat()))
    }

    pub fn require(&mut self, key: &str, operator: &'static str, values: Vec<String>) {
        self.0.push(Requirement { key: key.to_owned(), operator, values });
    }

    pub fn matches<'l>(&self, label: impl Fn(&str) -> Option<&'l str>) -> bool {
        self.0.iter().all(|requirement| requirement.is_met_by(label(&requirement.key)))
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.matches(|key| labels.get(key).map(String::as_str))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|requirement| requirement.key.as_str())
    }
}
