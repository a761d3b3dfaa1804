//! Renders a page of a PDF, for a page whose text cannot be read.

use std::sync::Arc;

use cuecard_core::{Change, Diagnostic, Image, PdfPage, PreparedImage};
use hayro::hayro_interpret::InterpreterSettings;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use hayro_syntax::Pdf;
use image::RgbImage;

use super::{MAX_SENT_BYTES, pixels};
use crate::job::Job;
use crate::watchdog::run_with_timeout;

/// Renders `page` of the PDF in `image`, at `size`.
pub(super) fn render(
    image: &Image,
    page: PdfPage,
    size: (u32, u32),
    job: Job,
) -> Result<PreparedImage, Diagnostic> {
    let index = page.index;
    // The renderer decodes each image on the page at its full size, and keeps a copy of it.
    let pixels = page.embedded_pixels + u64::from(size.0) * u64::from(size.1);
    job.reserve(usize::try_from(8 * pixels).unwrap_or(usize::MAX))?;
    let mut changes = vec![Change::Rendered];
    if size != (image.width, image.height) {
        changes.push(Change::Resized { from: (image.width, image.height), to: size });
    }
    let bytes = image.bytes.clone();
    let rendered = run_with_timeout(job, move |job| {
        let cannot_render = || job.damaged(format!("page {} cannot be rendered", index + 1));
        let pdf = Pdf::new(Arc::new(bytes)).map_err(|_| cannot_render())?;
        let page = pdf.pages().get(index).ok_or_else(cannot_render)?;
        let (width, height) = page.render_dimensions();
        // The renderer rounds its size down.
        let scale = |pixels: u32, points: f32| (pixels as f32 + 0.5) / points;
        let settings = PixmapSettings {
            x_scale: scale(size.0, width),
            y_scale: scale(size.1, height),
            bg_color: WHITE,
        };
        let pixmap = hayro::render(
            page,
            &RenderCache::new(),
            &InterpreterSettings::default(),
            &RenderSettings::default(),
            &settings,
        );
        let rgb = pixmap.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
        let rgb = RgbImage::from_raw(pixmap.width().into(), pixmap.height().into(), rgb)
            .ok_or_else(cannot_render)?;
        let (format, encoded) =
            pixels::encode(&rgb.into(), true, MAX_SENT_BYTES).map_err(|_| cannot_render())?;
        Ok(PreparedImage { media_type: format.to_mime_type(), bytes: encoded.into(), changes })
    });
    rendered.map(|(prepared, _)| prepared)
}
