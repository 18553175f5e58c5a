//! Tables as people and spreadsheets save them: any common separator, titles, comments, blank rows.

use super::{Source, foreign};
use anyhow::Result;

/// Lines looked at to tell the separator and find the header.
const SAMPLE_LINES: usize = 60;
const MAX_CELL_LINES: usize = 20;

/// A number, with a decimal point or comma, either minus sign, and any clear mark of thousands.
pub(super) fn number(cell: &str) -> Option<f64> {
    let plain = || {
        let mut text = cell.replace('−', "-").replace(['\u{a0}', '\u{202f}'], "");
        if let Some(first) = text
            .chars()
            .find(|c| [',', '.'].contains(c))
            .filter(|_| text.contains(',') && text.contains('.'))
        {
            let (whole, _) = text.split_once(if first == ',' { '.' } else { ',' })?;
            whole.split(first).skip(1).all(|group| group.len() == 3).then_some(())?;
            text = text.replace(first, "");
        }
        text.replace(',', ".").parse().ok()
    };
    cell.parse().ok().or_else(plain).filter(|number: &f64| number.is_finite())
}

/// Refuses `1,250` unless some other cell shows that commas are decimal marks.
#[derive(Default)]
pub(super) struct Commas {
    doubt: Option<(usize, String)>,
    are_decimal: bool,
}

impl Commas {
    pub fn see(&mut self, row: &Row, column: usize) {
        let cell = row.cell(column);
        match cell.trim_start_matches('-').split_once(',') {
            Some((_, rest)) if rest.contains('.') => {}
            Some((whole, rest)) if rest.len() == 3 && whole.len() <= 3 && whole != "0" => {
                self.doubt.get_or_insert_with(|| (row.line, cell.into()));
            }
            other => self.are_decimal |= other.is_some(),
        }
    }

    pub fn check(self, source: &Source) -> Result<()> {
        self.doubt.filter(|_| !self.are_decimal).map_or(Ok(()), |(line, cell)| {
            Err(source.error(line, format_args!("the comma in {cell:?} may mark decimals or thousands; write a point, or no mark")))
        })
    }
}

/// Reads a line, and the lines after it while a quoted cell is open. Their breaks become spaces.
fn next_record(source: &mut Source, text: &mut String) -> Result<Option<usize>> {
    let is_open = |text: &str| {
        let opens_cell =
            |at: usize| at == 0 || text[..at].trim_end_matches(' ').ends_with([',', ';', '\t']);
        text.rfind('"').is_some_and(opens_cell)
            && text.matches('"').count() % 2 == 1
            && !text.starts_with('#')
    };
    let (line, mut more) = (source.next_line(text)?, String::new());
    for _ in 0..MAX_CELL_LINES {
        if !is_open(text) || source.next_line(&mut more)?.is_none() {
            break;
        }
        *text += " ";
        *text += &more;
    }
    Ok(line)
}

