//! Sends the requests of a split, or of one round of a reduction, concurrently.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use cuecard_compiler::SplitPosition;
use futures_util::{StreamExt as _, stream};

use super::caller::ModelCaller;
use super::request::Part;
use super::state::{RunFailure, RunState};
use crate::response::Reply;

/// The default is low enough for the lowest tiers of the providers' rate limits.
pub const DEFAULT_CONCURRENCY: usize = 4;

/// Sends each part with its caller, and leaves the responses in `state` for [`RunState::end_parts`]. After a failure no
/// further part starts, but those in flight finish, since they are paid for.
pub(super) async fn send_parts(
    parts: Vec<(ModelCaller<'_>, Part)>,
    state: &mut RunState,
) -> Result<(), RunFailure> {
    let Some((first, _)) = parts.first() else { return Ok(()) };
    let options = first.run.options;
    let shared_route = &Mutex::new(first.route.clone());
    let route = || shared_route.lock().unwrap_or_else(PoisonError::into_inner);
    let has_failed = &AtomicBool::new(false);
    let total = parts.len();
    state.parts.resize_with(total, Default::default);
    let mut calls = Vec::new();
    for ((caller, part), (part_state, replies)) in parts.into_iter().zip(&mut state.parts) {
        calls.push(async move {
            if has_failed.load(Relaxed) {
                return Ok(());
            }
            let mut own_route = route().clone();
            let outcome =
                Box::pin(caller.call_part(part, &mut own_route, part_state, replies)).await;
            has_failed.fetch_or(outcome.is_err(), Relaxed);
            if own_route.is_beyond(&route()) {
                *route() = own_route;
            }
            outcome
        });
    }
    let mut outcomes = stream::iter(calls)
        .buffer_unordered(options.concurrency.unwrap_or(DEFAULT_CONCURRENCY).max(1));
    let mut first_failure = Ok(());
    for done in 0.. {
        options.report_progress("parts", done, total);
        let Some(outcome) = outcomes.next().await else { break };
        first_failure = first_failure.and(outcome);
    }
    first_failure
}

/// Sends every request of a split, and returns the responses in order. All are compiled before the first is sent.
pub(super) async fn send_split(
    mut caller: ModelCaller<'_>,
    state: &mut RunState,
) -> Result<Vec<Reply>, RunFailure> {
    let parts = caller.plan_parts(state).await?;
    send_parts(Vec::from_iter(parts.into_iter().map(|part| (caller.clone(), part))), state).await?;
    let mut replies = state.end_parts();
    state.move_into(&mut replies[0]);
    let total = replies.len();
    for (reply, number) in replies.iter_mut().zip(1..) {
        reply.compiled.manifest.split = Some(SplitPosition { number, of: total });
    }
    Ok(replies)
}
