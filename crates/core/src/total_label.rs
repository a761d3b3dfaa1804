//! Recognises the labels of rows that summarise other rows, such as `Total` and `Closing balance`.

/// How clearly a cell says that its row summarises others, from the weakest sign to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TotalLabel {
    /// It has a word that totals often have, and entries too: `All sites`, `Net result`.
    Hint,
    /// It starts or ends with "total", as `East Total` does, and as a company's name may.
    Partly,
    /// It says what is totalled: `Total expenses`, `Sum of all items`.
    Phrase,
    /// It says nothing else: `Grand total`, `合计：`, `Average`.
    Plain,
    /// It is the balance of an account, and not a transaction: `Closing balance`, `期初余额`.
    Balance,
}

// Each list is separated by spaces. A label of several words is written here as one.
const TOTALS: &str = "total totals subtotal subtotals grandtotal summe gesamt gesamtsumme zwischensumme insgesamt totale \
    totaal subtotaal totalt soustotal итого всего 合计 总计 小计 汇总 共计 合計 總計 総計 小計 합계 소계";

/// These are too common at the start or the end of a name to count unless they stand alone.
const STATISTICS: &str = "sum average avg mean median maximum minimum overall somme suma summa razem toplam 总和 总额 平均 平均值";

/// The words after "total" or "sum" that show it to be no part of a name.
const TOTALLED: &str = "for of with to all per in on by from before after incl excl including excluding amount amounts due \
    expense expenses income revenue revenues sales cost costs assets liabilities equity payments paid charges fees debit debits \
    credit credits deposits withdrawals hours spend spent value net gross general records rows transactions";

const HINTS: &str = "sum sums summary all overall combined altogether everything net gross cumulative ytd balance saldo \
    aggregate trailer alle 累计 全部 总 總";

const BALANCES: &str = "broughtforward carriedforward anfangssaldo endsaldo anfangsbestand endbestand kontostand \
    altersaldo neuersaldo alterkontostand neuerkontostand saldovortrag soldeinitial soldefinal anciensolde \
    nouveausolde saldoinicial saldofinal saldoanterior 期初余额 期末余额 上期余额 本期余额 上期结余 本期结余 上年结转 结转下年 \
    承前页 过次页 期初餘額 期末餘額 前月繰越 次月繰越";

/// The words that stand before "balance" in the label of one. `New Balance` is a shop.
const BEFORE_BALANCE: &str =
    "opening closing starting beginning ending final previous available ledger statement";

/// The words that follow it. `Balance transfer` is a transaction.
const AFTER_BALANCE: &str = "brought carried forward b c bf cf as at on";

/// A longer cell is a description.
const MAX_BYTES: usize = 80;

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl TotalLabel {
    /// What `cell` says, if it is such a label.
    pub fn of(cell: &str) -> Option<Self> {
        let cell = cell.trim();
        if cell.len() >= MAX_BYTES {
            return None;
        }
        let lower = cell.to_lowercase();
        let words: Vec<&str> = split_words(&lower).collect();
        let (first, last) = (*words.first()?, *words.last()?);
        let joined = words.concat();
        // Chinese and Japanese have no spaces between words.
        let has_unspaced = |list: &str, test: fn(&str, &str) -> bool| {
            !joined.is_ascii()
                && list.split(' ').any(|word| !word.is_ascii() && test(&joined, word))
        };

        if is_in(BALANCES, &joined)
            || has_unspaced(BALANCES, |text, word| text.starts_with(word))
            || names_a_balance(&words)
        {
            return Some(Self::Balance);
        }
        if is_in(TOTALS, &joined) || is_in(STATISTICS, &joined) {
            return Some(Self::Plain);
        }
        if let [opening, next, ..] = words[..]
            && (is_in(TOTALS, opening) || opening == "sum" || (opening, next) == ("grand", "total"))
            && (is_in(TOTALLED, next)
                || opening != "total" && opening != "sum"
                || is_sentence_case(cell))
        {
            return Some(Self::Phrase);
        }
        if is_in(TOTALS, first)
            || is_in(TOTALS, last)
            || has_unspaced(TOTALS, |text, word| text.starts_with(word) || text.ends_with(word))
        {
            return Some(Self::Partly);
        }
        let is_hint = |word: &&str| is_in(HINTS, word) || is_in(TOTALS, word);
        let has_hint =
            words.iter().any(is_hint) || has_unspaced(HINTS, |text, word| text.contains(word));
        has_hint.then_some(Self::Hint)
    }
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn names_a_balance(words: &[&str]) -> bool {
    match words {
        [before, "balance", rest @ ..] if is_in(BEFORE_BALANCE, before) => rest
            .first()
            .is_none_or(|next| is_in(AFTER_BALANCE, next) || next.starts_with(char::is_numeric)),
        ["balance", next, ..] => is_in(AFTER_BALANCE, next),
        _ => false,
    }
}

/// Whether only the first word has a capital, as in `Total food`. Each word of a name would have one.
fn is_sentence_case(cell: &str) -> bool {
    cell.starts_with(char::is_uppercase)
        && split_words(cell).nth(1).is_some_and(|word| word.starts_with(char::is_lowercase))
}

#[cfg(test)]
mod tests {
    use super::TotalLabel::{self, Balance, Hint, Partly, Phrase, Plain};

    #[test]
    fn a_label_is_told_from_a_name() {
        for (cell, label) in [
            ("Grand total:", Some(Plain)),
            ("合计：", Some(Plain)),
            ("TOTAL EXPENSES", Some(Phrase)),
            ("Total food", Some(Phrase)),
            ("Sum of all items", Some(Phrase)),
            ("Total Energies", Some(Partly)),
            ("甲 汇总", Some(Partly)),
            ("All sites", Some(Hint)),
            ("New Balance", Some(Hint)),
            ("Balance transfer", Some(Hint)),
            ("Closing balance 31 March", Some(Balance)),
            ("BALANCE B/F", Some(Balance)),
            ("期末余额", Some(Balance)),
            ("Rent", None),
        ] {
            assert_eq!(TotalLabel::of(cell), label, "{cell}");
        }
    }
}
