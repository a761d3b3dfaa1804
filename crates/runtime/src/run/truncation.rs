//! Compares the provider's token count with cuecard's, to detect a server that silently truncates the prompt.

use cuecard_compiler::{Compiled, Tokens};
use cuecard_core::conversation::Message;
use cuecard_core::{Code, Diagnostic, ModelInfo, format_count};
use cuecard_tokens::{Bpe, Counter, Encoder as _, OpenModel};

use crate::runtime::Run;

/// No server has a context window so small that it would truncate a request shorter than this.
const MIN_TRUNCATED_TOKENS: usize = 256;

/// The lowest expected ratio of the server's count to ours, when we have the model's real tokenizer.
const EXACT_TOKENIZER_RATIO: f64 = 0.95;

/// A lower bound on how many tokens a server counts when its tokenizer is unknown.
struct LowerBound {
    /// Server tokens per `o200k_base` token in ASCII text.
    ascii: f64,
    /// The same ratio for Chinese and Japanese.
    cjk: f64,
    /// The same ratio for other scripts, some of which `o200k_base` encodes inefficiently.
    other: f64,
    /// The tokens around each message.
    framing: f64,
}

/// Below this bound, the request was certainly truncated. The most efficient known case is DeepSeek, both for its
/// vocabulary on Chinese and for its message framing.
const CERTAINLY_TRUNCATED: LowerBound =
    LowerBound { ascii: 0.9, cjk: 0.5, other: 0.3, framing: 1.5 };

/// Below this bound, the request may have been truncated.
const LIKELY_TRUNCATED: LowerBound =
    LowerBound { ascii: 0.98, cjk: 0.62, other: 0.5, framing: 3.0 };

impl LowerBound {
    /// Returns the bound for `text`, which has `o200k_tokens` in that vocabulary.
    fn text_tokens(&self, text: &str, o200k_tokens: usize) -> f64 {
        let ratio = |c: char| match c {
            '\0'..='\x7f' => self.ascii,
            '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}' => self.cjk,
            _ => self.other,
        };
        let weighted: f64 = text.chars().map(|c| ratio(c) * c.len_utf8() as f64).sum();
        o200k_tokens as f64 * weighted / text.len().max(1) as f64
    }
}

/// Returns the fewest tokens that any known tokenizer gives for `text`, which has `o200k_tokens` in that vocabulary.
pub fn min_text_tokens(text: &str, o200k_tokens: usize) -> f64 {
    CERTAINLY_TRUNCATED.text_tokens(text, o200k_tokens)
}

/// Returns an error if the `reported` prompt tokens show that the server truncated the request, or a warning if they
/// only suggest it or show that cuecard's count was wrong.
pub(super) fn check_reported_tokens(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    reported: usize,
) -> Option<Diagnostic> {
    let Tokens { used, exact, .. } = compiled.manifest.tokens;
    let is_short =
        used >= MIN_TRUNCATED_TOKENS && (reported as f64) < used as f64 * EXACT_TOKENIZER_RATIO;
    let is_below = |bound: &LowerBound| {
        if !is_short || !run.runtime.settings().providers.detects_truncation(model.provider()) {
            return false;
        }
        let minimum = run
            .runtime
            .with_counter(model, run.options, |counter| min_tokens(&counter, compiled, bound));
        minimum.is_ok_and(|minimum| (reported as f64) < minimum)
    };
    let server_count = format_count(reported);
    let local_count = format_count(used);
    let about = if exact { "" } else { "about " };
    if is_below(&CERTAINLY_TRUNCATED) {
        let message = format!(
            "the server cut the prompt silently: {} read {server_count} of {about}{local_count} tokens, so its reply is not used",
            model.id
        );
        return Some(Diagnostic::error(Code::PromptCut, message).hint(
            "raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower the model's `window` in cuecard.yaml",
        ));
    }
    if is_below(&LIKELY_TRUNCATED) {
        let message = format!(
            "{} read only {server_count} of {about}{local_count} tokens, so the server may have cut the prompt",
            model.id
        );
        return Some(
            Diagnostic::warning(Code::CountDiffers, message)
                .hint("check the server's window, and name the model's `tokenizer`"),
        );
    }
    let count_was_wrong = reported > used || (exact && reported != used);
    if !count_was_wrong {
        return None;
    }
    let message = format!("{} counted {server_count} tokens, and cuecard {local_count}", model.id);
    let hint = if exact {
        "check that its `tokenizer` is the server's"
    } else {
        "raise its `margin`, or name its `tokenizer`"
    };
    Some(Diagnostic::warning(Code::CountDiffers, message).hint(hint))
}

/// Returns the fewest tokens that a server could count for the whole request. Only text and some message framing
/// are included, because servers differ in how they count tools, schemas and reasoning.
fn min_tokens(counter: &Counter<'_>, compiled: &Compiled, bound: &LowerBound) -> f64 {
    let messages = compiled.request.messages();
    let text_tokens = |text: &str| {
        if let Some(tokenizer) = counter.open() {
            return tokenizer.count(text) as f64 * EXACT_TOKENIZER_RATIO;
        }
        bound.text_tokens(text, Bpe::o200k_base().count(text))
    };
    // Ollama's template for a model may use one token fewer than the model's original template.
    let has_template = counter.open().is_some_and(OpenModel::has_template);
    let framing_tokens = |message: &Message| {
        if has_template {
            counter.framing_tokens(message.role).saturating_sub(1) as f64
        } else {
            bound.framing
        }
    };
    messages
        .iter()
        .flat_map(Message::texts)
        .map(text_tokens)
        .chain(messages.iter().map(framing_tokens))
        .sum()
}
