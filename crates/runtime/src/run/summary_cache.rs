//! Caches the summaries of conversations in memory and on disk.
//!
//! A summary is found by a hash of the turns that it covers. On disk it is encrypted with a key that derives from
//! those turns, so only a caller who has the conversation can read it.

use aws_lc_rs::digest::{Context, SHA256};
use cuecard_core::Digest;
use cuecard_core::conversation::Message;

use crate::cache::{DiskCache, ResponseCipher};
use crate::runtime::Runtime;

/// The size of the cache on disk.
const MAX_BYTES: u64 = 256 << 20;

/// The hash of a summarizing prompt and of a conversation's first turns.
pub(super) type PrefixHash = Vec<u8>;

/// Returns the hash of each prefix of `history`, starting with the empty one. `summarizer` identifies the prompt and model.
pub(super) fn prefix_hashes(summarizer: &str, history: &[Message]) -> Vec<PrefixHash> {
    let mut context = Context::new(&SHA256);
    context.update(summarizer.as_bytes());
    let mut hashes = vec![context.clone().finish().as_ref().to_vec()];
    for turn in history {
        let calls = turn.tool_calls().flat_map(|call| [call.name.as_str(), &call.arguments]);
        let images = turn.images().map(|image| image.url.as_str());
        for text in [turn.role.as_str()]
            .into_iter()
            .chain(turn.name.as_deref())
            .chain(turn.texts())
            .chain(calls)
            .chain(images)
        {
            context.update(&text.len().to_le_bytes());
            context.update(text.as_bytes());
        }
        hashes.push(context.clone().finish().as_ref().to_vec());
    }
    hashes
}

impl Runtime {
    fn summary_files(&self) -> DiskCache {
        DiskCache::new(self.settings().cache_dir().join("summaries"), MAX_BYTES)
    }

    pub(super) fn cached_summary(&self, hash: &PrefixHash) -> Option<String> {
        let in_memory = self.cache.summaries.get(self.cache.summaries.key(hash));
        in_memory.map(|summary| summary.to_string()).or_else(|| {
            let encrypted = String::from_utf8(self.summary_files().get(&Digest::of(hash))?).ok()?;
            ResponseCipher::for_request(hash).decrypt(&encrypted)
        })
    }

    pub(super) fn cache_summary(&self, hash: &PrefixHash, summary: &str) {
        self.cache.summaries.put_with_heap(
            self.cache.summaries.key(hash),
            summary.into(),
            summary.len(),
        );
        if let Some(encrypted) = ResponseCipher::for_request(hash).encrypt(summary.to_owned()) {
            let files = self.summary_files();
            files.put(&Digest::of(hash), encrypted.as_bytes());
            files.evict([Digest::of(hash)]);
        }
    }
}
