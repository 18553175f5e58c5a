//! Finding the points near a point, in time that grows with their number and not the field's.

use super::Point;
use std::ops::Range;

/// Points in upright strips one radius wide, each strip sorted by y.
pub(super) struct Strips {
    radius: f64,
    /// A position and its place.
    points: Vec<(Point, u32)>,
    /// Each strip that holds points: its number, and where they start.
    strips: Vec<(i64, usize)>,
}

impl Strips {
    pub fn new(positions: &[Point], radius: f64) -> Self {
        // A little wider, so that rounding never puts a neighbour two strips away.
        let radius = radius * (1.0 + 1e-6);
        let strip = |point: &Point| (point[0] / radius).floor() as i64;
        let mut keyed: Vec<(i64, Point, u32)> =
            positions.iter().zip(0..).map(|(point, place)| (strip(point), *point, place)).collect();
        keyed.sort_unstable_by(|one, other| {
            one.0.cmp(&other.0).then(one.1[1].total_cmp(&other.1[1]))
        });
        let mut strips: Vec<(i64, usize)> = keyed.iter().map(|point| point.0).zip(0..).collect();
        strips.dedup_by_key(|strip| strip.0);
        Self {
            radius,
            points: keyed.into_iter().map(|(_, point, place)| (point, place)).collect(),
            strips,
        }
    }

    fn strip(&self, index: usize) -> Range<usize> {
        self.strips[index].1..self.strips.get(index + 1).map_or(self.points.len(), |next| next.1)
    }

    /// Calls `visit` with each point and up to three runs of points that hold all its neighbours.
    pub fn for_each<E>(
        &self,
        mut visit: impl FnMut((Point, u32), [&[(Point, u32)]; 3]) -> Result<(), E>,
    ) -> Result<(), E> {
        for (index, &(number, _)) in self.strips.iter().enumerate() {
            let beside = [index.wrapping_sub(1), index, index + 1].map(|other| {
                match self.strips.get(other) {
                    Some(strip) if strip.0.abs_diff(number) <= 1 => &self.points[self.strip(other)],
                    _ => &[],
                }
            });
            let mut windows = [(0, 0); 3];
            for &point in &self.points[self.strip(index)] {
                let y = point.0[1];
                for (strip, (start, end)) in beside.iter().zip(&mut windows) {
                    *start += strip[*start..]
                        .iter()
                        .take_while(|other| other.0[1] < y - self.radius)
                        .count();
                    *end += strip[*end..]
                        .iter()
                        .take_while(|other| other.0[1] <= y + self.radius)
                        .count();
                }
                visit(
                    point,
                    std::array::from_fn(|side| &beside[side][windows[side].0..windows[side].1]),
                )?;
            }
        }
        Ok(())
    }
}
