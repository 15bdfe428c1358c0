//! Patterns for one element of a path, in the syntax of Go's `path.Match`.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

enum Piece {
    Char(char),
    /// `[a-z]` or `[^a-z]`; `?` is the negation of nothing.
    Class {
        negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    Star,
}

pub struct Glob(Vec<Piece>);

impl Glob {
    pub fn parse(text: &str) -> Option<Glob> {
        let (mut chars, mut pieces) = (text.chars().peekable(), Vec::new());
        while let Some(c) = chars.next() {
            pieces.push(match c {
                '*' => Piece::Star,
                '?' => Piece::Class { negated: true, ranges: Vec::new() },
                '[' => class(&mut chars)?,
                '\\' => Piece::Char(chars.next()?),
                _ => Piece::Char(c),
            });
        }
        Some(Glob(pieces))
    }

    /// The only name that matches, if there is no wildcard.
    pub fn literal(&self) -> Option<String> {
        self.0.iter().map(|piece| if let Piece::Char(c) = piece { Some(c) } else { None }).collect()
    }

    pub fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().collect();
        // For each length of a prefix of the name, whether the pieces so far match it.
        let mut matched: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
        for piece in &self.0 {
            let shortest = matched.iter().position(|&yes| yes).unwrap_or(usize::MAX);
            let extends = |length: usize| match piece {
                Piece::Star => length >= shortest,
                _ if length == 0 || !matched[length - 1] => false,
                Piece::Char(c) => name[length - 1] == *c,
                Piece::Class { negated, ranges } => ranges.iter().any(|r| r.contains(&name[length - 1])) != *negated,
            };
            matched = (0..=name.len()).map(extends).collect();
        }
        matched[name.len()]
    }
}

fn class(chars: &mut Peekable<Chars>) -> Option<Piece> {
    let bound = |chars: &mut Peekable<Chars>| match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    };
    let (negated, mut ranges) = (chars.next_if_eq(&'^').is_some(), Vec::new());
    while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
        let low = bound(chars)?;
        ranges.push(low..=if chars.next_if_eq(&'-').is_some() { bound(chars)? } else { low });
    }
    Some(Piece::Class { negated, ranges })
}
