//! What the names of columns and the labels of rows mean, however they are spelt.

/// Whether two names of a column differ only in letter case and separators, as `Order ID` and
/// `order_id` do.
pub fn is_same_column(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// The position of the column `name`: spelt exactly so, or else the only one that is the same name.
pub fn find_column<'a>(
    columns: impl IntoIterator<Item = &'a String> + Clone,
    name: &str,
) -> Option<usize> {
    columns.clone().into_iter().position(|column| column == name).or_else(|| {
        let mut alike =
            columns.into_iter().enumerate().filter(|(_, column)| is_same_column(column, name));
        alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
    })
}

/// How plainly a cell says that its row adds up others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TotalLabel {
    /// It says nothing else: `Grand total`, `合计：`, `Average`.
    Plain,
    /// It starts or ends so, as `East Total` does, and a company's name may.
    Partly,
}

impl TotalLabel {
    /// What `cell` says, if it is such a label.
    pub fn of(cell: &str) -> Option<Self> {
        const WORDS: [&str; 21] = [
            "total",
            "totals",
            "subtotal",
            "grandtotal",
            "summe",
            "gesamt",
            "gesamtsumme",
            "zwischensumme",
            "totale",
            "итого",
            "合计",
            "总计",
            "小计",
            "汇总",
            "共计",
            "合計",
            "總計",
            "総計",
            "小計",
            "합계",
            "소계",
        ];
        // Too common as the start or end of a name.
        const ALONE: [&str; 10] = [
            "sum",
            "average",
            "avg",
            "mean",
            "median",
            "maximum",
            "minimum",
            "总和",
            "平均",
            "平均值",
        ];
        let lower = Some(cell).filter(|cell| cell.len() < 80)?.to_lowercase();
        let words: Vec<&str> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let (joined, ends) = (words.concat(), [words.first()?, words.last()?]);
        let is_at_an_end = |word: &&str| {
            ends.contains(&word)
                || (!word.is_ascii() && (joined.starts_with(word) || joined.ends_with(word)))
        };
        match ALONE.contains(&&*joined) || WORDS.contains(&&*joined) {
            true => Some(Self::Plain),
            false => WORDS.iter().any(is_at_an_end).then_some(Self::Partly),
        }
    }
}
