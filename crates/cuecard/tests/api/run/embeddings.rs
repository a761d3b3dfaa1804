//! Vectors from the endpoint that settings name.

use std::path::Path;

use cuecard::{Attachment, Engine, Inputs, Options, Result, Settings};
use cuecard_mock::{Mock, MockResponse, ReceivedRequest};
use serde_json::json;

use crate::{kept, prompt};

/// Puts texts about animals on one axis and all others on another, and answers in reverse order.
fn by_topic(_: usize, request: &ReceivedRequest) -> MockResponse {
    let texts = request.json()["input"].take();
    let entry = |(index, text): (usize, &serde_json::Value)| {
        let is_animal = ["dog", "puppy"].iter().any(|word| text.as_str().unwrap().contains(word));
        json!({"index": index, "embedding": if is_animal { [1.0, 0.1] } else { [0.1, 1.0] }})
    };
    MockResponse::status(
        200,
        json!({"data": Vec::from_iter(texts.as_array().unwrap().iter().enumerate().rev().map(entry))}),
    )
}

/// The row that a new engine keeps for `question`.
fn best_row(server: &Mock, cache: &Path, more: &str, question: &str) -> Result<Vec<String>> {
    let yaml = format!(
        "providers: {{own: {{base_url: '{}'}}}}\nembeddings: {{model: own/e, batch: 2}}\ncache: '{}'\n{more}",
        server.url(),
        cache.display()
    );
    let rows =
        &b"note\nRent is due\nCard 4111111111111111\nRent is due\nWalk the dog\nCall the bank\n"[..];
    let inputs =
        Inputs::new().files("rows", [Attachment::bytes("r.csv", rows)]).set("question", question);
    let prompt = prompt(
        "inputs: {rows: files, question: text}\nsections: [{from: rows, rank_by: question, limit: 1}]",
    );
    let compiled = Engine::new(Settings::parse(&yaml)?).compile(
        &prompt,
        &inputs,
        &Options::for_model("gpt-4o"),
    )?;
    Ok(kept(&compiled, "rows"))
}

fn texts_sent(server: &Mock) -> usize {
    server.requests().iter().map(|request| request.json()["input"].as_array().unwrap().len()).sum()
}

#[test]
fn each_text_is_embedded_once_masked_and_then_found_on_the_disk() {
    let (server, cache) = (Mock::with_handler(by_topic), tempfile::tempdir().unwrap());
    assert_eq!(best_row(&server, cache.path(), "", "puppy?").unwrap(), ["row:4"]);
    assert_eq!((texts_sent(&server), server.requests().len()), (5, 3));
    assert!(
        server.requests().iter().all(|request| request.target == "/embeddings"
            && !request.json().to_string().contains("4111"))
    );

    assert_eq!(best_row(&server, cache.path(), "", "my puppy").unwrap(), ["row:4"]);
    assert_eq!(texts_sent(&server), 6);
}

#[test]
fn a_torn_vector_is_fetched_again_and_the_limit_holds() {
    let (server, cache) = (Mock::with_handler(by_topic), tempfile::tempdir().unwrap());
    let files = || ignore::Walk::new(cache.path()).flatten().filter(|entry| entry.path().is_file());
    best_row(&server, cache.path(), "", "puppy?").unwrap();
    files().for_each(|file| {
        std::fs::write(file.path(), &std::fs::read(file.path()).unwrap()[..20]).unwrap();
    });
    assert_eq!(
        best_row(&server, cache.path(), "limits: {vector_bytes: 256}", "puppy?").unwrap(),
        ["row:4"]
    );
    assert_eq!((texts_sent(&server), files().count()), (10, 0));
}

#[test]
fn an_endpoint_that_fails_is_an_error_and_not_a_worse_ranking() {
    let cache = tempfile::tempdir().unwrap();
    for (answer, code) in [
        (MockResponse::status(401, "no"), "provider-key"),
        (MockResponse::status(200, r#"{"data": []}"#), "provider-malformed"),
    ] {
        assert_eq!(
            best_row(&Mock::start([answer]), cache.path(), "", "puppy?").unwrap_err().first().code,
            code
        );
    }
}
