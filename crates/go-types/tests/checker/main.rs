//! The checker on our own fixtures, and on the Go installation's sources and suites.

mod api;
mod fixtures;
mod goroot;
mod harness;
mod suites;
