//! The files in S3 that a command is sure to read or to write.
//!
//! Only the options and operands of well-known programs say that. What a user's own program does
//! with an argument is not known, even if that is a URL.

use super::{inventory::s3_path, shell_script::file_name};

/// The options of `spark-submit` that take no value. Every other one takes one.
const SPARK_SUBMIT_FLAGS: [&str; 7] = [
    "--help",
    "-h",
    "--load-spark-defaults",
    "--supervise",
    "--verbose",
    "-v",
    "--version",
];

const SPARK_FILE_OPTIONS: [&str; 4] = ["--archives", "--files", "--jars", "--py-files"];

/// With one of these, the AWS CLI does nothing, or does it as someone else.
const CLI_ESCAPES: [&str; 4] = ["--dryrun", "--endpoint", "--no-sign-request", "--profile"];

/// The options of `aws s3` that take no value, apart from those that start with `--no-`.
const CLI_FLAGS: [&str; 7] = [
    "--debug",
    "--delete",
    "--exact-timestamps",
    "--only-show-errors",
    "--quiet",
    "--recursive",
    "--size-only",
];

/// From any of these on, a URL is a pattern or is filled in by a shell.
const UNCERTAIN_CHARACTERS: [char; 6] = ['*', '?', '[', '{', '$', '`'];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// One object, or some that have the same start, and what is done with them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct FileUse<'a> {
    /// The bucket and the key, or the start of the keys.
    pub(crate) path: &'a str,
    pub(crate) is_prefix: bool,
    pub(crate) direction: Direction,
}

impl<'a> FileUse<'a> {
    /// Returns the use of exactly this object, if it is in S3.
    pub(crate) fn of_object(url: &'a str, direction: Direction) -> Option<Self> {
        Some(Self {
            path: s3_path(url)?,
            is_prefix: false,
            direction,
        })
    }

    /// Returns the use of whatever starts with a URL, if it is in S3.
    pub(crate) fn of_prefix(url: &'a str, direction: Direction) -> Option<Self> {
        let of_object = Self::of_object(url, direction)?;
        Some(Self {
            is_prefix: true,
            ..of_object
        })
    }

    /// Reads a URL as it stands in a command. Its bucket must be certain.
    fn of_argument(url: &'a str, direction: Direction, may_be_folder: bool) -> Option<Self> {
        let whole = s3_path(url)?;
        let certain = whole.split(UNCERTAIN_CHARACTERS).next()?;
        let is_cut = certain.len() < whole.len();
        let has_key = certain.contains('/');
        (has_key || !is_cut).then_some(Self {
            path: certain,
            is_prefix: may_be_folder || is_cut || !has_key || certain.ends_with('/'),
            direction,
        })
    }
}

/// Returns what a program and its arguments use.
pub(super) fn used_by(words: &[String]) -> Vec<FileUse<'_>> {
    let Some((program, args)) = words.split_first() else {
        return Vec::new();
    };
    let first_two = Vec::from_iter(args.iter().take(2).map(String::as_str));
    match (file_name(program), &first_two[..]) {
        ("spark-submit", _) => of_spark_submit(args),
        ("aws", ["s3", "cp" | "mv" | "sync"]) => of_cli_copy(&args[1..]),
        ("hadoop" | "hdfs", ["fs" | "dfs", "-cat" | "-text"]) => reads(&args[2..], false),
        ("hadoop" | "hdfs", ["fs" | "dfs", "-get" | "-copyToLocal"]) => reads(&args[2..], true),
        ("hive" | "hive-script" | "pig" | "pig-script" | "spark-sql", _) => {
            reads(values_of("-f", args), false)
        }
        ("s3-dist-cp", _) => transfer(values_of("--src", args), values_of("--dest", args)),
        ("hadoop-streaming", _) => {
            let shipped = values_of("-files", args).flat_map(files_in_list);
            let mut uses = reads(shipped, true);
            let (inputs, outputs) = (values_of("-input", args), values_of("-output", args));
            uses.extend(transfer(inputs, outputs));
            uses
        }
        _ => Vec::new(),
    }
}

/// Returns the index of the first argument of `spark-submit` that is neither an option nor an
/// option's value.
pub(super) fn spark_application(args: &[String]) -> Option<usize> {
    let mut args = args.iter().enumerate();
    while let Some((index, arg)) = args.next() {
        if !arg.starts_with('-') {
            return Some(index);
        }
        let has_value_next = !arg.contains('=') && !SPARK_SUBMIT_FLAGS.contains(&arg.as_str());
        if has_value_next {
            args.next();
        }
    }
    None
}

