//! Files as people save them, and files with mistakes.

use emr_sim_client::Spec;
use emr_sim_document::Source;
use serde_json::Value;

use crate::support::Folder;

const SCENARIO: &str = "\
name: café
seed: 3
world: {spot_prices: {m5.xlarge: 0.30}, quotas: {vcpus: 64}}
steps:
  - launch: {Name: café}
  - advance: 10m
  - wait: WAITING
";

fn as_people_save_it(clean: &str) -> Vec<String> {
    let json: Value = Source::new("clean", clean).parse().unwrap();
    vec![
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n\n{}", clean.replace('\n', "  \n\n")),
        clean.trim_end().to_owned(),
        format!("---\n{clean}...\n"),
        clean
            .replace("0.30", "\"0.30\"")
            .replace(": 64", ": '64'")
            .replace("count: 2", "count: \"2\""),
        json.to_string(),
        format!("\u{feff}{json:#}")
            .replace("  ", "\t")
            .replace('\n', "\r\n"),
    ]
}

#[test]
fn a_scenario_runs_the_same_however_it_is_saved() {
    let journal = |text: &str| {
        let folder = Folder::new().with("a.yml", text);
        folder
            .run(&["run", ".", "--journal", "journal"])
            .shows(0, &["café"]);
        folder.read("journal")
    };
    as_people_save_it(SCENARIO)
        .iter()
        .for_each(|text| assert_eq!(journal(text), journal(SCENARIO), "{text}"));
}

#[test]
fn a_spec_reads_the_same_however_it_is_saved() {
    let clean = include_str!("../../examples/groups.yaml");
    let read = |text: &str| {
        Spec::parse(&Source::from_bytes("a", text.as_bytes()).unwrap())
            .unwrap()
            .to_yaml()
            .replace("0.30", "0.3")
    };
    as_people_save_it(clean)
        .iter()
        .for_each(|text| assert_eq!(read(text), read(clean), "{text}"));
}

#[track_caller]
fn is_refused(text: impl AsRef<[u8]>, parts: &[&str]) {
    let ran = Folder::new()
        .with("a.yaml", SCENARIO)
        .with("b.yaml", text)
        .run(&["run", "."])
        .shows(2, parts);
    assert_eq!(ran.stdout, "", "something ran");
}

#[test]
fn a_mistake_in_a_scenario_is_named_at_its_line_before_anything_runs() {
    is_refused(
        "name: a\nsteps:\n  - lanuch: {}\n",
        &["b.yaml:3", "`launch`"],
    );
    is_refused(
        "name: a\nsteps:\n  - launch: {}\n  - call: ListSteps\n    \
         with: {ClusterId: '${clutser}'}\n",
        &["b.yaml:5", "`cluster`"],
    );
    is_refused(
        "name: a\nsteps:\n  - call: ListCluster\n",
        &["b.yaml:3", "`ListClusters`"],
    );
    is_refused(
        "name: a\n\nseed: many\nsteps: [launch: {}]\n",
        &["b.yaml:3", "`many` is not a whole number"],
    );
    is_refused("name: a\nsteps: []\n", &["b.yaml:2", "step"]);
    is_refused(
        "name: a\nworld: {subnets: {subnet-1: {privat: true}}}\nsteps: [launch: {}]\n",
        &["b.yaml:2", "`private`"],
    );
}

#[test]
fn an_ambiguous_file_is_refused_with_its_cause() {
    is_refused("name: a\nsteps:\n\t- launch: {}\n", &["b.yaml:3", "tab"]);
    is_refused(
        "name: a\nname: b\nsteps: [launch: {}]\n",
        &["b.yaml:2", "duplicate"],
    );
    is_refused(
        b"name: caf\xe9\nsteps: [launch: {}]\n",
        &["b.yaml", "UTF-8"],
    );
}

