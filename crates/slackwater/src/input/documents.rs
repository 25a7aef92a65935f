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
    let new = |first_line| Document {
        file: file.name.clone(),
        first_line,
        text: String::new(),
    };
    let (mut documents, mut current) = (Vec::new(), new(1));
    let mut after_json = false;
    // Files that were joined with `cat` keep their byte order marks.
    for (number, line) in (1..).zip(
        file.text
            .lines()
            .map(|line| line.trim_start_matches('\u{feff}')),
    ) {
        let rest = line
            .strip_prefix("---")
            .or_else(|| line.strip_prefix("..."))
            .filter(|it| it.is_empty() || it.starts_with([' ', '\t']));
        if rest.is_some() || after_json && line.starts_with('{') {
            documents.push(std::mem::replace(&mut current, new(number)));
        }
        if !line.trim().is_empty() {
            after_json =
                line.trim_end() == "}" || line.starts_with('{') && line.trim_end().ends_with('}');
        }
        let is_directive = line.starts_with("%YAML");
        current.text.extend([
            if is_directive {
                ""
            } else {
                rest.unwrap_or(line)
            },
            "\n",
        ]);
    }
    documents.push(current);
    documents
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
        split(&File {
            name: "f".into(),
            text: text.into(),
        })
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
