//! Finds the table in delimited text: its separator, its header and its rows.

use csv::StringRecord;
use indexmap::IndexSet;

use super::File;
use super::cells::{Cell, Format};
use super::numbers::Mark;
use crate::program::records::{Records, check_cells};
use crate::term::{Diagnostic, Terms};

/// How many records decide the separator and the header.
const SAMPLE: usize = 200;

/// Cells as written, without the spaces around them.
#[derive(Clone, Debug)]
pub struct Grid {
    columns: Vec<Column>,
    /// The byte of the file at which each row starts.
    starts: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct Column {
    name: String,
    format: Format,
    letters: String,
    /// Where in `letters` each cell starts, and then where the last ends.
    bounds: Vec<usize>,
}

impl Column {
    fn cell(&self, row: usize) -> &str {
        &self.letters[self.bounds[row]..self.bounds[row + 1]]
    }

    fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.bounds.windows(2).map(|cell| &self.letters[cell[0]..cell[1]])
    }

    fn is_totalled(&self) -> bool {
        let number = |cell| if let Cell::Number(number) = self.format.read(cell) { Some(number) } else { None };
        let total = self.cells().last().and_then(number).unwrap_or(f64::NAN);
        (self.cells().filter_map(number).sum::<f64>() - 2.0 * total).abs() < 1e-4 * total.abs()
    }
}

impl Grid {
    pub fn read(file: File) -> Result<Grid, Diagnostic> {
        let separator = separator(file.text);
        let header = header(file.text, separator);
        if header.as_slice().contains('\0') {
            return Err(file.problem_from("this table is not text", 0).hint("save it again as CSV in UTF-8"));
        }
        // In `a, "b, c"` the quote does not start its cell, so it would not count as one.
        let is_spaced = header.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(' '));
        let tidied = is_spaced.then(|| {
            let separator = char::from(separator);
            file.text.replace(&format!("{separator} \""), &format!("{separator}\" "))
        });
        let file = File { text: tidied.as_deref().unwrap_or(file.text), ..file };

        let mut grid = Grid::below(start(&header), file, separator)?;
        grid.name_columns();
        grid.choose_formats(file, separator)?;
        grid.drop_units();
        grid.drop_totals();
        Ok(grid)
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Each cell of a row, after the name of its column.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (&str, &str)> {
        self.columns.iter().map(move |column| (column.name.as_str(), column.cell(row)))
    }

    pub fn records(&self, terms: &mut Terms) -> Records {
        let names = Vec::from_iter(self.columns.iter().map(|column| terms.text(&column.name)));
        let mut records = Records::new(self.len());
        for row in 0..self.len() {
            for (column, name) in self.columns.iter().zip(&names) {
                let value = column.format.read(column.cell(row)).value(terms);
                // Nobody knows a date by its serial number.
                let text = (column.format != Format::SerialDate).then(|| column.cell(row));
                value.into_iter().for_each(|value| records.add(row, *name, value, text, terms));
            }
        }
        records.with_columns(names)
    }

