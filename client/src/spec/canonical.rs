//! One spelling for values that EMR takes to be the same, so that comparing them finds no false
//! drift.

use super::*;

pub(crate) const MASK: &str = "********";

fn iam_name(name_or_arn: &str) -> String {
    name_or_arn
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_lowercase()
}

fn s3(url: &str) -> String {
    ["s3n://", "s3a://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme))
        .map_or(url.to_owned(), |path| format!("s3://{path}"))
}

fn set(names: &mut Vec<String>) {
    names.sort();
    names.dedup();
}

fn price(bid: &mut Option<String>) {
    *bid = bid.take().map(|text| {
        text.parse::<f64>()
            .map_or(text, |dollars| dollars.to_string())
    });
}

fn configurations(list: &mut [Configuration]) {
    list.iter_mut()
        .for_each(|it| configurations(&mut it.configurations));
    list.sort();
}

/// Equal volumes become one entry with a count. gp3's baseline is the same as not asking.
fn volumes(list: &mut Vec<Volumes>) {
    for it in list.iter_mut() {
        it.kind = it.kind.to_lowercase();
        it.iops = it
            .iops
            .filter(|&iops| it.kind.starts_with("io") || it.kind == "gp3" && iops != 3000);
        it.throughput = it.throughput.filter(|&rate| rate != 125);
    }
    list.sort_by_key(|it| (it.size, it.kind.clone(), it.iops, it.throughput));
    list.dedup_by(|next, kept| {
        let same = (next.size, &next.kind, next.iops, next.throughput)
            == (kept.size, &kept.kind, kept.iops, kept.throughput);
        if same {
            kept.volumes_per_instance = Some(
                kept.volumes_per_instance.unwrap_or(1) + next.volumes_per_instance.unwrap_or(1),
            );
        }
        same
    });
    list.iter_mut().for_each(|it| {
        it.volumes_per_instance = it.volumes_per_instance.filter(|&count| count != 1)
    });
}

fn unless<T: PartialEq<U>, U>(value: &mut Option<T>, default: U) {
    value.take_if(|value| *value == default);
}

impl Nodes {
    pub(crate) fn canonical(&self) -> Self {
        let mut it = self.clone();
        it.market = (it.is_spot() && it.bid_price.is_none()).then(|| "SPOT".into());
        price(&mut it.bid_price);
        volumes(&mut it.ebs_config);
        configurations(&mut it.configurations);
        for rule in it
            .autoscaling_policy
            .iter_mut()
            .flat_map(|policy| &mut policy.rules)
        {
            unless(&mut rule.adjustment_type, "CHANGE_IN_CAPACITY");
            unless(&mut rule.statistic, "AVERAGE");
            unless(&mut rule.namespace, "AWS/ElasticMapReduce");
            unless(&mut rule.unit, "NONE");
            unless(&mut rule.cool_down, 0);
            unless(&mut rule.period, 300);
            unless(&mut rule.evaluation_periods, 1);
            unless(&mut rule.description, "");
            // EMR adds the cluster's own dimension, and fills in its placeholder.
            rule.dimensions
                .retain(|key, value| key != "JobFlowId" && !value.contains("${emr.clusterId}"));
        }
        it.autoscaling_policy
            .iter_mut()
            .for_each(|policy| policy.rules.sort_by(|a, b| a.name.cmp(&b.name)));
        for kind in &mut it.instance_type_configs {
            unless(&mut kind.weighted_capacity, 1);
            unless(&mut kind.bid_price_as_percentage_of_on_demand_price, 100.0);
            price(&mut kind.bid_price);
            volumes(&mut kind.ebs_config);
            configurations(&mut kind.configurations);
        }
        it.instance_type_configs
            .sort_by(|a, b| a.instance_type.cmp(&b.instance_type));
        it
    }
}

impl Step {
    /// What makes it the same step. What it does on failure cannot be changed, and is no reason to
    /// run it again.
    pub(crate) fn canonical(&self) -> Self {
        Self {
            action_on_failure: None,
            jar: self
                .jar
                .as_deref()
                .filter(|&jar| jar != "command-runner.jar")
                .map(s3),
            ..self.clone()
        }
    }
}

impl Spec {
    /// The cluster's own fields. Its nodes and steps are compared one by one.
    pub(crate) fn canonical(&self) -> Self {
        let mut it = self.clone();
        it.applications
            .iter_mut()
            .for_each(|name| *name = name.to_lowercase());
        it.service_role = iam_name(&it.service_role);
        it.instance_profile = iam_name(&it.instance_profile);
        it.autoscaling_role = it.autoscaling_role.as_deref().map(iam_name);
        it.log_uri = it
            .log_uri
            .map(|uri| s3(&uri).trim_end_matches('/').to_owned());
        it.bootstrap_actions
            .iter_mut()
            .for_each(|action| action.path = s3(&action.path));
        it.kerberos_attributes = it.kerberos_attributes.map(|given| Kerberos {
            kdc_admin_password: MASK.into(),
            cross_realm_trust_principal_password: given
                .cross_realm_trust_principal_password
                .as_ref()
                .map(|_| MASK.into()),
            ad_domain_join_password: given.ad_domain_join_password.as_ref().map(|_| MASK.into()),
            ..given
        });
        unless(&mut it.master_placement_strategy, "NONE");
        set(&mut it.applications);
        set(&mut it.additional_master_security_groups);
        set(&mut it.additional_slave_security_groups);
        configurations(&mut it.configurations);
        if let Some(policy) = &mut it.managed_scaling_policy {
            policy.unit_type.take_if(|unit| unit != "VCPU");
            unless(&mut policy.scaling_strategy, "DEFAULT");
            unless(
                &mut policy.maximum_core_capacity_units,
                policy.maximum_capacity_units,
            );
            unless(
                &mut policy.maximum_ondemand_capacity_units,
                policy.maximum_capacity_units,
            );
        }
        it
    }
}
