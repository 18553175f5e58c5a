//! The published formats of irradiance: each one's header, and its column of global irradiance.

use super::Source;
use super::rows::{Row, Rows, header_words};
use anyhow::Result;
use serde_json::Value;
use std::fmt::Write;

/// The columns of a SURFRAD file, as far as they are needed. It has no header of its own.
const SURFRAD: [&str; 9] =
    ["year", "jday", "month", "day", "hour", "minute", "dt", "zen", "dw_solar"];
const EPW: [&str; 14] = ["year", "month", "day", "hour", "", "", "", "", "", "", "", "", "", "GHI"];
/// EnergyPlus marks a missing reading so. The other sources' marks are far below 0.
pub(super) const EPW_MISSING: f64 = 9999.0;
/// The names of global irradiance, best first.
const GLOBAL: [&str; 7] =
    ["ghi", "dw solar", "global horiz", "global cmp22", "global psp", "global", "irradiance"];
/// PVGIS names it G(h) on the ground and G(i) on a slope, or gives the parts of the latter.
const PVGIS: [&[&str]; 3] = [&["G(h)"], &["G(i)"], &["Gb(i)", "Gd(i)", "Gr(i)"]];

pub(super) fn is_pvgis_name(cell: &str) -> bool {
    cell.starts_with(['G', 'g'])
        && cell.len() <= 5
        && ["(h)", "(i)", "(n)"].iter().any(|plane| cell.to_lowercase().ends_with(plane))
}

/// The columns whose sum is the global irradiance.
pub(super) fn global_columns(header: &Row) -> Option<Vec<usize>> {
    let exactly = |names: &&[&str]| {
        names
            .iter()
            .map(|name| header.cells().position(|cell| cell.eq_ignore_ascii_case(name)))
            .collect()
    };
    let by_name = |name: &&str| {
        let mut found = header.cells().enumerate().filter(|(_, cell)| {
            let words = header_words(cell);
            let is_other = words.iter().any(|word| {
                ["source", "uncert", "units", "illum", "flag", "uva", "uvb", "tilt"]
                    .contains(&&**word)
            });
            words.join(" ").starts_with(name)
                && !is_other
                && super::units::IRRADIANCE.of(cell).is_ok()
        });
        // The last two names say too little to choose among several columns.
        found
            .next()
            .filter(|_| !GLOBAL[5..].contains(name) || found.next().is_none())
            .map(|(column, _)| vec![column])
    };
    PVGIS.iter().find_map(exactly).or_else(|| GLOBAL.iter().find_map(by_name))
}

/// The header of a format that has none, with the rows above its data dropped.
pub(super) fn implied_header(rows: &mut Rows) -> Option<(&'static str, Row)> {
    let is_station = |row: &Row| row.cells().any(|cell| cell == "version") && row.numbers() >= 3;
    let (format, names, last) = if rows.first_line.starts_with("LOCATION") {
        ("EPW", &EPW[..], rows.sample.iter().position(|row| row.cell(0) == "DATA PERIODS")?)
    } else {
        ("SURFRAD", &SURFRAD[..], rows.sample.iter().take(2).position(is_station)?)
    };
    let line = rows.sample.drain(..=last).next_back()?.line;
    let width = rows.data().map(Row::len).max().unwrap_or(0);
    Some((
        format,
        Row::of(line, (0..width.max(names.len())).map(|column| names.get(column).unwrap_or(&""))),
    ))
}

/// The format of a table with this header.
pub(super) fn format_of(rows: &Rows, header: &Row) -> &'static str {
    let has = |start: &str| header.cells().any(|cell| cell.starts_with(start));
    match () {
        _ if has("ETRN") && has("GHI source") => "TMY3",
        _ if rows.first_line.contains("Location ID") => "NSRDB",
        _ if header.cells().any(is_pvgis_name) => "PVGIS",
        _ if header.cells().any(|cell| cell.ends_with("[W/m^2]"))
            && (has("DOY") || has("DATE")) =>
        {
            "MIDC"
        }
        _ => "table",
    }
}

/// PVGIS's JSON, as the table that its CSV has.
pub(super) fn table_of_json(mut source: Source) -> Result<Source> {
    let json: Value =
        serde_json::from_str(&source.rest()?).map_err(|error| source.error(error.line(), error))?;
    let hours = ["tmy_hourly", "hourly"].iter().find_map(|key| json["outputs"][key].as_array());
    let Some((hours, first)) = hours.and_then(|hours| Some((hours, hours.first()?.as_object()?)))
    else {
        return Err(source
            .foreign("JSON that is not PVGIS's", "give a table with a time and the irradiance"));
    };
    let keys: Vec<&str> = first
        .keys()
        .map(String::as_str)
        .filter(|key| key.starts_with("time") || is_pvgis_name(key))
        .take(16)
        .collect();
    let mut table = keys.join(",");
    for hour in hours {
        let cells: Vec<String> = keys.iter().map(|&key| hour[key].to_string()).collect();
        write!(table, "\n{}", cells.join(","))?;
    }
    Ok(source.with_text(table))
}
