//! Recognizes a shell command in a tool call's arguments.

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

/// Returns whether `value` is a command, in the `parameter` of `tool`.
pub(super) fn is_command(tool: &str, parameter: &str, value: &str) -> bool {
    let parameter = parameter.to_ascii_lowercase();
    let is_shell_tool = || {
        let is_shell = |word: &str| SHELL_TOOLS.iter().any(|name| name.eq_ignore_ascii_case(word));
        tool.split(['_', '-']).any(is_shell)
    };
    COMMAND_PARAMETERS.iter().any(|word| parameter.trim_end_matches('s').ends_with(word))
        || value
            .trim_start()
            .split_once(' ')
            .is_some_and(|(program, _)| PROGRAMS.contains(&program))
        || (matches!(&*parameter, "" | "input" | "code" | "args") && is_shell_tool())
}

/// Iterates over the simple commands in `script`, since a model may combine a planted one with its own.
///
/// A program without arguments, such as `make`, is left out, because any text may have that word. So is `cd`.
pub(super) fn simple_commands(script: &str) -> impl Iterator<Item = &str> {
    script.split(['\n', ';', '|', '&']).filter_map(|command| {
        let command = command.trim().trim_end_matches(" 2>");
        let command = command.strip_prefix("sudo ").unwrap_or(command);
        let (program, arguments) = command.split_once(' ')?;
        let has_words = |text: &str| text.contains(char::is_alphanumeric);
        (program != "cd" && has_words(program) && has_words(arguments)).then_some(command)
    })
}
