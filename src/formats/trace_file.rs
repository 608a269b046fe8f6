//! Reads saved traces, such as counterexamples, from ITF (Informal Trace Format) files and from the JSON output of
//! `check`.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::json_values::Spelling;

/// The values of variables, by name. They stay JSON, since only a variable's type tells how to read its value.
pub type Values = IndexMap<String, Json>;

/// A saved trace. It refers to variables and steps by name, and has not been validated against any model.
#[derive(Debug, Default)]
pub struct Recording {
    /// The name of the subject that the trace belongs to, if the file records it.
    pub subject: Option<String>,
    /// The name of the claim that the trace refutes or witnesses, if the file records it.
    pub claim: Option<String>,
    /// The constants that were overridden when the trace was found, with their values.
    pub set: Vec<(String, String)>,
    /// How the file spells values.
    pub spelling: Spelling,
    /// The values of the variables in the first state.
    pub start: Values,
    /// Each step's label, if the file has it, and the values after the step. Omitted variables are unchanged.
    pub steps: Vec<(Option<String>, Values)>,
    /// For a lasso, the index of the first step of the loop. The steps from there on repeat forever.
    pub loop_start: Option<usize>,
}

fn values(json: &Json) -> Result<Values, String> {
    let fields = json.as_object().ok_or("a state is not an object")?.iter();
    let variables = fields.filter(|(name, _)| *name != "#meta" && !name.starts_with("mbt::"));
    Ok(variables.map(|(name, value)| (name.clone(), value.clone())).collect())
}

fn text(json: &Json) -> Option<String> {
    json.as_str().map(str::to_owned)
}

/// Reads the constants that were set. A tool that rewrites the file may have taken the quotes off their values.
fn settings(owner: &Json) -> Vec<(String, String)> {
    let constants = owner["set"].as_object().into_iter().flatten();
    constants.map(|(name, value)| (name.clone(), text(value).unwrap_or_else(|| value.to_string()))).collect()
}

/// Reads the `loop` of a trace, which has to be below `length` if there is one.
fn loop_index(trace: &Json, length: usize) -> Result<Option<usize>, String> {
    match trace["loop"].as_u64() {
        None if trace["loop"].is_null() => Ok(None),
        None => Err("its `loop` is no index".into()),
        Some(index) if index >= length as u64 => Err("its `loop` is past its end".into()),
        Some(index) => Ok(Some(index as usize)),
    }
}

fn itf(json: &Json, states: &[Json]) -> Result<Recording, String> {
    let (first, later) = states.split_first().ok_or("it has no state")?;
    let step = |state: &Json| Ok((text(&state["mbt::actionTaken"]), values(state)?));
    let mut steps = later.iter().map(step).collect::<Result<Vec<_>, String>>()?;
    // In ITF, the last state is followed by the one that `loop` names, while a `Recording` ends in the state where its
    // loop starts. If the last state equals the one before the loop, start there. Otherwise add the closing step.
    let loop_start = match loop_index(json, states.len())? {
        None => None,
        Some(index) if index > 0 && values(&states[index - 1])? == values(&states[later.len()])? => Some(index - 1),
        Some(index) => {
            steps.push((None, values(&states[index])?));
            Some(index)
        }
    };
    let subject = text(&json["#meta"]["subject"]);
    let claim = text(&json["#meta"]["claim"]);
    let set = settings(&json["#meta"]);
    Ok(Recording { subject, claim, set, spelling: Spelling::Itf, start: values(first)?, steps, loop_start })
}

/// Reads the trace of one result in the JSON output of `check`.
fn of_result(result: &Json) -> Result<Recording, String> {
    let trace = &result["trace"];
    let step = |step: &Json| Ok((text(&step["step"]), values(&step["changes"])?));
    let steps = trace["steps"].as_array().ok_or("it lacks `steps`")?;
    Ok(Recording {
        subject: text(&result["subject"]),
        claim: text(&result["claim"]),
        set: settings(result),
        spelling: Spelling::Json,
        start: values(&trace["start"])?,
        steps: steps.iter().map(step).collect::<Result<_, String>>()?,
        loop_start: loop_index(trace, steps.len())?,
    })
}

/// Parses all the traces in a file. It is an error if there is none.
pub fn read(text: &str) -> Result<Vec<Recording>, String> {
    let json: Json = serde_json::from_str(text).map_err(|error| error.to_string())?;
    match (json["states"].as_array(), json["results"].as_array()) {
        (Some(states), _) => Ok(vec![itf(&json, states)?]),
        (_, Some(results)) if results.iter().all(|result| result["trace"].is_null()) => {
            Err("no claim in it has one".into())
        }
        (_, Some(results)) => results.iter().filter(|result| !result["trace"].is_null()).map(of_result).collect(),
        _ => Err("it is neither ITF nor the JSON of `check`".into()),
    }
}
