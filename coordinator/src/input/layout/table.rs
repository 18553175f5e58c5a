//! Layout files: a row a sensor, with its id, its position, and perhaps its agent and battery.

use super::Source;
use super::rows::{Row, Rows, header_words, number};
use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sinkward_base::document::Label;
use sinkward_base::problem::{find, nearest};

pub const MAX_BYTES: u64 = 64 << 20;
/// Sensors in a field.
pub const MAX_SENSORS: usize = 100_000;

/// One row of a layout. Positions are in metres and the battery in joules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mote {
    pub id: Label,
    pub x: f64,
    pub y: f64,
    pub z: Option<f64>,
    pub agent: Option<Label>,
    pub battery: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Column {
    Id,
    X,
    Y,
    Z,
    Agent,
    Battery,
    Ignored,
}

const NAMES: &[(Column, &[&str])] = &[
    (Column::X, &["x", "xpos", "posx", "xcoord", "xlocation", "easting"]),
    (Column::Y, &["y", "ypos", "posy", "ycoord", "ylocation", "northing"]),
    (Column::Z, &["z", "zpos", "posz", "zcoord", "zlocation", "height", "altitude", "elevation"]),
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
    let (words, _) = header_words(cell);
    let named =
        NAMES.iter().find(|(_, names)| words.iter().any(|word| names.contains(&word.as_str())));
    named.map_or(Column::Ignored, |(column, _)| *column)
}

