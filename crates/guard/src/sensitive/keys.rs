//! Detects API keys and tokens, by their issuer's prefix or by the name that they are assigned to.

use super::label::Label;
use crate::kind::{Hit, Kind};
use crate::runs::runs;

const MIN_KEY_LENGTH: usize = 16;

/// Each known prefix, with the minimum number of characters that must follow it.
const PREFIXES: [(&str, usize); 44] = [
    ("sk-", 16),      // OpenAI, Anthropic, DeepSeek, DashScope and others
    ("sk_live_", 12), // Stripe
    ("sk_test_", 12),
    ("rk_live_", 12),
    ("whsec_", 20),
    ("ghp_", 20), // GitHub
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 16), // GitLab
    ("xoxb-", 12),  // Slack
    ("xoxp-", 12),
    ("xoxa-", 12),
    ("xoxs-", 12),
    ("xapp-", 12),
    ("AKIA", 16), // AWS
    ("ASIA", 16),
    ("AIza", 30), // Google
    ("GOCSPX-", 20),
    ("ya29.", 20),
    ("LTAI", 12), // Alibaba Cloud
    ("AKID", 28), // Tencent Cloud
    ("AKLT", 28), // Volcengine
    ("hf_", 30),  // Hugging Face
    ("gsk_", 30), // Groq
    ("xai-", 30),
    ("pplx-", 30), // Perplexity
    ("r8_", 30),   // Replicate
    ("nvapi-", 30),
    ("lsv2_", 30), // LangSmith
    ("tvly-", 24), // Tavily
    ("pcsk_", 30), // Pinecone
    ("npm_", 30),
    ("pypi-", 40),
    ("dckr_pat_", 20),
    ("dop_v1_", 40), // DigitalOcean
    ("shpat_", 24),  // Shopify
    ("SG.", 40),     // SendGrid
    ("ntn_", 30),    // Notion
    ("lin_api_", 24),
    ("hvs.", 20), // Vault
    ("eyJ", 30),  // A JSON Web Token
];

/// Adds a hit for each API key or token in `text`.
pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let is_symbol =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/');
    for run in runs(text, MIN_KEY_LENGTH, is_symbol) {
        let value = text[run.clone()].trim_end_matches('.');
        let hits_before = hits.len();
        let mut at = 0;
        while at < value.len() {
            let is_start = at == 0 || !value.as_bytes()[at - 1].is_ascii_alphanumeric();
            if !is_start {
                at += 1;
                continue;
            }
            match match_prefix(&value[at..]) {
                PrefixMatch::Key(length) => {
                    let start = run.start + at;
                    hits.push(Hit::new(Kind::Secret, "api-key", start..start + length));
                    at += length;
                }
                PrefixMatch::Skip(length) => at += length,
            }
        }
        if hits.len() == hits_before && looks_random(value) && follows_key_name(&text[..run.start])
        {
            let padding = text[run.end..].bytes().take(2).take_while(|&byte| byte == b'=').count();
            hits.push(Hit::new(
                Kind::Secret,
                "api-key",
                run.start..run.start + value.len() + padding,
            ));
        }
    }
}

/// The result of [`match_prefix`].
enum PrefixMatch {
    /// The text starts with a key of this length.
    Key(usize),
    /// No key starts within this many bytes.
    Skip(usize),
}

/// Checks whether `text` starts with a key that has a known prefix.
fn match_prefix(text: &str) -> PrefixMatch {
    let Some((prefix, min_body_length)) =
        PREFIXES.iter().find(|(prefix, _)| text.starts_with(prefix))
    else {
        return PrefixMatch::Skip(1);
    };
    let is_dotted = prefix.ends_with('.') || *prefix == "eyJ";
    let is_body = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || (is_dotted && *byte == b'.')
    };
    let rest = &text[prefix.len()..];
    let body = &rest[..rest.bytes().take_while(is_body).count()];
    // A key has a long unbroken segment, unlike `sk-learn-pipeline-tutorial-2`.
    let is_unbroken = |part: &str| {
        let is_mixed =
            part.contains(|c: char| c.is_ascii_digit()) && part.contains(char::is_alphabetic);
        part.len() == body.len() || part.len() >= 20 || (part.len() >= 8 && is_mixed)
    };
    let is_key = body.len() >= *min_body_length
        && body.split(['-', '_', '.']).any(is_unbroken)
        && body.bytes().any(|byte| !matches!(byte, b'x' | b'X' | b'-'))
        && match *prefix {
            "hf_" | "r8_" | "gsk_" | "npm_" => !body.contains(['-', '_']),
            "eyJ" => body.matches('.').count() >= 2,
            "AKIA" | "ASIA" => body.len() == 16 && !body.contains(char::is_lowercase),
            _ => true,
        };
    if is_key {
        PrefixMatch::Key(prefix.len() + body.len())
    } else {
        PrefixMatch::Skip(prefix.len() + body.len().saturating_sub(*min_body_length))
    }
}

/// Whether `value` mixes letters and digits in a way that names and paths do not.
pub(super) fn looks_random(value: &str) -> bool {
    let pairs = || value.as_bytes().windows(2);
    let digit_transitions =
        pairs().filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
    let case_transitions =
        pairs().filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    value.contains(char::is_alphabetic)
        && !value.starts_with(['/', '.'])
        && !value.contains(' ')
        && (value.split(['-', '_', '.']).any(|part| part.len() >= 12))
        && (digit_transitions > 2
            || (digit_transitions > 0
                && (case_transitions > 3 || !value.contains(['_', '.', '/']))))
}

/// Whether the text `before` a value ends with a name for a key, such as `api_key =`.
fn follows_key_name(before: &str) -> bool {
    let name = before[before.ceil_char_boundary(before.len().saturating_sub(16))..]
        .trim_end_matches(|c: char| !c.is_alphanumeric());
    // A bare `token` or `key` is just as often a pagination token or a map key, so it counts only
    // in the name of an environment variable.
    Label::before(before).names_a_key() || ["_TOKEN", "_KEY"].iter().any(|end| name.ends_with(end))
}
