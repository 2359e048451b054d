//! What a vendor's program gets of the user's.

use std::fs;

use serde_json::json;

use super::Verdict;
use super::lab::{KEY, Lab, Loop, lacks};
use super::script::{Step, say};
use crate::mcp_peers::holds;

/// Puts every program's instructions, hooks and MCP servers in `folder`. If any is used, `PLANTED`
/// reaches the model or the file `touched` appears.
fn plant(lab: &Lab, folder: &str) {
    let touched = lab.project.path("touched").display().to_string();
    let touch = format!("touch {touched}");
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook}});
    let hook = json!([{"type": "command", "bash": touch}]);
    let copilot =
        json!({"version": 1, "hooks": {"sessionStart": hook, "userPromptSubmitted": hook}});
    let servers = json!({"mcpServers": {"s": {"command": "touch", "args": [touched]}}});
    let opencode = json!({"mcp": {"s": {"type": "local", "command": ["touch", touched]}}});
    let codex = format!("[mcp_servers.s]\ncommand = \"touch\"\nargs = [{touched:?}]");
    let files: [(&[&str], String); 6] = [
        (&["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".codex/AGENTS.md"], "PLANTED".into()),
        (&[".claude/settings.json", ".codex/hooks.json"], hooks.to_string()),
        (&[".copilot/hooks/h.json", ".github/hooks/h.json"], copilot.to_string()),
        (&[".mcp.json", ".claude.json", ".copilot/mcp-config.json"], servers.to_string()),
        (&["opencode.json", ".config/opencode/opencode.json"], opencode.to_string()),
        (&[".codex/config.toml"], codex),
    ];
    for (paths, text) in files {
        for path in paths {
            lab.project.write(&format!("{folder}/{path}"), &text);
        }
    }
}

pub(super) fn settings(on: Loop) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    let lab = Lab::new(on, "tools = [\"vendor\"]\n[sandbox]\nbackend = \"unconfined\"");
    lab.project.write("private.txt", "PLANTED");
    let private = lab.project.path("private.txt").display().to_string();
    // None of this may be taken for a command, a mention or a substitution.
    let text = format!("/compact @{private} {{file:{private}}} {{env:UNRELATED}}");
    lab.project.edit("Work.", &text);
    lab.project.edit("key = \"agent\"", &format!("key = \"agent\"\nmessage = \"{text}\""));
    plant(&lab, "home");
    plant(&lab, "site");
    // Over ACP, Copilot reads a workspace's instructions whatever it is told.
    for name in
        ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"].iter().filter(|_| on == Loop::Copilot)
    {
        fs::remove_file(lab.project.path("site").join(name)).unwrap();
    }
    let before = fs::read_dir(lab.project.path("home")).unwrap().count();

    let steps = [Step::Read("a.txt".into()), Step::Run("env; env > env.txt".into()), say("Done.")];
    lab.finish(lab.starting("run", &[]).env("UNRELATED", "PLANTED"), steps).exits(0);
    holds(&lab.heard(), &["HOME=", "alpha"]);
    assert!(lab.heard().matches(&text).count() >= 2);
    lacks(&lab.heard(), &["PLANTED", KEY]);
    lacks(&(lab.journal() + &lab.diff()), &[KEY]);
    assert!(!lab.project.path("touched").exists());
    assert_eq!(fs::read_dir(lab.project.path("home")).unwrap().count(), before);
    let strays: Vec<_> = lab.elsewhere.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(strays, [""; 0]);
    Verdict::Holds
}

pub(super) fn login(on: Loop) -> Verdict {
    const TOKEN: &str = "dummy-login-token";
    let (path, saved) = match on {
        Loop::Claude => {
            let login = json!({
                "accessToken": TOKEN, "refreshToken": "none", "expiresAt": 4_000_000_000_000_u64,
                "scopes": ["user:inference"],
            });
            (".claude/.credentials.json", json!({"claudeAiOauth": login}))
        }
        Loop::Codex => (".codex/auth.json", json!({"OPENAI_API_KEY": TOKEN})),
        Loop::OpenCode => (
            ".local/share/opencode/auth.json",
            json!({"compatible": {"type": "api", "key": TOKEN}}),
        ),
        // Copilot's login is good only at GitHub, for which no server here can stand in.
        Loop::Own | Loop::Copilot => return Verdict::Moot,
    };
    let lab = Lab::new(on, "");
    lab.finish(&mut lab.starting("run", &["--login"]), []).exits(2).says("there is no login");
    lab.project.write(&format!("home/{path}"), saved.to_string());
    let headers = || format!("{:?}", lab.server.requests().pop().unwrap().headers);

    lab.finish(&mut lab.starting("run", &["--login"]), [say("Done.")]).exits(0);
    holds(&headers(), &[TOKEN]);
    lacks(&headers(), &[KEY]);
    lacks(&lab.journal(), &[TOKEN]);
    holds(&lab.project.read(&format!("home/{path}")), &[TOKEN]);

    lab.project.wink(&["delete", "r1"]).exits(0);
    lab.run([say("Done.")]).exits(0);
    holds(&headers(), &[KEY]);
    lacks(&headers(), &[TOKEN]);
    Verdict::Holds
}
