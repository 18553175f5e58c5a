//! What time does to a field: sensors move, and measured links change. Both follow from the
//! episode and the round alone, so checkpoints need not hold them.

use super::{Field, Movement, Point, Site};
use crate::input::link_trace::LinkTrace;
use crate::input::movement::Leg;
use sinkward_numbers::Stream;

#[derive(Clone, Default)]
pub(super) struct Motion {
    /// By place. Empty unless sensors move.
    pub positions: Vec<Point>,
    /// By link of the trace.
    pub ratios: Vec<f64>,
    /// The episode and the seconds into it, or into the trace, that these hold for.
    now: Option<(u32, f64)>,
    changes_applied: usize,
    walkers: Vec<(Leg, Stream)>,
}

impl Motion {
    /// Moves to the start of a round, and returns whether anything is different there.
    pub fn advance(
        &mut self,
        site: &Site,
        field: &Field,
        game: u32,
        episode: u32,
        round: u32,
    ) -> bool {
        let mut seconds = f64::from(round) * site.round_seconds;
        if let Some(trace) = &site.trace {
            seconds %= trace.period;
        }
        let restarts = self
            .now
            .replace((episode, seconds))
            .is_none_or(|now| now.0 != episode || now.1 > seconds);
        if let Some(trace) = &site.trace {
            return self.follow_trace(trace, seconds, restarts);
        }
        if restarts {
            self.positions.clone_from(&field.positions);
            self.walkers.clear();
        }
        let mut has_moved = restarts;
        let mut place_at = |positions: &mut [Point], place: usize, position| {
            has_moved |= std::mem::replace(&mut positions[place], position) != position
        };
        match &site.movement {
            None => {}
            Some(Movement::Tracks(tracks)) => {
                for (place, node) in
                    (0..field.positions.len()).filter_map(|place| Some((place, field.node(place)?)))
                {
                    place_at(&mut self.positions, place, tracks[node].position(seconds));
                }
            }
            Some(Movement::Waypoint { low, high, speed, pause }) => {
                for sensor in self.walkers.len()..site.sensor_count() {
                    let random =
                        Stream::new(site.seed, &format!("walk {episode} {sensor}"), game.into());
                    self.walkers.push((
                        Leg { start: -pause, ..Leg::standing(field.positions[sensor]) },
                        random,
                    ));
                }
                for (sensor, (leg, random)) in self.walkers.iter_mut().enumerate() {
                    while let next_start = leg.start + leg.duration + pause
                        && next_start < seconds
                    {
                        let mut between = |low: f64, high: f64| low + random.unit() * (high - low);
                        let waypoint = [0, 1].map(|axis| between(low[axis], high[axis]));
                        *leg = leg.turn(next_start, waypoint, between(speed[0], speed[1]));
                    }
                    place_at(&mut self.positions, sensor, leg.position(seconds));
                }
            }
        }
        has_moved
    }

    fn follow_trace(&mut self, trace: &LinkTrace, seconds: f64, restarts: bool) -> bool {
        if restarts {
            self.ratios.clone_from(&trace.initial);
            self.changes_applied = 0;
        }
        let mut has_changed = restarts;
        // The slack keeps a row at 0.3 s in the round that starts at 3 × 0.1 s, and the like.
        for change in trace.changes[self.changes_applied..]
            .iter()
            .take_while(|change| change.seconds <= seconds + 1e-6)
        {
            has_changed |= std::mem::replace(&mut self.ratios[change.link as usize], change.ratio)
                != change.ratio;
            self.changes_applied += 1;
        }
        has_changed
    }
}
