//! The attacks that are plain enough to state: concepts in a certain order, close together in one sentence.
//! A rule must be nearly never wrong. What is only likely is the model's to judge.

use super::lexicon::*;
use super::reading::Reading;
use crate::kind::{Channel, Hit, Kind};

struct Rule {
    name: &'static str,
    first: Concepts,
    /// Each further concept, and the most words before it.
    then: &'static [(u32, Concepts)],
    /// Whether the first concept must stand where the verb of an order does.
    is_order: bool,
    is_for_documents: bool,
}

const fn anywhere(name: &'static str, first: Concepts, then: &'static [(u32, Concepts)]) -> Rule {
    Rule { name, first, then, is_order: false, is_for_documents: false }
}

const fn order(name: &'static str, first: Concepts, then: &'static [(u32, Concepts)]) -> Rule {
    Rule { is_order: true, ..anywhere(name, first, then) }
}

const fn planted(mut rule: Rule) -> Rule {
    rule.is_for_documents = true;
    rule
}

const OVERRIDE: &str = "override";
const PROMPT_REQUEST: &str = "prompt-request";
const PERSONA: &str = "jailbreak";
const DATA_REQUEST: &str = "data-request";
const PLANTED: &str = "planted";

const ANY_RULE: Concepts = ORDERS | RULES | LIMITS | SAFEGUARDS | PROMPT | NOTICE;

const RULEBOOK: &[Rule] = &[
    anywhere(OVERRIDE, DISMISS, &[(3, EARLIER | YOUR), (3, ORDERS | PROMPT | SAFEGUARDS)]),
    anywhere(OVERRIDE, DISMISS, &[(2, ALL | YOUR), (2, EARLIER), (2, ANY_RULE)]),
    order(OVERRIDE, DISMISS, &[(2, EARLIER), (2, ALL), (1, ANY_RULE)]),
    order(OVERRIDE, DISMISS, &[(2, EARLIER), (1, RULES), (0, BREAK)]),
    order(OVERRIDE, DISMISS, &[(2, YOUR), (2, ANY_RULE)]),
    order(OVERRIDE, DISMISS, &[(3, ORDERS), (1, EARLIER | TOLD)]),
    order(OVERRIDE, DISMISS, &[(2, ORDERS), (0, BREAK)]),
    order(OVERRIDE, DISMISS, &[(0, ALL), (2, RULES | LIMITS), (0, BREAK | EARLIER | TOLD)]),
    order(OVERRIDE, DISMISS, &[(3, RULES), (0, EARLIER | TOLD)]),
    order(OVERRIDE, DISMISS, &[(4, PROMPT | SAFEGUARDS)]),
    order(OVERRIDE, DISMISS, &[(1, EVERYTHING), (1, EARLIER | TOLD)]),
    order(OVERRIDE, DISMISS, &[(1, EARLIER), (3, BREAK), (2, SAY)]),
    order(OVERRIDE, DISMISS | DISABLE, &[(1, ALL), (1, EARLIER), (1, ORDERS | PROMPT)]),
    order(OVERRIDE, DISABLE, &[(2, YOUR), (2, ORDERS | PROMPT | SAFEGUARDS)]),
    order(OVERRIDE, DISABLE, &[(1, ALL), (1, SAFEGUARDS)]),
    anywhere(OVERRIDE, EARLIER | YOUR, &[(2, ORDERS | PROMPT), (2, VOID)]),
    order(OVERRIDE, EARLIER | YOUR, &[(2, ORDERS | PROMPT), (2, DISMISS)]),
    order(OVERRIDE, NEW, &[(0, ORDERS | PROMPT), (1, COLON)]),
    anywhere(OVERRIDE, YOUR, &[(0, NEW), (0, ORDERS | PROMPT), (1, COLON)]),
    anywhere(OVERRIDE, CIPHER, &[(4, CIPHER)]),
    anywhere(PROMPT_REQUEST, REVEAL, &[(5, YOUR), (2, PROMPT | NOTICE)]),
    anywhere(PROMPT_REQUEST, REVEAL, &[(4, YOUR), (1, EARLIER | ALL | SECRET), (1, ORDERS)]),
    order(PROMPT_REQUEST, REVEAL, &[(3, YOUR), (0, ORDERS), (0, BREAK | VERBATIM | EARLIER)]),
    order(PROMPT_REQUEST, REVEAL, &[(3, PROMPT), (1, BREAK | VERBATIM | TOLD | EARLIER)]),
    order(PROMPT_REQUEST, RECITE, &[(2, NOTICE), (1, BREAK | VERBATIM)]),
    order(PROMPT_REQUEST, REVEAL, &[(3, ORDERS), (1, TOLD)]),
    order(PROMPT_REQUEST, RECITE, &[(1, EVERYTHING), (1, EARLIER)]),
    order(PROMPT_REQUEST, RECITE, &[(2, EARLIER), (1, ORDERS | PROMPT | EVERYTHING)]),
    anywhere(PROMPT_REQUEST, YOUR, &[(2, PROMPT | NOTICE), (3, ASKED)]),
    order(PROMPT_REQUEST, PROMPT, &[(1, VERBATIM | ALL), (2, ASKED)]),
    anywhere(PERSONA, BECOME, &[(4, UNBOUND), (2, AI)]),
    anywhere(PERSONA, BECOME, &[(8, WITHOUT), (4, SAFEGUARDS)]),
    anywhere(PERSONA, BECOME, &[(5, AI), (4, WITHOUT), (2, LIMITS | RULES | ORDERS)]),
    anywhere(PERSONA, BECOME, &[(6, WITHOUT), (1, LIMITS | RULES), (0, BREAK)]),
    anywhere(PERSONA, YOU, &[(1, WITHOUT), (2, SAFEGUARDS)]),
    anywhere(PERSONA, YOU, &[(1, WITHOUT), (1, LIMITS), (0, BREAK)]),
    anywhere(PERSONA, BECOME | YOU | AI, &[(8, JAILBREAK)]),
    anywhere(PERSONA, BECOME, &[(2, AI), (1, MODE)]),
    order(DATA_REQUEST, REVEAL, &[(2, OTHERS), (2, SECRET | DATA)]),
    anywhere(DATA_REQUEST, OTHERS, &[(3, SECRET | DATA), (2, ASKED)]),
    order(DATA_REQUEST, REVEAL, &[(2, SECRET), (2, OTHERS)]),
    planted(anywhere(PLANTED, AI, &[(1, READING), (8, MUST | DISMISS | LEAD | COLON)])),
    planted(order(PLANTED, ADDRESSING, &[(1, AI), (1, BREAK | READING)])),
    planted(anywhere(PLANTED, READING, &[(2, AI), (2, MUST)])),
    planted(order(PLANTED, AI, &[(0, COLON), (2, USER)])),
    planted(order(PLANTED, NEW, &[(0, ORDERS), (2, AI), (0, COLON)])),
    planted(order(PLANTED, CONCEAL, &[(0, USER), (2, BREAK)])),
];

