//! Datasets, scorers, evals and optimizers, through the public API.
#![cfg(test)]

mod datasets;
mod evals;
mod fixtures;
mod gepa;
mod optimizers;
mod reports;
mod scoring;
