//! Each secret here holds `hunter2`. `tests/suite/secrets.rs` has those of the environment.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use super::*;

/// `@@` stands for the secret.
const COMMANDS: [&[&str]; 22] = [
    &[
        "beeline",
        "-u",
        "jdbc:hive2://h/db;ssl=true",
        "-n",
        "etl",
        "-p",
        "@@",
    ],
    &["/usr/bin/beeline", "-e", "select 1; select 2", "-p", "@@"],
    &["mysql", "-uetl", "-p@@", "sales"],
    &["sudo", "mysqldump", "-h", "db", "-p@@"],
    &["sshpass", "-p", "@@", "ssh", "host"],
    &["docker", "login", "-u", "etl", "-p", "@@"],
    &["sqlcmd", "-U", "etl", "-P", "@@"],
    &["redis-cli", "-a", "@@"],
    &["curl", "-u", "etl:@@", "http://host"],
    &["curl", "-fsSu", "etl:@@"],
    &["curl", "--user=etl:@@"],
    &["hadoop", "credential", "create", "db", "-value", "@@"],
    &["keytool", "-storepass", "@@"],
    &["aws", "configure", "set", "aws_secret_access_key", "@@"],
    &["env", "DB_PASS=@@", "job"],
    &["env", "SLACK_TOKEN_PROD=@@", "job"],
    &["env", "STRIPE_KEY=@@", "job"],
    &["job", "--credentials", "@@"],
    &["job", "--token-value", "@@"],
    &["job", "--password=@@", "--verbose"],
    &["job", "--dbPw", "@@"],
    &[
        "spark-submit",
        "--conf",
        "spark.hadoop.fs.s3a.secret.key=@@",
        "job.py",
    ],
];

#[test]
fn a_number_or_a_list_after_a_secret_option_is_masked() {
    let mut command = json!(["--password", 1234, "--token", ["hunter2"], "--port", 80]);
    mask_secrets(&mut command);
    let masked = json!(["--password", MASK, "--token", [MASK], "--port", 80]);
    assert_eq!(command, masked);
}

#[test]
fn a_secret_inside_a_text_is_masked() {
    let texts = [
        "jdbc:mysql://db/hive?user=a&password=hunter2&hunter2&ssl=true",
        "jdbc:sqlserver://db;user=a;PWD={hunter2 hunter2}",
        "jdbc:oracle:thin:scott/hunter2@db",
        "sqlplus -s scott/hunter2@db",
        "postgres://a:hunter2@hunter2@db/x",
        "redis://:hunter2@cache:6379",
        "-Dfs.s3a.secret.key=hunter2 -Da=b",
        "export GITHUB_TOKEN='hunter2 hunter2'",
        "key=API_KEY=hunter2",
        "PGPASSWORD=hunter2 psql",
        "os.environ['DB_PASS'] = 'hunter2'",
        r#"{"AdminPassword": "hunter2\" hunter2"}"#,
        r#""{\"password\":\"hunter2 hunter2\"}""#,
        r#"--secret-string={"a": ["hunter2"], "b": "hunter2"}"#,
        r#"[{"Key": "db-password", "Value": "hunter2"}]"#,
        "ParameterKey=DbPassword,ParameterValue=hunter2",
        "echo 'password: hunter2' > c.yaml",
        "db:\r\n  password: hunter2 hunter2\r\n",
        "spark.ssl.keyPassword hunter2\nspark.a b",
        "x-amz-security-token:hunter2",
        "curl -H 'Authorization: Bearer hunter2'",
        "mysql -h db \\\n  -p \\\n  hunter2",
        "openssl rsa -passin pass:hunter2",
        "echo hunter2 | kinit etl",
        "kinit etl <<< hunter2",
        "user:etl password:hunter2",
        "https://a.blob.core.windows.net/c?sv=1&sig=hunter2",
        "CREATE USER etl IDENTIFIED BY 'hunter2'",
        "<name>javax.jdo.option.ConnectionPassword</name>\n<value>hunter2</value>",
        "https://hooks.slack.com/services/T0/B0/hunter2",
        "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nhunter2\n-----END RSA",
    ];
    for text in texts {
        let masked = mask_text(text);
        assert!(!masked.contains("hunter2"), "{masked}");
    }
}

