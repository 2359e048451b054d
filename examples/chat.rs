//! A chat in the terminal, whose tools change as you talk: `cargo run --example chat -- ollama:qwen3`
//!
//! It can count letters from the start. `/dice on` gives it dice, `/dice off` takes them away, and
//! Ctrl-D leaves. Give a name after the model to come back to the same conversation later.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::num::NonZeroU64;

use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use wink_agents::prelude::*;
use wink_agents::runtime::{Conversation, Turn, TurnEvent};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize, JsonSchema)]
struct Word {
    word: String,
}

#[derive(Deserialize, JsonSchema)]
struct Die {
    sides: NonZeroU64,
}

fn agent() -> Result<Agent> {
    let count =
        tool("count", "Count a word's letters.", async |Word { word }, _| Ok(word.chars().count()));
    let role = Section::new("role", "Role", "Help the user. Be brief.");
    let prompt = Prompt::builder("examples", "chat");
    let prompt = prompt.section(role.tool(count.with_effect(Effect::ReadOnly)));
    // However long the conversation grows, no one message can take more steps than this.
    Ok(Agent::new(prompt.build()?)?.with_limits(Limits::default().with_max_steps_per_message(5)))
}

fn dice() -> Toolset {
    let roll = tool("roll", "Roll a die.", async |Die { sides }, _| {
        Ok(RandomState::new().hash_one(()) % sides + 1)
    });
    Toolset::new().tool(roll.with_effect(Effect::ReadOnly))
}

/// Takes one line of the user's.
async fn hear(chat: &mut Conversation, line: &str, screen: &mut impl Write) -> Result<()> {
    match line.trim() {
        "" => {}
        "/dice on" => chat.restore_tools(["roll"])?,
        "/dice off" => chat.remove_tools(["roll"])?,
        message => show(chat.send(message), screen).await?,
    }
    Ok(())
}

async fn show(mut turn: Turn<'_>, screen: &mut impl Write) -> Result<()> {
    while let Some(event) = turn.next().await {
        match event {
            TurnEvent::Text(piece) => {
                // A model's text must not reach the terminal as commands.
                let is_command = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
                write!(screen, "{}", piece.text.replace(is_command, ""))?;
            }
            TurnEvent::ToolStarted(started) => writeln!(screen, "[{}]", started.call.name)?,
            TurnEvent::Ended(ended) => match (*ended)?.output() {
                Ok(_) => writeln!(screen)?,
                Err(error) => writeln!(screen, "[{error}]")?,
            },
            _ => {}
        }
        screen.flush()?;
    }
    Ok(())
}

fn open(runner: &Runner, name: Option<String>) -> Result<Conversation> {
    let mut run = runner.run(&agent()?, ());
    if let Some(name) = name {
        run = run.id(name.parse()?);
    }
    let mut chat = run.into_conversation();
    // The dice are no part of the agent. They are at hand, but not offered until the user says so.
    chat.add_tools(&dice())?;
    chat.remove_tools(["roll"])?;
    Ok(chat)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let runner = wink_agents::runner(&args.next().ok_or("name a model, such as ollama:qwen3")?)?;
    let mut chat = open(&runner, args.next())?;
    eprint!("> ");
    for line in std::io::stdin().lines() {
        hear(&mut chat, &line?, &mut std::io::stdout()).await?;
        eprint!("> ");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wink_testkit::ScriptedModel;

    use super::*;

    #[tokio::test]
    async fn the_dice_come_and_go_and_a_message_has_five_steps() {
        let model = ScriptedModel::new().text("Hi.").call("roll", json!({"sides": 1})).text("One.");
        let count = |model: ScriptedModel, word| model.call("count", json!({"word": word}));
        let model = ["a", "b", "c", "d", "e"].into_iter().fold(model, count).text("Sorry.");
        let mut chat = open(&Runner::new(model.clone(), MemoryStore::new()), None).unwrap();
        let mut screen = Vec::new();
        for line in ["Hello", "/dice on", "Roll", "/dice off", "Count on", "Stop"] {
            hear(&mut chat, line, &mut screen).await.unwrap();
        }
        let screen = String::from_utf8(screen).unwrap();
        assert!(screen.starts_with("Hi.\n[roll]\nOne.\n[count]\n"), "{screen}");
        assert!(screen.contains("`max_steps_per_message` of 5") && screen.ends_with("Sorry.\n"));
        let offered: Vec<_> = model.requests().iter().map(|it| it.tool_names().join(" ")).collect();
        assert_eq!(offered[..4], ["count", "count roll", "count roll", "count"]);
    }
}
