//! Square brackets in a glob, which may be a class of characters or part of a name.

/// `glob`, if it has pairs of brackets, with each pair also matching itself. Web frameworks name
/// folders `[slug]`, and a rule that is written so must cover them.
pub fn with_literal_brackets(glob: &str) -> Option<String> {
    let mut wide = String::new();
    let mut pair = Vec::new();
    let mut depth = 0_u32;
    for c in glob.chars() {
        depth += u32::from(c == '[');
        if depth == 0 {
            wide.push(c);
            continue;
        }
        pair.push(c);
        depth -= u32::from(c == ']');
        if depth == 0 {
            wide += &either(&std::mem::take(&mut pair));
        }
    }
    (depth == 0 && wide != glob).then_some(wide)
}

fn either(pair: &[char]) -> String {
    let escape = |&c: &char| if "[],{}".contains(c) { format!("[{c}]") } else { c.to_string() };
    let (literal, inside): (String, _) =
        (pair.iter().map(escape).collect(), &pair[1..pair.len() - 1]);
    let is_class = !matches!(inside, [] | ['!' | '^'])
        && !inside.contains(&'[')
        && inside.windows(3).all(|range| range[1] != '-' || range[0] <= range[2]);
    if is_class { format!("{{{},{literal}}}", String::from_iter(pair)) } else { literal }
}
