//! Images and PDFs on their way to a model, in each protocol.

use serde_json::json;
use wink_agents::{Message, Part};
use wink_testkit::ScriptedModel;

use crate::project::{Project, Ran, results, serve};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01";

fn project(rest: &str) -> Project {
    let project = Project::with_agent(&format!("tools = ['files']\n{rest}"));
    project.write("work/shot.png", PNG);
    project.write("work/spec.pdf", "%PDF-1.7\n");
    project.write("notes.txt", "\u{feff}See the\r\nfigure.");
    project
}

/// The kind of each part that is not text, in the model's last request.
fn media(model: &ScriptedModel) -> Vec<String> {
    let messages = model.requests().pop().unwrap().messages;
    let contents = messages.iter().filter_map(|message| match message {
        Message::User(content) => Some(content),
        other => Some(&other.as_result()?.content),
    });
    let kind = |part: &Part| match part {
        Part::Image(it) => Some(it.media_type.clone()),
        Part::Document(it) => Some(format!("pdf {}", it.base64)),
        _ => None,
    };
    contents.flat_map(|content| content.parts().iter().filter_map(kind)).collect()
}

#[test]
fn attached_and_read_files_reach_the_model_in_every_protocol() {
    for prefix in ["chat", "openai", "anthropic"] {
        let project = project("");
        let reads = ["spec.pdf", "shot.png"].map(|path| ("read_file", json!({"file_path": path})));
        let model = ScriptedModel::new().calls(reads).text("Done.");
        let server = serve(&model);
        let url =
            if prefix == "anthropic" { server.url().trim_end_matches("/v1") } else { server.url() };
        let mut command =
            project.wink_command(&["run", "agent.toml", "--id", "r1", "--workspace", "work"]);
        command.args(["--model", &format!("{prefix}:m"), "--base-url", url]);
        command.args(
            ["work/shot.png", "work/spec.pdf", "notes.txt"].map(|it| ["--attach", it]).concat(),
        );
        Ran::from(&mut command).exits(0);
        let pdf = "pdf JVBERi0xLjcK";
        assert_eq!(media(&model), ["image/png", pdf, pdf, "image/png"], "{prefix}");
        assert!(format!("{:?}", model.requests()[0]).contains(r"`notes.txt`:\n\nSee the\nfigure."));
        project.wink(&["replay", "r1"]).exits(0);
    }
}

#[test]
fn what_a_provider_would_refuse_never_enters_the_conversation() {
    let project = project("");
    project.write("work/wide.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\x01\0\0\0\0\0\x01");
    project.write("data.bin", [0, 1, 2]);
    let model =
        ScriptedModel::new().call("read_file", json!({"file_path": "wide.png"})).text("Done.");
    project
        .run(&model, &["--attach", "data.bin"])
        .exits(2)
        .says("cannot attach data.bin: it is not a PNG");
    project.run(&model, &["--workspace", "work"]).exits(0);
    assert!(results(&model)[0].contains("8,000 pixels") && media(&model).is_empty());
}

#[test]
fn a_small_model_gets_brief_tools_and_no_image_and_a_resumed_run_keeps_that() {
    let project = project("[settings]\nprofile = 'small'");
    let read =
        || ScriptedModel::new().call("read_file", json!({"file_path": "shot.png"})).text("Done.");
    project.run(&read(), &["--workspace", "work"]).exits(0);
    project.edit("profile = 'small'", "");
    let model = read();
    let server = serve(&model);
    project.wink(&["resume", "r1", "--message", "Again.", "--base-url", server.url()]).exits(0);
    assert!(
        results(&model).iter().all(|said| said.contains("binary file")) && media(&model).is_empty()
    );
    assert_eq!(model.requests()[0].tools[1].description(), "Read a text file.");
    project.wink(&["replay", "r1"]).exits(0);
}
