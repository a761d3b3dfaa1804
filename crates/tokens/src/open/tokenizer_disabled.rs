//! Replaces the Hugging Face tokenizer in a build without the `hf-tokenizers` feature. Loading one always fails.

pub(super) enum Tokenizer {}

impl Tokenizer {
    pub(super) fn parse(_json: &str) -> Result<Self, String> {
        Err("cuecard was built without the `hf-tokenizers` feature".to_owned())
    }

    pub(super) fn added_tokens(&self) -> Vec<(String, bool)> {
        match *self {}
    }

    pub(super) fn leading_token(&self) -> Option<String> {
        match *self {}
    }

    pub(super) fn count(&self, _text: &str) -> usize {
        match *self {}
    }
}
