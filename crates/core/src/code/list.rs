//! The list of all codes. `docs/errors.md` is generated from it.

use super::Class;

/// Defines [`Code`] from groups of `Name: Class => "description"`.
macro_rules! codes {
    ($($topic:literal { $($name:ident: $class:ident => $description:literal,)* })*) => {
        /// The stable name of an error or a warning. As text it is in kebab case, such as `budget-required`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[derive(strum::IntoStaticStr, strum::EnumString, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Code {
            $($(#[doc = $description] $name,)*)*
        }

        impl Code {
            /// The class that decides its exit code, HTTP status and Python exception.
            pub fn class(self) -> Class {
                match self {
                    $($(Self::$name => Class::$class,)*)*
                }
            }

            /// What it means, in a sentence or two.
            pub fn description(self) -> &'static str {
                match self {
                    $($(Self::$name => $description,)*)*
                }
            }

            /// The heading that the reference lists it under.
            pub fn topic(self) -> &'static str {
                match self {
                    $($(Self::$name)|* => $topic,)*
                }
            }
        }
    };
}

codes! {
    "Prompt files" {
        InvalidYaml: Invalid => "The file is not valid YAML.",
        UnknownKey: Invalid => "A key is not one that this kind of file has.",
        InvalidValue: Invalid => "A value has the wrong type or is out of range.",
        UnknownFormat: Invalid => "The prompt's `format` is newer than this release.",
        InvalidPrompt: Invalid => "The prompt's top-level keys contradict each other, or one is missing.",
        InvalidSection: Invalid => "A section's keys contradict each other, or do not suit its input.",
        TooManySections: Invalid => "The prompt has more than 10,000 sections.",
        UnknownSection: Invalid => "A template refers to a section that does not come before it.",
        OutputFormat: Invalid => "The `output_format` is not valid.",
        DuplicateTool: Invalid => "Two tools have the same name.",
        MissingTool: Invalid => "`tool_choice` names a tool that the request does not offer.",
        InvalidSchema: Invalid => "A JSON Schema is not valid.",
        InvalidChain: Invalid => "A step of a chain is not set up correctly.",
        ChainCycle: Invalid => "A prompt is one of its own steps.",
        CacheOrder: Warning => "Text that changes comes before text that does not, which defeats the provider's prompt cache.",
    }
    "Templates and fragments" {
        TemplateSyntax: Invalid => "A template or condition cannot be parsed.",
        TemplateUndefined: Invalid => "A template uses a name or key that does not exist.",
        TemplateNull: Invalid => "A template prints a null value.",
        TemplateLimit: Invalid => "A template takes too many steps or too much memory.",
        TemplateError: Invalid => "A template failed while it was rendered.",
        FilesInTemplate: Invalid => "A template prints an input that only a `from` section can send.",
        FragmentMissing: Invalid => "A fragment's file cannot be found.",
        FragmentOutside: Invalid => "A fragment's path leaves the prompt's directory.",
        FragmentCycle: Invalid => "Fragments include each other, or are nested too deeply.",
        UnusedArgument: Warning => "A fragment is given an argument that it does not use.",
    }
    "Inputs" {
        UndeclaredInput: Invalid => "The prompt uses an input that its `inputs` block does not declare.",
        MissingInput: Invalid => "A required input was not given.",
        UnknownInput: Invalid => "An input's name looks like a misspelling of an optional input.",
        InputType: Invalid => "An input's value does not have the declared type.",
        HistorySystem: Invalid => "An untrusted history contains a system message.",
        HistoryToolPair: Invalid => "A history has a tool call without its result, or a result without its call.",
        UnusedInput: Warning => "An input is declared or given, but nothing uses it.",
        UnsentKeys: Warning => "A message or the parameters have keys that are not sent to the provider.",
    }
    "The guard" {
        GuardBlocked: Guard => "The guard's policy blocks something in the input.",
        GuardLocked: Guard => "A prompt or input tries to weaken a locked policy.",
        Masked: Warning => "Sensitive values were replaced by placeholders.",
        TextRemoved: Warning => "The guard removed text from an input.",
        SuspectText: Warning => "Text looks like a prompt injection, and is marked as suspect in the request.",
        ControlToken: Warning => "A model's special token in untrusted text was escaped.",
    }
    "Files" {
        Encoding: Invalid => "A text file is not valid in its encoding.",
        UnknownEncoding: Invalid => "The name of an encoding is not recognised.",
        Signature: Invalid => "A file's content does not match its declared type.",
        UnsupportedMedia: Invalid => "There is no parser for the file's type, or the model does not accept it.",
        FileTooLarge: TooLarge => "A file, or what it expands to, exceeds a limit.",
        FileDamaged: Invalid => "A file cannot be parsed.",
        FileEncrypted: Invalid => "A file is protected by a password.",
        ParseTimeout: Invalid => "Parsing a file took longer than `limits.parse_seconds`.",
        NoFiles: Invalid => "A directory or pattern matches no readable file.",
        FolderTooLarge: Invalid => "A directory or pattern has too many files or bytes.",
        ImageDamaged: Invalid => "An image cannot be decoded.",
        ImageTooLarge: Invalid => "An image has more pixels than the limit.",
        CsvSyntax: Invalid => "A CSV or TSV file is malformed, as with an unclosed quote.",
        CsvEmpty: Invalid => "A table has no data rows.",
        JsonSyntax: Invalid => "A JSON file is malformed.",
        NestingTooDeep: Invalid => "JSON or YAML is nested more deeply than `limits.nesting`.",
        EmptyFile: Warning => "A file has no content.",
        FileSkipped: Warning => "A file in a directory was skipped because its type cannot be sent.",
        DuplicateKey: Warning => "A JSON object has the same key twice.",
        DuplicateColumn: Warning => "A table has two columns with the same name.",
        TitleRows: Warning => "Rows above a table's header were read as its title.",
        RaggedRows: Warning => "Some rows have more or fewer cells than the header.",
        SecondHeader: Warning => "A table has another header among its rows.",
        FooterRows: Warning => "A table ends in notes, which `where` and `stats` leave out.",
        RowLikeHeader: Warning => "A row that looks like a header or a row of units was read as data.",
        HeaderLikeData: Warning => "A table's header looks like a row of data.",
        TotalRow: Warning => "A table's last row is a total.",
        SeveralTables: Warning => "A sheet holds more than one table.",
        UncalculatedFormula: Warning => "A formula has no saved result, so its text is shown.",
        LeftOut: Warning => "Part of a document was not read, such as hidden text or comments.",
        HiddenContent: Warning => "Hidden content was read, such as a hidden slide.",
        NoTextLayer: Warning => "A page is a picture without text.",
        UnreadableText: Warning => "Some characters of a PDF cannot be decoded.",
        ImageChanged: Warning => "An image in a history was resized, rotated or stripped of metadata.",
    }
    "Filtering and ranking" {
        UnknownColumn: Invalid => "`where`, `stats` or `rank_fields` names a column that no row has.",
        WhereFailed: Invalid => "`where` cannot be evaluated safely on a row.",
        StatsFailed: Invalid => "`stats` cannot give an exact figure for a column.",
        InvalidVector: Invalid => "An embedding has the wrong length or holds something other than numbers.",
        NoRows: Warning => "No row of a file passes `where`.",
        NoVectors: Warning => "Chunks have no embeddings, so they are ranked by keywords alone.",
    }
    "The token budget" {
        BudgetRequired: Budget => "The required sections do not fit the context window.",
        BudgetInvalid: Budget => "The output reserve leaves no tokens for the request.",
        MinPieces: Budget => "Fewer chunks fit than the section's `min_pieces`.",
        NeedsSplit: Budget => "The prompt needs several requests, and the caller asked for one.",
        EmptyRequest: Invalid => "The request would have no messages.",
        PartialSource: Warning => "Only part of a file is sent.",
        SourceDropped: Warning => "None of a file is sent.",
        SectionCut: Warning => "A section was truncated or dropped.",
        WindowReduced: Warning => "The requested context window is larger than the model's, which is used instead.",
        HistoryTrimmed: Warning => "The gateway dropped old turns to fit the context window.",
    }
    "Models" {
        NoModel: Invalid => "Neither the prompt, the call nor the settings name a model.",
        UnknownModel: NotFound => "The model is not in the catalogue or the settings.",
        InvalidModel: Invalid => "A model's description or tokenizer is not valid.",
        ChatTemplate: Warning => "A model's chat template cannot be used, so message framing is estimated.",
        ModelRetired: Warning => "The provider has shut the model down.",
    }
    "Providers" {
        ProviderSettings: ProviderSetup => "The provider is not configured, or its settings are not valid.",
        ProviderKey: ProviderSetup => "The provider's API key is missing or was rejected.",
        ProviderUnreachable: Provider => "No connection to the provider could be made.",
        ProviderTimeout: ProviderTimeout => "The provider did not answer in time.",
        ProviderRateLimit: ProviderRateLimit => "The provider's rate limit was exceeded.",
        ProviderQuota: Provider => "The account's quota is used up.",
        ProviderUnavailable: Provider => "The provider reported an internal error or is overloaded.",
        ProviderRejected: ProviderRejected => "The provider rejected the request.",
        ProviderInterrupted: Provider => "The provider's response ended before it was complete.",
        ProviderMalformed: Provider => "The provider's response cannot be parsed.",
        ContextOverflow: Budget => "The provider reports that the request exceeds the context window.",
        Retry: Warning => "A request failed and was retried.",
        Fallback: Warning => "A model failed, and a fallback model was used.",
        Recompiled: Warning => "The request overflowed, and was compiled again for a smaller context window.",
        CountDiffers: Warning => "The provider counted a different number of tokens than cuecard did.",
        EffortChanged: Warning => "The model lacks the requested reasoning effort, so the nearest one is used.",
        ToolsRefused: Warning => "The model is known not to accept tools with these parameters.",
        ThinkingDropped: Warning => "The provider rejected earlier thinking blocks, so the request was sent again without them.",
    }
    "Responses" {
        ReplyLength: Response => "The response reached the output limit.",
        ReplyRefusal: Response => "The model or a content filter refused to answer.",
        ReplyStopped: Response => "The provider ended the response for another reason.",
        ReplyEmpty: Response => "The response has no text and no tool call.",
        ReplyFormat: Response => "The response does not match the `output_format`, even after repairs.",
        ReplyToolCall: Response => "A tool call names an unknown tool, or breaks its schema or `tool_choice`.",
        ReplyCitation: Response => "The response cites something that was not sent. This is a warning by default.",
        ReplyLeak: Response => "The response contains a secret or much of the system prompt. The latter can be made a warning.",
        SecretInToolCall: Response => "A tool call contains the placeholder of a secret.",
        PromptCut: Invalid => "The provider truncated the request without reporting it.",
        Repair: Warning => "A response failed a check, and the model was asked to correct it.",
    }
    "The store" {
        StoreFailed: Store => "The database failed or did not answer.",
        NoStore: NotFound => "The store does not exist yet.",
        StoreTooNew: Invalid => "A later release wrote the store or the export.",
        StoreNotEmpty: Invalid => "An import needs an empty store.",
        InvalidExport: Invalid => "The file is not a complete export.",
        InvalidName: Invalid => "A name, version, label or id is too long or has characters that are not allowed.",
        CallUnrecorded: Warning => "The call succeeded, but its record could not be written.",
        RecordDamaged: Warning => "A stored record cannot be read, and is left out of the list.",
    }
    "The registry" {
        UnknownPrompt: NotFound => "No prompt with that name is published.",
        UnknownVersion: NotFound => "The prompt has no such version or label.",
        VersionArchived: NotFound => "The version is archived, and is not served.",
        VersionExists: Conflict => "That version is already published with different content.",
        VersionInUse: Conflict => "The version is in production or in a live A/B test.",
        UnexpectedVersion: Conflict => "The label does not point at the version that `expect` names.",
        NoRollback: Conflict => "The label has no earlier version to go back to.",
        DuplicateName: Invalid => "Two files that are published together have the same prompt name.",
        OtherProject: Invalid => "A file belongs to a project with different settings.",
        BreakingChange: Invalid => "A new version would break existing callers.",
        VersionDeprecated: Warning => "The version is deprecated.",
    }
    "A/B tests and feedback" {
        InvalidExperiment: Invalid => "The experiment's design is not valid.",
        ExperimentExists: Conflict => "The id is taken, or the prompt already has a live experiment.",
        UnknownExperiment: NotFound => "There is no experiment with that id.",
        ExperimentStopped: Conflict => "The experiment has ended. As a warning, a rollback has just ended it.",
        NoWinner: Conflict => "The experiment has no winner to promote.",
        UnknownUnit: NotFound => "The user or account id has made no call, or has no variant.",
        UnknownCall: NotFound => "There is no call with that id.",
        InvalidFeedback: Invalid => "A feedback value is missing or out of range.",
        FeedbackConflict: Conflict => "The feedback contradicts or may repeat feedback that is already stored.",
        NotRecords: Invalid => "A file of cases or feedback is not a table or a list of records.",
        ExperimentBypassed: Warning => "The call names a version or a file, so it does not take part in the live experiment.",
        ExperimentMissed: Warning => "The feedback is stored, but does not count in the live experiment.",
        ExperimentWaiting: Warning => "The experiment gets no traffic until an earlier one on the same prompt ends.",
        ExperimentLive: Warning => "Production moved while an experiment still decides what callers get.",
        OddArm: Warning => "A variant differs from the others in a way that may spoil the comparison.",
        UnevenFeedback: Warning => "The variants receive feedback at different rates.",
        OtherMetric: Warning => "The feedback is for a different metric than the experiment measures.",
        UnitUnassigned: Warning => "The store is unavailable, so the call gets a variant but is not counted.",
    }
    "Evals" {
        InvalidSuite: Invalid => "The suite is malformed, or would not test what its author meant.",
        InvalidCheck: Invalid => "A check is malformed, or could never fail.",
        UnknownCheck: Invalid => "The type of a check is not recognised.",
        UnknownEval: NotFound => "There is no stored eval run with that id.",
        NoCases: Invalid => "There are no cases to run or to export.",
        GateRequired: Gate => "Production cannot move without a passing eval or an override.",
        NoVerdict: Invalid => "The judge gave no usable verdict on a case.",
        CheckFailed: Invalid => "A custom check could not be run on a case.",
        NoPrice: Invalid => "A `cost` check is used with a model that has no price.",
        BudgetSpent: Budget => "The optimiser has used all the calls that it was allowed.",
        EvalUnstored: Warning => "The eval ran, but could not be stored.",
        VerdictNotBinding: Warning => "The run's verdict does not count toward the release gate.",
        GateEnded: Warning => "The new production version names no suite, so later versions are not gated.",
        SuiteUnread: Warning => "The prompt's suite could not be read when the prompt was published.",
    }
    "The server" {
        Unauthorized: Unauthorized => "The API key is missing, invalid or revoked.",
        Forbidden: Forbidden => "The route needs an admin key.",
        InvalidRequest: Invalid => "The request's body or parameters are not valid.",
        PathRefused: Invalid => "The request asks the server to read a path or run a program.",
        BodyTooLarge: TooLarge => "The request's body exceeds the limit.",
        BodyTimeout: BodyTimeout => "The request's body did not arrive in time.",
        UnknownRoute: NotFound => "There is no such route.",
        WrongMethod: WrongMethod => "The route does not accept that HTTP method.",
        UploadMissing: Conflict => "The server no longer has a file that was uploaded in the console.",
        KeyExists: Invalid => "An active API key already has that name.",
        UnknownKeyName: Invalid => "No active API key has that name.",
    }
    "The process and the command line" {
        Io: System => "A file cannot be read or written, or another system call failed.",
        Cancelled: Cancelled => "The caller cancelled the work, or its time limit ran out.",
        MemoryLimit: TooLarge => "The work needs more memory than the memory budget has.",
        TooBusy: Busy => "Other work is using the server's capacity or the memory budget.",
        Usage: System => "The command's arguments are not valid.",
        AlreadyExists: Invalid => "The command would overwrite a file.",
        NoPrompts: Invalid => "The directory contains no prompt files.",
        Unrecognized: System => "A newer server sent a code that this release does not have. The message names it.",
    }
}
