//! Sending the scanned pages of a PDF as images.

use cuecard::inputs::Part;
use cuecard::manifest::{Change, Reason};
use cuecard::{Attachment, Compiled, Inputs, Message, Options};

use crate::{compile, prompt, sent_locators, text};

/// Builds a PDF that has a page of text, and then `scans` pages that are only a picture.
fn pdf(scans: usize) -> Attachment {
    let stream = |id: usize, content: &str| {
        format!("{id} 0 obj<</Length {}>>stream\n{content}\nendstream endobj\n", content.len())
    };
    let page = |number: usize| {
        format!(
            "{} 0 obj<</Type/Page/Parent 2 0 R/Contents {} 0 R>>endobj\n",
            10 + number,
            3 + number.min(1)
        )
    };
    let kids: String = (0..=scans).map(|number| format!("{} 0 R ", 10 + number)).collect();
    let file = format!(
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 60 80]\
         /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n{}{}{}trailer<</Root 1 0 R>>\n%%EOF",
        scans + 1,
        stream(3, "BT /F 10 Tf 5 40 Td (Refunds) Tj ET"),
        stream(4, "60 0 0 80 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"),
        (0..=scans).map(page).collect::<String>()
    );
    Attachment::bytes("a.pdf", file.into_bytes())
}

fn compile_pdf(scans: usize, keys: &str, model: &str) -> Compiled {
    let prompt = prompt(&format!(
        "inputs: {{f: files, q: text}}\nsections: [{{from: f, rank_by: q, {keys}}}, {{text: Answer.}}]"
    ));
    let inputs = Inputs::new().files("f", [pdf(scans)]).set("q", "refunds");
    compile(&prompt, &inputs, &Options::for_model(model)).unwrap()
}

const VISION_MODEL: &str = "claude-sonnet-4-6";

#[test]
fn each_scanned_page_follows_its_label_inside_the_delimiters() {
    let compiled = compile_pdf(2, "priority: 1", VISION_MODEL);
    let messages = compiled.request.chat_messages();
    let parts = messages.last().into_iter().flat_map(Message::parts);
    let shown: String =
        parts
            .map(|part| {
                if let Part::Text { text } = part { text.to_string() } else { "(image)".to_owned() }
            })
            .collect();
    assert_eq!(
        shown,
        "<data document=\"a.pdf\">\n[a.pdf#page:1]\nRefunds\n[a.pdf#page:2/image]\n(image)[a.pdf#page:3/image]\n(image)</data>\n\nAnswer."
    );
    let rendered =
        compiled.manifest.pieces.iter().filter(|item| item.changes == [Change::Rendered]);
    assert_eq!(rendered.count(), 2);
}

#[test]
fn matching_text_comes_first_and_the_number_of_pages_is_limited() {
    assert_eq!(
        sent_locators(&compile_pdf(3, "limit: 2", VISION_MODEL), "f"),
        ["page:1", "page:2/image"]
    );
    let compiled = compile_pdf(45, "priority: 1", VISION_MODEL);
    assert_eq!(sent_locators(&compiled, "f").len(), 41);
    assert!(compiled.manifest.pieces.iter().any(|item| item.reason == Some(Reason::Limit)));
}

#[test]
fn a_scanned_page_is_reported_where_it_cannot_be_sent() {
    for (keys, model) in [
        ("embedded_images: false", VISION_MODEL),
        ("role: system", VISION_MODEL),
        ("priority: 1", "groq/openai/gpt-oss-120b"),
    ] {
        let compiled = compile_pdf(2, keys, model);
        assert!(text(&compiled).contains("are not shown: 2."), "{keys}");
        assert!(compiled.manifest.pieces.iter().any(|item| item.reason == Some(Reason::NoText)));
    }
}

#[test]
fn a_required_section_sends_its_text_and_only_the_pages_that_fit() {
    let prompt = prompt("inputs: {f: files}\nsections: [{from: f}]");
    let options =
        Options { window: Some(400), reserve: Some(10), ..Options::for_model(VISION_MODEL) };
    let compiled = compile(&prompt, &Inputs::new().files("f", [pdf(30)]), &options).unwrap();
    let sent = sent_locators(&compiled, "f");
    assert!(sent[0] == "page:1" && (2..30).contains(&sent.len()), "{sent:?}");
    assert!(compiled.manifest.pieces.iter().any(|item| item.reason == Some(Reason::Budget)));
}
