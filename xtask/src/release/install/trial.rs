//! What every installed `wink` must do, with a new home folder and none of the caller's settings.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use fs_err as fs;
use serde_json::{Value, json};

use super::model::{self, call, text};
use crate::process;

const GIT_CONFIG: &str =
    "[user]\nname = A User\nemail = user@example.org\n[init]\ndefaultBranch = main\n";
const BROKEN: &str = "def add(a, b):\n    return a - b\n";
const TEST: &str = "import unittest

from calc import add


class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 2), 4)
";

/// Tries the binary at `wink`, in new folders below `root`.
pub(super) fn run(wink: &Path, root: &Path) -> Result<()> {
    let project = |name| Project::new(wink, root, name);
    starter(&project("starter")?)?;
    evaluator(&project("evaluator")?)?;
    if !cfg!(target_os = "linux") {
        eprintln!("The proxy and the main job were NOT tried: their sandbox needs Linux");
        return Ok(());
    }
    proxy(&project("proxy")?)?;
    main_job(&project("main-job")?)
}

fn starter(project: &Project) -> Result<()> {
    project.wink(&["init"])?;
    ensure!(project.wink(&["docs", "cli"])?.starts_with("# Command line"), "the manual is missing");
    ensure!(project.wink(&["docs", "--specs"])?.contains("\n# Runtime\n"), "the specs are missing");
    let answer = project.on_model(&["run", "agent.toml"], vec![text("Installed.")])?;
    ensure!(answer == "Installed.\n", "the starter answered {answer:?}");
    Ok(())
}

/// The evaluator's worker is the binary, started again.
fn evaluator(project: &Project) -> Result<()> {
    let code = json!({"code": "open('out', 'w').write(str(6 * 7))"});
    let written = project.written_by("tools = ['evaluate', 'files']", "evaluate_python", &code)?;
    ensure!(written == "42", "the evaluator wrote {written:?}");
    Ok(())
}

/// So is the helper that opens the proxy's port in a sandbox. No command runs unless it has.
fn proxy(project: &Project) -> Result<()> {
    let settings = "tools = ['shell']\n[sandbox]\ndomains = ['wink.invalid']";
    let command = json!({"command": "printenv HTTPS_PROXY > out"});
    let written = project.written_by(settings, "shell_execute", &command)?;
    ensure!(written.starts_with("http://"), "the sandbox has the proxy {written:?}");
    Ok(())
}

/// The commands with which the README opens.
fn main_job(project: &Project) -> Result<()> {
    let calc = project.folder.join("calc.py");
    fs::write(&calc, BROKEN)?;
    fs::create_dir(project.folder.join("tests"))?;
    fs::write(project.folder.join("tests/test_calc.py"), TEST)?;
    project.git(&["init"])?;
    project.git(&["add", "."])?;
    project.git(&["commit", "--message=Add numbers"])?;
    let mut tests = project.command("python3");
    tests.args(["-B", "-m", "unittest", "discover", "-s", "tests"]).stderr(Stdio::null());
    ensure!(!process::status(&mut tests)?.success(), "the test passes before the fix");

    let draft = json!({"task_type": "bug_fix", "scope": "Fix add.", "first_step": "Read calc.py."});
    let fix = call("shell_execute", &json!({"command": "sed -i 's/a - b/a + b/' calc.py"}));
    let cast = ["cast", "Fix the failing test", "--id", "fix", "--yes"];
    project.on_model(&cast, vec![text(&draft.to_string()), fix, text("Fixed.")])?;
    let diff = project.wink(&["diff", "fix"])?;
    ensure!(diff.contains("\n+    return a + b\n"), "the diff lacks the fix:\n{diff}");
    let proof = project.wink(&["prove", "fix"])?;
    ensure!(proof.contains("calc.py"), "the proof does not name the fix:\n{proof}");
    project.wink(&["apply", "fix", "--branch", "fix"])?;
    ensure!(fs::read_to_string(&calc)? == BROKEN, "the checkout was changed");

    let changed = project.git(&["diff", "--name-only", "main", "fix", "--"])?;
    ensure!(changed == "calc.py\n", "the branch changes {changed:?}");
    project.git(&["switch", "--quiet", "fix"])?;
    ensure!(process::status(&mut tests)?.success(), "the test fails on the branch");
    Ok(())
}

struct Project<'a> {
    wink: &'a Path,
    home: PathBuf,
    folder: PathBuf,
}

impl<'a> Project<'a> {
    fn new(wink: &'a Path, root: &Path, name: &str) -> Result<Self> {
        let (home, folder) = (root.join("home"), root.join(name));
        fs::create_dir_all(&home)?;
        fs::write(home.join(".gitconfig"), GIT_CONFIG)?;
        fs::create_dir(&folder)?;
        Ok(Self { wink, home, folder })
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        command.env("HOME", &self.home).env("PATH", env::var_os("PATH").unwrap_or_default());
        command
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        process::read(self.command("git").args(args))
    }

    fn wink(&self, args: &[&str]) -> Result<String> {
        process::read(self.command(self.wink).args(args))
    }

    fn on_model(&self, args: &[&str], replies: Vec<Value>) -> Result<String> {
        self.wink(&[args, &["--model", "chat:m", "--base-url", &model::serve(replies)?]].concat())
    }

    /// What one call writes to the file `out`, in an agent whose file ends with `settings`.
    fn written_by(&self, settings: &str, tool: &str, arguments: &Value) -> Result<String> {
        let agent = "ns = 'a'\nkey = 'b'\n[[sections]]\nkey = 'c'\ntitle = 'C'\ntemplate = 'Go.'";
        fs::write(self.folder.join("agent.toml"), format!("{agent}\n{settings}\n"))?;
        let run = ["run", "agent.toml", "--id", "call", "--workspace", "."];
        self.on_model(&run, vec![call(tool, arguments), text("Done.")])?;
        self.wink(&["apply", "call"])?;
        Ok(fs::read_to_string(self.folder.join("out"))?)
    }
}
