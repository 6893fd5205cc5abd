//! Committed files that are made from the code. `UPDATE_DOCS=1` rewrites them.

use std::{env, fs};

use emr_sim_simulator::reference;

use crate::support::Folder;

#[track_caller]
fn assert_current(file: &str, content: &str) {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(file, content).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == content,
        "{file} is stale: UPDATE_DOCS=1 cargo test --test suite generated"
    );
}

#[test]
fn reference_pages_are_current() {
    assert_current("docs/rules.md", &reference::rules_page());
    assert_current("docs/state-machines.md", &reference::state_machines_page());
}

#[test]
fn schemas_are_current() {
    for kind in ["scenario", "world", "cluster"] {
        assert_current(
            &format!("schemas/{kind}.json"),
            &Folder::new().run(&["schema", kind]).stdout,
        );
    }
}

#[test]
fn the_reconciler_page_names_every_field_of_the_spec() {
    let schema: serde_json::Value =
        serde_json::from_str(&Folder::new().run(&["schema", "cluster"]).stdout).unwrap();
    let page = fs::read_to_string("docs/reconciler.md").unwrap();
    let fields = [&schema, &schema["$defs"]["Nodes"]]
        .into_iter()
        .flat_map(|schema| schema["properties"].as_object().unwrap().keys());
    assert_eq!(
        fields
            .filter(|field| !page.contains(&format!("`{field}`")))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
