//! Interprets a page's drawing instructions, and records its characters and ruled lines.

mod annotations;
mod device;
mod fields;
mod glyphs;
mod marks;
mod paths;

use cuecard_core::Diagnostic;
use hayro_interpret::kurbo::Rect;
use hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, RenderContent, TransformExt as _, interpret,
    interpret_page,
};
use hayro_syntax::content::TypedIter;
use hayro_syntax::object::dict::keys::CONTENTS;
use hayro_syntax::object::{Array, Stream};
use hayro_syntax::page::Page;

use self::annotations::Annotations;
use self::device::Collector;
pub(super) use self::fields::decoded;
pub(super) use self::glyphs::{Glyph, MIDDLE_HEIGHT};
use super::rules::Rules;
use crate::job::Job;

/// The result of interpreting one page. Coordinates are in points from the top left corner of the
/// displayed page.
pub(super) struct PageContent {
    /// The glyphs, in drawing order.
    pub(super) glyphs: Vec<Glyph>,
    pub(super) rules: Rules,
    pub(super) bounds: Rect,
    /// Whether the page has an image, or enough shapes to be text that was converted to outlines.
    pub(super) has_graphics: bool,
    /// Whether images cover most of the page.
    pub(super) is_scan: bool,
    /// The number of pixels in the largest image.
    pub(super) image_pixels: u64,
    /// Whether some text is outside its clipping path, and so is not shown.
    pub(super) has_clipped_text: bool,
    /// The number of annotations with a comment that the page does not show.
    pub(super) comments: usize,
}

/// Interprets `page`. Returns `None` if some of its content is missing or fails its checksum.
pub(super) fn read<'a>(
    page: &Page<'a>,
    cache: &InterpreterCache<'a>,
    job: &mut Job,
) -> Result<Option<PageContent>, Diagnostic> {
    job.check_time()?;
    let Some(instructions) = instructions(page, job)? else { return Ok(None) };
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(true).to_kurbo();
    let context = |render_content| {
        let settings = InterpreterSettings { render_content, ..InterpreterSettings::default() };
        Context::new(transform, bounds, cache, page.xref(), settings)
    };
    let mut collector = Collector::new(bounds, job);
    interpret(
        TypedIter::new(&instructions),
        page.resources(),
        &mut context(RenderContent::PAGE),
        &mut collector,
    );
    // The values of form fields are drawn by annotations.
    let printed = collector.glyphs.len();
    collector.start_annotations();
    interpret_page(page, &mut context(RenderContent::ANNOTATIONS), &mut collector);
    let annotations = Annotations::read(page, transform);
    let has_graphics = collector.has_graphics();
    let is_scan = collector.is_scan();
    let Collector { mut glyphs, paths, has_clipped_text, image_pixels, .. } = collector;
    annotations.write_texts(&mut glyphs, printed);
    let mut glyphs = glyphs.into_vec();
    job.charge_bytes(annotations.text_bytes() * size_of::<Glyph>())?;
    marks::join_accents(&mut glyphs);
    marks::strike_areas(&mut glyphs, &annotations.struck_areas, job)?;
    let rules = paths.into_rules(&mut glyphs);
    let comments = annotations.comments;
    Ok(Some(PageContent {
        glyphs,
        rules,
        bounds,
        has_graphics,
        is_scan,
        image_pixels,
        has_clipped_text,
        comments,
    }))
}

/// Joins the content streams of `page`. `hayro` would do so with no size limit, and would keep them
/// until the file is closed.
fn instructions(page: &Page<'_>, job: &Job) -> Result<Option<Vec<u8>>, Diagnostic> {
    let stream_array = page.raw().get::<Array<'_>>(CONTENTS);
    let mut streams: Vec<_> = page.raw().get::<Stream<'_>>(CONTENTS).into_iter().collect();
    if streams.is_empty() && stream_array.is_none() && page.raw().get_ref(CONTENTS).is_some() {
        return Ok(None);
    }
    streams.extend(stream_array.iter().flat_map(Array::filter_iter::<Stream<'_>>));
    let mut instructions = Vec::new();
    for stream in streams {
        let Some(data) = super::decompression::content(&stream) else { return Ok(None) };
        if (instructions.len() + data.len()) as u64 > job.limits.unzipped_bytes {
            return Err(job.too_large());
        }
        instructions.extend_from_slice(&data);
        instructions.push(b'\n');
    }
    Ok(Some(instructions))
}
