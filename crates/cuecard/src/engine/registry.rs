//! The methods of [`Engine`] that use the store: versions, A/B tests, call records and API keys.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{Attachment, Prompt};
use serde_json::Value;

use super::Engine;
use crate::calls::{
    Backlog, CallFilter, CallRecord, CallSummary, Erased, Feedback, FeedbackReceipt,
    FeedbackRecord, FeedbackTarget, Pruned, UsageQuery, UsageRow,
};
use crate::experiment::{
    Assignment, Experiment, Observation, ObservationCounts, Report, Snapshot, StoppedExperiment,
};
use crate::keys::{IssuedKey, Key, KeyLimits, KeyRole};
use crate::prompt::Checked;
use crate::registry::{
    AuditInfo, Diff, Event, FileDiff, LabelChange, PromptFiles, PromptSummary, Published, Served,
    Version, VersionWithFiles,
};
use crate::store::{Page, Paging};
use crate::{Options, Result};

impl Engine {
    /// Converts the recorded calls that match `filter` into eval cases, oldest first. Calls that cannot be
    /// converted are skipped.
    pub fn calls_as_cases(&self, filter: CallFilter<'_>) -> Result<Vec<Value>> {
        self.evaluator.registry().calls_as_cases(filter)
    }

    /// Attaches `feedback` to a call or a unit (a user or account ID). It is on disk when this returns.
    ///
    /// If the prompt has an A/B test and the feedback does not count toward it, the receipt has a warning that
    /// explains why.
    pub fn feedback(
        &self,
        target: FeedbackTarget<'_>,
        feedback: &Feedback,
    ) -> Result<FeedbackReceipt> {
        self.evaluator.registry().feedback(target, feedback)
    }

    /// Lists the feedback attached to a call or a unit, oldest first.
    pub fn feedback_on(&self, target: FeedbackTarget<'_>) -> Result<Vec<FeedbackRecord>> {
        self.evaluator.registry().feedback_on(target)
    }

    /// Lists the recorded calls that match `filter`, newest first.
    pub fn calls(&self, filter: CallFilter<'_>) -> Result<Vec<CallSummary>> {
        self.evaluator.registry().calls(filter)
    }

    /// Returns [`Self::calls`] as a page, whose cursor is the filter's `before` for the next page.
    pub fn calls_page(&self, filter: CallFilter<'_>) -> Result<Page<CallSummary>> {
        self.evaluator.registry().calls_page(filter)
    }

    /// Returns the calls, errors, tokens, cost and latency of each group of calls.
    pub fn usage(&self, query: UsageQuery<'_>) -> Result<Vec<UsageRow>> {
        self.evaluator.registry().usage(query)
    }

    /// Deletes everything that is stored about `unit`. Usage totals and the results of A/B tests do not change.
    pub fn erase(&self, unit: &str) -> Result<Erased> {
        self.evaluator.registry().erase(unit)
    }

    /// Deletes the calls and the eval runs that are older than the settings' `retention` allows.
    pub fn prune(&self) -> Result<Pruned> {
        self.evaluator.registry().prune()
    }

    /// Returns the record of the call `id`.
    pub fn call(&self, id: &str) -> Result<CallRecord> {
        self.evaluator.registry().call(id)
    }

    /// Writes all queued call records to the store. Records that cannot be written stay in the queue.
    pub fn flush(&self) -> Result<()> {
        self.evaluator.registry().flush()
    }

    /// Whether the latest writes to the store succeeded. Writes fail on a full disk or a read-only database, even
    /// though reads still work.
    ///
    /// This never blocks. It occasionally starts a test write in the background, and a later call reports the
    /// result.
    pub fn is_store_writable(&self) -> bool {
        self.evaluator.registry().is_store_writable()
    }

    /// Returns how many call records are waiting to be written, and how many were dropped.
    pub fn backlog(&self) -> Backlog {
        self.evaluator.registry().backlog()
    }

    /// Returns the variant of the A/B test `id` that `unit` (a user or account ID) is assigned to, assigning one if
    /// the unit is new.
    pub fn assign(&self, id: &str, unit: &str) -> Result<Assignment> {
        self.evaluator.registry().assign(id, unit)
    }

    /// Assigns several `units` as [`Self::assign`] does, in one transaction. The results are in the same order.
    pub fn assign_all(&self, id: &str, units: &[&str]) -> Result<Vec<Assignment>> {
        self.evaluator.registry().assign_all(id, units)
    }

    /// Records observations as [`Self::record`] does, reading them from a table or JSON Lines.
    ///
    /// Each row has a `unit`, a `value` or a field named after the metric, and optionally a `key`. A row without a
    /// key is identified by its cells. Loading the same file again, or a timestamped export that has grown,
    /// therefore counts only the new rows.
    pub fn record_file(
        &self,
        id: &str,
        file: &Attachment,
        options: &Options,
    ) -> Result<ObservationCounts> {
        self.evaluator.registry().record_file(id, file, options)
    }

