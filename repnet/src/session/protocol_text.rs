//! A protocol as text, for a game to keep and to test later builds against.
//!
//! ```text
//! repnet protocol 1
//! revision = 3
//! oldest revision = 2
//!
//! [revision 2]
//! component `Soldier` = {health}
//! …
//!
//! [revision 3]
//! component `Soldier` = {health, stamina}
//! field `Soldier.stamina` = u8 sent Always
//! ```
//!
//! A protocol with no revision has only the first line and its parts.

use super::manifest::Manifest;
use super::revisions::{Manifests, Revisions};
use crate::Error;
use std::iter::Peekable;

const HEADER: &str = "repnet protocol 1";
const REVISION: &str = "revision = ";
const OLDEST: &str = "oldest revision = ";
const SEPARATOR: &str = " = ";

pub(crate) fn to_text(manifests: &Manifests) -> String {
    let mut text = format!("{HEADER}\n");
    if let Some(Revisions { oldest, own }) = manifests.revisions() {
        text += &format!("{REVISION}{own}\n{OLDEST}{oldest}\n");
    }
    for step in manifests.steps() {
        text.push('\n');
        if manifests.revisions().is_some() {
            text += &format!("[revision {}]\n", step.revision);
        }
        for (name, described) in step.changes.parts() {
            text += &format!("{}{SEPARATOR}{}\n", one_line(name), one_line(described));
        }
    }
    text
}

/// A game's name or version can hold anything.
fn one_line(text: &str) -> String {
    text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r")
}

pub(crate) fn check_against(ours: &Manifests, saved: &str) -> Result<(), Error> {
    // Both are compared as text has them, so that no escape need be undone.
    let (ours, saved) = (parse(&to_text(ours))?, parse(saved)?);
    let checked = ours.check_against(&saved, ["in this protocol", "in the saved one"]);
    checked.map_err(|differences| Error::ProtocolMismatch { differences })
}

/// Its number, from 1, and its text.
type Line<'a> = (usize, &'a str);

fn damaged(line: usize, cause: &'static str) -> Error {
    Error::BadSavedProtocol { line, cause }
}

fn parse(text: &str) -> Result<Manifests, Error> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let lines = &mut lines.filter(|(_, line)| !line.is_empty()).peekable();
    let (first, header) = lines.next().unwrap_or((1, ""));
    if header != HEADER {
        return Err(damaged(first, "it does not begin with `repnet protocol 1`"));
    }
    let revisions = parse_revisions(lines)?;
    let mut steps = Vec::from_iter(revisions.is_none().then(|| (0, Manifest::default())));
    let mut last_line = first;
    for (number, line) in lines {
        last_line = number;
        if let Some(heading) = line.strip_prefix("[revision ").and_then(|it| it.strip_suffix(']')) {
            let is_next = |&revision: &u32| match (revisions, steps.last()) {
                (Some(revisions), Some(&(last, _))) => last < revision && revision <= revisions.own,
                (revisions, _) => revisions.is_some_and(|revisions| revision == revisions.oldest),
            };
            let revision = heading.parse().ok().filter(is_next);
            let revision = revision.ok_or(damaged(number, "this revision cannot come here"))?;
            steps.push((revision, Manifest::default()));
            continue;
        }
        let (name, described) =
            line.split_once(SEPARATOR).ok_or(damaged(number, "it has no ` = `"))?;
        let (_, changes) =
            steps.last_mut().ok_or(damaged(number, "no revision comes before it"))?;
        if !changes.add(name, described) {
            return Err(damaged(number, "an earlier line describes the same part"));
        }
    }
    if steps.first().is_none_or(|(_, oldest)| oldest.parts().next().is_none()) {
        return Err(damaged(last_line, "it ends before any part of the protocol"));
    }
    Ok(Manifests::from_changes(revisions, steps))
}

fn parse_revisions<'a>(
    lines: &mut Peekable<impl Iterator<Item = Line<'a>>>,
) -> Result<Option<Revisions>, Error> {
    let Some(own) = lines.next_if(|(_, line)| line.starts_with(REVISION)) else { return Ok(None) };
    let oldest = lines.next().unwrap_or((own.0 + 1, ""));
    let number = |(_, line): Line<'_>, key| line.strip_prefix(key)?.parse::<u32>().ok();
    let own = number(own, REVISION).ok_or(damaged(own.0, "the revision is not a number"))?;
    let is_in_range = |oldest: &u32| (1..=own).contains(oldest);
    let cause = "it is not `oldest revision = ` and a number from 1 to the revision";
    let oldest = number(oldest, OLDEST).filter(is_in_range).ok_or(damaged(oldest.0, cause))?;
    Ok(Some(Revisions { oldest, own }))
}
