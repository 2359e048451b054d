//! A server's life: its routes, its workers and its own tasks, from start to stop.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::time::sleep;
use wink_launch::Launcher;
use wink_mailbox::worker::Service;

use crate::context::Context;
use crate::jobs::Delivery;
use crate::{Config, Result, ServerBuilder, Trigger, Triggered, jobs, tasks};

/// How long open connections have to finish once the work has stopped.
const CLOSING: Duration = Duration::from_secs(2);

/// An HTTP API, a viewer, workers, and the jobs of a [`Config`]. See the [crate's example](crate).
#[derive(derive_more::Debug)]
#[debug("Server({service:?})")]
#[must_use = "a server does nothing until it is run"]
pub struct Server {
    pub(crate) context: Arc<Context>,
    pub(crate) service: Service,
    pub(crate) router: Router,
}

impl Server {
    /// Prepares a server on the store of `launcher`.
    pub fn builder(launcher: Launcher, config: Config) -> ServerBuilder {
        ServerBuilder::new(launcher, config)
    }

    /// Every route: the API, the webhooks and the viewer. They check tokens and signatures themselves, and
    /// only queue work, which [`run`](Self::run) does. To nest them, end the prefix with a slash.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Starts `job` as its webhook or its schedule would, with the same checks, and then [runs](Self::run).
    /// A server that [drains](ServerBuilder::until_drained) returns once the job is delivered, or waits for
    /// a person.
    ///
    /// # Errors
    ///
    /// Fails if there is no such job, it has no such trigger, or the forge, the store or the delivery fails.
    pub async fn run_job(
        self,
        job: &str,
        trigger: Trigger,
        stop: impl Future<Output = ()>,
    ) -> Result<Triggered> {
        let context = Arc::clone(&self.context);
        let first = match jobs::start_by_hand(&context, context.job(job)?, trigger).await? {
            Triggered::Run(id) => id,
            ignored @ Triggered::Ignored(_) => return Ok(ignored),
        };
        Delivery::retry(&context, &jobs::latest_run(&context, &first).await?).await?;
        self.run(stop).await?;
        let id = jobs::latest_run(&context, &first).await?;
        Delivery::check(&context, &id).await.map(|()| Triggered::Run(id))
    }

    /// Works until `stop` completes. What it has in hand is then given back, for any server to finish.
    ///
    /// # Errors
    ///
    /// Fails if a forge refuses its token at the start. Fails too if the store cannot be reached then, or while it [drains](ServerBuilder::until_drained).
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let context = &self.context;
        context.tokens.list().await?;
        let until_stopped = async {
            let ended = tokio::select! {
                () = stop => Ok(()),
                () = context.stopping() => Ok(()),
                drained = tasks::drained(context), if context.queues.drains => drained,
                Err(error) = check_repositories(context), if !context.queues.drains => Err(error),
                never = jobs::keep_schedules(context), if !context.queues.drains => match never {},
            };
            context.is_stopping.send_replace(true);
            ended
        };
        let workers = async {
            let served = self.service.run(context.stopping()).await;
            served.inspect_err(|_| _ = context.is_stopping.send_replace(true))
        };
        let (ended, served, ()) = tokio::join!(until_stopped, workers, tasks::consume_all(context));
        ended.and(served.map_err(Into::into))
    }

    /// As [`run`](Self::run), and answers on `listener` meanwhile.
    ///
    /// # Errors
    ///
    /// As there, and if the listener cannot be used.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<()> {
        let context = Arc::clone(&self.context);
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let stopping = async move { context.stopping().await };
        let http = axum::serve(listener, self.router()).with_graceful_shutdown(stopping);
        let mut http = tokio::task::JoinSet::from_iter([http.into_future()]);
        let ran = self.run(stop).await;
        tokio::select! {
            _ = http.join_next(), if ran.is_ok() => {}
            () = sleep(CLOSING) => {}
        }
        ran
    }
}

/// Fails if a forge refuses its token or knows no such repository. One that is down may come back.
async fn check_repositories(context: &Context) -> Result<()> {
    for repository in context.repositories.values() {
        if let Err(error) = repository.forge.default_branch().await
            && !error.is_transient()
        {
            return Err(error.into());
        }
    }
    Ok(())
}
