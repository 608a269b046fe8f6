//! The manifests that are applied together, and the cluster that they are applied to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::claims::Claim;
use super::cluster::{Cluster, Nodes};
use super::member::Member;
use super::objects::workload::Controller;
use super::objects::{DEFAULT_NAMESPACE, Objects};
use super::reader::{FileSet, ObjectsByFile, Reader};
use crate::formats::{Files, Settings};
use crate::source::{Code, Diagnostic};

const MAX_WORKLOADS: usize = 5_000;

/// The files of one application.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ManifestFiles {
    /// Those whose workloads are checked.
    pub own: Vec<PathBuf>,
    /// Whether other files have another variant of them.
    pub is_variant: bool,
    /// Those that are applied with them, and whose workloads are checked elsewhere.
    pub shared: Vec<PathBuf>,
    /// Those that have variants or are named after another one, so that it is not known which of them is applied.
    pub left_out: FileSet,
    /// Those of other applications, such as our own variants and other charts, that have objects which these lack.
    pub elsewhere: FileSet,
}

impl ManifestFiles {
    /// Returns the application that consists of one file.
    pub(crate) fn alone(path: &Path) -> Self {
        ManifestFiles { own: vec![path.to_owned()], ..ManifestFiles::default() }
    }
}

#[derive(Clone)]
pub struct Application {
    pub objects: Objects,
    pub left_out: ObjectsByFile,
    pub elsewhere: ObjectsByFile,
    /// Whether it has variants, and nodes from several files, which may then be those of several clusters.
    pub may_pool_clusters: bool,
    pub cluster: Rc<Cluster>,
    /// One for each workload. Those that are checked come first.
    pub members: Vec<Rc<Member>>,
    pub checked_count: usize,
}

impl Application {
    pub fn read(
        reader: &mut Reader,
        files: &mut Files,
        settings: &Settings,
        paths: &ManifestFiles,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut objects = Objects::default();
        let mut errors = Vec::new();
        reader.add(files, &paths.own, &mut objects, &mut errors);
        let checked_count = objects.workloads.len();
        reader.add(files, &paths.shared, &mut objects, &mut errors);
        if objects.workloads.len() > MAX_WORKLOADS {
            errors.push(Diagnostic::new(Code::Limit, format!("manifests have at most {MAX_WORKLOADS} workloads")));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut look_into = |set| reader.look_into(files, set, &settings.budget).map_err(|stop| vec![stop.into()]);
        let left_out = look_into(&paths.left_out)?;
        let elsewhere = look_into(&paths.elsewhere)?;
        let node_lists = paths.own.iter().chain(&paths.shared).filter(|path| reader.has_nodes(path));
        let may_pool_clusters = paths.is_variant && node_lists.count() > 1;
        let cluster = Cluster::given(&objects, settings).map_err(|error| vec![error])?;
        let mut members = Vec::new();
        for workload in &objects.workloads {
            settings.budget.poll().map_err(|stop| vec![stop.into()])?;
            members.push(Member::new(workload.clone(), &objects, &cluster).into());
        }
        Ok(Application {
            objects,
            left_out,
            elsewhere,
            may_pool_clusters,
            cluster: cluster.into(),
            members,
            checked_count,
        })
    }

    /// Iterates over its own objects, and over those of each file that may be applied with it.
    pub fn possible_objects(&self) -> impl Iterator<Item = &Objects> {
        [&self.objects].into_iter().chain(self.left_out.iter())
    }

    /// Iterates over the members but this one and its variants.
    pub fn others(&self, index: usize) -> impl Iterator<Item = usize> {
        let own_header = &self.members[index].workload.header;
        let is_other = move |&other: &usize| {
            let header = &self.members[other].workload.header;
            header.name != own_header.name || header.kind != own_header.kind || header.namespace != own_header.namespace
        };
        (0..self.members.len()).filter(is_other)
    }

    /// Returns the name of a workload's subject. It has the namespace only where that tells two apart.
    pub fn subject_name(&self, index: usize) -> String {
        let own_header = &self.members[index].workload.header;
        let mut others = self.others(index).map(|other| &self.members[other].workload.header);
        let is_ambiguous = own_header.namespace != DEFAULT_NAMESPACE
            && others.any(|it| it.name == own_header.name && it.kind == own_header.kind);
        if is_ambiguous { own_header.identity() } else { own_header.title() }
    }

    /// Says why a workload has no pod to check, if it has none.
    pub fn idleness(&self, index: usize) -> Option<&'static str> {
        let member = &self.members[index];
        let nodes = Nodes { cluster: &self.cluster, count: self.cluster.count().unwrap_or(self.cluster.enough_for(0)) };
        let is_unplaced = !nodes.all().any(|node| nodes.admits(member, node));
        match member.workload.is_daemon() {
            true => is_unplaced.then_some("matches no node"),
            false => (member.sizes.first == 0).then_some("has 0 replicas"),
        }
    }

    /// Lists the claims that apply to a workload.
    pub fn claims(&self, index: usize) -> Vec<Claim> {
        let member = &self.members[index];
        let workload = &member.workload;
        let applies = |claim: &Claim| match claim {
            Claim::ComesUp => true,
            Claim::RolloutEnds | Claim::ServesInRollout | Claim::RollbackRecovers => {
                !matches!(workload.controller, Controller::ReplicaSet | Controller::Bare)
            }
            // A DaemonSet's pod belongs to its node, and is not evicted from it.
            _ if workload.is_daemon() => false,
            Claim::DrainEnds | Claim::ServesInDrain | Claim::SurvivesNodeLoss => true,
            Claim::DrainEndsIfUnready => self.objects.budgets.iter().any(|budget| budget.selects(workload)),
            Claim::SurvivesZoneLoss => self.cluster.zones().len() > 1,
            Claim::Autoscales => member.autoscaling.is_some(),
        };
        Claim::ALL.iter().copied().filter(applies).collect()
    }
}
