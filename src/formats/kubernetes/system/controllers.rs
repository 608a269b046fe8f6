//! The instances of `std:kubernetes/controllers` in a workload's system.

use super::{Arguments, CLUSTER, Wiring};
use crate::formats::kubernetes::objects::workload::Controller;
use crate::formats::kubernetes::scene::{CURRENT, Group, OLD};
use crate::language::build::Expr;

impl Wiring<'_> {
    /// Whether a controller's delays and its choice of victims can change a verdict.
    fn does_order_matter(&self) -> bool {
        self.scene.reduction.as_ref().is_none_or(|it| !it.is_order_free && it.anywhere.is_none())
    }

    pub(super) fn has_ranks(&self) -> bool {
        self.scene.ranks_victims() && self.does_order_matter() && self.scene.places.iter().all(|place| place.nodes == 1)
    }

    /// Adds the workload's controller, and returns the conditions under which a pod of it is pending for the place `p`.
    pub(super) fn add_controller(&mut self) -> Vec<Expr> {
        let Wiring { scene, at, .. } = *self;
        let current_group = &scene.groups[CURRENT];
        let mut creation = vec![self.call(CLUSTER, "is_pending", [self.group(CURRENT)])];
        let mut arguments = Arguments::new();
        let controller = match current_group.member.workload.controller {
            Controller::Deployment(pace) => {
                arguments.extend(pace.map(|pace| ("MAX_SURGE", self.amount(pace.surge))));
                arguments.extend(pace.map(|pace| ("MAX_UNAVAILABLE", self.amount(pace.unavailable))));
                arguments.extend(self.flag("RECREATES", pace.is_none(), false));
                arguments.extend(self.flag("LAGS", self.does_order_matter(), true));
                let usual = "is_rolling replicas new_size new_ready old_size old_pods resize_new resize_old";
                Some(self.add("deployment", "Deployment", usual, arguments))
            }
            Controller::StatefulSet { is_ordered, is_on_delete, partition } => {
                arguments.extend(self.flag("IS_ORDERED", is_ordered, true));
                arguments.extend(self.flag("IS_BY_HAND", is_on_delete, false));
                arguments.extend((partition > 0).then(|| ("PARTITION", self.int(partition))));
                arguments.extend(self.of_reduction("is_redundant"));
                creation.push(at.member("stateful_set", "may_create"));
                let usual = "Place stage new_size new_ready new_pods old_size old_on resize_new resize_old retire";
                Some(self.add("stateful_set", "StatefulSet", usual, arguments))
            }
            Controller::DaemonSet { pace, .. } => {
                let desired = scene
                    .places
                    .iter()
                    .zip(&current_group.admitting)
                    .map(|(place, &admits)| if admits { place.nodes } else { 0 });
                arguments.push(("DESIRED", self.ints(desired)));
                arguments.push(("MAX_SURGE", self.amount(pace.surge)));
                arguments.push(("MAX_UNAVAILABLE", self.amount(pace.unavailable)));
                creation = vec![self.call("daemon_set", "is_created", [at.name("p")])];
                Some(self.add("daemon_set", "DaemonSet", "Place stage new_on unready old_on retire", arguments))
            }
            Controller::ReplicaSet | Controller::Bare => None,
        };
        self.actors.extend(controller);
        if scene.ranks_victims() || current_group.member.autoscaling.is_some() {
            let mut arguments = vec![("OWN", self.groups(&[CURRENT, OLD])), ("remove", at.member(CLUSTER, "delete"))];
            arguments.extend(self.flag("RANKS", self.has_ranks(), true));
            arguments.extend(self.of_reduction("is_redundant"));
            let name = self.add("replica_set", "ReplicaSet", "Place Group MOST_PODS wanted active", arguments);
            self.actors.push(name);
        }
        creation
    }

    pub(super) fn add_autoscalers(&mut self) {
        let Wiring { scene, at, .. } = *self;
        if let Some(autoscaling) = &scene.subject().autoscaling {
            let mut arguments = vec![
                ("MIN_REPLICAS", self.int(autoscaling.autoscaler.min_replicas)),
                ("MAX_REPLICAS", self.int(autoscaling.autoscaler.max_replicas)),
            ];
            arguments.extend(self.flag("CAN_GROW", autoscaling.can_grow, true));
            arguments.extend(self.flag("CAN_SHRINK", autoscaling.blindness.is_none(), true));
            arguments.extend(scene.subject().workload.replicas.map(|applied| ("APPLIED", self.int(applied))));
            arguments.extend(self.flag("JUMPS", scene.reduction.is_none(), true));
            self.add("autoscaler", "Autoscaler", "stage is_calm is_up replicas set_replicas enter", arguments);
        }
        for (position, Group { sizes, .. }) in
            scene.groups.iter().enumerate().skip(OLD + 1).filter(|(_, it)| it.sizes.fewest < it.sizes.most)
        {
            let arguments = [
                ("replicas", at.element(at.member(CLUSTER, "wanted"), self.group(position))),
                ("resize", self.call(CLUSTER, "resize", [self.group(position)])),
                ("FIRST_REPLICAS", self.int(sizes.first)),
                ("MAX_REPLICAS", self.int(sizes.most)),
            ];
            self.add("neighbour_autoscaler", "NeighbourAutoscaler", "stage is_calm", arguments);
        }
    }
}
