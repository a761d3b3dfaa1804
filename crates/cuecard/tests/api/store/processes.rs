//! Several processes on one store, and processes that are killed as they write.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use cuecard::experiment::Observation;
use cuecard::registry::{EventAction, PRODUCTION, PromptFiles, VersionStatus};
use cuecard::store::StoreLocation;
use cuecard::{Engine, Settings};

use super::{Project, note};

/// Starts a line on which a writer says what has been acknowledged to it.
const DONE: &str = "done ";

/// The body of the processes that the tests here start. Each round publishes, promotes, assigns and records.
#[test]
#[ignore = "it is run by the other tests, as a process"]
fn child_process_writer() {
    let task = std::env::var("CUECARD_TEST_WRITER").unwrap();
    let (engine, (name, rounds)) =
        (Engine::new(Settings::default()), task.split_once(' ').unwrap());
    let say =
        |what: String| std::io::stdout().write_all(format!("\n{DONE}{what}\n").as_bytes()).unwrap();
    for unit in (0..rounds.parse().unwrap()).map(|round: u32| format!("{name}-{round}")) {
        let files =
            BTreeMap::from([("p.yaml".to_owned(), format!("sections: [{{text: {unit}}}]"))]);
        let version = engine
            .publish_files(PromptFiles { main: "p.yaml".into(), files }, &[], &note())
            .unwrap()
            .version;
        say(format!("publish {version}"));
        engine.promote(&format!("p@{version}"), PRODUCTION, &note()).unwrap();
        say(format!("promote {version}"));
        if engine.report("t1").is_ok() {
            engine.assign("t1", &unit).unwrap();
            engine.record("t1", &[keyed(&unit)]).unwrap();
            say(format!("record {unit}"));
        }
    }
}

fn keyed(unit: &str) -> Observation {
    Observation { key: Some(unit.to_owned()), ..Observation::new(unit, 1.0) }
}

fn start(project: &Project, name: &str, rounds: u32) -> Child {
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

fn acknowledged(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(child.stdout.take().unwrap())
        .lines()
        .filter_map(|line| Some(line.unwrap().strip_prefix(DONE)?.to_owned()))
}

fn together(project: &Project, rounds: u32) -> Vec<String> {
    let children =
        Vec::from_iter((0..8).map(|number| start(project, &format!("w{number}"), rounds)));
    let finish = |mut child: Child| {
        let done = Vec::from_iter(acknowledged(&mut child));
        assert!(child.wait().unwrap().success());
        done
    };
    children.into_iter().flat_map(finish).collect()
}

/// Checks that all that was `done` is there, and that the log, the labels and the statuses agree.
fn assert_whole(engine: &Engine, done: &[String]) {
    let (versions, log) = (engine.versions("p").unwrap(), engine.log(None).unwrap());
    let of_kind = |kind: &'static str| done.iter().filter_map(move |line| line.strip_prefix(kind));
    let moves = Vec::from_iter(log.iter().filter(|event| event.action == EventAction::Promote));
    assert!(of_kind("publish ").all(|version| versions.iter().any(|one| one.version == version)));
    assert!(
        of_kind("promote ")
            .all(|version| moves.iter().any(|event| event.version.as_deref() == Some(version)))
    );
    assert_eq!(
        log.iter().filter(|event| event.action == EventAction::Publish).count(),
        versions.len()
    );
    assert!(moves.windows(2).all(|pair| pair[0].previous == pair[1].version));
    let active = versions.iter().filter(|one| one.status == VersionStatus::Active);
    assert_eq!(Vec::from_iter(active.map(|one| &one.version)), Vec::from_iter(&moves[0].version));

    let feedback = Vec::from_iter(of_kind("record ").map(keyed));
    if !feedback.is_empty() {
        assert_eq!(engine.record("t1", &feedback).unwrap().repeated, feedback.len());
        let (mut export, arms) = (Vec::new(), engine.report("t1").unwrap().arms);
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
fn eight_processes_at_once_lose_nothing_and_never_find_it_locked() {
    let project = &Project::new();
    project.experiment(|_| ());
    let done = together(project, 15);
    assert_eq!((done.len(), project.engine.versions("p").unwrap().len()), (8 * 15 * 3, 2 + 8 * 15));
    assert_whole(&project.engine, &done);
}

#[test]
fn eight_processes_can_make_one_store_at_once() {
    let project = &Project::new();
    let done = together(project, 1);
    assert_eq!(project.engine.versions("p").unwrap().len(), 8);
    assert_whole(&project.engine, &done);
}

#[test]
fn every_acknowledged_write_outlasts_a_hundred_kills() {
    let project = &Project::new();
    // This engine lets go of the store, so that each writer finds it as the last one left it.
    let idle = Project { engine: project.other(""), folder: tempfile::tempdir().unwrap() };
    idle.experiment(|_| ());
    drop(idle);
    let (mut rng, mut done) = (fastrand::Rng::with_seed(6), Vec::new());
    for number in 0..100 {
        let mut child = start(project, &format!("w{number}"), u32::MAX);
        let mut lines = acknowledged(&mut child);
        // From its first write on, it does nothing but write.
        done.push(lines.next().unwrap());
        std::thread::sleep(Duration::from_micros(rng.u64(0..30_000)));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None);
        done.extend(lines);
    }
    assert_whole(&project.engine, &done);
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn writers_that_hold_all_their_connections_keep_no_one_from_reading() {
    let project = Project::on_postgres();
    let store = cuecard_store::Store::open(&project.engine.settings().store).unwrap();
    let _held = [(); 8].map(|()| store.write(cuecard_store::Lock::Nothing).unwrap());
    assert_eq!(store.read().unwrap().evals(None, 1).unwrap(), []);
}
