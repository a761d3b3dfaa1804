//! Implements the compiler's [`Environment`] with the local file system and an embedder, behind the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard_compiler::{Attachment, Environment, ImageRequest, IndexedSource, Origin, ReadOptions};
use cuecard_core::{Code, Diagnostic, PreparedImage, Reservation};
use cuecard_guard::InjectionClassifier;
use cuecard_intake::{File, JsonSplit};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cache::{Cache, CacheKey, CacheValue, PinnedFiles};
use crate::config::{Options, Settings};
use crate::embed;
use crate::files::Snapshot;

/// Below this total size, files are parsed on one thread, because starting threads would take as long as parsing.
const PARALLEL_BYTES: u64 = 256 << 10;

/// The approximate memory needed to build a source's index, for each byte of its text and for each chunk.
const INDEXING_BYTES_PER_BYTE: usize = 5;
const INDEXING_BYTES_PER_CHUNK: usize = 24;

/// Small local embedding models are trained on 128 tokens, which is about this much English or Chinese.
const LOCAL_WINDOW_BYTES: usize = 500;

/// Hosted embedding models read at least 2,048 tokens.
const REMOTE_WINDOW_BYTES: usize = 8000;

/// The files and embeddings that one call can access.
pub struct LocalEnvironment<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) cache: &'a Cache,
    pub(crate) options: &'a Options,
    pub(crate) pins: Option<&'a PinnedFiles>,
    pub(crate) snapshot: Arc<Snapshot>,
}

impl LocalEnvironment<'_> {
    /// Returns one embedding for each of `texts`, or an empty list if no embedding model is configured.
    pub fn vectors(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
        embed::embed(texts, self.settings, self.options, self.cache)
    }

    /// Runs `work` on the content of `attachment`, presented as a file called `name`.
    pub(crate) fn with_file<T>(
        &self,
        attachment: &Attachment,
        name: &str,
        work: impl FnOnce(&File<'_>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let limits = self.settings.check_attachment_access(attachment)?;
        self.snapshot.with_bytes(attachment, limits, |bytes| {
            work(&describe_file(attachment, name, bytes, self.options))
        })
    }

    /// Creates a thread pool for reading `files`, if there are several and they are large enough to benefit.
    fn thread_pool(&self, files: &[(&Attachment, &str)]) -> Option<ThreadPool> {
        if files.len() <= 1 {
            return None;
        }
        let mut unparsed_bytes = 0;
        for (file, _) in files {
            if self.pins.is_some_and(|pins| pins.is_parsed(file)) {
                continue;
            }
            unparsed_bytes += file_size(file);
            if unparsed_bytes > PARALLEL_BYTES {
                return new_pool(files.len());
            }
        }
        None
    }

    /// Resizes or renders an image, or returns the cached result.
    fn prepare_image(&self, request: ImageRequest<'_>) -> Result<PreparedImage, Diagnostic> {
        let key = image_key(&request);
        if let Some(CacheValue::PreparedImage(picture)) = self.cache.get(&key) {
            return Ok(picture);
        }
        let ImageRequest { source, image, size } = request;
        let picture = cuecard_intake::prepare(&source.name, image, size, &self.settings.limits)?;
        self.cache.put(key, CacheValue::PreparedImage(picture.clone()));
        Ok(picture)
    }

    /// Parses and indexes a file, or returns the cached result.
    fn parse(
        &self,
        attachment: &Attachment,
        name: &str,
        reading: ReadOptions<'_>,
    ) -> Result<Arc<IndexedSource>, Diagnostic> {
        let pinned = self.pins.and_then(|pins| Some((pins, pins.version(attachment)?)));

        let (key, parsed, is_new) = self.with_file(attachment, name, |file| {
            let file = &File {
                accepts_images: reading.accepts_images && cuecard_intake::may_embed_images(file),
                ..*file
            };
            let version = match pinned {
                Some((_, version)) => version.clone(),
                None => self.cache.version(file.bytes),
            };
            let key = CacheKey::File {
                version: version.clone(),
                name: name.to_owned(),
                media_type: attachment.media_type.clone(),
                encoding: file.encoding.map(str::to_owned),
                layout: file.layout,
                accepts_images: file.accepts_images,
                records: if let JsonSplit::Records(keys) = reading.json_split {
                    Some(keys.to_vec())
                } else {
                    None
                },
            };
            let cached =
                pinned.and_then(|(pins, _)| pins.get(&key)).or_else(|| self.cache.get(&key));
            if let Some(CacheValue::File(parsed)) = cached {
                return Ok((key, parsed, false));
            }
            let source = cuecard_intake::read_with_digest(
                file,
                &version,
                reading.json_split,
                &self.settings.limits,
            )?;
            Ok((key, Arc::new(IndexedSource::new(source)), true))
        })?;
        if is_new {
            // The call keeps the parsed file until it ends, even if the cache evicts it.
            self.snapshot.memory.acquire(parsed.weight(), name)?;
        }
        let indexing = Reservation::default();
        if parsed.lacks_index(reading) {
            let bytes = INDEXING_BYTES_PER_BYTE * parsed.source.text_bytes()
                + INDEXING_BYTES_PER_CHUNK * parsed.source.len();
            indexing.acquire(bytes, name)?;
        }
        let has_grown = parsed.prepare(reading);
        if let Some((pins, _)) = pinned {
            pins.put(key.clone(), CacheValue::File(parsed.clone()));
        }
        if is_new || has_grown {
            self.cache.put(key, CacheValue::File(parsed.clone()));
        }
        Ok(parsed)
    }
}

