//! Splits a shell script into words and operators.

use std::{iter::Peekable, str::Chars};

/// In a word, this stands where the shell would fill something in. No real argument can hold it.
pub(crate) const EXPANSION: char = '\0';

/// In a word, this stands where the shell would run a command for its output.
pub(super) const SUBSTITUTION: &str = "\0()";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    /// A word, without its quotes.
    Word(String),
    /// An operator such as `>` or `2>&`. The next word is its target.
    Redirection,
    /// `;` or the end of a line.
    Separator,
    /// `&&`
    And,
    /// `||`
    Or,
    /// `|`
    Pipe,
    /// `&`
    Background,
    /// `(`
    Open,
    /// `)`
    Close,
}

type Characters<'a> = Peekable<Chars<'a>>;

/// Returns the tokens of a script, or `None` if it has syntax that is not read, such as a
/// here-document.
pub(super) fn split(script: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut characters = script.chars().peekable();
    while let Some(&first) = characters.peek() {
        if ends_word(first) || first == '#' {
            characters.next();
            read_operator(first, &mut characters, &mut tokens)?;
            continue;
        }
        let is_escaped_line_end = characters.clone().take(2).eq(['\\', '\n']);
        if is_escaped_line_end {
            characters.nth(1);
            continue;
        }
        let word = read_word(&mut characters)?;
        let is_number = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_redirected_stream = is_number && matches!(characters.peek(), Some('<' | '>'));
        if !is_redirected_stream {
            tokens.push(Token::Word(word));
        }
    }
    Some(tokens)
}

fn ends_word(character: char) -> bool {
    " \t\n;&|()<>".contains(character)
}

fn read_operator(first: char, characters: &mut Characters, tokens: &mut Vec<Token>) -> Option<()> {
    let token = match (first, characters.peek()) {
        ('#', _) => {
            while characters.next_if(|&next| next != '\n').is_some() {}
            return Some(());
        }
        ('(', Some('(')) | ('<' | '>', Some('(')) | ('<', Some('<')) => return None,
        ('<' | '>', _) | ('&', Some('>')) => {
            while characters.next_if(|next| ">&|".contains(*next)).is_some() {}
            Token::Redirection
        }
        ('&', Some('&')) => characters.next().and(Some(Token::And))?,
        ('|', Some('|')) => characters.next().and(Some(Token::Or))?,
        ('|', Some('&')) => characters.next().and(Some(Token::Pipe))?,
        ('&', _) => Token::Background,
        ('|', _) => Token::Pipe,
        (';' | '\n', _) => Token::Separator,
        ('(', _) => Token::Open,
        (')', _) => Token::Close,
        _ => return Some(()),
    };
    tokens.push(token);
    Some(())
}

fn read_word(characters: &mut Characters) -> Option<String> {
    let mut word = String::new();
    while let Some(character) = characters.next_if(|&next| !ends_word(next)) {
        match character {
            '\'' => word += &read_until('\'', characters)?,
            '"' => read_double_quoted(characters, &mut word)?,
            '\\' => word.extend(characters.next().filter(|&escaped| escaped != '\n')),
            '$' if characters.peek() == Some(&'\'') => return None,
            '$' | '`' => read_expansion(character, characters, &mut word)?,
            other => word.push(other),
        }
    }
    Some(word)
}

/// Returns the text up to a closing character, which is taken too.
fn read_until(closing: char, characters: &mut Characters) -> Option<String> {
    let mut text = String::new();
    loop {
        match characters.next()? {
            character if character == closing => return Some(text),
            character => text.push(character),
        }
    }
}

fn read_double_quoted(characters: &mut Characters, word: &mut String) -> Option<()> {
    loop {
        match characters.next()? {
            '"' => return Some(()),
            '\\' => match characters.next_if(|next| "$`\"\\\n".contains(*next)) {
                Some('\n') => {}
                escaped => word.push(escaped.unwrap_or('\\')),
            },
            sign @ ('$' | '`') => read_expansion(sign, characters, word)?,
            other => word.push(other),
        }
    }
}

/// Reads what follows a `$` or a backquote. It gives up where quotes may hide the end.
fn read_expansion(sign: char, characters: &mut Characters, word: &mut String) -> Option<()> {
    let inside = if sign == '`' {
        *word += SUBSTITUTION;
        read_until('`', characters)?
    } else if characters.next_if_eq(&'(').is_some() {
        *word += SUBSTITUTION;
        read_parentheses(characters)?
    } else if characters.next_if_eq(&'{').is_some() {
        word.push(EXPANSION);
        read_until('}', characters).filter(|inside| !inside.contains('{'))?
    } else {
        word.push(EXPANSION);
        return Some(());
    };
    let is_paired = |quote| inside.matches(quote).count() % 2 == 0;
    let is_plain = is_paired('\'') && is_paired('"') && !inside.ends_with('\\');
    is_plain.then_some(())
}

fn read_parentheses(characters: &mut Characters) -> Option<String> {
    let mut inside = String::new();
    let mut depth = 1_usize;
    loop {
        let character = characters.next()?;
        match character {
            '(' => depth += 1,
            ')' if depth == 1 => return Some(inside),
            ')' => depth -= 1,
            _ => {}
        }
        inside.push(character);
    }
}
