//! The command line. Each command has a file, and the work is done in the crates.

mod args;
mod aws_settings;
mod commands;
mod input;
mod output;
mod overwrite;
mod signals;

use std::{env, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use emr_sim_document::secrets;

use self::commands::*;

/// The exit status for bad usage, an invalid file, or output that cannot be written.
const BAD_USAGE: u8 = 2;

/// An offline simulator of the Amazon EMR API, and a contract-test harness.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  emr-sim run                       replay five real bug reports, and the rest of the library
  emr-sim serve                     an EMR endpoint at http://127.0.0.1:4599
  emr-sim exec -- python job.py     run a program against a private simulator, and check its calls

Exit status: 0 good; 1 a scenario, check or apply failed; 2 bad usage, an invalid file, or \
output that cannot be written; 3 `plan --check` could not look."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve an EMR endpoint. Any reports are written when it stops
    #[command(after_help = "Example:
  emr-sim serve --world world.yaml --html report.html &
  eval \"$(emr-sim env)\" && aws emr list-clusters")]
    Serve(serve::Args),
    /// Print the commands that point a shell at a running server, and keep it from AWS
    #[command(after_help = "Examples:
  eval \"$(emr-sim env)\"
  emr-sim env --shell fish | source
  emr-sim env --shell powershell | Out-String | Invoke-Expression")]
    Env(commands::env::Args),
    /// Run scenarios, or the built-in library
    #[command(after_help = "Examples:
  emr-sim run --only govcloud -v
  emr-sim run scenarios/ --junit report.xml")]
    Run(run::Args),
    /// Run a program against a private simulator, and report its mistakes
    #[command(after_help = "Examples:
  emr-sim exec --strict --html report.html -- python job.py
  emr-sim exec --clock shared --companion moto -- python job.py")]
    Exec(exec::Args),
    /// Try a program under one trouble after another, and save what breaks it
    #[command(after_help = "Examples:
  emr-sim explore -- python job.py
  emr-sim explore --also kill,overlap --html report.html -- node job.js
  emr-sim explore job.yaml --shard 1/4")]
    Explore(explore::Args),
    /// Turn a pasted error, a log or a journal into a scenario
    #[command(after_help = "Examples:
  emr-sim to-scenario error.txt > bug.yaml
  aws emr describe-cluster --cluster-id j-2AXXXXXXGAPLF | emr-sim to-scenario - > bug.yaml
  emr-sim exec --journal run.json -- python job.py
  emr-sim to-scenario run.json > bug.yaml")]
    ToScenario(to_scenario::Args),
    /// Print the least IAM policy that allows the calls of some journals
    #[command(after_help = "Example:
  emr-sim exec --journal run.json -- python job.py
  emr-sim policy run.json > policy.json")]
    Policy(policy::Args),
    /// Show what would bring a cluster to its spec
    #[command(after_help = "Example:\n  emr-sim plan --check cluster.yaml")]
    Plan(plan::Args),
    /// Bring a cluster to its spec
    #[command(after_help = "Example:
  AWS_ENDPOINT_URL=http://127.0.0.1:4599 emr-sim apply cluster.yaml")]
    Apply(apply::Args),
    /// Terminate a spec's cluster
    #[command(after_help = "Example:\n  emr-sim destroy --yes cluster.yaml")]
    Destroy(reconciling::ChangeArgs),
    /// Print a spec for a cluster that exists
    #[command(after_help = "Example:\n  emr-sim import j-2AXXXXXXGAPLF > cluster.yaml")]
    Import(import::Args),
    /// List the rules, or find and explain one
    #[command(after_help = "Examples:
  emr-sim rules group-cluster-not-up
  emr-sim rules 'The given SSH key name was invalid'
  emr-sim rules key-pair-unknown --example > bug.yaml")]
    Rules(rules::Args),
    /// Print the JSON Schema of a kind of file
    #[command(after_help = "Example:\n  emr-sim schema world > world.schema.json")]
    Schema { kind: schema::FileKind },
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(emr-sim completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Succeed if a server on this machine is answering
    #[command(after_help = "Example:\n  emr-sim health --port 4599")]
    Health(health::Args),
    /// Serve the tests of the pytest fixture
    #[command(hide = true)]
    Fixture,
}

fn main() -> ExitCode {
    if let Some(status) = emr_sim_server::clock::commands::run_if_called_as_one() {
        return status;
    }
    secrets::mask_values_of(env::vars_os());
    let result = match Cli::try_parse() {
        Ok(cli) => run_command(cli.command),
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => {
            output::note_result(help.print());
            Ok(ExitCode::SUCCESS)
        }
    };
    match result.and_then(|status| output::check_written().map(|()| status)) {
        Ok(status) => status,
        Err(error) => {
            output::print_error(format!("{error:#}"));
            ExitCode::from(BAD_USAGE)
        }
    }
}

/// Runs a command, and returns its exit status. An error means bad usage or an invalid file.
fn run_command(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => block_on(serve::main(args)),
        Command::Env(args) => block_on(async { Ok(commands::env::main(args).await) }),
        Command::Run(args) => run::main(&args),
        Command::Exec(args) => block_on(exec::main(args)),
        Command::Explore(args) => explore::main(&args),
        Command::ToScenario(args) => to_scenario::main(&args),
        Command::Policy(args) => policy::main(&args),
        Command::Plan(args) => block_on(plan::main(args)),
        Command::Apply(args) => block_on(apply::main(args)),
        Command::Destroy(args) => block_on(destroy::main(args)),
        Command::Import(args) => block_on(import::main(args)),
        Command::Rules(args) => rules::main(&args),
        Command::Schema { kind } => Ok(schema::main(kind)),
        Command::Completions { shell } => Ok(completions::main(shell, Cli::command())),
        Command::Fixture => Ok(fixture::main()),
        Command::Health(args) => block_on(health::main(args)),
    }
}
