//! Files that are cut short, damaged, foreign or newer.

use crate::script::Script;
use crate::support::*;
use crate::zoo;
use repnet::prelude::*;
use repnet::replay::{Playback, Replay, ReplayError, Totals};
use std::io::Cursor;

fn random_file(ticks: usize) -> Vec<u8> {
    let (mut net, mut script) = (recording_zoo(), Script::new(5, false));
    for _ in 0..ticks {
        script.play(net.server()).unwrap();
        net.tick();
    }
    finish(&mut net)
}

/// Three chunks of ticks, which hold next to nothing.
fn small_file() -> Vec<u8> {
    let mut net = recording(Server::builder(&Protocol::builder("small").build().unwrap()));
    net.join();
    net.run_until(|net| net.server().tick().get() == 71);
    finish(&mut net)
}

fn check(file: &[u8]) -> Result<Totals, ReplayError> {
    Replay::open(Cursor::new(file))?.verify()
}

fn refusal(file: &[u8]) -> String {
    check(file).unwrap_err().to_string()
}

/// A chunk with sound checksums, as the format's page describes it.
fn chunk(kind: u8, (tick, ticks): (u64, u32), contents: &[u8]) -> Vec<u8> {
    let stored = miniz_oxide::deflate::compress_to_vec(contents, 6);
    let words = [ticks, stored.len() as u32, contents.len() as u32, crc32fast::hash(&stored)];
    let header =
        [&[kind][..], &tick.to_le_bytes(), words.map(u32::to_le_bytes).as_flattened()].concat();
    [&header[..], &crc32fast::hash(&header).to_le_bytes(), &stored].concat()
}

fn preamble(version: u32) -> Vec<u8> {
    let start = [&b"\x89RPN\r\n\x1a\n"[..], &version.to_le_bytes()].concat();
    [&start[..], &crc32fast::hash(&start).to_le_bytes()].concat()
}

#[test]
fn a_file_cut_anywhere_plays_to_its_last_whole_chunk() {
    let file = small_file();
    let ends =
        Vec::from_iter(chunks(&file).into_iter().filter(|of| of.0 == b'T').map(|of| of.1.end));
    for len in 1..file.len() {
        match ends.iter().filter(|&&end| end <= len).count() {
            0 => assert_eq!(refusal(&file[..len]), "the replay ends before its first tick"),
            whole => {
                let mut replay = open(&file[..len]);
                replay.verify().unwrap();
                assert_eq!(
                    (replay.tick().get(), replay.is_cut_short()),
                    ([30, 60, 70][whole - 1], true)
                );
            }
        }
    }
}

#[test]
fn zeros_in_place_of_the_last_writes_are_a_cut_wherever_they_start() {
    let file = small_file();
    let [_, _, second, third, _] = &chunks(&file)[..] else { panic!() };
    for len in [third.1.end, 10_000] {
        for kept in second.1.end..third.1.end {
            let mut crashed = file[..kept].to_vec();
            crashed.resize(len, 0);
            let last = if crashed.starts_with(&file[..third.1.end]) { 70 } else { 60 };
            let mut replay = open(&crashed);
            replay.verify().unwrap();
            assert_eq!((replay.tick().get(), replay.is_cut_short()), (last, true));
        }
    }
    let mut unended = file.clone();
    unended[third.1.end + 29..].fill(0);
    assert!(open(&unended).is_cut_short());
}

#[test]
fn a_flipped_bit_is_found_wherever_it_is() {
    let file = small_file();
    for at in 8..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        let start = chunks(&file).iter().find(|of| of.1.contains(&at)).map_or(0, |of| of.1.start);
        let refusal = refusal(&damaged);
        assert!(
            refusal.starts_with(&format!("the replay is damaged at byte {start}: ")),
            "{refusal}"
        );
        assert!(refusal.ends_with("fails its checksum"), "{refusal}");
    }
}

