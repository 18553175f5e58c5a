//! A layout as a table: a row for each sensor.

use super::{Found, Layout, MAX_SENSORS, Mote, Options, Source};
use crate::input::rows::{Commas, Row, Rows, header_words, is_missing, number};
use crate::input::units::{ANGLE, ENERGY, LENGTH, PERCENT};
use anyhow::Result;
use rustc_hash::FxHashSet;
use sinkward_settings::document::Label;
use sinkward_settings::problem::nearest;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Column {
    Id,
    X,
    Y,
    Z,
    Longitude,
    Latitude,
    Agent,
    Battery,
    Ignored,
}

const NAMES: &[(Column, &[&str])] = &[
    (Column::Longitude, &["lon", "lng", "long", "longitude"]),
    (Column::Latitude, &["lat", "latitude"]),
    (Column::X, &["x", "xpos", "posx", "xcoord", "xlocation", "easting"]),
    (Column::Y, &["y", "ypos", "posy", "ycoord", "ylocation", "northing"]),
    (
        Column::Z,
        &["z", "zpos", "posz", "zcoord", "zlocation", "height", "altitude", "alt", "elevation"],
    ),
    (Column::Agent, &["agent", "domain", "owner", "network"]),
    (Column::Battery, &["battery", "capacity"]),
    (
        Column::Id,
        &[
            "id", "moteid", "nodeid", "sensorid", "mote", "node", "sensor", "mac", "name", "label",
            "uid",
        ],
    ),
];

fn column_named(cell: &str) -> Column {
    let words = header_words(cell);
    if words == ["network", "address"] {
        return Column::Id;
    }
    let named =
        NAMES.iter().find(|(_, names)| words.iter().any(|word| names.contains(&word.as_str())));
    named.map_or(Column::Ignored, |(column, _)| *column)
}

fn names_positions(header: &Row) -> bool {
    let names = |column| header.cells().any(|cell| column_named(cell) == column);
    (names(Column::X) && names(Column::Y)) || (names(Column::Longitude) && names(Column::Latitude))
}

pub(super) fn read(source: Source, options: &Options) -> Result<Layout> {
    let mut rows = Rows::new(source, names_positions)?;
    let width = rows.sample.iter().rfind(|row| !row.is_comment).map_or(0, Row::len);
    let first_data = rows
        .sample
        .iter()
        .find(|row| !row.is_comment && row.numbers() >= 2 && row.len() + 1 >= width);
    let data_line = first_data.map_or(usize::MAX, |row| row.line);
    let header = rows.take_header(|row| {
        row.line < data_line && names_positions(row) && (!row.is_comment || row.len() == width)
    });
    // A lone header gives no hint of its separator, and is not recognised.
    if rows.sample.len() == 1 && !rows.sample[0].cells().any(|cell| cell.contains(char::is_numeric))
    {
        rows.sample.clear();
    }
    if header.is_none() {
        skip_titles(&mut rows, data_line, width)?;
    }
    let (mut data, mut row) = (Vec::new(), Row::default());
    while rows.next(&mut row)? {
        if data.len() == MAX_SENSORS {
            return Err(rows
                .source
                .error(row.line, format_args!("this is past the limit of {MAX_SENSORS} sensors")));
        }
        data.push(row.clone());
    }
    let mut found = Found::new("table");
    if data.is_empty() {
        return found.finish(&rows.source);
    }
    let columns = match &header {
        Some(header) => named_columns(&rows, header, &mut found)?,
        None => guessed_columns(&rows, &data, options)?,
    };
    let table = Table::new(&rows, columns, &header.unwrap_or_default(), options)?;
    found.is_in_degrees = table.is_in_degrees;
    if !table.is_in_degrees {
        check_commas(&rows, &data, &table.columns)?;
    }
    for (index, row) in data.iter().enumerate() {
        if let Some(mote) = table.mote(row, index)? {
            found.add(mote, row.line).map_err(|message| rows.source.error(row.line, message))?;
        }
    }
    found.note_unplaced(data.len() - found.layout.motes.len());
    if table.may_be_degrees && look_like_degrees(&found.layout.motes) {
        let remedy = "if they are, name the columns lon and lat; if they are metres, name them `x (m)` and `y (m)`";
        return Err(rows
            .source
            .error(data[0].line, format_args!("these positions look like degrees; {remedy}")));
    }
    found.finish(&rows.source)
}

