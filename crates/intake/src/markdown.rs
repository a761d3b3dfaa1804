//! Splits Markdown at its headings. A full parser finds them, so a `#` in a code block is not
//! mistaken for one.

use std::ops::Range;

use cuecard_core::Passage;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::text::{Chunker, HeadingPath};

struct Heading {
    level: usize,
    span: Range<usize>,
    title: String,
}

pub(crate) fn passages(text: &str) -> Vec<Passage> {
    let mut chunker = Chunker::default();
    let mut heading_path = HeadingPath::default();
    let mut start = 0;
    let mut body = 0;
    for Heading { level, span, title } in headings(text) {
        // A heading that is followed directly by a subheading stays in the same chunk as it.
        let is_bare = text[body..span.start].trim().is_empty();
        if !is_bare || !heading_path.is_subheading(level) {
            let line_start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
            chunker.push(&text[start..line_start], heading_path.titles());
            start = line_start;
        }
        heading_path.enter(level, &title);
        body = span.end;
    }
    chunker.push(&text[start..], heading_path.titles());
    chunker.finish()
}

fn headings(text: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut open: Option<Heading> = None;
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TABLES;
    for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                open = Some(Heading { level: level as usize, span, title: String::new() });
            }
            (Event::Text(words) | Event::Code(words), Some(open)) => open.title.push_str(&words),
            (Event::SoftBreak | Event::HardBreak, Some(open)) => open.title.push(' '),
            (Event::End(TagEnd::Heading(_)), _) => {
                if let Some(heading) = open.take() {
                    headings.push(heading);
                }
            }
            _ => {}
        }
    }
    headings
}