/// Reads a layout whose agent column, if any, uses the names in `agents`.
pub fn read(source: Source, agents: &[String]) -> Result<Vec<Mote>> {
    let mut rows = Rows::new(source)?;
    let width = rows.sample.iter().rfind(|row| !row.is_comment).map_or(0, Row::len);
    let first_data = rows
        .sample
        .iter()
        .find(|row| !row.is_comment && row.numbers() >= 2 && row.len() + 1 >= width);
    let data_line = first_data.map_or(usize::MAX, |row| row.line);
    let header = rows.take_header(|row| {
        let names = |column| row.cells().any(|cell| column_named(cell) == column);
        row.line < data_line
            && names(Column::X)
            && names(Column::Y)
            && (!row.is_comment || row.len() == width)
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
    if data.is_empty() {
        return Err(rows.source.error(0, "it has no sensors; write a row `id x y` for each"));
    }
    let columns = match &header {
        Some(header) => named_columns(&rows, header)?,
        None => guessed_columns(&rows, &data, agents)?,
    };
    check_commas(&rows, &data, &columns)?;
    let mut lines = FxHashMap::default();
    let motes = data.iter().enumerate().map(|(index, row)| {
        let mote = mote(&rows, row, &columns, index, agents)?;
        match lines.insert(mote.id.0.clone(), row.line) {
            None => Ok(mote),
            Some(line) => Err(rows.source.error(
                row.line,
                format_args!(
                    "the id {:?} is also on line {line}; give each sensor its own",
                    mote.id.0
                ),
            )),
        }
    });
    motes.collect()
}

/// Drops the lines above the data, unless one might be a mistyped sensor or a header.
fn skip_titles(rows: &mut Rows, data_line: usize, width: usize) -> Result<()> {
    let stem = |row: &Row| row.cell(0).replace(|c: char| c.is_ascii_digit(), "");
    let id_stem = rows.sample.iter().find(|row| row.line == data_line).map(stem);
    while let Some(row) = rows.sample.pop_front_if(|row| row.line < data_line) {
        let is_cut_short = row.len() < width && row.numbers() > 0 && Some(stem(&row)) == id_stem;
        let is_angle = |cell| {
            header_words(cell)
                .0
                .iter()
                .any(|word| ["lat", "latitude", "lon", "lng", "longitude"].contains(&&**word))
        };
        let might_be_header =
            column_named(row.cell(0)) == Column::Id || row.cells().any(|cell| cell.len() == 1);
        let problem = if row.is_comment || (row.len() != width && !is_cut_short) {
            continue;
        } else if row.cells().any(is_angle) {
            "positions are in degrees; convert them to metres, in columns named x and y"
        } else if is_cut_short
            || row.cells().skip(1).any(|cell| cell.contains(|c: char| c.is_ascii_digit()))
        {
            "this is neither a sensor nor clearly a title; correct its numbers, or begin it with #"
        } else if might_be_header || !rows.is_space_separated() {
            "this header names no x and y; rename the columns, or begin the line with #"
        } else {
            continue;
        };
        return Err(rows.source.error(row.line, problem));
    }
    Ok(())
}

fn named_columns(rows: &Rows, header: &Row) -> Result<Vec<Column>> {
    let mut columns: Vec<Column> = Vec::new();
    let refuse = |message: String| Err(rows.source.error(header.line, message));
    for cell in header.cells() {
        let (words, unit) = header_words(cell);
        let mut column = column_named(cell);
        let other_units = ["mm", "cm", "km", "ft", "feet", "in", "deg", "mah", "wh", "kj", "mj"];
        if column != Column::Ignored
            && words.iter().chain([&unit]).any(|word| other_units.contains(&&**word))
        {
            return refuse(format!(
                "the column {cell:?} is in another unit; convert to metres and joules"
            ));
        }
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
    for (cell, _) in header
        .cells()
        .zip(&columns)
        .filter(|(cell, column)| !cell.is_empty() && **column == Column::Ignored)
    {
        tracing::warn!("{}: the column {cell:?} is not used", rows.source.name());
    }
    Ok(columns)
}

/// Without a header: `x y`, or `id x y` and then perhaps `z`, `agent` or both.
fn guessed_columns(rows: &Rows, data: &[Row], agents: &[String]) -> Result<Vec<Column>> {
    use Column::*;
    let margin =
        (0..).take_while(|&column| data.iter().all(|row| row.cell(column).is_empty())).count();
    let all = |column: usize, test: &dyn Fn(&str) -> bool| {
        data.iter().all(|row| test(row.cell(margin + column)))
    };
    let is_number = |cell: &str| number(cell).is_some();
    let is_agent = |cell: &str| agents.iter().any(|agent| agent == cell);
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

/// Refuses `1,250` unless some other cell shows that commas are decimal marks.
fn check_commas(rows: &Rows, data: &[Row], columns: &[Column]) -> Result<()> {
    let is_numeric =
        |column: &&Column| ![Column::Id, Column::Agent, Column::Ignored].contains(column);
    let cells = data.iter().flat_map(|row| {
        row.cells().zip(columns).filter(|(_, c)| is_numeric(c)).map(|(cell, _)| (row.line, cell))
    });
    let mut with_commas = cells.filter(|(_, cell)| cell.contains(',')).peekable();
    let Some(&(line, cell)) = with_commas.peek() else { return Ok(()) };
    let may_be_thousands = |cell: &str| {
        cell.trim_start_matches('-')
            .split_once(',')
            .is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && whole != "0")
    };
    if with_commas.all(|(_, cell)| may_be_thousands(cell)) {
        return Err(rows.source.error(
            line,
            format_args!(
                "the comma in {cell:?} may mark decimals or thousands; write a point, or no mark"
            ),
        ));
    }
    Ok(())
}

fn mote(
    rows: &Rows,
    row: &Row,
    columns: &[Column],
    index: usize,
    agents: &[String],
) -> Result<Mote> {
    rows.check_width(row, columns.len())?;
    let place = |wanted| columns.iter().position(|&column| column == wanted);
    let measure =
        |column, what| place(column).map(|place| rows.number(row, place, what)).transpose();
    let id = place(Column::Id).map_or((index + 1).to_string(), |place| row.id(place).into());
    if id.is_empty() {
        return Err(rows.source.error(row.line, "the id is missing; fill it in or remove the row"));
    }
    let (x, y) = (
        measure(Column::X, "x")?.unwrap_or_default(),
        measure(Column::Y, "y")?.unwrap_or_default(),
    );
    let agent =
        place(Column::Agent).map(|place| find("", "agent", row.cell(place), agents)).transpose();
    let agent = agent
        .map_err(|problem| rows.source.error(row.line, problem))?
        .map(|agent| Label(agents[agent].clone()));
    Ok(Mote {
        id: Label(id),
        x,
        y,
        z: measure(Column::Z, "z")?,
        agent,
        battery: measure(Column::Battery, "the battery")?,
    })
}
