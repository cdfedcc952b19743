//! A protocol as text.

use crate::game::*;
use crate::support::*;

fn saved() -> String {
    second::BUILD.protocol().to_text()
}

fn check(saved: &str) -> Outcome {
    third::BUILD.protocol().check_against(saved)
}

#[test]
fn each_build_plays_with_the_saved_text_of_each() -> Outcome {
    let texts = BUILDS.map(|build| build.protocol().to_text());
    let plays =
        |build: Build| texts.iter().try_for_each(|text| build.protocol().check_against(text));
    BUILDS.into_iter().try_for_each(plays)
}

#[test]
fn the_text_lists_what_each_revision_changed() -> Outcome {
    let protocol =
        Protocol::builder("shop").revision(4).component::<Drone>().rpc::<Aim>().build()?;
    let text = protocol.to_text();
    assert!(
        text.starts_with("repnet protocol 1\nrevision = 4\noldest revision = 1\n\n[revision 1]\n")
    );
    let changes = "\n\n[revision 2]\ncomponent `Drone` = {0}, since 2\nfield `Drone.0` = u8 sent Always\n\n\
                   [revision 3]\ncall `Aim` = Aim (server, reliable in lane \"aims\"), since 3\n";
    assert!(text.ends_with(changes), "{text}");
    Ok(())
}

#[test]
fn a_change_to_an_old_field_fails_against_the_saved_text_by_its_name() {
    let error =
        check(&saved().replace("`Soldier.health` = u16", "`Soldier.health` = u8")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the protocol does not play with the saved one: the revision is 3 in this protocol and 2 in \
         the saved one; field `Soldier.health` is u16 sent Always in this protocol and u8 sent Always \
         in the saved one"
    );
}

#[test]
fn line_endings_a_byte_order_mark_and_blank_lines_change_no_result() {
    let forms: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("{text}\n\n \n"),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")),
    ];
    let texts = [saved(), saved().replace("u16", "u8"), saved().replace("[revision 2]", "?")];
    let outcome = |text: &str| check(text).map_err(|error| error.to_string());
    assert_eq!(texts.each_ref().map(|text| outcome(text).is_ok()), [true, false, false]);
    for text in texts {
        forms.iter().for_each(|form| assert_eq!(outcome(&form(&text)), outcome(&text)));
    }
}

#[test]
fn any_name_and_version_survive_saving() -> Outcome {
    let odd = |version| Protocol::builder("a = b\n[revision 2]\r").version(version).build();
    odd("\n ")?.check_against(&odd("\n ")?.to_text())?;
    let checked = odd("\n ")?.check_against(&odd("\\n ")?.to_text());
    assert!(matches!(checked, Err(Error::ProtocolMismatch { .. })));
    Ok(())
}

#[test]
fn damaged_text_is_an_error_that_names_the_line() {
    let head = "repnet protocol 1\nrevision = 2\noldest revision = 1\n";
    for (text, at, why) in [
        (String::new(), 1, "does not begin with"),
        ("repnet protocol 2\n".into(), 1, "does not begin with"),
        ("repnet protocol 1\nrevision = two".into(), 2, "not a number"),
        ("repnet protocol 1\nrevision = 2".into(), 3, "oldest revision"),
        (head.replace("= 1", "= 3"), 3, "from 1 to the revision"),
        (format!("{head}a = b"), 4, "no revision comes before it"),
        (format!("{head}[revision 2]"), 4, "cannot come here"),
        (format!("{head}[revision 1]\na = b\n[revision 3]"), 6, "cannot come here"),
        (format!("{head}[revision 1]\n<<<<<<< HEAD"), 5, "it has no ` = `"),
        (format!("{head}[revision 1]\na = b\na = c"), 6, "the same part"),
        (format!("{head}[revision 1]"), 4, "ends before any part"),
    ] {
        let error = check(&text).unwrap_err();
        let is_it = matches!(error, Error::BadSavedProtocol { line, cause, .. } if line == at && cause.contains(why));
        assert!(is_it, "{text:?}: {error}");
    }
}

#[test]
fn text_that_is_cut_short_anywhere_never_passes() {
    let text = saved();
    (0..text.trim_end().len()).for_each(|len| assert!(check(&text[..len]).is_err(), "at {len}"));
}
