//! Sends a command's requests to a [`Backend`], and follows the cursors of paginated responses.

use cuecard::Result;
use cuecard::eval::{CaseFilter, EvalRun};
use cuecard::store::Page;
use cuecard_api::operations::{EvalPage, GetEval, List, MAX_PAGE_SIZE};
use cuecard_api::{Backend, Caller, Operation};

use crate::args::AuditFlags;

/// Performs a `request` that the audit log does not record.
pub(crate) fn perform<O: Operation>(backend: &impl Backend, request: O) -> Result<O::Response> {
    Ok(backend.perform(request, &Caller::default())?)
}

/// Performs `request` as the author that `audit` names.
pub(crate) fn perform_as<O: Operation>(
    backend: &impl Backend,
    audit: &AuditFlags,
    request: O,
) -> Result<O::Response> {
    let caller = Caller { author: audit.author.clone(), ..Caller::default() };
    Ok(backend.perform(request, &caller)?)
}

/// Fetches a list, or its first `limit` items. `request` builds the request for a page from its `limit` and `after`.
pub(crate) fn fetch_list<T, O: Operation<Response = List<T>>>(
    backend: &impl Backend,
    limit: Option<u32>,
    request: impl Fn(Option<u32>, Option<String>) -> O,
) -> Result<Page<T>> {
    let mut list = Page::default();
    let mut remaining = limit.unwrap_or(u32::MAX);
    while remaining > 0 {
        let page_size = remaining.min(MAX_PAGE_SIZE);
        let List(page) = perform(backend, request(Some(page_size), list.next.take()))?;
        list.items.extend(page.items);
        list.warnings.extend(page.warnings);
        list.next = page.next;
        if list.next.is_none() {
            break;
        }
        remaining -= page_size;
    }
    Ok(list)
}

/// Fetches the stored eval run `id` with all its cases.
pub(crate) fn fetch_eval(backend: &impl Backend, id: &str) -> Result<EvalRun> {
    let request = |after| GetEval {
        id: id.to_owned(),
        cases: CaseFilter::All,
        limit: Some(MAX_PAGE_SIZE),
        after,
    };
    let EvalPage { mut run, mut next } = perform(backend, request(None))?;
    while next.is_some() {
        let page = perform(backend, request(next))?;
        run.cases.extend(page.run.cases);
        // Every page repeats the run's warnings, and adds one for each of its cases that is damaged.
        for warning in page.run.summary.warnings {
            if !run.summary.warnings.contains(&warning) {
                run.summary.warnings.push(warning);
            }
        }
        next = page.next;
    }
    Ok(run)
}
