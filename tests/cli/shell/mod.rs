//! The sandbox suite. Nearly every test runs on bubblewrap and again on Podman.

mod confinement;
mod files;
mod lab;
mod limits;
mod runs;
