//! Parses HTML into a tree as a browser does, within the limits on time and nesting.

use cuecard_core::{Code, Diagnostic};
use html5ever::driver::{self, ParseOpts};
use html5ever::tendril::TendrilSink as _;
use html5ever::tree_builder::TreeBuilderOpts;
use scraper::{Html, HtmlTreeSink};

use crate::job::Job;
use crate::media_types::charset;

/// The deadline and nesting depth are checked after each slice of this size, because deep nesting
/// takes the parser quadratic time.
const SLICE_BYTES: usize = 16 << 10;

/// The maximum nesting depth, which is eight times what browsers allow.
pub(super) const MAX_DEPTH: usize = 4096;

/// The standard puts the encoding in the first 1,024 bytes, but browsers also find it later.
const DECLARATION_BYTES: usize = 16 << 10;

pub(super) fn too_deep(job: &Job) -> Diagnostic {
    Diagnostic::error(
        Code::NestingTooDeep,
        format!("{}: elements are nested more than {MAX_DEPTH} levels deep", job.file),
    )
}

pub(super) fn parse(mut text: &str, job: &Job) -> Result<Html, Diagnostic> {
    // Scripts are not run, so parse `<noscript>` content as a browser without scripting would.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let options = ParseOpts { tree_builder, ..ParseOpts::default() };
    let mut parser = driver::parse_document(HtmlTreeSink::new(Html::new_document()), options);
    while !text.is_empty() {
        job.check_time()?;
        let (slice, rest) = text.split_at(text.floor_char_boundary(SLICE_BYTES));
        text = rest;
        parser.process(slice.into());
        let partial_page = parser.tokenizer.sink.sink.0.borrow();
        let newest_node = partial_page.tree.nodes().next_back();
        if newest_node.is_some_and(|node| node.ancestors().nth(MAX_DEPTH).is_some()) {
            return Err(too_deep(job));
        }
    }
    Ok(parser.finish())
}

/// Returns the label of the encoding that a `<meta>` element in `bytes` declares.
pub(crate) fn declared_encoding(bytes: &[u8]) -> Option<String> {
    let head = bytes[..bytes.len().min(DECLARATION_BYTES)].to_ascii_lowercase();
    // The start of the page is parsed, so that a declaration in a comment or a script is ignored.
    memchr::memmem::find_iter(&head, b"charset").take(8).find_map(|position| {
        let end = position + memchr::memchr(b'>', &head[position..])?;
        let page = Html::parse_document(&String::from_utf8_lossy(&head[..=end]));
        let mut metas = page
            .tree
            .values()
            .filter_map(|node| node.as_element())
            .filter(|tag| tag.name() == "meta");
        let label = metas.find_map(|meta| {
            let is_content_type = meta.attr("http-equiv") == Some("content-type");
            meta.attr("charset")
                .or_else(|| charset(meta.attr("content").filter(|_| is_content_type)?))
        });
        label.map(str::to_owned)
    })
}
