//! Resizing and counting images.

use std::fs;

use cuecard::inputs::Part;
use cuecard::manifest::Change;
use cuecard::{Attachment, Compiled, Inputs, Message, Options};
use serde_json::{Value, json};

use crate::{compile, prompt, repository_root, sent_locators, with_budget};

/// A PNG of 1000 by 1000 pixels.
fn cover(name: &str) -> Attachment {
    Attachment::bytes(
        name,
        fs::read(repository_root().join("examples/music-release/cover.png")).unwrap(),
    )
}

/// Compiles a single section of `files` that also has the YAML `keys`.
fn compile_files(
    keys: &str,
    files: impl IntoIterator<Item = Attachment>,
    options: &Options,
) -> Compiled {
    let prompt = prompt(&format!("inputs: {{f: files}}\nsections: [{{from: f, {keys}}}]"));
    compile(&prompt, &Inputs::new().files("f", files), options).unwrap()
}

fn images(compiled: &Compiled) -> Vec<Value> {
    let messages = compiled.request.chat_messages();
    let parts = messages.iter().flat_map(Message::parts);
    parts.filter(|part| matches!(part, Part::ImageUrl { .. })).map(|part| json!(part)).collect()
}

#[test]
fn an_image_is_shrunk_to_the_model_size_or_to_max_tokens() {
    let claude = Options::for_model("claude-sonnet-4-6");
    for (keys, options, side) in [
        ("priority: 1", with_budget(2000), 768..=768),
        ("max_tokens: 400", with_budget(2000), 512..=512),
        ("max_tokens: 400", claude, 450..=540),
    ] {
        let compiled = compile_files(keys, [cover("a.png")], &options);
        let item = compiled.manifest.pieces.iter().find(|item| &*item.section == "f").unwrap();
        let Change::Resized { from: (1000, 1000), to } = item.changes[0] else {
            panic!("{item:?}")
        };
        assert!(side.contains(&to.0) && to.0 == to.1, "{keys}: {to:?}");
    }
}

#[test]
fn images_share_the_max_tokens_of_their_section() {
    let compiled =
        compile_files("max_tokens: 900", [cover("a.png"), cover("b.png")], &with_budget(2000));
    assert_eq!(images(&compiled).len(), 2);
}

#[test]
fn an_image_in_a_history_is_resized_and_counted_like_an_attachment() {
    let from_history = |part: Value, options: &Options| {
        let inputs = Inputs::new().set("h", json!([{"role": "user", "content": [part]}]));
        compile(&prompt("inputs: {h: messages}\nsections: [{from: h}]"), &inputs, options).unwrap()
    };
    // Seven tokens frame a request with one message, and the rest are the image.
    let cost =
        |Compiled { manifest, .. }: &Compiled| (manifest.tokens.used - 7, manifest.tokens.exact);
    let large = images(&compile_files(
        "priority: 1",
        [cover("a.png")],
        &Options::for_model("claude-opus-4-7"),
    ));
    let compiled = from_history(large[0].clone(), &with_budget(2000));
    assert_eq!(
        (cost(&compiled), compiled.manifest.warnings[0].code.as_str()),
        ((765, true), "image-changed")
    );
    assert_eq!(
        images(&compiled),
        images(&compile_files("priority: 1", [cover("a.png")], &with_budget(2000)))
    );

    let linked = json!({"type": "image_url", "image_url": {"url": "https://example.com/a"}});
    assert_eq!(cost(&from_history(linked, &with_budget(2000))), (1445, false));
}

#[test]
fn text_is_still_sent_after_images_that_do_not_fit() {
    let images = (0..20).map(|number| cover(&format!("{number}.png")));
    let files = images.chain([Attachment::bytes("a.txt", &b"Notes"[..])]);
    let compiled = compile_files("priority: 1", files, &with_budget(1300));
    assert_eq!(sent_locators(&compiled, "f"), ["image", "document"]);
}
