//! Typed operations survive JSON in both directions, so a backend can send them to a server.

use std::cell::RefCell;
use std::collections::BTreeSet;

use cuecard::eval::CaseFilter;
use cuecard::{Code, Engine, Error};
use cuecard_api::operations::{
    Archive, Assign, CreateExperiment, CreateKey, Deprecate, DiffPrompts, Erase, Evaluate,
    FileInput, GetCall, GetEval, GetReport, GetUsage, GetVersion, GiveFeedback, List, ListCalls,
    ListEvals, ListEvents, ListExperiments, ListFeedback, ListKeys, ListPrompts, ListVersions,
    Promote, Prune, Publish, PublishResponse, Record, RevokeKey, Rollback, Stop, SuiteSource,
    Unlabel,
};
use cuecard_api::{
    Backend, Caller, JsonOperation, MetricValue, Operation, OperationResult, Response,
};
use serde_json::{from_value, json};

use super::{Project, reply};

/// A backend that passes each request, response and error through JSON, as an HTTP client would.
struct JsonBackend<'a> {
    engine: &'a Engine,
    performed: RefCell<BTreeSet<&'static str>>,
}

impl Backend for JsonBackend<'_> {
    fn perform<O: Operation>(&self, request: O, caller: &Caller) -> OperationResult<O> {
        self.performed.borrow_mut().insert(O::NAME);
        let operation = JsonOperation::find(O::NAME).unwrap();
        match operation.perform(self.engine, json!(request), caller) {
            Ok(sent) => {
                let response = O::Response::from_json(&sent).unwrap().unwrap();
                assert_eq!(serde_json::to_string(&response).unwrap(), sent, "{}", O::NAME);
                Ok(response)
            }
            Err(sent) => {
                let error: Error = from_value(json!(sent)).unwrap();
                assert_eq!(json!(error), json!(sent), "{}", O::NAME);
                Err(error.into())
            }
        }
    }

    fn location(&self) -> String {
        self.engine.location()
    }
}

impl<'a> JsonBackend<'a> {
    fn new(engine: &'a Engine) -> Self {
        Self { engine, performed: RefCell::default() }
    }

    fn ok<O: Operation>(&self, request: O) -> O::Response {
        self.perform(request, &caller()).unwrap()
    }
}

fn caller() -> Caller {
    Caller { author: Some("tests".into()), ..Caller::default() }
}

/// Runs the production version of `p` for `unit`, which records a call.
fn run(engine: &Engine, unit: &str) {
    let arguments = json!({"prompt": "p", "unit": unit, "inputs": {"input": "Hi"}});
    JsonOperation::find("run").unwrap().perform(engine, arguments, &caller()).unwrap();
}

fn use_registry(backend: &JsonBackend<'_>, project: &Project) {
    let files = [("p.yaml".to_owned(), "system_prompt: Be brief.".to_owned())].into();
    let first =
        backend.ok(Publish { files, labels: vec!["production".into()], ..Publish::default() });
    assert_eq!(first.versions()[0].labels[0].version.as_deref(), Some("1"));
    let file = project.write("prompts/p.yaml", "model: mock/judge\nsystem_prompt: Be kind.");
    let second = backend.ok(Publish { path: file.parent().map(Into::into), ..Publish::default() });
    assert!(matches!(second, PublishResponse::Directory { published } if published.len() == 1));

    let diff = backend.ok(DiffPrompts { old: "p@1".into(), new: "p@2".into(), model: None });
    assert!(!diff.effects.is_empty());
    assert!(backend.ok(GetVersion { prompt: "p@2".into() }).files.files.contains_key("p.yaml"));
    assert_eq!(backend.ok(ListPrompts::default()).0.items[0].versions, 2);
    let List(versions) = backend.ok(ListVersions { name: "p".into(), limit: Some(1), after: None });
    assert!(versions.next.is_some());

    // A bare name stands for the production version.
    assert_eq!(backend.ok(Promote::new("p", "staging").unwrap()).version.as_deref(), Some("1"));
    backend.ok(Promote::new("p@2", "staging").unwrap());
    backend.ok(Rollback { name: "p".into(), label: "staging".into(), expect: None, message: None });
    backend.ok(Unlabel {
        name: "p".into(),
        label: "staging".into(),
        message: None,
        override_reason: None,
    });
    backend.ok(Archive { prompt: "p@2".into(), message: None });
    backend.ok(Deprecate { prompt: "p@2".into(), message: Some("It is needed again".into()) });
    let List(events) = backend.ok(ListEvents::default());
    assert_eq!(events.items[0].message.as_deref(), Some("It is needed again"));
    assert_eq!(events.items[0].author, "tests");
}

