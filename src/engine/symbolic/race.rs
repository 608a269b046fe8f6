//! Computes the reachable states by a race between variable orders.
//!
//! No heuristic orders every model well, and a poor order costs orders of magnitude. So the most promising order keeps
//! its progress from round to round, the others start afresh with a fraction of its work, and the first to finish is
//! kept. From the second round on, a challenger keeps its progress too, and takes the lead while its diagrams are
//! clearly smaller. A copy of the favourite is sifted as it goes, and gets most of the work once that has paid well.

use super::meter::Meter;
use super::order;
use super::reordering::{self, Reordering};
use super::rules::Rules;
use super::system::System;
use crate::budget::Stop;
use crate::engine::BadStart;
use crate::model::Model;

/// The factor by which the allowance of each variable order grows from one round to the next.
const TRIAL_GROWTH: u64 = 3;
/// The leading order gets this many times the work of the first rival.
const LEADERS_SHARE: u64 = 4;
/// It gets this many times the work of the comparison with the challenger, and of the challenger's first round.
const CHALLENGERS_SHARE: u64 = 12;
/// The challenger leads if it needs at most this many percent of the favourite's nodes.
const LEADING_PERCENT: usize = 70;

/// Returns the system with its reachable states. If claims about paths are to come, which take many more fixpoints, it
/// tries for a better order than the winner's.
pub fn explore<'a>(
    model: &'a Model,
    rules: &'a Rules,
    meter: &'a Meter<'a>,
) -> Result<Result<System<'a>, BadStart>, Stop> {
    let started = meter.work();
    let explored = race(model, rules, meter)?;
    let work = meter.work() - started;
    let has_path_claims = model.claims.iter().any(|claim| claim.goal.is_about_paths());
    match explored {
        Ok(winner) if has_path_claims && winner.max_product.is_none() => match reordering::improved(&winner, work) {
            Ok(Some(improved)) => Ok(Ok(improved)),
            // The winner may still have room for its claims.
            Ok(None) | Err(Stop::Memory) => Ok(Ok(winner)),
            Err(stop) => Err(stop),
        },
        explored => Ok(explored),
    }
}

/// Returns the system in the order that finishes first.
fn race<'a>(model: &'a Model, rules: &'a Rules, meter: &'a Meter<'a>) -> Result<Result<System<'a>, BadStart>, Stop> {
    meter.now_doing(format!("{}: finding the reachable states", model.name));
    let mut orders = order::candidates(model, rules, meter.budget)?;
    let mut runners = vec![System::new(model, rules, &orders[0], meter)];
    let mut allowance = meter.tuning.first_trial;
    let mut challengers_share = CHALLENGERS_SHARE;
    let mut sifted = None;
    loop {
        let challenger_leads = match &mut runners[..] {
            [favourite, challenger] => is_smaller(challenger, favourite, allowance / CHALLENGERS_SHARE)?,
            _ => false,
        };
        let shares = if challenger_leads { [(1, 1), (0, LEADERS_SHARE)] } else { [(0, 1), (1, challengers_share)] };
        for (runner, share) in shares.into_iter().take(runners.len()) {
            if let Some(explored) = meter.within(allowance / share, || runners[runner].explore())? {
                return Ok(explored.map(|()| runners.swap_remove(runner)));
            }
        }
        // Where no static order can even encode the relation, sifting is the best hope.
        let is_stuck = runners[0].is_conjoining() && !runners.iter().any(System::is_encoded);
        if sifted.is_none() && (is_stuck || runners[0].is_encoded()) {
            sifted = Some(Reordering::like(&runners[0])?);
        }
        if let Some(mut runner) = sifted.take() {
            let share = if is_stuck { allowance } else { allowance / CHALLENGERS_SHARE };
            let mut explored = runner.explore(share)?;
            if explored.is_none() && runner.gain >= meter.tuning.leading_gain {
                explored = runner.explore(allowance.saturating_mul(LEADERS_SHARE))?;
            }
            if let Some(explored) = explored {
                return Ok(explored.map(|()| runner.system));
            }
            sifted = Some(runner);
        }
        for (rank, order) in (1..).zip(&orders[1..]) {
            let mut rival = System::new(model, rules, order, meter);
            if let Some(explored) = meter.within(allowance / LEADERS_SHARE / rank, || rival.explore())? {
                return Ok(explored.map(|()| rival));
            }
        }
        // Its order takes a while to find, which most models never need.
        if runners.len() == 1 {
            let [upright, upside_down] = order::with_short_spans(model, rules, meter.budget)?;
            runners.push(System::new(model, rules, &upright, meter));
            orders.push(upside_down);
        } else {
            challengers_share = LEADERS_SHARE;
        }
        allowance = allowance.saturating_mul(TRIAL_GROWTH);
    }
}

/// Searches breadth first in both orders, as deep as the allowance lets it, and returns whether the challenger holds
/// the states that were found in clearly fewer nodes.
fn is_smaller<'a>(challenger: &mut System<'a>, favourite: &mut System<'a>, allowance: u64) -> Result<bool, Stop> {
    let mut found = None;
    challenger.meter().within(allowance, || {
        let (Ok(own_events), Ok(other_events)) = (challenger.events()?, favourite.events()?) else { return Ok(()) };
        let mut own = challenger.initial.clone();
        let mut other = favourite.initial.clone();
        loop {
            let grown = challenger.encoder.forest.with_image(&own, own_events, &challenger.invariant)?;
            if grown == own {
                return Ok(());
            }
            own = grown;
            other = favourite.encoder.forest.with_image(&other, other_events, &favourite.invariant)?;
            found = Some((own.clone(), other.clone()));
        }
    })?;
    Ok(found.is_some_and(|(own, other)| {
        challenger.forest().size(&own) * 100 <= favourite.forest().size(&other) * LEADING_PERCENT
    }))
}
