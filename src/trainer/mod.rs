//! The outside programs that train and serve a model: their Python environment, and running them.

mod base;
mod environment;
mod process;
mod server;

pub use base::Base;
pub use environment::Environment;
pub use process::{Report, command, follow, require};
pub use server::{load_into_vllm, serve};

/// What goes into a job's folder beside its data, so that it can run anywhere.
pub const JOB_FILES: [(&str, &str); 2] =
    [("train.py", include_str!("../../assets/trainer/train.py")), ("requirements.txt", REQUIREMENTS)];
const REQUIREMENTS: &str = include_str!("../../assets/trainer/requirements.txt");
pub const SERVE_SCRIPT: &str = include_str!("../../assets/trainer/serve.py");

fn require_shell() -> crate::domain::error::Result<()> {
    use crate::domain::error::{Code, Error};
    let message = "loupe does not train or serve a model by itself on Windows. Run it under WSL, or set a trainer_command \
                   and a vLLM server under [methods.tuning].";
    if crate::sys::processes::HAS_SHELL { Ok(()) } else { Err(Error::new(Code::Disabled, message)) }
}
