//! However a trace was saved, it reads as the clean one, or a message names the line and the cause.

use repnet_workloads::{Trace, Unit};
use std::io::{self, Read};

const CLEAN: &str = "1 7 0.5 -2.25 1.8\n1 8 1.5 -2 1.8\n2 8 3 4.75 1.6\n2 11 3.5 5 1.6\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Trace, String> {
    Trace::read(bytes.as_ref(), None).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_clean(text: impl AsRef<[u8]>) {
    assert_eq!(read(&text), read(CLEAN), "{}", String::from_utf8_lossy(text.as_ref()));
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, start: &str) {
    let message = read(text).unwrap_err();
    assert!(message.starts_with(start), "{message}");
}

/// The clean rows, each rewritten from its five cells.
fn rows(write: impl Fn([&str; 5]) -> String) -> String {
    let cells = |row: &'static str| Vec::from_iter(row.split(' ')).try_into().unwrap();
    CLEAN.lines().map(|row| write(cells(row)) + "\n").collect()
}

#[test]
fn a_track_lasts_through_its_gaps() {
    let trace = read(CLEAN).unwrap();
    assert_eq!((trace.people(), trace.frames(), trace.most_at_once()), (2, 5, 2));
}

#[test]
fn any_separator_and_decimal_mark_will_do() {
    for separator in ["\t", ";", "; ", "   ", " \t", "\t\t", "|"] {
        assert_clean(CLEAN.replace(' ', separator));
        assert_clean(CLEAN.replace(' ', separator).replace('.', ","));
    }
    assert_clean(CLEAN.replace(' ', ","));
    assert_clean(CLEAN.replace(' ', ", "));
    assert_clean(CLEAN.replacen(' ', "\t", 6));
    assert_clean(rows(|cells| {
        format!("\"{}\"", cells.map(|of| of.replace('.', ",")).join("\",\""))
    }));
}

#[test]
fn any_line_ending_and_common_encoding_will_do() {
    assert_clean(CLEAN.replace('\n', "\r\n"));
    assert_clean(CLEAN.replace('\n', "\r"));
    assert_clean(CLEAN.trim_end());
    for text in [CLEAN.into(), format!("\u{feff}{CLEAN}")] {
        assert_clean(&text);
        assert_clean(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
        assert_clean(Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes)));
    }
    assert_clean([b"J\xfclich\n", CLEAN.as_bytes()].concat());
}

#[test]
fn ids_are_compared_as_bytes_in_whatever_encoding() {
    // In Shift-JIS these end in what Latin-1 has for white space.
    let ids = [b"\x82\xa0", b"\x82\x85"];
    for (mark, separator) in ["", "\u{feff}"].into_iter().flat_map(|it| [(it, " "), (it, ",")]) {
        let row = |row: &str| {
            let rest = row[1..].replace(' ', separator) + "\n";
            [&ids[usize::from(row.starts_with('2'))][..], rest.as_bytes()].concat()
        };
        assert_clean(Vec::from_iter(mark.bytes().chain(CLEAN.lines().flat_map(row))));
    }
}

#[test]
fn cells_may_be_padded_and_quoted() {
    assert_clean(rows(|[id, frame, x, y, z]| {
        let [x, y, z] = [x, y, z].map(|cell| cell.replace('.', ","));
        format!(" \"Al, {id}\" , {frame},  \"{x}\", \" {y} \",\t\"{z}\" ,,")
    }));
    assert_clean(rows(|[id, rest @ ..]| format!("  \"Al {id}\"\u{a0}{}", rest.join("   "))));
    assert_clean(rows(|[id, rest @ ..]| format!("5'{id}\";{}", rest.join(";"))));
    let padded = rows(|[id, rest @ ..]| format!("{id};{}", rest.join("\u{a0};\u{a0}")));
    assert_clean(&padded);
    assert_clean(Vec::from_iter(padded.chars().map(|c| c as u8)));
    assert_refused("1 1 2 3\n1 2 \"\" 2 3", "line 2: `x` is missing");
}

