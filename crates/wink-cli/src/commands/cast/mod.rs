//! `wink cast`: draft a task's terms, have them approved, then run and verify.

mod answers;
mod files;
mod phrases;
mod proposal;

use wink_agents::RunId;
use wink_agents::launch::Launcher;
use wink_agents::runtime::{Runner, find_run};
use wink_agents::verify::{Draft, Evidence, Playbooks, Selection};

use self::answers::Answers;
use self::files::Approved;
pub(super) use self::files::{TEMPLATE, TEMPLATE_PATH, run_of};
use self::phrases::{Language, Phrase};
use self::proposal::{Proposal, Response, choose};
use super::run;
use crate::args::TagArgs;
use crate::args::{AgentArgs, CastArgs, Global, ParamArgs, ResumeArgs, RunArgs, StoredArgs};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::folder::{Config, FOLDER};
use crate::input::{self, Input};
use crate::terminal::{escape_hidden, note, preview};
use crate::{Result, ending, logging};

const MAX_CHANGED_PATHS: usize = 200;

pub(super) async fn cast(mut args: CastArgs, global: &Global) -> Result<Exit> {
    let config = Config::load()?;
    let language = Language::new(
        args.language.as_ref().or(config.language.as_ref()).map_or("en", String::as_str),
    );
    let mut person =
        (!args.yes && !args.drive.no_input && input::is_attended()).then(Input::default);
    let mut answers = Answers::new();
    answers.language(&language.name, args.language.is_some(), config.language.is_some());
    let offered = offer_to_resume(&args, &language, person.as_mut(), &mut answers, global);
    if let Some(id) = offered.await? {
        let stored = StoredArgs { id, agent: None, tag: TagArgs::default() };
        let args = ResumeArgs { stored, message: None, accept_changes: false, drive: args.drive };
        return run::resume(args, global).await;
    }
    let task =
        args.task.take().ok_or("there is no task: give one, as in `cast \"Fix the build\"`")?;
    // A mistake in these comes out before a model is asked.
    run::attachments(&args.attach)?;
    let id = args.id.take().map_or_else(RunId::random, Ok)?;
    if find_run(&global.existing_store()?, &id).await.is_ok() {
        return Err(format!("there is a run `{id}` already: give another --id").into());
    }

    let (template, definition, deferred) = files::template(global)?;
    for setting in &deferred {
        logging::advice(format!(
            "note: once approved, {FOLDER}/{TEMPLATE_PATH} also has {setting}"
        ));
    }
    let has_model =
        deferred.is_empty() || definition.model().is_some() || args.drive.model.model.is_some();
    let root = args.drive.workspace.get_or_insert_with(|| ".".into()).clone();
    let workspace = definition.workspace(Some(&root))?;
    let mut draft = Draft::new(&task, &workspace);
    draft.changed_paths = workspace.modified_paths().into_iter().take(MAX_CHANGED_PATHS).collect();
    let (template, setup) = super::setup::propose(&template, draft.project());
    draft.task_type = args.task_type.take();
    [draft.checks, draft.protected_paths] =
        [&args.checks, &args.protected].map(|given| (!given.is_empty()).then(|| given.clone()));
    args.guards.extend(config.guards);
    let playbooks = args.playbooks.iter().fold(Playbooks::open(FOLDER)?, Playbooks::using);
    let playbooks = args.guards.iter().fold(playbooks, Playbooks::with_guard);
    // Mistakes in the flags come out before a model is asked.
    wink_agents::verify::Contract::parse(&draft.select(&playbooks)?.contract.to_json())?;
    let settings = args.drive.model.settings(&TagArgs::default());
    let drafter = (!args.plain && has_model)
        .then(|| Launcher::scratch_runner(&definition, &settings))
        .transpose()?;

    let negotiation =
        Negotiation { playbooks, drafter, language, setup, is_approved: args.yes, global };
    let Some(selection) = negotiation.settle(&mut draft, person, &mut answers).await? else {
        return Ok(Exit::Waiting);
    };
    // A missing model or key must not leave a cast behind.
    if has_model {
        Launcher::scratch_runner(&definition, &settings)?;
    }
    let answers = answers.with_terms(&draft, &selection, &args.playbooks, &negotiation.setup);
    let mut contract = draft.contract().with_answers(&answers);
    if !negotiation.language.is_english() {
        let language = format!("all of it in this language: {}", negotiation.language.name);
        contract.evidence.report.push(language);
    }
    let params = ParamArgs::of("task", &draft.request());
    let is_drafted = selection.context.iter().any(|entry| entry.kind == "draft");
    let draft = selection.playbooks.last().filter(|_| is_drafted);
    let (playbooks, guards) = (&args.playbooks, &args.guards);
    let approved = Approved { template: &template, contract: &contract, draft, playbooks, guards };
    let agent = AgentArgs { agent: approved.write(&id)?, params, tag: TagArgs::default() };
    run::run(
        RunArgs { agent, id: Some(id), digest: false, attach: args.attach, drive: args.drive },
        global,
    )
    .await
}

