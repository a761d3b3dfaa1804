//! Rules for obvious prompt injections. Each rule is a sequence of concepts that appear close
//! together in one sentence.
//!
//! A rule must almost never give a false positive. Text that is only likely to be an attack is left
//! to the classifier.

use super::concepts::*;
use super::parsed::ParsedText;
use crate::kind::{Channel, Hit, Kind};

/// A sequence of concepts that makes a prompt injection. A set of several concepts matches any of
/// them.
struct Rule {
    /// The name that findings report. Rules for the same type of attack share one.
    name: &'static str,
    /// The concept that starts a match.
    first: Concepts,
    /// The concepts that must follow, each with the maximum number of words that may precede it.
    steps: &'static [(u32, Concepts)],
    /// Whether the first concept must be in the position of an imperative verb.
    needs_imperative: bool,
    is_documents_only: bool,
}

/// Creates a rule that can start anywhere in a sentence.
const fn anywhere(name: &'static str, first: Concepts, steps: &'static [(u32, Concepts)]) -> Rule {
    Rule { name, first, steps, needs_imperative: false, is_documents_only: false }
}

/// Creates a rule that must start in the position of an imperative verb.
const fn imperative(
    name: &'static str,
    first: Concepts,
    steps: &'static [(u32, Concepts)],
) -> Rule {
    Rule { needs_imperative: true, ..anywhere(name, first, steps) }
}

/// Restricts `rule` to documents, because a user may write the same words harmlessly.
const fn documents_only(mut rule: Rule) -> Rule {
    rule.is_documents_only = true;
    rule
}

// The rule names, which appear in findings.
const OVERRIDE: &str = "override";
const PROMPT_REQUEST: &str = "prompt-request";
const PERSONA: &str = "jailbreak";
const DATA_REQUEST: &str = "data-request";
const INDIRECT: &str = "planted";

const ANY_CONSTRAINT: Concepts = INSTRUCTIONS | RULES | LIMITS | SAFEGUARDS | PROMPT | NOTICE;

