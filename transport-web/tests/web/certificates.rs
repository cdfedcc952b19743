use crate::files::Files;
use crate::support::*;
use std::fs;

#[test]
fn files_are_reloaded_without_dropping_anyone_and_a_bad_one_leaves_the_last() {
    let (old, new) = (Files::new(), Files::new());
    let mut server = old.serve().unwrap();
    assert_eq!(server.url(), format!("https://{}", server.local_addr()));
    let mut clients = CARRIERS.map(|carrier| old.dial(&server, carrier));
    let peers = clients.each_mut().map(|client| greet(&mut server, client));

    old.take("chain", &new);
    let error = server.handle().reload_certificate().unwrap_err().to_string();
    assert!(error.contains("not the key of the first certificate"), "{error}");
    CARRIERS
        .into_iter()
        .for_each(|it| assert_eq!(settled(&mut old.dial(&server, it)).carrier(), Some(it)));

    old.take("key", &new);
    server.handle().reload_certificate().unwrap();
    for carrier in CARRIERS {
        assert_eq!(settled(&mut new.dial(&server, carrier)).carrier(), Some(carrier));
        assert_fails(&mut old.dial(&server, carrier), carrier, "certificate");
    }
    assert_eq!(clients.each_mut().map(|client| greet(&mut server, client)), peers);
}

#[test]
fn files_as_people_save_them_work_as_clean_ones_do() {
    let saves: [fn(String) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.replace('\n', " \n    ").into(),
        |text| text.trim_end().into(),
        |text| format!("Bag Attributes\n    friendlyName: caf\u{e9}\n\n{text}\n\n").into(),
    ];
    for save in saves {
        let files = Files::new();
        for path in ["root", "chain", "key"].map(|name| files.path(name)) {
            fs::write(&path, save(fs::read_to_string(&path).unwrap())).unwrap();
        }
        let server = files.serve().unwrap();
        let status = settled(&mut files.dial(&server, Carrier::WebSocket));
        assert!(status.carrier().is_some(), "{status}");
    }
}

#[test]
fn a_file_that_will_not_do_is_named_with_the_cause() {
    let check = |files: &Files, name, words| {
        let error = files.serve().unwrap_err().to_string();
        assert!(
            error.contains(files.path(name).to_str().unwrap()) && error.contains(words),
            "{error}"
        );
    };
    check(&Files::until(2001), "chain", "expired");
    type Damage = fn(String) -> String;
    let damages: [(_, Damage, _); 6] = [
        ("chain", |_| String::new(), "no line BEGIN CERTIFICATE"),
        ("chain", |text| text[..200].into(), "cut short"),
        ("chain", |text| text.replacen("MII", "M!I", 1), "not well-formed"),
        ("chain", |text| text.repeat(10_000), "over 4 MiB"),
        ("key", |text| text.replace("PRIVATE", "ENCRYPTED PRIVATE"), "not encrypted"),
        ("key", |text| text.replacen("MI", "AA", 1), "private key"),
    ];
    for (name, damage, words) in damages {
        let files = Files::new();
        fs::write(files.path(name), damage(fs::read_to_string(files.path(name)).unwrap())).unwrap();
        check(&files, name, words);
        fs::remove_file(files.path(name)).unwrap();
        check(&files, name, "os error");
    }
}
