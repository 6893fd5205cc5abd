//! Finds the secrets that can be told by their own form, or by the words around them.

use std::sync::LazyLock;

use regex::Regex;

use super::ByteRange;

/// Each form has one group, which is the secret.
///
/// No pattern uses `\w`, or ignores case in Unicode. The tables for those take milliseconds and
/// megabytes to compile.
static FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        # The password in an address. It may hold an @, and the user may be left out.
          ://[^\s/:"']*: ((?:[^\s"']|["'][[:word:]])+) @
        | (?:jdbc:oracle:[[:word:]]+:|sqlplus\ (?:-[[:word:]]+\ )*["']?) [[:word:]]+/ ([^\s]+) @

        # Credentials in a header.
        | (?i-u:authorization) \\?["']?\ ?[:=]\ ?\\?["']? (?:[[:alnum:]]+\ )? ([^\s"'\\,]{6,})
        | (?-u:\b)(?:Bearer|Basic)\s ([[:word:].~+/=-]{16,})

        # Keys and tokens that say what they are.
        | ((?:AKIA|ASIA)[A-Z0-9]{16})
        | ((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[rs]k_live_)[[:word:]-]{20,})
        | (eyJ[[:word:]-]{8,}\.eyJ[[:word:]-]+\.[[:word:]-]*)
        | hooks\.slack\.com/services/ ([[:word:]/]+)
        | (-----BEGIN[A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----(?s:.*?)) (?:-----END|\z)

        # A password in SQL, in XML, and one that is piped to a program.
        | (?i-u:identified\ by|password) \ +\\?' ([^'\n]+) '
        | (?i-u:password|secret\.key|token) </name>\s*<value> ([^<]+)
        | <(?i-u:password|secret|token)> ([^<]+) </
        | (?-u:\b)(?:echo|printf)\ (?:-[ne]\ )? ([^|;&\n]+?) \ *\|\ *(?:sudo\ )?
            (?:kinit|chpasswd|passwd|[^|;&\n]*--password-stdin)
        | (?:kinit|--password-stdin) [^|;&\n<]* <<<\ * ([^|;&\n]+)
        "#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) fn find(text: &str) -> impl Iterator<Item = ByteRange> {
    let matches = FORMS.captures_iter(text);
    matches.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}
