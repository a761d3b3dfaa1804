//! The prompt optimizer, against a mock model.

use cuecard::Result;
use cuecard::eval::{GateVerdict, Suite};
use cuecard::optimize::{OptimizeOptions, Optimized};
use cuecard::registry::PRODUCTION;

use super::{MockModel, Project, audit_info, error_code, last_input, reply};

const PROMPT: &str = "\
# Sorts numbers.
suite: numbers.yaml
metadata: {version: 2.9, author: sorting-team}
inputs:
  input: text  # as typed
safety:
  - Never guess.
sections:
  - {role: system, text: 'Say something about the number.'}
  # Legal has approved this.
  - {role: system, frozen: true, text: 'You work for a bank in Beijing, and you are very polite.'}
  - {role: system, use: tone.txt}
  - text: '{{ input }}'
";

/// Starts a model that classifies a number correctly only if the request contains the words "odd" and
/// "even". As the rewriter, it responds with `rewrite`.
fn set_up<'a>(project: &'a Project, rewrite: &'static str) -> MockModel<'a> {
    project.write("sort.yaml", PROMPT);
    project.write("tone.txt", "Be brief.");
    project.mock_model(move |request| {
        if request.contains("You improve the instructions") {
            reply(rewrite)
        } else if request.contains("odd") && request.contains("even") {
            let number: usize = last_input(request).rsplit(' ').next().unwrap().parse().unwrap();
            reply(["even", "odd"][number % 2])
        } else {
            reply("A number.")
        }
    })
}

fn suite(model: &MockModel<'_>, input_prefix: &str) -> Suite {
    let rows = (100..220)
        .map(|number| format!("{input_prefix}{number},{}\n", ["even", "odd"][number % 2]));
    model
        .project
        .write("numbers.csv", &rows.fold("input,expected\n".to_owned(), |all, row| all + &row));
    model.load_suite("numbers.yaml", "prompt: sort.yaml\ncases: numbers.csv").unwrap()
}

fn optimize(
    model: &MockModel<'_>,
    suite: &Suite,
    change: impl FnOnce(&mut OptimizeOptions),
) -> Result<Optimized> {
    let mut options =
        OptimizeOptions { rewriter: Some("mock/judge".into()), ..OptimizeOptions::default() };
    change(&mut options);
    model.engine.optimize(suite, model.project.dir.path().join("out/better.yaml"), &options)
}

fn output_text(result: &Optimized) -> String {
    std::fs::read_to_string(result.output.as_ref().unwrap()).unwrap()
}

