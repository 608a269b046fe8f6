//! The instances of `std:kubernetes/disturbances` in a workload's system.

use super::{Arguments, CLUSTER, GROUP, PLACE, Wiring};
use crate::formats::kubernetes::claims::Claim;
use crate::formats::kubernetes::objects::workload::Controller;
use crate::formats::kubernetes::scene::Group;

impl Wiring<'_> {
    fn add_rollout(&mut self) {
        let Wiring { scene, at, .. } = *self;
        let mut arguments = Arguments::new();
        if let Controller::StatefulSet { partition: partition @ 1.., .. } = scene.subject().workload.controller {
            arguments.push(("PARTITION", self.int(partition)));
        }
        if self.has_ranks() {
            arguments.push(("on_swap", at.member("replica_set", "forget_ranks")));
        } else if scene.reduction.as_ref().is_some_and(|it| it.anywhere.is_some()) {
            arguments.push(("on_swap", at.member("reduction", "forget_placement")));
        }
        arguments.extend(self.of_reduction("may_roll_back"));
        self.add(
            "rollout",
            "Rollout",
            "stage is_calm replicas new_ready old_pods is_serving enter swap_revisions",
            arguments,
        );
    }

    fn add_budgets(&mut self) {
        let Wiring { scene, at, .. } = *self;
        let mut allowances = Vec::new();
        for (budget, selected) in &scene.budgets {
            let mut arguments = vec![("SELECTED", self.groups(selected))];
            arguments.extend(budget.min_available.map(|amount| ("MIN_AVAILABLE", self.amount(amount))));
            arguments.extend(budget.max_unavailable.map(|amount| ("MAX_UNAVAILABLE", self.amount(amount))));
            arguments.extend(self.flag(
                "SELECTS_DAEMONS",
                selected.iter().any(|&group| scene.groups[group].is_daemon()),
                false,
            ));
            arguments.extend(self.flag("ALWAYS_ALLOWS_UNREADY", budget.always_allows_unready, false));
            let name = self.add("budget", "Budget", "Group ready is_broken scale", arguments);
            allowances.push(self.call(&name, "allows", [at.name("g")]));
        }
        self.define("budgets_allow", &[GROUP], at.and(allowances));
    }

    pub(super) fn add_disturbances(&mut self) {
        let Wiring { scene, at, .. } = *self;
        if scene.claims.contains(&Claim::RolloutEnds) {
            self.add_rollout();
        }
        if !scene.claims.contains(&Claim::DrainEnds) {
            return;
        }
        self.add_budgets();
        let has_pools = scene.places.iter().any(|place| place.nodes > 1);
        let rooms = scene
            .filters
            .iter()
            .zip(&self.filter_names)
            .filter(|(filter, _)| has_pools && filter.rule.domain().is_none());
        let mut splits = Vec::from_iter(rooms.map(|(_, name)| self.call(name, "allows_split", [at.name("p")])));
        if has_pools && scene.reduction.as_ref().is_some_and(|it| it.is_order_free) {
            splits.push(self.call("reduction", "is_worst_split", [at.name("p")]));
        }
        self.define("allows_split", &[PLACE], at.and(splits));

        let is_preemptable = scene.is_preemptable();
        let on_one_node = |wiring: &Self| {
            Vec::from_iter(
                wiring.flag("ANY_NODE", is_preemptable, false).into_iter().chain(wiring.of_reduction("is_redundant")),
            )
        };
        let mut arguments = on_one_node(self);
        arguments.push(("remove", at.member(CLUSTER, "evict")));
        arguments.push(("BUDGETS", self.ints(scene.groups.iter().map(|group| group.budget_count as u64))));
        arguments.extend(self.groups_where("DAEMONS", Group::is_daemon));
        let usual = "Place Group CURRENT stage is_calm is_serving stranded allows_split budgets_allow enter close";
        let name = self.add("drain", "Drain", usual, arguments);
        self.actors.push(name);
        self.add(
            "node_loss",
            "NodeLoss",
            "Place Group CURRENT stage is_calm is_up stranded allows_split enter close",
            on_one_node(self),
        );
        if scene.claims.contains(&Claim::SurvivesZoneLoss) {
            self.items.push(at.enumeration("Zone", scene.zones.iter().map(|zone| format!("zone {zone}"))));
            let nodes = at.list(
                (0..scene.zones.len()).map(|zone| self.ints(scene.places.iter().map(|place| place.in_zone[zone]))),
            );
            self.add(
                "zone_loss",
                "ZoneLoss",
                "Place Zone stage is_calm is_up allows_split enter close",
                [("NODES", nodes)],
            );
        }
    }
}
