use crate::Error;

/// One figure for each kind of traffic that competes for a connection's budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PerClass<T> {
    pub(crate) state: T,
    pub(crate) reliable: T,
    pub(crate) unreliable: T,
}

impl<T> PerClass<T> {
    fn into_array(self) -> [T; 3] {
        [self.state, self.reliable, self.unreliable]
    }

    fn from_fn(mut of_class: impl FnMut(usize) -> T) -> Self {
        Self { state: of_class(0), reliable: of_class(1), unreliable: of_class(2) }
    }
}

impl PerClass<usize> {
    /// State can pass its part by one item. The next tick pays for that, or a call that is smaller
    /// than the excess would never go.
    #[inline]
    pub(crate) fn with_calls_at_least(self, parts: Self) -> Self {
        let reliable = self.reliable.max(parts.reliable);
        Self { reliable, unreliable: self.unreliable.max(parts.unreliable), ..self }
    }
}

/// Weighted fair queueing over a connection's budget.
///
/// A class can overshoot its part by one item, however large. It then leads the others, and gets
/// less until they have caught up, so the shares hold over time even when a tick's budget is
/// smaller than one call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shares {
    weights: [f64; 3],
    lead_bytes: [f64; 3],
}

impl Shares {
    pub(crate) const DEFAULT_WEIGHTS: PerClass<u32> =
        PerClass { state: 50, reliable: 35, unreliable: 15 };

    pub(crate) fn with_default_weights() -> Self {
        Self::new(Self::DEFAULT_WEIGHTS).expect("none of them is zero")
    }

    pub(crate) fn new(weights: PerClass<u32>) -> Result<Self, Error> {
        if weights.into_array().contains(&0) {
            return Err(Error::setting("each of the budget's shares must be at least 1"));
        }
        Ok(Self { weights: weights.into_array().map(f64::from), lead_bytes: [0.0; 3] })
    }

    /// What the classes ask for, given what they have queued. Calls need headers too.
    #[inline]
    pub(crate) fn demand(queued: PerClass<usize>) -> PerClass<usize> {
        let with_headers = |bytes: usize| if bytes == 0 { 0 } else { bytes + bytes / 16 + 32 };
        let PerClass { state, reliable, unreliable } = queued;
        PerClass { state, reliable: with_headers(reliable), unreliable: with_headers(unreliable) }
    }

    /// Like [`divide`](Self::divide), for a budget that may be unlimited.
    #[inline]
    pub(crate) fn allow(
        &self,
        budget_bytes: Option<usize>,
        demand: PerClass<usize>,
    ) -> PerClass<usize> {
        budget_bytes.map_or(PerClass::from_fn(|_| usize::MAX), |bytes| self.divide(bytes, demand))
    }

    /// Divides `budget_bytes` among the demands. What one class does not want passes to the others.
    #[inline]
    pub(crate) fn divide(&self, budget_bytes: usize, demand: PerClass<usize>) -> PerClass<usize> {
        let wants = demand.into_array().map(|bytes| bytes.min(budget_bytes));
        if wants.iter().sum::<usize>() <= budget_bytes {
            return PerClass::from_fn(|class| wants[class]);
        }
        let part = |level: f64, class: usize| {
            (level * self.weights[class] - self.lead_bytes[class]).clamp(0.0, wants[class] as f64)
        };
        // Mostly the calls want less than their shares, which spares the search.
        if let Some(state) = budget_bytes.checked_sub(wants[1] + wants[2])
            && let level = (state as f64 + self.lead_bytes[0]) / self.weights[0]
            && [1, 2].iter().all(|&class| part(level, class) >= wants[class] as f64)
        {
            return PerClass { state, reliable: wants[1], unreliable: wants[2] };
        }
        let (mut low, mut high) = (0.0, budget_bytes as f64 + self.lead_bytes.iter().sum::<f64>());
        for _ in 0..32 {
            let level = f64::midpoint(low, high);
            let total: f64 = (0..3).map(|class| part(level, class)).sum();
            *(if total < budget_bytes as f64 { &mut low } else { &mut high }) = level;
        }
        PerClass::from_fn(|class| part(low, class).round() as usize)
    }

    /// Records what each class sent in a tick, and which still have more.
    #[inline]
    pub(crate) fn settle(&mut self, sent_bytes: PerClass<usize>, queued: PerClass<usize>) {
        let (sent, waiting) = (sent_bytes.into_array(), queued.into_array().map(|left| left > 0));
        if waiting == [false; 3] {
            self.lead_bytes = [0.0; 3];
            return;
        }
        let served: [f64; 3] = std::array::from_fn(|c| self.lead_bytes[c] + sent[c] as f64);
        let levels = (0..3).filter(|&class| waiting[class]).map(|c| served[c] / self.weights[c]);
        let level = levels.fold(f64::INFINITY, f64::min);
        self.lead_bytes = std::array::from_fn(|c| (served[c] - level * self.weights[c]).max(0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divide(state: usize, reliable: usize, unreliable: usize) -> [usize; 3] {
        let shares = Shares::new(Shares::DEFAULT_WEIGHTS).unwrap();
        shares.divide(1000, PerClass { state, reliable, unreliable }).into_array()
    }

    #[test]
    fn competing_classes_get_their_shares() {
        assert_eq!(divide(usize::MAX, 5000, 5000), [500, 350, 150]);
    }

    #[test]
    fn what_one_class_leaves_passes_to_the_others() {
        assert_eq!(divide(usize::MAX, 0, 100), [900, 0, 100]);
        assert_eq!(divide(0, 5000, 5000), [0, 700, 300]);
    }
}
