//! Builds the system of one workload from its scene: instances of the modules in `std:kubernetes/`, and its claims.

mod controllers;
mod disturbances;

use hashbrown::HashMap;

use super::claims::Claim;
use super::objects::Amount;
use super::objects::node::Taint;
use super::objects::workload::Controller;
use super::scene::{CURRENT, Filter, FilterKind, Group, OLD, Rule, Scene};
use crate::language::build::{At, Expr, Item};

/// The libraries that a system needs. Only a reduced one needs the last.
pub const LIBRARIES: [&str; 5] = [
    "std:kubernetes/cluster",
    "std:kubernetes/scheduler",
    "std:kubernetes/controllers",
    "std:kubernetes/disturbances",
    "std:kubernetes/reduction",
];
/// The claim that the workload can be disturbed at all. Without it, the others could hold for lack of runs.
pub const CAN_COME_UP: &str = "can_come_up";
const CLUSTER: &str = "cluster";
const GROUP: (&str, &str) = ("g", "Group");
const PLACE: (&str, &str) = ("p", "Place");

type Arguments = Vec<(&'static str, Expr)>;

/// The instances and definitions of a system, which has no claims yet.
pub struct Wiring<'s> {
    scene: &'s Scene,
    at: At,
    pub items: Vec<Item>,
    /// The names of the instances of the scene's filters, and of its quotas.
    pub filter_names: Vec<String>,
    pub quota_names: Vec<String>,
    /// The instances that have a definition `is_busy`.
    actors: Vec<String>,
    name_counts: HashMap<&'static str, usize>,
}

/// Returns the name of a place in a spec. A plain word could be that of an instance.
fn place_name(name: &str) -> String {
    if name.bytes().all(|letter| letter.is_ascii_lowercase()) { format!("node {name}") } else { name.to_owned() }
}

impl<'s> Wiring<'s> {
    pub fn new(scene: &'s Scene) -> Self {
        let at = At(scene.subject().workload.header.span);
        let items = vec![
            at.enumeration("Place", scene.places.iter().map(|place| place_name(&place.name))),
            at.enumeration("Group", scene.groups.iter().map(|group| &group.name)),
        ];
        let mut wiring = Wiring {
            scene,
            at,
            items,
            filter_names: Vec::new(),
            quota_names: Vec::new(),
            actors: Vec::new(),
            name_counts: HashMap::new(),
        };
        wiring.add_cluster();
        scene.filters.iter().for_each(|filter| wiring.add_filter(filter));
        let creation = wiring.add_controller();
        wiring.add_scheduler(creation);
        wiring.add_autoscalers();
        wiring.add_disturbances();
        wiring.add_reduction();
        wiring
    }

    pub fn group(&self, group: usize) -> Expr {
        self.at.name(&self.scene.groups[group].name)
    }

    pub fn place(&self, place: usize) -> Expr {
        self.at.name(&place_name(&self.scene.places[place].name))
    }

    /// Builds `instance.name(arguments)`.
    pub fn call(&self, instance: &str, name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        self.at.inside(self.at.name(instance), name, Some(Vec::from_iter(arguments)))
    }

    fn int(&self, number: u64) -> Expr {
        self.at.int(number.try_into().unwrap_or(i64::MAX))
    }

    fn ints(&self, numbers: impl IntoIterator<Item = u64>) -> Expr {
        self.at.list(numbers.into_iter().map(|number| self.int(number)))
    }

    fn amount(&self, amount: Amount) -> Expr {
        match amount {
            Amount::Count(count) => self.at.call("Count", [self.int(count)]),
            Amount::Percent(percent) => self.at.call("Percent", [self.int(percent)]),
        }
    }

    fn groups(&self, groups: &[usize]) -> Expr {
        self.at.set(groups.iter().map(|&group| self.group(group)))
    }

    /// Builds the argument that is the set of some groups, unless there is none.
    fn groups_where(
        &self,
        parameter: &'static str,
        is_wanted: impl Fn(&Group) -> bool,
    ) -> Option<(&'static str, Expr)> {
        let groups = self.scene.groups_where(is_wanted);
        (!groups.is_empty()).then(|| (parameter, self.groups(&groups)))
    }

    fn admitting(&self, group: &Group) -> Expr {
        self.at.set((0..group.admitting.len()).filter(|&place| group.admitting[place]).map(|place| self.place(place)))
    }

    fn flag(&self, parameter: &'static str, value: bool, default: bool) -> Option<(&'static str, Expr)> {
        (value != default).then(|| (parameter, self.at.bool(value)))
    }

    fn most_pods(&self) -> Expr {
        // The pods on a lost node stay beside their replacements.
        self.int(2 * self.scene.groups.iter().map(|group| group.sizes.most).max().unwrap_or(1))
    }

