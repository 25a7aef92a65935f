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
        filled.origins.extend(line.split('\n').map(|_| number));
        filled.text.extend([&line, "\n"]);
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
        let (mut result, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            result.push_str(before);
            rest = match after.strip_prefix('{').map(until_closing_brace) {
                Some(Some((inner, after))) => {
                    result.push_str(&self.value(inner, environment, depth));
                    after
                }
                Some(None) => {
                    return result
                        + &self.gap("a ${ is never closed; write $$ for a plain dollar".into())
                        + after;
                }
                None => {
                    result.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
        }
        result + rest
    }

    fn value(&mut self, inner: &str, environment: Environment, depth: usize) -> String {
        let inner = inner.trim_start();
        let name_length = inner
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(inner.len());
        let (name, rest) = inner.split_at(name_length);
        let default = [":=", ":-", "="]
            .iter()
            .find_map(|operator| rest.strip_prefix(operator));
        if name.is_empty() || depth > MOST_DEPTH || default.is_none() && !rest.trim().is_empty() {
            return self
                .gap("only ${NAME}, ${NAME:=default} and ${NAME:-default} are understood".into());
        }
        match (environment(name), default) {
            (Some(value), None) => value,
            (Some(value), Some(_)) if !value.is_empty() => value,
            (_, Some(default)) => self.expand(default, environment, depth + 1),
            (None, None) => self.gap(format!("the variable {name} is not set")),
        }
    }

    fn gap(&mut self, fault: String) -> String {
        self.gaps.push(fault);
        format!("{MARK}{}_", self.gaps.len() - 1)
    }
}

fn until_closing_brace(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut previous) = (0usize, ' ');
    let is_end = |c: char| {
        depth += usize::from(c == '{' && previous == '$');
        previous = c;
        c == '}' && depth.checked_sub(1).map(|less| depth = less).is_none()
    };
    text.split_once(is_end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn environment(name: &str) -> Option<String> {
        [("A", "a"), ("EMPTY", ""), ("TWO", "1\n2")]
            .iter()
            .find(|(key, _)| *key == name)
            .map(|(_, value)| (*value).to_owned())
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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn escaping_every_dollar_keeps_any_text(text in "[${}:=Aé -]{0,30}") {
            prop_assert_eq!(filled(&text.replace('$', "$$")), text);
        }

        #[test]
        fn a_value_is_never_expanded_again(before in "[a-z {}]{0,8}", value in "[${}:=A]{1,12}") {
            let result = fill(&format!("{before}${{V}}"), &|name| (name == "V").then(|| value.clone()));
            prop_assert_eq!(result.text, format!("{before}{value}\n"));
        }

        #[test]
        fn every_line_of_any_text_has_an_origin(text in "([${}:=é\n-]|A|TWO){0,40}") {
            let result = fill(&text, &environment);
            prop_assert_eq!(result.origins.len(), result.text.lines().count());
        }
    }
}
