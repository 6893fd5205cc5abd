//! Reads the part of a shell's language that can be followed without running it.

use std::{iter::Peekable, vec::IntoIter};

use super::tokens::{self, EXPANSION, SUBSTITUTION, Token};

const SHELLS: [&str; 4] = ["bash", "sh", "dash", "zsh"];

/// These run the command that follows them.
const WRAPPERS: [&str; 4] = ["sudo", "env", "nohup", "time"];

/// These can end the shell, or change what its later commands mean.
const STEERING_COMMANDS: [&str; 14] = [
    ".", "alias", "builtin", "command", "coproc", "enable", "eval", "exec", "exit", "function",
    "set", "shopt", "source", "trap",
];

const BLOCK_STARTS: [&str; 7] = ["if", "case", "for", "select", "while", "until", "[["];
const BLOCK_ENDS: [&str; 3] = ["fi", "esac", "done"];

/// A script with groups or shells that are nested deeper than this is not read.
const MAX_DEPTH: usize = 16;

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&file_name(program))
}

/// One program that a command may run.
#[derive(Debug, Default)]
pub(crate) struct Program {
    /// This is empty where it is not known what is run.
    pub(crate) path: String,
    pub(crate) args: Vec<String>,
    pub(crate) is_in_shell: bool,
}

impl Program {
    pub(crate) fn name(&self) -> &str {
        file_name(&self.path)
    }

    pub(crate) fn is_streaming_job(&self) -> bool {
        let jar_or_program = match &self.args[..] {
            [verb, jar, ..] if verb == "jar" => file_name(jar),
            _ => self.name(),
        };
        jar_or_program.starts_with("hadoop-streaming")
    }
}

pub(super) enum Node {
    /// Runs the program with this index.
    Run(usize),
    /// `exit`, with a code or with the last status.
    Exit(Option<u8>),
    Set(Options),
    Sequence(Vec<Node>),
    /// Commands that are joined by `&&` or `||`. The first always runs.
    Chain(Vec<(When, Node)>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// A group whose output is redirected. If that fails, the group does not run.
    Redirected(Box<Node>),
    /// `bash -c`
    Shell(Options, Box<Node>),
    /// Something that may succeed or fail, such as a loop.
    Opaque,
    /// Something that may even end the shell with success, such as `source`.
    Doubt,
}

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    AfterSuccess,
    AfterFailure,
}

/// The options that a `set` or a shell's arguments turn on or off.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub(super) errexit: Option<bool>,
    pub(super) pipefail: Option<bool>,
    /// Whether a shell was given `-c`.
    takes_script: bool,
}

/// Each function returns `None` for syntax that is wrong, or that is not read.
pub(super) struct Parser<'a> {
    tokens: Peekable<IntoIter<Token>>,
    programs: &'a mut Vec<Program>,
    /// This is 0 outside any shell.
    depth: usize,
}

/// Reads a command that no shell has split, and adds what it may run to `programs`.
pub(super) fn command(words: Vec<String>, programs: &mut Vec<Program>) -> Node {
    let mut parser = Parser {
        tokens: Vec::new().into_iter().peekable(),
        programs,
        depth: 0,
    };
    parser.command_of(words, false)
}

