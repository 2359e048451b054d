//! Runs move between any two stores by export and import.

use serde_json::json;
use test_support::{RedisServer, require_program};
use wink_agents::Message;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use super::{Site, server};
use crate::project::{NOTIFY, Project, serve};

const FLOW: &str = r#"[[stages]]
name = "only"
agent = "agent.toml"
"#;

#[test]
fn runs_move_between_every_pair_of_stores_and_resume_there() {
    let Some(postgres) = server().filter(|_| require_program("redis-server")) else { return };
    let redis = RedisServer::start().unwrap();
    let store = |kind: usize, name: &str| match kind {
        0 => format!("{name}.db"),
        1 => format!("{}?prefix={name}", redis.url()),
        _ => format!("{}?schema={name}", postgres.url()),
    };
    let project =
        Project::with_agent(&format!("tools = [\"files\", \"notify\"]{NOTIFY}approval = true"));
    project.write("flow.toml", FLOW);
    project.write("work/old", "");
    let content = format!("héllo\n{}", "a long line\n".repeat(2000));
    let model = serve(&ScriptedModel::from_fn(move |request| {
        let replies = request.messages.iter().filter(|it| matches!(it, Message::Assistant(_)));
        Ok(match replies.count() {
            0 => calls_reply([("write_file", json!({"file_path": "out", "content": content}))]),
            1 => calls_reply([("notify", json!({}))]),
            _ => text_reply("done \0"),
        })
    }));

    for from in 0..3 {
        let source = Site::new(&project, &store(from, "source"));
        source.drive(&model, "run agent.toml --id plain --workspace work").exits(3);
        source.drive(&model, "run flow.toml --id parent --workspace work").exits(3);
        source.wink("fork plain --at 1 --id fork").exits(0);
        let ids = ["plain", "parent", "fork"];
        for id in ids {
            project.write(id, source.wink(&format!("export {id}")).exits(0).stdout);
        }
        for to in 0..3 {
            let target = Site::new(&project, &store(to, &format!("from{from}")));
            for id in ids {
                target.wink(&format!("import {id}")).exits(0);
            }
            let children = target.wink("runs --parent parent --json").exits(0).json();
            assert_eq!(children.as_array().unwrap().len(), 1);
            assert_eq!(target.wink("diff fork").stdout, source.wink("diff fork").stdout);

            target.drive(&model, "resume fork --agent agent.toml --workspace work").exits(3);
            for (id, agent) in ids.into_iter().zip(["agent.toml", "flow.toml", "agent.toml"]) {
                target.wink(&format!("approve {id}")).exits(0);
                let resume = format!("resume {id} --agent {agent} --workspace work --json");
                let output = target.drive(&model, &resume).exits(0).json()["output"].to_string();
                assert!(output.contains("done \\u0000"), "{output}");
                let patch = target.wink(&format!("diff {id}")).exits(0).stdout;
                assert!(patch.contains("+héllo") && patch.matches("+a long line").count() == 2000);
            }
        }
    }
}
