//! Classifies texts with a model that was fine-tuned for sequence classification.

mod config;
mod head;
mod windows;

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use tokenizers::Tokenizer;

use self::config::Config;
use self::head::Head;
use self::windows::Window;
use crate::config::CONFIG_FILE;
use crate::encoder::Encoder;
use crate::{Error, TOKENIZER_FILE, WEIGHTS_FILE, load_files, thread_pool};

/// The most tokens in a window. The supported architectures were trained on texts of this length.
const MAX_TOKENS: usize = 512;

/// A call starts at most one thread for this many tokens. A short text has too little work for every core of a large
/// machine, and each thread takes time to start.
const TOKENS_PER_THREAD: usize = 4;

/// A loaded text classifier, such as Prompt Guard 2.
pub struct Classifier {
    tokenizer: Tokenizer,
    encoder: Encoder,
    head: Head,
    max_tokens: usize,
    /// The most threads that a call uses. Counting the cores reads files on Linux, so it is done only once.
    max_threads: usize,
}

/// The result for one window of a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Classification {
    /// The window's range of bytes in the text. It starts and ends on character boundaries.
    pub span: Range<usize>,
    /// The probability of each of [`Classifier::labels`]. They add up to 1, unless the model has only one label or
    /// was trained to give a text several.
    pub probabilities: Vec<f32>,
}

impl std::fmt::Debug for Classifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Classifier").field("labels", &self.labels()).finish_non_exhaustive()
    }
}

impl Classifier {
    /// The files that a classifier must have, smallest first.
    pub const REQUIRED_FILES: [&str; 3] = [CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE];

    /// Loads the classifier in `dir`. It fails if the model has no classification head, or has an architecture or an
    /// option that is not supported.
    pub fn load(dir: &Path) -> Result<Self, Error> {
        let config = Config::read(dir)?;
        let pool = thread_pool(None)?;
        let (tokenizer, (head, encoder)) = load_files(dir, &pool, |weights| {
            Ok((Head::load(&weights, &config)?, Encoder::new(weights, &config.encoder)?))
        })?;
        Ok(Self {
            tokenizer,
            encoder,
            head,
            max_tokens: config.encoder.max_tokens().min(MAX_TOKENS),
            max_threads: pool.current_num_threads(),
        })
    }

    /// Returns the approximate memory that the model uses, in bytes.
    pub fn weight(&self) -> usize {
        self.encoder.weight()
    }

    /// Returns the names of the labels. If the model does not name them, they are `LABEL_0`, `LABEL_1` and so on.
    pub fn labels(&self) -> &[String] {
        &self.head.labels
    }

    /// Classifies all of `text`.
    ///
    /// A text that fits the model's limit of at most 512 tokens has one result. A longer one is cut into overlapping
    /// windows and has a result for each, in order. A blank text has none.
    pub fn classify(&self, text: &str) -> Result<Vec<Classification>, Error> {
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let windows = windows::split(&self.tokenizer, text, self.max_tokens)?;
        let tokens: usize = windows.iter().map(|window| window.ids.len()).sum();
        let threads = (tokens / TOKENS_PER_THREAD).clamp(1, self.max_threads);
        thread_pool(Some(threads))?.install(|| {
            windows
                .into_par_iter()
                .with_max_len(1)
                .map(|window| self.classify_window(window))
                .collect()
        })
    }

    fn classify_window(&self, Window { span, ids }: Window) -> Result<Classification, Error> {
        if ids.is_empty() {
            return Err("a text has no tokens".into());
        }
        let state = self.encoder.encode_start(&[ids], 1)?;
        Ok(Classification { span, probabilities: self.head.apply(&state)? })
    }
}
