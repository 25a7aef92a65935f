//! Asks before writing.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

/// Returns only if each answer is typed.
pub fn ask(questions: impl IntoIterator<Item = (String, String)>) -> Result<()> {
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask on, so nothing was written. Pass --yes to go ahead");
    }
    for (question, expected) in questions {
        write!(io::stderr(), "\n{} ", crate::show::safe(&question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if answer.trim() != expected {
            bail!("not confirmed, so nothing was written");
        }
    }
    Ok(())
}
