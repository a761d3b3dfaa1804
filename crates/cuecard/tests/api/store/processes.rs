//! Several processes on one store, and processes that are killed as they write.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use cuecard::experiment::Observation;
use cuecard::registry::{EventAction, PRODUCTION, PromptFiles, VersionStatus};
use cuecard::store::StoreLocation;
use cuecard::{Engine, Settings};

use super::{Project, audit_info};

/// The prefix of the line that a writer prints after each committed write.
const ACK_PREFIX: &str = "done ";

/// The body of the processes that the tests here start. Each round publishes, promotes, assigns and records.
#[test]
#[ignore = "it is run by the other tests, as a process"]
fn child_process_writer() {
    let task = std::env::var("CUECARD_TEST_WRITER").unwrap();
    let (name, rounds) = task.split_once(' ').unwrap();
    let engine = Engine::new(Settings::default());
    let acknowledge = |write: String| {
        std::io::stdout().write_all(format!("\n{ACK_PREFIX}{write}\n").as_bytes()).unwrap();
    };
    for unit in (0..rounds.parse().unwrap()).map(|round: u32| format!("{name}-{round}")) {
        let files =
            BTreeMap::from([("p.yaml".to_owned(), format!("sections: [{{text: {unit}}}]"))]);
        let version = engine
            .publish_files(PromptFiles { main: "p.yaml".into(), files }, &[], &audit_info())
            .unwrap()
            .version;
        acknowledge(format!("publish {version}"));
        engine.promote(&format!("p@{version}"), PRODUCTION, &audit_info()).unwrap();
        acknowledge(format!("promote {version}"));
        if engine.report("t1").is_ok() {
            engine.assign("t1", &unit).unwrap();
            engine.record("t1", &[keyed_observation(&unit)]).unwrap();
            acknowledge(format!("record {unit}"));
        }
    }
}

fn keyed_observation(unit: &str) -> Observation {
    Observation { key: Some(unit.to_owned()), ..Observation::new(unit, 1.0) }
}

fn spawn_writer(project: &Project, name: &str, rounds: u32) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    match &project.engine.settings().store {
        StoreLocation::File(path) => command.env("CUECARD_STORE", path),
        StoreLocation::Postgres(url) => command.env("CUECARD_STORE", url),
    };
    command.env("CUECARD_TEST_WRITER", format!("{name} {rounds}"));
    command
        .args(["--exact", "store::processes::child_process_writer", "--ignored", "--nocapture"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Returns the writes that `child` reports as committed, as it prints them.
fn acknowledged(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(child.stdout.take().unwrap())
        .lines()
        .filter_map(|line| Some(line.unwrap().strip_prefix(ACK_PREFIX)?.to_owned()))
}

fn run_eight_writers(project: &Project, rounds: u32) -> Vec<String> {
    let children: Vec<_> =
        (0..8).map(|number| spawn_writer(project, &format!("w{number}"), rounds)).collect();
    let finish = |mut child: Child| {
        let writes = Vec::from_iter(acknowledged(&mut child));
        assert!(child.wait().unwrap().success());
        writes
    };
    children.into_iter().flat_map(finish).collect()
}

/// Checks that all acknowledged `writes` are stored, and that the log, the labels and the statuses agree.
fn assert_intact(engine: &Engine, writes: &[String]) {
    let versions = engine.versions("p").unwrap();
    let log = engine.log(None).unwrap();
    let of_kind =
        |kind: &'static str| writes.iter().filter_map(move |line| line.strip_prefix(kind));
    let promotions: Vec<_> =
        log.iter().filter(|event| event.action == EventAction::Promote).collect();
    assert!(
        of_kind("publish ").all(|version| versions.iter().any(|stored| stored.version == version))
    );
    assert!(
        of_kind("promote ").all(|version| promotions
            .iter()
            .any(|event| event.version.as_deref() == Some(version)))
    );
    assert_eq!(
        log.iter().filter(|event| event.action == EventAction::Publish).count(),
        versions.len()
    );
    assert!(promotions.windows(2).all(|pair| pair[0].previous == pair[1].version));
    let active = versions.iter().filter(|stored| stored.status == VersionStatus::Active);
    assert_eq!(
        active.map(|stored| &stored.version).collect::<Vec<_>>(),
        Vec::from_iter(&promotions[0].version)
    );

    let feedback: Vec<_> = of_kind("record ").map(keyed_observation).collect();
    if !feedback.is_empty() {
        assert_eq!(engine.record("t1", &feedback).unwrap().repeated, feedback.len());
        let mut export = Vec::new();
        let arms = engine.report("t1").unwrap().arms;
        engine.export(&mut export).unwrap();
        let rows = |table: &str| {
            String::from_utf8_lossy(&export).matches(&format!(r#""table":"{table}""#)).count()
                as u64
        };
        assert_eq!(
            (arms[0].assigned + arms[1].assigned, arms[0].units + arms[1].units),
            (rows("units"), rows("feedback"))
        );
    }
}

#[test]
fn eight_concurrent_writers_lose_no_write_and_get_no_lock_error() {
    let project = &Project::new();
    project.start_experiment(|_| ());
    let writes = run_eight_writers(project, 15);
    assert_eq!(
        (writes.len(), project.engine.versions("p").unwrap().len()),
        (8 * 15 * 3, 2 + 8 * 15)
    );
    assert_intact(&project.engine, &writes);
}

#[test]
fn eight_processes_can_create_the_same_store_at_once() {
    let project = &Project::new();
    let writes = run_eight_writers(project, 1);
    assert_eq!(project.engine.versions("p").unwrap().len(), 8);
    assert_intact(&project.engine, &writes);
}

#[test]
fn acknowledged_writes_survive_a_hundred_killed_writers() {
    let project = &Project::new();
    // This engine is dropped to close the store, so that each writer finds it as the last one left it.
    let idle = Project { engine: project.other_engine(""), dir: tempfile::tempdir().unwrap() };
    idle.start_experiment(|_| ());
    drop(idle);
    let mut rng = fastrand::Rng::with_seed(6);
    let mut writes = Vec::new();
    for number in 0..100 {
        let mut child = spawn_writer(project, &format!("w{number}"), u32::MAX);
        let mut lines = acknowledged(&mut child);
        // Wait for the first write, so that the kill interrupts writing and not start-up.
        writes.push(lines.next().unwrap());
        std::thread::sleep(Duration::from_micros(rng.u64(0..30_000)));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None);
        writes.extend(lines);
    }
    assert_intact(&project.engine, &writes);
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn an_exhausted_writer_pool_does_not_block_readers() {
    let project = Project::on_postgres();
    let store = cuecard_store::Store::open(&project.engine.settings().store).unwrap();
    let _held = [(); 8].map(|()| store.write(cuecard_store::Lock::Nothing).unwrap());
    assert_eq!(store.read().unwrap().evals(None, 1).unwrap(), []);
}
