//! Files that are cut, damaged or something else.

use crate::game::*;
use repnet::Limits;

const HEADER_BYTES: usize = 24;

/// Gives changed bytes the checksums that they lack.
fn reseal(file: &mut [u8]) {
    let end = file.len() - 4;
    for (start, end) in [(0, HEADER_BYTES - 4), (HEADER_BYTES, end)] {
        let checksum = crc32fast::hash(&file[start..end]);
        file[end..][..4].copy_from_slice(&checksum.to_le_bytes());
    }
}

#[test]
fn every_cut_and_every_changed_byte_is_refused_with_its_cause() -> Outcome {
    let file = castle()?.0.save().into_bytes();
    for at in 0..file.len() {
        assert!(matches!(Save::from_bytes(file[..at].into()), Err(SaveError::Cut { .. })), "{at}");
        let mut changed = file.clone();
        changed[at] ^= 1 << (at % 8);
        match Save::from_bytes(changed) {
            Err(SaveError::Foreign) => assert!(at < 8),
            other => assert!(matches!(other, Err(SaveError::Damaged { .. })), "{at}: {other:?}"),
        }
    }
    let longer = Save::from_bytes([&file[..], b"\n"].concat()).unwrap_err();
    assert_eq!(longer.to_string(), "the save is damaged: bytes follow its end");
    Ok(())
}

#[test]
fn a_later_format_and_another_game_are_named() -> Outcome {
    let save = server().build()?.save()?;
    let mut file = save.as_bytes().to_vec();
    file[8] = 2;
    reseal(&mut file);
    assert!(matches!(
        Save::from_bytes(file),
        Err(SaveError::Newer { version: 2, supported: 1, .. })
    ));
    let error =
        Server::builder(&Protocol::builder("pong").build()?).restore(save, 1).build().unwrap_err();
    assert_eq!(error.to_string(), r#"the save is of the game "castle", and this is "pong""#);
    Ok(())
}

#[test]
fn a_file_with_the_right_checksums_and_a_wrong_byte_is_refused_or_plays() -> Outcome {
    let file = castle()?.0.save().into_bytes();
    let (protocol, mut refused) = (protocol(), 0);
    for (at, bit) in (HEADER_BYTES..file.len() - 4).flat_map(|at| [(at, 0), (at, 1 + at % 2)]) {
        let mut changed = file.clone();
        changed[at] ^= 1 << bit;
        reseal(&mut changed);
        let restore = |save, start| {
            Server::builder(&protocol).save_local::<Brain>().restore(save, start).build()
        };
        let restored =
            Save::from_bytes(changed).map_err(Error::from).and_then(|save| restore(save, NOW));
        let Ok(mut server) = restored.inspect_err(|_| refused += 1) else { continue };
        restore(server.save()?, NOW + 1)?;
        for seconds in [0, 100] {
            server.receive(Duration::from_secs(seconds))?;
            while server.world_mut().poll_event().is_some() {}
            server.world_mut().finish_loading();
            server.send(Duration::from_secs(seconds))?;
        }
        restore(server.save()?, NOW + 1)?;
    }
    assert!(refused > 200 && refused < 2 * (file.len() - 100), "{refused} of {}", file.len());
    Ok(())
}

#[test]
fn a_server_whose_limits_cannot_hold_the_world_names_the_actor() -> Outcome {
    let mut limits = Limits::default();
    limits.chain = 1;
    let error = server().limits(limits).restore(castle()?.0.save(), NOW).build().unwrap_err();
    assert!(error.to_string().starts_with("cannot restore actor "), "{error}");
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_file_is_replaced_whole_or_left_as_it_was() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, part) = (folder.path().join("world.save"), folder.path().join("world.save.part"));
    assert!(Save::read_file(&path)?.is_none());
    let (small, large) = (server().build()?.save()?, castle()?.0.save());
    let read = || Save::read_file(&path).unwrap().unwrap().into_bytes();

    // What a kill in the middle of a write leaves.
    std::fs::write(&part, large.as_bytes())?;
    small.write_file(&path)?;
    assert_eq!((read(), part.exists()), (small.as_bytes().into(), false));
    std::fs::create_dir(&part)?;
    assert!(matches!(large.write_file(&path), Err(SaveError::Write(_))));
    assert_eq!(read(), small.as_bytes());

    assert!(matches!(Save::read_file(&part), Err(SaveError::Read(_))));
    std::fs::write(&path, [small.as_bytes(), b"more"].concat())?;
    assert!(matches!(Save::read_file(&path), Err(SaveError::Damaged { .. })));
    Ok(())
}
