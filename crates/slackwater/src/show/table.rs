//! Text in columns.

use super::safe;

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// Empty if there are no rows.
pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut rows: Vec<_> = rows.map(|row| row.map(|cell| safe(&cell))).collect();
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, header.map(str::to_owned));

    let mut widths = [0; N];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = console::measure_text_width(cell).max(*width);
        }
    }
    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &console::pad_str(cell, width + 2, console::Alignment::Left, None);
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}
