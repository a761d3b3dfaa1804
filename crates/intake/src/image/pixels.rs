//! Decodes, resizes and encodes pixels.

use std::io::Cursor;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8x3, U8x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::error::DecodingError;
use image::{
    DynamicImage, ImageError, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage, RgbaImage,
};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

/// Small print in a photographed page stays legible at this quality.
const JPEG_QUALITY: u8 = 85;

fn failure(format: ImageFormat, cause: &dyn std::fmt::Display) -> ImageError {
    ImageError::Decoding(DecodingError::new(format.into(), cause.to_string()))
}

/// Decodes the first frame and resizes it to `size`. The result is 8-bit RGB, or RGBA if any pixel
/// is transparent.
pub(super) fn decode(
    bytes: &[u8],
    format: ImageFormat,
    size: (u32, u32),
) -> ImageResult<DynamicImage> {
    let pixels = match format {
        ImageFormat::Jpeg => jpeg(bytes, size).map_err(|error| failure(format, &error))?.into(),
        _ => {
            let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
            // The pixel count has already been checked against `limits.pixels`.
            reader.no_limits();
            reader.decode()?
        }
    };
    let pixels: DynamicImage = if pixels.color().has_alpha() {
        let rgba = pixels.into_rgba8();
        let is_opaque = rgba.pixels().all(|pixel| pixel[3] == u8::MAX);
        if is_opaque { DynamicImage::from(rgba).into_rgb8().into() } else { rgba.into() }
    } else {
        pixels.into_rgb8().into()
    };
    if (pixels.width(), pixels.height()) == size {
        return Ok(pixels);
    }
    resize(&pixels, size).map_err(|error| failure(format, &error))
}

type BoxError = Box<dyn std::error::Error>;

/// Decodes a JPEG at the smallest scale (1/8, 1/4, 1/2 or full) that is at least the given size.
/// Smaller scales are faster to decode.
fn jpeg(bytes: &[u8], (width, height): (u32, u32)) -> Result<RgbImage, BoxError> {
    let options = DecoderOptions::default()
        .jpeg_set_out_colorspace(ColorSpace::RGB)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // Without this, a truncated file decodes with no error and the missing part is gray.
    decoder.set_incremental_mode(true);
    decoder.decode_headers()?;
    let is_enough = |&scale: &JpegScale| {
        decoder
            .scaled_dimensions(scale)
            .is_some_and(|(w, h)| w >= width as usize && h >= height as usize)
    };
    let scale =
        [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half].into_iter().find(is_enough);
    decoder.set_options(options.jpeg_set_scale(scale));
    let pixels = decoder.decode()?;
    let (width, height) = decoder.output_dimensions().ok_or("it has no size")?;
    Ok(RgbImage::from_raw(width as u32, height as u32, pixels)
        .ok_or("its colours are not understood")?)
}

fn resize(pixels: &DynamicImage, (width, height): (u32, u32)) -> Result<DynamicImage, BoxError> {
    // The untyped API would compile the filters for thirteen pixel types, which takes minutes.
    fn bytes<P: PixelTrait>(
        pixels: &DynamicImage,
        width: u32,
        height: u32,
    ) -> Result<Vec<u8>, BoxError> {
        let source =
            TypedImageRef::<P>::from_buffer(pixels.width(), pixels.height(), pixels.as_bytes())?;
        let mut bytes = vec![0; width as usize * height as usize * size_of::<P>()];
        let mut target = TypedImage::<P>::from_buffer(width, height, &mut bytes)?;
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
        Resizer::new().resize_typed(&source, &mut target, &options)?;
        Ok(bytes)
    }
    let resized = if pixels.color().has_alpha() {
        RgbaImage::from_raw(width, height, bytes::<U8x4>(pixels, width, height)?)
            .map(DynamicImage::from)
    } else {
        RgbImage::from_raw(width, height, bytes::<U8x3>(pixels, width, height)?)
            .map(DynamicImage::from)
    };
    Ok(resized.ok_or("it cannot be resized")?)
}

/// Encodes an opaque photo as JPEG. Any other image is encoded as PNG, which keeps the text in
/// screenshots sharp, unless the PNG would exceed `max_bytes`.
pub(super) fn encode(
    pixels: &DynamicImage,
    is_photo: bool,
    max_bytes: usize,
) -> ImageResult<(ImageFormat, Vec<u8>)> {
    let mut bytes = Vec::new();
    if !is_photo || pixels.color().has_alpha() {
        pixels.write_with_encoder(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Fast,
            PngFilter::Adaptive,
        ))?;
        if bytes.len() <= max_bytes {
            return Ok((ImageFormat::Png, bytes));
        }
    }
    let flat = pixels.as_rgba8().map(on_white);
    let rgb = flat.as_deref().unwrap_or(pixels.as_bytes());
    let side = |side: u32| u16::try_from(side).map_err(|error| failure(ImageFormat::Jpeg, &error));
    for quality in [JPEG_QUALITY, 60, 30] {
        bytes.clear();
        jpeg_encoder::Encoder::new(&mut bytes, quality)
            .encode(
                rgb,
                side(pixels.width())?,
                side(pixels.height())?,
                jpeg_encoder::ColorType::Rgb,
            )
            .map_err(|error| failure(ImageFormat::Jpeg, &error))?;
        if bytes.len() <= max_bytes {
            break;
        }
    }
    Ok((ImageFormat::Jpeg, bytes))
}

fn on_white(pixels: &RgbaImage) -> RgbImage {
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|colour| (255 - (255 - colour) * alpha / 255) as u8))
    })
}
