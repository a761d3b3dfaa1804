//! A tokenizer in Hugging Face's `tokenizer.json` format.

use tokenizers::EncodeOptions;

pub(super) struct Tokenizer {
    inner: tokenizers::Tokenizer,
    options: EncodeOptions,
}

impl Tokenizer {
    pub(super) fn parse(json: &str) -> Result<Self, String> {
        let inner = tokenizers::from_str(json).map_err(|error| error.to_string())?;
        let options = EncodeOptions::no_specials().without_padding().without_truncation();
        Ok(Self { inner, options })
    }

    /// Returns the text of each token that was added to the vocabulary, and whether it is marked as special.
    pub(super) fn added_tokens(&self) -> Vec<(String, bool)> {
        let added = self.inner.get_added_vocabulary().get_added_tokens_decoder();
        added.map(|(_, token)| (token.content, token.special)).collect()
    }

    /// Returns the token that the tokenizer puts before every text, if there is one.
    pub(super) fn leading_token(&self) -> Option<String> {
        let options = self.options.clone().with_add_special_tokens(true);
        let encodings = self.inner.encode("", &options).wait().ok()?;
        self.inner.id_to_token(*encodings.first()?.ids().first()?)
    }

    pub(super) fn count(&self, text: &str) -> usize {
        let mut tokens = Vec::with_capacity(text.len() / 3);
        // Encoding fails only if the vocabulary has no unknown token. The byte length is then a safe upper bound.
        self.inner
            .encode_into(text, &self.options, &mut tokens)
            .map_or(text.len(), |()| tokens.len())
    }
}
