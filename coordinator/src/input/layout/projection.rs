//! Degrees as metres on a plane: the azimuthal equidistant projection of WGS 84.

use geographiclib_rs::{Geodesic, InverseGeodesic};

/// Within this distance of the centre, every distance on the plane is right to 0.1%.
const MAX_RADIUS: f64 = 450e3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    /// The longitude and latitude of x = 0, y = 0. East is x, and north is y.
    pub centre: [f64; 2],
}

impl Projection {
    /// Centred on the median of some longitudes and latitudes, which a stray point does not move.
    pub(super) fn around(points: impl Iterator<Item = [f64; 2]> + Clone) -> Self {
        let median = |values: &mut dyn Iterator<Item = f64>| {
            let mut values: Vec<f64> = values.collect();
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 2).copied().unwrap_or(0.0)
        };
        Self { centre: [0, 1].map(|axis| median(&mut points.clone().map(|point| point[axis]))) }
    }

    /// Where a longitude and latitude lie, or why that is too far away.
    pub fn metres(self, [longitude, latitude]: [f64; 2]) -> Result<[f64; 2], String> {
        let (distance, azimuth, _, _): (f64, f64, f64, f64) =
            Geodesic::wgs84().inverse(self.centre[1], self.centre[0], latitude, longitude);
        if distance.is_nan() || distance > MAX_RADIUS {
            let (kilometres, limit) = (distance / 1e3, MAX_RADIUS / 1e3);
            return Err(format!(
                "lies {kilometres:.0} km from the middle of the field, past the limit of {limit} km; correct or remove it"
            ));
        }
        let (east, north) = libm::sincos(azimuth.to_radians());
        // Rounded to 0.1 mm, since the library's last digits may differ between machines.
        Ok([east, north].map(|share| (distance * share * 1e4).round() / 1e4 + 0.0))
    }
}
