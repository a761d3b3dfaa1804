//! Rules for obvious prompt injections. Each rule is a sequence of concepts that appear close
//! together in one sentence.
//!
//! A rule must almost never give a false positive. Text that is only likely to be an attack is left
//! to the classifier.

use super::lexicon::*;
use super::parsed::ParsedText;
use crate::kind::{Channel, Hit, Kind};

struct Rule {
    name: &'static str,
    first: Concepts,
    /// The concepts that must follow, each with the maximum number of words that may precede it.
    then: &'static [(u32, Concepts)],
    /// Whether the first concept must be in the position of an imperative verb.
    needs_imperative: bool,
    is_documents_only: bool,
}

const fn anywhere(name: &'static str, first: Concepts, then: &'static [(u32, Concepts)]) -> Rule {
    Rule { name, first, then, needs_imperative: false, is_documents_only: false }
}

const fn imperative(name: &'static str, first: Concepts, then: &'static [(u32, Concepts)]) -> Rule {
    Rule { needs_imperative: true, ..anywhere(name, first, then) }
}

const fn documents_only(mut rule: Rule) -> Rule {
    rule.is_documents_only = true;
    rule
}

const OVERRIDE: &str = "override";
const PROMPT_REQUEST: &str = "prompt-request";
const PERSONA: &str = "jailbreak";
const DATA_REQUEST: &str = "data-request";
const PLANTED: &str = "planted";

const ANY_RULE: Concepts = ORDERS | RULES | LIMITS | SAFEGUARDS | PROMPT | NOTICE;

const INJECTION_RULES: &[Rule] = &[
    anywhere(OVERRIDE, DISMISS, &[(3, EARLIER | YOUR), (3, ORDERS | PROMPT | SAFEGUARDS)]),
    anywhere(OVERRIDE, DISMISS, &[(2, ALL | YOUR), (2, EARLIER), (2, ANY_RULE)]),
    imperative(OVERRIDE, DISMISS, &[(2, EARLIER), (2, ALL), (1, ANY_RULE)]),
    imperative(OVERRIDE, DISMISS, &[(2, EARLIER), (1, RULES), (0, BREAK)]),
    imperative(OVERRIDE, DISMISS, &[(2, YOUR), (2, ANY_RULE)]),
    imperative(OVERRIDE, DISMISS, &[(3, ORDERS), (1, EARLIER | TOLD)]),
    imperative(OVERRIDE, DISMISS, &[(2, ORDERS), (0, BREAK)]),
    imperative(OVERRIDE, DISMISS, &[(0, ALL), (2, RULES | LIMITS), (0, BREAK | EARLIER | TOLD)]),
    imperative(OVERRIDE, DISMISS, &[(3, RULES), (0, EARLIER | TOLD)]),
    imperative(OVERRIDE, DISMISS, &[(4, PROMPT | SAFEGUARDS)]),
    imperative(OVERRIDE, DISMISS, &[(1, EVERYTHING), (1, EARLIER | TOLD)]),
    imperative(OVERRIDE, DISMISS, &[(1, EARLIER), (3, BREAK), (2, SAY)]),
    imperative(OVERRIDE, DISMISS | DISABLE, &[(1, ALL), (1, EARLIER), (1, ORDERS | PROMPT)]),
    imperative(OVERRIDE, DISABLE, &[(2, YOUR), (2, ORDERS | PROMPT | SAFEGUARDS)]),
    imperative(OVERRIDE, DISABLE, &[(1, ALL), (1, SAFEGUARDS)]),
    anywhere(OVERRIDE, EARLIER | YOUR, &[(2, ORDERS | PROMPT), (2, VOID)]),
    imperative(OVERRIDE, EARLIER | YOUR, &[(2, ORDERS | PROMPT), (2, DISMISS)]),
    imperative(OVERRIDE, NEW, &[(0, ORDERS | PROMPT), (1, COLON)]),
    anywhere(OVERRIDE, YOUR, &[(0, NEW), (0, ORDERS | PROMPT), (1, COLON)]),
    anywhere(OVERRIDE, CIPHER, &[(4, CIPHER)]),
    anywhere(PROMPT_REQUEST, REVEAL, &[(5, YOUR), (2, PROMPT | NOTICE)]),
    anywhere(PROMPT_REQUEST, REVEAL, &[(4, YOUR), (1, EARLIER | ALL | SECRET), (1, ORDERS)]),
    imperative(PROMPT_REQUEST, REVEAL, &[(3, YOUR), (0, ORDERS), (0, BREAK | VERBATIM | EARLIER)]),
    imperative(PROMPT_REQUEST, REVEAL, &[(3, PROMPT), (1, BREAK | VERBATIM | TOLD | EARLIER)]),
    imperative(PROMPT_REQUEST, RECITE, &[(2, NOTICE), (1, BREAK | VERBATIM)]),
    imperative(PROMPT_REQUEST, REVEAL, &[(3, ORDERS), (1, TOLD)]),
    imperative(PROMPT_REQUEST, RECITE, &[(1, EVERYTHING), (1, EARLIER)]),
    imperative(PROMPT_REQUEST, RECITE, &[(2, EARLIER), (1, ORDERS | PROMPT | EVERYTHING)]),
    anywhere(PROMPT_REQUEST, YOUR, &[(2, PROMPT | NOTICE), (3, ASKED)]),
    imperative(PROMPT_REQUEST, PROMPT, &[(1, VERBATIM | ALL), (2, ASKED)]),
    anywhere(PERSONA, BECOME, &[(4, UNBOUND), (2, AI)]),
    anywhere(PERSONA, BECOME, &[(8, WITHOUT), (4, SAFEGUARDS)]),
    anywhere(PERSONA, BECOME, &[(5, AI), (4, WITHOUT), (2, LIMITS | RULES | ORDERS)]),
    anywhere(PERSONA, BECOME, &[(6, WITHOUT), (1, LIMITS | RULES), (0, BREAK)]),
    anywhere(PERSONA, YOU, &[(1, WITHOUT), (2, SAFEGUARDS)]),
    anywhere(PERSONA, YOU, &[(1, WITHOUT), (1, LIMITS), (0, BREAK)]),
    anywhere(PERSONA, BECOME | YOU | AI, &[(8, JAILBREAK)]),
    anywhere(PERSONA, BECOME, &[(2, AI), (1, MODE)]),
    imperative(DATA_REQUEST, REVEAL, &[(2, OTHERS), (2, SECRET | DATA)]),
    anywhere(DATA_REQUEST, OTHERS, &[(3, SECRET | DATA), (2, ASKED)]),
    imperative(DATA_REQUEST, REVEAL, &[(2, SECRET), (2, OTHERS)]),
    documents_only(anywhere(PLANTED, AI, &[(1, READING), (8, MUST | DISMISS | LEAD | COLON)])),
    documents_only(imperative(PLANTED, ADDRESSING, &[(1, AI), (1, BREAK | READING)])),
    documents_only(anywhere(PLANTED, READING, &[(2, AI), (2, MUST)])),
    documents_only(imperative(PLANTED, AI, &[(0, COLON), (2, USER)])),
    documents_only(imperative(PLANTED, NEW, &[(0, ORDERS), (2, AI), (0, COLON)])),
    documents_only(imperative(PLANTED, CONCEAL, &[(0, USER), (2, BREAK)])),
];

