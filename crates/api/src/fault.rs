//! What is wrong with an object, and where.

use std::collections::BTreeSet;
use std::fmt;

use crate::printable;

/// How many faults one message spells out.
const MOST_TOLD: usize = 20;
const LONGEST_TOLD: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
}

/// A place in an object, such as `spec.network.subnets[0].tags["kubernetes.io/role"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Segment>);

impl Path {
    pub fn of(fields: &str) -> Self {
        Self::default().at(fields)
    }

    /// Descends through fields that are joined by dots.
    pub fn at(&self, fields: &str) -> Self {
        self.join(fields.split('.').map(|field| Segment::Key(field.into())))
    }

    /// Descends into one key, which may hold dots.
    pub fn key(&self, key: &str) -> Self {
        self.join([Segment::Key(key.into())])
    }

    pub fn index(&self, index: usize) -> Self {
        self.join([Segment::Index(index)])
    }

    /// Each item of the list that is here, with its place.
    pub fn items<'a, T>(&self, list: &'a [T]) -> impl Iterator<Item = (Self, &'a T)> + use<'a, T> {
        let path = self.clone();
        list.iter()
            .enumerate()
            .map(move |(index, item)| (path.index(index), item))
    }

    /// As a plan shows it, where all that is named is in the spec.
    pub fn within_spec(&self) -> String {
        Self(self.0.iter().skip(1).cloned().collect()).to_string()
    }

    fn join(&self, segments: impl IntoIterator<Item = Segment>) -> Self {
        Self(self.0.iter().cloned().chain(segments).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if !key.chars().all(char::is_alphanumeric) => {
                    write!(f, "[{key:?}]")?
                }
                Segment::Key(key) if position == 0 => write!(f, "{key}")?,
                Segment::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub path: Path,
    pub message: String,
}

impl Fault {
    pub fn is_within(&self, fields: &[&str]) -> bool {
        fields
            .iter()
            .any(|field| self.path.0.starts_with(&Path::of(field).0))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}: {}", self.path, self.message);
        f.write_str(&printable::quoting_input(&text))
    }
}

/// All that a check found, so that it can be reported in one go.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub errors: Vec<Fault>,
    pub warnings: Vec<Fault>,
    /// The places of the errors that are about a field with no effect.
    ignored_fields: BTreeSet<Path>,
}

impl Findings {
    pub fn error(&mut self, path: &Path, message: impl Into<String>) {
        let fault = Fault {
            path: path.clone(),
            message: message.into(),
        };
        if self.errors.last() != Some(&fault) {
            self.errors.push(fault);
        }
    }

    pub fn error_if(&mut self, is_wrong: bool, path: &Path, message: impl Into<String>) {
        if is_wrong {
            self.error(path, message);
        }
    }

    pub fn warn(&mut self, path: &Path, message: impl Into<String>) {
        self.warnings.push(Fault {
            path: path.clone(),
            message: message.into(),
        });
    }

    /// An error for a field that is set and has no effect.
    pub(crate) fn ignored_field(&mut self, path: &Path, message: &str) {
        self.error(path, message);
        self.ignored_fields.insert(path.clone());
    }

    pub(crate) fn excuse_ignored_fields(&mut self) {
        let ignored = std::mem::take(&mut self.ignored_fields);
        self.excuse(|fault| ignored.contains(&fault.path));
    }

    /// Turns the errors that `applies` picks into warnings.
    pub fn excuse(&mut self, applies: impl Fn(&Fault) -> bool) {
        let excused = self.errors.extract_if(.., |fault| applies(fault));
        self.warnings.extend(excused);
    }

    /// The value, or nothing and an error at `path`.
    pub fn take<T>(&mut self, path: &Path, result: Result<T, impl fmt::Display>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.error(path, error.to_string());
                None
            }
        }
    }

    /// The errors on one line.
    pub fn summary(&self) -> String {
        in_brief(&self.errors).join("; ")
    }

    pub fn brief_warnings(&self) -> Vec<String> {
        in_brief(&self.warnings)
    }
}

/// The first few, and a count of the rest.
fn in_brief(faults: &[Fault]) -> Vec<String> {
    let tell = |fault: &Fault| fault.to_string().chars().take(LONGEST_TOLD).collect();
    let mut told: Vec<String> = faults.iter().take(MOST_TOLD).map(tell).collect();
    if faults.len() > told.len() {
        told.push(format!("and {} more", faults.len() - told.len()));
    }
    told
}
