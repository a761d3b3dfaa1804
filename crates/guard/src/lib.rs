//! Guardrails for untrusted text. This crate detects prompt injection, forged roles, sensitive data
//! and stray invisible characters, and applies the action that a policy sets for each finding. It also checks where
//! the tool arguments and links in a response came from; see [`ProvenanceCheck`].
//!
//! It uses no files, clock or network, and runs in time linear in the length of the text. The
//! compiler decides which texts are untrusted, and wraps suspect ones in delimiter tags.
//!
//! ```
//! use cuecard_guard::{Channel, Guard, Level, MaskKey, Masks, ScanCache, Sanitizer, ScanInput};
//!
//! let masks = Masks::new(&MaskKey::new("a long random secret"));
//! let sanitizer = Sanitizer {
//!     guard: &Guard::default(),
//!     scans: &ScanCache::default(),
//!     masks: &masks,
//!     removal_notice: "[removed]",
//! };
//! let sanitized = sanitizer.sanitize(&ScanInput::new("卡号4111111111111111", Channel::User));
//!
//! assert!(sanitized.text.starts_with("卡号[CARD_"));
//! assert_eq!(sanitized.level(), Level::Medium);
//! assert_eq!(masks.restore_text(&sanitized.text), "卡号4111111111111111");
//! ```

mod classifier;
mod guard;
mod injection;
mod invisible;
mod json;
mod kind;
mod leak;
mod masks;
mod normalize;
mod policy;
mod provenance;
mod runs;
mod sanitize;
mod scan;
mod sensitive;
mod sensitive_tool;
mod span;

pub use classifier::InjectionClassifier;
pub use guard::Guard;
pub use json::{map_escaped_strings, map_scalars, quote_masked_numbers};
pub use kind::{Channel, Kind, Level};
pub use leak::{Leak, LeakCheck, LeakKind, StreamingLeakCheck};
pub use masks::{
    FindingLocator, MaskKey, MaskTable, Masks, RESTORED_KEY, RepeatMasker, shorten_placeholders,
};
pub use policy::{Action, Expression, Pattern, Policy};
pub use provenance::{
    LinkFilter, Provenance, ProvenanceCheck, ProvenancePolicy, TextFormat, TextSource,
    UntrustedValue, ValueType,
};
pub use sanitize::{
    Finding, PRIVATE_KEY_CONTEXT_BYTES, SCAN_CONTEXT_BYTES, Sanitized, Sanitizer, ScanInput,
};
pub use scan::ScanCache;
pub use sensitive::{TableTracker, contains_private_key_marker, is_sensitive_field_name};
pub use sensitive_tool::SensitiveTool;

/// The parts of the prompt injection classifier that the training program needs, to extract the
/// same features as a scan and to evaluate other weights.
pub mod training {
    pub use crate::injection::example::Example;
    pub use crate::injection::features::FEATURES;
    pub use crate::injection::head::{HEADS, Head};
    pub use crate::injection::model::{BIAS, Model, QUANTIZATION_SCALE, Weights, Window};
    use crate::{Channel, Level};

    /// Scans `text` with `model`, and returns the rule name and the matched text of each prompt
    /// injection or forged role.
    pub fn find_injections<'t>(
        text: &'t str,
        channel: Channel,
        model: Model<'_>,
    ) -> Vec<(&'static str, &'t str)> {
        let hits = crate::scan::scan(text, Some((channel, model))).into_iter();
        hits.filter(|hit| hit.kind.level() >= Level::High)
            .map(|hit| (hit.rule, &text[hit.span]))
            .collect()
    }
}