    /// Builds the arguments that many modules take. A name that is not listed here is that of a member of the cluster.
    fn usual(&self, parameters: &'static str) -> Arguments {
        let at = self.at;
        let of_group = |array, group| at.element(at.member(CLUSTER, array), self.group(group));
        let value = |parameter: &str| match parameter {
            "Place" | "Group" | "Zone" | "is_calm" | "passes" | "is_created" | "budgets_allow" | "allows_split"
            | "is_busy" => at.name(parameter),
            "CURRENT" => self.group(CURRENT),
            "OLD" => self.group(OLD),
            "MOST_PODS" => self.most_pods(),
            "new_size" => of_group("wanted", CURRENT),
            "old_size" => of_group("wanted", OLD),
            "new_on" => of_group("bound", CURRENT),
            "old_on" => of_group("bound", OLD),
            "new_ready" => self.call(CLUSTER, "ready", [self.group(CURRENT)]),
            "new_pods" => self.call(CLUSTER, "total", [self.group(CURRENT)]),
            "old_pods" => self.call(CLUSTER, "total", [self.group(OLD)]),
            "lost_pods" => self.call(CLUSTER, "lost", [self.group(CURRENT)]),
            "resize_new" => self.call(CLUSTER, "resize", [self.group(CURRENT)]),
            "resize_old" => self.call(CLUSTER, "resize", [self.group(OLD)]),
            "place" => at.member(CLUSTER, "bind"),
            member => at.member(CLUSTER, member),
        };
        parameters.split(' ').map(|parameter| (parameter, value(parameter))).collect()
    }

    /// Builds an argument that is a member of the reduction, if the scene has one.
    fn of_reduction(&self, parameter: &'static str) -> Option<(&'static str, Expr)> {
        self.scene.reduction.as_ref().map(|_| (parameter, self.at.member("reduction", parameter)))
    }

