//! Runs the program of `--exec` for one action, within a time limit.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use downbeat::trust::Outcome;

use super::live;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A process that kills its process group when its input ends without a line. That happens however we end, even by
/// `SIGKILL`, so an action cannot go on behind the back of the next run.
struct Guard(Child);

impl Guard {
    /// Starts a guard, and has the command join its group. Only Unix has process groups.
    #[cfg(unix)]
    fn watching(command: &mut Command) -> io::Result<Option<Guard>> {
        use std::os::unix::process::CommandExt;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read -r line || kill -s KILL 0"]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null());
        let guard = shell.process_group(0).spawn().map_err(|cause| io::Error::other(format!("/bin/sh: {cause}")))?;
        command.process_group(guard.id() as i32);
        Ok(Some(Guard(guard)))
    }

    #[cfg(not(unix))]
    fn watching(_: &mut Command) -> io::Result<Option<Guard>> {
        Ok(None)
    }

    /// Lets the guard end without killing anything, so that what a finished program has started lives on.
    fn dismiss(mut self) {
        let _it_may_be_gone = self.0.stdin.as_mut().map(|input| writeln!(input));
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.0.wait();
    }
}

/// Runs the program without a shell, with the action on its standard input. Its output goes to standard error, and it
/// does not inherit the bearer token.
pub fn execute(program: &Path, action: String, timeout: Duration) -> io::Result<Outcome> {
    let mut command = Command::new(program);
    command.env_remove(live::TOKEN).stdin(Stdio::piped()).stdout(io::stderr());
    let guard = Guard::watching(&mut command)?;
    let mut child = command.spawn()?;
    let input = child.stdin.take();
    // A program need not read its input, and a long action would then block the writer.
    std::thread::spawn(move || input.map(|mut input| writeln!(input, "{action}")));
    let started = Instant::now();
    let failure = loop {
        match child.try_wait()? {
            Some(status) => {
                guard.into_iter().for_each(Guard::dismiss);
                break (!status.success()).then(|| format!("ended with {status}"));
            }
            None if started.elapsed() < timeout => std::thread::sleep(POLL_INTERVAL),
            None => {
                child.kill()?;
                child.wait()?;
                break Some(format!("was killed after {} s", timeout.as_secs_f64()));
            }
        }
    };
    Ok(failure.map_or(Outcome::Ordered, |how| Outcome::Failed(format!("`{}` {how}", program.display()))))
}
