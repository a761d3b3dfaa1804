//! Tests of fetching embeddings from a provider, and of caching them on disk.

use std::path::Path;

use cuecard::{Attachment, Engine, Inputs, Options, Result, Settings};
use cuecard_mock::{Mock, MockResponse, ReceivedRequest};
use serde_json::json;

use crate::{prompt, sent_locators};

/// A mock embedding model that puts texts about dogs on one axis and all others on another. It lists the vectors
/// in reverse order, so the client has to sort them by their index.
fn embed_by_topic(_: usize, request: &ReceivedRequest) -> MockResponse {
    let texts = request.json()["input"].take();
    let entry = |(index, text): (usize, &serde_json::Value)| {
        let is_animal = ["dog", "puppy"].iter().any(|word| text.as_str().unwrap().contains(word));
        json!({"index": index, "embedding": if is_animal { [1.0, 0.1] } else { [0.1, 1.0] }})
    };
    let data: Vec<_> = texts.as_array().unwrap().iter().enumerate().rev().map(entry).collect();
    MockResponse::status(200, json!({"data": data}))
}

/// Returns the locator of the row that ranks highest for `question`. It uses a new engine each time, so only the
/// disk cache is shared between calls.
fn top_ranked_row(
    server: &Mock,
    cache: &Path,
    extra_settings: &str,
    question: &str,
) -> Result<Vec<String>> {
    top_ranked_row_at(&server.url(), cache, extra_settings, question)
}

fn top_ranked_row_at(
    base_url: &str,
    cache: &Path,
    extra_settings: &str,
    question: &str,
) -> Result<Vec<String>> {
    let yaml = format!(
        "providers: {{own: {{base_url: '{base_url}'}}}}\nembeddings: {{model: own/e, batch: 2}}\ncache: '{}'\n{extra_settings}",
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
    Ok(sent_locators(&compiled, "rows"))
}

/// Returns how many texts the server has been asked to embed.
fn texts_sent(server: &Mock) -> usize {
    server.requests().iter().map(|request| request.json()["input"].as_array().unwrap().len()).sum()
}

#[test]
fn each_text_is_masked_embedded_once_and_then_read_from_the_disk_cache() {
    let server = Mock::with_handler(embed_by_topic);
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(top_ranked_row(&server, cache.path(), "", "puppy?").unwrap(), ["row:4"]);
    assert_eq!((texts_sent(&server), server.requests().len()), (5, 3));
    assert!(
        server.requests().iter().all(|request| request.target == "/embeddings"
            && !request.json().to_string().contains("4111"))
    );

    assert_eq!(top_ranked_row(&server, cache.path(), "", "my puppy").unwrap(), ["row:4"]);
    assert_eq!(texts_sent(&server), 6);
}

#[test]
fn a_truncated_cache_file_is_fetched_again_and_the_size_limit_holds() {
    let server = Mock::with_handler(embed_by_topic);
    let cache = tempfile::tempdir().unwrap();
    let files = || ignore::Walk::new(cache.path()).flatten().filter(|entry| entry.path().is_file());
    top_ranked_row(&server, cache.path(), "", "puppy?").unwrap();
    for file in files() {
        let content = std::fs::read(file.path()).unwrap();
        std::fs::write(file.path(), &content[..20]).unwrap();
    }
    assert_eq!(
        top_ranked_row(&server, cache.path(), "limits: {vector_bytes: 256}", "puppy?").unwrap(),
        ["row:4"]
    );
    assert_eq!((texts_sent(&server), files().count()), (10, 0));
}

#[test]
fn a_failing_endpoint_is_an_error_and_does_not_fall_back_to_keywords() {
    let cache = tempfile::tempdir().unwrap();
    for (response, code) in [
        (MockResponse::status(401, "no"), "provider-key"),
        (MockResponse::status(200, r#"{"data": []}"#), "provider-malformed"),
    ] {
        assert_eq!(
            top_ranked_row(&Mock::start([response]), cache.path(), "", "puppy?")
                .unwrap_err()
                .first()
                .code,
            code
        );
    }
}

#[test]
fn two_deployments_on_one_host_do_not_share_cached_vectors() {
    let server = Mock::with_handler(embed_by_topic);
    let cache = tempfile::tempdir().unwrap();
    top_ranked_row_at(&format!("{}/first", server.url()), cache.path(), "", "puppy?").unwrap();
    let sent_to_first = texts_sent(&server);
    top_ranked_row_at(&format!("{}/second", server.url()), cache.path(), "", "puppy?").unwrap();
    assert_eq!(texts_sent(&server), 2 * sent_to_first);
}
