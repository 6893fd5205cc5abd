//! `emr-sim env`: prints the commands that point a shell at a running `serve`.
//!
//! It asks the server only where its parts are, and makes the rest itself, because the settings that
//! are to be kept are its own shell's.

use std::{env, process::ExitCode};

use anyhow::{Context, anyhow};
use emr_sim_server::{fetch_address, process::Environment, setup::Setup};

use super::DEFAULT_PORT;
use crate::{args::ClientSettings, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The port of the server
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The shell that is to run the commands. `sh` suits bash and zsh too
    #[arg(long, value_enum, default_value_t = Shell::Sh)]
    shell: Shell,
    #[command(flatten)]
    client: ClientSettings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Sh,
    Fish,
    Powershell,
}

pub(crate) async fn main(args: Args) -> ExitCode {
    match environment(&args).await {
        Ok(environment) => {
            for command in args.shell.commands_for(&environment) {
                output::print_exactly(command + "\n");
            }
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::print_error(format!("{error:#}"));
            // A shell that is given nothing succeeds, and a script would go on to call AWS.
            output::print_line(args.shell.failure());
            ExitCode::FAILURE
        }
    }
}

async fn environment(args: &Args) -> anyhow::Result<Environment> {
    let port = args.port;
    let address = fetch_address(port).await.map_err(|error| {
        let cause = anyhow!(error).root_cause().to_string();
        anyhow!("no server answers on port {port} ({cause}); start `emr-sim serve`, or give --port")
    })?;
    let proxy = address.proxy.as_ref().with_context(|| {
        format!(
            "the server on port {port} listens beyond loopback, so it has no proxy to keep clients \
             from AWS; start it without --host"
        )
    })?;
    let executable = env::current_exe().ok();
    let setup = Setup::write(&address, &args.client.setup_options(executable.as_deref()))?;
    for warning in &setup.warnings {
        output::print_to_stderr(format_args!("emr-sim: {warning}"));
    }
    Ok(setup.keep_for_shell(proxy))
}

impl Shell {
    fn commands_for(self, environment: &Environment) -> Vec<String> {
        let mut removals = Vec::new();
        let mut settings = Vec::new();
        for (name, value) in environment.changes() {
            match value {
                Some(value) => settings.push(self.set(&name, &value)),
                None if is_variable_name(&name) => removals.push(self.remove(&name)),
                None => {}
            }
        }
        [removals, settings].concat()
    }

    fn set(self, name: &str, value: &str) -> String {
        match self {
            Self::Sh => format!("export {name}='{}'", value.replace('\'', r"'\''")),
            Self::Fish => {
                let escaped = value.replace('\\', r"\\").replace('\'', r"\'");
                format!("set -gx {name} '{escaped}';")
            }
            Self::Powershell => {
                // PowerShell also ends a text at a curly quote.
                let mut escaped = value.to_owned();
                for quote in ["'", "‘", "’", "‚", "‛"] {
                    escaped = escaped.replace(quote, &quote.repeat(2));
                }
                format!("$env:{name} = '{escaped}'")
            }
        }
    }

    /// With its `;`, this works even if the shell has joined the lines.
    fn remove(self, name: &str) -> String {
        match self {
            Self::Sh => format!("unset {name};"),
            Self::Fish => format!("set -eg {name};"),
            Self::Powershell => format!("$env:{name} = $null"),
        }
    }

    fn failure(self) -> &'static str {
        match self {
            Self::Sh | Self::Fish => "false",
            Self::Powershell => "throw 'emr-sim env failed'",
        }
    }
}

/// A program can be given a variable of any name, which a shell would take for more commands.
fn is_variable_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    name.bytes().all(is_allowed)
}