#[test]
fn trouble_that_cannot_work_is_refused_at_its_line() {
    let with_trouble = |step: &str, trouble: &str| {
        format!("name: a\nsteps:\n  - {step}\n    trouble:\n      - {trouble}\n")
    };
    let of_program = |trouble: &str| with_trouble("run: [job]", trouble);
    let kill = "sigkill: {operation: RunJobFlow}";

    for (trouble, advice) in [
        ("sigterm: {operation: ListStep}", "`ListSteps`"),
        ("sigquit: {operation: ListSteps}", "`sigkill`"),
        ("event: {event: delay-step, at: 1m}", "`by`"),
        (
            "fault: {operation: s3:PutObject, fault: short-page}",
            "short-page",
        ),
        ("world: {timings: {lanuch: 20m}}", "`launch`"),
    ] {
        is_refused(of_program(trouble), &["b.yaml:5", advice]);
    }
    is_refused(with_trouble("launch: {}", kill), &["b.yaml:", "`trouble`"]);
    is_refused(
        format!("{}      - {kill}\n", of_program(kill)),
        &["b.yaml:", "at most one of"],
    );
    is_refused(
        format!("{}  - {{run: [job], trouble: []}}\n", of_program(kill)),
        &["b.yaml:", "only one step"],
    );
}

#[test]
fn a_spec_that_cannot_work_is_refused_at_its_line_before_any_call() {
    let spec = include_str!("../../examples/groups.yaml")
        .replace("master: {", "master: {instance_count: 2, ");
    Folder::new()
        .with("a.yaml", spec)
        .run(&["apply", "--yes", "a.yaml"])
        .shows(2, &["a.yaml:9", "1 master or 3"]);
}

#[test]
fn an_odd_space_is_named_at_its_line_and_is_no_mistake_inside_a_text() {
    let run = |text: &str| Folder::new().with("a.yaml", text).run(&["run", "a.yaml"]);

    run("name:\u{a0}a\nsteps:\n  - launch: {}\n").shows(2, &["no-break space", "a.yaml:1:"]);
    run("name: a\nsteps:\n\u{a0}\u{a0}- launch: {}\n").shows(2, &["no-break space", "a.yaml:3:"]);
    run("{\"name\": \"a\",\u{3000}\"steps\": [{\"launch\": {}}]}").shows(2, &["U+3000"]);
    run("name: a\nsteps:\n  - call: ListClusters\u{200b}\n").shows(2, &["U+200B", "a.yaml:3:"]);
    run("name: a\u{a0}b\nsteps:\n  - launch: {}\n").shows(0, &[]);
    run("name: a\u{a0}b\nstesp: []\n").shows(2, &["did you mean `steps`?"]);
}

#[test]
fn the_line_of_a_mistake_is_not_quoted_if_it_may_hold_a_secret() {
    for line in [
        "API_KEY: hunter2",
        "a: {GITHUB_TOKEN: hunter2}",
        "a: postgres://b:hunter2@c",
    ] {
        let ran = Folder::new().with("a.yaml", line).run(&["run", "a.yaml"]);
        assert!(!ran.shows(2, &["not shown"]).stderr.contains("hunter2"));
    }
}

#[test]
fn a_file_in_utf_16_with_a_byte_order_mark_is_read_as_any_other() {
    let plain = Folder::new().with("a.yaml", SCENARIO);
    plain.run(&["run", "a.yaml", "--journal", "run.json"]);
    let paste = "ValidationException: Invalid InstanceProfile: nœuds😀.\r\n";
    let plain = plain
        .with("paste.txt", paste)
        .with("world.yaml", "rate_limits: true");

    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let mut wide = Folder::new();
        for name in ["a.yaml", "run.json", "paste.txt", "world.yaml"] {
            let text = format!("\u{feff}{}", plain.read(name));
            wide = wide.with(name, Vec::from_iter(text.encode_utf16().flat_map(to_bytes)));
        }
        wide.run(&["run", "a.yaml"]).shows(0, &["1 passed"]);
        let world = Source::read(&wide.path("world.yaml")).unwrap();
        assert_eq!(world.text(), "rate_limits: true");
        for name in ["run.json", "paste.txt"] {
            let convert = |folder: &Folder| folder.run(&["to-scenario", name]).shows(0, &["steps"]);
            assert_eq!(convert(&wide).stdout, convert(&plain).stdout);
        }
    }
}