/// Whether the nodes are a speck, far from the origin, where a longitude and a latitude could be.
fn look_like_degrees(motes: &[Mote]) -> bool {
    let spans = [|mote: &Mote| mote.x, |mote: &Mote| mote.y].map(|axis| {
        let (low, high) = motes
            .iter()
            .map(axis)
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        (high - low, low.abs().max(high.abs()))
    });
    let [(width, x), (depth, y)] = spans;
    let (extent, has_fractions) =
        (width.max(depth), motes.iter().any(|mote| (mote.x * 10.0).fract().abs() > 1e-6));
    extent > 0.0
        && extent < 2.0
        && x.max(y) > 10.0 * extent
        && x.max(y) <= 180.0
        && x.min(y) <= 90.0
        && has_fractions
}

/// Drops the lines above the data, unless one might be a mistyped sensor or a header.
fn skip_titles(rows: &mut Rows, data_line: usize, width: usize) -> Result<()> {
    let stem = |row: &Row| row.cell(0).replace(|c: char| c.is_ascii_digit(), "");
    let id_stem = rows.sample.iter().find(|row| row.line == data_line).map(stem);
    while let Some(row) = rows.sample.pop_front_if(|row| row.line < data_line) {
        let is_cut_short = row.len() < width && row.numbers() > 0 && Some(stem(&row)) == id_stem;

        let might_be_header =
            column_named(row.cell(0)) == Column::Id || row.cells().any(|cell| cell.len() == 1);
        let problem = if row.is_comment || (row.len() != width && !is_cut_short) {
            continue;
        } else if is_cut_short
            || row.cells().skip(1).any(|cell| cell.contains(|c: char| c.is_ascii_digit()))
        {
            "this is neither a sensor nor clearly a title; correct its numbers, or begin it with #"
        } else if might_be_header || !rows.is_space_separated() {
            "this header names no x and y, nor lat and lon; rename the columns, or begin the line with #"
        } else {
            continue;
        };
        return Err(rows.source.error(row.line, problem));
    }
    Ok(())
}

fn named_columns(rows: &Rows, header: &Row, found: &mut Found) -> Result<Vec<Column>> {
    let mut columns: Vec<Column> = Vec::new();
    let refuse = |message: String| Err(rows.source.error(header.line, message));
    // With both kinds of position, the metres count.
    let has_metres = [Column::X, Column::Y]
        .iter()
        .all(|&axis| header.cells().any(|cell| column_named(cell) == axis));
    for cell in header.cells() {
        let mut column = match column_named(cell) {
            Column::Longitude | Column::Latitude if has_metres => Column::Ignored,
            Column::X | Column::Y if !has_metres => Column::Ignored,
            column => column,
        };
        if column == Column::Ignored
            && let Some(near) = nearest(cell, &["agent", "domain", "height", "battery"])
        {
            return refuse(format!("the column {cell:?} is unknown; did you mean {near:?}?"));
        }
        if column != Column::Ignored && columns.contains(&column) {
            if column != Column::Id {
                return refuse(format!("the column {cell:?} repeats another; keep one of them"));
            }
            column = Column::Ignored;
        }
        columns.push(column);
    }
    let first_named = header.cells().position(|cell| !cell.is_empty()).unwrap_or(0);
    if !columns.contains(&Column::Id) && columns[first_named] == Column::Ignored {
        columns[first_named] = Column::Id;
    }
    let unused = header
        .cells()
        .zip(&columns)
        .filter(|(cell, column)| !cell.is_empty() && **column == Column::Ignored);
    let unused: Vec<String> = unused.map(|(cell, _)| format!("{cell:?}")).collect();
    if !unused.is_empty() {
        found.note(format!("these columns are not used: {}", unused.join(", ")));
    }
    Ok(columns)
}

/// Without a header: `x y`, or `id x y` and then perhaps `z`, `agent` or both.
fn guessed_columns(rows: &Rows, data: &[Row], options: &Options) -> Result<Vec<Column>> {
    use Column::*;
    let margin =
        (0..).take_while(|&column| data.iter().all(|row| row.cell(column).is_empty())).count();
    let all = |column: usize, test: &dyn Fn(&str) -> bool| {
        data.iter().all(|row| test(row.cell(margin + column)))
    };
    let is_number = |cell: &str| number(cell).is_some();
    let is_agent =
        |cell: &str| options.agents.iter().any(|agent| agent.to_lowercase() == cell.to_lowercase());
    let ambiguous = |doubt: &str| {
        Err(rows
            .source
            .error(data[0].line, format_args!("{doubt}; add a header such as `id x y z agent`")))
    };
    let columns: &[Column] = match data[0].len() - margin {
        2 => &[X, Y],
        3 if all(0, &is_number) && all(2, &|cell| !is_number(cell)) => &[X, Y, Agent],
        3 => &[Id, X, Y],
        4 if all(3, &is_number) && all(3, &is_agent) => {
            return ambiguous("the last column may be z or the agent");
        }
        4 if is_number(data[0].cell(margin + 3)) && !all(3, &is_agent) => &[Id, X, Y, Z],
        4 => &[Id, X, Y, Agent],
        5 => &[Id, X, Y, Z, Agent],
        width => return ambiguous(&format!("a row of {width} cells is not `id x y`")),
    };
    let distinct: FxHashSet<&str> = data.iter().map(|row| row.cell(margin)).collect();
    let looks_measured =
        !all(0, &|cell| cell.parse::<i64>().is_ok()) || distinct.len() * 2 < data.len();
    if columns[0] == Id && all(0, &is_number) && looks_measured {
        return ambiguous("the first column may be an id or x");
    }
    Ok([&vec![Ignored; margin], columns].concat())
}