fn of_spark_submit(args: &[String]) -> Vec<FileUse<'_>> {
    let Some(application) = spark_application(args) else {
        return Vec::new();
    };
    let lists = SPARK_FILE_OPTIONS
        .iter()
        .flat_map(|option| values_of(option, &args[..application]));
    let files = lists.flat_map(files_in_list);
    reads(files.chain([args[application].as_str()]), false)
}

/// Takes the words from `cp`, `mv` or `sync` on.
fn of_cli_copy(words: &[String]) -> Vec<FileUse<'_>> {
    let is_escape = |word: &String| CLI_ESCAPES.iter().any(|option| word.starts_with(option));
    if words.iter().any(is_escape) {
        return Vec::new();
    }
    let takes_value = |word: &str| {
        let is_flag = word.starts_with("--no-") || CLI_FLAGS.contains(&word);
        word.starts_with("--") && !word.contains('=') && !is_flag
    };
    let operands = words
        .windows(2)
        .filter(|pair| !takes_value(&pair[0]) && !pair[1].starts_with("--"));
    let [source, target, ..] = Vec::from_iter(operands.map(|pair| &pair[1]))[..] else {
        return Vec::new();
    };
    let is_recursive = words[0] == "sync" || words.iter().any(|word| word == "--recursive");
    let read = FileUse::of_argument(source, Direction::Read, is_recursive);
    let written = FileUse::of_argument(target, Direction::Write, is_recursive);
    read.into_iter().chain(written).collect()
}

/// Returns each value of an option, whether it is the next word or follows an `=`.
fn values_of<'a>(option: &str, args: &'a [String]) -> impl Iterator<Item = &'a str> {
    args.iter()
        .enumerate()
        .filter_map(move |(index, arg)| match arg.strip_prefix(option)? {
            "" => args.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
}

/// Splits a list such as `s3://b/a.zip#lib,s3://b/c.py`, and drops the local names.
fn files_in_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter_map(|file| file.split('#').next())
}

fn reads<'a, T: AsRef<str> + ?Sized + 'a>(
    urls: impl IntoIterator<Item = &'a T>,
    may_be_folder: bool,
) -> Vec<FileUse<'a>> {
    let read = |url: &'a T| FileUse::of_argument(url.as_ref(), Direction::Read, may_be_folder);
    urls.into_iter().filter_map(read).collect()
}

fn transfer<'a>(
    sources: impl Iterator<Item = &'a str>,
    targets: impl Iterator<Item = &'a str>,
) -> Vec<FileUse<'a>> {
    let mut uses = reads(sources.flat_map(files_in_list), true);
    uses.extend(targets.filter_map(|url| FileUse::of_argument(url, Direction::Write, true)));
    uses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_programs_own_files_count() {
        // A use is `<` for a read or `>` for a write, the path, and `*` if that is a prefix.
        let cases = [
            ("spark-submit s3://b/a.py s3://b/in", "<b/a.py"),
            (
                "spark-submit --py-files s3://b/x.zip#x,y.py --jars=s3a://b/*.jar a.py",
                "<b/* <b/x.zip",
            ),
            ("spark-submit a.py --files s3://b/own-option", ""),
            ("aws s3 cp s3://b/a .", "<b/a"),
            ("aws s3 cp --region eu-west-1 --quiet - s3://b/a", ">b/a"),
            ("aws s3 sync s3://b/in s3://c", "<b/in* >c*"),
            ("aws s3 cp s3://b/$DAY/a s3://$OUT/a", "<b/*"),
            ("aws s3 cp s3://b/a . --no-sign-request", ""),
            ("aws s3 ls s3://b/", ""),
            ("hadoop fs -cat s3://b/a s3://b/c", "<b/a <b/c"),
            (
                "hive-script --args -f s3://b/q.hql -d OUT=s3://c/",
                "<b/q.hql",
            ),
            ("s3-dist-cp --src=s3://b/in --dest s3://c/o", "<b/in* >c/o*"),
            (
                "hadoop-streaming -files s3://b/m.py -input hdfs:///a -output s3://c/o",
                "<b/m.py* >c/o*",
            ),
            ("my-job s3://b/a", ""),
        ];
        let shown = |file: FileUse| {
            let sign = if file.direction == Direction::Read {
                "<"
            } else {
                ">"
            };
            format!(
                "{sign}{}{}",
                file.path,
                if file.is_prefix { "*" } else { "" }
            )
        };
        for (line, expected) in cases {
            let words = Vec::from_iter(line.split(' ').map(str::to_owned));
            let uses = Vec::from_iter(used_by(&words).into_iter().map(shown));
            assert_eq!(uses.join(" "), expected, "{line}");
        }
    }
}
