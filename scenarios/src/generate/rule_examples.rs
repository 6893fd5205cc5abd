//! The smallest scenario that triggers each rule. They are in `rules/`, each named after its rule.

use emr_sim_simulator::Rule;
use include_dir::{Dir, include_dir};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// Returns a rule's example, as YAML. A test holds that every rule has one.
pub fn rule_example(rule: &Rule) -> Option<&'static str> {
    let first_line = format!("name: {}\n", rule.id());
    EXAMPLES
        .files()
        .filter_map(|file| file.contents_utf8())
        .flat_map(|text| text.split("---\n"))
        .find(|document| document.starts_with(&first_line))
}