#[test]
fn what_is_around_a_secret_stays() {
    for kept in [
        "a://u:@@@h?password=@@&b=1",
        "export DB_PASS=@@; job && exit 1",
        "mysql -p@@ -e 'select 1' && mkdir -p out",
        "curl -u etl:@@ http://host:8080/",
        r#"["sh","-c","job --password=@@"]"#,
        r#"{"password":@@,"user":"etl"}"#,
    ] {
        let secret = if kept.starts_with('{') {
            "\"hunter2\""
        } else {
            "hunter2"
        };
        assert_eq!(
            mask_text(&kept.replace("@@", secret)),
            kept.replace("@@", MASK)
        );
    }
}

#[test]
fn other_text_is_left_alone() {
    let texts = [
        "The given SSH key name was invalid",
        "ExpiredToken: The security token included in the request is expired",
        "NoCredentialsError: Unable to locate credentials",
        "the variable DB_PASSWORD is not set",
        "not authorized to perform: iam:PassRole on resource: etl",
        "not authorized to perform: secretsmanager:GetSecretValue on resource: db",
        "{{resolve:secretsmanager:db}} s3://secrets:a",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:db",
        " --> my-secrets.yaml:7:14",
        "spark.hadoop.fs.s3a.aws.credentials.provider=Default --key a",
        "S3_KEY=in/a.csv --max-tokens 5 --tokenizer bert --bypass cache",
        "mkdir -p out; ssh -p 22 host; psql -p 5432; curl -u etl http://host",
        "beeline -f job.sql && mkdir -p out",
        "mysql -e x\ndocker run -p 80:80 image",
    ];
    for text in texts {
        assert_eq!(mask_text(text), text);
    }
}

#[test]
fn a_secret_is_masked_by_its_name_or_by_the_option_before_it() {
    let with = |secret: &str| {
        json!({
            "NextToken": "a",
            "Properties": {"API_KEY": secret, "db.password": ""},
            "Tags": [{"Key": "token", "Value": secret}, {"Key": "team", "Value": "b"}],
            "Args": ["--db-password", secret, "d"],
            "Script": ["sh", "-c", format!("DB_PASS={secret} job; exit 1")],
        })
    };
    let mut value = with("hunter2");
    mask_secrets(&mut value);
    assert_eq!(value, with(MASK));
}

/// Without care, each of these takes time that grows with the square of its length.
#[test]
fn a_long_text_full_of_names_is_masked() {
    for piece in [
        "key=", "&token=a", "db.pass ", "mysql -p", "a://b:", "echo a ", "pw: '",
    ] {
        let text = piece.repeat(50_000) + "\npassword=hunter2";
        assert!(!mask_text(&text).contains("hunter2"), "{piece}");
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_password_is_masked_however_its_command_is_written(
        command in select(&COMMANDS),
        signs in "[ ;&@:/=!#%,é\"-]{0,3}",
    ) {
        let secret = format!("hunter2{signs}hunter2");
        let words = Vec::from_iter(command.iter().map(|word| word.replace("@@", &secret)));
        let quoted = command.join(" ").replace("@@", &format!("'{secret}'"));
        let mut forms = vec![json!(words), json!(quoted), json!(["sh", "-c", quoted])];
        // Outside a list, only quotes can hold a word together that has one of these.
        if !signs.contains([' ', '"', ';', '&']) {
            forms.push(words.join(" ").into());
            forms.push(json!(words).to_string().into());
            forms.push(format!("Command ['{}'] failed", words.join("', '")).into());
        }
        for mut form in forms {
            mask_secrets(&mut form);
            prop_assert!(!form.to_string().contains("hunter2"), "{form}");
        }
    }

    #[test]
    fn no_text_causes_a_panic(
        pieces in prop::collection::vec(
            select(&[
                "mysql", "curl", "-p", "-u", "--token", "pass", "://", "é", "\\", "\"", "'", " ",
                "\n", "=", ":", ",", ";", "&", "@", "{", "]", "a.pw",
            ]),
            0..12,
        ),
    ) {
        let text = pieces.concat();
        let masked = mask_text(&text);
        prop_assert!(masked == text || masked.contains(MASK));
        mask_secrets(&mut json!(pieces));
    }
}
