//! What the words beside a number, or the name of its column, say that it is.

use cuecard_core::Row;

use super::{card, ids};
use crate::kind::{Hit, Kind};

/// How far from a number its name may stand, in bytes.
const REACH: usize = 48;

/// The most cells of a column that are looked at.
const SAMPLE: usize = 64;

const CARD: [&str; 17] = [
    "card",
    "cards",
    "cardnumber",
    "creditcard",
    "credit",
    "debit",
    "visa",
    "mastercard",
    "amex",
    "unionpay",
    "cc",
    "ccn",
    "pan",
    "卡",
    "银联",
    "karte",
    "tarjeta",
];
const RESIDENT_ID: [&str; 4] = ["身份证", "身份證", "证件", "identity"];
const SSN: [&str; 4] = ["ssn", "ssns", "social", "socialsecurity"];
const PHONE: [&str; 13] = [
    "phone",
    "telephone",
    "tel",
    "mobile",
    "cell",
    "call",
    "fax",
    "whatsapp",
    "电话",
    "電話",
    "手机",
    "手機",
    "致电",
];
const SECRET: [&str; 10] =
    ["password", "passwd", "pwd", "secret", "apikey", "密码", "密碼", "密钥", "口令", "passphrase"];
const OTHER: [&str; 45] = [
    "order",
    "tracking",
    "invoice",
    "transaction",
    "txn",
    "serial",
    "reference",
    "ref",
    "ticket",
    "shipment",
    "parcel",
    "waybill",
    "awb",
    "sku",
    "ean",
    "upc",
    "gtin",
    "isbn",
    "barcode",
    "imei",
    "iccid",
    "timestamp",
    "ts",
    "time",
    "trace",
    "part",
    "receipt",
    "booking",
    "confirmation",
    "case",
    "batch",
    "seed",
    "amount",
    "订单",
    "訂單",
    "单",
    "單",
    "流水",
    "序列",
    "快递",
    "发票",
    "条码",
    "时间戳",
    "交易",
    "编",
];

/// What stands between a name and its value, as in `order no. is`.
const FILLERS: [&str; 15] = [
    "number", "num", "no", "nr", "id", "code", "is", "was", "号码", "号", "號", "是", "为", "為",
    "码",
];

/// The lower-case words near a number.
pub(super) struct Label(String);

impl Label {
    /// Of the text that ends where the number starts.
    pub(super) fn before(text: &str) -> Self {
        let near = &text[text.ceil_char_boundary(text.len().saturating_sub(REACH))..];
        let mut words = String::with_capacity(REACH);
        let mut previous = ' ';
        for c in near.chars() {
            let starts_word = (previous.is_ascii_lowercase() && c.is_ascii_uppercase())
                || previous.is_ascii() != c.is_ascii();
            words.extend(starts_word.then_some(' '));
            // After the end of a sentence or a clause, the name is of something else.
            let is_stop = matches!(c, ',' | ';' | '。' | '?' | '!');
            words.push(if c.is_alphanumeric() {
                c.to_ascii_lowercase()
            } else if is_stop {
                '|'
            } else {
                ' '
            });
            previous = c;
        }
        Self(words)
    }

    fn mentions(&self, names: &[&str]) -> bool {
        let has = |word: &str| {
            names.iter().any(|name| word == *name || (!name.is_ascii() && word.contains(name)))
        };
        self.0.split([' ', '|']).any(has)
    }