fn use_experiments(backend: &JsonBackend<'_>, project: &Project) {
    let arms = vec![("b".into(), "p@1".into()), ("a".into(), "p@2".into())];
    let report =
        backend.ok(CreateExperiment { id: "t1".into(), arms, ..CreateExperiment::default() });
    assert_eq!(report.arms[0].name, "b");
    let mut rows = "unit,value\n".to_owned();
    for number in 0..20 {
        let unit = format!("u{number}");
        backend.ok(Assign { id: "t1".into(), unit: unit.as_str().into() });
        rows += &format!("{unit},{}\n", number % 2);
    }
    let file = FileInput::Path { path: project.write("feedback.csv", &rows) };
    let counts = backend.ok(Record { id: "t1".into(), file: Some(file), ..Record::default() });
    assert_eq!(counts.recorded, 20);
    let report = backend.ok(GetReport { id: "t1".into() });
    assert!(report.arms[0].against_control.is_none() && report.arms[1].against_control.is_some());
    assert_eq!(backend.ok(ListExperiments::default()).0.items, [report]);

    run(backend.engine, "u1");
    let id = backend.ok(ListCalls::default()).0.items.remove(0).id;
    let call = Some(id.clone());
    let feedback = GiveFeedback {
        call: call.clone(),
        unit: None,
        value: MetricValue(0.5),
        metric: None,
        key: None,
    };
    assert_eq!(backend.ok(feedback).experiments, ["t1"]);
    let listed = backend.ok(ListFeedback { call, unit: None });
    assert_eq!(backend.ok(GetCall { id }).feedback, listed.feedback);

    let stop = Stop { id: "t1".into(), promote: false, message: None, override_reason: None };
    assert!(backend.ok(stop).report.stopped_at.is_some());
}

fn use_evals(backend: &JsonBackend<'_>) {
    let case = |input: &str| json!({"inputs": {"input": input}, "expected": "Hello"});
    let suite = from_value(json!({"cases": [case("Hi"), case("Hey")]})).unwrap();
    let run = backend.ok(Evaluate {
        suite: Some(SuiteSource::Inline(suite)),
        prompts: vec!["p@2".into()],
        baseline: Some("p@1".into()),
        ..Evaluate::default()
    });
    let id = backend.ok(ListEvals::default()).0.items.remove(0).id;
    assert_eq!(id, run.summary.id);
    let page = backend.ok(GetEval { id, cases: CaseFilter::All, limit: Some(1), after: None });
    assert_eq!(page.run.cases.len(), 1);
    assert!(page.next.is_some());
}

fn use_administration(backend: &JsonBackend<'_>) {
    let request = CreateKey { name: "app".into(), budget: Some(5.0), ..CreateKey::default() };
    let issued = backend.ok(request);
    assert_eq!(backend.ok(ListKeys {}).0.items, [issued.key]);
    assert!(backend.ok(RevokeKey { name: "app".into() }).revoked_at.is_some());

    let by_prompt = GetUsage { group_by: Some("prompt,version".into()), ..GetUsage::default() };
    assert_eq!(backend.ok(by_prompt).rows[0].prompt.as_deref(), Some("p"));
    assert_eq!(backend.ok(Prune {}).calls, 0);
    assert_eq!(backend.ok(Erase { unit: "u1".into() }).calls, 1);
}

#[test]
fn every_operation_on_stored_state_round_trips() {
    let project = Project::new();
    let model = project.mock_model(|_| reply("Hello"));
    let backend = JsonBackend::new(&model.engine);
    use_registry(&backend, &project);
    use_experiments(&backend, &project);
    use_evals(&backend);
    use_administration(&backend);

    let performed = backend.performed.borrow();
    let names = JsonOperation::<Engine>::ALL.iter().map(|operation| operation.name);
    let others: Vec<_> = names.filter(|name| !performed.contains(name)).collect();
    assert_eq!(others, ["compile", "run", "count", "inspect", "scan", "optimize"]);
}

#[test]
fn an_error_round_trips() {
    let project = Project::new();
    project.publish_versions(&["one"]);
    let request = GetVersion { prompt: "p@9".into() };
    let error = JsonBackend::new(&project.engine).perform(request, &caller()).unwrap_err();
    assert_eq!(error.error().first().code, Code::UnknownVersion);
}

#[test]
fn the_last_page_of_calls_has_no_cursor() {
    let project = Project::new();
    let model = project.mock_model(|_| reply("Hello"));
    project.publish("system_prompt: Be brief.").unwrap();
    let backend = JsonBackend::new(&model.engine);
    backend.ok(Promote::new("p@1", "production").unwrap());
    run(&model.engine, "u1");
    run(&model.engine, "u2");

    let page = |after| backend.ok(ListCalls { limit: Some(1), after, ..ListCalls::default() }).0;
    let first = page(None);
    let last = page(first.next);
    assert_eq!(first.items[0].attribution.unit.as_deref(), Some("u2"));
    assert_eq!(last.items[0].attribution.unit.as_deref(), Some("u1"));
    assert_eq!(last.next, None);
}
