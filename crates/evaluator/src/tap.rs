//! What the requests of an eval go through: the cache, the rate limit and the budget of calls.
//!
//! The cache holds a reply as the provider gave it, so one from there is checked and restored like any other.
//! Replies are written as they come, which is also how an interrupted run resumes.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread::{
    JoinHandle, {self},
};
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic, Digest};
use cuecard_providers::{Chat, Completion, Endpoint, Event, Failure};
use cuecard_registry::store;
use cuecard_runtime::ModelClient;
use cuecard_store::{Lock, Store};
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::seal::Seal;

/// A provider may put another model behind a name, so no reply is trusted for long.
const KEPT_MILLISECONDS: i64 = 14 * 86_400_000;

/// The replies of this long are written together, and are all that an interrupt can lose.
const GATHERING: Duration = Duration::from_millis(20);

/// How often a wait for the rate limit looks whether it is called off.
const LOOK: Duration = Duration::from_millis(50);

/// A reply, and the milliseconds that it took.
type Kept = (Completion, f64);

type Writer = (mpsc::Sender<(String, String)>, JoinHandle<Result<(), Diagnostic>>);

/// Shared by all the runs of one eval.
#[derive(Default)]
pub(crate) struct Switchboard {
    /// Unless the cache is not to be read.
    cache: Option<Store>,
    writer: Option<Writer>,
    /// The time between requests, and when the last was due.
    pace: Option<(Duration, Mutex<Option<Instant>>)>,
    cancel: CancellationToken,
    pub(crate) most_calls: Option<usize>,
    /// Every request that was answered or sent.
    pub(crate) calls: AtomicUsize,
    pub(crate) cached_calls: AtomicUsize,
}

impl Switchboard {
    pub fn new(
        store: Option<Store>,
        reads_cache: bool,
        gap: Option<Duration>,
        cancel: CancellationToken,
    ) -> Self {
        let writer = store.clone().map(|store| {
            let (sender, replies) = mpsc::channel();
            (sender, thread::spawn(move || keep(&store, &replies)))
        });
        let pace = gap.map(|gap| (gap, Mutex::default()));
        Self { cache: store.filter(|_| reads_cache), writer, pace, cancel, ..Self::default() }
    }

    /// Waits until every reply is written.
    pub(crate) fn close(&mut self) -> Result<(), Diagnostic> {
        let Some((sender, writer)) = self.writer.take() else { return Ok(()) };
        drop(sender);
        writer.join().unwrap_or(Ok(()))
    }

    /// Requests are spread evenly, since providers enforce a limit for a minute over shorter spans too.
    fn wait_for_turn(&self) {
        let Some((gap, last)) = &self.pace else { return };
        let due = {
            let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
            let due = last.map_or_else(Instant::now, |last| (last + *gap).max(Instant::now()));
            *last.insert(due)
        };
        while let Some(left) =
            due.checked_duration_since(Instant::now()).filter(|_| !self.cancel.is_cancelled())
        {
            thread::sleep(left.min(LOOK));
        }
    }
}

fn keep(store: &Store, replies: &mpsc::Receiver<(String, String)>) -> Result<(), Diagnostic> {
    while let Ok((key, detail)) = replies.recv() {
        let (mut batch, until) = (BTreeMap::from([(key, detail)]), Instant::now() + GATHERING);
        batch.extend(
            std::iter::from_fn(|| {
                replies.recv_timeout(until.checked_duration_since(Instant::now())?).ok()
            })
            .chain(replies.try_iter()),
        );
        let (mut change, now) = (store.write(Lock::Nothing)?, store::now().as_millisecond());
        change.put_replies(batch.into_iter(), now + KEPT_MILLISECONDS)?;
        change.forget_replies(now)?;
        change.commit()?;
    }
    Ok(())
}

/// The line of one run. It blocks the thread that polls it, which an eval has to itself.
pub(crate) struct Tap<'a> {
    board: &'a Switchboard,
    /// Tells replies to one request apart.
    repeat: u32,
    reads_cache: bool,
    /// The milliseconds that its replies took, and whether any was really asked for.
    tally: Mutex<(f64, bool)>,
}

impl<'a> Tap<'a> {
    pub fn new(board: &'a Switchboard, repeat: u32) -> Self {
        Self { board, repeat, reads_cache: true, tally: Mutex::default() }
    }

    /// Sends its requests whatever the cache holds, and puts their replies in place of that.
    pub(crate) fn fresh(self) -> Self {
        Self { reads_cache: false, ..self }
    }

    /// The milliseconds that its replies took, and whether they all came from the cache.
    pub(crate) fn tally(&self) -> (f64, bool) {
        let (latency, is_fresh) = *self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        (latency, latency > 0.0 && !is_fresh)
    }

    fn note(&self, latency: f64, is_fresh: bool) {
        let tally = &mut *self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        *tally = (tally.0 + latency, tally.1 || is_fresh);
    }

    async fn send(
        &self,
        endpoint: &Endpoint,
        chat: Chat<'_>,
        listener: &mut (dyn FnMut(Event) -> ControlFlow<()> + Send),
    ) -> Result<Result<Completion, Failure>, Diagnostic> {
        let board = self.board;
        // A reply from the cache counts too, so that a search which is run again takes the same path.
        let count =
            |calls: usize| board.most_calls.is_none_or(|most| calls < most).then_some(calls + 1);
        board
            .calls
            .fetch_update(Relaxed, Relaxed, count)
            .map_err(|_| Diagnostic::error(Code::BudgetSpent, "the budget of calls is spent"))?;
        let key = Digest::of(format!("{} {} {}", endpoint.fingerprint(), chat.model, self.repeat))
            + &Digest::of(&chat.body);
        let seal = Seal::of(&chat.body);
        // What cannot be read is asked for again.
        let found = board
            .cache
            .as_ref()
            .filter(|_| self.reads_cache)
            .and_then(|cache| cache.reply(&key, store::now().as_millisecond()).ok()?);
        if let Some((completion, latency)) =
            found.and_then(|detail| store::decode::<Kept>(&seal.open(&detail)?).ok())
        {
            board.cached_calls.fetch_add(1, Relaxed);
            self.note(latency, false);
            return Ok(Ok(completion));
        }
        board.wait_for_turn();
        let start = Instant::now();
        let answered = endpoint.chat(chat, listener).await;
        if let Ok(completion) = &answered {
            let latency = start.elapsed().as_micros() as f64 / 1000.0;
            self.note(latency, true);
            let detail = seal.close(store::encode(&(completion, latency))?);
            if let Some(((sender, _), detail)) = board.writer.as_ref().zip(detail) {
                // A writer that has failed says why when it is closed.
                drop(sender.send((key, detail)));
            }
        }
        Ok(answered)
    }
}

impl ModelClient for Tap<'_> {
    fn chat<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        chat: Chat<'a>,
        listener: &'a mut (dyn FnMut(Event) -> ControlFlow<()> + Send),
    ) -> BoxFuture<'a, Result<Result<Completion, Failure>, Diagnostic>> {
        Box::pin(self.send(endpoint, chat, listener))
    }
}
