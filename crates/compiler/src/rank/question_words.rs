//! The words that make a query a question, and say nothing of its subject.
//!
//! BM25 sets common words aside by itself. These are common in questions and rare in documents, so it
//! would take them for the most telling of all.

const ENGLISH: [&str; 22] = [
    "what", "which", "who", "whom", "whose", "why", "how", "when", "where", "do", "does", "did",
    "can", "could", "should", "would", "there", "i", "me", "my", "you", "please",
];

/// A longer one comes before any that it holds.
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

/// `text` with a space for each Chinese word of asking. That also ends the pairs which it forms with
/// its neighbours.
pub(super) fn without_chinese(text: &str) -> String {
    let present = CHINESE.iter().filter(|word| !text.is_ascii() && text.contains(**word));
    present.fold(text.to_owned(), |text, word| text.replace(word, " "))
}

/// Whether `word`, in lower case, is an English word of asking.
pub(super) fn is_english(word: &str) -> bool {
    ENGLISH.contains(&word)
}
