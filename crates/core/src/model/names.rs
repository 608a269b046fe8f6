//! The names under which steps and values are shown.

use indexmap::IndexSet;

use super::value::{Value, listed};

/// Returns a step's label with its arguments named, such as `deliver(q = 0, p = 1)` for `deliver(0, 1)`.
pub fn named_label(label: &str, arguments: &[(impl AsRef<str>, Value)]) -> String {
    let positional = format!("({})", listed(arguments.iter().map(|(_, value)| value)));
    let Some(step) = label.strip_suffix(&positional) else { return label.to_owned() };
    format!("{step}({})", listed(arguments.iter().map(|(name, value)| format!("{} = {value}", name.as_ref()))))
}

/// Makes names unique by numbering the repetitions: `a`, `a#1`, `a#2`.
pub fn distinct_names<'a>(names: impl IntoIterator<Item = &'a str>) -> IndexSet<String> {
    let mut distinct = IndexSet::new();
    let mut uses = hashbrown::HashMap::<&str, usize>::new();
    for name in names {
        let uses = uses.entry(name).or_default();
        let mut numbered = name.to_owned();
        while !distinct.insert(numbered) {
            *uses += 1;
            numbered = format!("{}#{uses}", name.strip_suffix("#0").unwrap_or(name));
        }
    }
    distinct
}
