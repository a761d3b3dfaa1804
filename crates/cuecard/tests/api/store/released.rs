//! Every release can read what earlier releases stored. For each schema version, `tests/stores` has a SQLite
//! file and its export, which must never be changed.

use std::path::Path;

use cuecard::calls::{CallFilter, UsageQuery};
use cuecard::registry::PRODUCTION;
use cuecard::store::StoreLocation;
use cuecard::{Engine, Inputs, Options};
use cuecard_store::Store;
use serde_json::Value;

use super::{Project, audit_info, engine, error_code, psql};

/// The secret of the API key `web` in the fixture stores. It is valid nowhere else.
const KEY: &str = "sk-cue-750594413d72d8b0405a9114168aaa1c61472f2d7ced170a";

fn assert_intact(engine: &Engine) {
    let prompt = engine.resolve("greet").unwrap();
    let compiled = engine
        .compile(&prompt, &Inputs::new().set("input", "Hi"), &Options::for_model("gpt-4o"))
        .unwrap();
    assert!(
        compiled.request.chat_messages()[0].texts().any(|text| text.starts_with("请用中文问好。"))
    );
    assert_eq!(engine.versions("greet").unwrap().len(), 3);
    assert_eq!(engine.log(None).unwrap().iter().filter(|event| event.eval.is_some()).count(), 1);

    let report = engine.report("warmth").unwrap();
    assert_eq!(report.arms.iter().map(|arm| arm.units).collect::<Vec<_>>().iter().sum::<u64>(), 13);
    assert!(engine.experiment_history("warmth").unwrap().len() > 5);
    let calls = engine.calls(CallFilter { unit: Some("u1"), ..CallFilter::default() }).unwrap();
    let call = engine.call(&calls[0].id).unwrap();
    let all_calls = engine.calls(CallFilter::default()).unwrap();
    let [usage] = &engine.usage(UsageQuery::default()).unwrap()[..] else {
        panic!("one row is expected")
    };
    let tokens: usize = all_calls.iter().map(|call| call.usage.prompt_tokens).sum();
    assert_eq!((usage.calls, usage.prompt_tokens), (all_calls.len() as u64, tokens as u64));
    let by_model = CallFilter {
        model: call.summary.model.as_deref(),
        from: Some(call.summary.at),
        ..CallFilter::default()
    };
    assert!(engine.calls(by_model).unwrap().contains(&call.summary));

    assert_eq!(call.summary.attribution.arm, Some(engine.assign("warmth", "u1").unwrap().arm));
    assert_eq!(
        (call.feedback[0].value, &call.text.unwrap()["inputs"]["input"]),
        (1.0, &"你好".into())
    );

    let run = engine.eval_run(&engine.evals(None, 9).unwrap()[0].id).unwrap();
    assert_eq!((run.cases.len(), run.summary.passed, run.failures().len()), (3, 2, 1));
    assert_eq!(engine.authenticate(KEY).unwrap().unwrap().scopes, ["orders:read"]);

    // The log and the verdicts still control rollbacks and promotions.
    engine.rollback("greet", PRODUCTION, &audit_info()).unwrap();
    assert_eq!(error_code(engine.promote("greet@3", PRODUCTION, &audit_info())), "gate-required");
    engine.promote("greet@2", PRODUCTION, &audit_info()).unwrap();
}

#[test]
fn stores_and_exports_of_every_released_schema_are_readable() {
    let stores = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores");
    for schema in [1, 2, 3] {
        let dir = tempfile::tempdir().unwrap();
        let copy = dir.path().join("store.db");
        std::fs::copy(stores.join(format!("{schema}.db")), &copy).unwrap();
        let location = StoreLocation::File(copy);
        assert_intact(&engine(&location, ""));

        if schema >= 3 {
            assert_eq!(engine(&location, "").call("chatcmpl-1").unwrap().summary.name, "gateway");
        }

        let store = Store::open(&location).unwrap();
        store.check_writable().unwrap();
        let expected = if schema == 1 { "proposed" } else { "stored" };
        assert_eq!(store.shared_secret("example", "proposed").unwrap(), expected);

        let project = &Project::new();
        project.engine.import_file(stores.join(format!("{schema}.jsonl"))).unwrap();
        assert_intact(&project.engine);
    }
}

/// Returns the SQL that creates a store of schema 1 with the rows of `export`.
fn schema_1_script(export: &str) -> String {
    let records = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let inserts = records.filter_map(|record| {
        let (table, row) = (record["table"].as_str()?, &record["row"]);
        let values = format!("json_populate_record(NULL::cuecard_{table}, $row${row}$row$)");
        Some(format!("INSERT INTO cuecard_{table} SELECT * FROM {values};"))
    });
    let tables = include_str!("../../../../store/migrations/1.sql");
    let version = "CREATE TABLE cuecard_store AS SELECT 1::BIGINT AS version;";
    format!("{tables}\n{version}{}", String::from_iter(inserts))
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_postgres_store_of_the_first_release_is_migrated_in_place() {
    let project = Project::on_postgres();
    let StoreLocation::Postgres(url) = &project.engine.settings().store else {
        panic!("the store is in PostgreSQL")
    };
    psql(url, &schema_1_script(include_str!("../../stores/1.jsonl")));
    assert_intact(&project.engine);
}
