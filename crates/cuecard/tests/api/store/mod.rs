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
mod usage;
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

/// An empty store, an engine that uses it, and a temporary directory for prompt files.
struct Project {
    engine: Engine,
    dir: tempfile::TempDir,
}

fn psql(url: &str, sql: &str) {
    assert!(
        Command::new("psql").args(["--quiet", url, "--command", sql]).status().unwrap().success()
    );
}

impl Project {
    fn on_sqlite() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { engine: engine(&StoreLocation::File(dir.path().join(".cuecard/store.db")), ""), dir }
    }

    /// On SQLite, or on PostgreSQL if `CUECARD_TEST_DATABASE` is `postgres`. `scripts/test` runs the suite both ways.
    fn new() -> Self {
        let is_postgres =
            std::env::var("CUECARD_TEST_DATABASE").is_ok_and(|name| name == "postgres");
        if is_postgres { Self::on_postgres() } else { Self::on_sqlite() }
    }

    fn on_postgres() -> Self {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let server = std::env::var("CUECARD_TEST_POSTGRES")
            .expect("the test runs under scripts/with-postgres");
        let name =
            format!("test_{}_{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed));
        psql(&format!("{server}/postgres"), &format!("CREATE SCHEMA {name}"));
        let store =
            StoreLocation::Postgres(format!("{server}/postgres?options=-csearch_path%3D{name}"));
        Self { engine: engine(&store, ""), dir: tempfile::tempdir().unwrap() }
    }

    /// Creates another engine on the same store, as a second process would.
    fn other_engine(&self, settings: &str) -> Engine {
        engine(&self.engine.settings().store, settings)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    /// Publishes `yaml` as the file `p.yaml`, so the prompt is called `p` unless it sets a name.
    fn publish(&self, yaml: &str) -> Result<Published> {
        Ok(self.engine.publish(self.write("p.yaml", yaml), &[], &audit_info())?.remove(0))
    }

    /// Publishes one version of `p` for each of `texts`.
    fn publish_versions(&self, texts: &[&str]) {
        for text in texts {
            self.publish(&format!("sections: [{{text: '{text}'}}]")).unwrap();
        }
    }

    /// Publishes `p@1` and `p@2`, and starts the experiment `t1` with them as the arms `a` and `b`.
    /// `change` can edit the plan first.
    fn start_experiment(&self, change: impl FnOnce(&mut Experiment)) {
        self.publish_versions(&["one", "two"]);
        let mut plan = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
        change(&mut plan);
        self.engine.start_experiment(plan, &audit_info()).unwrap();
    }

    fn resolved_version(&self, reference: &str) -> String {
        self.engine.resolve(reference).unwrap().identity().version.as_deref().unwrap().to_owned()
    }
}

fn engine(store: &StoreLocation, settings: &str) -> Engine {
    let mut settings = Settings::parse(settings).unwrap();
    settings.store = store.clone();
    Engine::new(settings)
}

fn audit_info() -> AuditInfo {
    AuditInfo { author: Some("tests".into()), ..AuditInfo::default() }
}

/// Returns the code of the error in `outcome`, and panics if it succeeded.
#[track_caller]
fn error_code<T: std::fmt::Debug>(outcome: Result<T>) -> &'static str {
    outcome.unwrap_err().first().code.as_str()
}

/// A mock provider, and an engine on the project's store that calls it. It serves the default model
/// `mock/m` and the model `mock/judge`.
struct MockModel<'a> {
    project: &'a Project,
    engine: Engine,
    server: Mock,
}

impl Project {
    /// Starts a mock provider. `respond` receives the model's name and then the text of each message,
    /// joined by newlines.
    fn mock_model(
        &self,
        respond: impl Fn(&str) -> MockResponse + Send + Sync + 'static,
    ) -> MockModel<'_> {
        let server = Mock::with_handler(move |_, request| {
            let body = request.json();
            let texts = body["messages"]
                .as_array()
                .unwrap()
                .iter()
                .map(|message| message["content"].as_str().unwrap_or_default());
            respond(&body["model"].as_str().into_iter().chain(texts).collect::<Vec<_>>().join("\n"))
        });
        let settings = format!(
            "providers: {{mock: {{api: openai, base_url: '{}', retries: 0, detect_cuts: false}}}}
models: {{mock/m: {{like: gpt-4o}}, mock/judge: {{like: gpt-4o}}}}
model: mock/m
calls: {{text: true}}",
            server.url()
        );
        MockModel { project: self, engine: self.other_engine(&settings), server }
    }
}

impl MockModel<'_> {
    fn load_suite(&self, name: &str, text: &str) -> Result<Suite> {
        self.engine.load_suite(self.project.write(name, text), &Options::default())
    }

    fn eval(&self, yaml: &str, options: &EvalOptions) -> EvalRun {
        self.engine.evaluate(&self.load_suite("suite.yaml", yaml).unwrap(), options).unwrap()
    }

    /// Writes a prompt file, and returns its path for use as a prompt reference.
    fn write_prompt(&self, name: &str, yaml: &str) -> String {
        self.project.write(name, yaml).to_str().unwrap().to_owned()
    }

    fn request_bodies(&self) -> Vec<String> {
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

/// Returns the last untrusted input in `request`, without its delimiter tags.
fn last_input(request: &str) -> &str {
    request.rsplit_once("\n</data").unwrap().0.rsplit_once(">\n").unwrap().1
}
