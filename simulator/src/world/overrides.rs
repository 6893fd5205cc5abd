//! A world's ways past the catalogue, which is a snapshot, and past the rules, some of which are
//! guesses: `releases`, `instance_types` and `disabled_rules`.

use std::fmt::Display;

use emr_sim_document::{Mistake, Path, unknown};

use super::{World, check::check_instance_type};
use crate::{
    catalogue::{InstanceType, NamedType, Release, Software},
    rules::{Failure, Refusal, RefusalRule, Rule},
};

/// The catalogue, with the world's additions.
impl World {
    /// Returns the release with this label. One that the world adds is in every region.
    pub(crate) fn release(&self, label: &str, region: &str) -> Option<Software> {
        match self.releases.get(label) {
            Some(like) => Some(Software::like(Release::labelled(like)?, label)),
            None => Release::find(label, region).map(Software::from),
        }
    }

    /// Returns the releases that ListReleaseLabels gives. The world's own come first.
    pub(crate) fn listed_releases(&self, region: &str) -> Vec<Software> {
        let added = self.releases.keys().rev();
        let mut all: Vec<Software> = added
            .filter_map(|label| self.release(label, region))
            .collect();
        for release in Release::listed_in(region) {
            if !self.releases.contains_key(release.label) {
                all.push(release.into());
            }
        }
        all
    }

    pub(crate) fn instance_type(&self, name: &str) -> Option<NamedType> {
        match self.instance_types.get(name) {
            Some(like) => Some(NamedType::like(InstanceType::named(like)?, name)),
            None => InstanceType::named(name).map(NamedType::from),
        }
    }

    /// Returns the types that a release supports. The world's own come first.
    pub(crate) fn supported_types(&self, release: &Release) -> Vec<NamedType> {
        let added = self.instance_types.keys();
        let mut all: Vec<NamedType> = added.filter_map(|name| self.instance_type(name)).collect();
        all.retain(|instance_type| release.supports(instance_type));
        for known in release.instance_types().map(NamedType::from) {
            if !self.instance_types.contains_key(known.name()) {
                all.push(known);
            }
        }
        all
    }
}

/// The checks of the rules that can be disabled. Each passes if its rule is.
impl World {
    pub(crate) fn is_disabled(&self, rule: &Rule) -> bool {
        self.disabled_rules.iter().any(|id| rule.has_id(id))
    }

    pub(crate) fn refuse_if(
        &self,
        rule: &'static RefusalRule<0>,
        is_broken: bool,
    ) -> Result<(), Refusal> {
        if is_broken {
            self.enforce(rule, [])?;
        }
        Ok(())
    }

    pub(crate) fn enforce<const N: usize>(
        &self,
        rule: &'static RefusalRule<N>,
        values: [&dyn Display; N],
    ) -> Result<(), Refusal> {
        if self.is_disabled(rule.rule()) {
            return Ok(());
        }
        Err(rule.refusal_with(values))
    }

    pub(crate) fn unless_disabled(&self, failure: Failure) -> Result<(), Failure> {
        if self.is_disabled(failure.rule) {
            return Ok(());
        }
        Err(failure)
    }
}

impl World {
    pub(super) fn check_overrides(&self) -> Result<(), Mistake> {
        for (label, like) in &self.releases {
            if Release::labelled(like).is_none() {
                let message = unknown("release", like, Release::labels());
                return Err(Mistake::new(Path::from("releases").join(label), message));
            }
        }
        for (name, like) in &self.instance_types {
            check_instance_type(like, Path::from("instance_types").join(name))?;
        }
        for (index, id) in self.disabled_rules.iter().enumerate() {
            let path = Path::from("disabled_rules").join(index);
            check_can_be_disabled(id).map_err(|why| Mistake::new(path, why))?;
        }
        Ok(())
    }
}

fn check_can_be_disabled(id: &str) -> Result<(), String> {
    let rule = Rule::named(id)?;
    if rule.can_be_disabled() {
        return Ok(());
    }
    let mut message = format!("the simulator cannot do without `{id}`");
    if let Some(way_out) = rule.way_out() {
        message += &format!("; {way_out}");
    }
    Err(message)
}
