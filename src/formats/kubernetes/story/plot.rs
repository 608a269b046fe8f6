//! Puts the end of a counterexample into the words of Kubernetes, with the lines that cause it.

use indexmap::IndexMap;

use super::moment::Moment;
use super::probe::Obstacle;
use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::Claim;
use crate::formats::kubernetes::objects::Amount;
use crate::formats::kubernetes::objects::node::Taint;
use crate::formats::kubernetes::objects::policies::Budget;
use crate::formats::kubernetes::objects::workload::{Controller, Workload};
use crate::formats::kubernetes::scene::{CURRENT, Filter, FilterKind, OLD, QuotaLimit, Scene};
use crate::protocol::Finding;
use crate::protocol::topology::listed;
use crate::source::{Span, counted};

/// What is known of one failure.
pub struct Failure<'f> {
    pub application: &'f Application,
    pub scene: &'f Scene,
    pub claim: Claim,
    pub end: Moment<'f>,
    /// Whether it happens in every run, if that is known.
    pub is_certain: Option<bool>,
    pub full_quota: Option<&'f QuotaLimit>,
    /// How many nodes each obstacle keeps from a pending pod.
    pub obstacles: IndexMap<Obstacle, u64>,
}

/// A sentence that follows the workload's name, and its causes with the main one first.
pub struct Plot {
    pub headline: String,
    pub causes: Vec<Finding>,
}

fn cause(text: impl Into<String>, span: Span) -> Finding {
    Finding { text: text.into(), span }
}

impl<'f> Failure<'f> {
    pub fn new(application: &'f Application, scene: &'f Scene, claim: Claim, end: Moment<'f>) -> Self {
        Failure { application, scene, claim, end, is_certain: None, full_quota: None, obstacles: IndexMap::new() }
    }

    /// Whether a pod that should have come has not.
    pub fn lacks_a_pod(&self) -> bool {
        !self.claim.is_invariant() && self.end.live_pods(CURRENT) < self.end.replicas
    }

    /// Whether the story has to know more than the last state shows.
    pub fn needs_probing(&self) -> bool {
        self.lacks_a_pod() || matches!(self.claim, Claim::DrainEnds | Claim::DrainEndsIfUnready | Claim::RolloutEnds)
    }

