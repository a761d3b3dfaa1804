//! A cache of the files added in the console, so that they are not uploaded again on every keystroke.
//!
//! If a file has been evicted, or was sent to another replica, the page uploads it again.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::response::Response;
use cuecard::keys::Permission;
use cuecard::{Attachment, Code};
use cuecard_core::ByteCache;
use serde::{Deserialize, Serialize};

use crate::error::ApiError;
use crate::response::json_response;
use crate::{App, Limits};

/// A page's reference to an uploaded file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Upload {
    /// The ID that the page chose for the file's content.
    pub(crate) id: String,
    pub(crate) name: String,
    /// The text encoding, if it is not UTF-8.
    pub(crate) encoding: Option<String>,
}

/// File contents, keyed by the uploading API key's name and the upload ID.
pub(crate) struct Uploads(ByteCache<[String; 2], Arc<[u8]>>);

impl Uploads {
    /// Creates a cache that can hold two request bodies of the maximum size.
    pub(crate) fn new(limits: Limits) -> Self {
        Self(ByteCache::new(2 * limits.body_bytes as u64))
    }
}

impl App {
    /// Looks up the `files` that the API key named `owner` uploaded.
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

/// Handles `PUT /console/uploads/{id}`.
pub(super) async fn store(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    request: Request,
) -> Result<Response, ApiError> {
    let admitted = app.admit(request, Permission::Read).await?;
    let bytes = admitted.key.name.len() + id.len() + admitted.body.len();
    app.uploads.0.insert([admitted.key.name.clone(), id], admitted.body.into(), bytes);
    Ok(json_response("{}".into()))
}
