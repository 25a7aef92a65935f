//! A YAML document as a tree that remembers where each node stood. Scalars stay text until a schema says what they are.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use serde_json::Value;
use slackwater_api::{Segment, json, schema};

const MOST_DEPTH: usize = 100;
/// How many times its own size a document may grow through aliases, beyond the first 64 KiB.
const MOST_GROWTH: usize = 20;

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
    /// With all aliases written out: roughly its bytes, and its levels.
    size: usize,
    height: usize,
}

enum Content {
    Scalar { text: String, plain: bool },
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

/// A key and its value.
type Entry = (Rc<Node>, Rc<Node>);
pub type Fault = (Place, String);

/// Yields nothing for a document of only comments.
pub fn parse(text: &str) -> Result<Option<Rc<Node>>, Fault> {
    build(text).map_err(|fault| no_break_space(text).unwrap_or(fault))
}

/// One that was pasted from a web page looks like a space, and makes the parser stumble somewhere else.
fn no_break_space(text: &str) -> Option<Fault> {
    text.lines().enumerate().find_map(|(line, content)| {
        let before = content.split_once('\u{a0}')?.0;
        let is_syntax = before.trim_start_matches([' ', '-']).is_empty() || before.ends_with(':');
        let place = Place {
            line,
            column: before.chars().count(),
            width: 1,
        };
        is_syntax.then(|| {
            (
                place,
                "this is a no-break space (U+00A0), and YAML needs a plain one".into(),
            )
        })
    })
}

fn build(text: &str) -> Result<Option<Rc<Node>>, Fault> {
    let most_size = (64 << 10) + text.len() * MOST_GROWTH;
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        anchors: BTreeMap::new(),
        most_size,
    };
    let root = builder.node(0)?;
    // The parser reports what trails the document only when it is asked for more.
    while builder.next()?.is_some() {}
    Ok(root.filter(|root| !root.is_null()))
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Rc<Node>>,
    most_size: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<Option<(Event<'a>, Span)>, Fault> {
        self.parser.next_event().transpose().map_err(|error| {
            let place = Place {
                line: error.marker().line().saturating_sub(1),
                column: error.marker().col(),
                width: 1,
            };
            (place, format!("this is not valid YAML: {}", error.info()))
        })
    }

