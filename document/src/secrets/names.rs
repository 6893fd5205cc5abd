//! Tells the name of a secret from any other, however its words are joined.

/// A name is a secret's if it holds one of these, even inside a word.
const SURE_SIGNS: [&str; 9] = [
    "passcode",
    "password",
    "passwd",
    "passphrase",
    "secret",
    "accesskey",
    "accountkey",
    "apikey",
    "privatekey",
];

/// It is also a secret's if one of its words ends in one of these, unless it only describes that.
const SECRET_WORDS: [&str; 10] = [
    "token",
    "pwd",
    "pw",
    "pass",
    "passin",
    "passout",
    "credential",
    "credentials",
    "creds",
    "signature",
];

/// Or if its last word is one of these.
const SECRET_LAST_WORDS: [&str; 4] = ["auth", "bearer", "pat", "sig"];

/// Or if it ends in one of these.
const SECRET_ENDINGS: [&str; 8] = [
    "appkey",
    "authkey",
    "clientkey",
    "encryptionkey",
    "licensekey",
    "masterkey",
    "signingkey",
    "webhookurl",
];

/// These words only happen to end as a secret's does.
const PLAIN_WORDS: [&str; 4] = ["bypass", "compass", "overpass", "oldpwd"];

/// These members of the API end in "token", and are no secrets.
const PLAIN_TOKENS: [&str; 2] = ["NextToken", "ClientRequestToken"];

/// A name that ends in one of these words describes a secret, or is a file's or an error's.
const DESCRIPTIONS: [&str; 19] = [
    "class",
    "dir",
    "enabled",
    "endpoint",
    "error",
    "exception",
    "file",
    "json",
    "path",
    "provider",
    "providers",
    "py",
    "role",
    "time",
    "type",
    "uri",
    "url",
    "yaml",
    "yml",
];

/// A variable such as `STRIPE_KEY` is a secret's, unless it is one of these kinds of key.
const PLAIN_KEYS: [&str; 14] = [
    "cache",
    "config",
    "data",
    "input",
    "join",
    "kms",
    "object",
    "output",
    "partition",
    "primary",
    "public",
    "s3",
    "script",
    "sort",
];

/// Matches Kerberos members, session credentials, and names such as `fs.s3a.secret.key`.
pub(crate) fn is_secret(name: &str) -> bool {
    let words = words_of(name);
    let letters = words.concat();
    if SURE_SIGNS.iter().any(|sign| letters.contains(sign))
        || SECRET_ENDINGS.iter().any(|end| letters.ends_with(end))
    {
        return true;
    }
    let is_variable = !name.contains(char::is_lowercase);
    match &words[..] {
        _ if PLAIN_TOKENS.contains(&name) => false,
        [.., last] if DESCRIPTIONS.contains(&last.as_str()) => false,
        [.., last] if SECRET_LAST_WORDS.contains(&last.as_str()) => true,
        [only] if only == "authorization" => true,
        [.., kind, last] if last == "key" && is_variable && !PLAIN_KEYS.contains(&&**kind) => true,
        _ => words.iter().any(|word| is_secret_word(word)),
    }
}

fn is_secret_word(word: &str) -> bool {
    let word = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
    SECRET_WORDS.iter().any(|end| word.ends_with(end)) && !PLAIN_WORDS.contains(&word)
}

/// Returns whether an argument says that the next is a secret: it is an option, or a setting of
/// `aws configure set`.
pub(super) fn announces_secret(word: &str) -> bool {
    (word.starts_with('-') || word.starts_with("aws_")) && is_name(word) && is_secret(word)
}

/// Returns whether a word has only what a name can have.
pub(super) fn is_name(word: &str) -> bool {
    word.chars().all(is_in_name)
}

pub(super) fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "._-".contains(letter)
}

/// Returns whether a name is that of an error or a file, as in `ExpiredToken: The token…`.
pub(super) fn heads_a_message(name: &str) -> bool {
    let complaints = ["expired", "incomplete", "invalid", "missing", "no"];
    let words = words_of(name);
    let is_one_of = |word: Option<&String>, list: &[&str]| {
        word.is_some_and(|word| list.contains(&word.as_str()))
    };
    is_one_of(words.first(), &complaints) || is_one_of(words.last(), &DESCRIPTIONS)
}

/// Matches a member such as a tag's `Key`.
pub(super) fn holds_name_of_pair(member: &str) -> bool {
    matches!(member, "Key" | "Name" | "ParameterKey" | "key" | "name")
}

/// Matches a member such as a tag's `Value`.
pub(super) fn holds_value_of_pair(member: &str) -> bool {
    matches!(member, "Value" | "ParameterValue" | "value")
}

/// Returns a name's words in lower case. A sign parts them, and so does a capital in camel case.
fn words_of(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_alphanumeric() {
            let is_hump = letter.is_uppercase() && previous.is_lowercase();
            match words.last_mut() {
                Some(word) if previous.is_alphanumeric() && !is_hump => {
                    word.push(letter.to_ascii_lowercase());
                }
                _ => words.push(letter.to_ascii_lowercase().into()),
            }
        }
        previous = letter;
    }
    words
}
