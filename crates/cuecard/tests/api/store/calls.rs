//! Call records, their masked text, and feedback on calls.

use cuecard::calls::{CallFilter, Feedback, FeedbackTarget};
use cuecard::store::StoreLocation;
use cuecard::{Attachment, Engine, Inputs, Options, Reply, RunResult, block_on};
use cuecard_mock::{Mock, MockResponse, WireFormat};

use super::{Project, audit_info, error_code};

fn settings(server: &Mock, extra_settings: &str) -> String {
    format!(
        "providers: {{mock: {{api: openai, base_url: '{}'}}}}\nmodels: {{mock/m: {{like: gpt-4o}}}}\nmodel: mock/m\n{extra_settings}",
        server.url()
    )
}

fn run(engine: &Engine, reference: &str, unit: &str, inputs: &Inputs) -> RunResult<Reply> {
    let served = engine.serve(reference, Some(unit)).unwrap();
    block_on(engine.run(
        &served.prompt,
        inputs,
        &Options { record: Some(served.attribution), ..Options::default() },
    ))
}

fn exported(engine: &Engine) -> String {
    let mut bytes = Vec::new();
    engine.export(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_call_is_recorded_with_its_arm_and_without_its_text() {
    let project = &Project::new();
    let server = Mock::start([
        WireFormat::OpenAi.reply("Jupiter is."),
        MockResponse::status(400, "Saturn is no model"),
    ]);
    let engine = project.other_engine(&settings(&server, ""));
    project.publish_versions(&["{{ q }}", "{{ q }}?"]);
    project.start_experiment(|_| ());
    let inputs = Inputs::new().set("q", "Which planet is largest");
    let reply = run(&engine, "p", "s2", &inputs).unwrap();
    let call = project.engine.call(reply.id.as_deref().unwrap()).unwrap();
    let summary = &call.summary;
    let attribution = &call.summary.attribution;
    assert_eq!(
        [&summary.version, &attribution.unit, &attribution.experiment, &attribution.arm]
            .map(|field| field.as_deref().unwrap()),
        ["2", "s2", "t1", "b"]
    );
    assert_eq!(
        (summary.usage, summary.cost, summary.latency_ms > 0.0),
        (reply.usage_summary.usage, reply.usage_summary.cost, true)
    );
    assert_eq!(
        (call.manifest, call.text),
        (Some(serde_json::json!(reply.compiled.manifest)), None)
    );

    let failed = run(&engine, "p", "s1", &inputs).unwrap_err();
    let listed =
        project.engine.calls(CallFilter { unit: Some("s1"), ..CallFilter::default() }).unwrap();
    assert_eq!(
        (listed.len(), Some(&listed[0].id), listed[0].error.as_deref()),
        (1, failed.id.as_ref(), Some("provider-rejected"))
    );
    assert!(["planet", "Jupiter", "Saturn"].iter().all(|word| !exported(&engine).contains(word)));
}

#[test]
fn recorded_text_is_masked_and_expires() {
    let project = &Project::new();
    let yaml = "
inputs: {account: {type: json, trusted: true}, q: {type: text, verbatim: true}, rows: files}
guard: {patterns: [{name: ticket, regex: 'T-\\d{5}'}]}
sections: [{text: '{{ account }} {{ q }}'}, {from: rows}]";
    project.publish(yaml).unwrap();
    let secrets = ["4111111111111111", "hunter2-Xq", "ada@example.com", "13812345678", "T-48213"];
    let inputs = Inputs::new()
        .set(
            "account",
            serde_json::json!({"card": 4_111_111_111_111_111_u64, "password": "hunter2-Xq"}),
        )
        .set("q", "Write to ada@example.com about T-48213.")
        .files("rows", [Attachment::bytes("r.csv", &b"name,phone\nLin,13812345678\n"[..])]);
    let server = Mock::start(
        [(); 2].map(|()| WireFormat::OpenAi.reply("I wrote to ada@example.com, as asked.")),
    );
    let [kept, expired] =
        ["calls: {text: true}", "calls: {text: true, keep_days: 0}"].map(|extra_settings| {
            run(&project.other_engine(&settings(&server, extra_settings)), "p@1", "u", &inputs)
                .unwrap()
                .id
                .unwrap()
        });

    let text = project.engine.call(&kept).unwrap().text.unwrap();
    assert!(text["inputs"]["q"].as_str().unwrap().starts_with("Write to [EMAIL_"), "{text}");
    assert!(text["reply"]["content"].as_str().unwrap().ends_with("], as asked."));
    assert_eq!(project.engine.call(&expired).unwrap().text, None);
    let all = exported(&project.engine);
    assert_eq!(
        (secrets.into_iter().find(|secret| all.contains(secret)), all.matches("as asked").count()),
        (None, 1)
    );
}

#[test]
fn feedback_attaches_to_a_call_or_a_unit_and_counts_in_its_experiment() {
    let project = &Project::new();
    let server = Mock::start([(); 2].map(|()| WireFormat::OpenAi.reply("Done.")));
    let engine = project.other_engine(&settings(&server, ""));
    project.start_experiment(|plan| plan.metric = "solved".into());
    let id = run(&engine, "p", "s1", &Inputs::new()).unwrap().id.unwrap();
    let give_feedback = |target, value, metric: Option<&str>| {
        engine.feedback(
            target,
            &Feedback { value, metric: metric.map(Into::into), key: Some(format!("{metric:?}")) },
        )
    };
    let first = give_feedback(FeedbackTarget::Call(&id), 1.0, None).unwrap();
    assert_eq!((&*first.metric, first.experiments), ("solved", vec!["t1".to_owned()]));
    assert!(give_feedback(FeedbackTarget::Call(&id), 1.0, None).unwrap().repeated);
    assert_eq!(
        error_code(give_feedback(FeedbackTarget::Call(&id), 0.0, None)),
        "feedback-conflict"
    );
    assert_eq!(
        give_feedback(FeedbackTarget::Call(&id), 5.0, Some("stars")).unwrap().warnings[0].code,
        "other-metric"
    );
    assert_eq!(
        error_code(give_feedback(FeedbackTarget::Unit("s1"), 5.0, None)),
        "invalid-feedback"
    );
    give_feedback(FeedbackTarget::Unit("s1"), 0.0, None).unwrap();
    let arm = &engine.report("t1").unwrap().arms[0];
    assert_eq!((arm.units, arm.mean, engine.call(&id).unwrap().feedback.len()), (1, Some(0.5), 2));

    assert_eq!(
        [FeedbackTarget::Call("nothing"), FeedbackTarget::Unit("s2")]
            .map(|target| error_code(give_feedback(target, 1.0, None))),
        ["unknown-call", "unknown-unit"]
    );
    engine.stop_experiment("t1", false, &audit_info()).unwrap();
    assert_eq!(
        give_feedback(FeedbackTarget::Unit("s1"), 1.0, Some("solved")).unwrap().warnings[0].code,
        "experiment-stopped"
    );
    run(&engine, "p@1", "s2", &Inputs::new()).unwrap();
    assert_eq!(give_feedback(FeedbackTarget::Unit("s2"), 4.0, None).unwrap().metric, "score");
    assert_eq!(engine.feedback_on(FeedbackTarget::Unit("s2")).unwrap()[0].value, 4.0);
}

#[test]
fn a_response_is_returned_when_recording_fails_or_is_disabled() {
    let project = Project::on_sqlite();
    let server = Mock::start([(); 2].map(|()| WireFormat::OpenAi.reply("Done.")));
    let file = project.write("p.yaml", "sections: [{text: Hello}]");
    let broken =
        StoreLocation::File(project.write("notes.txt", &"This is no database. ".repeat(99)));
    let [warned, silent] = ["", "calls: {record: false}"].map(|extra_settings| {
        run(
            &super::engine(&broken, &settings(&server, extra_settings)),
            file.to_str().unwrap(),
            "u",
            &Inputs::new(),
        )
        .unwrap()
    });
    assert_eq!(
        (&*warned.text, warned.id, warned.warnings[0].code.as_str()),
        ("Done.", None, "call-unrecorded")
    );
    assert_eq!((silent.id, silent.warnings), (None, vec![]));
}
