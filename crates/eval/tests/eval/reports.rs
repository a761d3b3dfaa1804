//! Summaries, and the escaping in each report format.

use cuecard_eval::{
    ACCURACY, CheckResult, Column, EvalRun, FORMAT, Outcome, ReportFormat, RunSummary, SAFETY,
    Summary, percent,
};

use crate::{attempt, case};

/// Responses that a spreadsheet, an XML parser or a Markdown renderer would interpret unless they are
/// escaped.
const HOSTILE: [&str; 5] =
    ["=1+1", "007", "a | b\n`x` <img src=x> @team", "]]> & \"q\" \u{1b}[0m", " -2+3;=cmd"];

fn hostile_report(format: ReportFormat) -> String {
    report_of(&HOSTILE, format)
}

fn report_of(texts: &[&str], format: ReportFormat) -> String {
    let cases: Vec<_> = texts
        .iter()
        .map(|&text| {
            case(text, vec![Outcome { output: text.into(), ..attempt(0, ACCURACY, false) }])
        })
        .collect();

    let column = Column {
        prompt: String::new(),
        name: String::new(),
        version: None,
        checksum: String::new(),
        model: String::new(),
        baseline: false,
        summary: Summary::for_column(&cases, 0),
        gate: None,
        injection: Vec::new(),
    };

    let summary = RunSummary {
        stored: true,
        id: String::new(),
        at: Default::default(),
        suite: String::new(),
        total: 5,
        passed: 0,
        errors: 0,
        verdict: None,
        columns: vec![column],
        calls: 5,
        cached_calls: 0,
        candidates: Vec::new(),
        warnings: Vec::new(),
    };
    let mut bytes = Vec::new();
    EvalRun { summary, cases }.write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn csv_escapes_cells_that_a_spreadsheet_would_run_or_convert() {
    let cells = |texts: &[&str]| {
        let sheet = report_of(texts, ReportFormat::Csv);
        csv::Reader::from_reader(sheet.as_bytes())
            .into_records()
            .map(|row| row.unwrap()[4].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(cells(&HOSTILE), ["'=1+1", "'007", HOSTILE[2], HOSTILE[3], "' -2+3;=cmd"]);
    let converted = ["TRUE", "MAR1", "2 Sept 2027", "1:30 PM", "$5", "1e5", "3月1日"];
    let plain = ["42", "case 1", "May", "A-1"];
    assert_eq!(cells(&converted), converted.map(|cell| format!("'{cell}")));
    assert_eq!(cells(&plain), plain);
}

#[test]
fn junit_is_well_formed_for_any_response() {
    let xml = hostile_report(ReportFormat::Junit);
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
fn markdown_escapes_a_response_within_its_table_cell() {
    assert!(
        hostile_report(ReportFormat::Markdown)
            .contains("| `` a \\| b `x` <img src=x> @team `` |\n")
    );
}

#[test]
fn a_summary_has_intervals_dimensions_and_advice() {
    let outcome = |index: usize| {
        let checks = [
            ("equals", ACCURACY, index < 60),
            ("forbidden-keywords", SAFETY, index != 7),
            ("llm-rubric", "tone", true),
        ];
        let cut_off = (index == 99)
            .then(|| CheckResult::new(CheckResult::REPLY, FORMAT, Some("cut off".into())));
        let checks = checks.map(|(kind, dimension, passed)| {
            CheckResult::new(kind, dimension, (!passed).then(String::new))
        });
        Outcome { latency_ms: index as f64 + 1.0, cost: Some(0.25), ..Outcome::default() }
            .with_check_results(checks.into_iter().chain(cut_off).map(Ok))
    };
    let summary = Summary::for_column(
        &(0..100).map(|index| case(index, vec![outcome(index)])).collect::<Vec<_>>(),
        0,
    );
    assert_eq!(percent(summary.pass_rate), "59.0% (49.2 to 68.1)");
    let scores =
        summary.dimensions.iter().map(|dimension| (&*dimension.name, dimension.score.estimate));
    assert_eq!(
        Vec::from_iter(scores),
        [(ACCURACY, 0.6), (SAFETY, 0.99), (FORMAT, 0.99), ("tone", 1.0)]
    );
    assert_eq!(
        (summary.score, summary.cost, summary.latency_ms.unwrap().p95),
        (Some(0.895), Some(25.0), 95.0)
    );
    let advice = summary.advice.iter().map(|advice| (&*advice.dimension, &*advice.cases[0]));
    assert_eq!(Vec::from_iter(advice), [(ACCURACY, "60"), (SAFETY, "7")]);
}
