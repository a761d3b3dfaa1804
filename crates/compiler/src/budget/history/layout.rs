//! Puts the selected turns and their notes in the order in which they are sent.
//!
//! Recalled turns change with every question. They follow the recent turns and precede only the current question,
//! so that everything before them stays in the provider's prefix cache.

use super::groups::Place;
use super::notes::{Note, Notes};
use super::selection::{Added, Candidates, Selection};
use super::turn::Turn;

/// One position in the history that is sent.
pub(super) enum Slot<'s> {
    Turn(&'s Turn<'s>),
    Note(&'s Note),
    /// The end of what the next call is likely to repeat.
    EndOfStablePart,
}

impl Slot<'_> {
    pub(super) fn note_tokens(&self) -> usize {
        if let Self::Note(note) = self { note.tokens } else { 0 }
    }
}

impl Candidates<'_> {
    pub(super) fn layout<'s>(&self, selection: &'s Selection<'s>) -> Vec<Slot<'s>> {
        let mut added_by_group = vec![None; self.groups.all.len()];
        for added in &selection.added {
            added_by_group[added.group] = Some(added);
        }
        let order = self.groups.chronological();
        let notes = selection.notes.as_ref();
        let mut gap_notes = notes
            .into_iter()
            .flat_map(|notes| [&notes.first_gap, &notes.later_gap])
            .map(Slot::Note);
        let recalled = order
            .iter()
            .filter_map(|&group| added_by_group[group])
            .filter(|added| added.rank.is_some());
        let mut recall_slots =
            notes.map(|notes| self.recall_slots(recalled, selection, notes)).unwrap_or_default();
        // A caller who passes a summary may have dropped its turns already.
        let mut follows_gap = self.summary.is_some()
            && selection.in_place(&self.groups).iter().all(|is_sent| *is_sent);
        let mut slots = Vec::new();
        for index in order {
            let group = &self.groups.all[index];
            let Some(added) = added_by_group[index].filter(|added| added.rank.is_none()) else {
                follows_gap = true;
                continue;
            };
            if group.place != Place::System && std::mem::take(&mut follows_gap) {
                slots.extend(gap_notes.next());
            }
            if group.place == Place::Current {
                slots.append(&mut recall_slots);
            }
            // The next call shortens these results if they exceed the cap on old ones.
            let has_new_results =
                self.turns.new_results > 0 && group.turns.end == self.turns.messages.len();
            if has_new_results && added.turns.iter().any(|turn| turn.tokens > selection.caps.old) {
                slots.push(Slot::EndOfStablePart);
            }
            slots.extend(added.turns.iter().map(Slot::Turn));
        }
        slots.extend(gap_notes.next().filter(|_| follows_gap));
        slots.append(&mut recall_slots);
        slots
    }

    /// Returns the `recalled` groups, which must be in chronological order, with the notes around and between them.
    fn recall_slots<'s>(
        &self,
        recalled: impl Iterator<Item = &'s Added<'s>>,
        selection: &Selection<'_>,
        notes: &'s Notes,
    ) -> Vec<Slot<'s>> {
        let [before, between, after] = &notes.recall;
        let mut slots = vec![Slot::EndOfStablePart];
        let mut end = None;
        for added in recalled {
            let turns = &self.groups.all[added.group].turns;
            match end.replace(turns.end) {
                None => slots.push(Slot::Note(before)),
                Some(end) if end < turns.start => slots.push(Slot::Note(between)),
                Some(_) => {}
            }
            slots.extend(added.turns.iter().map(Slot::Turn));
        }
        let dropped = self.groups.all.len() - selection.added.len();
        match end {
            Some(_) => slots.push(Slot::Note(after)),
            None if dropped > 0 && selection.irrelevant.len() == dropped => {
                slots.push(Slot::Note(&notes.nothing_relevant));
            }
            None => slots.clear(),
        }
        slots
    }
}
