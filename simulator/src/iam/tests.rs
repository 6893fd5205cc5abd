//! The policy language, case by case. The expected answers are from the IAM User Guide.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::{
    catalogue,
    id::{AccountId, Scope},
    time::Time,
};

const ACCOUNT: &str = "123456789012";

fn scope() -> Scope {
    Scope {
        account: AccountId::default(),
        region: "us-east-1".into(),
    }
}

fn judge<'a>(actor: Actor<'a>, scope: &'a Scope) -> Judge<'a> {
    Judge {
        actor,
        organization: &[],
        scope,
        now: Time::DEFAULT_START,
    }
}

fn entity(written: Value) -> Entity {
    serde_json::from_value(written).unwrap()
}

fn tags(pairs: &[(&str, &str)]) -> TagMap {
    let owned = |&(key, value): &(&str, &str)| (key.to_owned(), value.to_owned());
    pairs.iter().map(owned).collect()
}

/// Judges the user `ada`, who adds two tags to a cluster that has one.
fn tagging(statements: Value) -> Result<(), Denial> {
    let user = entity(json!({"policies": [{"Statement": statements}], "tags": {"team": "data"}}));
    let arn = format!("arn:aws:elasticmapreduce:us-east-1:{ACCOUNT}:cluster/j-ada");
    let (own, added) = (
        tags(&[("Team", "data")]),
        tags(&[("a", "10"), ("b", "Two")]),
    );
    let access = Access::new("elasticmapreduce:AddTags", Resource::Exact(arn))
        .with_resource_tags(Some(&own))
        .with_request_tags(Some(&added));
    judge(Actor::User("ada", Some(&user)), &scope()).check(&access)
}

/// Returns whether a statement applies, or `None` if it neither keeps an Allow from allowing nor
/// lets a Deny deny.
fn applies(parts: &Value) -> Option<bool> {
    let with_effect = |effect: &str| {
        let mut statement = json!({"Effect": effect});
        for (name, opposite) in [("Action", "NotAction"), ("Resource", "NotResource")] {
            if parts.get(opposite).is_none() {
                statement[name] = "*".into();
            }
        }
        for (key, value) in parts.as_object().unwrap() {
            statement[key] = value.clone();
        }
        statement
    };
    let allow_all = json!({"Effect": "Allow", "Action": "*", "Resource": "*"});
    let allows = tagging(json!([with_effect("Allow")])).is_ok();
    let denies = tagging(json!([allow_all, with_effect("Deny")])).is_err();
    assert!(allows || !denies, "{parts}");
    (allows == denies).then_some(allows)
}

#[test]
fn actions_ignore_case_and_resources_do_not() {
    let cluster = "arn:aws:elasticmapreduce:*:*:cluster";
    let cases = [
        (json!({"Action": "ElasticMapReduce:addtags"}), Some(true)),
        (json!({"Action": ["s3:*", "*:Add?ags"]}), Some(true)),
        (json!({"Action": "elasticmapreduce:Add"}), Some(false)),
        (json!({"NotAction": "iam:*"}), Some(true)),
        (json!({"NotAction": "elasticmapreduce:A*"}), Some(false)),
        (json!({"Resource": format!("{cluster}/j-ada")}), Some(true)),
        (json!({"Resource": format!("{cluster}/j-ADA")}), Some(false)),
        (json!({"NotResource": format!("{cluster}/*")}), Some(false)),
        (json!({"NotResource": "arn:aws:s3:::*"}), Some(true)),
        (json!({"Resource": "*/j-${aws:username}"}), Some(true)),
        (
            json!({"Resource": "*/j-${aws:PrincipalTag/x}*"}),
            Some(false),
        ),
        (
            json!({"Resource": "*/j-${aws:PrincipalTag/x, 'ada'}"}),
            Some(true),
        ),
        (json!({"Resource": "*/j-${*}"}), Some(false)),
        (json!({"Resource": "*/j-${aws:userid}"}), None),
        (json!({"Resource": "*/x-${aws:userid}"}), Some(false)),
    ];
    for (parts, expected) in cases {
        assert_eq!(applies(&parts), expected, "{parts}");
    }
}

