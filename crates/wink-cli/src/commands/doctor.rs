//! `wink doctor`.

use serde_json::json;
use wink_agents::launch::Check;

use crate::Result;
use crate::args::{DoctorArgs, Global, TagArgs};
use crate::exit::Exit;

pub(super) async fn doctor(args: &DoctorArgs, global: &Global) -> Result<Exit> {
    let mut settings = args.model.settings(&TagArgs::default());
    settings.workspace.clone_from(&args.workspace);
    let checks = Box::pin(global.launcher().doctor(args.agent.as_deref(), &settings)).await;
    let lines = checks.iter().flat_map(|Check { name, ok, detail, remedy, .. }| {
        let detail = remedy.as_deref().and_then(|it| detail.strip_suffix(it)).unwrap_or(detail);
        let detail = detail.trim_end().replace('\n', "\n       ");
        let found = format!("{} {name}: {detail}", if *ok { "ok    " } else { "FAULT " });
        [found].into_iter().chain(remedy.iter().map(|remedy| format!("       {remedy}")))
    });
    global.print(&json!({"checks": checks}), lines)?;
    Ok(if checks.iter().all(|check| check.ok) { Exit::Success } else { Exit::Failed })
}
