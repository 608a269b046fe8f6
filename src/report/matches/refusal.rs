//! Why a match does not hold, in words.

use super::{Sides, counted, listed, under};
use crate::check::matches::Refusal;
use crate::matching::{Difference, Gap, Mismatch, Obstacle, Shortfall, Unanswered};
use crate::protocol::Transition;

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

pub(super) fn obstacle_text(sides: Sides, unanswered: &Unanswered, obstacle: &Obstacle) -> String {
    let wanted = &sides.want.operations[unanswered.operation];
    match obstacle {
        Obstacle::NoNamesake { state } => format!("{} has no {wanted}", sides.offered_state(*state)),
        Obstacle::State { state, shortfall } => unfit_state(sides, unanswered.to, *state, shortfall),
        Obstacle::Step { from, operation, alternatives } => {
            let faults: Vec<String> = alternatives.iter().map(|each| shortfall_text(each, "keep")).collect();
            let is_wanted = |t: &&Transition| (t.from, t.operation) == (unanswered.from, unanswered.operation);
            let several = sides.want.transitions.iter().filter(is_wanted).count() > 1;
            let which = if several { " in one of its alternatives" } else { "" };
            let (step, from) = (&sides.have.operations[*operation], sides.offered_state(*from));
            format!("{step} from {from} {}, unlike the wanted {wanted}{which}", faults.join(", or "))
        }
    }
}

fn unfit_state(sides: Sides, wanted: usize, offered: usize, shortfall: &Shortfall) -> String {
    let (wanted, offered) = (sides.wanted_state(wanted), sides.offered_state(offered));
    format!("{offered} {}, unlike the wanted {wanted}", shortfall_text(shortfall, "offer"))
}

fn shortfall_text(Shortfall { needs, lacks }: &Shortfall, give: &str) -> String {
    let needs = (!needs.is_empty()).then(|| format!("needs {}", listed(needs, "and")));
    let lacks = (!lacks.is_empty()).then(|| format!("does not {give} {}", listed(lacks, "or")));
    listed(needs.into_iter().chain(lacks), "and")
}