    /// Yields nothing at the end of a list, a map or the text.
    fn node(&mut self, depth: usize) -> Result<Option<Rc<Node>>, Fault> {
        while let Some((event, span)) = self.next()? {
            let width = if span.start.line() == span.end.line() {
                span.len()
            } else {
                1
            };
            let place = Place {
                line: span.start.line().saturating_sub(1),
                column: span.start.col(),
                width,
            };
            let (content, anchor) = match event {
                _ if depth > MOST_DEPTH => return Err(too_deep(place)),
                Event::Scalar(text, style, anchor, tag) => {
                    let plain = style == ScalarStyle::Plain
                        && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                    (
                        Content::Scalar {
                            text: text.into_owned(),
                            plain,
                        },
                        anchor,
                    )
                }
                Event::SequenceStart(_, anchor, _) => {
                    (Content::List(self.children(depth)?), anchor)
                }
                Event::MappingStart(_, anchor, _) => {
                    (Content::Map(entries(self.children(depth)?)?), anchor)
                }
                Event::Alias(anchor) => {
                    return self
                        .anchors
                        .get(&anchor)
                        .cloned()
                        .map(Some)
                        .ok_or((place, "an alias cannot stand inside its own anchor".into()));
                }
                Event::SequenceEnd | Event::MappingEnd => break,
                _ => continue,
            };
            let node = Rc::new(Node::new(place, content));
            if node.size > self.most_size {
                return Err((
                    place,
                    format!("aliases make this document more than {MOST_GROWTH} times its size"),
                ));
            }
            if node.height > MOST_DEPTH {
                return Err(too_deep(place));
            }
            self.anchors
                .extend((anchor != 0).then(|| (anchor, node.clone())));
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Rc<Node>>, Fault> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }
}

fn too_deep(place: Place) -> Fault {
    (
        place,
        format!("this is nested more than {MOST_DEPTH} levels deep"),
    )
}

/// Pairs keys with values, and resolves `<<`.
fn entries(nodes: Vec<Rc<Node>>) -> Result<Vec<Entry>, Fault> {
    let (mut own, mut merged, mut keys) = (Vec::new(), Vec::new(), BTreeSet::new());
    for [key, value] in nodes.as_chunks().0 {
        match (key.text(), &value.content) {
            (None, _) => {
                return Err((
                    key.place,
                    "a key must be text; is this a template that was not rendered?".into(),
                ));
            }
            (Some("<<"), Content::List(maps)) => {
                merged.extend(maps.iter().flat_map(|map| map.entries()))
            }
            (Some("<<"), _) => merged.extend(value.entries()),
            (Some(text), _) if !keys.insert(text) => {
                return Err((key.place, format!("the key {text} is given twice")));
            }
            _ => own.push((key.clone(), value.clone())),
        }
    }
    own.extend(
        merged
            .into_iter()
            .filter(|(key, _)| key.text().is_some_and(|text| keys.insert(text)))
            .cloned(),
    );
    Ok(own)
}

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
        if let Content::Scalar { text, .. } = &self.content {
            Some(text)
        } else {
            None
        }
    }

    fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true } if ["", "~", "null", "Null", "NULL"].contains(&text.as_str()))
    }

    pub fn items(&self) -> &[Rc<Self>] {
        if let Content::List(items) = &self.content {
            items
        } else {
            &[]
        }
    }

    fn entries(&self) -> &[Entry] {
        if let Content::Map(entries) = &self.content {
            entries
        } else {
            &[]
        }
    }

    fn children(&self) -> impl Iterator<Item = &Rc<Self>> {
        self.items()
            .iter()
            .chain(self.entries().iter().flat_map(|(key, value)| [key, value]))
    }

    /// Each scalar at or below this node, keys included.
    pub fn scalars(&self) -> Vec<(Place, &str)> {
        self.text()
            .map(|text| (self.place, text))
            .into_iter()
            .chain(self.children().flat_map(|child| child.scalars()))
            .collect()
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
        let (mut node, mut place) = (self, self.place);
        for segment in path {
            let next = match segment {
                Segment::Key(key) => node.entry(key).map(|(key, value)| (key.place, value)),
                Segment::Index(index) => node.items().get(*index).map(|item| (item.place, item)),
            };
            let Some((found, inner)) = next else { break };
            let same_line_value = inner
                .text()
                .filter(|_| inner.place.line == found.line)
                .map(|_| inner.place.column + inner.place.width);
            (node, place) = (
                inner,
                Place {
                    width: same_line_value
                        .map_or(found.width, |end| end.saturating_sub(found.column)),
                    ..found
                },
            );
        }
        place
    }

    /// `port: "443"` and `protocol: 50` can each mean only one thing, so they are read as their schema wants them.
    pub fn to_json(&self, schema: &Value) -> Value {
        let (text, plain) = match &self.content {
            Content::List(items) => {
                return items
                    .iter()
                    .map(|item| item.to_json(json::get(schema, "items")))
                    .collect();
            }
            Content::Map(entries) => {
                let entry = |(key, value): &Entry| {
                    let key = key.text().unwrap_or_default();
                    (
                        key.to_owned(),
                        value.to_json(schema::field(schema, key).unwrap_or(&Value::Null)),
                    )
                };
                return entries.iter().map(entry).collect();
            }
            Content::Scalar { .. } if self.is_null() => return Value::Null,
            Content::Scalar { text, plain } => (text.as_str(), *plain),
        };
        let typed = match (
            json::text(schema, "type"),
            text.to_ascii_lowercase().as_str(),
        ) {
            ("boolean", "true" | "yes" | "on") => Some(true.into()),
            ("boolean", "false" | "no" | "off") => Some(false.into()),
            ("integer", _) => serde_json::from_str(text.strip_suffix(".0").unwrap_or(text))
                .ok()
                .filter(Value::is_number),
            ("", _) if plain => serde_json::from_str(text)
                .ok()
                .filter(|value: &Value| value.is_number() || value.is_boolean()),
            _ => None,
        };
        typed.unwrap_or_else(|| text.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
        let schema = json!({"properties": {"s": {"type": "string"}, "n": {"type": "integer"}, "b": {"type": "boolean"}}});
        let root = parse("{s: 1.10, n: '443', b: Yes}").unwrap().unwrap();
        assert_eq!(
            root.to_json(&schema),
            json!({"s": "1.10", "n": 443, "b": true})
        );
    }

    #[test]
    fn bombs_and_abysses_are_refused() {
        let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        assert!(
            fault(&format!("a0: &a0 x\n{}", levels.collect::<String>())).contains("times its size")
        );
        assert!(fault(&("[".repeat(200) + &"]".repeat(200))).contains("levels deep"));
        let chain = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1));
        assert!(
            fault(&format!("a0: &a0 x\n{}", chain.collect::<String>())).contains("levels deep")
        );
        assert_eq!(fault("a: 1\na: 2"), "the key a is given twice");
    }
}