    /// Returns snapshots of the A/B test `id` over time. The last one matches its current report.
    pub fn experiment_history(&self, id: &str) -> Result<Vec<Snapshot>> {
        self.evaluator.registry().experiment_history(id)
    }

    /// Starts an A/B test. Each variant is pinned to the version that its prompt reference resolves to now. A
    /// variant that is a file is published first.
    ///
    /// ```
    /// use cuecard::experiment::{Experiment, Observation};
    /// use cuecard::registry::AuditInfo;
    /// use cuecard::store::StoreLocation;
    /// use cuecard::{Engine, Settings};
    ///
    /// # let dir = tempfile::tempdir()?;
    /// # let file = dir.path().join("greet.yaml");
    /// # let mut settings = Settings::default();
    /// # settings.store = StoreLocation::File(dir.path().join("store.db"));
    /// let engine = Engine::new(settings);
    /// let audit = AuditInfo::default();
    /// # for text in ["Hello", "Hello!"] {
    /// #     std::fs::write(&file, format!("sections: [{{text: {text}}}]"))?;
    /// #     engine.publish(&file, &[], &audit)?;
    /// # }
    /// engine.start_experiment(Experiment::new("t1", [("a", "greet@1"), ("b", "greet@2")]), &audit)?;
    /// assert_eq!(engine.serve("greet", Some("s2"))?.attribution.arm.as_deref(), Some("b"));
    /// engine.record("t1", &[Observation::new("s2", 1.0)])?;
    /// assert_eq!(engine.report("t1")?.arms[1].mean, Some(1.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start_experiment(&self, experiment: Experiment, audit: &AuditInfo) -> Result<Report> {
        self.evaluator.registry().start_experiment(experiment, audit)
    }

    /// Records observations for the A/B test `id`, either all of them or none. They are accepted even after the
    /// test has stopped.
    pub fn record(&self, id: &str, observations: &[Observation]) -> Result<ObservationCounts> {
        self.evaluator.registry().record(id, observations)
    }

    /// Returns the current results of the A/B test `id`. The statistics stay valid however often you check them.
    pub fn report(&self, id: &str) -> Result<Report> {
        self.evaluator.registry().report(id)
    }

    /// Returns the results of every A/B test, newest first.
    pub fn experiments(&self) -> Result<Vec<Report>> {
        self.evaluator.registry().experiments()
    }

    /// Returns one page of [`Self::experiments`].
    pub fn experiments_page(&self, paging: Paging<'_>) -> Result<Page<Report>> {
        self.evaluator.registry().experiments_page(paging)
    }

    /// Stops the A/B test `id`, so that its prompt's traffic goes to the `production` version again.
    ///
    /// If `promote_winner` is true, the `production` label is moved to the winner. If that fails, the test keeps running.
    /// Stopping a test that has already stopped changes nothing.
    pub fn stop_experiment(
        &self,
        id: &str,
        promote_winner: bool,
        audit: &AuditInfo,
    ) -> Result<StoppedExperiment> {
        self.evaluator.registry().stop_experiment(id, promote_winner, audit)
    }

    /// Creates an API key.
    pub fn create_key(
        &self,
        name: &str,
        role: KeyRole,
        scopes: &[String],
        limits: KeyLimits,
    ) -> Result<IssuedKey> {
        self.evaluator.registry().create_key(name, role, scopes, limits)
    }

    /// Creates the API key `admin`, unless `CUECARD_ADMIN_KEY` is set or the store has ever had a key. If several
    /// replicas start at once, only one of them gets it.
    pub fn first_key(&self) -> Result<Option<IssuedKey>> {
        self.evaluator.registry().first_key()
    }

    /// Lists all API keys, oldest first.
    pub fn keys(&self) -> Result<Page<Key>> {
        self.evaluator.registry().keys()
    }

    /// Revokes the API key `name`. Every server rejects it within a second.
    pub fn revoke_key(&self, name: &str) -> Result<Key> {
        self.evaluator.registry().revoke_key(name)
    }

    /// Returns the API key that `secret` belongs to, if that key is valid.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Arc<Key>>> {
        self.evaluator.registry().authenticate(secret)
    }

    /// Loads and checks the prompt file at `path`, or every prompt file in that directory that git does not ignore.
    /// If `path` is neither, it is treated as a prompt reference (see [`Self::resolve`]).
    ///
    /// A prompt in a nested project is checked with that project's settings. Fragments are checked as part of the
    /// prompts that use them.
    pub fn check_path(&self, path: impl AsRef<Path>, options: &Options) -> Result<Vec<Checked>> {
        self.evaluator.registry().check_path(path, options)
    }

    /// Compares the prompts that the references `old` and `new` name. Archived versions can be compared too.
    pub fn diff(&self, old: &str, new: &str, options: &Options) -> Result<Diff> {
        self.evaluator.registry().diff(old, new, options)
    }

    /// Loads a prompt as [`Self::load`] does, and also returns the text of every file that was read.
    pub fn read_files(&self, path: impl AsRef<Path>) -> Result<(Prompt, PromptFiles)> {
        self.evaluator.registry().read_files(path)
    }

    /// Points `label` at the version that `reference` names.
    pub fn promote(&self, reference: &str, label: &str, audit: &AuditInfo) -> Result<LabelChange> {
        self.evaluator.registry().promote(reference, label, audit)
    }

    /// Promotes as [`Self::promote`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`. Pass `Some("none")` to require that
    /// the label does not exist yet.
    pub fn promote_expecting(
        &self,
        reference: &str,
        label: &str,
        expected: Option<&str>,
        audit: &AuditInfo,
    ) -> Result<LabelChange> {
        self.evaluator.registry().promote_expecting(reference, label, expected, audit)
    }

    /// Moves a `label` of the prompt `name` back to its previous version.
    ///
    /// Each further rollback goes back one more version, skipping archived ones. If an A/B test serves the version
    /// that is leaving production, the test is stopped.
    pub fn rollback(&self, name: &str, label: &str, audit: &AuditInfo) -> Result<LabelChange> {
        self.evaluator.registry().rollback(name, label, audit)
    }

    /// Rolls back as [`Self::rollback`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`, which makes it safe to retry.
    pub fn rollback_expecting(
        &self,
        name: &str,
        label: &str,
        expected: Option<&str>,
        audit: &AuditInfo,
    ) -> Result<LabelChange> {
        self.evaluator.registry().rollback_expecting(name, label, expected, audit)
    }

    /// Returns the version that [`Self::rollback`] would move the label to, if there is one.
    pub fn rollback_target(&self, name: &str, label: &str) -> Result<Option<String>> {
        self.evaluator.registry().rollback_target(name, label)
    }

    /// Removes a `label` from the prompt `name`. A reference that lists several labels then falls back to the next
    /// one.
    pub fn unlabel(&self, name: &str, label: &str, audit: &AuditInfo) -> Result<LabelChange> {
        self.evaluator.registry().unlabel(name, label, audit)
    }

    /// Marks a version as deprecated. If it was archived, it can be served again.
    pub fn deprecate(&self, reference: &str, audit: &AuditInfo) -> Result<Version> {
        self.evaluator.registry().deprecate(reference, audit)
    }

    /// Archives a version, so that it is no longer served, and removes the labels that point at it.
    pub fn archive(&self, reference: &str, audit: &AuditInfo) -> Result<Version> {
        self.evaluator.registry().archive(reference, audit)
    }

    /// Returns the files that differ between the references `old` and `new`, for a side-by-side view.
    pub fn side_by_side(&self, old: &str, new: &str) -> Result<Vec<FileDiff>> {
        self.evaluator.registry().side_by_side(old, new)
    }

    /// Lists every published prompt, sorted by name.
    pub fn prompts(&self) -> Result<Vec<PromptSummary>> {
        self.evaluator.registry().prompts()
    }

    /// Returns one page of the published prompts whose name, description or tags contain `words`, ignoring case.
    pub fn find_prompts(&self, words: &str, paging: Paging<'_>) -> Result<Page<PromptSummary>> {
        self.evaluator.registry().find_prompts(words, paging)
    }

    /// Lists the versions of the prompt `name`, newest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Version>> {
        self.evaluator.registry().versions(name)
    }

    /// Returns one page of [`Self::versions`].
    pub fn versions_page(&self, name: &str, paging: Paging<'_>) -> Result<Page<Version>> {
        self.evaluator.registry().versions_page(name, paging)
    }

    /// Returns the version that each label of the prompt `name` points at.
    pub fn labels(&self, name: &str) -> Result<BTreeMap<String, String>> {
        self.evaluator.registry().labels(name)
    }

    /// Returns the version that `reference` names, even if it is archived.
    pub fn show(&self, reference: &str) -> Result<VersionWithFiles> {
        self.evaluator.registry().show(reference)
    }

    /// Returns the change log of the prompt `name`, or of all prompts, newest first.
    pub fn log(&self, name: Option<&str>) -> Result<Vec<Event>> {
        self.evaluator.registry().log(name)
    }

    /// Returns one page of [`Self::log`].
    pub fn log_page(&self, name: Option<&str>, paging: Paging<'_>) -> Result<Page<Event>> {
        self.evaluator.registry().log_page(name, paging)
    }

    /// Publishes the prompt file at `path`, or every prompt in that directory, and points `labels` at each
    /// published version. If any prompt is rejected, nothing is published.
    ///
    /// ```
    /// use cuecard::registry::AuditInfo;
    /// use cuecard::store::StoreLocation;
    /// use cuecard::{Engine, Settings};
    ///
    /// # let dir = tempfile::tempdir()?;
    /// # let file = dir.path().join("greet.yaml");
    /// # let mut settings = Settings::default();
    /// # settings.store = StoreLocation::File(dir.path().join("store.db"));
    /// let engine = Engine::new(settings);
    /// let audit = AuditInfo::default();
    /// for text in ["Hello", "Hello!"] {
    ///     std::fs::write(&file, format!("sections: [{{text: {text}}}]"))?;
    ///     engine.publish(&file, &["production"], &audit)?;
    /// }
    /// engine.rollback("greet", "production", &audit)?;
    /// assert_eq!(engine.resolve("greet")?.identity().version.as_deref(), Some("1"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn publish(
        &self,
        path: impl AsRef<Path>,
        labels: &[&str],
        audit: &AuditInfo,
    ) -> Result<Vec<Published>> {
        self.evaluator.registry().publish(path, labels, audit)
    }

    /// Publishes a prompt as [`Self::publish`] does, from `files` held in memory. Files that the prompt does not
    /// use are left out.
    pub fn publish_files(
        &self,
        files: PromptFiles,
        labels: &[&str],
        audit: &AuditInfo,
    ) -> Result<Published> {
        self.evaluator.registry().publish_files(files, labels, audit)
    }

    /// Returns the prompt that `reference` names.
    ///
    /// A reference is either a path that ends in `.yaml` or `.yml`, or a published prompt: `name`, `name@version`,
    /// `name@label`, or `name@a,b` for the first of several labels that exists. A moved label takes effect within a
    /// second.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Prompt>> {
        self.evaluator.registry().resolve(reference)
    }

    /// Resolves `reference` for one call, as [`Self::resolve`] does. If it asks for production and the prompt has a
    /// running A/B test, `unit` (a user or account ID) is assigned a variant and gets that version.
    pub fn serve(&self, reference: &str, unit: Option<&str>) -> Result<Served> {
        self.evaluator.registry().serve(reference, unit)
    }

    /// Lists a reference for every label of every prompt. The `production` label is listed as the bare prompt name.
    pub fn servable(&self) -> Result<Arc<[String]>> {
        self.evaluator.registry().servable()
    }

    /// Whether the store was unavailable recently, in which case cached values are being served.
    pub fn is_store_unavailable(&self) -> bool {
        self.evaluator.registry().is_store_unavailable()
    }

    /// Starts a console session for the API key `secret`, and returns its token. The token works only while the key
    /// is valid.
    #[doc(hidden)]
    pub fn sign_in(&self, secret: &str) -> Result<String> {
        self.evaluator.registry().sign_in(secret)
    }

    /// Returns the API key of the session `token`, unless the session has ended.
    #[doc(hidden)]
    pub fn signed_in(&self, token: &str) -> Result<Option<Arc<Key>>> {
        self.evaluator.registry().signed_in(token)
    }

    /// Ends the session of `token`.
    #[doc(hidden)]
    pub fn sign_out(&self, token: &str) -> Result<()> {
        self.evaluator.registry().sign_out(token)
    }

    /// Makes this engine use the same masking key as every other engine that calls this on the same store, so that
    /// replicas give a value the same placeholder.
    ///
    /// The first engine saves its user's key in the store. Call this before compiling anything.
    pub fn share_mask_key(&self) -> Result<()> {
        self.evaluator.registry().share_mask_key()
    }

    /// Writes the queued call records, and closes the store until it is next needed.
    ///
    /// Call this before a fork. A child process does not inherit SQLite's file locks, but SQLite would act as if it
    /// still held them.
    pub fn release_store(&self) -> Result<()> {
        self.evaluator.registry().release_store()
    }

    /// Writes a consistent snapshot of the whole store to `out` as JSON Lines, and returns the number of rows.
    pub fn export(&self, out: &mut dyn Write) -> Result<u64> {
        self.evaluator.registry().export(out)
    }

    /// Exports the store as [`Self::export`] does, to a file that is created atomically. An existing file is never
    /// overwritten.
    pub fn export_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.evaluator.registry().export_file(path)
    }

    /// Imports an `export` into the store, which must be empty, and returns the number of rows. If it fails,
    /// nothing is imported.
    pub fn import(&self, export: &mut dyn BufRead) -> Result<u64> {
        self.evaluator.registry().import(export)
    }

    /// Imports the export file at `path`, as [`Self::import`] does.
    pub fn import_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.evaluator.registry().import_file(path)
    }
}
