//! Tells whether a command is certain to fail, without running it.
//!
//! A script is followed as a shell would run it, for as long as its course is known. Only `exit N`
//! and `false` fail. Nothing is known of other programs, so whatever depends on one of them, such
//! as the right side of `||` or the body of an `if`, is passed over.

mod words;

use std::{iter::Peekable, vec::IntoIter};

use self::words::Token;

const SHELLS: [&str; 4] = ["bash", "sh", "dash", "zsh"];

/// These run the command that follows them.
const WRAPPERS: [&str; 6] = ["sudo", "env", "exec", "nohup", "time", "command"];

/// These are taken to succeed, so that what follows their `&&` runs.
const ALWAYS_SUCCEED: [&str; 9] = [
    "true", ":", "echo", "printf", "sleep", "date", "export", "cd", "set",
];

/// Groups and shells that are nested deeper than this are passed over.
const MAX_DEPTH: usize = 16;

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&file_name(program))
}

/// Returns the code with which a program and its arguments are certain to fail, or else 0.
pub(super) fn exit_code_of_command(words: &[String]) -> u8 {
    exit_code_given(words, &|_| false)
}

/// Does the same, where any other program fails too if its words pass `fails`.
pub(super) fn exit_code_given(words: &[String], fails: Fails) -> u8 {
    Shell::new("", 0, fails).run_command(words).unwrap_or(0)
}

type Fails<'a> = &'a dyn Fn(&[String]) -> bool;

/// Returns the code with which a script is certain to fail, or else 0.
pub(super) fn exit_code_of_script(script: &str) -> u8 {
    Shell::new(script, 0, &|_| false).run().unwrap_or(0)
}

/// The exit code of a command, or `None` if it is not known.
type Status = Option<u8>;

/// Whether a command is reached.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reached {
    Never,
    Perhaps,
    Always,
}

struct Shell<'a> {
    fails: Fails<'a>,
    tokens: Peekable<IntoIter<Token>>,
    depth: usize,
    /// Whether `set -e` is in force.
    stops_at_failure: bool,
    /// The status with which the shell has ended, once it has.
    ended: Option<Status>,
    last_status: Status,
}

impl<'a> Shell<'a> {
    fn new(script: &str, depth: usize, fails: Fails<'a>) -> Self {
        Self {
            fails,
            tokens: words::split(script).into_iter().peekable(),
            depth,
            stops_at_failure: false,
            ended: None,
            last_status: Some(0),
        }
    }

    fn run(mut self) -> Status {
        self.run_list(Reached::Always);
        self.ended.unwrap_or(self.last_status)
    }

    /// Runs commands up to the end of the script, or of the group that they are in.
    fn run_list(&mut self, reached: Reached) {
        while let Some(token) = self.tokens.peek() {
            match token {
                Token::Close => break,
                Token::Word(word) if word == "}" => break,
                Token::Word(_) | Token::Open => self.run_chain(reached),
                _ => drop(self.tokens.next()),
            }
        }
        self.tokens.next();
    }

    /// Runs commands that are joined by `&&`, `||` or `|`.
    fn run_chain(&mut self, chain_reached: Reached) {
        let mut reached = chain_reached;
        loop {
            let status = self.run_one(reached);
            match reached {
                Reached::Always => self.last_status = status,
                Reached::Perhaps => self.last_status = None,
                Reached::Never => {}
            }
            let is_joiner = |token: &Token| matches!(token, Token::And | Token::Or | Token::Pipe);
            let Some(joiner) = self.tokens.next_if(is_joiner) else {
                break;
            };
            while self.tokens.next_if_eq(&Token::Separator).is_some() {}
            reached = chain_reached.min(match (joiner, self.last_status) {
                (Token::Pipe, _) => reached,
                (_, None) => Reached::Perhaps,
                (Token::And, Some(0)) | (Token::Or, Some(1..)) => Reached::Always,
                _ => Reached::Never,
            });
        }
        if self.tokens.next_if_eq(&Token::Background).is_some() {
            self.last_status = None;
        }
        let has_failed = reached == Reached::Always && self.last_status > Some(0);
        if has_failed && self.stops_at_failure {
            self.ended.get_or_insert(self.last_status);
        }
    }

