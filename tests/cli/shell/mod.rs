//! The sandbox suite. Nearly every test runs on bubblewrap and again on Podman.

mod confinement;
mod environment;
mod files;
mod lab;
mod limits;
mod moves;
mod network;
mod overlay;
mod runs;
mod setup;
