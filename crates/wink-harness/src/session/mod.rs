//! One run on a vendor's program.
//!
//! The program is started when it is first needed, from the transcript so far. So starting anew is
//! also the answer to a resumption, to a tool that was not declared, and to a call that was cut short.

mod perform;
mod recap;
mod repeats;
mod replies;
mod state;

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, TryFutureExt, stream};
use tokio::sync::Mutex;
use wink_core::{BoxFuture, ModelEvent, ModelStream};
use wink_prompt::resources::Resources;
use wink_runtime::{HarnessSession, SessionConfig, TurnInput};

pub(crate) use self::state::VendorSession;
use crate::programs::Settings;

/// The session, as the resource through which the vendor's own tools reach their program.
pub(crate) struct SessionResource(pub(crate) Arc<Mutex<VendorSession>>);

pub(crate) struct Session(Arc<Mutex<VendorSession>>);

impl Session {
    pub(crate) fn new(vendor: Arc<Settings>, config: &SessionConfig<'_>) -> Self {
        Self(Arc::new(Mutex::new(VendorSession::new(vendor, config))))
    }
}

impl HarnessSession for Session {
    fn resume_calls(&mut self, input: TurnInput<'_>) {
        if let Ok(mut session) = self.0.try_lock() {
            session.expect_approved(&input);
        }
    }

    fn advance<'a>(&'a mut self, input: TurnInput<'a>) -> ModelStream<'a> {
        let begun = async move {
            let mut session = self.0.lock().await;
            session.continue_with(&input).await?;
            Ok(stream::unfold(Some(session), move |session| async move {
                let mut session = session?;
                let event = session.next_event(&input).await;
                let is_last = matches!(event, Ok(ModelEvent::Done(_)) | Err(_));
                Some((event, (!is_last).then_some(session)))
            }))
        };
        begun.try_flatten_stream().boxed()
    }

    fn resources(&self) -> Resources {
        Resources::new().instance(SessionResource(Arc::clone(&self.0)))
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        async { self.0.lock().await.stop().await }.boxed()
    }
}
