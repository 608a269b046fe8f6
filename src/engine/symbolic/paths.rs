//! Paths between regions: a shortest one where that is affordable, and otherwise one that saturation gives.

use super::product::{Direction, Growth, Moves, Place, Product, Region, is_empty};
use crate::budget::Stop;
use crate::model::{StepId, StepSet, Trace};

const TURN_GROWTH: u64 = 4;

pub struct Walk {
    /// One more than there are steps.
    pub places: Vec<Place>,
    pub steps: Vec<StepId>,
    pub loop_start: Option<usize>,
    pub may_be_long: bool,
}

impl Walk {
    pub fn at(start: Place) -> Self {
        Walk { places: vec![start], steps: Vec::new(), loop_start: None, may_be_long: false }
    }

    pub fn last(&self) -> &Place {
        &self.places[self.steps.len()]
    }

    /// `rest` starts in the last place.
    pub fn append(&mut self, rest: Walk) {
        self.places.extend(rest.places.into_iter().skip(1));
        self.steps.extend(rest.steps);
    }
}

/// The means of a search.
#[derive(Clone, Copy)]
pub struct Route<'r> {
    pub steps: &'r StepSet,
    /// Those of the steps.
    pub moves: Moves,
    /// All places of a path are in it.
    pub within: &'r Region,
    /// The work that a shortest path is worth.
    pub allowance: u64,
}

impl Product<'_, '_> {
    pub fn trace(&self, walk: &Walk) -> Result<Trace, Stop> {
        let state_bytes = size_of::<i64>() * self.system.model.variables.len();
        self.system.meter().budget.reserve(walk.places.len() * state_bytes)?;
        let states = walk.places.iter().map(|place| self.system.state(&place.point)).collect();
        Ok(Trace { states, steps: walk.steps.clone(), loop_start: walk.loop_start, may_be_long: walk.may_be_long })
    }

    /// `from` and `to` are parts of the route's region. None if there is no path.
    pub fn path(&mut self, from: &Region, to: &Region, route: Route) -> Result<Option<Walk>, Stop> {
        self.path_by_either(from, (to, route), (to, route))
    }

    /// Each method has its own goal and route, for the same paths. Past the allowance they take turns, since either
    /// may be the one that never ends.
    pub fn path_by_either(
        &mut self,
        from: &Region,
        (to, route): (&Region, Route),
        (long_to, long_route): (&Region, Route),
    ) -> Result<Option<Walk>, Stop> {
        let (meter, mut allowance) = (self.system.meter(), route.allowance);
        loop {
            if let Some(places) = meter.within(allowance, || self.breadth_first(from, to, route))? {
                return self.walk(places, route, false);
            }
            allowance = allowance.max(meter.tuning.first_trial).saturating_mul(TURN_GROWTH);
            if let Some(places) = meter.within(allowance, || self.through_closure(from, long_to, long_route))? {
                return self.walk(places, route, true);
            }
        }
    }

    fn walk(&self, places: Option<Vec<Place>>, route: Route, may_be_long: bool) -> Result<Option<Walk>, Stop> {
        let Some(places) = places else { return Ok(None) };
        let step = |pair: &[Place]| {
            self.system.meter().budget.poll()?;
            Ok(self.system.step_between(&pair[0].point, &pair[1].point, route.steps))
        };
        let steps = places.windows(2).map(step).collect::<Result<_, _>>()?;
        Ok(Some(Walk { places, steps, loop_start: None, may_be_long }))
    }

    /// A place of `within` that is one move away, and as like this one as can be.
    pub fn neighbour(
        &mut self,
        direction: Direction,
        place: &Place,
        moves: Moves,
        within: &Region,
    ) -> Result<Option<Place>, Stop> {
        let here = self.only(place)?;
        let near = self.image(direction, &here, moves, within)?;
        let mut point = place.point.clone();
        Ok(near.iter().position(|set| !set.is_empty()).map(|phase| {
            self.forest().move_into(&near[phase], &mut point);
            Place { phase, point }
        }))
    }

    /// Breadth first from both ends, always on the side that has cost less so far.
    fn breadth_first(&mut self, from: &Region, to: &Region, route: Route) -> Result<Option<Vec<Place>>, Stop> {
        let meter = self.system.meter();
        let mut sides = [(Direction::Forward, vec![from.clone()], 0), (Direction::Backward, vec![to.clone()], 0)];
        let middle = loop {
            let [ahead, behind] = sides.each_ref().map(|(_, layers, _)| &layers[layers.len() - 1]);
            let both = self.and(ahead, behind)?;
            if let Some(middle) = self.member(&both) {
                break middle;
            }
            let (direction, layers, cost) = &mut sides[usize::from(sides[1].2 <= sides[0].2)];
            let (last, started) = (&layers[layers.len() - 1], meter.work());
            let next = self.image(*direction, last, route.moves, route.within)?;
            let wider = self.or(last, &next)?;
            if wider == *last {
                return Ok(None);
            }
            layers.push(wider);
            *cost += meter.work() - started + 1;
        };
        let mut places = vec![middle];
        for ((_, layers, _), back) in sides.iter().zip([Direction::Backward, Direction::Forward]) {
            places.reverse();
            for layer in layers.iter().rev().skip(1) {
                let next = self.neighbour(back, &places[places.len() - 1], route.moves, layer)?;
                places.push(next.expect("each layer is one move from the one before"));
            }
        }
        Ok(Some(places))
    }

    fn through_closure(&mut self, from: &Region, to: &Region, route: Route) -> Result<Option<Vec<Place>>, Stop> {
        let mut history = Vec::new();
        let able =
            self.watched_closure(Direction::Backward, to, route.moves, route.within, |grown| history.push(grown))?;
        let starts = self.and(from, &able)?;
        if is_empty(&starts) {
            return Ok(None);
        }
        let mut places = Vec::from_iter(self.member(&starts));
        loop {
            let Place { phase, mut point } = places[places.len() - 1].clone();
            let forest = self.forest();
            let first = history.iter().position(|grown| grown.phase == phase && forest.contains(&grown.closed, &point));
            let (first, mut points) = (first.expect("the closure has the place"), Vec::new());
            let events = route.moves.changing(Direction::Backward);
            forest.descend(&history[first].seed, events, &route.within[phase], &mut point, &mut points)?;
            places.extend(points.into_iter().map(|point| Place { phase, point }));
            let place = Place { phase, point };
            if self.contains(to, &place) {
                return Ok(Some(places));
            }
            history.truncate(first);
            let mut earlier = self.constant(false);
            history.iter().for_each(|Growth { phase, closed, .. }| earlier[*phase] = closed.clone());
            if !self.contains(&earlier, &place) {
                let next = self.neighbour(Direction::Forward, &place, route.moves, &earlier)?;
                places.push(next.expect("a seed is one move from an earlier closure"));
            }
        }
    }
}
