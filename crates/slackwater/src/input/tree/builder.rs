//! Builds the tree from the parser's events, within limits on its depth and size.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput};

use super::{Content, Entry, Node, Place};

const MOST_DEPTH: usize = 100;
/// How many times its own size the whole input may grow through aliases, beyond the first MiB.
const MOST_GROWTH: usize = 5;
/// What the parser gives as the anchor of a node that has none.
const NO_ANCHOR: usize = 0;

pub type Fault = (Place, String);

/// How large the documents that are yet to come may be, with their aliases written out. Each adds its own share.
pub struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(1 << 20)
    }
}

/// Yields nothing for a document of only comments.
pub fn parse(text: &str, allowance: &mut Allowance) -> Result<Option<Rc<Node>>, Fault> {
    let most_size = allowance.0 + text.len() * MOST_GROWTH;
    let root = build(text, most_size).map_err(|fault| no_break_space(text).unwrap_or(fault))?;
    if let Some(root) = &root {
        allowance.0 = most_size.saturating_sub(root.size);
    }
    Ok(root)
}

/// One that was pasted from a web page looks like a space, and makes the parser stumble somewhere else.
fn no_break_space(text: &str) -> Option<Fault> {
    for (line, content) in text.lines().enumerate() {
        let Some((before, _)) = content.split_once('\u{a0}') else {
            continue;
        };
        let is_indent = before.trim_start_matches([' ', '-']).is_empty();
        if is_indent || before.ends_with(':') {
            let place = Place {
                line,
                column: before.chars().count(),
                width: 1,
            };
            let message = "this is a no-break space (U+00A0), and YAML needs a plain one";
            return Some((place, message.into()));
        }
    }
    None
}

fn build(text: &str, most_size: usize) -> Result<Option<Rc<Node>>, Fault> {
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
            let place = place_of(&span);
            if depth > MOST_DEPTH {
                return Err(too_deep(place));
            }
            let (content, anchor) = match event {
                Event::Scalar(text, style, anchor, tag) => {
                    let is_tagged_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                    let plain = style == ScalarStyle::Plain && !is_tagged_text;
                    let text = text.into_owned();
                    (Content::Scalar { text, plain }, anchor)
                }
                Event::SequenceStart(_, anchor, _) => {
                    (Content::List(self.children(depth)?), anchor)
                }
                Event::MappingStart(_, anchor, _) => {
                    (Content::Map(entries(&self.children(depth)?)?), anchor)
                }
                Event::Alias(anchor) => return self.resolve(anchor, place).map(Some),
                Event::SequenceEnd | Event::MappingEnd => break,
                _ => continue,
            };
            let node = Rc::new(Node::new(place, content));
            self.check_limits(&node)?;
            if anchor != NO_ANCHOR {
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Rc<Node>>, Fault> {
        let mut children = Vec::new();
        while let Some(child) = self.node(depth + 1)? {
            children.push(child);
        }
        Ok(children)
    }

    /// The parser has seen the anchor, so if we lack it, its node is still open.
    fn resolve(&self, anchor: usize, place: Place) -> Result<Rc<Node>, Fault> {
        match self.anchors.get(&anchor) {
            Some(node) => Ok(node.clone()),
            None => Err((place, "an alias cannot stand inside its own anchor".into())),
        }
    }

    fn check_limits(&self, node: &Node) -> Result<(), Fault> {
        if node.size > self.most_size {
            let message = format!("aliases make the input more than {MOST_GROWTH} times its size");
            return Err((node.place, message));
        }
        if node.height > MOST_DEPTH {
            return Err(too_deep(node.place));
        }
        Ok(())
    }
}

fn place_of(span: &Span) -> Place {
    let is_one_line = span.start.line() == span.end.line();
    Place {
        line: span.start.line().saturating_sub(1),
        column: span.start.col(),
        width: if is_one_line { span.len() } else { 1 },
    }
}

fn too_deep(place: Place) -> Fault {
    let message = format!("this is nested more than {MOST_DEPTH} levels deep");
    (place, message)
}

/// Pairs keys with values, and resolves `<<`. A map's own keys win over merged ones, and earlier ones over later.
fn entries(nodes: &[Rc<Node>]) -> Result<Vec<Entry>, Fault> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut keys = BTreeSet::new();
    for [key, value] in nodes.as_chunks().0 {
        let Some(text) = key.text() else {
            let message = "a key must be text; is this a template that was not rendered?";
            return Err((key.place, message.into()));
        };
        if text == "<<" {
            match &value.content {
                Content::List(maps) => merged.extend(maps.iter().flat_map(|map| map.entries())),
                _ => merged.extend(value.entries()),
            }
        } else if keys.insert(text) {
            entries.push((key.clone(), value.clone()));
        } else {
            return Err((key.place, format!("the key {text} is given twice")));
        }
    }
    for (key, value) in merged {
        if let Some(text) = key.text()
            && keys.insert(text)
        {
            entries.push((key.clone(), value.clone()));
        }
    }
    Ok(entries)
}
