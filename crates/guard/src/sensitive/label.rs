//! Classifies a value by its label: the words before it, or the name of its column.

use crate::kind::Kind;

/// How many bytes before a value are searched for its label.
const MAX_LABEL_DISTANCE: usize = 48;

/// How many bytes before a JSON array item are searched for the array's key. A longer array is
/// split into chunks that each repeat the key.
const MAX_ARRAY_KEY_DISTANCE: usize = 8192;

// The label words for each kind of value, separated by commas.
const CARD: &str = "card,cards,cardnumber,creditcard,visa,mastercard,amex,unionpay,cc,ccn,pan,karte,tarjeta,卡,银联";
const RESIDENT_ID: &str = "身份证,身份證,证件,identity";
const SSN: &str = "ssn,ssns,social security,socialsecurity";
const PHONE: &str =
    "phone,telephone,tel,mobile,cell,call,fax,whatsapp,text me,电话,電話,手机,手機,致电";
const PASSWORD: &str = "password,passwd,pwd,passphrase,db pass,secret,密码,密碼,口令";
const KEY: &str = "apikey,api key,access key,secret key,account key,private key,app key,auth key,secret,access token,\
                   auth token,api token,refresh token,bearer,authorization basic,密钥,令牌";
const NOT_SENSITIVE: &str = "order,tracking,invoice,transaction,txn,serial,reference,ref,ticket,shipment,parcel,package,waybill,\
                     awb,fedex,ups,usps,dhl,sku,ean,upc,gtin,isbn,barcode,imei,iccid,timestamp,ts,trace,receipt,booking,\
                     confirmation,part no,batch,seed,amount,单,單,流水,序列,快递,发票,条码,时间戳,交易";

/// Filler words between a label and its value, as in `order no. is`.
const FILLERS: &str = "number,num,no,nr,id,code,is,was,编号,編號,号码,号,號,是,为,為,码";

/// The words of the clause before a value, in lowercase and each preceded by a space.
pub(super) struct Label(String);

impl Label {
    /// Extracts the label from `text`, which ends where the value starts.
    pub(super) fn before(text: &str) -> Self {
        let text = before_array(text).unwrap_or(text);
        let near = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_LABEL_DISTANCE))..];
        // `?` does not end the clause, because the number may answer a question: `my card? 4111…`.
        let clause = near.rsplit([',', ';', '。']).next().unwrap_or_default();
        let mut words = String::with_capacity(MAX_LABEL_DISTANCE);
        let mut previous = ' ';
        for c in clause.chars() {
            let starts_word = !previous.is_alphanumeric()
                || (previous.is_ascii_lowercase() && c.is_ascii_uppercase())
                || previous.is_ascii() != c.is_ascii();
            if c.is_alphanumeric() {
                if starts_word {
                    words.push(' ');
                }
                words.push(c.to_ascii_lowercase());
            }
            previous = c;
        }
        Self(words)
    }

    /// Returns the comma-separated label words for `kind`.
    fn keywords(kind: &Kind) -> &'static str {
        match kind {
            Kind::Card => CARD,
            Kind::ResidentId => RESIDENT_ID,
            Kind::Ssn => SSN,
            Kind::Phone => PHONE,
            _ => PASSWORD,
        }
    }

    /// Whether the label mentions `kind` anywhere.
    pub(super) fn mentions(&self, kind: &Kind) -> bool {
        let has = |name: &str| {
            self.0.match_indices(name).any(|(at, _)| {
                let before = &self.0[..at];
                let after = &self.0[at + name.len()..];
                !name.is_ascii()
                    || (before.ends_with(' ') && (after.is_empty() || after.starts_with(' ')))
            })
        };
        Self::keywords(kind).split(',').any(has)
    }

    /// Whether the label names a value of `kind`. For example, `card_number` names a card but
    /// `card_created` does not.
    pub(super) fn names(&self, kind: &Kind) -> bool {
        // A field such as `has_password` holds a boolean, not the password.
        let is_flag = [" has ", " is ", " use ", " reset ", " forgot "]
            .iter()
            .any(|verb| self.0.starts_with(verb));
        self.ends_with(Self::keywords(kind)) && !(*kind == Kind::Secret && is_flag)
    }

    /// Whether the label names an API key or an access token.
    pub(super) fn names_a_key(&self) -> bool {
        self.ends_with(KEY)
    }

    /// Whether the label shows that a number that looks like `kind` is something else, such as an
    /// order number.
    pub(super) fn rules_out(&self, kind: &Kind) -> bool {
        let is_id = self.0.ends_with(" id") && matches!(kind, Kind::Card | Kind::Phone);
        (is_id || self.ends_with(NOT_SENSITIVE)) && !self.mentions(kind)
    }

    /// Whether the last word of the label, ignoring filler words, is one of `names`.
    fn ends_with(&self, names: &str) -> bool {
        let strip = |text: &str, end: &str| {
            let rest = text.strip_suffix(end)?;
            let is_whole_word = !end.is_ascii() || rest.ends_with(' ');
            is_whole_word.then_some(rest.len())
        };
        let mut rest = &*self.0;
        while !names.split(',').any(|name| strip(rest, name).is_some()) {
            match FILLERS.split(',').find_map(|filler| strip(rest, filler)) {
                Some(length) => rest = rest[..length].trim_end(),
                None => return false,
            }
        }
        true
    }
}

/// If `text` ends inside a JSON array of scalars, returns the text up to the end of that array's
/// key.
fn before_array(text: &str) -> Option<&str> {
    let start = text.len().saturating_sub(MAX_ARRAY_KEY_DISTANCE);
    let at = start + memchr::memrchr3(b'[', b']', b':', &text.as_bytes()[start..])?;
    let before = text[..at].trim_end();
    (text.as_bytes()[at] == b'[' && before.ends_with("\":")).then_some(before)
}

/// Whether a field with this name may hold sensitive data that cannot be recognized from the value
/// alone.
pub fn is_sensitive_field_name(name: &str) -> bool {
    let label = Label::before(name);
    label.names_a_key()
        || [Kind::Card, Kind::Ssn, Kind::Phone, Kind::Secret].iter().any(|kind| label.names(kind))
}
