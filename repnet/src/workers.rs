//! The threads among which a server shares its connections out.

use crate::Error;

/// The caller's own thread, and any that help it.
#[derive(Debug, Default)]
pub(crate) struct Workers {
    #[cfg(all(feature = "threads", not(target_arch = "wasm32")))]
    helpers: Option<rayon::ThreadPool>,
}

#[cfg(all(feature = "threads", not(target_arch = "wasm32")))]
impl Workers {
    const MAX_THREADS: usize = 256;

    pub(crate) fn new(threads: usize) -> Result<Self, Error> {
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            return Err(Error::setting("`threads` must be from 1 to 256"));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads - 1);
        let pool = pool.thread_name(|number| format!("repnet-{number}"));
        let helpers = (threads > 1).then(|| pool.build()).transpose();
        Ok(Self { helpers: helpers.map_err(std::io::Error::other)? })
    }

    pub(crate) fn count(&self) -> usize {
        1 + self.helpers.as_ref().map_or(0, rayon::ThreadPool::current_num_threads)
    }

    /// Returns when every part is done. The caller takes the first itself.
    #[inline]
    pub(crate) fn share<P: Send>(
        &self,
        mut parts: impl Iterator<Item = P>,
        work: impl Fn(P) + Sync,
    ) {
        let Some(helpers) = &self.helpers else { return parts.for_each(work) };
        helpers.in_place_scope(|scope| {
            let (own, work) = (parts.next(), &work);
            parts.for_each(|part| scope.spawn(move |_| work(part)));
            own.into_iter().for_each(work);
        });
    }
}

#[cfg(not(all(feature = "threads", not(target_arch = "wasm32"))))]
impl Workers {
    pub(crate) fn new(_threads: usize) -> Result<Self, Error> {
        Ok(Self::default())
    }

    pub(crate) fn count(&self) -> usize {
        1
    }

    #[inline]
    pub(crate) fn share<P: Send>(&self, parts: impl Iterator<Item = P>, work: impl Fn(P) + Sync) {
        parts.for_each(work);
    }
}
