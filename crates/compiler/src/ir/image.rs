//! Encodes images for use in a message.

use base64::Engine as _;
use cuecard_core::{ImageRule, ModelInfo, PreparedImage};

/// Returns the image as a base64 `data:` URL.
pub(crate) fn data_url(prepared: &PreparedImage) -> String {
    let mut url = format!("data:{};base64,", prepared.media_type);
    base64::prelude::BASE64_STANDARD.encode_string(&prepared.bytes, &mut url);
    url
}

/// Returns the `detail` to send with an image, so that its cost matches what was counted.
pub(crate) fn image_detail(model: &ModelInfo) -> Option<String> {
    matches!(model.image, ImageRule::Tiles { .. } | ImageRule::Patches { .. })
        .then(|| "high".into())
}
