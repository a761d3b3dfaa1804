//! Detection and masking of secrets and personal data.

use cuecard_guard::{Channel, Guard, Kind, Level, MaskKey, Masks, ScanInput};
use serde_json::Value;

use crate::{assert_all, describe_findings, level, masks, sanitize, sanitize_with};

/// Generates key material at run time, so that secret scanners find nothing in this file.
fn random_base64(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect()
}

fn private_key(line_end: &str) -> String {
    let body = random_base64(1610);
    let lines: Vec<&str> =
        body.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap()).collect();
    format!(
        "-----BEGIN RSA {0}-----{line_end}{1}=={line_end}-----END RSA {0}-----",
        "PRIVATE KEY",
        lines.join(line_end)
    )
}

#[test]
fn spans_are_exact_in_english_and_chinese_text() {
    for (before, value, after, kind) in [
        ("我的手机是", "13812345678", "请回电", "phone"),
        ("身份证", "11010519491231002X", "", "resident-id"),
        ("号码", "11010519491231002x", "。", "resident-id"),
        ("卡号", "4111111111111111", "", "card"),
        ("请发邮件到", "ada@example.com", "谢谢", "email"),
        ("Mail ", "a.b+c@mail.example.co.uk", ".", "email"),
        ("", "4111 1111 1111 1111", " 12/27", "card"),
        ("For order 17 I paid with ", "3782-822463-10005", ".", "card"),
        ("", "6205500000000000004", "", "card"),
        ("", "４１１１１１１１１１１１１１１１", "", "card"),
        ("身份证编号：", "11010519491231002X", "", "resident-id"),
        ("Charge my card for the order: ", "4111 1111 1111 1111", "", "card"),
        ("statement-", "4111111111111111", ".txt", "card"),
        ("DB_PASSWORD=", "horse&battery", " # old", "secret"),
        ("https://example.com/?password=", "letmein", "&next=1", "secret"),
        (r#"{"body":"{\"password\": \""#, "correcthorse", r#"\"}"}"#, "secret"),
        ("my password is ", "Summer2024!", " and I cannot log in", "secret"),
        ("账号admin，密码", "Qwe123456", "，登不上", "secret"),
        ("| user | Password |\n|---|---|\n| Ada | ", "correcthorse", " |", "secret"),
        ("", "+8613812345678", "", "phone"),
        ("", "138-1234-5678", "", "phone"),
        ("Ring ", "+44 20 7946 0958", ".", "phone"),
        ("Ring ", "(415) 555-0171", ".", "phone"),
        ("账户", "GB82 WEST 1234 5698 7654 32", "。", "iban"),
        ("", "078-05-1120", "", "ssn"),
        ("SSN: ", "078051120", "", "ssn"),
        ("postgres://ada:", "p@ss%2Fword", "@db.example.com/shop", "secret"),
        ("postgres://ada:", "se/cret", "@db/shop?to=a@b", "secret"),
        ("<password>", "hunter22", "</password>", "secret"),
        ("DB_PASSWORD=", "hunter22", "\n", "secret"),
        ("密钥", &format!("sk-proj-{}", random_base64(40)), "别外传", "secret"),
        ("?key=", &format!("AIza{}", random_base64(35)), "&q=1", "secret"),
        ("api_key = \"", &random_base64(32), "\"", "secret"),
        ("Authorization: Bearer ", &random_base64(30), "", "secret"),
    ] {
        let text = [before, value, after].concat();
        assert_eq!(describe_findings(&text), [format!("{kind}:{value}")]);
        assert_eq!(level(&text), Level::Medium, "{text}");
    }
}

#[test]
fn values_that_only_look_sensitive_are_not_reported() {
    let texts = [
        "order 1234567890123456",
        "order no. 4111111111111111",
        "订单号：4111111111111111",
        r#"{"trackingId":4111111111111111}"#,
        r#"{"id":"4111111111111111"}"#,
        "product,order_id\nGift card,4111111111111111",
        r#"{"method":"card","created":1748503543013}"#,
        "self.password = password1\nsecret: my-tls-secret-v2\nCACHE_KEY=v1-deps-2024-01-15-abc123",
        "npm_package_devDependencies_typescript_eslint",
        "secret: Uint8Array\nDB_PASSWORD=$db_pass\nSECRET=settings.SECRET\nThe password is base64 encoded.",
        r#"{"password": "Passwort"}"#,
        "postgres://user:password@localhost/shop",
        "http://localhost:8080/@scope/name",
        "1748503543012",
        "0.4111111111111111",
        "SO-4111111111111111",
        "110105194912310021",
        "2019 2020 2021 2022 2023 2024 2025 2026 2027",
        "On 2027-01-31 09:30 it cost +1234567.89",
        "logo@2x.png and git@example.com:a/b.git",
        "sk-learn-pipeline-tutorial-2 and task-0123456789abcdefghij",
        "postgres://ada:${PASSWORD}@db/shop",
        "password = read_password(1)\nPASSWORD=os.getenv(\"P\")",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "if line == \"-----BEGIN PRIVATE KEY-----\":\n    raise InvalidKeySpecException",
    ];
    assert_all(texts, |text| describe_findings(text).is_empty());
}

#[test]
fn a_list_of_order_numbers_of_which_a_tenth_pass_luhn_is_unchanged() {
    let list: String =
        (0..50).map(|last| format!("{}\n", 4_111_111_111_111_100_u64 + last)).collect();
    assert_eq!(describe_findings(&list), [""; 0]);
    assert_eq!(describe_findings(&(list + "My card is 4111111111111111")).len(), 1);
}

#[test]
fn api_keys_and_every_part_of_a_private_key_are_masked() {
    let github_key = format!("ghp_{}", random_base64(36));
    let anthropic_key = format!("sk-ant-{}", random_base64(50));
    assert_eq!(
        describe_findings(&format!("{github_key},{anthropic_key}")),
        [format!("secret:{github_key}"), format!("secret:{anthropic_key}")]
    );

    for line_end in ["\n", "\r\n", "\\n", " ", ""] {
        let key = private_key(line_end);
        assert_eq!(
            describe_findings(&format!("Before\n{key}\nAfter")),
            [format!("secret:{key}")],
            "{line_end:?}"
        );
        let has_no_key_material = |sanitized_text: &str| {
            !sanitized_text
                .as_bytes()
                .windows(13)
                .any(|run| run.iter().all(u8::is_ascii_alphanumeric))
        };
        for cut in (60..key.len() - 60).step_by(37) {
            // Scan each part without the other, as when a retriever supplies it.
            for part in [&key[..cut], &key[cut..]] {
                let sanitized_text = sanitize(part, Channel::Document).text;
                assert!(
                    has_no_key_material(&sanitized_text),
                    "{line_end:?} at {cut}: {sanitized_text}"
                );
            }
            let middle =
                ScanInput { shown: cut..cut + 50, ..ScanInput::new(&key, Channel::Document) };
            assert!(has_no_key_material(
                &sanitize_with(&Guard::default(), &crate::masks(), &middle).text
            ));
        }
    }
    for prefix in ["-", "+", "// ", "    12\t", "2027-01-31T09:30:00Z INFO app: "] {
        let key = private_key(&format!("\n{prefix}"));
        assert_eq!(describe_findings(&key), [format!("secret:{key}")], "{prefix:?}");
        for part in [&key[..key.len() / 2], &key[key.len() / 2..], &key[500..1500]] {
            assert!(sanitize(part, Channel::Document).text.len() < 100, "{prefix:?}");
        }
    }
    let key = private_key("\n");
    assert_eq!(
        sanitize(&key[400..500], Channel::Document).text.len(),
        "[SECRET_000000000000]".len()
    );
    assert_eq!(
        sanitize(&key[400..900], Channel::Document).text.len(),
        "[SECRET_000000000000]".len()
    );
    assert_eq!(describe_findings(&key.replace("RSA PRIVATE KEY", "CERTIFICATE")), [""; 0]);
}

#[test]
fn a_control_character_neither_hides_a_value_nor_joins_two() {
    for (text, expected) in [
        ("\u{1b}[32m4111111111111111\u{1b}[0m", "[CARD_437CEE5E1AE7]"),
        (r"\u001b[32m4111111111111111", r"\u001b[32m[CARD_437CEE5E1AE7]"),
        (
            "Ada\u{1f}4111111111111111\u{1f}42\u{1e}12\u{1}34",
            "Ada\t[CARD_437CEE5E1AE7]\t42\n12\t34",
        ),
        ("4111\u{200b}1111\u{7}11111111", "[CARD_437CEE5E1AE7]"),
    ] {
        assert_eq!(sanitize(text, Channel::Document).text, expected);
    }
}

#[test]
fn a_placeholder_ignores_spacing_and_is_unique_to_its_value() {
    let sanitized_text = sanitize("4111 1111 1111 1111, 4111111111111111", Channel::User).text;
    assert_eq!(sanitized_text, "[CARD_437CEE5E1AE7], [CARD_437CEE5E1AE7]");

    let masks = crate::masks();
    let text: String = (1..3000).map(|serial| format!("123-45-{serial:04}\n")).collect();
    let sanitized_text =
        sanitize_with(&Guard::default(), &masks, &ScanInput::new(&text, Channel::Document)).text;
    assert!(!format!("{masks:?}").contains("123-45"));
    assert_eq!(masks.restore_text(&sanitized_text), text);
}

#[test]
fn a_number_in_a_file_name_is_masked_next_to_hyphens_dots_and_letters() {
    let masked = |name: &str| {
        sanitize_with(&Guard::default(), &Masks::default(), &ScanInput::name(name))
            .text
            .into_owned()
    };
    for (name, expected) in [
        ("tax-return-078-05-1120.txt", "tax-return-[SSN].txt"),
        ("2026_078_05_1120_final.pdf", "2026_[SSN]_final.pdf"),
        ("4111111111111111.2027.txt", "[CARD].2027.txt"),
        ("scan4111_1111_1111_1111v2.png", "scan[CARD]v2.png"),
        ("payGB82_WEST_1234_5698_7654_32.csv", "pay[IBAN].csv"),
        ("ID-11010519491231002X-front.jpg", "ID-[RESIDENT_ID]-front.jpg"),
        ("IMG_20270102_123456.jpg", "IMG_20270102_123456.jpg"),
    ] {
        assert_eq!(masked(name), expected);
    }
}

#[test]
fn a_placeholder_depends_on_the_key_and_stands_for_one_value() {
    let guard = Guard::default()
        .with_policy(&serde_json::from_str(r#"{"email": "mask"}"#).unwrap())
        .unwrap();
    let masked = |masks: &Masks, text: &str| {
        sanitize_with(&guard, masks, &ScanInput::new(text, Channel::User)).text.into_owned()
    };
    assert_eq!(masked(&masks(), "4111 1111 1111 1111"), masked(&masks(), "4111111111111111"));
    assert_ne!(
        masked(&masks(), "4111111111111111"),
        masked(&Masks::new(&MaskKey::new("another")), "4111111111111111")
    );

    // The second address starts with a Cyrillic letter.
    let text = "ada@example.com and \u{430}da@example.com";
    let shared_masks = masks();
    let sanitized_text = masked(&shared_masks, text);
    assert!(!sanitized_text.contains('@'));
    assert_eq!(shared_masks.restore_text(&sanitized_text), text);
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn personal_data_in_the_presidio_data_set_is_detected() {
    let data = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    let rows =
        std::fs::read_to_string(std::path::Path::new(&data).join("guard/pii/presidio-synth.jsonl"))
            .unwrap();
    let rows: Vec<Value> = rows.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (label, kind) in [
        ("CREDIT_CARD", Kind::Card),
        ("EMAIL_ADDRESS", Kind::Email),
        ("IBAN_CODE", Kind::Iban),
        ("US_SSN", Kind::Ssn),
    ] {
        let mut exact = 0;
        let mut labelled = 0;
        let mut reported = 0;
        for row in &rows {
            let mut findings = sanitize(row["text"].as_str().unwrap(), Channel::User).findings;
            findings.retain(|finding| finding.kind == kind);
            reported += findings.len();
            for span in row["spans"].as_array().unwrap().iter().filter(|span| span["type"] == label)
            {
                exact += findings
                    .iter()
                    .filter(|finding| span["start"] == finding.start && span["end"] == finding.end)
                    .count();
                labelled += 1;
            }
        }
        assert!(
            labelled > 0 && exact * 100 >= labelled * 99 && reported == exact,
            "{label}: {exact} of {labelled}, {reported} reported"
        );
    }
}