#[test]
fn titles_comments_headers_and_blank_lines_are_skipped() {
    let tops =
        ["Run 3 of 2024", "# 1 2 3 4", "Hall B, east door\n\nID Frame X Y Z", "2024", ";;;;"];
    for top in
        tops.into_iter().chain(["# the rows are id frame x y z", "Run 1 2 3\nid frame x y z"])
    {
        assert_clean(format!("{top}\n{}", CLEAN.replace('\n', "\n \n")));
    }
    assert_clean(format!("id frame x y z\n{}", CLEAN.replacen('\n', "\nid frame x y z\n", 1)));
}

#[test]
fn columns_go_by_their_names() {
    let shuffled =
        rows(|[id, frame, x, y, z]| format!("{y},\"a, \"\"b\"\"\",{frame},{z},{id},,{x}"));
    assert_clean(format!("Y,note,FRAME,pos_z,Person ID,speed,x (m)\n{shuffled}"));
    let swapped = rows(|[id, frame, x, y, z]| format!("{frame} {id} {x} {y} {z}"));
    assert_clean(format!("# frame id x [m] y [m] z [m]\n{swapped}"));
}

#[test]
fn a_title_may_mention_the_columns() {
    let swapped = rows(|[id, frame, x, y, z]| format!("{frame} {id} {x} {y} {z}"));
    for top in [
        "The x and y of each id by frame\nHall B\nframe id x y z",
        "Columns: frame id x y z",
        "# columns: frame, id, x, y, z",
        "frame, id, x, y, z",
    ] {
        assert_clean(format!("{top}\n{swapped}"));
    }
    assert_clean(format!("# the x and y of each id by frame\n{CLEAN}"));
    assert_refused(
        format!("# each row is frame id x y z\n{swapped}"),
        "line 1: it lists the columns",
    );
}

#[test]
fn a_title_that_looks_like_a_row_is_never_read_as_one() {
    let with_names = rows(|[id, rest @ ..]| format!("p{id} {}", rest.join(" ")));
    for text in [format!("Recorded 25 12 2024\n{CLEAN}"), format!("Run 3 of 2024\n{with_names}")] {
        let message = read(&text).unwrap_err();
        assert!(message.starts_with("line 1: ") && message.contains("a title"), "{message}");
        assert_clean(format!("# {text}"));
    }
}

#[test]
fn an_empty_cell_between_spaces_never_moves_another_into_its_place() {
    assert_refused(
        "id frame speed x y z\n1 7 9 1 2 3\n1 8  1 2 3",
        "line 3: it has 5 cells where 6",
    );
    assert_refused(
        "id frame x y age z\n1 7 1 2 40 3\n1 8 1 2  3",
        "line 3: it has 5 cells where 6",
    );
    assert_refused("Person ID frame x y z\n1 7 1 2 3", "line 2: it has 5 cells where 6");
    assert_clean(format!("id frame x y z note\n{}", CLEAN.replacen('\n', " late\n", 1)));
}

#[test]
fn neither_the_order_of_rows_nor_the_spelling_of_ids_and_numbers_matters() {
    assert_clean(Vec::from_iter(CLEAN.lines().rev()).join("\n"));
    assert_clean(CLEAN.repeat(2));
    let name = |id: &str| if id == "1" { "Zoë B" } else { "Al" };
    assert_clean(rows(|[id, frame, x, y, z]| format!("{};{frame}.0;{x}e0;{y};+{z}", name(id))));
    assert_clean(CLEAN.replace('-', "\u{2212}"));
    assert_eq!(read("a 1 2 3"), read("a 1 2 3 0"));
}

