/// 64-bit FNV-1a. Both ends must get the same number, on every platform and in every release.
pub(crate) fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_gives_the_published_values() {
        assert_eq!(super::stable_hash(*b"a"), 0xaf63_dc4c_8601_ec8c);
        assert_eq!(super::stable_hash(*b"foobar"), 0x8594_4171_f739_67e8);
    }
}
