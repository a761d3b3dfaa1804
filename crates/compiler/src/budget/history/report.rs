//! Records the turns and notes of a history in the manifest.

use cuecard_core::Locator;
use cuecard_core::conversation::Message;
use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::groups::Place;
use super::selection::{Candidates, Selection};
use crate::budget::packer::ManifestBuilder;
use crate::ir::{ContextItem, KeptAs, Reason};

pub(super) fn report(
    candidates: &Candidates<'_>,
    selection: &Selection<'_>,
    item: &ContextItem,
    builder: &mut ManifestBuilder,
) {
    let item =
        ContextItem { version: Some(version(candidates.turns.messages).into()), ..item.clone() };
    let groups = &candidates.groups.all;
    let explains_turns = candidates.query.is_some() || selection.notes.is_some();
    let mut sent: Vec<_> = selection.added.iter().rev().collect();
    sent.sort_by_key(|added| groups[added.group].turns.start);
    let mut sent =
        sent.into_iter().flat_map(|added| added.turns.iter().map(move |turn| (added, turn)));
    let mut start = 1;
    for run in drop_reasons(candidates, selection).chunk_by(|a, b| a.is_some() && a == b) {
        let item =
            item.at(Locator::Turn(start).format_range(&Locator::Turn(start + run.len() - 1)));
        start += run.len();
        if let Some(reason) = run[0] {
            builder.items.push(item.dropped(reason, run.len()));
        } else if let Some((added, turn)) = sent.next() {
            let kept_as = explains_turns.then(|| match groups[added.group].place {
                _ if added.rank.is_some() => KeptAs::Relevant,
                Place::System | Place::Pinned => KeptAs::Pinned,
                Place::Earlier | Place::Current => KeptAs::Recent,
            });
            let item =
                ContextItem { kept_as, rank: added.rank, omitted: turn.omitted.clone(), ..item };
            builder.has_shortened_result |= turn.truncation.is_some();
            builder.whole_results.extend(turn.readable.clone());
            builder.push_sent(item.sent(turn.tokens, turn.truncation), &turn.scan_result);
        }
    }

    let derived = ContextItem { is_derived: true, ..item };
    let mut note_tokens = selection.note_tokens;
    if let Some(summary) = candidates.summary.as_ref() {
        let item = ContextItem {
            source: summary.name.clone(),
            version: None,
            omitted: summary.omitted.clone(),
            ..derived.clone()
        };
        if selection.notes.is_some() {
            note_tokens = note_tokens.saturating_sub(summary.tokens);
            let truncation = (!summary.omitted.is_empty()).then_some(Reason::Budget);
            builder.push_sent(item.sent(summary.tokens, truncation), &summary.scan_result);
        } else {
            builder.items.push(item.dropped(Reason::Budget, 1));
        }
    }
    if note_tokens > 0 {
        builder.items.push(derived.at("notes").sent(note_tokens, None));
    }
    if candidates.is_summarized {
        let omitted = groups
            .iter()
            .zip(selection.in_place(&candidates.groups))
            .filter(|(_, in_place)| !in_place);
        builder.summary_ends.extend(
            omitted.map(|(group, _)| group.turns.end).max().map(|end| (derived.section, end)),
        );
    }
}

/// Returns why each turn is dropped, or `None` if it is sent.
fn drop_reasons(candidates: &Candidates<'_>, selection: &Selection<'_>) -> Vec<Option<Reason>> {
    let groups = &candidates.groups.all;
    let mut by_group = vec![Some(selection.drop_reason); groups.len()];
    by_group[selection.dropped_for_anchor.clone()].fill(Some(Reason::Step));
    for &group in &selection.irrelevant {
        by_group[group] = Some(Reason::MinScore);
    }
    if candidates.summary.is_some() && selection.notes.is_some() {
        // A retry with a smaller budget may drop more turns than the summary was written for.
        for (reason, _) in by_group
            .iter_mut()
            .zip(groups)
            .filter(|(_, group)| group.turns.end <= candidates.summary_end)
        {
            *reason = Some(Reason::Summarized);
        }
    }
    for added in &selection.added {
        by_group[added.group] = None;
    }
    let mut reasons = vec![Some(Reason::BeforeUserTurn); candidates.turns.messages.len()];
    for (group, reason) in groups.iter().zip(by_group) {
        reasons[group.turns.clone()].fill(reason);
    }
    reasons
}

/// Hashes the roles, texts and tool calls of a history. This runs over the whole history on every
/// call, so it uses a fast hash. SHA-256 would take a fifth of the compile time.
fn version(messages: &[Message]) -> String {
    let mut hash = 0;
    let mut add =
        |text: &str| hash = rapidhash_v3_seeded(text.as_bytes(), &RapidSecrets::seed_cpp(hash));
    for message in messages {
        add(message.role.as_str());
        for text in message.texts() {
            add(text);
        }
        for call in message.tool_calls() {
            add(&call.name);
            add(&call.arguments);
        }
    }
    format!("{hash:016x}")
}
