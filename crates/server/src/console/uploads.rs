//! The files that were dropped on a page, kept so that a keystroke need not send them again.
//!
//! It is only a cache. If a file has been pushed out, or went to another replica, the page sends it again.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::response::Response;
use cuecard::front::ByteCache;
use cuecard::keys::KeyRole;
use cuecard::{Attachment, Code};
use serde::{Deserialize, Serialize};

use crate::refusal::ApiError;
use crate::{App, Limits, rest};

/// A file as a page refers to it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Upload {
    /// What the page has chosen to call its content.
    pub(crate) id: String,
    pub(crate) name: String,
    /// That of its text, if it is not UTF-8.
    pub(crate) encoding: Option<String>,
}

/// By the name of the key that sent each, and its id.
pub(crate) struct Uploads(ByteCache<[String; 2], Arc<[u8]>>);

impl Uploads {
    /// With space for two bodies of the largest size.
    pub(crate) fn new(limits: Limits) -> Self {
        Self(ByteCache::new(2 * limits.body_bytes as u64))
    }
}

impl App {
    /// The `files` that `owner` has sent.
    pub(super) fn attachments(
        &self,
        owner: &str,
        files: &[Upload],
    ) -> Result<Vec<Attachment>, ApiError> {
        let attach = |Upload { id, name, encoding }: &Upload| {
            let sample = || self.demo.as_ref()?.file(id).map(Arc::from);
            let bytes = self.uploads.0.get(&[owner.to_owned(), id.clone()]).or_else(sample);
            let bytes = bytes.ok_or_else(|| {
                ApiError::new(
                    Code::UploadMissing,
                    format!("the server no longer has {name}; add it again"),
                )
            })?;
            Ok(Attachment { encoding: encoding.clone(), ..Attachment::bytes(name, bytes) })
        };
        files.iter().map(attach).collect()
    }
}

pub(super) async fn take(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    request: Request,
) -> Result<Response, ApiError> {
    let admitted = app.admit(request, KeyRole::Admin).await?;
    let bytes = admitted.key.name.len() + id.len() + admitted.body.len();
    app.uploads.0.insert([admitted.key.name.clone(), id], admitted.body.into(), bytes);
    Ok(rest::json("{}".into()))
}