    pub fn workload(&self) -> &'f Workload {
        &self.scene.subject().workload
    }

    pub fn budgets(&self) -> Vec<&'f Budget> {
        self.application.objects.budgets.iter().filter(|it| it.selects(self.workload())).map(|it| &**it).collect()
    }

    /// Returns a budget of the workload's namespace that selects no workload.
    pub fn aimless_budget(&self) -> Option<&'f Budget> {
        let objects = &self.application.objects;
        let mut budgets = objects.budgets.iter().filter(|it| it.header.namespace == self.workload().header.namespace);
        budgets.find(|budget| !objects.workloads.iter().any(|workload| budget.selects(workload))).map(|it| &**it)
    }

    /// Iterates over the filters that keep a pod pending.
    pub fn blocking_filters(&self) -> impl Iterator<Item = &'f Filter> {
        self.obstacles.keys().filter_map(|obstacle| {
            if let &Obstacle::Filter(position) = obstacle { Some(&self.scene.filters[position]) } else { None }
        })
    }

    /// Names the size at which it fails, if an autoscaler can set others.
    fn at_size(&self) -> String {
        let sizes = self.scene.groups[CURRENT].sizes;
        if sizes.fewest < sizes.most { format!(" at {}", counted(self.end.replicas, "replica")) } else { String::new() }
    }

    /// Picks the wording for a failure that is certain, or else says on what it depends.
    fn how_often(&self, certain: &str, possible: &str) -> String {
        let size = self.at_size();
        match self.is_certain {
            Some(true) => format!("will {certain}"),
            Some(false) if size.is_empty() => format!("can {possible}, depending on where pods are put"),
            _ => format!("can {possible}{size}"),
        }
    }

    fn obstacle(&self, obstacle: Obstacle, nodes: u64) -> Finding {
        let workload = self.workload();
        let selector =
            ["nodeName", "nodeSelector", "affinity.nodeAffinity"].into_iter().find_map(|path| workload.pod_line(path));
        let of_pod = workload.header.line_of(&workload.pod_path("tolerations"));
        let (words, span) = match obstacle {
            Obstacle::Selector => ("its node selector or node affinity".into(), selector.unwrap_or(of_pod)),
            Obstacle::Taint if workload.pod.placement.nodes.name.is_some() => {
                ("a `NoExecute` taint, for which each pod is evicted as it comes,".into(), selector.unwrap_or(of_pod))
            }
            Obstacle::Taint => ("a taint that it does not tolerate".into(), of_pod),
            Obstacle::Closed => {
                (if self.end.is_lost() { "the loss" } else { "the cordon" }.into(), workload.header.span)
            }
            Obstacle::Filter(position) => {
                let Filter { kind, span, .. } = &self.scene.filters[position];
                let words = match kind {
                    FilterKind::Resource(resource) => format!("insufficient `{resource}`"),
                    FilterKind::HostPort(port) => format!("host port {port}, which is in use,"),
                    FilterKind::AntiAffinity => "pod anti-affinity".into(),
                    FilterKind::Affinity => "pod affinity".into(),
                    FilterKind::Spread(_) if self.end.closed.iter().any(|&nodes| nodes > 0) => {
                        format!(
                            "topology spread, in which a {} node still counts,",
                            if self.end.is_lost() { "lost" } else { "cordoned" }
                        )
                    }
                    FilterKind::Spread(_) => "topology spread".into(),
                };
                (words, *span)
            }
        };
        let is_exact = self.scene.places.iter().map(|place| place.nodes).sum::<u64>() == self.scene.node_count as u64;
        let share = match self.application.cluster.count().filter(|_| is_exact) {
            Some(all) => format!("{nodes} of {all} nodes"),
            None => if self.obstacles.len() == 1 { "every node" } else { "some nodes" }.into(),
        };
        cause(format!("{words} rules out {share}"), span)
    }

    /// Says why a pod that is wanted does not come.
    fn shortage(&self) -> Vec<Finding> {
        if let Some(quota) = self.full_quota {
            return vec![cause(format!("no further pod is created: {}", quota.cause.text), quota.cause.span)];
        }
        let mut causes =
            Vec::from_iter(self.obstacles.iter().map(|(&obstacle, &nodes)| self.obstacle(obstacle, nodes)));
        if let Some(first) = causes.first_mut().filter(|_| !self.end.is_lost()) {
            first.text = format!("a pod stays Pending: {}", first.text);
        }
        let neighbours = Vec::from_iter(
            (OLD + 1..self.scene.groups.len())
                .filter(|&group| self.end.pods(group) > 0)
                .map(|group| &self.scene.groups[group]),
        );
        if let Some(first) = neighbours.first().filter(|_| self.blocking_filters().next().is_some()) {
            let names = listed(neighbours.iter().map(|group| &group.name));
            causes.push(cause(format!("the pods of {names} count too"), first.member.workload.header.span));
        }
        causes
    }

    /// Says why the controller deletes no further old pod.
    fn pace(&self) -> Option<Finding> {
        let header = &self.workload().header;
        match self.workload().controller {
            Controller::Deployment(Some(pace)) => {
                let amount = match pace.unavailable {
                    Amount::Percent(percent) => format!(
                        "{percent}% of {}, rounded down to {}",
                        self.end.replicas,
                        self.end.replicas * percent / 100
                    ),
                    count => count.to_string(),
                };
                let span = header.line_of("spec.strategy.rollingUpdate.maxUnavailable");
                (self.end.pods(OLD) > 0)
                    .then(|| cause(format!("no old pod may go first: `maxUnavailable` is {amount}"), span))
            }
            Controller::DaemonSet { pace, .. } if !pace.surge.is_zero() => {
                let span = header.line_of("spec.updateStrategy.rollingUpdate.maxSurge");
                Some(cause("under `maxSurge`, the old pod stays until the new one beside it is ready", span))
            }
            _ => None,
        }
    }

    fn refusal_to_evict(&self) -> Vec<Finding> {
        let budgets = self.budgets();
        if let [_, second, ..] = budgets[..] {
            let names = listed(budgets.iter().map(|budget| budget.header.title()));
            return vec![cause(
                format!("the eviction API refuses a pod that several budgets select: {names}"),
                second.header.span,
            )];
        }
        let told = |budget: &Budget| {
            let (key, amount) = match (budget.min_available, budget.max_unavailable) {
                (Some(amount), _) => ("minAvailable", amount),
                (_, Some(amount)) => ("maxUnavailable", amount),
                _ => {
                    return cause(
                        "its budget has neither `minAvailable` nor `maxUnavailable`, and so allows nothing",
                        budget.header.span,
                    );
                }
            };
            let span = budget.header.line_of(&format!("spec.{key}"));
            match self.claim {
                Claim::DrainEndsIfUnready => {
                    cause("its budget lets an unready pod go only while enough others are ready", span)
                }
                _ => cause(
                    format!(
                        "its budget allows no eviction with {} ready: `{key}` is {amount}",
                        counted(self.end.pods(CURRENT), "pod")
                    ),
                    span,
                ),
            }
        };
        budgets.into_iter().map(told).chain(self.shortage()).collect()
    }

    fn outage_in_rollout(&self) -> Plot {
        let header = &self.workload().header;
        let cause = match self.workload().controller {
            Controller::Deployment(None) => {
                cause("`Recreate` stops all pods before it starts one", header.line_of("spec.strategy.type"))
            }
            Controller::Deployment(_) => cause(
                "`maxUnavailable` covers all its pods",
                header.line_of("spec.strategy.rollingUpdate.maxUnavailable"),
            ),
            Controller::DaemonSet { .. } => cause(
                "`maxUnavailable` covers all its nodes",
                header.line_of("spec.updateStrategy.rollingUpdate.maxUnavailable"),
            ),
            _ => cause("its only pod goes before the new one is made", header.line_of("spec.replicas")),
        };
        Plot { headline: format!("will be down in every rollout{}", self.at_size()), causes: vec![cause] }
    }

    fn outage_in_drain(&self) -> Plot {
        let Workload { header, controller, .. } = self.workload();
        let cause = match (self.budgets().first(), self.aimless_budget()) {
            (Some(budget), _) => cause("its budget allows that", budget.header.line_of("spec")),
            (None, Some(budget)) => cause(
                format!("`{}` selects no workload", budget.header.title()),
                budget.header.line_of("spec.selector"),
            ),
            (None, None) if matches!(controller, Controller::Bare) => {
                cause("no controller makes it again", header.span)
            }
            (None, None) => cause("no budget selects it", header.line_of("spec.replicas")),
        };
        let headline = match self.end.replicas {
            1 => "will be down when the node of its only pod is drained",
            _ if self.scene.has_preemption() => "can be down in a drain, which evicts or preempts all its pods",
            _ => "can be down in a drain, if all its pods are on that node",
        };
        Plot { headline: headline.into(), causes: vec![cause] }
    }

    fn loss(&self, what: &str) -> Plot {
        let Workload { header, controller, .. } = self.workload();
        let stays = self.scene.subject().outlasts(&Taint::unreachable("NoExecute"));
        let cause = match controller {
            _ if stays => cause(
                "its pods tolerate a lost node, and are never evicted",
                header.line_of(&self.workload().pod_path("tolerations")),
            ),
            Controller::StatefulSet { .. } => {
                cause("a StatefulSet's pod is made again only once the Node is deleted", header.span)
            }
            Controller::Bare => cause("no controller makes it again", header.span),
            _ => {
                let words = format!("not replace the pods of a lost {what}");
                return Plot {
                    headline: self.how_often(&words, &format!("fail to replace the pods of a lost {what}")),
                    causes: self.shortage(),
                };
            }
        };
        Plot { headline: format!("will not replace the pods of a lost {what}"), causes: vec![cause] }
    }

    fn autoscaling(&self) -> Plot {
        let blindness = self.scene.subject().autoscaling.as_ref().and_then(|it| it.blindness.clone());
        if self.end.is_in("Reapplied") {
            let span = self.workload().header.line_of("spec.replicas");
            Plot {
                headline: "will lose its autoscaler's size at every `kubectl apply`".into(),
                causes: vec![cause("its manifest sets `replicas`", span)],
            }
        } else if self.end.is_in("Unscaled") {
            Plot { headline: "will not be scaled with its load".into(), causes: Vec::from_iter(blindness) }
        } else {
            Plot {
                headline: format!("can fail to reach {} replicas, which its autoscaler may set", self.end.replicas),
                causes: self.shortage(),
            }
        }
    }

    pub fn plot(&self) -> Plot {
        let stuck =
            |headline: String| Plot { headline, causes: self.shortage().into_iter().chain(self.pace()).collect() };
        match self.claim {
            Claim::ComesUp if self.full_quota.is_some_and(|quota| quota.is_shared) => {
                stuck("or another workload will never come up, whichever is applied last".into())
            }
            Claim::ComesUp => {
                let words =
                    format!("get no further than {} of {}", self.end.pods(CURRENT), counted(self.end.replicas, "pod"));
                stuck(self.how_often(&format!("never come up, and {words}"), &words))
            }
            Claim::RolloutEnds => {
                let state = format!("hang with {} old and {} new pods", self.end.pods(OLD), self.end.pods(CURRENT));
                stuck(self.how_often(&format!("never finish a rollout, and {state}"), &format!("{state} in a rollout")))
            }
            Claim::RollbackRecovers => match self.workload().controller {
                Controller::StatefulSet { is_ordered: true, is_on_delete: false, .. } => Plot {
                    headline: "will keep a broken pod after a rollback, until that is deleted by hand".into(),
                    causes: vec![cause(
                        "`OrderedReady` waits for it to turn ready",
                        self.workload().header.line_of("spec.podManagementPolicy"),
                    )],
                },
                _ => stuck("can hang in a rollback".into()),
            },
            Claim::DrainEnds => Plot {
                headline: self.how_often("block the drain of any node that it is on", "block the drain of a node"),
                causes: self.refusal_to_evict(),
            },
            Claim::DrainEndsIfUnready => Plot {
                headline: self
                    .how_often("block a drain while its pods are unready", "block a drain while its pods are unready"),
                causes: self.refusal_to_evict().into_iter().take(1).collect(),
            },
            Claim::ServesInRollout => self.outage_in_rollout(),
            Claim::ServesInDrain => self.outage_in_drain(),
            Claim::SurvivesNodeLoss => self.loss("node"),
            Claim::SurvivesZoneLoss => self.loss("zone"),
            Claim::Autoscales => self.autoscaling(),
        }
    }
}
