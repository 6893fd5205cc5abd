//! `emr-sim fixture`, which only the pytest fixture runs. It serves one test after another, each
//! with a new simulator, because starting a process would take longer than many tests do.
//!
//! It answers each line of its input with a line that has `answer: ` and then JSON:
//!
//! 1. A list of flags, as JSON, starts a simulator. The answer has `url`, `variables` and
//!    `companion`, or else `error`.
//! 2. Any line then ends that simulator.
//!
//! It exits when its input closes, so it cannot outlive its parent.

use std::{env, io, process::ExitCode, thread};

use anyhow::anyhow;
use clap::Parser;
use emr_sim_document::{secrets::mask_text, text::plain};
use emr_sim_report::checks::check_id;
use emr_sim_server::{Session, SessionOptions, setup::SetupOptions};
use emr_sim_simulator::{AccountId, Config, Input};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{TIME_TO_FINISH, block_on};
use crate::{args::Simulation, output};

type Lines = UnboundedReceiver<String>;

/// The settings of one test.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    simulation: Simulation,
    /// The account of every access key that is nobody's
    #[arg(long)]
    account: Option<AccountId>,
    #[arg(long)]
    region: String,
    /// Leave the companion alone until a control call attaches it
    #[arg(long)]
    companion_detached: bool,
    /// Write the hooks for a moto that is inside the test's own process
    #[arg(long)]
    moto_hooks: bool,
    /// The size past which the journal drops its oldest entries
    #[arg(long)]
    journal_bytes: Option<usize>,
    /// The findings that are turned off
    #[arg(long, value_parser = check_id)]
    allow: Vec<&'static str>,
}

pub(crate) fn main() -> ExitCode {
    let (sender, mut lines) = unbounded_channel();
    thread::spawn(move || {
        let mut input = io::stdin().lines().map_while(Result::ok);
        input.try_for_each(|line| sender.send(line))
    });
    while let Some(flags) = lines.blocking_recv() {
        // Each test has a runtime of its own, so that none of its tasks or sockets outlives it.
        let answer = match block_on(serve_one_test(&flags, &mut lines)) {
            Ok(()) => json!({}),
            Err(error) => json!({"error": plain(&mask_text(&format!("{error:#}")))}),
        };
        print_answer(&answer);
    }
    ExitCode::SUCCESS
}

async fn serve_one_test(flags: &str, lines: &mut Lines) -> anyhow::Result<()> {
    let words: Vec<String> = serde_json::from_str(flags)?;
    let flags = Flags::try_parse_from(words).map_err(|mistake| {
        let message = mistake.to_string();
        anyhow!(message.lines().next().unwrap_or_default().to_owned())
    })?;
    let account = flags.account.unwrap_or_default();
    let mut config = Config {
        account,
        region: Some(flags.region.clone()),
        ..Config::default()
    };
    config.journal_bytes = flags.journal_bytes.unwrap_or(config.journal_bytes);
    let driver = flags.simulation.driver(config, &flags.allow).await?;
    if flags.companion_detached {
        driver.set_attached(false);
    }
    // A world that is replaced before the test's first call is then still judged.
    driver.lock().apply(Input::Account(account));

    let options = SessionOptions {
        is_private: true,
        ..flags.simulation.session_options()
    };
    let session = Session::start(driver.clone(), options).await?;
    let setup = session.set_up(&SetupOptions {
        account,
        region: &flags.region,
        profiles: Some(&[]),
        executable: env::current_exe().ok().as_deref(),
    })?;
    if flags.moto_hooks {
        setup.add_moto_hooks()?;
    }
    let answer = json!({
        "url": session.address.url(),
        "variables": setup.environment.to_json(),
        "companion": driver.lease.as_ref().map(|lease| lease.url()),
    });
    print_answer(&answer);

    lines.recv().await;
    let _ = tokio::time::timeout(TIME_TO_FINISH, driver.abandon_workflows()).await;
    session.finish(tokio::time::sleep(TIME_TO_FINISH)).await;
    Ok(())
}

fn print_answer(answer: &Value) {
    output::print_exactly(format_args!("answer: {answer}\n"));
}
