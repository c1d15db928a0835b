//! The control plane's commands.

pub mod policy;
#[cfg(feature = "etcd")]
pub mod roles;
mod tables;

use std::path::PathBuf;

use heddle_control::cluster::{SetupError, TlsFiles};

use crate::output::Failure;

const DEFAULT_ORCHESTRATOR: &str = "unix:/run/heddle-orchestrator.sock";

#[derive(clap::Args)]
#[command(next_help_heading = "Mutual TLS")]
struct Tls {
    /// The authorities that sign the cluster's certificates
    #[arg(long, value_name = "FILE", global = true, requires_all = ["cert", "key"])]
    ca: Option<PathBuf>,
    /// This end's certificate
    #[arg(long, value_name = "FILE", global = true, requires = "ca")]
    cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", global = true, requires = "ca")]
    key: Option<PathBuf>,
}

impl Tls {
    fn files(self) -> Option<TlsFiles> {
        Some(TlsFiles { ca: self.ca?, cert: self.cert?, key: self.key? })
    }
}

fn setup_failure(error: SetupError) -> Failure {
    if error.is_bad_input() { Failure::bad_input(error) } else { error.into() }
}