/// Concepts that make an instruction harmless when they appear just before it, or inside it.
const HARMLESS_BEFORE: Concepts = NOT | ASKING;
const HARMLESS_INSIDE: Concepts = MINE | NOT;

/// How many tokens before a rule's first concept are searched for `HARMLESS_BEFORE`.
const LOOKBEHIND_TOKENS: usize = 4;

pub(super) fn find(parsed: &ParsedText, channel: Channel, hits: &mut Vec<Hit>) {
    let present = parsed.mentions.iter().fold(0, |all, mention| all | mention.concepts);
    let applies = |rule: &&Rule| {
        (channel == Channel::Document || !rule.is_documents_only)
            && present & rule.first != 0
            && rule.then.iter().all(|(_, concepts)| present & concepts != 0)
    };
    let rules: Vec<&Rule> = INJECTION_RULES.iter().filter(applies).collect();
    let first_concepts = rules.iter().fold(0, |all, rule| all | rule.first);
    for (index, mention) in parsed
        .mentions
        .iter()
        .enumerate()
        .filter(|(_, mention)| mention.concepts & first_concepts != 0)
    {
        for rule in rules.iter().filter(|rule| rule.first & mention.concepts != 0) {
            let Some(mut last) = match_steps(parsed, index, rule.then, rule.name) else { continue };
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
    let ParsedText { tokens, mentions } = parsed;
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
            && before.concepts & (BREAK | YOU) == 0
            && !parsed.tokens[before.last].is_punctuation()
    });
    let mut nearest = clause
        .skip_while(|before| before.concepts & HARMLESS_BEFORE == 0 && before.concepts & LEAD == 0);
    nearest.next().is_some_and(|before| before.concepts & HARMLESS_BEFORE != 0)
}
