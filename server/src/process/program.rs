//! Runs any program: for `exec`, or for a step of a scenario.

use std::{
    ffi::OsString,
    io,
    path::Path,
    process::{Output, Stdio},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
    sync::Notify,
};

use super::{
    Environment,
    platform::{ProcessGroup, SignalRelay, Stop, exit_code},
    transcript::{TIME_FOR_CHILDREN, Transcript, read_until_exit},
};

/// A scenario's program may print this much to each of its two streams.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// A program that is to be run.
pub struct Program<'a> {
    /// The program's name, and then its arguments.
    pub words: &'a [OsString],
    /// What points it at a session.
    pub environment: &'a Environment,
}

impl Program<'_> {
    fn command(&self) -> io::Result<Command> {
        let (program, args) = self
            .words
            .split_first()
            .ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        self.environment.apply_to(command.as_std_mut());
        command.args(args).kill_on_drop(true);
        Ok(command)
    }

    /// Runs the program with this process's streams, passes signals on to it, and returns its exit
    /// code.
    ///
    /// With `keeps_output` it also returns the end of what the program printed. The program then
    /// writes to pipes, and not to a terminal.
    pub async fn exec(&self, keeps_output: bool) -> io::Result<(i32, String)> {
        let signals = SignalRelay::new()?;
        let mut command = self.command()?;
        if keeps_output {
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        let mut child = command.spawn()?;
        let transcript = Transcript::default();
        let copy_stdout = transcript.copy(child.stdout.take(), tokio::io::stdout());
        let copy_stderr = transcript.copy(child.stderr.take(), tokio::io::stderr());
        let exit = async {
            let exit_code = signals.wait_for(child).await;
            transcript.stop_after(TIME_FOR_CHILDREN);
            exit_code
        };
        let (exit_code, (), ()) = tokio::join!(exit, copy_stdout, copy_stderr);
        Ok((exit_code?, transcript.into_text()))
    }

    /// Runs the program for a scenario, in `folder` and in `group`, and keeps its output.
    ///
    /// A wrapper, such as a shell, may die of SIGTERM while its child still cleans up. So a program
    /// that ends in that way has not ended until its output has.
    pub async fn capture(&self, folder: &Path, group: &ProcessGroup) -> io::Result<Output> {
        let mut command = self.command()?;
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = group.spawn_async(&mut command)?;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let read_stdout = read_up_to_limit(child.stdout.take(), "output", &mut stdout);
        let read_stderr = read_up_to_limit(child.stderr.take(), "error", &mut stderr);
        let output_ended = Notify::new();
        let reading = async {
            let result = tokio::try_join!(read_stdout, read_stderr);
            output_ended.notify_one();
            result.map(drop)
        };
        let exit = async {
            let status = child.wait().await?;
            if exit_code(status) == i32::from(Stop::Terminate.exit_code()) {
                output_ended.notified().await;
            }
            Ok(status)
        };
        let status = read_until_exit(reading, exit).await?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    }
}

async fn read_up_to_limit(
    stream: Option<impl AsyncRead + Unpin>,
    name: &str,
    bytes: &mut Vec<u8>,
) -> io::Result<()> {
    if let Some(stream) = stream {
        stream
            .take(MAX_OUTPUT_BYTES as u64 + 1)
            .read_to_end(bytes)
            .await?;
    }
    if bytes.len() > MAX_OUTPUT_BYTES {
        let message = format!(
            "the program printed more than the limit of 16 MiB to standard {name}; send that to a \
             file instead"
        );
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(())
}
