//! Splits a shell script into words and operators.

use std::{iter::Peekable, str::Chars};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    /// A word, without its quotes.
    Word(String),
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

/// Returns the tokens of a script. A here-document is not code, so the script is read only up to
/// the first.
pub(super) fn split(script: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut characters = script.chars().peekable();
    while let Some(&first) = characters.peek() {
        if !ends_word(first) && first != '#' {
            let word = read_word(&mut characters);
            if word.starts_with("<<") && !word.starts_with("<<<") {
                break;
            }
            tokens.push(Token::Word(word));
            continue;
        }
        characters.next();
        let token = match first {
            '#' => {
                while characters.next_if(|&next| next != '\n').is_some() {}
                continue;
            }
            ';' | '\n' => Token::Separator,
            '&' if characters.next_if_eq(&'&').is_some() => Token::And,
            '&' if characters.peek() == Some(&'>') => continue,
            '&' => Token::Background,
            '|' if characters.next_if_eq(&'|').is_some() => Token::Or,
            '|' => Token::Pipe,
            '(' => Token::Open,
            ')' => Token::Close,
            _ => continue,
        };
        tokens.push(token);
    }
    tokens
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || ";&|()".contains(character)
}

fn read_word(characters: &mut Peekable<Chars>) -> String {
    let mut word = String::new();
    while let Some(&next) = characters.peek() {
        let is_redirection = next == '&' && word.ends_with(['>', '<']);
        let is_substitution = next == '(' && word.ends_with(['$', '<', '=']);
        if ends_word(next) && !is_redirection && !is_substitution {
            break;
        }
        characters.next();
        match next {
            '\'' | '"' | '`' => read_quoted(next, characters, &mut word),
            '(' => skip_parentheses(characters),
            '\\' => word.extend(characters.next().filter(|&escaped| escaped != '\n')),
            other => word.push(other),
        }
    }
    word
}

fn read_quoted(quote: char, characters: &mut Peekable<Chars>, word: &mut String) {
    while let Some(character) = characters.next() {
        if character == quote {
            return;
        }
        if character == '\\' && quote != '\'' {
            word.extend(characters.next());
        } else {
            word.push(character);
        }
    }
}

fn skip_parentheses(characters: &mut Peekable<Chars>) {
    let mut depth = 1;
    for character in characters {
        match character {
            '(' => depth += 1,
            ')' if depth == 1 => return,
            ')' => depth -= 1,
            _ => {}
        }
    }
}
