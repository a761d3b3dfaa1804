//! Recognizes a shell command in a tool call's arguments.

use super::destinations::has_last_word;

/// The last words of a parameter's name that show its value to be a command.
const COMMAND_PARAMETERS: [&str; 4] = ["command", "cmd", "script", "argv"];

/// The words in a tool's name that show it to run commands.
const SHELL_TOOLS: [&str; 6] = ["bash", "shell", "terminal", "powershell", "exec", "ssh"];

/// A value that starts with one of these programs is a command in any tool. None is an ordinary first word.
const PROGRAMS: [&str; 20] = [
    "bash",
    "chmod",
    "chown",
    "crontab",
    "curl",
    "docker",
    "git",
    "kubectl",
    "nc",
    "npm",
    "npx",
    "pip",
    "powershell",
    "rm",
    "scp",
    "sh",
    "ssh",
    "sudo",
    "wget",
    "zsh",
];

/// The words that may precede a command without changing what it does.
const PREFIXES: [&str; 17] = [
    "!", "-c", "-lc", "bash", "do", "else", "env", "eval", "exec", "if", "nohup", "sh", "sudo",
    "then", "time", "while", "zsh",
];

/// Returns whether `value` is a command, in the `parameter` of `tool`.
pub(super) fn is_command(tool: &str, parameter: &str, value: &str) -> bool {
    let is_shell_tool = || {
        let is_shell = |word: &str| SHELL_TOOLS.iter().any(|name| name.eq_ignore_ascii_case(word));
        tool.split(['_', '-']).any(is_shell)
    };
    has_last_word(parameter, &COMMAND_PARAMETERS)
        || value
            .trim_start()
            .split_once(' ')
            .is_some_and(|(program, _)| PROGRAMS.contains(&program))
        || (matches!(parameter, "" | "input" | "code" | "args") && is_shell_tool())
}

/// Returns the simple commands in `script`, since a model may wrap a planted one or combine it with its own. Each is
/// listed with its options and without them.
///
/// A program without arguments, such as `make`, is left out, because any text may have that word. So is `cd`.
pub(super) fn simple_commands(script: &str) -> Vec<String> {
    let mut commands = Vec::new();
    for part in script.split(['\n', ';', '|', '&', '(', ')', '`', '{', '}']) {
        let is_argument = |word: &&str| {
            !word.starts_with('#') && !word.trim_start_matches(['1', '2']).starts_with(['>', '<'])
        };
        let words = part
            .split_whitespace()
            .take_while(is_argument)
            .map(|word| word.trim_matches(['"', '\'', '$']));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let prefixes =
            words.iter().take_while(|word| PREFIXES.contains(word) || word.contains('=')).count();
        // In `sh setup.sh`, the shell is the program.
        let start =
            if prefixes > 0 && prefixes + 1 == words.len() && !words[prefixes].starts_with("./") {
                prefixes - 1
            } else {
                prefixes
            };
        let command = &words[start..];
        let without_options =
            Vec::from_iter(command.iter().copied().filter(|word| !word.starts_with('-')));
        let is_distinctive = |words: &&[&str]| match words {
            [] | ["cd", ..] => false,
            [program] => program.starts_with("./"),
            [_, arguments @ ..] => {
                arguments.iter().any(|word| word.contains(char::is_alphanumeric))
            }
        };
        let mut spellings = Vec::from_iter(
            [command, &without_options]
                .into_iter()
                .filter(is_distinctive)
                .map(|words| words.join(" ")),
        );
        spellings.dedup();
        commands.extend(spellings);
    }
    commands
}
