//! Cuts a file into documents before any is parsed, as kubectl does, so that one which is not for us need not be YAML.

use super::files::File;

#[derive(Clone)]
pub struct Document {
    pub file: String,
    /// Counted from 1.
    pub first_line: usize,
    pub text: String,
}

pub fn split(file: &File) -> Vec<Document> {
    let start_at = |first_line| Document {
        file: file.name.clone(),
        first_line,
        text: String::new(),
    };
    let mut documents = Vec::new();
    let mut current = start_at(1);
    let mut after_json = false;
    for (number, line) in (1..).zip(file.text.lines()) {
        // Files that were joined with `cat` keep their byte order marks.
        let line = line.trim_start_matches('\u{feff}');
        let after_marker = strip_marker(line);
        if after_marker.is_some() || (after_json && line.starts_with('{')) {
            documents.push(current);
            current = start_at(number);
        }
        if !line.trim().is_empty() {
            after_json = ends_json_object(line);
        }
        // A directive leaves an empty line, so that the others keep their numbers.
        if !line.starts_with("%YAML") {
            current.text.push_str(after_marker.unwrap_or(line));
        }
        current.text.push('\n');
    }
    documents.push(current);
    documents
}

/// What follows `---` or `...`, if the line starts with such a marker.
fn strip_marker(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("---").or(line.strip_prefix("..."))?;
    (rest.is_empty() || rest.starts_with([' ', '\t'])).then_some(rest)
}

fn ends_json_object(line: &str) -> bool {
    let line = line.trim_end();
    line == "}" || (line.starts_with('{') && line.ends_with('}'))
}

impl Document {
    /// The value of a top-level key, read without a parser.
    pub fn glance(&self, key: &str) -> Option<&str> {
        let value = self
            .text
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        Some(value.split_whitespace().next()?.trim_matches(['"', '\'']))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_lines(text: &str) -> Vec<usize> {
        let file = File {
            name: "f".into(),
            text: text.into(),
        };
        let documents = split(&file);
        documents
            .iter()
            .map(|document| document.first_line)
            .collect()
    }

    #[test]
    fn only_a_marker_in_the_first_column_separates() {
        assert_eq!(
            first_lines("a: |\n  ---\n  x\n--- # next\nb: 1\n----\n"),
            [1, 4]
        );
    }

    #[test]
    fn json_objects_may_follow_each_other() {
        assert_eq!(
            first_lines("{\n  \"a\": {}\n}\n\n{\"b\": 1}\n{\"c\": 1}\n"),
            [1, 5, 6]
        );
    }
}