    /// Whether its last word but for fillers is one of `names`.
    fn ends_with(&self, names: &[&str]) -> bool {
        let strip = |text: &'_ str, end: &str| {
            let rest = text.strip_suffix(end)?;
            (!end.is_ascii() || !rest.ends_with(|c: char| c.is_ascii_alphabetic()))
                .then_some(rest.len())
        };
        let mut rest = self.0.trim_end();
        while !names.iter().any(|name| strip(rest, name).is_some()) {
            match FILLERS.iter().find_map(|filler| strip(rest, filler)) {
                Some(length) => rest = rest[..length].trim_end(),
                None => return false,
            }
        }
        true
    }

    pub(super) fn says(&self, kind: &Kind) -> bool {
        match kind {
            Kind::Card => self.mentions(&CARD),
            Kind::ResidentId => self.mentions(&RESIDENT_ID),
            Kind::Ssn => self.mentions(&SSN),
            Kind::Phone => self.mentions(&PHONE),
            Kind::Secret => {
                self.ends_with(&SECRET) || self.ends_with(&["api key", "secret key", "private key"])
            }
            _ => false,
        }
    }

    /// Whether it names some other number, such as an order's.
    pub(super) fn says_otherwise(&self) -> bool {
        self.ends_with(&OTHER)
    }
}

/// Whether a value under this name may be sensitive though nothing in the value shows that.
pub fn names_sensitive_data(name: &str) -> bool {
    let label = Label::before(name);
    [Kind::Card, Kind::Ssn, Kind::Secret].iter().any(|kind| label.says(kind))
}

/// Corrects `hits` for a `text` that is one value, by its `names` or, if it is a cell of `row`, by its column.
pub(crate) fn reconsider(text: &str, names: [&str; 2], row: Option<Row<'_>>, hits: &mut Vec<Hit>) {
    const LONGEST_VALUE: usize = 200;
    let value = text.trim();
    if value.len() > LONGEST_VALUE || value.len() < 4 {
        return;
    }
    let column = row.and_then(|row| {
        let columns = || row.table().columns.iter().zip(row.cells());
        let own = columns().position(|(column, cell)| cell == text && column == names[0]);
        Some((row.table(), own.or_else(|| columns().position(|(_, cell)| cell == text))?))
    });
    let labels =
        column.map_or(names, |(table, column)| [&table.columns[column], ""]).map(Label::before);
    let says = |kind: &Kind| labels.iter().any(|label| label.says(kind));
    let says_otherwise = labels.iter().any(Label::says_otherwise);
    let start = text.len() - text.trim_start().len();
    let span = start..start + value.len();
    let is_number = |hit: &Hit| {
        hit.span == span
            && matches!(hit.kind, Kind::Card | Kind::ResidentId | Kind::Ssn | Kind::Phone)
    };
    if let Some(position) = hits.iter().position(is_number) {
        let kind = &hits[position].kind;
        let is_chance = || {
            let Some((table, column)) = column else { return false };
            let rows = (0..table.len()).step_by(table.len().div_ceil(SAMPLE));
            let cells = rows.filter_map(|index| table.row(index).cell(column));
            let alike =
                cells.filter(|cell| cell.len() == text.len() && !cell.contains(char::is_lowercase));
            is_by_chance(alike.map(|cell| super::find(cell).iter().any(|hit| hit.kind == *kind)))
        };
        if labels[0].says_otherwise() || (!says(kind) && (says_otherwise || is_chance())) {
            hits.remove(position);
        }
        return;
    }
    let digits: Vec<u8> = value.bytes().filter(|byte| !matches!(byte, b' ' | b'-')).collect();
    let is_digits = digits.iter().all(u8::is_ascii_digit);
    let kind = match () {
        () if says_otherwise => return,
        () if is_digits && says(&Kind::Card) && card::passes_luhn(&digits) => Kind::Card,
        () if is_digits && says(&Kind::Ssn) && ids::is_ssn(&digits) => Kind::Ssn,
        () if labels[0].says(&Kind::Secret) && super::passwords::is_literal(value) => Kind::Secret,
        () => return,
    };
    hits.retain(|hit| !hit.kind.is_sensitive());
    let rule = if kind == Kind::Secret { "password" } else { "named" };
    hits.insert(0, Hit::new(kind, rule, span));
}

/// Whether so few of several like numbers pass their check that those do by chance, as one in ten will.
pub(super) fn is_by_chance(passes: impl Iterator<Item = bool>) -> bool {
    let (all, passing) =
        passes.fold((0, 0), |(all, passing), passes| (all + 1, passing + usize::from(passes)));
    all >= 5 && passing * 3 <= all
}