/// Whether a cell says that there is no value.
pub(super) fn is_missing(cell: &str) -> bool {
    ["", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none"]
        .iter()
        .any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// A header cell's words in lower case, up to any bracket.
pub(super) fn header_words(cell: &str) -> Vec<String> {
    let name = cell.split(['(', '[']).next().unwrap_or_default().to_lowercase();
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// A space stands for any run of white space.
const SEPARATORS: [char; 4] = [';', '\t', ',', ' '];

/// One line's cells, in buffers that are reused.
#[derive(Clone, Default)]
pub(super) struct Row {
    pub line: usize,
    /// The line began with a comment mark, which the cells leave out.
    pub is_comment: bool,
    text: String,
    ends: Vec<usize>,
}

impl Row {
    pub fn of<S: AsRef<str>>(line: usize, cells: impl IntoIterator<Item = S>) -> Self {
        let mut row = Self { line, ..Self::default() };
        cells.into_iter().for_each(|cell| row.push(cell.as_ref(), ','));
        row
    }

    /// The first column whose heading has one of these words.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        self.cells().position(|cell| header_words(cell).iter().any(|word| names.contains(&&**word)))
    }

    /// Makes one cell of a cell and the next, with a space between.
    pub fn join(&mut self, column: usize) {
        let end = self.ends.remove(column);
        self.text.insert(end, ' ');
        self.ends[column..].iter_mut().for_each(|end| *end += 1);
    }

    fn split(&mut self, line: usize, text: &str, separator: char) {
        let start = text.trim_start().trim_start_matches('"');
        let comment = ["#", "//", "%", "```"].iter().find_map(|mark| start.strip_prefix(mark));
        (self.line, self.is_comment) = (line, comment.is_some());
        let text = comment.unwrap_or(text);
        self.text.clear();
        self.ends.clear();
        if text.contains('"') {
            let spaced = if separator == ' ' {
                text.replace('\t', " ")
            } else {
                text.replace(", \"", ",\"")
            };
            let mut reader = csv::ReaderBuilder::new();
            let reader =
                reader.delimiter(separator as u8).has_headers(false).from_reader(spaced.as_bytes());
            reader
                .into_records()
                .flatten()
                .for_each(|record| record.iter().for_each(|cell| self.push(cell, separator)));
        } else {
            let remark = text.match_indices('#').find(|(at, _)| {
                text[..*at].ends_with([' ', '\t']) && text[at + 1..].starts_with(' ')
            });
            let text = &text[..remark.map_or(text.len(), |(at, _)| at)];
            match separator {
                ' ' => text.split_whitespace().for_each(|cell| self.push(cell, separator)),
                _ => text.split(separator).for_each(|cell| self.push(cell, separator)),
            }
        }
        while self.len() > 0 && self.cell(self.len() - 1).is_empty() {
            self.ends.pop();
        }
    }

    fn push(&mut self, cell: &str, separator: char) {
        match (separator, cell.chars().next()) {
            (' ', None) => return,
            // A unit such as "(m)" belongs to the name before it.
            (' ', Some('(' | '[')) if !self.text.starts_with(['(', '[']) => _ = self.ends.pop(),
            _ => {}
        }
        self.text.push_str(cell.trim());
        self.ends.push(self.text.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Empty past the last cell.
    pub fn cell(&self, column: usize) -> &str {
        let start =
            column.checked_sub(1).and_then(|before| self.ends.get(before)).map_or(0, |&end| end);
        self.ends.get(column).map_or("", |&end| &self.text[start..end])
    }

    /// A cell as an id. Data frames write the id 7 as 7.0 once its column has had a blank.
    pub fn id(&self, column: usize) -> &str {
        let cell = self.cell(column);
        cell.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok()).unwrap_or(cell)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn numbers(&self) -> usize {
        self.cells().filter(|cell| number(cell).is_some()).count()
    }
}

/// The rows of a table. The first few can be looked at before they are read.
pub(super) struct Rows {
    pub source: Source,
    separator: char,
    /// Rows not yet handed out, comments included.
    pub sample: std::collections::VecDeque<Row>,
    /// The first line as it was written.
    pub first_line: String,
    text: String,
}

impl Rows {
    /// Takes the separator under which `is_header` finds a header that fits the rows below it, then
    /// the one that finds the most numbers, and then the most even rows.
    pub fn new(mut source: Source, is_header: impl Fn(&Row) -> bool) -> Result<Self> {
        if let Some(format) = foreign::text(&source.start()?) {
            return Err(source.foreign(format, "save what it holds as a CSV table"));
        }
        let (mut lines, mut text, mut data_lines) = (Vec::new(), String::new(), 0);
        while data_lines < SAMPLE_LINES
            && let Some(line) = next_record(&mut source, &mut text)?
        {
            if !text.starts_with('#') {
                data_lines += 1;
            } else if lines.len() > 10 * SAMPLE_LINES {
                lines.pop();
            }
            lines.push((line, text.clone()));
        }
        let split_by = |separator| {
            let rows = lines.iter().map(|(line, text)| {
                let mut row = Row::default();
                row.split(*line, text, separator);
                row
            });
            (separator, rows.filter(|row| row.len() > 0).collect::<Vec<_>>())
        };
        let merit = |(_, rows): &(char, Vec<Row>)| {
            let data = || rows.iter().filter(|row| !row.is_comment);
            let width = data().next_back().map_or(0, Row::len);
            let header = data().position(|row| row.len() > 1 && is_header(row));
            let fits_header = header.is_some_and(|place| {
                let mut below = data().skip(place).map(Row::len);
                let width = below.next().unwrap_or(0);
                let (fitting, others): (Vec<_>, Vec<_>) =
                    below.partition(|cells| (2..=width).contains(cells));
                fitting.len() >= others.len()
            });
            (
                fits_header,
                data().map(Row::numbers).sum::<usize>(),
                data().filter(|row| row.len() == width).count(),
            )
        };
        let (separator, sample) =
            SEPARATORS.into_iter().rev().map(split_by).max_by_key(merit).unwrap_or_default();
        let first_line = lines.first().map(|(_, text)| text.clone()).unwrap_or_default();
        Ok(Self { source, separator, sample: sample.into(), first_line, text })
    }

    pub fn is_space_separated(&self) -> bool {
        self.separator == ' '
    }

    /// Finds the first sampled row that `is_header` accepts, and drops it and all before it. A row
    /// of units under it goes into its cells, in square brackets.
    pub fn take_header(&mut self, is_header: impl Fn(&Row) -> bool) -> Option<Row> {
        let find = |is_comment| {
            self.sample.iter().position(|row| row.is_comment == is_comment && is_header(row))
        };
        let place = find(false).or_else(|| find(true))?;
        let header = self.sample.drain(..=place).next_back()?;
        let is_unit =
            |cell: &str| !cell.starts_with(|c: char| c.is_ascii_digit()) && number(cell).is_none();
        let is_units = |row: &mut Row| {
            row.len() <= header.len()
                && row.cells().all(is_unit)
                && (row.cells().any(super::units::is_known) || row.cells().all(is_missing))
        };
        let Some(units) = self.sample.pop_front_if(is_units) else { return Some(header) };
        // Between spaces, a first column without a unit leaves no empty cell.
        let margin = if self.is_space_separated() { header.len() - units.len() } else { 0 };
        let cells = header.cells().enumerate().map(|(column, name)| {
            let unit = column.checked_sub(margin).map_or("", |column| units.cell(column));
            match unit.trim_matches(['(', ')', '[', ']']) {
                unit if is_missing(unit) => name.into(),
                unit => format!("{name} [{unit}]"),
            }
        });
        Some(Row::of(header.line, cells))
    }

    /// The sampled rows that are not comments.
    pub fn data(&self) -> impl Iterator<Item = &Row> + Clone {
        self.sample.iter().filter(|row| !row.is_comment)
    }

    /// Reads the next row that is not a comment into `row`.
    pub fn next(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            if let Some(sampled) = self.sample.pop_front() {
                *row = sampled;
            } else if let Some(line) = next_record(&mut self.source, &mut self.text)? {
                row.split(line, &self.text, self.separator);
            } else {
                return Ok(false);
            }
            if !row.is_comment && row.len() > 0 {
                return Ok(true);
            }
        }
    }

    /// The number in a cell, or an error that calls the cell `what`.
    pub fn number(&self, row: &Row, column: usize, what: &str) -> Result<f64> {
        let cell = row.cell(column);
        number(cell).ok_or_else(|| match cell {
            "" => self
                .source
                .error(row.line, format_args!("{what} is missing; fill it in or remove the row")),
            _ => self.source.error(
                row.line,
                format_args!("{what} is {cell:?}; write a plain number such as 1.5"),
            ),
        })
    }

    /// The number in a cell times `unit`, or the share that a cell such as `80%` gives.
    pub fn share(&self, row: &Row, column: usize, unit: f64, what: &str) -> Result<f64> {
        match row.cell(column).strip_suffix('%').and_then(|percent| number(percent.trim_end())) {
            Some(percent) => Ok(percent / 100.0),
            None if unit == 0.01 => Ok(self.number(row, column, what)? / 100.0),
            None => Ok(self.number(row, column, what)? * unit),
        }
    }

    /// Refuses a row with more cells than the table has columns.
    pub fn check_width(&self, row: &Row, width: usize) -> Result<()> {
        if row.len() <= width {
            return Ok(());
        }
        let remedy = "name every column in a header, and quote cells that hold the separator";
        Err(self.source.error(
            row.line,
            format_args!("this row has {} cells, not {width}; {remedy}", row.len()),
        ))
    }
}
