use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::Script;

fn exit_code(script: &str) -> u8 {
    Script::of_text(script).exit_code()
}

#[test]
fn a_failure_that_is_always_reached_decides() {
    let cases = [
        ("exit 7", 7),
        ("sleep 5; exit 7", 7),
        ("sleep 5 && exit 7", 7),
        ("spark-submit job.py\nexit 3; exit 4", 3),
        ("copy || exit 1; exit 2", 2),
        ("exit -1", 255),
        ("echo a;false", 1),
        ("sudo /bin/false", 1),
        ("false && echo never", 1),
        ("false || exit 9", 9),
        ("false; exit", 1),
        ("false; exit $?", 1),
        ("exec false; true", 1),
        ("echo oops >&2; exit 2", 2),
        ("echo \"$(date '+%F') ${A:-a;b}\" 2>&1 \\\n >log; exit 2", 2),
        ("set -euo pipefail; false; echo never", 1),
        ("set -o pipefail; false | tee log", 1),
        ("(exit 4)", 4),
        ("{ echo a; exit 5; }", 5),
        ("if test -f a; then exit 1; fi; exit 6", 6),
        ("for i in 1 2; do sleep 1; done; exit 6", 6),
        ("bash -ec 'false; true'", 1),
    ];
    for (script, code) in cases {
        assert_eq!(exit_code(script), code, "{script}");
    }
}

#[test]
fn a_failure_that_may_not_be_reached_or_is_survived_is_none() {
    let scripts = [
        "echo ok || exit 1",
        "aws s3 cp a b || { echo failed; exit 1; }",
        "aws s3 cp a b ||\n  exit 1",
        "copy || (echo failed; exit 1)",
        "cd /data || exit 0; exit 1",
        "[ -z \"$A\" ] && exit 1; run",
        "[[ -n $A && false ]]",
        "if [ $? -ne 0 ]; then echo bad; exit 1; fi",
        "if a; then if b; then c; fi\nexit 1\nfi",
        "case $1 in a) run;; *) exit 2;; esac",
        "for i in 1 2 3; do copy && exit 0; done; exit 1",
        "copy && exit 0; exit 1",
        "die() { echo \"$1\"; exit 1; }; copy || die no",
        "function die {\nexit 1\n}",
        "trap 'exit 0' EXIT; false",
        "source ./settings.sh; exit 1",
        "$STOP; exit 1",
        "exec run; exit 1",
        "echo exit 1",
        "echo 'a; exit 1'",
        "run # ; exit 1",
        "cat <<END\nexit 1\nEND",
        "run --verbose false",
        "DEBUG=false run",
        "a=$(exit 1; false)",
        "false || true",
        "false; echo done",
        "false | cat",
        "! false",
        "(exit 1); echo done",
        "(set -e); false; echo ok",
        "set +o errexit; false; echo ok",
        "set -e; { echo a; false; } || echo recovered",
        "set -e; { false && true; }; echo ok",
        "set -e; false & wait; echo ok",
        "set -n; false",
        "while false; do a; done",
        "exit 0; exit 1",
        "exit 256",
        "exit $STATUS",
        "bash job.sh -c false",
    ];
    for script in scripts {
        assert_eq!(exit_code(script), 0, "{script}");
    }
}

#[test]
fn a_script_that_is_nested_too_deep_may_succeed() {
    let nested = |depth| format!("{}false{}", "( ".repeat(depth), " )".repeat(depth));
    assert_eq!(exit_code(&nested(15)), 1);
    assert_eq!(exit_code(&nested(100_000)), 0);
}

/// Makes scripts that run only the shell's own commands. The reader knows nothing of `test`.
fn any_script() -> impl Strategy<Value = String> {
    let simple = select(&[
        "true",
        "false",
        "false",
        "test a = a",
        "test a = b",
        "exit",
        "exit 0",
        "exit 3",
        "exit $?",
        "set -e",
        "set +e",
        "set +o errexit",
        "set -o pipefail",
        "set +o pipefail",
        "echo 'a; exit 4' >/dev/null",
        "echo a 2>&1 >/",
        "a=$(false)",
        "trap 'exit 0' EXIT",
    ]);
    let compound = |inner: BoxedStrategy<String>| {
        let form = select(&[
            "A; B",
            "A; B",
            "A\nB",
            "A && B",
            "A || B",
            "{ A; } && B",
            "{ A; } || B",
            "{ A; } | { B; }",
            "{ A; } >/; B",
            "{ A; } & B",
            "( A ); B",
            "( A ) || B",
            "A; ( B )",
            "! { A; }; B",
            "if A; then B; fi",
            "for i in 1 2; do A; done; B",
            "f() { A; }; B",
            "bash -ec 'false; true' || A; B",
        ]);
        (form, inner.clone(), inner)
            .prop_map(|(form, first, second)| form.replace('A', &first).replace('B', &second))
    };
    simple
        .prop_map(str::to_owned)
        .prop_recursive(4, 12, 2, compound)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[cfg(unix)]
    #[test]
    fn what_is_sure_to_fail_fails_in_bash(script in any_script()) {
        if exit_code(&script) != 0 {
            let ran = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            prop_assert!(!ran.status.success());
        }
    }

    #[test]
    fn a_script_with_no_exit_and_no_false_never_fails(
        parts in vec(select(&[
            "(", ")", "{", "}", "if", "fi", "function", ";", "&&", "||", "|", "&", "'", "$(", "[[",
            "run", "bash -c", "set -e", "\\", "#", "\n", ">", "!", "exec", "\"", "`", "${",
        ]), 0..30),
    ) {
        prop_assert_eq!(exit_code(&parts.join(" ")), 0);
    }
}
