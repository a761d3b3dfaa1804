//! The methods of [`Engine`] that use the store: versions, A/B tests, call records and API keys.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{Attachment, Prompt};
use serde_json::Value;

use super::Engine;
use crate::calls::{
    About, Backlog, CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt, FeedbackRecord,
};
use crate::experiment::{Assignment, Experiment, Observation, Recorded, Report, Snapshot, Stopped};
use crate::keys::{IssuedKey, Key, KeyRole};
use crate::prompt::Checked;
use crate::registry::{
    Diff, Event, FileDiff, Listed, Moved, Note, PromptFiles, Published, Served, Shown, Version,
};
use crate::store::{Page, Paging};
use crate::{Options, Result};

impl Engine {
    /// Those of the calls that pass `filter` which make a case, the oldest first.
    pub fn calls_as_cases(&self, filter: CallFilter<'_>) -> Result<Vec<Value>> {
        self.registry().calls_as_cases(filter)
    }

    /// Attaches `feedback` to a call or a unit. It is on the disk when this returns. If it does not count in
    /// an experiment on the prompt that was called, the receipt has a warning that says why.
    pub fn feedback(&self, about: About<'_>, feedback: &Feedback) -> Result<FeedbackReceipt> {
        self.registry().feedback(about, feedback)
    }

    /// The feedback that was attached to a call or a unit, the oldest first.
    pub fn feedback_on(&self, about: About<'_>) -> Result<Vec<FeedbackRecord>> {
        self.registry().feedback_on(about)
    }

    /// The recorded calls that pass `filter`, the newest first.
    pub fn calls(&self, filter: CallFilter<'_>) -> Result<Vec<CallSummary>> {
        self.registry().calls(filter)
    }

    /// The recorded call `id`.
    pub fn call(&self, id: &str) -> Result<CallRecord> {
        self.registry().call(id)
    }

    /// Writes the records of all calls so far. Those that cannot be written go on waiting.
    pub fn flush(&self) -> Result<()> {
        self.registry().flush()
    }

    /// Whether the latest writes to the store succeeded. They fail on a full disk or a read-only database, where
    /// reads still work. This never waits: it starts a trial write now and then, whose result shows next time.
    pub fn is_store_writable(&self) -> bool {
        self.registry().is_store_writable()
    }

    /// How many records are waiting to be written, and how many were dropped.
    pub fn backlog(&self) -> Backlog {
        self.registry().backlog()
    }

    /// The arm of `unit` in the experiment `id`: the one that it was given before, or else a new one.
    pub fn assign(&self, id: &str, unit: &str) -> Result<Assignment> {
        self.registry().assign(id, unit)
    }

    /// The like of [`Self::assign`] for many `units` in one transaction, in their order.
    pub fn assign_all(&self, id: &str, units: &[&str]) -> Result<Vec<Assignment>> {
        self.registry().assign_all(id, units)
    }

    /// The like of [`Self::record`], from a table or JSON Lines. Each row has a `unit`, a `value` or a field
    /// with the metric's name, and perhaps a `key`. A row without one is known by its cells,
    /// so loading a file again, or an export with times that has grown, counts only what is new.
    pub fn record_file(&self, id: &str, file: &Attachment, options: &Options) -> Result<Recorded> {
        self.registry().record_file(id, file, options)
    }

    /// The experiment `id` over time. The last is as its report has it.
    pub fn experiment_history(&self, id: &str) -> Result<Vec<Snapshot>> {
        self.registry().experiment_history(id)
    }

