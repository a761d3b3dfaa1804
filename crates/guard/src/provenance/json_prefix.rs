//! Finds the start of a streamed JSON text that cannot contain a link.

/// Passes on the start of a JSON text, up to the first character in a string that could belong to a link. Removing a
/// link rewrites its string, so the rest has to wait for the complete response.
#[derive(Default)]
pub(super) struct JsonPrefix {
    has_started: bool,
    is_in_string: bool,
    is_stopped: bool,
    /// A `\` or `!` whose meaning depends on the next character.
    held: Option<char>,
}

impl JsonPrefix {
    /// Adds the next `part` of the text, and returns what may be passed on.
    pub(super) fn push(&mut self, part: &str) -> String {
        let mut output = String::new();
        for c in part.chars() {
            let held = self.held.take();
            let is_escaped = held == Some('\\');
            self.is_stopped |= match c {
                'u' | '/' if is_escaped => true,
                _ if self.is_in_string => matches!(c, '[' | ']' | '<'),
                // Anything else is prose or a code fence around the JSON.
                _ if self.has_started => {
                    !c.is_whitespace()
                        && !c.is_ascii_digit()
                        && !"{}[]:,\"+-.Eaeflnrstu".contains(c)
                }
                _ => !c.is_whitespace() && !matches!(c, '{' | '['),
            };
            if self.is_stopped {
                break;
            }
            self.has_started |= !c.is_whitespace();
            self.is_in_string ^= c == '"' && !is_escaped;
            output.extend(held);
            if matches!(c, '\\' | '!') && !is_escaped {
                self.held = Some(c);
            } else {
                output.push(c);
            }
        }
        output
    }
}
