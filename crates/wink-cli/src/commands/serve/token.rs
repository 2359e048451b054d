//! `wink token`.

use serde_json::json;
use wink_agents::serve::{Role, Tokens};

use crate::args::{Global, TokenCommand};
use crate::terminal::{self, date, note};
use crate::{Result, queues};

pub(crate) async fn token(command: &TokenCommand, global: &Global) -> Result<()> {
    match command {
        TokenCommand::Create { name, role } => {
            let role = Role::from(*role);
            let token = Tokens::new(queues::open(global)?.store).create(name, role).await?;
            global.note("keep this token now: only its hash is stored");
            global.print(&json!({"name": name, "role": role, "token": token}), [token])
        }
        TokenCommand::List => list(global).await,
        TokenCommand::Revoke { name } => {
            Tokens::new(global.existing_store()?).revoke(name).await?;
            global.print(&json!({"revoked": name}), [format!("token {name} is revoked")])
        }
    }
}

async fn list(global: &Global) -> Result<()> {
    let tokens = Tokens::new(global.existing_store()?).list().await?;
    if global.json {
        return terminal::json(&tokens);
    }
    if tokens.is_empty() {
        let create = global.command("token create NAME --role ROLE");
        note(format_args!("no tokens in {}: make one with {create}", global.store()));
        return Ok(());
    }
    let rows = tokens.into_iter().map(|it| [it.name, it.role.to_string(), date(it.created_at)]);
    terminal::table(["NAME", "ROLE", "CREATED"], rows)
}
