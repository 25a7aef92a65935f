//! clusterctl's variables: `${NAME}`, `${NAME:=default}`, `${NAME:-default}`, and `$$` for a dollar.
//!
//! A variable that cannot be filled leaves a mark, and is an error only if the mark turns up in a field that is used.

const MARK: &str = "__slackwater_gap_";
/// How deep defaults may nest.
const MOST_DEPTH: usize = 16;

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Filled {
    pub text: String,
    /// For each line of `text`, the line that it came from, both counted from 0.
    pub origins: Vec<usize>,
    /// What is wrong with each variable that left a mark.
    gaps: Vec<String>,
}

pub fn fill(text: &str, environment: Environment) -> Filled {
    let mut filled = Filled::default();
    for (number, line) in text.lines().enumerate() {
        let line = filled.expand(line, environment, 0);
        // A value may hold line breaks.
        for part in line.split('\n') {
            filled.origins.push(number);
            filled.text.push_str(part);
            filled.text.push('\n');
        }
    }
    filled
}

impl Filled {
    /// What is wrong with each variable that was meant to go into `value`.
    pub fn gaps_in<'a>(&'a self, value: &'a str) -> impl Iterator<Item = &'a str> {
        let number = |after_mark: &str| after_mark.split('_').next()?.parse::<usize>().ok();
        value
            .split(MARK)
            .skip(1)
            .filter_map(number)
            .filter_map(|index| self.gaps.get(index))
            .map(String::as_str)
    }

    fn expand(&mut self, text: &str, environment: Environment, depth: usize) -> String {
        let mut result = String::new();
        let mut rest = text;
        while let Some((before, after_dollar)) = rest.split_once('$') {
            result.push_str(before);
            let Some(after_brace) = after_dollar.strip_prefix('{') else {
                result.push('$');
                rest = after_dollar.strip_prefix('$').unwrap_or(after_dollar);
                continue;
            };
            let Some((expression, after_variable)) = until_closing_brace(after_brace) else {
                let mark = self.gap("a ${ is never closed; write $$ for a plain dollar");
                return result + &mark + after_dollar;
            };
            result.push_str(&self.value(expression, environment, depth));
            rest = after_variable;
        }
        result + rest
    }

    /// `expression` is what stands between `${` and `}`.
    fn value(&mut self, expression: &str, environment: Environment, depth: usize) -> String {
        let expression = expression.trim_start();
        let name_length = expression
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(expression.len());
        let (name, rest) = expression.split_at(name_length);
        let default = [":=", ":-", "="]
            .iter()
            .find_map(|operator| rest.strip_prefix(operator));
        let has_other_operator = default.is_none() && !rest.trim().is_empty();
        if name.is_empty() || has_other_operator || depth > MOST_DEPTH {
            return self.gap("only ${NAME}, ${NAME:=default} and ${NAME:-default} are understood");
        }
        match (environment(name), default) {
            (Some(value), None) => value,
            (Some(value), Some(_)) if !value.is_empty() => value,
            (_, Some(default)) => self.expand(default, environment, depth + 1),
            (None, None) => self.gap(&format!("the variable {name} is not set")),
        }
    }

    /// Notes a fault, and returns the mark that stands for it.
    fn gap(&mut self, fault: &str) -> String {
        let index = self.gaps.len();
        self.gaps.push(fault.to_owned());
        format!("{MARK}{index}_")
    }
}

/// Splits at the first `}` that closes no nested `${`.
fn until_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut nested = 0;
    let mut previous = ' ';
    for (offset, c) in text.char_indices() {
        match c {
            '{' if previous == '$' => nested += 1,
            '}' if nested > 0 => nested -= 1,
            '}' => return text.get(..offset).zip(text.get(offset + 1..)),
            _ => {}
        }
        previous = c;
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn environment(name: &str) -> Option<String> {
        match name {
            "A" => Some("a".into()),
            "EMPTY" => Some("".into()),
            "TWO" => Some("1\n2".into()),
            _ => None,
        }
    }

    fn filled(text: &str) -> String {
        fill(text, &environment)
            .text
            .strip_suffix('\n')
            .unwrap_or_default()
            .to_owned()
    }

    #[test]
    fn the_forms_of_clusterctl() {
        let cases = [
            ("${A}-${ A }", "a-a"),
            (
                "${B:=x} ${B:-y} ${A:=z} ${EMPTY:=e} [${EMPTY}]",
                "x y a e []",
            ),
            ("${B:=${C:-${A}}}!", "a!"),
            ("$${A} $$ $A $", "${A} $ $A $"),
            ("${B:=[1, 2]}", "[1, 2]"),
        ];
        for (text, expected) in cases {
            assert_eq!(filled(text), expected);
        }
    }

    #[test]
    fn a_gap_is_found_again_in_the_value_that_holds_it() {
        let result = fill("x: ${B}\ny: ${A/a/b}", &environment);
        let gaps: Vec<Vec<_>> = result
            .text
            .lines()
            .map(|line| result.gaps_in(line).collect())
            .collect();
        assert_eq!(gaps[0], ["the variable B is not set"]);
        assert!(gaps[1][0].starts_with("only ${NAME}"));
    }

    #[test]
    fn lines_keep_their_numbers() {
        assert_eq!(fill("${TWO}\nx", &environment).origins, [0, 0, 1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn escaping_every_dollar_keeps_any_text(text in "[${}:=Aé -]{0,30}") {
            prop_assert_eq!(filled(&text.replace('$', "$$")), text);
        }

        #[test]
        fn a_value_is_never_expanded_again(before in "[a-z {}]{0,8}", value in "[${}:=A]{1,12}") {
            let environment = |name: &str| (name == "V").then(|| value.clone());
            let result = fill(&format!("{before}${{V}}"), &environment);
            prop_assert_eq!(result.text, format!("{before}{value}\n"));
        }

        #[test]
        fn every_line_of_any_text_has_an_origin(text in "([${}:=é\n-]|A|TWO){0,40}") {
            let result = fill(&text, &environment);
            prop_assert_eq!(result.origins.len(), result.text.lines().count());
        }
    }
}
