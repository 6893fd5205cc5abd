//! The files in S3 that a command is sure to read or to write.
//!
//! Only the options and operands of well-known programs say that. What a user's own program does
//! with an argument is not known, even if that is a URL.

use super::{
    shell::{EXPANSION, Program},
    spark_submit::SparkSubmit,
};
use crate::world::inventory::s3_path;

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
const UNCERTAIN_CHARACTERS: [char; 7] = ['*', '?', '[', '{', '$', '`', EXPANSION];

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
    /// Whether the program fails unless there is an object or a folder at exactly this path.
    pub(crate) must_exist: bool,
}

/// What a program takes a URL for.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Object,
    ObjectOrFolder,
    /// Whatever starts with it, which may be nothing.
    Prefix,
}

impl<'a> FileUse<'a> {
    /// Returns the use of exactly this object, if it is in S3.
    pub(crate) fn of_object(url: &'a str, direction: Direction) -> Option<Self> {
        Some(Self {
            path: s3_path(url)?,
            is_prefix: false,
            direction,
            must_exist: direction == Direction::Read,
        })
    }

    /// Returns the use of whatever starts with a URL, if it is in S3.
    pub(crate) fn of_prefix(url: &'a str, direction: Direction) -> Option<Self> {
        let of_object = Self::of_object(url, direction)?;
        Some(Self {
            is_prefix: true,
            must_exist: false,
            ..of_object
        })
    }

    /// Reads a URL as it stands in a command. Its bucket must be certain.
    fn of_argument(url: &'a str, direction: Direction, extent: Extent) -> Option<Self> {
        let whole = s3_path(url)?;
        let certain = whole.split(UNCERTAIN_CHARACTERS).next()?;
        let is_cut = certain.len() < whole.len();
        let has_key = certain.contains('/');
        let is_whole_key = has_key && !is_cut && !certain.ends_with('/');
        // Hadoop reads each of these as another key than S3 does.
        let is_ambiguous = ["//", "/./", "/../", "%"]
            .iter()
            .any(|part| whole.contains(part));
        let is_needed = direction == Direction::Read && extent != Extent::Prefix;
        (has_key || !is_cut).then_some(Self {
            path: certain,
            is_prefix: extent != Extent::Object || !is_whole_key,
            direction,
            must_exist: is_needed && is_whole_key && !is_ambiguous,
        })
    }

    pub(crate) fn url(self) -> String {
        format!("s3://{}", self.path)
    }
}

/// Returns what a program uses.
pub(crate) fn used_by(program: &Program) -> Vec<FileUse<'_>> {
    let args = &program.args;
    let first_two = Vec::from_iter(args.iter().take(2).map(String::as_str));
    match (program.name(), &first_two[..]) {
        _ if program.is_streaming_job() => of_streaming(args),
        ("spark-submit", _) => of_spark_submit(args),
        ("aws", ["s3", "cp" | "mv" | "sync"]) => of_cli_copy(&args[1..]),
        ("hadoop" | "hdfs", ["fs" | "dfs", "-cat" | "-text"]) => reads(&args[2..], Extent::Object),
        ("hadoop" | "hdfs", ["fs" | "dfs", "-get" | "-copyToLocal"]) => {
            reads(&args[2..], Extent::ObjectOrFolder)
        }
        ("hive" | "hive-script" | "pig" | "pig-script" | "spark-sql", _) => {
            reads(values_of("-f", args), Extent::Object)
        }
        ("s3-dist-cp", _) => transfer(values_of("--src", args), values_of("--dest", args)),
        _ => Vec::new(),
    }
}

/// Returns the bucket and the start of the key of each S3 URL in a text, such as a shell script.
pub(super) fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let ends_url = |next: char| {
        next.is_whitespace()
            || ",;#'\"()|&<>\\".contains(next)
            || UNCERTAIN_CHARACTERS.contains(&next)
    };
    let starts = text.match_indices("s3").map(|(start, _)| start);
    let paths = starts.filter_map(move |start| s3_path(&text[start..])?.split(ends_url).next());
    paths.filter(|path| !path.is_empty())
}

/// Returns the application of `spark-submit`, if it is one object in S3.
pub(super) fn spark_application(args: &[String]) -> Option<&str> {
    let url = SparkSubmit::read(args).application?;
    let file = FileUse::of_argument(url, Direction::Read, Extent::Object)?;
    file.must_exist.then_some(url)
}

fn of_spark_submit(args: &[String]) -> Vec<FileUse<'_>> {
    let submit = SparkSubmit::read(args);
    let Some(application) = submit.application else {
        return Vec::new();
    };
    let files = submit.file_lists().flat_map(files_in_list);
    reads(files.chain([application]), Extent::Object)
}

fn of_streaming(args: &[String]) -> Vec<FileUse<'_>> {
    let options = [
        "-archives",
        "-cacheArchive",
        "-cacheFile",
        "-files",
        "-libjars",
    ];
    let lists = options
        .into_iter()
        .flat_map(|option| values_of(option, args));
    let mut uses = reads(lists.flat_map(files_in_list), Extent::ObjectOrFolder);
    uses.extend(transfer(
        values_of("-input", args),
        values_of("-output", args),
    ));
    uses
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
    let extent = if is_recursive {
        Extent::Prefix
    } else {
        Extent::Object
    };
    let read = FileUse::of_argument(source, Direction::Read, extent);
    let written = FileUse::of_argument(target, Direction::Write, extent);
    read.into_iter().chain(written).collect()
}

/// Returns each value of an option, whether it is the next word or follows an `=`.
pub(super) fn values_of<'a>(option: &str, args: &'a [String]) -> impl Iterator<Item = &'a str> {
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
    extent: Extent,
) -> Vec<FileUse<'a>> {
    let read = |url: &'a T| FileUse::of_argument(url.as_ref(), Direction::Read, extent);
    urls.into_iter().filter_map(read).collect()
}

fn transfer<'a>(
    sources: impl Iterator<Item = &'a str>,
    targets: impl Iterator<Item = &'a str>,
) -> Vec<FileUse<'a>> {
    let mut uses = reads(sources.flat_map(files_in_list), Extent::Prefix);
    let write = |url| FileUse::of_argument(url, Direction::Write, Extent::Prefix);
    uses.extend(targets.filter_map(write));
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
            let mut words = line.split(' ').map(str::to_owned);
            let program = Program {
                path: words.next().unwrap(),
                args: words.collect(),
                is_in_shell: false,
            };
            let uses = Vec::from_iter(used_by(&program).into_iter().map(shown));
            assert_eq!(uses.join(" "), expected, "{line}");
        }
    }
}
