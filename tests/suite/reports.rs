//! What `run` writes. `tests/python/test_page.py` opens the page in a browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, Served, items, launch_request, step};

#[test]
fn markup_and_escapes_in_a_name_stay_text_in_every_report() {
    let name = "</script><img src=x>]]>&\u{1b}[31m";
    let steps = json!([
        {"launch": {"Name": name.replace('\u{1b}', "")}},
        {"wait": "WAITING", "expect": {"Cluster.Name": name}},
    ]);
    let folder = Folder::new().with("a.json", json!({"name": name, "steps": steps}).to_string());

    let ran = folder
        .run(&[
            "run", "a.json", "-v", "--junit", "a.xml", "--json", "report", "--html", "a.html",
        ])
        .shows(1, &[]);

    assert!(!ran.stdout.contains('\u{1b}'));
    for markup in [folder.read("a.xml"), folder.read("a.html")] {
        assert!(
            markup.contains("&lt;img src=x&gt;") && !markup.contains("<img"),
            "{markup}"
        );
    }
    assert!(folder.read("a.xml").contains("<failure"));
    assert!(
        serde_json::from_str::<Value>(&folder.read("report"))
            .unwrap()
            .to_string()
            .contains(&json!(name).to_string())
    );
}

#[test]
fn a_kerberos_password_is_in_no_report_of_a_failure() {
    let launch =
        json!({"KerberosAttributes": {"Realm": "EC2.INTERNAL", "KdcAdminPassword": "PASSWORD-1"}});
    let folder = Folder::new().with(
        "a.json",
        json!({"name": "a", "steps": [{"launch": launch, "error": {"code": "Other"}}]}).to_string(),
    );
    let ran = folder
        .run(&[
            "run",
            "a.json",
            "-v",
            "--junit",
            "1",
            "--json",
            "2",
            "--html",
            "3",
            "--journal",
            "4",
        ])
        .shows(1, &[]);
    let all =
        ran.stdout + &ran.stderr + &["1", "2", "3", "4"].map(|name| folder.read(name)).concat();
    assert!(
        all.contains("EC2.INTERNAL") && !all.contains("PASSWORD-1"),
        "{all}"
    );
}

#[test]
fn the_secrets_of_a_world_are_not_in_the_journal() {
    let properties = json!({"javax.jdo.option.ConnectionURL": "jdbc:mysql://db?password=hunter2"});
    let configurations = json!([{"Classification": "hive-site", "Properties": properties}]);
    let world = json!({
        "clusters": [{"launch": {"Configurations": configurations}}],
        "steps": [{"args": "--password hunter2", "stderr": "API_KEY=hunter2"}],
    });
    let event = json!({"event": "terminate", "code": "INTERNAL_ERROR", "message": "pwd=hunter2"});
    let steps = json!([{"event": event}, {"world": world}]);
    let scenario = json!({"name": "a", "world": world, "steps": steps});
    let folder = Folder::new().with("a.json", scenario.to_string());

    folder
        .run(&["run", "a.json", "--journal", "1", "--html", "2"])
        .shows(0, &[]);

    assert!(
        folder
            .read("1")
            .contains("jdbc:mysql://db?password=********")
    );
    assert!(!(folder.read("1") + &folder.read("2")).contains("hunter2"));
}

#[test]
fn the_story_has_each_accounts_calls_under_their_own_step() {
    let scenario = "name: a\nsteps:\n  - call: ListClusters\n  - call: ListStudios\n    \
                    account: '222222222222'\n  - call: ListReleaseLabels\n";
    let ran = Folder::new()
        .with("a.yaml", scenario)
        .run(&["run", "a.yaml", "-v"]);

    let operations = regex::Regex::new(r"List\w+").unwrap();
    let told: Vec<&str> = operations
        .find_iter(&ran.stdout)
        .map(|found| found.as_str())
        .collect();
    let each_twice = ["ListClusters", "ListStudios", "ListReleaseLabels"].map(|name| [name, name]);
    assert_eq!(told, each_twice.concat());
}

