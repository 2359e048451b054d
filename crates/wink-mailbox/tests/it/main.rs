//! Tests of the brokers, the mailbox and the worker.
#![cfg(test)]

mod worker;
