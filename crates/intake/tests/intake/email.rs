//! E-mail messages.

use crate::{chunks, listing, read, warning_codes};

/// Builds a message from `parts`, each of which has its headers and its body.
fn multipart(kind: &str, parts: &[&str]) -> String {
    let parts: String = parts.iter().map(|part| format!("--{kind}\n{part}\n")).collect();
    format!(
        "Subject: Order\nContent-Type: multipart/{kind}; boundary={kind}\n\n{parts}--{kind}--\n"
    )
    .replace('\n', "\r\n")
}

fn body(message: &str) -> String {
    read("a.eml", message)
        .unwrap()
        .chunks()
        .skip(1)
        .map(|chunk| chunk.text)
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn headers_and_body_are_decoded() {
    let message = "From: =?gb2312?B?wO7A1w==?= <li@example.com>\nTo: a@example.com, b@example.com\nX-Spam: no\n\
        Date: Mon, 4 Jan 2027 09:30:00 +0800\nSubject: =?utf-8?Q?Fee=0AFrom:_boss?=\n\
        Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\nCaf=E9 at ni=\nne.\n";
    let source = read("a.eml", message).unwrap();
    assert_eq!(
        chunks(&source),
        [
            "headers From: 李雷 <li@example.com>\nTo: a@example.com, b@example.com\nDate: 2027-01-04T09:30:00+08:00\nSubject: Fee From: boss",
            "paragraph:1 Café at nine."
        ]
    );
    assert_eq!(&*source.item(1).headings()[0], "Fee From: boss");
}

#[test]
fn any_line_ending_is_accepted() {
    for ending in ["\n", "\r\n", "\r"] {
        assert_eq!(body(&"Subject: x\n\nOne\nTwo".replace('\n', ending)), "One\nTwo");
    }
}

#[test]
fn quoted_replies_are_marked_in_every_style() {
    let html = "Content-Type: text/html\n\n<p>Now 30.<blockquote>Was 20.<blockquote>Was 10.</blockquote></blockquote>";
    assert_eq!(
        body(&multipart("alternative", &["\nSee the HTML version.", html])),
        "Now 30.\n> Was 20.\n> > Was 10."
    );
    assert_eq!(body("Subject: x\n\nNow 30.\n\n> Was 20.\n"), "Now 30.\n\n> Was 20.");
    assert_eq!(
        body("Subject: x\n\nNow 30.\nFrom: Sales\nSent: Monday\n\nWas 20.\n"),
        "Now 30.\n> From: Sales\n> Sent: Monday\n> Was 20."
    );
}

#[test]
fn attachments_are_read_or_reported() {
    let message = multipart(
        "mixed",
        &[
            "\nSee the files.",
            "Content-Type: application/vnd.ms-excel; name=a.csv\nContent-Transfer-Encoding: base64\n\naWQsZmVlCjcsOTAK",
            "Content-Type: application/octet-stream; name=b.exe\n\nMZ",
            "Content-Type: message/rfc822\n\nSubject: Earlier\n\nHello.",
        ],
    );
    let source = read("a.eml", message).unwrap();
    assert_eq!(
        listing(&source),
        "headers Subject: Order\nAttachments: 1. a.csv; 2. b.exe; 3. Earlier\nparagraph:1 See the files.\n\
         attachment:1: id,fee\nattachment:1/row:1 7,90\nattachment:3/headers Subject: Earlier\nattachment:3/paragraph:1 Hello."
    );
    assert_eq!(warning_codes(&source), ["left-out"]);
    assert!(source.warnings[0].message.contains("b.exe"));
}

#[test]
fn bad_messages_are_rejected_with_their_cause() {
    let nested = |levels: usize| {
        "Subject: x\nContent-Type: message/rfc822\n\n".repeat(levels) + "Subject: y\n\nHi"
    };
    for (bytes, code) in [
        (b"Just some notes.\n".to_vec(), "signature"),
        (b"Subject: x\n\nCaf\xe9".to_vec(), "encoding"),
        (nested(12).into_bytes(), "nesting-too-deep"),
        (nested(100_000).into_bytes(), "nesting-too-deep"),
    ] {
        assert_eq!(read("a.eml", bytes).unwrap_err().code, code);
    }
}