#[test]
fn no_command_lets_a_control_character_out() {
    let name = "a\u{9b}2J\u{7f}\u{202e}\u{ffff}";
    let escaped = r"a\u009b2J\u007f\u202e\uffff";
    let spec = include_str!("../../examples/groups.yaml").to_owned()
        + &format!("additional_info: \"{escaped}\"\n");
    let step = json!({"launch": {"Name": "NAME"}, "expect": {"JobFlowId": "NAME"}});
    let scenario = json!({"name": "NAME", "steps": [step]}).to_string();
    let scenario = scenario.replace("NAME", escaped);
    let paste = format!(
        "An error occurred (ValidationException) when calling the RunJobFlow operation: {name}"
    );
    let folder = Folder::new()
        .with("spec.yaml", spec)
        .with("a.json", scenario)
        .with("paste", paste);
    let server = Served::new(&[]);
    let id = server.call("RunJobFlow", &launch_request("a\u{85}\u{202e}"))["JobFlowId"].clone();

    let commands: [&[&str]; 7] = [
        &["run", "a.json", "-v", "--junit", "a.xml"],
        &["run", "a.json", "--list"],
        &["run", "a.json", "--json", "/dev/stdout"],
        &["to-scenario", "paste"],
        &["plan", "spec.yaml"],
        &["plan", "--json", "spec.yaml"],
        &["import", id.as_str().unwrap()],
    ];
    let is_unsafe = |character: char| {
        character == '\u{85}' || (!character.is_ascii_graphic() && name.contains(character))
    };
    for args in commands {
        let ran = server.reconcile(&folder, args);
        assert!(
            ran.stdout.to_lowercase().contains("202e"),
            "{args:?}: {}{}",
            ran.stdout,
            ran.stderr
        );
        assert!(!(ran.stdout + &ran.stderr).contains(is_unsafe), "{args:?}");
    }
    assert!(!folder.read("a.xml").contains(is_unsafe));
}

#[test]
fn the_journal_says_why_a_step_or_a_cluster_ended() {
    let server = Served::new(&["--clock=manual"]);
    let world = "steps: [{exit_code: 3, failure_details: {reason: No table., message: orders}}]\n\
                 bootstrap_actions: [{exit_code: 4}]";
    server.control("PUT /_sim/world", world);
    let mut request = launch_request("etl");
    request["LogUri"] = "s3://logs".into();
    request["Steps"] = json!([step("load", "TERMINATE_CLUSTER")]);
    server.call("RunJobFlow", &request);
    server.control("POST /_sim/advance", "by: 1h");
    request["BootstrapActions"] =
        json!([{"Name": "a", "ScriptBootstrapAction": {"Path": "s3://a/b"}}]);
    server.call("RunJobFlow", &request);
    server.control("POST /_sim/advance", "by: 1h");

    let journal = server.control("GET /_sim/journal", "").1;
    let is_failure =
        |entry: &&Value| entry["to"] == "FAILED" || entry["to"] == "TERMINATED_WITH_ERRORS";
    let failures: Vec<&Value> = items(&journal["entries"])
        .iter()
        .filter(is_failure)
        .collect();
    let [step, by_step, by_action] = failures[..] else {
        panic!("{failures:?}");
    };
    assert_eq!(step["reason"], "No table. orders");
    assert_eq!(step["exit_code"], 3);
    assert!(step["log"].as_str().unwrap().contains("/steps/s-"));
    assert_eq!(by_step["code"], "STEP_FAILURE");
    assert_eq!(by_step["reason"], "Shut down as step failed");
    assert_eq!(by_action["code"], "BOOTSTRAP_FAILURE");
    assert_eq!(by_action["exit_code"], 4);
    assert!(
        by_action["log"]
            .as_str()
            .unwrap()
            .ends_with("/bootstrap-actions/1/")
    );
}

#[test]
fn the_servers_own_address_leads_to_the_page() {
    let server = Served::new(&[]);
    for address in ["/", "/_sim", "/?account=111122223333"] {
        let mut answer = ureq::get(format!("{}{address}", server.url))
            .call()
            .unwrap();
        let page = answer.body_mut().read_to_string().unwrap();
        assert!(page.contains("<title>emr-sim: live</title>"), "{page}");
    }
}

#[test]
fn a_page_keeps_the_end_of_a_programs_output_and_passes_all_of_it_on() {
    let folder = Folder::new();
    let script = "seq 100000; echo last >&2; sleep 600 & echo $! > child";
    let ran = folder
        .run(&["exec", "--html", "a.html", "sh", "-c", script])
        .shows(0, &["last"]);
    let stop_child = format!("kill {}", folder.read("child"));
    Command::new("sh")
        .args(["-c", &stop_child])
        .status()
        .unwrap();

    assert_eq!(ran.stdout.lines().count(), 100_000);
    let page = folder.read("a.html");
    assert!(page.contains("only the last 256 KiB") && page.contains(r"\n100000\n"));
    assert!(!page.contains(r"\n1000\n"));
}
