//! The hosts that a program may reach without the proxy.

use std::env;

use emr_sim_simulator::{aws_domains, is_aws_host};

use crate::process::Environment;

const LOOPBACK: [&str; 2] = ["127.0.0.1", "localhost"];

/// Exempts loopback, and those of the user's own hosts that cannot be AWS's. The proxy still takes
/// the others straight to where they were going.
pub(super) fn add_to(environment: &mut Environment) {
    // Either spelling may be the one that the user has set, and the one that a client reads.
    let spellings = ["no_proxy", "NO_PROXY"];
    let mut lists = spellings.into_iter().flat_map(env::var);
    let users_own = lists.find(|hosts| !hosts.is_empty()).unwrap_or_default();
    for name in spellings {
        environment.set(name, without_aws(&users_own));
    }
}

fn without_aws(list: &str) -> String {
    let entries = list.split([',', '|']).flat_map(str::split_whitespace);
    let kept = entries.filter(|entry| !LOOPBACK.contains(entry) && !could_match_aws(entry));
    Vec::from_iter(LOOPBACK.into_iter().chain(kept)).join(",")
}

/// Clients read an entry in many ways. Some match any host that ends with its text, and some know
/// ports and wildcards.
fn could_match_aws(entry: &str) -> bool {
    let entry = entry.to_ascii_lowercase();
    let without_scheme = entry.rsplit("://").next().unwrap_or_default();
    let host = match without_scheme.split_once(':') {
        Some((host, port)) if !port.contains(':') => host,
        _ => without_scheme,
    };
    let after_wildcard = host.rsplit('*').next().unwrap_or_default();
    let ending = after_wildcard.trim_end_matches(['.', '/']);
    let mut domains = aws_domains().iter();
    is_aws_host(ending) || domains.any(|domain| domain.ends_with(ending)) || is_every_address(host)
}

/// Ruby looks a host up, and compares its address with the ranges in the list.
fn is_every_address(entry: &str) -> bool {
    entry.ends_with("/0")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_entries_that_could_be_aws_go() {
        let others = ".corp.example,*.svc,10.0.0.0/8,::1,db:5432,notamazonaws.com";
        let aws = "*,.com,*.AmazonAWS.com:443,s3.amazonaws.com.,s3.*,https://api.aws/,0.0.0.0/0";
        assert_eq!(
            without_aws(&format!("{aws}, localhost {others}")),
            format!("127.0.0.1,localhost,{others}")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_ending_of_an_aws_host_is_kept(
            domain in select(aws_domains()),
            service in "[a-z0-9]{1,8}(\\.[a-z0-9-]{1,9})?",
            cut in 0..100usize,
            wildcard in "\\*?",
            port in "(:443)?",
        ) {
            let host = format!("{service}.{domain}");
            let ending = &host[cut % host.len()..];
            prop_assert_eq!(without_aws(&format!("{wildcard}{ending}{port}")), "127.0.0.1,localhost");
        }
    }
}
