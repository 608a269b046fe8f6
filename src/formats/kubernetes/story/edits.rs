//! The edits that may cure a failure. Each is made to the YAML itself, and read again like any manifest.

use std::rc::Rc;

use serde_json::json;

use super::plot::Failure;
use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::Claim;
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::placement::REQUIRED;
use crate::formats::kubernetes::objects::pod::Role;
use crate::formats::kubernetes::objects::policies::{Budget, Metric};
use crate::formats::kubernetes::objects::workload::Controller;
use crate::formats::kubernetes::objects::{Header, quantity};
use crate::formats::kubernetes::scene::{CURRENT, FilterKind};
use crate::formats::yaml::{self, Yaml};
use crate::source::{FileId, Span};

const STRATEGY: &str = "spec.strategy.rollingUpdate";
const DAEMON_STRATEGY: &str = "spec.updateStrategy.rollingUpdate";

#[derive(Clone)]
enum Action {
    /// Gives the value at a path, or with `None` removes it. A number in the path is a position in a list.
    Set(Vec<String>, Option<String>),
    Delete,
    /// Adds a budget that selects the workload's pods, and lets one go at a time.
    AddBudget,
}

/// One change to one object.
#[derive(Clone)]
pub struct Change {
    object: Header,
    action: Action,
    pub span: Span,
}

pub type Edit = Vec<Change>;

fn change(object: &Header, path: &str, value: Option<&str>) -> Change {
    let action = Action::Set(path.split('.').map(str::to_owned).collect(), value.map(str::to_owned));
    Change { object: object.clone(), action, span: object.line_of(path) }
}

fn set(object: &Header, path: &str, value: &str) -> Change {
    change(object, path, Some(value))
}

/// Like [`set`], for a last key that may have dots in it.
fn set_entry(object: &Header, path: &str, key: &str, value: String) -> Change {
    let keys = path.split('.').chain([key]).map(str::to_owned).collect();
    Change { object: object.clone(), action: Action::Set(keys, Some(value)), span: object.line_of(path) }
}

fn parsed(text: &str) -> Option<Yaml> {
    yaml::parse(FileId::default(), text).ok()?.pop()
}

impl Change {
    fn words(&self) -> (&'static str, String) {
        let step = |key: &String| if key.parse::<usize>().is_ok() { format!("[{key}]") } else { format!(".{key}") };
        let joined = |path: &[String]| path.iter().map(step).collect::<String>().split_off(1);
        match &self.action {
            Action::Set(path, Some(value)) => ("set", format!("`{}: {value}`", joined(path))),
            Action::Set(path, None) => ("remove", format!("`{}`", joined(path))),
            Action::Delete => ("remove", format!("`{}`", self.object.title())),
            Action::AddBudget => ("add", "a PodDisruptionBudget with `maxUnavailable: 1`".into()),
        }
    }

    /// Whether the two change one document.
    fn goes_with(&self, next: &Change) -> bool {
        Rc::ptr_eq(&self.object.yaml, &next.object.yaml) && matches!(next.action, Action::Set(..))
    }