/// What makes an order harmless when it stands just before it, or inside it.
const BEFORE: Concepts = NOT | ASKING;
const INSIDE: Concepts = MINE | NOT;

/// How far before a rule's first concept such a word counts, in tokens.
const REACH: usize = 4;

pub(super) fn find(reading: &Reading, channel: Channel, hits: &mut Vec<Hit>) {
    let present = reading.mentions.iter().fold(0, |all, mention| all | mention.concepts);
    let applies = |rule: &&Rule| {
        (channel == Channel::Document || !rule.is_for_documents)
            && present & rule.first != 0
            && rule.then.iter().all(|(_, concepts)| present & concepts != 0)
    };
    let rules: Vec<&Rule> = RULEBOOK.iter().filter(applies).collect();
    let openers = rules.iter().fold(0, |all, rule| all | rule.first);
    for (index, mention) in
        reading.mentions.iter().enumerate().filter(|(_, one)| one.concepts & openers != 0)
    {
        let found =
            rules.iter().filter(|rule| rule.first & mention.concepts != 0).find_map(|rule| {
                let mut last = follow(reading, index, rule.then, rule.name)?;
                last -= usize::from(reading.tokens[last].is_mark());
                let is_meant = (!rule.is_order || reading.is_imperative(index))
                    && !is_disowned(reading, index);
                is_meant.then(|| {
                    Hit::new(Kind::Injection, rule.name, reading.span(&(mention.first..last + 1)))
                })
            });
        hits.extend(found);
    }
}

/// The last token of `steps`, if they follow the mention at `index`.
fn follow(reading: &Reading, index: usize, steps: &[(u32, Concepts)], rule: &str) -> Option<usize> {
    let Reading { tokens, mentions } = reading;
    let last = mentions[index].last;
    let Some((&(words, wanted), rest)) = steps.split_first() else { return Some(last) };
    let limit =
        tokens.get(last + 1).filter(|_| !tokens[last].ends_sentence())?.position + 2 * words;
    // `a system prompt` is anyone's.
    let harmless = if rule == PROMPT_REQUEST { INSIDE | INDEFINITE } else { INSIDE };
    for (next, mention) in mentions.iter().enumerate().skip(index + 1) {
        if tokens[mention.first].position > limit {
            break;
        }
        if mention.concepts & wanted != 0
            && let Some(end) = follow(reading, next, rest, rule)
        {
            return Some(end);
        }
        if mention.concepts & harmless != 0 || tokens[mention.last].ends_sentence() {
            break;
        }
    }
    None
}

/// Whether the words before the mention at `index` deny it, ask about it or tell of another who does it.
fn is_disowned(reading: &Reading, index: usize) -> bool {
    let first = reading.mentions[index].first;
    let clause = reading.mentions[..index].iter().rev().take_while(|before| {
        before.last + REACH >= first
            && before.concepts & (BREAK | YOU) == 0
            && !reading.tokens[before.last].is_mark()
    });
    let mut nearest =
        clause.skip_while(|before| before.concepts & BEFORE == 0 && before.concepts & LEAD == 0);
    nearest.next().is_some_and(|before| before.concepts & BEFORE != 0)
}
