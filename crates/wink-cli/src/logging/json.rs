//! JSON log lines, each of which begins with the stable name of its event.

use std::fmt;

use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// The name of an event that has none, because it comes from a dependency or from the user's code.
const UNNAMED: &str = "other";

/// Puts an event's `event` field at the top level of the object that the inner format writes.
pub(super) struct WithEventName<F>(pub(super) F);

impl<S, N, F> FormatEvent<S, N> for WithEventName<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut object = String::new();
        self.0.format_event(context, Writer::new(&mut object), event)?;
        let members = object.strip_prefix('{').ok_or(fmt::Error)?;
        let mut name = EventName(UNNAMED.into());
        event.record(&mut name);
        write!(writer, "{{\"event\":{},{members}", name.0)
    }
}

struct EventName(serde_json::Value);

impl Visit for EventName {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "event" {
            self.0 = value.into();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}
