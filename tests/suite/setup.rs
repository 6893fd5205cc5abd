//! What `exec` and `env` give a program. `tests/python/test_caught_clients.py` has real clients.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Folder, Ran, Served, items, launch_request};

const CONFIG: &str = "\
# Written by hand.
[default]
region = eu-north-1

[profile prod]   ; the real one
region=eu-west-1
role_arn = arn:aws:iam::111122223333:role/deploy
mfa_serial = arn:aws:iam::111122223333:mfa/SECRET
endpoint_url = https://SECRET.example
s3 =
  addressing_style = SECRET

[profile \"two words\"]
credential_process = /bin/SECRET

[sso-session SECRET]
sso_region = us-east-1
";
const CREDENTIALS: &str =
    "[keys-only]\naws_access_key_id = SECRET\naws_secret_access_key = SECRET\n";
const SHOW_PROFILES: &str = r#"cat "$AWS_CONFIG_FILE" "$AWS_SHARED_CREDENTIALS_FILE""#;

fn home_with(config: impl AsRef<[u8]>) -> Folder {
    let home = Folder::new();
    fs::create_dir(home.path(".aws")).unwrap();
    home.with(".aws/config", config)
        .with(".aws/credentials", CREDENTIALS)
}

/// Runs a script under `exec`, where the user has these variables.
fn under_exec(folder: &Folder, variables: &[(&str, &str)], script: &str) -> Ran {
    let mut command = folder.command(&["exec", "--profile=ci", "sh", "-c", script]);
    Ran::of(command.envs(variables.iter().copied()))
}

#[test]
fn a_profile_keeps_its_region_and_its_role_and_nothing_else() {
    let ran = under_exec(&home_with(CONFIG), &[("AWS_PROFILE", "in-use")], SHOW_PROFILES).shows(
        0,
        &[
            "[default]\nregion = eu-north-1\naws_access_key_id = 123456789012\n",
            "[profile prod]\nregion = eu-west-1\nrole_arn = arn:aws:iam::111122223333:role/deploy\n",
            "[prod]\nregion = eu-west-1\nrole_arn",
            "[profile \"two words\"]\nregion = us-east-1\n",
            "[keys-only]",
            "[ci]",
            "[in-use]",
        ],
    );
    assert!(!ran.stdout.contains("SECRET"), "{}", ran.stdout);
}

#[test]
fn no_other_user_can_read_the_profiles() {
    let script = r#"ls -l "$AWS_CONFIG_FILE" "$AWS_SHARED_CREDENTIALS_FILE""#;
    let listing = under_exec(&home_with(CONFIG), &[], script).stdout;
    assert_eq!(listing.matches("-rw-------").count(), 2, "{listing}");
}

#[test]
fn profiles_are_the_same_however_their_file_was_saved() {
    let show = |config: String| under_exec(&home_with(config), &[], SHOW_PROFILES).stdout;
    let from_windows = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n\r\n"));
    assert_eq!(show(from_windows), show(CONFIG.to_owned()));
}

#[test]
fn a_broken_file_of_profiles_is_named_and_stops_nothing() {
    for broken in [
        &b"[profile SECRET\nregion = a\n"[..],
        b"[default]\n\xff = SECRET",
    ] {
        let ran = under_exec(&home_with(broken), &[], SHOW_PROFILES);
        let ran = ran.shows(0, &[".aws/config are left out: line ", "[keys-only]"]);
        assert!(!ran.stderr.contains("SECRET"), "{}", ran.stderr);
    }
    let ran = Folder::new().run(&["exec", "--profile=a]\nrole_arn = x", "true"]);
    ran.shows(2, &["a profile's name is one line"]);
}

#[test]
fn no_proxy_keeps_only_what_cannot_be_aws() {
    let variables = [("NO_PROXY", "*,.amazonaws.com,.corp.example")];
    let ran = under_exec(&Folder::new(), &variables, r#"echo "$NO_PROXY $no_proxy""#);
    let kept = "127.0.0.1,localhost,.corp.example";
    assert_eq!(ran.stdout.trim(), format!("{kept} {kept}"));
}

#[test]
fn the_users_own_authorities_are_kept_wherever_they_are_named() {
    let variables = [
        "AWS_CA_BUNDLE",
        "REQUESTS_CA_BUNDLE",
        "CURL_CA_BUNDLE",
        "SSL_CERT_FILE",
    ];
    let mut home =
        home_with("[profile a]\nca_bundle = ~/in-profile").with("in-profile", "of the profile");
    for name in variables {
        home = home.with(name, format!("of {name}"));
    }
    for name in variables {
        let ran = under_exec(
            &home,
            &variables.map(|name| (name, name)),
            &format!("cat ${name}"),
        );
        let ran = ran.shows(0, &["BEGIN CERTIFICATE", "of the profile"]);
        ran.shows(0, &variables);
    }
}

/// Runs a script in a shell that has evaluated what `env` prints for a server.
fn in_pointed_shell(server: &Served, variables: &[(&str, &str)], script: &str) -> Ran {
    let port = server.url.rsplit(':').next().unwrap();
    let binary = env!("CARGO_BIN_EXE_emr-sim");
    let script =
        format!(r#"eval "$('{binary}' env --port {port} --region eu-west-1)" && {script}"#);
    let mut shell = std::process::Command::new("/bin/sh");
    shell
        .args(["-c", &script])
        .current_dir(server.folder.path(""))
        .env_clear();
    shell
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", server.folder.path(""))
        .env("TMPDIR", server.folder.path(""));
    Ran::of(shell.envs(variables.iter().copied()))
}

fn names_in(listing: &str) -> Vec<&str> {
    let names = listing
        .lines()
        .filter_map(|line| Some(line.split_once('=')?.0));
    let is_about_the_run =
        |name: &&str| !["PWD", "TMPDIR", "SHLVL", "_", "EMR_SIM_PROXY"].contains(name);
    let mut names = Vec::from_iter(names.filter(is_about_the_run));
    names.sort_unstable();
    names
}

#[test]
fn env_gives_what_exec_gives_and_the_clock_only_under_shared() {
    let users_own = [("AWS_PROFILE", "prod"), ("AWS_SESSION_TOKEN", "real")];
    for (clock, has_hooks) in [("--clock=manual", false), ("--clock=shared", true)] {
        let in_shell = in_pointed_shell(&Served::new(&[clock]), &users_own, "env").stdout;
        let mut exec = Folder::new().command(&["exec", clock, "env"]);
        let under_exec = Ran::of(exec.current_dir("/").envs(users_own)).stdout;
        assert_eq!(names_in(&in_shell), names_in(&under_exec));
        assert_eq!(in_shell.contains("EMR_SIM_CLOCK_FILE"), has_hooks);
    }

    let mut server = Served::new(&[]);
    assert!(
        server
            .next_line()
            .contains(r#"eval "$(emr-sim env --port "#)
    );
    let endpoint = format!("AWS_ENDPOINT_URL={}\n", server.url);
    let expected = [
        &endpoint,
        "AWS_REGION=eu-west-1",
        "HTTPS_PROXY=http://127.0.0.1:",
    ];
    let listing = in_pointed_shell(&server, &users_own, "env")
        .shows(0, &expected)
        .stdout;
    for name in ["EMR_SIM_CLOCK_FILE", "AWS_PROFILE=", "AWS_SESSION_TOKEN"] {
        assert!(!listing.contains(name), "{listing}");
    }
}

#[test]
fn what_the_user_had_in_a_variable_stays_text() {
    let server = Served::new(&[]);
    let text = "a'b\"c $(touch ran) `touch ran` \\\n; touch ran";
    let ran = in_pointed_shell(
        &server,
        &[("PYTHONPATH", text)],
        r#"printf %s "$PYTHONPATH""#,
    );
    assert!(ran.stdout.ends_with(&format!(":{text}")), "{}", ran.stdout);

    let port = server.url.rsplit(':').next().unwrap();
    let mut command = server.folder.command(&["env", "--port", port]);
    let printed = Ran::of(
        command
            .env("AWS_;touch ran", "1")
            .env("TMPDIR", server.folder.path("")),
    )
    .stdout;
    assert!(!printed.contains("touch") && !server.folder.path("ran").exists());
}

#[test]
fn a_shell_that_cannot_be_kept_from_aws_does_not_go_on() {
    let mut server = Served::new(&["--host=0.0.0.0"]);
    assert!(server.next_line().contains("would call AWS"));
    let ran = in_pointed_shell(&server, &[], "echo went on");
    assert_eq!(ran.shows(1, &["has no proxy"]).stdout, "");

    server.stop("TERM");
    let ran = in_pointed_shell(&server, &[], "echo went on");
    assert_eq!(ran.shows(1, &["no server answers on port"]).stdout, "");
}

#[test]
fn serve_writes_its_reports_when_it_stops() {
    let flags = [
        "--journal=journal.json",
        "--json=report.json",
        "--junit=junit.xml",
        "--html=page.html",
    ];
    for signal in ["TERM", "INT"] {
        let mut server = Served::new(&flags);
        let launched = server.call("RunJobFlow", &launch_request("nightly"));
        assert_eq!(server.stop(signal), Some(0));
        let read = |name| server.folder.read(name);
        let journal: Value = serde_json::from_str(&read("journal.json")).unwrap();
        assert_eq!(items(&journal["entries"])[0]["response"], launched);
        assert!(
            read("report.json").contains("left-running") && read("page.html").contains("nightly")
        );
        assert!(read("junit.xml").contains(r#"failures="0""#));
    }

    let mut server = Served::new(&["--junit=junit.xml"]);
    server.control(
        "POST /_sim/faults",
        &json!({"fault": "throttle"}).to_string(),
    );
    server.stop("TERM");
    assert!(server.folder.read("junit.xml").contains(r#"failures="1""#));
}
