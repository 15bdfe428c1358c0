//! The two kinds of version: a module's semantic version, and a release of Go.

use std::cmp::Ordering;

/// A release of Go, or a language version. `1.21` < `1.21rc1` < `1.21.0`, but `1.20rc1` < `1.20` = `1.20.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GoVersion {
    major: u32,
    pub minor: u32,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Language,
    /// The first letter of `alpha`, `beta` or `rc`, and its number.
    Preview(u8, u32),
    Patch(u32),
}

impl GoVersion {
    /// Reads text such as `1.26`, `1.26rc1` or `1.26.8`.
    pub fn parse(text: &str) -> Option<GoVersion> {
        let (major, rest) = text.split_once('.')?;
        let (minor, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        let number = |text: &str| is_number(text).then(|| text.parse().ok()).flatten();
        let (major, minor) = (number(major)?, number(minor)?);
        let stage = match rest.as_bytes() {
            [] => return Some(GoVersion { major, ..GoVersion::language(minor) }),
            [b'.', ..] => Stage::Patch(number(&rest[1..])?),
            [kind, ..] => Stage::Preview(*kind, number(rest.trim_start_matches(|c: char| c.is_ascii_lowercase()))?),
        };
        Some(GoVersion { major, minor, stage })
    }

    /// `1.minor`
    pub const fn language(minor: u32) -> GoVersion {
        GoVersion { major: 1, minor, stage: if minor < 21 { Stage::Patch(0) } else { Stage::Language } }
    }

    /// What a module's `go` line means, which is 1.16 if there is none.
    pub fn of_module(text: &str) -> GoVersion {
        GoVersion::parse(text).unwrap_or(GoVersion::language(16))
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_number(text: &str) -> bool {
    is_digits(text) && (text == "0" || !text.starts_with('0'))
}

/// A semantic version. Numbers stay text, as they may have any length.
pub struct Semver<'a> {
    pub numbers: [&'a str; 3],
    pub pre: &'a str,
    build: &'a str,
}

impl<'a> Semver<'a> {
    /// Also reads the short forms `v1` and `v1.2`.
    pub fn parse(text: &'a str) -> Option<Semver<'a>> {
        let cut = |text: &'a str, mark: char| match text.split_once(mark) {
            None => Some((text, "")),
            Some((head, tail)) => {
                let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
                let is_good = |word: &str| is_word(word) && (mark == '+' || is_number(word) || !is_digits(word));
                tail.split('.').all(|word| !word.is_empty() && is_good(word)).then_some((head, tail))
            }
        };
        let (rest, build) = cut(text.strip_prefix('v')?, '+')?;
        let (core, pre) = cut(rest, '-')?;
        let mut parts = core.splitn(3, '.');
        let numbers = [parts.next(), parts.next(), parts.next()];
        let complete = numbers[2].is_some() || pre.is_empty() && build.is_empty();
        let numbers = numbers.map(|number| number.unwrap_or("0"));
        (complete && numbers.into_iter().all(is_number)).then_some(Semver { numbers, pre, build })
    }

    /// The form that names a module's version: complete, and with no build data but `+incompatible`.
    pub fn canonical(&self) -> String {
        let dash = if self.pre.is_empty() { "" } else { "-" };
        let build = if self.build == "incompatible" { "+incompatible" } else { "" };
        format!("v{}{dash}{}{build}", self.numbers.join("."), self.pre)
    }

    /// Whether a module of this path may have this version.
    pub fn fits(&self, path: &str) -> bool {
        match (major_of(path), self.numbers[0]) {
            (None, major) => matches!(major, "0" | "1") || self.build == "incompatible",
            // Early pseudo-versions of gopkg.in's `.v1` paths.
            (Some("1"), "0") => self.numbers == ["0"; 3] && !self.pre.is_empty(),
            (Some(wanted), major) => wanted == major,
        }
    }
}

pub fn is_canonical(version: &str) -> bool {
    Semver::parse(version).is_some_and(|parsed| parsed.canonical() == version)
}

/// The major version that ends a module's path, as in `/v2` or gopkg.in's `.v2`.
pub fn major_of(path: &str) -> Option<&str> {
    let major = match path.starts_with("gopkg.in/") {
        true => path.trim_end_matches("-unstable").rsplit_once(".v")?.1,
        false => path.rsplit_once("/v")?.1,
    };
    is_number(major).then_some(major)
}

/// Orders semantic versions. Text that is not one comes first.
pub fn compare(a: &str, b: &str) -> Ordering {
    // Numbers sort by value, and before words.
    fn word(word: &str) -> (usize, &str) {
        (if is_digits(word) { word.len() } else { usize::MAX }, word)
    }
    if a == b {
        return Ordering::Equal;
    }
    match (Semver::parse(a), Semver::parse(b)) {
        (Some(a), Some(b)) => (a.numbers.map(word), a.pre.is_empty())
            .cmp(&(b.numbers.map(word), b.pre.is_empty()))
            .then_with(|| a.pre.split('.').map(word).cmp(b.pre.split('.').map(word))),
        (a, b) => a.is_some().cmp(&b.is_some()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered() {
        let modules = "bad v0.0.0-2019-a v0.9.0 v0.10.0 v1.0.0-2 v1.0.0-10 v1.0.0-a v1.0.0-a.1 v1.0.0-b v1 v1.0.1 \
            v2.0.0+incompatible v99999999999999999999999.0.0";
        let modules: Vec<_> = modules.split(' ').collect();
        assert!(modules.is_sorted_by(|a, b| compare(a, b).is_lt() && compare(b, a).is_gt()));
        let releases = "1.9 1.20rc1 1.20 1.20.1 1.21 1.21beta2 1.21rc1 1.21.0 1.21.10 2.0";
        assert!(releases.split(' ').map(|text| GoVersion::parse(text).unwrap()).is_sorted_by(|a, b| a < b));
        for bad in ["1.0.0", "v01.0.0", "v1.0-a", "v1.0.0-01", "v1.0.0-", "v1.0.0.0", "v1.0.0+a/b"] {
            assert!(Semver::parse(bad).is_none(), "{bad}");
        }
    }
}
