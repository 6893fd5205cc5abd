//! Gets hold of the companion that `--companion` names: a URL, or a moto server that is started.

use std::{
    collections::VecDeque,
    env,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command, Stdio},
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::Duration,
};

use emr_sim_simulator::Companion;

use crate::{platform::ProcessGroup, sandbox};

const MOTO_START_LIMIT: Duration = Duration::from_secs(60);
/// This many of moto's last lines are kept, to explain a failure.
const MOTO_LINES_KEPT: usize = 10;
const INSTALL_MOTO: &str = "pip install 'moto[server]'";

/// Where companions come from.
#[derive(Clone)]
pub enum CompanionSource {
    /// An emulator that is already running. Everyone shares it, and it is never reset.
    Url(String),
    /// moto servers that are started as needed. This holds those that are idle.
    Moto(Arc<Mutex<Vec<Moto>>>),
}

impl FromStr for CompanionSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "moto" {
            return Ok(Self::Moto(Arc::default()));
        }
        Companion::new(text)?;
        Ok(Self::Url(text.trim_end_matches('/').to_owned()))
    }
}

impl CompanionSource {
    /// Returns a companion that is ready for calls. A moto server is empty, and is nobody else's.
    pub fn lease(&self) -> Result<CompanionLease, String> {
        let (url, moto) = match self {
            Self::Url(url) => {
                connect(url).map_err(|error| {
                    format!("the companion at {url} cannot be reached ({error}); start it first")
                })?;
                (url.clone(), None)
            }
            Self::Moto(idle) => {
                let used = lock(idle).pop();
                let moto = match used {
                    Some(moto) if moto.reset().is_ok() => moto,
                    _ => Moto::start()?,
                };
                (moto.url.clone(), Some(moto))
            }
        };
        Ok(CompanionLease {
            url,
            moto,
            source: self.clone(),
        })
    }

    /// Returns whether runs that use this source at the same time can disturb each other.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Url(_))
    }
}

/// The use of one companion. A moto server ends when its source and all its leases have gone.
pub struct CompanionLease {
    url: String,
    moto: Option<Moto>,
    source: CompanionSource,
}

impl CompanionLease {
    /// Returns the companion's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Says how the moto server ended, if it has.
    pub fn exit_error(&mut self) -> Option<String> {
        let moto = self.moto.as_mut()?;
        let status = moto.child.try_wait().ok()??;
        Some(format!(
            "moto_server ended ({status}). It last printed:\n{}",
            moto.last_lines()
        ))
    }
}

impl Drop for CompanionLease {
    fn drop(&mut self) {
        if let CompanionSource::Moto(idle) = &self.source {
            lock(idle).extend(self.moto.take());
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn connect(url: &str) -> io::Result<TcpStream> {
    let authority = url.trim_start_matches("http://");
    let has_port = authority
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if has_port {
        TcpStream::connect(authority)
    } else {
        TcpStream::connect(format!("{authority}:80"))
    }
}

/// A moto server on loopback.
pub struct Moto {
    url: String,
    child: Child,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    _group: ProcessGroup,
}

impl Moto {
    fn start() -> Result<Self, String> {
        let (mut moto, url) = Self::spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!(
                "`--companion moto` needs the command moto_server, which is not on PATH; install \
                 it with `{INSTALL_MOTO}`"
            ),
            _ => format!("moto_server cannot be started: {error}"),
        })?;
        match url.recv_timeout(MOTO_START_LIMIT) {
            Ok(url) => moto.url = url,
            Err(_) => {
                return Err(format!(
                    "moto_server did not start, or not within the limit of 60 s; `{INSTALL_MOTO}` \
                     may mend that. It printed:\n{}",
                    moto.last_lines()
                ));
            }
        }
        Ok(moto)
    }

    /// Starts the process. The receiver gets its URL once it listens.
    fn spawn() -> io::Result<(Self, mpsc::Receiver<String>)> {
        let group = ProcessGroup::new()?;
        let (output, writer) = io::pipe()?;
        let mut command = Command::new(moto_server());
        sandbox::hide_aws_settings(&mut command);
        // mrjob, among others, attaches AWS's managed policies to the roles that it makes.
        if env::var_os("MOTO_IAM_LOAD_MANAGED_POLICIES").is_none() {
            command.env("MOTO_IAM_LOAD_MANAGED_POLICIES", "true");
        }
        command
            .args(["--host", "127.0.0.1", "--port", "0"])
            .env_remove("MOTO_PORT")
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let child = group.spawn(&mut command)?;

        let moto = Self {
            url: String::new(),
            child,
            last_lines: Arc::default(),
            _group: group,
        };
        let (sender, receiver) = mpsc::channel();
        let last_lines = moto.last_lines.clone();
        thread::spawn(move || read_output(output, &last_lines, &sender));
        Ok((moto, receiver))
    }

    fn last_lines(&self) -> String {
        lock(&self.last_lines).make_contiguous().join("\n")
    }

    fn reset(&self) -> io::Result<()> {
        let mut connection = connect(&self.url)?;
        connection.write_all(b"POST /moto-api/reset HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")?;
        let mut response = String::new();
        connection.read_to_string(&mut response)?;
        match response.split(' ').nth(1) {
            Some("200") => Ok(()),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        // Neither call can fail in a way that leaves anything to do.
        let _ = self.child.kill();
        let _ = self.child.wait();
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
            let _ = url.send(
                address
                    .split_whitespace()
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            );
        }
        let mut lines = lock(last_lines);
        if lines.len() == MOTO_LINES_KEPT {
            lines.pop_front();
        }
        lines.push_back(line);
    }
}
