//! What the words before a value, or the name of its column, say that it is.

use crate::kind::Kind;

/// How far from a value its name may stand, in bytes.
const REACH: usize = 48;

/// How far the key of a JSON list may stand from an item. A longer list is cut into chunks, each with the key.
const LIST_REACH: usize = 8192;

// Each list is parted by commas.
const CARD: &str = "card,cards,cardnumber,creditcard,visa,mastercard,amex,unionpay,cc,ccn,pan,karte,tarjeta,卡,银联";
const RESIDENT_ID: &str = "身份证,身份證,证件,identity";
const SSN: &str = "ssn,ssns,social security,socialsecurity";
const PHONE: &str =
    "phone,telephone,tel,mobile,cell,call,fax,whatsapp,text me,电话,電話,手机,手機,致电";
const PASSWORD: &str = "password,passwd,pwd,passphrase,db pass,secret,密码,密碼,口令";
const KEY: &str = "apikey,api key,access key,secret key,account key,private key,app key,auth key,secret,access token,\
                   auth token,api token,refresh token,bearer,authorization basic,密钥,令牌";
const OTHER: &str = "order,tracking,invoice,transaction,txn,serial,reference,ref,ticket,shipment,parcel,package,waybill,\
                     awb,fedex,ups,usps,dhl,sku,ean,upc,gtin,isbn,barcode,imei,iccid,timestamp,ts,trace,receipt,booking,\
                     confirmation,part no,batch,seed,amount,单,單,流水,序列,快递,发票,条码,时间戳,交易";

/// What stands between a name and its value, as in `order no. is`.
const FILLERS: &str = "number,num,no,nr,id,code,is,was,编号,編號,号码,号,號,是,为,為,码";

/// The words of the clause before a value, in lower case with a space between each two.
pub(super) struct Label(String);

impl Label {
    /// Of the text that ends where the value starts.
    pub(super) fn before(text: &str) -> Self {
        let text = before_list(text).unwrap_or(text);
        let near = &text[text.ceil_char_boundary(text.len().saturating_sub(REACH))..];
        // A question may be answered by the number: `my card? 4111…`.
        let clause = near.rsplit([',', ';', '。']).next().unwrap_or_default();
        let (mut words, mut previous) = (String::with_capacity(REACH), ' ');
        for c in clause.chars() {
            let starts_word = !previous.is_alphanumeric()
                || (previous.is_ascii_lowercase() && c.is_ascii_uppercase())
                || previous.is_ascii() != c.is_ascii();
            if c.is_alphanumeric() {
                words.extend(starts_word.then_some(' '));
                words.push(c.to_ascii_lowercase());
            }
            previous = c;
        }
        Self(words)
    }

    fn words(kind: &Kind) -> &'static str {
        match kind {
            Kind::Card => CARD,
            Kind::ResidentId => RESIDENT_ID,
            Kind::Ssn => SSN,
            Kind::Phone => PHONE,
            _ => PASSWORD,
        }
    }

    /// Whether it speaks of `kind` anywhere.
    pub(super) fn mentions(&self, kind: &Kind) -> bool {
        let has = |name: &str| {
            self.0.match_indices(name).any(|(at, _)| {
                let (before, after) = (&self.0[..at], &self.0[at + name.len()..]);
                !name.is_ascii()
                    || (before.ends_with(' ') && (after.is_empty() || after.starts_with(' ')))
            })
        };
        Self::words(kind).split(',').any(has)
    }

    /// Whether it is the name of a `kind`, as `card_number` is and `card_created` is not.
    pub(super) fn names(&self, kind: &Kind) -> bool {
        let is_flag = [" has ", " is ", " use ", " reset ", " forgot "]
            .iter()
            .any(|verb| self.0.starts_with(verb));
        self.ends_with(Self::words(kind)) && !(*kind == Kind::Secret && is_flag)
    }

    pub(super) fn names_a_key(&self) -> bool {
        self.ends_with(KEY)
    }

    /// Whether it says that a number which passes for `kind` is something else, such as an order's.
    pub(super) fn denies(&self, kind: &Kind) -> bool {
        let is_id = self.0.ends_with(" id") && matches!(kind, Kind::Card | Kind::Phone);
        (is_id || self.ends_with(OTHER)) && !self.mentions(kind)
    }

    /// Whether its last word but for fillers is one of `names`.
    fn ends_with(&self, names: &str) -> bool {
        let strip = |text: &str, end: &str| {
            text.strip_suffix(end)
                .filter(|rest| !end.is_ascii() || rest.ends_with(' '))
                .map(str::len)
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

/// If `text` ends inside a JSON list of plain values, the text up to the end of that list's key.
fn before_list(text: &str) -> Option<&str> {
    let start = text.len().saturating_sub(LIST_REACH);
    let at = start + memchr::memrchr3(b'[', b']', b':', &text.as_bytes()[start..])?;
    let before = text[..at].trim_end();
    (text.as_bytes()[at] == b'[' && before.ends_with("\":")).then_some(before)
}

/// Whether a value under this name may be sensitive though nothing in the value shows that.
pub fn names_sensitive_data(name: &str) -> bool {
    let label = Label::before(name);
    label.names_a_key()
        || [Kind::Card, Kind::Ssn, Kind::Phone, Kind::Secret].iter().any(|kind| label.names(kind))
}