/// The unfinished cast that is to go on in place of a new one.
async fn offer_to_resume(
    args: &CastArgs,
    language: &Language,
    person: Option<&mut Input>,
    answers: &mut Answers,
    global: &Global,
) -> Result<Option<RunId>> {
    let Some(summary) = files::unfinished(global).await? else { return Ok(None) };
    let run = global.load(&summary.id).await?;
    let task = run.params().get("task").map(ending::output_text).unwrap_or_default();
    let why = summary.error.as_ref().map_or(summary.status.to_string(), |it| it.message.clone());
    let id = summary.id;
    let label = language.say(Phrase::Unfinished);
    logging::advice(format!("{label}: {id}: {} ({})", preview(&task, 100), preview(&why, 100)));
    logging::advice(escape_hidden(&Evidence::of(&run)?.progress()));
    let mut choices = vec![('r', Phrase::Resume)];
    choices.extend(args.task.as_ref().map(|_| ('s', Phrase::Anew)));
    match person {
        Some(input) => {
            if choose(&choices, language, input).await.ok_or_else(cancelled)? == 'r' {
                return Ok(Some(id));
            }
            answers.started_anew(&id, true);
            Ok(None)
        }
        None if args.yes && args.task.is_none() => Ok(Some(id)),
        None => {
            let [resume, cancel] =
                ["resume", "cancel"].map(|verb| global.command(format_args!("{verb} {id}")));
            logging::advice(format!("continue it with {resume}, or drop it with {cancel}"));
            answers.started_anew(&id, false);
            Ok(None)
        }
    }
}

fn cancelled() -> Failure {
    Failure::new(Exit::Stopped, "cancelled, and nothing was changed")
}

/// What it takes to bring a draft to a decision.
struct Negotiation<'a> {
    playbooks: Playbooks,
    drafter: Option<Runner>,
    language: Language,
    setup: Vec<String>,
    is_approved: bool,
    global: &'a Global,
}

impl Negotiation<'_> {
    /// What was approved, unless nobody is there to say.
    async fn settle(
        &self,
        draft: &mut Draft,
        mut person: Option<Input>,
        answers: &mut Answers,
    ) -> Result<Option<Selection>> {
        let global = self.global;
        let mut heard = None;
        loop {
            if let Some(runner) =
                self.drafter.as_ref().filter(|_| heard != Some(draft.wishes.len()))
                && let Err(fault) = draft.refine(runner, &self.language.name).await
            {
                logging::warning(format!("{fault}; it is shown without the model's help"));
            }
            heard = Some(draft.wishes.len());
            let selection = draft.select(&self.playbooks)?;
            for warning in &draft.project().warnings {
                logging::warning(escape_hidden(warning));
            }
            let proposal = Proposal {
                draft,
                selection: &selection,
                language: &self.language,
                setup: &self.setup,
            };
            let Some(input) = &mut person else {
                if self.is_approved {
                    global.note(proposal.text());
                    answers.approved_by_flag(proposal.alternative());
                    return Ok(Some(selection));
                }
                global.print(&proposal.json(), [proposal.text()])?;
                logging::advice("nothing was changed: approve it on a terminal, or with --yes");
                return Ok(None);
            };
            note(proposal.text());
            let response = proposal.ask(input).await;
            answers.responded(&response, proposal.alternative());
            match response {
                Response::Approve => return Ok(Some(selection)),
                Response::Cancel => return Err(cancelled()),
                Response::Alternative => draft.take_alternative(),
                Response::Adjust(wish) => adjust(draft, &wish),
            }
        }
    }
}

/// A line that begins as a flag does sets that term. Any other is a wish.
fn adjust(draft: &mut Draft, line: &str) {
    let (flag, value) = line.split_once(' ').map_or((line, ""), |(flag, it)| (flag, it.trim()));
    let words = || value.split_whitespace().map(str::to_owned).collect();
    match flag {
        "" => {}
        "--check" => {
            // People quote it as they would for a shell.
            let quoted = shlex::split(value)
                .filter(|words| words.len() == 1 && value.starts_with(['"', '\'']));
            draft.checks = Some(quoted.unwrap_or_else(|| vec![value.to_owned()]));
        }
        "--protect" => draft.protected_paths = Some(words()),
        "--type" => draft.task_type = Some(value.to_owned()).filter(|it| !it.is_empty()),
        _ => draft.wishes.push(line.to_owned()),
    }
}
