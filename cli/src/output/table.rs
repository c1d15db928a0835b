//! Rows of text in aligned columns. The usual libraries take a second and 300 MB for a card's flows.

use std::iter::{once, repeat_n};

use unicode_width::UnicodeWidthStr;

/// The spaces between two columns.
const GAP: usize = 2;

/// Lays out `rows` under `header`. Columns after the first `text_columns` align right. A cell may
/// have several lines.
pub fn table<Row: IntoIterator<Item = String>>(
    header: &[&str],
    text_columns: usize,
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let titles = Vec::from_iter(header.iter().map(|&title| title.into()));
    let rows = Vec::from_iter(once(titles).chain(rows.into_iter().map(Vec::from_iter)));
    let mut widths = vec![1; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (cell, column) in rows.iter().flat_map(|row| row.iter().zip(0..)) {
        widths[column] = cell.lines().map(str::width).fold(widths[column], usize::max);
    }
    let mut text = String::new();
    for row in rows {
        let height = row.iter().map(|cell| cell.lines().count()).fold(1, usize::max);
        for line in 0..height {
            let cells = row.iter().map(|cell| cell.lines().nth(line).unwrap_or_default());
            write_line(&mut text, cells, &widths, text_columns);
        }
    }
    text.pop();
    text
}

fn write_line<'a>(
    text: &mut String,
    cells: impl Iterator<Item = &'a str>,
    widths: &[usize],
    text_columns: usize,
) {
    let start = text.len();
    for (column, cell) in cells.enumerate() {
        let room = widths[column] - cell.width();
        let before = if column < text_columns { 0 } else { room };
        text.extend(repeat_n(' ', before));
        text.push_str(cell);
        text.extend(repeat_n(' ', room - before + GAP));
    }
    text.truncate(start + text[start..].trim_end().len());
    text.push('\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_as_a_terminal_shows_them() {
        let rows = [&["訓練", "one\ntwo", "7"][..], &["é", "", "12,345"], &["short"]];
        let rows = rows.map(|row| row.iter().map(|&cell| cell.into()));
        let expected = [
            "NAME   NOTE   COUNT",
            "訓練   one        7",
            "       two",
            "é            12,345",
            "short",
        ];
        assert_eq!(table(&["NAME", "NOTE", "COUNT"], 2, rows), expected.join("\n"));
    }
}