    /// Adds an instance, and returns its name. Those after the first of one name are numbered.
    fn add(
        &mut self,
        name: &'static str,
        module: &str,
        usual: &'static str,
        more: impl IntoIterator<Item = (&'static str, Expr)>,
    ) -> String {
        let count = self.name_counts.entry(name).or_default();
        *count += 1;
        let name = if *count == 1 { name.to_owned() } else { format!("{name}_{count}") };
        let arguments =
            self.usual(usual).into_iter().chain(more).map(|(parameter, value)| self.at.argument(parameter, value));
        self.items.push(self.at.library_instance(&name, module, arguments));
        name
    }

    fn define(&mut self, name: &str, parameters: &[(&str, &str)], body: Expr) {
        self.items.push(self.at.definition(name, parameters, body));
    }

    fn add_cluster(&mut self) {
        let Wiring { scene, at, .. } = *self;
        let is_placed = |position: usize| position > OLD && scene.groups[position].is_daemon();
        let all = || 0..scene.groups.len();
        let replicas =
            all().map(|group| if group == OLD || is_placed(group) { 0 } else { scene.groups[group].sizes.fewest });
        let mut arguments = vec![("REPLICAS", self.ints(replicas))];
        if scene.places.iter().any(|place| place.nodes > 1) {
            arguments.push(("NODES", self.ints(scene.places.iter().map(|place| place.nodes))));
        }
        if all().any(is_placed) {
            let daemons =
                all().map(|group| if is_placed(group) { self.admitting(&scene.groups[group]) } else { at.set([]) });
            arguments.push(("DAEMONS", at.list(daemons)));
        }
        let controller = |group: &Group| group.member.workload.controller;
        arguments.extend(self.groups_where("TOLERATE_CORDON", Group::tolerates_cordon));
        arguments.extend(
            self.groups_where("TOLERATE_LOSS", |group| group.member.outlasts(&Taint::unreachable("NoExecute"))),
        );
        arguments
            .extend(self.groups_where("NAMED", |group| matches!(controller(group), Controller::StatefulSet { .. })));
        arguments.extend(self.groups_where("BARE", |group| matches!(controller(group), Controller::Bare)));
        arguments.extend(self.flag("STAGGERS", scene.does_eviction_order_matter(), false));
        self.add(CLUSTER, "Cluster", "Place Group CURRENT OLD MOST_PODS", arguments);
    }

    fn add_filter(&mut self, Filter { kind, owners, rule, .. }: &Filter) {
        let mut arguments = Arguments::new();
        if let Rule::AntiAffinity { selected, domain }
        | Rule::Affinity { selected, domain }
        | Rule::Spread { selected, domain, .. } = rule
        {
            arguments.push(("OWNERS", self.groups(owners)));
            arguments.push(("SELECTED", self.groups(selected)));
            arguments.push(("DOMAIN", self.ints(domain.iter().map(|&number| number as u64))));
        }
        let (module, usual) = match rule {
            Rule::Room { request, allocatable } => {
                arguments.push(("REQUEST", self.ints(request.iter().copied())));
                arguments.push(("ALLOCATABLE", self.ints(allocatable.iter().copied())));
                ("Room", "Place Group open_nodes on_open_nodes closed stranded")
            }
            Rule::AntiAffinity { .. } => ("AntiAffinity", "Place Group bound"),
            Rule::Affinity { .. } => ("Affinity", "Place Group bound"),
            Rule::Spread { max_skew, min_domains, honors_taints, .. } => {
                arguments.push(("MAX_SKEW", self.int(*max_skew)));
                arguments.extend((*min_domains > 1).then(|| ("MIN_DOMAINS", self.int(*min_domains))));
                arguments.extend(self.flag("HONORS_TAINTS", *honors_taints, false));
                ("Spread", "Place Group active open_nodes on_open_nodes")
            }
        };
        let name = match kind {
            FilterKind::Resource(resource) => {
                ["cpu", "memory"].into_iter().find(|it| it == resource).unwrap_or("resource")
            }
            FilterKind::HostPort(_) => "host_port",
            FilterKind::AntiAffinity => "anti_affinity",
            FilterKind::Affinity => "affinity",
            FilterKind::Spread(_) => "spread",
        };
        let name = self.add(name, module, usual, arguments);
        self.filter_names.push(name);
    }

    fn add_scheduler(&mut self, mut creation: Vec<Expr>) {
        let Wiring { scene, at, .. } = *self;
        for quota in &scene.quotas {
            let name = self.add("quota", "Quota", "new_pods old_pods lost_pods", [("LIMIT", self.int(quota.pods))]);
            creation.push(at.member(&name, "admits"));
            self.quota_names.push(name);
        }
        self.define("is_created", &[PLACE], at.and(creation));
        let passes =
            at.and(self.filter_names.iter().map(|name| self.call(name, "passes", [at.name("g"), at.name("p")])));
        let is_anywhere =
            scene.reduction.as_ref().and_then(|it| it.anywhere).map(|_| at.member("reduction", "is_anywhere"));
        self.define("passes", &[GROUP, PLACE], at.or(is_anywhere.into_iter().chain([passes])));

        let mut arguments = vec![
            ("ADMITTING", at.list(scene.groups.iter().map(|group| self.admitting(group)))),
            ("is_wanted", at.member(CLUSTER, "is_pending")),
        ];
        arguments.extend(self.of_reduction("has_turn"));
        self.add("scheduler", "Scheduler", "Place Group CURRENT is_created open_nodes passes place", arguments);
        let is_steady = at.equal(at.member(CLUSTER, "stage"), at.name("Steady"));
        let mut calm = vec![is_steady, at.member(CLUSTER, "is_up"), at.member("scheduler", "is_idle")];
        if scene.has_preemption() {
            let preempts = |group: &Group| scene.groups.iter().any(|other| group.member.can_preempt(&other.member));
            let mut arguments = vec![
                ("PRIORITY", at.list(scene.groups.iter().map(|group| at.int(group.member.priority.value)))),
                ("is_pending", at.member("scheduler", "is_pending")),
                ("fits", at.member("scheduler", "fits")),
            ];
            arguments.extend(self.groups_where("PREEMPTING", preempts));
            self.add("preemption", "Preemption", "Place Group MOST_PODS bound add delete place", arguments);
            calm.push(at.member("preemption", "is_idle"));
        }
        self.define("is_calm", &[], at.and(calm));
        let first = self.int(scene.groups[CURRENT].sizes.first);
        self.add("first_start", "FirstStart", "stage replicas is_up", [("FIRST_REPLICAS", first)]);
    }

    fn add_reduction(&mut self) {
        let Wiring { scene, at, .. } = *self;
        let Some(reduction) = &scene.reduction else { return };
        self.define("is_busy", &[], at.or(self.actors.iter().map(|actor| at.member(actor, "is_busy"))));
        let mut arguments = vec![("is_idle", at.member("scheduler", "is_idle"))];
        if reduction.twins.iter().any(|twins| !twins.is_empty()) {
            let twins = reduction.twins.iter().map(|twins| at.set(twins.iter().map(|&place| self.place(place))));
            arguments.push(("TWINS", at.list(twins)));
        }
        arguments.extend(self.has_ranks().then(|| ("rank", at.member("replica_set", "rank"))));
        arguments.extend(self.flag("IS_ORDER_FREE", reduction.is_order_free, false));
        arguments.extend(reduction.is_order_free.then(|| ("SLOTS", self.ints(scene.slots()))));
        arguments.extend(reduction.anywhere.map(|place| ("ANYWHERE", self.place(place))));
        self.add(
            "reduction",
            "Reduction",
            "Place Group CURRENT OLD is_rolling is_broken bound unready closed stranded is_busy add",
            arguments,
        );
    }

    /// Returns the items with these claims.
    pub fn with_claims(mut self, claims: &[Claim]) -> Vec<Item> {
        let at = self.at;
        for &claim in claims {
            let (instance, definition) = claim.condition();
            let condition = at.member(instance, definition);
            let item = if claim.is_invariant() {
                at.invariant(claim.name(), condition)
            } else {
                at.settles(claim.name(), condition)
            };
            self.items.push(item.with_severity(claim.severity()));
        }
        self.items.push(at.reachable(CAN_COME_UP, at.name("is_calm")));
        self.items
    }
}
