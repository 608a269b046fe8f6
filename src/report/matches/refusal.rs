//! Explains in words why a match does not hold.

use super::{Sides, counted, listed, under};
use crate::check::matches::Refusal;
use crate::matching::{Difference, Gap, Mismatch, Obstacle, Shortfall, Unanswered};
use crate::protocol::Transition;

/// Lists the differences between the two interfaces, and then the behaviour that the offered protocol cannot simulate.
pub(super) fn lines(sides: Sides, refusal: &Refusal) -> Vec<String> {
    let Sides { want, have } = sides;
    let mut lines: Vec<String> = refusal.gaps.iter().map(|gap| gap_text(sides, gap)).collect();
    match &refusal.behaviour {
        Ok(None) => {}
        Ok(Some(Mismatch::Initial(shortfall))) => {
            let state = unfit_state(sides, want.initial, have.initial, shortfall);
            lines.push(format!("the initial states do not fit: {state}"));
        }
        Ok(Some(Mismatch::Moves { moves, omitted })) => {
            let more = (*omitted > 0).then(|| format!("and {}", counted(*omitted, "more move")));
            let moves = moves.iter().flat_map(|unanswered| move_lines(sides, unanswered)).chain(more);
            lines.extend(under(format!("{} cannot keep up with these moves of {}:", have.name, want.name), moves));
        }
        Err(why) => {
            lines.push(format!("{} cannot keep up with {}; the reason is left out: {why}", have.name, want.name))
        }
    }
    lines
}

/// Describes the requirements, capabilities or operations that one protocol has and the other lacks.
fn gap_text(Sides { want, have }: Sides, gap: &Gap) -> String {
    let (one, verb, other) = match gap.difference {
        Difference::ExtraRequirements => (have, "requires", want),
        Difference::FewerRequirements => (want, "requires", have),
        Difference::ExtraCapabilities => (have, "provides", want),
        Difference::MissingCapabilities => (want, "provides", have),
        Difference::ExtraOperations => (have, "can do", want),
        Difference::MissingOperations => (want, "can do", have),
    };
    let denial = if verb == "can do" { "cannot" } else { "does not" };
    format!("{} {verb} {}, which {} {denial}", one.name, listed(&gap.names, "and"), other.name)
}

/// Describes a wanted transition, and the offered states from which it is answered only to fail later, or not at all.
fn move_lines(sides: Sides, unanswered: &Unanswered) -> Vec<String> {
    let Unanswered { from, operation, to, postponing, doomed, dead_ends, obstacles, omitted_obstacles } = unanswered;
    let any_of = |states| listed(sides.offered_states(states), "or");
    let mut lines = Vec::new();
    if !postponing.is_empty() {
        lines.push(format!("from {}, it can only end in {}, and fails later", any_of(postponing), any_of(doomed)));
    }
    if !dead_ends.is_empty() {
        let more = (*omitted_obstacles > 0).then(|| format!("and {}", counted(*omitted_obstacles, "more obstacle")));
        let obstacles = obstacles.iter().map(|obstacle| obstacle_text(sides, unanswered, obstacle)).chain(more);
        lines.extend(under(format!("from {}, it has no answer:", any_of(dead_ends)), obstacles));
    }
    let name = &sides.want.operations[*operation];
    under(format!("{name}: {} -> {}", sides.wanted_state(*from), sides.wanted_state(*to)), lines)
}

/// Describes one thing that keeps the offered protocol from answering a wanted transition.
pub(super) fn obstacle_text(sides: Sides, unanswered: &Unanswered, obstacle: &Obstacle) -> String {
    let wanted = &sides.want.operations[unanswered.operation];
    match obstacle {
        Obstacle::NoNamesake { state } => format!("{} has no {wanted}", sides.offered_state(*state)),
        Obstacle::State { state, shortfall } => unfit_state(sides, unanswered.to, *state, shortfall),
        Obstacle::Step { from, operation, alternatives } => {
            let faults: Vec<String> = alternatives.iter().map(|shortfall| shortfall_text(shortfall, "keep")).collect();
            let is_wanted = |transition: &&Transition| {
                (transition.from, transition.operation) == (unanswered.from, unanswered.operation)
            };
            let has_alternatives = sides.want.transitions.iter().filter(is_wanted).count() > 1;
            let which = if has_alternatives { " in one of its alternatives" } else { "" };
            let step = &sides.have.operations[*operation];
            let from = sides.offered_state(*from);
            format!("{step} from {from} {}, unlike the wanted {wanted}{which}", faults.join(", or "))
        }
    }
}

fn unfit_state(sides: Sides, wanted: usize, offered: usize, shortfall: &Shortfall) -> String {
    let wanted = sides.wanted_state(wanted);
    let offered = sides.offered_state(offered);
    format!("{offered} {}, unlike the wanted {wanted}", shortfall_text(shortfall, "offer"))
}

/// Says what the offered side needs in excess and what it lacks. `verb` is what it fails to do with a capability.
fn shortfall_text(Shortfall { needs, lacks }: &Shortfall, verb: &str) -> String {
    let needs = (!needs.is_empty()).then(|| format!("needs {}", listed(needs, "and")));
    let lacks = (!lacks.is_empty()).then(|| format!("does not {verb} {}", listed(lacks, "or")));
    listed(needs.into_iter().chain(lacks), "and")
}
