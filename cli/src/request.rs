//! Asking a running `heddle` for something.

use std::path::Path;
use std::time::Duration;

use heddle_control::rpc::{self, CallError, Refusal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::output::Failure;

/// Asks the process that `command` starts.
pub fn ask<T: DeserializeOwned>(
    command: &str,
    socket: &Path,
    request: &impl Serialize,
    work_time: Duration,
) -> Result<T, Failure> {
    rpc::call(socket, request, work_time).map_err(|error| failure(command, error))
}

/// What to say when that process does not do as asked.
pub fn failure(command: &str, error: CallError) -> Failure {
    match error {
        CallError::Refused(Refusal::Invalid(_)) => Failure::bad_input(error),
        CallError::Refused(_) => error.into(),
        CallError::Unanswered { ref socket, .. }
            if socket.to_string_lossy().starts_with("unix:") =>
        {
            Failure::bad_input(anyhow::anyhow!("{error}: give this socket's path without `unix:`"))
        }
        CallError::Unanswered { .. } => {
            anyhow::anyhow!("{error}: check that `heddle {command}` runs there").into()
        }
    }
}
