//! What `run` writes. `tests/python/test_page.py` opens the page in a browser.

use serde_json::{Value, json};

use crate::support::Folder;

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
