//! Tests of the brokers, the mailbox and the worker.
#![cfg(test)]

mod brokers;
mod mailbox;
mod postgres;
mod redis;
mod sqlite;
mod timing;
mod worker;
