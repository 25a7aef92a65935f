//! Asks before writing.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use crate::show::safe;

pub struct Question {
    pub text: String,
    /// What must be typed.
    pub answer: String,
}

/// Succeeds only if each answer is typed.
pub fn ask(questions: &[Question]) -> Result<()> {
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask on, so nothing was written. Pass --yes to go ahead");
    }
    for question in questions {
        write!(io::stderr(), "\n{} ", safe(&question.text))?;
        let mut typed = String::new();
        io::stdin().read_line(&mut typed)?;
        if typed.trim() != question.answer {
            bail!("not confirmed, so nothing was written");
        }
    }
    Ok(())
}
