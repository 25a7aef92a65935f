//! A YAML document as a tree that remembers where each node stood. Scalars stay text until a schema says what they are.

mod builder;

use std::rc::Rc;

pub use builder::{Allowance, parse};
use serde_json::Value;
use slackwater_api::{Segment, json, schema};

const NULLS: [&str; 5] = ["", "~", "null", "Null", "NULL"];

/// Counted from 0, in characters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    pub width: usize,
}

pub struct Node {
    pub place: Place,
    content: Content,
    /// Roughly its bytes, with all aliases written out.
    size: usize,
    /// Its levels, with all aliases written out.
    height: usize,
}

enum Content {
    /// A `plain` one has neither quotes nor the tag `!!str`, so it may be something other than text.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

/// A key and its value.
type Entry = (Rc<Node>, Rc<Node>);

impl Node {
    fn new(place: Place, content: Content) -> Self {
        let mut node = Self {
            place,
            content,
            size: 0,
            height: 0,
        };
        let own = 1 + node.text().map_or(0, str::len);
        node.size = node
            .children()
            .map(|child| child.size)
            .fold(own, usize::saturating_add);
        node.height = 1 + node.children().map(|child| child.height).max().unwrap_or(0);
        node
    }

    fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    fn is_null(&self) -> bool {
        match &self.content {
            Content::Scalar { text, plain } => *plain && NULLS.contains(&text.as_str()),
            _ => false,
        }
    }

    pub fn items(&self) -> &[Rc<Self>] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    fn entries(&self) -> &[Entry] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    fn children(&self) -> impl Iterator<Item = &Rc<Self>> {
        let keys_and_values = self.entries().iter().flat_map(|(key, value)| [key, value]);
        self.items().iter().chain(keys_and_values)
    }

    /// Each scalar at or below this node, keys included.
    pub fn scalars(&self) -> Vec<(Place, &str)> {
        match self.text() {
            Some(text) => vec![(self.place, text)],
            None => self.children().flat_map(|child| child.scalars()).collect(),
        }
    }

    pub fn get(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, |node, field| {
            node.entry(field).map(|(_, value)| value.as_ref())
        })
    }

    pub fn text_at(&self, path: &str) -> &str {
        self.get(path).and_then(Self::text).unwrap_or_default()
    }

    fn entry(&self, wanted: &str) -> Option<&Entry> {
        self.entries()
            .iter()
            .find(|(key, _)| key.text() == Some(wanted))
    }

    /// The place of `path`, or of as much of it as is there.
    pub fn locate(&self, path: &[Segment]) -> Place {
        let mut node = self;
        let mut place = self.place;
        for segment in path {
            let next = match segment {
                Segment::Key(key) => node.entry(key).map(|(key, value)| (key.place, value)),
                Segment::Index(index) => node.items().get(*index).map(|item| (item.place, item)),
            };
            let Some((start, inner)) = next else { break };
            node = inner;
            place = start;
            // A scalar on the line of its key is underlined with it.
            if node.text().is_some() && node.place.line == start.line {
                let end = node.place.column + node.place.width;
                place.width = end.saturating_sub(start.column);
            }
        }
        place
    }

    /// `port: "443"` and `protocol: 50` can each mean only one thing, so they are read as their schema wants them.
    pub fn to_json(&self, schema: &Value) -> Value {
        match &self.content {
            Content::List(items) => {
                let schema = json::get(schema, "items");
                items.iter().map(|item| item.to_json(schema)).collect()
            }
            Content::Map(entries) => {
                let entry = |(key, value): &Entry| {
                    let key = key.text().unwrap_or_default();
                    let schema = schema::field(schema, key).unwrap_or(&Value::Null);
                    (key.to_owned(), value.to_json(schema))
                };
                entries.iter().map(entry).collect()
            }
            Content::Scalar { .. } if self.is_null() => Value::Null,
            Content::Scalar { text, plain } => {
                let typed = match json::text(schema, "type") {
                    "boolean" => as_boolean(text),
                    "integer" => as_number(text),
                    "" if *plain => as_literal(text),
                    _ => None,
                };
                typed.unwrap_or_else(|| text.as_str().into())
            }
        }
    }
}

fn as_boolean(text: &str) -> Option<Value> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true.into()),
        "false" | "no" | "off" => Some(false.into()),
        _ => None,
    }
}

/// `1.0` reads as `1`.
fn as_number(text: &str) -> Option<Value> {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    serde_json::from_str(digits).ok().filter(Value::is_number)
}

/// Without a schema, only what JSON spells as a number or a boolean is one.
fn as_literal(text: &str) -> Option<Value> {
    let value: Value = serde_json::from_str(text).ok()?;
    (value.is_number() || value.is_boolean()).then_some(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(text: &str) -> Result<Option<Rc<Node>>, builder::Fault> {
        super::parse(text, &mut Allowance::default())
    }

    fn fault(text: &str) -> String {
        parse(text).err().unwrap().1
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        let root = parse("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")
            .unwrap()
            .unwrap();
        assert_eq!(root.to_json(&Value::Null)["b"], json!({"x": 1, "y": 3}));
    }

    #[test]
    fn the_schema_decides_what_a_scalar_is() {
        let schema = json!({"properties": {
            "s": {"type": "string"},
            "n": {"type": "integer"},
            "b": {"type": "boolean"},
        }});
        let root = parse("{s: 1.10, n: '443', b: Yes}").unwrap().unwrap();
        assert_eq!(
            root.to_json(&schema),
            json!({"s": "1.10", "n": 443, "b": true})
        );
    }

    #[test]
    fn aliases_may_not_blow_a_document_up() {
        let tripling = |n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1);
        let levels: String = (1..30).map(tripling).collect();
        assert!(fault(&format!("a0: &a0 x\n{levels}")).contains("times its size"));
    }

    #[test]
    fn deep_nesting_is_refused_also_through_aliases() {
        let brackets = "[".repeat(200) + &"]".repeat(200);
        assert!(fault(&brackets).contains("levels deep"));

        let wrapping = |n| format!("a{n}: &a{n} [*a{}]\n", n - 1);
        let chain: String = (1..200).map(wrapping).collect();
        assert!(fault(&format!("a0: &a0 x\n{chain}")).contains("levels deep"));
    }

    #[test]
    fn a_key_may_not_repeat() {
        assert_eq!(fault("a: 1\na: 2"), "the key a is given twice");
    }
}