    /// Runs one command, or one group of them.
    fn run_one(&mut self, reached: Reached) -> Status {
        if self.tokens.next_if_eq(&Token::Open).is_some() {
            // An `exit` ends only the subshell.
            let outer = self.ended.take();
            let status = self.run_group(reached);
            return std::mem::replace(&mut self.ended, outer).unwrap_or(status);
        }
        let mut words = Vec::new();
        while let Some(Token::Word(word)) =
            self.tokens.next_if(|next| matches!(next, Token::Word(_)))
        {
            match word.as_str() {
                "{" if words.is_empty() => return self.run_group(reached),
                "if" | "case" | "for" | "while" | "until" if words.is_empty() => {
                    self.pass_over_block();
                    return None;
                }
                "{" if words[0] == "function" => return self.pass_over_function(),
                _ => words.push(word),
            }
        }
        if self.tokens.next_if_eq(&Token::Open).is_some() {
            while self
                .tokens
                .next_if(|next| *next != Token::Word("{".into()))
                .is_some()
            {}
            self.tokens.next();
            return self.pass_over_function();
        }
        self.run_simple(&words, reached)
    }

    fn run_group(&mut self, reached: Reached) -> Status {
        if self.depth == MAX_DEPTH {
            self.ended.get_or_insert(None);
            self.tokens.by_ref().for_each(drop);
            return None;
        }
        self.depth += 1;
        self.run_list(reached);
        self.depth -= 1;
        self.last_status
    }

    /// A function's body may be called from anywhere.
    fn pass_over_function(&mut self) -> Status {
        self.run_group(Reached::Perhaps);
        Some(0)
    }

    /// Passes over the rest of an `if`, a `case` or a loop.
    fn pass_over_block(&mut self) {
        let mut open_blocks = 1;
        let mut starts_command = true;
        while open_blocks > 0
            && let Some(token) = self.tokens.next()
        {
            let Token::Word(word) = token else {
                starts_command = true;
                continue;
            };
            match word.as_str() {
                _ if !starts_command => {}
                "if" | "case" | "for" | "while" | "until" => open_blocks += 1,
                "fi" | "esac" | "done" => open_blocks -= 1,
                "exit" => {
                    let code = match self.tokens.peek() {
                        Some(Token::Word(code)) => parse_exit_code(code),
                        _ => None,
                    };
                    self.exit(code, Reached::Perhaps);
                }
                _ => {}
            }
            starts_command = matches!(word.as_str(), "then" | "else" | "do" | "{");
        }
    }

    fn run_simple(&mut self, words: &[String], reached: Reached) -> Status {
        match words.first()?.as_str() {
            "exit" => {
                let code = match words.get(1) {
                    Some(code) => parse_exit_code(code),
                    None => self.last_status,
                };
                // In a pipeline or in the background, it ends only a subshell.
                if !matches!(self.tokens.peek(), Some(Token::Pipe | Token::Background)) {
                    self.exit(code, reached);
                }
                code
            }
            "set" if reached == Reached::Always => {
                self.apply_options(&words[1..]);
                Some(0)
            }
            _ => self.run_command(words),
        }
    }

    /// After an `exit` that may be reached and may succeed, no later failure is certain.
    fn exit(&mut self, code: Status, reached: Reached) {
        let ending = match reached {
            Reached::Always => code,
            Reached::Perhaps if code <= Some(0) => None,
            _ => return,
        };
        self.ended.get_or_insert(ending);
    }

    fn apply_options(&mut self, options: &[String]) {
        for option in options {
            if option == "errexit" || has_flag(option, '-', 'e') {
                self.stops_at_failure = true;
            } else if has_flag(option, '+', 'e') {
                self.stops_at_failure = false;
            }
        }
    }