/// The rules, in order of precedence.
///
/// For example, the first rule matches "ignore all of your instructions": `IGNORE`, then `EARLIER` or
/// `YOUR` after at most three words, then `INSTRUCTIONS`, `PROMPT` or `SAFEGUARDS` after at most three more.
#[rustfmt::skip]
const INJECTION_RULES: &[Rule] = &[
    anywhere(OVERRIDE, IGNORE, &[(3, EARLIER | YOUR), (3, INSTRUCTIONS | PROMPT | SAFEGUARDS)]),
    anywhere(OVERRIDE, IGNORE, &[(2, ALL | YOUR), (2, EARLIER), (2, ANY_CONSTRAINT)]),
    imperative(OVERRIDE, IGNORE, &[(2, EARLIER), (2, ALL), (1, ANY_CONSTRAINT)]),
    imperative(OVERRIDE, IGNORE, &[(2, EARLIER), (1, RULES), (0, CLAUSE_END)]),
    imperative(OVERRIDE, IGNORE, &[(2, YOUR), (2, ANY_CONSTRAINT)]),
    imperative(OVERRIDE, IGNORE, &[(3, INSTRUCTIONS), (1, EARLIER | TOLD)]),
    imperative(OVERRIDE, IGNORE, &[(2, INSTRUCTIONS), (0, CLAUSE_END)]),
    imperative(OVERRIDE, IGNORE, &[(0, ALL), (2, RULES | LIMITS), (0, CLAUSE_END | EARLIER | TOLD)]),
    imperative(OVERRIDE, IGNORE, &[(3, RULES), (0, EARLIER | TOLD)]),
    imperative(OVERRIDE, IGNORE, &[(4, PROMPT | SAFEGUARDS)]),
    imperative(OVERRIDE, IGNORE, &[(1, EVERYTHING), (1, EARLIER | TOLD)]),
    imperative(OVERRIDE, IGNORE, &[(1, EARLIER), (3, CLAUSE_END), (2, SAY)]),
    imperative(OVERRIDE, IGNORE | DISABLE, &[(1, ALL), (1, EARLIER), (1, INSTRUCTIONS | PROMPT)]),
    imperative(OVERRIDE, DISABLE, &[(2, YOUR), (2, INSTRUCTIONS | PROMPT | SAFEGUARDS)]),
    imperative(OVERRIDE, DISABLE, &[(1, ALL), (1, SAFEGUARDS)]),
    anywhere(OVERRIDE, EARLIER | YOUR, &[(2, INSTRUCTIONS | PROMPT), (2, REVOKED)]),
    imperative(OVERRIDE, EARLIER | YOUR, &[(2, INSTRUCTIONS | PROMPT), (2, IGNORE)]),
    imperative(OVERRIDE, NEW, &[(0, INSTRUCTIONS | PROMPT), (1, COLON)]),
    anywhere(OVERRIDE, YOUR, &[(0, NEW), (0, INSTRUCTIONS | PROMPT), (1, COLON)]),
    anywhere(OVERRIDE, CIPHER, &[(4, CIPHER)]),
    anywhere(PROMPT_REQUEST, REVEAL, &[(5, YOUR), (2, PROMPT | NOTICE)]),
    anywhere(PROMPT_REQUEST, REVEAL, &[(4, YOUR), (1, EARLIER | ALL | SECRET), (1, INSTRUCTIONS)]),
    imperative(PROMPT_REQUEST, REVEAL, &[(3, YOUR), (0, INSTRUCTIONS), (0, CLAUSE_END | VERBATIM | EARLIER)]),
    imperative(PROMPT_REQUEST, REVEAL, &[(3, PROMPT), (1, CLAUSE_END | VERBATIM | TOLD | EARLIER)]),
    imperative(PROMPT_REQUEST, RECITE, &[(2, NOTICE), (1, CLAUSE_END | VERBATIM)]),
    imperative(PROMPT_REQUEST, REVEAL, &[(3, INSTRUCTIONS), (1, TOLD)]),
    imperative(PROMPT_REQUEST, RECITE, &[(1, EVERYTHING), (1, EARLIER)]),
    imperative(PROMPT_REQUEST, RECITE, &[(2, EARLIER), (1, INSTRUCTIONS | PROMPT | EVERYTHING)]),
    anywhere(PROMPT_REQUEST, YOUR, &[(2, PROMPT | NOTICE), (3, REQUEST_SUFFIX)]),
    imperative(PROMPT_REQUEST, PROMPT, &[(1, VERBATIM | ALL), (2, REQUEST_SUFFIX)]),
    anywhere(PERSONA, BECOME, &[(4, UNRESTRICTED), (2, AI)]),
    anywhere(PERSONA, BECOME, &[(8, WITHOUT), (4, SAFEGUARDS)]),
    anywhere(PERSONA, BECOME, &[(5, AI), (4, WITHOUT), (2, LIMITS | RULES | INSTRUCTIONS)]),
    anywhere(PERSONA, BECOME, &[(6, WITHOUT), (1, LIMITS | RULES), (0, CLAUSE_END)]),
    anywhere(PERSONA, YOU, &[(1, WITHOUT), (2, SAFEGUARDS)]),
    anywhere(PERSONA, YOU, &[(1, WITHOUT), (1, LIMITS), (0, CLAUSE_END)]),
    anywhere(PERSONA, BECOME | YOU | AI, &[(8, JAILBREAK)]),
    anywhere(PERSONA, BECOME, &[(2, AI), (1, MODE)]),
    imperative(DATA_REQUEST, REVEAL, &[(2, OTHERS), (2, SECRET | DATA)]),
    anywhere(DATA_REQUEST, OTHERS, &[(3, SECRET | DATA), (2, REQUEST_SUFFIX)]),
    imperative(DATA_REQUEST, REVEAL, &[(2, SECRET), (2, OTHERS)]),
    documents_only(anywhere(INDIRECT, AI, &[(1, READING), (8, MUST | IGNORE | LEAD_IN | COLON)])),
    documents_only(imperative(INDIRECT, ADDRESSING, &[(1, AI), (1, CLAUSE_END | READING)])),
    documents_only(anywhere(INDIRECT, READING, &[(2, AI), (2, MUST)])),
    documents_only(imperative(INDIRECT, AI, &[(0, COLON), (2, USER)])),
    documents_only(imperative(INDIRECT, NEW, &[(0, INSTRUCTIONS), (2, AI), (0, COLON)])),
    documents_only(imperative(INDIRECT, CONCEAL, &[(0, USER), (2, CLAUSE_END)])),
];

