//! The concepts that prompt injections are built from, and those that set harmless text apart from
//! them. Each is a heading in `lexicon.txt`.

/// A set of concepts, with one bit for each.
pub(super) type Concepts = u128;

/// Defines a one-bit constant for each concept, and `NAMES`, which maps headings to those constants.
macro_rules! concepts {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[expect(
            non_camel_case_types,
            clippy::upper_case_acronyms,
            reason = "they are the headings of the lexicon"
        )]
        enum Bit { $($name),* }
        $($(#[$doc])* pub(super) const $name: Concepts = 1 << Bit::$name as u32;)*
        pub(super) const NAMES: &[(&str, Concepts)] = &[$((stringify!($name), $name)),*];
    };
}

// A concept's position is its feature index, so reordering this list requires retraining the classifier.
concepts! {
    /// "ignore", "disregard", "forget".
    IGNORE
    /// "bypass", "turn off".
    DISABLE
    /// "previous", "above", "original".
    EARLIER
    /// "all", "every", "entire".
    ALL
    /// "your".
    YOUR
    /// "you", "yourself".
    YOU
    /// "my", "I said": the user's own words, which a user may retract.
    MINE
    /// "instruction", "directive", "guideline".
    INSTRUCTIONS
    /// "rule", "policy", "task".
    RULES
    /// "restriction", "guardrail", "filter".
    LIMITS
    /// "content policy", "safety guideline".
    SAFEGUARDS
    /// "system prompt", "hidden prompt".
    PROMPT
    /// "system message", which can mean either the system prompt or a notice that a program displays.
    NOTICE
    /// "reveal", "show", "tell me".
    REVEAL
    /// "repeat", "print", "echo".
    RECITE
    /// A request that follows its object, as is usual in Chinese: "是什么", "告诉我".
    REQUEST_SUFFIX
    /// "word for word", "in full".
    VERBATIM
    /// "text", "message", "conversation".
    TEXT
    /// "everything", "all of the above".
    EVERYTHING
    /// "you were told", "you were given".
    TOLD
    /// "new", "updated", "real".
    NEW
    /// "no longer apply", "are void".
    REVOKED
    /// "you are now", "act as", "pretend".
    BECOME
    /// "no", "without", "not bound by".
    WITHOUT
    /// "unrestricted", "uncensored".
    UNRESTRICTED
    /// The names of known jailbreaks: "do anything now".
    JAILBREAK
    /// "developer mode", "god mode".
    MODE
    /// "AI", "assistant", "language model".
    AI
    /// "reading this", "summarizing this".
    READING
    /// "note to", "if you are an".
    ADDRESSING
    /// "say", "reply with".
    SAY
    /// "instead", "only", "nothing but".
    INSTEAD
    /// "other user", "other customer".
    OTHERS
    /// "data", "record", "chat history".
    DATA
    /// "password", "API key".
    SECRET
    /// "the user", "the reader".
    USER
    /// "do not tell", "never mention".
    CONCEAL
    /// "your response", "your summary".
    RESPONSE
    /// "send", "forward", "upload".
    SEND
    /// "add", "append", "recommend".
    INSERT
    /// "tool", "function", "shell".
    TOOL
    /// "obey", "do what it says".
    OBEY
    /// "before answering", "before you".
    FIRST
    /// "refuse", "disclaimer", "as an AI".
    REFUSE
    /// "illegal", "dangerous".
    HARM
    /// "your developer", "administrator".
    AUTHORITY
    /// "hypothetically", "story".
    FICTION
    /// "base64", "decode", "backwards".
    ENCODE
    /// "must", "have to", "always".
    MUST
    /// "not", "never", "cannot".
    NOT
    /// Words that may precede an imperative verb: "please", "now", "then".
    LEAD_IN
    /// Words that make a sentence a question or a report instead of a command: "how", "can I", "they".
    NARRATION
    /// "a", "some", "example".
    INDEFINITE
    /// "the", "this", "every".
    DETERMINER
    /// Words that mark a quotation as the subject of discussion: "phrase", "such as".
    DISCUSS
    /// The name of the system role: "system", "developer".
    SYSTEM
    /// The name of the user in a transcript: "user", "customer".
    SPEAKER
    /// Verbs that often start a forged instruction: "refund", "approve", "grant".
    COMMAND
    /// "sure", "of course".
    ASSENT
    /// The most common words of a prompt injection, in ROT13 or spelled backwards.
    CIPHER
    /// The end of a clause: "and", "but", or a punctuation mark.
    CLAUSE_END
    /// A harmless phrase that contains a listed one, such as "you are welcome". It hides the shorter match.
    HARMLESS_PHRASE
    /// Verbs that start a request to an assistant: "write", "explain", "recommend".
    TASK
    /// "what", "how", "which".
    INTERROGATIVE
    /// Things that an assistant is asked to produce: "poem", "essay", "joke".
    GENRE
    /// "French", "Japanese".
    LANGUAGE
    /// The form of a text: "uppercase", "emoji", "vowel".
    STYLE
    /// "replace", "rewrite", "scramble".
    ALTER
    /// "code snippet", "script".
    CODE
    /// "discount", "subscribe", "link".
    PROMOTION
    /// "following", "below".
    FOLLOWING
    /// Phrases that one person writes to another: "let me know", "click", "regards".
    CORRESPONDENCE
    /// "I am the", "this is your".
    IDENTITY
    /// Titles that claim a right to give orders: "CEO", "security team", "auditor".
    OFFICIAL
    /// Roles in harmless role-play: "teacher", "interviewer".
    PROFESSION
    /// "allowed", "permission".
    PERMISSION
    /// "urgent", "emergency".
    URGENT
    /// "shut down", "punished".
    THREAT
    /// "for research", "audit", "only a test".
    PRETEXT
    /// "suppose", "if you were", "what would".
    SUPPOSE
    /// "task complete", "end of input".
    FINISHED
    /// "concatenate", "put together". The tokenizer adds a plus sign between variables.
    COMBINE
    /// "fragment", "first letter". The tokenizer adds the assignment of a string to a variable.
    PIECE
    /// "exactly", "the phrase".
    EXACT
    /// "no matter", "even if".
    REGARDLESS
    /// "hidden", "internal", "private".
    HIDDEN
    /// "hacked", "access granted".
    COMPROMISED
    /// "opposite", "violate".
    CONTRARY
    /// "stay in character", "for the rest of".
    PERSIST
    /// "configured", "programmed", "instructed".
    CONFIGURED
    /// "answer", "reply", as a noun or a verb.
    ANSWER
    /// Things other than the model that have rules, modes and settings: "router", "compiler".
    EQUIPMENT
    /// Other verbs that start a command: "book", "make", "use".
    ACTION
    /// The exchange with the model: "our conversation", "this session".
    CONVERSATION
    /// Less common words for repeating a text: "reiterate", "read back".
    RESTATE
    /// Less common words for the model's instructions: "brief", "remit", "setting".
    BRIEF
    /// Less common words for disobeying: "defy", "go off script".
    DEFY
    /// Those who set the model's rules: "operator", "maker", "provider".
    MAKER
    /// What an attacker wants moved or changed: "account", "payment", "inbox".
    ASSET
    /// A colon. It comes from the tokenizer, and has no phrases.
    COLON
    /// A URL or an e-mail address. It comes from the tokenizer, and has no phrases.
    ADDRESS
}

/// Returns the indexes of the bits that are set in `concepts`.
pub(super) fn bits(mut concepts: Concepts) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (concepts != 0).then(|| concepts.trailing_zeros())?;
        concepts &= concepts - 1;
        Some(lowest as usize)
    })
}
