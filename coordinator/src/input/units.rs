//! The units that a column's heading may name. Any other is refused, never ignored.

use super::rows::header_words;

/// A kind of quantity.
pub(super) struct Units {
    /// The spellings of each unit, and what one of it is in the unit that Sinkward uses.
    known: &'static [(&'static str, f64)],
    /// Words that show another unit even outside brackets.
    refused: &'static str,
    remedy: &'static str,
}

pub(super) const LENGTH: Units = Units {
    known: &[
        ("m metre metres meter meters", 1.0),
        ("km kilometre kilometres kilometer kilometers", 1e3),
        ("cm centimetres centimeters", 1e-2),
        ("mm millimetres millimeters", 1e-3),
        ("ft foot feet", 0.3048),
        ("in inch inches", 0.0254),
        ("yd yard yards", 0.9144),
        ("mi mile miles", 1609.344),
    ],
    refused: "px pixel pixels rad nm nmi dm deg degree degrees",
    remedy: "convert it to metres",
};

pub(super) const ANGLE: Units = Units {
    known: &[(
        "deg degree degrees decimaldegrees dd ° °n °e degrees_north degrees_east wgs84",
        1.0,
    )],
    refused: "rad radians",
    remedy: "convert it to decimal degrees",
};

pub(super) const ENERGY: Units = Units {
    known: &[("j joule joules", 1.0), ("mJ", 1e-3), ("kj", 1e3), ("wh", 3600.0), ("mWh", 3.6)],
    refused: "mah ah v mv volt volts voltage mj mwh level",
    remedy: "convert it to joules, or to a percentage of battery.capacity under the heading `battery (%)`",
};

pub(super) const PERCENT: Units = Units {
    known: &[("% pct percent percentage", 0.01), ("0-1 0..1 ratio share fraction", 1.0)],
    refused: "",
    remedy: "give a share from 0 to 1",
};

pub(super) const TIME: Units = Units {
    known: &[
        ("s sec secs second seconds", 1.0),
        ("ms msec millisecond milliseconds", 1e-3),
        ("us µs microseconds", 1e-6),
        ("ns nanoseconds", 1e-9),
        ("min minute minutes", 60.0),
        ("h hr hour hours", 3600.0),
        ("d day days doy", 86_400.0),
    ],
    refused: "week weeks month months year years slot slots asn ticks",
    remedy: "convert it to seconds, or to dates such as 2018-10-14 13:30",
};

pub(super) const IRRADIANCE: Units = Units {
    known: &[
        ("w/m2 w/m^2 w/m² wm-2 wm^-2 wm2 w.m-2 w·m-2 wm⁻² watts/m2 watt/m2 w/sqm", 1.0),
        ("kw/m2 kw/m^2 kw/m² kw", 1e3),
    ],
    refused: "mw wh kwh kwhr j kj mj lx lux",
    remedy: "use a column of W/m²",
};

impl Units {
    fn factor_of(&self, unit: &str) -> Option<f64> {
        let is_spelled =
            |names: &str| names.split(' ').any(|name| name == unit || name == unit.to_lowercase());
        self.known.iter().find(|(names, _)| is_spelled(names)).map(|known| known.1)
    }

    /// The factor of the unit that a heading names, in brackets or as its last word. None if it names none.
    pub fn of(&self, heading: &str) -> Result<Option<f64>, String> {
        let refusal = || format!("the column {heading:?} is in another unit; {}", self.remedy);
        if let Some((_, unit)) = heading
            .trim_end()
            .strip_suffix([')', ']'])
            .and_then(|open| open.rsplit_once(['(', '[']))
        {
            return self.factor_of(&unit.replace(' ', "")).map(Some).ok_or_else(refusal);
        }
        // The longer ending first, so that `kW/m2` is not read as `m2`.
        let endings = [&[' ', '_'][..], &[' ', '_', '/', '.', '-']]
            .map(|marks| heading.rsplit(marks).next().unwrap_or_default());
        let factor = endings.iter().find_map(|ending| self.factor_of(ending));
        let factor = factor.or_else(|| self.factor_of("%").filter(|_| heading.ends_with('%')));
        let is_refused = header_words(heading)
            .iter()
            .any(|word| self.refused.split(' ').any(|refused| refused == word));
        if factor.is_none() && is_refused { Err(refusal()) } else { Ok(factor) }
    }

    /// Whether a heading names one of these units.
    pub fn is_in(&self, heading: &str) -> bool {
        matches!(self.of(heading), Ok(Some(_)))
    }
}

/// Whether a cell is a unit, and so shows that its row holds units.
pub(super) fn is_known(cell: &str) -> bool {
    let unit = cell.trim_matches(['(', ')', '[', ']']).replace(' ', "");
    let is_of = |units: &Units| {
        units.factor_of(&unit).is_some()
            || units.refused.split(' ').any(|refused| refused.eq_ignore_ascii_case(&unit))
    };
    !unit.is_empty()
        && ([LENGTH, ANGLE, ENERGY, PERCENT, TIME, IRRADIANCE].iter().any(is_of)
            || ["dbm", "utc"].contains(&&*unit.to_lowercase()))
}
