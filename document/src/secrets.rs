//! Masks the usual forms of secret, so that journals, reports and plans can be shared.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

/// What stands in place of a secret, here and in EMR's own answers.
pub const MASK: &str = "********";

/// A name is a secret's if it holds one of these words.
const SECRET_WORDS: [&str; 8] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "accesskey",
    "accountkey",
    "apikey",
    "privatekey",
];

/// A name is also a secret's if it ends in one of these.
const SECRET_ENDINGS: [&str; 4] = ["token", "pwd", "credential", "signature"];

/// These members of the API end in "token", and are no secrets.
const PLAIN_TOKENS: [&str; 2] = ["NextToken", "ClientRequestToken"];

/// A name and its value inside a text: `name=value`, `"name": "value"`, or `--name value`.
///
/// Neither pattern uses `\w`, or ignores case in a class. Unicode's tables for those take
/// milliseconds and megabytes to compile.
static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?<before>
            (?<name>
                [[:word:][:^ascii:].-]*
                (?i:pass|secret|key|token|pwd|credential|signature)
                [[:word:][:^ascii:].-]*
            )
            (?<joint> \s*=\s* | \\?["']\s*:\s* | :\s? | \s+ )
        )
        (?<value> \\?"[^"]*" | '[^']*' | [^\s"'&;]+ )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Secrets that can be told by their own form. The first group is kept.
static KNOWN_FORM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (://[^\s/:@]+:) [^\s@]+ (?<after>@)
        | (jdbc:oracle:[[:word:]]+:[[:word:]]+/) [^\s@]+ (?<after_oracle>@)
        | ((?-u:\b)(?:Bearer|Basic)\s) [[:word:].~+/=-]{16,}
        | (?:AKIA|ASIA)[A-Z0-9]{16}
        | (?:gh[pousr]|github_pat)_[[:word:]]{20,}
        | -----BEGIN[A-Z\ ]*PRIVATE\ KEY-----[^-]*";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches Kerberos members, session credentials, and names such as `fs.s3a.secret.key`.
pub(crate) fn is_secret(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['.', '_', '-'], "");
    let is_secret = SECRET_WORDS.iter().any(|word| letters.contains(word))
        || SECRET_ENDINGS.iter().any(|word| letters.ends_with(word));
    is_secret && !PLAIN_TOKENS.contains(&name)
}

/// Masks the secrets in a value, at any depth.
pub fn mask_secrets(value: &mut Value) {
    match value {
        Value::Object(members) => {
            // A tag or a step's property has its name in `Key`.
            let is_secret_pair = members
                .get("Key")
                .and_then(Value::as_str)
                .is_some_and(is_secret);
            for (name, inner) in members {
                if is_secret(name) || (is_secret_pair && name == "Value") {
                    mask(inner);
                } else {
                    mask_secrets(inner);
                }
            }
        }
        Value::Array(items) => {
            let mut follows_secret_option = false;
            for item in items {
                let is_value_of_option = follows_secret_option;
                follows_secret_option = item.as_str().is_some_and(is_secret_option);
                if is_value_of_option && !follows_secret_option {
                    mask(item);
                } else {
                    mask_secrets(item);
                }
            }
        }
        Value::String(text) => {
            if let Cow::Owned(masked) = mask_text(text) {
                *text = masked;
            }
        }
        _ => {}
    }
}

/// Matches an argument such as `--password`, whose value is the next argument.
fn is_secret_option(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains(['=', ' ']) && is_secret(argument)
}

/// Masks the value of a secret member. An object's own members are judged by their own names.
fn mask(value: &mut Value) {
    match value {
        Value::String(text) if text.is_empty() => {}
        Value::String(_) | Value::Number(_) => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(mask),
        _ => mask_secrets(value),
    }
}

/// Masks the secrets inside a text, such as a command line or a JDBC URL.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    match KNOWN_FORM.replace_all(text, mask_known_form) {
        Cow::Borrowed(text) => mask_named_values(text),
        Cow::Owned(text) => mask_named_values(&text).into_owned().into(),
    }
}

fn mask_known_form(found: &Captures) -> String {
    let mut kept = found.iter().skip(1).flatten().map(|group| group.as_str());
    let before = kept.next().unwrap_or_default();
    let after = kept.next().unwrap_or_default();
    format!("{before}{MASK}{after}")
}

fn mask_named_values(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    let mut copied = 0;
    let mut searched = 0;
    while let Some(found) = NAMED_VALUE.captures_at(text, searched) {
        let value = found.name("value").expect("the group always takes part");
        if names_a_secret(&found["name"], &found["joint"]) {
            masked += &text[copied..value.start()];
            masked += MASK;
            copied = value.end();
            searched = value.end();
        } else {
            // What looked like a value can itself be a name, or hold one.
            searched = value.start();
        }
    }
    if copied == 0 {
        return text.into();
    }
    (masked + &text[copied..]).into()
}

/// A space or a bare colon also joins the words of a sentence or an ARN. So it counts only after a
/// name with a hyphen in it, such as an option or a header.
fn names_a_secret(name: &str, joint: &str) -> bool {
    let is_assignment = joint.contains(['=', '"', '\'']);
    let is_option = name.starts_with('-');
    let is_header = joint.starts_with(':') && name.contains('-');
    (is_assignment || is_option || is_header) && is_secret(name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_inside_a_text_is_masked() {
        let texts = [
            "jdbc:mysql://db/hive?user=a&password=hunter2&ssl=true",
            "jdbc:sqlserver://db;user=a;PWD=hunter2",
            "jdbc:oracle:thin:scott/hunter2@db",
            "postgres://a:hunter2@db/x",
            "-Dfs.s3a.secret.key=hunter2 -Da=b",
            "run --key a --password hunter2 --verbose",
            "export GITHUB_TOKEN='hunter2 hunter2'",
            "key=API_KEY=hunter2",
            r#"{"AdminPassword": "hunter2"}"#,
            "x-amz-security-token:hunter2",
            "curl -H 'Authorization: Bearer hunter2hunter2hunter2'",
        ];
        for text in texts {
            let masked = mask_text(text);
            assert!(!masked.contains("hunter2"), "{masked}");
        }
        assert_eq!(
            mask_text("a://u:p@h?password=x&b=1"),
            "a://u:********@h?password=********&b=1"
        );
    }

    #[test]
    fn other_text_is_left_alone() {
        let texts = [
            "The given SSH key name was invalid",
            "The security token included in the request is expired",
            "arn:aws:secretsmanager:us-east-1:123456789012:secret:db",
            "spark.hadoop.fs.s3a.aws.credentials.provider=Default --key a",
        ];
        for text in texts {
            assert_eq!(mask_text(text), text);
        }
    }

    #[test]
    fn a_secret_is_masked_by_its_name_or_by_the_option_before_it() {
        let mut value = json!({
            "NextToken": "a",
            "Properties": {"API_KEY": "b", "db.password": ""},
            "Args": ["--db-password", "c", "d"],
        });
        mask_secrets(&mut value);
        let masked = json!({
            "NextToken": "a",
            "Properties": {"API_KEY": MASK, "db.password": ""},
            "Args": ["--db-password", MASK, "d"],
        });
        assert_eq!(value, masked);
    }
}
