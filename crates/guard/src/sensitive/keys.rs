//! API keys and tokens: by their issuer's prefix, or by the name that they are given.

use super::label::Label;
use crate::kind::{Hit, Kind};
use crate::runs::runs;

const SHORTEST: usize = 16;

/// Each prefix, and the fewest characters that follow it.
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

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let is_symbol =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/');
    for run in runs(text, SHORTEST, is_symbol) {
        let (value, count) = (text[run.clone()].trim_end_matches('.'), hits.len());
        let mut at = 0;
        while at < value.len() {
            let is_start = at == 0 || !value.as_bytes()[at - 1].is_ascii_alphanumeric();
            let length = if is_start { prefixed(&value[at..]) } else { Err(1) };
            hits.extend(length.ok().map(|length| {
                Hit::new(Kind::Secret, "api-key", run.start + at..run.start + at + length)
            }));
            at += length.unwrap_or_else(|skipped| skipped);
        }
        if hits.len() == count && looks_random(value) && is_named(&text[..run.start]) {
            let padding = text[run.end..].bytes().take(2).take_while(|&byte| byte == b'=').count();
            hits.push(Hit::new(
                Kind::Secret,
                "api-key",
                run.start..run.start + value.len() + padding,
            ));
        }
    }
}

/// The length of the key that `text` starts with, or else how many bytes cannot start one.
fn prefixed(text: &str) -> Result<usize, usize> {
    let (prefix, fewest) =
        PREFIXES.iter().find(|(prefix, _)| text.starts_with(prefix)).ok_or(1_usize)?;
    let is_dotted = prefix.ends_with('.') || *prefix == "eyJ";
    let is_body = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || (is_dotted && *byte == b'.')
    };
    let rest = &text[prefix.len()..];
    let body = &rest[..rest.bytes().take_while(is_body).count()];
    // A key has a long unbroken stretch, and `sk-learn-pipeline-tutorial-2` has none.
    let is_solid = |part: &str| {
        let is_mixed =
            part.contains(|c: char| c.is_ascii_digit()) && part.contains(char::is_alphabetic);
        part.len() == body.len() || part.len() >= 20 || (part.len() >= 8 && is_mixed)
    };
    let is_key = body.len() >= *fewest
        && body.split(['-', '_', '.']).any(is_solid)
        && body.bytes().any(|byte| !matches!(byte, b'x' | b'X' | b'-'))
        && match *prefix {
            "hf_" | "r8_" | "gsk_" | "npm_" => !body.contains(['-', '_']),
            "eyJ" => body.matches('.').count() >= 2,
            "AKIA" | "ASIA" => body.len() == 16 && !body.contains(char::is_lowercase),
            _ => true,
        };
    if is_key {
        Ok(prefix.len() + body.len())
    } else {
        Err(prefix.len() + body.len().saturating_sub(*fewest))
    }
}

/// Whether `value` mixes letters and digits as no name or path does.
pub(super) fn looks_random(value: &str) -> bool {
    let changes = value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    let humps = value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let (changes, humps) = (changes.count(), humps.count());
    value.contains(char::is_alphabetic)
        && !value.starts_with(['/', '.'])
        && !value.contains(' ')
        && (value.split(['-', '_', '.']).any(|part| part.len() >= 12))
        && (changes > 2 || (changes > 0 && (humps > 3 || !value.contains(['_', '.', '/']))))
}

fn is_named(before: &str) -> bool {
    let name = before[before.ceil_char_boundary(before.len().saturating_sub(16))..]
        .trim_end_matches(|c: char| !c.is_alphanumeric());
    // A `token` or a `key` alone is as often a page's or a map's, unless it is a variable of the environment.
    Label::before(before).names_a_key() || ["_TOKEN", "_KEY"].iter().any(|end| name.ends_with(end))
}