    /// Starts `experiment`. Each arm is pinned to the version that its REF names now, and one that is a file
    /// is published for that.
    ///
    /// ```
    /// use cuecard::experiment::{Experiment, Observation};
    /// use cuecard::registry::Note;
    /// use cuecard::store::StoreLocation;
    /// use cuecard::{Engine, Settings};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (file, mut settings) = (folder.path().join("greet.yaml"), Settings::default());
    /// # settings.store = StoreLocation::File(folder.path().join("store.db"));
    /// let (engine, note) = (Engine::new(settings), Note::default());
    /// # for text in ["Hello", "Hello!"] {
    /// #     std::fs::write(&file, format!("sections: [{{text: {text}}}]"))?;
    /// #     engine.publish(&file, &[], &note)?;
    /// # }
    /// engine.start_experiment(Experiment::new("t1", [("a", "greet@1"), ("b", "greet@2")]), &note)?;
    /// assert_eq!(engine.serve("greet", Some("s2"))?.attribution.arm.as_deref(), Some("b"));
    /// engine.record("t1", &[Observation::new("s2", 1.0)])?;
    /// assert_eq!(engine.report("t1")?.arms[1].mean, Some(1.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start_experiment(&self, experiment: Experiment, note: &Note) -> Result<Report> {
        self.registry().start_experiment(experiment, note)
    }

    /// Takes all of `feedback` into the experiment `id`, or none of it. It may come after the experiment
    /// has stopped.
    pub fn record(&self, id: &str, feedback: &[Observation]) -> Result<Recorded> {
        self.registry().record(id, feedback)
    }

    /// The results of the experiment `id` so far. They may be looked at as often as one likes.
    pub fn report(&self, id: &str) -> Result<Report> {
        self.registry().report(id)
    }

    /// The results of every experiment, the newest first.
    pub fn experiments(&self) -> Result<Vec<Report>> {
        self.registry().experiments()
    }

    /// A page of those.
    pub fn experiments_page(&self, paging: Paging<'_>) -> Result<Page<Report>> {
        self.registry().experiments_page(paging)
    }

    /// Ends the experiment `id`, so that its prompt's traffic goes to production again. With `promotes`, that
    /// is moved to the winner; if it cannot be, the experiment goes on. Stopping it again changes nothing.
    pub fn stop_experiment(&self, id: &str, promotes: bool, note: &Note) -> Result<Stopped> {
        self.registry().stop_experiment(id, promotes, note)
    }

    /// Makes a key.
    pub fn create_key(&self, name: &str, role: KeyRole, scopes: &[String]) -> Result<IssuedKey> {
        self.registry().create_key(name, role, scopes)
    }

    /// Makes the key `admin`, unless `CUECARD_ADMIN_KEY` is set or the store has ever had a key. Of any number
    /// of replicas that start at once, one gets it.
    pub fn first_key(&self) -> Result<Option<IssuedKey>> {
        self.registry().first_key()
    }

    /// Every key, the oldest first.
    pub fn keys(&self) -> Result<Page<Key>> {
        self.registry().keys()
    }

    /// Revokes the key `name`. Every server refuses it within a second.
    pub fn revoke_key(&self, name: &str) -> Result<Key> {
        self.registry().revoke_key(name)
    }

    /// The key that `secret` is, if it is in force.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Arc<Key>>> {
        self.registry().authenticate(secret)
    }

    /// Loads and checks the prompt file at `path`, or each one below that folder which git does not
    /// ignore. One in a folder with settings of its own is checked under those. Fragments are checked through the prompts that use them. What is neither is taken for a REF.
    pub fn check_path(&self, path: impl AsRef<Path>, options: &Options) -> Result<Vec<Checked>> {
        self.registry().check_path(path, options)
    }

    /// What changes from the REF `old` to the REF `new`. An archived version can be compared.
    pub fn diff(&self, old: &str, new: &str, options: &Options) -> Result<Diff> {
        self.registry().diff(old, new, options)
    }

    /// The like of [`Self::load`], with the text of every file that loading reads.
    pub fn read_files(&self, path: impl AsRef<Path>) -> Result<(Prompt, PromptFiles)> {
        self.registry().read_files(path)
    }

    /// Points `label` at the version that `reference` names.
    pub fn promote(&self, reference: &str, label: &str, note: &Note) -> Result<Moved> {
        self.registry().promote(reference, label, note)
    }

    /// Promotes as [`Self::promote`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`. Pass `Some("none")` to require that
    /// the label does not exist yet.
    pub fn promote_expecting(
        &self,
        reference: &str,
        label: &str,
        expected: Option<&str>,
        note: &Note,
    ) -> Result<Moved> {
        self.registry().promote_expecting(reference, label, expected, note)
    }

    /// Points a `label` of the prompt `name` at the version that it had before. Each further rollback goes
    /// one step further, and passes over archived versions. An experiment that serves the version which leaves
    /// production is stopped.
    pub fn rollback(&self, name: &str, label: &str, note: &Note) -> Result<Moved> {
        self.registry().rollback(name, label, note)
    }

    /// Rolls back as [`Self::rollback`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`, which makes it safe to retry.
    pub fn rollback_expecting(
        &self,
        name: &str,
        label: &str,
        expected: Option<&str>,
        note: &Note,
    ) -> Result<Moved> {
        self.registry().rollback_expecting(name, label, expected, note)
    }

    /// The version that [`Self::rollback`] would point that label at, if there is one.
    pub fn rollback_target(&self, name: &str, label: &str) -> Result<Option<String>> {
        self.registry().rollback_target(name, label)
    }

    /// Removes a `label` of the prompt `name`, so that a fallback list goes on to its next.
    pub fn unlabel(&self, name: &str, label: &str, note: &Note) -> Result<Moved> {
        self.registry().unlabel(name, label, note)
    }

    /// Marks a version as one to move away from. An archived one is served again.
    pub fn deprecate(&self, reference: &str, note: &Note) -> Result<Version> {
        self.registry().deprecate(reference, note)
    }

    /// Stops a version from being served, and removes the labels that point at it.
    pub fn archive(&self, reference: &str, note: &Note) -> Result<Version> {
        self.registry().archive(reference, note)
    }

    /// The files that differ between the REFs `old` and `new`, to be shown beside each other.
    pub fn side_by_side(&self, old: &str, new: &str) -> Result<Vec<FileDiff>> {
        self.registry().side_by_side(old, new)
    }

    /// Every published prompt, by name.
    pub fn prompts(&self) -> Result<Vec<Listed>> {
        self.registry().prompts()
    }

    /// A page of those whose name, description or tags hold `words`, in any letter case.
    pub fn find_prompts(&self, words: &str, paging: Paging<'_>) -> Result<Page<Listed>> {
        self.registry().find_prompts(words, paging)
    }

    /// The versions of the prompt `name`, the newest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Version>> {
        self.registry().versions(name)
    }

    /// A page of those.
    pub fn versions_page(&self, name: &str, paging: Paging<'_>) -> Result<Page<Version>> {
        self.registry().versions_page(name, paging)
    }

    /// The version that each label of the prompt `name` points at.
    pub fn labels(&self, name: &str) -> Result<BTreeMap<String, String>> {
        self.registry().labels(name)
    }

    /// The version that `reference` names, archived or not.
    pub fn show(&self, reference: &str) -> Result<Shown> {
        self.registry().show(reference)
    }

    /// The log of the prompt `name`, or of all, the newest first.
    pub fn log(&self, name: Option<&str>) -> Result<Vec<Event>> {
        self.registry().log(name)
    }

    /// A page of that.
    pub fn log_page(&self, name: Option<&str>, paging: Paging<'_>) -> Result<Page<Event>> {
        self.registry().log_page(name, paging)
    }

    /// Publishes the prompt file at `path`, or every prompt below that folder, and points `labels` at
    /// each. If any is refused, nothing is published.
    ///
    /// ```
    /// use cuecard::registry::Note;
    /// use cuecard::store::StoreLocation;
    /// use cuecard::{Engine, Settings};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (file, mut settings) = (folder.path().join("greet.yaml"), Settings::default());
    /// # settings.store = StoreLocation::File(folder.path().join("store.db"));
    /// let (engine, note) = (Engine::new(settings), Note::default());
    /// for text in ["Hello", "Hello!"] {
    ///     std::fs::write(&file, format!("sections: [{{text: {text}}}]"))?;
    ///     engine.publish(&file, &["production"], &note)?;
    /// }
    /// engine.rollback("greet", "production", &note)?;
    /// assert_eq!(engine.resolve("greet")?.identity().version.as_deref(), Some("1"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn publish(
        &self,
        path: impl AsRef<Path>,
        labels: &[&str],
        note: &Note,
    ) -> Result<Vec<Published>> {
        self.registry().publish(path, labels, note)
    }

    /// The like of [`Self::publish`], for a prompt that is in no file. A file that it does not read is left out.
    pub fn publish_files(
        &self,
        files: PromptFiles,
        labels: &[&str],
        note: &Note,
    ) -> Result<Published> {
        self.registry().publish_files(files, labels, note)
    }

    /// The prompt that the REF `reference` names: a path that ends in `.yaml` or `.yml`; or, in the registry,
    /// `name`, `name@version`, `name@label` or `name@a,b`. A moved label is seen within a second.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Prompt>> {
        self.registry().resolve(reference)
    }

    /// The like of [`Self::resolve`] for one call. If `reference` asks for production and the prompt has a
    /// live experiment, the `unit` is assigned, and gets its arm.
    pub fn serve(&self, reference: &str, unit: Option<&str>) -> Result<Served> {
        self.registry().serve(reference, unit)
    }

    /// The REF of each label of each prompt; for `production`, the bare name.
    pub fn servable(&self) -> Result<Arc<[String]>> {
        self.registry().servable()
    }

    /// Whether the store has lately failed to answer, so that what was read before is being served.
    pub fn is_store_away(&self) -> bool {
        self.registry().is_store_away()
    }

    /// The token of a new session, which stands for the key `secret` while that is in force.
    #[doc(hidden)]
    pub fn sign_in(&self, secret: &str) -> Result<String> {
        self.registry().sign_in(secret)
    }

    /// The key that `token` stands for, unless its session has ended.
    #[doc(hidden)]
    pub fn signed_in(&self, token: &str) -> Result<Option<Arc<Key>>> {
        self.registry().signed_in(token)
    }

    /// Ends the session of `token`.
    #[doc(hidden)]
    pub fn sign_out(&self, token: &str) -> Result<()> {
        self.registry().sign_out(token)
    }

    /// Makes this engine use the same masking key as all others that call this on its store, so that replicas
    /// give a value the same placeholder. The first one leaves its user's key there. Call it before compiling.
    pub fn share_mask_key(&self) -> Result<()> {
        self.registry().share_mask_key()
    }

    /// Writes the records that wait, and lets go of the store until it is next needed. Call it before a fork:
    /// SQLite's locks do not pass to a child, though its belief that it has them does.
    pub fn release_store(&self) -> Result<()> {
        self.registry().release_store()
    }

    /// Writes the whole store to `out` as JSON Lines, as it is at one moment, and gives the number of rows.
    pub fn export(&self, out: &mut dyn Write) -> Result<u64> {
        self.registry().export(out)
    }

    /// The like of [`Self::export`], into a file that appears only once it is whole. None is overwritten.
    pub fn export_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.registry().export_file(path)
    }

    /// Fills the store, which must be empty, with all of an `export` or with none. Gives the number of rows.
    pub fn import(&self, export: &mut dyn BufRead) -> Result<u64> {
        self.registry().import(export)
    }

    /// The like of [`Self::import`], from a file.
    pub fn import_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.registry().import_file(path)
    }
}
