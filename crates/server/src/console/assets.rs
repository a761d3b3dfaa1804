//! Serves the style sheets and scripts, which are embedded in the binary.

use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse as _, Response};

/// A file that is embedded in the binary.
#[derive(Hash)]
struct Asset {
    name: &'static str,
    media_type: &'static str,
    text: &'static str,
}

macro_rules! assets {
    ($($media_type:literal: $($name:literal),*;)*) => {
        &[$($(Asset {
            name: $name,
            media_type: $media_type,
            text: include_str!(concat!("../../assets/", $name)),
        }),*),*]
    };
}

const ASSETS: &[Asset] = assets! {
    "text/css": "base.css", "pages.css", "playground.css";
    "text/javascript": "api.js", "console.js", "editor.js", "eval.js", "files.js", "pane.js", "playground.js";
    "image/svg+xml": "icon.svg";
};

/// The ETag of every asset. One tag is enough because the assets change only with the binary.
static ASSETS_ETAG: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    ASSETS.hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
});

/// Handles `GET /assets/{name}`.
pub(super) async fn serve(Path(name): Path<String>, headers: HeaderMap) -> Response {
    let Some(&Asset { media_type, text, .. }) = ASSETS.iter().find(|asset| asset.name == name)
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let response_headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &**ASSETS_ETAG),
    ];
    if headers.get(header::IF_NONE_MATCH).is_some_and(|tag| *tag == **ASSETS_ETAG) {
        (StatusCode::NOT_MODIFIED, response_headers).into_response()
    } else {
        (response_headers, text).into_response()
    }
}
