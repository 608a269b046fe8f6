//! Turns orders into changes of a swarm's objects, and makes those changes.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::engine::{Engine, Trouble};
use super::objects::{Constraint, Node, Service};
use super::snapshot::Snapshot;
use crate::policy::Action;
use crate::trust::Order;

const REPLICAS: &str = "/Mode/Replicated/Replicas";
const CONSTRAINTS: &str = "/TaskTemplate/Placement/Constraints";
const FORCE_UPDATE: &str = "/TaskTemplate/ForceUpdate";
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
    edits: Vec<Edit>,
}

impl Change {
    fn of_node(node: &Node, from: &str, to: &str) -> Self {
        let edit = Edit { field: "/Availability".into(), from: from.into(), to: to.into() };
        Change { path: format!("nodes/{}", node.id), edits: vec![edit] }
    }

    fn of_service(service: &Service, values: Vec<(&str, Json)>) -> Self {
        let edit =
            |(field, to): (&str, Json)| Edit { field: field.into(), from: value_of(&service.spec, field).clone(), to };
        Change { path: format!("services/{}", service.id), edits: values.into_iter().map(edit).collect() }
    }

    fn is_made(&self, object: &Json) -> bool {
        self.edits.iter().all(|edit| *value_of(&object["Spec"], &edit.field) == edit.to)
    }

    /// Makes the change, unless it has been made. It is refused if someone has given a field another value meanwhile.
    pub fn make(&self, engine: &Engine) -> Result<(), Trouble> {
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

impl Snapshot<'_> {
    /// Returns the changes that carry out an order which was planned on this snapshot's inventory. There is none for a
    /// node that has to be provisioned.
    pub fn changes(&self, order: &Order) -> Vec<Change> {
        let clusters = &self.orchestrator.clusters;
        let action = self.orchestrator.rules[order.rule].action;
        let replicas = |task: usize| (REPLICAS, json!(order.configuration.tasks[task].replicas));
        let change = |task: usize| {
            let service = self.service(task)?;
            let mut values = Vec::new();
            if let Some((target, _)) = order.destination {
                let is_kept = |text: &&str| !clusters.iter().any(|cluster| Constraint::parse(text).selects(cluster));
                let kept = service.constraints().filter(is_kept).map(String::from);
                values.push((CONSTRAINTS, kept.chain([Constraint::text_for(&clusters[target])]).collect()));
            }
            if action == Action::Redeploy {
                values.push((FORCE_UPDATE, json!(value_of(&service.spec, FORCE_UPDATE).as_u64().unwrap_or(0) + 1)));
            }
            values.extend(service.replicas().map(|_| replicas(task)));
            Some(Change::of_service(service, values))
        };
        let cluster = &clusters[order.cluster];
        match (action, &order.destination) {
            (Action::AddNode, _) => {
                Vec::from_iter(self.standby_node(cluster).map(|node| Change::of_node(node, "drain", "active")))
            }
            (Action::RemoveNode, _) => {
                Vec::from_iter(self.spare_node(cluster).map(|node| Change::of_node(node, "active", "drain")))
            }
            (_, None) => Vec::from_iter(change(order.task)),
            (_, Some((_, movers))) => {
                // The task whose rule applied goes last. If the engine refuses on the way, that rule applies again.
                let mut movers = movers.clone();
                movers.sort_by_key(|&task| task == order.task);
                movers.into_iter().filter_map(change).collect()
            }
        }
    }
}
