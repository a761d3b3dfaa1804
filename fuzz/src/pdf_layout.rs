//! Fuzzes the layout analysis of PDFs. Random bytes are rarely a PDF, so every four bytes of an
//! input draw a word or a line on a coarse grid, where they often line up as a table's do.

use cuecard::Attachment;

const WORDS: [&str; 24] = [
    "Item",
    "Total",
    "Unit price",
    "12",
    "1,250.00",
    "\\(3.5\\)",
    "2026",
    "1 May",
    "$",
    "-",
    "n/a",
    "Name:",
    "and the rest of",
    "a long line of running text that goes on",
    "Table 1",
    "Page 2 of 3",
    "........",
    "--------",
    "Sales . . . . . 7",
    "1.",
    "re-",
    "12 34 56",
    "continued",
    "\\302e",
];

/// The byte that starts a new page.
const NEW_PAGE: u8 = u8::MAX;

pub(crate) fn run(input: &[u8]) {
    let pages: Vec<String> = input.split(|&byte| byte == NEW_PAGE).take(6).map(draw).collect();
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 10 + 2 * page)).collect();
    let fonts = "/R<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/B<</Type/Font/Subtype/Type1/BaseFont/Courier>>";
    let mut file = format!(
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n\
         2 0 obj<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 500 260]/Resources<</Font<<{fonts}>>>>>>endobj\n",
        pages.len()
    );
    for (content, id) in pages.iter().zip((10..).step_by(2)) {
        let stream = id + 1;
        let length = content.len();
        file += &format!("{id} 0 obj<</Type/Page/Parent 2 0 R/Contents {stream} 0 R>>endobj\n");
        file += &format!("{stream} 0 obj<</Length {length}>>stream\n{content}\nendstream endobj\n");
    }
    file += "trailer<</Root 1 0 R>>\n%%EOF";
    crate::documents::check(&Attachment::bytes("a.pdf", file.into_bytes()));
}

/// Converts `commands` to a content stream. Each has a kind, a column, a row and a word or a length.
fn draw(commands: &[u8]) -> String {
    let draw_one = |&[kind, column, row, value]: &[u8; 4]| {
        let x = 10 + 15 * i32::from(column % 32);
        let y = 250 - 4 * i32::from(row % 64);
        let word = WORDS[usize::from(value) % WORDS.len()];
        let length = 4 * i32::from(value % 128);
        match kind % 10 {
            0 => format!("{} {y} m {} {y} l S\n", x - 3, x + length),
            1 => format!("{0} {y} m {0} {1} l S\n", x - 3, y - length),
            2 => format!("q 0.8 g {} {y} {length} 12 re f Q\n", x - 3),
            3 => format!("BT /B 10 Tf {x} {y} Td ({word}) Tj ET\n"),
            4 => format!("BT /R {} Tf {x} {y} Td ({word}) Tj ET\n", kind / 10),
            5 => format!("BT /R 10 Tf 0 1 -1 0 {x} {y} Tm ({word}) Tj ET\n"),
            _ => format!("BT /R 10 Tf {x} {y} Td ({word}) Tj ET\n"),
        }
    };
    commands.as_chunks().0.iter().map(draw_one).collect()
}

/// Returns a table with and without rules, each on one page and on two.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let row = |row: u8| {
        [0, 1, 2]
            .map(|column| [6, 6 * column, 6 + 4 * row, if row == 0 { column } else { 3 + column }])
    };
    let aligned: Vec<u8> = (0..12).flat_map(row).flatten().collect();
    let horizontal = (0..13).flat_map(|row| [0, 0, 3 + 4 * row, 67]);
    let vertical = (0..4).flat_map(|column| [1, 6 * column, 3, 48]);
    let ruled: Vec<u8> = aligned.iter().copied().chain(horizontal).chain(vertical).collect();
    let twice = |page: &[u8]| [page, &[NEW_PAGE], page].concat();
    vec![twice(&aligned), twice(&ruled), aligned, ruled]
}
