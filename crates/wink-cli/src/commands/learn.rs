//! `wink memory` and `wink playbooks`: what later runs are told, and the decisions that change it.

use serde_json::json;
use wink_agents::verify::{
    Memory, MemoryEntry, MemoryImport, MemoryStatus, PlaybookUsage, Playbooks, Save,
};

use crate::args::{Global, MemoryCommand, PlaybooksCommand, SaveArgs};
use crate::asking::{confirm, indented};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::folder::FOLDER;
use crate::input::{self, Input};
use crate::terminal::{self, escape_hidden, note, preview};
use crate::{Result, logging};

pub(super) async fn memory(command: &MemoryCommand, global: &Global) -> Result<Exit> {
    let memory = Memory::new(FOLDER);
    match command {
        MemoryCommand::Approve(args) => decide(memory.approve(&args.id)?, args, global).await?,
        MemoryCommand::Reject(args) => decide(memory.reject(&args.id)?, args, global).await?,
        MemoryCommand::List => list_entries(&memory.entries()?, global)?,
        MemoryCommand::Import { paths } => return imported(&memory.import(paths)?, global),
    }
    Ok(Exit::Success)
}

fn list_entries(entries: &[MemoryEntry], global: &Global) -> Result<()> {
    if global.json {
        return terminal::json(&entries);
    }
    if entries.is_empty() {
        note("memory is empty: an agent with the `memory` suite can propose entries");
    }
    terminal::report(entries.iter().map(|entry| {
        let reasons = reasons(entry.reusable_because.as_deref(), entry.left_out.as_deref());
        format!("{}\n{}", listed(entry), indented(&indented(&reasons)))
    }))
}

fn listed(entry: &MemoryEntry) -> String {
    let head =
        format!("{}  {}  {}  {}", entry.id, entry.status, entry.kind, entry.evidence.join(" "));
    format!("{}\n{}", preview(&head, 200), indented(&escape_hidden(&entry.text)))
}

/// No line of a model's text can pass for one of ours.
fn reasons(reusable_because: Option<&str>, left_out: Option<&str>) -> String {
    let shown = |text: Option<&str>| escape_hidden(text.unwrap_or("not stated")).replace('\n', " ");
    format!("reusable because: {}\nleft out: {}", shown(reusable_because), shown(left_out))
}

fn imported(import: &MemoryImport, global: &Global) -> Result<Exit> {
    let MemoryImport { proposed, known, refused, ignored, .. } = import;
    let rejected = known.iter().filter(|entry| entry.status == MemoryStatus::Rejected).count();
    let total = format!(
        "{} proposed, {} known already, {rejected} rejected earlier, {} refused",
        proposed.len(),
        known.len() - rejected,
        refused.len()
    );
    global.print(import, proposed.iter().map(listed).chain([total]))?;
    for part in ignored {
        global.note(format_args!("ignored {}", escape_hidden(&part.to_string())));
    }
    for entry in refused {
        logging::warning(format!("{}, and import it again", escape_hidden(&entry.to_string())));
    }
    if !proposed.is_empty() {
        let approve = global.command("memory approve ID");
        global.note(format_args!("no run sees these until you approve each with {approve}"));
    }
    Ok(if refused.is_empty() { Exit::Success } else { Exit::Failed })
}

pub(super) async fn playbooks(command: Option<&PlaybooksCommand>, global: &Global) -> Result<()> {
    let playbooks = Playbooks::open(FOLDER)?;
    let store = global.existing_store()?;
    let Some(command) = command else { return list(&playbooks.usage(&store).await?, global) };
    let review = playbooks.review(&store).await?;
    if let PlaybooksCommand::Approve(args) = command {
        let mut saves = review.recommendations.into_iter().filter_map(|it| it.save);
        let save = saves.find(|save| save.id == args.id).ok_or_else(|| {
            let review = global.command("playbooks review");
            format!("no change `{}` is recommended now: {review} lists those that are", args.id)
        })?;
        return decide(save, args, global).await;
    }
    global.print(
        &review.to_json(),
        review.recommendations.iter().map(|it| {
            let change = it.save.iter().map(|save| {
                let approve = global.command(format_args!("playbooks approve {}", save.id));
                format!("\n{}", indented(&format!("{}\nto do it, run {approve}", described(save))))
            });
            let headline = format!("{}: {}. {}", it.usage.id, it.advice, it.reason);
            [headline].into_iter().chain(change).collect()
        }),
    )
}

fn list(usage: &[PlaybookUsage], global: &Global) -> Result<()> {
    if global.json {
        return terminal::json(&usage);
    }
    let header = ["PLAYBOOK", "USES", "SUCCESSES", "FAILURES", "BLOCKED", "CONTEXT COST"];
    let rows = usage.iter().map(|it| {
        let [uses, successes, failures, blocked] =
            [it.uses, it.successes, it.failures, it.blocked].map(|count| count.to_string());
        let cost = format!("{} ({} tokens)", it.context_cost, it.tokens);
        [it.id.clone(), uses, successes, failures, blocked, cost]
    });
    terminal::table(header, rows)
}

/// The command is the decision. On a terminal it is confirmed once the person has seen it all.
async fn decide(save: Save, args: &SaveArgs, global: &Global) -> Result<()> {
    let asks = !args.yes && input::is_attended();
    if asks {
        note(described(&save));
        if confirm("Save this?", &mut Input::default()).await != Some(true) {
            return Err(Failure::new(Exit::Stopped, "nothing was saved"));
        }
    }
    save.commit()?;
    if global.json {
        let mut object = json!(save);
        object["ledger"] = json!(save.ledger);
        return terminal::json(&object);
    }
    let done = format!("saved, and recorded in {}", save.ledger.display());
    terminal::report((!asks).then(|| described(&save)).into_iter().chain([done]))
}

fn described(save: &Save) -> String {
    let Save { operation, id, text, destination, undo, evidence, .. } = save;
    let evidence =
        if evidence.is_empty() { "none".to_owned() } else { preview(&evidence.join(", "), 400) };
    let (text, destination) = (indented(&escape_hidden(text)), destination.display());
    let reasons = reasons(save.reusable_because.as_deref(), save.left_out.as_deref());
    let ledger = save.ledger.display();
    let facts =
        format!("destination: {destination}\n{reasons}\nevidence: {evidence}\nledger: {ledger}");
    format!("{operation} {id}, with the text\n{text}\n{facts}\nto undo it, {undo}")
}