    /// Returns the document that there is after this change to `document`, if there is one.
    fn applied(&self, document: &Yaml, member: &Member) -> Option<Yaml> {
        match &self.action {
            Action::Set(path, value) => Some(yaml::edited(document, path, value.as_deref().and_then(parsed))),
            Action::Delete => None,
            Action::AddBudget => {
                let metadata = json!({ "name": self.object.name, "namespace": self.object.namespace });
                let spec = json!({ "maxUnavailable": 1, "selector": { "matchLabels": member.workload.pod.labels } });
                parsed(&json!({ "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec }).to_string())
            }
        }
    }
}

pub fn words(edit: &Edit, subject: &Header) -> String {
    let of_object = |changes: &[Change]| {
        let mut last_verb = "";
        let told = changes.iter().map(Change::words).map(|(verb, what)| {
            if std::mem::replace(&mut last_verb, verb) == verb { what } else { format!("{verb} {what}") }
        });
        let Change { object, action, .. } = &changes[0];
        let is_elsewhere = matches!(action, Action::Set(..)) && !Rc::ptr_eq(&object.yaml, &subject.yaml);
        Vec::from_iter(told).join(" and ")
            + &if is_elsewhere { format!(" in the {}", object.kind) } else { String::new() }
    };
    Vec::from_iter(edit.chunk_by(Change::goes_with).map(of_object)).join(", and ")
}

/// Returns the application after an edit, unless the API server would refuse that.
pub fn applied(edit: &Edit, application: &Application, subject: usize) -> Option<Application> {
    let mut edited = application.clone();
    let member = &application.members[subject];
    let mut workload = member.workload.clone();
    for changes in edit.chunk_by(Change::goes_with) {
        let original = &changes[0].object.yaml;
        if !matches!(changes[0].action, Action::AddBudget) {
            edited.objects.remove(original);
        }
        let Some(document) =
            changes.iter().try_fold(original.clone(), |document, change| change.applied(&document, member))
        else {
            continue;
        };
        let header = Header::read(&document).ok()?;
        let is_workload = header.is_workload();
        edited.objects.add(header).ok()?;
        if is_workload {
            workload = edited.objects.workloads.last()?.clone();
        }
    }
    edited.members[subject] = Member::new(workload, &edited.objects, &edited.cluster).into();
    Some(edited)
}

impl Failure<'_> {
    fn header(&self) -> &Header {
        &self.workload().header
    }

    /// Lists the edits that get a pod past what keeps it from coming, the mildest first.
    fn ways_to_place(&self) -> Vec<Edit> {
        let workload = self.workload();
        let mut edits = Vec::new();
        if let Some((quota, entry, enough)) = self.full_quota.and_then(|limit| limit.raise.as_ref()) {
            edits.push(vec![set_entry(&quota.header, "spec.hard", entry, quantity::print(entry, *enough))]);
        }
        for filter in self.blocking_filters().filter(|filter| filter.owners.contains(&CURRENT)) {
            let here = |path: &str, value| {
                vec![Change { span: filter.span, ..change(self.header(), &workload.pod_path(path), value) }]
            };
            match filter.kind {
                FilterKind::Spread(position) => {
                    let key = |key: &str| format!("topologySpreadConstraints.{position}.{key}");
                    edits.push(here(&key("nodeTaintsPolicy"), Some("Honor")));
                    if self.claim == Claim::RolloutEnds && self.scene.ranks_victims() {
                        edits.push(here(&key("matchLabelKeys"), Some("[pod-template-hash]")));
                    }
                    edits.push(here(&key("whenUnsatisfiable"), Some("ScheduleAnyway")));
                }
                // To lose a node and stay apart is what such a rule is for.
                FilterKind::AntiAffinity if self.claim == Claim::ComesUp => {
                    edits.push(here(&format!("affinity.podAntiAffinity.{REQUIRED}"), None))
                }
                _ => {}
            }
        }
        edits
    }

    /// Returns the change that keeps at least two pods, unless they could corrupt the data of a volume.
    fn second_replica(&self) -> Option<Change> {
        let member = self.scene.subject();
        let has_data =
            !self.workload().pod.volume_claims.is_empty() || self.header().find("spec.volumeClaimTemplates").is_some();
        let change = match &member.autoscaling {
            Some(autoscaling) => set(&autoscaling.autoscaler.header, "spec.minReplicas", "2"),
            None => set(self.header(), "spec.replicas", "2"),
        };
        let has_replicas = !self.workload().is_daemon() && !matches!(self.workload().controller, Controller::Bare);
        (has_replicas && self.end.replicas == 1 && !has_data).then_some(change)
    }

    fn one_at_a_time(budget: &Budget) -> Edit {
        let removal = budget.min_available.map(|_| change(&budget.header, "spec.minAvailable", None));
        removal.into_iter().chain([set(&budget.header, "spec.maxUnavailable", "1")]).collect()
    }

    fn ways_to_roll(&self) -> Vec<Edit> {
        let header = self.header();
        let no_surge = |strategy: &str| {
            vec![
                set(header, &format!("{strategy}.maxUnavailable"), "1"),
                set(header, &format!("{strategy}.maxSurge"), "0"),
            ]
        };
        match self.workload().controller {
            Controller::Deployment(Some(_)) => vec![no_surge(STRATEGY)[..1].to_vec(), no_surge(STRATEGY)],
            Controller::DaemonSet { .. } => vec![no_surge(DAEMON_STRATEGY)],
            _ => Vec::new(),
        }
    }

    fn ways_to_serve_in_rollout(&self) -> Vec<Edit> {
        let header = self.header();
        let mut edits = Vec::from_iter(self.second_replica().map(|change| vec![change]));
        // `Recreate` is mostly chosen because two revisions must not run at once.
        if matches!(self.workload().controller, Controller::Deployment(Some(_)))
            && self.workload().pod.volume_claims.is_empty()
        {
            let overlap = vec![
                set(header, &format!("{STRATEGY}.maxUnavailable"), "0"),
                set(header, &format!("{STRATEGY}.maxSurge"), "1"),
            ];
            edits.splice(..0, [overlap[..1].to_vec(), overlap]);
        }
        edits
    }

    fn ways_to_measure(&self) -> Vec<Edit> {
        let member = self.scene.subject();
        let mut edit = Vec::from_iter(self.workload().replicas.map(|_| change(self.header(), "spec.replicas", None)));
        for metric in member.autoscaling.iter().flat_map(|it| &it.autoscaler.metrics) {
            let Metric::Utilization { resource, .. } = metric else { continue };
            let main = member.admitted.containers.iter().filter(|container| container.role == Role::Main).enumerate();
            for (position, container) in main.filter(|(_, it)| !it.demands.requests.contains_key(resource)) {
                let path = self.workload().pod_path(&format!("containers.{position}.resources.requests"));
                let amount = if resource == "cpu" { "100m" } else { "128Mi" };
                edit.push(Change { span: container.span, ..set_entry(self.header(), &path, resource, amount.into()) });
            }
        }
        vec![edit]
    }

    /// Lists the edits to try, in the order in which they are preferred.
    pub fn edits(&self) -> Vec<Edit> {
        let budgets = self.budgets();
        let second_replica = Vec::from_iter(self.second_replica());
        let mut edits = match (self.claim, &budgets[..]) {
            (Claim::RolloutEnds, _) => [self.ways_to_roll(), self.ways_to_place()].concat(),
            (Claim::RollbackRecovers, _) if matches!(self.workload().controller, Controller::StatefulSet { .. }) => {
                vec![vec![set(self.header(), "spec.podManagementPolicy", "Parallel")]]
            }
            (Claim::DrainEnds | Claim::DrainEndsIfUnready, [_, others @ ..]) if !others.is_empty() => {
                vec![
                    others
                        .iter()
                        .map(|it| Change { object: it.header.clone(), action: Action::Delete, span: it.header.span })
                        .collect(),
                ]
            }
            (Claim::DrainEnds, [budget]) => {
                [vec![second_replica], self.ways_to_place(), vec![Self::one_at_a_time(budget)]].concat()
            }
            (Claim::DrainEndsIfUnready, [budget]) => {
                vec![vec![set(&budget.header, "spec.unhealthyPodEvictionPolicy", "AlwaysAllow")]]
            }
            (Claim::ServesInDrain, [budget]) => {
                vec![second_replica.clone(), [second_replica, Self::one_at_a_time(budget)].concat()]
            }
            (Claim::ServesInDrain, _) => {
                let addition =
                    Change { object: self.header().clone(), action: Action::AddBudget, span: self.header().span };
                let selector = json!({ "matchLabels": self.workload().pod.labels }).to_string();
                let namesake =
                    self.aimless_budget().filter(|budget| budget.header.name.starts_with(&self.header().name));
                let repair = namesake.map(|budget| set(&budget.header, "spec.selector", &selector));
                repair
                    .into_iter()
                    .chain([addition])
                    .map(|change| [second_replica.clone(), vec![change]].concat())
                    .collect()
            }
            (Claim::ServesInRollout, _) => self.ways_to_serve_in_rollout(),
            (Claim::Autoscales, _) if !self.end.is_in("Steady") => self.ways_to_measure(),
            _ => self.ways_to_place(),
        };
        edits.retain(|edit| !edit.is_empty());
        edits
    }
}