#[test]
fn each_operator_holds_as_the_guide_says() {
    // Each line has an operator, a key, its values and the result.
    let cases = "
        StringEquals                      AWS:resourcetag/TEAM          data           yes
        StringEquals                      aws:ResourceTag/team          Data           no
        StringEquals                      aws:ResourceTag/team          d*             no
        StringEquals                      aws:ResourceTag/team          x,data         yes
        StringEquals                      aws:ResourceTag/team          ${aws:PrincipalTag/team} yes
        StringEquals                      elasticmapreduce:RequestTag/b Two            yes
        StringEquals                      ec2:ResourceTag/team          data           no
        StringEquals                      aws:ResourceTag/aws:stack     x              unknown
        StringEqualsIgnoreCase            aws:RequestTag/b              tWO            yes
        StringNotEqualsIgnoreCase         aws:RequestTag/b              tWO            no
        StringNotEquals                   aws:ResourceTag/team          x,data         no
        StringNotEquals                   aws:ResourceTag/other         x              yes
        StringNotEquals                   aws:ResourceTag/team          ${aws:PrincipalTag/x} yes
        StringLike                        aws:RequestedRegion           us-????-*      yes
        StringNotLike                     aws:RequestedRegion           eu-*           yes
        StringEquals                      ec2:InstanceType              m5.xlarge      no
        StringEqualsIfExists              ec2:InstanceType              m5.xlarge      yes
        StringEqualsIfExists              aws:RequestTag/b              One            no
        ForAllValues:StringEquals         aws:TagKeys                   a,b,c          yes
        ForAllValues:StringEquals         aws:TagKeys                   a              no
        ForAllValues:StringEquals         aws:RequestTag/other          a              yes
        ForAllValues:StringEqualsIfExists aws:TagKeys                   a,b            yes
        ForAllValues:StringNotEquals      aws:TagKeys                   a              no
        ForAnyValue:StringEquals          aws:TagKeys                   b,c            yes
        ForAnyValue:StringNotEquals       aws:TagKeys                   a              yes
        ForAnyValue:StringNotEquals       aws:RequestTag/other          a              no
        StringEquals                      aws:TagKeys                   a              unknown
        Null                              aws:RequestTag/other          true           yes
        Null                              aws:RequestTag/a              true           no
        Null                              aws:TagKeys                   false          yes
        NumericLessThan                   aws:RequestTag/a              9              no
        NumericLessThanEquals             aws:RequestTag/a              10.0           yes
        NumericGreaterThan                aws:RequestTag/a              9              yes
        NumericNotEquals                  aws:RequestTag/a              10             no
        NumericEquals                     aws:RequestTag/b              2              unknown
        DateLessThan                      aws:CurrentTime               2020-01-01     no
        DateGreaterThanEquals             aws:CurrentTime               2026-01-01T00:00:00Z yes
        DateGreaterThan                   aws:EpochTime                 1767225601     no
        ArnEquals                         aws:PrincipalArn              arn:aws:iam::*:user/ada yes
        ArnNotLike                        aws:PrincipalArn              arn:aws:iam::*:role/* yes
        Bool                              aws:MultiFactorAuthPresent    true           unknown
        NotIpAddress                      aws:SourceIp                  10.0.0.0/8     unknown
        StringRhymes                      aws:RequestTag/b              Blue           unknown";
    for line in cases.trim().lines() {
        let [operator, key, values, result] = Vec::from_iter(line.split_whitespace())[..] else {
            panic!("{line}");
        };
        let values = Vec::from_iter(values.split(','));
        let expected = (result != "unknown").then_some(result == "yes");
        let parts = json!({"Condition": {operator: {key: values}}});
        assert_eq!(applies(&parts), expected, "{line}");
    }
}

#[test]
fn a_condition_that_fails_decides_beside_one_that_cannot_be_judged() {
    let keys = json!({"aws:SourceVpc": "vpc-1", "aws:RequestedRegion": "eu-west-1"});
    assert_eq!(
        applies(&json!({"Condition": {"StringEquals": keys}})),
        Some(false)
    );
}

/// Judges the role `nodes`, which reads an object.
fn reading(role: Value, bucket_statement: Value) -> Result<(), String> {
    let role = entity(role);
    let bucket = Policy::from(json!({"Statement": bucket_statement}));
    let access = Access::new("s3:GetObject", Resource::Exact("arn:aws:s3:::b/k".into()));
    let scope = scope();
    let judge = judge(Actor::Role("nodes", Some(&role)), &scope);
    let checked = judge.check_on_resource(&access, Some(&bucket));
    checked.map_err(|denial| denial.aws_reason)
}

#[test]
fn a_bucket_lets_in_the_role_that_it_names_and_not_its_whole_account() {
    let naming = |effect: &str, who: String| {
        let principal = json!({"AWS": who, "Service": "s3.amazonaws.com"});
        json!({"Effect": effect, "Principal": principal, "Action": "s3:*", "Resource": "*"})
    };
    let role = format!("arn:aws:iam::{ACCOUNT}:role/team/nodes");
    let root = format!("arn:aws:iam::{ACCOUNT}:root");
    let bare = json!({"policies": []});
    assert_eq!(reading(bare.clone(), naming("Allow", role.clone())), Ok(()));
    assert_eq!(reading(bare.clone(), naming("Allow", "*".into())), Ok(()));
    for who in [root.clone(), ACCOUNT.into(), role.replace("12:", "13:")] {
        let reason = reading(bare.clone(), naming("Allow", who)).unwrap_err();
        assert!(reason.contains("no identity-based policy"), "{reason}");
    }
    let bounded = json!({"policies": [], "boundary": "AmazonEC2FullAccess"});
    let reason = reading(bounded, naming("Allow", role)).unwrap_err();
    assert!(reason.contains("no permissions boundary"), "{reason}");
    assert_eq!(
        reading(json!({}), naming("Deny", root)).unwrap_err(),
        "with an explicit deny in a resource-based policy"
    );
}

#[test]
fn a_policy_that_cannot_be_read_allows_but_lifts_no_deny() {
    let deny = json!({"Statement": {"Effect": "Deny", "Action": "s3:*", "Resource": "*"}});
    for unreadable in [
        json!("SomeOtherPolicy"),
        json!("{"),
        json!({"Statement": 7}),
    ] {
        let alone = json!({"policies": [unreadable], "boundary": unreadable});
        assert_eq!(reading(alone, json!([])), Ok(()));
        assert!(reading(json!({"policies": [unreadable, deny]}), json!([])).is_err());
    }
}

#[test]
fn a_role_of_unknown_path_may_have_the_one_under_which_a_policy_names_it() {
    let may_pass = |pattern: &str| {
        let resource = format!("arn:aws:iam::*:role/{pattern}");
        let statement = json!({"Effect": "Allow", "Action": "iam:PassRole", "Resource": resource});
        let role = entity(json!({"policies": [{"Statement": statement}]}));
        let arn = Resource::RoleOfUnknownPath(format!("arn:aws:iam::{ACCOUNT}:role/nodes"));
        let scope = scope();
        let access = Access::pass_role(arn, None, &scope);
        let judge = judge(Actor::Role("a", Some(&role)), &scope);
        judge.check(&access).is_ok()
    };
    assert!(may_pass("nodes") && may_pass("service-role/nodes"));
    assert!(!may_pass("service-role/*") && !may_pass("other-nodes"));
}

#[test]
fn every_built_in_policy_can_be_read() {
    assert!(catalogue::managed_policies().count() > 10);
    for (name, _) in catalogue::managed_policies() {
        let arn = format!("arn:aws-cn:iam::aws:policy/service-role/{name}");
        assert!(Policy::from(json!(arn)).is_readable(), "{name}");
        let own = format!("arn:aws:iam::{ACCOUNT}:policy/{name}");
        assert!(!Policy::from(json!(own)).is_readable(), "{name}");
    }
}

fn any_statement() -> impl Strategy<Value = Value> {
    let conditions = vec![
        json!({}),
        json!({"StringEquals": {"aws:ResourceTag/team": "data"}}),
        json!({"StringEquals": {"aws:ResourceTag/team": "web"}}),
        json!({"Bool": {"aws:ViaAWSService": true}}),
    ];
    let parts = (
        select(vec!["Allow", "Deny"]),
        select(vec!["Action", "NotAction"]),
        select(vec!["*", "s3:*", "elasticmapreduce:Add*"]),
        select(vec!["Resource", "NotResource"]),
        select(vec!["*", "*:studio/*", "*:cluster/${aws:userid}", "${"]),
        select(conditions),
    );
    parts.prop_map(|(effect, action, actions, resource, resources, condition)| {
        json!({"Effect": effect, action: actions, resource: resources, "Condition": condition})
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_allow_never_takes_away_a_deny_never_grants_and_order_is_nothing(
        statements in prop::collection::vec(any_statement(), 0..4),
        added in any_statement(),
    ) {
        let was_allowed = tagging(json!(statements)).is_ok();
        let mut more = [statements, vec![added.clone()]].concat();
        let is_allowed = tagging(json!(more)).is_ok();
        if added["Effect"] == "Allow" {
            prop_assert!(is_allowed >= was_allowed);
        } else {
            prop_assert!(is_allowed <= was_allowed);
        }
        more.reverse();
        prop_assert_eq!(tagging(json!(more)).is_ok(), is_allowed);
    }
}
