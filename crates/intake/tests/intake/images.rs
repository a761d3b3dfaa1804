use std::io::Cursor;

use image::{GrayImage, ImageFormat};
use serde_json::{Value, json};

use crate::{read, read_path, suite};

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    GrayImage::new(width, height).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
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
fn png_suite() {
    let Some(paths) = suite("pngsuite", "png") else { return };
    assert_eq!(paths.len(), 161);
    let sizes = std::fs::read(paths[0].with_file_name("expected_sizes.json")).unwrap();
    let sizes: Value = serde_json::from_slice(&sizes).unwrap();
    for path in paths {
        let source = read_path(&path).unwrap();
        let chunk = source.chunks().next().unwrap();
        assert_eq!(json!([chunk.width, chunk.height]), sizes[&*source.name], "{path:?}");
    }
}
