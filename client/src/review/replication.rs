//! EMR never removes a core node below `dfs.replication`. It accepts such a resize, which then
//! never ends.

use crate::{
    error::Error,
    observe::Observer,
    observed::Cluster,
    plan::Plan,
    spec::{Configuration, Role, Spec},
};

/// The highest replication that EMR sets by itself.
const MAX_DEFAULT: i32 = 3;

/// Returns why the plan's resize of the core group cannot finish, if that is so. A fleet's units do
/// not tell how many nodes it will have, so a fleet is left to EMR.
pub(super) async fn problem(
    observer: &mut Observer<'_>,
    spec: &Spec,
    cluster: &Cluster,
    plan: &Plan,
) -> Result<Option<String>, Error> {
    let Some(core) = cluster.sets_with_role(Role::Core).next() else {
        return Ok(None);
    };
    let count = match plan.new_size_of(&core.id) {
        Some(count) if !cluster.uses_fleets && count < core.running.total() => count,
        _ => return Ok(None),
    };
    let (replication, origin) = match configured(spec, cluster) {
        Some(replication) => (replication, "as it is configured".to_owned()),
        None if count >= MAX_DEFAULT => return Ok(None),
        None => {
            let at_launch = observer.count_at_launch(cluster, core).await;
            let at_launch = Error::if_allowed(at_launch)?.unwrap_or(0);
            let origin = format!("as the cluster was launched with {at_launch} core nodes");
            (default_for(at_launch), origin)
        }
    };
    Ok((count < replication).then(|| {
        format!(
            "The core group cannot shrink to {count}: dfs.replication is {replication}, {origin}. \
             Keep {replication} nodes, or lower it in hdfs-site on the master and core groups."
        )
    }))
}

fn default_for(core_nodes_at_launch: usize) -> i32 {
    match core_nodes_at_launch {
        0..=3 => 1,
        4..=9 => 2,
        _ => MAX_DEFAULT,
    }
}

/// Returns the lowest value that the spec or the cluster gives, since any of them may be in force.
fn configured(spec: &Spec, cluster: &Cluster) -> Option<i32> {
    let wanted = [&spec.master].into_iter().chain(&spec.core);
    let present = cluster.sets.iter().filter(|set| set.role != Role::Task);
    let nodes = wanted.chain(present.map(|set| &set.nodes));
    let of_nodes = nodes.flat_map(|nodes| &nodes.configurations);
    let all = of_nodes.chain(&cluster.spec.configurations);
    all.filter_map(replication_in).min()
}

fn replication_in(configuration: &Configuration) -> Option<i32> {
    if configuration.classification != "hdfs-site" {
        return None;
    }
    configuration
        .properties
        .get("dfs.replication")?
        .parse()
        .ok()
}
