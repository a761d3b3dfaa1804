//! The registry, experiments, calls and evals. Each test of the store runs on SQLite, and again on PostgreSQL.

mod backend;
mod calls;
mod diff;
mod evals;
mod experiments;
mod false_passes;
mod feedback_files;
mod gating;
mod missed_feedback;
mod names;
mod optimizing;
mod processes;
mod registry;
mod released;
mod transfer;
mod weakening;

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard::eval::{EvalOptions, EvalRun, Suite};
use cuecard::experiment::Experiment;
use cuecard::registry::{AuditInfo, Published};
use cuecard::store::StoreLocation;
use cuecard::{Engine, Options, Result, Settings};
use cuecard_mock::{Mock, MockResponse, WireFormat};

/// An empty store, an engine on it, and a folder for prompts.
struct Project {
    engine: Engine,
    folder: tempfile::TempDir,
}

fn psql(url: &str, sql: &str) {
    assert!(
        Command::new("psql").args(["--quiet", url, "--command", sql]).status().unwrap().success()
    );
}

impl Project {
    fn on_sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            engine: engine(&StoreLocation::File(folder.path().join(".cuecard/store.db")), ""),
            folder,
        }
    }

    /// On SQLite, or on PostgreSQL if `CUECARD_TEST_DATABASE` is `postgres`. `scripts/test` runs the suite both ways.
    fn new() -> Self {
        let is_postgres =
            std::env::var("CUECARD_TEST_DATABASE").is_ok_and(|name| name == "postgres");
        if is_postgres { Self::on_postgres() } else { Self::on_sqlite() }
    }

    fn on_postgres() -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let server = std::env::var("CUECARD_TEST_POSTGRES")
            .expect("the test runs under scripts/with-postgres");
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        psql(&format!("{server}/postgres"), &format!("CREATE SCHEMA {name}"));
        let store =
            StoreLocation::Postgres(format!("{server}/postgres?options=-csearch_path%3D{name}"));
        Self { engine: engine(&store, ""), folder: tempfile::tempdir().unwrap() }
    }

    /// An engine that shares nothing with its own but the store.
    fn other(&self, settings: &str) -> Engine {
        engine(&self.engine.settings().store, settings)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    fn publish(&self, yaml: &str) -> Result<Published> {
        Ok(self.engine.publish(self.write("p.yaml", yaml), &[], &note())?.remove(0))
    }

    /// Publishes versions of `p` that say `texts`.
    fn versions(&self, texts: &[&str]) {
        texts.iter().for_each(|text| {
            drop(self.publish(&format!("sections: [{{text: '{text}'}}]")).unwrap());
        });
    }

    /// Starts `t1` between two versions, `a` and `b`, with what `change` makes of the plan.
    fn experiment(&self, change: impl FnOnce(&mut Experiment)) {
        self.versions(&["one", "two"]);
        let mut plan = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
        change(&mut plan);
        self.engine.start_experiment(plan, &note()).unwrap();
    }

    fn served(&self, reference: &str) -> String {
        self.engine.resolve(reference).unwrap().identity().version.as_deref().unwrap().to_owned()
    }
}

fn engine(store: &StoreLocation, settings: &str) -> Engine {
    let mut settings = Settings::parse(settings).unwrap();
    settings.store = store.clone();
    Engine::new(settings)
}

fn note() -> AuditInfo {
    AuditInfo { author: Some("tests".into()), ..AuditInfo::default() }
}

#[track_caller]
fn code<T: std::fmt::Debug>(outcome: Result<T>) -> &'static str {
    outcome.unwrap_err().first().code.as_str()
}

/// A project's engine whose default model, `mock/m`, is a function of the text of its request. `mock/judge`
/// is the same function, and is known by its own name in that text.
struct Lab<'a> {
    project: &'a Project,
    engine: Engine,
    server: Mock,
}

impl Project {
    fn lab(&self, model: impl Fn(&str) -> MockResponse + Send + Sync + 'static) -> Lab<'_> {
        let server = Mock::with_handler(move |_, request| {
            let body = request.json();
            let texts = body["messages"]
                .as_array()
                .unwrap()
                .iter()
                .map(|message| message["content"].as_str().unwrap_or_default());
            model(&Vec::from_iter(body["model"].as_str().into_iter().chain(texts)).join("\n"))
        });
        let settings = format!(
            "providers: {{mock: {{api: openai, base_url: '{}', retries: 0, detect_cuts: false}}}}
models: {{mock/m: {{like: gpt-4o}}, mock/judge: {{like: gpt-4o}}}}
model: mock/m
calls: {{text: true}}",
            server.url()
        );
        Lab { project: self, engine: self.other(&settings), server }
    }
}

impl Lab<'_> {
    fn suite(&self, name: &str, text: &str) -> Result<Suite> {
        self.engine.load_suite(self.project.write(name, text), &Options::default())
    }

    fn eval(&self, yaml: &str, options: &EvalOptions) -> EvalRun {
        self.engine.evaluate(&self.suite("suite.yaml", yaml).unwrap(), options).unwrap()
    }

    /// The REF of a prompt file with this text.
    fn prompt(&self, name: &str, yaml: &str) -> String {
        self.project.write(name, yaml).to_str().unwrap().to_owned()
    }

    fn sent(&self) -> Vec<String> {
        self.server
            .requests()
            .into_iter()
            .map(|request| String::from_utf8(request.body).unwrap())
            .collect()
    }
}

fn reply(text: &str) -> MockResponse {
    WireFormat::OpenAi.reply(text)
}

/// The last fenced text of a request.
fn asked(request: &str) -> &str {
    request.rsplit_once("\n</data").unwrap().0.rsplit_once(">\n").unwrap().1
}