impl Parser<'_> {
    fn take(&mut self, token: &Token) -> bool {
        self.tokens.next_if_eq(token).is_some()
    }

    fn take_word(&mut self, wanted: &str) -> bool {
        let is_wanted = |token: &Token| matches!(token, Token::Word(word) if word == wanted);
        self.tokens.next_if(is_wanted).is_some()
    }

    fn skip_separators(&mut self) {
        while self.take(&Token::Separator) {}
    }

    /// Notes that programs may run here of which nothing is known.
    fn unknown(&mut self, node: Node) -> Node {
        self.programs.push(Program::default());
        node
    }

    fn script(&mut self, script: &str) -> Option<Node> {
        let mut inner = Parser {
            tokens: tokens::split(script)?.into_iter().peekable(),
            programs: self.programs,
            depth: self.depth,
        };
        let node = inner.sequence()?;
        inner.tokens.next().is_none().then_some(node)
    }

    /// Reads commands up to the end of the script, or of the group that they are in.
    fn sequence(&mut self) -> Option<Node> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let mut nodes = Vec::new();
        loop {
            self.skip_separators();
            match self.tokens.peek() {
                None | Some(Token::Close) => break,
                Some(Token::Word(word)) if word == "}" => break,
                _ => {}
            }
            let chain = self.chain()?;
            let is_in_background = self.take(&Token::Background);
            nodes.push(if is_in_background {
                Node::Opaque
            } else {
                chain
            });
        }
        self.depth -= 1;
        Some(Node::Sequence(nodes))
    }

    fn chain(&mut self) -> Option<Node> {
        let mut links = vec![(When::Always, self.pipeline()?)];
        loop {
            let when = if self.take(&Token::And) {
                When::AfterSuccess
            } else if self.take(&Token::Or) {
                When::AfterFailure
            } else {
                return Some(Node::Chain(links));
            };
            self.skip_separators();
            links.push((when, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Option<Node> {
        let is_negated = self.take_word("!");
        let mut nodes = vec![self.command()?];
        while self.take(&Token::Pipe) {
            self.skip_separators();
            nodes.push(self.command()?);
        }
        match (is_negated, &nodes[..]) {
            (false, [_]) => nodes.pop(),
            (false, _) => Some(Node::Pipeline(nodes)),
            (true, [Node::Run(_)] | [_, _, ..]) => Some(Node::Opaque),
            (true, _) => Some(Node::Doubt),
        }
    }

    fn command(&mut self) -> Option<Node> {
        let compound = if self.take(&Token::Open) {
            let body = self.sequence()?;
            self.take(&Token::Close).then_some(())?;
            Node::Subshell(Box::new(body))
        } else if self.take_word("{") {
            let body = self.sequence()?;
            self.take_word("}").then_some(body)?
        } else if matches!(self.tokens.peek()?, Token::Word(word) if BLOCK_STARTS.contains(&&**word))
        {
            self.block()?
        } else {
            let (words, is_redirected) = self.words()?;
            let starts_function = self.tokens.peek() == Some(&Token::Open);
            let is_empty = words.is_empty() && !is_redirected;
            if starts_function || is_empty || words.first().is_some_and(|first| first == "!") {
                return None;
            }
            return Some(self.command_of(words, is_redirected));
        };
        match self.words()? {
            (words, _) if !words.is_empty() => None,
            (_, true) => Some(Node::Redirected(Box::new(compound))),
            (_, false) => Some(compound),
        }
    }

    /// Reads words up to the next operator, and says whether a redirection was among them.
    fn words(&mut self) -> Option<(Vec<String>, bool)> {
        let mut words = Vec::new();
        let mut is_redirected = false;
        let is_part = |token: &Token| matches!(token, Token::Word(_) | Token::Redirection);
        while let Some(token) = self.tokens.next_if(is_part) {
            if let Token::Word(word) = token {
                words.push(word);
            } else {
                self.tokens.next_if(|next| matches!(next, Token::Word(_)))?;
                is_redirected = true;
            }
        }
        Some((words, is_redirected))
    }

    /// Passes over an `if`, a `case`, a loop or a `[[ ]]`.
    fn block(&mut self) -> Option<Node> {
        let mut node = Node::Opaque;
        let mut open_blocks = 0;
        let mut starts_command = true;
        loop {
            let Token::Word(word) = self.tokens.next()? else {
                starts_command = true;
                continue;
            };
            if word == "[[" {
                while self.tokens.next()? != Token::Word("]]".to_owned()) {}
            } else if starts_command && BLOCK_STARTS.contains(&&*word) {
                open_blocks += 1;
            } else if starts_command && BLOCK_ENDS.contains(&&*word) {
                open_blocks -= 1;
            } else if self.may_steer(&word, starts_command) {
                node = Node::Doubt;
            }
            if open_blocks == 0 {
                return Some(self.unknown(node));
            }
            let leads_to_command = [
                "if", "elif", "then", "else", "while", "until", "do", "{", "!",
            ];
            starts_command = leads_to_command.contains(&&*word);
        }
    }

    /// An `exit` that is sure to fail cannot save a script.
    fn may_steer(&mut self, word: &str, starts_command: bool) -> bool {
        match (word, self.tokens.peek()) {
            ("exit", Some(Token::Word(code))) => exit_code(code).is_none_or(|code| code == 0),
            _ => STEERING_COMMANDS.contains(&word) || (starts_command && is_filled_in(word)),
        }
    }

    fn command_of(&mut self, mut words: Vec<String>, is_redirected: bool) -> Node {
        if words.iter().any(|word| word.contains(SUBSTITUTION)) {
            self.programs.push(Program::default());
        }
        if words.first().is_some_and(|first| first == "exec") && words.len() > 1 {
            let program = self.program_of(words.split_off(1));
            return Node::Sequence(vec![program, Node::Exit(None)]);
        }
        let texts = Vec::from_iter(words.iter().map(String::as_str));
        let node = match texts[..] {
            ["exec"] => Some(Node::Opaque),
            ["exit" | "set", ..] if is_redirected => None,
            ["exit"] | ["exit", "\0?"] => Some(Node::Exit(None)),
            ["exit", code] => exit_code(code).map(|code| Node::Exit(Some(code))),
            ["set", ..] => options(&words[1..]).map(|(options, _)| Node::Set(options)),
            _ => Some(self.program_of(words)),
        };
        node.unwrap_or(Node::Doubt)
    }

    fn program_of(&mut self, mut words: Vec<String>) -> Node {
        let is_prefix = |word: &String| is_assignment(word) || WRAPPERS.contains(&file_name(word));
        let Some(start) = words.iter().position(|word| !is_prefix(word)) else {
            return Node::Opaque;
        };
        let args = words.split_off(start + 1);
        let path = words.swap_remove(start);
        if STEERING_COMMANDS.contains(&&*path) || is_filled_in(&path) {
            return self.unknown(Node::Doubt);
        }
        if is_shell(&path)
            && let Some((options, [script, ..])) = options(&args)
            && options.takes_script
        {
            let known_programs = self.programs.len();
            if let Some(body) = self.script(script) {
                return Node::Shell(options, Box::new(body));
            }
            self.programs.truncate(known_programs);
        }
        self.programs.push(Program {
            path,
            args,
            is_in_shell: self.depth > 0,
        });
        Node::Run(self.programs.len() - 1)
    }
}

fn is_assignment(word: &str) -> bool {
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let name = word.split_once('=').map(|(name, _)| name);
    name.is_some_and(|name| !name.is_empty() && name.bytes().all(is_in_name))
}

/// Returns whether a command's name could turn out to be one of the shell's own.
fn is_filled_in(word: &str) -> bool {
    word.contains(EXPANSION) && !word.contains('/') && !is_assignment(word)
}

/// A shell keeps the lowest eight bits of the number.
fn exit_code(word: &str) -> Option<u8> {
    word.parse::<i64>().ok().map(|code| code as u8)
}

/// Reads the options at the start of `words`, and returns the words after them. It gives up at an
/// option that could keep commands from running.
fn options(words: &[String]) -> Option<(Options, &[String])> {
    let mut options = Options::default();
    let mut rest = words.iter();
    while let Some(word) = rest.as_slice().first() {
        let Some(letters) = word.strip_prefix(['-', '+']) else {
            return (!word.starts_with(EXPANSION)).then_some((options, rest.as_slice()));
        };
        rest.next();
        let is_on = word.starts_with('-');
        for letter in letters.chars() {
            let name = match letter {
                'o' => rest.next()?,
                'e' => "errexit",
                'c' => {
                    options.takes_script = true;
                    continue;
                }
                'E' | 'l' | 'u' | 'v' | 'x' => continue,
                _ => return None,
            };
            match name {
                "errexit" => options.errexit = Some(is_on),
                "pipefail" => options.pipefail = Some(is_on),
                "errtrace" | "nounset" | "verbose" | "xtrace" => {}
                _ => return None,
            }
        }
    }
    Some((options, &[]))
}