#[test]
fn the_unit_is_the_one_asked_for_or_the_headers() {
    let in_cm = |text: &str| Trace::read(text.as_bytes(), Some(Unit::Centimetres));
    assert_eq!(in_cm("1 1 150 -25").unwrap(), read("1 1 1.5 -0.25").unwrap());
    assert_eq!(read("# id frame x/cm y/cm\n1 1 150 -25"), read("1 1 1.5 -0.25"));
    let message = in_cm("id frame x_m y_m\n1 1 2 3").unwrap_err().to_string();
    assert!(message.starts_with("line 1: the header row gives `x` in m, but"), "{message}");
}

#[test]
fn a_damaged_row_is_never_taken_for_a_title() {
    assert_refused(format!("1 6 oops 2 1.8\n{CLEAN}"), "line 1: `x` is \"oops\"");
    assert_refused(format!("\n1 6 2\n{CLEAN}"), "line 2: `y` is missing");
    assert_refused("1 1 NaN 2", "line 1: `x` is \"NaN\"");
    assert_refused(format!("{CLEAN}3 9 1 inf"), "line 5: `y` is \"inf\"");
    assert_refused(format!("{CLEAN}3 9.5 1 2"), "line 5: `frame` is \"9.5\"");
    assert_refused("1;1;2;3\n1;2;;3;4", "line 2: `x` is missing");
    assert_refused("1,1,2,3\n\"1,2,2,3", "line 2: a quotation mark");
}

#[test]
fn what_is_ambiguous_is_refused() {
    assert_refused("1,7,0,5,2,25", "line 1: it has 6 cells where 5");
    assert_refused("1\t7\t\t2\t3\n1\t8\t1\t2\t3", "line 1: `x` is missing");
    assert_refused(format!("{CLEAN}Total 34 8.5 5.5 6.8"), "line 5: \"Total\" looks like a row");
    assert_refused("1,7,3,4\n1,8,3,5,4", "line 2: it has 5 cells where 4");
    assert_refused("1;7;950;20\n1;8;1,050;20", "line 2: the comma in \"1,050\"");
    assert_refused("1;7;950.5;20\n1;8;1,050;20", "line 2: \"1,050\" and a number on line 1");
    assert_refused("1;7;1;2\n1;8;1.050,5;20", "line 2: \"1.050,5\" has a thousands separator");
    assert_refused("1;999;1;2\n1;1,000;1;2", "line 2: \"1,000\" has a thousands separator");
    assert_refused("time id x y\n7 1 2 3", "line 1: the header row names no `frame`");
    assert_refused("when,who,east,north\n7,1,2,3", "line 1: the header row names no `id`");
    assert_refused("id frame x y X\n1 7 1 2 3", "line 1: the header row names two `x`");
    assert_refused(format!("{CLEAN}1 8 9 9"), "line 5: line 2 has the same id and frame");
}

#[test]
fn what_is_no_trace_is_refused() {
    for text in ["", "\u{feff}", "id frame x y\n", "# nothing\nbut words\n"] {
        assert_refused(text, "it has no rows");
    }
    assert_refused(b"PK\x03\x04\x14\x00\x00\x00", "it is not text");
    assert_refused(b"\x1f\x8b\x08\x00\n1 2 3\n", "it is not text");
}

#[test]
fn each_limit_is_held() {
    let span = |frames: usize| format!("1 1 0 0\n1 {frames} 0 0");
    assert_eq!(read(span(Trace::MAX_FRAMES)).unwrap().frames(), Trace::MAX_FRAMES);
    assert_refused(span(Trace::MAX_FRAMES + 1), "line 2: frame 500001 takes the trace over");
    assert_refused("1 1 1e300 0", "line 1: `x` is \"1e300\", over the limit");
    assert_refused("1 1 0 0\n".repeat(Trace::MAX_ROWS + 1), "line 2000001: the trace is over");
    let long = format!("1 1 0 0\n{}", "1 ".repeat(Trace::MAX_LINE_BYTES));
    assert_refused(long, "line 2: it is over the limit of 1 MiB");
    let endless = Trace::read(io::repeat(b'1').take(u64::MAX), None).unwrap_err();
    assert_eq!(endless.to_string(), "it is over the limit of 256 MiB");
}
