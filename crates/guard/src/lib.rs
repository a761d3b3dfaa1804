//! Finds injections, forged roles, sensitive data and stray invisible characters in untrusted text, and
//! does about each what a policy says. It needs no file, clock or network, and takes time in step with
//! the text. Which texts are untrusted, and how a suspect one is fenced, is the compiler's to say.
//!
//! ```
//! use cuecard_guard::{Channel, Guard, Level, MaskKey, Masks, ScanCache, Sanitizer, ScanInput};
//!
//! let masks = Masks::new(&MaskKey::new("a long random secret"));
//! let screen = Screen { guard: &Guard::default(), scans: &ScanCache::default(), masks: &masks, removed: "[removed]" };
//! let screened = screen.screen(&ScanInput::new("卡号4111111111111111", Channel::Typed));
//!
//! assert!(screened.text.starts_with("卡号[CARD_"));
//! assert_eq!(screened.level(), Level::Medium);
//! assert_eq!(masks.restore_text(&screened.text), "卡号4111111111111111");
//! ```

mod guard;
mod injection;
mod invisible;
mod json;
mod kind;
mod known;
mod leak;
mod mask_key;
mod masks;
mod policy;
mod restore;
mod runs;
mod scan;
mod screen;
mod sensitive;
mod traces;
mod view;

pub use guard::Guard;
pub use json::map_scalars;
pub use kind::{Channel, Kind, Level};
pub use known::RESTORED_KEY;
pub use leak::{Leak, LeakCheck, LeakKind, LeakWatch};
pub use mask_key::MaskKey;
pub use masks::Masks;
pub use policy::{Action, Expression, Pattern, Policy};
pub use restore::shorten_placeholders;
pub use scan::ScanCache;
pub use screen::{CONTEXT, Finding, KEY_CONTEXT, Sanitized, Sanitizer, ScanInput};
pub use sensitive::{TextTables, holds_armour, names_sensitive_data};
pub use traces::Traces;

/// What the training program needs in order to see texts as a scan does, and to try other weights.
pub mod training {
    pub use crate::injection::Example;
    pub use crate::injection::model::{BIAS, CONCEPT_FEATURES, FEATURES, Model, STEPS, Window};
    use crate::{Channel, Level};

    /// The rule of each attack that a scan with `model` finds in `text`, and the words that it found.
    pub fn attacks<'t>(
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