fn check_commas(rows: &Rows, data: &[Row], columns: &[Column]) -> Result<()> {
    let mut commas = Commas::default();
    for (place, column) in columns.iter().enumerate() {
        if ![Column::Id, Column::Agent, Column::Ignored].contains(column) {
            data.iter().for_each(|row| commas.see(row, place));
        }
    }
    commas.check(&rows.source)
}

/// How each row of a table is to be read.
struct Table<'a> {
    rows: &'a Rows,
    options: &'a Options<'a>,
    columns: Vec<Column>,
    /// By axis: its column, and the metres or degrees of one unit.
    axes: [Option<(usize, f64)>; 3],
    /// The joules of one unit of the battery's column.
    joules: f64,
    is_in_degrees: bool,
    /// Nothing says whether x and y are metres.
    may_be_degrees: bool,
}

impl<'a> Table<'a> {
    fn new(
        rows: &'a Rows,
        columns: Vec<Column>,
        header: &Row,
        options: &'a Options,
    ) -> Result<Self> {
        let place = |wanted| columns.iter().position(|&column| column == wanted);
        let heading = |place: Option<usize>| place.map_or("", |place| header.cell(place));
        let refuse = |refusal| rows.source.error(header.line, refusal);
        let [x, y] = [[Column::X, Column::Longitude], [Column::Y, Column::Latitude]]
            .map(|[plane, globe]| place(plane).or(place(globe)));
        let is_in_degrees =
            place(Column::X).is_none() || [x, y].iter().all(|&place| ANGLE.is_in(heading(place)));
        let flat = if is_in_degrees { &ANGLE } else { &LENGTH };
        let [x_unit, y_unit, z_unit] = [(flat, x), (flat, y), (&LENGTH, place(Column::Z))]
            .map(|(units, place)| units.of(heading(place)).map_err(refuse));
        let units = [x_unit?, y_unit?, z_unit?];
        let battery = heading(place(Column::Battery));
        let joules = match PERCENT.of(battery) {
            Ok(Some(share)) => options.capacity * share,
            _ => ENERGY.of(battery).map_err(refuse)?.unwrap_or(1.0),
        };
        let places = [x, y, place(Column::Z)];
        let axes = std::array::from_fn(|axis| {
            places[axis].map(|place| (place, units[axis].unwrap_or(1.0)))
        });
        Ok(Self {
            rows,
            options,
            axes,
            joules,
            is_in_degrees,
            may_be_degrees: !is_in_degrees && units[..2] == [None; 2],
            columns,
        })
    }

    /// None for a row of a list of places that gives this one's as unknown.
    fn mote(&self, row: &Row, index: usize) -> Result<Option<Mote>> {
        let Self { rows, options, .. } = self;
        rows.check_width(row, self.columns.len())?;
        let place = |wanted| self.columns.iter().position(|&column| column == wanted);
        let id = place(Column::Id).map_or((index + 1).to_string(), |place| row.id(place).into());
        if id.is_empty() {
            return Err(rows
                .source
                .error(row.line, "the id is missing; fill it in or remove the row"));
        }
        let coordinate = |axis: usize, what| {
            let given = self.axes[axis]
                .filter(|(place, _)| !(self.is_in_degrees && is_missing(row.cell(*place))));
            given
                .map(|(place, unit)| rows.number(row, place, what).map(|value| value * unit))
                .transpose()
        };
        let names = if self.is_in_degrees { ["the longitude", "the latitude"] } else { ["x", "y"] };
        let Some((x, y)) = coordinate(0, names[0])?.zip(coordinate(1, names[1])?) else {
            return Ok(None);
        };
        let agent = place(Column::Agent).map(|place| options.agent(row.cell(place))).transpose();
        let battery = place(Column::Battery).map(|place| {
            let unit = if row.cell(place).ends_with('%') { options.capacity } else { self.joules };
            rows.share(row, place, 1.0, "the battery").map(|amount| amount * unit)
        });
        Ok(Some(Mote {
            id: Label(id),
            x,
            y,
            z: coordinate(2, "z")?,
            agent: agent.map_err(|message| rows.source.error(row.line, message))?,
            battery: battery.transpose()?,
        }))
    }
}
