//! Tables as people and spreadsheets save them: any common separator, titles, comments, blank rows.

use super::Source;
use anyhow::Result;

/// Lines looked at to tell the separator and find the header.
const SAMPLE_LINES: usize = 60;

/// A number, with a decimal point or comma, and either minus sign.
pub(super) fn number(cell: &str) -> Option<f64> {
    let plain = || cell.replace(',', ".").replace('−', "-").parse().ok();
    cell.parse().ok().or_else(plain).filter(|number: &f64| number.is_finite())
}

/// A header cell's words in lower case, without any unit in brackets, and that unit.
pub(super) fn header_words(cell: &str) -> (Vec<String>, String) {
    let cell = cell.to_lowercase();
    let (name, unit) = cell.split_once(['(', '[']).unwrap_or((&cell, ""));
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    (words.map(String::from).collect(), unit.trim_end_matches([')', ']']).trim().into())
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
    fn split(&mut self, line: usize, text: &str, separator: char) {
        let start = text.trim_start().trim_start_matches('"');
        let comment = ["#", "//", "%"].iter().find_map(|mark| start.strip_prefix(mark));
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
            (' ', Some('(' | '[')) => _ = self.ends.pop(),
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
    /// Takes the separator that finds the most numbers, and then the most even rows.
    pub fn new(mut source: Source) -> Result<Self> {
        let (mut lines, mut text, mut data_lines) = (Vec::new(), String::new(), 0);
        while data_lines < SAMPLE_LINES
            && let Some(line) = source.next_line(&mut text)?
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
            (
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

    /// Finds the first sampled row that `is_header` accepts, and drops it and all before it.
    pub fn take_header(&mut self, is_header: impl Fn(&Row) -> bool) -> Option<Row> {
        let find = |is_comment| {
            self.sample.iter().position(|row| row.is_comment == is_comment && is_header(row))
        };
        let place = find(false).or_else(|| find(true))?;
        self.sample.drain(..=place).next_back()
    }

    /// Reads the next row that is not a comment into `row`.
    pub fn next(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            if let Some(sampled) = self.sample.pop_front() {
                *row = sampled;
            } else if let Some(line) = self.source.next_line(&mut self.text)? {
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