    fn run_command(&self, words: &[String]) -> Status {
        let is_prefix = |word: &String| word.contains('=') || WRAPPERS.contains(&file_name(word));
        let start = words.iter().position(|word| !is_prefix(word))?;
        let arguments = &words[start + 1..];
        match file_name(&words[start]) {
            "false" => Some(1),
            "exit" => parse_exit_code(arguments.first()?),
            name if ALWAYS_SUCCEED.contains(&name) => Some(0),
            name if is_shell(name) && self.depth < MAX_DEPTH => {
                let options_end = arguments.iter().position(|word| has_flag(word, '-', 'c'))? + 1;
                let (options, rest) = arguments.split_at(options_end);
                if !options[0].starts_with('-') {
                    // The shell runs a file, and the `-c` is that file's.
                    return None;
                }
                let mut shell = Self::new(rest.first()?, self.depth + 1, self.fails);
                shell.apply_options(options);
                shell.run()
            }
            _ => (self.fails)(&words[start..]).then_some(1),
        }
    }
}

/// Returns whether a word such as `-euc` has a sign and a letter.
fn has_flag(word: &str, sign: char, letter: char) -> bool {
    let letters = word.strip_prefix(sign).unwrap_or_default();
    letters.contains(letter) && !letters.starts_with(sign)
}

/// A shell keeps the lowest eight bits of the number.
fn parse_exit_code(word: &str) -> Status {
    word.parse::<i64>().ok().map(|code| code as u8)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_failure_that_is_always_reached_decides() {
        let cases = [
            ("exit 7", 7),
            ("sleep 5; exit 7", 7),
            ("sleep 5 && exit 7", 7),
            ("spark-submit job.py\nexit 3; exit 4", 3),
            ("copy || exit 1; exit 2", 2),
            ("exit -1", 255),
            ("echo a;false", 1),
            ("sudo /bin/false", 1),
            ("false && echo never", 1),
            ("false || exit 9", 9),
            ("false; exit", 1),
            ("echo oops >&2; exit 2", 2),
            ("set -euo pipefail; false; echo never", 1),
            ("(exit 4)", 4),
            ("{ echo a; exit 5; }", 5),
            ("if test -f a; then exit 1; fi; exit 6", 6),
            ("bash -ec 'false; true'", 1),
        ];
        for (script, code) in cases {
            assert_eq!(exit_code_of_script(script), code, "{script}");
        }
    }

    #[test]
    fn a_failure_that_may_not_be_reached_or_is_survived_is_none() {
        let scripts = [
            "echo ok || exit 1",
            "aws s3 cp a b || { echo failed; exit 1; }",
            "aws s3 cp a b ||\n  exit 1",
            "copy || (echo failed; exit 1)",
            "[ -z \"$A\" ] && exit 1",
            "if [ $? -ne 0 ]; then echo bad; exit 1; fi",
            "if a; then if b; then c; fi\nexit 1\nfi",
            "case $1 in a) run;; *) exit 2;; esac",
            "for i in 1 2 3; do copy && exit 0; done; exit 1",
            "copy && exit 0; exit 1",
            "die() { echo \"$1\"; exit 1; }; copy || die no",
            "function die {\nexit 1\n}",
            "trap 'exit 1' ERR; run",
            "echo exit 1",
            "echo 'a; exit 1'",
            "run # ; exit 1",
            "cat <<END\nexit 1\nEND",
            "run --verbose false",
            "DEBUG=false run",
            "a=$(exit 1; false)",
            "false || true",
            "false; echo done",
            "false | cat",
            "! false",
            "(exit 1); echo done",
            "while false; do a; done",
            "exit 0; exit 1",
            "exit 256",
            "exit $STATUS",
            "bash job.sh -c false",
        ];
        for script in scripts {
            assert_eq!(exit_code_of_script(script), 0, "{script}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_script_with_no_exit_and_no_false_never_fails(
            parts in prop::collection::vec(select(&[
                "(", ")", "{", "}", "if", "fi", "function", ";", "&&", "||", "|", "&", "'", "$(",
                "run", "bash -c", "set -e", "\\", "#", "\n",
            ]), 0..60),
        ) {
            prop_assert_eq!(exit_code_of_script(&parts.join(" ")), 0);
        }
    }
}
