//! Predicts whether Swarm's scheduler would find room for replicas, so that no action leaves one pending.

use super::objects::{Constraint, Node, Resources, Service};
use super::snapshot::Snapshot;
use crate::policy::Cluster;

/// A node, with what it would have left and the service of each replica that it would run.
struct Host<'s> {
    node: &'s Node,
    free: Resources,
    services: Vec<&'s Service>,
}

impl<'s> Host<'s> {
    fn take(&mut self, service: &'s Service) {
        self.free.iter_mut().zip(service.reservations()).for_each(|(free, reserved)| *free -= reserved);
        self.services.push(service);
    }

    fn has_room_for(&self, service: &Service) -> bool {
        let fits =
            self.free.iter().zip(service.reservations()).all(|(free, reserved)| reserved == 0 || reserved <= *free);
        let shares_port =
            |other: &&Service| other.host_ports().any(|port| service.host_ports().any(|wanted| wanted == port));
        fits && !service.reserves_devices()
            && !self.services.iter().any(shares_port)
            && self.services.iter().filter(|other| other.id == service.id).count() < service.most_on_a_node()
    }
}

impl Snapshot<'_> {
    /// Returns whether the service may run on the node, once it is kept on that node's cluster.
    pub(super) fn is_eligible(&self, node: &Node, service: &Service) -> bool {
        let is_about_cluster =
            |constraint: &Constraint| self.orchestrator.clusters.iter().any(|it| constraint.selects(it));
        node.can_run(service)
            && service.constraints().map(Constraint::parse).all(|it| is_about_cluster(&it) || node.meets(&it))
    }

    /// Returns whether the replicas can be spread over a cluster's active nodes, apart from `left_out`. Like Swarm, it
    /// puts each on the node that has the fewest.
    pub(super) fn has_room<'s>(
        &'s self,
        cluster: &Cluster,
        left_out: Option<&Node>,
        mut replicas: impl Iterator<Item = &'s Service>,
    ) -> bool {
        let host = |node: &'s Node| {
            let mut host = Host { node, free: node.resources(), services: Vec::new() };
            self.services_on(node).for_each(|service| host.take(service));
            host
        };
        let remaining = self.active_nodes(cluster).filter(|node| left_out.is_none_or(|other| other.id != node.id));
        let mut hosts = Vec::from_iter(remaining.map(host));
        replicas.all(|service| {
            let able =
                hosts.iter_mut().filter(|host| self.is_eligible(host.node, service) && host.has_room_for(service));
            able.min_by_key(|host| host.services.len()).map(|host| host.take(service)).is_some()
        })
    }

    /// Returns whether a new replica of the service would find the data that its last one has.
    pub(super) fn keeps_data_in_place(&self, service: &Service) -> bool {
        let meets_all = |node: &&Node| service.constraints().all(|text| node.meets(&Constraint::parse(text)));
        let mut eligible = self.nodes.iter().filter(|node| node.is_active()).filter(meets_all);
        let last =
            self.replicas_of(service).filter(|replica| !replica.node.is_empty()).max_by_key(|replica| replica.since());
        !service.has_anonymous_volume()
            && (!service.has_local_data() || eligible.all(|node| last.is_some_and(|last| last.node == node.id)))
    }

    /// Returns the node of a cluster whose draining would do least harm. It must evict only replicas of the spec's
    /// services, which have no data there and fit elsewhere. A global service is meant to follow the nodes, if it
    /// stores nothing and goes on in the cluster.
    pub(super) fn spare_node<'s>(&'s self, cluster: &Cluster) -> Option<&'s Node> {
        let evicted = |node: &'s Node| self.services_on(node).filter(|service| !service.is_global());
        let is_named = |service: &Service| self.orchestrator.tasks.iter().any(|task| task.service == service.name());
        let can_be_spared = |&node: &&'s Node| {
            let runs_elsewhere = |service: &Service| {
                let others = self.active_nodes(cluster).filter(|other| other.id != node.id);
                others.flat_map(|other| self.services_on(other)).any(|other| other.id == service.id)
            };
            let can_go = |service: &Service| match service.is_global() {
                true => !service.writes_local_data() && runs_elsewhere(service),
                false => is_named(service) && !service.has_local_data() && !service.is_updating(),
            };
            self.services_on(node).all(can_go) && self.has_room(cluster, Some(node), evicted(node))
        };
        self.active_nodes(cluster)
            .filter(can_be_spared)
            .min_by_key(|&node| (node.is_manager(), evicted(node).count(), node.hostname()))
    }
}
