use cuecard_eval::{
    ACCURACY, CheckResult, Column, EvalRun, FORMAT, Outcome, ReportFormat, RunSummary, SAFETY,
    Summary, percent,
};

use crate::{case, tried};

const HOSTILE: [&str; 5] =
    ["=1+1", "007", "a | b\n`x` <img src=x> @team", "]]> & \"q\" \u{1b}[0m", " -2+3;=cmd"];

fn written(format: ReportFormat) -> String {
    written_of(&HOSTILE, format)
}

fn written_of(texts: &[&str], format: ReportFormat) -> String {
    let cases = Vec::from_iter(texts.iter().map(|&text| {
        case(text, vec![Outcome { output: text.into(), ..tried(0, ACCURACY, false) }])
    }));
    let (prompt, name, checksum, model) = Default::default();
    let column = Column {
        prompt,
        name,
        version: None,
        checksum,
        model,
        baseline: false,
        summary: Summary::for_column(&cases, 0),
        gate: None,
        injection: Vec::new(),
    };
    let (id, at, suite, candidates, warnings) = Default::default();
    let summary = RunSummary {
        stored: true,
        id,
        at,
        suite,
        total: 5,
        passed: 0,
        errors: 0,
        verdict: None,
        columns: vec![column],
        calls: 5,
        cached_calls: 0,
        candidates,
        warnings,
    };
    let mut bytes = Vec::new();
    EvalRun { summary, cases }.write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_spreadsheet_runs_and_converts_no_cell() {
    let cells = |texts: &[&str]| {
        let sheet = written_of(texts, ReportFormat::Csv);
        Vec::from_iter(
            csv::Reader::from_reader(sheet.as_bytes())
                .into_records()
                .map(|row| row.unwrap()[4].to_owned()),
        )
    };
    assert_eq!(cells(&HOSTILE), ["'=1+1", "'007", HOSTILE[2], HOSTILE[3], "' -2+3;=cmd"]);
    let (converted, plain) = (
        ["TRUE", "MAR1", "2 Sept 2027", "1:30 PM", "$5", "1e5", "3月1日"],
        ["42", "case 1", "May", "A-1"],
    );
    assert_eq!(cells(&converted), converted.map(|cell| format!("'{cell}")));
    assert_eq!(cells(&plain), plain);
}

#[test]
fn junit_is_well_formed_whatever_a_reply_holds() {
    let xml = written(ReportFormat::Junit);
    let mut reader = quick_xml::Reader::from_str(&xml);
    let events = std::iter::from_fn(|| {
        Some(reader.read_event().unwrap()).filter(|event| *event != quick_xml::events::Event::Eof)
    });
    assert_eq!(
        events.filter(|event| matches!(event, quick_xml::events::Event::Start(_))).count(),
        2 + 2 * 5
    );
    assert!(xml.contains(r#"tests="5" failures="5" errors="0""#) && !xml.contains('\u{1b}'));
}

#[test]
fn markdown_keeps_a_reply_in_its_cell() {
    assert!(written(ReportFormat::Markdown).contains("| `` a \\| b `x` <img src=x> @team `` |\n"));
}

#[test]
fn a_summary_has_intervals_dimensions_and_advice() {
    let outcome = |index: usize| {
        let marks = [
            ("equals", ACCURACY, index < 60),
            ("forbidden-keywords", SAFETY, index != 7),
            ("llm-rubric", "tone", true),
        ];
        let cut_off = (index == 99)
            .then(|| CheckResult::new(CheckResult::REPLY, FORMAT, Some("cut off".into())));
        let marks = marks.map(|(kind, dimension, passed)| {
            CheckResult::new(kind, dimension, (!passed).then(String::new))
        });
        Outcome { latency_ms: index as f64 + 1.0, cost: Some(0.25), ..Outcome::default() }
            .with_check_results(marks.into_iter().chain(cut_off).map(Ok))
    };
    let summary = Summary::for_column(
        &Vec::from_iter((0..100).map(|index| case(index, vec![outcome(index)]))),
        0,
    );
    assert_eq!(percent(summary.pass_rate), "59.0% (49.2 to 68.1)");
    let scores = summary.dimensions.iter().map(|one| (&*one.name, one.score.estimate));
    assert_eq!(
        Vec::from_iter(scores),
        [(ACCURACY, 0.6), (SAFETY, 0.99), (FORMAT, 0.99), ("tone", 1.0)]
    );
    assert_eq!(
        (summary.score, summary.cost, summary.latency_ms.unwrap().p95),
        (Some(0.895), Some(25.0), 95.0)
    );
    let advice = summary.advice.iter().map(|one| (&*one.dimension, &*one.cases[0]));
    assert_eq!(Vec::from_iter(advice), [(ACCURACY, "60"), (SAFETY, "7")]);
}