/// Creates a thread pool if there are several `tasks`. A forked process would lack the threads of
/// rayon's global pool.
fn new_pool(tasks: usize) -> Option<ThreadPool> {
    if tasks < 2 {
        return None;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new().num_threads(cores.min(tasks)).build().ok()
}

fn image_key(request: &ImageRequest<'_>) -> CacheKey {
    let locator = request.image.locator.to_string();
    CacheKey::PreparedImage { version: request.source.version.clone(), locator, size: request.size }
}

/// Presents `bytes` to a parser as the content of `attachment`, under `name`.
pub(crate) fn describe_file<'a>(
    attachment: &'a Attachment,
    name: &'a str,
    bytes: &'a [u8],
    options: &'a Options,
) -> File<'a> {
    File {
        name,
        bytes,
        media_type: attachment.media_type.as_deref(),
        encoding: attachment.encoding.as_deref().or(options.encoding.as_deref()),
        layout: attachment.layout,
        accepts_images: false,
    }
}

/// Reports any error in a file found in a directory as `unsupported-media`, unless the file's name or media type
/// claims a known format. Directories also contain programs, archives and videos, which are simply unreadable.
fn classify_error(error: Diagnostic, file: &Attachment) -> Diagnostic {
    if file.is_discovered
        && file.media_type.is_none()
        && !cuecard_intake::has_known_extension(&file.name)
    {
        Diagnostic { code: Code::UnsupportedMedia, ..error }
    } else {
        error
    }
}

fn file_size(file: &Attachment) -> u64 {
    match &file.origin {
        Origin::Path(path) => path.metadata().map_or(0, |metadata| metadata.len()),
        Origin::Bytes(bytes) => bytes.len() as u64,
    }
}

impl Environment for LocalEnvironment<'_> {
    fn list(&self, attachment: &Attachment) -> Result<Option<Vec<Attachment>>, Diagnostic> {
        if attachment.is_discovered {
            Ok(None)
        } else {
            self.snapshot.list(attachment, self.settings.check_attachment_access(attachment)?)
        }
    }

    fn read(
        &self,
        files: &[(&Attachment, &str)],
        reading: ReadOptions<'_>,
    ) -> Vec<Result<Arc<IndexedSource>, Diagnostic>> {
        let done = AtomicUsize::new(0);
        let total = files.len();
        let report = |done| {
            self.options.report_progress("files", done, total);
        };
        let read = |&(file, name): &(&Attachment, &str)| {
            let parsed =
                self.parse(file, name, reading).map_err(|error| classify_error(error, file));
            report(done.fetch_add(1, Ordering::Relaxed) + 1);
            parsed
        };
        report(0);
        match self.thread_pool(files) {
            Some(pool) => pool.install(|| files.par_iter().with_max_len(1).map(read).collect()),
            None => files.iter().map(read).collect(),
        }
    }

    fn classifier(&self, name: &str) -> Result<Arc<dyn InjectionClassifier>, Diagnostic> {
        embed::classifier(name, self.settings, self.options, self.cache)
    }

    fn prepare_images(
        &self,
        images: &[ImageRequest<'_>],
    ) -> Result<Vec<PreparedImage>, Diagnostic> {
        let prepare = |request: &ImageRequest<'_>| self.prepare_image(*request);
        let uncached =
            images.iter().filter(|request| self.cache.get(&image_key(request)).is_none());
        // The results are collected first, so that the error does not depend on timing.
        let prepared: Vec<_> = match new_pool(uncached.count()) {
            Some(pool) => pool.install(|| images.par_iter().with_max_len(1).map(prepare).collect()),
            None => images.iter().map(prepare).collect(),
        };
        prepared.into_iter().collect()
    }

    fn reserve(&self, bytes: usize, what: &str) -> Result<(), Diagnostic> {
        self.snapshot.memory.acquire(bytes, what)
    }

    fn can_embed(&self) -> bool {
        self.options.embedder.is_some() || self.settings.embeddings.is_some()
    }

    fn embedding_window(&self) -> usize {
        let is_local =
            self.settings.embeddings.as_ref().is_some_and(|config| config.location.is_some());
        if is_local && self.options.embedder.is_none() {
            LOCAL_WINDOW_BYTES
        } else {
            REMOTE_WINDOW_BYTES
        }
    }

    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
        self.vectors(texts)
    }
}
