//! Child processes that never outlive their owner.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

pub struct Process {
    child: Child,
    log: PathBuf,
}

/// Below the range that the system hands out by itself, so that it stays free until it is used.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 12000 + (std::process::id() % 40) as u16 * 500;
    std::iter::repeat_with(|| first + NEXT.fetch_add(1, Ordering::Relaxed))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// Runs a command that must succeed, and returns its stdout.
#[track_caller]
pub fn output(command: &mut Command, stdin: &str) -> String {
    let mut input = tempfile::NamedTempFile::new().unwrap();
    input.write_all(stdin.as_bytes()).unwrap();
    let output = command.stdin(input.reopen().unwrap()).output().unwrap();
    assert!(
        output.status.success(),
        "{:?} failed: {}",
        command.get_program(),
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = command
            .stdin(Stdio::piped())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        Self {
            child,
            log: log.to_owned(),
        }
    }

    /// Ends when its owner does, even if that is killed or keeps it in a static.
    pub fn tethered(program: &Path, arguments: &[String], log: &Path) -> Self {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", r#""$@" </dev/null & read -r _; kill -9 $!"#, "sh"])
            .arg(program)
            .args(arguments);
        Self::start(
            shell
                .env_clear()
                .env("PATH", std::env::var_os("PATH").unwrap())
                .env("HOME", log.parent().unwrap()),
            log,
        )
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What a running process has written so far may end in the middle of a character.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn type_in(&mut self, text: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(text.as_bytes()).unwrap();
    }

    pub fn signal(&self, name: &str) {
        output(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]),
            "",
        );
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn kill(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read(&self.log).unwrap_or_default();
            let log = String::from_utf8_lossy(&log);
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- {}\n{}",
                self.log.display(),
                lines[lines.len().saturating_sub(6)..].join("\n")
            );
        }
        // The shell of a tethered process kills its program when stdin closes, and needs a moment to do so.
        self.child.stdin = None;
        std::thread::sleep(std::time::Duration::from_millis(50));
        self.kill();
    }
}
