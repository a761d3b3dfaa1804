//! Recognises the labels of rows that summarise other rows, such as `Total` and `Closing balance`.

/// How strongly a cell indicates that its row summarises other rows, from weakest to strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TotalLabel {
    /// Contains a word that is common in totals but also appears in data rows: `All sites`, `Net result`.
    Hint,
    /// Starts or ends with "total", like `East Total`. A company name can do the same.
    TotalInName,
    /// Names a statistic other than a sum: `Average`, `Maximum`, `Number of rows`. The same words can
    /// also name a plan or a rating.
    Statistic,
    /// Names either an account balance or a payment of one: `Balance`, `Final balance`, `余额`.
    PossibleBalance,
    /// States what is being totalled: `Total expenses`, `Sum of all items`.
    Phrase,
    /// Consists only of a word for "total": `Grand total`, `合计：`.
    Plain,
    /// Names an account balance and cannot be a transaction: `Closing balance`, `期初余额`.
    Balance,
}

// The lists below are separated by spaces, so a multi-word label is written without its spaces.

/// Words for "total" in several languages.
const TOTALS: &str = "total totals subtotal subtotals grandtotal summe gesamt gesamtsumme zwischensumme insgesamt totale \
    totaal subtotaal totalt soustotal итого всего 合计 总计 小计 汇总 共计 合計 總計 総計 小計 합계 소계";

/// Words that count only as a whole label, because names often start or end with them.
const SUMS: &str = "sum overall somme suma summa razem toplam 总和 总额";

/// Whole labels for [`TotalLabel::Statistic`].
const STATISTICS: &str = "average avg mean median maximum max minimum min count ytd yeartodate 平均 平均值 最大值 最小值 笔数";

/// Words that, after "total" or "sum", show that the cell is not a proper name.
const WORDS_AFTER_TOTAL: &str = "for of with to all per in on by from before after incl excl including excluding amount amounts due \
    expense expenses income revenue revenues sales cost costs assets liabilities equity payments paid charges fees debit debits \
    credit credits deposits withdrawals hours spend spent value net gross general records rows transactions";

/// Words for [`TotalLabel::Hint`].
const HINTS: &str = "sum sums summary all overall combined altogether everything net gross netto brutto cumulative ytd balance saldo \
    aggregate trailer alle 累计 全部 总 總";

/// Whole labels for [`TotalLabel::Balance`].
const BALANCES: &str = "broughtforward carriedforward anfangssaldo endsaldo anfangsbestand endbestand kontostand \
    altersaldo neuersaldo alterkontostand neuerkontostand saldovortrag soldeinitial soldefinal anciensolde \
    nouveausolde saldoinicial saldofinal saldoanterior 期初余额 期末余额 上期余额 本期余额 上期结余 本期结余 上年结转 结转下年 \
    承前页 过次页 期初餘額 期末餘額 前月繰越 次月繰越";

/// Words that, next to "balance", show that the cell is an account balance.
const BALANCE_QUALIFIERS: &str = "opening closing starting beginning ending start end previous brought carried forward fwd f bf cf";

/// Other words allowed in a balance label. The list excludes the shop `New Balance` and the transaction
/// `Balance transfer`.
const BALANCE_WORDS: &str = "balance bal final current available ledger statement account book cleared running \
    outstanding remaining total due the of b c d";

/// Words that introduce a date or a period at the end of a balance label.
const BEFORE_DATE: &str = "as at on for";

/// A cell of this length or more is a description, not a label.
const MAX_LABEL_BYTES: usize = 80;

