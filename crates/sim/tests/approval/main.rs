//! What was approved bounds what is done: at a prompt, by a saved plan, and in the controller.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod held;
mod prompt;
mod repairs;
mod saved;
mod support;