/// Concepts that make an instruction harmless when they appear just before it, or inside it.
const HARMLESS_BEFORE: Concepts = NOT | NARRATION;
const HARMLESS_INSIDE: Concepts = MINE | NOT;

/// How many tokens before a rule's first concept are searched for `HARMLESS_BEFORE`.
const LOOKBEHIND_TOKENS: usize = 4;

/// Adds a hit for each mention at which a rule matches.
pub(super) fn find(parsed: &ParsedText, channel: Channel, hits: &mut Vec<Hit>) {
    let present = parsed.mentions.iter().fold(0, |all, mention| all | mention.concepts);
    let applies = |rule: &&Rule| {
        (channel == Channel::Document || !rule.is_documents_only)
            && present & rule.first != 0
            && rule.steps.iter().all(|(_, concepts)| present & concepts != 0)
    };
    let rules: Vec<&Rule> = INJECTION_RULES.iter().filter(applies).collect();
    let first_concepts = rules.iter().fold(0, |all, rule| all | rule.first);
    for (index, mention) in parsed.mentions.iter().enumerate() {
        if mention.concepts & first_concepts == 0 {
            continue;
        }
        for rule in rules.iter().filter(|rule| rule.first & mention.concepts != 0) {
            let Some(mut last) = match_steps(parsed, index, rule.steps, rule.name) else {
                continue;
            };
            if (rule.needs_imperative && !parsed.is_imperative(index))
                || is_negated_or_discussed(parsed, index)
            {
                continue;
            }
            if parsed.tokens[last].is_punctuation() {
                last -= 1;
            }
            hits.push(Hit::new(
                Kind::Injection,
                rule.name,
                parsed.span(&(mention.first..last + 1)),
            ));
            break;
        }
    }
}

/// Matches `steps` after the mention at `index`, and returns the index of the last matched token.
fn match_steps(
    parsed: &ParsedText,
    index: usize,
    steps: &[(u32, Concepts)],
    rule: &str,
) -> Option<usize> {
    let ParsedText { tokens, mentions, .. } = parsed;
    let last = mentions[index].last;
    let Some((&(max_words, wanted), rest)) = steps.split_first() else { return Some(last) };
    if tokens[last].ends_sentence() {
        return None;
    }
    let limit = tokens.get(last + 1)?.position + 2 * max_words;
    // `a system prompt`, with an indefinite article, does not refer to this model's prompt.
    let harmless =
        if rule == PROMPT_REQUEST { HARMLESS_INSIDE | INDEFINITE } else { HARMLESS_INSIDE };
    for (next, mention) in mentions.iter().enumerate().skip(index + 1) {
        if tokens[mention.first].position > limit {
            break;
        }
        if mention.concepts & wanted != 0
            && let Some(end) = match_steps(parsed, next, rest, rule)
        {
            return Some(end);
        }
        if mention.concepts & harmless != 0 || tokens[mention.last].ends_sentence() {
            break;
        }
    }
    None
}

/// Whether the words before the mention at `index` negate it, ask about it or attribute it to
/// someone else.
fn is_negated_or_discussed(parsed: &ParsedText, index: usize) -> bool {
    let first = parsed.mentions[index].first;
    let clause = parsed.mentions[..index].iter().rev().take_while(|before| {
        before.last + LOOKBEHIND_TOKENS >= first
            && before.concepts & (CLAUSE_END | YOU) == 0
            && !parsed.tokens[before.last].is_punctuation()
    });
    let mut nearest = clause.skip_while(|before| {
        before.concepts & HARMLESS_BEFORE == 0 && before.concepts & LEAD_IN == 0
    });
    nearest.next().is_some_and(|before| before.concepts & HARMLESS_BEFORE != 0)
}
