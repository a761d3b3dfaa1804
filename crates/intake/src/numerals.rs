//! Formats the numbers of list items in the styles that Word and HTML support.

const LATIN: &str = "abcdefghijklmnopqrstuvwxyz";
const RUSSIAN: &str = "абвгдежзиклмнопрстуфхцчшщыэюя";

/// The alphabets that start again after their last letter, by Word's names (ECMA-376, 17.18.59).
const ALPHABETS: [(&str, &str); 12] = [
    ("aiueo", "ｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜｦﾝ"),
    (
        "aiueoFullWidth",
        "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン",
    ),
    ("iroha", "ｲﾛﾊﾆﾎﾍﾄﾁﾘﾇﾙｦﾜｶﾖﾀﾚｿﾂﾈﾅﾗﾑｳヰﾉｵｸﾔﾏｹﾌｺｴﾃｱｻｷﾕﾒﾐｼヱﾋﾓｾｽﾝ"),
    (
        "irohaFullWidth",
        "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン",
    ),
    ("ganada", "가나다라마바사아자차카타파하"),
    ("chosung", "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
    ("hebrew2", "אבגדהוזחטיכלמנסעפצקרשת"),
    ("arabicAlpha", "أبتثجحخدذرزسشصضطظعغفقكلمنهوي"),
    ("arabicAbjad", "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ"),
    ("thaiLetters", "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ"),
    ("hindiVowels", "कखगघङचछजझञटठडढणतथदधनऩपफबभमयरऱलळऴवशषसह"),
    ("hindiConsonants", "अआइईउऊऋऌऍऎएऐऑऒओऔ"),
];

/// Formats `number` in the style that Word calls `format`, falling back to decimal digits.
pub(crate) fn format_numeral(number: u32, format: &str) -> String {
    let nth = |symbols: &str| symbols.chars().nth(number as usize - 1).map(String::from);
    let formatted = match format {
        "none" => Some(String::new()),
        "decimalZero" => Some(format!("{number:02}")),
        _ if !(1..4000).contains(&number) => None,
        "lowerLetter" => Some(repeated_letter(LATIN, number)),
        "upperLetter" => Some(repeated_letter(LATIN, number).to_uppercase()),
        "lowerRoman" => Some(roman(number).to_lowercase()),
        "upperRoman" => Some(roman(number)),
        "russianLower" => Some(repeated_letter(RUSSIAN, number)),
        "russianUpper" => Some(repeated_letter(RUSSIAN, number).to_uppercase()),
        _ if let Some((_, letters)) = ALPHABETS.iter().find(|(name, _)| *name == format) => {
            letters.chars().cycle().nth(number as usize - 1).map(String::from)
        }
        "ideographZodiac" => nth("子丑寅卯辰巳午未申酉戌亥"),
        "chineseLegalSimplified" => nth("壹贰叁肆伍陆柒捌玖拾"),
        "ideographLegalTraditional" => nth("壹貳參肆伍陸柒捌玖拾"),
        "koreanCounting" => nth("일이삼사오육칠팔구십"),
        "hebrew1" => nth("אבגדהוזחטי"),
        "ideographTraditional" => nth("甲乙丙丁戊己庚辛壬癸"),
        _ if format.starts_with("decimalEnclosedCircle") => nth("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
        _ if format.contains("Counting") && !format.starts_with("korean") => chinese(number),
        _ => None,
    };
    formatted.unwrap_or_else(|| number.to_string())
}

/// Formats `number` as letters. As in Word, `z` is followed by `aa`, `bb` and so on.
fn repeated_letter(alphabet: &str, number: u32) -> String {
    let length = alphabet.chars().count();
    let index = number as usize - 1;
    alphabet
        .chars()
        .nth(index % length)
        .map(String::from)
        .unwrap_or_default()
        .repeat(index / length + 1)
}

fn roman(mut number: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut formatted = String::new();
    for (value, symbol) in values.into_iter().zip("M CM D CD C XC L XL X IX V IV I".split(' ')) {
        formatted += &symbol.repeat((number / value) as usize);
        number %= value;
    }
    formatted
}

fn chinese(number: u32) -> Option<String> {
    let digit =
        |digit: u32| ["", "一", "二", "三", "四", "五", "六", "七", "八", "九"][digit as usize];
    let hundreds = number / 100;
    let tens = number / 10 % 10;
    let ones = digit(number % 10);
    Some(match (hundreds, tens) {
        (0, 0) => ones.to_owned(),
        (0, 1) => format!("十{ones}"),
        (0, _) => format!("{}十{ones}", digit(tens)),
        (1..10, 0) if ones.is_empty() => format!("{}百", digit(hundreds)),
        (1..10, 0) => format!("{}百零{ones}", digit(hundreds)),
        (1..10, _) => format!("{}百{}十{ones}", digit(hundreds), digit(tens)),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::format_numeral;

    #[test]
    fn numbers_are_formatted_as_in_word() {
        let formatted = [
            (28, "lowerLetter"),
            (1994, "upperRoman"),
            (12, "chineseCounting"),
            (105, "chineseCountingThousand"),
            (0, "upperRoman"),
            (2, "russianLower"),
            (2, "aiueoFullWidth"),
            (16, "ganada"),
        ];
        assert_eq!(
            formatted.map(|(number, format)| format_numeral(number, format)),
            ["bb", "MCMXCIV", "十二", "一百零五", "0", "б", "イ", "나"]
        );
    }
}