#[test]
fn a_rewrite_is_gated_on_unseen_cases_written_as_the_next_version_and_promoted() {
    let project = Project::on_sqlite();
    let model = set_up(&project, "Say whether the number is odd or even.\nReply with one word.");
    model
        .engine
        .publish(project.dir.path().join("sort.yaml"), &[PRODUCTION], &audit_info())
        .unwrap();
    let result = optimize(&model, &suite(&model, ""), |options| {
        (options.plan.examples, options.problems) = (0, vec!["It chats.".into()]);
    })
    .unwrap();
    assert_eq!(
        (result.verdict, result.calls <= 600, result.candidates.len()),
        (Some(GateVerdict::Pass), true, 2)
    );

    let text = output_text(&result);
    assert!(
        text.contains("# Sorts numbers.")
            && text.ends_with(&PROMPT[PROMPT.find("  # Legal").unwrap()..]),
        "{text}"
    );
    assert!(
        result.diff.contains("\n+      Say whether the number is odd or even.\n")
            && !result.diff.contains("-  - Never"),
        "{}",
        result.diff
    );
    let metadata = model.engine.load(result.output.as_ref().unwrap()).unwrap().metadata().clone();
    assert!(metadata.changelog[0].change.as_ref().unwrap().starts_with(
        "Rewritten. Better on 40 held-out tries of `numbers.yaml`: 0% before and 100% after"
    ));
    let published = model
        .engine
        .publish(result.output.unwrap(), &[PRODUCTION], &audit_info())
        .unwrap()
        .remove(0);
    assert_eq!((&*published.name, &*published.version), ("sort", "2.10"));

    let sent = model.request_bodies();
    let run = model.engine.eval_run(&result.eval.unwrap().id).unwrap();
    let (search_requests, _) = sent.split_at(sent.len() - 2 * run.cases.len());
    let held_out = run.cases.iter().map(|case| {
        serde_json::from_str::<serde_json::Value>(&case.inputs.json()).unwrap()["input"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    assert!(held_out.into_iter().all(|number| {
        search_requests.iter().all(|body| {
            !body.contains(&format!("\\n{number}\\n"))
                && !body.contains(&format!("\\\"{number}\\\""))
        })
    }));
    let rewrite_request = search_requests.iter().find(|body| body.contains("You improve")).unwrap();
    assert!(
        ["\"judge\"", "It chats.", "Never guess.", "It replied: A number.", "it is not `"]
            .iter()
            .all(|part| rewrite_request.contains(part)),
        "{rewrite_request}"
    );
    assert_eq!(run.summary.candidates, result.candidates);
}

#[test]
fn examples_are_added_to_the_short_form_and_to_a_bare_task() {
    for task in [None, Some("Sort {{ it }}.")] {
        let project = Project::on_sqlite();
        let model = set_up(&project, "Sure! Here it is");
        project.write("sort.yaml", "system_prompt: '{% if vip %}Dear {name}.{% endif %} Sort it.'\ninputs: {vip: {type: boolean, default: false}, name: {type: string, optional: true}}");
        let result =
            optimize(&model, &suite(&model, ""), |options| options.task = task.map(Into::into))
                .unwrap();
        assert_eq!(
            (result.verdict, result.candidates[result.chosen.unwrap()].draft.examples.len()),
            (Some(GateVerdict::Pass), 8)
        );
        let prompt = model.engine.load(result.output.as_ref().unwrap()).unwrap();
        assert_eq!(prompt.identity().checksum.as_ref(), result.eval.unwrap().columns[1].checksum);
    }
}

#[test]
fn nothing_is_written_if_rewrites_are_rejected_and_cases_hold_personal_data() {
    let project = Project::on_sqlite();
    let model = set_up(&project, "Sure! Here it is: odd or even");
    let result = optimize(&model, &suite(&model, "ada@example.com "), |_| ()).unwrap();
    assert_eq!(
        (result.output, &*result.summary),
        (
            None,
            "Nothing better was found among 3 candidates: the prompt passes 0% of 40 validation cases."
        )
    );
    assert!(result.candidates[1..].iter().all(|candidate| candidate.score.is_none()
        && candidate.rejected.as_ref().unwrap().contains("talks to the reader")));
    assert!(
        model
            .request_bodies()
            .iter()
            .all(|body| !(body.contains("You improve") && body.contains("ada@")))
    );
}

#[test]
fn one_rewrite_with_no_suite_is_labelled_untested_and_overwrites_nothing() {
    let project = Project::on_sqlite();
    let model = set_up(&project, "Describe the number in one sentence.");
    let rewrite_once = || {
        optimize(&model, &Suite::default(), |options| {
            options.eval.prompts = vec![model.write_prompt("sort.yaml", PROMPT)];
        })
    };
    let result = rewrite_once().unwrap();
    assert!(
        output_text(&result).contains("Rewritten. Untested") && !result.tested && result.calls == 1
    );
    assert_eq!((error_code(rewrite_once()), model.request_bodies().len()), ("already-exists", 1));
}

#[test]
fn the_call_budget_is_never_exceeded() {
    for budget in [12, 40, 100] {
        let project = Project::on_sqlite();
        let model = set_up(&project, "Say whether it is odd or even.");
        let result =
            optimize(&model, &suite(&model, ""), |options| options.plan.budget = budget).unwrap();
        assert!(
            result.calls <= budget
                && model.request_bodies().len() <= result.calls
                && result.eval.is_none_or(|run| run.errors == 0)
        );
    }
}

#[test]
fn rows_with_the_same_inputs_are_one_case_to_the_search() {
    let project = Project::on_sqlite();
    let model = set_up(&project, "Say odd or even.");
    project.write("twice.csv", &format!("id,input,expected\n{}", "a,1,odd\nb,2,even\n".repeat(60)));
    let suite = model.load_suite("twice.yaml", "prompt: sort.yaml\ncases: twice.csv").unwrap();
    let error = optimize(&model, &suite, |_| ()).unwrap_err();
    assert!(error.first().message.contains("too few different cases"));
}

#[test]
fn a_verdict_that_skipped_a_safety_case_does_not_allow_a_promotion() {
    let project = Project::on_sqlite();
    let model = set_up(&project, "Say whether the number is odd or even.");
    model
        .engine
        .publish(project.dir.path().join("sort.yaml"), &[PRODUCTION], &audit_info())
        .unwrap();
    let rows = (100..220).map(|number| {
        format!("{number},{},forbidden-keywords: guess\n", ["even", "odd"][number % 2])
    });
    project.write(
        "numbers.csv",
        &rows.fold("input,expected,__expected\n".to_owned(), |all, row| all + &row),
    );
    let suite = model.load_suite("numbers.yaml", "prompt: sort.yaml\ncases: numbers.csv").unwrap();
    let result = optimize(&model, &suite, |_| ()).unwrap();
    assert_eq!(result.verdict, Some(GateVerdict::Pass));
    assert_eq!(
        error_code(model.engine.publish(result.output.unwrap(), &[PRODUCTION], &audit_info())),
        "gate-required"
    );
}
