//! Checks a launch before it is made. EMR has no dry run, so this uses its read-only calls.

use aws_sdk_emr::{Client, types::SupportedInstanceType};
use emr_sim_document::unknown;

use crate::{error::Error, observed::Cluster, run::Run, spec::Spec};

/// What is known of a launch in advance.
#[derive(Default)]
pub(super) struct LaunchCheck {
    /// A sentence for each reason that EMR would refuse it.
    pub(super) mistakes: Vec<String>,
    /// What EMR was asked about, such as "the release".
    checked: Vec<&'static str>,
    /// A sentence for each thing that could not be settled.
    doubts: Vec<String>,
}

/// `live` is the cluster to be replaced. What it has is known to work, even if EMR's lists lack it.
pub(super) async fn check(
    run: &mut Run<'_>,
    spec: &Spec,
    live: Option<&Cluster>,
) -> Result<LaunchCheck, Error> {
    let mut check = LaunchCheck::default();
    let proven = live.filter(|cluster| cluster.spec.release_label == spec.release_label);
    if check.release(run, spec, proven).await? {
        check.instance_types(run, spec, proven).await?;
    }
    check.security_configuration(run, spec).await?;
    Ok(check)
}

impl LaunchCheck {
    /// Returns the result for a plan to show. `is_binding` says that any mistakes are among its
    /// problems already.
    pub(super) fn notes(&self, is_binding: bool) -> Vec<String> {
        let mut notes = Vec::new();
        if !is_binding {
            let warn = |mistake| format!("The launch is likely to be refused. {mistake}");
            notes.extend(self.mistakes.iter().map(warn));
        } else if !self.mistakes.is_empty() {
            let way_past = "To try the launch even so, say `create_before_destroy: true`.";
            notes.push(way_past.to_owned());
        }
        if self.mistakes.is_empty() && !self.checked.is_empty() {
            let checked = self.checked.join(", ");
            notes.push(format!("The launch was checked with EMR: {checked}."));
        }
        notes.extend(self.doubts.iter().cloned());
        notes
    }

    /// Returns what a read gave, or `None` with a doubt if the caller may not make it.
    fn if_allowed<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(error) if error.says_read_is_unavailable() => {
                self.doubts
                    .push(format!("The launch was not fully checked: {error}"));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// Checks the release and its applications. Returns false if EMR does not know the release.
    async fn release(
        &mut self,
        run: &mut Run<'_>,
        spec: &Spec,
        proven: Option<&Cluster>,
    ) -> Result<bool, Error> {
        let label = &spec.release_label;
        let describe = |emr: &Client, token| {
            emr.describe_release_label()
                .release_label(label)
                .set_next_token(token)
                .send()
        };
        let pages = run
            .read_all("DescribeReleaseLabel", describe, |page| {
                let token = page.next_token.clone();
                (Some(vec![page]), token)
            })
            .await;
        if pages.as_ref().is_err_and(Error::is_invalid_request) {
            if proven.is_none() {
                self.mistakes
                    .push(format!("EMR has no release {label} in this region."));
            }
            return Ok(false);
        }
        let Some(pages) = self.if_allowed(pages)? else {
            return Ok(true);
        };
        self.checked.push("release");

        let applications = pages.iter().flat_map(|page| page.applications());
        let mut offered: Vec<&str> = applications.filter_map(|app| app.name()).collect();
        if !offered.is_empty() {
            let running = proven.iter().flat_map(|cluster| &cluster.spec.applications);
            offered.extend(running.map(String::as_str));
            self.applications(spec, &offered);
        }

        // The list changes with each patch, so a label that it lacks may still work.
        let mut systems = pages.iter().flat_map(|page| page.available_os_releases());
        if let Some(wanted) = &spec.os_release_label
            && proven.is_none_or(|cluster| cluster.spec.os_release_label != spec.os_release_label)
            && !systems.any(|system| system.label() == Some(wanted))
        {
            self.doubts.push(format!(
                "EMR does not list the OS release {wanted} for {label}."
            ));
        }
        Ok(true)
    }

    fn applications(&mut self, spec: &Spec, offered: &[&str]) {
        self.checked.push("applications");
        for name in &spec.applications {
            if !offered.iter().any(|other| other.eq_ignore_ascii_case(name)) {
                let message = unknown("application", name, offered.iter().copied());
                self.mistakes
                    .push(format!("For {}: {message}", spec.release_label));
            }
        }
    }

    async fn instance_types(
        &mut self,
        run: &mut Run<'_>,
        spec: &Spec,
        proven: Option<&Cluster>,
    ) -> Result<(), Error> {
        let label = &spec.release_label;
        let list = |emr: &Client, marker| {
            emr.list_supported_instance_types()
                .release_label(label)
                .set_marker(marker)
                .send()
        };
        let listed = run
            .read_all("ListSupportedInstanceTypes", list, |page| {
                (page.supported_instance_types, page.marker)
            })
            .await;
        let offered = match listed {
            Err(error) if error.is_invalid_request() => Vec::new(),
            listed => self.if_allowed(listed)?.unwrap_or_default(),
        };
        if offered.is_empty() {
            return Ok(());
        }
        self.checked.push("instance types");

        let running_sets = proven.iter().flat_map(|cluster| &cluster.sets);
        let running: Vec<_> = running_sets
            .flat_map(|set| set.nodes.instance_types())
            .collect();
        for (address, nodes) in spec.node_sets() {
            for (name, ebs_optimized) in nodes.instance_types() {
                let is_running = running.iter().any(|(other, _)| *other == name);
                let mistake = match offered.iter().find(|known| known.r#type() == Some(name)) {
                    None if !is_running => {
                        format!("{label} has no instance type {name} in this region")
                    }
                    Some(known) if ebs_optimized == Some(true) && !can_be_optimized(known) => {
                        format!("{name} cannot be optimised for EBS")
                    }
                    _ => continue,
                };
                self.mistakes.push(format!("In {address}: {mistake}."));
            }
        }
        Ok(())
    }

    async fn security_configuration(
        &mut self,
        run: &mut Run<'_>,
        spec: &Spec,
    ) -> Result<(), Error> {
        let Some(name) = &spec.security_configuration else {
            return Ok(());
        };
        let describe = |emr: &Client| emr.describe_security_configuration().name(name).send();
        let described = run.read("DescribeSecurityConfiguration", describe).await;
        if described.as_ref().is_err_and(Error::is_invalid_request) {
            self.mistakes
                .push(format!("There is no security configuration `{name}`."));
        } else if self.if_allowed(described)?.is_some() {
            self.checked.push("security configuration");
        }
        Ok(())
    }
}

fn can_be_optimized(instance_type: &SupportedInstanceType) -> bool {
    instance_type.ebs_optimized_available() != Some(false)
        || instance_type.ebs_optimized_by_default() == Some(true)
}
