//! The public items of `emr-sim-document`.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use emr_sim_document::{Error, Path, Source, Span};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{assert_implements, version_1};

#[test]
fn types_keep_their_traits() {
    assert_implements!(Error: std::error::Error + Clone + Send + Sync);
    assert_implements!(Path: Debug + Clone + Default + Eq + Send + Sync);
    assert_implements!(Source: Debug + Clone + Send + Sync);
    assert_implements!(Span: Debug + Copy + Default + Ord + Send + Sync);
    assert_implements!(Span: Serialize + DeserializeOwned + JsonSchema);
}

#[test]
fn a_source_is_parsed() {
    let source = Source::new("counts.yaml", "core: 2");
    let counts: BTreeMap<String, u32> = source.parse().unwrap();
    assert_eq!(counts["core"], 2);
    assert_eq!(source.name(), "counts.yaml");

    let two_documents = Source::from_bytes("two.yaml", b"1\n---\n2").unwrap();
    assert_eq!(two_documents.parse_all::<u32>().unwrap(), [1, 2]);

    let file = Source::read(&version_1("world.yaml")).unwrap();
    assert!(file.name().ends_with("world.yaml"));
}

#[test]
fn an_error_points_at_a_path() {
    let path = Path::from("task").join(0).extend(&Path::from("count"));
    assert_eq!(path.to_string(), "task.0.count");

    let source = Source::new("spec.yaml", "task:\n  - name: a\n    count: 9");
    let error: Error = source.error(0, &path, "too many");
    assert_eq!(error.message(), "too many");
    assert_eq!(error.line(), Some(3));
}

#[test]
fn a_span_is_read_and_written() {
    const NINETY_SECONDS: Span = Span::seconds(90);
    let parsed: Result<Span, String> = "90s".parse();
    assert_eq!(parsed, Ok(NINETY_SECONDS));
    assert_eq!(NINETY_SECONDS, Span(Duration::from_secs(90)));
    assert_eq!(NINETY_SECONDS.to_string(), "1m 30s");
}
