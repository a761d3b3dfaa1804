//! A run must not block the executor that polls it.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use cuecard::{Attachment, Inputs, Options, block_on};
use cuecard_mock::WireFormat;

use super::Fixture;
use crate::prompt;

/// Runs a prompt that reads a file, and returns the thread on which the file was read.
fn reading_thread(poll: impl FnOnce(std::pin::Pin<Box<dyn Future<Output = ()> + '_>>)) -> ThreadId {
    let fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("Forty.")]);
    let reader = Arc::new(Mutex::new(None));
    let observed = reader.clone();
    let progress = move |_| *observed.lock().unwrap() = Some(thread::current().id());
    let options = Options { progress: Some(Arc::new(progress)), ..fixture.options.clone() };
    let prompt = prompt("inputs: {notes: files}\nsections: [{from: notes}]");
    let inputs = Inputs::new().files("notes", [Attachment::bytes("a.txt", &b"40 W."[..])]);
    poll(Box::pin(async {
        assert_eq!(fixture.engine.run(&prompt, &inputs, &options).await.unwrap().text, "Forty.");
    }));
    reader.lock().unwrap().unwrap()
}

#[test]
fn an_async_executor_does_not_read_files_on_its_own_thread() {
    let executor = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_ne!(reading_thread(|run| executor.block_on(run)), thread::current().id());
}

#[test]
fn a_blocking_caller_reads_files_on_its_own_thread() {
    assert_eq!(reading_thread(|run| block_on(run)), thread::current().id());
}