    /// Reads the header that starts at a byte, and the rows under it.
    fn below(offset: usize, file: File, separator: u8) -> Result<Grid, Diagnostic> {
        let mut records = records(&file.text[offset..], separator).filter(|record| filled(record) > 0);
        let header = records.next().unwrap_or_default();
        let columns =
            header.iter().map(|name| Column { name: name.trim().to_string(), bounds: vec![0], ..Column::default() });
        let (mut grid, named) = (Grid { columns: columns.collect(), starts: vec![] }, extent(&header));
        for record in records {
            let at = offset + start(&record);
            if record.len() < named || extent(&record) > header.len() {
                let (cells, names) = (record.len(), header.len());
                let problem = file.problem_from(format!("this row has {cells} cells, but the header has {names}"), at);
                let separator = char::from(separator).escape_debug();
                let hint = format!(
                    "a cell with a `{separator}` in it needs quotes, and an empty cell still needs its `{separator}`"
                );
                return Err(problem.hint(hint));
            }
            check_cells((grid.len() + 1) * header.len())?;
            for (column, cell) in grid.columns.iter_mut().zip(record.iter().chain(std::iter::repeat(""))) {
                column.letters.push_str(cell.trim());
                column.bounds.push(column.letters.len());
            }
            grid.starts.push(at);
        }
        // A quote that is never closed takes in the rest of the file, which then looks like one last row.
        let last = grid.starts.last().copied().unwrap_or(offset);
        if file.text[last..].matches('"').count() % 2 == 1 && file.text[last..].trim().contains(['\n', '\r']) {
            return Err(file
                .problem_from("a quote in this row is never closed", last)
                .hint(r#"inside quotes, write a quote as """#));
        }
        Ok(grid)
    }

    /// Gives each column a name of its own, and drops those with neither a name nor a cell.
    fn name_columns(&mut self) {
        self.columns.retain(|column| !column.name.is_empty() || !column.letters.is_empty());
        let mut taken = IndexSet::new();
        for (position, column) in (1..).zip(&mut self.columns) {
            while column.name.is_empty() || !taken.insert(column.name.clone()) {
                column.name = format!("{} {position}", if column.name.is_empty() { "column" } else { &column.name });
            }
        }
    }

    fn choose_formats(&mut self, file: File, separator: u8) -> Result<(), Diagnostic> {
        self.columns.iter_mut().for_each(|column| column.format = Format::of(&column.name, column.cells()));
        let marks = IndexSet::<Mark>::from_iter(self.columns.iter().filter_map(|column| column.format.mark()));
        for column in &mut self.columns {
            let Format::Undecided { row } = column.format else { continue };
            // Other columns may show which mark the file uses. Files with decimal commas mostly have semicolons.
            let cell = column.cell(row);
            column.format = match marks.first().filter(|_| marks.len() == 1) {
                Some(mark) => Format::Number(*mark),
                None if separator == b',' || (separator != b';' && cell.contains('.')) => Format::Number(Mark::Point),
                None => {
                    let title = format!("`{cell}` could be a fraction or a number of thousands");
                    let hint = "save the numbers without a mark between thousands, or with another number of decimals";
                    return Err(file.problem_from(title, self.starts[row]).hint(hint));
                }
            };
        }
        Ok(())
    }

    /// A first row is no data if it has words above the numbers, and nothing else.
    fn drop_units(&mut self) {
        let fits = |column: &Column| match (column.format.read(column.cell(0)), column.format) {
            (Cell::Empty, _) => true,
            (Cell::Text(_), format) => matches!(format, Format::Whole | Format::Number(_)),
            _ => false,
        };
        let has_words = |column: &Column| matches!(column.format.read(column.cell(0)), Cell::Text(_));
        if self.len() > 1
            && self.columns.len() > 1
            && self.columns.iter().all(fits)
            && self.columns.iter().any(has_words)
        {
            self.starts.remove(0);
            self.columns.iter_mut().for_each(|column| _ = column.bounds.remove(0));
        }
    }

    /// A last row is no data if it says that it is the total, and is.
    fn drop_totals(&mut self) {
        let Some(last) = self.len().checked_sub(1).filter(|last| *last > 1) else { return };
        let says_total = |cell: &str| {
            matches!(cell.to_lowercase().trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
        };
        if self.row(last).any(|(_, cell)| says_total(cell)) && self.columns.iter().any(Column::is_totalled) {
            self.starts.pop();
        }
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.into_records().map(|record| record.expect("text in memory can always be split"))
}

fn sample(text: &str, separator: u8) -> Vec<StringRecord> {
    records(text, separator).filter(|record| filled(record) > 0).take(SAMPLE).collect()
}

/// The separator that splits the most records into the usual number of cells, if that is more than one.
fn separator(text: &str) -> u8 {
    let regularity = |separator: &u8| {
        let sample = sample(text, *separator);
        let width = usual(&sample, StringRecord::len);
        sample.iter().filter(|record| width > 1 && record.len() == width).count()
    };
    // A tie goes to the later, which is less likely to be part of a cell. One record alone may be a header.
    let candidates = b",|;\t".iter().copied().filter(|separator| regularity(separator) > 0);
    candidates.max_by_key(regularity).unwrap_or(b',')
}

/// The first record that is not a title, a note or a row of group names.
fn header(text: &str, separator: u8) -> StringRecord {
    let sample = sample(text, separator);
    let width = usual(&sample, filled);
    let first_full = sample.iter().position(|record| filled(record) >= width).unwrap_or(0);
    let has_gap_before = |at: &usize| {
        let between = &text[start(&sample[at - 1])..start(&sample[*at])];
        let next = &text[start(&sample[*at])..];
        let lines = [between.trim_start(), &next[..next.len() - next.trim_start().len()]].concat();
        lines.lines().any(|line| line.trim_matches([' ', '"', char::from(separator)]).is_empty())
    };
    let after_notes = (1..=first_full).rfind(has_gap_before).unwrap_or(0);
    let is_sparse = |record: &StringRecord| match filled(record) {
        1 if extent(record) == 1 => width > 1,
        cells => 2 * cells <= width && cells + 1 < width,
    };
    sample.into_iter().skip(after_notes).find(|record| !is_sparse(record)).unwrap_or_default()
}

/// The median among the later records, which are the likeliest to be data.
fn usual(sample: &[StringRecord], measure: fn(&StringRecord) -> usize) -> usize {
    let mut measures = Vec::from_iter(sample[sample.len().saturating_sub(1) / 2..].iter().map(measure));
    measures.sort_unstable();
    measures.get(measures.len() / 2).copied().unwrap_or(0)
}

fn start(record: &StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The number of cells, without empty ones at the end.
fn extent(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}
