//! Reads NuSMV's files of variable orders, which list a variable, or a bit of one, on each line.
//!
//! An order is only advice. So a file that cannot be read, and a line that names no variable, are passed over.

use hashbrown::HashMap;
use indexmap::IndexSet;

use crate::formats::Files;
use crate::model::{VarId, View};
use crate::source::FileId;

/// Returns the text of the `.ord` file that has the model's name and folder, if there is one.
pub fn beside(model: FileId, files: &mut Files) -> Option<String> {
    let path = files.sources.path(model).with_extension("ord");
    files.exists(&path).then(|| files.read(&path, &path, None).ok())?
}

/// Returns the variables that the text names, each where it or one of its bits comes first.
pub fn variables(text: &str, views: &[View]) -> Vec<VarId> {
    if text.is_empty() {
        return Vec::new();
    }
    let by_name: HashMap<&str, VarId> = views.iter().map(|view| (&view.name[..], view.first_variable())).collect();
    let variable = |line: &str| {
        let name = line.split_whitespace().next()?;
        let without_bit = || name.rsplit_once('.').filter(|(_, bit)| bit.parse::<u32>().is_ok());
        by_name.get(name).or_else(|| by_name.get(without_bit()?.0)).copied()
    };
    text.lines().filter_map(variable).collect::<IndexSet<_>>().into_iter().collect()
}
