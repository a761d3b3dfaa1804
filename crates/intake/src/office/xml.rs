//! An XML pull parser whose callers can be written as plain recursive functions.
//!
//! Names are matched without their namespace prefix. The first error ends all iteration and is
//! stored in [`Xml::error`], so callers do not need to propagate errors.

use std::borrow::Cow;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// The nesting limit. It is far deeper than real documents need, and shallow enough for the stack.
const MAX_DEPTH: usize = 1024;

pub(super) struct Xml<'a> {
    reader: Reader<&'a [u8]>,
    depth: usize,
    pub(super) error: Option<String>,
}

/// The start tag of an element.
pub(super) struct Tag<'a> {
    start: BytesStart<'a>,
    depth: usize,
}

impl<'a> Xml<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        Self { reader, depth: 0, error: None }
    }

    /// Returns the next event inside the element at depth `parent`, or `None` once that has ended.
    fn event(&mut self, parent: usize) -> Option<Event<'a>> {
        if self.depth < parent || self.error.is_some() {
            return None;
        }
        let message = match self.reader.read_event() {
            Ok(Event::Start(_)) if self.depth == MAX_DEPTH => {
                format!("elements are nested more than {MAX_DEPTH} levels deep")
            }
            Ok(Event::Eof) => "unexpected end of file".to_owned(),
            Err(error) => error.to_string(),
            Ok(event) => {
                self.depth += usize::from(matches!(event, Event::Start(_)));
                self.depth -= usize::from(matches!(event, Event::End(_)));
                return Some(event);
            }
        };
        self.error = Some(message);
        None
    }

    #[inline(never)] // Inlining this makes reading workbooks 10% slower.
    fn element(&mut self, parent: usize, deepest: usize) -> Option<Tag<'a>> {
        loop {
            match self.event(parent)? {
                Event::Start(start) if self.depth <= deepest => {
                    return Some(Tag { start, depth: self.depth });
                }
                _ => {}
            }
        }
    }

    pub(super) fn root(&mut self) -> Option<Tag<'a>> {
        self.element(0, 1)
    }

    /// Returns the next direct child of `parent`, skipping the rest of the previous child.
    pub(super) fn child(&mut self, parent: &Tag<'_>) -> Option<Tag<'a>> {
        self.element(parent.depth, parent.depth + 1)
    }

    /// Returns the next element at any depth inside `parent`.
    pub(super) fn descendant(&mut self, parent: &Tag<'_>) -> Option<Tag<'a>> {
        self.element(parent.depth, usize::MAX)
    }

    /// Returns the next element called `name` at any depth inside `parent`.
    pub(super) fn find(&mut self, parent: &Tag<'_>, name: &str) -> Option<Tag<'a>> {
        std::iter::from_fn(|| self.descendant(parent)).find(|tag| tag.name() == name)
    }

    /// Skips the remaining content of `tag`.
    pub(super) fn skip(&mut self, tag: &Tag<'_>) {
        while self.event(tag.depth).is_some() {}
    }

    /// Appends text to `out` up to the next element inside `parent`, and returns that element.
    pub(super) fn text_until_element(
        &mut self,
        parent: &Tag<'_>,
        out: &mut String,
    ) -> Option<Tag<'a>> {
        loop {
            match self.event(parent.depth)? {
                Event::Start(start) => return Some(Tag { start, depth: self.depth }),
                Event::Text(text) => out.push_str(&text.xml10_content()),
                Event::CData(text) => out.push_str(&text.xml10_content()),
                Event::GeneralRef(name) => {
                    match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                        (Ok(Some(character)), _) => out.push(character),
                        (_, Some(text)) => out.push_str(text),
                        _ => self.error = Some(format!("unknown entity `&{};`", &*name)),
                    }
                }
                _ => {}
            }
        }
    }

    /// Appends all the remaining text inside `tag` to `out`.
    pub(super) fn push_text(&mut self, tag: &Tag<'_>, out: &mut String) {
        while self.text_until_element(tag, out).is_some() {}
    }

    pub(super) fn text(&mut self, tag: &Tag<'_>) -> String {
        let mut text = String::new();
        self.push_text(tag, &mut text);
        text
    }
}

impl Tag<'_> {
    pub(super) fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    /// Returns the namespace prefix of the element's name.
    pub(super) fn prefix(&self) -> Option<&str> {
        self.start.name().prefix().map(|prefix| prefix.into_inner())
    }

    fn attributes(&self) -> impl Iterator<Item = Attribute<'_>> {
        let mut attributes = self.start.attributes();
        attributes.with_checks(false);
        attributes.map_while(Result::ok)
    }

    pub(super) fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        let found =
            self.attributes().find(|attribute| attribute.key.local_name().into_inner() == name)?;
        found.normalized_value(XmlVersion::Implicit1_0).ok()
    }

    /// Returns the values of several attributes, in one pass.
    pub(super) fn get_all<const N: usize>(&self, names: [&str; N]) -> [Option<Cow<'_, str>>; N] {
        let mut values = [const { None }; N];
        for attribute in self.attributes() {
            let name = attribute.key.local_name().into_inner();
            if let Some(index) = names.iter().position(|wanted| *wanted == name) {
                values[index] = attribute.normalized_value(XmlVersion::Implicit1_0).ok();
            }
        }
        values
    }

    pub(super) fn parsed<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// Returns the value of the boolean attribute `name`, or `None` if it is absent.
    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| matches!(&*value, "1" | "true" | "on"))
    }

    /// Returns the relationship ID in the prefixed attribute `name`. This finds `r:id` even if the
    /// element also has an `id`.
    pub(super) fn relationship(&self, name: &str) -> Option<String> {
        let is_match = |attribute: &Attribute<'_>| {
            attribute.key.prefix().is_some() && attribute.key.local_name().into_inner() == name
        };
        self.attributes().find(is_match).map(|attribute| attribute.value.into_owned())
    }
}
