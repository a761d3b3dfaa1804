//! Reading images, and preparing them to be sent to a model.

use std::io::Cursor;

use cuecard_core::{Change, Limits, PreparedImage, Source};
use image::{GrayImage, ImageFormat};
use serde_json::{Value, json};

use crate::{public_test_files, read, read_path};

fn blank_image(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    GrayImage::new(width, height).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// Prepares the image in `source` for sending, with its width and height divided by `divisor`.
fn prepare_scaled(
    source: &Source,
    divisor: u32,
) -> Result<PreparedImage, cuecard_core::Diagnostic> {
    let image = source.image().unwrap();
    let size = (image.width / divisor, image.height / divisor);
    cuecard_intake::prepare(&source.name, image, size, &Limits::default())
}

#[test]
fn the_signature_decides_what_an_image_is() {
    assert!(read("fake.png", "text").unwrap_err().message.contains("signature"));
    let source = read("photo.png", blank_image(30, 20, ImageFormat::Jpeg)).unwrap();
    let chunk = source.chunks().next().unwrap();
    assert_eq!(
        (&*source.media_type, chunk.width, chunk.height),
        ("image/jpeg", Some(30), Some(20))
    );
}

#[test]
fn a_huge_image_and_a_bare_signature_are_rejected() {
    let error = read("a.png", blank_image(10_000, 10_000, ImageFormat::Png)).unwrap_err();
    assert!(error.message.contains("dimensions, 10000×10000"));
    assert_eq!(read("a.png", b"\x89PNG\r\n\x1a\n").unwrap_err().code, "image-damaged");
    assert_eq!(read("a.jpg", b"\xff\xd8\xff").unwrap_err().code, "image-damaged");
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn every_pngsuite_image_has_its_expected_size() {
    let paths = public_test_files("formats/pngsuite", "png");
    assert_eq!(paths.len(), 161);
    let sizes = std::fs::read(paths[0].with_file_name("expected_sizes.json")).unwrap();
    let sizes: Value = serde_json::from_slice(&sizes).unwrap();
    for path in paths {
        let source = read_path(&path).unwrap();
        let chunk = source.chunks().next().unwrap();
        assert_eq!(json!([chunk.width, chunk.height]), sizes[&*source.name], "{path:?}");
        let sent = image::load_from_memory(&prepare_scaled(&source, 1).unwrap().bytes).unwrap();
        assert_eq!(json!([sent.width(), sent.height()]), sizes[&*source.name], "{path:?}");
    }
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn every_exif_orientation_comes_out_upright() {
    let mut paths = public_test_files("formats/exif-orientation", "jpg");
    paths.sort();
    assert_eq!(paths.len(), 7);
    let thumbnail = |path| {
        let picture = prepare_scaled(&read_path(path).unwrap(), 20).unwrap();
        image::load_from_memory(&picture.bytes).unwrap().into_luma8()
    };
    assert_eq!(thumbnail(&paths[6]).dimensions(), (60, 90));
    let upright = thumbnail(&paths[0]);
    for path in &paths[1..6] {
        let rotated = thumbnail(path);
        assert_eq!(rotated.dimensions(), (90, 60));
        // They differ only in the digit that is drawn on each.
        let difference: usize =
            rotated.iter().zip(upright.iter()).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(difference / upright.len() < 4, "{path:?}");
    }
}

#[test]
fn metadata_and_trailing_bytes_are_removed() {
    let jpeg = blank_image(30, 20, ImageFormat::Jpeg);
    let png = blank_image(30, 20, ImageFormat::Png);
    for without_metadata in [&jpeg, &png] {
        let sent = prepare_scaled(&read("a", without_metadata).unwrap(), 1).unwrap();
        assert_eq!((&*sent.bytes, &*sent.changes), (&without_metadata[..], &[][..]));
    }
    let segment =
        |marker: u8| [&jpeg[..2], &[0xFF, marker, 0, 12], b"51.5N 0.1W", &jpeg[2..]].concat();
    let trailing = |file: &[u8]| [file, b"51.5N 0.1W"].concat();
    for file in [segment(0xE1), segment(0xFE), trailing(&jpeg), trailing(&png)] {
        let sent = prepare_scaled(&read("a", file).unwrap(), 1).unwrap();
        assert_eq!(sent.changes, [Change::MetadataRemoved]);
        assert_eq!(memchr::memmem::find(&sent.bytes, b"51.5N"), None);
    }
}

#[test]
fn webp_and_the_first_frame_of_a_gif_are_sent_as_png() {
    let mut gif = Vec::new();
    let frame = |shade| {
        image::Frame::new(image::RgbaImage::from_pixel(8, 6, image::Rgba([shade, 0, 0, 255])))
    };
    image::codecs::gif::GifEncoder::new(&mut gif).encode_frames([frame(200), frame(0)]).unwrap();
    let sent = prepare_scaled(&read("a.txt", gif).unwrap(), 2).unwrap();
    let converted = Change::Converted { to: "image/png".into() };
    assert_eq!(
        sent.changes,
        [Change::Resized { from: (8, 6), to: (4, 3) }, Change::FirstFrame, converted.clone()]
    );
    assert_eq!(image::load_from_memory(&sent.bytes).unwrap().into_rgb8()[(0, 0)].0, [200, 0, 0]);
    assert_eq!(
        prepare_scaled(&read("a", blank_image(8, 6, ImageFormat::WebP)).unwrap(), 1)
            .unwrap()
            .changes,
        [converted]
    );
}

#[test]
fn a_truncated_image_is_rejected() {
    for format in [ImageFormat::Jpeg, ImageFormat::Png] {
        let mut bytes = Cursor::new(Vec::new());
        GrayImage::from_fn(400, 400, |x, y| [(x * y) as u8].into())
            .write_to(&mut bytes, format)
            .unwrap();
        let source = read("a", &bytes.get_ref()[..bytes.get_ref().len() / 2]).unwrap();
        for divisor in [1, 4] {
            assert_eq!(
                prepare_scaled(&source, divisor).unwrap_err().code,
                "image-damaged",
                "{format:?}"
            );
        }
    }
}