#[test]
fn what_lies_before_damage_and_after_the_next_keyframe_can_be_played() {
    let mut file = random_file(400);
    let mut sound = open(&file);
    let third = chunks(&file).into_iter().filter(|of| of.0 == b'T').nth(2).unwrap().1;
    file[third.end - 5] ^= 1;

    let mut playback = play(&zoo::protocol(), &file);
    (0..59).for_each(|_| _ = step(&mut playback));
    for _ in 0..2 {
        assert!(
            matches!(playback.step(), Err(ReplayError::Damaged { offset, .. }) if offset == third.start as u64)
        );
    }
    assert!(playback.seek(Tick::new(61)).is_err());
    for tick in [400, 20] {
        seek(&mut playback, tick);
        sound.seek(Tick::new(tick)).unwrap();
        assert_eq!(snapshot(playback.world_mut()), typeless_snapshot(&sound));
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let file = small_file();
    let [_, first, second, ..] = &chunks(&file)[..] else { panic!() };
    let as_utf8 = String::from_iter(file.iter().copied().map(char::from));
    let as_utf16 = format!("\u{feff}{as_utf8}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let as_text = Vec::from_iter(file.iter().copied().filter(|&byte| byte != b'\r'));
    let cases = [
        (vec![], "this is not a repnet replay: the file is empty"),
        (b"id frame x y".to_vec(), "it does not start with a replay's signature"),
        (b"\x1f\x8b\x08\0".to_vec(), "it is a gzip archive, so unpack it first"),
        (as_text, "it was changed as text: copy the original in binary mode"),
        (as_utf8.into(), "in binary mode"),
        (as_utf16, "in binary mode"),
        ([&file[..], &file].concat(), "more bytes follow its end"),
        (
            [&file[..first.1.start], &file[second.1.start..]].concat(),
            "a chunk is missing, repeated or out of order",
        ),
        (
            [&preamble(2), &file[16..]].concat(),
            "has format version 2, and this release reads up to 1: update to a newer release",
        ),
    ];
    for (file, cause) in cases {
        assert!(refusal(&file).ends_with(cause), "{}", refusal(&file));
    }
}

#[test]
fn only_a_chunk_of_an_optional_kind_is_passed_over() {
    let file = small_file();
    let (before, after) = file.split_at(chunks(&file)[2].1.start);
    check(&[before, &chunk(b'x', (31, 0), b"a bookmark"), after].concat()).unwrap();
    let refusal = refusal(&[before, &chunk(b'X', (31, 0), b""), after].concat());
    assert!(refusal.ends_with("of a kind that does not belong here"), "{refusal}");
}

/// The game "zoo" at 30 Hz, whose component `C` has a field `f` of this form and type.
fn by_hand(form_and_type: &[u8], ticks: &[&[u8]]) -> Vec<u8> {
    let description = [b"\x03zoo\0\x1e\x01\x01C\0\x01\x01f", form_and_type, &[0, 0]].concat();
    let ticks = ticks.iter().zip(0..).flat_map(|(tick, number)| chunk(b'T', (number, 1), tick));
    [preamble(1), chunk(b'D', (0, 0), &description), ticks.collect()].concat()
}

const I32_AS_NUMBERS: &[u8] = &[0, 10, 1, 32, 0];
/// Actor 1 comes in slot 0, with a `C` whose field is in its mask.
const SPAWN: &[u8] = &[2, 2, 1, 0, 2, 1];

#[test]
fn the_example_of_the_formats_page_reads_as_it_says() {
    let ticks: [&[u8]; 4] = [
        &[2, 2, 1, 0, 2, 1, 0xc8, 1, 0, 0, 0],
        &[2, 1, 1, 1, 5, 0, 0],
        &[2, 1, 1, 1, 0, 0, 0],
        &[8, 1, 0],
    ];
    let page = include_str!("../../../docs/replay-format.md");
    for tick in ticks {
        assert!(
            page.contains(&Vec::from_iter(tick.iter().map(|byte| format!("{byte:02x}"))).join(" "))
        );
    }
    let mut replay = open(&by_hand(I32_AS_NUMBERS, &ticks));
    for expected in [&["C\n  C { f: 100 }"][..], &["C\n  C { f: 97 }"], &["C\n  C { f: 94 }"], &[]]
    {
        assert_eq!(Vec::from_iter(typeless_snapshot(&replay).into_values()), expected);
        replay.step().unwrap();
    }
}

/// Two empty ticks with these changes of levels.
fn with_levels(changes: &[u8]) -> Vec<u8> {
    [by_hand(I32_AS_NUMBERS, &[]), chunk(b'l', (0, 0), changes), chunk(b'T', (0, 2), &[0, 0])]
        .concat()
}

#[test]
fn the_pages_example_of_levels_reads_as_it_says() {
    assert!(include_str!("../../../docs/replay-format.md").contains("01 04 01 61 02 06 07 02 05"));
    let mut replay = open(&with_levels(&[1, 4, 1, b'a', 2, 6, 7, 2, 5]));
    assert!(replay.levels().map(|level| (level.id().get(), level.name())).eq([(1, "a")]));
    replay.step().unwrap();
    assert_eq!(replay.levels().count(), 0);
}

#[test]
fn changes_of_levels_that_make_no_sense_are_named() {
    for (changes, cause) in [
        (&[1, 5][..], "a level that is not there"),
        (&[1, 4, 0, 2, 4, 0], "a level is loaded twice"),
        (&[3, 4, 0], "a level changes in no tick of its chunk"),
        (&[1, 4, 9, b'a'], "a count is larger than its chunk"),
    ] {
        let refusal = refusal(&with_levels(changes));
        assert!(refusal.ends_with(cause), "{refusal}");
    }
}

#[test]
fn a_tick_that_makes_no_sense_leaves_a_playback_that_can_seek() {
    let file = by_hand(I32_AS_NUMBERS, &[&[SPAWN, &[2, 0, 0, 0]].concat(), &[2, 9, 0, 0]]);
    let mut playback = Playback::new(&zoo::protocol(), open(&file)).unwrap();
    assert!(playback.step().unwrap_err().to_string().ends_with("an actor that is not there"));
    assert!(matches!(playback.step(), Err(ReplayError::Lost)));
    seek(&mut playback, 0);
    assert_eq!(playback.replay().actor_count(), 1);
}

#[test]
fn a_few_bytes_cannot_ask_for_much_work_or_memory() {
    let huge = [0xff, 0xff, 0xff, 0xff, 0x0f];
    let (array_of_units, array_of_bools) =
        ([&[1, 14, 15, 0][..], &huge].concat(), [&[0, 14, 0][..], &huge].concat());
    let holds_itself = b"\x01\x16\x01\x01s\x18\x01".to_vec();
    let one_entry = [SPAWN, &[1, 0, 1, 1, 0, 0, 0]].concat();
    for of in [array_of_units, holds_itself] {
        let actors = typeless_snapshot(&open(&by_hand(&of, &[&one_entry])));
        assert_eq!(Vec::from_iter(actors.into_values()), ["C\n  C { f: (unreadable) }"]);
    }
    assert!(refusal(&by_hand(&array_of_bools, &[&one_entry])).ends_with("contents end too early"));
    assert!(
        refusal(&by_hand(&[&[1][..], &[16; 9999]].concat(), &[&[0]])).ends_with("makes no sense")
    );

    let error =
        Replay::open_within(Cursor::new(random_file(60)), 16_000).and_then(|mut of| of.verify());
    assert_eq!(
        error.unwrap_err().to_string(),
        "the replay needs more memory than the limit of 16000 B"
    );
}

fn varint(number: usize) -> Vec<u8> {
    let mut bits = repnet::codec::BitWriter::new();
    bits.write_varint(number as u64);
    bits.as_bytes().to_vec()
}

fn prefixed(bytes: &[u8]) -> Vec<u8> {
    [&varint(bytes.len()), bytes].concat()
}

/// So many entries with this value, whose keys are numbers.
fn entries(count: usize, value: &[u8]) -> Vec<u8> {
    let mut keys = Vec::from_iter((0..count).map(varint));
    keys.sort();
    let entry = |key: &Vec<u8>| [prefixed(key), vec![1], prefixed(value)].concat();
    varint(count).into_iter().chain(keys.iter().flat_map(entry)).collect()
}

#[test]
fn many_entries_cannot_each_ask_for_what_one_may_have() {
    // A map from u32 to 20 structs, each with a member whose name is 4,096 bytes long.
    let of = [&[3, 10, 0, 32, 0, 14, 22, 1][..], &prefixed(&[b'n'; 4096]), &[0, 20]].concat();
    let shown = |count| {
        let tick = [SPAWN, &entries(count, &[0; 20]), &[0, 0]].concat();
        typeless_snapshot(&open(&by_hand(&of, &[&tick]))).into_values().next().unwrap()
    };
    assert!(shown(2).len() > 2 * 20 * 4096);
    assert_eq!(shown(2000), "C\n  C { f: (unreadable) }");
}

#[test]
fn sub_objects_times_their_empty_collections_are_bounded() {
    let (sets, objects) = (2999, 3000);
    let mut description =
        [&b"\x03zoo\0\x1e\x01\x01C\x01"[..], &varint(1 + sets), b"\x01f\x01\x0f\0"].concat();
    for set in 0..sets {
        description.extend([prefixed(set.to_string().as_bytes()), vec![4, 0]].concat());
    }
    description.extend([0, 0]);
    let (mask, empty_sets) = (vec![0xff; (1 + sets) / 8], vec![0; sets]);
    let tick = [&SPAWN[..5], &mask, &entries(objects, &[0]), &empty_sets, &[0, 0]].concat();
    let file = [preamble(1), chunk(b'D', (0, 0), &description), chunk(b'T', (0, 1), &tick)];
    let actor = open(&file.concat()).actors().next().unwrap().reflect();
    assert!(actor.field("C", "f") == Some(&repnet::reflect::Dynamic::Unreadable));
}

#[test]
fn an_absent_value_of_a_large_type_counts_as_work() {
    // 1,000 options, each of a tuple of 1,000 units, which has no numbers.
    let tuple = [&[15][..], &varint(1000), &[15, 0].repeat(1000)].concat();
    let of = [&[0, 14, 16][..], &tuple, &varint(1000)].concat();
    let actors = typeless_snapshot(&open(&by_hand(&of, &[&[SPAWN, &[0; 2002]].concat()])));
    assert_eq!(Vec::from_iter(actors.into_values()), ["C\n  C { f: (unreadable) }"]);
}

#[test]
fn an_absurd_tick_rate_does_not_hold_up_a_frame() {
    let description = [&b"\x03zoo\0"[..], &varint(u32::MAX as usize), &[0, 0]].concat();
    let ticks = chunk(b'T', (0, 100_000), &vec![0; 100_000]);
    let file = [preamble(1), chunk(b'D', (0, 0), &description), ticks].concat();
    let mut playback = play(&zoo::protocol(), &file);
    (0..2).for_each(|second| playback.advance(std::time::Duration::from_secs(second)).unwrap());
    assert_eq!(playback.replay().tick().get(), 65_536);
}

#[test]
fn a_seek_finds_its_keyframe_among_more_than_the_index_holds() {
    let mut file = by_hand(I32_AS_NUMBERS, &[&[0]]);
    for tick in 1..2500 {
        let value = (tick % 60 * 2) as u8;
        file.extend(chunk(b'K', (tick, 0), &[SPAWN, &[value, 0, 0, 0]].concat()));
        file.extend(chunk(b'T', (tick, 1), &[0]));
    }
    let mut replay = open(&file);
    for tick in [2499, 1, 1023, 1030, 2047, 6] {
        replay.seek(Tick::new(tick)).unwrap();
        let expected = format!("C\n  C {{ f: {} }}", tick % 60);
        assert_eq!(Vec::from_iter(typeless_snapshot(&replay).into_values()), [expected]);
    }
}
