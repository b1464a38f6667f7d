//! Columns that line up, also with wide characters.

use parlor_api::text::into_printable;
use unicode_width::UnicodeWidthStr;

use crate::output::{DIM, paint};

/// Cells may hold a peer's text: they are made printable here.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(into_printable));
    let rows: Vec<[String; N]> = std::iter::once(heading.map(str::to_owned))
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| width_of(&row[column]))
            .max()
            .unwrap_or(0)
    });
    let mut lines = rows.iter().map(|row| {
        let mut line = String::with_capacity(widths.iter().sum::<usize>() + 2 * N);
        for (cell, width) in row.iter().zip(widths) {
            line.push_str(cell);
            line.extend(std::iter::repeat_n(' ', width - width_of(cell) + 2));
        }
        line.truncate(line.trim_end().len());
        line
    });
    let heading = paint(DIM, lines.next().unwrap_or_default());
    lines.fold(heading, |table, line| table + "\n" + &line)
}

/// Of printable text, in which each ASCII character takes one column.
fn width_of(cell: &str) -> usize {
    if cell.is_ascii() {
        cell.len()
    } else {
        cell.width()
    }
}

pub fn yes_no(yes: bool) -> String {
    if yes { "yes" } else { "no" }.to_owned()
}
