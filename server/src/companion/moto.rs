//! A moto server that is started for a run.

use std::{
    collections::VecDeque,
    env,
    io::{self, BufRead, BufReader, Read},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;

use super::client::Companion;
use crate::{process::platform::ProcessGroup, setup::Setup};

const MOTO_START_LIMIT: Duration = Duration::from_secs(60);
/// This many of moto's last lines are kept, to explain a failure.
const MOTO_LINES_KEPT: usize = 10;
const INSTALL_MOTO: &str = "pip install 'moto[server]'";

/// A moto server on loopback. It ends when this is dropped.
pub(super) struct Moto {
    pub(super) companion: Companion,
    process: MotoProcess,
}

struct MotoProcess {
    child: Mutex<Child>,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    _group: ProcessGroup,
    _setup: Setup,
}

impl Moto {
    /// Starts a server, and blocks until it listens.
    pub(super) fn start() -> Result<Self, String> {
        let (sender, url) = mpsc::channel();
        let process = MotoProcess::spawn(sender).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!(
                "`--companion moto` needs the command moto_server, which is not on PATH; install \
                 it with `{INSTALL_MOTO}`"
            ),
            _ => format!("moto_server cannot be started: {error}"),
        })?;
        let Ok(url) = url.recv_timeout(MOTO_START_LIMIT) else {
            return Err(format!(
                "moto_server did not start, or not within the limit of 60 s; `{INSTALL_MOTO}` \
                 may mend that. It printed:\n{}",
                process.last_lines()
            ));
        };
        let companion = Companion::new(&url)?;
        Ok(Self { companion, process })
    }

    /// Says how the server ended, if it has.
    pub(super) fn exit_error(&self) -> Option<String> {
        let status = self.process.child.lock().try_wait().ok()??;
        let printed = self.process.last_lines();
        Some(format!(
            "moto_server ended ({status}). It last printed:\n{printed}"
        ))
    }
}

impl MotoProcess {
    /// Starts the process. `url` is sent its URL once it listens.
    fn spawn(url: mpsc::Sender<String>) -> io::Result<Self> {
        let group = ProcessGroup::new()?;
        let (output, writer) = io::pipe()?;
        let mut command = Command::new(moto_server());
        let setup = Setup::write_for_moto()?;
        setup.environment.apply_to(&mut command);
        // mrjob, among others, attaches AWS's managed policies to the roles that it makes.
        if env::var_os("MOTO_IAM_LOAD_MANAGED_POLICIES").is_none() {
            command.env("MOTO_IAM_LOAD_MANAGED_POLICIES", "true");
        }
        command
            .args(["--host", "127.0.0.1", "--port", "0"])
            .env_remove("MOTO_PORT")
            // With this, moto would put every call in one account, whoever made it.
            .env_remove("MOTO_ACCOUNT_ID")
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let process = Self {
            child: group.spawn(&mut command)?.into(),
            last_lines: Arc::default(),
            _group: group,
            _setup: setup,
        };
        let last_lines = process.last_lines.clone();
        thread::spawn(move || read_output(output, &last_lines, &url));
        Ok(process)
    }

    fn last_lines(&self) -> String {
        self.last_lines.lock().make_contiguous().join("\n")
    }
}

impl Drop for MotoProcess {
    fn drop(&mut self) {
        // Neither call can fail in a way that leaves anything to do.
        let _ = self.child.get_mut().kill();
        let _ = self.child.get_mut().wait();
    }
}

/// Prefers the moto that was installed into the same Python environment as this binary.
fn moto_server() -> PathBuf {
    let name = format!("moto_server{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().map(|binary| binary.with_file_name(name));
    match beside {
        Ok(file) if file.is_file() => file,
        _ => "moto_server".into(),
    }
}

/// Reads moto's output to its end, since it logs every request and would block on a full pipe.
fn read_output(
    output: impl Read,
    last_lines: &Mutex<VecDeque<String>>,
    url: &mpsc::Sender<String>,
) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line).into_owned();
        if let Some((_, address)) = line.split_once("Running on ") {
            let first_word = address.split_whitespace().next();
            let _ = url.send(first_word.unwrap_or_default().to_owned());
        }
        let mut lines = last_lines.lock();
        if lines.len() == MOTO_LINES_KEPT {
            lines.pop_front();
        }
        lines.push_back(line);
    }
}
