//! Changes one node or service of a swarm.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::engine::{Engine, Trouble};
use super::objects::{Node, Service};

/// How often an update is tried while Swarm itself keeps giving the object a new version.
const TRIES: usize = 3;

/// A field of an object's `Spec`, as a JSON pointer, with the values that it has and that it is to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Edit {
    field: String,
    from: Json,
    to: Json,
}

/// An update of one node or service. It states old and new values, so making it twice does no more than making it once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// The object's path in the API.
    path: String,
    /// The version that the object had when the change was planned.
    version: Json,
    edits: Vec<Edit>,
}

impl Change {
    pub(super) fn of_node(node: &Node, from: &str, to: &str) -> Self {
        let edit = Edit { field: "/Availability".into(), from: from.into(), to: to.into() };
        Change { path: format!("nodes/{}", node.id), version: node.version.clone(), edits: vec![edit] }
    }

    pub(super) fn of_service(service: &Service, values: Vec<(&str, Json)>) -> Self {
        let edit =
            |(field, to): (&str, Json)| Edit { field: field.into(), from: value_of(&service.spec, field).clone(), to };
        Change {
            path: format!("services/{}", service.id),
            version: service.version.clone(),
            edits: values.into_iter().map(edit).collect(),
        }
    }

    fn is_made(&self, object: &Json) -> bool {
        self.edits.iter().all(|edit| *value_of(&object["Spec"], &edit.field) == edit.to)
    }

    /// Returns the change that takes this one back.
    pub(super) fn reversed(&self) -> Self {
        let reversed = |Edit { field, from, to }: Edit| Edit { field, from: to, to: from };
        Change { edits: self.edits.iter().cloned().map(reversed).collect(), ..self.clone() }
    }

    /// Makes a change that an earlier run has planned. Its grounds may be long gone, so it is refused if the object has
    /// been changed in any way. A node is never drained, since anything may have been put on it.
    pub fn finish(&self, engine: &Engine) -> Result<(), Trouble> {
        let object: Json = engine.get(&self.path)?;
        if self.is_made(&object) {
            Ok(())
        } else if object["Version"] != self.version {
            Err(Trouble::Conflict(format!("`{}` has been changed meanwhile", self.path)))
        } else if self.edits.iter().any(|edit| edit.to == "drain") {
            Err(Trouble::Conflict("the node may be needed by now".into()))
        } else {
            self.make(engine)
        }
    }

    /// Makes the change, unless it has been made. It is refused if someone has given a field another value meanwhile.
    pub(super) fn make(&self, engine: &Engine) -> Result<(), Trouble> {
        let mut tries = 0;
        loop {
            let mut object: Json = engine.get(&self.path)?;
            if self.is_made(&object) {
                return Ok(());
            }
            for Edit { field, from, to } in &self.edits {
                let conflict = || Trouble::Conflict(format!("`{field}` of `{}` has been changed meanwhile", self.path));
                let (parent, key) = field.rsplit_once('/').ok_or_else(conflict)?;
                let parent =
                    object.pointer_mut(&format!("/Spec{parent}")).and_then(Json::as_object_mut).ok_or_else(conflict)?;
                if parent.insert(key.into(), to.clone()).unwrap_or_default() != *from {
                    return Err(conflict());
                }
            }
            tries += 1;
            match engine.update(&self.path, &object) {
                Err(Trouble::Refusal(_, why)) if why.contains("out of sequence") && tries < TRIES => {}
                // It may be only the reply that was lost.
                Err(Trouble::Outage(_)) if engine.get(&self.path).is_ok_and(|now| self.is_made(&now)) => return Ok(()),
                done => return done,
            }
        }
    }
}

fn value_of<'j>(spec: &'j Json, field: &str) -> &'j Json {
    spec.pointer(field).unwrap_or(&Json::Null)
}