fn list_contains(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl TotalLabel {
    /// Classifies `cell`, or returns `None` if it does not look like a summary label.
    pub fn of(cell: &str) -> Option<Self> {
        let cell = cell.trim();
        if cell.len() >= MAX_LABEL_BYTES {
            return None;
        }
        let lower = cell.to_lowercase();
        let words: Vec<&str> = split_words(&lower).collect();
        let first = *words.first()?;
        let last = *words.last()?;
        let joined = words.concat();
        // Chinese and Japanese have no spaces between words.
        let matches_unspaced = |list: &str, test: fn(&str, &str) -> bool| {
            !joined.is_ascii()
                && list.split(' ').any(|word| !word.is_ascii() && test(&joined, word))
        };

        if list_contains(BALANCES, &joined)
            || matches_unspaced(BALANCES, |text, word| text.starts_with(word))
        {
            return Some(Self::Balance);
        }
        if let Some(label) = balance_label(&words, cell) {
            return Some(label);
        }
        if joined.ends_with("余额") || joined.ends_with("餘額") {
            return Some(Self::PossibleBalance);
        }
        if list_contains(TOTALS, &joined) || list_contains(SUMS, &joined) {
            return Some(Self::Plain);
        }
        if list_contains(STATISTICS, &joined)
            || words.starts_with(&["number", "of"])
            || joined.ends_with("累计")
        {
            return Some(Self::Statistic);
        }
        if let [opening, next, ..] = words[..]
            && (list_contains(TOTALS, opening)
                || opening == "sum"
                || (opening, next) == ("grand", "total"))
            && (list_contains(WORDS_AFTER_TOTAL, next)
                || opening != "total" && opening != "sum"
                || is_sentence_case(cell))
        {
            return Some(Self::Phrase);
        }
        if list_contains(TOTALS, first)
            || list_contains(TOTALS, last)
            || matches_unspaced(TOTALS, |text, word| text.starts_with(word) || text.ends_with(word))
        {
            return Some(Self::TotalInName);
        }
        let is_hint = |word: &&str| list_contains(HINTS, word) || list_contains(TOTALS, word);
        let has_hint =
            words.iter().any(is_hint) || matches_unspaced(HINTS, |text, word| text.contains(word));
        has_hint.then_some(Self::Hint)
    }
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Classifies `cell`, already split into `words`, if it is a balance label.
fn balance_label(words: &[&str], cell: &str) -> Option<TotalLabel> {
    let is_known =
        |word: &str| list_contains(BALANCE_WORDS, word) || list_contains(BALANCE_QUALIFIERS, word);
    let length = words
        .iter()
        .take_while(|word| is_known(word) || **word == "new" && is_sentence_case(cell))
        .count();
    let (label, rest) = words.split_at(length);
    if !label.contains(&"balance") && !label.contains(&"bal") {
        return None;
    }
    let has_qualifier = label.iter().any(|word| list_contains(BALANCE_QUALIFIERS, word));
    let has_digit = rest.iter().any(|word| word.starts_with(char::is_numeric));
    let is_whole_cell = match rest {
        [] => true,
        [next, ..] if list_contains(BEFORE_DATE, next) => {
            has_qualifier || has_digit || *next == "as"
        }
        // The label may be followed by a date or a currency code.
        [next, ..] => {
            has_qualifier && has_digit
                || next.starts_with(char::is_numeric)
                || rest.len() == 1 && next.len() == 3 && has_qualifier
        }
    };
    if !is_whole_cell {
        return None;
    }
    Some(if has_qualifier || has_digit { TotalLabel::Balance } else { TotalLabel::PossibleBalance })
}

/// Returns whether the first word is capitalised and the second is not, as in `Total food`. A proper
/// name would capitalise both.
fn is_sentence_case(cell: &str) -> bool {
    cell.starts_with(char::is_uppercase)
        && split_words(cell).nth(1).is_some_and(|word| word.starts_with(char::is_lowercase))
}

#[cfg(test)]
mod tests {
    use super::TotalLabel::{
        self, Balance, Hint, Phrase, Plain, PossibleBalance, Statistic, TotalInName,
    };

    #[test]
    fn labels_are_distinguished_from_names() {
        for (cell, label) in [
            ("Grand total:", Some(Plain)),
            ("合计：", Some(Plain)),
            ("TOTAL EXPENSES", Some(Phrase)),
            ("Total food", Some(Phrase)),
            ("Sum of all items", Some(Phrase)),
            ("Total Energies", Some(TotalInName)),
            ("甲 汇总", Some(TotalInName)),
            ("All sites", Some(Hint)),
            ("New Balance", Some(Hint)),
            ("Balance transfer", Some(Hint)),
            ("Closing balance 31 March", Some(Balance)),
            ("BALANCE B/F", Some(Balance)),
            ("期末余额", Some(Balance)),
            ("Closing available balance for January", Some(Balance)),
            ("Opening balance (GBP)", Some(Balance)),
            ("Bal c/f", Some(Balance)),
            ("Current balance", Some(PossibleBalance)),
            ("账户余额", Some(PossibleBalance)),
            ("Balance on completion", Some(Hint)),
            ("Number of transactions", Some(Statistic)),
            ("Rent", None),
        ] {
            assert_eq!(TotalLabel::of(cell), label, "{cell}");
        }
    }
}
