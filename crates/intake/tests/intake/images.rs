use std::io::Cursor;

use cuecard_core::{Change, Limits, PreparedImage, Source};
use image::{GrayImage, ImageFormat};
use serde_json::{Value, json};

use crate::{read, read_path, suite};

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    GrayImage::new(width, height).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn prepared(source: &Source, divisor: u32) -> Result<PreparedImage, cuecard_core::Diagnostic> {
    let image = source.image().unwrap();
    let size = (image.width / divisor, image.height / divisor);
    cuecard_intake::prepare(&source.name, image, size, &Limits::default())
}

#[test]
fn the_signature_decides_what_an_image_is() {
    assert!(read("fake.png", "text").unwrap_err().message.contains("signature"));
    let source = read("photo.png", picture(30, 20, ImageFormat::Jpeg)).unwrap();
    let chunk = source.chunks().next().unwrap();
    assert_eq!(
        (&*source.media_type, chunk.width, chunk.height),
        ("image/jpeg", Some(30), Some(20))
    );
}

#[test]
fn a_huge_image_and_a_bare_signature_are_refused() {
    let refusal = read("a.png", picture(10_000, 10_000, ImageFormat::Png)).unwrap_err();
    assert!(refusal.message.contains("dimensions, 10000×10000"));
    assert_eq!(read("a.png", b"\x89PNG\r\n\x1a\n").unwrap_err().code, "image-damaged");
    assert_eq!(read("a.jpg", b"\xff\xd8\xff").unwrap_err().code, "image-damaged");
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn png_suite() {
    let paths = suite("pngsuite", "png");
    assert_eq!(paths.len(), 161);
    let sizes = std::fs::read(paths[0].with_file_name("expected_sizes.json")).unwrap();
    let sizes: Value = serde_json::from_slice(&sizes).unwrap();
    for path in paths {
        let source = read_path(&path).unwrap();
        let chunk = source.chunks().next().unwrap();
        assert_eq!(json!([chunk.width, chunk.height]), sizes[&*source.name], "{path:?}");
        let sent = image::load_from_memory(&prepared(&source, 1).unwrap().bytes).unwrap();
        assert_eq!(json!([sent.width(), sent.height()]), sizes[&*source.name], "{path:?}");
    }
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn every_exif_orientation_comes_out_upright() {
    let mut paths = suite("exif-orientation", "jpg");
    paths.sort();
    assert_eq!(paths.len(), 7);
    let small = |path| {
        let picture = prepared(&read_path(path).unwrap(), 20).unwrap();
        image::load_from_memory(&picture.bytes).unwrap().into_luma8()
    };
    assert_eq!(small(&paths[6]).dimensions(), (60, 90));
    let upright = small(&paths[0]);
    for path in &paths[1..6] {
        let turned = small(path);
        assert_eq!(turned.dimensions(), (90, 60));
        // They differ only in the digit that is drawn on each.
        let difference: usize =
            turned.iter().zip(upright.iter()).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(difference / upright.len() < 4, "{path:?}");
    }
}

#[test]
fn nothing_but_pixels_is_sent() {
    let (jpeg, png) = (picture(30, 20, ImageFormat::Jpeg), picture(30, 20, ImageFormat::Png));
    for bare in [&jpeg, &png] {
        let sent = prepared(&read("a", bare).unwrap(), 1).unwrap();
        assert_eq!((&*sent.bytes, &*sent.changes), (&bare[..], &[][..]));
    }
    let segment =
        |marker: u8| [&jpeg[..2], &[0xFF, marker, 0, 12], b"51.5N 0.1W", &jpeg[2..]].concat();
    let trailing = |file: &[u8]| [file, b"51.5N 0.1W"].concat();
    for file in [segment(0xE1), segment(0xFE), trailing(&jpeg), trailing(&png)] {
        let sent = prepared(&read("a", file).unwrap(), 1).unwrap();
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
    let (sent, converted) = (
        prepared(&read("a.txt", gif).unwrap(), 2).unwrap(),
        Change::Converted { to: "image/png".into() },
    );
    assert_eq!(
        sent.changes,
        [Change::Resized { from: (8, 6), to: (4, 3) }, Change::FirstFrame, converted.clone()]
    );
    assert_eq!(image::load_from_memory(&sent.bytes).unwrap().into_rgb8()[(0, 0)].0, [200, 0, 0]);
    assert_eq!(
        prepared(&read("a", picture(8, 6, ImageFormat::WebP)).unwrap(), 1).unwrap().changes,
        [converted]
    );
}

#[test]
fn an_image_that_is_cut_short_is_refused() {
    for format in [ImageFormat::Jpeg, ImageFormat::Png] {
        let mut bytes = Cursor::new(Vec::new());
        GrayImage::from_fn(400, 400, |x, y| [(x * y) as u8].into())
            .write_to(&mut bytes, format)
            .unwrap();
        let source = read("a", &bytes.get_ref()[..bytes.get_ref().len() / 2]).unwrap();
        for divisor in [1, 4] {
            assert_eq!(prepared(&source, divisor).unwrap_err().code, "image-damaged", "{format:?}");
        }
    }
}
