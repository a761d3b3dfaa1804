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
        UnknownKey: Invalid => "A file has a key that cuecard does not recognize, such as a misspelled one.",
        InvalidValue: Invalid => "A value has the wrong type or is out of range.",
        UnknownFormat: Invalid => "The prompt's `format` key names a file format version that this release of cuecard cannot read. It reads only `format: 1`.",
        InvalidPrompt: Invalid => "The prompt's top-level keys contradict each other, or one is missing.",
        InvalidSection: Invalid => "A section's keys contradict each other, or do not apply to its input's type, such as `rank_by` on a history.",
        TooManySections: Invalid => "The prompt has more than 10,000 sections.",
        UnknownSection: Invalid => "A template refers to a section that does not come before it.",
        OutputFormat: Invalid => "The `output_format` is not valid.",
        DuplicateTool: Invalid => "Two tools have the same name.",
        MissingTool: Invalid => "`tool_choice` names a tool that the request does not offer.",
        InvalidSchema: Invalid => "A JSON Schema is not valid.",
        InvalidChain: Invalid => "An input that takes its value from another prompt is misconfigured. For example, it is marked `trusted`, or its `field` is not in that prompt's output schema.",
        ChainCycle: Invalid => "A chained prompt depends on its own response, directly or through other prompts.",
        CacheOrder: Warning => "Text that changes comes before text that does not, which defeats the provider's prompt cache.",
    }
    "Templates and fragments" {
        TemplateSyntax: Invalid => "A template or condition cannot be parsed.",
        TemplateUndefined: Invalid => "A template uses a name or key that does not exist.",
        TemplateNull: Invalid => "A template prints a null value.",
        TemplateLimit: Invalid => "Rendering a template exceeds the limit on work or memory, for example in a very long loop.",
        TemplateError: Invalid => "A template failed while it was rendered.",
        FilesInTemplate: Invalid => "A template prints an input, such as a `files` input, that must be sent with a `from` section.",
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
        UnsentKeys: Warning => "A message key or request parameter was left out because the provider's API or the model does not accept it.",
    }
    "The guard" {
        GuardBlocked: Guard => "An input contains something that the guard policy is set to `block`, such as a forged system turn.",
        GuardLocked: Guard => "A prompt or input tries to weaken a guard policy that has `locked: true`.",
        Masked: Warning => "Sensitive values were replaced by placeholders.",
        TextRemoved: Warning => "The guard removed text from an input.",
        SuspectText: Warning => "Text looks like a prompt injection, and is marked as suspect in the request.",
        ControlToken: Warning => "A model's special token in untrusted text was escaped.",
    }
    "Files" {
        Encoding: Invalid => "A text file is not valid in its encoding.",
        UnknownEncoding: Invalid => "The name of an encoding is not recognised.",
        Signature: Invalid => "A file's first bytes do not match its declared type, such as a `.pdf` file that is not a PDF.",
        UnsupportedMedia: Invalid => "There is no parser for the file's type, or the model does not accept it.",
        FileTooLarge: TooLarge => "A file, or what it expands to, exceeds a limit.",
        FileDamaged: Invalid => "A file cannot be parsed.",
        FileEncrypted: Invalid => "A file is protected by a password.",
        ParseTimeout: Invalid => "Parsing a file took longer than `limits.parse_seconds`.",
        NoFiles: Invalid => "A directory or pattern matches no readable file.",
        FolderTooLarge: Invalid => "A directory or pattern exceeds `limits.folder_files` or `limits.folder_bytes`.",
        ImageDamaged: Invalid => "An image cannot be decoded.",
        ImageTooLarge: Invalid => "An image has more pixels than `limits.pixels`.",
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
        WhereFailed: Invalid => "`where` cannot tell whether a row matches. For example, the row's cells do not line up with the header, a number is ambiguous, or the file has no rows.",
        StatsFailed: Invalid => "`stats` cannot compute an exact result, for example because a column mixes text with numbers or has several currencies.",
        InvalidVector: Invalid => "An embedding has the wrong length or holds something other than numbers.",
        NoRows: Warning => "No row of a file passes `where`.",
        NoVectors: Warning => "Chunks have no embeddings, so they are ranked by keywords alone.",
    }
    "The token budget" {
        BudgetRequired: Budget => "The required sections do not fit the context window.",
        BudgetInvalid: Budget => "The output reserve leaves no tokens for the request.",
        MinPieces: Budget => "Fewer chunks fit than the section's `min_pieces`.",
        NeedsSplit: Budget => "A prompt with `overflow: split` needs several requests, but was called with a method that returns one. Use `compile_all` or `run_all`.",
        EmptyRequest: Invalid => "The request would have no messages.",
        PartialSource: Warning => "Only part of a file is sent.",
        SourceDropped: Warning => "None of a file is sent.",
        SectionCut: Warning => "A section was truncated or dropped.",
        ResultsReduced: Warning => "The results of a split did not fit the prompt that reads them, so a model merged them first.",
        WindowReduced: Warning => "The requested context window is larger than the model's, which is used instead.",
        HistoryTrimmed: Warning => "The gateway shortened tool results or dropped old turns to fit the context window.",
    }
    "Models" {
        NoModel: Invalid => "Neither the prompt, the call nor the settings name a model.",
        UnknownModel: NotFound => "The model is not in the catalogue or the settings.",
        InvalidModel: Invalid => "A model's description or tokenizer is not valid.",
        ChatTemplate: Warning => "A model's chat template cannot render the request, so the per-message token overhead is estimated.",
        ModelRetired: Warning => "The provider has shut the model down.",
        ModelRetiring: Warning => "The provider will shut the model down within 60 days.",
        InvalidCatalog: Invalid => "The file given to `models update` is not LiteLLM's table of models.",
        UnsupportedFeature: Warning => "The request uses something that the model does not support, so the provider is likely to reject it.",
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
        Recompiled: Warning => "The provider rejected the request as too long, so it was compiled again with a smaller token budget.",
        CountDiffers: Warning => "The provider counted a different number of tokens than cuecard did.",
        EffortChanged: Warning => "The model lacks the requested reasoning effort, so the nearest one is used.",
        ToolsRefused: Warning => "The request has tools and reasoning is on, but Chat Completions accepts tools for this model only with `reasoning_effort: none`. The provider is likely to reject the request.",
        ThinkingDropped: Warning => "The provider rejected earlier thinking blocks, so the request was sent again without them.",
    }
    "Responses" {
        ReplyLength: Response => "The response reached the output limit.",
        ReplyRefusal: Response => "The model or a content filter refused to answer.",
        ReplyStopped: Response => "The provider ended the response early, for a reason other than the output limit or a refusal.",
        ReplyEmpty: Response => "The response has no text and no tool call.",
        ReplyFormat: Response => "The response does not match the `output_format`, even after repairs.",
        ReplyToolCall: Response => "The model called an unknown tool, passed arguments that do not match the tool's schema, or ignored `tool_choice`.",
        ReplyCitation: Response => "The response cites something that was not sent. This is a warning by default.",
        ReplyLeak: Response => "The response contains a secret, or repeats half of the system prompt or 400 bytes of it. `system_leak: warn` makes the latter a warning.",
        UntrustedArgument: Response => "A tool call has a value that came only from a document or a tool result. This is an error for a sensitive tool, and otherwise a warning.",
        UntrustedLink: Response => "A link or an image in the response would carry data to a host that only a document or a tool result names. By default it is removed, with a warning.",
        SecretInToolCall: Response => "The model passed a masked secret's placeholder to a tool. Secrets are never restored, so the call is rejected.",
        PromptCut: Invalid => "The provider read far fewer tokens than were sent, so it silently truncated the request. Ollama does this when its context window is too small.",
        Repair: Warning => "A response failed a check, and the model was asked to correct it.",
    }
    "Tool loops and batches" {
        MaxSteps: Budget => "The model was still calling tools after `max_steps` responses.",
        MaxCost: Budget => "A tool loop or a batch has reached its limit on cost.",
        InvalidBatch: Invalid => "A batch's options are not valid, or its output file holds something else.",
        ResultsSetAside: Warning => "A batch's earlier output has results that match no row any more, so it is kept under another name.",
    }
    "The database" {
        StoreFailed: Store => "The database failed or did not answer.",
        NoStore: NotFound => "The database that holds published prompts, calls, experiments and evals has not been created yet.",
        StoreTooNew: Invalid => "The database or export file was written by a newer release of cuecard.",
        StoreNotEmpty: Invalid => "`import` was run on a database that already has data.",
        InvalidExport: Invalid => "The file given to `import` is not a complete output of `export`.",
        InvalidName: Invalid => "A name, version, label or id is too long or has characters that are not allowed.",
        CallUnrecorded: Warning => "The call succeeded, but its record could not be written.",
        RecordDamaged: Warning => "A stored record cannot be read, and is left out of the list.",
    }
    "The registry" {
        UnknownPrompt: NotFound => "No prompt with that name is published.",
        UnknownVersion: NotFound => "The prompt has no such version or label.",
        VersionArchived: NotFound => "The version is archived, and is not served.",
        VersionExists: Conflict => "That version is already published with different content.",
        VersionInUse: Conflict => "The version cannot be deprecated or archived, because it is in production or in a running A/B test.",
        UnexpectedVersion: Conflict => "A label was not moved because it does not point to the version given in `expect`. For example, `rollback --expect 3` finds production at version 2.",
        NoRollback: Conflict => "The label has no earlier version to go back to.",
        DuplicateName: Invalid => "Two files that are published together have the same prompt name.",
        OtherProject: Invalid => "The directory being published has a subdirectory with its own `cuecard.yaml`. Publish that subdirectory separately.",
        BreakingChange: Invalid => "`diff --strict` found a change that would break existing callers, such as a removed input.",
        VersionDeprecated: Warning => "The version is deprecated.",
    }
    "A/B tests and feedback" {
        InvalidExperiment: Invalid => "The experiment's settings are not valid, such as having fewer than two variants.",
        ExperimentExists: Conflict => "The id is taken, or the prompt already has a live experiment.",
        UnknownExperiment: NotFound => "There is no experiment with that id.",
        ExperimentStopped: Conflict => "A new user cannot be assigned because the experiment has stopped. It is a warning when a rollback stops an experiment, or when `feedback --unit` or `stop --promote` comes after it stopped.",
        NoWinner: Conflict => "The experiment has no winner to promote.",
        UnknownUnit: NotFound => "Feedback names a user or account id (`unit`) that has made no call, or was never assigned a variant.",
        UnknownCall: NotFound => "There is no call with that id.",
        InvalidFeedback: Invalid => "A feedback value is missing or out of range.",
        FeedbackConflict: Conflict => "An idempotency `key` was reused for different feedback, or a file mixes new rows with already loaded ones and has no keys or timestamps to tell them apart.",
        NotRecords: Invalid => "A file of cases, feedback or batch rows is not a table or a list of records.",
        ExperimentBypassed: Warning => "The call names a version or a file, so it does not take part in the live experiment.",
        ExperimentMissed: Warning => "The feedback is stored, but does not count in the running experiment because its call or user was not assigned a variant.",
        ExperimentWaiting: Warning => "The prompt has an older experiment that is still running and gets all its traffic. Until that one stops, this one gets users only through `experiment assign`.",
        ExperimentLive: Warning => "The `production` label moved, but the prompt has a running experiment, so calls with a `unit` still get their variant instead.",
        OddArm: Warning => "Two variants are the same prompt version, or a variant has a different prompt name than the control and so cannot be promoted in its place.",
        UnevenFeedback: Warning => "The variants receive feedback at different rates.",
        OtherMetric: Warning => "The feedback is for a different metric than the experiment measures.",
        UnitUnassigned: Warning => "The database is unavailable, so a new user gets a variant but is not counted in the experiment.",
    }
    "Evals" {
        InvalidSuite: Invalid => "The suite is malformed, or part of it would test nothing. For example, a case has no checks, or no check reads an `expected_output` column.",
        InvalidCheck: Invalid => "A check is malformed or could never fail, such as `not-tool-call` with a tool that does not exist.",
        UnknownCheck: Invalid => "The type of a check is not recognised.",
        UnknownEval: NotFound => "There is no stored eval run with that id.",
        NoCases: Invalid => "There are no cases to run or to export.",
        GateRequired: Gate => "The production version names an eval `suite`, and the new version has not passed it, or has failed it and is being added to an A/B test. Run `eval --baseline`, or pass `--override REASON`.",
        NoVerdict: Invalid => "A judge model or custom check did not return one valid grade for a response. For example, the judge gave several grades, or copied one from the response.",
        CheckFailed: Invalid => "A `program` or `function` check could not grade a response, for example because it crashed.",
        NoPrice: Invalid => "A `cost` check or a limit on cost is used with a model that has no price.",
        BudgetSpent: Budget => "The optimizer has reached its limit on model calls (`--budget`).",
        EvalUnstored: Warning => "The eval ran, but could not be stored, or the responses of a batch could not be cached.",
        VerdictNotBinding: Warning => "The eval's comparison with the baseline cannot be used to promote a version. The run used a suite other than the one the baseline names, skipped cases with safety checks, or overrode the model, token budget or parameters.",
        GateEnded: Warning => "The new production version names no `suite`, so later versions can be promoted without passing an eval.",
        SuiteUnread: Warning => "`publish` could not read the prompt's `suite` file, so the release gate can detect a weakened suite only from stored eval runs.",
    }
    "The server" {
        Unauthorized: Unauthorized => "The API key is missing, invalid or revoked.",
        Forbidden: Forbidden => "The API key's role or its allow-lists do not permit the request.",
        InvalidRequest: Invalid => "The request's body or parameters are not valid.",
        PathRefused: Invalid => "The request asks the server to read a path or run a program.",
        BodyTooLarge: TooLarge => "The request's body exceeds the limit.",
        BodyTimeout: BodyTimeout => "The request's body did not arrive in time.",
        UnknownRoute: NotFound => "There is no such route.",
        WrongMethod: WrongMethod => "The route does not accept that HTTP method.",
        UploadMissing: Conflict => "A file uploaded in the console is no longer in the server's memory, and must be uploaded again.",
        KeyExists: Invalid => "An active API key already has that name.",
        UnknownKeyName: Invalid => "No active API key has that name.",
    }
    "The process and the command line" {
        Io: System => "A file cannot be read or written, or another system call failed.",
        Cancelled: Cancelled => "The caller cancelled the work, or its time limit ran out.",
        MemoryLimit: TooLarge => "The work needs more memory than the process's whole memory budget, which `limits.memory_bytes` determines.",
        KeyRateLimit: Busy => "The API key has reached its limit of requests per minute.",
        KeyBudget: Busy => "The API key has spent its budget for the month.",
        TooBusy: Busy => "The server is at its limit on concurrent requests, or other work is using the memory budget. Try again later.",
        Usage: System => "The command's arguments are not valid.",
        AlreadyExists: Invalid => "The command would overwrite a file.",
        NoPrompts: Invalid => "The directory contains no prompt files.",
        Unrecognized: System => "A newer server sent a code that this release does not have. The message names it.",
    }
}
