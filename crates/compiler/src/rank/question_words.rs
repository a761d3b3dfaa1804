//! Question words, which say nothing about the subject of a query.
//!
//! BM25 already gives common words a low weight. These words are common in questions but rare in
//! documents, so it would treat them as the most informative terms.

const ENGLISH: [&str; 22] = [
    "what", "which", "who", "whom", "whose", "why", "how", "when", "where", "do", "does", "did",
    "can", "could", "should", "would", "there", "i", "me", "my", "you", "please",
];

/// A longer word comes before any word that it contains.
const CHINESE: [&str; 19] = [
    "为什么",
    "什么",
    "怎么样",
    "怎么",
    "怎样",
    "如何",
    "哪些",
    "哪个",
    "哪里",
    "哪",
    "有没有",
    "是不是",
    "能不能",
    "多少",
    "请问",
    "吗",
    "呢",
    "我们",
    "我",
];

/// Replaces each Chinese question word in `text` with a space. This also removes the character
/// pairs that it forms with its neighbors.
pub(super) fn without_chinese(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let present = CHINESE.iter().filter(|word| text.contains(**word));
    present.fold(text.to_owned(), |text, word| text.replace(word, " "))
}

/// Returns whether the lowercase `word` is an English question word.
pub(super) fn is_english(word: &str) -> bool {
    ENGLISH.contains(&word)
}
