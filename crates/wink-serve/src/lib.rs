//! Runs agents from webhooks, schedules and an HTTP API.
