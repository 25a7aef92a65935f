//! Asks before writing.

use std::io::{self, IsTerminal, Write};

use crate::show::safe;

pub struct Question {
    pub text: String,
    /// What must be typed.
    pub answer: String,
}

/// Why there is no consent.
pub enum Refusal {
    NoTerminal,
    OtherAnswer,
    NotInSavedPlan,
    /// In words, such as "interrupted".
    Signal(String),
    Broken(io::Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

impl Refusal {
    pub fn explain(&self, consequence: &str) -> String {
        match self {
            Self::NoTerminal => {
                format!("there is no terminal to ask on, so {consequence}. Pass --yes to go ahead")
            }
            Self::OtherAnswer => format!("not confirmed, so {consequence}"),
            Self::NotInSavedPlan => format!(
                "a saved plan approves nothing more, so {consequence}. Plan again to carry on"
            ),
            Self::Signal(why) => format!("{why}, so {consequence}"),
            Self::Broken(error) => format!("the terminal failed ({error}), so {consequence}"),
        }
    }
}

/// Succeeds only if each answer is typed.
pub fn ask(questions: &[Question]) -> Result<(), Refusal> {
    if !io::stdin().is_terminal() {
        return Err(Refusal::NoTerminal);
    }
    for question in questions {
        write!(io::stderr(), "\n{} ", safe(&question.text))?;
        let mut typed = String::new();
        io::stdin().read_line(&mut typed)?;
        if typed.trim() != question.answer {
            return Err(Refusal::OtherAnswer);
        }
    }
    Ok(())
}
