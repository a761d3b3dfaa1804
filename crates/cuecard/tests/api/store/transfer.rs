//! Exporting and importing a store, and stores that cannot be opened.

use cuecard::Engine;
use cuecard::experiment::Observation;
use cuecard::registry::PRODUCTION;
use cuecard::store::StoreLocation;

use super::{Project, audit_info, engine, error_code, psql};

fn export(engine: &Engine) -> String {
    let mut bytes = Vec::new();
    engine.export(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn populated_project() -> Project {
    let project = Project::on_sqlite();
    project.start_experiment(|_| ());
    project.engine.promote("p@2", PRODUCTION, &audit_info()).unwrap();
    let units: Vec<_> = (0..1200).map(|number| format!("用户 {number}")).collect();
    project.engine.assign_all("t1", &units.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    project
        .engine
        .record(
            "t1",
            &units
                .iter()
                .zip(0..)
                .map(|(unit, n)| Observation::new(unit, f64::from(n % 4) / 3.0))
                .collect::<Vec<_>>(),
        )
        .unwrap();
    project
}

#[test]
fn an_export_moves_a_whole_store_to_either_database() {
    let source = populated_project();
    let exported = export(&source.engine);
    let project = &Project::new();
    assert_eq!(
        project.engine.import(&mut exported.as_bytes()).unwrap() as usize,
        exported.lines().count() - 2
    );
    assert_eq!(export(&project.engine), exported);
    assert_eq!(project.engine.report("t1"), source.engine.report("t1"));
    assert_eq!(project.resolved_version("p"), "2");
    assert_eq!(project.publish("sections: [{text: three}]").unwrap().version, "3");
    assert_eq!(error_code(project.engine.import(&mut exported.as_bytes())), "store-not-empty");
}

#[test]
fn a_damaged_export_imports_nothing() {
    let exported = export(&populated_project().engine);
    let lines = Vec::from_iter(exported.lines());
    let project = &Project::new();
    for (damaged, error) in [
        (lines[..lines.len() - 1].join("\n"), "invalid-export"),
        ([&lines[..5], &lines[6..]].concat().join("\n"), "invalid-export"),
        (exported[..exported.floor_char_boundary(exported.len() / 2)].to_owned(), "invalid-export"),
        (String::new(), "invalid-export"),
        (exported.replacen(r#""cuecard_store":"#, r#""cuecard_store":99"#, 1), "store-too-new"),
    ] {
        assert_eq!(error_code(project.engine.import(&mut damaged.as_bytes())), error);
    }
    assert_eq!(export(&project.engine).lines().count(), 2);
}

#[test]
fn a_store_from_a_newer_release_is_rejected_and_not_modified() {
    const LATER: &str = "UPDATE cuecard_store SET version = 99";
    let Project { engine: first, dir } = Project::new();
    let store = first.settings().store.clone();
    let file = dir.path().join("p.yaml");
    std::fs::write(&file, "sections: [{text: one}]").unwrap();
    first.publish(&file, &[], &audit_info()).unwrap();
    drop(first);
    let bytes = || {
        if let StoreLocation::File(path) = &store {
            std::fs::read(path).unwrap()
        } else {
            Vec::new()
        }
    };
    match &store {
        StoreLocation::Postgres(url) => psql(url, LATER),
        StoreLocation::File(path) => {
            let script = format!(
                "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript('{LATER}').connection.close()"
            );
            assert!(
                std::process::Command::new("python3")
                    .args(["-c", &script])
                    .arg(path)
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }
    let before = bytes();
    let older = engine(&store, "");
    assert_eq!(
        [error_code(older.prompts()), error_code(older.publish(&file, &[], &audit_info()))],
        ["store-too-new"; 2]
    );
    assert!(bytes() == before);
}

#[test]
fn a_password_is_never_shown() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for url in [
        format!("postgres://u:s3cret@{closed}/db"),
        format!("postgres://{closed}/db?password=s3cret@x"),
        format!("mysql://u:s3cret@{closed}/db"),
    ] {
        let engine = engine(&StoreLocation::Postgres(url), "");
        let failure = engine.prompts().unwrap_err();
        assert_eq!(failure.kind(), cuecard::ErrorKind::Failed);
        assert!(!format!("{failure} {:?}", engine.settings().store).contains("s3cret"));
    }
}
