//! Parameter sweeps: the ranges and lists in `--set` give one run for each combination of values.

use indexmap::{IndexMap, IndexSet};

const MAX_RUNS: usize = 10_000;

/// One `--set` option, with its range expanded to a list of values.
#[derive(Clone)]
pub struct Setting {
    name: String,
    values: Vec<String>,
    is_swept: bool,
}

/// Parses `NAME=VALUE`.
pub fn constant(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as N=5")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// Expands one item of a list, which is a value or a range that includes both its ends.
fn values(item: &str) -> Result<Vec<String>, String> {
    let Some((low, high)) = item.split_once("..") else { return Ok(vec![item.trim().to_owned()]) };
    match (low.trim().parse::<i64>(), high.trim().parse::<i64>()) {
        (Ok(low), Ok(high)) if low > high => Err(format!("the range {low}..{high} is empty")),
        (Ok(low), Ok(high)) if high.abs_diff(low) >= MAX_RUNS as u64 => Err(too_many()),
        (Ok(low), Ok(high)) => Ok((low..=high).map(|value| value.to_string()).collect()),
        _ if [low.trim(), high.trim()] == ["false", "true"] => Ok(vec!["false".into(), "true".into()]),
        _ => Err("a range has an integer at each end, as in N=2..10; list other values, as in MODE=Fast,Safe".into()),
    }
}

impl Setting {
    /// Parses `NAME=VALUE`, where the value may be a range, or a list of values and ranges with commas between them.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, list) = constant(text)?;
        let mut all = IndexSet::new();
        for item in list.split(',') {
            if item.trim().is_empty() && list.contains(',') {
                return Err("a list has a value on each side of a comma, as in N=2,4,8".into());
            }
            all.extend(values(item)?);
            if all.len() > MAX_RUNS {
                return Err(too_many());
            }
        }
        Ok(Setting { name, values: Vec::from_iter(all), is_swept: list.contains(',') || list.contains("..") })
    }
}

fn too_many() -> String {
    format!("a sweep has at most {MAX_RUNS} runs")
}

/// The Cartesian product of all settings. Without a range it has one run.
pub struct Sweep {
    /// Each constant's value in each run. The last range changes fastest.
    pub runs: Vec<Vec<(String, String)>>,
    /// The constants that were given a range or a list.
    pub swept: Vec<String>,
}

impl Sweep {
    /// Expands the settings into runs. Of two settings for one name, the later one counts.
    pub fn new(settings: &[Setting]) -> Result<Self, String> {
        let settings: IndexMap<&String, &Setting> = settings.iter().map(|setting| (&setting.name, setting)).collect();
        let mut sweep = Sweep { runs: vec![Vec::new()], swept: Vec::new() };
        for Setting { name, values, is_swept } in settings.into_values() {
            if sweep.runs.len() * values.len() > MAX_RUNS {
                return Err(too_many());
            }
            let extended = |run: &[(String, String)], value: &String| [run, &[(name.clone(), value.clone())]].concat();
            sweep.runs = sweep.runs.iter().flat_map(|run| values.iter().map(|value| extended(run, value))).collect();
            sweep.swept.extend(is_swept.then(|| name.clone()));
        }
        Ok(sweep)
    }

    /// Names a run by the values of its swept constants, as in `N = 3, K = 1`.
    pub fn label(&self, run: &[(String, String)]) -> String {
        let swept = run.iter().filter(|(name, _)| self.swept.contains(name));
        swept.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    }
}
