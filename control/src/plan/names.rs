//! Lists of names in Slurm's notation, such as `gpu[001-040,050]`. An error is the cause, without
//! the place.

use std::ops::RangeInclusive;

use indexmap::IndexMap;

/// The longest name: that of a host in the DNS.
const LONGEST: usize = 253;

/// The names of one list. If there are more than `most`, it is refused before they are made.
pub fn expand(list: &str, most: usize) -> Result<Vec<String>, String> {
    let mut is_inside = false;
    let patterns = list.split(|letter| {
        is_inside = letter == '[' || is_inside && letter != ']';
        letter == ',' && !is_inside
    });
    let mut names = Vec::new();
    for pattern in patterns {
        names.extend(expand_pattern(pattern.trim(), most - names.len())?);
    }
    Ok(names)
}

fn expand_pattern(pattern: &str, most: usize) -> Result<Vec<String>, String> {
    // What has only one choice waits in `fixed`, so that each pass over the names multiplies them.
    let (mut names, mut fixed, mut rest) = (vec![String::new()], String::new(), pattern);
    let mut longest = 0;
    loop {
        let (literal, bracketed) = rest.split_once('[').map_or((rest, None), |(a, b)| (a, Some(b)));
        if literal.contains(|it: char| it == ']' || it.is_whitespace() || it.is_control()) {
            return Err("a name has no spaces, and brackets only in pairs".into());
        }
        fixed += literal;
        if pattern.is_empty() || longest + fixed.len() > LONGEST {
            return Err(format!("a name has from 1 to {LONGEST} bytes"));
        }
        let Some(bracketed) = bracketed else {
            names.iter_mut().for_each(|name| name.push_str(&fixed));
            return if names.len() <= most { Ok(names) } else { Err(too_many()) };
        };
        let (ranges, after) = bracketed.split_once(']').ok_or("a bracket is not closed")?;
        let numbers = numbers(ranges, most / names.len())?;
        rest = after;
        if let [only] = &numbers[..] {
            fixed += only;
            continue;
        }
        longest += fixed.len() + numbers.iter().map(String::len).max().unwrap_or(0);
        let stems = names.iter().map(|name| name.clone() + &fixed);
        let longer = stems.flat_map(|stem| numbers.iter().map(move |it| stem.clone() + it));
        (names, fixed) = (longer.collect(), String::new());
    }
}

/// The numbers of one bracket, unless there are more than `most`.
fn numbers(ranges: &str, most: usize) -> Result<Vec<String>, String> {
    let ranges = ranges.split(',').map(range).collect::<Result<Vec<_>, _>>()?;
    let count: u64 = ranges.iter().map(|(it, _)| u64::from(it.end() - it.start()) + 1).sum();
    if count > most as u64 {
        return Err(too_many());
    }
    let numbers = ranges.into_iter().flat_map(|(it, width)| it.map(move |it| (it, width)));
    Ok(numbers.map(|(number, width)| format!("{number:0width$}")).collect())
}

fn too_many() -> String {
    format!("a file's lists have at most {} names in all", super::text::MOST_NAMES)
}

/// The numbers, and the digits to which they are padded: as many as the first has.
fn range(text: &str) -> Result<(RangeInclusive<u32>, usize), String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let [first, last] = [first, last].map(str::trim);
    match (number(first), number(last)) {
        (Some(start), Some(end)) if start <= end => Ok((start..=end, first.len())),
        _ => Err(format!("expected a number or a rising range such as 01-40, and found {text:?}")),
    }
}

fn number(digits: &str) -> Option<u32> {
    let is_plain = digits.len() <= 9 && digits.bytes().all(|digit| digit.is_ascii_digit());
    digits.parse().ok().filter(|_| is_plain)
}

/// Writes names as a list, with ranges where they end in consecutive numbers.
pub fn abbreviate<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    // Each stem's runs of numbers. A name that ends in none is a stem with none.
    let mut stems = IndexMap::<_, Vec<[&str; 2]>>::new();
    for name in names {
        let (stem, digits) =
            name.split_at(name.trim_end_matches(|it: char| it.is_ascii_digit()).len());
        let Some(value) = number(digits) else {
            stems.entry((name, false)).or_default();
            continue;
        };
        let runs = stems.entry((stem, true)).or_default();
        let follows = |[first, last]: [&str; 2]| {
            number(last).map(|last| last + 1) == Some(value)
                && format!("{value:0width$}", width = first.len()) == digits
        };
        match runs.last_mut() {
            Some(run) if follows(*run) => run[1] = digits,
            _ => runs.push([digits; 2]),
        }
    }
    let run = |&[first, last]: &[&str; 2]| {
        if first == last { first.into() } else { format!("{first}-{last}") }
    };
    let patterns = stems.iter().map(|((stem, _), runs)| match runs[..] {
        [] => stem.to_string(),
        [[first, last]] if first == last => format!("{stem}{first}"),
        _ => format!("{stem}[{}]", Vec::from_iter(runs.iter().map(run)).join(",")),
    });
    Vec::from_iter(patterns).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_multiply_and_keep_their_padding() {
        let names = expand("r[1-2]n[09-10, 7], login", 7).unwrap();
        assert_eq!(names.join(" "), "r1n09 r1n10 r1n7 r2n09 r2n10 r2n7 login");
    }

    #[test]
    fn a_bracket_of_one_number_counts_toward_the_length() {
        let names = |ones| expand(&format!("n[9-10]{}x[1-2]", "[1]".repeat(ones)), 4);
        assert_eq!(names(2).unwrap(), ["n911x1", "n911x2", "n1011x1", "n1011x2"]);
        assert_eq!(names(248).unwrap()[3].len(), LONGEST);
        assert!(names(249).is_err());
    }

    #[test]
    fn a_list_is_written_as_it_is_read() {
        for list in ["gpu[001-040,050],login,db7", "n[8-11,012-013]", "x,x[1-2]", "[1-3]"] {
            assert_eq!(abbreviate(expand(list, 99).unwrap().iter().map(String::as_str)), list);
        }
    }

    #[test]
    fn a_bad_list_is_refused() {
        let bad = ["", "a,", "a[", "a]", "a[]", "a[2-1]", "a[+1]", "a[[1]]", "a b", "a[x-z]"];
        for list in bad.into_iter().chain(["a[1-999999999]", "a[1-9][1-9][1-9]", "a[1-99],b"]) {
            assert!(expand(list, 99).is_err(), "{list}");
        }
    }
}
