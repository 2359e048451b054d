//! What the fixtures of servers share.

use std::io::{Error, Result};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

/// Writes a new authority, `ca.pem`, and a certificate of it for `127.0.0.1`, `cert.pem` and `key.pem`.
pub(crate) fn make_certificates(folder: &Path) -> Result<()> {
    let new = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
    for subject in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let args = new.split(' ').chain(subject.split(' '));
        output(Command::new("openssl").args(args), folder)?;
    }
    Ok(())
}

/// What `command` prints when it is run in `folder`, if it succeeds.
pub(crate) fn output(command: &mut Command, folder: &Path) -> Result<String> {
    let output = command.current_dir(folder).output()?;
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    if output.status.success() {
        return Ok(out.trim_end().to_owned());
    }
    Err(Error::other(format!("{} failed: {out}{err}", command.get_program().display())))
}

/// The first success of `attempt`, or its last failure after two minutes.
pub(crate) fn eventually<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(_) if start.elapsed().as_secs() < 120 => thread::sleep(Duration::from_millis(20)),
            done => return done,
        }
    }
}

/// `text` with each byte but letters, digits and `-` as `mark` and two hexadecimal digits.
pub(crate) fn escape(text: &str, mark: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'-' => char::from(byte).to_string(),
        _ => format!("{mark}{byte:02x}"),
    });
    escaped.collect()
}
