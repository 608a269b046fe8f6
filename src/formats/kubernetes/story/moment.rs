//! Reads a state of a workload's model as pods on nodes.

use crate::formats::kubernetes::scene::{CURRENT, OLD, Scene};
use crate::model::{Host, Model, Occupants, Picture, Readiness};

/// The variables of the module `Cluster` in one state.
pub struct Moment<'s> {
    scene: &'s Scene,
    stage: String,
    pub replicas: u64,
    wanted: Vec<u64>,
    /// These two have a row for each group.
    bound: Vec<u64>,
    stranded: Vec<u64>,
    unready: Vec<u64>,
    pub closed: Vec<u64>,
}

impl<'s> Moment<'s> {
    pub fn new(scene: &'s Scene, model: &Model, state: &[i64]) -> Self {
        let views = |variable: &'static str| {
            let is_part = move |name: &str| {
                name.split('[').next().and_then(|name| name.strip_prefix("cluster.")) == Some(variable)
            };
            model.views.iter().filter(move |view| is_part(&view.name))
        };
        let counts = |variable| Vec::from_iter(views(variable).map(|view| state[view.first_variable()].unsigned_abs()));
        Moment {
            scene,
            stage: views("stage").map(|view| view.value(state).to_string()).collect(),
            replicas: counts("replicas").iter().sum(),
            wanted: counts("wanted"),
            bound: counts("bound"),
            stranded: counts("stranded"),
            unready: counts("unready"),
            closed: counts("closed"),
        }
    }

    fn row<'m>(&self, table: &'m [u64], group: usize) -> &'m [u64] {
        &table[group * self.scene.places.len()..][..self.scene.places.len()]
    }

    pub fn is_in(&self, stage: &str) -> bool {
        self.stage == stage
    }

    pub fn is_lost(&self) -> bool {
        self.is_in("NodeLost") || self.is_in("ZoneLost")
    }

    pub fn pods(&self, group: usize) -> u64 {
        self.row(&self.bound, group).iter().sum()
    }

    /// Returns the group's pods that are on the nodes that are cordoned or lost.
    pub fn stranded(&self, group: usize) -> u64 {
        self.row(&self.stranded, group).iter().sum()
    }

    pub fn live_pods(&self, group: usize) -> u64 {
        self.pods(group) - if self.is_lost() { self.stranded(group) } else { 0 }
    }

    fn occupants(&self, count: impl Fn(usize) -> u64, readiness: Readiness) -> Vec<Occupants> {
        let is_in_rollout = self.stage.starts_with("Rolling");
        let of_group = |group: usize| {
            let label = match group {
                CURRENT if is_in_rollout => "new",
                OLD => "old",
                _ => &self.scene.groups[group].member.workload.header.name,
            };
            let readiness =
                if group == OLD && self.is_in("RollingBack") { readiness.max(Readiness::Unready) } else { readiness };
            Occupants { label: label.to_owned(), count: count(group), readiness, is_foreign: group > OLD }
        };
        (0..self.scene.groups.len()).map(of_group).filter(|occupants| occupants.count > 0).collect()
    }

    /// Draws each place, with its closed nodes apart, and then the pods that have no node.
    pub fn picture(&self) -> Picture {
        let mut hosts = Vec::new();
        for (index, place) in self.scene.places.iter().enumerate() {
            let stranded = |group: usize| self.row(&self.stranded, group)[index];
            let staying = |group: usize| self.row(&self.bound, group)[index] - stranded(group);
            let unready = |group: usize| if group == CURRENT { self.unready[index].min(staying(group)) } else { 0 };
            let mut occupants = self.occupants(|group| staying(group) - unready(group), Readiness::Ready);
            occupants.extend(self.occupants(unready, Readiness::Unready));
            let readiness =
                if self.is_lost() || self.is_in("DrainingUnready") { Readiness::Unready } else { Readiness::Ready };
            let on_closed = self.occupants(stranded, readiness);
            let status = if self.is_lost() { "lost" } else { "cordoned" };
            let zones = Vec::from_iter(self.scene.zones.iter().zip(&place.in_zone).filter(|(_, nodes)| **nodes > 0));
            let name =
                if let [(zone, _)] = zones[..] { format!("{} in zone {zone}", place.name) } else { place.name.clone() };
            match self.closed[index] {
                0 => hosts.push(Host { name, status: "", occupants }),
                closed if closed == place.nodes => {
                    hosts.push(Host { name, status, occupants: [on_closed, occupants].concat() })
                }
                closed => {
                    hosts.push(Host { name, status: "", occupants });
                    hosts.push(Host { name: format!("{closed} of those"), status, occupants: on_closed });
                }
            }
        }
        let missing = |group: usize| match group {
            CURRENT if self.scene.groups[group].is_daemon() => {
                self.replicas.saturating_sub(self.pods(CURRENT) + self.pods(OLD))
            }
            _ => self.wanted[group].saturating_sub(self.live_pods(group)),
        };
        hosts.push(Host {
            name: "without a node".into(),
            status: "",
            occupants: self.occupants(missing, Readiness::Waiting),
        });
        Picture { hosts }
    }
}
