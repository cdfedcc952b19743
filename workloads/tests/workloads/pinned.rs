//! The workloads never change, so that figures from different releases and libraries compare.

use repnet_workloads::{Crowd, Figure, Sizes, Workload};

fn checksum(crowd: &Crowd, words: fn(&Figure) -> [u32; 4]) -> u64 {
    let all = crowd.figures().iter().flat_map(|figure| {
        words(figure).into_iter().chain([figure.health.into(), figure.kind.into()])
    });
    all.fold(0xcbf2_9ce4_8422_2325, |sum, word| {
        (sum ^ u64::from(word)).wrapping_mul(0x100_0000_01b3)
    })
}

fn pose(&Figure { position: [x, y, z], yaw, .. }: &Figure) -> [u32; 4] {
    [x, y, z, yaw].map(f32::to_bits)
}

/// The checksums are of everything at the start, and after 100 steps of health alone and of everything.
#[track_caller]
fn assert_pinned(mut crowd: Crowd, [at_start, of_health, at_end]: [u64; 3]) {
    assert_eq!(checksum(&crowd, pose), at_start);
    (0..100).for_each(|_| crowd.step());
    assert_eq!(checksum(&crowd, |_| [0; 4]), of_health);
    // The last bit of a sine differs from one C library to another.
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        assert_eq!(checksum(&crowd, pose), at_end);
    }
}

#[test]
fn each_workload_plays_as_it_always_has() {
    let usual = |workload: Workload| Crowd::new(workload, workload.sizes(), 1);
    let royale = [0x6f74305cd741c61b, 0xf80b7c7393cdfeb5, 0x144632e441fdfbed];
    let hotspot = [0xcac1d7ea7199e289, 0xf80b7c7393cdfeb5, 0xe2027ac32288302b];
    let idle = [0x6f74305cd741c61b, 0xb14e7e8f5e718654, 0x6f74305cd741c61b];
    let arena = [0x40e053433b0121de, 0x0b456df7e8fe2426, 0x434a3e49bdea8eeb];
    assert_pinned(usual(Workload::Royale), royale);
    assert_pinned(usual(Workload::Mixed), royale);
    assert_pinned(usual(Workload::Hotspot), hotspot);
    assert_pinned(usual(Workload::Idle), idle);
    assert_pinned(usual(Workload::Arena), arena);
}

#[test]
fn so_does_one_with_other_sizes_and_another_seed() {
    let crowd = Crowd::new(Workload::Hotspot, Sizes { clients: 7, actors: 3000, movers: 900 }, 5);
    assert_pinned(crowd, [0xaa23dfc07ea4f5e7, 0xdc967d764e6c4f8a, 0xa1a764aaf6f2f3ac]);
}
