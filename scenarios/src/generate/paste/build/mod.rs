//! Writes the scenario for the stories of a paste.
//!
//! A [`Draft`] grows by one event of the story at a time. Each has a few ways to be brought about,
//! and the first that gives AWS's answer when it is run is kept.

mod cause;
mod draft;
mod ending;
mod launch;
mod permissions;
mod rebuild;
mod refusal;
mod requests;
mod symptom;
mod words;

use serde_json::json;

use self::draft::Draft;
use super::story::{Story, StoryEvent};
use crate::generate::{self, Generated};

pub(super) fn scenario(stories: &[Story], region: Option<String>) -> Result<Generated, String> {
    let region = region
        .filter(|region| words::region_in(region).as_ref() == Some(region))
        .or_else(|| stories.iter().find_map(implied_region));
    let mut drafts = stories
        .iter()
        .map(|story| draft_of(story, region.as_deref()));
    let mut whole = drafts.next().unwrap_or_default();
    for draft in drafts {
        whole.append(draft);
    }
    let mut written = whole
        .written()
        .map_err(|why| format!("no scenario can hold it: {why}"))?;
    written.about = Some("Made from a pasted report.".to_owned());
    let mut scenario = generate::verified(&written, &whole.comments);
    whole.warnings.append(&mut scenario.warnings);
    scenario.warnings = whole.warnings;
    Ok(scenario)
}

/// A zone's name shows the region too.
fn implied_region(story: &Story) -> Option<String> {
    let zone = launch::zone(story);
    let message = story.ending().map(|ending| ending.message.as_str());
    words::region_in(zone.or(message)?)
}

fn draft_of(story: &Story, region: Option<&str>) -> Draft {
    let mut draft = Draft::new(region);
    if story.has_cluster() {
        launch::add(&mut draft, story);
    }
    for event in &story.events {
        match event {
            StoryEvent::Up => wait_until_up(&mut draft),
            StoryEvent::Write(operation, request) => {
                requests::add_write(&mut draft, story, *operation, request)
            }
            StoryEvent::Refused(refused) => refusal::add(&mut draft, story, refused),
            StoryEvent::StepFailed(step) => ending::add_failed_step(&mut draft, step),
            StoryEvent::Ended(ending) => ending::add(&mut draft, story, ending),
            StoryEvent::Symptom(message) => symptom::add(&mut draft, story, message),
        }
    }
    draft
}

fn wait_until_up(draft: &mut Draft) {
    let waiting = draft.with_step(json!({"wait": ["RUNNING", "WAITING"]}));
    match waiting.run() {
        Ok(_) => *draft = waiting,
        Err(why) => draft.warn(format!("the cluster came up on AWS, but here {why}")),
    }
}
